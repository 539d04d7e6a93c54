//! What a harness costs: the same games under flagfall and under any peer on `PATH`.
//!
//! Run with `cargo bench --bench overhead`, and `-- WORD` for only the cases that have that word in
//! their name. Linux only.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

#[path = "../cost/mod.rs"]
mod cost;
mod engine;

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use cost::{Cost, cpu_seconds, finish};
use shakmaty::fen::Fen;
use shakmaty::{Chess, EnPassantMode, Position};

const FLAGFALL: &str = env!("CARGO_BIN_EXE_flagfall");

#[derive(Clone, Copy, PartialEq)]
enum Grammar {
    Native,
    Fastchess,
    Cutechess,
}

struct Harness {
    name: &'static str,
    command: Vec<PathBuf>,
    grammar: Grammar,
}

struct Case {
    name: &'static str,
    /// `None` is Stockfish.
    info_lines: Option<u64>,
    concurrency: u32,
    games: u32,
    tc: &'static str,
    /// The harnesses take turns, and the run of middling speed stands for each.
    turns: u32,
}

impl Case {
    fn arguments(&self, grammar: Grammar) -> Vec<String> {
        let Self { concurrency, games, tc, .. } = self;
        let mut words = Vec::new();
        for (name, seed) in [("A", 1), ("B", 2)] {
            let program = self.info_lines.map_or_else(
                || which::which("stockfish").unwrap(),
                |_| std::env::current_exe().unwrap(),
            );
            let mut keys = vec![format!("name={name}"), format!("cmd={}", program.display())];
            let arg = if grammar == Grammar::Fastchess { "args" } else { "arg" };
            keys.push(
                self.info_lines
                    .map_or("nodes=1000".into(), |lines| format!("{arg}=engine,{seed},{lines}")),
            );
            words.extend(match grammar {
                Grammar::Native => vec!["--engine".into(), keys.join(" ")],
                _ => [vec!["-engine".into()], keys].concat(),
            });
        }
        let common = format!(
            "-each proto=uci tc={tc} -rounds {} -games 2 -repeat -concurrency {concurrency} -openings file=../book.epd format=epd",
            games / 2
        );
        let rest = match grammar {
            Grammar::Native => format!(
                "--games {games} --concurrency {concurrency} --book ../book.epd --order sequential --max-forfeits 1 --out . {}",
                if *tc == "inf" { String::new() } else { format!("--tc {tc}") }
            ),
            Grammar::Fastchess => format!("{common} -force-concurrency -pgnout file=games.pgn"),
            Grammar::Cutechess => format!("{common} -pgnout games.pgn"),
        };
        words.into_iter().chain(rest.split_whitespace().map(String::from)).collect()
    }

    /// Its cost, and its PGN.
    fn play(&self, harness: &Harness, folder: &Path) -> (Cost, String) {
        let place = tempfile::tempdir_in(folder).unwrap();
        let mut command = Command::new(&harness.command[0]);
        command
            .args(&harness.command[1..])
            .args(self.arguments(harness.grammar))
            .current_dir(&place);
        let cost = finish(command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
        (cost, fs::read_to_string(place.path().join("games.pgn")).unwrap())
    }

    fn compare(&self, harnesses: &[Harness], folder: &Path) {
        // cutechess-cli takes seconds over each game of a talkative engine.
        let is_slow =
            |harness: &Harness| harness.name == "cutechess-cli" && self.info_lines > Some(1);
        let harnesses: Vec<_> = harnesses.iter().filter(|harness| !is_slow(harness)).collect();
        let mut runs: Vec<Vec<_>> = harnesses.iter().map(|_| Vec::new()).collect();
        for _ in 0..self.turns {
            harnesses
                .iter()
                .zip(&mut runs)
                .for_each(|(harness, runs)| runs.push(self.play(harness, folder)));
        }
        println!("\n{}, {} games", self.name, self.games);
        for (harness, mut runs) in harnesses.iter().zip(runs) {
            runs.sort_by(|(a, _), (b, _)| a.seconds.total_cmp(&b.seconds));
            let (Cost { seconds, cpu_seconds, peak_mb }, pgn) = &runs[runs.len() / 2];
            let counts = pgn.lines().filter_map(|line| {
                line.strip_prefix("[PlyCount \"")?.trim_end_matches("\"]").parse::<u32>().ok()
            });
            let moves: u32 = counts.sum();
            println!(
                "  {:20} {:7.1} games/s {:7.1} us of CPU a move {peak_mb:6.1} MB {moves:8} moves {:4} lost on time",
                harness.name,
                f64::from(self.games) / seconds,
                1e6 * cpu_seconds / f64::from(moves),
                pgn.matches("time forfeit").count()
            );
        }
    }
}

/// One write and blocking reads for each move, with no chess at all.
fn floor(lines: u64) {
    let start = |seed| {
        let mut engine = Command::new(std::env::current_exe().unwrap());
        let mut child = engine
            .arg(format!("engine,{seed},{lines}"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        (child.stdin.take().unwrap(), BufReader::new(child.stdout.take().unwrap()), child)
    };
    let (mut engines, mut position, mut line) = ([1, 2].map(start), String::new(), String::new());
    let (began, cpu_before, moves) = (Instant::now(), cpu_seconds(std::process::id()), 200_000);
    for ply in 0..moves {
        if ply % 330 == 0 || line.contains("0000") {
            position = "position startpos moves".into();
        }
        let (input, output, _) = &mut engines[ply % 2];
        input
            .write_all(
                format!("{position}\ngo wtime 60000 btime 60000 winc 1000 binc 1000\n").as_bytes(),
            )
            .unwrap();
        line.clear();
        while !line.starts_with("bestmove") {
            line.clear();
            output.read_line(&mut line).unwrap();
        }
        position += line["bestmove".len()..].trim_end();
    }
    let [wall, cpu] = [began.elapsed().as_secs_f64(), cpu_seconds(std::process::id()) - cpu_before]
        .map(|total| 1e6 * total / moves as f64);
    println!("floor, {lines:2} info lines: {cpu:.1} us of CPU a move, {wall:.1} us in all");
    for (input, _, mut child) in engines {
        drop(input);
        child.wait().unwrap();
    }
}

/// 2,000 positions after eight random plies.
fn book() -> String {
    let opening = |salt| {
        let end = (0..8).try_fold(Chess::new(), |position, _| {
            position.clone().play(engine::choose(&position, salt)?).ok()
        })?;
        // cutechess-cli drops a FEN's counters, so they are left out for all.
        let fen = Fen::from_position(&end, EnPassantMode::Legal).to_string();
        (!end.is_game_over()).then(|| fen.split(' ').take(4).collect::<Vec<_>>().join(" ") + "\n")
    };
    (0..).filter_map(opening).take(2000).collect()
}

fn main() {
    let word = std::env::args().nth(1).filter(|word| word != "--bench").unwrap_or_default();
    if let ["engine", seed, lines] = word.split(',').collect::<Vec<_>>()[..] {
        return engine::serve(seed.parse().unwrap(), lines.parse().unwrap());
    }
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("book.epd"), book()).unwrap();

    let ours = |name, command: &str, grammar| {
        Some(Harness { name, command: vec![FLAGFALL.into(), command.into()], grammar })
    };
    let peer =
        |name, grammar| Some(Harness { name, command: vec![which::which(name).ok()?], grammar });
    let harnesses = [
        ours("flagfall match", "match", Grammar::Native),
        ours("flagfall fastchess", "fastchess", Grammar::Fastchess),
        peer("fastchess", Grammar::Fastchess),
        peer("cutechess-cli", Grammar::Cutechess),
    ];
    let harnesses: Vec<_> = harnesses.into_iter().flatten().collect();
    if "floor".contains(&word) {
        [1, 30].into_iter().for_each(floor);
    }
    let case = |name, info_lines, concurrency, games, tc, turns| Case {
        name,
        info_lines,
        concurrency,
        games,
        tc,
        turns,
    };
    let cases = [
        case("1 info line, concurrency 2", Some(1), 2, 400, "60+1", 3),
        case("30 info lines, concurrency 2", Some(30), 2, 200, "60+1", 3),
        case("1 info line, concurrency 64", Some(1), 64, 512, "60+1", 3),
        case("1 info line, concurrency 64, long", Some(1), 64, 4000, "60+1", 1),
        case("30 info lines, 0.2+0.002, concurrency 2", Some(30), 2, 2000, "0.2+0.002", 1),
        case("Stockfish at 1000 nodes, concurrency 2", None, 2, 200, "inf", 1),
    ];
    let can_run = |case: &&Case| case.info_lines.is_some() || which::which("stockfish").is_ok();
    cases
        .iter()
        .filter(|case| case.name.contains(&word))
        .filter(can_run)
        .for_each(|case| case.compare(&harnesses, folder.path()));
}
