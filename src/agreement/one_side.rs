//! Games as one of their players met them.

use anyhow::Result;

use super::positions::GOLDEN_RATIO;
use crate::chess::{GameRecord, LiveGame, Variant};
use crate::uci::Score;

/// In a position with a larger score an engine may move at once, whatever its clock.
const OPEN_CP: i64 = 400;

/// The positions that one side of a game had to search, each with how the game then stood.
pub struct OneSide(Vec<(LiveGame, Standing)>);

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    Open,
    Decided,
    MateInSight,
}

impl OneSide {
    /// The side that moved first after the opening, or with `is_second` the other.
    pub fn of(record: &GameRecord, variant: Variant, is_second: bool) -> Result<Self> {
        let (mut game, mut positions) = (LiveGame::new(&record.opening, variant)?, Vec::new());
        for (index, played) in record.moves.iter().enumerate() {
            if (index % 2 == 1) == is_second {
                let standing = match played.score {
                    Some(Score::Mate(_)) => Standing::MateInSight,
                    Some(score) if score.centipawns().abs() > OPEN_CP => Standing::Decided,
                    _ => Standing::Open,
                };
                positions.push((game.clone(), standing));
            }
            let Some(legal) = game.legal(played.uci) else { break };
            game.play(legal);
        }
        Ok(Self(positions))
    }

    /// Positions that no engine has judged, to be searched in this order.
    pub(super) fn through(positions: impl IntoIterator<Item = LiveGame>) -> Self {
        Self(positions.into_iter().map(|game| (game, Standing::Open)).collect())
    }

    pub(super) fn positions(&self) -> impl Iterator<Item = &LiveGame> {
        self.0.iter().map(|(game, _)| game)
    }
}

/// `count` positions of one standing, from all the games and all their phases, in an order of which
/// any beginning is as varied.
pub fn spread_over(games: &[OneSide], standing: Standing, count: usize) -> Vec<LiveGame> {
    let all = games.iter().flat_map(|side| &side.0);
    let pool: Vec<_> = all.filter(|(_, its)| *its == standing).collect();
    let place = |number| ((number as f64 * GOLDEN_RATIO).fract() * pool.len() as f64) as usize;
    (0..count).filter_map(|number| Some(pool.get(place(number))?.0.clone())).collect()
}
