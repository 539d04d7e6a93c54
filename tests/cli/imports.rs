//! Files as other tools write them: every figure is read whole, and every game is accounted for.

use std::io::Write;

use serde_json::{Value, json};

use crate::sandbox::{Ran, Sandbox, assert_warns, engine, in_project};

fn on_case(command: &str, name: &str) -> Ran {
    Sandbox::new()
        .flagfall(&format!("{command} '{}'", in_project(&format!("tests/fixtures/cases/{name}"))))
}

fn report(name: &str) -> Value {
    on_case("report --json", name).ends(0).json()
}

fn report_of(text: &str) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("file", text);
    sandbox.flagfall("report file --json").ends(0).json()
}

fn results(summary: &Value) -> [&Value; 3] {
    ["wins", "draws", "losses"].map(|key| &summary["match"][key])
}

#[test]
fn each_tools_comments_give_depth_time_and_nodes() {
    for (name, depth, move_ms, nodes, nps) in [
        ("tcec-units", 30.0, 1e5, Some(2e9), Some(2e7)),
        ("tcec-book-moves", 30.0, 2e4, Some(1e8), Some(5e6)),
        ("comments-arena", 14.0, 3000.0, None, None),
        ("comments-c-chess-cli", 14.0, 200.0, None, None),
        ("comments-fastchess-2023", 14.0, 200.0, Some(4e5), Some(2e6)),
        ("comments-openbench-2024", 14.0, 200.0, Some(4e5), Some(2e6)),
    ] {
        let alpha = &report(&format!("{name}.pgn"))["play"]["engines"][0];
        let read =
            ["depth", "move_ms", "nodes", "nps"].map(|key| alpha[key].as_f64().map(f64::round));
        assert_eq!(read, [Some(depth), Some(move_ms), nodes, nps], "{name}");
    }
    assert_eq!(report("tcec-book-moves.pgn")["match"]["pentanomial"], json!([0, 0, 0, 1, 0]));
}

const TAGS: &str = "[White \"a\"]\n[Black \"b\"]\n[Result \"1-0\"]\n\n";

#[test]
fn an_unknown_style_of_comment_draws_a_note() {
    assert_warns(
        &report_of(&format!("{TAGS}1. e4 {{e:31|p:14}} e5 {{e:2|p:12}} 1-0")),
        "unknown style (in file, line 1)",
    );
}

#[test]
fn the_endings_add_up_to_the_games() {
    assert_eq!(
        report("endings.pgn")["match"]["endings"],
        json!({ "checkmate": 2, "repetition": 1, "resign_adjudication": 1 })
    );
    assert_eq!(report_of(&format!("{TAGS}1. e4 1-0"))["match"]["endings"], json!({ "unknown": 1 }));
}

#[test]
fn a_game_needs_only_players_and_a_result() {
    let stub = report("stub-game.pgn");
    assert_eq!(
        (results(&stub), &stub["play"]["left_out"]),
        ([&json!(2), &json!(2), &json!(0)], &json!(1))
    );
    assert_warns(&stub, "stub-game.pgn, line 31");
    assert_eq!(report_of(&TAGS.repeat(3))["match"]["wins"], 3);
    let torn = report_of(&format!("{TAGS}1. e4 {{+0.3/{TAGS}1. d4 {{book}} 1-0\n\n1. c4 0-1"));
    assert_eq!([&torn["match"]["wins"], &torn["play"]["left_out"]], [2, 1]);
    assert_warns(&torn, "1 game cut short");
    assert_eq!(results(&report("lc0-selfplay.pgn")), [55, 120, 25]);
}

#[test]
fn every_common_packing_is_read() {
    for name in ["openbench.pgn.bz2", "openbench.pgn.tar", "openbench.pgn.xz"] {
        assert_eq!(results(&report(name)), [1, 1, 0], "{name}");
    }
    let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for member in ["a.pgn", "b/c.PGN", "notes.txt"] {
        zip.start_file(member, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(TAGS.as_bytes()).unwrap();
    }
    let sandbox = Sandbox::new();
    sandbox.write("all.zip", zip.finish().unwrap().get_ref());
    let summary = sandbox.flagfall("report all.zip --json").ends(0).json();
    assert_eq!(summary["match"]["wins"], 2);
    assert_warns(&summary, "passed over 1 file");
}

#[test]
fn a_speed_is_read_with_its_unit_from_an_engine_and_from_a_log() {
    for said in ["Nodes:3000k,NPS:1500k", "Nodes:3M,NPS:1.5M"] {
        assert_eq!(report_of(said)["bench"]["engines"][0]["nps"], 1_500_000);
        let sandbox =
            Sandbox::with(&(engine("a", &format!("--says {said}")) + "[bench]\nrounds = 1"));
        assert_eq!(sandbox.run()["bench"]["engines"][0]["nps"], 1_500_000);
    }
    assert_eq!(report("bold-row.log")["bench"]["engines"][0]["batch_size"], 64);
}

#[test]
fn a_result_that_a_log_holds_and_the_report_does_not_is_counted() {
    let block = "Total time (ms) : 1000\nNodes searched  : 500\nNodes/second    : 500\n";
    for log in [
        "900 nodes 450 nps\n900 nodes 455 nps".into(),
        format!("{block}900 nodes 450 nps"),
        format!("{block}Benchmark time 200 ms, 2173 nodes, 10919 nps"),
    ] {
        assert_warns(&report_of(&log), "left out 1 result");
    }
}

#[test]
fn a_books_oddities_are_read_or_named() {
    let odds = on_case("book check", "rook-odds.epd").ends(0).prints("2 openings");
    assert_eq!(odds.stderr.matches("without their rooks").count(), 1);
    on_case("book check", "stale-castling.epd").ends(2).says("rook is missing");
    on_case("book check", "nul-byte.epd").ends(2).says("NUL byte");
    let sandbox = Sandbox::new();
    sandbox.write("b.pgn", "[FEN \"4k3/p7/8/8/8/8/P7/4K3 b - - 0 9\r\"]\n\n9... a5 *\n");
    sandbox.flagfall("book check b.pgn").ends(0).prints("1 opening");
}

/// Games without moves, in which White loses, draws and wins so often.
fn games_of(white: &str, black: &str, results: [usize; 3]) -> String {
    let game = |result| {
        format!("[White \"{white}\"]\n[Black \"{black}\"]\n[Result \"{result}\"]\n\n{result}\n\n")
    };
    ["0-1", "1/2-1/2", "1-0"]
        .into_iter()
        .zip(results)
        .map(|(result, n)| game(result).repeat(n))
        .collect()
}

#[test]
fn whites_advantage_is_not_taken_for_strength() {
    let (sandbox, with_white) = (Sandbox::new(), games_of("x", "y", [225, 180, 495]));
    let uneven = with_white.clone() + &games_of("y", "x", [25, 20, 55]);
    let result = &report_of(&uneven)["match"];
    assert_eq!(
        [&result["elo"], &result["games_as_white"], &result["games"]],
        [&json!(0.0), &json!(900), &json!(1000)]
    );
    // The error is that of 360 games, and not of 1,000.
    assert!((32.0..33.0).contains(&result["elo_err95"].as_f64().unwrap()), "{result}");
    sandbox.write("uneven.pgn", uneven);
    sandbox
        .flagfall("report uneven.pgn --sprt 0,20")
        .ends(0)
        .prints("White in 900 of 1000 games")
        .prints("undecided");
    for (as_black, share) in [(0, "every game"), (1, "900 of 901 games")] {
        sandbox.write("white.pgn", with_white.clone() + &games_of("y", "x", [as_black, 0, 0]));
        let ran = sandbox.flagfall("report white.pgn --sprt 0,20").ends(0);
        let ran = ran.prints(&format!("It had White in {share}, so")).prints("x scores +108 Elo");
        assert!(!ran.stdout.contains("is stronger") && !ran.stdout.contains("passes"));
    }
    let gauntlet = ["a", "b", "c"].map(|other| games_of("x", other, [10, 40, 50]));
    sandbox.write("gauntlet.pgn", gauntlet.concat());
    let post = sandbox.flagfall("report gauntlet.pgn --format discord").ends(0);
    post.prints("cannot tell that from White's advantage");
}

#[test]
fn saved_speeds_are_in_the_order_of_the_sentence_and_other_threads_draw_a_warning() {
    let sandbox = Sandbox::new();
    for (file, threads, nps) in [("a.log", 1, 1000), ("b.log", 16, 9000)] {
        let totals = format!("Total nodes searched : {nps}\nTotal search time [s] : 1");
        sandbox.write(file, format!("Thread count : {threads}\n{totals}\nNodes/second : {nps}\n"));
    }
    let ran = sandbox.flagfall("report a.log b.log").ends(0).prints("b.log measured +800.0%");
    ran.prints("9000 against 1000").prints("different numbers of threads: 1, 16");
}

#[test]
fn several_anchors_each_keep_their_rating() {
    let sandbox = Sandbox::new();
    let meetings = ["ant", "cat"]
        .map(|other| games_of("dev", other, [5; 3]) + &games_of(other, "dev", [5; 3]));
    sandbox.write("g.pgn", meetings.concat());
    let report = |flags: &str| sandbox.flagfall(&format!("report g.pgn --json {flags}"));
    let answer = sandbox.flagfall("report g.pgn --anchor ant=2100 --anchor cat=2300").ends(0);
    answer.prints("The ratings of ant and cat were given");
    let summary = report("--anchor ant=2100 --anchor cat=2300").ends(0).json();
    let players = summary["ratings"]["players"].as_array().unwrap().iter();
    assert_eq!(
        Vec::from_iter(players.map(|it| it["rating"].as_f64().unwrap().round())),
        [2300.0, 2200.0, 2100.0]
    );
    report("--anchor ant --anchor cat=2300").ends(2).says("each needs its rating");
    report("--anchor ant=1 --anchor ant=2").ends(2).says("an anchor twice");
}

#[test]
fn a_book_move_that_is_marked_as_a_search_is_none() {
    let moves = "1. e4 {+0.00/1 0s} e5 {+0.00/1 0s} 2. f4 {(d4) +0.10/24 9s} d5 {+0.00/1 0s} 3. d3 {+0.2/26 11s} 1-0";
    let means = &report_of(&format!("{TAGS}{moves}"))["play"]["engines"];
    assert_eq!(
        [&means[0]["depth"], &means[0]["move_ms"], &means[1]["depth"]],
        [&json!(25.0), &json!(1e4), &Value::Null]
    );
}

#[test]
fn each_speedtest_of_a_log_is_a_result_even_in_colour() {
    let block = |nps: u64| {
        format!(
            "Thread count : 2\nTotal nodes searched   : {}\nTotal search time [s]  : 10\nNodes/second   : \x1b[1;32m{nps}\x1b[0m\n\n",
            10 * nps
        )
    };
    let summary = report_of(&[500_000, 700_000, 600_000].map(block).concat());
    let speeds = summary["bench"]["engines"].as_array().unwrap().iter().map(|it| it["nps"].clone());
    assert_eq!(Vec::from_iter(speeds), [500_000, 700_000, 600_000]);
}

#[test]
fn an_archive_with_a_wrong_checksum_is_refused() {
    let (sandbox, games) = (Sandbox::new(), games_of("x", "y", [9; 3]));
    let mut zstd = zstd::Encoder::new(Vec::new(), 1).unwrap();
    zstd.include_checksum(true).unwrap();
    zstd.write_all(games.as_bytes()).unwrap();
    let mut tar =
        tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast()));
    let mut header = tar::Header::new_ustar();
    header.set_size(games.len() as u64);
    tar.append_data(&mut header, "g.pgn", games.as_bytes()).unwrap();
    let tar = tar.into_inner().unwrap().finish().unwrap();
    for (name, mut bytes, from_end) in
        [("g.pgn.zst", zstd.finish().unwrap(), 1), ("g.tar.gz", tar, 6)]
    {
        sandbox.write(name, &bytes);
        assert_eq!(
            sandbox.flagfall(&format!("report {name} --json")).ends(0).json()["match"]["games"],
            27
        );
        let place = bytes.len() - from_end;
        bytes[place] ^= 1;
        sandbox.write(name, &bytes);
        sandbox.flagfall(&format!("report {name}")).ends(2).says("checksum");
    }
}
