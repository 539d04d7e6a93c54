//! What statistics need of a game, whether flagfall played it or read it from a PGN file.

use shakmaty::{ByColor, Color};

use crate::chess::{GameRecord, Outcome, Reason};

/// One game's result and its engines' figures, without the moves themselves.
#[derive(Clone, Debug)]
pub struct GameStats {
    pub outcome: Outcome,
    pub reason: Option<Reason>,
    /// The side that forfeited, if one did.
    pub at_fault: Option<Color>,
    pub plies: usize,
    /// The engines' own moves, without those of the book.
    pub moves: ByColor<Vec<MoveStats>>,
}

/// What is known of the search for one move.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct MoveStats {
    pub move_number: u32,
    pub seconds: Option<f64>,
    pub depth: Option<f64>,
    pub nodes: Option<f64>,
    pub nps: Option<f64>,
}

/// How many plies came before a FEN's position, by its side to move and move number.
pub fn plies_before(fen: &str) -> u32 {
    let fields: Vec<&str> = fen.split_whitespace().collect();
    let number = fields.get(5).and_then(|number| number.parse::<u16>().ok()).unwrap_or(1).max(1);
    2 * u32::from(number - 1) + u32::from(fields.get(1) == Some(&"b"))
}

/// A worker's speeds are left out, so that they are not pooled with another machine's.
impl From<&GameRecord> for GameStats {
    fn from(game: &GameRecord) -> Self {
        let mut stats = Self::with_speeds(game);
        if game.origin.is_some() {
            for searched in stats.moves.iter_mut().flatten() {
                searched.nps = None;
            }
        }
        stats
    }
}

impl GameStats {
    pub fn with_speeds(game: &GameRecord) -> Self {
        let first =
            game.opening.fen.as_deref().map_or(0, plies_before) + game.opening.moves.len() as u32;
        let mut moves = ByColor::<Vec<MoveStats>>::default();
        for (index, played) in game.moves.iter().enumerate() {
            if game.is_from_book(index) {
                continue;
            }
            let ply = first + index as u32;
            moves[Color::from_black(ply % 2 == 1)].push(MoveStats {
                move_number: ply / 2 + 1,
                seconds: Some(played.time.as_secs_f64()),
                depth: played.depth.map(f64::from),
                nodes: played.nodes.map(|nodes| nodes as f64),
                // Engines print 0 for a search that was too short for their clock.
                nps: played.nps.filter(|&nps| nps > 0).map(|nps| nps as f64),
            });
        }
        Self {
            outcome: game.ending.outcome,
            reason: Some(game.ending.reason),
            at_fault: game.ending.reason.is_forfeit().then(|| game.last_turn()),
            plies: game.plies(),
            moves,
        }
    }
}
