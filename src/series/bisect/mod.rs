//! `flagfall bisect`: finding the commit that made an engine slower, weaker or different.

mod belief;
mod readings;
mod search;

#[cfg(test)]
mod simulations;

use anyhow::{Context, anyhow};
use belief::Reading;
use search::{Comparer, Effort, Outcome, search};

use super::plan::SearchRules;
use super::{BisectPlan, FrontEnd, Halt, Series};
use crate::bench::Signature;
use crate::experiment::{Method, Stage, revision_name};
use crate::stats::SpeedVerdict;
use crate::summary::Summary;
use crate::summary::series::{
    BisectStep, BisectSummary, By, Conclusion, Estimate, NamedCommit, StepKind,
};

impl BisectPlan {
    pub(super) async fn drive(&self, series: &mut Series<impl FrontEnd>) -> Result<(), Halt> {
        let [good, .., bad] = &self.chain[..] else {
            return Err(anyhow!("the stored series has no commits; restore it").into());
        };
        let found = BisectSummary {
            by: self.by,
            good: good.clone(),
            bad: bad.clone(),
            conclusion: Conclusion::Unfinished,
            first_bad: None,
            candidates: Vec::new(),
            merged_by: None,
            skipped: Vec::new(),
            steps: Vec::new(),
            subjects: Default::default(),
        };
        let mut bisection = Bisection { series, found, chain: self.chain.clone(), method: None };
        let result = bisection.run(self.rules).await;
        bisection.update_summary();
        result
    }
}

struct Bisection<'a, F> {
    series: &'a mut Series<F>,
    found: BisectSummary,
    /// The commits that are being searched: the plan's, or those of a branch that one of them merged.
    chain: Vec<String>,
    /// The method that the first bench chose. All later benches use the same.
    method: Option<Method>,
}

impl<F: FrontEnd> Bisection<'_, F> {
    fn update_summary(&mut self) {
        self.series.summary.bisect = Some(self.found.clone());
    }

    async fn run(&mut self, rules: SearchRules) -> Result<(), Halt> {
        let mut outcome = self.search(rules).await?;
        let (mut chain, mut merged_by) = (self.chain.clone(), None);
        while let (Conclusion::Found, &[culprit]) = (outcome.conclusion, &outcome.candidates[..])
            && let Some(branch) = self.series.merged_branch(&chain[culprit], &chain[culprit - 1])?
        {
            self.chain = branch;
            match self.search(rules).await {
                // If the branch by itself shows no loss, the merge is the culprit.
                Ok(Outcome { conclusion: Conclusion::NoLoss, .. }) | Err(Halt::Unusable(_)) => {
                    break;
                }
                inner => {
                    merged_by.get_or_insert(chain[culprit].clone());
                    (outcome, chain) = (inner?, self.chain.clone());
                }
            }
        }
        let found = &mut self.found;
        found.candidates = outcome.candidates.iter().map(|&commit| chain[commit].clone()).collect();
        if outcome.conclusion == Conclusion::Found {
            found.first_bad = found.candidates.first().cloned();
        }
        (found.conclusion, found.merged_by) = (outcome.conclusion, merged_by);
        let others = found.candidates.iter().chain(&found.merged_by).chain(&found.skipped);
        for id in [&found.good, &found.bad].into_iter().chain(others) {
            found.subjects.insert(id.clone(), self.series.subject(id)?);
        }
        Ok(())
    }

    async fn search(&mut self, rules: SearchRules) -> Result<Outcome, Halt> {
        if self.found.by == By::Signature {
            return self.search_signatures(self.chain.len() - 1).await;
        }
        loop {
            let outcome = search(self, self.chain.len() - 1, rules).await?;
            let (Conclusion::Untestable, &[first, .., last]) =
                (outcome.conclusion, &outcome.candidates[..])
            else {
                return Ok(outcome);
            };
            // If some of those that were passed over work by now, the candidates are searched afresh.
            let skipped: Vec<NamedCommit> =
                (first..last).map(|commit| self.named(commit)).collect();
            if !self.series.begins_another_pass(&skipped).await? {
                return Ok(outcome);
            }
            self.found.skipped.retain(|id| skipped.iter().all(|named| named.commit != *id));
            self.chain = self.chain[first - 1..=last].to_vec();
        }
    }

    fn named(&self, commit: usize) -> NamedCommit {
        let id = &self.chain[commit];
        NamedCommit { name: revision_name(Some(id)), commit: id.clone(), subject: String::new() }
    }

    fn skip_if_unusable<T>(&mut self, commit: usize, result: Result<T, Halt>) -> Result<T, Halt> {
        if matches!(result, Err(Halt::Unusable(_))) {
            self.found.skipped.push(self.chain[commit].clone());
        }
        result
    }

    fn note_step(
        &mut self,
        kind: StepKind,
        commits: [usize; 2],
        gain: Option<Estimate>,
        run: Option<String>,
    ) {
        let [older, newer] = commits.map(|commit| self.chain[commit].clone());
        self.found.steps.push(BisectStep { kind, older, newer, gain, run });
    }

    async fn signature(&mut self, commit: usize) -> Result<u64, Halt> {
        let named = self.named(commit);
        let nodes = match self.series.signature(&named).await {
            Ok(Signature::Nodes(nodes)) => Ok(nodes),
            Ok(other) => {
                let problem = format!("commit {} has no signature, since {other}", named.name);
                self.series.warn(format!("The {problem}."));
                Err(Halt::Unusable(format!("{problem}; bisect by speed or by strength")))
            }
            Err(halt) => Err(halt),
        };
        self.skip_if_unusable(commit, nodes)
    }

    /// A node count has no noise, so a plain binary search finds where it first differs from the good end's.
    async fn search_signatures(&mut self, last: usize) -> Result<Outcome, Halt> {
        let (good, bad) = (self.signature(0).await?, self.signature(last).await?);
        let gain = |nodes: u64| Some(Estimate { value: nodes as f64 - good as f64, ci: None });
        self.note_step(StepKind::Ends, [0, last], gain(bad), None);
        if good == bad {
            return Ok(Outcome::NO_LOSS);
        }
        let mut open: Vec<usize> = (1..last).collect();
        let (mut bounds, mut changed_to) = ([0, last], bad);
        while let Some(&middle) = open.get(open.len() / 2) {
            match self.signature(middle).await {
                Ok(nodes) => {
                    self.note_step(StepKind::Search, [0, middle], gain(nodes), None);
                    bounds[usize::from(nodes != good)] = middle;
                    changed_to = if nodes == good { changed_to } else { nodes };
                }
                Err(Halt::Unusable(_)) => {}
                Err(halt) => return Err(halt),
            }
            open.retain(|&commit| commit != middle && bounds[0] < commit && commit < bounds[1]);
        }
        if changed_to != bad {
            self.series.warn(format!("The signature changes again later, from {changed_to} to {bad}; bisect from this commit to find that one."));
        }
        Ok(Outcome::between(bounds))
    }
}

impl<F: FrontEnd> Comparer for Bisection<'_, F> {
    async fn prepare(&mut self, commit: usize) -> Result<(), Halt> {
        let result = self.series.ensure_usable(&self.named(commit)).await;
        self.skip_if_unusable(commit, result)
    }

    async fn compare(
        &mut self,
        commits: [usize; 2],
        untried: Option<usize>,
        kind: StepKind,
        effort: Effort,
    ) -> Result<(Reading, bool), Halt> {
        let ([older, newer], number) =
            (commits.map(|commit| self.named(commit)), self.found.steps.len());
        let (plan, mut rules) = (&self.series.plan, self.series.plan.rules()?);
        let mut config;
        if self.found.by == By::Speed {
            config = plan.config(Stage::Bench, &[&newer, &older], number)?;
            let table = config.bench.get_or_insert_default();
            table.method = self.method.or(table.method);
            readings::set_bench_length(table, &mut rules.bench, effort);
        } else {
            config = plan.config(Stage::Games, &[&older, &newer], number)?;
            let table = config.games.get_or_insert_default();
            readings::set_match_length(table, effort);
            if table.reference_nps.is_some() {
                // As in a test, a commit that is slower must not lengthen the clocks.
                config.baseline = config.engine[0].name.clone();
            }
        }
        if kind != StepKind::Ends {
            (config.agreement, rules.agreement) = (None, None);
        }

        self.update_summary();
        let name = format!("{:02}-{}-{}", number + 1, older.name, newer.name);
        let state = match (self.series.run(&name, config, rules).await, untried) {
            (Err(Halt::Unusable(problem)), Some(commit)) => {
                let halt = self.series.mark_unusable(&self.named(commit), problem);
                return self.skip_if_unusable(commit, Err(halt));
            }
            (state, _) => state?,
        };
        let summary = Summary::of(&state);
        if kind == StepKind::Ends {
            summary.warnings.iter().for_each(|text| self.series.warn(text.clone()));
        }
        let (reading, is_loss, gain) =
            if let Some((bench, speeds)) = state.bench.as_ref().zip(summary.bench) {
                self.method = Some(speeds.method);
                let speed = &speeds.engines[0];
                let is_slower = speed.verdict == Some(SpeedVerdict::Slower);
                (readings::of_bench(bench, commits), is_slower, speed.gain())
            } else {
                let result = summary.head_to_head.context("the match has no result")?;
                let gain = result.quoted_elo().map(|Estimate { value, ci }| Estimate {
                    value: -value,
                    ci: ci.map(|[low, high]| [-high, -low]),
                });
                let pairs = result.pentanomial.unwrap_or_default();
                (readings::of_match(pairs, commits), state.has_passed(), gain)
            };
        self.note_step(kind, commits, gain, Some(self.series.path_of(&name)));
        Ok((reading, is_loss))
    }
}
