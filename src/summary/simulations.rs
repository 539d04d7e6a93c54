//! Seeded simulations of whole runs, stopped by the code that stops real ones.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use shakmaty::Color;

use super::EngineSpeed;
use crate::chess::{Ending, Reason};
use crate::experiment::{Experiment, RunRules};
use crate::journal::{BenchSetup, Sample, TuneStep};
use crate::schedule::GameId;
use crate::seed::{Purpose, SeededRng};
use crate::state::{BenchState, GamesState, NextStep, TuneState};
use crate::stats::{Parameter, SpeedVerdict, SprtVerdict, Spsa};
use crate::testing::{RoughMachine, experiment_of, game_ending, plan_of};

/// The verdicts of one comparison between engines of these true speeds.
fn compare(true_nps: &[f64], noise: f64, seed: u64) -> Vec<EngineSpeed> {
    compare_by("max_rounds = 200", true_nps, noise, seed).1
}

fn compare_by(keys: &str, true_nps: &[f64], noise: f64, seed: u64) -> (u32, Vec<EngineSpeed>) {
    let plan = experiment_of(1, &format!("[bench]\n{keys}")).bench.unwrap();
    let setup = BenchSetup::new(crate::experiment::Method::Uci, String::new());
    let (mut bench, mut machine) =
        (BenchState::new(plan, true_nps.len(), 0), RoughMachine::new(noise, seed));
    bench.set_up(setup);
    while !bench.is_finished() {
        // Whichever engine runs second in a round is 1% slower for it.
        let order =
            bench.next_rounds(seed, 1).remove(0).into_iter().zip([1.0, 0.99].into_iter().cycle());
        let sample = |(engine, place): (usize, f64)| Sample {
            engine,
            nps: machine.run(true_nps[engine] * place),
            ..Sample::default()
        };
        bench.add_round(0, order.map(sample).collect()).unwrap();
    }
    (bench.rounds, bench.summary(&vec![""; true_nps.len()], &[]).unwrap().engines)
}

#[test]
fn equal_engines_under_drift_raise_at_most_5_percent_false_alarms() {
    for (engines, noise, trials) in
        [(2, 0.01, 1000), (2, 0.02, 1000), (2, 0.05, 1000), (5, 0.02, 500)]
    {
        let is_alarm = |e: &EngineSpeed| {
            matches!(e.verdict, Some(SpeedVerdict::Faster | SpeedVerdict::Slower))
        };
        let alarms = (0..trials)
            .filter(|&seed| compare(&vec![1e6; engines], noise, seed).iter().any(is_alarm))
            .count();
        println!("{engines} engines, noise {noise}: {alarms} false alarms in {trials}");
        assert!(alarms as f64 <= 0.05 * trials as f64);
    }
}

#[test]
fn a_gap_is_measured_as_precisely_as_asked_and_lies_in_its_interval() {
    for (keys, gap, noise, trials) in [
        ("", 0.25, 0.02, 1000),
        ("precision = 0.01", 0.05, 0.01, 1000),
        ("precision = 0.01", 0.05, 0.02, 500),
    ] {
        let (mut rounds, mut covered) = (Vec::new(), 0);
        for seed in 0..trials {
            let (taken, engines) = compare_by(keys, &[1e6, 1e6 * (1.0 + gap)], noise, seed);
            let ([low, high], speedup) =
                (engines[1].speedup_ci.unwrap(), engines[1].speedup.unwrap());
            let allowed = if keys.is_empty() { speedup / 5.0 } else { 0.01 };
            assert!(speedup - low <= allowed && high - speedup <= allowed);
            assert_eq!(engines[1].verdict, Some(SpeedVerdict::Faster));
            covered += u64::from(low < gap && gap < high);
            rounds.push(taken);
        }
        rounds.sort_unstable();
        println!(
            "`{keys}`, gap {gap}, noise {noise}: median {} rounds, {covered} of {trials} hold the truth",
            rounds[rounds.len() / 2]
        );
        assert!(100 * covered >= 95 * trials);
    }
}

/// The share of the regret that 2,000 games of SPSA remove. Each parameter starts 0.3 of its range from
/// its optimum, which costs it `loss` Elo, and the cost grows with the square of that distance.
fn regret_removed(parameters: usize, loss: f64, [c_end, r_end]: [f64; 2]) -> f64 {
    const TRIALS: u64 = 50;
    let left = |seed| {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let optima: Vec<f64> = (0..parameters).map(|_| rng.random_range(0.2..0.8)).collect();
        let regret = |values: &[f64]| -> f64 {
            let distances = values.iter().zip(&optima).map(|(value, best)| value - best);
            distances.map(|distance| loss * (distance / 0.3).powi(2)).sum()
        };
        let parameter = |&best: &f64| {
            let start = best + 0.3f64.copysign(0.5 - best);
            Parameter {
                name: String::new(),
                start,
                min: 0.0,
                max: 1.0,
                c_end,
                r_end,
                integer: false,
            }
        };
        let mut spsa =
            Spsa::new(optima.iter().map(parameter).collect(), 1000, RunRules::current().tune.spsa);
        for pair in 0..1000 {
            let signs: Vec<_> =
                optima.iter().map(|_| (if rng.random() { 1.0 } else { -1.0 }, 0.0)).collect();
            let [first, second] = spsa.trial(pair, &signs);
            let score = 1.0 / (1.0 + 10f64.powf((regret(&first) - regret(&second)) / 400.0));
            // Two in five games between equals are drawn.
            let half_draws = 0.4 * score.min(1.0 - score);
            let mut game = || {
                let roll: f64 = rng.random();
                f64::from(roll < score - half_draws) - f64::from(roll > score + half_draws)
            };
            spsa.update(pair, &signs, game() + game());
        }
        regret(&spsa.values) / (loss * parameters as f64)
    };
    1.0 - (0..TRIALS).map(left).sum::<f64>() / TRIALS as f64
}

#[test]
fn spsa_removes_most_of_the_regret_of_planted_optima() {
    let keys = "[tune]\nobjective = 'strength'\nspace.options.Hash = { min = 1, max = 9 }";
    let steps = experiment_of(1, keys).tune.unwrap().default_steps();
    for loss in [5.0, 25.0] {
        for parameters in [1, 4, 16] {
            let [ours, fishtests] =
                [steps, [0.05, 0.002]].map(|steps| regret_removed(parameters, loss, steps));
            println!(
                "{parameters} x {loss} Elo: {ours:.2} removed; with fishtest's steps {fishtests:.2}"
            );
            assert!(ours > 2.0 / 3.0 && ours > fishtests);
        }
    }
}

/// Whether a test passes when the first engine's expected score is `score`, with 40% draws.
fn passes(games: &mut GamesState, score: f64, rng: &mut ChaCha8Rng) -> bool {
    for (pair, reversed) in (0..).flat_map(|pair| [(pair, false), (pair, true)]) {
        let ending = match rng.random::<f64>() {
            roll if roll < 0.4 => Ending::draw(Reason::Repetition),
            roll => {
                Ending::win(Color::from_white((roll < 0.2 + score) != reversed), Reason::Checkmate)
            }
        };
        games.add(GameId { index: pair, pairing: 0, reversed }, game_ending(ending)).unwrap();
        games.count_next();
        if games.is_finished() {
            break;
        }
    }
    games.matches(&["", ""], None)[0].sprt.as_ref().unwrap().verdict == SprtVerdict::H1
}

#[test]
fn an_sprt_errs_at_its_nominal_rates() {
    const TRIALS: u32 = 1000;
    let logistic = 1.0 / (1.0 + 10f64.powf(-40.0 / 400.0));
    // Solves (s − ½)/σ = t for σ² = s(1 − s) − 0.4/4.
    let t = 50.0 * std::f64::consts::LN_10 / 800.0;
    let normalized = 0.5 + t * (0.15 / (1.0 + t * t)).sqrt();
    for (model, elo1, score1) in
        [("logistic", 40, logistic), ("normalized", 50, normalized), ("bayeselo", 40, logistic)]
    {
        let keys = format!("elo0 = 0, elo1 = {elo1}, alpha = 0.05, beta = 0.1, model = '{model}'");
        let plan = plan_of(2, &format!("sprt = {{ {keys} }}"));
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for (score, truth, nominal) in [(0.5, false, 0.05), (score1, true, 0.1)] {
            let errors = (0..TRIALS)
                .filter(|_| passes(&mut GamesState::new(plan.clone(), 1), score, &mut rng) != truth)
                .count();
            let rate = errors as f64 / f64::from(TRIALS);
            let spread = f64::sqrt(nominal * (1.0 - nominal) / f64::from(TRIALS));
            println!("{model}: {rate} against a nominal {nominal}");
            // Overshooting a bound makes a real test err about a seventh less often than Wald's.
            assert!((0.85 * nominal - 3.0 * spread..nominal + 2.0 * spread).contains(&rate));
        }
    }
}

/// The pick of a tune among configurations of these true speeds, and the runs that it took.
fn race(experiment: &Experiment, true_nps: &[f64], seed: u64) -> (usize, u64) {
    let mut tune = TuneState::new(experiment.tune.clone().unwrap(), None, seed).unwrap();
    let mut machine = RoughMachine::new(0.02, seed);
    while let NextStep::Sample(candidate) = tune.next_step() {
        tune.apply(0, TuneStep::Sample { candidate, nps: machine.run(true_nps[candidate]) })
            .unwrap();
    }
    (tune.heats[0].leader().unwrap(), tune.runs)
}

/// The pick after every configuration has run in each of `passes` shuffled rounds, by the mean of
/// the middle half of its runs, each taken against its round's mean.
fn grid(true_nps: &[f64], passes: usize, seed: u64) -> usize {
    let (mut machine, mut runs) = (RoughMachine::new(0.02, seed), vec![Vec::new(); true_nps.len()]);
    for pass in 0..passes {
        let mut order: Vec<usize> = (0..true_nps.len()).collect();
        SeededRng::new(seed, Purpose::BenchRound(pass as u32))
            .shuffle_front(&mut order, usize::MAX);
        let speeds: Vec<f64> =
            order.iter().map(|&index| machine.run(true_nps[index]).ln()).collect();
        let mean = speeds.iter().sum::<f64>() / speeds.len() as f64;
        for (&index, speed) in order.iter().zip(speeds) {
            runs[index].push(speed - mean);
        }
    }
    for own in &mut runs {
        own.sort_by(f64::total_cmp);
    }
    let score =
        |index: usize| runs[index][(passes + 1) / 4..passes - (passes + 1) / 4].iter().sum::<f64>();
    (0..runs.len()).max_by(|&a, &b| score(a).total_cmp(&score(b))).unwrap()
}

const TWENTY_FOUR: &str = "tune.space.options.Hash = { min = 1, max = 24 }";

#[test]
fn a_race_picks_well_with_a_fraction_of_a_grids_runs() {
    const TRIALS: u64 = 1000;
    let experiment = experiment_of(1, TWENTY_FOUR);
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let fields: Vec<Vec<f64>> =
        (0..TRIALS).map(|_| (0..24).map(|_| rng.random_range(0.9..1.0)).collect()).collect();
    let is_good =
        |field: &[f64], pick: usize| field.iter().all(|&other| field[pick] >= 0.99 * other);

    let raced: Vec<_> =
        fields.iter().zip(0..).map(|(field, seed)| race(&experiment, field, seed)).collect();
    let good = fields.iter().zip(&raced).filter(|(field, (pick, _))| is_good(field, *pick)).count();
    let runs = raced.iter().map(|(_, runs)| runs).sum::<u64>() / TRIALS;
    let by_grid = |passes| {
        let seeded = fields.iter().zip(0..);
        seeded.filter(|(field, seed)| is_good(field, grid(field, passes, *seed))).count()
    };
    let grid_runs = 24 * (12..).find(|&passes| by_grid(passes) >= good).unwrap() as u64;
    println!("race: {good} good picks in {TRIALS}, {runs} runs; a grid needs {grid_runs}");
    assert!(good >= 950 && 100 * runs <= 35 * grid_runs);
}

#[test]
fn among_equal_configurations_a_gain_is_rarely_claimed() {
    let experiment = experiment_of(1, TWENTY_FOUR);
    let true_nps = [1e6; 24];
    let claims = (0..300).filter(|&seed| {
        let (pick, _) = race(&experiment, &true_nps, seed);
        compare(&[true_nps[0], true_nps[pick]], 0.02, !seed)[1].verdict
            == Some(SpeedVerdict::Faster)
    });
    let claims = claims.count();
    println!("a gain was claimed in {claims} of 300");
    assert!(claims <= 15);
}
