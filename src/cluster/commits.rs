//! Which commits a worker builds for a job. The repository and the command are always its own file's.

use anyhow::{Result, bail, ensure};

use super::wire::Setup;
use crate::engine::{EngineSpec, Program};
use crate::experiment::WorkerPlan;
use crate::source::{self, Repository};
use crate::text::excerpt;

/// An engine of the worker's file, set to the job's `commit` and given the job's name for it.
pub fn engine_for(plan: &WorkerPlan, setup: &Setup, commit: &str) -> Result<EngineSpec> {
    let short: String = excerpt(commit).chars().take(8).collect();
    ensure!(
        plan.allowed.commits,
        "the job is for commit {short}; to let this worker build it, give an engine of its file `git` and `build`, and set `commits = true` in [worker]"
    );
    let mut engines = plan.engines.clone();
    engines.sort_by_key(|spec| spec.name != setup.engine);
    let mut has_recipe = false;
    for mut spec in engines {
        let Program::Commit { source, .. } = &mut spec.program else { continue };
        if source.build.is_none()
            || source.build.as_deref().map(source::digest) != setup.build.recipe
        {
            continue;
        }
        has_recipe = true;
        if Repository::open(&source.git)?.has_published(commit)? {
            source.commit = commit.into();
            return Ok(EngineSpec { name: excerpt(&setup.engine), ..spec });
        }
    }
    ensure!(
        has_recipe,
        "no engine of this worker's file has the coordinator's build command; give both files the same `build`"
    );
    bail!(
        "commit {short} is on no branch or tag of this worker's repository; commit it and push it there"
    )
}
