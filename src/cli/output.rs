//! Carrying out a run or a series, and reporting how it ended.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::Args;
use serde::{Deserialize, Serialize};

use super::{Conclusion, Status, complain, on_finish, print, print_json, with_engines};
use crate::experiment::{Experiment, Seconds};
use crate::export::Refresher;
use crate::failure::{Failure, StageError, require};
use crate::progress::Progress;
use crate::run::{Amendments, Ended, Local, Task};
use crate::run_dir::{Observers, RunDir};
use crate::series::{FrontEnd, Halt, Plan, Series, ensure_no_repeat_in_the_way, is_series};
use crate::summary::Summary;
use crate::summary::series::SeriesSummary;
use crate::terminal::{note, warn};
use crate::{export, report};

/// With the lines that say where the run is saved, the output then fits a screen of 30 lines.
const ANSWER_LINES: usize = 26;

/// The flags of every command that carries out a run, `resume` included. The queue stores them.
#[derive(Args, Serialize, Deserialize)]
#[command(next_help_heading = "Output")]
pub struct Reporting {
    /// Print summary.json, and nothing else, on stdout
    #[arg(long)]
    json: bool,
    /// Exit with status 3 unless the SPRT accepts H1 or, without games, no engine is slower, undecided or different; on a suite, unless each solves more than the baseline
    #[arg(long)]
    pub(super) require_pass: bool,
    /// Run this in a shell at the end, with FLAGFALL_RUN, FLAGFALL_ANSWER and FLAGFALL_STATUS set
    #[arg(long, value_name = "COMMAND")]
    pub on_finish: Option<String>,
    /// How long the run may go on. Only `match` and `resume` have a flag for it.
    #[arg(skip)]
    pub max_time: Option<Seconds>,
    /// Have workers do the work; this is the coordinator.toml of `cluster init`
    #[arg(long, value_name = "FILE", help_heading = "Several machines")]
    cluster: Option<PathBuf>,
    /// Start a cluster with a server and a worker here, for other machines to join; DIR keeps its files
    #[arg(long, value_name = "DIR", conflicts_with = "cluster", help_heading = "Several machines")]
    host: Option<PathBuf>,
}

/// The flags of every command that begins a run.
#[derive(Args, Serialize, Deserialize)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The run folder, which must be new or empty [default: runs/DATE-TITLE]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub reporting: Reporting,
}

impl Output {
    pub fn is_local(&self) -> bool {
        self.reporting.cluster.is_none() && self.reporting.host.is_none()
    }

    pub fn is_json(&self) -> bool {
        self.reporting.json
    }

    /// Whether it has none of the flags that only a run can use.
    pub fn only_prints(&self) -> bool {
        let Reporting { require_pass, on_finish, .. } = &self.reporting;
        self.out.is_none() && !require_pass && on_finish.is_none() && self.is_local()
    }

    pub fn start_series(self, plan: Plan) -> Result<Status, Failure> {
        let Self { out, reporting } = &self;
        reporting.announce(reporting.drive(|front| Series::create(out.as_deref(), plan, front)))
    }

    pub fn start(self, experiment: &Experiment) -> Result<Status, Failure> {
        self.check(experiment)?;
        let Self { out, reporting } = &self;
        reporting.announce(reporting.carry_out(Task::Start(experiment, out.as_deref())))
    }

    /// Fails if these flags ask for what the experiment cannot give.
    pub fn check(&self, experiment: &Experiment) -> Result<(), Failure> {
        let has_test = match &experiment.games {
            Some(plan) => plan.sprt().is_some(),
            None => experiment.engines.len() > 1 && experiment.tune.is_none(),
        };
        require!(
            has_test || !self.reporting.require_pass,
            "--require-pass needs an SPRT, or two engines to bench; add --sprt 0,3 to a match"
        );
        Ok(())
    }
}

impl Reporting {
    /// Runs the command of `--on-finish`, and returns the exit status.
    pub(super) fn announce(&self, ended: Result<Conclusion, Failure>) -> Result<Status, Failure> {
        if let Some(line) = &self.on_finish {
            on_finish::run(line, &Conclusion::of(&ended));
        }
        Ok(ended?.status)
    }

    pub(super) fn resume(&self, folder: &Path, changes: Amendments) -> Result<Conclusion, Failure> {
        if is_series(folder) {
            self.drive(|front_end| Series::reopen(folder, front_end))
        } else {
            ensure_no_repeat_in_the_way(folder, changes.games).map_err(Failure::input)?;
            self.carry_out(Task::Resume(folder, changes))
        }
    }

    pub(super) fn carry_out(&self, task: Task) -> Result<Conclusion, Failure> {
        self.conclude(with_engines(self.execute(task, true))?)
    }

    /// Runs the task on this machine, or on the cluster if one is named and `may_use_cluster`.
    async fn execute(&self, task: Task<'_>, may_use_cluster: bool) -> Result<Ended, Failure> {
        let observers: Observers = vec![Box::new(Progress::new()), Box::new(Refresher::new())];
        let limit = self.max_time.map(|Seconds(limit)| limit);
        let place = self.cluster.as_ref().or(self.host.as_ref());
        match (place, may_use_cluster) {
            (None, _) | (_, false) => task.run_for(limit, Local, observers, &note).await,
            #[cfg(feature = "cluster")]
            (Some(path), true) => {
                let host = self.start_host(&task).await.map_err(Failure::input)?;
                let file = host.as_ref().map_or(path, |host| &host.coordinator_file);
                let coordinator = crate::cluster::Coordinator::connect(file, note).await;
                task.run_for(limit, coordinator.map_err(Failure::input)?, observers, &note).await
            }
            #[cfg(not(feature = "cluster"))]
            (Some(_), true) => Err(Failure::Input(anyhow::anyhow!(
                "this flagfall was built without the feature `cluster`"
            ))),
        }
    }

    #[cfg(feature = "cluster")]
    async fn start_host(&self, task: &Task<'_>) -> Result<Option<crate::cluster::Host>> {
        let Some(folder) = &self.host else { return Ok(None) };
        let experiment = match task {
            Task::Start(experiment, _) => experiment,
            Task::Resume(run, _) => &crate::run_dir::replay_here(run)?.experiment,
        };
        crate::cluster::Host::start(folder, experiment, note).await.map(Some)
    }

    fn show(
        &self,
        summary: &impl serde::Serialize,
        answer: report::Document,
    ) -> Result<(), Failure> {
        if self.json {
            return print_json(summary);
        }
        note("");
        print(&answer.for_stdout())?;
        note("");
        Ok(())
    }

    fn say_how_to_resume(&self, folder: &Path) {
        let flags = [("cluster", &self.cluster), ("host", &self.host)].map(|(flag, path)| {
            path.as_ref().map_or(String::new(), |path| format!(" --{flag} {}", quoted(path)))
        });
        note(&format!("To continue: flagfall resume {}{}", quoted(folder), flags.concat()));
    }

    /// Carries out the series that `open` gives, and reports what there is, however it ended.
    pub(super) fn drive<'a>(
        &'a self,
        open: impl FnOnce(&'a Self) -> Result<Series<&'a Self>>,
    ) -> Result<Conclusion, Failure> {
        let (path, (summary, result)) = with_engines(async {
            let series = open(self).map_err(Failure::input)?;
            note(&format!("Recording in {}", series.path().display()));
            Ok::<_, Failure>((series.path().to_owned(), series.drive().await))
        })?;
        if let Err(Halt::Unusable(problem)) = result {
            crate::series::discard_if_empty(&path);
            return Err(Failure::Input(anyhow::anyhow!(problem)));
        }
        self.show(&summary, report::of_series(&summary).verdicts_last())?;
        let mut answer = report::series_answer(&summary);
        let has_tested_nothing =
            !summary.tests.is_empty() && summary.tests.iter().all(|test| test.problem.is_some());
        let status = match &result {
            Err(Halt::Failed(error)) => {
                complain(error);
                answer = format!("{error:#}");
                Status::Failed
            }
            Err(Halt::Interrupted | Halt::Unusable(_)) => Status::Interrupted,
            Ok(()) if self.require_pass && !summary.has_passed() => Status::NotPassed,
            Ok(()) if has_tested_nothing => Status::Failed,
            Ok(()) => Status::Done,
        };
        if result.is_ok() {
            note(&format!("Saved in {}, with a folder for each comparison.", quoted(&path)));
        } else {
            self.say_how_to_resume(&path);
        }
        Ok(Conclusion { status, folder: Some(path), answer })
    }

    /// Reports what there is, however the run ended.
    fn conclude(&self, ended: Ended) -> Result<Conclusion, Failure> {
        let Ended { state, path, result, is_out_of_time } = ended;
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
        // On a terminal the answer shows the warnings. Otherwise stderr gets those not yet printed.
        if self.json || !std::io::stdout().is_terminal() {
            let mut printed = state.agreement_warnings();
            printed.extend(state.info.engines.iter().flat_map(|info| info.warnings()));
            let is_new = |text: &&String| !state.has_warned(text) && !printed.contains(text);
            summary.warnings.iter().filter(is_new).for_each(warn);
        }
        self.show(&summary, report::answer(&summary).within_lines(ANSWER_LINES))?;

        let mut answer = report::finding(&summary);
        let status = match &result {
            Err(error) => {
                complain(error);
                answer = format!("{error:#}");
                Status::Failed
            }
            Ok(()) if !state.is_finished() && !is_out_of_time => Status::Interrupted,
            Ok(()) if self.require_pass && (is_out_of_time || !state.has_passed()) => {
                Status::NotPassed
            }
            Ok(()) => Status::Done,
        };
        if is_out_of_time {
            const TIME_IS_UP: &str = "The time of --max-time is up.";
            note(TIME_IS_UP);
            answer = format!("{TIME_IS_UP} {answer}");
        }
        if result.is_err() || !state.is_finished() {
            self.say_how_to_resume(&path);
        } else {
            note(&format!(
                "Saved in {}\nThere, report.html and report.txt have the rest, and discord.txt is a post.",
                quoted(&path)
            ));
        }
        Ok(Conclusion { status, folder: Some(path), answer })
    }
}

impl FrontEnd for &Reporting {
    async fn carry_out(&self, task: Task<'_>, has_games: bool) -> Result<Ended, Failure> {
        let ended = self.execute(task, has_games).await?;
        export::write_files(&ended.state, &ended.path, false).map_err(Failure::Run)?;
        note(&report::finding(&Summary::of(&ended.state)));
        Ok(ended)
    }

    fn publish(&self, summary: &SeriesSummary, folder: &Path, is_running: bool) -> Result<()> {
        export::write_series(summary, folder, is_running)
    }
}

/// A path as it is typed in a shell.
pub fn quoted(path: &Path) -> String {
    let text = path.display().to_string();
    if text.contains(' ') { format!("\"{text}\"") } else { text }
}
