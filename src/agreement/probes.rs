//! The searches that are put to both configurations.
//!
//! Lc0 evaluates a search's root alone and the root's children together. It keeps both in its cache,
//! so a later search from a child shows the policy that the child was given inside the batch.

use anyhow::{Result, anyhow};
use shakmaty::Position;

use super::positions::positions;
use crate::chess::{History, Variant};
use crate::experiment::AgreementPlan;

/// One probe in this many is a full batch, or a deep search.
const LARGE_EVERY: usize = 25;
/// A position has about this many legal moves.
const MOVES: u64 = 28;

/// A few searches that begin with `ucinewgame`, and so do not depend on any before them.
pub struct Probe {
    /// Which of the positions it starts from.
    pub position: usize,
    /// It has positions evaluated together.
    pub is_batched: bool,
    pub searches: Vec<Search>,
}

/// A position, and the `go` line for it.
pub struct Search {
    pub game: History,
    pub go: String,
}

/// All the probes of a comparison, in passes. Each pass gets its share of the time.
pub struct Probes {
    pub probes: Vec<Probe>,
    /// Where each pass ends among the probes, and the share of the time that may be used up by then.
    pub passes: Vec<(usize, f64)>,
}

impl Probes {
    /// First every position alone, and then half of them with their children. `batch` is the largest batch size.
    pub fn of_network(plan: &AgreementPlan, batch: u64) -> Result<Self> {
        let games = games(plan)?;
        let alone = |(position, game): (usize, &History)| Probe {
            position,
            is_batched: false,
            searches: vec![nodes(game, 1)],
        };
        let mut probes: Vec<Probe> = games.iter().enumerate().map(alone).collect();
        for (position, game) in games.iter().enumerate().take(games.len().div_ceil(2)) {
            let mut searches = vec![with_children(game)];
            searches.extend(
                children(game).get(position % MOVES as usize / 2).map(|child| nodes(child, 1)),
            );
            probes.push(Probe { position, is_batched: true, searches });
            if position % LARGE_EVERY == 1 {
                probes.push(Probe {
                    position,
                    is_batched: true,
                    searches: full_batch(game, batch),
                });
            }
        }
        Ok(Self { passes: vec![(games.len(), 0.3), (probes.len(), 1.0)], probes })
    }

    /// First every position to the lesser depth, and then a few to the greater.
    pub fn of_tree(plan: &AgreementPlan, depths: [u32; 2]) -> Result<Self> {
        let games = games(plan)?;
        let probe = |position: usize, depth| Probe {
            position,
            is_batched: false,
            searches: vec![Search {
                game: games[position].clone(),
                go: format!("go depth {depth}"),
            }],
        };
        let mut probes: Vec<Probe> = (0..games.len())
            .map(|position| probe(position, plan.depth.unwrap_or(depths[0])))
            .collect();
        if plan.depth.is_some() {
            return Ok(Self { passes: vec![(probes.len(), 1.0)], probes });
        }
        probes.extend(
            (0..games.len())
                .step_by(LARGE_EVERY / 2 + 1)
                .map(|position| probe(position, depths[1])),
        );
        Ok(Self { passes: vec![(games.len(), 0.6), (probes.len(), 1.0)], probes })
    }
}

fn games(plan: &AgreementPlan) -> Result<Vec<History>> {
    positions(plan.positions)?
        .iter()
        .map(|opening| History::new(opening, Variant::Standard).map_err(|why| anyhow!(why)))
        .collect()
}

/// Those in which the game goes on.
fn children(game: &History) -> Vec<History> {
    let child = |legal| {
        let mut child = game.clone();
        child.play(legal);
        child
    };
    game.position()
        .legal_moves()
        .into_iter()
        .map(child)
        .filter(|child| child.ending().is_none())
        .collect()
}

fn nodes(game: &History, nodes: usize) -> Search {
    Search { game: game.clone(), go: format!("go nodes {nodes}") }
}

fn with_children(game: &History) -> Search {
    nodes(game, 1 + game.position().legal_moves().len())
}

/// One search takes in all the replies to a few moves, which fill a batch. The others read them out.
fn full_batch(game: &History, batch: u64) -> Vec<Search> {
    let mut chosen = children(game);
    chosen.truncate(batch.div_ceil(MOVES) as usize + 1);
    let size: usize = chosen.iter().map(|child| 1 + child.position().legal_moves().len()).sum();
    let moves: Vec<&str> =
        chosen.iter().filter_map(|child| child.command().rsplit(' ').next()).collect();
    let mut searches = vec![Search {
        game: game.clone(),
        go: format!("go nodes {} searchmoves {}", 1 + size, moves.join(" ")),
    }];
    for child in &chosen {
        searches.push(with_children(child));
        searches.extend(children(child).last().map(|reply| nodes(reply, 1)));
    }
    searches
}
