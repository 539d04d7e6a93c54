//! The searches that are put to both configurations.
//!
//! Lc0 evaluates a search's root alone and the root's children together. It keeps both in its cache,
//! so a later search from a child shows the policy that the child was given inside the batch.
//! That cache ignores the moves that led to a position, which the network does not. So no figure is read
//! of a position that a probe can reach in two ways.

use anyhow::{Result, anyhow};
use shakmaty::attacks::attacks;
use shakmaty::{Bitboard, Color, Move, Position, Role};

use super::positions::positions;
use crate::chess::{LiveGame, Variant};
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
    pub game: LiveGame,
    pub go: String,
    pub children: Children,
}

/// The moves whose values are read, besides their priors.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Children {
    All,
    /// A piece that is captured may have gone elsewhere first.
    Quiet,
    None,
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
        let single = |(position, game): (usize, &LiveGame)| Probe {
            position,
            is_batched: false,
            searches: vec![alone(game)],
        };
        let mut probes: Vec<Probe> = games.iter().enumerate().map(single).collect();
        for (position, game) in games.iter().enumerate().take(games.len().div_ceil(2)) {
            let mut searches = vec![with_children(game, Children::All)];
            searches.extend(
                children(game).get(position % MOVES as usize / 2).map(|(_, child)| alone(child)),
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
                children: Children::None,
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

fn games(plan: &AgreementPlan) -> Result<Vec<LiveGame>> {
    positions(plan.positions)?
        .iter()
        .map(|opening| LiveGame::new(opening, Variant::Standard).map_err(|why| anyhow!(why)))
        .collect()
}

/// Those in which the game goes on.
fn children(game: &LiveGame) -> Vec<(Move, LiveGame)> {
    let child = |legal| {
        let mut child = game.clone();
        child.play(legal);
        (legal, child)
    };
    game.position()
        .legal_moves()
        .into_iter()
        .map(child)
        .filter(|(_, child)| child.ending().is_none())
        .collect()
}

fn alone(game: &LiveGame) -> Search {
    Search { game: game.clone(), go: "go nodes 1".into(), children: Children::None }
}

fn with_children(game: &LiveGame, children: Children) -> Search {
    let go = format!("go nodes {}", 1 + game.position().legal_moves().len());
    Search { game: game.clone(), go, children }
}

/// Whether `first` and one more move could leave the pieces as `other` does.
fn may_transpose(first: Move, other: Move, side: Color) -> bool {
    let reach = attacks(first.to(), first.role().of(side), Bitboard::EMPTY);
    let is_same_piece = first.from() == other.from();
    is_same_piece && (first.role() == Role::Pawn || reach.contains(other.to()))
        || first.role() == other.role() && first.to() == other.to()
}

/// One search takes in all the replies to a few moves, which fill a batch. The others read them out.
fn full_batch(game: &LiveGame, batch: u64) -> Vec<Search> {
    let (side, mut chosen) = (game.position().turn(), Vec::<(Move, LiveGame)>::new());
    for (legal, child) in children(game) {
        if !legal.is_castle() && chosen.iter().all(|&(known, _)| !may_transpose(known, legal, side))
        {
            chosen.push((legal, child));
        }
    }
    chosen.truncate(batch.div_ceil(MOVES) as usize + 1);
    let size: usize =
        chosen.iter().map(|(_, child)| 1 + child.position().legal_moves().len()).sum();
    let moves: Vec<&str> =
        chosen.iter().filter_map(|(_, child)| child.command().rsplit(' ').next()).collect();
    let go = format!("go nodes {} searchmoves {}", 1 + size, moves.join(" "));
    let mut searches = vec![Search { game: game.clone(), go, children: Children::All }];
    for (_, child) in &chosen {
        searches.push(with_children(child, Children::Quiet));
        let reply = children(child).into_iter().rfind(|(reply, _)| !reply.is_capture());
        searches.extend(reply.map(|(_, reply)| alone(&reply)));
    }
    searches
}
