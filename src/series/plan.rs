//! What a series is to find out, with all its defaults and rules, as `series.json` keeps it.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{BisectPlan, TestPlan, TrendPlan};
use crate::experiment::{Config, EngineConfig, Experiment, RunRules, Stage};
use crate::source::Repository;
use crate::summary::series::Named;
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
        // What is wrong with a late stage must not come to light in the middle of the night.
        let stages = conditions.test.iter().flat_map(|test| test.stages.iter().cloned().map(Some));
        for games in stages.chain([conditions.games.clone()]) {
            let whole = Config { games, test: None, ..conditions.clone() };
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

    /// The file of a run that has only this `stage`. Each `number` gets other openings and orders.
    pub(super) fn config(&self, stage: Stage, commits: &[&Named], number: usize) -> Result<Config> {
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
        Ok(config)
    }
}
