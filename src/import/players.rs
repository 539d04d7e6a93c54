//! Who is who among the players of several runs and files.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;

use anyhow::{Result, bail};
use indexmap::IndexMap;

use super::naming::after_name;
use crate::engine::EngineInfo;
use crate::experiment::Participant;
use crate::privacy;
use crate::text::{excerpt, hint};

/// An engine of a run, as it was found and as it was to play.
struct Identity {
    info: EngineInfo,
    participant: Participant,
    /// The name that it plays under, before any alias.
    known_as: String,
    runs: usize,
    /// Of the first run that it was in.
    is_baseline: bool,
}

impl Identity {
    /// Folders do not count, since the files in them are known by their content.
    fn is(&self, info: &EngineInfo, participant: &Participant) -> bool {
        let settings =
            |info: &EngineInfo, Participant { spec, limits, game_options, book }: &Participant| {
                let values = spec
                    .options
                    .iter()
                    .chain(spec.env.iter().map(|(name, value)| (name.as_str(), value.as_str())));
                let values: BTreeSet<_> = values
                    .map(|(name, value)| (name.to_lowercase(), privacy::option_value(name, value)))
                    .collect();
                let book = book
                    .as_ref()
                    .map(|(file, moves)| (file.file_name().map(OsStr::to_owned), *moves));
                (
                    values,
                    privacy::arguments(&info.args),
                    spec.init.clone(),
                    *limits,
                    game_options.ponder,
                    book,
                )
            };
        let have_same_files = info
            .files
            .iter()
            .all(|(name, sum)| self.info.files.get(name).is_none_or(|known| known == sum));
        let without_files = EngineInfo {
            files: IndexMap::new(),
            candidate_files: IndexMap::new(),
            ..self.info.clone()
        };
        have_same_files
            && info.change_since(&without_files).is_none()
            && settings(info, participant) == settings(&self.info, &self.participant)
    }
}

/// The engines of the runs that have been read, and the aliases that were asked for.
pub struct Players<'a> {
    identities: Vec<Identity>,
    aliases: &'a [String],
    used_aliases: HashSet<usize>,
}

impl<'a> Players<'a> {
    pub fn new(aliases: &'a [String]) -> Self {
        Self { identities: Vec::new(), aliases, used_aliases: HashSet::new() }
    }

    pub fn has_runs(&self) -> bool {
        !self.identities.is_empty()
    }

    /// Is called once for each engine of each run. An engine that another run had under the same name,
    /// but built or set otherwise, is another player, and gets its run's label.
    pub fn name_for(
        &mut self,
        participant: &Participant,
        is_baseline: bool,
        info: Option<&EngineInfo>,
        label: &str,
    ) -> String {
        let name = &participant.spec.name;
        let Some(info) = info else { return name.clone() };
        let mut namesakes =
            self.identities.iter_mut().filter(|known| known.info.name == *name).peekable();
        let known_as =
            if namesakes.peek().is_none() { name.clone() } else { format!("{name} ({label})") };
        if let Some(known) = namesakes.find(|known| known.is(info, participant)) {
            known.runs += 1;
            return known.known_as.clone();
        }
        self.identities.push(Identity {
            info: info.clone(),
            participant: participant.clone(),
            known_as: known_as.clone(),
            runs: 1,
            is_baseline,
        });
        known_as
    }

    /// The place of the alias for this name, and the name that it gives.
    fn alias_of(&self, name: &str) -> Option<(usize, String)> {
        let mut all = self.aliases.iter().enumerate();
        all.find_map(|(place, alias)| {
            Some((place, excerpt(after_name(alias, name).filter(|new| !new.is_empty())?)))
        })
    }

    pub fn aliased(&mut self, name: String) -> String {
        let Some((place, new)) = self.alias_of(&name) else { return name };
        self.used_aliases.insert(place);
        new
    }

    pub fn ensure_aliases_used(&self, names: &[&str]) -> Result<()> {
        for (place, alias) in self.aliases.iter().enumerate() {
            if !self.used_aliases.contains(&place) {
                let old = alias.split('=').next().unwrap_or_default();
                bail!(
                    "the alias `{}` renames no player; write OLD=NEW, once for each old name. For OLD, {}",
                    excerpt(alias),
                    hint(old, names.iter().copied())
                );
            }
        }
        Ok(())
    }

    fn final_name(&self, known: &Identity) -> String {
        self.alias_of(&known.known_as).map_or_else(|| known.known_as.clone(), |(_, new)| new)
    }

    /// The engine that is in the most runs, if any is in two. Among equals, a baseline.
    pub fn most_shared(&self) -> Option<String> {
        let shared = self.identities.iter().filter(|known| known.runs > 1);
        shared
            .max_by_key(|known| (known.runs, known.is_baseline))
            .map(|known| self.final_name(known))
    }

    /// Other tools name a player by its `id name`, so one engine may be here under two names.
    pub fn alias_hints(&self, names: &[&str]) -> Vec<String> {
        let is_of_a_run =
            |name: &str| self.identities.iter().any(|known| self.final_name(known) == name);
        let hint = |name: &&str| {
            let known = self
                .identities
                .iter()
                .find(|known| known.info.version == *name && !is_of_a_run(name))?;
            let ours = self.final_name(known);
            Some(format!(
                "`{name}` is the id name of {ours}. If they are the same player, add --alias '{name}={ours}'."
            ))
        };
        names.iter().filter_map(hint).collect()
    }
}
