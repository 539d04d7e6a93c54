//! Replaying games that were played elsewhere, before they count.

use anyhow::{Context, Result, bail, ensure};
use shakmaty::Position;

use super::Job;
use crate::chess::{Ending, GameRecord, LiveGame, PlayedMove, Referee};
use crate::schedule::GameId;
use crate::text::excerpt;

/// Fails unless these could be the games of `job`: every move is legal, and each game ends where and
/// how the rules say.
pub fn audit(job: &Job, games: &[GameRecord]) -> Result<()> {
    let (given, wanted) = (games.len(), job.games.len());
    ensure!(given == wanted, "it has {given} games and not {wanted}");
    job.games.iter().zip(games).try_for_each(|(&id, game)| replay(job, id, game))
}

fn replay(job: &Job, id: GameId, record: &GameRecord) -> Result<()> {
    ensure!(record.opening == job.opening, "a game does not have the job's opening");
    let (rules, players) = (&job.rules, id.by_colour(job.players.each_ref()));
    let mut game = LiveGame::new(&job.opening, rules.variant)?;
    let mut referee = Referee::new(rules.adjudication, rules.rulebook, game.plies());
    let mut due = None;
    for &PlayedMove { uci, score, .. } in &record.moves {
        if let Some(ending) = due {
            bail!("a game goes on after its end ({ending})");
        }
        let game_options = players[usize::from(game.position().turn().is_black())].game_options;
        game.play(game.legal(uci).with_context(|| format!("a game has the illegal move {uci}"))?);
        due = rules.judge(&game, &mut referee, score, game_options);
    }
    let (claimed, draws) = (&record.ending, rules.rulebook.forfeit_draws);
    if due.is_none() && claimed.reason.is_forfeit() {
        due = Some(Ending::forfeit(game.position(), claimed.reason, String::new(), draws));
    }
    ensure!(
        due.is_some_and(|due| (due.outcome, due.reason) == (claimed.outcome, claimed.reason)),
        "the moves of a game do not lead to its result ({})",
        excerpt(&claimed.to_string())
    );
    Ok(())
}
