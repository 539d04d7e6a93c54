//! Rating lists that are kept: anchors, aliases, newcomers and the names of openings.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::sandbox::{Sandbox, assert_warns, engine};

const GAMES: &str = "--nodes 100000 --games 12 --resign 1,200 --max-moves 20 --no-agreement";

fn list_of(names: &[&str]) -> Sandbox {
    let entry = |(seed, name): (usize, &&str)| {
        engine(name, &format!("--seed {seed}")) + "options.Greed = 50\n"
    };
    let sandbox = Sandbox::with(&format!(
        "seed = 1\n{}",
        names.iter().enumerate().map(entry).collect::<String>()
    ));
    sandbox.flagfall(&format!("match x.toml {GAMES} --out runs/one")).ends(0);
    sandbox
}

fn player<'a>(summary: &'a Value, name: &str) -> &'a Value {
    summary["ratings"]["players"]
        .as_array()
        .unwrap()
        .iter()
        .find(|player| player["name"] == name)
        .unwrap()
}

fn rating(summary: &Value, name: &str) -> f64 {
    player(summary, name)["rating"].as_f64().unwrap()
}

#[test]
fn an_anchor_may_have_a_rating_and_a_name_with_an_equals_sign() {
    let sandbox = list_of(&["a", "b=16", "c"]);
    let report = |flags: &str| sandbox.flagfall(&format!("report runs/one {flags}"));
    let [plain, scaled] = ["b=16", "b=16=3000"]
        .map(|anchor| report(&format!("--json --anchor {anchor}")).ends(0).json());
    assert_eq!([rating(&plain, "b=16"), rating(&scaled, "b=16")], [0.0, 3000.0]);
    assert!((rating(&scaled, "a") - rating(&plain, "a") - 3000.0).abs() < 1e-9);
    assert_eq!(player(&scaled, "a")["err95"], player(&plain, "a")["err95"]);
    report("--anchor c=2800 --format csv --ratings").ends(0).prints("\nc,2800,,");
    report("--anchor c=2,800").ends(2).says("write NAME=3000");
    report("--anchor zebra=1").ends(2).says("choose from a, b=16 and c");
}

#[test]
fn an_id_name_draws_a_hint_and_an_alias_joins_the_two() {
    let sandbox = list_of(&["a", "b"]);
    sandbox.write(
        "x.pgn",
        "[White \"Scripted 1.0\"]\n[Black \"z\"]\n[Result \"1/2-1/2\"]\n\n1/2-1/2\n",
    );
    let report = |flags: &str| sandbox.flagfall(&format!("report runs/one x.pgn --json {flags}"));
    assert_warns(&report("").ends(0).json(), "--alias 'Scripted 1.0=a'");
    let joined = report("--alias 'Scripted 1.0=a'").ends(0).json();
    assert_eq!(player(&joined, "a")["games"], 13);
    assert!(!joined["warnings"].to_string().contains("--alias"));
    report("--alias 'Scripted 1.1=a'").ends(2).says("the nearest is `Scripted 1.0`");
    report("--alias b=a").ends(2).says("would play itself");
}

#[test]
fn pooled_runs_are_anchored_on_the_engine_that_they_share() {
    let sandbox = list_of(&["shared", "b"]);
    sandbox.write("x.toml", sandbox.read("x.toml").replace("'b'", "'c'"));
    sandbox.flagfall(&format!("match x.toml {GAMES} --seed 2 --out runs/two")).ends(0);
    let pooled = sandbox.flagfall("report runs/one runs/two --json").ends(0).json();
    assert_eq!((&pooled["ratings"]["anchor"], rating(&pooled, "shared")), (&"shared".into(), 0.0));
}

#[test]
fn newcomers_play_only_their_own_pairings_on_the_same_openings() {
    let sandbox = list_of(&["a", "b", "c"]);
    let journal = sandbox.read("runs/one/journal.jsonl");
    let line = "extend runs/one --engine 'name=d args=\"--seed 7\"' --engine 'name=e args=\"--seed 8\"' --out runs/two --json";
    let all = sandbox.flagfall(line).ends(0).json();
    assert_eq!((&all["play"]["games"], &all["ratings"]["anchor"]), (&120.into(), &"c".into()));
    assert!(["a", "e"].iter().all(|name| player(&all, name)["games"] == 48));
    assert_eq!(all["runs"][1]["engines"][0]["options"]["Greed"], "50");
    assert_eq!(all["warnings"], serde_json::json!([]));

    let [old, new] = ["runs/one", "runs/two"].map(|run| sandbox.games(run));
    assert!(
        new.len() == 84
            && new.iter().all(|game| game.tag("White") >= "d" || game.tag("Black") >= "d")
    );
    assert_eq!(
        BTreeSet::from_iter(old.iter().map(|game| game.opening())),
        BTreeSet::from_iter(new.iter().map(|game| game.opening()))
    );
    assert_eq!(sandbox.read("runs/one/journal.jsonl"), journal);

    // A chain of extensions is followed, also after its folders have moved together.
    sandbox.flagfall("extend runs/two --engine name=f --out runs/three").ends(0);
    std::fs::rename(sandbox.path("runs"), sandbox.path("kept")).unwrap();
    for paths in ["kept/three", "kept/one kept/two kept/three"] {
        assert_eq!(
            sandbox.flagfall(&format!("report {paths} --json")).ends(0).json()["play"]["games"],
            180
        );
    }
    std::fs::remove_dir_all(sandbox.path("kept/one")).unwrap();
    assert_warns(
        &sandbox.flagfall("report kept/three --json").ends(0).json(),
        "Some games are missing",
    );
}

#[test]
fn a_run_is_not_extended_if_its_conditions_cannot_be_had_again() {
    let sandbox = Sandbox::with(&(engine("a", "") + &engine("b", "")));
    sandbox.write("book.epd", "4k3/8/8/p7/8/8/P7/4K3 w - -\n");
    sandbox.flagfall(&format!("match x.toml {GAMES} --book book.epd --out one")).ends(0);
    sandbox.flagfall("extend one --engine name=a").ends(2).says("two engines are named `a`");
    sandbox.write("book.epd", "4k3/8/8/7p/8/8/P7/4K3 w - -\n");
    sandbox.flagfall("extend one --engine name=c").ends(2).says("has changed");
    sandbox.flagfall(&format!("match x.toml {GAMES} --tournament pyramid --out two")).ends(0);
    sandbox.flagfall("extend two --engine name=c").ends(2).says("openings of their own");
}

#[test]
fn openings_are_named_by_the_last_known_position_from_either_kind_of_file() {
    let sandbox = Sandbox::with(&(engine("a", "") + &engine("b", "")));
    sandbox.write("book.pgn", "1. Nf3 d5 2. d4 *\n");
    sandbox.write("eco.tsv", "\u{feff}eco\tname\tpgn\r\nA04\tFirst\t1. Nf3\r\n\r\nD02\tSecond: \"B\" line\t1. d4 d5 2. Nf3\r\n");
    sandbox.write("eco.pgn", "[ECO \"A04\"]\n[Opening \"First\"]\n1. Nf3 *\n\n[ECO \"D02\"]\n[Opening \"Second: \\\"B\\\" line\"]\n1. d4 d5 2. Nf3 *\n");
    let play = |file: &str| {
        sandbox.flagfall(&format!(
            "match x.toml {GAMES} --book book.pgn --eco {file} --out {file}.run"
        ))
    };
    for file in ["eco.tsv", "eco.pgn"] {
        play(file).ends(0);
        let pgn = sandbox.read(&format!("{file}.run/games.pgn"));
        assert_eq!(pgn.matches("[ECO \"D02\"]\n[Opening \"Second: \\\"B\\\" line\"]").count(), 12);
        sandbox.flagfall(&format!("resume {file}.run")).ends(0);
        assert_eq!(sandbox.read(&format!("{file}.run/games.pgn")), pgn);
    }
    sandbox.write("bad.tsv", "A00\tFine\t1. a3\nA00\tWrong\t1. e5\n");
    play("bad.tsv").ends(2).says("bad.tsv, line 2").says("a code, a name and moves, in that order");
    play("book.pgn").ends(2).says("names no opening");
}

#[test]
fn a_game_that_two_runs_share_counts_once() {
    let sandbox = list_of(&["a", "b"]);
    sandbox.flagfall(&format!("match x.toml {GAMES} --out runs/again")).ends(0);
    let pooled = sandbox.flagfall("report runs/one runs/again --json").ends(0).json();
    assert_eq!(pooled["match"]["games"], 12);
    assert_warns(&pooled, "Left out: 12 games that would repeat");
}

#[test]
fn an_extension_is_not_pooled_with_another_run_in_its_runs_place() {
    let sandbox = list_of(&["a", "b"]);
    let newcomer = format!("--engine 'name=c cmd={}'", crate::sandbox::scripted().display());
    sandbox.flagfall(&format!("extend runs/one {newcomer} --out runs/two")).ends(0);
    std::fs::remove_dir_all(sandbox.path("runs/one")).unwrap();
    sandbox.write("x.toml", format!("seed = 1\n{}{}", engine("x", ""), engine("y", "--seed 1")));
    sandbox.flagfall(&format!("match x.toml {GAMES} --out runs/one")).ends(0);
    let summary = sandbox.flagfall("report runs/two --json").ends(0).json();
    assert_eq!(summary["ratings"]["players"].as_array().unwrap().len(), 3);
    assert_warns(&summary, "the run that this one extends is no longer in");
}
