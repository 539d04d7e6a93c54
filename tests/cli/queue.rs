//! `flagfall queue`, and what a night's work needs around it: `--max-time` and `--on-finish`.

use std::process::Child;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::repository::Repository;
use crate::sandbox::{Game, Sandbox, assert_warns, engine, eventually, finish};

const SHORT: &str = "match x.toml --nodes 50 --games 4 --max-moves 10";
const ENDLESS: &str =
    "match x.toml --movetime 2 --time-margin 60000 --games 1000000 --max-moves 10";

fn two_engines() -> Sandbox {
    let engines = engine("a", "--think 1") + &engine("b", "--think 1 --seed 2");
    Sandbox::with(&format!("seed = 1\nagreement.enabled = false\n{engines}"))
}

#[track_caller]
fn add(sandbox: &Sandbox, line: &str) -> String {
    sandbox.flagfall(&format!("queue add -- {line}")).ends(0).stdout.trim().to_owned()
}

fn entry(sandbox: &Sandbox, id: &str) -> Value {
    let list = sandbox.flagfall("queue list --json").ends(0).json();
    list["queue"].as_array().unwrap().iter().find(|entry| entry["id"] == id).unwrap().clone()
}

fn until_playing(sandbox: &Sandbox, id: &str) {
    eventually("some games", || {
        let entry = entry(sandbox, id);
        entry["state"] == "running" && entry["progress"]["done"].as_u64() >= Some(4)
    });
}

fn interrupt(child: Child) {
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    finish(child).ends(130);
}

#[test]
fn a_queue_that_is_killed_ten_times_gives_the_games_of_its_commands() {
    let sandbox = two_engines();
    let lines = [
        "match x.toml --nodes 50 --games 40 --max-moves 30",
        "bench x.toml --rounds 8",
        "match x.toml --nodes 50 --games 30 --max-moves 30 --sprt 0,5 --seed 7 --concurrency 2",
        "run x.toml --rounds 2 --nodes 50 --games 10 --max-moves 20",
    ];
    for (number, line) in lines.iter().enumerate() {
        assert_eq!(add(&sandbox, &format!("{line} --out q{number}")), (number + 1).to_string());
    }
    for step in 1..=10 {
        let mut runner = sandbox.spawn("queue run");
        std::thread::sleep(Duration::from_millis(250 + step * 53));
        runner.kill().and_then(|()| runner.wait()).unwrap();
    }
    sandbox.flagfall("queue run --until-empty").ends(0);
    for (number, line) in lines.iter().enumerate() {
        assert_eq!(entry(&sandbox, &(number + 1).to_string())["state"], "done");
        sandbox.flagfall(&format!("{line} --out h{number}")).ends(0);
        let games = |side| {
            Vec::from_iter(sandbox.games(&format!("{side}{number}")).iter().map(Game::essence))
        };
        assert_eq!(games("q"), games("h"), "{line}");
    }
    assert_eq!(sandbox.games("q0").len(), 40);
    assert_eq!(sandbox.flagfall("report q1 --json").json()["bench"]["rounds"], 8);
}

#[test]
fn a_mistake_shows_when_it_is_added() {
    let sandbox = two_engines();
    add(&sandbox, &format!("{SHORT} --out taken"));
    for (line, cause) in [
        (format!("{SHORT} --each option.Hsah=1"), "Hsah"),
        (format!("{SHORT} --book none.epd"), "none.epd"),
        (format!("{SHORT} --require-pass"), "needs an SPRT"),
        (format!("{SHORT} --out taken"), "entry 1 has the same --out"),
        (format!("{SHORT} --gmaes 2"), "--gmaes"),
        ("report taken".into(), "a command that makes a run"),
        ("resume nowhere".into(), "name the folder of a run"),
    ] {
        assert_eq!(
            sandbox.flagfall(&format!("queue add -- {line}")).ends(2).says(cause).stdout,
            ""
        );
    }
    assert_eq!(sandbox.flagfall("queue list --json").json()["queue"].as_array().unwrap().len(), 1);
    sandbox.flagfall("queue first 9").ends(2).says("no entry 9");
}

#[test]
fn it_can_be_changed_while_it_runs() {
    let sandbox = two_engines();
    let [endless, second, dropped] =
        [&format!("{ENDLESS} --sprt 0,0.1"), SHORT, SHORT].map(|line| add(&sandbox, line));
    let runner = sandbox.spawn("queue run --until-empty");
    until_playing(&sandbox, &endless);
    sandbox.flagfall("queue list").ends(0).prints("1 running").prints("LLR").prints("2 waiting");
    let late = add(&sandbox, SHORT);
    for line in [format!("first {late}"), format!("remove {dropped}"), format!("remove {endless}")]
    {
        sandbox.flagfall(&format!("queue {line}")).ends(0);
    }
    let said = finish(runner).ends(0).stderr;
    let begun = Vec::from_iter(
        said.lines().filter_map(|line| line.strip_prefix("Entry ")?.split(':').next()),
    );
    assert_eq!(begun, [&endless, &late, &second]);
    let states = [&endless, &second, &dropped, &late].map(|id| entry(&sandbox, id)["state"].take());
    assert_eq!(json!(states), json!(["removed", "done", "removed", "done"]));

    let run = entry(&sandbox, &endless)["run"].take();
    let resumed = add(&sandbox, &format!("resume '{}' --max-time 0.2", run.as_str().unwrap()));
    sandbox.flagfall("queue run --until-empty").ends(0).says("Going on from");
    assert_eq!(entry(&sandbox, &resumed)["state"], "done");
    sandbox.flagfall("queue list").prints("--max-time is up").prints("Removed from the queue");
}

#[test]
fn after_ctrl_c_the_entry_waits_and_a_second_runner_takes_over() {
    let sandbox = two_engines();
    let id = add(&sandbox, ENDLESS);
    let first = sandbox.spawn("queue run");
    until_playing(&sandbox, &id);
    interrupt(first);
    let waiting = entry(&sandbox, &id);
    assert_eq!(
        [&waiting["state"], &waiting["progress"]["seconds_left"]],
        [&json!("waiting"), &Value::Null]
    );
    sandbox.flagfall("queue list").prints("Nothing is running");
    let second = sandbox.spawn("queue run --until-empty");
    until_playing(&sandbox, &id);
    sandbox.flagfall(&format!("queue remove {id}")).ends(0);
    finish(second).ends(0);
    assert_eq!(sandbox.path("runs").read_dir().unwrap().count(), 1);
}

#[test]
fn two_runners_take_each_entry_once() {
    let sandbox = two_engines();
    for _ in 0..5 {
        add(&sandbox, SHORT);
    }
    let runners = [(); 2].map(|()| sandbox.spawn("queue run --until-empty"));
    let said = runners.map(|runner| finish(runner).ends(0).stderr);
    assert!(said.iter().any(|own| !own.contains("Entry")), "one of them only stands by");
    let said = said.concat();
    assert!((1..=5).all(|id| said.matches(&format!("Entry {id}:")).count() == 1), "{said}");
    assert_eq!(sandbox.path("runs").read_dir().unwrap().count(), 5);
}

#[test]
fn an_entry_whose_file_has_changed_fails_and_the_rest_go_on() {
    let sandbox = two_engines();
    sandbox.write("weights", "first");
    let [changed, sound] =
        [&format!("{SHORT} --each env.NET=./weights"), SHORT].map(|line| add(&sandbox, line));
    sandbox.write("weights", "second");
    sandbox.write("x.toml", "no longer an experiment");
    sandbox.write("hook", "echo \"$FLAGFALL_STATUS\" >> statuses");
    sandbox.flagfall("queue run --until-empty --on-finish 'sh hook'").ends(0);
    let failed = entry(&sandbox, &changed);
    assert_eq!([&failed["state"], &failed["run"]], [&json!("failed"), &Value::Null]);
    assert!(failed["answer"].as_str().unwrap().contains("has changed since it was queued"));
    assert_eq!(entry(&sandbox, &sound)["state"], "done");
    assert_eq!(sandbox.read("statuses"), "2\n0\n");
}

#[test]
fn a_ref_is_pinned_and_outlasts_its_branch() {
    let repository = Repository::new("[match]\ngames = 2\nnodes = 50\nmax_moves = 6");
    let commit = repository.branch("patch", "--nodes 7", "Patch");
    let id = add(&repository.0, "test patch --out c");
    for line in ["branch -D patch", "reflog expire --expire=now --all", "gc -q --prune=now"] {
        repository.git(line);
    }
    repository.0.flagfall("queue run --until-empty").ends(0);
    assert_eq!(entry(&repository.0, &id)["state"], "done");
    let test = &repository.0.flagfall("report c --json").json()["tests"][0];
    assert_eq!([&test["commit"], &test["stages"][0]["games"]], [&json!(commit), &json!(2)]);
}

#[test]
fn the_report_of_several_refs_tells_failed_running_and_waiting_apart() {
    let repository =
        Repository::new("[match]\nnodes = 50\nmax_moves = 6\nsprt = { elo0 = 0, elo1 = 0.01 }");
    for (name, args) in [("one", "broken"), ("two", "--nodes 7 --think 1"), ("three", "--nodes 8")]
    {
        repository.branch(name, args, name);
    }
    let test = repository.0.spawn("test one two three --force-games --out c");
    let summary = || repository.0.flagfall("report c --json").ends(0).json();
    eventually("some games", || {
        repository.0.path("c/summary.json").exists()
            && summary()["progress"]["done"].as_u64() > Some(0)
    });
    let states = || json!([0, 1, 2].map(|index| summary()["tests"][index]["state"].take()));
    assert_eq!(states(), json!(["failed", "running", "waiting"]));
    repository
        .0
        .flagfall("report c")
        .prints("1 running, 1 waiting")
        .prints(" games, ")
        .prints("LLR");
    interrupt(test);
    assert_eq!(states(), json!(["failed", "stopped", "waiting"]));
}

#[test]
fn max_time_stops_a_match_after_whole_pairs_and_is_no_pass() {
    let sandbox = two_engines();
    let line = format!("{ENDLESS} --sprt 0,0.1 --max-time 0.3 --out out --json");
    let stopped = sandbox.flagfall(&line).ends(0).says("To continue").json();
    assert_eq!(
        [&stopped["finished"], &json!(sandbox.recorded("game") % 2)],
        [&json!(false), &json!(0)]
    );
    let resumed =
        sandbox.flagfall("resume out --max-time 0.3 --require-pass --json").ends(3).json();
    assert!(resumed["match"]["games"].as_u64() > stopped["match"]["games"].as_u64());
}

#[test]
fn on_finish_gets_names_as_data_and_leaves_stdout_alone() {
    let sandbox = Sandbox::with(&(engine("$(touch x);`touch x`", "") + &engine("b", "")));
    let hook =
        r#"'echo noise; echo "$FLAGFALL_STATUS $FLAGFALL_RUN $FLAGFALL_ANSWER" > heard; exit 9'"#;
    let ran =
        sandbox.flagfall(&format!("{SHORT} --no-agreement --out out --json --on-finish {hook}"));
    assert_eq!(ran.ends(0).says("--on-finish failed").json()["finished"], true);
    let begins = format!("0 {} $(touch x);`touch x` scores", sandbox.path("out").display());
    assert!(sandbox.read("heard").starts_with(&begins), "{}", sandbox.read("heard"));
    assert!(!sandbox.path("x").exists());
}

#[test]
fn timed_work_beside_other_timed_work_names_it() {
    let sandbox = two_engines();
    let other = sandbox.spawn(&format!("{ENDLESS} --title Night --out out"));
    eventually("a game", || sandbox.recorded("game") > 0);
    assert_warns(&sandbox.flagfall("bench x.toml --rounds 2 --json").ends(0).json(), "Night");
    assert!(!sandbox.flagfall(SHORT).ends(0).stderr.contains("Night"));
    interrupt(other);
}
