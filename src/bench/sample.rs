//! Turning an engine's figures into a sample for the journal.

use crate::engine::bench::{BenchError, Totals};
use crate::engine::{Launch, SetupError};
use crate::journal::Sample;
use crate::machine::Usage;

/// The engine of a round that gave no sample, and why.
pub struct Failed {
    pub engine: usize,
    pub error: SetupError,
    /// If it failed to load, how many others were loaded then.
    pub(super) unloadable_beside: Option<usize>,
}

impl Failed {
    pub(super) fn of<E: Into<BenchError>>(engine: usize) -> impl Fn(E) -> Self {
        move |error| Self { engine, error: error.into().into_error(), unloadable_beside: None }
    }
}

/// Fails if the speed cannot be true.
pub fn sample_of((totals, usage): (Totals, Usage), launch: &Launch) -> Result<Sample, SetupError> {
    if !Sample::POSSIBLE_NPS.contains(&totals.nps) {
        let problem = format!(
            "it reported {:e} nodes per second, which cannot be true; mend its bench, or try another `method`",
            totals.nps
        );
        return Err(launch.error(problem));
    }
    // Only the engine's own process is watched, so behind a script the figures would be the shell's.
    let is_known = usage.peak_memory_bytes > 0 && !launch.spec.program.is_script();
    Ok(Sample {
        cpu_ms: is_known.then_some(usage.cpu_time.as_millis() as f64),
        peak_memory_bytes: is_known.then_some(usage.peak_memory_bytes),
        ..totals.into()
    })
}
