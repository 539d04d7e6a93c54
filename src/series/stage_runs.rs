//! Reading a test's stages from their runs, where the stored summary has less to say.

use std::path::Path;

use anyhow::{Context, Result};

use crate::run_dir::{self, JOURNAL};
use crate::summary::Summary;
use crate::summary::series::{SeriesSummary, StageSummary, Verdict, run_name};

/// Adds the stage that is under way, and the counts that the summaries of earlier releases lack.
pub fn complete_stages(summary: &mut SeriesSummary, series: &Path) -> Result<()> {
    for test in &mut summary.tests {
        let names = test.runs.iter().map(|path| run_name(path));
        let is_stage = |name: &&str| name.trim_end_matches(char::is_numeric).ends_with("-stage-");
        for (index, name) in names.filter(is_stage).enumerate() {
            let (run, stored) = (series.join(name), test.stages.get_mut(index));
            let verdict = match &stored {
                Some(stage) if stage.result.is_some() => continue,
                Some(stage) => stage.verdict,
                None if run.join(JOURNAL).is_file() => Verdict::Undecided,
                None => break,
            };
            let state = run_dir::replay(&run, |_, _| Ok(()))?;
            let result = Summary::of(&state).head_to_head;
            let result = result.with_context(|| format!("{} has no match", run.display()))?;
            let stage = StageSummary::new(&state, result, verdict);
            match stored {
                Some(stored) => *stored = stage,
                None => test.stages.push(stage),
            }
        }
    }
    Ok(())
}
