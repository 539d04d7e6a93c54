//! Before a heat is raced, each of Lc0's backend configurations in it is compared with the untuned
//! engine, since one that computes nothing would win any race for speed.

use anyhow::Result;

use super::Search;
use crate::agreement::Panel;
use crate::engine::{Kind, Launch, lc0};
use crate::journal::TuneStep;
use crate::privacy;

impl Search<'_> {
    /// Tells whether there was a heat to vet, after which the next step may be another.
    pub(super) async fn vet_heat(&mut self) -> Result<bool> {
        let (Some(plan), Some(heat)) =
            (self.run_dir.state().experiment.agreement, self.tune()?.heats.last())
        else {
            return Ok(false);
        };
        if heat.is_vetted || self.untuned.kind != Kind::Lc0 || !self.is_local {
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
            if launch.value("WeightsFile") == self.untuned.value("WeightsFile") {
                launches.push((index, launch));
            }
        }

        let batch = launches
            .iter()
            .map(|(_, launch)| launch)
            .chain([self.untuned])
            .map(lc0::batch_size)
            .max()
            .unwrap_or(0);
        let mut panel = Panel::new(plan, self.untuned, batch, plan.rules.candidate_time.0)?;
        let mut rejections = Vec::new();
        for (index, launch) in &launches {
            let key = key_of(launch);
            if key != key_of(self.untuned) && !self.tune()?.comparisons.contains_key(&key) {
                match panel.compare(launch).await {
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
        panel.close().await;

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

/// The same for configurations that evaluate the network alike.
fn key_of(launch: &Launch) -> String {
    lc0::EVALUATION_OPTIONS.map(|name| launch.value(name).unwrap_or_default()).join(" ")
}
