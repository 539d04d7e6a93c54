//! The UCI conversation with one running engine.

use std::fmt::Write;
use std::fs::File;
use std::path::PathBuf;
use std::time::{Duration, Instant};
use std::{fmt, io};

use super::inputs::{Changed, NEVER_MIXED};
use super::process::{Fault, Output, Process};
use super::{EngineSpec, Kind, Launch, Log};
use crate::failure::StageError;
use crate::os::Tree;
use crate::text::{excerpt, regex};
use crate::uci::{BestMove, Declared, Go, Info, Scores};

/// Any further options in a handshake are dropped, so that a runaway engine cannot fill the memory.
const MAX_OPTIONS: usize = 10_000;

const QUIT_GRACE: Duration = Duration::from_millis(500);

/// A search limit that the engine does not know would run for ever; `stop` ends it after this.
const WARM_UP_PATIENCE: Duration = Duration::from_secs(2);

/// The user first hears that an engine is still loading after this long.
const TELL_AFTER: Duration = Duration::from_secs(5);

/// An engine that cannot be started as configured. The message names the fix.
#[derive(Clone, Debug, thiserror::Error)]
#[error("engine `{engine}`: {problem}")]
pub struct SetupError {
    pub engine: String,
    pub problem: String,
}

impl SetupError {
    pub fn new(spec: &EngineSpec, problem: impl fmt::Display) -> Self {
        Self { engine: spec.name.clone(), problem: format!("{problem:#}") }
    }
}

impl From<Changed> for SetupError {
    fn from(Changed { engine, part }: Changed) -> Self {
        Self { engine, problem: format!("its {part} has changed {NEVER_MIXED}") }
    }
}

impl From<SetupError> for StageError {
    fn from(error: SetupError) -> Self {
        Self::setup(error)
    }
}

/// What an engine says of itself in answer to `uci`.
#[derive(Clone, Debug, Default)]
pub struct Handshake {
    pub name: String,
    pub author: String,
    pub options: Vec<Declared>,
}

/// The answer to one `go`, with the instants between which the engine's clock ran.
#[derive(Clone, Debug)]
pub struct Reply {
    pub best: BestMove,
    pub started: Instant,
    pub arrived: Instant,
}

impl Reply {
    pub fn elapsed(&self) -> Duration {
        self.arrived.saturating_duration_since(self.started)
    }
}

/// A running UCI engine.
pub struct Engine {
    process: Process,
    /// A line that begins with `error` is a fault.
    reports_errors: bool,
    patience: Duration,
    outgoing: String,
    /// It has sent a `bestmove` that nobody asked for, and may do so again.
    stutters: bool,
    pondering: bool,
}

impl Engine {
    /// Starts the program and reads its handshake, no more.
    pub(super) async fn greet(
        spec: &EngineSpec,
        flags: &[String],
        log: Option<Log>,
    ) -> Result<(Self, Handshake), SetupError> {
        let append = |path: &PathBuf| {
            let problem = |why| format!("cannot write {}: {why}; check `stderr`", path.display());
            let file = File::options().create(true).append(true).open(path);
            file.map_err(|why| SetupError::new(spec, problem(why)))
        };
        let copy = spec.stderr.as_ref().map(append).transpose()?;
        let command = spec.command(&[&spec.args, flags].concat());
        let process = command.and_then(|command| Process::spawn(command, log, copy));
        let mut process = process.map_err(|why| {
            let path = spec.program.path().unwrap_or_default();
            let fix = "check that `cmd` is a program for this system and that `dir` exists";
            SetupError::new(spec, format!("cannot start {}: {why}; {fix}", path.display()))
        })?;
        match shake_hands(&mut process, spec).await {
            Ok(handshake) => {
                let kind = spec.kind.unwrap_or(Kind::of(&handshake.name));
                let engine = Self {
                    process,
                    reports_errors: kind.facts().reports_errors,
                    patience: spec.start_timeout,
                    outgoing: String::new(),
                    stutters: false,
                    pondering: false,
                };
                Ok((engine, handshake))
            }
            Err(fault) => {
                let words = process.end(Duration::ZERO).await.last_words();
                let fix = match fault {
                    Fault::Timeout => {
                        "If it is a UCI engine and slow to start, raise `start_timeout`."
                    }
                    _ => "Check that `cmd` is a UCI engine and that it accepts its `args`.",
                };
                Err(SetupError::new(spec, format!("it {fault} before `uciok`. {fix}{words}")))
            }
        }
    }

    /// Starts, configures and warms up an engine, so that no loading falls on a clock.
    pub async fn start(launch: &Launch, log: Option<Log>) -> Result<Self, SetupError> {
        Self::start_telling(launch, log, |_| ()).await
    }

    /// Loads the engine only to see that it can be loaded.
    pub async fn try_out(launch: &Launch) -> Result<(), SetupError> {
        Self::start(launch, None).await?.quit().await;
        Ok(())
    }

    /// Like [`Self::start`]. During a long load, `tell` is called every few seconds with the engine's
    /// last line.
    pub async fn start_telling(
        launch: &Launch,
        log: Option<Log>,
        tell: impl Fn(&str),
    ) -> Result<Self, SetupError> {
        launch.ensure_unchanged()?;
        let (mut engine, _) = Self::greet(&launch.spec, &launch.flags, log).await?;
        let (began, last_line) = (Instant::now(), engine.process.last_stderr_line());
        let telling = async {
            loop {
                tokio::time::sleep(TELL_AFTER.max(began.elapsed() / 3)).await;
                let said = last_line().map(|line| format!(": {line}")).unwrap_or_default();
                let (name, seconds) = (&launch.spec.name, began.elapsed().as_secs());
                tell(&format!("{name} is still loading after {seconds} s{said}"));
            }
        };
        let loaded = tokio::select! {
            loaded = engine.load(launch) => loaded,
            never = telling => never,
        };
        launch.ensure_unchanged()?;
        let Err(fault) = loaded else { return Ok(engine) };
        let words = engine.kill().await.last_words();
        let problem = match fault {
            Fault::Reported(message) => launch.family().explain(&message, launch),
            Fault::Timeout => format!(
                "it did not finish loading in {:?}. If it needs longer, raise `load_timeout`.{words}",
                launch.spec.load_timeout
            ),
            fault => format!("it {fault} while loading. Check its options and files.{words}"),
        };
        Err(launch.error(problem))
    }

    /// Lc0 loads its network at `ucinewgame` or later, and some engines only at the first `go`.
    async fn load(&mut self, launch: &Launch) -> Result<(), Fault> {
        let allowance = launch.spec.load_timeout;
        let deadline = Instant::now() + allowance;
        self.exchange(&format!("{}ucinewgame\n", launch.setoptions()), allowance).await?;
        let go = launch.family().warm_up();
        match self.search("position startpos", &go, WARM_UP_PATIENCE.min(allowance)).await {
            Err(Fault::Timeout) => {
                self.stop(deadline.saturating_duration_since(Instant::now())).await
            }
            other => other.map(drop),
        }
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    pub fn tree(&mut self) -> &mut Tree {
        self.process.tree()
    }

    /// Sends lines such as `setoption` between games.
    pub async fn reconfigure(&mut self, lines: &str) -> Result<(), Fault> {
        self.stop_pondering(self.patience).await?;
        self.exchange(lines, self.patience).await
    }

    pub async fn new_game(&mut self) -> Result<(), Fault> {
        self.reconfigure("ucinewgame\n").await
    }

    /// Sends `lines` and `isready`, and waits for `readyok`.
    pub(super) async fn exchange(&mut self, lines: &str, allowance: Duration) -> Result<(), Fault> {
        let started = self.process.send(&format!("{lines}isready\n"), allowance).await?;
        let reports_errors = self.reports_errors;
        let watch = |line: &[u8]| {
            complaint(reports_errors, line).or((line.trim_ascii() == b"readyok").then_some(Ok(())))
        };
        self.process.read_until(started + allowance, watch).await?
    }

    /// Sends `position` and `go` in one write, and returns when the clock started.
    pub async fn go(
        &mut self,
        position: &str,
        go: &Go,
        allowance: Duration,
    ) -> Result<Instant, Fault> {
        self.begin(position, go, go.ponder, allowance).await
    }

    async fn begin(
        &mut self,
        position: &str,
        go: &(dyn fmt::Display + Sync),
        ponders: bool,
        allowance: Duration,
    ) -> Result<Instant, Fault> {
        self.stutters |= self.process.buffered(BestMove::parse).is_some();
        if self.stutters {
            self.exchange("", self.patience).await?;
        }
        self.outgoing.clear();
        // Writing to a `String` cannot fail.
        let _ = writeln!(self.outgoing, "{position}\n{go}");
        self.process.transcript.begin_search();
        self.pondering = ponders;
        self.process.send(&self.outgoing, allowance).await
    }

    /// Waits for the `bestmove` of a search that began at `started`.
    pub async fn reply(&mut self, started: Instant, allowance: Duration) -> Result<Reply, Fault> {
        self.reply_watching(started, allowance, |_| ()).await
    }

    /// As [`Self::reply`], and shows `show` each line as it arrives.
    pub async fn reply_watching(
        &mut self,
        started: Instant,
        allowance: Duration,
        mut show: impl FnMut(&[u8]),
    ) -> Result<Reply, Fault> {
        let reports_errors = self.reports_errors;
        let watch = |line: &[u8]| {
            show(line);
            BestMove::parse(line).map(Ok).or_else(|| complaint(reports_errors, line))
        };
        let best = self.process.read_until(started + allowance, watch).await??;
        Ok(Reply { best, started, arrived: self.process.arrived() })
    }

    pub async fn search(
        &mut self,
        position: &str,
        go: &Go,
        allowance: Duration,
    ) -> Result<Reply, Fault> {
        let started = self.go(position, go, allowance).await?;
        self.reply(started, allowance).await
    }

    /// A search whose `go` line is given as text.
    pub async fn search_by(
        &mut self,
        position: &str,
        go: &str,
        allowance: Duration,
    ) -> Result<Reply, Fault> {
        let started = self.begin(position, &go, false, allowance).await?;
        self.reply(started, allowance).await
    }

    /// The figures of the last search. They are parsed here, off the clock.
    pub fn info(&self) -> Info {
        self.process.transcript.search_info()
    }

    pub fn set_scores(&mut self, scores: Scores) {
        self.process.transcript.scores = scores;
    }

    /// What it printed in its last search.
    pub fn search_lines(&self) -> impl DoubleEndedIterator<Item = &[u8]> {
        self.process.transcript.search_lines()
    }

    /// Notes that the last `bestmove` was a leftover of the search before.
    pub fn caught_stuttering(&mut self) {
        self.stutters = true;
    }

    pub fn is_pondering(&self) -> bool {
        self.pondering
    }

    /// Turns the ponder search into the real one, and returns when the clock started.
    pub async fn ponderhit(&mut self, allowance: Duration) -> Result<Instant, Fault> {
        self.pondering = false;
        self.process.send("ponderhit\n", allowance).await
    }

    pub async fn stop_pondering(&mut self, allowance: Duration) -> Result<(), Fault> {
        if std::mem::take(&mut self.pondering) { self.stop(allowance).await } else { Ok(()) }
    }

    pub(super) async fn stop(&mut self, allowance: Duration) -> Result<(), Fault> {
        let started = self.process.send("stop\n", allowance).await?;
        self.reply(started, allowance).await.map(drop)
    }

    /// Drains the engine's output while it is not its turn, and never returns. Should it die
    /// meanwhile, that shows at its turn.
    pub async fn idle(&mut self) -> std::convert::Infallible {
        // A fixed, far deadline leaves the watchdog timer where it is.
        let never = self.process.arrived() + Duration::from_secs(365 * 86_400);
        loop {
            while self.process.buffered(BestMove::parse).is_some() {
                self.stutters |= !std::mem::take(&mut self.pondering);
            }
            if self.process.fill(never).await.is_err() {
                break;
            }
            // A flood here must not delay the stamp on the opponent's `bestmove`.
            tokio::task::yield_now().await;
        }
        std::future::pending().await
    }

    /// Writes the lines that the log has held back. Call it only when no clock runs.
    pub fn write_out_log(&mut self) {
        if let Some(log) = &mut self.process.transcript.log {
            log.write_out();
        }
    }

    pub fn flush_log(&mut self) -> io::Result<()> {
        self.process.transcript.log.as_mut().map_or(Ok(()), Log::flush)
    }

    /// Asks the engine to leave, and kills it if it does not.
    pub async fn quit(mut self) -> Output {
        let _ = self.process.send("quit\n", QUIT_GRACE).await;
        self.process.close_stdin();
        self.process.end(QUIT_GRACE).await
    }

    /// Like [`Self::quit`], for an engine that may be searching.
    pub async fn abandon(mut self) {
        if self.process.send("stop\n", QUIT_GRACE).await.is_ok() {
            self.quit().await;
        }
    }

    pub async fn kill(self) -> Output {
        self.process.end(Duration::ZERO).await
    }
}

async fn shake_hands(process: &mut Process, spec: &EngineSpec) -> Result<Handshake, Fault> {
    let allowance = spec.start_timeout;
    let greeting = (!spec.init.iter().any(|line| line == "uci")).then_some("uci");
    let lines =
        spec.init.iter().map(String::as_str).chain(greeting).map(|line| format!("{line}\n"));
    let started = process.send(&lines.collect::<String>(), allowance).await?;
    let mut handshake = Handshake::default();
    let watch = |line: &[u8]| {
        let line = String::from_utf8_lossy(line);
        if let Some(said) = regex!(r"^\s*id\s+(name|author)\s(.*)").captures(&line) {
            *(if &said[1] == "name" { &mut handshake.name } else { &mut handshake.author }) =
                excerpt(&said[2]);
        } else if handshake.options.len() < MAX_OPTIONS && line.len() < 4096 {
            handshake.options.extend(Declared::parse(&line));
        }
        (line.trim() == "uciok").then_some(())
    };
    process.read_until(started + allowance, watch).await?;
    Ok(handshake)
}

/// An engine lives on after an `error` line, and might then play with another backend or position.
fn complaint<T>(reports_errors: bool, line: &[u8]) -> Option<Result<T, Fault>> {
    if !reports_errors {
        return None;
    }
    let message = line.strip_prefix(b"error ")?;
    Some(Err(Fault::Reported(excerpt(&String::from_utf8_lossy(message)))))
}
