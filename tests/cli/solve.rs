//! `flagfall solve`, mostly with an engine that is told what to answer.

use std::io::Write;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_warns, engine, eventually};

const START: &str = "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -";
const PUZZLES: &str = "PuzzleId,FEN,Moves,Rating,RatingDeviation,Popularity,NbPlays,Themes
mate,6k1/5ppp/8/8/8/8/8/RR4K1 b - - 0 1,g8h8 a1a8,900,80,90,100,mate short
line,4k3/8/8/8/8/8/8/R3K3 b - - 0 1,e8d8 a1a7 d8c8 e1e2,1510,80,90,100,quiet short
";

/// An engine that looks up each `position` line in `answers`, which are cases of a shell's `case`.
fn answering(sandbox: &Sandbox, name: &str, answers: &str) {
    let script = format!(
        "#!/bin/sh\nwhile read -r line; do case $line in\n uci) echo uciok;;\n isready) echo readyok;;\n \
         quit) exit;;\n position*) position=$line;;\n go*) case $position in\n *startpos*) echo bestmove e2e4;;\n \
         {answers}\n esac;;\nesac; done\n"
    );
    sandbox.write(name, script);
    std::fs::set_permissions(sandbox.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
}

/// The initial position at so many move numbers, from 1. `best` gives each one's operations.
fn suite(positions: u32, best: impl Fn(u32) -> &'static str) -> String {
    (1..=positions).map(|n| format!("{START} 0 {n} {}; id \"p{n}\";\n", best(n))).collect()
}

fn solve(sandbox: &Sandbox, rest: &str) -> Value {
    sandbox.flagfall(&format!("solve {rest} --out out --json")).ends(0).json()["solve"].take()
}

fn kings_and_queens(positions: u32, best: impl Fn(u32) -> &'static str) -> Sandbox {
    let sandbox = Sandbox::new();
    answering(&sandbox, "king", "*) echo bestmove e2e4;;");
    answering(&sandbox, "queen", "*) echo bestmove d2d4;;");
    sandbox.write("s.epd", suite(positions, best));
    sandbox
}

#[test]
fn two_engines_get_a_paired_difference_and_the_positions_on_which_they_differ() {
    let best = |n| match n {
        1..=12 => "bm e4",
        13..=14 => "am e2e4",
        15..=34 => "bm e4 d4",
        _ => "bm c4",
    };
    let sandbox = kings_and_queens(40, best);
    let found = solve(&sandbox, "s.epd --engine ./king --engine ./queen --depth 1 --require-pass");
    let [king, queen] = [0, 1].map(|engine| &found["engines"][engine]);
    assert_eq!([&found["positions"], &king["solved"], &queen["solved"]], [40, 32, 22]);
    assert_eq!([&king["difference"], &queen["difference"]], [&json!(0.25), &Value::Null]);
    let ends = [0, 1].map(|end| format!("{:.4}", king["difference_ci"][end].as_f64().unwrap()));
    assert_eq!(ends, ["0.0534", "0.4228"]);
    assert_eq!(found["differing"].as_array().unwrap().len(), 14);
    assert_eq!(found["differing"][12]["solution"], "not e4");
    sandbox.flagfall("history .").ends(0).prints("32 and 22 of 40 solved");

    assert_eq!(sandbox.read("out/report.html").matches("class=\"board\"").count(), 14);
    assert_eq!(
        sandbox.flagfall("report out --format csv").ends(0).stdout,
        sandbox.read("out/solve.csv")
    );
    assert_eq!(sandbox.read("out/solve.csv").lines().count(), 81);
    for post in ["discord.txt", "report.md", "report.bbcode", "report.txt"] {
        let text = sandbox.read(&format!("out/{post}"));
        assert!(text.contains("king solves more: +25%") && !text.contains("Elo"), "{text}");
    }
}

#[test]
fn a_small_suite_is_called_too_small_and_does_not_pass() {
    let sandbox = kings_and_queens(24, |n| if n <= 3 { "bm e4" } else { "bm e4 d4" });
    let line =
        "solve s.epd --engine ./queen --engine ./king --baseline queen --nodes 1 --require-pass";
    sandbox.flagfall(line).ends(3).prints("too small to tell them apart").prints("+12");
}

#[test]
fn a_puzzle_needs_its_whole_line_or_any_mate() {
    let sandbox = Sandbox::new();
    let answers = |mate, second| {
        format!(
            "*g8h8) echo bestmove {mate};;\n *e8d8) echo bestmove a1a7;;\n *d8c8) echo bestmove {second};;"
        )
    };
    answering(&sandbox, "right", &answers("b1b8", "e1e2"));
    answering(&sandbox, "wrong", &answers("b1b7", "e1d2"));
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(PUZZLES.as_bytes()).unwrap();
    sandbox.write("p.csv.gz", packed.finish().unwrap());
    let found = solve(&sandbox, "p.csv.gz --engine ./right --engine ./wrong --nodes 1");
    assert_eq!(found["differing"][0]["played"], json!(["Rb8#", "Rb7"]));
    assert_eq!(found["differing"][1]["played"], json!(["Ra7 Kc8 Ke2", "Ra7 Kc8 Kd2"]));
    let group =
        |group: &Value| format!("{} {} {}", group["name"], group["positions"], group["solved"]);
    assert_eq!(group(&found["themes"][2]), "\"short\" 2 [2,0]");
    assert_eq!(group(&found["ratings"][1]), "\"1400 to 1599\" 1 [1,0]");
}

#[test]
fn a_solution_counts_from_when_it_stayed_however_much_is_printed() {
    let sandbox = Sandbox::new();
    let lines = "*) echo info nodes 10 time 1 pv e2e4; echo info nodes 20 time 2 pv a2a3
        echo info nodes 30 time 3 multipv 1 pv d2d4; echo info nodes 35 multipv 2 pv a2a3
        echo info string pv a2a3; yes info nodes 40 time 4 pv e2e4 | head -n 9000; echo bestmove e2e4;;";
    answering(&sandbox, "fickle", lines);
    sandbox.write("s.epd", suite(1, |_| "bm e4 d4; c0 \"d4=10, e4=7\""));
    let found = &solve(&sandbox, "s.epd --engine ./fickle --depth 5")["engines"][0];
    assert_eq!([&found["median_nodes"], &found["median_ms"]], [30.0, 3.0]);
    assert_eq!([&found["points"], &found["max_points"]], [7, 10]);
}

#[test]
fn damaged_lines_are_named_and_an_engines_faults_are_results() {
    let sandbox = Sandbox::new();
    answering(
        &sandbox,
        "shaky",
        "*' 2') exit 9;;\n *' 3') echo bestmove e2e5;;\n *' 4') ;;\n *) echo bestmove e2e4;;",
    );
    sandbox.write("s.epd", suite(6, |n| if n == 5 { "bm Qh5" } else { "bm e4" }));
    let ran =
        sandbox.flagfall("solve s.epd --engine ./shaky --depth 1 --watchdog 2 --out out --json");
    let summary = ran.ends(0).json();
    let (found, own) = (&summary["solve"], &summary["solve"]["engines"][0]);
    assert_eq!([&found["positions"], &own["solved"], &own["faults"]], [5, 2, 3]);
    assert_warns(&summary, "line 5 (in `bm`: `Qh5` is not a legal move there)");
    assert_warns(&summary, "shaky gave no move in 3 positions");
    assert!(sandbox.read("out/logs/fault-line-3-shaky.log").contains("illegal move `e2e5`"));

    answering(&sandbox, "broken", "*) exit 9;;");
    sandbox.write("s.epd", suite(30, |_| "bm e4"));
    sandbox
        .flagfall("solve s.epd --engine ./broken --depth 1")
        .ends(1)
        .says("10 positions in a row");
}

#[test]
fn a_killed_run_resumes_without_its_file_and_ends_as_an_unbroken_one() {
    let engines = engine("a", "--think 15") + &engine("b", "--think 15 --seed 2");
    let sandbox = Sandbox::with(&format!(
        "seed = 3\n[solve]\nsuite = 's.epd'\nnodes = 9\npositions = 70\n{engines}"
    ));
    sandbox.write(
        "s.epd",
        suite(200, |n| if n % 2 == 0 { "am a3 b3 c3 d3 e3" } else { "am Nf3 Nc3 h3 h4" }),
    );
    sandbox.flagfall("solve s.epd x.toml --concurrency 3 --out whole").ends(0);
    assert!(sandbox.heard("a").iter().filter(|line| line.starts_with("started")).count() <= 5);

    let mut child = sandbox.spawn("run x.toml --out out");
    eventually("some attempts", || sandbox.recorded("attempt") >= 5);
    child.kill().and_then(|()| child.wait()).unwrap();
    std::fs::remove_file(sandbox.path("s.epd")).unwrap();
    sandbox.flagfall("resume out --concurrency 2").ends(0);
    assert_eq!(sandbox.recorded("attempt"), 140);
    assert_eq!(sandbox.read("out/solve.csv"), sandbox.read("whole/solve.csv"));
    assert!(
        sandbox.read("out/report.txt").contains("a sample of its 200 positions, drawn by seed 3")
    );
}

#[test]
fn what_cannot_be_solved_is_refused_before_a_folder_is_made() {
    let sandbox = kings_and_queens(1, |_| "id x");
    sandbox.flagfall("solve s.epd --engine ./king").ends(2).says("neither `bm` nor `am`");
    sandbox.flagfall("solve no.epd --engine ./king").ends(2).says("check the path");
    sandbox.flagfall("solve s.epd --engine 'cmd=./king tc=1+1'").ends(2).says("has no clock");
    sandbox
        .flagfall("solve s.epd --engine ./king --positions 100001")
        .ends(2)
        .says("limit of 100000");
    assert!(!sandbox.path("runs").exists());
}

#[test]
#[ignore = "needs stockfish"]
fn stockfish_finds_the_mates_and_gives_the_same_on_any_number_of_slots() {
    let sandbox = Sandbox::new();
    sandbox.write("p.csv", PUZZLES);
    let rows = |slots: u32| {
        let line = format!(
            "solve p.csv --engine 'cmd=stockfish depth=2,8' --concurrency {slots} --out {slots}"
        );
        sandbox.flagfall(&line).ends(0);
        let table = sandbox.read(&format!("{slots}/solve.csv"));
        Vec::from_iter(table.lines().map(|row| row.rsplit_once(',').unwrap().0.to_owned()))
    };
    let alone = rows(1);
    assert!(
        alone[2].starts_with("mate,stockfish depth=8,") && alone[2].contains(",2,900,1,"),
        "{alone:?}"
    );
    assert_eq!(rows(3), alone);
}
