//! An engine of a validated experiment.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::engine_config::BUILTIN;
use super::{EngineConfig, EngineRules, Millis};
use crate::chess::Limits;
use crate::engine::{EngineSpec, Program};
use crate::source::Source;

/// An engine of an experiment, with the limits that it plays under.
#[derive(Clone, Debug)]
pub struct Participant {
    pub spec: EngineSpec,
    /// Its limits in games, after any time odds.
    pub limits: Limits,
    pub game_options: GameOptions,
    /// Its own Polyglot book, and the number of the last move that is looked up in it.
    pub book: Option<(PathBuf, u32)>,
}

/// How an engine is treated in games.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct GameOptions {
    /// Overrides the match's time margin.
    pub time_margin: Option<Millis>,
    pub ponder: bool,
    /// A new process for every game.
    pub restart: bool,
    /// It gives its scores from White's side.
    pub white_scores: bool,
    /// When it announces mate, it has won.
    pub trust_mates: bool,
}

impl Participant {
    /// These limits for a reader, or else that the engine does not search.
    pub fn describe(&self, limits: Limits) -> String {
        match self.spec.head {
            Some(head) => format!("{head} head, no search"),
            None => limits.to_string(),
        }
    }

    /// `shared` are the match's limits, for an engine that has none of its own.
    pub fn new(config: &EngineConfig, shared: Limits, rules: EngineRules) -> Result<Self> {
        let name = config.written_name().trim();
        ensure!(
            (1..=200).contains(&name.len()),
            "an engine's `name` must have 1 to 200 characters"
        );
        let program = match (&config.cmd, &config.git, &config.revision) {
            (Some(cmd), ..) if cmd.as_os_str() == BUILTIN => Program::Builtin,
            (Some(cmd), ..) => Program::File(cmd.clone()),
            (None, Some(git), Some(commit)) => Program::Commit {
                source: Source {
                    git: git.clone(),
                    commit: commit.clone(),
                    build: config.build.clone(),
                    binary: config.binary.clone(),
                    evalfile: config.evalfile.clone(),
                    earlier_sha256: None,
                },
                has_own_dir: config.dir.is_some(),
            },
            _ => bail!("engine `{name}` has no `cmd`"),
        };

        let limits = config.limits_or(shared);
        ensure!(
            config.limits().is_empty() || config.limits() == limits,
            "engine `{name}` has a `head`, so it does not search; remove that key or its limits"
        );
        let odds = config.time_odds.unwrap_or(1.0);
        ensure!(
            (0.001..=1000.0).contains(&odds),
            "engine `{name}`: `time_odds` multiplies its time and must be from 0.001 to 1000"
        );
        ensure!(
            odds == 1.0 || limits.is_timed() || limits.is_empty(),
            "engine `{name}`: `time_odds` needs a `tc` or a `movetime` to multiply"
        );
        ensure!(
            limits.movetime != Some(Duration::ZERO),
            "engine `{name}`: `movetime` must be at least 1 ms"
        );

        let mut spec = EngineSpec {
            name: name.to_owned(),
            program,
            args: config.args.iter().flatten().map(|arg| arg.0.clone()).collect(),
            dir: config.dir.clone().unwrap_or_else(|| ".".into()),
            env: config.env.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect(),
            kind: config.kind,
            options: config.settings(),
            head: config.head,
            lenient: config.lenient == Some(true),
            has_run: false,
            init: config.init.clone().unwrap_or_default(),
            stderr: config.stderr.clone(),
            outputs: config.outputs.clone().unwrap_or_default(),
            gpus: config.gpus.clone().unwrap_or_default(),
            start_timeout: config.start_timeout.unwrap_or(rules.start_timeout).0,
            load_timeout: config.load_timeout.unwrap_or(rules.load_timeout).0,
        };
        spec.shorten_network_path();
        let game_options = GameOptions {
            time_margin: config.time_margin,
            ponder: config.ponder == Some(true),
            restart: config.restart == Some(true),
            white_scores: config.white_scores == Some(true),
            trust_mates: config.trust_mates == Some(true),
        };
        let last_move = config.own_book_moves.map_or(u32::MAX, u32::from);
        let book = config.own_book.clone().map(|file| (file, last_move));
        Ok(Self { spec, limits: limits.with_time_odds(odds), game_options, book })
    }
}
