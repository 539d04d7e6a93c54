//! Seeded simulations of whole runs, stopped by the code that stops real ones.

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use shakmaty::Color;

use super::{Speeds, Standings};
use crate::chess::{Ending, Reason};
use crate::journal::{BenchSetup, GameId, Sample};
use crate::stats::{SpeedVerdict, SprtVerdict};
use crate::testing::{RoughMachine, experiment_of, game_ending, plan_of};

/// The verdicts of one comparison between engines of these true speeds.
fn compare(true_nps: &[f64], noise: f64, seed: u64) -> (u32, Vec<super::EngineSpeed>) {
    let plan = experiment_of(1, "[bench]\nmax_rounds = 200").bench.unwrap();
    let setup = BenchSetup {
        method: crate::experiment::Method::Uci,
        work: String::new(),
        fixed_work: false,
        signatures: Vec::new(),
        sweeps: Vec::new(),
    };
    let (mut speeds, mut machine) =
        (Speeds::new(plan, true_nps.len(), 0), RoughMachine::new(noise, seed));
    speeds.set_up(setup);
    while !speeds.is_finished() {
        // Whichever engine runs second in a round is 1% slower for it.
        let order = speeds.next_round(seed).into_iter().zip([1.0, 0.99].into_iter().cycle());
        let sample = |(engine, place): (usize, f64)| Sample {
            engine,
            nps: machine.run(true_nps[engine] * place),
            ..Sample::default()
        };
        speeds.add_round(0, order.map(sample).collect()).unwrap();
    }
    (speeds.rounds, speeds.summary(&vec![""; true_nps.len()], &[]).unwrap().engines)
}

#[test]
fn equal_engines_under_drift_raise_at_most_5_percent_false_alarms() {
    for (engines, noise, trials) in
        [(2, 0.01, 1000), (2, 0.02, 1000), (2, 0.05, 1000), (5, 0.02, 500)]
    {
        let is_alarm = |e: &super::EngineSpeed| {
            matches!(e.verdict, Some(SpeedVerdict::Faster | SpeedVerdict::Slower))
        };
        let alarms = (0..trials)
            .filter(|&seed| compare(&vec![1e6; engines], noise, seed).1.iter().any(is_alarm))
            .count();
        println!("{engines} engines, noise {noise}: {alarms} false alarms in {trials}");
        assert!(alarms as f64 <= 0.05 * trials as f64);
    }
}

#[test]
fn a_real_gap_is_found_soon_and_lies_in_its_interval() {
    let mut results: Vec<_> = (0..500).map(|seed| compare(&[1e6, 1.05e6], 0.02, seed)).collect();
    results.sort_by_key(|(rounds, _)| *rounds);
    let covered = results
        .iter()
        .filter(|(_, e)| e[1].speedup_ci.is_some_and(|[low, high]| low < 0.05 && 0.05 < high))
        .count();
    println!("median {} rounds, {covered} of 500 intervals hold the truth", results[250].0);
    assert!(results.iter().all(|(_, engines)| engines[1].verdict == Some(SpeedVerdict::Faster)));
    assert!(covered >= 475 && results[250].0 <= 12);
}

/// Whether a test passes when the first engine's expected score is `score`, with 40% draws.
fn passes(standings: &mut Standings, score: f64, dice: &mut ChaCha8Rng) -> bool {
    for (pair, reversed) in (0..).flat_map(|pair| [(pair, false), (pair, true)]) {
        let ending = match dice.random::<f64>() {
            roll if roll < 0.4 => Ending::draw(Reason::Repetition),
            roll => {
                Ending::win(Color::from_white((roll < 0.2 + score) != reversed), Reason::Checkmate)
            }
        };
        standings.add(GameId { pair, pairing: 0, reversed }, game_ending(ending)).unwrap();
        if standings.is_finished() {
            break;
        }
    }
    standings.matches(&["", ""])[0].sprt.as_ref().unwrap().verdict == SprtVerdict::H1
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
        let plan = plan_of(
            2,
            &format!(
                "sprt = {{ elo0 = 0, elo1 = {elo1}, alpha = 0.05, beta = 0.1, model = '{model}' }}"
            ),
        );
        let mut dice = ChaCha8Rng::seed_from_u64(1);
        for (score, truth, nominal) in [(0.5, false, 0.05), (score1, true, 0.1)] {
            let errors = (0..TRIALS)
                .filter(|_| passes(&mut Standings::new(plan.clone(), 2), score, &mut dice) != truth)
                .count();
            let (rate, spread) = (
                errors as f64 / f64::from(TRIALS),
                f64::sqrt(nominal * (1.0 - nominal) / f64::from(TRIALS)),
            );
            println!("{model}: {rate} against a nominal {nominal}");
            // Overshooting a bound makes a real test err about a seventh less often than Wald's.
            assert!((0.85 * nominal - 3.0 * spread..nominal + 2.0 * spread).contains(&rate));
        }
    }
}
