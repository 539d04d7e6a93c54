//! `flagfall tune --auto`: finding the settings to race, and showing the plan.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::HumanDuration;

use super::with_engines;
use crate::engine::{Discovery, Kind, Launch};
use crate::experiment::space::{Ranges, Space};
use crate::experiment::{Config, Experiment, Objective, Seconds};
use crate::privacy;
use crate::terminal::{note, warn};
use crate::text::{Scalar, joined, listed};

const BUDGET: Duration = Duration::from_secs(15 * 60);
/// A few settings at a time take far fewer runs than all their combinations.
const HEAT_SIZE: usize = 8;

/// Gives the tune of `config` its space, and takes the time that this needed off its budget.
pub fn fill_in(config: &mut Config) -> Result<()> {
    let began = Instant::now();
    let table = config.tune.get_or_insert_default();
    ensure!(
        table.space.is_empty(),
        "--auto finds the settings to vary by itself; remove it, or the file's [tune.space]"
    );
    ensure!(
        table.objective != Some(Objective::Strength),
        "--auto tunes for speed; remove it, or the objective"
    );
    let budget = table.budget.map_or(BUDGET, |time| time.0);
    let engine =
        config.engine.first().context("there is no engine to tune; add --engine cmd=lc0")?.clone();
    let alone =
        Experiment::new(Config { seed: config.seed, engine: vec![engine], ..Config::default() })?;
    let (family, Discovery { space, fallback, configured, findings }) = with_engines(async {
        let untuned = Launch::identify(&alone.engines[0].spec).await?;
        let discover = untuned.kind.facts().discoverer.with_context(|| {
            let known = Kind::all().map(Kind::facts).filter(|known| known.discoverer.is_some());
            let known: Vec<_> = known.map(|family| format!("{}'s", family.name)).collect();
            let (known, name) = (listed(&known), &untuned.handshake.name);
            format!("--auto knows only {known} settings; for {name}, name some with --vary")
        })?;
        anyhow::Ok((untuned.kind.facts().name, discover(&untuned, budget / 3).await?))
    })?;
    for (name, value) in configured {
        let shown = privacy::option_value(&name, &value);
        note(&format!("  From its configuration file, the untuned {family} has {name}={shown}"));
        config.engine[0].set_option(&name, Scalar(value));
    }
    config.engine[0] = config.engine[0].clone().with_backend_lifted()?;
    for line in findings {
        note(&format!("  {line}"));
    }
    if let Some(backend) = fallback {
        warn(format!(
            "{family} does not load as it is, so the untuned engine is {family} with {backend}."
        ));
        (config.engine[0].backend, config.engine[0].backend_opts) = (Some(backend), None);
    }
    let left = Duration::from_secs(
        budget.saturating_sub(began.elapsed()).max(budget / 2).as_secs().max(1),
    );
    note(&format!(
        "The plan: race these settings, a few at a time, and confirm the winner, within {}.",
        HumanDuration(left)
    ));
    for axis in Space::new(&space, Ranges::AreLists)?.axes {
        let values = (0..axis.values.len()).map(|index| axis.value(index));
        note(&format!("  {}: {}", axis.key, joined(values, ", ")));
    }
    (table.space, table.budget, table.heat_size) =
        (space, Some(Seconds(left)), table.heat_size.or(Some(HEAT_SIZE)));
    Ok(())
}
