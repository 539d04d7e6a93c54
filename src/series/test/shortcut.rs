//! Gathering the evidence that a change plays as its base does, under each stage's own conditions.

use std::time::Duration;

use anyhow::{Context, anyhow};

use super::builds::{self, Builds};
use super::guards;
use super::trial::{Equal, NoShortcut, THREADS_GUARD, Trial};
use crate::agreement::{BrokeDown, OneSide, Unequal, compare_searches};
use crate::bench::Signature;
use crate::chess::Variant;
use crate::engine::{Launch, Needs};
use crate::experiment::{ClockScale, Experiment, Seconds, Stage};
use crate::games::busy_speed;
use crate::journal::{Basis, Likeness};
use crate::run_dir;
use crate::series::{FrontEnd, Halt};
use crate::source::Timing;
use crate::state::{CountedGame, Decision, GamesState};
use crate::summary::Summary;
use crate::summary::series::{BreakdownSummary, Estimate};
use crate::terminal::note;
use crate::text::{counted, listed};

/// The agreement stage is only the quick first look, which spares most changes the guard match.
const AGREEMENT_TIME: Seconds = Seconds(Duration::from_secs(5));
/// The fewest searches on the clock of the first stage, and on the longer clock of a later one.
const LEAST_TIMED: [usize; 2] = [72, 24];
/// A smaller slow-down on the clock is left to the bench to find.
const LEAST_SLOW_DOWN: f64 = 0.05;
/// The seeds of the guard matches lie this far beyond those of the stages.
const GUARD_SEED: usize = 1000;

/// The outer error stops the test. The inner one only closes the shortcut.
type Checked<T> = Result<Result<T, NoShortcut>, Halt>;

fn differs<T>(why: String) -> Checked<T> {
    Ok(Err(NoShortcut::Differs(why)))
}

impl<F: FrontEnd> Trial<'_, F> {
    pub async fn compare_builds(&mut self, signatures: &[Signature; 2]) -> Result<Builds, Halt> {
        if let Some(known) = self.series.recall(self.index).builds {
            return Ok(known);
        }
        let [new, base] = self.commits();
        let changed = self.series.plan.repository()?.changed_files([&base.commit, &new.commit])?;
        let launches = [self.series.launch(new).await?, self.series.launch(base).await?];
        let mut builds = builds::compare(&launches, signatures, &changed);
        // This also shows a later stage's misspelt option now, and not after hours of games.
        for number in 0..self.table.stages.len() {
            let stage = self.experiment_of_stage(number)?;
            let threads = launches_for(&stage).await?.iter().map(Launch::threads).max();
            let unrepeatable = match threads {
                Some(threads @ 2..) => format!("{threads} threads"),
                _ if stage.engines[0].game_options.ponder => "pondering".into(),
                _ => continue,
            };
            if let Builds::Alike { .. } = builds {
                builds = Builds::Differ(format!(
                    "searches with {unrepeatable} cannot be shown to be equal"
                ));
            }
        }
        self.series.remember(self.index, |found| found.builds = Some(builds.clone()))?;
        Ok(builds)
    }

    /// Makes each check in turn, the quickest first, until one of them fails.
    pub async fn look_for_shortcut(&mut self, takes_threads: bool) -> Checked<Equal> {
        if let Err(closed) = self.agree().await? {
            return Ok(Err(closed));
        }
        let (games, speed) = match self.guard().await? {
            Ok(played) => played,
            Err(closed) => return Ok(Err(closed)),
        };
        let searches = match self.series.recall(self.index).searches {
            Some(known) => known,
            None => {
                let searches = self.compare_searches(&games).await?;
                self.series
                    .remember(self.index, |found| found.searches = Some(searches.clone()))?;
                searches
            }
        };
        let Ok(mut equal) = searches else { return Ok(searches) };
        let (mut played, mut caveat) = (counted(games.len() as u64, "guard game"), "");
        let plan = self.experiment_of_stage(0)?.games;
        if let Some(moves) = plan.and_then(|plan| plan.adjudication.max_moves) {
            played += &format!(" of at most {moves} moves");
        }
        if takes_threads {
            match self.guard_threads(speed).await? {
                Ok(Some(games)) => played += &format!(", and {games} with two threads,"),
                Ok(None) => caveat = "; nothing with two threads, where the base breaks down",
                Err(closed) => return Ok(Err(closed)),
            }
        }
        let same = if self.found().signature.is_some() { "bench and option" } else { "option" };
        equal.checked.insert(0, format!("equal {same} defaults"));
        equal.checked.push(format!("{played} without a crash or a clear loss{caveat}"));
        Ok(Ok(equal))
    }

    async fn agree(&mut self) -> Checked<()> {
        let mut config = self.series.plan.config(Stage::Agreement, &self.commits(), 0)?;
        let table = config.agreement.get_or_insert_default();
        if table.enabled == Some(false) {
            return Ok(Ok(()));
        }
        table.max_time.get_or_insert(AGREEMENT_TIME);
        config.engine = self.stage(0, 0)?.engine;
        let (state, breakdown) = self.compare("agreement", config, |test| &mut test.runs).await?;
        let found = state.agreement.as_ref().and_then(|state| state.comparisons.get(&0));
        let found = found.context("the agreement has no result")?;
        match (breakdown, found.verdict, found.basis) {
            (Some(breakdown), ..) => Ok(Err(NoShortcut::BrokeDown(breakdown))),
            _ if !found.made_equal.is_empty() => {
                differs(format!("it differs from the base in {}", listed(&found.made_equal)))
            }
            (_, Some(Likeness::Same), _) => Ok(Ok(())),
            (_, Some(_), Basis::Tree) if found.problem.is_none() => {
                let example = (found.worst.as_ref())
                    .map(|worst| format!(" ({} in {})", worst.figure, worst.fen));
                let example = example.unwrap_or_default();
                differs(format!("it searches other trees, or plays other moves{example}"))
            }
            (_, Some(_), Basis::Network) if found.problem.is_none() => {
                differs("its network's outputs differ".into())
            }
            _ => differs(format!(
                "it cannot be compared with the base: {}",
                found.problem.as_deref().unwrap_or_default()
            )),
        }
    }

    /// Plays the guard match with one thread, and a second if the first leaves a doubt. Returns
    /// their games, and the change's speed in the last.
    async fn guard(&mut self) -> Checked<(Vec<CountedGame>, Option<Estimate>)> {
        let (limits, mut games) = (self.experiment_of_stage(0)?.engines[0].limits, Vec::new());
        let mut scores = Vec::new();
        for (label, seed) in [("guard", GUARD_SEED), ("guard-again", GUARD_SEED + 2)] {
            let mut config = self.stage(0, seed)?;
            let length = self.table.guard_games.unwrap_or(guards::GAMES);
            guards::with_one_thread(&mut config, limits, length);
            let (state, breakdown) =
                self.compare(label, config, |test| &mut test.guard_runs).await?;
            if let Some(breakdown) = breakdown {
                return Ok(Err(NoShortcut::BrokeDown(breakdown)));
            }
            run_dir::replay(&self.series.path().join(self.name_for(label)), |game, _| {
                games.push(game.clone());
                Ok(())
            })?;
            let result =
                Summary::of(&state).head_to_head.context("the guard match has no result")?;
            if let Some(why) = guards::objection(&state, &result, &games) {
                return differs(why);
            }
            if !guards::is_doubtful(&result) {
                return Ok(Ok((games, guards::speed_ratio(&state))));
            }
            scores.push(guards::score(&result));
        }
        differs(format!("it scored {}", scores.join(", and then ")))
    }

    /// Plays the guard match with two threads, and returns how many games it took. `None` if the
    /// base itself breaks down in it.
    async fn guard_threads(&mut self, speed_alone: Option<Estimate>) -> Checked<Option<u64>> {
        let (mut config, stage) = (self.stage(0, GUARD_SEED + 1)?, self.experiment_of_stage(0)?);
        guards::with_two_threads(&mut config, stage.engines[0].limits);
        let (state, breakdown) =
            self.compare(THREADS_GUARD, config, |test| &mut test.guard_runs).await?;
        let result = Summary::of(&state).head_to_head.context("the guard match has no result")?;
        match breakdown {
            Some(mut found) => {
                found.occasion += " with two threads";
                Ok(Err(NoShortcut::BrokeDown(found)))
            }
            None if state.games.as_ref().and_then(GamesState::decision)
                == Some(Decision::Breakdowns) =>
            {
                Ok(Ok(None))
            }
            None => Ok(match guards::objection_with_threads(&state, &result, speed_alone) {
                Some(why) => Err(NoShortcut::FailsWithThreads(why)),
                None => Ok(Some(result.games)),
            }),
        }
    }

    /// Gives both builds the same searches under each stage's limits and options.
    async fn compare_searches(&mut self, games: &[CountedGame]) -> Checked<Equal> {
        let (mut searches, mut depth, mut times) = (0, 0, Vec::new());
        let mut slower_on_clock = None;
        for number in 0..self.table.stages.len() {
            let stage = self.experiment_of_stage(number)?;
            self.series.build_engines(&stage).await?;
            let (launches, mut limits) = (launches_for(&stage).await?, stage.engines[0].limits);
            if let Some(reference) = stage.pending_reference_nps() {
                // The base is timed alone, since no games share the machine with these searches.
                let nps = self.series.unless_interrupted(busy_speed(&launches[1..])).await??;
                limits = ClockScale::new(reference, nps).apply(limits);
            }
            let variant = variant_of(&self.experiment_of_stage(0)?);
            if variant != variant_of(&stage) {
                return differs("its stages play different variants".into());
            }
            let sides = games.iter().zip([false, true].into_iter().cycle());
            let sides =
                sides.map(|(counted, is_second)| OneSide::of(&counted.game, variant, is_second));
            let sides = sides.collect::<anyhow::Result<Vec<_>>>()?;

            note(&format!(
                "\nGiving both builds the same searches at {limits}. This can take a few minutes."
            ));
            let compared = async {
                let _timing = Timing::begin().await;
                compare_searches(&launches, &sides, limits, LEAST_TIMED[number.min(1)]).await
            };
            let alike = match self.series.unless_interrupted(compared).await? {
                Ok(alike) => alike,
                Err(Unequal::Differs(why) | Unequal::BaseFailed(why)) => return differs(why),
                Err(Unequal::BrokeDown(found)) => return self.keep_log(*found),
                Err(Unequal::Setup(error)) => return Err(anyhow!(error).into()),
            };
            (searches, depth) = (searches + alike.searches, depth.max(alike.usual_depth));
            if let Some(bound) = alike.time.bound() {
                let percent = (100.0 * bound).ceil().max(1.0);
                times.push(format!("{percent}% in {} searches at {limits}", alike.timed_searches));
            }
            let slower = alike.same_work.difference(LEAST_SLOW_DOWN).filter(|&more| more > 0.0);
            slower_on_clock = slower_on_clock.or(slower);
        }
        let mut checked = vec![format!(
            "equal trees in {searches} searches (of median depth {depth} under a stage's limits)"
        )];
        if !times.is_empty() {
            checked.push(format!("equal use of the clock, to within {}", listed(&times)));
        }
        Ok(Ok(Equal { checked, slower_on_clock }))
    }

    fn keep_log<T>(&self, BrokeDown { reason, detail, fen, output }: BrokeDown) -> Checked<T> {
        let log = self.name_for("searches.log");
        output.save(self.series.path(), &log, &detail).map_err(anyhow::Error::from)?;
        let (occasion, fen, log) =
            ("in a search that the base completed".into(), Some(fen), Some(log));
        Ok(Err(NoShortcut::BrokeDown(BreakdownSummary { reason, occasion, detail, fen, log })))
    }
}

fn variant_of(stage: &Experiment) -> Variant {
    stage.games.as_ref().map(|plan| plan.variant).unwrap_or_default()
}

/// The change and its base, set up as they play in this stage.
async fn launches_for(stage: &Experiment) -> Result<[Launch; 2], Halt> {
    let needs = Needs { chess960: variant_of(stage) == Variant::Chess960, ponder: false };
    let card = stage.games.as_ref().and_then(|plan| plan.gpus.first().copied());
    let launch = async |engine: usize| {
        let identified = Launch::identify(&stage.engines[engine].spec).await;
        let ready = identified.and_then(|launch| launch.for_games(needs, card));
        ready.map_err(|error| Halt::Unusable(error.to_string()))
    };
    Ok([launch(0).await?, launch(1).await?])
}
