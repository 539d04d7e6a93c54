//! When play stops. A run reports the reason for which it ended, and all of its files hold the same games.

use flagfall::stats::{Counts, EloModel, Sprt, SprtVerdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_warns, engine, eventually, finish};

const SHORT_GAMES: &str =
    "[match]\nnodes = 1\nmax_moves = 14\nresign = { movecount = 1, score = 200 }\n";

fn field(greeds: &[u8], keys: &str) -> Sandbox {
    let engines = greeds.iter().zip(0..).map(|(greed, n)| {
        format!("{}options.Greed = {greed}\n", engine(&format!("e{n}"), &format!("--seed {n}")))
    });
    Sandbox::with(&format!("seed = 3\n{}{SHORT_GAMES}{keys}", engines.collect::<String>()))
}

fn pairings(summary: &Value) -> Vec<&Value> {
    summary["pairings"].as_array().map_or(vec![&summary["match"]], |all| all.iter().collect())
}

#[test]
fn a_pyramid_and_a_knockout_have_a_test_for_each_pairing() {
    for (tournament, count, ended_by) in [("pyramid", 3, "verdicts"), ("knockout", 2, "final")] {
        let sandbox = field(
            &[100, 40, 0],
            &format!("tournament = '{tournament}'\nseeds = 3\nsprt = {{ elo0 = 0, elo1 = 100 }}"),
        );
        let summary =
            sandbox.flagfall("match x.toml --out out --json --require-pass").ends(0).json();
        assert_eq!(
            pairings(&summary).iter().filter(|pairing| pairing["sprt"]["verdict"] == "H1").count(),
            count
        );
        assert_eq!(summary["play"]["ended_by"], ended_by);
        assert!(
            sandbox
                .read("out/report.txt")
                .contains(&format!("{count} passed, 0 failed, 0 undecided"))
        );
    }
}

#[test]
fn a_knockout_of_equal_engines_ends_and_names_its_winner() {
    let sandbox = Sandbox::with(&format!(
        "{}{}{SHORT_GAMES}tournament = 'knockout'\nseeds = 2\ngames = 4",
        engine("a", ""),
        engine("b", "")
    ));
    let summary = sandbox.run();
    assert_eq!(
        summary["knockout"],
        json!({ "winner": "a", "rounds": [[{ "engines": ["a", "b"], "points": [22.0, 22.0], "winner": "a" }]] })
    );
    sandbox
        .flagfall("report out")
        .ends(0)
        .prints("a wins the knockout")
        .prints("22 - 22, by seeding");
}

#[test]
fn a_test_that_did_not_stop_the_games_corrects_nothing() {
    let sandbox = field(&[60, 30], "games = 40");
    sandbox.run();
    let result = &sandbox.flagfall("report out --sprt 0,5 --json").ends(0).json()["match"];
    assert_eq!(
        [&result["sprt"]["elo"], &result["sprt"]["corrected"]],
        [&result["elo"], &json!(false)]
    );
    assert!(
        !sandbox
            .flagfall("report out --sprt 0,5")
            .ends(0)
            .stdout
            .to_lowercase()
            .contains("corrected")
    );
}

#[test]
fn forfeits_do_not_win_a_test_and_a_stray_one_does_not_lose_it() {
    let against = |args: &str| {
        let engines = engine("a", args) + &engine("b", "--crash-in 70");
        Sandbox::with(&format!(
            "seed = 1\n{engines}{SHORT_GAMES}concurrency = 8\nsprt = {{ elo0 = 0, elo1 = 40 }}"
        ))
    };
    let twin = against("").flagfall("match x.toml --require-pass --json").ends(3).json();
    assert_warns(&twin, "has not passed the SPRT by play");
    let better = against("--greedy").flagfall("match x.toml --require-pass --json").ends(0).json();
    assert!(better["match"]["forfeits"][1].as_u64() > Some(0));
}

#[test]
fn spsa_is_not_stopped_by_the_forfeits_of_the_race_before_it() {
    // The untuned engine crashes in every game of the race, and the race's winner in none.
    let tune = "[tune]\nobjective = 'strength'\ngames = 40\nspace.options.Style = ['Solid', 'Risky']\nspace.options.Greed = { min = 0, max = 9 }\n";
    let sandbox = Sandbox::with(&format!(
        "{}options.Style = 'Brittle'\n{tune}{SHORT_GAMES}games = 2\nconcurrency = 8",
        engine("a", "")
    ));
    assert_eq!(sandbox.run()["tune"]["spsa"][0]["path"].as_array().unwrap().last().unwrap()[0], 20);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..ProptestConfig::default() })]
    #[test]
    fn the_verdict_is_the_one_that_stopped_the_run_and_every_file_has_the_same_games(
        greeds in prop::collection::vec(0..=100u8, 2..5),
        tournament in prop::sample::select(vec!["round-robin", "gauntlet", "pyramid", "knockout"]),
        elo1 in prop::option::weighted(0.8, 150..400u32),
        cap in 3..14u64,
        concurrency in 1..5u32,
        kills in prop::collection::vec(1..20usize, 0..3),
    ) {
        let test = elo1.map(|elo1| format!("sprt = {{ elo0 = 0, elo1 = {elo1} }}")).unwrap_or_default();
        let sandbox = field(&greeds, &format!("tournament = '{tournament}'\ngames = {}\nconcurrency = {concurrency}\n{test}", 2 * cap));
        let mut line = "match x.toml --out out --json";
        for more in kills {
            let (goal, mut child) = (sandbox.recorded("game") + more, sandbox.spawn(line));
            eventually("more games", || sandbox.recorded("game") >= goal || child.try_wait().unwrap().is_some() || !sandbox.read("out/summary.json").is_empty());
            child.kill().unwrap();
            finish(child);
            line = "resume out --json";
        }
        let summary = sandbox.flagfall(line).ends(0).json();
        let (games, report) = (sandbox.games("out"), sandbox.read("out/report.txt"));
        prop_assert_eq!(&summary["play"]["games"], &json!(games.len()));
        prop_assert_eq!(sandbox.read("out/games.csv").lines().count(), games.len() + 1);
        let mut verdicts = Vec::new();
        for pairing in pairings(&summary) {
            let [first, second] = [0, 1].map(|side| pairing["engines"][side].as_str().unwrap());
            let is_theirs = |tag: &str| tag == first || tag == second;
            let theirs = games.iter().filter(|game| is_theirs(game.tag("White")) && is_theirs(game.tag("Black")));
            let points: Vec<usize> = theirs.map(|game| game.winner().map_or(1, |winner| 2 * usize::from(winner == first))).collect();
            let [losses, draws, wins] = [0, 1, 2].map(|score| points.iter().filter(|&&made| made == score).count());
            prop_assert_eq!([&pairing["losses"], &pairing["draws"], &pairing["wins"]], [losses, draws, wins]);
            let result = format!("{} (+{wins} ={draws} -{losses})", points.len());
            prop_assert!(report.contains(&result));

            // The test is run again on the PGN's games, pair by pair.
            let mut stop = None;
            if let Some(elo1) = elo1 {
                let (test, mut pairs) = (Sprt::new(EloModel::Logistic, [0.0, elo1.into()], 0.05, 0.05).unwrap(), [0; 5]);
                for (pair, number) in points.chunks_exact(2).zip(1..) {
                    pairs[pair[0] + pair[1]] += 1;
                    let verdict = test.verdict(test.llr(Counts::Pairs(pairs)));
                    stop = stop.or((verdict != SprtVerdict::Undecided).then_some((2 * number, verdict)));
                }
                prop_assert_eq!(&pairing["sprt"]["verdict"], &json!(stop.map_or(SprtVerdict::Undecided, |stop| stop.1)));
            }
            match stop {
                Some((length, _)) => prop_assert_eq!(points.len(), length),
                None => prop_assert!(tournament == "knockout" || points.len() as u64 == 2 * cap),
            }
            verdicts.push(stop.is_some());
        }
        let ended_by = match tournament { "knockout" => "final", _ if verdicts.contains(&false) => "game_cap", _ => "verdicts" };
        prop_assert_eq!(&summary["play"]["ended_by"], ended_by);
    }
}
