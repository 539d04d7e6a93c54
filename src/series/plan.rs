//! What a series is to find out, with all its defaults and rules, as `series.json` keeps it.

use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::experiment::{Config, EngineConfig, Experiment, RunRules, Stage};
use crate::source::Repository;
use crate::summary::series::{By, NamedCommit};
use crate::text::Scalar;

pub(super) const FORMAT: u32 = 1;

/// The plan of a series. It never changes once the folder exists.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    pub(super) format: u32,
    pub title: String,
    /// A resolved experiment file with one engine, from git. Each run is this with other commits.
    conditions: String,
    rules: serde_json::Value,
    pub question: Question,
}

/// What a series is for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Question {
    Test(TestPlan),
    Bisect(BisectPlan),
    Trend(TrendPlan),
}

impl Plan {
    /// `conditions` are resolved, and have one engine, from git.
    pub fn new(title: String, conditions: &Config, question: Question) -> Result<Self> {
        let title = conditions.title.clone().map_or(title, |title| title.0);
        let rules = serde_json::to_value(RunRules::current())?;
        let plan =
            Self { format: FORMAT, title, conditions: conditions.to_toml()?, rules, question };
        // Every stage is validated now, and not hours later when its turn comes.
        let stages = conditions.test.iter().flat_map(|test| test.stages.iter().cloned().map(Some));
        for games in stages.chain([conditions.games.clone()]) {
            let mut whole = Config { games, test: None, ..conditions.clone() };
            whole.hand_out_options()?;
            let twin =
                EngineConfig { name: Some(Scalar("(twin)".into())), ..whole.engine[0].clone() };
            Experiment::new(Config { engine: vec![whole.engine[0].clone(), twin], ..whole })?;
        }
        Ok(plan)
    }

    pub(super) fn conditions(&self) -> Result<Config> {
        Config::parse(&self.conditions, "the stored series")
    }

    pub(super) fn rules(&self) -> Result<RunRules> {
        RunRules::stored(&self.rules)
    }

    pub(super) fn repository(&self) -> Result<Repository> {
        let git = self.conditions()?.engine.pop().and_then(|engine| engine.git);
        Repository::open(
            &git.context("the stored series names no repository; restore series.json")?,
        )
    }

    /// Keeps its commits in the cache until the folder `holder` is released.
    pub fn keep_commits_for(&self, holder: &Path) -> Result<()> {
        let repository = self.repository()?;
        repository.keep_for(holder, &self.commits(&repository)?)
    }

    /// Every commit that the series may have to build.
    fn commits(&self, repository: &Repository) -> Result<Vec<String>> {
        Ok(match &self.question {
            Question::Test(TestPlan { base, changes, .. }) => {
                let since = |new: &NamedCommit| repository.commits_since(&base.commit, &new.commit);
                changes.iter().map(since).collect::<Result<Vec<_>>>()?.concat()
            }
            Question::Bisect(BisectPlan { chain, .. }) => match &chain[..] {
                [good, .., bad] => repository.commits_since(good, bad)?,
                _ => Vec::new(),
            },
            Question::Trend(plan) => plan.commits.iter().map(|it| it.commit.clone()).collect(),
        })
    }

    /// The experiment that compares `commits` in this one `stage`. Each `number` gives another seed.
    pub(super) fn config(
        &self,
        stage: Stage,
        commits: &[&NamedCommit],
        number: usize,
    ) -> Result<Config> {
        let mut config = Config { title: None, baseline: None, test: None, ..self.conditions()? };
        config.keep_only(&[stage]);
        config.agreement = config
            .agreement
            .filter(|table| stage == Stage::Agreement || table.enabled == Some(false));
        config.seed = config.seed.map(|seed| seed.wrapping_add(number as u64) & (u64::MAX >> 1));
        let engine = config.engine.pop().unwrap_or_default();
        config.engine = commits
            .iter()
            .map(|named| EngineConfig {
                name: Some(Scalar(named.name.clone())),
                revision: Some(named.commit.clone()),
                ..engine.clone()
            })
            .collect();
        config.hand_out_options()?;
        Ok(config)
    }
}

/// A queue of changes, each to be compared with one base.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TestPlan {
    pub base: NamedCommit,
    pub changes: Vec<NamedCommit>,
    /// Whether games are played even for a change that searches the same trees.
    pub forces_games: bool,
    /// Each change is compared with the commit at which it left `base`.
    #[serde(default)]
    pub uses_merge_base: bool,
    #[serde(default)]
    pub working_tree: WorkingTree,
}

/// What is known of the working tree, if that is a test's one change.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct WorkingTree {
    /// The commit that its edits were made on, if it has any.
    pub edits_on: Option<String>,
    /// Names the files that it is tested without.
    pub warning: Option<String>,
}

/// The commits to time, oldest first.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct TrendPlan {
    pub commits: Vec<NamedCommit>,
    /// How many commits are new in each bench. A bench also has the first commit and the last one of
    /// the bench before, so that each ratio comes from runs of the same round. All of them may be
    /// loaded at once, so the number is small.
    pub group: usize,
}

impl TrendPlan {
    pub fn new(commits: Vec<NamedCommit>) -> Self {
        Self { commits, group: 4 }
    }
}

/// The commits to search, and what to look for.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BisectPlan {
    pub by: By,
    /// From the good end to the bad one, each a parent of the next.
    pub chain: Vec<String>,
    pub rules: SearchRules,
}

impl BisectPlan {
    pub fn new(by: By, chain: Vec<String>) -> Self {
        Self { by, chain, rules: SearchRules::default() }
    }
}

/// The constants of a bisection, which a series records.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct SearchRules {
    /// Once a commit is this likely to be the culprit, it is tested against its parent.
    pub confirm_from: f64,
    /// A step of the search is long enough for the whole loss to be this many standard errors.
    pub search_errors: f64,
    /// As `search_errors`, for the survey, which looks for a loss that is spread over several commits.
    pub survey_errors: f64,
    /// A comparison should split the probability in half. It may miss by this much to save a build.
    pub build_cost: f64,
    /// A confirmed commit with less than this share of the loss does not explain it all.
    pub whole_share: f64,
    /// The survey skips a range with less than this share of the loss.
    pub least_share: f64,
    pub max_steps: usize,
    pub max_confirmations: usize,
    pub max_splits: usize,
}

impl Default for SearchRules {
    fn default() -> Self {
        Self {
            confirm_from: 0.85,
            search_errors: 1.5,
            survey_errors: 10.0,
            build_cost: 0.1,
            whole_share: 0.7,
            least_share: 0.15,
            max_steps: 80,
            max_confirmations: 3,
            max_splits: 16,
        }
    }
}
