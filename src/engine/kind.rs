//! The list of families, and telling which one an engine belongs to.

use std::path::Path;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::family::{Facts, Family};
use super::{builtin, generic, lc0, stockfish};
use crate::text::regex;

/// The name of a family, as the key `kind` and the journal have it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Lc0,
    Stockfish,
    Builtin,
    /// Any other UCI engine.
    #[default]
    Uci,
}

impl Kind {
    pub fn family(self) -> &'static dyn Family {
        match self {
            Self::Lc0 => &lc0::Lc0,
            Self::Stockfish => &stockfish::Stockfish,
            Self::Builtin => &builtin::Builtin,
            Self::Uci => &generic::Generic,
        }
    }

    pub fn facts(self) -> &'static Facts {
        self.family().facts()
    }

    /// Every kind, with the one that matches any engine last.
    pub fn all() -> impl Iterator<Item = Self> {
        let particular = Self::value_variants().iter().copied().filter(|&kind| kind != Self::Uci);
        particular.chain([Self::Uci])
    }

    /// The kind of the engine that answers `uci` with this `id name`.
    pub fn of(id_name: &str) -> Self {
        let name = id_name.to_lowercase();
        Self::all().find(|kind| (kind.facts().has_id_name)(&name)).unwrap_or_default()
    }

    /// The likely kind of a program that has not been started, if it has a family's own file name.
    pub fn of_program(path: &Path) -> Self {
        let stem = path.file_stem().unwrap_or_default();
        let is_named = |kind: &Self| {
            kind.facts().program_names.iter().any(|name| stem.eq_ignore_ascii_case(name))
        };
        Self::all().find(is_named).unwrap_or_default()
    }

    /// The kind of a file whose name is a known engine's, with or without a version after it.
    pub fn of_file_name(file_name: &str) -> Option<Self> {
        let file_name = file_name.to_lowercase();
        let is_version = |rest: &str| regex!(r"^([-_.\d][-_.\w]*)?$").is_match(rest);
        let begins_it = |name: &&str| file_name.strip_prefix(name).is_some_and(is_version);
        Self::all().find(|kind| kind.facts().program_names.iter().any(begins_it))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_name_may_have_a_version_but_no_other_word() {
        for (name, kind) in [
            ("LC0.exe", Some(Kind::Lc0)),
            ("stockfish-17.1_avx2", Some(Kind::Stockfish)),
            ("fairy-stockfish", Some(Kind::Uci)),
            ("laserjet", None),
        ] {
            assert_eq!(Kind::of_file_name(name), kind, "{name}");
        }
    }
}
