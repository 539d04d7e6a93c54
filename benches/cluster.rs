//! How the games per minute grow with the workers, when the engines sleep instead of computing.
//!
//! Run with `cargo build --release --examples && cargo bench --bench cluster`. Needs `nats-server`.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const FLAGFALL: &str = env!("CARGO_BIN_EXE_flagfall");

/// A pair is 80 moves of 20 ms, which is many times shorter than any real one.
const PAIRS_EACH: u32 = 16;

fn start(program: impl AsRef<Path>, folder: &Path, line: &str) -> Child {
    let mut command = Command::new(program.as_ref());
    command
        .args(line.split(' '))
        .current_dir(folder)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

/// From the coordinator's start to its end, with the workers already waiting.
fn games_per_minute(folder: &Path, workers: u32) -> f64 {
    let crew: Vec<_> = (0..workers)
        .map(|_| start(FLAGFALL, folder, "worker x.toml --cluster c/worker.toml --once"))
        .collect();
    std::thread::sleep(Duration::from_secs(3));
    let (games, began) = (2 * PAIRS_EACH * workers, Instant::now());
    let line = format!("match x.toml --cluster c/coordinator.toml --games {games}");
    assert!(start(FLAGFALL, folder, &line).wait().unwrap().success());
    let minutes = began.elapsed().as_secs_f64() / 60.0;
    crew.into_iter().for_each(|mut worker| assert!(worker.wait().unwrap().success()));
    f64::from(games) / minutes
}

fn main() {
    let (folder, engine) =
        (tempfile::tempdir().unwrap(), Path::new(FLAGFALL).with_file_name("examples/scripted"));
    let file = format!(
        "seed = 1\neach.cmd = '{}'\nengine = [{{ args = ['--think', 20] }}, {{ args = ['--think', 20, '--seed', 2] }}]\n\
         match = {{ nodes = 1, max_moves = 23 }}",
        engine.display()
    );
    std::fs::write(folder.path().join("x.toml"), file).unwrap();
    let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    start(FLAGFALL, folder.path(), &format!("cluster init c --listen {address}")).wait().unwrap();
    let mut server = start(
        which::which("nats-server").unwrap_or("/usr/sbin/nats-server".into()),
        folder.path(),
        "-c c/nats-server.conf",
    );
    while TcpStream::connect(address).is_err() {
        std::thread::sleep(Duration::from_millis(50));
    }

    let alone = games_per_minute(folder.path(), 1);
    println!(" 1 worker:  {alone:6.1} games a minute");
    for workers in [8, 32] {
        let rate = games_per_minute(folder.path(), workers);
        println!(
            "{workers:2} workers: {rate:6.1} games a minute, {:.1}% of {workers} times one",
            100.0 * rate / alone / f64::from(workers)
        );
    }
    server.kill().and_then(|()| server.wait()).unwrap();
}
