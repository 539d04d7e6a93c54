//! What the commands that drive a series share: its conditions, carrying it out, and its reports.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::flags::EngineFlags;
use super::run::{Output, Reporting, quoted};
use super::{Status, complain, print, print_json, with_engines};
use crate::experiment::{Config, EngineConfig, revision_name};
use crate::failure::Failure;
use crate::run::{Ended, Task};
use crate::series::{FrontEnd, Halt, Plan, Series};
use crate::source::Repository;
use crate::summary::series::{Named, SeriesSummary};
use crate::terminal::note;
use crate::text::Scalar;
use crate::{export, report};

/// At a repository's root, the file that holds the defaults of these commands.
pub const PROJECT_FILE: &str = "flagfall.toml";

/// The flags that say which engine's commits are meant, and how each is built and set.
#[derive(Args, Default, PartialEq)]
pub struct ProjectFlags {
    /// The file of defaults [default: flagfall.toml at the repository's root]
    #[arg(long, value_name = "FILE", help_heading = "Engine")]
    file: Option<PathBuf>,
    /// Keys for every commit, as 'build="make pgo" binary=engine option.Hash=64', or git=URL for another repository
    #[arg(long, value_name = "KEYS", help_heading = "Engine")]
    each: Option<EngineConfig>,
    /// Decides the openings and the order of bench rounds [default: drawn]
    #[arg(long)]
    seed: Option<u64>,
    /// Do not compare what the builds compute
    #[arg(long)]
    no_agreement: bool,
}

/// An engine's repository, and the conditions under which its commits are compared.
pub struct Project {
    pub repository: Repository,
    /// Resolved, with one engine.
    pub conditions: Config,
}

impl ProjectFlags {
    /// `stages` lays the command's other flags over the file.
    pub fn open(
        self,
        title: Option<String>,
        stages: impl FnOnce(&mut Config) -> Result<()>,
    ) -> Result<Project> {
        let root = Repository::open(".").ok().and_then(|repository| repository.checkout);
        let file = self
            .file
            .or_else(|| root.map(|root| root.join(PROJECT_FILE)).filter(|file| file.exists()));
        let flags = EngineFlags {
            file,
            engine: Vec::new(),
            each: None,
            seed: self.seed,
            title,
            comment: None,
            no_agreement: self.no_agreement,
        };
        let conditions = flags.config(|config| {
            ensure!(config.engine.len() <= 1, "the engines are the commits, so the file has no use for several [[engine]] tables; put their keys in [each]");
            ensure!(config.tune.is_none() && config.worth.is_none() && config.baseline.is_none(), "[tune], [worth] and `baseline` are not for comparing commits; remove them from the file");
            let mut own = self.each.unwrap_or_default();
            own.localise(&std::env::current_dir()?);
            let engine = own.over(&config.engine.pop().unwrap_or_default().over(&config.each.take().unwrap_or_default())?)?;
            ensure!(engine.cmd.is_none() && engine.revision.is_none(), "each engine is built from the commit that the command names; remove `cmd` and `ref`, and name the built program as `binary`");
            config.engine = vec![EngineConfig { name: Some(Scalar("HEAD".into())), revision: Some("HEAD".into()), ..engine }];
            stages(config)
        })?;
        let git = conditions.engine[0].git.as_deref().context("there is no repository")?;
        Ok(Project { repository: Repository::open(git)?, conditions })
    }
}

impl Project {
    /// The commit that `revision` names, or else the working tree.
    pub fn named(&self, revision: Option<&str>) -> Result<Named> {
        let id = revision
            .map_or_else(|| self.repository.snapshot(), |name| self.repository.resolve(name))?;
        Ok(Named::new(revision_name(revision), &self.repository.commit(&id)?))
    }
}

impl FrontEnd for &Reporting {
    async fn carry_out(&self, task: Task<'_>, has_games: bool) -> Result<Ended, Failure> {
        let ended = self.execute(task, has_games).await?;
        export::write_files(&ended.state, &ended.path, false).map_err(Failure::Run)?;
        note(&report::finding(&crate::summary::Summary::of(&ended.state)));
        Ok(ended)
    }

    fn publish(&self, summary: &SeriesSummary, folder: &Path) -> Result<()> {
        export::write_series(summary, folder)
    }
}

impl Output {
    pub fn start_series(self, plan: Plan) -> Result<Status, Failure> {
        self.reporting.drive(|front_end| Series::create(self.out.as_deref(), plan, front_end))
    }
}

impl Reporting {
    /// Carries out the series that `open` gives, and reports what there is, however it ended.
    pub(super) fn drive<'a>(
        &'a self,
        open: impl FnOnce(&'a Self) -> Result<Series<&'a Self>, Failure>,
    ) -> Result<Status, Failure> {
        let (path, (summary, result)) = with_engines(async {
            let series = open(self)?;
            note(&format!("Recording in {}", series.path().display()));
            Ok::<_, Failure>((series.path().to_owned(), series.drive().await))
        })?;
        if let Err(Halt::Unusable(problem)) = result {
            crate::series::discard_if_empty(&path);
            return Err(Failure::Input(anyhow::anyhow!(problem)));
        }
        if self.json {
            print_json(&summary)?;
        } else {
            note("");
            print(&report::of_series(&summary).verdicts_last().for_stdout())?;
            note("");
        }
        if let Err(halt) = result {
            let status = match halt {
                Halt::Failed(error) => {
                    complain(&error);
                    Status::Failed
                }
                Halt::Interrupted | Halt::Unusable(_) => Status::Interrupted,
            };
            self.say_how_to_resume(&path);
            return Ok(status);
        }
        note(&format!("Saved in {}, with a folder for each comparison.", quoted(&path)));
        let has_tested_nothing =
            !summary.tests.is_empty() && summary.tests.iter().all(|test| test.problem.is_some());
        Ok(if self.require_pass && !summary.has_passed() {
            Status::NotPassed
        } else if has_tested_nothing {
            Status::Failed
        } else {
            Status::Done
        })
    }
}
