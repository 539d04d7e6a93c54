//! `flagfall test`: for each change, the cheapest test that says whether it may go in.

mod branch;
mod breakdown;
mod builds;
mod guards;
mod shortcut;
mod trial;
mod verdict;

use branch::Branch;
pub(super) use trial::ChangeFindings;
use trial::Trial;

use super::{FrontEnd, Halt, Series, TestPlan};
use crate::summary::series::{NamedCommit, TestState, TestSummary, Verdict};
use crate::terminal::note;

impl TestPlan {
    pub(super) async fn drive(&self, series: &mut Series<impl FrontEnd>) -> Result<(), Halt> {
        series.summary.base = Some(self.base.clone());
        series.summary.tests = self.changes.iter().map(untested).collect();
        series.describe_working_tree(&self.working_tree);
        series.publish()?;
        let branches = self.read_branches(series)?;

        // All that needs no games comes first, so that a mistake shows before the long tests begin.
        let has_one_base = branches.iter().all(|branch| branch.base == branches[0].base);
        for (branch, change) in branches.iter().zip(&self.changes) {
            match branch.check_base(series).await {
                Err(Halt::Unusable(_)) if !has_one_base => continue,
                checked => checked?,
            }
            let broken = async {
                series.ensure_usable(change).await?;
                branch.broken_promise(series, change).await
            };
            match broken.await {
                Ok(Some(problem)) => note(&format!("warning: {}: {problem}", change.name)),
                Err(Halt::Interrupted) => return Err(Halt::Interrupted),
                // A failure is met again, and recorded, at this change's turn.
                Ok(None) | Err(Halt::Unusable(_) | Halt::Failed(_)) => {}
            }
        }

        let mut broke_off = Ok(());
        for (index, branch) in branches.iter().enumerate() {
            series.summary.tests[index].state = Some(TestState::Running);
            series.publish()?;
            let result = Trial::new(self, series, index, branch)?.run().await;
            let test = &mut series.summary.tests[index];
            match result {
                Ok(verdict) => test.verdict = verdict,
                Err(Halt::Unusable(problem)) => {
                    (test.verdict, test.problem) = (Verdict::Fail, Some(problem))
                }
                Err(Halt::Failed(error)) => {
                    test.problem = Some(format!("{error:#}"));
                    let error =
                        error.context(format!("the test of {} broke off", test.tested.name));
                    note(&format!("warning: {error:#}"));
                    broke_off = Err(Halt::Failed(error));
                }
                Err(Halt::Interrupted) => return Err(Halt::Interrupted),
            }
            test.state =
                Some(if test.problem.is_some() { TestState::Failed } else { TestState::Done });
        }
        broke_off
    }

    /// They are read from git once and then kept, since a branch may be deleted after its test.
    fn read_branches(&self, series: &mut Series<impl FrontEnd>) -> Result<Vec<Branch>, Halt> {
        let mut branches = Vec::new();
        for (index, change) in self.changes.iter().enumerate() {
            let branch = match series.recall(index).branch {
                Some(branch) => branch,
                None => {
                    let branch = Branch::read(&series.plan.repository()?, self, change)?;
                    series.remember(index, |found| found.branch = Some(branch.clone()))?;
                    branch
                }
            };
            for text in &branch.warnings {
                note(&format!("warning: {text}"));
                series.warn(text.clone());
            }
            if branch.base != self.base {
                series.summary.tests[index].merge_base = Some(branch.base.clone());
            }
            branches.push(branch);
        }
        Ok(branches)
    }
}

fn untested(change: &NamedCommit) -> TestSummary {
    TestSummary {
        tested: change.clone(),
        state: Some(TestState::Waiting),
        edits: None,
        merge_base: None,
        change: None,
        evidence: None,
        verdict: Verdict::Undecided,
        signature: None,
        speedup: None,
        stages: Vec::new(),
        problem: None,
        breakdown: None,
        runs: Vec::new(),
        guard_runs: Vec::new(),
    }
}
