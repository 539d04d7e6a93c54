//! Every command of every guide is run, in its order, with stand-ins for the engines and with short games.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use regex::Regex;

use crate::repository::Repository;
use crate::sandbox::{FLAGFALL, Sandbox, in_project, scripted};

const OLDER_PGN: &str =
    "[White \"Gamma 1.0\"]\n[Black \"Omega\"]\n[Result \"1/2-1/2\"]\n\n1. e4 1/2-1/2\n";

fn stand_in(sandbox: &Sandbox, name: &str, command: &str) {
    let path = sandbox.path(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, format!("#!/bin/sh\n# {name}\nexec {command} \"$@\"\n")).unwrap();
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

fn with_engines() -> Sandbox {
    let sandbox = Sandbox::new();
    let lc0 = format!("'{}' --lc0 0.32.1 --backend cuda-fp16,cudnn-fp16", scripted().display());
    for name in ["lc0", "v31/lc0", "v32/lc0", "v33/lc0"] {
        stand_in(&sandbox, name, &lc0);
    }
    sandbox.write("network.pb.gz", "");
    sandbox.write("older.pgn", OLDER_PGN);
    sandbox.write("openings.epd", "4k3/8/8/p7/8/8/P7/4K3 w - -\n");
    with_builtins(&sandbox);
    sandbox
}

fn with_builtins(sandbox: &Sandbox) {
    for name in ["new", "old", "alpha", "beta", "gamma", "delta"] {
        stand_in(sandbox, name, &format!("'{FLAGFALL}' engine"));
    }
}

/// Runs the guide's commands, and returns what they printed.
fn follow(guide: &str, sandbox: &Sandbox) -> String {
    let page = fs::read_to_string(in_project(&format!("docs/guides/{guide}.md"))).unwrap();
    let blocks = Regex::new(r"(?s)```sh\n(.*?)```").unwrap();
    let length = Regex::new(r"--(tc|nodes|games) \S+").unwrap();
    let mut printed = String::new();
    for block in blocks.captures_iter(&page) {
        for line in block[1].replace("\\\n", " ").lines() {
            let Some(line) = line.strip_prefix("flagfall ") else {
                sandbox.shell(line).ends(0);
                continue;
            };
            let shorter = match length.is_match(line) {
                false => "",
                true if line.starts_with("solve") => "--nodes 50",
                true if line.starts_with("repeat") => "--games 4",
                true => "--nodes 50 --games 4 --max-moves 12",
            };
            let line = format!("{} {shorter}", length.replace_all(line, ""))
                .replace("--concurrency auto", "");
            printed += &sandbox.flagfall(&line).ends(0).stdout;
        }
    }
    printed
}

#[track_caller]
fn assert_shows(printed: &str, parts: &[&str]) {
    for part in parts {
        assert!(printed.contains(part), "expected `{part}` in:\n{printed}");
    }
}

#[test]
fn compare_lc0() {
    assert_shows(
        &follow("compare-lc0", &with_engines()),
        &["compute the same", "**v32/lc0", "Stock clocks", "v33/lc0"],
    );
}

fn with_networks() -> Sandbox {
    let sandbox = with_engines();
    fs::create_dir(sandbox.path("nets")).unwrap();
    for name in ["nets/maia-1100", "nets/maia-1500", "nets/maia-1900", "maia-1200"] {
        sandbox.write(&format!("{name}.pb.gz"), name);
    }
    sandbox
}

#[test]
fn compare_networks() {
    assert_shows(
        &follow("compare-networks", &with_networks()),
        &[
            "**2 networks against maia-1100**",
            "policy head",
            "maia-1900 nodes=16",
            "draws on 3 runs",
        ],
    );
}

#[test]
fn solve_a_suite() {
    let sandbox = with_networks();
    sandbox.write("wac.epd", "6k1/5ppp/8/8/8/8/8/R5K1 w - - bm Ra8#;\n");
    let puzzle = "p,6k1/5ppp/8/8/8/8/8/R5K1 b - - 0 1,g8h8 a1a8,900,80,90,100,mate,u\n";
    sandbox.write("lichess_db_puzzle.csv.zst", zstd::encode_all(puzzle.as_bytes(), 1).unwrap());
    assert_shows(
        &follow("solve-a-suite", &sandbox),
        &["too small", "value head", "Solved by rating", "maia-1200 head=value"],
    );
}

#[test]
fn tune_lc0() {
    assert_shows(&follow("tune-lc0", &with_engines()), &["Keep the present settings"]);
}

#[test]
fn test_a_patch() {
    let repository = Repository::new("");
    repository.branch("my-patch", "--nps 200000", "Go faster");
    with_builtins(&repository.0);
    assert_shows(
        &follow("test-a-patch", &repository.0),
        &["speed-only", "1 passed", "SPRT [0, 5]"],
    );
}

#[test]
fn a_nights_work() {
    let repository = Repository::new("");
    repository.branch("my-patch", "", "Only a comment");
    with_builtins(&repository.0);
    assert_shows(&follow("a-nights-work", &repository.0), &["2 removed", "1 passed"]);
    assert_eq!(repository.0.read("answers.txt").lines().count(), 2);
}

#[test]
fn rating_list() {
    assert_shows(&follow("rating-list", &with_engines()), &["player,rating", "\ndelta,", "Omega"]);
}

#[test]
fn choose_settings() {
    assert_shows(&follow("choose-settings", &with_engines()), &["1 opening", "Ptnml(0-2)"]);
}

#[test]
fn read_a_report() {
    assert_shows(
        &follow("read-a-report", &Sandbox::new()),
        &["mailbox", "Ptnml(0-2)", "LLR", "Conditions"],
    );
}

#[test]
fn forfeits() {
    assert_shows(&follow("forfeits", &with_engines()), &["new loads", "Games"]);
}

#[test]
fn every_guide_has_its_test() {
    for entry in fs::read_dir(in_project("docs/guides")).unwrap() {
        let path = entry.unwrap().path();
        assert!(
            include_str!("guides.rs").contains(&format!("follow({:?}", path.file_stem().unwrap())),
            "{}",
            path.display()
        );
    }
}
