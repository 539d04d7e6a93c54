//! `flagfall test`: a shortcut is taken only on evidence, and a patch that breaks down fails.

use serde_json::{Value, json};

use crate::repository::Repository;
use crate::test::{GAMES, column};

/// Enough of an SPRT to see that one is played.
const SHORT: &str = "[match]\ngames = 2\nmax_moves = 12\nconcurrency = 2\nbook.name = 'ply6'\n";

/// The test of the scripted engine with the arguments `new` against the same with `base`.
fn tested(keys: &str, base: &str, new: &str, status: i32) -> Value {
    let repository = Repository::new(keys);
    repository.commit(base, "Base");
    repository.branch("patch", new, "Patch");
    repository.0.flagfall("test patch --json --require-pass").ends(status).json()["tests"][0].take()
}

#[track_caller]
fn assert_plays_since(test: &Value, reason: &str) {
    assert!(test["evidence"].as_str().unwrap().contains(reason), "{test}");
    assert_eq!(
        (&test["change"], test["stages"].as_array().unwrap().len()),
        (&json!("functional"), 1)
    );
}

#[test]
fn a_harmless_patch_passes_and_the_answer_says_what_was_checked() {
    let test = tested(&format!("{SHORT}tc = '600+6'"), "", "--nps 110000", 0);
    assert_eq!(test["change"], "speed-only");
    let games = "2 guard games of at most 12 moves";
    for checked in ["equal trees in", "searches at 600+6", games, "with two threads"] {
        assert!(test["evidence"].as_str().unwrap().contains(checked), "{test}");
    }
}

#[test]
fn only_a_slow_down_that_may_be_within_the_margin_is_measured_twice() {
    for (patch, last_run) in
        [("--nps 99500 --wavers 1000", "-bench-again"), ("--nps 90000", "-bench")]
    {
        let test = tested(GAMES, "", patch, 3);
        let runs = test["runs"].as_array().unwrap();
        assert!(runs.last().unwrap().as_str().unwrap().ends_with(last_run), "{test}");
        assert_eq!(test["verdict"], "fail");
    }
}

#[test]
fn a_patch_that_uses_its_clock_differently_plays() {
    let test = tested(&format!("{SHORT}tc = '2'"), "--spend 20", "--spend 35", 3);
    assert_plays_since(&test, "less time at 2");
}

#[test]
fn a_patch_that_reads_the_wrong_clock_plays_though_it_uses_as_much_time_in_all() {
    let test =
        tested(&format!("{SHORT}tc = '4'"), "--spend 20", "--spend 20 --fault white-clock", 3);
    assert_plays_since(&test, "it thinks far");
}

#[test]
fn a_patch_whose_trees_differ_only_at_the_depths_of_its_games_plays() {
    let test =
        tested(&format!("{SHORT}tc = '600+6'"), "--depth 20", "--depth 20 --other-from 14", 3);
    assert_plays_since(&test, "another tree after `go depth 20`");
}

#[test]
fn a_patch_that_plays_another_move_from_the_same_tree_plays() {
    let keys = format!("{SHORT}tc = '600+6'");
    let stale = tested(&keys, "--iterates", "--iterates --fault stale-on-clock", 3);
    assert_plays_since(&stale, "from the same tree after `go wtime");

    // Games of random moves have promotions, if they are long enough.
    let repository = Repository::new(&SHORT.replace("max_moves = 12", "nodes = 9"));
    repository.branch("patch", "--fault underpromote", "Patch");
    let summary = repository.0.flagfall("test patch --no-agreement --json").ends(0).json();
    assert_plays_since(&summary["tests"][0], "from the same tree after `go nodes");
}

#[test]
fn a_patch_that_differs_only_where_the_guard_games_seldom_go_plays() {
    for (fault, reason) in [
        ("stops-late", "movetime 40`"),
        ("lingers", "it thinks far longer"),
        ("misreads-hash", "with Hash=8 it searches another tree"),
        ("spoils-hash", "another tree after `go nodes 20000"),
        ("misreads-bishops", "another tree after `go depth 2`"),
        ("forgets-on-isready", "with the hash of that game's earlier moves"),
        ("short-buffer", "another tree after `go depth 2`"),
        ("short-list", "in R6R/"),
        ("misjudges-kbnk", "another tree after `go depth "),
        ("keeps-no-reserve", "oversteps its time"),
        ("leaks", " MB more than the base's"),
    ] {
        let keys = SHORT.replace("max_moves = 12", "max_moves = 24\ntc = '600+6'");
        let repository = Repository::new(&keys);
        repository.branch("patch", &format!("--fault {fault}"), "Patch");
        let summary =
            repository.0.flagfall("test patch --no-agreement --seed 1 --json").ends(0).json();
        assert_plays_since(&summary["tests"][0], reason);
    }
}

#[test]
fn a_later_stage_is_checked_under_its_own_limits() {
    let stages = format!("{SHORT}[[test.stage]]\ndepth = 2\n[[test.stage]]\ndepth = 15");
    assert_plays_since(&tested(&stages, "", "--other-from 14", 3), "after `go depth 15`");
}

#[test]
fn a_changed_default_or_a_stage_with_several_threads_leaves_no_shortcut() {
    assert_plays_since(&tested(SHORT, "", "--hash 1", 3), "the default of `Hash` from `16` to `1`");
    let stages = format!("{SHORT}[[test.stage]]\n[[test.stage]]\noptions.Threads = 2");
    assert_plays_since(&tested(&stages, "", "--nps 110000", 3), "with 2 threads");
}

#[test]
fn a_patch_that_plays_badly_with_two_threads_fails_though_no_stage_has_them() {
    let test = tested(GAMES, "--greedy", "--greedy-alone", 3);
    assert!(test["evidence"].as_str().unwrap().contains("With two threads it scored"), "{test}");
    assert_eq!(test["verdict"], "fail");
}

#[test]
fn a_crash_with_two_threads_is_held_against_a_patch_only_if_it_is_new() {
    let unsound = "--fault crash-with-threads";
    let occasion = tested(GAMES, "", unsound, 3)["breakdown"]["occasion"].take();
    assert!(occasion.as_str().unwrap().ends_with("with two threads"));
    let evidence = tested(GAMES, unsound, &format!("{unsound} --nps 110000"), 0)["evidence"].take();
    assert!(evidence.as_str().unwrap().contains("nothing with two threads"), "{evidence}");
}

#[test]
fn a_file_that_the_engine_may_read_is_part_of_it_and_a_document_is_not() {
    let repository = Repository::new(GAMES);
    repository.0.write("net.txt", "--nps 100000");
    repository.commit("--args-from net.txt", "Read a file");
    for (file, text) in [("net.txt", "--nps 50000"), ("README.md", "Words")] {
        repository.git(&format!("checkout -q -b {file} main"));
        repository.0.write(file, text);
        repository.git("add -A");
        repository.git("commit -q -m Edit");
    }
    let summary = repository.0.flagfall("test net.txt README.md --json").ends(0).json();
    assert_eq!(column(&summary, "change"), json!(["speed-only", "identical"]));
    assert_eq!(column(&summary, "verdict"), json!(["fail", "pass"]));
}

#[test]
fn a_breakdown_that_only_the_patch_has_fails_it_with_the_position_and_the_log() {
    let repository = Repository::new(&format!("{SHORT}watchdog = 1"));
    for (branch, args) in [
        ("crash", "--fault crash"),
        ("illegal", "--fault illegal"),
        ("hang", "--fault hang"),
        ("probed", "--crash-in 1 --at 0"),
        ("between", "--fault crash-between-games"),
    ] {
        repository.branch(branch, args, "Tidy");
    }
    let line = "test crash illegal hang probed between --out out --require-pass";
    let ran = repository.0.flagfall(line).ends(3);
    ran.prints("crash crashed in 2 of 2 games").prints("Position: ");

    let summary = repository.0.flagfall("report out --json").json();
    let reasons = ["crash", "illegal_move", "stall", "crash", "crash"];
    for (test, reason) in summary["tests"].as_array().unwrap().iter().zip(reasons) {
        let found = &test["breakdown"];
        assert_eq!([&test["verdict"], &found["reason"]], ["fail", reason], "{test}");
        assert!(
            repository.0.read(&format!("out/{}", found["log"].as_str().unwrap())).contains("> ")
        );
    }
}

#[test]
fn a_stronger_patch_that_crashes_fails_early_unless_that_is_allowed_or_the_base_crashes_too() {
    let (crashes, lenient) =
        ("--greedy --nodes 777 --crash-in 150", format!("{GAMES}max_forfeits = 1\n"));
    let test = tested(&lenient, "", crashes, 3);
    assert_eq!([&test["verdict"], &test["breakdown"]["reason"]], ["fail", "crash"]);
    assert_eq!(test["stages"].as_array().unwrap().len(), 1);

    let allowed = tested(&format!("test.allow_crashes = true\n{lenient}"), "", crashes, 0);
    assert_eq!(allowed["breakdown"], Value::Null);
    assert_eq!(tested(&lenient, "--crash-in 150", crashes, 0)["breakdown"], Value::Null);
}
