//! How a game ended, from the words that another tool wrote of it.

use crate::chess::{Outcome, Reason};

/// `words` are its termination tags and its last comment.
pub fn reason(words: &str, outcome: Outcome) -> Option<Reason> {
    let adjudicated = match outcome {
        Outcome::Draw => Reason::DrawAdjudication,
        _ => Reason::ResignAdjudication,
    };
    // The more specific words come first: a tablebase's verdict is an adjudication too.
    let signs: [(&[&str], Reason); 12] = [
        (&["time forfeit", "on time", "timeout", "time loss"], Reason::TimeForfeit),
        (&["illegal move", "rules infraction"], Reason::IllegalMove),
        (&["stall"], Reason::Stall),
        (&["abandoned", "disconnect", "crash"], Reason::Crash),
        (&["syzygy", "tablebase", "tb position"], Reason::Tablebase),
        (&["maximal game length"], Reason::MoveCap),
        (&["adjudicat", "win rule", "draw rule", "resign"], adjudicated),
        (&["stalemate"], Reason::Stalemate),
        (&[" mates", "checkmate"], Reason::Checkmate),
        (&["repetition", "3-fold", "threefold"], Reason::Repetition),
        (&["fifty move", "fifty-move", "50 move", "50-move"], Reason::FiftyMoves),
        (&["insufficient"], Reason::InsufficientMaterial),
    ];
    let words = words.to_lowercase();
    signs
        .into_iter()
        .find(|(signs, _)| signs.iter().any(|sign| words.contains(sign)))
        .map(|(_, reason)| reason)
}
