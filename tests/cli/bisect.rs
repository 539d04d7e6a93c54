//! `flagfall bisect`.

use serde_json::{Value, json};

use crate::repository::Repository;
use crate::sandbox::assert_warns;

/// A commit on `main` for each of these arguments, after one that is tagged `good`.
fn history(keys: &str, args: &[&str]) -> (Repository, Vec<String>) {
    let repository = Repository::new(keys);
    let ids: Vec<String> = args
        .iter()
        .enumerate()
        .map(|(step, args)| repository.commit(args, &format!("Step {step}")))
        .collect();
    repository.git(&format!("tag good {}", ids[0]));
    (repository, ids)
}

fn bisect(repository: &Repository, flags: &str) -> Value {
    repository.0.flagfall(&format!("bisect --good good --bad main --json {flags}")).ends(0).json()["bisect"].take()
}

const SLOW: &str = "--nps 95000";

#[test]
fn a_slow_down_beside_a_commit_that_does_not_build_is_found_despite_kills() {
    let (repository, ids) = history("", &["", "", "", "", SLOW, "broken", SLOW, SLOW, SLOW, SLOW]);
    let before = repository.state();
    let killed =
        repository.0.killed_until_done("bisect --good good --bad main --by speed")["bisect"].take();
    assert_eq!([&killed["first_bad"], &killed["candidates"]], [&json!(ids[4]), &json!([ids[4]])]);
    let path = |found: &Value| {
        found["steps"]
            .as_array()
            .unwrap()
            .iter()
            .map(|step| json!([step["kind"], step["older"], step["newer"]]))
            .collect::<Vec<_>>()
    };
    assert_eq!(path(&killed), path(&bisect(&repository, "")));
    assert_eq!(path(&killed).last(), Some(&json!(["confirmation", ids[3], ids[4]])));
    assert_eq!(repository.state(), before);
    repository
        .0
        .flagfall("report out")
        .ends(0)
        .prints(&format!("slower is {} \"Step 4\"", &ids[4][..8]));
}

#[test]
fn a_culprit_that_cannot_be_told_from_a_broken_parent_is_only_a_candidate() {
    let (repository, ids) = history("", &["", "", "broken", SLOW, SLOW]);
    let found = bisect(&repository, "");
    assert_eq!(
        [&found["first_bad"], &found["candidates"], &found["skipped"]],
        [&json!(null), &json!(ids[2..4]), &json!([ids[2]])]
    );
}

#[test]
fn equal_ends_and_a_loss_in_two_steps_name_no_commit() {
    let (repository, ids) = history("", &["", "", SLOW, SLOW, SLOW, "--nps 90000", "--nps 90000"]);
    let found = bisect(&repository, "");
    assert_eq!(
        [&found["conclusion"], &found["first_bad"], &found["candidates"]],
        [&json!("spread"), &json!(null), &json!([ids[2], ids[5]])]
    );
    repository
        .0
        .flagfall(&format!("bisect --good {} --bad {} --require-pass", ids[2], ids[4]))
        .ends(3)
        .prints("nothing to bisect");
}

#[test]
fn a_merge_is_followed_into_its_branch() {
    let (repository, _) = history("", &["", ""]);
    repository.git("checkout -q -b side good");
    let side = ["", SLOW, SLOW]
        .map(|args| repository.commit(args, &format!("Side {}", repository.git("rev-parse HEAD"))));
    repository.git("checkout -q main");
    repository.git("merge -q -X theirs -m Merge side");
    let merge = repository.git("rev-parse HEAD");
    repository.commit(SLOW, "Later");
    let found = bisect(&repository, "");
    assert_eq!([&found["first_bad"], &found["merged_by"]], [&json!(side[1]), &json!(merge)]);
}

#[test]
fn the_first_change_of_signature_is_found() {
    let (repository, ids) =
        history("", &["", "", "--nodes 500", "broken", "--nodes 500", "--nodes 600"]);
    let summary = repository.0.flagfall("bisect --good good --by signature --json").ends(0).json();
    assert_eq!(summary["bisect"]["first_bad"], ids[2]);
    assert_warns(&summary, "changes again later, from 500 to 600");
}

#[test]
fn a_loss_of_strength_is_found_by_games() {
    let games = "[match]\nnodes = 1\nmax_moves = 60\nconcurrency = 2\nbook.name = 'ply6'\nresign = { movecount = 2, score = 900 }";
    let (repository, ids) = history(games, &["--greedy", "--greedy", "--greedy", "", "", ""]);
    assert_eq!(bisect(&repository, "--by strength --sprt 0,50")["first_bad"], ids[3]);
}
