//! Running an engine's own bench command to its end.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use super::output::{self, Totals};
use crate::engine::{Fault, Launch, Output, Process, SetupError};
use crate::machine::{Usage, UsageMeter};
use crate::os::Tree;
use crate::text::as_displayed;

/// How often a running bench's memory is measured.
const LOOK_EVERY: Duration = Duration::from_millis(100);

/// Why a bench gave no result. The variant decides whether another method is worth trying.
#[derive(Debug)]
pub enum BenchError {
    /// The bench would not measure the configuration that was asked for.
    Unreachable(SetupError),
    /// An engine of no known family printed no result, so it may have no bench.
    NoBench(SetupError),
    Failed(SetupError),
}

impl BenchError {
    pub fn into_error(self) -> SetupError {
        let (Self::Unreachable(error) | Self::NoBench(error) | Self::Failed(error)) = self;
        error
    }
}

impl From<SetupError> for BenchError {
    fn from(error: SetupError) -> Self {
        Self::Failed(error)
    }
}

/// How to start an engine so that it benches itself and exits.
#[derive(Clone, Debug, Default)]
pub struct BenchCommand {
    /// All of its arguments, the user's included.
    pub args: Vec<String>,
    pub stdin: String,
    pub timeout: Duration,
    /// What it searches, in words.
    pub work: String,
    /// It is known to search for a set time, and not to a depth or a number of nodes.
    pub is_timed: bool,
    /// The time that it reports is known to be one unbroken span, and not a sum over its positions.
    pub times_one_span: bool,
}

impl BenchCommand {
    /// The engine with the user's arguments, followed by `more`.
    pub fn new(launch: &Launch, more: &[String]) -> Self {
        let args = [&launch.spec.args, more].concat();
        Self { args, timeout: launch.spec.load_timeout, ..Self::default() }
    }

    pub async fn measure(&self, launch: &Launch) -> Result<(Totals, Usage), BenchError> {
        let ended = self.run(launch, |_| ()).await?;
        Ok((ended.totals(launch)?, ended.usage))
    }

    /// Runs the program to its end, showing `watch` each line of its standard output.
    pub async fn run(
        &self,
        launch: &Launch,
        watch: impl FnMut(&[u8]),
    ) -> Result<Ended, SetupError> {
        self.start(launch).await?.finish(launch, watch).await
    }

    pub async fn start(&self, launch: &Launch) -> Result<RunningBench, SetupError> {
        launch.ensure_unchanged()?;
        let command = launch.spec.command(&self.args);
        let mut process = command
            .and_then(|command| Process::spawn(command, None, None))
            .map_err(|why| launch.error(format!("cannot start: {why}")))?;
        process.meter = Some(UsageMeter::new(process.id()));
        // If it has died already, its output says why.
        let _ = process.send(&self.stdin, self.timeout).await;
        process.close_stdin();
        Ok(RunningBench { process, timeout: self.timeout, followed: Duration::ZERO, fault: None })
    }
}

/// A bench command that has been started.
pub struct RunningBench {
    process: Process,
    timeout: Duration,
    /// How long its output has been awaited. Only this counts towards the timeout, since it may be
    /// paused in between.
    followed: Duration,
    /// Why there is no more output to await.
    fault: Option<Fault>,
}

impl RunningBench {
    pub fn tree(&mut self) -> &mut Tree {
        self.process.tree()
    }

    pub fn is_over(&self) -> bool {
        self.fault.is_some()
    }

    /// What it has cost so far.
    pub fn usage(&mut self) -> Usage {
        self.process.meter.as_mut().map(UsageMeter::look).unwrap_or_default()
    }

    /// Shows `watch` each line of its standard output, for this long or until it is over.
    pub async fn follow(&mut self, time: Duration, mut watch: impl FnMut(&[u8])) {
        let to_the_end = |line: &[u8]| {
            watch(line);
            None::<Infallible>
        };
        let time = time.min(self.timeout - self.followed);
        let Err(fault) = self.process.read_until(Instant::now() + time, to_the_end).await;
        self.followed += time;
        if fault != Fault::Timeout || self.followed == self.timeout {
            self.fault = Some(fault);
        }
    }

    /// Lets it run to its end, showing `watch` each further line of its standard output.
    pub async fn finish(
        mut self,
        launch: &Launch,
        mut watch: impl FnMut(&[u8]),
    ) -> Result<Ended, SetupError> {
        let fault = loop {
            if let Some(fault) = self.fault {
                break fault;
            }
            self.usage();
            self.follow(LOOK_EVERY, &mut watch).await;
        };
        launch.ensure_unchanged()?;
        let usage = self.process.meter.as_ref().map(UsageMeter::last).unwrap_or_default();
        let output = self.process.end(Duration::ZERO).await;
        Ok(Ended { fault, usage, timeout: self.timeout, output })
    }
}

/// A bench command that has run to its end: how it ended, what it cost and what it printed.
pub struct Ended {
    pub fault: Fault,
    pub usage: Usage,
    pub output: Output,
    timeout: Duration,
}

impl Ended {
    /// Its result, as the engine's family reads it.
    pub fn totals(&self, launch: &Launch) -> Result<Totals, BenchError> {
        let totals = launch.family().read_bench(self, launch)?;
        if totals.nodes == 0 || totals.nps < 1.0 {
            return Err(launch.error("its bench searched next to nothing; raise the limit").into());
        }
        Ok(totals)
    }

    fn text(&self) -> String {
        let stdout: Vec<&str> = self.output.stdout().collect();
        as_displayed(&format!("{}\n{}", stdout.join("\n"), self.output.stderr))
    }

    /// The totals, if it ended with the three lines that Stockfish prints.
    pub fn summary_block(&self) -> Option<Totals> {
        output::summary_block(&self.text())
    }

    /// The totals in either of the usual forms. OpenBench's is so loose that it counts only after a
    /// successful exit.
    pub fn any_totals(&self) -> Option<Totals> {
        let exited_well = matches!(self.fault, Fault::Exited(status) if status.success());
        match self.summary_block() {
            None if exited_well => output::by_convention(&self.text()),
            found => found,
        }
    }

    /// The error for a bench that printed no totals and no reason.
    pub fn no_result(&self, launch: &Launch) -> SetupError {
        let what = match &self.fault {
            Fault::Timeout => {
                format!("gave no result in {:?} (the bench's `timeout`)", self.timeout)
            }
            fault => format!("{fault} and gave no result"),
        };
        launch.error(format!("its own bench {what}{}", self.output.last_words()))
    }
}
