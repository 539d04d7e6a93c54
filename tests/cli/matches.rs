//! Matches and tournaments between engines that behave.

use std::collections::HashSet;

use serde_json::json;

use crate::sandbox::{Game, Sandbox, assert_warns, engine, in_project};

fn duel(keys: &str) -> Sandbox {
    Sandbox::with(&format!(
        "seed = 1\n{}{}\n[match]\n{keys}",
        engine("a", "--greedy"),
        engine("b", "--seed 2")
    ))
}

#[test]
fn the_quick_start_runs_both_stages_and_fills_its_folder() {
    let sandbox = Sandbox::new();
    let ran = sandbox.flagfall(&format!(
        "run '{}' --rounds 2 --games 4 --depth 2 --out out",
        in_project("configs/quickstart.toml")
    ));
    ran.ends(0).prints("NPS").prints("The SPRT [0, 50] is undecided");
    for file in [
        "experiment.toml",
        "journal.jsonl",
        "games.pgn",
        "summary.json",
        "report.md",
        "report.html",
        "logs",
    ] {
        assert!(sandbox.path("out").join(file).exists(), "{file}");
    }
    assert!(sandbox.read("out/journal.jsonl").starts_with("{\"format\":3,"));

    // The stored experiment has the seed, so it plays the same games again.
    sandbox.flagfall("match out/experiment.toml --out again --require-pass").ends(3);
    let essences = |folder| sandbox.games(folder).iter().map(Game::essence).collect::<Vec<_>>();
    assert_eq!(essences("again"), essences("out"));
}

#[test]
fn the_conversation_is_in_the_order_that_engines_need() {
    let options = "options = { Style = 'risky', hash = 32, Slowdown = 0, Threads = 1 }";
    let sandbox = Sandbox::with(&format!(
        "{}{options}{}[match]\ngames = 2\ntc = '40/1:00+0.03'",
        engine("a", ""),
        engine("b", "")
    ));
    sandbox.run();
    let heard = sandbox.heard("a");
    let in_games = &heard[heard.iter().rposition(|line| line == "uci").unwrap() + 1..];
    let expected = [
        "setoption name Style value Risky",
        "setoption name Threads value 1",
        "setoption name Hash value 32",
        "setoption name Slowdown value 0",
        "ucinewgame",
        "isready",
        "position startpos",
        "go wtime 1000 btime 1000 winc 10 binc 10 depth 1",
        "ucinewgame",
        "isready",
    ];
    assert_eq!(in_games[..10], expected);
    assert_eq!(in_games[11], "go wtime 60000 btime 60000 winc 30 binc 30 movestogo 40");
    assert!(
        in_games[12].starts_with("position startpos moves")
            && in_games[13].ends_with("movestogo 39")
    );
}

#[test]
fn each_engine_gets_its_own_limits() {
    let engines = format!(
        "{}time_odds = 3{}nodes = 500{}movetime = '2s'\ndepth = 9",
        engine("a", ""),
        engine("b", ""),
        engine("c", "")
    );
    let sandbox =
        Sandbox::with(&format!("{engines}\n[match]\ngames = 2\ntc = '10s+0.1s'\nmax_moves = 5"));
    sandbox.run();
    for (name, go) in [
        ("a", "go wtime 30000 btime 30000 winc 300 binc 300"),
        ("b", "go nodes 500"),
        ("c", "go movetime 2000 depth 9"),
    ] {
        assert!(sandbox.heard(name).contains(&go.to_owned()), "{name}");
    }
    let game = &sandbox.games("out")[0];
    assert_eq!(
        [game.tag("WhiteTimeControl"), game.tag("BlackTimeControl"), game.tag("PlyCount")],
        ["30+0.3", "-", "10"]
    );
}

#[test]
fn pairs_share_an_opening_and_the_pgn_agrees_with_the_counts() {
    let sandbox = duel("games = 40\ndepth = 2\nconcurrency = 4\nepd = true");
    let summary = sandbox.run();
    let games = sandbox.games("out");
    let mut pairs = [0; 5];
    for (pair, round) in games.chunks(2).zip(1..) {
        assert_eq!(pair[0].opening(), pair[1].opening());
        assert_eq!(
            [pair[0].tag("White"), pair[1].tag("White"), pair[1].tag("Round")],
            ["a", "b", &round.to_string()]
        );
        pairs[pair
            .iter()
            .map(|game| game.winner().map_or(1, |name| if name == "a" { 2 } else { 0 }))
            .sum::<usize>()] += 1;
    }
    assert_eq!(games.iter().map(Game::opening).collect::<HashSet<_>>().len(), 20);
    assert_eq!(summary["match"]["pentanomial"], json!(pairs));
    assert_eq!(
        summary["match"]["wins"],
        games.iter().filter(|game| game.winner() == Some("a")).count()
    );
    assert!(
        games[0].movetext.contains("/6 0.")
            && games[0].movetext.contains("s, n=100000, nps=100000}")
    );
    assert_eq!(sandbox.read("out/games.epd").lines().count(), 40);
    assert!(summary["play"]["harness_mean_us"].is_f64());
    assert_eq!(summary["warnings"], json!([]));
}

#[test]
fn an_sprt_stops_at_the_same_pair_whatever_the_concurrency() {
    let results = [1, 8].map(|concurrency| {
        let keys =
            "nodes = 1\nsprt = { elo0 = 0, elo1 = 40 }\nresign = { movecount = 2, score = 600 }";
        let sandbox = duel(&format!("{keys}\nconcurrency = {concurrency}"));
        let summary = sandbox.flagfall("run x.toml --out out --json --require-pass").ends(0).json();
        assert_eq!(summary["match"]["games"], sandbox.games("out").len());
        assert!(summary["match"]["endings"]["resign_adjudication"].as_u64() > Some(10));
        summary["match"].clone()
    });
    assert_eq!(results[0]["sprt"]["verdict"], "H1");
    assert_eq!(results[0], results[1]);
}

#[test]
fn a_wrapped_book_and_repeated_games_are_warned_of() {
    let sandbox = duel("games = 8\nnodes = 1\nbook = { file = 'one.pgn' }");
    sandbox.write("one.pgn", "1. e4 *");
    let summary = sandbox.run();
    assert_warns(&summary, "The book wrapped");
    assert_warns(&summary, "6 of 8 games repeat");
}

#[test]
fn every_pairing_plays_the_same_openings_with_two_processes_to_a_slot() {
    for (kind, pairings) in [("round-robin", 6), ("gauntlet", 3)] {
        let engines: String = ["a", "b", "c", "d"]
            .iter()
            .zip(1..)
            .map(|(name, seed)| engine(name, &format!("--seed {seed}")))
            .collect();
        let one_log = ["a", "b", "c", "d"]
            .iter()
            .fold(engines, |text, name| text.replace(&format!("'{name}.log'"), "'all.log'"));
        let sandbox = Sandbox::with(&format!(
            "{one_log}[match]\ngames = 24\nnodes = 1\nmax_moves = 8\nconcurrency = 2\ntournament = '{kind}'"
        ));
        assert_eq!(sandbox.run()["pairings"].as_array().unwrap().len(), pairings);
        let games = sandbox.games("out");
        assert_eq!(games.len(), 24 * pairings);
        assert!(
            games
                .chunks(2 * pairings)
                .all(|round| round.iter().all(|game| game.opening() == round[0].opening()))
        );

        let (mut loaded, mut most) = (HashSet::new(), 0);
        for (id, line) in sandbox.read("all.log").lines().filter_map(|line| line.split_once(' ')) {
            match line {
                "ucinewgame" => loaded.insert(id.to_owned()),
                "quit" => loaded.remove(id),
                _ => false,
            };
            most = most.max(loaded.len());
        }
        assert!((2..=4).contains(&most), "{most}");
    }
}

#[test]
fn chess960_is_castled_king_takes_rook_from_either_notation() {
    let sandbox = duel(
        "games = 4\nnodes = 1\nmax_moves = 3\nvariant = 'chess960'\nbook = { file = 'b.epd' }",
    );
    let board = "1r2k1r1/pppppppp/8/8/8/8/PPPPPPPP/R4K1R";
    sandbox.write("b.epd", format!("{board} w KQkq -\n{board} b HAgb - 0 1;\n"));
    assert_eq!(sandbox.run()["match"]["forfeits"], json!([0, 0]));
    assert!(
        sandbox
            .games("out")
            .iter()
            .all(|game| game.tag("Variant") == "Chess960" && game.movetext.contains("O-O"))
    );
    sandbox
        .flagfall("match x.toml --variant standard")
        .ends(2)
        .says("b.epd, line 1")
        .says("set the variant to chess960");
}

#[test]
fn pondering_hits_and_misses_without_changing_the_games() {
    let play = |ponder: bool| {
        let engines = engine("a", "") + &engine("twin", "") + &engine("b", "--seed 2");
        let keys = "[match]\ngames = 2\ntc = '60'\nmax_moves = 20\ntournament = 'gauntlet'";
        let sandbox = Sandbox::with(&format!("seed = 1\neach.ponder = {ponder}\n{engines}{keys}"));
        sandbox.run();
        (sandbox.games("out").iter().map(Game::essence).collect::<Vec<_>>(), sandbox.heard("a"))
    };
    let ((games, heard), (plain_games, _)) = (play(true), play(false));
    assert_eq!(games, plain_games);
    assert!(
        ["ponderhit", "stop"]
            .iter()
            .all(|word| heard.iter().filter(|line| line == word).count() > 10)
    );
}

#[test]
fn on_request_engines_are_restarted_and_every_line_is_logged() {
    let sandbox = Sandbox::with(&format!(
        "{}restart = true{}[match]\ngames = 4\nnodes = 1\nlog = true",
        engine("a", ""),
        engine("b", "")
    ));
    sandbox.run();
    let log = |name| sandbox.read(&format!("out/logs/uci-slot1-{name}.log"));
    assert_eq!(["a", "b"].map(|name| log(name).matches(" > uci\n").count()), [4, 1]);
    assert_eq!(
        log("b").matches(" > go nodes").count() + 1,
        log("b").matches(" < bestmove").count()
    );
}

#[test]
fn names_stay_text_in_every_report() {
    let name = r#"<script>*a*|\"]"#;
    let sandbox = Sandbox::with(&format!(
        "{}{}[match]\ngames = 2\nnodes = 1",
        engine("a", "").replace("'a'", &format!("'{name}'")),
        engine("b", "")
    ));
    sandbox.run();
    assert!(sandbox.read("out/games.pgn").contains(r#"[White "<script>*a*|\\\"]"]"#));
    assert!(sandbox.read("out/report.md").contains(r#"&lt;script&gt;\*a\*\|\\"\]"#));
    // The one script is the game viewer.
    assert_eq!(sandbox.read("out/report.html").matches("<script>").count(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn slots_are_pinned_and_the_descriptor_limit_is_raised() {
    let sandbox = duel("games = 40\nnodes = 1\nmax_moves = 5\nconcurrency = 20");
    let limited = |limit: &str| {
        let script = format!("ulimit {limit} 60; exec \"$0\" run x.toml");
        let mut shell = std::process::Command::new("sh");
        crate::sandbox::Ran::from(
            shell
                .args(["-c", &script, crate::sandbox::FLAGFALL])
                .current_dir(sandbox.path(""))
                .output()
                .unwrap(),
        )
    };
    limited("-Sn").ends(0);
    limited("-n").ends(2).says("need 464 open files");

    let wrapper = format!(
        "grep Cpus_allowed_list /proc/self/status > cpus; exec '{}'",
        crate::sandbox::scripted().display()
    );
    sandbox.write(
        "x.toml",
        format!("each = {{ cmd = 'sh', args = ['-c', \"{wrapper}\"] }}\nengine = [{{}}, {{}}]"),
    );
    sandbox.flagfall("match x.toml --games 2 --nodes 1 --affinity").ends(0);
    assert!(sandbox.read("cpus").split_whitespace().nth(1).unwrap().parse::<u32>().is_ok());
    sandbox
        .flagfall("match x.toml --concurrency 1000 --affinity")
        .ends(2)
        .says("lower `concurrency`");
}

#[test]
fn a_start_past_the_books_end_and_a_dialect_without_a_book_are_warned_of() {
    let sandbox = Sandbox::with(&(engine("a", "") + &engine("b", "")));
    let summary = sandbox
        .flagfall("match x.toml --nodes 1 --games 2 --max-moves 5 --start 5002 --json")
        .ends(0)
        .json();
    assert_warns(&summary, "wraps round to number 2");
    sandbox.link_scripted();
    for line in ["fastchess -rounds 1 -each", "cutechess -each proto=uci tc=inf"] {
        let engines = "-engine cmd=./scripted name=a -engine cmd=./scripted name=b -maxmoves 5";
        sandbox.flagfall(&format!("{line} nodes=1 {engines}")).ends(0).says("no opening book");
    }
}

#[test]
fn a_last_score_that_is_only_a_bound_resigns_no_game() {
    let endings = |keys: &str| {
        let engines = engine("a", "--fault last-bound") + &engine("b", "");
        let table =
            "[match]\nnodes = 1\ngames = 2\nmax_moves = 5\nresign = { movecount = 1, score = 850 }";
        Sandbox::with(&format!("seed = 1\n{engines}{table}\n{keys}")).run()["match"]["endings"]
            .clone()
    };
    assert_eq!(
        [endings(""), endings("rules.scores = 'last'")],
        [json!({ "move_cap": 2 }), json!({ "resign_adjudication": 2 })]
    );
}

#[test]
fn an_engine_that_knows_only_a_clock_plays_on_one() {
    let engines = engine("a", "--fault clock-only") + "load_timeout = 20\n" + &engine("b", "");
    let sandbox = Sandbox::with(&engines);
    sandbox.flagfall("match x.toml --tc 60+1 --games 2 --no-agreement --out out").ends(0);
    assert!(sandbox.games("out").iter().all(|game| game.tag("Termination") != "time forfeit"));
    assert_eq!(sandbox.recorded("game"), 2);
}
