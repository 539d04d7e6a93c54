//! Replaying games that were played elsewhere, before they count.

use shakmaty::Position;

use super::Job;
use crate::chess::{Ending, GameRecord, History, Referee};
use crate::schedule::GameId;
use crate::text::excerpt;

/// Whether these could be the games of `job`: every move legal, and the end just where and what
/// the rules say.
pub fn audit(job: &Job, games: &[GameRecord]) -> Result<(), String> {
    if games.len() != job.games.len() {
        return Err(format!("it has {} games and not {}", games.len(), job.games.len()));
    }
    job.games.iter().zip(games).try_for_each(|(&id, game)| replay(job, id, game))
}

fn replay(job: &Job, id: GameId, record: &GameRecord) -> Result<(), String> {
    if record.opening != job.opening {
        return Err("a game has another opening than the job".into());
    }
    let (rules, players) = (&job.rules, id.by_colour(job.players.each_ref()));
    let mut game = History::new(&job.opening, rules.variant)?;
    let (mut referee, mut due) =
        (Referee::new(rules.adjudication, rules.rulebook, game.plies()), None);
    for played in &record.moves {
        if let Some(ending) = due {
            return Err(format!("a game goes on after its end ({ending})"));
        }
        let game_options = players[usize::from(game.position().turn().is_black())].game_options;
        game.play(
            game.legal(played.uci)
                .ok_or_else(|| format!("a game has the illegal move {}", played.uci))?,
        );
        due = rules.judge(&game, &mut referee, played.score, game_options);
    }
    let claimed = &record.ending;
    let forfeit = || {
        Ending::forfeit(
            game.position(),
            claimed.reason,
            String::new(),
            rules.rulebook.forfeit_draws,
        )
    };
    let due = due.or_else(|| claimed.reason.is_forfeit().then(forfeit));
    if due.is_some_and(|due| (due.outcome, due.reason) == (claimed.outcome, claimed.reason)) {
        Ok(())
    } else {
        Err(format!(
            "the moves of a game do not lead to its result ({})",
            excerpt(&claimed.to_string())
        ))
    }
}
