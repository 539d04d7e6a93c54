//! One engine's attempt at one position.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use shakmaty::{Move, Position};

use crate::chess::{Limits, LiveGame};
use crate::engine::Engine;
use crate::experiment::SolvePlan;
use crate::journal::{Attempt, Effort};
use crate::suite::Problem;
use crate::text::clipped;
use crate::uci::{Go, Info};

/// A timed search counts as hung once it has taken twice its time and this much more.
const GRACE: Duration = Duration::from_secs(10);

/// The engine must be ready for a new game. Its misbehaviour is a result, and not an error.
pub async fn make(
    engine: &mut Engine,
    problem: &Problem,
    limits: Limits,
    plan: &SolvePlan,
) -> Result<Attempt> {
    let mut game = LiveGame::new(&problem.start, plan.variant)?;
    let Limits { movetime, nodes, depth, .. } = limits;
    let go = Go { movetime, nodes, depth, ..Go::default() };
    let allowance = movetime.map_or(plan.watchdog, |time| 2 * time + GRACE.min(plan.watchdog));
    let (mut attempt, mut effort) = (Attempt::default(), Effort { ms: 0, nodes: Some(0) });
    for turn in 0.. {
        let is_right = |legal| problem.solution.accepts(turn, &game, legal, plan.variant);
        let began = Instant::now();
        let searched = search(engine, &game, &go, allowance, is_right).await;
        attempt.ms += began.elapsed().as_millis() as u64;
        let (legal, found) = match searched {
            Ok(answer) => answer,
            Err(fault) => return Ok(Attempt { fault: Some(fault), ..attempt }),
        };
        attempt.moves.push(game.play(legal));
        let Some(found) = found else { return Ok(attempt) };
        effort = effort + found;
        match problem.solution.reply(turn) {
            Some(reply) if !game.position().is_checkmate() => {
                game.play(
                    game.legal(reply).context("the journal has a puzzle with an illegal move")?,
                );
            }
            _ => break,
        }
    }
    Ok(Attempt { solved: Some(effort), ..attempt })
}

/// The engine's move and, if that is right, what it had spent when its lines last turned to a right
/// move. An error is words that follow "it".
async fn search(
    engine: &mut Engine,
    game: &LiveGame,
    go: &Go,
    allowance: Duration,
    is_right: impl Fn(Move) -> bool,
) -> Result<(Move, Option<Effort>), String> {
    let legal = |word: &str| game.legal(word.to_ascii_lowercase().parse().ok()?);
    let started =
        engine.go(game.command(), go, allowance).await.map_err(|fault| fault.to_string())?;
    let effort = |info: Info| {
        let time = info.time.unwrap_or_else(|| started.elapsed());
        Effort { ms: time.as_millis() as u64, nodes: info.nodes }
    };
    let mut right_since = None;
    let watch = |line: &[u8]| {
        let line = String::from_utf8_lossy(line);
        let words = line.split_ascii_whitespace().take_while(|&word| word != "string");
        if let Some((info, first)) =
            Info::parse(&line).zip(words.skip_while(|&it| it != "pv").nth(1))
        {
            let stays = legal(first).is_some_and(&is_right);
            right_since = stays.then(|| right_since.unwrap_or_else(|| effort(info)));
        }
    };
    let reply = engine
        .reply_watching(started, allowance, watch)
        .await
        .map_err(|fault| fault.to_string())?;
    let played = &reply.best.played;
    let played = legal(played)
        .ok_or_else(|| format!("played the illegal move `{}`", clipped(played, 20)))?;
    Ok((played, is_right(played).then(|| right_since.unwrap_or_else(|| effort(engine.info())))))
}
