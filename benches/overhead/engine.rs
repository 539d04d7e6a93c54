//! An engine that costs next to nothing, so that what is measured is the harness.
//!
//! Its move depends only on its seed and the position. Its `info` lines deepen as a search's do,
//! to 12 plies, and every tenth line turns to another variation.

use std::fmt::Write as _;
use std::io::{self, BufRead, Write};

use shakmaty::fen::Fen;
use shakmaty::uci::UciMove;
use shakmaty::{CastlingMode, Chess, Move, Position};

pub fn choose(position: &Chess, salt: u64) -> Option<Move> {
    let mix = |x: u64| (x ^ x >> 29).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let dice = mix(mix(position.us().0 ^ salt) ^ position.them().0)
        ^ u64::from(position.fullmoves().get()) << 40;
    let moves = position.legal_moves();
    moves.get((mix(dice) >> 33) as usize % moves.len().max(1)).copied()
}

/// Only a quiet move can repeat a position, so a line that is short of those draws no warning.
fn variation(position: &Chess, salt: u64, plies: usize) -> String {
    let (mut position, mut text) = (position.clone(), String::new());
    for ply in 0..plies {
        let next = choose(&position, salt).filter(|_| ply == 0 || position.halfmoves() < 8);
        let Some(next) = next else { break };
        text.push(' ');
        next.to_uci(CastlingMode::Standard).append_to_string(&mut text);
        position.play_unchecked(next);
    }
    text
}

fn answer(position: &Chess, seed: u64, lines: u64, out: &mut String) {
    let mut moves = String::new();
    for line in 0..lines {
        if line % 10 == 0 {
            moves =
                variation(position, seed + 99 * ((lines - 1 - line) / 10), lines.min(12) as usize);
        }
        let depth = line as usize + 1;
        let end = moves.match_indices(' ').nth(depth).map_or(moves.len(), |(at, _)| at);
        writeln!(
            out,
            "info depth {depth} seldepth {depth} score cp 12 nodes 45519 nps 151730 time 0 pv{}",
            &moves[..end]
        )
        .unwrap();
    }
    writeln!(out, "bestmove {}", moves.split(' ').nth(1).unwrap_or("0000")).unwrap();
}

pub fn serve(seed: u64, lines: u64) {
    let (mut input, mut output) = (io::stdin().lock(), io::stdout().lock());
    let (mut line, mut last, mut out, mut position) =
        (String::new(), String::new(), String::new(), Chess::new());
    while input.read_line(&mut line).unwrap() > 0 {
        match line.split_ascii_whitespace().next() {
            Some("uci") => out += "id name Instant\nuciok\n",
            Some("isready") => out += "readyok\n",
            Some("go") => answer(&position, seed, lines, &mut out),
            Some("quit") => return,
            Some("position") => {
                // A command that extends the last one needs only its new moves played.
                let fresh =
                    line.strip_prefix(&last).filter(|_| !last.is_empty()).unwrap_or_else(|| {
                        let (start, moves) = line.split_once(" moves").unwrap_or((&line, ""));
                        let fen = start
                            .trim()
                            .strip_prefix("position fen ")
                            .map(|fen| fen.parse::<Fen>().unwrap());
                        position =
                            fen.unwrap_or_default().into_position(CastlingMode::Standard).unwrap();
                        moves
                    });
                for written in
                    fresh.split_ascii_whitespace().filter_map(|word| word.parse::<UciMove>().ok())
                {
                    position.play_unchecked(written.to_move(&position).unwrap());
                }
                line.trim_end().clone_into(&mut last);
            }
            _ => {}
        }
        if output.write_all(out.as_bytes()).is_err() {
            return;
        }
        line.clear();
        out.clear();
    }
}
