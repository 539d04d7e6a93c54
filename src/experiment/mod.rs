//! What is to be measured. Every front end builds one [`Experiment`], in three steps:
//!
//! 1. a [`Draft`] is read from a file, from flags, or from both;
//! 2. [`Draft::resolve`] consults the machine, and leaves nothing implicit that could change;
//! 3. [`Experiment::new`] validates the result without touching the machine, so a stored run
//!    opens anywhere.

mod bench_plan;
mod draft;
mod entry;
mod match_plan;
mod read;
mod resolve;
mod units;

#[cfg(test)]
mod tests;

use anyhow::{Context, Result, bail, ensure};

pub use bench_plan::{BenchPlan, BenchTable, Method};
pub use draft::Draft;
pub use entry::{Entrant, Entry};
pub use match_plan::{MatchPlan, MatchTable, SprtTable, SyzygyTable, Tournament};
pub use resolve::find_program;
pub use units::{Millis, Seconds};

use crate::text::nearest;

const MAX_ENGINES: usize = 256;

#[derive(Clone, Debug)]
pub struct Experiment {
    pub title: String,
    pub seed: u64,
    pub engines: Vec<Entrant>,
    /// The engine that speeds are compared with.
    pub baseline: usize,
    pub bench: Option<BenchPlan>,
    pub play: Option<MatchPlan>,
    /// What all of this was made from, which is what a run stores.
    pub resolved: Draft,
}

impl Experiment {
    pub fn new(resolved: Draft) -> Result<Self> {
        let entries = &resolved.engine;
        ensure!(
            !entries.is_empty(),
            "there are no engines; add an [[engine]] table, or a flag such as --engine cmd=stockfish"
        );
        ensure!(
            entries.len() <= MAX_ENGINES,
            "there are more engines than the limit of {MAX_ENGINES}"
        );
        let shared = resolved.play.as_ref().map(MatchTable::limits).unwrap_or_default();
        let engines = entries.iter().map(|entry| Entrant::new(entry, shared));
        let engines = engines.collect::<Result<Vec<_>>>()?;

        let names: Vec<&str> = engines.iter().map(|engine| engine.spec.name.as_str()).collect();
        if let Some((_, name)) =
            names.iter().enumerate().find(|(i, name)| names[..*i].contains(name))
        {
            bail!("two engines are named `{name}`; give each its own `name`");
        }
        let baseline = match resolved.baseline.as_ref().map(|name| name.0.as_str()) {
            None => names.len() - 1,
            Some(wanted) => names.iter().position(|&name| name == wanted).with_context(|| {
                let near = nearest(wanted, names.iter().copied()).unwrap_or_default();
                format!(
                    "the baseline `{wanted}` is not the name of an engine; the nearest is `{near}`"
                )
            })?,
        };
        let title = match (&resolved.title, &names[..]) {
            (Some(title), _) => title.0.clone(),
            (None, [first, second]) => format!("{first} against {second}"),
            (None, [only]) => (*only).to_owned(),
            (None, _) => format!("{} engines", names.len()),
        };
        Ok(Self {
            title,
            seed: resolved.seed.context("the seed is missing")?,
            baseline,
            bench: resolved.bench.as_ref().map(BenchPlan::new).transpose()?,
            play: resolved
                .play
                .as_ref()
                .map(|table| MatchPlan::new(table, &engines))
                .transpose()?,
            engines,
            resolved,
        })
    }

    pub fn name(&self, engine: usize) -> &str {
        &self.engines[engine].spec.name
    }
}
