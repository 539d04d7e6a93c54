//! The time that a match takes: adjudication presets, automatic concurrency and the estimate of its cost.

use crate::sandbox::{Sandbox, assert_warns, engine};

fn two(keys: &str) -> Sandbox {
    Sandbox::with(&format!(
        "seed = 1\n{}{}[match]\n{keys}",
        engine("a", "--greedy"),
        engine("b", "")
    ))
}

#[test]
fn a_preset_plays_the_games_of_its_rules_and_the_report_states_its_bias() {
    let games = |keys: &str| {
        let sandbox = two(&format!("nodes = 1\ngames = 6\n{keys}"));
        sandbox.run();
        (
            sandbox.games("out").iter().map(|game| game.essence()).collect::<Vec<_>>(),
            sandbox.read("out/report.txt"),
        )
    };
    let (named, report) = games("adjudicate = 'openbench'");
    let spelt_out = "draw = { movenumber = 40, movecount = 8, score = 10 }\nresign = { movecount = 3, score = 400 }";
    assert!(named == games(spelt_out).0 && named != games("").0);
    assert!(report.contains("hides any change in converting won games"));
    let (_, mixed) = games("adjudicate = 'fast'\nresign = { movecount = 9, score = 900 }");
    assert!(mixed.contains("9 moves at -900 cp") && mixed.contains("move 20"), "{mixed}");
}

#[test]
fn auto_gives_timed_games_their_threads_and_is_kept_on_resume() {
    let threads = std::thread::available_parallelism().unwrap().get();
    let sandbox = two("tc = '60'\ngames = 2\nmax_moves = 5\nconcurrency = 'auto'");
    let chosen = sandbox.run()["concurrency"].clone();
    assert!((1..=threads as u64).contains(&chosen["games"].as_u64().unwrap()));
    assert!(sandbox.read("out/report.txt").contains("concurrency chosen as"));
    assert_eq!(
        sandbox.flagfall("resume out --games 4 --json").ends(0).json()["concurrency"],
        chosen
    );
    assert_eq!(sandbox.recorded("concurrency"), 1);

    let crowded = sandbox.flagfall("match x.toml --each option.Threads=8 --json").ends(0).json();
    assert!(crowded["concurrency"]["games"].as_u64() <= Some((threads as u64 / 8).max(1)));
    sandbox.flagfall("match x.toml --concurrency many").ends(2).says("or \"auto\"");
}

#[test]
fn at_fixed_nodes_auto_plays_the_games_that_one_slot_would() {
    let [one, auto] = ["1", "'auto'"].map(|concurrency| {
        let sandbox =
            two(&format!("nodes = 1\ngames = 6\nmax_moves = 9\nconcurrency = {concurrency}"));
        sandbox.run();
        sandbox.games("out").iter().map(|game| game.essence()).collect::<Vec<_>>()
    });
    assert_eq!(one, auto);
}

#[test]
fn the_cost_is_said_before_the_first_game() {
    two("tc = '60+1'\ngames = 30\nconcurrency = 2\nmax_moves = 4")
        .flagfall("match x.toml")
        .ends(0)
        .says("Expect about 30 games and 60 minutes.");
}

#[test]
fn mostly_level_pairs_are_told_with_a_quicker_book_and_bounds() {
    let keys =
        "nodes = 1\ngames = 60\nmax_moves = 6\nsprt = { elo0 = 0, elo1 = 2, model = 'normalized' }";
    let summary = two(keys).run();
    assert_warns(&summary, "`--book unbalanced-large`");
    assert_warns(&summary, "the bounds [0, 3]");
    assert!(
        !two(&format!("{keys}\nbook.name = 'unbalanced'")).run()["warnings"]
            .to_string()
            .contains("level")
    );
}
