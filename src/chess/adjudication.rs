//! Ending a game early, on the engines' scores or on its length.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};
use shakmaty::{ByColor, Position};

use super::{Ending, LiveGame, Reason, Rulebook};
use crate::uci::Score;

/// A draw once both engines have called the game level for `movecount` moves each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DrawRule {
    /// Not before this many moves, book moves included.
    #[serde(default)]
    pub movenumber: u32,
    pub movecount: NonZeroU32,
    /// Centipawns either side of zero.
    pub score: u32,
}

/// A loss once an engine has called its game lost for `movecount` moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ResignRule {
    pub movecount: NonZeroU32,
    /// Centipawns below zero.
    pub score: NonZeroU32,
    /// The opponent must agree.
    #[serde(default)]
    pub twosided: bool,
}

/// The rules by which scores or length end a game before the laws of chess do.
#[derive(Clone, Copy, Debug, Default)]
pub struct Adjudication {
    pub draw: Option<DrawRule>,
    pub resign: Option<ResignRule>,
    /// Book moves included.
    pub max_moves: Option<NonZeroU32>,
}

/// Follows one game's scores, counting the moves in a row that meet each rule. A move without a score
/// resets the counts.
#[derive(Debug, Default)]
pub struct Referee {
    rules: Adjudication,
    rulebook: Rulebook,
    book_plies: u32,
    level_plies: u32,
    lopsided_plies: u32,
    losing_moves: ByColor<u32>,
    winning_moves: ByColor<u32>,
}

impl Referee {
    pub fn new(rules: Adjudication, rulebook: Rulebook, book_plies: u32) -> Self {
        Self { rules, rulebook, book_plies, ..Self::default() }
    }

    /// Judges the game after a move that came with `score`.
    pub fn observe(&mut self, game: &LiveGame, score: Option<Score>) -> Option<Ending> {
        let mover = !game.position().turn();
        let centipawns = score.map(Score::centipawns);
        let extend = |streak: &mut u32, holds: &dyn Fn(i64) -> bool| {
            *streak = if centipawns.is_some_and(holds) { *streak + 1 } else { 0 };
            *streak
        };

        if let Some(rule) = self.rules.resign {
            let (limit, needed) = (i64::from(rule.score.get()), rule.movecount.get());
            extend(&mut self.winning_moves[mover], &|cp| cp >= limit);
            let resigns = extend(&mut self.losing_moves[mover], &|cp| cp <= -limit) >= needed;
            let lopsided = extend(&mut self.lopsided_plies, &|cp| cp.abs() >= limit);
            let is_lost = match (rule.twosided, self.rulebook.unsigned_twosided) {
                (false, _) => resigns,
                (true, false) => resigns && self.winning_moves[!mover] >= needed,
                (true, true) => lopsided / 2 >= needed && self.losing_moves[mover] > 0,
            };
            if is_lost {
                return Some(Ending::win(!mover, Reason::ResignAdjudication));
            }
        }
        if let Some(rule) = self.rules.draw {
            if game.position().halfmoves() == 0 {
                self.level_plies = 0;
            }
            let level = extend(&mut self.level_plies, &|cp| cp.abs() <= rule.score.into());
            let by_fen = game.position().fullmoves().get() - 1;
            let moves = if self.rulebook.fen_move_number { by_fen } else { game.plies() / 2 };
            if level / 2 >= rule.movecount.get() && moves >= rule.movenumber {
                return Some(Ending::draw(Reason::DrawAdjudication));
            }
        }
        let uncounted = if self.rulebook.cap_after_book { self.book_plies } else { 0 };
        let cap = self.rules.max_moves?;
        ((game.plies() - uncounted) / 2 >= cap.get()).then(|| Ending::draw(Reason::MoveCap))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::chess::{Opening, Variant};
    use crate::testing::seeded;

    #[derive(Clone, Copy)]
    struct Ply {
        cp: Option<i32>,
        zeroing: bool,
    }

    /// The rules restated over the whole list of plies, with no counters.
    fn expected(rules: Adjudication, plies: &[Ply]) -> Option<Reason> {
        let (draw, resign) = (rules.draw.unwrap(), rules.resign.unwrap());
        let last = |skip, step, count: u32, holds: &dyn Fn(&Ply) -> bool| {
            let recent = plies.iter().rev().skip(skip).step_by(step).take(count as usize);
            recent.filter(|ply| holds(ply)).count() == count as usize
        };
        let (limit, count) = (resign.score.get() as i32, resign.movecount.get());
        let lost = last(0, 2, count, &|ply| ply.cp.is_some_and(|cp| cp <= -limit));
        let won = last(1, 2, count, &|ply| ply.cp.is_some_and(|cp| cp >= limit));
        let is_level = |ply: &Ply| ply.cp.is_some_and(|cp| cp.abs() <= 10);
        let streak = 2 * draw.movecount.get();
        let level = last(0, 1, streak, &is_level) && last(0, 1, streak - 1, &|ply| !ply.zeroing);
        let moves = plies.len() as u32 / 2;
        [
            (lost && (won || !resign.twosided), Reason::ResignAdjudication),
            (level && moves >= draw.movenumber, Reason::DrawAdjudication),
            (moves >= rules.max_moves.unwrap().get(), Reason::MoveCap),
        ]
        .into_iter()
        .find_map(|(holds, reason)| holds.then_some(reason))
    }

    proptest! {
        #![proptest_config(seeded(1000))]

        #[test]
        fn a_game_is_ended_at_the_first_ply_that_meets_a_rule(
            (movenumber, movecount, twosided) in (0..12u32, 1..3u32, any::<bool>()),
            script in prop::collection::vec((any::<usize>(), 0..9usize), 40),
        ) {
            let movecount = NonZeroU32::new(movecount).unwrap();
            let rules = Adjudication {
                draw: Some(DrawRule { movenumber, movecount, score: 10 }),
                resign: Some(ResignRule { movecount, score: 500.try_into().unwrap(), twosided }),
                max_moves: NonZeroU32::new(18),
            };
            let mut game = LiveGame::new(&Opening::default(), Variant::Standard).unwrap();
            let (mut referee, mut plies) = (Referee::new(rules, Rulebook::default(), 0), Vec::new());
            for (choice, score) in script {
                let legal = game.position().legal_moves();
                prop_assume!(!legal.is_empty());
                let played = legal[choice % legal.len()];
                game.play(played);
                let cp = [-500, -499, -10, 0, 0, 10, 11, 500].get(score).copied();
                plies.push(Ply { cp, zeroing: played.is_zeroing() });
                let ending = referee.observe(&game, cp.map(Score::Cp));
                prop_assert_eq!(ending.as_ref().map(|e| e.reason), expected(rules, &plies));
                if let Some(ending) = ending {
                    let winner = ending.outcome.winner();
                    prop_assert!(winner.is_none_or(|side| side == game.position().turn()));
                    break;
                }
            }
        }
    }
}
