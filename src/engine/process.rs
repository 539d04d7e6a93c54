//! A child process as lines in and lines out, with a deadline on every wait.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::pin::Pin;
use std::process::ExitStatus;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};
use tokio::task::JoinHandle;
use tokio::time::{Sleep, timeout};

use super::Log;
use super::transcript::{Ends, Transcript};
use crate::failure::{Unwritten, unwritten};
use crate::machine::UsageMeter;
use crate::os::{self, Pipes, Tree};
use crate::text::{excerpt, regex};

const MAX_LINE_BYTES: usize = 1 << 20;
const READ_BYTES: usize = 16 << 10;

/// How long a process whose pipe has closed gets to tell its exit status and last words.
const LAST_WORDS: Duration = Duration::from_millis(300);
/// At a shutdown, or at a batch job's time limit, the engines may be ended just before flagfall is.
/// So an engine's exit is reported after a delay, to keep it from counting as the engine's own fault.
const AFTER_DEATH: Duration = Duration::from_millis(200);
const AFTER_TERMINATION: Duration = Duration::from_secs(3);

/// Why a process did not give the line that was awaited. The text follows the word "it".
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("gave no answer in time")]
    Timeout,
    #[error("ended with {0}")]
    Exited(ExitStatus),
    #[error("closed its standard input or output")]
    ClosedPipe,
    #[error("printed a line longer than the limit of 1 MiB")]
    EndlessLine,
    #[error("said: {0}")]
    Reported(String),
}

impl Fault {
    /// Whether the process was ended by a signal or, on Windows, by an exception.
    pub fn is_crash(&self) -> bool {
        matches!(self, Self::Exited(status) if status.code().is_none_or(|code| code < 0))
    }
}

/// A child process whose output is read line by line. It is killed when this is dropped.
pub struct Process {
    tree: Tree,
    stdin: Option<ChildStdin>,
    stdout: ChildStdout,
    buffer: Vec<u8>,
    /// Where the first unread line starts in `buffer`.
    unread: usize,
    arrived: Instant,
    /// Unlike `arrived`, this is not moved by the closing of the pipe.
    last_printed: Option<Instant>,
    watchdog: Pin<Box<Sleep>>,
    stderr: Arc<Mutex<Ends>>,
    stderr_reader: JoinHandle<()>,
    pub(super) transcript: Transcript,
    /// Read one last time when the output closes, while the process's totals still exist.
    pub meter: Option<UsageMeter>,
    has_died: bool,
}

impl Process {
    /// `stderr_copy` gets all that the process prints there.
    pub fn spawn(
        command: Command,
        log: Option<Log>,
        stderr_copy: Option<File>,
    ) -> io::Result<Self> {
        let (tree, Pipes { stdin, stdout, stderr: pipe }) = Tree::spawn(command)?;
        let stderr = Arc::default();
        Ok(Self {
            tree,
            stdin: Some(stdin),
            stdout,
            buffer: Vec::new(),
            unread: 0,
            arrived: Instant::now(),
            last_printed: None,
            watchdog: Box::pin(tokio::time::sleep(Duration::ZERO)),
            stderr_reader: tokio::spawn(drain(pipe, Arc::clone(&stderr), stderr_copy)),
            stderr,
            transcript: Transcript::new(log),
            meter: None,
            has_died: false,
        })
    }

    pub fn id(&self) -> u32 {
        self.tree.id()
    }

    pub fn tree(&mut self) -> &mut Tree {
        &mut self.tree
    }

    #[cfg(feature = "cluster")]
    pub fn stderr_so_far(&self) -> String {
        lock(&self.stderr).text()
    }

    /// A function that returns the latest line on its standard error.
    pub fn last_stderr_line(&self) -> impl Fn() -> Option<String> + use<> {
        let stderr = Arc::clone(&self.stderr);
        move || lock(&stderr).text().lines().rfind(|line| !line.trim().is_empty()).map(excerpt)
    }

    /// Writes whole lines in one go, and returns the instant just before.
    pub async fn send(&mut self, lines: &str, allowance: Duration) -> Result<Instant, Fault> {
        for line in lines.lines() {
            self.transcript.record(b'>', line.as_bytes());
        }
        let stdin = self.stdin.as_mut().ok_or(Fault::ClosedPipe)?;
        let started = Instant::now();
        let write = async {
            stdin.write_all(lines.as_bytes()).await?;
            stdin.flush().await
        };
        match timeout(allowance, write).await {
            Ok(Ok(())) => Ok(started),
            Ok(Err(_)) => Err(self.cause_of_closed_pipe().await),
            Err(_) => Err(Fault::Timeout),
        }
    }

    pub fn close_stdin(&mut self) {
        self.stdin = None;
    }

    /// Shows `watch` each line until it returns something. Safe to cancel.
    pub async fn read_until<T>(
        &mut self,
        deadline: Instant,
        mut watch: impl FnMut(&[u8]) -> Option<T>,
    ) -> Result<T, Fault> {
        loop {
            if let Some(found) = self.buffered(&mut watch) {
                return Ok(found);
            }
            // An engine that never stops printing never lets the watchdog be polled.
            if self.arrived > deadline {
                return Err(Fault::Timeout);
            }
            self.fill(deadline).await?;
        }
    }

    /// Like [`Self::read_until`], for the lines that have already arrived.
    pub fn buffered<T>(&mut self, mut watch: impl FnMut(&[u8]) -> Option<T>) -> Option<T> {
        while let Some(length) = memchr::memchr(b'\n', &self.buffer[self.unread..]) {
            let line = self.buffer[self.unread..][..length].trim_ascii_end();
            self.unread += length + 1;
            self.transcript.record(b'<', line);
            if let Some(found) = watch(line) {
                return Some(found);
            }
        }
        None
    }

    /// When the last line that was read came in.
    pub fn arrived(&self) -> Instant {
        self.arrived
    }

    /// Reads from the pipe once. It may return early without having read anything.
    pub(super) async fn fill(&mut self, deadline: Instant) -> Result<(), Fault> {
        self.buffer.drain(..std::mem::take(&mut self.unread));
        if self.buffer.len() > MAX_LINE_BYTES {
            return Err(Fault::EndlessLine);
        }
        self.buffer.reserve(READ_BYTES);
        // Moving a timer costs a system call, so one that is set too early is left to run out.
        if self.watchdog.is_elapsed() || self.watchdog.deadline() > deadline.into() {
            self.watchdog.as_mut().reset(deadline.into());
        }
        // If the process has just ended, waiting for it takes its totals away.
        if let Some(meter) = &mut self.meter {
            meter.glance();
        }
        let read = tokio::select! {
            biased;
            read = self.stdout.read_buf(&mut self.buffer) => read,
            // A child of the engine may hold the pipe open after the engine has died.
            Ok(status) = self.tree.exited() => {
                match timeout(LAST_WORDS / 10, self.stdout.read_buf(&mut self.buffer)).await {
                    Ok(read) => read,
                    Err(_) => return Err(self.death(status).await),
                }
            }
            () = &mut self.watchdog => {
                return if Instant::now() < deadline { Ok(()) } else { Err(Fault::Timeout) };
            }
        };
        self.arrived = Instant::now();
        match read {
            Ok(1..) => {
                self.last_printed = Some(self.arrived);
                Ok(())
            }
            _ if self.buffer.is_empty() => Err(self.cause_of_closed_pipe().await),
            _ => {
                self.buffer.push(b'\n');
                Ok(())
            }
        }
    }

    async fn cause_of_closed_pipe(&mut self) -> Fault {
        if let Some(meter) = &mut self.meter {
            meter.look();
        }
        match timeout(LAST_WORDS, self.tree.exited()).await {
            Ok(Ok(status)) => self.death(status).await,
            _ => Fault::ClosedPipe,
        }
    }

    async fn death(&mut self, status: ExitStatus) -> Fault {
        if !self.has_died {
            if os::was_terminated(status) {
                tokio::time::sleep(AFTER_TERMINATION).await;
            } else if self.stdin.is_some() {
                tokio::time::sleep(AFTER_DEATH).await;
            }
            self.has_died = true;
        }
        Fault::Exited(status)
    }

    /// Gives the process `grace` to leave by itself, kills what is left, and returns its output.
    pub async fn end(mut self, grace: Duration) -> Output {
        // Its exit is expected now, so reporting it needs no delay.
        self.has_died = true;
        let _ = self.read_until(Instant::now() + grace, |_| None::<()>).await;
        self.tree.kill();
        // Its successor may need the memory, on a GPU above all.
        let _ = timeout(10 * LAST_WORDS, self.tree.exited()).await;
        let _ = timeout(LAST_WORDS, &mut self.stderr_reader).await;
        let stderr = lock(&self.stderr);
        Output {
            conversation: self.transcript.text(),
            stderr: stderr.text(),
            last_printed: self.last_printed.max(stderr.arrived),
        }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.stderr_reader.abort();
    }
}

fn lock(ends: &Mutex<Ends>) -> MutexGuard<'_, Ends> {
    ends.lock().unwrap_or_else(PoisonError::into_inner)
}

async fn drain(mut pipe: ChildStderr, kept: Arc<Mutex<Ends>>, mut copy: Option<File>) {
    let mut chunk = Vec::with_capacity(READ_BYTES);
    while let Ok(1..) = pipe.read_buf(&mut chunk).await {
        lock(&kept).push(&chunk);
        // The copy is a convenience, and no reason to lose a game.
        copy.take_if(|file| file.write_all(&chunk).is_err());
        chunk.clear();
        // A flood here must not delay the stamp on anyone's `bestmove`.
        tokio::task::yield_now().await;
    }
}

/// The last of what a process was told and printed.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// Lines marked `>` for its input and `<` for its output.
    pub conversation: String,
    pub stderr: String,
    /// When the last bytes of either stream came in.
    pub last_printed: Option<Instant>,
}

impl Output {
    /// Writes it to the file `name` in the folder `logs`, below a line that says what went wrong.
    pub fn save(&self, logs: &Path, name: &str, cause: &str) -> Result<(), Unwritten> {
        let Self { conversation, stderr, .. } = self;
        let text = format!(
            "{cause}\n\n== stdin (>) and stdout (<) ==\n{conversation}\n== stderr ==\n{stderr}"
        );
        std::fs::write(logs.join(name), text).map_err(unwritten(logs, name))
    }

    pub fn stdout(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.conversation.lines().filter_map(|line| line.strip_prefix("< "))
    }

    /// The lines likeliest to say what went wrong, each on a line of its own and indented.
    pub fn last_words(&self) -> String {
        let routine =
            regex!(r"^\s*($|id |option |uciok|readyok|info depth|bestmove)|\|_|\|   _|\x1b");
        let is_telling = |line: &&str| !routine.is_match(line);
        let stdout: Vec<_> = self.stdout().rev().filter(is_telling).take(5).collect();
        let stderr: Vec<_> = self.stderr.lines().rev().filter(is_telling).take(4).collect();
        let lines = stdout.into_iter().rev().chain(stderr.into_iter().rev());
        lines.map(|line| format!("\n  | {}", excerpt(line))).collect()
    }
}
