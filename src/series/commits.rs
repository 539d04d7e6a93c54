//! The steps that a driver takes with one commit: build it, start it, and run its `bench`.

use anyhow::{Result, anyhow};

use super::findings::StoredSignature;
use super::test::ChangeFindings;
use super::{FrontEnd, Halt, Question, Series};
use crate::bench::{self, Signature};
use crate::engine::{Launch, Program};
use crate::experiment::{Experiment, Stage};
use crate::source::BuildError;
use crate::summary::series::NamedCommit;
use crate::terminal::note;

impl<F: FrontEnd> Series<F> {
    /// What has been found out about the change at this place in a test's queue.
    pub(super) fn recall(&self, change: usize) -> ChangeFindings {
        let stored = self.findings.changes.get(&change).cloned();
        stored.and_then(|json| serde_json::from_value(json).ok()).unwrap_or_default()
    }

    pub(super) fn remember(
        &mut self,
        change: usize,
        add: impl FnOnce(&mut ChangeFindings),
    ) -> Result<()> {
        let mut found = self.recall(change);
        add(&mut found);
        self.findings.changes.insert(change, serde_json::to_value(found)?);
        self.save()
    }

    pub(super) fn subject(&mut self, id: &str) -> Result<String> {
        if let Some(known) = self.findings.subjects.get(id) {
            return Ok(known.clone());
        }
        let subject = self.plan.repository()?.commit(id)?.subject;
        self.findings.subjects.insert(id.into(), subject.clone());
        self.save().map(|()| subject)
    }

    /// The branch that `merge` brought in on top of its parent `mainline`, if it is a merge.
    pub(super) fn merged_branch(
        &mut self,
        merge: &str,
        mainline: &str,
    ) -> Result<Option<Vec<String>>> {
        if let Some(known) = self.findings.merged_branches.get(merge) {
            return Ok(known.clone());
        }
        let repository = self.plan.repository()?;
        let branch = repository.merged_branch(merge, mainline);
        // This fails if git could not say, which must not be stored as "no merge".
        repository.commit(merge)?;
        self.findings.merged_branches.insert(merge.into(), branch.clone());
        self.save().map(|()| branch)
    }

    /// Whether an earlier failure of this commit is to be tried again now. It stands if the commit is gone.
    fn takes_doubt(&mut self, id: &str) -> bool {
        self.findings.doubted.remove(id)
            && self.plan.repository().and_then(|repository| repository.commit(id)).is_ok()
    }

    /// Fails for a commit that is known not to work.
    fn ensure_not_failed(&mut self, id: &str) -> Result<(), Halt> {
        if self.findings.retries_at_once && self.takes_doubt(id) {
            self.findings.unusable().remove(id);
            self.findings.signatures.retain(|own, stored| own != id || stored.0.nodes().is_some());
        }
        self.findings.unusable().get(id).map_or(Ok(()), |why| Err(Halt::Unusable(why.clone())))
    }

    /// Begins another pass if one of `commits`, which this pass went without, works after all.
    pub(super) async fn begins_another_pass(
        &mut self,
        commits: &[NamedCommit],
    ) -> Result<bool, Halt> {
        if self.findings.pass == self.findings.later_passes.len() {
            let mut unusable = self.findings.unusable().clone();
            for named in commits {
                if unusable.contains_key(&named.commit) && self.takes_doubt(&named.commit) {
                    match self.start(named).await {
                        Ok(_) => drop(unusable.remove(&named.commit)),
                        Err(Halt::Unusable(_)) => {}
                        Err(halt) => return Err(halt),
                    }
                }
            }
            if unusable == *self.findings.unusable() {
                return Ok(false);
            }
            self.findings.later_passes.push(unusable);
            self.save()?;
        }
        self.findings.pass += 1;
        Ok(true)
    }

    /// Builds a commit, and sees that it speaks UCI and takes its options.
    pub(super) async fn launch(&mut self, named: &NamedCommit) -> Result<Launch, Halt> {
        self.ensure_not_failed(&named.commit)?;
        match self.start(named).await {
            // It has worked before, so the commit is not at fault.
            Err(Halt::Unusable(problem)) if self.findings.usable.contains(&named.commit) => {
                Err(anyhow!(problem).into())
            }
            Err(Halt::Unusable(problem)) => Err(self.mark_unusable(named, problem)),
            started => started,
        }
    }

    async fn start(&mut self, named: &NamedCommit) -> Result<Launch, Halt> {
        let config = self.plan.config(Stage::Worth, &[named], 0)?;
        let spec = Experiment::with_rules(config, self.plan.rules()?)?.engines.swap_remove(0).spec;
        let Program::Commit { source, .. } = &spec.program else {
            let error = anyhow!("the stored series has no engine from git; restore series.json");
            return Err(error.into());
        };
        let built = match self.unless_interrupted(crate::engine::build(source)).await? {
            Ok(built) => built,
            Err(BuildError::Other(error)) => return Err(error.into()),
            Err(error @ BuildError::Broken { .. }) => {
                return Err(Halt::Unusable(error.to_string()));
            }
            Err(error @ BuildError::Mishap { mishap, .. }) => {
                return Err(self.break_off(format!("{mishap:?}"), error.to_string()));
            }
        };
        built.keep_for(self.path())?;
        let mut identified = self.unless_interrupted(Launch::identify(&spec)).await?;
        if identified.is_err() {
            identified = self.unless_interrupted(Launch::identify(&spec)).await?;
        }
        identified.map_err(|error| Halt::Unusable(error.to_string()))
    }

    /// Ends the series for now, over something that the machine may have caused. If resuming has
    /// not cured that `cause`, a search or a range goes on without the commit.
    fn break_off(&mut self, cause: String, problem: String) -> Halt {
        let is_test = matches!(self.plan.question, Question::Test(_));
        if !is_test && self.findings.earlier_mishaps.contains(&cause) {
            return Halt::Unusable(problem);
        }
        self.findings.mishaps.insert(cause);
        // On a full disk this may fail too, and the first problem is the one to report.
        let _ = self.save();
        Halt::Failed(anyhow!(problem))
    }

    /// As [`Self::launch`], but does nothing for a commit that is already known to work.
    pub(super) async fn ensure_usable(&mut self, named: &NamedCommit) -> Result<(), Halt> {
        self.ensure_not_failed(&named.commit)?;
        if !self.findings.usable.contains(&named.commit) {
            self.launch(named).await?;
            self.findings.usable.push(named.commit.clone());
            self.save()?;
        }
        Ok(())
    }

    pub(super) fn mark_unusable(&mut self, named: &NamedCommit, problem: String) -> Halt {
        note(&format!("warning: {problem}"));
        self.findings.usable.retain(|id| *id != named.commit);
        self.findings.unusable().insert(named.commit.clone(), problem.clone());
        self.save().map_or_else(Halt::Failed, |()| Halt::Unusable(problem))
    }

    /// What a commit's own `bench` gives.
    pub(super) async fn signature(&mut self, named: &NamedCommit) -> Result<Signature, Halt> {
        self.ensure_not_failed(&named.commit)?;
        if let Some(known) = self.findings.signatures.get(&named.commit) {
            return Ok(known.0.clone());
        }
        let launch = self.launch(named).await?;
        let found = self.unless_interrupted(bench::signature(&launch)).await?;
        let found = found
            .map_err(|why| self.break_off(format!("bench {}", named.commit), why.to_string()))?;
        self.findings.signatures.insert(named.commit.clone(), StoredSignature(found.clone()));
        self.save()?;
        Ok(found)
    }
}
