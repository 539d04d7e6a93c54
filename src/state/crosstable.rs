//! Totals over any set of games: each player's, and those between each two.

use indexmap::IndexMap;
use shakmaty::Color;

use super::{GameStats, PHASES, SearchTotals};

/// One player's results and searches, against all opponents together.
#[derive(Clone, Debug, Default)]
pub struct PlayerTotals {
    /// Losses, draws and wins.
    pub results: [u64; 3],
    pub forfeits: u64,
    pub totals: SearchTotals,
    pub phases: [SearchTotals; PHASES.len()],
}

impl PlayerTotals {
    pub fn games(&self) -> u64 {
        self.results.iter().sum()
    }

    pub fn points(&self) -> f64 {
        points(self.results)
    }
}

/// The points that losses, draws and wins are worth.
pub fn points([_, draws, wins]: [u64; 3]) -> f64 {
    wins as f64 + draws as f64 / 2.0
}

/// The totals of a set of games. Players are known by their numbers.
#[derive(Clone, Debug, Default)]
pub struct Crosstable {
    pub players: Vec<PlayerTotals>,
    /// White's losses, draws and wins, by White and Black.
    pub encounters: IndexMap<[usize; 2], [u64; 3]>,
}

impl Crosstable {
    /// `players` are White and Black.
    pub fn add(&mut self, players: [usize; 2], stats: &GameStats) {
        let count = self.players.len().max(players[0].max(players[1]) + 1);
        self.players.resize_with(count, PlayerTotals::default);
        self.encounters.entry(players).or_default()[stats.outcome.half_points(Color::White)] += 1;
        for (side, index) in [Color::White, Color::Black].into_iter().zip(players) {
            let player = &mut self.players[index];
            player.results[stats.outcome.half_points(side)] += 1;
            player.forfeits += u64::from(stats.at_fault == Some(side));
            for searched in &stats.moves[side] {
                player.totals.add(searched);
                player.phases[PHASES.partition_point(|&(_, last)| last < searched.move_number)]
                    .add(searched);
            }
        }
    }

    pub fn games(&self) -> u64 {
        self.players.iter().map(PlayerTotals::games).sum::<u64>() / 2
    }

    pub fn forfeits(&self) -> u64 {
        self.players.iter().map(|player| player.forfeits).sum()
    }
}
