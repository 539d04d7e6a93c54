//! The commands that start, continue and stop a run.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;

use super::flags::{BenchFlags, EngineFlags, GamesFlags, LimitFlags};
use super::{Status, complain, print, print_json, with_engines};
use crate::experiment::{Config, EngineConfig, Experiment, Stage};
use crate::failure::{Failure, StageError, require};
use crate::progress::Progress;
use crate::run::{Amendments, Ended, Local, Task};
use crate::run_dir::RunDir;
use crate::series::{self, Series};
use crate::summary::Summary;
use crate::terminal::note;
use crate::{export, report};

/// With the lines that say where the run is saved, the answer then fits 30.
const ANSWER_LINES: usize = 26;

/// The flags of every command that carries out a run, `resume` included.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Reporting {
    /// Print summary.json, and nothing else, on stdout
    #[arg(long)]
    pub(super) json: bool,
    /// Exit with status 3 unless the SPRT accepts H1 or, without games, no engine is slower, undecided or different
    #[arg(long)]
    pub(super) require_pass: bool,
    /// Have workers do the work; this is the coordinator.toml of `cluster init`
    #[arg(long, value_name = "FILE", help_heading = "Several machines")]
    cluster: Option<PathBuf>,
}

/// The flags of every command that begins a run.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The run folder, which must be new or empty [default: runs/DATE-TITLE]
    #[arg(long, value_name = "DIR")]
    pub(super) out: Option<PathBuf>,
    #[command(flatten)]
    pub(super) reporting: Reporting,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    engines: EngineFlags,
    #[command(flatten)]
    bench: BenchFlags,
    #[command(flatten)]
    games: GamesFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    output: Output,
}

impl Run {
    pub fn execute(self) -> Result<Status, Failure> {
        let (experiment, output) = self.plan()?;
        output.start(&experiment)
    }

    pub(super) fn plan(self) -> Result<(Experiment, Output)> {
        let has_file = self.engines.file.is_some();
        let experiment = self.engines.experiment(|config| {
            // What a gain in speed is worth depends on the gain, which the bench measures.
            let needs_bench = config.has(Stage::Worth) && config.engine.len() > 1;
            if !has_file || needs_bench || self.bench != BenchFlags::default() {
                self.bench.apply(config);
            }
            // The limits are the games', where there are games.
            if !has_file || config.plays_games() || self.games != GamesFlags::default() {
                self.games.apply(self.limits, config)?;
            } else if self.limits != LimitFlags::default() {
                self.limits.apply(config.bench.get_or_insert_default());
            }
            ensure!(
                Stage::ALL.into_iter().any(|stage| config.has(stage)),
                "the file has nothing to run; add a [bench] or a [match] table"
            );
            Ok(())
        })?;
        Ok((experiment, self.output))
    }
}

#[derive(Args)]
pub struct Bench {
    #[command(flatten)]
    engines: EngineFlags,
    #[command(flatten)]
    bench: BenchFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    output: Output,
}

impl Bench {
    pub fn execute(self) -> Result<Status, Failure> {
        let (experiment, output) = self.plan()?;
        output.start(&experiment)
    }

    pub(super) fn plan(self) -> Result<(Experiment, Output)> {
        let experiment = self.engines.experiment(|config| {
            config.keep_only(&[Stage::Bench]);
            self.limits.apply(self.bench.apply(config));
            Ok(())
        })?;
        Ok((experiment, self.output))
    }
}

#[derive(Args)]
pub struct Match {
    #[command(flatten)]
    engines: EngineFlags,
    #[command(flatten)]
    games: GamesFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    output: Output,
}

impl Match {
    pub fn execute(self) -> Result<Status, Failure> {
        let (experiment, output) = self.plan()?;
        output.start(&experiment)
    }

    pub(super) fn plan(self) -> Result<(Experiment, Output)> {
        let experiment = self.engines.experiment(|config| {
            config.keep_only(&[Stage::Games]);
            self.games.apply(self.limits, config)
        })?;
        Ok((experiment, self.output))
    }
}

#[derive(Args)]
pub struct Demo {
    #[command(flatten)]
    output: Output,
}

impl Demo {
    pub fn execute(self) -> Result<Status, Failure> {
        let experiment = EngineFlags::default().experiment(|config| {
            *config =
                Config::parse(include_str!("../../configs/quickstart.toml"), "the quick start")?;
            Ok(())
        })?;
        self.output.start(&experiment)
    }
}

#[derive(Args)]
pub struct Resume {
    /// The run's folder; without it, the latest unfinished runs are offered
    dir: Option<PathBuf>,
    /// Raise the cap on the games of each pairing
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=1_000_000_000))]
    games: Option<u64>,
    /// Stop when a larger share of the games is forfeited; 1 never stops
    #[arg(long, value_name = "FRACTION")]
    max_forfeits: Option<f64>,
    /// Games at once, from now on
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    concurrency: Option<u16>,
    #[command(flatten)]
    reporting: Reporting,
}

impl Resume {
    pub fn execute(self) -> Result<Status, Failure> {
        let dir = self.dir.ok_or_else(|| super::history::offer_runs("resume", true))?;
        if series::is_series(&dir) {
            require!(
                self.games.is_none() && self.max_forfeits.is_none() && self.concurrency.is_none(),
                "this folder holds several runs; to change one of them, resume its own folder first"
            );
            return self.reporting.drive(|front_end| Series::reopen(&dir, front_end));
        }
        let changes = Amendments {
            games: self.games,
            max_forfeits: self.max_forfeits,
            concurrency: self.concurrency.map(usize::from),
        };
        self.reporting.carry_out(Task::Resume(&dir, changes))
    }
}

#[derive(Args)]
pub struct Extend {
    /// The folder of the run to add to
    dir: PathBuf,
    /// A newcomer; it takes the keys that all the run's engines share, unless it has its own
    #[arg(long, value_name = "KEYS", required = true)]
    engine: Vec<EngineConfig>,
    /// Names the report and the new run's folder
    #[arg(long)]
    title: Option<String>,
    #[command(flatten)]
    output: Output,
}

impl Extend {
    pub fn execute(self) -> Result<Status, Failure> {
        let is_local = self.output.reporting.cluster.is_none();
        let title = self.title.as_deref().map(crate::text::excerpt);
        let experiment =
            with_engines(series::extension(&self.dir, self.engine, title, is_local, &note))?;
        self.output.start(&experiment)
    }
}

#[derive(Args)]
pub struct Stop {
    /// The run's folder
    dir: PathBuf,
}

impl Stop {
    pub fn execute(self) -> Result<Status, Failure> {
        if series::is_series(&self.dir) {
            let is_asked = series::runs_of(&self.dir).any(|run| RunDir::ask_to_stop(&run).is_ok());
            require!(
                is_asked,
                "no run in {} is running; a build is stopped with Ctrl+C",
                self.dir.display()
            );
        } else {
            RunDir::ask_to_stop(&self.dir)?;
        }
        note("The run will stop once its pairs in play, or its bench round, are finished.");
        Ok(Status::Done)
    }
}

impl Output {
    pub fn is_json(&self) -> bool {
        self.reporting.json
    }

    /// Whether it has none of the flags that only a run can use.
    pub fn only_prints(&self) -> bool {
        self.out.is_none() && !self.reporting.require_pass && self.reporting.cluster.is_none()
    }

    pub fn start(self, experiment: &Experiment) -> Result<Status, Failure> {
        let has_test = experiment
            .games
            .as_ref()
            .map_or(experiment.engines.len() > 1 && experiment.tune.is_none(), |plan| {
                plan.sprt().is_some()
            });
        require!(
            has_test || !self.reporting.require_pass,
            "--require-pass needs an SPRT, or two engines to bench; add --sprt 0,3 to a match"
        );
        self.reporting.carry_out(Task::Start(experiment, self.out.as_deref()))
    }
}

impl Reporting {
    fn carry_out(&self, task: Task) -> Result<Status, Failure> {
        self.conclude(with_engines(self.execute(task, true))?)
    }

    /// On the cluster, if one is named and the task `may_use_it`.
    pub(super) async fn execute(&self, task: Task<'_>, may_use_it: bool) -> Result<Ended, Failure> {
        let progress = Box::new(Progress::new());
        match self.cluster.as_ref().filter(|_| may_use_it) {
            None => task.run(Local, progress, &note).await,
            #[cfg(feature = "cluster")]
            Some(file) => {
                let coordinator = crate::cluster::Coordinator::connect(file, note).await;
                task.run(coordinator?, progress, &note).await
            }
            #[cfg(not(feature = "cluster"))]
            Some(_) => Err(Failure::Input(anyhow::anyhow!(
                "this flagfall was built without the feature `cluster`"
            ))),
        }
    }

    pub(super) fn say_how_to_resume(&self, folder: &Path) {
        let cluster = self.cluster.iter().map(|file| format!(" --cluster {}", quoted(file)));
        note(&format!(
            "To continue: flagfall resume {}{}",
            quoted(folder),
            cluster.collect::<String>()
        ));
    }

    /// Reports what there is, however the run ended.
    fn conclude(&self, Ended { state, path, result }: Ended) -> Result<Status, Failure> {
        let result = match result {
            Ok(()) => Ok(()),
            Err(StageError::Failed(error)) => Err(error),
            Err(StageError::Setup(error)) => {
                if state.has_measured_nothing() {
                    RunDir::discard(&path);
                }
                return Err(Failure::Input(error));
            }
        };
        let (summary, result) = match export::write_files(&state, &path, false) {
            Ok(summary) => (summary, result),
            Err(error) => (Summary::of(&state), result.and(Err(error))),
        };
        // On a terminal the report shows them a moment later.
        if self.json || !std::io::stdout().is_terminal() {
            let comparisons =
                state.agreement.iter().flat_map(|agreement| agreement.comparisons.values());
            let heard: Vec<String> =
                comparisons.filter_map(|found| found.warning(&state.experiment)).collect();
            let unheard = summary
                .warnings
                .iter()
                .filter(|text| !state.has_warned(text) && !heard.contains(text));
            for text in unheard {
                note(&format!("warning: {text}"));
            }
        }
        if self.json {
            print_json(&summary)?;
        } else {
            note("");
            print(&report::answer(&summary).within_lines(ANSWER_LINES).for_stdout())?;
            note("");
        }

        let folder = quoted(&path);
        if let Err(error) = &result {
            complain(error);
        }
        if result.is_err() || !state.is_finished() {
            self.say_how_to_resume(&path);
            return Ok(if result.is_err() { Status::Failed } else { Status::Interrupted });
        }
        note(&format!(
            "Saved in {folder}\nThere, report.html and report.txt have the rest, and discord.txt is a post."
        ));
        let passed = state.has_passed();
        Ok(if self.require_pass && !passed { Status::NotPassed } else { Status::Done })
    }
}

/// A path as it is typed in a shell.
pub(super) fn quoted(path: &Path) -> String {
    let text = path.display().to_string();
    if text.contains(' ') { format!("\"{text}\"") } else { text }
}
