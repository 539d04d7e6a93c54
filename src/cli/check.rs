//! `flagfall check`: everything that a run checks before it starts, and UCI conformance.

use anyhow::Result;
use clap::Args;
use serde::Serialize;

use super::flags::EngineFlags;
use super::{Status, complain, print, print_json, with_engines};
use crate::engine::{EngineInfo, EngineSpec, Finding, Launch, examine};
use crate::experiment::{EngineConfig, Experiment};
use crate::failure::Failure;
use crate::report::{Block, Document, describe_engine};
use crate::run::Prepared;
use crate::terminal::note;
use crate::text::{counted, joined, non_empty};
use crate::uci::Settings;

#[derive(Args)]
pub struct Check {
    #[command(flatten)]
    engines: EngineFlags,
    /// List each engine's options too
    #[arg(long)]
    options: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Checked {
    format: u32,
    engines: Vec<CheckedEngine>,
    warnings: Vec<String>,
    errors: Vec<String>,
}

#[derive(Serialize)]
struct CheckedEngine {
    name: String,
    /// `None` if the experiment did not get as far as loading.
    loaded: Option<EngineInfo>,
    backends: Vec<String>,
    options: Vec<String>,
    conformance: Vec<Finding>,
}

impl CheckedEngine {
    /// How many of the required checks, or of the optional ones, found a problem.
    fn problems(&self, required: bool) -> u64 {
        let failed = self.conformance.iter().filter(|found| found.problem.is_some());
        failed.filter(|found| found.required == required).count() as u64
    }
}

impl Check {
    pub fn of(engine: EngineConfig) -> Self {
        let engines = EngineFlags { engine: vec![engine], ..EngineFlags::default() };
        Self { engines, options: false, json: false }
    }

    pub fn execute(self) -> Result<Status, Failure> {
        let experiment = self.engines.experiment(|_| Ok(())).map_err(Failure::input)?;
        let checked = with_engines(check(&experiment)).map_err(Failure::input)?;
        if self.json {
            print_json(&checked)?;
        } else {
            print(&checked.document(self.options || !checked.errors.is_empty()).for_stdout())?;
        }
        for error in &checked.errors {
            complain(&anyhow::anyhow!("{error}"));
        }

        Ok(if !checked.errors.is_empty() {
            Status::WrongInput
        } else if checked.engines.iter().any(|engine| engine.problems(true) > 0) {
            Status::Failed
        } else {
            Status::Done
        })
    }
}

async fn check(experiment: &Experiment) -> Result<Checked> {
    let mut checked = Checked { format: crate::summary::JSON_FORMAT, ..Checked::default() };
    match Prepared::new(experiment, true, &note).await {
        Ok(Prepared { launches, info, warnings, .. }) => {
            checked.warnings = warnings;
            for (launch, info) in launches.iter().zip(info) {
                note(&format!("Testing {}", launch.spec.name));
                checked.engines.push(CheckedEngine {
                    loaded: Some(info),
                    conformance: examine(launch).await?,
                    ..offer(launch)
                });
            }
        }
        Err(error) => {
            // To correct a configuration, the user needs to see what options the engine has.
            for participant in &experiment.engines {
                let start_timeout =
                    participant.spec.start_timeout.min(std::time::Duration::from_secs(3));
                let bare = EngineSpec {
                    options: Settings::default(),
                    gpus: Vec::new(),
                    start_timeout,
                    ..participant.spec.clone()
                };
                checked.engines.extend(Launch::identify(&bare).await.ok().as_ref().map(offer));
            }
            checked.errors.push(format!("{error:#}"));
        }
    }
    Ok(checked)
}

fn offer(launch: &Launch) -> CheckedEngine {
    let backends = launch.declared("Backend").map(|option| option.choices().to_vec());
    CheckedEngine {
        name: launch.spec.name.clone(),
        loaded: None,
        backends: backends.unwrap_or_default(),
        options: launch.handshake.options.iter().map(|option| option.name.clone()).collect(),
        conformance: Vec::new(),
    }
}

impl Checked {
    fn document(&self, with_options: bool) -> Document {
        let mut blocks = Vec::new();
        for engine in &self.engines {
            let list = |names: &[String]| {
                non_empty(joined(names.chunks(5).map(|names| names.join(", ")), ",\n"))
            };
            let info = engine.loaded.as_ref();
            let mut rows = vec![
                ("Loaded", info.map(describe_engine)),
                ("GPUs", info.and_then(|info| list(&info.gpus))),
                ("Backends", list(&engine.backends)),
                ("Options", if with_options { list(&engine.options) } else { None }),
            ];
            rows.extend(engine.conformance.iter().map(|Finding { check, required, problem }| {
                let label = if *required { "FAILED" } else { "doubtful" };
                match problem {
                    None => ("ok", Some((*check).to_owned())),
                    Some(problem) => (label, Some(format!("{check}: {problem}"))),
                }
            }));
            blocks.extend([Block::Heading(engine.name.clone()), Block::facts(rows)]);
        }
        blocks.push(Block::Warnings(self.warnings.clone()));
        let verdict = |engine: &CheckedEngine| match (engine.problems(true), engine.problems(false))
        {
            (0, 0) => format!("{} loads, and passes every check.", engine.name),
            (0, doubts) => format!(
                "{} loads and can play, with {}.",
                engine.name,
                counted(doubts, "doubtful check")
            ),
            (failures, _) => format!("{} fails {}.", engine.name, counted(failures, "check")),
        };
        blocks.push(Block::Verdicts(
            self.engines.iter().filter(|engine| engine.loaded.is_some()).map(verdict).collect(),
        ));
        Document { title: None, blocks }
    }
}
