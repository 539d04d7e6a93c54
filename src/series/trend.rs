//! The speed of each commit of a range, and the steps between them.

use std::collections::HashMap;

use super::{FrontEnd, Halt, Series, TrendPlan};
use crate::experiment::Stage;
use crate::state::BenchState;
use crate::stats::{SpeedComparison, SpeedVerdict};
use crate::summary::Summary;
use crate::summary::series::{Estimate, NamedCommit, TrendPoint};
use crate::text::Scalar;

impl TrendPlan {
    pub(super) async fn drive(&self, series: &mut Series<impl FrontEnd>) -> Result<(), Halt> {
        let mut benches = HashMap::new();
        loop {
            self.measure(series, &mut benches).await?;
            if !series.begins_another_pass(&self.commits).await? {
                return Ok(());
            }
        }
    }

    /// One pass over the commits that work. `benches` numbers each group that any pass has benched.
    async fn measure(
        &self,
        series: &mut Series<impl FrontEnd>,
        benches: &mut HashMap<Vec<usize>, usize>,
    ) -> Result<(), Halt> {
        let point = |named: &NamedCommit| TrendPoint {
            measured: named.clone(),
            nps: None,
            speedup: None,
            step: None,
            turns: None,
            problem: None,
        };
        series.summary.trend = self.commits.iter().map(point).collect();
        let mut usable = Vec::new();
        for (index, named) in self.commits.iter().enumerate() {
            match series.ensure_usable(named).await {
                Ok(()) => usable.push(index),
                Err(Halt::Unusable(problem)) => series.summary.trend[index].problem = Some(problem),
                Err(halt) => return Err(halt),
            }
        }
        let [first, _, ..] = usable[..] else {
            return Err(Halt::Unusable("fewer than two of the commits build and run; mend `build`, or choose other commits".into()));
        };

        let mut previous = first;
        for group in usable[1..].chunks(self.group.max(1)) {
            let mut members = [&[first, previous], group].concat();
            members.dedup();
            let next = benches.len();
            let number = *benches.entry(members.clone()).or_insert(next);
            let commits: Vec<&NamedCommit> =
                members.iter().map(|&index| &self.commits[index]).collect();
            let mut config = series.plan.config(Stage::Bench, &commits, number)?;
            config.baseline = Some(Scalar(commits[0].name.clone()));
            let name = format!("{}-bench", number + 1);
            let state = match series.run(&name, config, series.plan.rules()?).await {
                Ok(state) => state,
                Err(Halt::Unusable(problem)) => {
                    for &index in group {
                        series.summary.trend[index].problem = Some(problem.clone());
                    }
                    continue;
                }
                Err(halt) => return Err(halt),
            };
            let Summary { bench: Some(speeds), warnings, .. } = Summary::of(&state) else {
                continue;
            };
            warnings.into_iter().for_each(|text| series.warn(text));
            series.summary.trend[first]
                .nps
                .get_or_insert(speeds.engines[0].paired_nps.unwrap_or(0));
            for (place, &index) in members.iter().enumerate().skip(members.len() - group.len()) {
                let (speed, point) = (&speeds.engines[place], &mut series.summary.trend[index]);
                point.nps = speed.paired_nps;
                point.speedup = speed.gain();
                point.turns = speeds.turns;
                point.step =
                    state.bench.as_ref().and_then(|bench| step(bench, place, usable.len() - 1));
                previous = index;
            }
        }
        Ok(())
    }
}

/// An engine's gain over the one before it, if their speeds are shown to differ. The chance of a
/// false alarm is divided among all the `steps` of the range.
fn step(bench: &BenchState, engine: usize, steps: usize) -> Option<Estimate> {
    let rules = &bench.plan.rules;
    let mut comparison =
        SpeedComparison::with_betting(rules.alpha / steps as f64, rules.betting.clone());
    let [new, old, baseline] = [engine, engine - 1, bench.baseline].map(|it| &bench.samples[it]);
    for ((new, old), baseline) in new.iter().zip(old).zip(baseline) {
        comparison.record(new.ratio_to(baseline.nps) / old.ratio_to(baseline.nps));
    }
    let value = comparison.speedup().filter(|gain| gain.abs() >= bench.plan.margin)?;
    matches!(comparison.verdict(bench.plan.margin), SpeedVerdict::Faster | SpeedVerdict::Slower)
        .then(|| Estimate { value, ci: comparison.interval() })
}
