//! What is to be measured. Every front end builds one [`Experiment`], in three steps:
//!
//! 1. a [`Draft`] is read from a file, from flags, or from both;
//! 2. [`Draft::resolve`] consults the machine, and leaves nothing implicit that could change;
//! 3. [`Experiment::new`] validates the result without touching the machine, so a stored run
//!    opens anywhere.

mod bench_plan;
mod draft;
mod entrant;
mod entry;
mod match_plan;
mod read;
mod resolve;
mod schedule;
pub mod space;
mod tune_plan;
mod units;
mod words;

#[cfg(test)]
mod tests;

use anyhow::{Context, Result, bail, ensure};

pub use bench_plan::{BenchPlan, BenchTable, Method};
pub use draft::{Draft, WorkerTable};
pub use entrant::{Entrant, Manner};
pub use entry::Entry;
pub use match_plan::{MatchPlan, MatchTable, SprtTable, SyzygyTable, TableResults};
pub use resolve::find_program;
pub use schedule::{GameId, NextOpening, Schedule, Style, Tournament};
pub use tune_plan::{Objective, TunePlan, TuneTable, WorthTable};
pub use units::{Millis, Seconds};

use crate::text::nearest;

const MAX_ENGINES: usize = 256;

#[derive(Clone, Debug)]
pub struct Experiment {
    pub title: String,
    pub seed: u64,
    /// In a tune, the tuned and the untuned engine. With `[worth]`, the baseline with more time
    /// comes after the user's engines.
    pub engines: Vec<Entrant>,
    /// The engine that speeds are compared with.
    pub baseline: usize,
    pub tune: Option<TunePlan>,
    pub bench: Option<BenchPlan>,
    pub play: Option<MatchPlan>,
    /// What all of this was made from, which is what a run stores.
    pub resolved: Draft,
}

impl Experiment {
    pub fn new(mut resolved: Draft) -> Result<Self> {
        ensure!(
            !resolved.engine.is_empty(),
            "there are no engines; add an [[engine]] table, or a flag such as --engine cmd=stockfish"
        );
        ensure!(
            resolved.engine.len() <= MAX_ENGINES,
            "there are more engines than the limit of {MAX_ENGINES}"
        );
        ensure!(
            resolved.tune.is_none() || resolved.worth.is_none(),
            "[tune] and [worth] are two runs; use `flagfall worth` on the tune's best.toml"
        );
        let tune =
            resolved.tune.as_ref().map(|table| TunePlan::new(table, &resolved)).transpose()?;
        let objective = tune.as_ref().map(|plan| plan.objective);
        if objective == Some(Objective::Speed) {
            resolved.bench.get_or_insert_default();
        } else if objective.is_some() || resolved.worth.is_some() {
            resolved.play.get_or_insert_default();
        }

        let (mut entries, baseline) = match &tune {
            Some(plan) => (plan.finalists(plan.base.clone()), 1),
            None => (resolved.engine.clone(), baseline_of(&resolved)?),
        };
        entries
            .extend(resolved.worth.map(|worth| worth.favourite(&entries[baseline])).transpose()?);
        let engines =
            entries.iter().map(|entry| resolved.entrant(entry)).collect::<Result<Vec<_>>>()?;
        let names: Vec<&str> = engines.iter().map(|engine| engine.spec.name.as_str()).collect();
        if let Some((_, name)) =
            names.iter().enumerate().find(|(i, name)| names[..*i].contains(name))
        {
            bail!("two engines are named `{name}`; give each its own `name`");
        }

        let mut play =
            resolved.play.as_ref().map(|table| MatchPlan::new(table, &engines)).transpose()?;
        if let Some((plan, worth)) = play.as_mut().zip(resolved.worth) {
            plan.pairings = vec![[engines.len() - 1, baseline]];
            let fixed = resolved.play.as_ref().filter(|table| table.sprt.is_none());
            plan.set_games(
                worth.games.or(fixed.and_then(|table| table.games)).map_or(400, u64::from),
            );
            plan.sprt = None;
        }
        ensure!(
            play.as_ref().is_none_or(|plan| plan.schedule.is_none())
                || tune.is_none() && resolved.worth.is_none(),
            "[tune] and [worth] play pairs; remove the match's `schedule` and `tournament`"
        );
        let title = match (&resolved.title, &names[..]) {
            (Some(title), _) => title.0.clone(),
            _ if tune.is_some() => format!("Tuning {}", names[baseline]),
            _ if resolved.worth.is_some() => format!("What speed is worth to {}", names[baseline]),
            (None, [first, second]) => format!("{first} against {second}"),
            (None, [only]) => (*only).to_owned(),
            (None, _) => format!("{} engines", names.len()),
        };
        let seed = resolved.seed.context("the seed is missing")?;
        let bench = resolved.bench.as_ref().map(BenchPlan::new).transpose()?;
        Ok(Self { title, seed, engines, baseline, tune, bench, play, resolved })
    }

    pub fn name(&self, engine: usize) -> &str {
        &self.engines[engine].spec.name
    }

    /// The name in the file of the engine that plays under `name`, which a tune or `[worth]` may have made up.
    pub fn entered_as<'a>(&'a self, name: &'a str) -> &'a str {
        let names =
            || self.resolved.engine.iter().filter_map(|entry| Some(entry.name.as_ref()?.0.trim()));
        let found =
            if self.tune.is_some() { names().next() } else { names().find(|known| *known == name) };
        found.unwrap_or(self.name(self.baseline))
    }

    /// Without what says how this machine's cards and cores are to be used.
    pub fn without_hardware(&self) -> Self {
        let mut bare = self.clone();
        bare.engines.iter_mut().for_each(|engine| engine.spec.gpus.clear());
        if let Some(plan) = &mut bare.play {
            (plan.concurrency, plan.gpus, plan.affinity) = (1, Vec::new(), false);
        }
        bare
    }

    /// How many of the engines, from the first, the bench compares.
    pub fn benched(&self) -> usize {
        self.engines.len() - usize::from(self.resolved.worth.is_some())
    }
}

fn baseline_of(draft: &Draft) -> Result<usize> {
    let Some(wanted) = draft.baseline.as_ref().map(|name| name.0.as_str()) else {
        return Ok(draft.engine.len() - 1);
    };
    let names =
        || draft.engine.iter().map(|entry| entry.name.as_ref().map_or("", |name| name.0.trim()));
    names().position(|name| name == wanted).with_context(|| {
        let near = nearest(wanted, names()).unwrap_or_default();
        format!("the baseline `{wanted}` is not the name of an engine; the nearest is `{near}`")
    })
}
