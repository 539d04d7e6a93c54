//! The rating list of any set of games, with its crosstable.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::state::{Crosstable, points};
use crate::stats::{Anchor, Encounter, Ratings, Z95};

/// A rating list on Ordo's scale. Each `_sd` is one standard deviation, as Ordo prints it.
#[derive(Serialize, Deserialize)]
pub struct RatingsSummary {
    /// Pool by pool, the strongest first; those who cannot be rated come last.
    pub players: Vec<Rated>,
    /// The player that the first pool's ratings and errors are measured from, and its rating.
    pub anchor: Option<String>,
    #[serde(default)]
    pub anchor_rating: f64,
    /// Any further players whose ratings were fixed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_anchors: Vec<String>,
    pub white_advantage: Option<f64>,
    pub white_advantage_sd: Option<f64>,
    pub draw_rate: Option<f64>,
    pub draw_rate_sd: Option<f64>,
    /// Why some have no rating, or cannot be compared.
    pub notes: Vec<String>,
}

#[derive(Serialize, Deserialize)]
pub struct Rated {
    pub name: String,
    pub rating: Option<f64>,
    /// The error of its difference from the anchor. The anchor itself has none.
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
    pub against: IndexMap<String, PointsAgainst>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct PointsAgainst {
    pub points: f64,
    pub games: u64,
}

impl Crosstable {
    /// The results between each two players, as a fit of ratings takes them.
    pub(super) fn results(&self) -> Vec<Encounter> {
        let all = self.encounters.iter();
        all.map(|(&[white, black], &results)| Encounter { white, black, results }).collect()
    }

    pub fn ratings(&self, names: &[&str], anchors: &[Anchor]) -> Option<RatingsSummary> {
        let (anchor, others) = anchors.split_first()?;
        let encounters = self.results();
        if encounters.is_empty() {
            return None;
        }
        let fit = Ratings::fit(names.len(), &encounters, anchors)?;
        let first_pool = fit.pools.first().filter(|pool| pool.len() > 1);
        let is_anchored = |pool: &Vec<usize>| pool[0] == anchor.player;
        let anchor_rating = if first_pool.is_some_and(is_anchored) { anchor.rating } else { 0.0 };
        let mut against = self.crosstable(names);
        let mut players = Vec::new();
        for (pool, number) in fit.pools.iter().zip(1..) {
            let has_played =
                |&player: &usize| self.players.get(player).is_some_and(|player| player.games() > 0);
            let mut ranked: Vec<usize> = pool.iter().copied().filter(has_played).collect();
            ranked.sort_by(|&a, &b| fit.rating(b).total_cmp(&fit.rating(a)));
            for (rank, &index) in ranked.iter().enumerate() {
                let (player, (rating, deviation)) = (&self.players[index], fit.gap(index, pool[0]));
                players.push(Rated {
                    name: names[index].to_owned(),
                    rating: (pool.len() > 1).then_some(
                        rating
                            + if is_anchored(pool) && (number == 1 || !others.is_empty()) {
                                anchor.rating
                            } else {
                                0.0
                            },
                    ),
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
        let mut notes: Vec<String> = players[rated..].iter().map(unrated).collect();
        if players.iter().any(|player| player.pool > Some(1)) {
            let note = "The pools have not met, or one has won all the games between them, so each has its own anchor \
                        and ratings from two pools cannot be compared.";
            notes.push(note.into());
        }
        if anchor_rating != anchor.rating {
            notes.push(format!(
                "{} has no finite rating, so it cannot fix the others' at {}.",
                names[anchor.player], anchor.rating
            ));
        }
        if rated > 0 && fit.white_advantage.is_none() {
            notes.push("These games cannot tell the white advantage from the ratings, so it is taken as 0.".into());
        }
        Some(RatingsSummary {
            players,
            anchor: first_pool.map(|pool| names[pool[0]].to_owned()),
            anchor_rating,
            other_anchors: others.iter().map(|other| names[other.player].to_owned()).collect(),
            white_advantage: fit.white_advantage.map(|(value, _)| value),
            white_advantage_sd: fit.white_advantage.and_then(|(_, sd)| sd),
            draw_rate: fit.draw_rate.map(|(value, _)| value),
            draw_rate_sd: fit.draw_rate.and_then(|(_, sd)| sd),
            notes,
        })
    }

    fn crosstable(&self, names: &[&str]) -> Vec<IndexMap<String, PointsAgainst>> {
        let mut rows = vec![IndexMap::<String, PointsAgainst>::new(); names.len()];
        for (&[white, black], &results) in &self.encounters {
            let games: u64 = results.iter().sum();
            for (player, opponent, points) in
                [(white, black, points(results)), (black, white, games as f64 - points(results))]
            {
                let cell = rows[player].entry(names[opponent].to_owned()).or_default();
                *cell = PointsAgainst { points: cell.points + points, games: cell.games + games };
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
