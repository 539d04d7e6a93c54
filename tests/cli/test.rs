//! `flagfall test`.

use std::fs;

use serde_json::{Value, json};

use crate::repository::{Repository, builds};
use crate::sandbox::Sandbox;

pub const GAMES: &str = "[match]\nnodes = 1\nmax_moves = 60\nconcurrency = 2\nbook.name = 'ply6'\nresign = { movecount = 2, score = 900 }\nsprt = { elo0 = 0, elo1 = 100 }\n";

pub fn column(summary: &Value, key: &str) -> Value {
    summary["tests"].as_array().unwrap().iter().map(|test| test[key].clone()).collect()
}

#[test]
fn a_queue_gives_each_kind_of_change_its_cheapest_test_and_goes_on_after_a_failure() {
    let repository = Repository::new(&format!("{GAMES}[[test.stage]]\n[[test.stage]]\nnodes = 2"));
    repository.branch("broken", "broken", "Try something");
    repository.branch("comment", "", "Explain");
    let faster = repository.branch("faster", "--nps 110000", "Go <b>faster</b>");
    repository.branch("slower", "--nps 90000", "Tidy up");
    repository.branch("misstated", "--nodes 777", "Prune\n\nBench: 778");
    repository.branch("stronger", "--greedy --nodes 777", "Take what hangs\n\nBench: 777");
    repository.branch("other", "--seed 2", "Shuffle");
    let before = repository.state();

    let line = "test broken comment faster slower misstated stronger other --out out --json --require-pass";
    let summary = repository.0.flagfall(line).ends(3).says("half a thought").json();
    assert_eq!(
        column(&summary, "change"),
        json!([
            null,
            "identical",
            "speed-only",
            "speed-only",
            "functional",
            "functional",
            "functional"
        ])
    );
    assert_eq!(
        column(&summary, "verdict"),
        json!(["fail", "pass", "pass", "fail", "fail", "pass", "fail"])
    );
    let tests = &summary["tests"];
    assert_eq!(tests[2]["commit"], faster);
    assert!((tests[2]["speedup"]["value"].as_f64().unwrap() - 0.1).abs() < 1e-6);
    assert!(
        tests[4]["problem"].as_str().unwrap().contains("`Bench: 778`, but its bench gives 777")
    );
    assert_eq!([5, 6].map(|test| tests[test]["stages"].as_array().unwrap().len()), [2, 1]);
    assert_eq!(repository.state(), before);

    let bench = tests[2]["runs"][1].as_str().unwrap();
    repository
        .0
        .flagfall(&format!("report {bench}"))
        .ends(0)
        .prints(&format!("commit {} \"Go <b>faster</b>\", binary SHA-256", &faster[..8]));
    repository.0.flagfall("report out --format html").ends(0).prints("Go &#60;b&#62;faster");
    assert_eq!(repository.0.flagfall("report out --json").ends(0).json(), summary);
    assert_eq!(repository.0.flagfall("resume out --json").ends(0).json(), summary);

    let forced =
        repository.0.flagfall("test faster --force-games --nodes 1 --games 4 --json").ends(0);
    assert_eq!(builds(&forced.stderr), 0);
    assert_eq!(
        [
            column(&forced.json(), "verdict"),
            forced.json()["tests"][0]["stages"][0]["games"].clone()
        ],
        [json!(["undecided"]), json!(4)]
    );
}

#[test]
fn without_a_ref_the_working_tree_is_tested_as_it_is_and_left_as_it_was() {
    let repository = Repository::new("");
    repository.edit("--nps 120000", "Staged");
    repository.git("add engine.c");
    fs::rename(repository.0.path("engine.c"), repository.0.path("new file.h")).unwrap();
    repository.0.write("engine.c", "#include \"new file.h\"\n");
    let before = repository.state();

    let first = repository.0.flagfall("test --json --require-pass").ends(0).json();
    assert_eq!(
        [column(&first, "ref"), column(&first, "change")],
        [json!(["working tree"]), json!(["speed-only"])]
    );
    let again = repository.0.flagfall("test").ends(0).prints("uncommitted edits on");
    assert_eq!(builds(&again.stderr), 0);
    assert_eq!(repository.state(), before);
}

#[test]
fn a_queue_that_is_killed_again_and_again_ends_as_an_unbroken_one() {
    let repository = Repository::new(GAMES);
    repository.branch("faster", "--nps 110000", "Faster");
    repository.branch("broken", "broken", "Broken");
    repository.branch("stronger", "--greedy", "Stronger");
    let before = repository.state();
    let killed = repository.0.killed_until_done("test faster broken stronger");
    let unbroken = repository.0.flagfall("test faster broken stronger --json").ends(0).json();
    for key in ["change", "verdict", "speedup", "stages"] {
        assert_eq!(column(&killed, key), column(&unbroken, key));
    }
    assert_eq!(repository.state(), before);
}

#[test]
fn each_stage_has_its_own_options_and_a_misspelt_one_shows_before_any_game() {
    let stages = |last: &str| {
        format!(
            "each.options.Hash = 4\n{GAMES}[[test.stage]]\n[[test.stage]]\noptions = {{ {last} = 64, Threads = 2 }}"
        )
    };
    let repository = Repository::new(&stages("hash"));
    repository.branch("stronger", "--greedy", "Stronger");
    let summary = repository.0.flagfall("test stronger --json --require-pass").ends(0).json();
    let options = [0, 1].map(|stage| summary["tests"][0]["stages"][stage]["options"].clone());
    assert_eq!(options, [json!({"Hash": "4"}), json!({"Hash": "64", "Threads": "2"})]);

    let repository = Repository::new(&stages("Hsh"));
    repository.branch("stronger", "--greedy", "Stronger");
    let summary = repository.0.flagfall("test stronger --json").ends(1).json();
    assert!(summary["tests"][0]["problem"].as_str().unwrap().contains("no option `Hsh`"));
    assert_eq!(column(&summary, "runs"), json!([[]]));
}

#[test]
fn what_is_wrong_is_named_and_leaves_no_folder() {
    let repository = Repository::new("");
    repository.branch("broken", "broken", "Broken");
    for (line, cause) in [
        ("test nope", "`nope` is no branch, tag or commit"),
        ("test -- --output=x", "is no branch, tag or commit"),
        ("test main", "main is the base"),
        ("test --base broken", "half a thought"),
        ("test --each build=true", "made no new program"),
        ("test --each binary=src/engine", "made no program src/engine"),
        ("test --each binary=../engine", "within the repository"),
        ("test --each cmd=builtin", "remove `cmd` and `ref`"),
        ("test --each option.Hsh=1", "no option `Hsh`"),
        ("test --sprt 5,0", "elo0 must be below elo1"),
        ("bench --engine ref=main", "set `build` and `binary`"),
        ("bisect --good broken --bad main", "no ancestor"),
        ("bisect --good main --bad broken", "half a thought"),
        ("bisect --good main --bad broken --tc 1", "for --by strength"),
    ] {
        repository.0.flagfall(&line.replacen(' ', " --out out ", 1)).ends(2).says(cause);
        assert!(!repository.0.path("out").exists(), "{line}");
    }
    repository.0.flagfall("test broken").ends(1).prints("half a thought");
    Sandbox::new().flagfall("test").ends(2).says("is not in a git repository");
}

#[test]
#[ignore = "needs make"]
fn init_writes_a_file_with_which_an_openbench_makefile_is_tested() {
    let repository = Repository::new("");
    repository.git("rm -q flagfall.toml");
    repository.0.write("Makefile", "EXE = mine\nall:\n\t$(CC) -o $(EXE) engine.c\n");
    repository.commit("", "Add a Makefile");
    repository.0.flagfall("init").ends(0).says("Wrote flagfall.toml");
    repository.edit("--nps 120000", "Faster");
    repository.0.flagfall("test --require-pass").ends(0).prints("speed-only");
}
