//! `flagfall test`: for each change, the cheapest test that says whether it may go in.

use anyhow::Context;

use super::{FrontEnd, Halt, Series, TestPlan};
use crate::engine::Launch;
use crate::experiment::{Config, Stage};
use crate::journal::{Basis, Likeness};
use crate::state::RunState;
use crate::stats::{SpeedVerdict, SprtVerdict};
use crate::summary::Summary;
use crate::summary::series::{Change, NamedCommit, StageSummary, TestSummary, Verdict};
use crate::terminal::note;
use crate::text::{counted, regex, slug};

impl TestPlan {
    pub(super) async fn drive(&self, series: &mut Series<impl FrontEnd>) -> Result<(), Halt> {
        series.summary.base = Some(self.base.clone());
        series.summary.tests = self.changes.iter().map(untested).collect();
        series.publish()?;
        if let Some(problem) = wrong_signature(series, &self.base).await? {
            series.warn(format!("The base, {}: {problem}.", self.base.name));
        }
        // Every change is built first, so that a broken build shows before the long tests begin.
        for change in &self.changes {
            match series.ensure_usable(change).await {
                Ok(()) | Err(Halt::Unusable(_)) => {}
                Err(halt) => return Err(halt),
            }
        }

        let mut broke_off = Ok(());
        for index in 0..self.changes.len() {
            let result = Trial { plan: self, series, index }.run().await;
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
        }
        broke_off
    }
}

fn untested(change: &NamedCommit) -> TestSummary {
    TestSummary {
        tested: change.clone(),
        change: None,
        verdict: Verdict::Undecided,
        signature: None,
        speedup: None,
        stages: Vec::new(),
        problem: None,
        runs: Vec::new(),
    }
}

/// How a commit's `Bench:` line differs from what its engine says, if it does.
async fn wrong_signature(
    series: &mut Series<impl FrontEnd>,
    named: &NamedCommit,
) -> Result<Option<String>, Halt> {
    let found = series.signature(named).await?;
    let Some(stated) = series.plan.repository()?.commit(&named.commit)?.bench else {
        return Ok(None);
    };
    Ok(match found {
        Some(nodes) if nodes == stated => None,
        Some(nodes) => Some(format!(
            "its message says `Bench: {stated}`, but its bench gives {nodes} nodes; amend the message, or mend the build"
        )),
        None => Some(format!(
            "its message says `Bench: {stated}`, but its `bench` gives no node count; mend that, or remove the line"
        )),
    })
}

/// The test of one change.
struct Trial<'a, F> {
    plan: &'a TestPlan,
    series: &'a mut Series<F>,
    index: usize,
}

impl<F: FrontEnd> Trial<'_, F> {
    fn found(&mut self) -> &mut TestSummary {
        &mut self.series.summary.tests[self.index]
    }

    async fn run(mut self) -> Result<Verdict, Halt> {
        let (base, new) = (&self.plan.base, &self.plan.changes[self.index]);
        let behind = self.series.plan.repository()?.commits_behind(&new.commit, &base.commit)?;
        if behind > 0 {
            let (name, commits) = (&new.name, counted(behind, "commit"));
            self.series.warn(format!(
                "{name} lacks {commits} of {}, so its test also undoes those.",
                base.name
            ));
        }
        self.found().signature = self.series.signature(new).await?;
        let change = self.classify().await?;
        self.found().change = Some(change);
        if let Some(problem) = wrong_signature(self.series, new).await? {
            return Err(Halt::Unusable(problem));
        }
        match change {
            Change::Identical if !self.plan.forces_games => Ok(Verdict::Pass),
            Change::SpeedOnly if !self.plan.forces_games => self.time().await,
            _ => self.play().await,
        }
    }

    /// Runs one stage of the change against the base. `shape` fills in that stage's table.
    async fn compare(
        &mut self,
        stage: Stage,
        label: &str,
        number: usize,
        shape: impl FnOnce(&mut Config),
    ) -> Result<RunState, Halt> {
        let new = &self.plan.changes[self.index];
        let mut config = self.series.plan.config(stage, &[new, &self.plan.base], number)?;
        shape(&mut config);
        let name = format!("{}-{}-{label}", self.index + 1, slug(&new.name));
        let path = self.series.path_of(&name);
        self.found().runs.push(path);
        let state = self.series.run(&name, config, self.series.plan.rules()?).await;
        if matches!(state, Err(Halt::Unusable(_))) {
            self.found().runs.pop();
        }
        state
    }

    async fn classify(&mut self) -> Result<Change, Halt> {
        let (base, new) = (&self.plan.base, &self.plan.changes[self.index]);
        let files = self.series.plan.repository()?.changed_files([&base.commit, &new.commit])?;
        let code: Vec<&String> = files
            .iter()
            .filter(|path| {
                !regex!(r"(?i)\.md$|(^|/)(README|LICENSE|COPYING|AUTHORS)[^/]*$|^\.git")
                    .is_match(path)
            })
            .collect();
        let launches = [self.series.launch(base).await?, self.series.launch(new).await?];
        let has_same_code = has_same_code(&launches, code.is_empty());
        if has_same_code && code.is_empty() {
            return Ok(Change::Identical);
        }
        let may_compare = self
            .series
            .plan
            .conditions()?
            .agreement
            .is_none_or(|table| table.enabled != Some(false));
        let signatures = [self.series.signature(base).await?, self.series.signature(new).await?];
        let prober = launches[0].kind.facts().prober;
        let may_search_otherwise = !has_same_code && code.iter().any(|path| !prober.covers(path));
        if signatures[0] != signatures[1] || may_search_otherwise {
            return Ok(Change::Functional);
        }

        let agrees = if may_compare {
            let state = self
                .compare(Stage::Agreement, "agreement", 0, |config| {
                    _ = config.agreement.get_or_insert_default()
                })
                .await?;
            let found = state
                .agreement
                .as_ref()
                .and_then(|agreement| agreement.comparisons.values().next());
            found.is_some_and(|found| {
                matches!(
                    (found.verdict, found.basis),
                    (Some(Likeness::Same), _) | (Some(Likeness::Close), Basis::Network)
                )
            })
        } else {
            has_same_code || signatures[0].is_some()
        };
        Ok(match (agrees, has_same_code) {
            (true, true) => Change::Identical,
            (true, false) => Change::SpeedOnly,
            (false, _) => Change::Functional,
        })
    }

    async fn time(&mut self) -> Result<Verdict, Halt> {
        let state = self.compare(Stage::Bench, "bench", 0, |_| ()).await?;
        let summary = self.summarise(&state);
        let speed = summary.bench.as_ref().and_then(|bench| bench.engines.first());
        let speed = speed.context("the bench has no result")?;
        self.found().speedup = speed.gain();
        Ok(match speed.verdict {
            _ if state.has_passed() => Verdict::Pass,
            Some(SpeedVerdict::Undecided) | None => Verdict::Undecided,
            Some(_) => Verdict::Fail,
        })
    }

    async fn play(&mut self) -> Result<Verdict, Halt> {
        let stages = self.series.plan.conditions()?.test.unwrap_or_default().stages;
        for (number, stage) in stages.into_iter().enumerate() {
            let shape = |config: &mut Config| config.games = Some(stage);
            let state =
                self.compare(Stage::Games, &format!("stage-{}", number + 1), number, shape).await?;
            let summary = self.summarise(&state);
            let result = summary.head_to_head.as_ref().context("the match has no result")?;
            let verdict = match result.sprt.map(|sprt| sprt.verdict) {
                _ if state.has_passed() => Verdict::Pass,
                Some(SprtVerdict::H0) => Verdict::Fail,
                _ => Verdict::Undecided,
            };
            self.found().stages.push(StageSummary {
                time_control: state.experiment.engines[0].limits.to_string(),
                games: result.games,
                elo: result.quoted_elo(),
                llr: result.sprt.map(|sprt| sprt.llr),
                verdict,
            });
            if verdict != Verdict::Pass {
                return Ok(verdict);
            }
        }
        Ok(Verdict::Pass)
    }

    /// Summarises a run, and copies its warnings to the series.
    fn summarise(&mut self, state: &RunState) -> Summary {
        let summary = Summary::of(state);
        for text in &summary.warnings {
            self.series.warn(format!("{}: {text}", self.plan.changes[self.index].name));
        }
        summary
    }
}

/// Whether two builds are the same program. For a script that holds only if no file changed, since
/// a script may stay the same while the files that it runs do not.
fn has_same_code([base, new]: &[Launch; 2], has_same_files: bool) -> bool {
    let (Some(base_build), Some(new_build)) = (&base.built, &new.built) else { return false };
    (has_same_files || !new.spec.program.is_script()) && base_build.has_same_code(new_build)
}
