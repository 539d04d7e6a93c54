//! The commands that start, continue and stop a run.

use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;

use super::flags::{BenchFlags, EngineFlags, LimitFlags, MatchFlags};
use super::{Status, complain, print, print_json, with_engines};
use crate::engine::SetupError;
use crate::experiment::{Draft, Experiment};
use crate::folder::Folder;
use crate::report::{self, Block, Document, Progress, note};
use crate::run::{Amendments, Ended, Here, Task};
use crate::summary::Standings;

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Reporting {
    /// Print summary.json, and nothing else, on stdout
    #[arg(long)]
    json: bool,
    /// Exit with status 3 unless the SPRT accepts H1
    #[arg(long)]
    require_pass: bool,
    /// Have workers do the work; this is the coordinator.toml of `cluster init`
    #[arg(long, value_name = "FILE", help_heading = "Several machines")]
    cluster: Option<PathBuf>,
}

#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// The run folder, which must be new or empty [default: runs/DATE-TITLE]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(Args)]
pub struct Run {
    #[command(flatten)]
    engines: EngineFlags,
    #[command(flatten)]
    bench: BenchFlags,
    #[command(flatten)]
    play: MatchFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    output: Output,
}

impl Run {
    pub fn execute(self) -> Result<Status> {
        let has_file = self.engines.file.is_some();
        let experiment = self.engines.experiment(|draft| {
            if !has_file || self.bench != BenchFlags::default() {
                self.bench.apply(draft);
            }
            // The limits are the games', where there are games.
            if !has_file || draft.play.is_some() || self.play != MatchFlags::default() {
                self.play.apply(self.limits, draft)?;
            } else if self.limits != LimitFlags::default() {
                self.limits.apply(draft.bench.get_or_insert_default());
            }
            ensure!(
                draft.bench.is_some()
                    || draft.play.is_some()
                    || draft.tune.is_some()
                    || draft.worth.is_some(),
                "the file has nothing to run; add a [bench] or a [match] table"
            );
            Ok(())
        })?;
        self.output.start(&experiment)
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
    pub fn execute(self) -> Result<Status> {
        let experiment = self.engines.experiment(|draft| {
            (draft.play, draft.tune, draft.worth) = (None, None, None);
            self.limits.apply(self.bench.apply(draft));
            Ok(())
        })?;
        self.output.start(&experiment)
    }
}

#[derive(Args)]
pub struct Match {
    #[command(flatten)]
    engines: EngineFlags,
    #[command(flatten)]
    play: MatchFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    output: Output,
}

impl Match {
    pub fn execute(self) -> Result<Status> {
        let experiment = self.engines.experiment(|draft| {
            (draft.bench, draft.tune, draft.worth) = (None, None, None);
            self.play.apply(self.limits, draft)
        })?;
        self.output.start(&experiment)
    }
}

#[derive(Args)]
pub struct Demo {
    #[command(flatten)]
    output: Output,
}

impl Demo {
    pub fn execute(self) -> Result<Status> {
        let experiment = EngineFlags::default().experiment(|draft| {
            *draft =
                Draft::parse(include_str!("../../configs/quickstart.toml"), "the quick start")?;
            Ok(())
        })?;
        self.output.start(&experiment)
    }
}

#[derive(Args)]
pub struct Resume {
    /// The run's folder
    dir: PathBuf,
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
    pub fn execute(self) -> Result<Status> {
        let changes = Amendments {
            games: self.games,
            max_forfeits: self.max_forfeits,
            concurrency: self.concurrency.map(usize::from),
        };
        self.reporting.carry_out(Task::Resume(&self.dir, changes))
    }
}

#[derive(Args)]
pub struct Stop {
    /// The run's folder
    dir: PathBuf,
}

impl Stop {
    pub fn execute(self) -> Result<Status> {
        Folder::ask_to_stop(&self.dir)?;
        note("The run will stop once its pairs in play, or its bench round, are finished.");
        Ok(Status::Done)
    }
}

impl Output {
    pub fn is_json(&self) -> bool {
        self.reporting.json
    }

    pub fn start(self, experiment: &Experiment) -> Result<Status> {
        let has_test = experiment.play.as_ref().is_some_and(|plan| plan.sprt.is_some());
        ensure!(
            has_test || !self.reporting.require_pass,
            "--require-pass needs an SPRT; add --sprt 0,3 to a match"
        );
        self.reporting.carry_out(Task::Start(experiment, self.out.as_deref()))
    }
}

impl Reporting {
    fn carry_out(&self, task: Task) -> Result<Status> {
        let progress = Box::new(Progress::new());
        self.conclude(with_engines(async {
            match &self.cluster {
                None => task.run(Here, progress, &note).await,
                #[cfg(feature = "cluster")]
                Some(file) => {
                    task.run(
                        crate::cluster::Coordinator::connect(file, note).await?,
                        progress,
                        &note,
                    )
                    .await
                }
                #[cfg(not(feature = "cluster"))]
                Some(_) => anyhow::bail!("this flagfall was built without the feature `cluster`"),
            }
        })?)
    }

    /// Reports what there is, however the run ended.
    fn conclude(&self, Ended { fold, path, result }: Ended) -> Result<Status> {
        if result.as_ref().is_err_and(|error| error.is::<SetupError>()) {
            if fold.has_measured_nothing() {
                Folder::discard(&path);
            }
            return result.map(|()| Status::WrongInput);
        }
        let result = result.and(report::write_files(&fold, &path, false));
        let summary = fold.summary();
        // On a terminal the report shows them a moment later.
        if self.json || !std::io::stdout().is_terminal() {
            let unheard = summary.warnings.iter().filter(|text| !fold.has_warned(text));
            unheard.for_each(|text| note(&format!("warning: {text}")));
        }
        if self.json {
            print_json(&summary)?;
        } else {
            note("");
            print(&report::compose(&summary, std::slice::from_ref(&fold.experiment)).for_stdout())?;
            note("");
        }

        let quoted = |path: &PathBuf| {
            Some(path.display().to_string())
                .filter(|text| !text.contains(' '))
                .unwrap_or_else(|| format!("\"{}\"", path.display()))
        };
        let folder = quoted(&path);
        if let Err(error) = &result {
            complain(error);
        }
        if result.is_err() || !fold.is_finished() {
            let cluster = self.cluster.iter().map(|file| format!(" --cluster {}", quoted(file)));
            note(&format!("To continue: flagfall resume {folder}{}", cluster.collect::<String>()));
            return Ok(if result.is_err() { Status::Failed } else { Status::Interrupted });
        }
        if std::io::stdout().is_terminal() && !self.json {
            // By now the top of the report has scrolled away.
            print(
                &Document {
                    title: None,
                    blocks: vec![Block::Paragraph(report::finding(&summary))],
                }
                .for_stdout(),
            )?;
        }
        note(&format!(
            "Saved in {folder}\nThe forum post is report.bbcode or report.md there, and the plots are in report.html."
        ));
        let passed = fold.standings.as_ref().is_some_and(Standings::has_passed);
        Ok(if self.require_pass && !passed { Status::NotPassed } else { Status::Done })
    }
}
