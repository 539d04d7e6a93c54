use std::collections::HashSet;

use super::*;

const CASTLES: &str = "r3k2r/1P6/8/3pP3/8/2N3N1/8/R3K2R w KQkq d6";
const HEADER: &str = "PuzzleId,FEN,Moves,Rating,RatingDeviation,Popularity,NbPlays,Themes,GameUrl";
const PUZZLE: &str = "p1,6k1/5ppp/8/8/8/8/8/RR4K1 b - - 0 1,g8h8 a1a8,900,80,90,100,mate mateIn1,u";
const ALL: Size = Size { whole_up_to: 1000, drawn: 1000 };

/// What the text is as a line of EPD, and as a puzzle.
pub fn problems_in(text: &str, variant: Variant) -> impl Iterator<Item = Problem> {
    let columns = lichess::Columns::of_header(HEADER.as_bytes()).unwrap();
    [epd::problem(text, variant), columns.problem(text, variant)].into_iter().flatten()
}

fn read(content: impl AsRef<[u8]>, size: Size, seed: u64) -> Result<Suite> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(file.path(), content).unwrap();
    Suite::read(file.path(), size, Variant::Standard, seed)
}

/// The best moves, those to avoid and the points, or the fault.
fn solution(operations: &str) -> String {
    match epd::problem(&format!("{CASTLES} {operations}"), Variant::Standard) {
        Ok(Problem { solution: Solution::Move { best, avoid, points }, .. }) => {
            let points = points.iter().map(|(listed, points)| format!("{listed}={points}"));
            let avoid = avoid.iter().map(|it| format!("!{it}"));
            joined(best.iter().map(ToString::to_string).chain(avoid).chain(points), " ")
        }
        other => format!("{:#}", other.unwrap_err()),
    }
}

#[test]
fn moves_are_read_as_authors_write_them() {
    for (operations, expected) in [
        ("bm O-O;", "e1g1"),
        ("bm 0-0-0 e1h1", "e1c1 e1g1"),
        ("bm bxa8=Q+ b8N b7b8r;", "b7a8q b7b8n b7b8r"),
        ("bm exd6 e.p.; id x", "e5d6"),
        ("; bm Rxa8 + ! ; id BK 01", "a1a8"),
        ("bm Nce4, Ng3-f5;", "c3e4 g3f5"),
        ("0 12 bm Nd5 dm 14", "c3d5"),
        ("am Nxd5?; bm e6", "e5e6 !c3d5"),
        ("id \"bm Kd1; am Kd2\"; am Kf1;", "!e1f1"),
        ("bm e6; c0 \"e6=10, b8=Q+=3\";", "e5e6 e5e6=10 b7b8q=3"),
        ("c0 \"e6=1\"; c8 \"2 9\"; c9 \"e5e6 e1g1\";", "e1g1 e5e6=2 e1g1=9"),
        ("bm e6; c0 \"diff=10\";", "e5e6"),
        ("bm Ne4;", "in `bm`: `Ne4` could be either of two moves"),
        ("bm d6;", "in `bm`: `d6` is not a legal move there"),
        ("bm b8;", "in `bm`: `b8` is not a legal move there"),
        ("bm e6 oops;", "in `bm`: `oops` is not a move"),
        ("bm;", "its `bm` names no move"),
        ("bm e6; am e6;", "it has one move as both `bm` and `am`"),
        ("id \"x\";", "it has neither `bm` nor `am`"),
        (
            "bm e6; c8 \"2\"; c9 \"e5e6 e1g1\";",
            "its `c8` does not have points for each listed move",
        ),
    ] {
        assert_eq!(solution(operations), expected, "{operations}");
    }
}

#[test]
fn a_position_of_sts_has_its_theme_and_a_move_that_is_listed_twice_its_higher_points() {
    let line =
        format!("{CASTLES} bm e6; id \"STS(v14.0) 7th Rank.012\"; c0 \"e6=10, Kd1=3, Kd1=9\";");
    let problem = epd::problem(&line, Variant::Standard).unwrap();
    assert_eq!(problem.themes, ["7th Rank"]);
    let points = |text: &str| problem.solution.points(text.parse().ok());
    assert_eq!([points("e1d1"), points("e1f1")], [Some([9, 10]), Some([0, 10])]);
}

#[test]
fn a_puzzle_is_the_same_however_its_file_is_saved() {
    let plain = read(format!("{HEADER}\n{PUZZLE}\n"), ALL, 1).unwrap().problems;
    assert_eq!(plain[0].solution, Solution::Line(vec!["a1a8".parse().unwrap()]));
    assert_eq!(
        (plain[0].rating, plain[0].themes.len(), plain[0].start.moves.len()),
        (Some(900), 2, 1)
    );
    let quoted = |row: &str| format!("\"{}\"", row.replace(',', "\";\""));
    let reordered = "Themes,Rating,Moves,FEN,PuzzleId\nmateIn1 mate,900.0,g8h8 a1a8,6k1/5ppp/8/8/8/8/8/RR4K1 b - -,p1";
    for text in [
        format!("\n{PUZZLE}"),
        format!("\u{feff}{HEADER}\r\n{PUZZLE}\r\n\r\n"),
        format!("{}\n{}\n", quoted(HEADER), quoted(PUZZLE)),
        reordered.into(),
    ] {
        assert_eq!(read(&text, ALL, 1).unwrap().problems, plain, "{text}");
    }
}

#[test]
fn damaged_lines_are_named_and_the_rest_are_kept() {
    let (cut, odd) = (&PUZZLE[..PUZZLE.find(",900").unwrap()], PUZZLE.replace(" a1a8", ""));
    let rows =
        [HEADER, PUZZLE, cut, &odd, &"x".repeat(50_000), &PUZZLE.replace("a8", "h8"), PUZZLE];
    let Suite { info, problems } = read(rows.join("\n"), ALL, 1).unwrap();
    assert_eq!(Vec::from_iter(problems.iter().map(|it| it.line)), [2, 7]);
    assert_eq!(Vec::from_iter(info.left_out.iter().map(|it| it.line)), [3, 4, 5, 6]);
    assert!(
        info.warning().unwrap().contains("line 5 (it is longer than the limit of 16 KiB), line 6.")
    );

    let ended_as_in_c = format!("{CASTLES} bm e6\0\n{CASTLES} bm e6\0\0\0\n");
    assert_eq!(read(ended_as_in_c, ALL, 1).unwrap().info.left_out[0].line, 2);
    assert!(read("", ALL, 1).unwrap_err().to_string().contains("holds no position"));
}

#[test]
fn a_sample_follows_from_the_seed_is_even_and_lies_within_a_larger_one() {
    let text = format!("{CASTLES} bm e6;\n{CASTLES} bm e6;\nbroken\n").repeat(2000);
    let lines = |drawn, seed| {
        let suite = read(&text, Size { whole_up_to: drawn, drawn }, seed).unwrap();
        assert!(suite.info.is_sample && suite.info.entries == 6000);
        Vec::from_iter(suite.problems.iter().map(|problem| problem.line))
    };
    let (small, large) = (lines(50, 1), lines(600, 1));
    assert_eq!((&large[..50], HashSet::<&u64>::from_iter(&large).len()), (&small[..], 600));
    assert_ne!(lines(50, 2), small);
    for third in 0..3 {
        let within = large.iter().filter(|&&line| (line - 1) / 2000 == third).count();
        assert!((165..235).contains(&within), "{within}");
    }
}
