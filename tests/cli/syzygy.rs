//! Adjudication by Syzygy tables.
//!
//! The tests write tables of their own, in which every position has one value. One more puts the
//! same cases to the real tables of three and four pieces, and `.ci/run` leaves it out:
//!
//! ```sh
//! SYZYGY_PATH=/folder/of/rtbw/files cargo test --test cli -- --ignored real_tables
//! ```

use shakmaty::{Color, Piece};

use crate::sandbox::{Sandbox, engine, scripted};

// In each of these the only move is to take the queen.
const LEAVES_A_ROOK: &str = "7k/8/8/8/8/8/1q6/K5R1 w - - 7 1";
const LEAVES_THE_OPPONENT_A_ROOK: &str = "k5r1/8/8/8/8/8/1q6/K7 w - - 7 1";
const LEAVES_TWO_KNIGHTS: &str = "7k/8/8/8/8/8/1q6/K5NN w - - 7 1";
const LEAVES_TWO_BISHOPS: &str = "7k/8/8/8/8/8/1q6/K4BB1 w - - 7 1";

// In these nothing can be taken within two plies.
const HAS_A_ROOK: &str = "8/8/8/4k3/8/8/8/KR6 w - - 0 1";
const HAS_TWO_KNIGHTS: &str = "7k/8/8/8/8/8/8/KNN5 w - - 0 1";

const WHITE_WINS: &str = "1-0 tablebase 1";
const BLACK_WINS: &str = "0-1 tablebase 1";
const DRAWN: &str = "1/2-1/2 tablebase 1";
const PLAYED_ON: &str = "1/2-1/2 move_cap 2";

/// A position, the keys of `[match.syzygy]`, and the game's result, ending and plies.
type Case = (&'static str, &'static str, &'static str);

const PLAIN: &[Case] = &[
    (LEAVES_A_ROOK, "", WHITE_WINS),
    (LEAVES_THE_OPPONENT_A_ROOK, "", BLACK_WINS),
    (LEAVES_TWO_KNIGHTS, "", DRAWN),
];

const FIFTY_MOVE_RULE: &[Case] = &[
    (HAS_A_ROOK, "", PLAYED_ON),
    (HAS_A_ROOK, "fifty_move_rule = false", WHITE_WINS),
    (HAS_TWO_KNIGHTS, "", DRAWN),
];

const PIECES: &[Case] = &[
    (LEAVES_A_ROOK, "pieces = 3", WHITE_WINS),
    (LEAVES_TWO_KNIGHTS, "pieces = 3", PLAYED_ON),
    (LEAVES_TWO_KNIGHTS, "pieces = 4", DRAWN),
    (LEAVES_TWO_KNIGHTS, "pieces = 7", DRAWN),
];

const RESULTS: &[Case] = &[
    (LEAVES_A_ROOK, "results = 'decisive'", WHITE_WINS),
    (LEAVES_TWO_KNIGHTS, "results = 'decisive'", PLAYED_ON),
    (LEAVES_A_ROOK, "results = 'draws'", PLAYED_ON),
    (LEAVES_TWO_KNIGHTS, "results = 'draws'", DRAWN),
];

/// A value for the side to move, as a table stores it.
#[derive(Clone, Copy)]
enum Wdl {
    Loss,
    /// A loss, but for the fifty-move rule.
    BlessedLoss,
    Draw,
    /// A win, but for the fifty-move rule.
    CursedWin,
    Win,
}

/// Writes a table for White's `pieces` against a bare king, with one value for White to move and
/// one for Black. The format has this short form for endings such as KBvK.
fn write_table(sandbox: &Sandbox, pieces: &str, values: [Wdl; 2]) {
    const MAGIC: [u8; 4] = [0x71, 0xe8, 0x23, 0x5d];
    const HAS_BOTH_TURNS: u8 = 1;
    const SINGLE_VALUE: u8 = 0x80;
    const GROUP_ORDER: u8 = 0;

    let mut bytes = [&MAGIC[..], &[HAS_BOTH_TURNS, GROUP_ORDER]].concat();
    for letter in format!("Kk{pieces}").chars() {
        let piece = Piece::from_char(letter).unwrap();
        let code = piece.role as u8 + if piece.color == Color::Black { 8 } else { 0 };
        // Once for each side to move.
        bytes.push((code << 4) | code);
    }
    bytes.resize(bytes.len().next_multiple_of(2), 0);
    bytes.extend(values.into_iter().flat_map(|value| [SINGLE_VALUE, value as u8]));
    // A block of 64 bytes, and room for the checksum, which no reader looks at.
    bytes.resize(64 + 16, 0);
    sandbox.write(&format!("tables/K{pieces}vK.rtbw"), bytes);
}

/// With KRvK and KNNvK in `tables`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("tables")).unwrap();
    write_table(&sandbox, "R", [Wdl::Win, Wdl::Loss]);
    write_table(&sandbox, "NN", [Wdl::Draw, Wdl::Draw]);
    sandbox
}

/// Plays a pair of at most two plies from `fen`, and checks how both games ended.
#[track_caller]
fn assert_pair_ends(sandbox: &Sandbox, line: &str, fen: &str, expected: &str) {
    sandbox.write("book.epd", fen);
    sandbox.flagfall(&format!("{line} --out out")).ends(0);
    let csv = sandbox.flagfall("report out --format csv").ends(0).stdout;
    let ending = |row: &str| row.split(',').collect::<Vec<_>>()[3..6].join(" ");
    let endings: Vec<String> = csv.lines().skip(1).map(ending).collect();
    assert_eq!(endings, [expected; 2], "{fen}\n{line}\n{}", sandbox.read("x.toml"));
    std::fs::remove_dir_all(sandbox.path("out")).unwrap();
}

#[track_caller]
fn assert_cases(sandbox: &Sandbox, folder: &str, cases: &[Case]) {
    let engines = engine("a", "--seed 1") + &engine("b", "--seed 2");
    for (fen, keys, expected) in cases {
        let play = "[match]\nnodes = 1\ngames = 2\nmax_moves = 1\nbook.file = 'book.epd'";
        let syzygy = format!("[match.syzygy]\npaths = ['{folder}']\n{keys}");
        sandbox.write("x.toml", format!("{engines}{play}\n{syzygy}"));
        assert_pair_ends(sandbox, "run x.toml", fen, expected);
    }
}

#[test]
fn a_capture_into_the_tables_ends_the_game_with_their_result() {
    assert_cases(&sandbox(), "tables", PLAIN);
}

#[test]
fn under_the_fifty_move_rule_a_win_needs_a_fresh_count_and_a_draw_does_not() {
    assert_cases(&sandbox(), "tables", FIFTY_MOVE_RULE);
}

#[test]
fn pieces_leaves_out_the_larger_tables() {
    assert_cases(&sandbox(), "tables", PIECES);
}

#[test]
fn results_leaves_out_the_draws_or_the_wins() {
    assert_cases(&sandbox(), "tables", RESULTS);
}

#[test]
fn a_win_that_takes_over_fifty_moves_is_a_draw_unless_the_rule_is_off() {
    // In truth no ending of under five pieces takes so long.
    let sandbox = sandbox();
    write_table(&sandbox, "R", [Wdl::CursedWin, Wdl::BlessedLoss]);
    let cases = [
        (LEAVES_A_ROOK, "", DRAWN),
        (LEAVES_THE_OPPONENT_A_ROOK, "", DRAWN),
        (LEAVES_A_ROOK, "fifty_move_rule = false", WHITE_WINS),
        (LEAVES_THE_OPPONENT_A_ROOK, "fifty_move_rule = false", BLACK_WINS),
    ];
    assert_cases(&sandbox, "tables", &cases);
}

#[test]
fn where_a_table_is_missing_the_game_goes_on() {
    assert_cases(&sandbox(), "tables", &[(LEAVES_TWO_BISHOPS, "", PLAYED_ON)]);
}

#[test]
fn the_flags_of_each_command_line_reach_the_tables() {
    let (sandbox, cmd) = (sandbox(), format!("'cmd={}'", scripted().display()));
    let native = format!(
        "match --each {cmd} --engine name=a --engine name=b --nodes 1 --games 2 --max-moves 1 \
         --book book.epd --syzygy tables"
    );
    assert_pair_ends(&sandbox, &native, LEAVES_A_ROOK, WHITE_WINS);

    let shared = format!(
        "-engine name=a -engine name=b -each {cmd} proto=uci tc=inf nodes=1 -rounds 1 -games 2 \
         -repeat -maxmoves 1 -openings file=book.epd format=epd -tb tables"
    );
    for (dialect, flags, fen, expected) in [
        ("cutechess", "", LEAVES_A_ROOK, WHITE_WINS),
        ("cutechess", "-tbpieces 3", LEAVES_TWO_KNIGHTS, PLAYED_ON),
        ("cutechess", "-tbignore50", HAS_A_ROOK, WHITE_WINS),
        ("fastchess", "", LEAVES_TWO_KNIGHTS, DRAWN),
        ("fastchess", "-tbadjudicate WIN_LOSS", LEAVES_TWO_KNIGHTS, PLAYED_ON),
        ("fastchess", "-tbadjudicate DRAW", LEAVES_A_ROOK, PLAYED_ON),
    ] {
        assert_pair_ends(&sandbox, &format!("{dialect} {shared} {flags}"), fen, expected);
    }
}

#[test]
#[ignore = "needs the Syzygy tables of 3 and 4 pieces in the folder SYZYGY_PATH"]
fn real_tables_give_the_same_results() {
    let folder = std::env::var("SYZYGY_PATH").expect("SYZYGY_PATH names the folder of the tables");
    let folder = std::path::absolute(folder).unwrap().display().to_string();
    for cases in [PLAIN, FIFTY_MOVE_RULE, PIECES, RESULTS, &[(LEAVES_TWO_BISHOPS, "", WHITE_WINS)]]
    {
        assert_cases(&Sandbox::new(), &folder, cases);
    }
}
