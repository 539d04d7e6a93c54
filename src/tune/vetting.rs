//! Before a heat is raced, the network outputs of each of its configurations are compared with the
//! untuned engine's, since a backend that computes nothing would win any race for speed.

use anyhow::Result;

use super::Search;
use crate::agreement::Comparer;
use crate::engine::Launch;
use crate::journal::{Basis, TuneStep};
use crate::privacy;

impl Search<'_> {
    /// Returns whether it vetted a heat. That may reject candidates, so the caller must then ask the
    /// state again for the next step.
    pub(super) async fn vet_heat(&mut self) -> Result<bool> {
        let (Some(plan), Some(heat)) =
            (self.run_dir.state().experiment.agreement, self.tune()?.heats.last())
        else {
            return Ok(false);
        };
        let basis = self.untuned.facts().prober.basis();
        if heat.is_vetted || basis != Basis::Network || !self.is_local {
            return Ok(false);
        }
        let (experiment, space) = (&self.run_dir.state().experiment, &self.tune()?.plan.space);
        let mut launches = Vec::new();
        for (index, candidate) in heat.field.iter().enumerate() {
            // The race itself rejects one that cannot be configured, and says why.
            let Ok(mut launch) =
                self.untuned.with_spec(experiment.participant(&candidate.config)?.spec)
            else {
                continue;
            };
            launch.spec.name = privacy::settings(&space.describe(&candidate.point));
            if launch.network() == self.untuned.network() {
                launches.push((index, launch));
            }
        }

        let all: Vec<_> = launches.iter().map(|(_, launch)| launch).chain([self.untuned]).collect();
        let mut comparer = Comparer::new(plan, self.untuned, &all, plan.rules.candidate_time.0)?;
        let mut rejections = Vec::new();
        for (index, launch) in &launches {
            if self.tune()?.is_out_of_time() {
                break;
            }
            let key = key_of(launch);
            if key != key_of(self.untuned) && !self.tune()?.comparisons.contains_key(&key) {
                match comparer.compare(launch).await {
                    Ok(comparison) => {
                        self.record(TuneStep::Compared { key, comparison: Box::new(comparison) })?
                    }
                    Err(error) => {
                        self.untuned.ensure_unchanged()?;
                        rejections.push((*index, error.problem));
                    }
                }
            }
        }
        comparer.close().await;

        let tune = self.tune()?;
        for (index, launch) in &launches {
            let reason = match tune.comparisons.get(&key_of(launch)) {
                _ if rejections.iter().any(|(rejected, _)| rejected == index) => continue,
                Some(comparison) if comparison.is_suspect() => format!("it is `different`: {}", comparison.difference()),
                // Agreeing with the untuned engine is no merit if that is wrong.
                found if tune.is_untuned_wrong() && found.is_none_or(|found| !found.shows_reference_wrong()) => "it computes what the untuned engine does, and a CPU backend shows that to be wrong".into(),
                _ => continue,
            };
            rejections.push((*index, reason));
        }
        self.record(TuneStep::Vetted(rejections))?;
        Ok(true)
    }
}

/// A key that is equal for configurations which evaluate the network with the same code.
fn key_of(launch: &Launch) -> String {
    let options = launch.facts().prober.evaluation_options().iter();
    options.map(|name| launch.value(name).unwrap_or_default()).collect::<Vec<_>>().join(" ")
}
