//! `flagfall worth`.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_warns, engine};

#[test]
fn time_odds_turn_a_measured_speed_up_into_elo() {
    let engines = engine("fast", "--nps 125000") + &engine("base", "--greedy-from 5000");
    let sandbox = Sandbox::with(&format!(
        "seed = 1\n{engines}[match]\nmax_moves = 14\nresign = {{ movecount = 1, score = 900 }}"
    ));
    let summary = sandbox
        .flagfall("worth x.toml --movetime 2000 --odds 4 --games 60 --sprt 0,5 --json")
        .ends(0)
        .json();
    assert_eq!(summary["match"]["engines"], json!(["base with 4x time", "base"]));
    let number = |value: &serde_json::Value| value.as_f64().unwrap();
    let (worth, elo) = (&summary["worth"], number(&summary["match"]["elo"]));
    assert!(elo > 100.0 && number(&worth["elo_per_doubling"]) == elo / 2.0);
    assert!((number(&worth["forecasts"][0]["elo"]) - elo / 2.0 * 1.25f64.log2()).abs() < 1e-6);
    assert!(number(&worth["forecasts"][0]["expected_games"]) > 10.0);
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
fn an_odds_match_that_cannot_give_a_figure_says_why() {
    // It overruns the shorter time, and so loses every game there.
    let sandbox = Sandbox::with(&engine("a", "--think 300"));
    let line = "worth x.toml --tc 0.2 --odds 16 --depth 5 --games 2 --max-forfeits 1 --json";
    let summary = sandbox.flagfall(line).ends(0).json();
    assert_warns(&summary, "keeps the side with more time from using it");
    assert_warns(&summary, "One side took every point");
}
