//! A setting has its effect, or draws a word.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_warns, engine};

#[test]
fn a_range_with_a_step_is_raced_for_strength_too() {
    let sandbox = Sandbox::with(&engine("a", ""));
    let plan = sandbox
        .flagfall("tune x.toml --objective strength --vary options.Hash=16..64+16 --dry-run --json")
        .ends(0)
        .json();
    assert_eq!(plan["dry_run"]["stages"], json!([["Hash=16", "Hash=32", "Hash=48", "Hash=64"]]));
}

#[test]
fn a_dry_run_puts_each_configuration_to_the_engine() {
    let tune = |flags: &str| {
        Sandbox::new().flagfall(&format!("tune --engine builtin --depth 1 --dry-run {flags}"))
    };
    tune("--vary backend=nonsense").ends(2).says("no Backend `nonsense`");
    tune("--vary backend=nonsense,mailbox").ends(0).says("will reject backend=nonsense");
    tune("--objective strength --vary options.Hsah=1..9").ends(2).says("the nearest is `Hash`");
}

#[test]
fn run_gives_a_worth_file_its_bench_its_forecast_and_the_limits_of_its_games() {
    let engines = engine("a", "--nps 110000") + &engine("b", "--greedy-from 4000");
    let sandbox = Sandbox::with(&format!("seed = 1\n{engines}[worth]\ngames = 40"));
    let summary = sandbox.flagfall("run x.toml --movetime 2000 --json").ends(0).json();
    assert_eq!(summary["bench"]["engines"][0]["verdict"], "faster");
    assert_eq!(summary["worth"]["forecasts"][0]["name"], "a");
    assert!(sandbox.heard("b").contains(&"go movetime 4000".into()));
}

#[test]
fn a_start_past_the_books_end_and_a_dialect_without_a_book_are_warned_of() {
    let sandbox = Sandbox::with(&(engine("a", "") + &engine("b", "")));
    let summary = sandbox
        .flagfall("match x.toml --nodes 1 --games 2 --max-moves 5 --start 5002 --json")
        .ends(0)
        .json();
    assert_warns(&summary, "wraps round to number 2");
    sandbox.link_scripted();
    for line in ["fastchess -rounds 1 -each", "cutechess -each proto=uci tc=inf"] {
        let engines = "-engine cmd=./scripted name=a -engine cmd=./scripted name=b -maxmoves 5";
        sandbox.flagfall(&format!("{line} nodes=1 {engines}")).ends(0).says("no opening book");
    }
}

#[test]
fn a_last_score_that_is_only_a_bound_resigns_no_game() {
    let endings = |keys: &str| {
        let engines = engine("a", "--fault last-bound") + &engine("b", "");
        let table =
            "[match]\nnodes = 1\ngames = 2\nmax_moves = 5\nresign = { movecount = 1, score = 850 }";
        Sandbox::with(&format!("seed = 1\n{engines}{table}\n{keys}")).run()["match"]["endings"]
            .clone()
    };
    assert_eq!(
        [endings(""), endings("rules.scores = 'last'")],
        [json!({ "move_cap": 2 }), json!({ "resign_adjudication": 2 })]
    );
}
