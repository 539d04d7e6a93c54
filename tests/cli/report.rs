//! `flagfall report`, and the reports that a run leaves.

use std::io::Write;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_warns, engine};

/// Games without moves: White's losses, draws and wins.
fn games(white: &str, black: &str, results: [usize; 3]) -> String {
    let game = |(result, n): (&str, usize)| {
        format!("[White \"{white}\"]\n[Black \"{black}\"]\n[Result \"{result}\"]\n\n{result}\n\n")
            .repeat(n)
    };
    ["0-1", "1/2-1/2", "1-0"].into_iter().zip(results).map(game).collect()
}

fn with_file(name: &str, content: impl AsRef<[u8]>) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write(name, content);
    sandbox
}

fn report(pgn: &str, flags: &str) -> Value {
    with_file("g.pgn", pgn).flagfall(&format!("report g.pgn --json {flags}")).ends(0).json()
}

fn rows(csv: &str) -> impl Iterator<Item = Vec<&str>> {
    csv.lines().skip(1).map(|line| line.split(',').collect())
}

#[test]
fn ratings_agree_with_ordo() {
    for name in ["two.pgn", "six.pgn"] {
        let results =
            rows(include_str!("../fixtures/stats/rated_games.csv")).filter(|row| row[0] == name);
        let pgn: String = results
            .map(|row| games(row[1], row[2], [3, 4, 5].map(|i| row[i].parse().unwrap())))
            .collect();
        let ratings = &report(&pgn, "--anchor Ash")["ratings"];
        let expected: Vec<_> = rows(include_str!("../fixtures/stats/ratings.csv"))
            .filter(|row| row[0] == name)
            .collect();
        assert_eq!(ratings["players"].as_array().unwrap().len(), expected.len());
        for (row, player) in expected.iter().zip(ratings["players"].as_array().unwrap()) {
            let near =
                |column: usize, ours: &Value, scale: f64, absolute: f64, relative: f64| match row
                    [column]
                    .parse::<f64>()
                {
                    Ok(theirs) => assert!(
                        (scale * ours.as_f64().unwrap() - theirs).abs()
                            <= absolute + relative * theirs,
                        "{row:?} {column} {ours}"
                    ),
                    Err(_) => assert!(ours.is_null()),
                };
            assert_eq!(player["name"], row[3]);
            near(4, &player["rating"], 1.0, 0.1, 0.0);
            near(5, &player["err95"], 1.0, 0.0, 0.05);
            near(6, &player["cfs_next"], 100.0, 1.0, 0.0);
            (7..)
                .zip(["points", "games", "wins", "draws", "losses"])
                .for_each(|(column, key)| near(column, &player[key], 1.0, 0.0, 0.0));
            near(12, &ratings["white_advantage"], 1.0, 0.2, 0.0);
            near(13, &ratings["white_advantage_sd"], 1.0, 0.0, 0.05);
            near(14, &ratings["draw_rate"], 100.0, 0.05, 0.0);
            near(15, &ratings["draw_rate_sd"], 100.0, 0.0, 0.05);
        }
    }
}

#[test]
fn the_two_posted_tables_are_reproduced() {
    for (as_white, as_black, row, advantage, draws) in [
        (
            [47, 770, 116],
            [81, 769, 83],
            "1 new : 12.6 6.6 966.5 1866 51.8 100 197 1539 130",
            "13.36",
            "83.13%",
        ),
        (
            [377, 2081, 689],
            [448, 2081, 617],
            "1 new : 8.0 5.0 3218.0 6293 51.1 100 1137 4162 994",
            "26.85",
            "66.77%",
        ),
    ] {
        let pgn = games("new", "old", as_white) + &games("old", "new", as_black);
        let post = with_file("g.pgn", pgn)
            .flagfall("report g.pgn")
            .ends(0)
            .prints(advantage)
            .prints(draws)
            .stdout;
        let words = post.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            words
                .contains(&format!("# PLAYER : RATING ERROR POINTS PLAYED (%) CFS(%) W D L {row}")),
            "{post}"
        );
    }
}

#[test]
fn what_cannot_be_rated_is_explained() {
    let both_ways = |a, b| games(a, b, [1, 2, 3]) + &games(b, a, [2, 2, 1]);
    let pgn = both_ways("a", "b") + &both_ways("c", "d") + &games("perfect", "a", [0, 0, 5]);
    let ran = with_file("g.pgn", &pgn).flagfall("report g.pgn").ends(0);
    assert!(
        !ran.prints("perfect won every game")
            .prints("ratings from two pools cannot be compared")
            .stdout
            .contains("NaN")
    );

    for (results, advantage) in
        [([1, 2, 3], json!(null)), ([0, 9, 0], json!(null)), ([0, 0, 4], json!(null))]
    {
        assert_eq!(report(&games("a", "b", results), "")["ratings"]["white_advantage"], advantage);
    }
    let only_white_wins = report(&(games("a", "b", [0, 0, 2]) + &games("b", "a", [0, 0, 2])), "");
    assert_eq!(
        [
            &only_white_wins["ratings"]["players"][0]["rating"],
            &only_white_wins["ratings"]["white_advantage"]
        ],
        [&json!(0.0), &json!(null)]
    );
}

const PLAYED: &str = r#"[White "a"]
[Black "b"]
[Result "1-0"]

1. e4 {book} e5 {+0.10/10 1.0s, tl=9.000s, n=100, sd=12, nps=100} 2. Nf3 {-M4/20 3.0s, n=900,
nps=300, White wins by adjudication} 1-0

[White "a"]
[Black "b"]
[Result "*"]

1. d4 {book} *

[White "b"]
[Black "a"]
[Result "1-0"]
[Termination "time forfeit"]

{Options: x=1} 1. e4 {book, mb=+0,} e5 {d=30, sd=40, mt=1000, tl=5, s=700, n=700, pv=e5 Nf3,} 1-0
"#;

#[test]
fn pairs_speeds_and_endings_come_from_anyones_comments() {
    let summary = report(PLAYED, "--sprt 0,5");
    let (result, a) = (&summary["match"], &summary["play"]["engines"][0]);
    assert_eq!(
        [&result["pentanomial"], &result["forfeits"]],
        [&json!([0, 0, 1, 0, 0]), &json!([1, 0])]
    );
    assert_eq!(
        [
            &a["depth"],
            &a["nps"],
            &a["nodes"],
            &a["move_ms"],
            &summary["play"]["nps_ratios"][0]["ratio"]
        ],
        [25.0, 400.0, 800.0, 2000.0, 4.0]
    );
    assert_eq!(result["sprt"]["verdict"], "undecided");
    assert_warns(&summary, "1 game unfinished");

    assert_eq!(report(&PLAYED.replace('\n', "\r").replace(' ', "\u{a0}"), "--sprt 0,5"), summary);
    assert_eq!(report(&PLAYED.replace('\n', "\n\n    "), "--sprt 0,5"), summary);
    let untidy = format!("\u{feff}Here are my games:\r\n\r\n{}", PLAYED.replace('\n', "\r\n"));
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed
        .write_all(&untidy.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
        .unwrap();
    assert_eq!(
        with_file("g.gz", packed.finish().unwrap())
            .flagfall("report g.gz --json --sprt 0,5")
            .ends(0)
            .json(),
        summary
    );
}

#[test]
fn saved_benches_are_compared_as_single_runs() {
    let block = |(ms, nodes, nps)| {
        format!(
            "=====\r\nTotal time (ms) : {ms}\r\nNodes searched  : {nodes}\r\nNodes/second    : {nps}\r\n"
        )
    };
    let log = [
        (340_885, 6_739_868, "19772"),
        (340_840, 7_509_804, "22033"),
        (340_791, 7_852_699, "23042"),
    ]
    .map(block)
    .concat();
    with_file("b.log", &log)
        .flagfall("report b.log")
        .ends(0)
        .prints("+11.44%")
        .prints("+16.54%")
        .prints("without an error bar");
    with_file("b.log", block((9, 4333, "481444")))
        .flagfall("report b.log")
        .ends(0)
        .prints("481444");
    with_file("b.log", log.replace("22033", "2203"))
        .flagfall("report b.log")
        .ends(2)
        .says("line 6")
        .says("figures that agree");
    with_file("b.log", "Benchmark time 200 ms, 2173 nodes, 10919 nps")
        .flagfall("report b.log")
        .ends(2)
        .says("nor a finished bench");
}

fn run_in(sandbox: &Sandbox, out: &str, flags: &str) -> Value {
    sandbox.flagfall(&format!("run x.toml --out {out} --json {flags}")).ends(0).json()
}

fn experiment() -> Sandbox {
    let engines = engine("a", "--greedy --nps 120000") + &engine("b", "");
    Sandbox::with(&format!(
        "comment = 'see /home/ann/notes'\n{engines}[bench]\n[match]\ngames = 30\nnodes = 1\nmax_moves = 40"
    ))
}

#[test]
fn a_run_its_journal_and_its_pgn_tell_the_same() {
    let sandbox = experiment();
    let summary = run_in(&sandbox, "out", "");
    assert_eq!(sandbox.flagfall("report out --json").ends(0).json(), summary);
    for (format, file) in [
        ("text", "report.txt"),
        ("markdown", "report.md"),
        ("bbcode", "report.bbcode"),
        ("html", "report.html"),
        ("csv", "games.csv"),
        ("csv --samples", "bench.csv"),
    ] {
        let printed = sandbox.flagfall(&format!("report out --format {format}")).ends(0).stdout;
        assert_eq!(printed, sandbox.read(&format!("out/{file}")));
        assert!(
            !printed.contains("ann") && !printed.contains(&*sandbox.path("").to_string_lossy()),
            "{format}"
        );
    }
    let from_pgn = sandbox.flagfall("report out/games.pgn --json").ends(0).json();
    assert_eq!(from_pgn["ratings"], summary["ratings"]);
    for key in ["pentanomial", "elo", "endings", "forfeits"] {
        assert_eq!(from_pgn["match"][key], summary["match"][key]);
    }
    sandbox.flagfall("report out out/games.pgn").ends(2).says("counted twice");

    let post = sandbox.read("out/report.txt");
    let order = [
        "\nEngines ",
        "\nMatch ",
        "\nHardware ",
        "\nSpeed ",
        "\nTime control",
        "\nBook ",
        "\nTablebases",
        "\nAdjudication",
        "\nSoftware",
        "\nComments",
        "PLAYER",
        "\nElo ",
    ];
    assert!(order.map(|part| post.find(part).unwrap()).is_sorted());
}

#[test]
fn several_runs_are_pooled_and_their_differences_named() {
    let sandbox = experiment();
    run_in(&sandbox, "one", "");
    run_in(&sandbox, "two", "--resign 9,900");
    run_in(&sandbox, "deep", "--depth 3");
    run_in(&sandbox, "three", "--each option.Hash=1");
    assert_eq!(sandbox.flagfall("report one two --json").ends(0).json()["match"]["games"], 60);
    sandbox.flagfall("report one two").ends(0).prints("The runs differ in adjudication, so");
    sandbox.flagfall("report one deep").ends(0).prints("differ in time control").prints("b (deep)");
    run_in(&sandbox, "cut", "--plies 2");
    sandbox.write("x.toml", sandbox.read("x.toml") + "\nrules.first_increment = true");
    run_in(&sandbox, "ruled", "--each env.A=1");
    let pooled = sandbox.flagfall("report one cut ruled --json").ends(0).json();
    assert_warns(&pooled, "differ in the book's `plies`, `rules`");
    assert_eq!(pooled["ratings"]["players"].as_array().unwrap().len(), 4);
    sandbox.flagfall("report one three").ends(0).prints("a (three)");
}

#[test]
fn names_stay_text_in_every_format() {
    let name = "=1+1,[/code]<script>";
    let sandbox = with_file(
        "g.pgn",
        [(name, "b"), ("b", "c"), ("c", name)]
            .map(|(white, black)| games(white, black, [1, 1, 2]))
            .concat(),
    );
    let printed =
        |format| sandbox.flagfall(&format!("report g.pgn --format {format}")).ends(0).stdout;
    assert!(printed("csv").contains(&format!(",\"'{name}\",b,")));
    assert_eq!(
        printed("bbcode").matches("[/code]").count(),
        printed("bbcode").matches("[code]").count()
    );
    assert!(
        printed("html").matches("<script>").count() == 1
            && !printed("markdown").contains("<script")
    );
}

#[test]
fn copies_and_mixed_time_controls_are_warned_of() {
    let tags = "[White \"a\"]\n[Black \"b\"]\n[Result \"1-0\"]\n\n";

    let game = |control| {
        format!("[TimeControl \"{control}\"]\n{tags}{} 1-0\n\n", "Nf3 Nf6 Ng1 Ng8 ".repeat(6))
    };
    let summary = report(&(game("1+0") + &game("60+1")), "");
    assert_warns(&summary, "Left out: 1 game that would repeat");
    assert_warns(&summary, "among them 1+0, 60+1");
}

#[test]
fn every_bench_in_a_log_is_kept_and_only_like_is_compared_with_like() {
    let recorded = |case: &str| {
        std::fs::read_to_string(crate::sandbox::in_project(&format!(
            "tests/fixtures/engine-output/{case}.stdout"
        )))
        .unwrap()
    };
    let log = [
        "lc0-0.32.1/benchmark",
        "ethereal-12.00/bench",
        "ethereal-12.00/bench",
        "lc0-0.32.1/backendbench",
    ]
    .map(recorded)
    .concat();
    let engines =
        &with_file("b.log", log).flagfall("report b.log --json").ends(0).json()["bench"]["engines"];
    assert_eq!([0, 1, 2, 3].map(|i| &engines[i]["nps"]), [67, 3411, 3411, 305]);
    assert!(engines[2]["speedup"].is_f64() && engines[3]["speedup"].is_null());
}

#[test]
fn a_clean_sweep_comes_first_and_no_figure_is_impossible() {
    let others = games("a", "b", [1, 2, 3]) + &games("b", "a", [2, 2, 1]);
    let post = with_file("g.pgn", others + &games("best", "a", [0, 0, 8]))
        .flagfall("report g.pgn")
        .ends(0)
        .prints("1  best ")
        .stdout;
    assert!(
        post.starts_with("best won every game, so it comes first")
            && !post.contains("cannot all be rated")
    );
    let drawn =
        games("a", "b", [0, 9, 0]) + &games("b", "c", [0, 9, 0]) + &games("c", "a", [0, 9, 0]);
    let post =
        with_file("g.pgn", drawn).flagfall("report g.pgn").ends(0).prints("100.00%\n").stdout;
    assert!(!post.contains("-0.0"));
}

#[test]
fn a_benchs_speeds_agree_with_its_speed_ups_and_its_finding_leads_with_what_was_shown() {
    let sandbox = Sandbox::with(
        &(engine("slow", "")
            + &engine("near", "")
            + &engine("base", "")
            + "[bench]\nmax_rounds = 30"),
    );
    sandbox.run();
    // `slow` has its verdict early. Then the machine's pace halves, and `near` stays undecided.
    let journal = sandbox.read("out/journal.jsonl");
    let mut journal = journal[..journal.find("{\"bench_round").unwrap()].to_owned();
    for round in 0..30 {
        let pace = if round < 9 { 1e6 } else { 5e5 };
        let speeds = [(0, 0.8), (1, [1.1, 0.9, 1.02][round % 3]), (2, 1.0)].map(|(engine, ratio)| json!({ "engine": engine, "nps": pace * ratio, "nodes": 9, "time_ms": 900.0 }));
        journal += &format!(
            "{}\n",
            json!({ "bench_round": { "elapsed_ms": 1, "samples": speeds[usize::from(round >= 9)..] } })
        );
    }
    sandbox.write("out/journal.jsonl", journal);
    let engines = &sandbox.flagfall("report out --json").ends(0).json()["bench"]["engines"];
    assert_eq!([0, 1, 2].map(|engine| &engines[engine]["nps"]), [800_000, 1_020_000, 1_000_000]);
    sandbox
        .flagfall("report out")
        .ends(0)
        .prints("Against base: slow is slower; near is undecided.")
        .prints("Up to 30 rounds");
}

#[test]
fn a_tournaments_nps_ratio_shows_the_speeds_that_it_is_of_and_0_nps_is_no_speed() {
    let game = |white: &str, black: &str, nps: u32| {
        format!(
            "[White \"{white}\"]\n[Black \"{black}\"]\n[Result \"1-0\"]\n\n1. e4 {{+0.1/9 0.012s, n=4556, nps={nps}}} 1-0\n\n"
        )
    };
    assert_eq!(
        report(&(game("a", "b", 0) + &game("a", "b", 500)), "")["play"]["engines"][0]["nps"],
        500.0
    );
    let engines = engine("a", "--nps 120000") + &engine("b", "") + &engine("c", "");
    Sandbox::with(&engines)
        .full_report("match x.toml --nodes 1 --games 2 --max-moves 5", 0)
        .prints("from 120000 and 100000 in their games with each other");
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
