//! One engine's part in making a book: random lines of moves that it finds playable.
//!
//! Shallow searches screen each move and steer the line toward the window, so that few of the deep
//! searches are wasted. One walk then gives several openings, which share all but their last moves.

use std::collections::HashMap;
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::{Context, Result, anyhow};
use shakmaty::zobrist::Zobrist64;
use shakmaty::{Color, Position};

use crate::chess::{LiveGame, Opening, Variant};
use crate::engine::{Engine, Launch};
use crate::seed::{Purpose, SeededRng};
use crate::uci::Go;

/// The depth at which single moves are screened.
const SCREENING_DEPTH: u32 = 5;
/// Screening scores are kept for this many plies, where the same positions come up again.
const REMEMBERED_PLIES: u32 = 3;
/// Screening is noisy, so now and then every move seems to lose too much. Within this many plies
/// the line is given up; later the best move is played, or no long line would ever be finished.
const OPENING_PLIES: u32 = 10;
/// The most moves that are tried for the last ply of a line, and for the ply before it.
const TRIED_LAST: usize = 16;
const TRIED_BEFORE_LAST: usize = 8;

/// What the openings of a new book must be like, and how many are wanted.
pub struct Recipe {
    pub count: usize,
    pub plies: RangeInclusive<u32>,
    /// The final position's score in centipawns, from White's side.
    pub window: RangeInclusive<i64>,
    /// The depth at which that score is taken.
    pub depth: u32,
    /// The most that one move may give away, in centipawns.
    pub max_loss: i64,
    /// The most openings that differ only in their last move.
    pub per_parent: usize,
    pub seed: u64,
}

/// An opening that was found, with the keys of its final position and of the one before.
pub struct Line {
    pub opening: Opening,
    pub position: Zobrist64,
    pub parent: Zobrist64,
}

/// The screening scores of early positions, which all judges share.
#[derive(Clone, Default)]
pub struct Screened(Arc<Mutex<HashMap<String, i64>>>);

impl Screened {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, i64>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A line so far, and its screening score from White's side.
#[derive(Clone)]
struct Node {
    game: LiveGame,
    opening: Opening,
    score: i64,
}

/// An engine that makes attempts at openings.
pub struct Judge {
    engine: Engine,
    launch: Launch,
    recipe: Arc<Recipe>,
    screened: Screened,
    /// Its hash table holds only what the present attempt has put there.
    is_fresh: bool,
}

impl Judge {
    pub async fn start(
        mut launch: Launch,
        recipe: Arc<Recipe>,
        screened: Screened,
    ) -> Result<Self> {
        // The hash table is cleared for each attempt, and no search here fills more than 2 MB.
        if launch.spec.options.get("Hash").is_none()
            && launch.declared("Hash").is_some_and(|hash| hash.accept("2").is_ok())
        {
            launch.spec.options.set("Hash", "2");
        }
        let engine = Engine::start(&launch, None).await?;
        Ok(Self { engine, launch, recipe, screened, is_fresh: false })
    }

    pub async fn quit(self) {
        self.engine.quit().await;
    }

    /// The openings of one walk. They follow from the seed and its number alone.
    pub async fn attempt(&mut self, number: u64) -> Result<Vec<Line>> {
        let (recipe, mut lines) = (Arc::clone(&self.recipe), Vec::new());
        let mut rng = SeededRng::new(recipe.seed, Purpose::BookLine(number));
        let plies = recipe.plies.start() + rng.below(recipe.plies.clone().count()) as u32;
        self.is_fresh = false;
        let game = LiveGame::new(&Opening::default(), Variant::Standard)?;
        let mut open =
            vec![Node { score: self.screen(&game).await?, game, opening: Opening::default() }];
        while let Some(node) = open.pop() {
            let left = plies - node.game.plies();
            let wanted = match left {
                1 => recipe.per_parent,
                2 => recipe.per_parent.min(2),
                _ => 1,
            };
            let children = self.children(&node, left - 1, wanted, &mut rng).await?;
            if left > 1 {
                open.extend(children);
                continue;
            }
            lines.extend(children.into_iter().map(|child| Line {
                position: child.game.key(),
                parent: node.game.key(),
                opening: child.opening,
            }));
        }
        Ok(lines)
    }

    /// Up to `wanted` random moves that lose little, after which the window can be reached in the plies `left`.
    async fn children(
        &mut self,
        node: &Node,
        left: u32,
        wanted: usize,
        rng: &mut SeededRng,
    ) -> Result<Vec<Node>> {
        let (mut moves, mover) = (node.game.position().legal_moves(), node.game.position().turn());
        rng.shuffle_front(&mut moves, usize::MAX);
        let tried = match left {
            0 => TRIED_LAST,
            1 => TRIED_BEFORE_LAST,
            _ => usize::MAX,
        };
        let (mut children, mut least_bad) = (Vec::new(), None::<(i64, Node)>);
        for candidate in moves.into_iter().take(tried) {
            let mut child = node.clone();
            child.opening.moves.push(child.game.play(candidate));
            if child.game.ending().is_some() {
                continue;
            }
            child.score = self.screen(&child.game).await?;
            let loss = mover.fold_wb(1, -1) * (node.score - child.score);
            if loss <= self.recipe.max_loss && self.can_reach_window(&child, left) {
                if left > 0 || self.is_in_window(&child.game).await? {
                    children.push(child);
                }
                if children.len() == wanted {
                    break;
                }
            } else if left > 1
                && node.game.plies() >= OPENING_PLIES
                && least_bad.as_ref().is_none_or(|(least, _)| loss < *least)
            {
                least_bad = Some((loss, child));
            }
        }
        if children.is_empty() {
            children.extend(least_bad.map(|(_, child)| child));
        }
        Ok(children)
    }

    /// Assumes that each move to come gives away at most half of `max_loss`.
    fn can_reach_window(&self, node: &Node, left: u32) -> bool {
        let moves_of =
            |side: Color| i64::from((left + u32::from(node.game.position().turn() == side)) / 2);
        let [fall, rise] =
            [Color::White, Color::Black].map(|side| moves_of(side) * self.recipe.max_loss / 2);
        *self.recipe.window.start() <= node.score + rise
            && node.score - fall <= *self.recipe.window.end()
    }

    async fn is_in_window(&mut self, game: &LiveGame) -> Result<bool> {
        let score = self.score(game, self.recipe.depth).await?;
        Ok(self.recipe.window.contains(&score))
    }

    async fn screen(&mut self, game: &LiveGame) -> Result<i64> {
        let depth = SCREENING_DEPTH.min(self.recipe.depth);
        if game.plies() > REMEMBERED_PLIES {
            return self.score(game, depth).await;
        }
        // Whichever judge searches it, it must get the same score and leave the same hash table.
        self.is_fresh = false;
        if let Some(&score) = self.screened.lock().get(game.command()) {
            return Ok(score);
        }
        let score = self.score(game, depth).await?;
        self.screened.lock().insert(game.command().into(), score);
        self.is_fresh = false;
        Ok(score)
    }

    /// In centipawns, from White's side.
    async fn score(&mut self, game: &LiveGame, depth: u32) -> Result<i64> {
        let (go, name) = (Go { depth: Some(depth), ..Go::default() }, &self.launch.spec.name);
        let searched = async {
            if !std::mem::replace(&mut self.is_fresh, true) {
                self.engine.new_game().await?;
            }
            self.engine.search(game.command(), &go, self.launch.allowance(None)).await
        };
        searched.await.map_err(|fault| anyhow!("engine `{name}` {fault}"))?;
        let score = self.engine.info().score;
        let score =
            score.with_context(|| format!("engine `{name}` gives no score; use another"))?;
        Ok(game.position().turn().fold_wb(1, -1) * score.centipawns())
    }
}
