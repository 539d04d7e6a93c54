//! Matches with engines that misbehave. Each fault is a result, and the match goes on.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_warns, engine};

/// Only the faulty engine has a clock, so a busy machine cannot make its opponent lose on time.
fn against_sound_engine(args: &str, limit: &str, keys: &str) -> Sandbox {
    let engines = format!("{}{limit}{}nodes = 1", engine("bad", args), engine("good", "--seed 2"));
    Sandbox::with(&format!("seed = 1\n{engines}\n[match]\ngames = 2\nmax_moves = 12\n{keys}"))
}

#[track_caller]
fn forfeits(fault: &str, limit: &str, keys: &str, reason: &str) -> Sandbox {
    let sandbox = against_sound_engine(&format!("--fault {fault}"), limit, keys);
    let summary = sandbox.run();
    assert_eq!(summary["match"]["endings"], json!({ reason: 2 }), "{fault}");
    assert_eq!(
        [&summary["match"]["losses"], &summary["match"]["forfeits"]],
        [&json!(2), &json!([2, 0])],
        "{fault}"
    );
    assert_warns(&summary, "bad forfeited 2 of 2 games");
    assert!(sandbox.games("out").iter().all(|game| game.winner() == Some("good")));
    assert!(sandbox.read("out/logs/forfeit-1-1.2-bad.log").len() > 100);
    sandbox.assert_no_survivors(&["bad", "good"]);
    sandbox
}

/// With an hour on the clock, a test that waited for the flag would never end.
const HOUR: &str = "tc = '3600'";

#[test]
fn a_wrong_move_loses_at_once() {
    forfeits("illegal", HOUR, "", "illegal_move");
    forfeits("empty", HOUR, "", "illegal_move");
    let garbage = forfeits("garbage", HOUR, "", "illegal_move");
    assert!(garbage.games("out")[0].movetext.ends_with("makes an illegal move: ?\"[x]?} 0-1"));
}

#[test]
fn a_dead_engine_loses_at_once_and_its_last_words_are_kept() {
    let crashed = forfeits("crash", HOUR, "", "crash");
    assert!(crashed.read("out/logs/forfeit-1-1.1-bad.log").contains("last words"));
    forfeits("fork-crash", HOUR, "", "crash");
    forfeits("long-line", HOUR, "", "crash");
    #[cfg(unix)]
    forfeits("close-stdout", HOUR, "", "crash");
}

#[test]
fn the_flag_falls_whatever_the_engine_prints() {
    for fault in ["hang", "deaf", "info-drip", "info-flood", "fork-hang", "fork-away"] {
        forfeits(fault, "tc = '0.5'", "", "time_forfeit");
    }
    forfeits("hang", "movetime = 100", "time_margin = 400", "time_forfeit");
}

#[test]
fn a_search_without_a_clock_has_a_watchdog() {
    forfeits("info-drip", "depth = 5", "watchdog = 3", "stall");
}

#[test]
fn oddities_that_break_no_rule_cost_nothing() {
    let clean = against_sound_engine("", HOUR, "");
    clean.run();
    for fault in [
        "crlf",
        "non-utf8",
        "stderr-flood",
        "two-bestmoves",
        "late-bestmove",
        "ignore-quit",
        "fork",
        "crash-between-games",
    ] {
        let sandbox = against_sound_engine(&format!("--fault {fault}"), HOUR, "");
        assert_eq!(sandbox.run()["match"]["forfeits"], json!([0, 0]), "{fault}");
        assert_eq!(sandbox.games("out")[1].essence(), clean.games("out")[1].essence(), "{fault}");
        sandbox.assert_no_survivors(&["bad", "good"]);
    }
}

#[test]
fn starting_and_loading_are_on_no_clock() {
    let sandbox = against_sound_engine("--start 1200 --load 3500", "tc = '3'", "");
    assert_eq!(sandbox.run()["match"]["forfeits"], json!([0, 0]));
}

#[test]
fn an_increment_does_not_rescue_a_fallen_flag_but_a_margin_does() {
    let late = |keys| {
        against_sound_engine("--think 60", "tc = '0.02+30'", keys).run()["match"]["forfeits"][0]
            .clone()
    };
    assert_eq!([late(""), late("time_margin = '30s'")], [2, 0]);
}

#[test]
fn a_flag_against_a_bare_king_is_a_draw() {
    let sandbox =
        against_sound_engine("--fault hang --at 2", "tc = '0.5'", "book = { file = 'b.epd' }");
    sandbox.write("b.epd", "7k/8/8/8/8/8/PP6/K7 w - -");
    sandbox.run();
    let games = sandbox.games("out");
    assert!(games[0].movetext.ends_with("Draw by timeout} 1/2-1/2"));
    assert_eq!(games[1].winner(), Some("good"));
}

#[test]
fn a_run_that_forfeits_dominate_stops_and_can_be_told_to_go_on() {
    let sandbox = against_sound_engine("--fault crash", HOUR, "");
    let stopped = sandbox
        .flagfall("match x.toml --games 30 --out out --json")
        .ends(1)
        .says("20 of 20 games were forfeited");
    assert_eq!(stopped.json()["finished"], false);
    assert_eq!(
        sandbox.flagfall("resume out --max-forfeits 1 --json").ends(0).json()["match"]["losses"],
        30
    );
}

#[test]
fn a_test_won_by_forfeits_is_no_pass() {
    let engines = engine("good", "") + &engine("bad", "--fault crash");
    let ran = Sandbox::with(&engines)
        .flagfall("match x.toml --depth 2 --sprt 0,200 --require-pass")
        .ends(3);
    ran.prints("of the games forfeited");
}

#[test]
fn an_engine_that_ignores_its_node_limit_is_named() {
    assert_warns(
        &against_sound_engine("", HOUR, "").run(),
        "good searched 100000 nodes a move under a limit of 1",
    );
}
