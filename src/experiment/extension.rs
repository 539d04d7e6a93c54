//! The experiment that adds engines to an earlier one.

use std::collections::HashSet;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::Path;

use anyhow::{Result, ensure};
use indexmap::IndexMap;

use super::expansion::Expansion;
use super::lists::{Lists, Setting, text_of};
use super::names::unused_name;
use super::{Concurrency, Config, EngineConfig, Experiment, RunRules, Stage};
use crate::engine::EngineInfo;
use crate::machine::sha256_of_file;
use crate::names::file_stem;
use crate::text::Scalar;

impl Experiment {
    /// The run in which `newcomers` meet this one's engines and each other, or only its baseline if
    /// all did so. The openings and conditions stay the same. This one is stored in `folder` and has
    /// `recorded` its engines, and the newcomers' paths start at `here`. `older` has the same for the
    /// runs before it: an engine of those whose file is back takes its place again, and is no newcomer.
    pub fn extended(
        &self,
        recorded: &[EngineInfo],
        older: &[(&Self, &[EngineInfo])],
        newcomers: Vec<EngineConfig>,
        title: Option<String>,
        [folder, here]: [&Path; 2],
    ) -> Result<Self> {
        ensure!(
            self.tune.is_none() && self.worth.is_none(),
            "a tune or a `worth` has one engine, which no other can join; use `bench` or `match`"
        );
        let kept_title = if self.is_against_baseline() { self.config.title.clone() } else { None };
        let mut config = Config {
            title: title.map(Scalar).or(kept_title),
            baseline: Some(Scalar(self.name(self.baseline).into())),
            extends: Some(folder.to_owned()),
            ..self.config.clone()
        };
        let mut recorded = recorded.to_vec();
        let mut taken = HashSet::from_iter(self.names().into_iter().map(str::to_owned));
        for (engine, info) in
            older.iter().flat_map(|(run, info)| run.config.engine.iter().zip(*info))
        {
            if taken.insert(info.name.clone()) {
                config.engine.push(engine.clone());
                recorded.push(info.clone());
            }
        }
        let mut expansion = self.expansion_of(newcomers, here)?;
        if !expansion.varied.is_empty() || self.keeps_pattern() {
            self.leave_out_known(&mut expansion, &mut config.engine, &recorded)?;
        }
        let newcomers = named_apart(expansion, &config.engine, taken);
        if let (Some(table), Some(plan)) = (&mut config.games, &self.games) {
            ensure!(
                plan.schedule.is_none(),
                "this run's pairings had openings of their own, so there are no same openings to play; play a gauntlet with `match`, and give `report` both folders"
            );
            if !self.is_against_baseline() {
                table.tournament = None;
            }
            (table.seeds, table.newcomers) = (None, Some(newcomers.len()));
            if let Some(book) = &mut table.book {
                book.start = plan.book.start;
            }
            // `resume` may have changed these two.
            table.games = plan.max_games.and_then(NonZeroU64::new);
            table.concurrency = NonZeroUsize::new(plan.concurrency).map(Concurrency::Games);
        }
        config.engine.splice(..0, newcomers);
        let RunRules { games, engine, .. } = self.rules.clone();
        Self::with_rules(
            config.resolve(here)?.with_title(),
            RunRules { games, engine, ..RunRules::current() },
        )
    }

    /// Whether each engine is compared with the baseline and with no other, in games or on a suite.
    pub fn compares_with_baseline_only(&self) -> bool {
        self.is_against_baseline() || self.has_only(Stage::Solve)
    }

    /// Whether newcomers are made and named like the engines that it has, which is how networks are added.
    fn keeps_pattern(&self) -> bool {
        self.compares_with_baseline_only() || self.is_named_by_lists()
    }

    /// Whether its engines' names show that they came from a pattern, or from a list of limits or heads.
    fn is_named_by_lists(&self) -> bool {
        let engines = &self.config.engine;
        differing_settings(engines).keys().any(|setting| {
            let is_named = |engine: &EngineConfig| {
                let value = engine.listable().get(setting).map(text_of).unwrap_or_default();
                let word = match setting {
                    Setting::Key(key) => Some(format!("{key}={value}")),
                    Setting::Option(_) => Path::new(&value).file_name().and_then(|name| {
                        let name = name.to_str()?;
                        Some(file_stem(name).to_owned()).filter(|stem| stem != name)
                    }),
                };
                word.is_some_and(|word| engine.written_name().split(' ').any(|own| own == word))
            };
            engines.iter().all(is_named)
        })
    }

    /// Whether `later` extends a run and has all of this one's engines.
    pub fn is_continued_by(&self, later: &Self) -> bool {
        later.extends.is_some() && later.seed == self.seed && later.names().ends_with(&self.names())
    }

    /// The engines that newcomers take after. A baseline may be quite another engine, so it counts
    /// only if it is one of the combinations of their settings.
    fn peers(&self) -> Vec<EngineConfig> {
        let mut peers = self.config.engine.clone();
        let combinations =
            differing_settings(&peers).values().map(Vec::len).fold(1, usize::saturating_mul);
        let is_one_of_them =
            combinations == peers.len() && peers.iter().all(|it| it.cmd == peers[0].cmd);
        if self.compares_with_baseline_only() && !is_one_of_them {
            peers.remove(self.baseline);
        }
        peers
    }

    /// The newcomers, with the keys that the earlier engines share.
    fn expansion_of(&self, mut newcomers: Vec<EngineConfig>, here: &Path) -> Result<Expansion> {
        let mut peers = self.peers();
        let (shared, grid) = (shared_keys(&peers)?, differing_settings(&peers));
        for newcomer in &mut newcomers {
            newcomer.localise_with_patterns(here);
            let own = newcomer.listable();
            let is_same_program = newcomer.cmd.is_none() && !newcomer.is_from_git()
                || newcomer.cmd.is_some() && newcomer.cmd == shared.cmd;
            if !self.keeps_pattern() || newcomer.name.is_some() || !is_same_program {
                continue;
            }
            // A new network is tried at each of the earlier node counts, and the other way round.
            let sets_effort = own.keys().any(Setting::is_effort);
            let is_open = |setting: &Setting| {
                !(own.contains_key(setting) || sets_effort && setting.is_effort())
            };
            for (setting, values) in grid.iter().filter(|(setting, _)| is_open(setting)) {
                let mut lists = std::mem::take(&mut newcomer.lists);
                lists.insert(setting.clone(), values.clone());
                *newcomer = EngineConfig { lists, ..newcomer.with(setting, &values[0])? };
            }
        }
        let entries = Config { engine: newcomers, each: Some(shared), ..Config::default() };
        let mut expansion = Expansion::of(entries.with_defaults(here)?.engine)?;
        if self.keeps_pattern() {
            peers.extend(expansion.engines.iter().map(|(engine, _)| engine.clone()));
            expansion.varied.extend(differing_settings(&peers).into_keys());
        }
        Ok(expansion)
    }

    /// Drops the newcomers that have played already. Where only the baseline is needed again, it also
    /// drops the `earlier` engines whose files are gone or have changed.
    fn leave_out_known(
        &self,
        expansion: &mut Expansion,
        earlier: &mut Vec<EngineConfig>,
        recorded: &[EngineInfo],
    ) -> Result<()> {
        let mut sums = IndexMap::new();
        let mut as_now = |engine: &EngineConfig| {
            by_content(engine, |value| {
                let path = engine.folder().join(value);
                sums.entry(path).or_insert_with_key(|path| sha256_of_file(path).ok()).clone()
            })
        };
        let as_played = earlier.iter().zip(recorded).map(|(engine, info)| {
            by_content(engine, |value| info.sha256_of(value).map(str::to_owned))
        });
        let as_played = Vec::from_iter(as_played);
        expansion.engines.retain(|(engine, is_one_of_several)| {
            let now = as_now(engine);
            match as_played.iter().position(|known| *known == now) {
                Some(known) if *is_one_of_several || engine.name.is_none() => {
                    // Its file may have moved.
                    earlier[known].options.clone_from(&engine.options);
                    false
                }
                _ => true,
            }
        });
        ensure!(
            !expansion.engines.is_empty(),
            "there is nothing to add, since each of these engines is in the run already; `flagfall repeat` adds games"
        );
        if self.is_against_baseline() {
            let mut played = as_played.iter().enumerate();
            earlier.retain(|engine| {
                played
                    .next()
                    .is_none_or(|(at, then)| at == self.baseline || as_now(engine) == *then)
            });
        }
        Ok(())
    }
}

/// Names the newcomers. One whose name is `taken` gets a number, as when its file has replaced another.
/// A name that the user typed and that a `present` engine has is left, to be refused as a duplicate.
fn named_apart(
    expansion: Expansion,
    present: &[EngineConfig],
    mut taken: HashSet<String>,
) -> Vec<EngineConfig> {
    let typed = Vec::from_iter(expansion.engines.iter().filter_map(|it| it.0.name.clone()));
    let mut newcomers = expansion.named(present);
    for name in newcomers.iter_mut().filter_map(|engine| engine.name.as_mut()) {
        let is_duplicate =
            typed.contains(name) && present.iter().any(|it| it.written_name() == name.0);
        if taken.contains(&name.0) && !is_duplicate {
            name.0 = unused_name(&name.0, &mut taken);
        }
    }
    newcomers
}

/// The engine without its name, and with the checksum of each file in place of its path.
fn by_content(
    engine: &EngineConfig,
    mut sha256_of: impl FnMut(&str) -> Option<String>,
) -> EngineConfig {
    let option = |(name, Scalar(value)): (&String, &Scalar)| {
        (name.to_lowercase(), Scalar(sha256_of(value).unwrap_or_else(|| value.clone())))
    };
    EngineConfig {
        name: None,
        options: engine.options.iter().map(option).collect(),
        ..engine.clone()
    }
}

/// The settings that all the engines have but not with one value, each with its values.
fn differing_settings(engines: &[EngineConfig]) -> Lists {
    let all = Vec::from_iter(engines.iter().map(EngineConfig::listable));
    let values_of = |setting: &Setting| {
        let mut values = Vec::new();
        for value in all.iter().map(|own| own.get(setting)) {
            if !values.contains(value?) {
                values.push(value?.clone());
            }
        }
        (values.len() > 1).then(|| (setting.clone(), values))
    };
    all[0].keys().filter_map(values_of).collect()
}

/// What all the engines have in common, as `[each]` would hold it.
fn shared_keys(engines: &[EngineConfig]) -> Result<EngineConfig> {
    fn keep_shared(ours: &mut toml::Table, theirs: &toml::Table) {
        ours.retain(|key, value| match (value, theirs.get(key)) {
            (toml::Value::Table(ours), Some(toml::Value::Table(theirs))) => {
                keep_shared(ours, theirs);
                true
            }
            (value, other) => Some(&*value) == other,
        });
    }
    let mut shared = toml::Table::try_from(&engines[0])?;
    for engine in engines {
        keep_shared(&mut shared, &toml::Table::try_from(engine)?);
    }
    Ok(EngineConfig { name: None, ..shared.try_into()? })
}
