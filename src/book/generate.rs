//! Making a book: random lines of moves that an engine finds playable.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use anyhow::{Context, Result, bail};
use shakmaty::zobrist::Zobrist64;
use shakmaty::{EnPassantMode, Position};

use crate::chess::{History, Opening, Variant};
use crate::engine::{Engine, Launch};
use crate::seed::{Purpose, SeededRng};
use crate::uci::Go;

/// After this many lines in a row that were no use, the recipe is taken to be exhausted.
const PATIENCE: u64 = 2000;

/// The depth at which single moves are screened.
const SCREENING_DEPTH: u32 = 6;

/// Screening scores are kept for this many plies, where the same positions come up again.
const REMEMBERED_PLIES: u32 = 4;

/// Screening is noisy, so now and then every move seems to lose too much. Within this many plies
/// the line is given up; later the best move is played, or no long line would ever be finished.
const OPENING_PLIES: u32 = 10;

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
    pub seed: u64,
}

/// Distinct openings. `progress` is told of each as it is found.
pub async fn make(launch: &Launch, recipe: &Recipe, progress: impl Fn()) -> Result<Vec<Opening>> {
    let mut judge =
        Judge { engine: Engine::start(launch, None).await?, launch, screened: HashMap::new() };
    let (mut book, mut seen, mut last_found) = (Vec::new(), HashSet::new(), 0);
    for attempt in 0.. {
        if book.len() == recipe.count {
            break;
        } else if attempt - last_found > PATIENCE {
            bail!(
                "only {} such openings were found; widen --window, raise --max-loss or --plies, or lower --count",
                book.len()
            );
        }
        let Some((game, opening)) =
            judge.walk(recipe, SeededRng::new(recipe.seed, Purpose::BookLine(attempt))).await?
        else {
            continue;
        };
        if seen.insert(key(&game)) {
            let score = judge.score(&game, recipe.depth).await?;
            if recipe.window.contains(&game.position().turn().fold_wb(score, -score)) {
                book.push(opening);
                last_found = attempt;
                progress();
            }
        }
    }
    judge.engine.quit().await;
    Ok(book)
}

fn key(game: &History) -> Zobrist64 {
    game.position().zobrist_hash(EnPassantMode::Legal)
}

struct Judge<'a> {
    engine: Engine,
    launch: &'a Launch,
    screened: HashMap<Zobrist64, i64>,
}

impl Judge<'_> {
    /// Plays, at each ply, the first move in a random order that loses little. `None` if the
    /// line comes to a dead end.
    async fn walk(
        &mut self,
        recipe: &Recipe,
        mut rng: SeededRng,
    ) -> Result<Option<(History, Opening)>> {
        let mut opening = Opening::default();
        let mut game = History::new(&opening, Variant::Standard).map_err(anyhow::Error::msg)?;
        let plies = recipe.plies.start() + rng.below(recipe.plies.clone().count()) as u32;
        let mut best = self.screen(&game).await?;
        while game.plies() < plies {
            let mut moves = game.position().legal_moves();
            rng.shuffle_front(&mut moves, usize::MAX);
            let mut least_bad = None;
            for candidate in moves {
                let mut next = game.clone();
                let written = next.play(candidate);
                if next.ending().is_some() {
                    continue;
                }
                let for_opponent = self.screen(&next).await?;
                if best + for_opponent <= recipe.max_loss {
                    least_bad = Some((for_opponent, written, next));
                    break;
                } else if game.plies() >= OPENING_PLIES
                    && least_bad.as_ref().is_none_or(|(score, ..)| for_opponent < *score)
                {
                    least_bad = Some((for_opponent, written, next));
                }
            }
            let Some((score, written, next)) = least_bad else { return Ok(None) };
            opening.moves.push(written);
            (game, best) = (next, score);
        }
        Ok(Some((game, opening)))
    }

    async fn screen(&mut self, game: &History) -> Result<i64> {
        if let Some(&score) = self.screened.get(&key(game)) {
            return Ok(score);
        }
        let score = self.score(game, SCREENING_DEPTH).await?;
        if game.plies() <= REMEMBERED_PLIES {
            self.screened.insert(key(game), score);
        }
        Ok(score)
    }

    /// In centipawns, for the side to move.
    async fn score(&mut self, game: &History, depth: u32) -> Result<i64> {
        let (go, name) = (Go { depth: Some(depth), ..Go::default() }, &self.launch.spec.name);
        let searched = self.engine.search(game.command(), &go, self.launch.allowance(None)).await;
        searched.map_err(|fault| anyhow::anyhow!("engine `{name}` {fault}"))?;
        let score = self
            .engine
            .info()
            .score
            .with_context(|| format!("engine `{name}` gives no score; use another"))?;
        Ok(score.centipawns())
    }
}
