//! What an answer costs with a real Stockfish, which must be on `PATH`. Linux only.
//!
//! `cargo bench --bench machine_time -- signal [NODES [GAMES]]` compares books, adjudication and concurrency.
//! `cargo bench --bench machine_time -- spsa [GAMES]` compares the default steps with fishtest's.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

use std::process::{Command, Stdio};
use std::time::Instant;

use serde_json::Value;

/// The CPU time of all the processes that have ended, which the kernel gives in hundredths of a second.
fn cpu_seconds() -> f64 {
    let facts = std::fs::read_to_string("/proc/self/stat").unwrap();
    let after_name = facts.rsplit(')').next().unwrap().split_whitespace();
    after_name.skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap() / 100.0).sum()
}

/// The summary of this experiment, and the seconds that it took.
fn run(experiment: &str) -> (Value, f64) {
    let folder = tempfile::tempdir().unwrap();
    let file = format!("seed = 1\nagreement.enabled = false\neach.cmd = 'stockfish'\n{experiment}");
    std::fs::write(folder.path().join("x.toml"), file).unwrap();
    let (began, mut flagfall) = (Instant::now(), Command::new(env!("CARGO_BIN_EXE_flagfall")));
    let ran = flagfall
        .args(["run", "x.toml", "--json"])
        .current_dir(&folder)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert!(ran.status.success(), "{}", String::from_utf8_lossy(&ran.stderr));
    (serde_json::from_slice(&ran.stdout).unwrap(), began.elapsed().as_secs_f64())
}

fn number(figure: &Value) -> f64 {
    figure.as_f64().unwrap_or(f64::NAN)
}

/// The signal is the square of the z-score. The games that any test needs are in inverse proportion to it.
fn signal(nodes: u64, games: u64) {
    let (book, adjudicate) = ("book.name = 'unbalanced-large'", "adjudicate = 'openbench'");
    let both = format!("{book}\n{adjudicate}");
    println!("{nodes} nodes against {}", nodes / 2);
    for (label, concurrency, keys, games) in [
        ("defaults", "2", "", games),
        ("book", "2", book, games),
        ("adjudication", "2", adjudicate, games),
        ("both", "2", &both, games),
        ("both, with `fast`", "2", &both.replace("openbench", "fast"), games),
        ("concurrency 1", "1", &both, games / 5),
        ("concurrency auto", "'auto'", &both, games / 5),
    ] {
        let cpu_before = cpu_seconds();
        let engines = format!("[[engine]]\nnodes = {nodes}\n[[engine]]\nnodes = {}", nodes / 2);
        let (summary, seconds) = run(&format!(
            "{engines}\n[match]\ngames = {games}\nconcurrency = {concurrency}\n{keys}"
        ));
        let [games, draws, elo, nelo, error] = ["games", "draws", "elo", "nelo", "nelo_err95"]
            .map(|key| number(&summary["match"][key]));
        let (signal, cpu) = ((1.96 * nelo / error).powi(2), cpu_seconds() - cpu_before);
        println!(
            "{label}: {games} games in {seconds:.0} s and {cpu:.0} CPU s, {:.0}% drawn, Elo {elo:.0}, nElo {nelo:.0} +/- {error:.0}, signal {:.2} a second and {:.3} a CPU second",
            100.0 * draws / games,
            signal / seconds,
            signal / cpu
        );
    }
}

/// Each option's name, range and detuned value.
const DETUNED: [(&str, u32, u32, u32); 3] =
    [("Slow Mover", 10, 200, 20), ("MultiPV", 1, 12, 8), ("Skill Level", 0, 20, 12)];

fn spsa(games: u64) {
    // With `nodestime` Stockfish spends nodes as it would spend time, whatever else the machine is doing.
    let conditions = "each.options = { nodestime = 50, Hash = 1, 'Move Overhead' = 0 }\n[match]\ntc = '1+0.01'\ntime_margin = 10000\nconcurrency = 2\nadjudicate = 'fast'";
    let engine = |name: &str, values: [f64; 3]| {
        let options = DETUNED
            .iter()
            .zip(values)
            .map(|((option, ..), value)| format!("options.'{option}' = {value:.0}\n"));
        format!("[[engine]]\nname = '{name}'\n{}", options.collect::<String>())
    };
    let detuned = engine("detuned", DETUNED.map(|(.., value)| f64::from(value)));
    let [ours, fishtests] = [("default steps", false), ("fishtest steps", true)].map(|(label, is_fishtest)| {
        let ranges = DETUNED.map(|(option, min, max, _)| {
            let steps = if is_fishtest { format!(", c_end = {}, r_end = 0.002", f64::from(max - min) / 20.0) } else { String::new() };
            format!("space.options.'{option}' = {{ min = {min}, max = {max}{steps} }}\n")
        });
        let (summary, seconds) = run(&format!("{conditions}\ngames = 100\n{detuned}[tune]\nobjective = 'strength'\ngames = {games}\n{}", ranges.concat()));
        let values = [0, 1, 2].map(|index| number(&summary["tune"]["spsa"][index]["value"]));
        println!("{label}: {values:.1?} in {seconds:.0} s; {} against the detuned engine", result(&summary));
        engine(label, values)
    });
    for (label, opponent) in [
        ("fishtest's steps", fishtests.as_str()),
        ("Stockfish's own values", "[[engine]]\nname = 'own'"),
    ] {
        let (summary, _) = run(&format!("{conditions}\ngames = 200\n{ours}{opponent}"));
        println!("the default steps against {label}: {}", result(&summary));
    }
}

fn result(summary: &Value) -> String {
    let [wins, draws, losses, elo, error] =
        ["wins", "draws", "losses", "elo", "elo_err95"].map(|key| number(&summary["match"][key]));
    let error =
        if error.is_nan() { ", with no error bar".into() } else { format!(" +/- {error:.0}") };
    format!("+{wins} ={draws} -{losses}, Elo {elo:.0}{error}")
}

fn main() {
    let words: Vec<String> = std::env::args().skip(1).filter(|word| word != "--bench").collect();
    let figure =
        |place: usize, default| words.get(place).map_or(default, |word| word.parse().unwrap());
    if words.first().is_some_and(|word| word == "spsa") {
        spsa(figure(1, 600));
    } else {
        signal(figure(1, 8000), figure(2, 300));
    }
}
