//! A run stops when one of an engine's files changes, so that results of two versions are never mixed.

use crate::sandbox::{Sandbox, engine, eventually, finish};

/// Changes `file` once `kind` of event has been recorded, expects the run to stop, and resumes it
/// with the file as it was.
#[track_caller]
fn assert_stops_for(experiment: &str, kind: &str, file: &str, part: &str) {
    let sandbox = Sandbox::with(experiment);
    sandbox.shell("cp \"$1\" dev && echo 1 > w.txt && printf '#!/bin/sh\\nexec ./dev \"$@\"' > wrap && chmod +x wrap").ends(0);
    let child = sandbox.spawn("run x.toml --out out");
    eventually("a result", || sandbox.recorded(kind) > 0);
    sandbox
        .shell(&format!("cp {file} kept && cp {file} new && echo >> new && mv new {file}"))
        .ends(0);
    finish(child).ends(1).says(part).says("has changed").says("flagfall resume out");
    assert!(!sandbox.read("out/journal.jsonl").contains("rejected"));
    sandbox.flagfall("resume out").ends(2).says(part);

    let before = sandbox.recorded(kind);
    sandbox.shell(&format!("mv kept {file}")).ends(0);
    let child = sandbox.spawn("resume out");
    eventually("more results", || sandbox.recorded(kind) > before);
    sandbox.flagfall("stop out").ends(0);
    finish(child).ends(130);
}

const ENDLESS: &str = "[match]\nnodes = 1\nmax_moves = 5\ngames = 1000000";

#[test]
fn a_binary_that_is_replaced_stops_the_run_at_its_next_start() {
    let dev = |keys: &str| format!("[[engine]]\nname = 'dev'\n{keys}\n{}", engine("b", ""));
    assert_stops_for(
        &(dev("cmd = './dev'\nrestart = true") + ENDLESS),
        "game",
        "dev",
        "binary of engine `dev`",
    );
    assert_stops_for(
        &(dev("cmd = './dev'") + &engine("c", "") + ENDLESS),
        "game",
        "dev",
        "binary of engine `dev`",
    );
    assert_stops_for(
        &(dev("cmd = './wrap'\nrestart = true") + ENDLESS),
        "game",
        "dev",
        "file dev of engine `dev`",
    );
    assert_stops_for(
        &(dev("cmd = './dev'") + "[bench]\nrounds = 2000"),
        "bench_round",
        "dev",
        "binary",
    );
    let tune = "[tune]\nobjective = 'strength'\ngames = 1000000\nspace.options.Greed = [1, 2, 3]\n";
    assert_stops_for(
        &(dev("cmd = './dev'\nrestart = true") + tune + ENDLESS),
        "tune",
        "dev",
        "binary of engine",
    );
}

#[test]
fn so_does_any_file_that_an_engine_or_a_tunes_space_names() {
    let named = engine("a", "--weights w.txt") + &engine("b", "");
    assert_stops_for(&(named + ENDLESS), "game", "w.txt", "file w.txt");
    let tune = "[tune]\nobjective = 'strength'\ngames = 1000000\nspace.options.WeightsFile = ['w.txt', 'x.toml']\n";
    assert_stops_for(
        &(engine("a", "--lc0 0.32.1") + tune + ENDLESS),
        "tune",
        "w.txt",
        "file w.txt",
    );
}

#[test]
fn a_file_that_the_engine_writes_is_no_part_of_it() {
    let sandbox = Sandbox::with(&format!(
        "[[engine]]\ncmd = 'sh'\nargs = ['wrap', 'notes.txt']\n{}[match]\nnodes = 1\ngames = 2\nmax_moves = 5",
        engine("b", "")
    ));
    sandbox.shell("echo \"exec '$1' --log \\$1\" > wrap && echo > notes.txt").ends(0);
    let files = &sandbox.run()["engines"][0]["files"];
    assert!(files["wrap"].is_string() && files["notes.txt"].is_null(), "{files}");
    sandbox.flagfall("resume out --games 4").ends(0);
}
