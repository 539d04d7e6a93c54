//! Finding, in a run of a change against its base, a breakdown that only the change has.

use std::path::Path;

use crate::chess::{Reason, fen_of};
use crate::state::RunState;
use crate::summary::series::BreakdownSummary;
use crate::text::counted;
use crate::{agreement, games};

/// The run is the folder `name` in `series`, and the change is its first engine.
pub fn in_run(state: &RunState, series: &Path, name: &str) -> Option<BreakdownSummary> {
    let [new, base] = [0, 1].map(|engine| &state.experiment.engines[engine].spec.name);
    // A cluster's workers keep their logs themselves.
    let log = |file: String| {
        Some(format!("{name}/logs/{file}")).filter(|path| series.join(path).is_file())
    };
    let Some(played) = &state.games else {
        let found = state.agreement.as_ref()?.comparisons.get(&0)?;
        return Some(BreakdownSummary {
            reason: Reason::Crash,
            log: Some(log(agreement::crash_log(new))?),
            occasion: "while it was compared with the base".into(),
            detail: found.problem.as_ref()?.trim_start_matches(new.as_str()).trim().into(),
            fen: found.worst.as_ref().map(|worst| worst.fen.clone()),
        });
    };

    let limits = state.experiment.engines[0].limits;
    if let Some(own) = played.breakdowns.of_first_engine() {
        let (id, game) = &own.first;
        let all = own.games.max(played.crosstable.games());
        return Some(BreakdownSummary {
            reason: game.ending.reason,
            occasion: format!("in {} of {} at {limits}", own.games, counted(all, "game")),
            detail: game.ending.detail.clone().unwrap_or_default(),
            fen: game.replay(played.plan.variant).ok().map(|end| fen_of(end.position())),
            log: log(games::forfeit_log(*id, new)),
        });
    }
    let was_restarted = |engine| state.has_warned(&games::restart_warning(engine));
    (was_restarted(new) && !was_restarted(base)).then(|| BreakdownSummary {
        reason: Reason::Crash,
        occasion: format!("between games at {limits}"),
        detail: "no answer after `ucinewgame`".into(),
        fen: None,
        log: log(games::restart_log(new)),
    })
}
