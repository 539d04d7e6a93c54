//! `flagfall test`: what a branch is compared with, and the promises in its commit messages.

use serde_json::json;

use crate::repository::Repository;
use crate::sandbox::{Sandbox, assert_warns};
use crate::test::{GAMES, column};

#[test]
fn a_branch_is_judged_against_its_merge_base_unless_the_exact_base_is_asked_for() {
    let repository = Repository::new(GAMES);
    let fork = repository.git("rev-parse main");
    repository.branch("old", "", "Explain");
    repository.commit("--greedy --nodes 777", "Bench: 5");

    let summary = repository.0.flagfall("test old --json --require-pass").ends(0).json();
    assert_eq!(column(&summary, "change"), json!(["identical"]));
    assert_eq!(summary["tests"][0]["merge_base"]["commit"], fork);
    assert_warns(&summary, "old is judged without the last 1 commit of main");

    let nothing =
        repository.0.flagfall("test old --base old~0 --json --require-pass").ends(3).json();
    assert_eq!(column(&nothing, "verdict"), json!(["undecided"]));

    // A commit that main already holds is its own merge base, and must not pass for that.
    for line in ["test old --exact-base", "test main~1"] {
        let summary =
            repository.0.flagfall(&format!("{line} --json --require-pass")).ends(3).json();
        assert_eq!(column(&summary, "change"), json!(["functional"]));
        assert_warns(&summary, "lacks 1 commit of main");
        assert_warns(&summary, "The base, main: its message says `Bench: 5`");
    }
}

#[test]
fn every_promise_of_a_branch_is_checked_before_any_game() {
    let repository = Repository::new(GAMES);
    repository.branch("tidy", "--greedy --nodes 777", "Tidy\n\nNo functional change");
    repository.branch("patch", "--greedy --nodes 777", "Prune. Bench 778");
    repository.git("checkout -q -b merged main");
    repository.git("merge -q --no-ff patch -m Merge");
    repository.git("checkout -q -b buried patch");
    repository.commit("--greedy --nodes 999", "Prune more\n\nBench: 999");
    repository.git("checkout -q -b honest main");
    repository.commit("--greedy --nodes 777", "Prune\n\nBench: 777");
    repository.commit("--greedy --nodes 777", "Explain\n\nNo functional change");

    let summary = repository.0.flagfall("test tidy merged buried honest --json").ends(0).json();
    assert_eq!(column(&summary, "verdict"), json!(["fail", "fail", "fail", "pass"]));
    let wrong_line = "\"Prune. Bench 778\": its message says `Bench: 778`, but its bench gives 777";
    let unchanged =
        "\"No functional change\", but its bench gives 777 nodes, and its parent's gives 100000";
    for (test, problem) in [unchanged, wrong_line, wrong_line].into_iter().enumerate() {
        let test = &summary["tests"][test];
        assert!(test["problem"].as_str().unwrap().contains(problem), "{test}");
        assert_eq!(test["runs"], json!([]));
    }
}

#[test]
fn a_shallow_clone_knows_a_parent_and_says_what_it_lacks() {
    let (origin, user) = (Repository::new(""), Repository(Sandbox::new()));
    origin.commit("", "Second");
    origin.branch("near", "", "Explain");
    origin.git("checkout -q -b far near");
    origin.commit("", "Explain more");
    origin.commit("", "Explain yet more");
    origin.git("checkout -q main");
    user.git(&format!(
        "clone -q --depth 1 --no-single-branch 'file://{}' .",
        origin.0.path("").display()
    ));

    assert_eq!(user.0.flagfall("test near --json").ends(0).json()["warnings"], json!([]));
    assert_warns(&user.0.flagfall("test far --json").ends(0).json(), "git fetch --unshallow");
}
