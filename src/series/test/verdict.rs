//! From a change to its verdict: by a shortcut if one is earned, or else by the SPRT of each stage.

use anyhow::Context;

use super::builds::Builds;
use super::guards;
use super::trial::{Equal, NoShortcut, Trial};
use crate::agreement::more_or_less_time;
use crate::bench::Signature;
use crate::chess::Reason;
use crate::experiment::Stage;
use crate::series::{FrontEnd, Halt};
use crate::stats::{SpeedVerdict, SprtVerdict};
use crate::summary::series::{BreakdownSummary, Change, StageSummary, Verdict};
use crate::terminal::note;

impl<F: FrontEnd> Trial<'_, F> {
    pub async fn run(mut self) -> Result<Verdict, Halt> {
        let [new, base] = self.commits();
        let signatures = [self.series.signature(new).await?, self.series.signature(base).await?];
        self.found().signature = signatures[0].nodes();
        if let found @ Signature::Unsteady(_) = &signatures[0] {
            self.series.warn(format!("{}: {found}.", new.name));
        }
        let builds = self.compare_builds(&signatures).await?;
        self.found().change = match builds {
            Builds::Identical => Some(Change::Identical),
            Builds::Alike { .. } => None,
            Builds::Differ(_) => Some(Change::Functional),
        };
        if let [Signature::Crashed(how), Signature::Nodes(_) | Signature::Unsteady(_)] = &signatures
            && !self.allows_crashes()
        {
            let (occasion, detail) = ("in its `bench`".into(), how.clone());
            let reason = Reason::Crash;
            return Ok(self.fail(BreakdownSummary {
                reason,
                occasion,
                detail,
                fen: None,
                log: None,
            }));
        }
        if let Some(problem) = self.branch.broken_promise(self.series, new).await? {
            return Err(Halt::Unusable(problem));
        }

        if new.commit == base.commit && !self.plan.forces_games {
            self.found().evidence = Some(
                "It is the base itself, so nothing was tested. To test its last commit, add --base HEAD~1.".into(),
            );
            return Ok(Verdict::Undecided);
        }
        let has_compared_trees = matches!(builds, Builds::Alike { .. }) && !self.plan.forces_games;
        let shortcut = match builds {
            Builds::Differ(why) => Err(NoShortcut::Differs(why)),
            _ if self.plan.forces_games => Err(NoShortcut::Differs("games were asked for".into())),
            Builds::Identical => {
                let checked = "Checked: the same program, and the same files for it to read.";
                self.found().evidence = Some(checked.into());
                return Ok(Verdict::Pass);
            }
            Builds::Alike { takes_threads } => self.look_for_shortcut(takes_threads).await?,
        };
        let why = match shortcut {
            Ok(Equal { checked, slower_on_clock }) => {
                self.found().change = Some(Change::SpeedOnly);
                self.found().evidence = Some(format!("Checked: {}.", checked.join("; ")));
                match (self.time().await?, slower_on_clock.map(more_or_less_time)) {
                    (Verdict::Pass, Some(time)) => {
                        (self.found().change, self.found().speedup) = (None, None);
                        format!("on a clock it takes {time} over the same work")
                    }
                    (verdict, _) => return Ok(verdict),
                }
            }
            Err(NoShortcut::BrokeDown(found)) if self.allows_crashes() => {
                format!("it {} {}", found.verb(), found.occasion)
            }
            Err(NoShortcut::BrokeDown(found)) => return Ok(self.fail(found)),
            // The stages have one thread, so their games could not show this loss.
            Err(NoShortcut::FailsWithThreads(why)) => {
                self.found().change = Some(Change::Functional);
                self.found().evidence = Some(format!(
                    "With two threads {why}. To judge it by an SPRT, set `Threads` in a stage."
                ));
                return Ok(Verdict::Fail);
            }
            Err(NoShortcut::Differs(why)) => why,
        };
        note(&format!("\n{} plays the SPRT, since {why}.", new.name));
        self.found().change.get_or_insert(Change::Functional);
        self.found().evidence = Some(format!("It plays the SPRT, since {why}."));
        self.play(has_compared_trees).await
    }

    fn fail(&mut self, breakdown: BreakdownSummary) -> Verdict {
        self.found().change.get_or_insert(Change::Functional);
        self.found().breakdown = Some(breakdown);
        Verdict::Fail
    }

    /// Up to one bench in forty calls an equal change slower. So a slow-down that may lie within the
    /// margin is measured afresh, and the second bench decides.
    async fn time(&mut self) -> Result<Verdict, Halt> {
        let (verdict, margin) = self.bench("bench", 0).await?;
        let interval = self.found().speedup.and_then(|speedup| speedup.ci);
        if verdict == Verdict::Fail && interval.is_some_and(|[_, high]| high > -margin) {
            return Ok(self.bench("bench-again", 1).await?.0);
        }
        Ok(verdict)
    }

    /// The verdict of one bench, and the margin within which it counts two speeds as equal.
    async fn bench(&mut self, label: &str, seed: usize) -> Result<(Verdict, f64), Halt> {
        let config = self.series.plan.config(Stage::Bench, &self.commits(), seed)?;
        let (state, _) = self.compare(label, config, |test| &mut test.runs).await?;
        let summary = self.summarise(&state);
        let bench = summary.bench.as_ref().context("the bench has no result")?;
        let speed = bench.engines.first().context("the bench has no result")?;
        self.found().speedup = speed.gain();
        let verdict = match speed.verdict {
            _ if state.has_passed() => Verdict::Pass,
            Some(SpeedVerdict::Undecided) | None => {
                let name = &self.commits()[0].name;
                self.series.warn(format!("{name}: its bench ended before it showed that the change is no slower. Allow a longer --max-time, or a wider --margin."));
                Verdict::Undecided
            }
            Some(_) => Verdict::Fail,
        };
        Ok((verdict, bench.margin))
    }

    async fn play(&mut self, has_compared_trees: bool) -> Result<Verdict, Halt> {
        for number in 0..self.table.stages.len() {
            let (label, mut config) =
                (format!("stage-{}", number + 1), self.stage(number, number)?);
            // A match's own quick look at the trees could only contradict the thorough one.
            if has_compared_trees {
                guards::skip_agreement(&mut config);
            }
            let (state, breakdown) = self.compare(&label, config, |test| &mut test.runs).await?;
            let result = self.summarise(&state).head_to_head.context("the match has no result")?;
            let verdict = match (breakdown, result.sprt.map(|sprt| sprt.verdict)) {
                (Some(found), _) if !self.allows_crashes() => self.fail(found),
                _ if state.has_passed() => Verdict::Pass,
                (_, Some(SprtVerdict::H0)) => Verdict::Fail,
                _ => Verdict::Undecided,
            };
            self.found().stages.push(StageSummary::new(&state, result, verdict));
            if verdict != Verdict::Pass {
                return Ok(verdict);
            }
        }
        Ok(Verdict::Pass)
    }
}
