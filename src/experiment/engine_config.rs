//! One engine of an experiment: an `[[engine]]` table, or the same keys on the command line.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::lists::{Lists, Setting};
use super::{Millis, Seconds};
use crate::chess::{Limits, TimeControl};
use crate::engine::{BackendOpts, Head, Kind};
use crate::text::Scalar;
use crate::uci::Settings;

pub const BUILTIN: &str = "builtin";

/// An `[[engine]]` or `[each]` table as it is written. `docs/experiment.md` explains the keys.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of an engine's keys")]
pub struct EngineConfig {
    pub name: Option<Scalar>,
    pub cmd: Option<PathBuf>,
    pub git: Option<String>,
    #[serde(rename = "ref")]
    pub revision: Option<String>,
    pub build: Option<String>,
    pub binary: Option<PathBuf>,
    pub evalfile: Option<PathBuf>,
    pub args: Option<Vec<Scalar>>,
    pub dir: Option<PathBuf>,
    pub kind: Option<Kind>,
    pub backend: Option<String>,
    pub backend_opts: Option<WrittenOpts>,
    pub gpus: Option<Vec<u32>>,
    pub head: Option<Head>,
    pub tc: Option<TimeControl>,
    pub movetime: Option<Millis>,
    pub nodes: Option<NonZeroU64>,
    pub depth: Option<NonZeroU32>,
    pub time_odds: Option<f64>,
    pub time_margin: Option<Millis>,
    pub ponder: Option<bool>,
    pub restart: Option<bool>,
    pub lenient: Option<bool>,
    pub init: Option<Vec<String>>,
    pub stderr: Option<PathBuf>,
    pub outputs: Option<Vec<PathBuf>>,
    pub own_book: Option<PathBuf>,
    pub own_book_moves: Option<NonZeroU32>,
    pub white_scores: Option<bool>,
    pub trust_mates: Option<bool>,
    pub start_timeout: Option<Seconds>,
    pub load_timeout: Option<Seconds>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub env: IndexMap<String, Scalar>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub options: IndexMap<String, Scalar>,
    /// Empty once it has been made into one engine for each value.
    #[serde(skip)]
    pub lists: Lists,
}

/// Backend-opts, and whether they add to those of `[each]`, as a table does, or replace them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "toml::Value", into = "String")]
pub struct WrittenOpts {
    pub opts: BackendOpts,
    adds: bool,
}

impl WrittenOpts {
    pub fn whole(opts: BackendOpts) -> Self {
        Self { opts, adds: false }
    }
}

impl TryFrom<toml::Value> for WrittenOpts {
    type Error = anyhow::Error;

    fn try_from(value: toml::Value) -> Result<Self> {
        match value {
            toml::Value::String(text) => Ok(Self::whole(text.parse()?)),
            toml::Value::Table(table) => {
                Ok(Self { opts: BackendOpts::from_table(&table)?, adds: true })
            }
            _ => bail!("expected a table such as {{ gpu = 0 }}, or Lc0's own string in quotes"),
        }
    }
}

impl From<WrittenOpts> for String {
    fn from(written: WrittenOpts) -> Self {
        written.opts.to_string()
    }
}

pub fn limits(
    tc: Option<TimeControl>,
    movetime: Option<Millis>,
    nodes: Option<NonZeroU64>,
    depth: Option<NonZeroU32>,
) -> Limits {
    Limits {
        tc,
        movetime: movetime.map(|time| time.0),
        nodes: nodes.map(u64::from),
        depth: depth.map(u32::from),
    }
}

impl EngineConfig {
    pub(super) fn limits(&self) -> Limits {
        limits(self.tc, self.movetime, self.nodes, self.depth)
    }

    /// The limits that it searches under, given those for engines that have none.
    pub(super) fn limits_or(&self, shared: Limits) -> Limits {
        match self.head {
            Some(_) => Limits { nodes: Some(1), ..Limits::default() },
            None if self.limits().is_empty() => shared,
            None => self.limits(),
        }
    }

    pub fn is_from_git(&self) -> bool {
        self.git.is_some() || self.revision.is_some()
    }

    pub fn clear_limits(&mut self) {
        (self.tc, self.movetime, self.nodes, self.depth) = (None, None, None, None);
        self.lists.retain(|setting, _| !setting.is_limit());
    }

    /// Where its relative paths start.
    pub(super) fn folder(&self) -> &Path {
        self.dir.as_deref().unwrap_or(Path::new("."))
    }

    /// How a message calls the entry of this number.
    pub(super) fn called(&self, number: usize) -> String {
        self.name.as_ref().map_or(number.to_string(), |Scalar(name)| format!("`{name}`"))
    }

    /// This engine under a name such as `lc0 tuned`.
    pub(super) fn with_suffix(self, suffix: &str) -> Self {
        let name: String = self.name.iter().flat_map(|name| name.0.chars()).take(40).collect();
        Self { name: Some(Scalar(format!("{name} {suffix}"))), ..self }
    }

    /// Sets an option, whatever the case in which it was written before.
    pub fn set_option(&mut self, name: &str, value: Scalar) {
        let known = self.options.keys().find(|known| known.eq_ignore_ascii_case(name));
        self.options.insert(known.map_or(name, String::as_str).to_owned(), value);
    }

    /// This engine, with its gaps filled from `defaults`.
    pub fn over(self, defaults: &Self) -> Result<Self> {
        let (own, mut merged) =
            (self.with_backend_lifted()?, defaults.clone().with_backend_lifted()?);
        // Limits count as one setting: `nodes` here must not leave a default `tc` in force.
        if !own.limits().is_empty() || own.head.is_some() {
            merged.clear_limits();
        }
        if !merged.lists.is_empty() {
            let is_overridden = |setting: &Setting| match setting {
                Setting::Option(name) => own.settings().get(name).is_some(),
                key => own.listable().contains_key(key),
            };
            merged.lists.retain(|setting, _| !is_overridden(setting));
        }
        // So does where the program comes from.
        if own.cmd.is_some() {
            (merged.git, merged.revision, merged.build, merged.binary) = Default::default();
            merged.evalfile = None;
        } else if own.is_from_git() {
            merged.cmd = None;
        }
        for (name, value) in own.options {
            merged.set_option(&name, value);
        }
        merged.env.extend(own.env);
        merged.lists.extend(own.lists);
        merged.backend_opts = match (merged.backend_opts, own.backend_opts) {
            (Some(under), Some(over)) if over.adds => {
                Some(WrittenOpts::whole(under.opts.overlaid(&over.opts)))
            }
            (under, over) => over.or(under).map(|written| WrittenOpts::whole(written.opts)),
        };
        // Every key is named, so that one which is added later and left out here does not compile.
        macro_rules! fill {
            ($($key:ident)*) => { Self { $($key: own.$key.or(merged.$key),)* backend_opts: merged.backend_opts, env: merged.env, options: merged.options, lists: merged.lists } };
        }
        Ok(
            fill!(name cmd git revision build binary evalfile args dir kind backend gpus head tc movetime nodes depth time_odds time_margin ponder restart
                lenient init stderr outputs own_book own_book_moves white_scores trust_mates start_timeout load_timeout),
        )
    }

    /// Moves `Backend` and `BackendOptions` from among the options to their own keys.
    pub fn with_backend_lifted(mut self) -> Result<Self> {
        let names: Vec<String> = self.options.keys().map(|name| name.to_lowercase()).collect();
        if let Some(place) = (0..names.len()).find(|&i| names[..i].contains(&names[i])) {
            bail!("the option `{}` is set twice, in different case; keep one", names[place]);
        }
        let mut take = |name: &str, key: &str, has_key: bool| {
            let place = self.options.keys().position(|known| known.eq_ignore_ascii_case(name));
            ensure!(
                place.is_none() || !has_key,
                "both `{key}` and the option `{name}` are set; keep one"
            );
            Ok(place.and_then(|place| Some(self.options.shift_remove_index(place)?.1.0)))
        };
        let backend = take("Backend", "backend", self.backend.is_some())?;
        let opts = take("BackendOptions", "backend_opts", self.backend_opts.is_some())?;
        let opts = opts.map(|text| text.parse()).transpose()?;
        self.backend = self.backend.or(backend);
        self.backend_opts = self.backend_opts.or(opts.map(WrittenOpts::whole));
        Ok(self)
    }

    /// The same for two engines whose settings differ only in order or in the case of names.
    pub fn fingerprint(&self) -> String {
        let mut options: Vec<_> =
            self.options.iter().map(|(name, value)| (name.to_lowercase(), &value.0)).collect();
        options.sort();
        let opts =
            self.backend_opts.as_ref().map(|written| written.opts.clone().sorted().to_string());
        format!("{:?} {} {options:?}", self.backend, opts.unwrap_or_default())
    }

    /// Every UCI option, the backend's two included.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        for (name, value) in &self.options {
            settings.set(name.trim(), &*value.0);
        }
        if let Some(backend) = &self.backend {
            settings.set("Backend", backend);
        }
        if let Some(written) = &self.backend_opts {
            settings.set("BackendOptions", written.opts.to_string());
        }
        settings
    }
}
