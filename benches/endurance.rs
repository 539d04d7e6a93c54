//! How flagfall holds up under a huge book, a long match, faulty engines and kills.
//!
//! Run with `cargo build --release --examples && cargo bench --bench endurance`. Linux only.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod cost;

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread::sleep;
use std::time::Duration;

use cost::{Cost, finish};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

const FLAGFALL: &str = env!("CARGO_BIN_EXE_flagfall");

/// Starts flagfall in `folder`, within 2 GiB of address space.
fn start(folder: &Path, arguments: &str) -> Child {
    let script = format!("ulimit -v 2097152; exec \"$0\" {arguments}");
    let mut shell = Command::new("sh");
    shell
        .args(["-c", &script, FLAGFALL])
        .current_dir(folder)
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    shell.spawn().unwrap()
}

/// A match of two scripted engines, the first with `args`.
fn duel(args: &str, flags: &str) -> String {
    let engine = Path::new(FLAGFALL).with_file_name("examples/scripted");
    assert!(engine.is_file(), "run `cargo build --release --examples` first");
    format!(
        "match --each 'cmd={}' --engine 'args=\"{args}\"' --engine 'args=\"--seed 2\"' --seed 1 {flags}",
        engine.display()
    )
}

fn summary(folder: &Path) -> serde_json::Value {
    serde_json::from_slice(&fs::read(folder.join("summary.json")).unwrap()).unwrap()
}

fn huge_book(folder: &Path) {
    // Full boards, whose lines are as long as those of a real opening book.
    let positions: Vec<&str> =
        include_str!("../books/bench.epd").lines().filter(|line| line.len() > 62).collect();
    let mut book = BufWriter::new(File::create(folder.join("huge.epd")).unwrap());
    positions.iter().cycle().take(2_600_000).for_each(|line| writeln!(book, "{line}").unwrap());
    let megabytes = book.into_inner().unwrap().metadata().unwrap().len() / 1_000_000;
    let Cost { seconds, peak_mb, .. } =
        finish(start(folder, &duel("", "--games 2 --max-moves 1 --book huge.epd")));
    println!(
        "2.6 million openings ({megabytes} MB) in random order, and two games: {seconds:.2} s, {peak_mb:.1} MB"
    );
}

fn long_match(folder: &Path) {
    for games in [2000, 20_000] {
        let Cost { seconds, peak_mb, .. } = finish(start(
            folder,
            &duel("", &format!("--games {games} --max-moves 8 --concurrency 2")),
        ));
        println!("{games} short games: {seconds:.1} s, {peak_mb:.1} MB");
    }
}

/// A journal of 200,000 games, made of one real pair again and again.
fn long_journal(folder: &Path) {
    finish(start(folder, &duel("", "--games 2 --nodes 1 --max-moves 60 --out long")));
    let path = folder.join("long/journal.jsonl");
    let journal = fs::read_to_string(&path).unwrap().replace("games = 2\\n", "games = 200000\\n");
    let (head, pair) = journal.split_at(journal.find("{\"game\"").unwrap());
    let mut file = BufWriter::new(File::create(&path).unwrap());
    file.write_all(head.as_bytes()).unwrap();
    for number in 0..100_000 {
        file.write_all(pair.replace("\"pair\":0", &format!("\"pair\":{number}")).as_bytes())
            .unwrap();
    }
    file.flush().unwrap();
    for (line, label) in [
        ("resume long", "resume, writing the PGN anew"),
        ("resume long", "resume"),
        ("report long", "report"),
    ] {
        let Cost { seconds, peak_mb, .. } = finish(start(folder, line));
        println!("200,000 games, {label}: {seconds:.1} s, {peak_mb:.1} MB");
    }
    fs::remove_dir_all(folder.join("long")).unwrap();
}

fn faults(folder: &Path) {
    let named = "crash illegal empty garbage hang deaf info-drip info-flood long-line close-stdout fork-crash fork-hang \
                 stderr-flood crlf non-utf8 two-bestmoves late-bestmove ignore-quit fork";
    let faults = named.split(' ').map(|fault| format!("--fault {fault}"));
    for (number, args) in faults.chain(["--start 3000".into(), "--load 4000".into()]).enumerate() {
        let Cost { seconds, peak_mb, .. } = finish(start(
            folder,
            &duel(&args, &format!("--games 2 --tc 2+0.02 --out fault{number}")),
        ));
        let result = &summary(&folder.join(format!("fault{number}")))["match"];
        println!(
            "{args:22} {seconds:5.1} s {peak_mb:5.1} MB  forfeits {}  {}",
            result["forfeits"], result["endings"]
        );
    }
}

fn kills(folder: &Path) {
    let line = |out| {
        duel(
            "--think 2",
            &format!("--games 800 --nodes 1 --max-moves 80 --concurrency 8 --out {out}"),
        )
    };
    let (mut dice, mut landed) = (ChaCha8Rng::seed_from_u64(1), 0);
    for round in 0..20 {
        let mut child =
            start(folder, &if round == 0 { line("killed") } else { "resume killed".into() });
        sleep(Duration::from_millis(dice.random_range(if round == 0 { 500 } else { 10 }..900)));
        landed += u32::from(child.try_wait().unwrap().is_none());
        child.kill().unwrap();
        child.wait().unwrap();
    }
    sleep(Duration::from_millis(500));
    let in_folder = |process: &fs::DirEntry| {
        fs::read_link(process.path().join("cwd")).is_ok_and(|cwd| cwd == folder)
    };
    let left = fs::read_dir("/proc").unwrap().flatten().filter(in_folder).count();
    finish(start(folder, "resume killed"));
    finish(start(folder, &line("unbroken")));

    let varying = regex::Regex::new(r"\{[^}]*\}|\[(GameStartTime|Date).*|\s").unwrap();
    let read = |run: &str, file| fs::read_to_string(folder.join(run).join(file)).unwrap();
    let [killed, unbroken] = ["killed", "unbroken"]
        .map(|run| varying.replace_all(&read(run, "games.pgn"), "").into_owned());
    let recorded = read("killed", "journal.jsonl").matches("\n{\"game\"").count();
    println!(
        "{landed} kills: {recorded} of 800 games in the journal, {left} processes left, PGN as unbroken: {}",
        killed == unbroken
    );
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    for scenario in [huge_book, long_match, long_journal, faults, kills] {
        scenario(folder.path());
    }
}
