//! `flagfall tune` and `flagfall worth`.

use std::collections::HashMap;
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;
use indicatif::HumanDuration;
use serde_json::json;

use super::flags::{BenchFlags, EngineFlags, GamesFlags, LimitFlags, StageFlags};
use super::output::Output;
use super::{Status, print, print_json, with_engines};
use crate::engine::{Engine, Launch, SetupError};
use crate::experiment::{
    EngineConfig, Experiment, Objective, Params, Seconds, Stage, TunePlan, space,
};
use crate::failure::Failure;
use crate::state::HeatQueue;
use crate::summary::JSON_FORMAT;
use crate::terminal::{note, warn};
use crate::text::counted;
use crate::tune;
use crate::tune::{RUNS_EACH, time_one_run};

/// About how many bench runs it takes to confirm the winner.
const CONFIRMING_RUNS: u32 = 30;

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    engines: EngineFlags,
    /// A setting and its values: backend=a,b or backend_opts.KEY=true,false or options.NAME=32..256+32 (*2 doubles)
    #[arg(long, value_name = "KEY=VALUES", help_heading = "Tune")]
    vary: Vec<String>,
    /// For Lc0: find the backends that load and the settings that matter [default budget: 15min]
    #[arg(long, conflicts_with = "vary", help_heading = "Tune")]
    auto: bool,
    /// Parameters for SPSA, listed as for OpenBench or fishtest; this tunes for strength
    #[arg(long, value_name = "FILE", conflicts_with = "auto", help_heading = "Tune")]
    params: Option<PathBuf>,
    /// What to tune for [default: speed]
    #[arg(long, ignore_case = true, help_heading = "Tune")]
    objective: Option<Objective>,
    /// The time for the search and, for speed, its confirmation
    #[arg(long, value_name = "SECONDS", help_heading = "Tune")]
    budget: Option<Seconds>,
    /// For strength: the games of each race, and of SPSA [default: 2000]
    #[arg(long, value_name = "N", help_heading = "Tune")]
    tune_games: Option<NonZeroU64>,
    /// List the configurations and estimate the time; for speed, this times one run
    #[arg(long, help_heading = "Tune")]
    pub dry_run: bool,
    #[command(flatten)]
    stages: StageFlags,
    #[command(flatten)]
    output: Output,
}

impl Tune {
    pub fn execute(self) -> Result<Status, Failure> {
        let is_dry = self.dry_run;
        let (experiment, output) = self.plan().map_err(Failure::input)?;
        if !is_dry {
            return output.start(&experiment);
        }
        dry_run(&experiment, output.is_json()).map_err(Failure::input)?;
        Ok(Status::Done)
    }

    pub fn plan(self) -> Result<(Experiment, Output)> {
        let StageFlags { bench, games, limits } = self.stages;
        let mut config = self.engines.config(|config| {
            config.keep_only(&[Stage::Tune, Stage::Bench, Stage::Games]);
            let table = config.tune.get_or_insert_default();
            table.objective = self.objective.or(table.objective);
            table.budget = self.budget.or(table.budget);
            table.games = self.tune_games.or(table.games);
            if !self.vary.is_empty() || self.params.is_some() {
                table.space.clear();
            }
            if let Some(file) = &self.params {
                ensure!(
                    self.objective != Some(Objective::Speed),
                    "--params is for SPSA, which tunes for strength; remove --objective"
                );
                let Params { options, form, passed_over } = Params::read(file)?;
                if passed_over > 0 {
                    let (lines, file) = (counted(passed_over, "line"), file.display());
                    warn(format!("passed over {lines} of {file} with no parameter"));
                }
                table.space.insert("options".into(), options.into());
                (table.objective, table.params_form) = (Some(Objective::Strength), Some(form));
            }
            self.vary.iter().try_for_each(|flag| space::add_flag(&mut table.space, flag))?;

            // The limits apply to whatever the search measures: games, or bench runs.
            let by_games = table.objective == Some(Objective::Strength);
            let none = LimitFlags::default();
            let (for_games, for_bench) = if by_games { (limits, none) } else { (none, limits) };
            if !by_games || bench != BenchFlags::default() {
                for_bench.apply(bench.apply(config));
            }
            if by_games || games != GamesFlags::default() {
                games.apply(for_games, config)?;
            }
            Ok(())
        })?;
        if self.auto {
            super::auto::fill_in(&mut config)?;
        }
        Ok((Experiment::new(config)?, self.output))
    }
}

fn dry_run(experiment: &Experiment, as_json: bool) -> Result<()> {
    let plan = experiment.tune.as_ref().context("the experiment has no tune")?;
    let (mut heats, mut stages) = (HeatQueue::new(plan)?, Vec::<Vec<String>>::new());
    // Later stages depend on earlier winners, for which each stage's first candidate stands in.
    let mut best = vec![None; plan.space.axes.len()];
    let mut candidates = Vec::new();
    while let Some(field) = heats.next(plan, &best)? {
        let names: Vec<String> =
            field.iter().map(|one| plan.space.describe(&one.point).join(", ")).collect();
        best.clone_from(&field[0].point);
        candidates.extend(names.iter().cloned().zip(field.into_iter().map(|one| one.config)));
        stages.push(names);
    }
    check_candidates(experiment, plan, &candidates)?;
    note("Timing one run, for the estimate");
    let estimate = estimate(experiment, plan, &stages)
        .inspect_err(|why| warn(format!("no estimate of the time: {why:#}")));
    let estimate = estimate.ok().map(|time| plan.budget.map_or(time, |budget| budget.min(time)));
    let ranges =
        plan.space.ranges.iter().map(|r| format!("{} from {} to {}", r.option, r.min, r.max));
    let ranges: Vec<String> = ranges.collect();

    if as_json {
        let seconds = estimate.map(|time| time.as_secs());
        let plan = json!({
            "stages": stages, "spsa": ranges, "exhaustive": heats.is_whole, "seconds": seconds,
        });
        return Ok(print_json(&json!({ "format": JSON_FORMAT, "dry_run": plan }))?);
    }
    let mut lines = Vec::new();
    for (field, stage) in stages.iter().zip(1..) {
        let label = if heats.is_whole {
            String::new()
        } else {
            format!("Stage {stage}, around the best so far: ")
        };
        lines.push(format!("{label}{}", counted(field.len() as u64, "configuration")));
        lines.extend(field.iter().map(|settings| format!("  {settings}")));
    }
    lines.extend(ranges.iter().map(|range| format!("SPSA: {range}")));
    if !heats.is_whole {
        let text = "There are too many combinations, so they are tested a few settings at a time.";
        lines.push(text.into());
    }
    lines.extend(estimate.map(|time| {
        format!("Estimated time: about {}, and then any confirming match.", HumanDuration(time))
    }));
    Ok(print(&(lines.join("\n") + "\n"))?)
}

/// Checks each configuration against the options that the engine declares. Fails if none would run.
fn check_candidates(
    experiment: &Experiment,
    plan: &TunePlan,
    candidates: &[(String, EngineConfig)],
) -> Result<()> {
    let identified = with_engines(async {
        anyhow::Ok(Launch::identify(&experiment.engines[experiment.baseline].spec).await?)
    });
    // A tune may be planned on a machine that cannot run it. The estimate then says why.
    let Ok(untuned) = identified else { return Ok(()) };
    let (parameters, warnings) = tune::parameters(plan, &untuned)?;
    warnings.iter().for_each(warn);
    let mut at_start = untuned.spec.clone();
    for parameter in &parameters {
        at_start.options.set(&parameter.name, parameter.written(parameter.start));
    }
    let mut tried = HashMap::new();
    ensure_options_exist(&untuned, &untuned.with_spec(at_start)?, &mut tried)?;
    let mut refusals = Vec::new();
    for (settings, config) in candidates {
        let launch = untuned.with_spec(experiment.participant(config)?.spec);
        if let Err(error) = launch.and_then(|it| ensure_options_exist(&untuned, &it, &mut tried)) {
            refusals.push(format!("{settings}: {}", error.problem));
        }
    }
    ensure!(
        refusals.is_empty() || refusals.len() < candidates.len(),
        "no configuration would work. The first is {}",
        refusals[0]
    );
    for refusal in refusals {
        warn(format!("the tune will reject {refusal}"));
    }
    Ok(())
}

/// Some engines have options that they do not list, so whether such a one exists takes a load to tell.
/// `tried` has the outcome for each set of unlisted names so far.
fn ensure_options_exist(
    untuned: &Launch,
    launch: &Launch,
    tried: &mut HashMap<Vec<String>, Option<String>>,
) -> Result<(), SetupError> {
    let names = launch.spec.options.iter().map(|(name, _)| name);
    let unlisted =
        Vec::from_iter(names.filter(|it| launch.declared(it).is_none()).map(String::from));
    if unlisted.is_empty() {
        return Ok(());
    }
    let refusal = tried.entry(unlisted).or_insert_with(|| {
        let loaded = with_engines(async {
            let refusal = Engine::try_out(launch).await.err();
            let is_to_blame = refusal.is_some() && Engine::try_out(untuned).await.is_ok();
            anyhow::Ok(refusal.filter(|_| is_to_blame))
        });
        loaded.ok().flatten().map(|error| error.problem)
    });
    refusal.as_ref().map_or(Ok(()), |problem| Err(launch.error(problem)))
}

fn estimate(experiment: &Experiment, plan: &TunePlan, stages: &[Vec<String>]) -> Result<Duration> {
    let untuned = &experiment.engines[experiment.baseline];
    if let (Objective::Speed, Some(bench)) = (plan.objective, &experiment.bench) {
        let (_, run) = with_engines(async {
            let launch = Launch::identify(&untuned.spec).await?;
            anyhow::Ok(time_one_run(bench, bench.method, &launch, false).await?)
        })?;
        let candidates = stages.iter().map(Vec::len).sum::<usize>() as u32;
        return Ok(run * (RUNS_EACH * candidates + CONFIRMING_RUNS));
    }
    let game = experiment.game_time().context("the games have no time limit")?;
    let concurrency = experiment.games.as_ref().map_or(1, |games| games.concurrency);
    Ok(Duration::try_from_secs_f64(
        game.as_secs_f64() * plan.games(stages.len()) as f64 / concurrency as f64,
    )?)
}

#[derive(Args)]
pub struct Worth {
    #[command(flatten)]
    engines: EngineFlags,
    /// How many times as much time one side gets [default: 2]
    #[arg(long, help_heading = "Worth")]
    odds: Option<f64>,
    /// A gain in speed to evaluate, as 0.05; with two engines, theirs is measured
    #[arg(long, value_name = "FRACTION", allow_negative_numbers = true, help_heading = "Worth")]
    speedup: Option<f64>,
    #[command(flatten)]
    stages: StageFlags,
    #[command(flatten)]
    output: Output,
}

impl Worth {
    pub fn plan(self) -> Result<(Experiment, Output)> {
        let StageFlags { bench, games, limits } = self.stages;
        let experiment = self.engines.experiment(|config| {
            let table = config.worth.get_or_insert_default();
            table.odds = self.odds.or(table.odds);
            table.speedup = self.speedup.or(table.speedup);
            table.games = games.games.or(table.games);
            config.keep_only(&[Stage::Worth, Stage::Bench, Stage::Games]);
            config.title = None;
            if config.engine.len() > 1 {
                bench.apply(config);
            } else {
                ensure!(
                    bench == BenchFlags::default(),
                    "with one engine there are no speeds to compare; \
                     remove the bench's flags, or add a second engine"
                );
                config.bench = None;
            }
            games.apply(limits, config)
        })?;
        Ok((experiment, self.output))
    }
}
