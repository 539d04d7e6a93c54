//! What `test`, `bisect` and `history` share: the repository, and the conditions for its commits.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::flags::EngineFlags;
use crate::experiment::{Config, EngineConfig, revision_name};
use crate::files::current_folder;
use crate::series::WorkingTree;
use crate::source::Repository;
use crate::summary::series::NamedCommit;
use crate::text::Scalar;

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
    /// Decides the openings and the order of bench rounds [default: random]
    #[arg(long)]
    seed: Option<u64>,
    /// Do not compare what the builds compute
    #[arg(long)]
    no_agreement: bool,
}

/// An engine's repository, and the conditions under which its commits are compared.
pub struct Project {
    pub repository: Repository,
    /// The settings of every run, resolved, with one engine that stands for each commit in turn.
    pub conditions: Config,
}

impl ProjectFlags {
    /// Finds the repository and its file of defaults. `stages` applies the command's other flags.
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
            seed: self.seed,
            title,
            no_agreement: self.no_agreement,
            ..EngineFlags::default()
        };
        let conditions = flags.config(|config| {
            ensure!(
                config.engine.len() <= 1,
                "the engines are the commits, so the file has no use for several [[engine]] tables; \
                 put their keys in [each]"
            );
            ensure!(
                config.tune.is_none() && config.worth.is_none() && config.baseline.is_none(),
                "[tune], [worth] and `baseline` are not for comparing commits; \
                 remove them from the file"
            );
            let mut of_flags = self.each.unwrap_or_default();
            of_flags.localise(&current_folder()?);
            let each = config.each.take().unwrap_or_default();
            let engine = of_flags.over(&config.engine.pop().unwrap_or_default().over(&each)?)?;
            ensure!(
                engine.cmd.is_none() && engine.revision.is_none(),
                "each engine is built from the commit that the command names; \
                 remove `cmd` and `ref`, and name the built program as `binary`"
            );
            let (name, revision) = (Some(Scalar("HEAD".into())), Some("HEAD".into()));
            config.engine = vec![EngineConfig { name, revision, ..engine }];
            stages(config)
        })?;
        ensure!(
            conditions.engine.len() == 1,
            "the engines are the commits, so a pattern or a list has no use here; give one value"
        );
        let git = conditions.engine[0].git.as_deref().context("there is no repository")?;
        Ok(Project { repository: Repository::open(git)?, conditions })
    }
}

impl Project {
    pub fn commit(&self, revision: &str) -> Result<NamedCommit> {
        let id = self.repository.resolve(revision)?;
        Ok(NamedCommit::new(revision_name(Some(revision)), &self.repository.commit(&id)?))
    }

    /// The files as they are now, as a commit.
    pub fn working_tree(&self) -> Result<(NamedCommit, WorkingTree)> {
        let snapshot = self.repository.snapshot()?;
        let named = NamedCommit::new(revision_name(None), &self.repository.commit(&snapshot.id)?);
        let warning = snapshot.warning();
        let edits_on = (snapshot.id != snapshot.head).then_some(snapshot.head);
        Ok((named, WorkingTree { edits_on, warning }))
    }
}

pub fn refuse_baseline(config: &Config) -> Result<()> {
    ensure!(
        config.baseline.is_none(),
        "the baseline is always the base, or the oldest commit; leave out --baseline"
    );
    Ok(())
}
