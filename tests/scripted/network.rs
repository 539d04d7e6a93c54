//! An invented network for the stand-in for Lc0, printed as `VerboseMoveStats` prints a real one.
//!
//! The backend-opt `flaw` plants a fault: `rounding`, or a wrong value `always`, only in a `batch`,
//! only for `black`, only with `history`, or a `nan` in one position of twenty.

use shakmaty::zobrist::Zobrist64;
use shakmaty::{CastlingMode, Chess, EnPassantMode, Position};

/// The lines of a search of so many `nodes`. More than one takes the root's children in a batch.
pub fn move_stats(root: &Chess, has_history: bool, nodes: u64, flaw: &str) -> String {
    let value = |position: &Chess, is_batched: bool| {
        let Zobrist64(hash) = position.zobrist_hash(EnPassantMode::Legal);
        let value = (hash % 1001) as f64 / 1000.0 - 0.5;
        let is_wrong = match flaw {
            "rounding" => return value + 0.002,
            "nan" if hash % 20 == 0 => return f64::NAN,
            "batch" => is_batched,
            "black" => position.turn().is_black(),
            "history" => has_history,
            other => other == "always",
        };
        if is_wrong { value + 0.3 } else { value }
    };
    let (moves, mut lines) = (root.legal_moves(), String::new());
    for &legal in &moves {
        let mut child = root.clone();
        child.play_unchecked(legal);
        let (visits, shown) = if nodes > 1 {
            (1, format!("{:.4}", value(&child, true)))
        } else {
            (0, "-.----".into())
        };
        let (written, percent) = (legal.to_uci(CastlingMode::Standard), 100.0 / moves.len() as f64);
        lines += &format!(
            "info string {written} (1 ) N: {visits} (+ 0) (P: {percent:.2}%) (V: {shown})\n"
        );
    }
    format!(
        "{lines}info string node ( 20) N: {nodes} (+ 0) (P: 0.00%) (V: {:.4})",
        value(root, false)
    )
}
