//! The JSON model: a run's state as figures and warnings. Every report is made from it.

mod agreement;
mod axis;
mod bench;
mod curve;
mod estimate;
mod games;
mod highlights;
pub mod history;
mod knockout;
mod pairing;
mod progress;
pub mod queue;
mod ratings;
pub mod series;
mod solve;
mod tune;
mod workers;
mod worth;

#[cfg(test)]
mod simulations;

use std::array::from_fn;

pub use agreement::AgreementSummary;
pub use bench::{BenchSummary, EngineSpeed};
pub use curve::{CurveLine, CurveSummary, Field};
use estimate::Estimate;
pub use games::{EndedBy, GamesSummary, HELD_BACK, Means, PlayerSummary};
pub use highlights::{HighlightsSummary, ListedOpening};
use indexmap::IndexSet;
pub use knockout::{KnockoutSummary, TieSummary};
pub use pairing::{PairingSummary, SprtSummary};
pub use progress::{Activity, OpenStage, RunProgress};
pub use ratings::{Rated, RatingsSummary};
use serde::{Deserialize, Serialize};
pub use solve::{Differing, Group, SolveSummary, Solver};
pub use tune::TuneSummary;
pub use workers::WorkerSummary;
pub use worth::WorthSummary;

use crate::book::BookInfo;
use crate::engine::EngineInfo;
use crate::experiment::{ClockScale, Stage};
use crate::journal::ConcurrencyChoice;
use crate::machine::{CardReport, Machine};
use crate::state::{Concern, RunState};
use crate::stats::{Anchor, Counts, EloEstimate, Sprt};
use crate::text::{excerpt, joined};

/// The version of everything that `--json` prints. Keys may be added without raising it.
pub const JSON_FORMAT: u32 = 1;

/// What `summary.json` holds. Shares are fractions, and what is undefined is `null`.
///
/// Stored summaries are read back, so a new key must be an `Option` or have `#[serde(default)]`.
#[derive(Default, Serialize, Deserialize)]
pub struct Summary {
    pub format: u32,
    #[serde(flatten)]
    pub run: Option<RunInfo>,
    /// Only while the run is not complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub progress: Option<RunProgress>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agreement: Option<AgreementSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bench: Option<BenchSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub solve: Option<SolveSummary>,
    /// The result of a match between two engines.
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    pub head_to_head: Option<PairingSummary>,
    /// The result of each pairing, in a tournament of three engines or more.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pairings: Vec<PairingSummary>,
    /// Set if every game was against this engine, which is then the second of each pairing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub baseline: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub curve: Option<CurveSummary>,
    #[serde(rename = "play", skip_serializing_if = "Option::is_none")]
    pub games: Option<GamesSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ratings: Option<RatingsSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub knockout: Option<KnockoutSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tune: Option<TuneSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worth: Option<WorthSummary>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub workers: Vec<WorkerSummary>,
    /// When several runs are reported together, each on its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub runs: Vec<Summary>,
    pub warnings: Vec<String>,
    #[serde(skip)]
    pub highlights: HighlightsSummary,
}

impl Summary {
    pub fn new() -> Self {
        Self { format: JSON_FORMAT, ..Self::default() }
    }

    /// The summary of a run, with the run's own baseline and test.
    pub fn of(state: &RunState) -> Self {
        Self::seen_from(state, Viewpoint::default())
    }

    /// The summary of a run, with another anchor or another test.
    pub fn seen_from(state: &RunState, viewpoint: Viewpoint) -> Self {
        let (run, progress) = (Some(RunInfo::of(state)), RunProgress::of(state));
        let mut summary = Self { run, progress, ..Self::new() };
        let concerns = state.concerns.iter().flat_map(|concern| warnings_of(concern, state));
        summary.warnings.extend(concerns.collect::<IndexSet<_>>());
        summary.warnings.extend(state.info.engines.iter().flat_map(EngineInfo::warnings));

        let mut stages = Stage::ALL;
        stages.sort_by_key(|stage| stage.draws_on_others());
        for stage in stages {
            match stage {
                Stage::Agreement => summary.add_agreement(state),
                Stage::Bench => summary.add_bench(state),
                Stage::Solve => summary.add_solve(state),
                Stage::Games => summary.add_games(state, viewpoint),
                Stage::Tune => summary.add_tune(state),
                Stage::Worth => summary.add_worth(state),
            }
        }

        summary.workers = WorkerSummary::of_all(state);
        summary.warnings.extend(summary.workers.iter().filter_map(WorkerSummary::warning));
        if state.info.journal_format == 1 {
            // That release gave the median as `nps`, and a stored run's JSON must not change.
            let of_workers = summary.workers.iter_mut().flat_map(|worker| &mut worker.bench);
            for bench in summary.bench.iter_mut().chain(of_workers) {
                bench.engines.iter_mut().for_each(|engine| engine.nps = engine.median_nps);
            }
        }
        summary
    }

    fn add_agreement(&mut self, state: &RunState) {
        self.agreement = AgreementSummary::of(state);
        self.warnings.extend(state.agreement_warnings());
    }

    fn add_bench(&mut self, state: &RunState) {
        let Some(bench) = &state.bench else { return };
        let names = &state.experiment.names()[..state.experiment.benched()];
        self.bench = bench.summary(names, &state.info.engines);
        self.warnings.extend(bench.warnings(names, &state.info.engines));
        if let Some(agreement) = &mut self.agreement {
            let unlike = (0..names.len()).filter(|&engine| bench.different_work(engine).is_some());
            agreement.note_other_trees(unlike.map(|engine| names[engine]));
        }
        if let (Some(bench), Some(agreement)) = (&mut self.bench, &self.agreement) {
            for engine in &mut bench.engines {
                engine.agreement =
                    agreement.of_engine(&engine.name).and_then(|found| found.verdict);
            }
        }
    }

    fn add_solve(&mut self, state: &RunState) {
        let Some((found, warnings)) = SolveSummary::of(state) else { return };
        self.solve = Some(found);
        self.warnings.extend(warnings);
    }

    fn add_games(&mut self, state: &RunState, viewpoint: Viewpoint) {
        let Some(games) = &state.games else { return };
        if state.is_searching() {
            return;
        }
        let (experiment, names) = (&state.experiment, state.experiment.names());
        self.pairings = games.matches(&names, viewpoint.test);
        self.warnings.extend(self.pairings.iter().filter_map(PairingSummary::forfeit_warning));
        self.knockout = games.bracket().map(|bracket| KnockoutSummary::of(bracket, &names));
        if games.pairings.len() == 1 {
            self.head_to_head = self.pairings.pop();
        }
        if let (Some(progress), Some(result)) = (&mut self.progress, &self.head_to_head) {
            progress.elo = result.quoted_elo().filter(|elo| elo.ci.is_some());
        }
        let played = games.summary(&names);
        self.warnings.extend(
            played.engines.iter().filter_map(|player| games::ignored_limit(experiment, player)),
        );
        self.games = Some(played);
        self.highlights = HighlightsSummary::of(games, &names);
        let baseline = [Anchor::at_zero(experiment.baseline)];
        let anchors = if viewpoint.anchors.is_empty() { &baseline } else { viewpoint.anchors };
        self.ratings = games.crosstable.ratings(&names, anchors);
        let (mut anchor, crosstable) = (anchors[0].player, &games.crosstable);
        if experiment.is_against_baseline() {
            anchor = experiment.baseline;
            self.baseline = Some(names[anchor].into());
        }
        let engines = &Vec::from_iter(&experiment.engines);
        self.add_curve(&Field { names: &names, engines, crosstable, anchor });
        self.warnings.extend(games.warnings(&names, state.info.book.as_ref()));
    }

    fn add_tune(&mut self, state: &RunState) {
        let Some(tune) = &state.tune else { return };
        let mut found =
            tune.summary(self.bench.as_ref(), self.head_to_head.as_ref(), state.is_finished());
        if state.is_winner_suspect() {
            found.adopt = found.adopt.and(Some(false));
            found.winner_is_different = true;
        } else if tune.is_untuned_wrong() && !found.changes.is_empty() {
            // A winner that computes the network correctly is better, whatever its speed.
            found.adopt = found.adopt.and(Some(true));
        }
        self.tune = Some(found);
        self.warnings.extend(tune.warnings());
    }

    fn add_worth(&mut self, state: &RunState) {
        let Some(odds_match) = &self.head_to_head else { return };
        self.worth = WorthSummary::new(&state.experiment, odds_match, self.bench.as_ref());
        if state.experiment.worth.is_some() && self.worth.is_none() && odds_match.games > 0 {
            let text = "One side took every point of the odds match, so a doubling of speed has no figure. Play more games, or on a longer clock.";
            self.warnings.push(text.into());
        }
    }

    /// The baseline, if several engines have played that one alone.
    pub fn common_opponent(&self) -> Option<&String> {
        if self.pairings.is_empty() { None } else { self.baseline.as_ref() }
    }

    /// The engine that is in every pairing, if this is a gauntlet.
    pub fn challenger(&self) -> Option<&str> {
        let pairings = self.pairings.iter();
        let mut firsts = pairings.filter_map(|pairing| Some(pairing.engines.as_ref()?[0].as_str()));
        let first = firsts.next()?;
        (self.knockout.is_none() && firsts.all(|other| other == first)).then_some(first)
    }

    /// In a gauntlet, the challenger's Elo from all its games together.
    pub fn elo_against_field(&self) -> Option<Estimate> {
        self.challenger()?;
        let (mut games, mut pairs) = ([0; 3], Some([0; 5]));
        for pairing in &self.pairings {
            let results = [pairing.losses?, pairing.draws?, pairing.wins?];
            games = from_fn(|cell| games[cell] + results[cell]);
            pairs = pairs
                .zip(pairing.pentanomial)
                .map(|(sum, own)| from_fn(|cell| sum[cell] + own.0[cell]));
        }
        Estimate::of_elo(EloEstimate::new(pairs.map_or(Counts::Games(games), Counts::Pairs)))
    }

    pub fn matches(&self) -> impl Iterator<Item = &PairingSummary> {
        self.head_to_head.iter().chain(&self.pairings)
    }
}

/// What was measured, and where.
#[derive(Clone, Serialize, Deserialize)]
pub struct RunInfo {
    pub title: String,
    pub flagfall: String,
    pub started: jiff::Timestamp,
    pub seed: u64,
    /// Whether every stage came to its end.
    pub finished: bool,
    pub machine: Machine,
    pub gpus: Vec<CardReport>,
    pub engines: Vec<EngineInfo>,
    pub book: Option<BookInfo>,
    /// The limits of the games, if there are games.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub time_control: Option<String>,
    /// How `reference_nps` scaled those limits on this machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_scale: Option<ClockScale>,
    /// What `concurrency = "auto"` chose.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub concurrency: Option<ConcurrencyChoice>,
}

impl RunInfo {
    fn of(state: &RunState) -> Self {
        let RunState { experiment, info, .. } = state;
        let limits: IndexSet<String> =
            experiment.engines.iter().map(|engine| engine.describe(engine.limits)).collect();
        Self {
            title: experiment.title.clone(),
            flagfall: info.flagfall.clone(),
            started: info.started,
            seed: experiment.seed,
            finished: state.is_finished(),
            machine: info.machine.clone(),
            gpus: info.gpus.clone(),
            engines: info.engines.clone(),
            book: info.book.clone(),
            time_control: experiment.games.is_some().then(|| joined(limits, ", ")),
            clock_scale: experiment.clock_scale(),
            concurrency: info.concurrency.clone(),
        }
    }
}

/// What `report` may choose otherwise than the run did.
#[derive(Clone, Copy, Default)]
pub struct Viewpoint<'a> {
    /// In place of the baseline at 0.
    pub anchors: &'a [Anchor],
    /// A test to apply to the final counts, in place of the run's own.
    pub test: Option<Sprt>,
}

fn warnings_of(concern: &Concern, state: &RunState) -> Vec<String> {
    match concern {
        Concern::Warning(text) => vec![text.clone()],
        Concern::OtherMachine(Machine { cpu, threads, .. }) => {
            vec![format!("Part of this run was made on another machine: {cpu}, {threads} threads.")]
        }
        Concern::WorkerBench { worker, warnings } => {
            let names = &state.experiment.names()[..state.experiment.benched()];
            let found = state
                .workers
                .benches
                .get(worker)
                .map(|bench| bench.warnings(names, &state.info.engines));
            let all = warnings.iter().chain(found.iter().flatten());
            all.map(|text| format!("On {worker}: {}", excerpt(text))).collect()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    /// Whether `whole` has every key and value of `part`.
    fn includes(whole: &Value, part: &Value) -> bool {
        match (whole, part) {
            (_, Value::Object(part)) => part.iter().all(|(key, part)| includes(&whole[key], part)),
            (Value::Array(whole), Value::Array(part)) => {
                whole.len() == part.len() && whole.iter().zip(part).all(|(a, b)| includes(a, b))
            }
            _ => whole == part,
        }
    }

    #[test]
    fn every_stored_summary_is_read_without_loss() {
        let fixtures =
            walkdir::WalkDir::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures"));
        let mut runs = 0;
        for file in fixtures.into_iter().flatten().filter(|file| file.file_name() == "summary.json")
        {
            let stored: Value =
                serde_json::from_slice(&std::fs::read(file.path()).unwrap()).unwrap();
            // A series has a model of its own, which has no `started`.
            if stored.get("started").is_some() {
                let read = serde_json::to_value(Summary::deserialize(&stored).unwrap()).unwrap();
                assert!(includes(&read, &stored), "{}", file.path().display());
                runs += 1;
            }
        }
        assert!(runs >= 44);
    }
}
