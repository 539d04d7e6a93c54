//! Each dialect against a recording of its original, made with the scripted engine by the tests
//! in `real_peers.rs`.

use std::fmt::Write;
use std::fs;

use regex::Regex;

use crate::sandbox::{FLAGFALL, Ran, Sandbox, in_project};
use crate::snapshot::difference_from;

const RESIGN: &str = "-resign movecount=2 score=300";

/// Five scripted engines of unequal strength.
const SCRIPTED: [&str; 5] = [
    "cmd=./scripted nodes=1 option.Greed=60",
    "cmd=./scripted nodes=1 option.Greed=25 option.Slowdown=10",
    "cmd=./scripted nodes=1 option.Greed=40 option.Slowdown=20",
    "cmd=./scripted nodes=1 option.Greed=12 option.Slowdown=30",
    "cmd=./scripted nodes=1 option.Greed=0 option.Slowdown=40",
];

/// A program that flagfall stands in for, and the command lines on which the two are compared.
pub struct Peer {
    pub program: &'static str,
    pub dialect: &'static str,
    /// The flags that end every command line.
    shared: &'static str,
    /// The number of engines, the book, and the flags that follow the book's.
    cases: Vec<(usize, &'static str, String)>,
}

pub fn fastchess() -> Peer {
    let test = |elo1| format!("{RESIGN} -sprt elo0=0 elo1={elo1} alpha=0.1 beta=0.1");
    let cases = vec![
        (2, "ply6.pgn", "-rounds 12 -ratinginterval 1 -check-mate-pvs".into()),
        (2, "bench.epd", "-rounds 15 -draw movenumber=30 movecount=2 score=60 -resign movecount=3 score=300 twosided=true".into()),
        (2, "ply6.pgn", format!("-rounds 8 -maxmoves 25 -output format=cutechess -ratinginterval 1 {}", test(10))),
        (2, "ply6.pgn", format!("-rounds 100 -ratinginterval 3 {}", test(100))),
        (2, "ply6.pgn", format!("-rounds 60 -ratinginterval 4 {} model=bayesian", test(150))),
        (2, "ply6.pgn", format!("start=7 plies=3 -rounds 9 -games 1 -reverse -ratinginterval 2 {} model=logistic", test(5))),
        (2, "ply6.pgn", "-draw movecount=1 score=30 -games 6 -noswap -report penta=false".into()),
        (2, "ply6.pgn", "-variant fischerandom -rounds 3".into()),
        (3, "ply6.pgn", format!("{RESIGN} -rounds 4 -ratinginterval 2")),
        (5, "ply6.pgn", format!("{RESIGN} -tournament gauntlet -seeds 2 -rounds 2 -output format=cutechess")),
    ];
    let shared = "-pgnout file=g.pgn nodes=true seldepth=true pv=true hashfull=true";
    Peer { program: "fastchess", dialect: "fastchess", shared, cases }
}

pub fn cutechess() -> Peer {
    let test = format!("{RESIGN} -sprt elo0=0 elo1=100 alpha=0.1 beta=0.1");
    let cases = vec![
        (2, "ply6.pgn", "-rounds 12 -games 2 -repeat -ratinginterval 1".into()),
        (2, "bench.epd", "-games 30 -repeat -draw movenumber=10 movecount=2 score=60 -resign movecount=3 score=300 twosided=true -outcomeinterval 7".into()),
        (2, "ply6.pgn", format!("start=7 plies=3 {RESIGN} -rounds 15 -maxmoves 25 -ratinginterval 1")),
        (2, "ply6.pgn", format!("-games 200 -repeat -ratinginterval 1 {test}")),
        (2, "ply6.pgn", format!("{RESIGN} -games 6 -repeat 3 -noswap -reverse")),
        (3, "ply6.pgn", format!("{RESIGN} -rounds 2 -games 2 -repeat -ratinginterval 5")),
        (3, "ply6.pgn", format!("-tournament gauntlet -games 2 -rounds 30 -repeat {test}")),
        (5, "ply6.pgn", format!("{RESIGN} -rounds 2 -reverse -resultformat wide3")),
        (5, "ply6.pgn", format!("policy=round {RESIGN} -tournament gauntlet -seeds 2 -rounds 2 -resultformat draws")),
        (5, "ply6.pgn", format!("{RESIGN} -tournament pyramid -games 3 -resultformat per-color")),
        (5, "ply6.pgn", format!("{RESIGN} -tournament knockout -seeds 5 -games 2 -repeat")),
        (3, "ply6.pgn", format!("{RESIGN} -tournament knockout -seeds 3 -games 3")),
    ];
    let shared = "-each proto=uci tc=inf -pgnout g.pgn";
    Peer { program: "cutechess-cli", dialect: "cutechess", shared, cases }
}

impl Peer {
    /// `engines` holds the settings of up to five, which are named A to E.
    pub fn command_lines(&self, engines: &[impl AsRef<str>]) -> Vec<String> {
        let line = |(count, book, flags): &(usize, &str, String)| {
            let entrants = ('A'..).zip(&engines[..*count]);
            let entrants: Vec<String> = entrants
                .map(|(name, settings)| format!("-engine name={name} {}", settings.as_ref()))
                .collect();
            let openings = format!("-openings file={book} format={}", &book[book.len() - 3..]);
            format!("{} {openings} {flags} {}", entrants.join(" "), self.shared)
        };
        self.cases.iter().map(line).collect()
    }

    /// Each recording's fixture and its command line.
    pub fn recordings(&self) -> impl Iterator<Item = (String, String)> {
        let fixtures = (1..100).map(|number| format!("peers/{}/{number:02}.txt", self.dialect));
        fixtures.zip(self.command_lines(&SCRIPTED))
    }
}

/// What a run printed and wrote, but for times and what `docs/drop-in.md` lists as different.
pub struct Outcome {
    pub lines: String,
    /// Each game of the PGN on one line.
    pub games: Vec<String>,
}

impl Outcome {
    pub fn of(program: &str, line: &str) -> Self {
        let sandbox = Sandbox::new();
        sandbox.link_scripted();
        for book in ["ply6.pgn", "bench.epd"] {
            fs::copy(in_project(&format!("books/{book}")), sandbox.path(book)).unwrap();
        }
        let ran = Ran::from(sandbox.command_of(program.as_ref(), line).output().unwrap()).ends(0);
        let in_lines = Regex::new(
            r"(?m)^(Total Time|Warning; Bayesian|SPRT: llr 0 \(0.0%\), lbound -inf|Position; fen).*\n| (nps|time) \d+",
        )
        .unwrap();
        let in_pgn = Regex::new(r"\[(Date|ECO|Opening|Variation|Game\w+|\w*TimeControl|FEN|Variant|SetUp) .*\n| ?[\d.]+s\b|\b\d+\.+ ").unwrap();
        let pgn = sandbox.read("g.pgn");
        let pgn = in_pgn.replace_all(&pgn, "").split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(pgn.starts_with("[Event "), "{line}");
        Self {
            // The sign of a level score's nElo is that of a rounding error.
            lines: in_lines.replace_all(&ran.stdout, "").replace("nElo: -0.00", "nElo: 0.00"),
            games: pgn.replace(" [Event ", "\n[Event ").lines().map(String::from).collect(),
        }
    }

    /// The lines, the first game, and a checksum of each game: all the moves would fill megabytes.
    pub fn recording(&self, line: &str) -> String {
        let mut text = format!("$ {line}\n{}\n$ g.pgn\n{}\n", self.lines, self.games[0]);
        for (game, number) in self.games.iter().zip(1..) {
            let mut crc = flate2::Crc::new();
            crc.update(game.as_bytes());
            writeln!(text, "game {number}: {:08x}", crc.sum()).unwrap();
        }
        text
    }
}

/// Never writes a recording, since only the original may.
fn assert_as_recorded(peer: &Peer) {
    for (fixture, line) in peer.recordings() {
        let ours = Outcome::of(FLAGFALL, &format!("{} {line}", peer.dialect));
        if let Some(difference) = difference_from(&fixture, &ours.recording(&line)) {
            panic!("{difference}");
        }
    }
}

#[test]
fn the_fastchess_dialect_plays_and_prints_as_fastchess_did() {
    assert_as_recorded(&fastchess());
}

#[test]
fn the_cutechess_dialect_plays_and_prints_as_cutechess_did() {
    assert_as_recorded(&cutechess());
}
