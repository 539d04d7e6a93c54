//! Totals over any set of games: each player's, and the ratings that follow.

use indexmap::IndexMap;
use serde::Serialize;
use shakmaty::Color;

use super::effort::{Effort, Means, PHASES};
use super::sheet::Scoresheet;
use crate::stats::{Encounter, Ratings, Z95};
use crate::text::counted;

#[derive(Clone, Debug, Default)]
struct Player {
    /// Losses, draws and wins.
    results: [u64; 3],
    forfeits: u64,
    effort: Effort,
    phases: [Effort; PHASES.len()],
}

impl Player {
    fn games(&self) -> u64 {
        self.results.iter().sum()
    }

    fn points(&self) -> f64 {
        points(self.results)
    }
}

fn points([_, draws, wins]: [u64; 3]) -> f64 {
    wins as f64 + draws as f64 / 2.0
}

#[derive(Clone, Debug, Default)]
pub struct Scorebook {
    players: Vec<Player>,
    /// White's losses, draws and wins, by White and Black.
    encounters: IndexMap<[usize; 2], [u64; 3]>,
}

#[derive(Clone, Debug, Serialize)]
pub struct PlayerSummary {
    pub name: String,
    pub games: u64,
    pub points: f64,
    pub forfeits: u64,
    #[serde(flatten)]
    pub means: Means,
    pub phases: IndexMap<&'static str, Means>,
}

/// On Ordo's scale. The two `sd` are one standard deviation, as Ordo prints them.
#[derive(Clone, Debug, Serialize)]
pub struct RatingsSummary {
    /// Pool by pool, the strongest first; those who cannot be rated come last.
    pub players: Vec<Rated>,
    pub white_advantage: Option<f64>,
    pub white_advantage_sd: Option<f64>,
    pub draw_rate: Option<f64>,
    pub draw_rate_sd: Option<f64>,
    /// Why some have no rating, or cannot be compared.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Rated {
    pub name: String,
    pub rating: Option<f64>,
    /// Against the anchor, who has none.
    pub err95: Option<f64>,
    /// The confidence that it is stronger than the next in the list.
    pub cfs_next: Option<f64>,
    pub pool: Option<usize>,
    pub points: f64,
    pub games: u64,
    pub wins: u64,
    pub draws: u64,
    pub losses: u64,
    /// By opponent.
    pub against: IndexMap<String, Haul>,
}

#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Haul {
    pub points: f64,
    pub games: u64,
}

impl Scorebook {
    /// `players` are White and Black.
    pub fn add(&mut self, players: [usize; 2], sheet: &Scoresheet) {
        self.players
            .resize_with(self.players.len().max(players[0].max(players[1]) + 1), Player::default);
        self.encounters.entry(players).or_default()[sheet.outcome.half_points(Color::White)] += 1;
        for (side, index) in [Color::White, Color::Black].into_iter().zip(players) {
            let player = &mut self.players[index];
            player.results[sheet.outcome.half_points(side)] += 1;
            player.forfeits += u64::from(sheet.at_fault == Some(side));
            for thought in &sheet.thoughts[side] {
                player.effort.add(thought);
                player.phases[PHASES.partition_point(|&(_, last)| last < thought.move_number)]
                    .add(thought);
            }
        }
    }

    pub fn games(&self) -> u64 {
        self.players.iter().map(Player::games).sum::<u64>() / 2
    }

    pub fn forfeits(&self) -> u64 {
        self.players.iter().map(|player| player.forfeits).sum()
    }

    /// Those who have played.
    pub fn players(&self, names: &[&str]) -> Vec<PlayerSummary> {
        let summary = |(player, name): (&Player, &&str)| PlayerSummary {
            name: (*name).to_owned(),
            games: player.games(),
            points: player.points(),
            forfeits: player.forfeits,
            means: player.effort.means(),
            phases: PHASES
                .iter()
                .zip(&player.phases)
                .map(|((phase, _), effort)| (*phase, effort.means()))
                .collect(),
        };
        self.players
            .iter()
            .zip(names)
            .filter(|(player, _)| player.games() > 0)
            .map(summary)
            .collect()
    }

    pub fn forfeit_warnings(&self, names: &[&str]) -> impl Iterator<Item = String> {
        self.players.iter().zip(names).filter(|(player, _)| player.forfeits > 0).map(
            |(player, name)| {
                format!(
                    "{name} forfeited {} of {}, which count in its Elo.",
                    player.forfeits,
                    counted(player.games(), "game")
                )
            },
        )
    }

    pub fn ratings(&self, names: &[&str], anchor: usize) -> Option<RatingsSummary> {
        let encounters: Vec<_> = self
            .encounters
            .iter()
            .map(|(&[white, black], &results)| Encounter { white, black, results })
            .collect();
        let fit =
            Ratings::fit(names.len(), &encounters, anchor).filter(|_| !encounters.is_empty())?;
        let mut against = self.crosstable(names);
        let (mut players, mut notes) = (Vec::new(), Vec::new());
        for (pool, number) in fit.pools.iter().zip(1..) {
            let has_played =
                |&player: &usize| self.players.get(player).is_some_and(|player| player.games() > 0);
            let mut ranked: Vec<usize> = pool.iter().copied().filter(has_played).collect();
            ranked.sort_by(|&a, &b| fit.gap(b, a).0.total_cmp(&0.0));
            for (rank, &index) in ranked.iter().enumerate() {
                let (player, (rating, deviation)) = (&self.players[index], fit.gap(index, pool[0]));
                players.push(Rated {
                    name: names[index].to_owned(),
                    rating: (pool.len() > 1).then_some(rating),
                    err95: deviation.map(|deviation| Z95 * deviation),
                    cfs_next: ranked.get(rank + 1).and_then(|&next| fit.confidence(index, next)),
                    pool: (pool.len() > 1).then_some(number),
                    points: player.points(),
                    games: player.games(),
                    wins: player.results[2],
                    draws: player.results[1],
                    losses: player.results[0],
                    against: std::mem::take(&mut against[index]),
                });
            }
        }
        let share = |player: &Rated| player.points / player.games as f64;
        let rated = players.partition_point(|player| player.pool.is_some());
        players[rated..].sort_by(|a, b| share(b).total_cmp(&share(a)));
        notes.extend(players[rated..].iter().map(unrated));
        if players.iter().any(|player| player.pool > Some(1)) {
            let note = "The pools have not met, or one has won all the games between them, so each has its own anchor \
                        and ratings from two pools cannot be compared.";
            notes.push(note.into());
        }
        if rated > 0 && fit.white_advantage.is_none() {
            notes.push("These games cannot tell the white advantage from the ratings, so it is taken as 0.".into());
        }
        let ((white_advantage, white_sd), (draw_rate, draw_sd)) =
            (fit.white_advantage.unzip(), fit.draw_rate.unzip());
        Some(RatingsSummary {
            players,
            white_advantage,
            white_advantage_sd: white_sd.flatten(),
            draw_rate,
            draw_rate_sd: draw_sd.flatten(),
            notes,
        })
    }

    fn crosstable(&self, names: &[&str]) -> Vec<IndexMap<String, Haul>> {
        let mut rows = vec![IndexMap::<String, Haul>::new(); names.len()];
        for (&[white, black], &results) in &self.encounters {
            let games: u64 = results.iter().sum();
            for (player, opponent, points) in
                [(white, black, points(results)), (black, white, games as f64 - points(results))]
            {
                let cell = rows[player].entry(names[opponent].to_owned()).or_default();
                *cell = Haul { points: cell.points + points, games: cell.games + games };
            }
        }
        rows
    }
}

fn unrated(player: &Rated) -> String {
    let cause = match (player.wins, player.draws, player.losses) {
        (_, 0, 0) => "won every game, so its rating has no upper limit",
        (0, 0, _) => "lost every game, so its rating has no lower limit",
        _ => {
            "won every game against some opponents and lost every game against the rest, which fixes no rating"
        }
    };
    format!("{} {cause}. Its games are left out of the others' ratings.", player.name)
}
