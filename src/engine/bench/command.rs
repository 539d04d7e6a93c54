//! Running an engine's own bench command to its end.

use std::convert::Infallible;
use std::time::{Duration, Instant};

use super::output::{self, Totals};
use crate::engine::{Fault, Launch, Output, Process, SetupError};
use crate::machine::{Usage, UsageMeter};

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
}

impl BenchCommand {
    /// The engine with the user's arguments, followed by `more`.
    pub fn new(launch: &Launch, more: &[String]) -> Self {
        let args = [&launch.spec.args, more].concat();
        Self { args, timeout: launch.spec.load_timeout, ..Self::default() }
    }

    pub async fn measure(&self, launch: &Launch) -> Result<(Totals, Usage), BenchError> {
        let ended = self.run(launch, |_| ()).await?;
        let totals = launch.family().read_bench(&ended, launch)?;
        if totals.nodes == 0 || totals.nps < 1.0 {
            return Err(launch.error("its bench searched next to nothing; raise the limit").into());
        }
        Ok((totals, ended.usage))
    }

    /// Runs the program to its end, showing `watch` each line of its standard output.
    pub async fn run(
        &self,
        launch: &Launch,
        mut watch: impl FnMut(&[u8]),
    ) -> Result<Ended, SetupError> {
        launch.ensure_unchanged()?;
        let command = launch.spec.command(&self.args);
        let mut process = command
            .and_then(|command| Process::spawn(command, None, None))
            .map_err(|why| launch.error(format!("cannot start: {why}")))?;
        let deadline = Instant::now() + self.timeout;
        process.meter = Some(UsageMeter::new(process.id()));
        // If it has died already, its output says why.
        let _ = process.send(&self.stdin, self.timeout).await;
        process.close_stdin();
        let fault = loop {
            let to_the_end = |line: &[u8]| {
                watch(line);
                None::<Infallible>
            };
            let Err(fault) =
                process.read_until(deadline.min(Instant::now() + LOOK_EVERY), to_the_end).await;
            if fault != Fault::Timeout || Instant::now() >= deadline {
                break fault;
            }
            if let Some(meter) = &mut process.meter {
                meter.look();
            }
        };
        launch.ensure_unchanged()?;
        let usage = process.meter.as_ref().map(UsageMeter::last).unwrap_or_default();
        Ok(Ended { fault, usage, timeout: self.timeout, output: process.end(Duration::ZERO).await })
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
    fn text(&self) -> String {
        let stdout: Vec<&str> = self.output.stdout().collect();
        format!("{}\n{}", stdout.join("\n"), self.output.stderr)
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
