//! Real programs, from Debian's packages. `.ci/run` installs them and runs these.

use std::process::Command;

use serde_json::json;

use crate::sandbox::{Sandbox, assert_warns, in_project};

/// pgn-extract drops a game with an illegal move, and complains of a result that the board denies.
#[track_caller]
fn assert_accepted_by_pgn_extract(sandbox: &Sandbox, games: usize) {
    let mut reader = Command::new("pgn-extract");
    let read = reader
        .args(["-s", "--nobadresults", "out/games.pgn"])
        .current_dir(sandbox.path(""))
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&read.stderr), "");
    assert_eq!(String::from_utf8_lossy(&read.stdout).matches("[Event ").count(), games);
}

#[test]
#[ignore = "needs stockfish and pgn-extract"]
fn the_stockfish_experiment_gives_an_interval_a_decision_and_sound_games() {
    let sandbox = Sandbox::new();
    let line = format!(
        "run '{}' --rounds 12 --max-time 600 --nodes 2000 --seed 1 --out out --json",
        in_project("configs/stockfish.toml")
    );
    let summary = sandbox.flagfall(&line).ends(0).json();
    assert!(summary["bench"]["engines"][0]["speedup_ci"].is_array());
    assert_eq!(
        [&summary["bench"]["method"], &summary["match"]["sprt"]["verdict"]],
        ["native", "H1"]
    );
    assert_accepted_by_pgn_extract(&sandbox, summary["match"]["games"].as_u64().unwrap() as usize);
}

#[test]
#[ignore = "needs stockfish"]
fn every_option_reaches_stockfishs_bench() {
    let options = ["Hash=16", "Hash=1", "MultiPV=2", "Use NNUE=false"];
    let engines: String =
        options.iter().map(|option| format!("--engine 'option.{option}' ")).collect();
    let summary = Sandbox::new()
        .flagfall(&format!("bench --each stockfish {engines} --rounds 1 --depth 11 --json"))
        .ends(0)
        .json();
    let nodes = [0, 1, 2, 3].map(|i| summary["bench"]["engines"][i]["nodes"].as_u64().unwrap());
    // Stockfish 15.1's own counts for `bench 16 1 11 default depth NNUE` and `... classical`.
    assert_eq!([nodes[0], nodes[3]], [840_853, 2_016_403]);
    assert!(nodes[1] != nodes[0] && nodes[2] > nodes[0], "{nodes:?}");
    assert_warns(&summary, "did different work");
}

#[test]
#[ignore = "needs stockfish"]
#[cfg(target_os = "linux")]
fn stockfish_takes_turns_in_slices_with_one_thread_and_by_position_with_two() {
    for (threads, turns) in [(1, "slice"), (2, "position")] {
        let engines =
            format!("--each 'stockfish option.Threads={threads}' --engine name=a --engine name=b");
        let summary =
            Sandbox::new().flagfall(&format!("bench {engines} --rounds 1 --json")).ends(0).json();
        assert_eq!(summary["bench"]["turns"], turns, "{}", summary["bench"]);
    }
}

#[test]
#[ignore = "needs stockfish"]
#[cfg(target_os = "linux")]
fn a_race_in_slices_finds_that_stockfish_is_faster_without_its_network() {
    let line = "tune --engine stockfish --vary 'options.Use NNUE=true,false' --depth 10 --max-rounds 1 --json";
    let tune = &Sandbox::new().flagfall(line).ends(0).json()["tune"];
    assert_eq!(
        [&tune["turns"], &tune["best"]["options"]["Use NNUE"]],
        [&json!("slice"), &json!(false)]
    );
}

#[test]
#[ignore = "needs stockfish"]
fn a_missing_network_stops_stockfish_with_its_own_words() {
    let line = "match --engine 'cmd=stockfish option.EvalFile=missing.nnue' --engine stockfish";
    Sandbox::new().flagfall(line).ends(2).says("missing.nnue was not loaded");
}

#[test]
#[ignore = "needs ethereal-chess"]
fn ethereal_is_benched_by_the_convention_or_by_uci_when_it_has_options() {
    let sandbox = Sandbox::new();
    let native = sandbox
        .flagfall("bench --engine ethereal-chess --depth 2 --rounds 1 --json")
        .ends(0)
        .json();
    assert_eq!(native["bench"]["engines"][0]["nodes"], 1419);
    let by_uci = sandbox
        .flagfall("bench --engine 'ethereal-chess option.Hash=32' --depth 6 --rounds 1 --json")
        .ends(0)
        .json();
    assert_eq!(by_uci["bench"]["method"], "uci");
}

#[test]
#[ignore = "needs stockfish, ethereal-chess and pgn-extract"]
fn two_different_engines_play_to_the_end_in_both_variants_and_with_pondering() {
    // Ethereal 12 misses a `stop` or `ponderhit` that comes before its search thread has started.
    for flags in [
        "--variant standard --engine stockfish",
        "--variant chess960 --engine stockfish",
        "--tc 60 --engine 'stockfish ponder=true'",
    ] {
        let sandbox = Sandbox::new();
        let line = format!(
            "match --engine ethereal-chess --depth 4 --games 12 --seed 1 {flags} --out out --json"
        );
        assert_eq!(
            sandbox.flagfall(&line).ends(0).json()["match"]["forfeits"],
            json!([0, 0]),
            "{flags}"
        );
        assert_accepted_by_pgn_extract(&sandbox, 12);
    }
}
