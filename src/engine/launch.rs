//! A configuration that has been checked against the engine's own handshake.

use std::fmt::Display;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};

use super::family::{self, Facts, Family};
use super::inputs::{Changed, Inputs};
use super::own_files::in_build;
use super::session::{Engine, Handshake, SetupError};
use super::{EngineSpec, Kind, Program, is_loading_option};
use crate::source::Built;
use crate::text::{excerpt, if_near};
use crate::uci::{Declared, Settings};

/// What the games will ask of an engine.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    pub chess960: bool,
    pub ponder: bool,
}

/// An option that was left out, since a `lenient` engine would not take it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ignored {
    pub option: String,
    /// `None` if it has no such option at all.
    pub value: Option<String>,
}

/// An engine's configuration, once its own handshake has confirmed every option.
#[derive(Clone, Debug)]
pub struct Launch {
    /// Its options are spelt as the engine spells them, in the order in which they are sent.
    pub spec: EngineSpec,
    pub kind: Kind,
    pub handshake: Handshake,
    pub ignored: Vec<Ignored>,
    pub inputs: Inputs,
    /// If it comes from a commit.
    pub built: Option<Arc<Built>>,
    /// The search algorithm that it plays with, if its own bench uses a different one.
    pub(super) other_search: Option<String>,
    /// Our own additions to the command line in UCI mode.
    pub(super) flags: Vec<String>,
}

impl Launch {
    pub fn family(&self) -> &'static dyn Family {
        self.kind.family()
    }

    pub fn facts(&self) -> &'static Facts {
        self.kind.facts()
    }

    pub fn error(&self, problem: impl Display) -> SetupError {
        SetupError::new(&self.spec, problem)
    }

    /// Asks the engine what it is and what it offers, once it has been built. Nothing is loaded yet.
    pub async fn identify(spec: &EngineSpec) -> Result<Self, SetupError> {
        let Program::Commit { source, has_own_dir } = &spec.program else {
            return Self::ask(spec).await;
        };
        let built = family::build(source).await.map_err(|why| SetupError::new(spec, why))?;
        let spec =
            in_build(spec, *has_own_dir, &built).map_err(|why| SetupError::new(spec, why))?;
        Ok(Self { built: Some(Arc::new(built)), ..Self::ask(&spec).await? })
    }

    /// As [`Self::identify`], without a start if one of the `known` is the same program, started in
    /// the same way. Each of those comes with the spec that it was made from.
    pub async fn identify_among<'a>(
        spec: &EngineSpec,
        mut known: impl Iterator<Item = (&'a EngineSpec, &'a Self)>,
    ) -> Result<Self, SetupError> {
        let starts_alike = |(theirs, launch): &(&EngineSpec, &Self)| {
            let EngineSpec { name, options, head, .. } = spec.clone();
            launch.built.is_none()
                && *spec == EngineSpec { name, options, head, ..(*theirs).clone() }
                && launch.family().uci_flags(spec) == launch.flags
        };
        match known.find(starts_alike) {
            Some((_, Self { handshake, flags, .. })) => {
                Self::new(spec.clone(), handshake.clone(), flags.clone()).confirmed()
            }
            None => Self::identify(spec).await,
        }
    }

    async fn ask(spec: &EngineSpec) -> Result<Self, SetupError> {
        let greet = async |flags: Vec<String>| {
            let (engine, handshake) = Engine::greet(spec, &flags, None).await?;
            // Stockfish leaves its network in shared memory if it is killed.
            engine.quit().await;
            Ok::<_, SetupError>(Self::new(spec.clone(), handshake, flags))
        };
        // Without its flags an engine may die before it says its name, as Lc0 does of a bad
        // `lc0.config`. So the first start goes by the name of its file.
        let guess = spec.kind.unwrap_or(Kind::of_program(&spec.program.path().unwrap_or_default()));
        let mut launch = greet(guess.family().uci_flags(spec)).await?;
        let flags = launch.family().uci_flags(spec);
        if flags != launch.flags {
            launch = greet(flags).await?;
        }
        launch.confirmed()
    }

    pub(super) fn new(spec: EngineSpec, handshake: Handshake, flags: Vec<String>) -> Self {
        Self {
            kind: spec.kind.unwrap_or(Kind::of(&handshake.name)),
            spec,
            handshake,
            flags,
            ignored: Vec::new(),
            inputs: Inputs::default(),
            built: None,
            other_search: None,
        }
    }

    pub(super) fn confirmed(mut self) -> Result<Self, SetupError> {
        self.check().map_err(|problem| self.error(problem))?;
        Ok(self)
    }

    fn check(&mut self) -> Result<()> {
        let mut checked = Settings::default();
        for (name, value) in self.spec.options.iter() {
            let may_go = self.spec.lenient && self.family().may_leave_out(name);
            let ignored = |value| Ignored { option: name.to_owned(), value };
            match self.declared(name).map(|option| (option, option.accept(value))) {
                Some((option, Ok(value))) => checked.set(&option.name, value),
                Some(_) if may_go => self.ignored.push(ignored(Some(value.to_owned()))),
                Some((_, Err(problem))) => return Err(problem),
                None if may_go => self.ignored.push(ignored(None)),
                None if self.facts().has_unlisted_options => checked.set(name, value),
                None => bail!(self.no_such_option(name)),
            }
        }
        checked.put_threads_before_hash();
        self.spec.options = checked;
        let gpus = std::mem::take(&mut self.spec.gpus);
        if !gpus.is_empty() {
            self.family().place_on_gpus(self, &gpus)?;
        }
        if let Some(head) = self.spec.head {
            self.family().play_by_head(self, head)?;
        }
        self.family().check(self)
    }

    pub(super) fn no_such_option(&self, name: &str) -> String {
        let names = self.handshake.options.iter().map(|option| option.name.as_str());
        let (id, shown) = (&self.handshake.name, excerpt(name));
        if self.handshake.options.is_empty() {
            return format!("{id} has no options at all; remove `{shown}`");
        }
        format!(
            "{id} has no option `{shown}`{}. `flagfall check --options` lists them all",
            if_near(name, names)
        )
    }

    /// The same program with other options, checked without starting it again.
    pub fn with_spec(&self, mut spec: EngineSpec) -> Result<Self, SetupError> {
        if let (Program::Commit { has_own_dir, .. }, Some(built)) = (&spec.program, &self.built) {
            spec = in_build(&spec, *has_own_dir, built).map_err(|why| self.error(why))?;
        }
        // If the engine chose its own network, it keeps the one that it chose first.
        if let Some(option) = self.facts().network_option
            && let (None, Some(found)) = (spec.options.get(option), self.spec.options.get(option))
        {
            spec.options.set(option, found);
        }
        Self { spec, ..self.clone() }.confirmed()
    }

    /// The `setoption` lines that turn a running `earlier` into this, unless a new process is
    /// needed.
    pub fn changes_from(&self, earlier: &Self) -> Option<String> {
        let (now, then) = (&self.spec.options, &earlier.spec.options);
        let is_same_engine = EngineSpec { options: now.clone(), ..earlier.spec.clone() }
            == self.spec
            && now.iter().map(|(name, _)| name).eq(then.iter().map(|(name, _)| name));
        let changes = || now.iter().filter(|&(name, value)| then.get(name) != Some(value));
        let must_load = changes().any(|(name, _)| is_loading_option(name));
        (is_same_engine && !must_load).then(|| self.commands(changes()))
    }

    /// The same engine, set up for games, on the card that the match assigned to it.
    pub fn for_games(&self, needs: Needs, gpu: Option<u32>) -> Result<Self, SetupError> {
        let mut launch = self.clone();
        if needs.chess960 {
            if self.declared("UCI_Chess960").is_none() && !self.facts().has_unlisted_options {
                let problem = "it has no option `UCI_Chess960`, so it cannot play Chess960";
                return Err(self.error(problem));
            }
            launch.spec.options.set("UCI_Chess960", "true");
        } else if self.value("UCI_Chess960") == Some("true") {
            let problem = "with `UCI_Chess960` on it would misread castling in standard chess; \
                           remove the option, or set the variant to chess960";
            return Err(self.error(problem));
        }
        if needs.ponder && self.declared("Ponder").is_some() {
            launch.spec.options.set("Ponder", "true");
        }
        if self.family().accepts_a_card(self) {
            launch.spec.gpus.extend(gpu);
        }
        launch.confirmed()
    }

    /// Fails if a process that started now would not be the engine that was inspected.
    pub fn ensure_unchanged(&self) -> Result<(), Changed> {
        self.refuse(self.inputs.change())
    }

    /// Fails if a process that is running could have read something new.
    pub fn ensure_files_unchanged(&self) -> Result<(), Changed> {
        self.refuse(self.inputs.change_of_files())
    }

    fn refuse(&self, change: Option<String>) -> Result<(), Changed> {
        change.map_or(Ok(()), |part| Err(Changed { engine: self.spec.name.clone(), part }))
    }

    pub fn declared(&self, name: &str) -> Option<&Declared> {
        self.handshake.options.iter().find(|option| option.name.eq_ignore_ascii_case(name))
    }

    /// The value in force: the user's, or else the engine's default.
    pub fn value(&self, name: &str) -> Option<&str> {
        self.spec.options.get(name).or_else(|| Some(&self.declared(name)?.default))
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.value(name)?.parse().ok()
    }

    /// The value in force of the option that names its network.
    pub fn network(&self) -> Option<&str> {
        self.value(self.facts().network_option?)
    }

    pub fn threads(&self) -> usize {
        self.family().threads(self)
    }

    /// The option by which it keeps time in reserve on every move, and that time.
    pub fn move_overhead(&self) -> Option<(&'static str, Duration)> {
        let option = "MoveOverheadMs";
        Some((option, Duration::from_millis(self.number(option)?)))
    }

    /// The same engine, set to search for exactly as long as it is told to.
    pub fn for_timing(&self) -> Self {
        let mut launch = self.clone();
        for (name, value) in self.facts().timing_options {
            launch.spec.options.set(name, *value);
        }
        launch
    }

    /// One `setoption` line for each of the user's options.
    pub fn setoptions(&self) -> String {
        self.commands(self.spec.options.iter())
    }

    fn commands<'a>(&self, options: impl Iterator<Item = (&'a str, &'a str)>) -> String {
        let line = |(name, value)| match self.declared(name) {
            Some(option) => option.command(value) + "\n",
            None => format!("setoption name {name} value {value}\n"),
        };
        options.map(line).collect()
    }

    /// How long a search that is limited to `time`, if at all, may take before it counts as hung.
    pub fn allowance(&self, time: Option<Duration>) -> Duration {
        time.map_or(self.spec.load_timeout, |time| 2 * time + self.spec.start_timeout)
    }
}
