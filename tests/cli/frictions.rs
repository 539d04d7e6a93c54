//! The small things that a new user meets.

use serde_json::Value;

use crate::sandbox::{Sandbox, scripted};

fn copy_engine(sandbox: &Sandbox, name: &str) {
    let path = sandbox.path(&format!("{name}{}", std::env::consts::EXE_SUFFIX));
    std::fs::create_dir_all(path.parent().unwrap()).unwrap();
    std::fs::hard_link(scripted(), path).unwrap();
}

#[test]
fn default_names_and_titles_say_what_differs() {
    let sandbox = Sandbox::new();
    copy_engine(&sandbox, "v31/bin/sf");
    copy_engine(&sandbox, "v32/bin/sf");
    let play = |engines: &str| {
        sandbox
            .flagfall(&format!(
                "match {engines} --nodes 9 --games 2 --max-moves 6 --no-agreement --json"
            ))
            .ends(0)
            .json()["title"]
            .clone()
    };
    assert_eq!(play("--engine v31/bin/sf --engine v32/bin/sf"), "v31/sf against v32/sf");
    assert_eq!(
        play("--each v31/bin/sf --engine nodes=5 --engine nodes=7 --engine option.Greed=1"),
        Value::from("sf 5 nodes, sf 7 nodes and sf Greed=1")
    );
}

#[test]
fn a_hint_is_close_or_a_synonym_or_absent() {
    let sandbox = Sandbox::new();
    let check = |keys: &str| sandbox.flagfall(&format!("check --engine 'builtin {keys}'")).ends(2);
    check("weights=x").says("write `options.WeightsFile`");
    check("bakend=x").says("the nearest is `backend`");
    for keys in ["colour=x", "option.Zebra=1"] {
        assert!(!check(keys).stderr.contains("nearest"));
    }
    sandbox.flagfall("match -engine cmd=a -engine cmd=b").ends(2).says("`flagfall fastchess ...`");
}

#[test]
fn the_help_lists_every_key_of_an_engine() {
    let sandbox = Sandbox::new();
    let refusal = sandbox.flagfall("check --engine zzzzzz=1").ends(2).stderr;
    let keys = refusal
        .split("choose from ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap()
        .replace(" and ", ", ");
    let help = sandbox.flagfall("match --help").ends(0).stdout;
    assert!(keys.split(", ").count() > 25);
    for key in keys.split(", ") {
        assert!(help.contains(key.trim_end_matches('s')), "{key}");
    }
}

#[test]
fn stats_takes_the_bounds_as_a_match_does() {
    let stats = |bounds: &str| {
        Sandbox::new().flagfall(&format!("stats --results 130 1539 197 {bounds}")).ends(0).stdout
    };
    assert_eq!(stats("--sprt -1,3"), stats("--elo0 -1 --elo1 3"));
}

#[test]
fn the_latest_runs_are_offered_and_a_comment_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.flagfall("report").ends(2).says("there are no runs");
    sandbox.flagfall("match --engine builtin --engine builtin --depth 1 --games 2 --max-moves 6 --comment 'on battery' --out runs/x").ends(0);
    sandbox.flagfall("report").ends(2).says("\n  flagfall report runs");
    sandbox.flagfall("report runs/x").ends(0).prints("on battery");
    sandbox.flagfall("resume").ends(2).says("no unfinished runs");
    let summary = sandbox.read("runs/x/summary.json");
    sandbox
        .write("runs/x/summary.json", summary.replace("\"finished\": true", "\"finished\": false"));
    sandbox.flagfall("resume").ends(2).says("\n  flagfall resume runs");
}

#[test]
fn check_ends_with_its_result_and_lists_options_on_request() {
    let check = |flags: &str| {
        Sandbox::new().flagfall(&format!("check --engine builtin {flags}")).ends(0).stdout
    };
    assert!(check("").ends_with("builtin loads, and passes every check.\n"));
    assert!(!check("").contains("Options") && check("--options").contains("Options"));
}

#[test]
fn init_finds_engines_under_their_download_names_and_in_folders() {
    let sandbox = Sandbox::new();
    copy_engine(&sandbox, "stockfish-ubuntu-x86-64-avx2");
    copy_engine(&sandbox, "engines/Berserk-13");
    sandbox.write("stockfish.txt", "");
    sandbox.flagfall("init x.toml").ends(0);
    let file = sandbox.read("x.toml");
    assert!(
        file.contains("engines/Berserk-13")
            && file.contains("stockfish-ubuntu-x86-64-avx2")
            && !file.contains(".txt"),
        "{file}"
    );
}
