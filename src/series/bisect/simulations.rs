//! The search on simulated commits. Each comparison is a real bench's state, fed with made-up runs.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use statrs::function::erf::erf_inv;

use super::belief::Reading;
use super::readings;
use super::search::{Comparer, Effort, Outcome, search};
use crate::experiment::{BenchPlan, BenchTable, RunRules};
use crate::journal::Sample;
use crate::series::Halt;
use crate::series::plan::SearchRules;
use crate::state::BenchState;
use crate::stats::SpeedVerdict;
use crate::summary::series::{Conclusion, StepKind};
use crate::testing::RoughMachine;

const COMMITS: usize = 64;
const NOISE: f64 = 0.02;

/// Runs whose only error is normal noise.
fn plain_machine(seed: u64) -> impl FnMut(f64) -> f64 {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    move |nps| nps * (NOISE * std::f64::consts::SQRT_2 * erf_inv(rng.random_range(-1.0..1.0))).exp()
}

struct SimulatedCommits<M> {
    /// Each commit that loses speed, and the share that it loses.
    losses: Vec<(usize, f64)>,
    broken: Vec<usize>,
    machine: M,
    runs: u64,
}

impl<M: FnMut(f64) -> f64> SimulatedCommits<M> {
    fn new(losses: &[(usize, f64)], machine: M) -> Self {
        Self { losses: losses.into(), broken: Vec::new(), machine, runs: 0 }
    }

    fn run(&mut self, commit: usize) -> f64 {
        self.runs += 1;
        let kept: f64 = self
            .losses
            .iter()
            .filter(|(from, _)| *from <= commit)
            .map(|(_, loss)| 1.0 - loss)
            .product();
        (self.machine)(1e6 * kept)
    }

    fn bisect(&mut self) -> Outcome {
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        runtime.block_on(search(self, COMMITS, SearchRules::default())).unwrap()
    }
}

impl<M: FnMut(f64) -> f64> Comparer for SimulatedCommits<M> {
    async fn prepare(&mut self, commit: usize) -> Result<(), Halt> {
        if self.broken.contains(&commit) { Err(Halt::Unusable(String::new())) } else { Ok(()) }
    }

    async fn compare(
        &mut self,
        commits: [usize; 2],
        _: Option<usize>,
        _: StepKind,
        effort: Effort,
    ) -> Result<(Reading, bool), Halt> {
        let (mut table, mut rules) = (BenchTable::default(), RunRules::current().bench);
        readings::set_bench_length(&mut table, &mut rules, effort);
        self.runs += 2 * u64::from(rules.warms_up);
        let mut bench = BenchState::new(BenchPlan::new(&table, &rules)?, 2, 1);
        while !bench.is_finished() {
            let order = bench.next_rounds(self.runs, 1).remove(0);
            let samples = order.into_iter().map(|engine| Sample {
                engine,
                nps: self.run(commits[1 - engine]),
                ..Sample::default()
            });
            bench.add_round(0, samples.collect())?;
        }
        Ok((
            readings::of_bench(&bench, commits),
            bench.comparisons[0].verdict(bench.plan.margin) == SpeedVerdict::Slower,
        ))
    }
}

/// The shares of trials that name the right commit and a wrong one, and the mean of their runs.
fn trials<M: FnMut(f64) -> f64>(count: u64, machine: impl Fn(u64) -> M) -> [f64; 3] {
    let mut sums = [0.0; 3];
    for seed in 0..count {
        let culprit = 1 + seed as usize % COMMITS;
        let mut history = SimulatedCommits::new(&[(culprit, 0.03)], machine(seed));
        let outcome = history.bisect();
        if outcome.conclusion == Conclusion::Found {
            sums[usize::from(outcome.candidates != [culprit])] += 1.0;
        }
        sums[2] += history.runs as f64;
    }
    sums.map(|sum| sum / count as f64)
}

/// The runs needed to be right this often by running every commit equally often, and then taking the
/// best place for one step. It is spared any warm-up, and any check that there is a step at all.
fn runs_of_a_sweep(accuracy: f64) -> u64 {
    let is_right = |each: u64, seed: u64| {
        let culprit = 1 + seed as usize % COMMITS;
        let mut history = SimulatedCommits::new(&[(culprit, 0.03)], plain_machine(seed));
        let speeds: Vec<f64> =
            (0..=COMMITS).map(|commit| (0..each).map(|_| history.run(commit).ln()).sum()).collect();
        let fit = |&step: &usize| {
            let [before, after] = [&speeds[..step], &speeds[step..]]
                .map(|part| (part.iter().sum::<f64>() / part.len() as f64, part.len() as f64));
            (before.0 - after.0) * (before.1 * after.1).sqrt()
        };
        (1..=COMMITS).max_by(|a, b| fit(a).total_cmp(&fit(b))) == Some(culprit)
    };
    let each = (5..).find(|&each| {
        (0..640).filter(|&seed| is_right(each, seed)).count() as f64 >= accuracy * 640.0
    });
    each.unwrap() * (COMMITS as u64 + 1)
}

#[test]
fn one_step_is_found_in_a_third_of_the_runs_of_a_sweep() {
    let [right, wrong, runs] = trials(640, plain_machine);
    let sweep = runs_of_a_sweep(right);
    println!(
        "plain noise: {right:.3} right, {wrong:.3} wrong, {runs:.0} runs against a sweep's {sweep}, or {} at 95%",
        runs_of_a_sweep(0.95)
    );
    assert!(right >= 0.95 && wrong <= 0.02 && 3.0 * runs <= sweep as f64);
}

#[test]
fn drift_and_slow_runs_do_not_send_it_astray() {
    let [right, wrong, runs] = trials(320, |seed| {
        let mut machine = RoughMachine::new(NOISE, seed);
        move |nps| machine.run(nps)
    });
    println!("rough machine: {right:.3} right, {wrong:.3} wrong, {runs:.0} runs");
    assert!(right >= 0.95 && wrong <= 0.02);
}

#[test]
fn equal_ends_blame_nobody() {
    let blamed = (0..60).filter(|&seed| {
        SimulatedCommits::new(&[], plain_machine(seed)).bisect().conclusion == Conclusion::Found
    });
    assert!(blamed.count() <= 1);
}

#[test]
fn a_loss_that_is_spread_is_not_pinned_on_one_commit() {
    let gradual: Vec<_> = (21..=40).map(|commit| (commit, 0.005)).collect();
    for losses in [vec![(10, 0.05), (45, 0.05)], gradual] {
        let outcomes: Vec<Outcome> = (0..40)
            .map(|seed| SimulatedCommits::new(&losses, plain_machine(seed)).bisect())
            .collect();
        let is_sound = |outcome: &&Outcome| {
            let named = losses.iter().filter(|(commit, _)| outcome.candidates.contains(commit));
            outcome.conclusion == Conclusion::Spread && 3 * named.count() >= 2 * losses.len()
        };
        let sound = outcomes.iter().filter(is_sound).count();
        println!(
            "{} losses: {sound} of 40 are called spread, with most of the culprits",
            losses.len()
        );
        let unsound: Vec<_> = outcomes.iter().filter(|outcome| !is_sound(outcome)).collect();
        assert!(sound >= 34, "{unsound:?}");
    }
}

#[test]
fn commits_that_do_not_build_are_passed_over_and_named_only_if_they_hide_the_culprit() {
    for (broken, conclusion, candidates) in [
        (vec![21, 32, 33], Conclusion::Found, vec![20]),
        (vec![18, 19], Conclusion::Untestable, vec![18, 19, 20]),
    ] {
        let mut history =
            SimulatedCommits { broken, ..SimulatedCommits::new(&[(20, 0.1)], plain_machine(1)) };
        assert_eq!(history.bisect(), Outcome { conclusion, candidates });
    }
}
