//! Who is who among the players of several runs and files.

use std::collections::{BTreeSet, HashSet};
use std::ffi::OsStr;

use anyhow::{Result, ensure};
use indexmap::{IndexMap, IndexSet};

use super::naming::after_name;
use crate::engine::EngineInfo;
use crate::experiment::Participant;
use crate::privacy;
use crate::text::{counted, excerpt, hint, joined, listed_up_to};

/// An engine of a run: what it said of itself, and how it was configured.
struct Identity {
    info: EngineInfo,
    participant: Participant,
    /// The name that it plays under, before any alias.
    known_as: String,
    runs: usize,
    /// Whether it was the baseline of the first run that it was in.
    is_baseline: bool,
}

impl Identity {
    /// Whether this is the same engine with the same settings. Files are compared by their content,
    /// so their names and folders do not count.
    fn matches(&self, info: &EngineInfo, participant: &Participant) -> bool {
        let settings = |info: &EngineInfo, participant: &Participant| {
            let Participant { spec, limits, game_options, book } = participant;
            let env = spec.env.iter().map(|(name, value)| (name.as_str(), value.as_str()));
            let shown = |(name, value): (&str, &str)| {
                let content = info.sha256_of(value).map(str::to_owned);
                (name.to_lowercase(), content.unwrap_or_else(|| privacy::option_value(name, value)))
            };
            let values: BTreeSet<_> = spec.options.iter().chain(env).map(shown).collect();
            let book =
                book.as_ref().map(|(file, moves)| (file.file_name().map(OsStr::to_owned), *moves));
            let args = privacy::arguments(&info.args);
            (values, args, spec.init.clone(), spec.head, *limits, game_options.ponder, book)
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

/// `the binary (Lc0 v0.32.1 and Lc0 v0.31.2)`, `the network`, or `the settings`.
fn difference([later, first]: [&Identity; 2]) -> String {
    let part = later.info.change_since(&first.info).unwrap_or("settings".into());
    match [&first.info.version, &later.info.version] {
        [one, other] if one != other => format!("the {part} ({one} and {other})"),
        _ => format!("the {part}"),
    }
}

/// The engines of the runs that have been read, and the aliases that were asked for.
#[derive(Default)]
pub struct Players<'a> {
    identities: Vec<Identity>,
    aliases: &'a [String],
    used_aliases: HashSet<usize>,
}

impl<'a> Players<'a> {
    pub fn new(aliases: &'a [String]) -> Self {
        Self { aliases, ..Self::default() }
    }

    pub fn has_runs(&self) -> bool {
        !self.identities.is_empty()
    }

    /// The name that an engine of a run plays under. Call it once for each engine of each run. If an
    /// earlier run had a different engine of the same name, the name gets this run's `label`.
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
        if let Some(known) = namesakes.find(|known| known.matches(info, participant)) {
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

    /// The index of the alias for this name, and the new name that it gives.
    fn alias_of(&self, name: &str) -> Option<(usize, String)> {
        let mut all = self.aliases.iter().enumerate();
        all.find_map(|(place, alias)| {
            // `* (label)=*` takes a run's label off every name that has it.
            if let Some(label) = alias.strip_prefix('*').and_then(|it| it.strip_suffix("=*")) {
                return Some((place, name.strip_suffix(label)?.to_owned()));
            }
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
            ensure!(
                self.used_aliases.contains(&place),
                "the alias `{}` renames no player; write OLD=NEW, once for each old name. For OLD, {}",
                excerpt(alias),
                hint(alias.split('=').next().unwrap_or_default(), names.iter().copied())
            );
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

    /// How the player of this name was set up, if it is from a run.
    pub fn participant(&self, name: &str) -> Option<&Participant> {
        Some(&self.identities.iter().find(|known| self.final_name(known) == name)?.participant)
    }

    /// The engines that have an earlier run's engine's name but are not the same, each with that one.
    fn namesakes(&self) -> impl Iterator<Item = [&Identity; 2]> {
        self.identities.iter().filter(|it| it.known_as != it.info.name).filter_map(|later| {
            Some([later, self.identities.iter().find(|known| known.info.name == later.info.name)?])
        })
    }

    /// The aliases that would pool the namesakes.
    pub fn namesake_hint(&self) -> Option<String> {
        let apart = Vec::from_iter(
            self.namesakes().filter(|[it, _]| self.alias_of(&it.known_as).is_none()),
        );
        let flag = |[it, _]: &[&Identity; 2]| {
            let name = if apart.len() == 1 { &it.info.name } else { "*" };
            format!("--alias \"{name}{}={name}\"", &it.known_as[it.info.name.len()..])
        };
        let names = Vec::from_iter(apart.iter().map(|[it, _]| it.known_as.clone()));
        Some(format!(
            "Rated apart from an engine of the same name, for a difference in {}: {}. To pool them all the same, give `flagfall report` {}",
            difference(*apart.first()?),
            listed_up_to(&names, 3),
            joined(IndexSet::<String>::from_iter(apart.iter().map(flag)), " ")
        ))
    }

    /// A reader must know if an alias has pooled two engines that are not the same.
    pub fn pooling_warning(&self) -> Option<String> {
        let mut pooled = self
            .namesakes()
            .filter(|[later, first]| self.final_name(later) == self.final_name(first));
        let [later, first] = pooled.next()?;
        let others = match pooled.count() as u64 {
            0 => String::new(),
            more => format!(" and {}", counted(more, "other")),
        };
        Some(format!(
            "The games of {}{others} are pooled across a difference in {}.",
            first.info.name,
            difference([later, first])
        ))
    }

    /// Other tools name a player by its `id name`, so one engine may be here under two names.
    pub fn alias_hints(&self, names: &[&str]) -> Vec<String> {
        let is_of_a_run =
            |name: &str| self.identities.iter().any(|known| self.final_name(known) == name);
        let hint = |name: &&str| {
            let known = self.identities.iter().find(|known| known.info.version == *name)?;
            let ours = self.final_name(known);
            Some(format!(
                "`{name}` is the id name of {ours}. If they are the same player, add --alias '{name}={ours}'."
            ))
        };
        names.iter().filter(|name| !is_of_a_run(name)).filter_map(hint).collect()
    }
}
