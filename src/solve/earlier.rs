//! Taking over the attempts of the run that this one extends.

use anyhow::Result;

use crate::journal::Event;
use crate::run_dir::{self, RunDir};
use crate::state::RunState;

/// Records the attempts that the same engines have made at the same positions. Timed searches are
/// made again, since two days' speeds differ. If that run is gone, all are.
pub fn take_over(run_dir: &mut RunDir) -> Result<()> {
    let Ok(Some(folder)) = run_dir::extended_by(run_dir.path()) else { return Ok(()) };
    let Ok(earlier) = run_dir::replay(&folder, |_, _| Ok(())) else { return Ok(()) };
    let events = attempts_of(&earlier, run_dir.state()).unwrap_or_default();
    events.into_iter().try_for_each(|event| run_dir.record(event))
}

fn attempts_of(earlier: &RunState, state: &RunState) -> Option<Vec<Event>> {
    let (then, now) = (earlier.solve.as_ref()?, state.solve.as_ref()?);
    if !then.is_finished() || then.suite != now.suite || now.plan.is_timed() {
        return None;
    }
    let same_engine = |(info, limits)| {
        let mut theirs = earlier.info.engines.iter().zip(&then.plan.limits);
        theirs.position(|it| it == (info, limits))
    };
    let known = Vec::from_iter(state.info.engines.iter().zip(&now.plan.limits).map(same_engine));
    let tried = then.tried();
    let event = |[position, engine]: [usize; 2]| {
        Some(Event::Attempt {
            position,
            engine,
            attempt: tried[position].1[known[engine]?].clone(),
        })
    };
    Some(now.due().into_iter().filter_map(event).collect())
}
