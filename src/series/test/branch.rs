//! What a change is compared with, and the promises that its commits' messages make.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::bench::Signature;
use crate::series::{FrontEnd, Halt, Series, TestPlan};
use crate::source::{Promised, Repository};
use crate::summary::series::{NamedCommit, short_id};
use crate::text::counted;

/// Each promise may take two builds, so only this many of a change's newest are checked.
const MOST_PROMISES: usize = 50;

/// What git says of a change and its base.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Branch {
    /// The merge base, or the base itself.
    pub base: NamedCommit,
    base_bench: Option<u64>,
    promises: Vec<Promise>,
    pub warnings: Vec<String>,
}

/// What one commit's message says of its `bench`.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Promise {
    commit: NamedCommit,
    bench: Option<u64>,
    /// Its parent, if it says "No functional change".
    same_as: Option<NamedCommit>,
}

impl Branch {
    pub fn read(repository: &Repository, plan: &TestPlan, change: &NamedCommit) -> Result<Self> {
        let (name, mut base, mut warnings) = (&change.name, plan.base.clone(), Vec::new());
        let named = |id: &str| anyhow::Ok(NamedCommit::new(short_id(id), &repository.commit(id)?));
        match repository.merge_base(&change.commit, &base.commit)? {
            Some(fork) if fork == base.commit => {}
            // A change that the base already holds is its own merge base, which would prove nothing.
            Some(fork) if plan.uses_merge_base && fork != change.commit => {
                base = NamedCommit { name: "merge base".into(), ..named(&fork)? };
                let behind = repository.commits_behind(&change.commit, &plan.base.commit)?;
                warnings.push(format!(
                    "{name} is judged without the last {} of {1}. To see that they work together, test its merge with {1}.",
                    counted(behind, "commit"),
                    plan.base.name
                ));
            }
            Some(_) => {
                let behind = repository.commits_behind(&change.commit, &base.commit)?;
                warnings.push(format!(
                    "{name} lacks {} of {}, so its test also undoes those.",
                    counted(behind, "commit"),
                    base.name
                ));
            }
            None => warnings.push(format!(
                "{name} has no commit in common with {0} here, so it is compared with {0} as it is. \
                 If this is a shallow clone, run `git fetch --unshallow`.",
                base.name
            )),
        }

        let commits = repository.promises(&change.commit, &plan.base.commit)?;
        let (mut promises, mut is_cut_off) = (Vec::new(), false);
        for (id, _) in if repository.is_shallow() { &commits[..] } else { &[] } {
            is_cut_off |= repository.parents(id)?.iter().any(|parent| named(parent).is_err());
        }
        if is_cut_off {
            warnings.push(format!(
                "This shallow clone lacks commits of {name}, so their messages were not checked. \
                 Run `git fetch --unshallow`."
            ));
        }
        let mut promising = commits.iter().filter(|(_, said)| *said != Promised::default());
        for (id, said) in promising.by_ref().take(MOST_PROMISES) {
            let parent = repository.parents(id)?.into_iter().next();
            let same_as =
                if said.is_unchanged { parent.and_then(|id| named(&id).ok()) } else { None };
            promises.push(Promise { commit: named(id)?, bench: said.bench, same_as });
        }
        if promising.next().is_some() {
            warnings.push(format!(
                "Of the commits of {name} that state a bench, only the newest {MOST_PROMISES} were checked."
            ));
        }
        Ok(Self { base_bench: repository.commit(&base.commit)?.bench, base, promises, warnings })
    }

    /// Builds the base. A wrong `Bench:` line there is not the change's fault, and draws a warning.
    pub async fn check_base(&self, series: &mut Series<impl FrontEnd>) -> Result<(), Halt> {
        let found = series.signature(&self.base).await?;
        if let Some(problem) = self.base_bench.and_then(|stated| misstated(stated, &found)) {
            series.warn(format!("The base, {}: {problem}.", self.base.name));
        }
        Ok(())
    }

    /// The newest promise that does not hold, in words.
    pub async fn broken_promise(
        &self,
        series: &mut Series<impl FrontEnd>,
        change: &NamedCommit,
    ) -> Result<Option<String>, Halt> {
        for promise in &self.promises {
            let NamedCommit { commit, name, subject } = &promise.commit;
            let problem = match promise.check(series).await {
                Ok(None) => continue,
                Ok(Some(problem)) => problem,
                Err(Halt::Unusable(why)) => format!("its message cannot be checked: {why}"),
                Err(halt) => return Err(halt),
            };
            let is_tip = *commit == change.commit;
            return Ok(Some(if is_tip {
                problem
            } else {
                format!("commit {name} \"{subject}\": {problem}")
            }));
        }
        Ok(None)
    }
}

impl Promise {
    async fn check(&self, series: &mut Series<impl FrontEnd>) -> Result<Option<String>, Halt> {
        let found = series.signature(&self.commit).await?;
        if let Some(problem) = self.bench.and_then(|nodes| misstated(nodes, &found)) {
            return Ok(Some(problem));
        }
        let Some(parent) = &self.same_as else { return Ok(None) };
        match series.signature(parent).await {
            Ok(Signature::Nodes(nodes)) if found == Signature::Nodes(nodes) => {}
            Ok(Signature::Nodes(nodes)) => {
                return Ok(Some(format!(
                    "its message says \"No functional change\", but {found}, and its parent's gives {nodes}; amend the message, or mend the change"
                )));
            }
            Ok(_) | Err(Halt::Unusable(_)) => series.warn(format!(
                "Commit {} says \"No functional change\", but its parent has no steady bench to check that by.",
                self.commit.name
            )),
            Err(halt) => return Err(halt),
        }
        Ok(None)
    }
}

/// How a `Bench:` line differs from what the engine says, if it does.
fn misstated(stated: u64, found: &Signature) -> Option<String> {
    let fix = match found {
        Signature::Nodes(nodes) if *nodes == stated => return None,
        Signature::Nodes(_) => "amend the message, or mend the build, which may need an `evalfile`",
        _ => "mend that, or remove the line",
    };
    Some(format!("its message says `Bench: {stated}`, but {found}; {fix}"))
}
