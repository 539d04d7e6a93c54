//! Stopping a run in every way, and continuing it.

use std::process::{Child, Command};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::sandbox::{Game, Sandbox, assert_warns, engine, eventually, finish};

fn tournament(keys: &str) -> Sandbox {
    let engines = engine("a", "--greedy --think 1")
        + &engine("b", "--seed 2")
        + &engine("c", "--seed 3 --greedy");
    Sandbox::with(&format!(
        "seed = 5\n{engines}[match]\nnodes = 1\nresign = {{ movecount = 2, score = 900 }}\nmax_moves = 60\n{keys}"
    ))
}

fn signal(child: &Child, signal: Signal) {
    kill_process(Pid::from_child(child), signal).unwrap();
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
        sandbox.recorded("game"),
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
        let before = sandbox.recorded("game");
        let child = sandbox.spawn(if round == 0 { "run x.toml --out out" } else { "resume out" });
        eventually("more games", || sandbox.recorded("game") > (before + 3 * round).min(239));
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
        let child = sandbox.spawn("run x.toml --out out");
        eventually("the fork", || sandbox.read("a.log").contains("forked"));
        signal(&child, how);
        finish(child);
        sandbox.assert_no_survivors(&["a", "b"]);
        assert_eq!(sandbox.recorded("game"), 0, "an abandoned game has no result");
    }
}

#[test]
fn a_running_folder_is_locked_and_can_be_asked_to_stop() {
    let sandbox = Sandbox::with(&format!(
        "{}{}[match]\nnodes = 1\ngames = 1000000\nconcurrency = 3",
        engine("a", "--think 1"),
        engine("b", "")
    ));
    let child = sandbox.spawn("run x.toml --out out --json");
    eventually("a game", || sandbox.recorded("game") > 0);
    sandbox.flagfall("resume out").ends(2).says("another flagfall process holds");
    sandbox.flagfall("stop out").ends(0);
    let summary = finish(child).ends(130).json();
    assert_eq!(
        summary["match"]["games"],
        sandbox.recorded("game"),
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
        sandbox.shell(&script).ends(2).says(part).says("has changed");
    }
    sandbox.flagfall("resume out --games 4").ends(0);
}

#[test]
fn a_failed_write_stops_the_run_and_loses_nothing() {
    let sandbox = tournament("games = 20\nconcurrency = 2");
    sandbox.write("x.toml", sandbox.read("x.toml").replace("'--log'", "'--no-log'"));
    sandbox
        .shell("ulimit -f 100; exec \"$0\" run x.toml --out out")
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
    assert_eq!(sandbox.recorded("bench_round"), 9);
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
    let child = sandbox.spawn("run x.toml --out out --json");
    eventually("a search", || sandbox.read("a.log").contains("go wtime 60000"));
    signal(&child, Signal::STOP);
    std::thread::sleep(std::time::Duration::from_millis(500));
    signal(&child, Signal::CONT);
    let summary = finish(child).ends(0).json();
    assert_eq!(summary["match"]["forfeits"], json!([0, 0]));
    assert_warns(&summary, "played again");
}

#[test]
fn an_interrupted_round_robin_counts_nearly_every_game_and_mentions_the_rest() {
    let engines: String =
        (0..5).map(|n| engine(&format!("e{n}"), &format!("--seed {n}"))).collect();
    let sandbox = Sandbox::with(&format!(
        "{engines}[match]\nnodes = 1\ngames = 16\nmax_moves = 8\nconcurrency = 4"
    ));
    sandbox.run();
    let journal = sandbox.read("out/journal.jsonl");
    sandbox.write(
        "out/journal.jsonl",
        &journal[..journal.match_indices("{\"game\"").nth(111).unwrap().0],
    );
    let summary = sandbox.flagfall("report out --json").ends(0).json();
    let [counted, held_back] =
        ["games", "held_back"].map(|key| summary["play"][key].as_u64().unwrap());
    assert_eq!(counted + held_back, 111);
    assert_warns(&summary, "not counted yet");
    // How far one slot falls behind the others depends on the machine, so the lag is judged with one.
    sandbox.flagfall("match x.toml --concurrency 1 --out one").ends(0);
    let journal = sandbox.read("one/journal.jsonl");
    sandbox.write(
        "one/journal.jsonl",
        &journal[..journal.match_indices("{\"game\"").nth(111).unwrap().0],
    );
    assert_eq!(sandbox.flagfall("report one --json").ends(0).json()["play"]["games"], 110);
}

#[test]
fn engines_that_a_shutdown_ends_first_forfeit_nothing() {
    let tune = "[tune]\nobjective = 'strength'\nspace.options.Greed = [10, 20]\n";
    for stages in ["", tune] {
        let sandbox = Sandbox::with(&format!(
            "{}{}{stages}[match]\ntc = '3600'",
            engine("a", "--think 90000"),
            engine("b", "--think 90000")
        ));
        let child = sandbox.spawn("run x.toml --out out");
        let logs = || sandbox.read("a.log") + &sandbox.read("b.log");
        eventually("a search", || logs().contains("go wtime 3600000"));
        let searcher = logs()
            .lines()
            .find(|line| line.contains("go wtime 3600000"))
            .unwrap()
            .split(' ')
            .next()
            .unwrap()
            .parse()
            .unwrap();
        kill_process(Pid::from_raw(searcher).unwrap(), Signal::TERM).unwrap();
        std::thread::sleep(std::time::Duration::from_millis(50));
        signal(&child, Signal::TERM);
        finish(child).ends(130);
        assert_eq!(sandbox.recorded("game") + sandbox.recorded("tune"), 0);
    }
}

#[test]
fn game_files_are_mended_where_they_are_and_never_copied() {
    use std::os::unix::fs::MetadataExt;
    let sandbox = tournament("games = 4\nepd = true");
    sandbox.run();
    for name in ["out/games.pgn", "out/games.csv", "out/games.epd"] {
        let (whole, inode) = (sandbox.read(name), sandbox.path(name).metadata().unwrap().ino());
        let half = whole.len() / 2;
        for damaged in [
            whole[..half].to_owned(),
            whole.repeat(2),
            format!("{}\0\0{}", &whole[..half], &whole[half + 2..]),
            whole.clone(),
        ] {
            sandbox.write(name, damaged);
            sandbox.flagfall("resume out").ends(0);
            assert_eq!(
                (sandbox.read(name), sandbox.path(name).metadata().unwrap().ino()),
                (whole.clone(), inode)
            );
        }
    }
}

const FASTCHESS: &str = "fastchess -engine cmd=./dev name=a -engine cmd=./dev name=b -each nodes=1 -maxmoves 5 -openings file=b.pgn format=pgn -pgnout file=g.pgn";

#[test]
fn a_torn_game_in_a_dialects_pgn_is_written_again_whole() {
    let sandbox = Sandbox::new();
    sandbox.shell("cp \"$1\" dev && echo '1. e4 * 1. d4 *' > b.pgn").ends(0);
    sandbox.flagfall(&format!("{FASTCHESS} -rounds 2")).ends(0);
    let whole = sandbox.read("g.pgn");
    for cut in [1, 60, whole.len() - whole.rfind("[Event").unwrap() - 3] {
        sandbox.write("g.pgn", &whole[..whole.len() - cut]);
        sandbox.flagfall("fastchess -config file=config.json").ends(0);
        assert_eq!(sandbox.read("g.pgn"), whole);
    }
}

#[test]
fn a_run_that_is_moved_or_copied_with_its_engines_resumes_with_those() {
    let native = "match --engine 'cmd=./dev name=a arg=--weights=w.txt' --engine cmd=./dev --nodes 1 --max-moves 5 --book b.pgn --games 2 --out runs/x";
    let dialect = format!("{FASTCHESS} -rounds 1");
    for (begin, resume, pgn) in [
        (native, "resume runs/x --games 4", "runs/x/games.pgn"),
        (&dialect, "fastchess -config file=config.json -rounds 2", "g.pgn"),
    ] {
        for how in [
            "mv old deep/new",
            "cp -r old deep/new && echo >> old/dev",
            "cp -r old deep/new && echo >> old/w.txt",
        ] {
            let sandbox = Sandbox::new();
            let furnish = "mkdir old deep && cd old && cp \"$1\" dev && echo 1 > w.txt && echo '1. e4 * 1. d4 *' > b.pgn";
            sandbox.shell(&format!("{furnish} && \"$0\" {begin} && cd .. && {how} && cd deep/new && \"$0\" {resume}")).ends(0);
            let games =
                |folder| sandbox.read(&format!("{folder}/{pgn}")).matches("[Event ").count();
            assert!(games("deep/new") == 4 && games("old") <= 2, "{how}");
        }
    }
}
