//! Each dialect against its original, with Stockfish at fixed nodes. Debian has neither peer, so
//! `.ci/run` leaves these out. With all three on `PATH`:
//!
//! ```sh
//! cargo test --test cli -- --ignored real_peers::
//! ```

use regex::Regex;

use crate::sandbox::{FLAGFALL, Ran, Sandbox, in_project};

const RESIGN: &str = "-resign movecount=2 score=300";

/// The lines and the PGN of a run, but for times and what `docs/drop-in.md` lists as different.
fn outcome(program: &str, line: &str) -> [String; 2] {
    let sandbox = Sandbox::new();
    let ran = Ran::from(sandbox.command_of(program.as_ref(), line).output().unwrap()).ends(0);
    let lines = Regex::new(
        r"(?m)^(Total Time|Warning; Bayesian|SPRT: llr 0 \(0.0%\), lbound -inf|Position; fen).*\n| (nps|time) \d+",
    )
    .unwrap();
    let varying = Regex::new(r"\[(ECO|Opening|Variation|Game\w+|\w*TimeControl|FEN|Variant|SetUp) .*\n| ?[\d.]+s\b|\b\d+\.+ ").unwrap();
    let pgn = varying
        .replace_all(&sandbox.read("g.pgn"), "")
        .split_whitespace()
        .collect::<Vec<_>>()
        .join(" ");
    [lines.replace_all(&ran.stdout, "").into(), pgn]
}

fn compare(peer: &str, dialect: &str, shared: &str, cases: &[(usize, &str, String)]) {
    let stockfish = which::which("stockfish").unwrap();
    for (engines, book, flags) in cases {
        let entrants = "ABCDE".chars().zip([700, 300, 450, 200, 100]).take(*engines);
        let entrants: String = entrants
            .map(|(name, nodes)| {
                format!("-engine cmd={} name={name} nodes={nodes} ", stockfish.display())
            })
            .collect();
        let (file, format) = (in_project(&format!("books/{book}")), &book[book.len() - 3..]);
        let line = format!("{entrants} -openings 'file={file}' format={format} {flags} {shared}");
        let ([lines, pgn], [our_lines, our_pgn]) =
            (outcome(peer, &line), outcome(FLAGFALL, &format!("{dialect} {line}")));
        assert_eq!(our_lines, lines, "{line}");
        assert!(our_pgn == pgn && pgn.contains("[Event"), "{line}");
    }
}

#[test]
#[ignore = "needs fastchess and stockfish"]
fn the_fastchess_dialect_plays_and_prints_as_fastchess_does() {
    let test = |elo1| format!("{RESIGN} -sprt elo0=0 elo1={elo1} alpha=0.1 beta=0.1");
    let cases = [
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
    compare(
        "fastchess",
        "fastchess",
        "-pgnout file=g.pgn nodes=true seldepth=true pv=true hashfull=true",
        &cases,
    );
}

#[test]
#[ignore = "needs cutechess-cli and stockfish"]
fn the_cutechess_dialect_plays_and_prints_as_cutechess_does() {
    let test = format!("{RESIGN} -sprt elo0=0 elo1=100 alpha=0.1 beta=0.1");
    let cases = [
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
    compare("cutechess-cli", "cutechess", "-each proto=uci tc=inf -pgnout g.pgn", &cases);
}
