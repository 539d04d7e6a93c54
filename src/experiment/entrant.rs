//! An engine of a validated experiment.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::entry::BUILTIN;
use super::{Entry, Millis, Seconds};
use crate::chess::Limits;
use crate::engine::{EngineSpec, Program};

#[derive(Clone, Debug)]
pub struct Entrant {
    pub spec: EngineSpec,
    /// In games, after any time odds.
    pub limits: Limits,
    pub manner: Manner,
    /// Its own Polyglot book, and the last move for which that is asked.
    pub book: Option<(PathBuf, u32)>,
}

/// How an engine is treated in games.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manner {
    /// In place of the match's.
    pub time_margin: Option<Millis>,
    pub ponder: bool,
    /// A new process for every game.
    pub restart: bool,
    /// It gives its scores from White's side.
    pub white_scores: bool,
    /// When it announces mate, it has won.
    pub trust_mates: bool,
}

impl Entrant {
    /// `shared` are the match's limits, for an engine that has none of its own.
    pub fn new(entry: &Entry, shared: Limits) -> Result<Self> {
        let name = entry.name.as_ref().map_or("", |name| name.0.trim());
        ensure!(
            (1..=200).contains(&name.len()),
            "an engine's `name` must have 1 to 200 characters"
        );
        let cmd = entry.cmd.clone().with_context(|| format!("engine `{name}` has no `cmd`"))?;

        let limits = Some(entry.limits()).filter(|own| !own.is_empty()).unwrap_or(shared);
        let odds = entry.time_odds.unwrap_or(1.0);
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

        let seconds =
            |set: Option<Seconds>, default| set.map_or(Duration::from_secs(default), |time| time.0);
        let mut spec = EngineSpec {
            name: name.to_owned(),
            program: if cmd.as_os_str() == BUILTIN { Program::Builtin } else { Program::File(cmd) },
            args: entry.args.iter().flatten().map(|arg| arg.0.clone()).collect(),
            dir: entry.dir.clone().unwrap_or_else(|| ".".into()),
            env: entry.env.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect(),
            kind: entry.kind,
            options: entry.settings(),
            lenient: entry.lenient == Some(true),
            init: entry.init.clone().unwrap_or_default(),
            stderr: entry.stderr.clone(),
            gpus: entry.gpus.clone().unwrap_or_default(),
            start_timeout: seconds(entry.start_timeout, 60),
            load_timeout: seconds(entry.load_timeout, 300),
        };
        // On Windows Lc0 cannot open a path with accents, but it can run in such a folder.
        let weights =
            spec.options.get("WeightsFile").filter(|path| cfg!(windows) && !path.is_ascii());
        if let Some(Ok(inner)) = weights.map(|path| Path::new(path).strip_prefix(&spec.dir)) {
            spec.options.set("WeightsFile", inner.display().to_string());
        }
        let manner = Manner {
            time_margin: entry.time_margin,
            ponder: entry.ponder == Some(true),
            restart: entry.restart == Some(true),
            white_scores: entry.white_scores == Some(true),
            trust_mates: entry.trust_mates == Some(true),
        };
        let book = entry
            .own_book
            .clone()
            .map(|file| (file, entry.own_book_moves.map_or(u32::MAX, u32::from)));
        Ok(Self { spec, limits: limits.with_time_odds(odds), manner, book })
    }
}
