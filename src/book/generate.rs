//! Making a book on several engines at once. The book does not depend on how many there are.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, ensure};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

pub use super::judge::Recipe;
use super::judge::{Judge, Line, Screened};
use crate::chess::Opening;
use crate::engine::Launch;

/// After this many attempts in a row that give no new opening, the search gives up.
const MAX_FRUITLESS_ATTEMPTS: u64 = 2000;

/// Makes distinct openings on this many `engines`. `progress` is called for each as it is found.
pub async fn make(
    launch: &Launch,
    recipe: Recipe,
    engines: usize,
    progress: impl Fn(),
) -> Result<Vec<Opening>> {
    let (recipe, screened, attempts) =
        (Arc::new(recipe), Screened::default(), Arc::new(AtomicU64::new(0)));
    let ((sender, mut found), mut judges) = (mpsc::channel(engines), JoinSet::new());
    for _ in 0..engines {
        let mut judge = Judge::start(launch.clone(), Arc::clone(&recipe), screened.clone()).await?;
        let (sender, attempts) = (sender.clone(), Arc::clone(&attempts));
        judges.spawn(async move {
            while !sender.is_closed() {
                let attempt = attempts.fetch_add(1, Ordering::Relaxed);
                let _ = sender.send((attempt, judge.attempt(attempt).await)).await;
            }
            judge.quit().await;
        });
    }
    drop(sender);

    let (mut book, mut seen, mut children) = (Vec::new(), HashSet::new(), HashMap::new());
    let (mut waiting, mut last_useful) = (BTreeMap::new(), 0);
    'filling: for attempt in 0.. {
        ensure!(
            attempt - last_useful <= MAX_FRUITLESS_ATTEMPTS,
            "only {} such openings were found; widen --window, raise --max-loss or --plies, or lower --count",
            book.len()
        );
        // Attempts end in any order, but are used in the order of their numbers.
        while !waiting.contains_key(&attempt) {
            let (number, lines) = found.recv().await.context("every engine has gone")?;
            waiting.insert(number, lines?);
        }
        for Line { opening, position, parent } in waiting.remove(&attempt).into_iter().flatten() {
            let siblings: &mut usize = children.entry(parent).or_default();
            if *siblings < recipe.per_parent && seen.insert(position) {
                (*siblings, last_useful) = (*siblings + 1, attempt);
                book.push(opening);
                progress();
                if book.len() == recipe.count {
                    break 'filling;
                }
            }
        }
    }
    drop(found);
    judges.join_all().await;
    Ok(book)
}
