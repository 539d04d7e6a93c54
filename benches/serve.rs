//! How soon `flagfall serve` answers with many runs or a long one, and what open pages cost a match.
//!
//! Run with `cargo bench --bench serve`. Linux only. The long run repeats the games of a short match
//! of the built-in engine, and the many runs are copies of that match.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

#[allow(dead_code, reason = "only the CPU time is used here")]
mod cost;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use statrs::statistics::Statistics;

const MATCH: &str = "match --engine cmd=builtin --engine cmd=builtin --no-agreement --nodes 300 \
                     --concurrency 2 --seed 1 --games 100000";
const LONG_RUN: usize = 100_000;
const MANY_RUNS: usize = 2000;
/// As the page's script does.
const POLL_EVERY: Duration = Duration::from_millis(700);

fn flagfall(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_flagfall"));
    command.args(line.split_whitespace()).current_dir(folder).env("FLAGFALL_QUEUE", "queue");
    command.stdout(Stdio::piped()).stderr(Stdio::null());
    command
}

struct Server {
    process: Child,
    address: String,
}

impl Server {
    fn start(folder: &Path, runs: &str) -> Self {
        let line = format!("serve {runs} --listen 127.0.0.1:0");
        let mut process = flagfall(folder, &line).spawn().unwrap();
        let url = BufReader::new(process.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        Self { process, address: url.trim_start_matches("http://").trim_end_matches('/').into() }
    }

    /// Whether it was found, and the milliseconds that the answer took.
    fn get(&self, path: &str) -> (bool, f64) {
        let (began, mut response) = (Instant::now(), Vec::new());
        let mut stream = TcpStream::connect(&self.address).unwrap();
        let request =
            format!("GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        stream.read_to_end(&mut response).unwrap();
        (response.starts_with(b"HTTP/1.1 200"), 1e3 * began.elapsed().as_secs_f64())
    }

    fn millis(&self, path: &str) -> f64 {
        let (is_found, millis) = self.get(path);
        assert!(is_found, "{path}");
        millis
    }

    fn peak_mb(&self) -> f64 {
        let facts = fs::read_to_string(format!("/proc/{}/status", self.process.id())).unwrap();
        let peak = facts.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        peak.trim_end_matches("kB").trim().parse::<f64>().unwrap() * 1024.0 / 1e6
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.process.kill().and_then(|()| self.process.wait()).unwrap();
    }
}

fn many_runs(folder: &Path) {
    for number in 0..MANY_RUNS {
        let copy = folder.join(format!("many/{number}"));
        fs::create_dir_all(&copy).unwrap();
        for name in ["journal.jsonl", "summary.json"] {
            fs::hard_link(folder.join("short").join(name), copy.join(name)).unwrap();
        }
    }
    let server = Server::start(folder, "many");
    let [first, page, game] =
        ["/", "/run?path=7", "/game?path=7&number=1"].map(|it| server.millis(it));
    let peak = server.peak_mb();
    println!(
        "{MANY_RUNS} runs: first page {first:.0} ms, a run {page:.0} ms, a game {game:.0} ms, {peak:.0} MB"
    );
}

fn long_run(folder: &Path) {
    let short = fs::read_to_string(folder.join("short/journal.jsonl")).unwrap();
    let (games, others): (Vec<_>, Vec<_>) =
        short.lines().partition(|it| it.starts_with("{\"game\""));
    fs::create_dir_all(folder.join("long/run")).unwrap();
    let mut journal = BufWriter::new(File::create(folder.join("long/run/journal.jsonl")).unwrap());
    writeln!(journal, "{}", others.join("\n")).unwrap();
    for (number, line) in games.iter().cycle().take(LONG_RUN).enumerate() {
        let id = format!(r#"{{"pair":{},"pairing":0,"reversed":{}}}"#, number / 2, number % 2 == 1);
        writeln!(journal, r#"{{"game":{{"id":{id}{}"#, line.split_once('}').unwrap().1).unwrap();
    }
    let megabytes = journal.into_inner().unwrap().metadata().unwrap().len() / 1_000_000;
    let summary = flagfall(folder, "report long/run --json").output().unwrap().stdout;
    fs::write(folder.join("long/run/summary.json"), summary).unwrap();

    let (server, began) = (Server::start(folder, "long"), Instant::now());
    let [first, page] = ["/", "/run?path=run"].map(|path| server.millis(path));
    while !server.get(&format!("/game?path=run&number={LONG_RUN}")).0 {
        std::thread::sleep(Duration::from_millis(50));
    }
    let (read, list) = (began.elapsed().as_secs_f64(), server.millis("/games?path=run"));
    let games =
        (1..=LONG_RUN).step_by(499).map(|it| server.millis(&format!("/game?path=run&number={it}")));
    let (game, peak) = (Statistics::max(games), server.peak_mb());
    println!(
        "{LONG_RUN} games, {megabytes} MB: first page {first:.0} ms, the run {page:.0} ms, journal read after \
         {read:.1} s; then the list {list:.0} ms, the slowest game {game:.0} ms, {peak:.0} MB"
    );
}

/// The games of a match of a few seconds, while so many pages ask for it.
fn games_watched_by(pages: usize, server: &Server, folder: &Path, name: &str) -> f64 {
    let line = format!("{MATCH} --max-time 4 --json --out watched/{name}");
    let mut run = flagfall(folder, &line).spawn().unwrap();
    while run.try_wait().unwrap().is_none() {
        for _ in 0..pages {
            server.get(&format!("/run?path={name}"));
            server.get(&format!("/games?path={name}&after=100"));
        }
        std::thread::sleep(POLL_EVERY);
    }
    let summary: Value = serde_json::from_slice(&run.wait_with_output().unwrap().stdout).unwrap();
    summary["match"]["games"].as_f64().unwrap()
}

fn open_pages(folder: &Path) {
    const PAIRS: usize = 6;
    fs::create_dir(folder.join("watched")).unwrap();
    let (server, began) = (Server::start(folder, "watched"), Instant::now());
    let change = |pair: usize| {
        let (order, sign) =
            if pair.is_multiple_of(2) { ([10, 0], 100.0) } else { ([0, 10], -100.0) };
        let [a, b] =
            order.map(|pages| games_watched_by(pages, &server, folder, &format!("{pair}-{pages}")));
        sign * (a / b).ln()
    };
    let changes = Vec::from_iter((0..PAIRS).map(change));
    let (mean, error) = ((&changes).mean(), (&changes).std_dev() / (PAIRS as f64).sqrt());
    let share = 200.0 * cost::cpu_seconds(server.process.id()) / began.elapsed().as_secs_f64();
    println!(
        "Ten open pages: {mean:+.1}% games, with a standard error of {error:.1}%; the server used {share:.1}% of a core"
    );
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let short = flagfall(folder.path(), &format!("{MATCH} --max-time 2 --out short")).output();
    assert!(short.unwrap().status.success());
    many_runs(folder.path());
    long_run(folder.path());
    open_pages(folder.path());
}
