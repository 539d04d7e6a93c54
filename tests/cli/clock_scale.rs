//! `reference_nps` on one machine.

use serde_json::json;

#[cfg(unix)]
use crate::repository::Repository;
use crate::sandbox::{Sandbox, assert_warns, engine};

const SCALED: &str = "[match]\ntc = '100+1'\nreference_nps = 200000\nmax_moves = 12\n";

/// The baseline, `b`, has half the reference speed, and `a` has four times it.
fn duel(keys: &str) -> Sandbox {
    let engines = engine("a", "--nps 800000") + &engine("b", "--args-from speed");
    let sandbox = Sandbox::with(&format!("agreement.enabled = false\n{engines}{keys}\ngames = 2"));
    sandbox.write("speed", "--nps 100000");
    sandbox
}

fn controls(sandbox: &Sandbox, run: &str) -> Vec<String> {
    sandbox.games(run).iter().map(|game| game.tag("TimeControl").to_owned()).collect()
}

fn timed_searches(sandbox: &Sandbox) -> usize {
    sandbox.heard("b").iter().filter(|line| line.starts_with("go movetime 80")).count()
}

#[test]
fn the_baseline_is_timed_in_every_slot_and_both_clocks_are_scaled_by_its_speed() {
    let sandbox = duel(&format!("{SCALED}concurrency = 2"));
    sandbox.flagfall("run x.toml --out out").ends(0).prints("scaled by 2.00");
    assert_eq!(timed_searches(&sandbox), 2 * 16);
    let first_move = "go wtime 200000 btime 200000 winc 2000 binc 2000".to_owned();
    assert!(["a", "b"].iter().all(|name| sandbox.heard(name).contains(&first_move)));
    assert_eq!(controls(&sandbox, "out"), ["200+2"; 2]);

    let summary = sandbox.flagfall("report out --json").ends(0).json();
    assert_eq!(summary["time_control"], "100+1");
    assert_eq!(
        summary["clock_scale"],
        json!({ "reference_nps": 200_000, "measured_nps": 100_000.0, "time_factor": 2.0 })
    );
    sandbox.flagfall("report out").ends(0).prints("in place of 200000, as measured on b");
    sandbox.flagfall("report out --format commit").ends(0).prints("Clock: scaled by 2.00");
}

#[test]
fn a_resumed_run_keeps_its_factor_and_measures_nothing() {
    let sandbox = duel(SCALED);
    sandbox.run();
    sandbox.flagfall("resume out --games 4").ends(0);
    assert_eq!(controls(&sandbox, "out"), ["200+2"; 4]);
    assert_eq!([timed_searches(&sandbox), sandbox.recorded("clock_scale")], [16, 1]);
    let first_moves =
        sandbox.heard("a").into_iter().filter(|line| line.contains("wtime 200000 btime 200000"));
    assert_eq!(first_moves.count(), 2);
}

#[test]
fn a_run_from_before_one_machine_was_scaled_goes_on_unscaled() {
    let sandbox = duel(SCALED);
    sandbox.run();
    let journal = sandbox.read("out/journal.jsonl");
    let header = journal.lines().next().unwrap().replace(r#","scales_local_clocks":true"#, "");
    sandbox.write("out/journal.jsonl", header + "\n");

    let summary = sandbox.flagfall("resume out --json").ends(0).json();
    assert_warns(&summary, "`reference_nps` has no effect");
    assert_eq!(controls(&sandbox, "out"), ["100+1"; 2]);
}

#[test]
fn games_with_no_clock_measure_nothing_and_say_so() {
    let sandbox = duel(&SCALED.replace("tc = '100+1'", "depth = 1"));
    assert_warns(&sandbox.run(), "no engine has a time limit");
    assert_eq!(timed_searches(&sandbox), 0);
}

#[test]
fn a_baseline_that_reports_no_speed_is_refused_before_there_is_a_folder() {
    let sandbox = duel(SCALED);
    sandbox.write("speed", "--nodes 0");
    sandbox.flagfall("run x.toml --out out").ends(2).says("remove `reference_nps`");
    assert!(!sandbox.path("out").exists());
}

#[cfg(unix)]
#[test]
fn a_test_is_scaled_by_its_base_in_its_games_and_in_its_searches() {
    let repository = Repository::new(&format!("{SCALED}games = 2"));
    repository.branch("other", "--nps 400000 --nodes 800", "Prune");
    repository.branch("faster", "--nps 125000", "Go faster");
    let ran = repository.0.flagfall("test other faster --out out --json").ends(0);
    assert_eq!(ran.json()["tests"][0]["stages"][0]["clock_scale"]["time_factor"], 2.0);
    ran.says("the same searches at 200+2");
    assert_eq!(controls(&repository.0, "out/1-other-stage-1"), ["200+2"; 2]);
    assert_eq!(controls(&repository.0, "out/2-faster-guard"), ["0.5+0.005"; 2]);
}

#[cfg(unix)]
#[test]
fn a_bisection_is_scaled_by_the_older_commit() {
    let repository = Repository::new(&format!("{SCALED}games = 2"));
    repository.commit("--nps 25000", "Slow down");
    repository.0.flagfall("bisect --good HEAD~1 --by strength --out out").ends(0);
    let runs = repository.0.path("out").read_dir().unwrap().map(|entry| entry.unwrap().file_name());
    let ends = runs.filter_map(|name| name.into_string().ok()).find(|name| name.starts_with("01-"));
    assert_eq!(controls(&repository.0, &format!("out/{}", ends.unwrap()))[0], "200+2");
}
