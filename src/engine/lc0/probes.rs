//! Comparing two of Lc0's configurations by the outputs of their network.
//!
//! Lc0 evaluates a search's root alone and the root's children together. It keeps both in its cache,
//! so a later search from a child shows the policy that the child was given inside the batch.
//! That cache ignores the moves that led to a position, which the network does not. So no figure is read
//! of a position that a probe can reach in two ways.

use shakmaty::attacks::attacks;
use shakmaty::uci::UciMove;
use shakmaty::{Bitboard, Color, Move, Position, Role};

use super::move_stats::MoveStats;
use super::{backend, neutral};
use crate::chess::LiveGame;
use crate::engine::probe::{
    Answer, Basis, Children, Probe, ProbeRequest, Prober, Probes, Quantity, Search,
};
use crate::engine::{Engine, Kind, Launch, Reply};

/// Every nth position also gets a probe that fills a whole batch.
const FULL_BATCH_EVERY: usize = 25;
/// A position has about this many legal moves.
const MOVES: u64 = 28;

pub struct NetworkOutputs;

impl Prober for NetworkOutputs {
    fn basis(&self) -> Basis {
        Basis::Network
    }

    /// First every position alone, and then half of them with their children.
    fn probes(&self, &ProbeRequest { games, engines, .. }: &ProbeRequest) -> Probes {
        let lc0s = engines.iter().filter(|launch| launch.kind == Kind::Lc0);
        let batch = lc0s.map(|launch| backend::batch_size(launch)).max().unwrap_or(0);
        let mut probes = Vec::new();
        for (position, game) in games.iter().enumerate() {
            probes.push(Probe { position, is_batched: false, searches: vec![alone(game)] });
        }
        for (position, game) in games.iter().enumerate().take(games.len().div_ceil(2)) {
            let mut searches = vec![with_children(game, Children::All)];
            searches.extend(
                children(game).get(position % MOVES as usize / 2).map(|(_, child)| alone(child)),
            );
            probes.push(Probe { position, is_batched: true, searches });
            if position % FULL_BATCH_EVERY == 1 {
                let searches = full_batch(game, batch);
                probes.push(Probe { position, is_batched: true, searches });
            }
        }
        Probes { passes: vec![(games.len(), 0.3), (probes.len(), 1.0)], probes }
    }

    fn read(&self, engine: &Engine, _: Reply, probe: &Probe, index: usize, into: &mut Answer) {
        let Search { game, children, .. } = &probe.searches[index];
        let lines = engine.search_lines().map(String::from_utf8_lossy);
        for stats in lines.filter_map(|line| MoveStats::parse(&line)) {
            let legal = stats.played.as_ref().and_then(|written| game.legal(written.parse().ok()?));
            // Versions differ in how they write castling.
            let played =
                legal.map(|legal| UciMove::from_standard(legal).to_string()).or(stats.played);
            let is_read = match children {
                _ if played.is_none() => true,
                Children::All => true,
                Children::Quiet => legal.is_some_and(|legal| !legal.is_capture()),
                Children::None => false,
            };
            for (quantity, figure) in [
                (Quantity::Policy, stats.policy),
                (Quantity::Value, stats.value),
                (Quantity::Draw, stats.draw),
                (Quantity::MovesLeft, stats.moves_left),
            ] {
                if let Some(figure) = figure
                    && (is_read || quantity == Quantity::Policy)
                {
                    into.figures.insert((index, played.clone(), quantity), figure);
                }
            }
        }
    }

    fn why_no_figures(&self) -> &'static str {
        "one of the two prints no `VerboseMoveStats`"
    }

    fn neutral(&self, launch: &Launch) -> Launch {
        neutral::neutral(launch)
    }

    fn differences_by_design(&self, a: &Launch, b: &Launch) -> Vec<String> {
        neutral::differences_by_design(a, b)
    }

    fn options_to_repeat(&self, probe: &Probe) -> Vec<(&'static str, &'static str)> {
        let batching = if probe.is_batched { &neutral::BATCHING[..] } else { &[] };
        [&neutral::SHOWING, batching].concat()
    }

    fn arbiter(&self, launch: &Launch) -> Option<Launch> {
        neutral::on_cpu(launch)
    }

    fn evaluation_options(&self) -> &'static [&'static str] {
        &neutral::EVALUATION_OPTIONS
    }

    /// A network's outputs say nothing of the search, which lies outside this folder.
    fn covers(&self, path: &str) -> bool {
        path.starts_with("src/neural/")
    }
}

/// The legal moves after which the game goes on, each with the game after it.
fn children(game: &LiveGame) -> Vec<(Move, LiveGame)> {
    let child = |legal| {
        let mut child = game.clone();
        child.play(legal);
        (legal, child)
    };
    let all = game.position().legal_moves().into_iter().map(child);
    all.filter(|(_, child)| child.ending().is_none()).collect()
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

/// The first search evaluates all the replies to a few moves, enough to fill a batch. The later
/// searches read those outputs from the cache.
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
