//! Iterative deepening alpha-beta, with a hash table, quiescence and late-move reductions.

use std::cmp::Reverse;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use shakmaty::zobrist::Zobrist64;
use shakmaty::{Chess, EnPassantMode, Move, Position};

use super::eval::{Evaluator, value};
use crate::chess::Variant;

const MATE: i32 = 30_000;
const MAX_PLY: usize = 100;

/// The position to search, with the earlier ones that it could repeat.
#[derive(Clone, Default)]
pub struct Game {
    pub variant: Variant,
    pub position: Chess,
    /// The hashes of the positions before this one.
    pub earlier: Vec<u64>,
}

/// The limits of one search.
#[derive(Clone, Copy, Default)]
pub struct Budget {
    pub time: Option<Duration>,
    pub nodes: Option<u64>,
    pub depth: Option<u32>,
}

/// What the thread that reads commands tells a search that is under way.
#[derive(Default)]
pub struct Signals {
    pub stop: AtomicBool,
    /// Pondering or `go infinite`: time does not count, and the move waits for a word.
    pub open_ended: AtomicBool,
}

/// The table only remembers each position's best move, which is searched first next time.
type Slot = (u64, Option<Move>);

/// The built-in engine's alpha-beta search, and the tables that it keeps between moves.
pub struct Searcher {
    pub nodes: u64,
    evaluator: Evaluator,
    table: Vec<Slot>,
    killers: [Option<Move>; MAX_PLY],
    path: Vec<u64>,
    best: Option<Move>,
    budget: Budget,
    signals: Arc<Signals>,
    started: Instant,
}

impl Searcher {
    pub fn new(evaluator: Evaluator, hash_mb: usize) -> Self {
        Self {
            nodes: 0,
            evaluator,
            table: vec![(0, None); (hash_mb << 20) / size_of::<Slot>()],
            killers: [None; MAX_PLY],
            path: Vec::new(),
            best: None,
            budget: Budget::default(),
            signals: Arc::default(),
            started: Instant::now(),
        }
    }

    /// Reports each depth to `say`, and returns the `bestmove` line.
    pub fn think(
        &mut self,
        game: &Game,
        budget: Budget,
        signals: &Arc<Signals>,
        say: impl Fn(&str),
    ) -> String {
        (self.nodes, self.started, self.budget) = (0, Instant::now(), budget);
        (self.signals, self.best) =
            (Arc::clone(signals), game.position.legal_moves().first().copied());
        let castling = game.variant.castling();
        let counts = |searcher: &Self| {
            let (nodes, time) = (searcher.nodes, searcher.started.elapsed());
            let nps = nodes as f64 / time.as_secs_f64().max(1e-6);
            format!("nodes {nodes} nps {nps:.0} time {}", time.as_millis())
        };
        for depth in 1..=budget.depth.unwrap_or(64) {
            self.path.clone_from(&game.earlier);
            let (Some(score), Some(best)) =
                (self.search(&game.position, depth as i32, 0, -MATE, MATE), self.best)
            else {
                say(&format!("info {}", counts(self)));
                break;
            };
            let score = match MATE - score.abs() {
                plies if plies <= MAX_PLY as i32 => {
                    format!("mate {}", score.signum() * ((plies + 1) / 2))
                }
                _ => format!("cp {score}"),
            };
            let pv = best.to_uci(castling);
            say(&format!("info depth {depth} score {score} {} pv {pv}", counts(self)));
        }
        let Some(best) = self.best else { return "bestmove 0000".into() };
        let mut after = game.position.clone();
        after.play_unchecked(best);
        let reply = self.remembered(hash(&after)).filter(|&reply| after.is_legal(reply));
        let ponder = reply.map(|reply| format!(" ponder {}", reply.to_uci(castling)));
        format!("bestmove {}{}", best.to_uci(castling), ponder.unwrap_or_default())
    }

    /// Counts a node, or returns `None` when the search must end.
    fn visit(&mut self) -> Option<()> {
        self.nodes += 1;
        let Budget { time, nodes, .. } = self.budget;
        let is_timed = self.nodes.is_multiple_of(128) && !self.signals.open_ended.load(Relaxed);
        let is_spent = is_timed && time.is_some_and(|time| self.started.elapsed() >= time)
            || nodes.is_some_and(|limit| self.nodes >= limit);
        (!is_spent && !self.signals.stop.load(Relaxed)).then_some(())
    }

    fn remembered(&self, key: u64) -> Option<Move> {
        let (stored, best) = self.table[key as usize % self.table.len()];
        if stored == key { best } else { None }
    }

    fn search(
        &mut self,
        position: &Chess,
        depth: i32,
        ply: usize,
        mut alpha: i32,
        beta: i32,
    ) -> Option<i32> {
        let key = hash(position);
        let repeats =
            || self.path.iter().rev().take(position.halfmoves() as usize).any(|&seen| seen == key);
        if ply > 0
            && (repeats() || position.halfmoves() >= 100 || position.is_insufficient_material())
        {
            return Some(0);
        }
        let in_check = position.is_check();
        if depth <= 0 && !in_check || ply >= MAX_PLY {
            return self.quiesce(position, alpha, beta);
        }
        self.visit()?;
        let mut moves = position.legal_moves();
        if moves.is_empty() {
            return Some(if in_check { ply as i32 - MATE } else { 0 });
        }
        if ply > 0
            && depth <= 3
            && !in_check
            && self.evaluator.evaluate(position) - 120 * depth >= beta
        {
            return Some(beta);
        }
        let (first, killer) = (self.remembered(key), self.killers[ply]);
        moves.sort_by_key(|&m| Reverse((Some(m) == first, gain(m), Some(m) == killer)));

        self.path.push(key);
        for (index, played) in moves.into_iter().enumerate() {
            let mut next = position.clone();
            next.play_unchecked(played);
            let is_late = index >= 4 && depth >= 3 && gain(played) == 0 && !in_check;
            if is_late && -self.search(&next, depth - 2, ply + 1, -alpha - 1, -alpha)? <= alpha {
                continue;
            }
            let score = -self.search(&next, depth - 1, ply + 1, -beta, -alpha)?;
            if score > alpha {
                let slot = key as usize % self.table.len();
                (alpha, self.table[slot]) = (score, (key, Some(played)));
                self.best = if ply == 0 { Some(played) } else { self.best };
            }
            if alpha >= beta {
                self.killers[ply] = Some(played).filter(|&m| gain(m) == 0).or(killer);
                break;
            }
        }
        self.path.pop();
        Some(alpha)
    }

    fn quiesce(&mut self, position: &Chess, mut alpha: i32, beta: i32) -> Option<i32> {
        self.visit()?;
        let standing = self.evaluator.evaluate(position);
        alpha = alpha.max(standing);
        if alpha >= beta {
            return Some(alpha);
        }
        let mut captures = position.capture_moves();
        captures
            .retain(|m| standing + m.capture().map_or(0, value) + 150 > alpha || m.is_promotion());
        captures.sort_by_key(|&m| Reverse(gain(m)));
        for played in captures {
            let mut next = position.clone();
            next.play_unchecked(played);
            alpha = alpha.max(-self.quiesce(&next, -beta, -alpha)?);
            if alpha >= beta {
                break;
            }
        }
        Some(alpha)
    }
}

pub fn hash(position: &Chess) -> u64 {
    position.zobrist_hash::<Zobrist64>(EnPassantMode::Legal).0
}

/// Most valuable victim first, then least valuable attacker; 0 for a quiet move.
fn gain(played: Move) -> i32 {
    let won = played.capture().map_or(0, value) + played.promotion().map_or(0, value);
    if won == 0 { 0 } else { 16 * won - value(played.role()) }
}
