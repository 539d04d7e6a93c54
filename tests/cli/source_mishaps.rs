//! What the machine may have caused is no verdict, and an unfinished series keeps what it needs.

use std::fs;

use serde_json::json;

use crate::repository::{BUILD, Repository, builds};
use crate::sandbox::{Ran, assert_warns, eventually, finish, scripted};
use crate::source_builds::built_by;
use crate::test::{GAMES, column};

/// While this file exists, the machine is in trouble. It is found from a build's own folder.
const TROUBLE: &str = "../../../trouble";

fn in_trouble(repository: &Repository) {
    fs::create_dir_all(repository.0.path(".cache")).unwrap();
    repository.0.write(".cache/trouble", "");
}

fn out_of_trouble(repository: &Repository) {
    fs::remove_file(repository.0.path(".cache/trouble")).unwrap();
}

/// During the trouble, a commit with "Unlucky" in its message runs `failure` in place of its build.
fn unlucky(failure: &str) -> Repository {
    let build = format!(
        "if [ -e {TROUBLE} ] && grep -q Unlucky engine.c; then {failure}; exit 1; fi; {BUILD}"
    );
    let repository = built_by(&build, "");
    in_trouble(&repository);
    repository
}

/// An engine that runs `before` when it is asked for its `bench`.
fn with_bench(before: &str) -> Repository {
    let repository = built_by("chmod +x engine", "");
    let engine = scripted().display().to_string();
    let script =
        format!("#!/bin/sh\nif [ \"$1\" = bench ]; then {before}; fi\nexec '{engine}' \"$@\"\n");
    repository.0.write("engine", script);
    repository.commit("", "Script");
    repository.git("tag good");
    repository
}

fn prune(repository: &Repository, branches: &str) {
    repository.git(&format!("branch -q -D {branches}"));
    repository.git("reflog expire --expire=now --all");
    repository.git("gc -q --prune=now");
}

#[test]
fn a_build_that_the_machine_spoilt_is_tried_again_on_resume() {
    for (failure, cause, verdict) in [
        ("echo ld: No space left on device", "the disk is full", "undecided"),
        ("kill -9 $$", "killed from outside", "undecided"),
        ("no-such-compiler", "is missing", "undecided"),
        ("echo something odd", "does not build", "fail"),
    ] {
        let repository = unlucky(failure);
        repository.branch("patch", "", "Unlucky");
        let first = repository.0.flagfall("test patch --out out --json").ends(1).says(cause).json();
        assert_eq!(column(&first, "verdict"), json!([verdict]));
        out_of_trouble(&repository);
        repository.0.flagfall("resume out --require-pass").ends(0);
    }
}

#[test]
fn a_resumed_bisection_keeps_its_steps_and_then_searches_the_commits_that_it_passed_over() {
    let repository = unlucky("true");
    repository.git("tag good");
    repository.commit("", "Before");
    let culprit = repository.commit("--nps 90000", "Unlucky");
    repository.commit("--nps 90000", "After");
    let first = repository.0.flagfall("bisect --good good --out out --json").ends(0).json();
    assert_eq!(first["bisect"]["conclusion"], "untestable");
    assert_eq!(repository.0.flagfall("resume out --json").ends(0).json(), first);

    out_of_trouble(&repository);
    let resumed = repository.0.flagfall("resume out --json").ends(0).json();
    assert_eq!(
        [&resumed["bisect"]["first_bad"], &resumed["bisect"]["skipped"]],
        [&json!(culprit), &json!([])]
    );
    let [before, after] = [&first, &resumed].map(|it| it["bisect"]["steps"].as_array().unwrap());
    assert!(after.starts_with(before));
    assert_eq!(repository.0.flagfall("resume out --json").ends(0).json(), resumed);
}

#[test]
fn a_resumed_range_measures_the_commit_that_now_builds() {
    let repository = unlucky("true");
    repository.commit("--nps 90000", "Unlucky");
    repository.commit("", "After");
    let line = "history --range main~2..main --rounds 1 --out out --json";
    assert_eq!(repository.0.flagfall(line).ends(0).json()["trend"][1]["nps"], json!(null));
    out_of_trouble(&repository);
    assert_eq!(
        repository.0.flagfall("resume out --json").ends(0).json()["trend"][1]["nps"],
        90_000
    );
}

#[test]
fn a_bench_that_is_killed_is_run_again_and_one_that_crashes_is_named() {
    let repository = with_bench(&format!("[ -e {TROUBLE} ] && kill -9 $$"));
    repository.commit("", "Later");
    in_trouble(&repository);
    repository.0.flagfall("bisect --good good --by signature --out out").ends(1).says("SIGKILL");
    out_of_trouble(&repository);
    repository.0.flagfall("resume out").ends(0).prints("nothing to bisect");

    let repository = with_bench("grep -q Later engine.c && kill -SEGV $$");
    repository.branch("patch", "", "Later");
    let summary = repository.0.flagfall("test patch --json --require-pass").ends(3).json();
    assert_eq!(summary["tests"][0]["breakdown"]["occasion"], "in its `bench`");
}

#[test]
fn a_signature_that_does_not_repeat_is_named_and_blames_no_commit() {
    let repository = with_bench("echo $$ nodes 100000 nps; exit");
    repository.commit("", "Comment");
    repository.0.flagfall("bisect --good good --by signature").ends(2).says("does not repeat");
    let line = "bench --engine 'ref=main build=\"chmod +x engine\"' --rounds 2 --json";
    assert_warns(&repository.0.flagfall(line).ends(0).json(), "does not repeat");
}

#[test]
fn a_stopped_queue_outlasts_a_full_cache_and_the_deletion_of_its_branches() {
    let repository = Repository::new(GAMES);
    repository.branch("broken", "broken", "Broken");
    repository.branch("slow", "--think 20 --nodes 5", "Slow");
    repository.branch("next", "--greedy --nodes 6", "Next");
    repository.branch("other", "", "Other");
    let test = repository.0.spawn("test broken slow next --games 2 --max-moves 20 --out out");
    eventually("the match", || repository.0.path("out/2-slow-stage-1/journal.jsonl").exists());
    repository.0.flagfall("stop out").ends(0);
    finish(test).ends(130);
    assert!(!repository.0.path("out/3-next-stage-1").exists());

    let fill_cache = |line: &str| {
        Ran::from(repository.0.command(line).env("FLAGFALL_CACHE_MB", "0").output().unwrap())
            .ends(0)
    };
    fill_cache("test other");
    prune(&repository, "broken slow next");
    let resumed = repository.0.flagfall("resume out --json").ends(0);
    // Only the broken commit is tried again.
    assert_eq!(builds(&resumed.stderr), 1);
    assert_eq!(resumed.json()["tests"][2]["stages"][0]["games"], 2);

    repository.edit("", "Edited");
    fill_cache("test");
    assert_eq!(repository.0.path(".cache/builds").read_dir().unwrap().count(), 2);
    assert_eq!(repository.0.flagfall("resume out --json").ends(0).json(), resumed.json());
}

#[cfg(unix)]
#[test]
fn ctrl_c_that_ends_git_is_an_interrupt() {
    let repository = Repository::new("");
    repository.commit("", "Later");
    let script = r#"mkdir bin; git=$(command -v git)
        printf '#!/bin/sh\ncase "$*" in *read-tree*) kill -INT $PPID; kill -TERM $$;; esac\nexec %s "$@"\n' "$git" > bin/git
        chmod +x bin/git; PATH="$PWD/bin:$PATH" "$0" bisect --good main~1 --by signature"#;
    repository.0.shell(script).ends(130);
}
