//! Stopping a run in every way, and continuing it.

use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::sandbox::{FLAGFALL, Game, Ran, Sandbox, assert_warns, engine, eventually};

fn tournament(keys: &str) -> Sandbox {
    let engines = engine("a", "--greedy --think 1")
        + &engine("b", "--seed 2")
        + &engine("c", "--seed 3 --greedy");
    Sandbox::with(&format!(
        "seed = 5\n{engines}[match]\nnodes = 1\nresign = {{ movecount = 2, score = 900 }}\nmax_moves = 60\n{keys}"
    ))
}

fn spawn(sandbox: &Sandbox, line: &str) -> Child {
    sandbox.command(line).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
}

fn finish(child: Child) -> Ran {
    child.wait_with_output().unwrap().into()
}

fn recorded(sandbox: &Sandbox, kind: &str) -> usize {
    sandbox.read("out/journal.jsonl").matches(&format!("\n{{\"{kind}\"")).count()
}

#[track_caller]
fn assert_equals_unbroken(sandbox: &Sandbox, flags: &str) {
    let unbroken =
        sandbox.flagfall(&format!("run x.toml --out unbroken --json {flags}")).ends(0).json();
    let resumed: serde_json::Value =
        serde_json::from_str(&sandbox.read("out/summary.json")).unwrap();
    let essences = |folder| sandbox.games(folder).iter().map(Game::essence).collect::<Vec<_>>();
    assert_eq!(essences("out"), essences("unbroken"));
    assert_eq!(resumed["pairings"], unbroken["pairings"]);
    assert_eq!(
        resumed["play"]["games"],
        recorded(sandbox, "game"),
        "a game is in the journal twice or never"
    );
}

#[test]
fn after_kills_and_torn_lines_the_run_equals_an_unbroken_one() {
    let sandbox = tournament("games = 80\nconcurrency = 8");
    for (round, how) in [Signal::KILL, Signal::INT, Signal::KILL, Signal::TERM, Signal::KILL]
        .into_iter()
        .enumerate()
    {
        let before = recorded(&sandbox, "game");
        let child = spawn(&sandbox, if round == 0 { "run x.toml --out out" } else { "resume out" });
        eventually("more games", || recorded(&sandbox, "game") > (before + 3 * round).min(239));
        signal(&child, how);
        let ran = finish(child);
        // A very busy machine may let the run end before the signal comes.
        if how != Signal::KILL && ran.status != Some(0) {
            ran.ends(130).says("flagfall resume out");
        }
        sandbox.assert_no_survivors(&["a", "b", "c"]);
        let journal = sandbox.read("out/journal.jsonl");
        sandbox.write("out/journal.jsonl", &journal[..journal.len() - 17 * round]);
    }
    sandbox.flagfall("resume out").ends(0);
    assert_equals_unbroken(&sandbox, "");
}

#[test]
fn no_child_of_a_hung_engine_outlives_a_kill_or_delays_an_interrupt() {
    for (fault, how) in
        [("fork-hang", Signal::KILL), ("fork-away", Signal::KILL), ("fork-hang", Signal::INT)]
    {
        let sandbox = Sandbox::with(&format!(
            "{}{}[match]\ntc = '3600'",
            engine("a", &format!("--fault {fault}")),
            engine("b", "")
        ));
        let child = spawn(&sandbox, "run x.toml --out out");
        eventually("the fork", || sandbox.read("a.log").contains("forked"));
        signal(&child, how);
        finish(child);
        sandbox.assert_no_survivors(&["a", "b"]);
        assert_eq!(recorded(&sandbox, "game"), 0, "an abandoned game has no result");
    }
}

#[test]
fn a_running_folder_is_locked_and_can_be_asked_to_stop() {
    let sandbox = Sandbox::with(&format!(
        "{}{}[match]\nnodes = 1\ngames = 1000000\nconcurrency = 3",
        engine("a", "--think 1"),
        engine("b", "")
    ));
    let child = spawn(&sandbox, "run x.toml --out out --json");
    eventually("a game", || recorded(&sandbox, "game") > 0);
    sandbox.flagfall("resume out").ends(2).says("another flagfall process holds");
    sandbox.flagfall("stop out").ends(0);
    let summary = finish(child).ends(130).json();
    assert_eq!(
        summary["match"]["games"],
        recorded(&sandbox, "game"),
        "every pair that was begun is counted"
    );
    sandbox.flagfall("stop out").ends(2).says("not running");
}

#[test]
fn the_cap_can_be_raised_and_derived_files_are_rebuilt() {
    let sandbox = tournament("games = 4\nconcurrency = 2");
    sandbox.run();
    sandbox.flagfall("resume out --games 2").ends(2).says("can only raise");
    sandbox.flagfall("resume out --games 10").ends(0);
    for file in ["games.pgn", "summary.json"] {
        std::fs::remove_file(sandbox.path("out").join(file)).unwrap();
    }
    sandbox.flagfall("resume out").ends(0).says("complete");
    assert_equals_unbroken(&sandbox, "--games 10");
}

#[test]
fn a_changed_binary_network_or_book_is_refused() {
    let lc0 = format!("{}options.WeightsFile = 'net.pb'\n", engine("a", "--lc0 0.32.1"));
    let copy = "[[engine]]\nname = 'b'\ncmd = 'sh'\nargs = ['wrapper.sh']\n[[engine]]\nname = 'c'\ncmd = './copy'";
    let sandbox = Sandbox::with(&format!(
        "{lc0}{copy}\n[match]\nnodes = 1\ngames = 2\nmax_moves = 5\nbook.file = 'b.pgn'"
    ));
    sandbox.write("wrapper.sh", format!("exec '{}'\n", crate::sandbox::scripted().display()));
    sandbox.write("net.pb", "weights");
    sandbox.write("b.pgn", "1. e4 * 1. d4 *");
    // Made by another process: a file that this one had open for writing might not start.
    Command::new("cp").arg(crate::sandbox::scripted()).arg(sandbox.path("copy")).status().unwrap();
    sandbox.run();

    for (file, part) in [
        ("net.pb", "network of engine `a`"),
        ("wrapper.sh", "file wrapper.sh"),
        ("b.pgn", "book b.pgn"),
        ("copy", "binary of engine `c`"),
    ] {
        let script = format!(
            "cp -p {file} kept && echo >> {file} && \"$0\" resume out --games 4; status=$?; mv kept {file}; exit $status"
        );
        shell(&sandbox, &script).ends(2).says(part).says("has changed");
    }
    sandbox.flagfall("resume out --games 4").ends(0);
}

fn shell(sandbox: &Sandbox, script: &str) -> Ran {
    Command::new("sh")
        .args(["-c", script, FLAGFALL])
        .current_dir(sandbox.path(""))
        .output()
        .unwrap()
        .into()
}

#[test]
fn a_failed_write_stops_the_run_and_loses_nothing() {
    let sandbox = tournament("games = 20\nconcurrency = 2");
    sandbox.write("x.toml", sandbox.read("x.toml").replace("'--log'", "'--no-log'"));
    shell(&sandbox, "ulimit -f 100; exec \"$0\" run x.toml --out out")
        .ends(1)
        .says("cannot write out/")
        .says("flagfall resume out");
    sandbox.flagfall("resume out").ends(0);
    assert_equals_unbroken(&sandbox, "");
}

#[test]
fn a_bench_continues_at_its_next_round() {
    let sandbox = Sandbox::with(&format!(
        "{}{}[bench]\nrounds = 9\n[match]\ngames = 2\nnodes = 1",
        engine("a", "--nps 110000"),
        engine("b", "")
    ));
    let whole = sandbox.run();
    let journal = sandbox.read("out/journal.jsonl");
    sandbox.write(
        "out/journal.jsonl",
        &journal[..journal.match_indices("{\"bench_round").nth(4).unwrap().0 + 9],
    );
    let resumed = sandbox.flagfall("resume out --json").ends(0).json();
    assert_eq!(recorded(&sandbox, "bench_round"), 9);
    assert_eq!(
        resumed["bench"]["engines"][0]["speedup_ci"],
        whole["bench"]["engines"][0]["speedup_ci"]
    );
    assert_eq!(resumed["match"], whole["match"]);
}

#[test]
fn a_timed_game_during_which_the_harness_was_suspended_is_played_again() {
    let engines = format!("{}tc = '60'{}nodes = 1", engine("a", "--think 300"), engine("b", ""));
    let sandbox = Sandbox::with(&format!("{engines}\n[match]\ngames = 2\nmax_moves = 7"));
    let child = spawn(&sandbox, "run x.toml --out out --json");
    eventually("a search", || sandbox.read("a.log").contains("go wtime"));
    signal(&child, Signal::STOP);
    std::thread::sleep(std::time::Duration::from_millis(500));
    signal(&child, Signal::CONT);
    let summary = finish(child).ends(0).json();
    assert_eq!(summary["match"]["forfeits"], json!([0, 0]));
    assert_warns(&summary, "played again");
}
