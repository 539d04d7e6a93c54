//! `flagfall queue run`.

use std::path::{Path, PathBuf, absolute};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Args;
use tokio::runtime::Runtime;

use super::work::{self, Work, WorkKind};
use crate::cli::output::Output;
use crate::cli::{Conclusion, Status, complain, on_finish, runtime};
use crate::experiment::Seconds;
use crate::failure::Failure;
use crate::os::Interrupts;
use crate::queue::{Claim, Queue};
use crate::run::{Amendments, Task, listen_for_interrupts};
use crate::run_dir::{self, RunDir};
use crate::series::{self, Series};
use crate::summary::queue::{Entry, EntryState};
use crate::terminal::note;

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// How long Ctrl+C may take to be heard as the cause of a failure.
const INTERRUPT_DELAY: Duration = Duration::from_millis(50);

#[derive(Args)]
pub struct Runner {
    /// End once nothing is waiting or running
    #[arg(long)]
    until_empty: bool,
    /// Run this in a shell after each entry, with FLAGFALL_RUN, FLAGFALL_ANSWER and FLAGFALL_STATUS set
    #[arg(long, value_name = "COMMAND")]
    on_finish: Option<String>,
}

/// Hears Ctrl+C for as long as the runner lives, even while an entry's run is listening too.
struct Listener {
    interrupts: Interrupts,
    runtime: Runtime,
    has_heard: bool,
}

impl Listener {
    fn new() -> Result<Self> {
        let runtime = runtime()?;
        let interrupts = runtime.block_on(async { listen_for_interrupts() })?;
        Ok(Self { interrupts, runtime, has_heard: false })
    }

    /// Whether Ctrl+C has come, or comes within this time.
    fn hears(&mut self, time: Duration) -> bool {
        let heard = async { tokio::time::timeout(time, self.interrupts.next()).await.is_ok() };
        self.has_heard = self.has_heard || self.runtime.block_on(heard);
        self.has_heard
    }
}

impl Runner {
    pub fn work_through(&self, queue: &Queue) -> Result<Status> {
        let (mut listener, mut last_said) = (Listener::new()?, "");
        let (home, mut turn) = (crate::files::current_folder()?, None);
        while !listener.hears(LOOK_EVERY) {
            if turn.is_none() {
                turn = queue.become_runner()?;
            }
            if turn.is_some()
                && let Some(claim) = queue.claim()?
            {
                self.run(queue, claim, &mut listener, &home)?;
                last_said = "";
                continue;
            }
            if self.until_empty && !queue.entries()?.iter().any(|entry| entry.state.is_open()) {
                return Ok(Status::Done);
            }
            let reason = match turn {
                None => "Another runner has this queue. This one takes over if that one ends.",
                Some(_) => "Waiting for `flagfall queue add`. Ctrl+C ends this runner.",
            };
            if std::mem::replace(&mut last_said, reason) != reason {
                note(reason);
            }
        }
        note("To go on with the queue: flagfall queue run");
        Ok(Status::Interrupted)
    }

    /// Takes an entry to its end. After Ctrl+C it only gives up the claim, so the entry waits again.
    fn run(&self, queue: &Queue, claim: Claim, listener: &mut Listener, home: &Path) -> Result<()> {
        note(&format!("\nEntry {}: {}", claim.entry.id, claim.entry.title));
        let mut own_command = None;
        let ended = queue.work_of(&claim.entry).map_err(Failure::input).and_then(|work: Work| {
            own_command.clone_from(&work.output.reporting.on_finish);
            carry_out(queue, &claim, work, listener)
        });
        if listener.hears(INTERRUPT_DELAY) {
            return Ok(());
        }
        let mut conclusion = Conclusion::of(&ended);
        if let Err(failure) = ended {
            complain(&failure.into());
        }
        queue.finish(claim, |entry| record(&mut conclusion, entry))?;
        own_command.iter().for_each(|line| on_finish::run(line, &conclusion));
        // If that folder is gone, the entry's own will do.
        let _ = std::env::set_current_dir(home);
        self.on_finish.iter().for_each(|line| on_finish::run(line, &conclusion));
        Ok(())
    }
}

fn record(conclusion: &mut Conclusion, entry: &mut Entry) {
    // A run that never began leaves its folder empty, or none at all.
    entry.run.take_if(|run| std::fs::remove_dir(&run).is_ok() || !run.exists());
    conclusion.folder.clone_from(&entry.run);
    if entry.state == EntryState::Removed {
        conclusion.answer.insert_str(0, "Removed from the queue. ");
    }
    (entry.answer, entry.status) = (Some(conclusion.answer.clone()), Some(conclusion.status as u8));
    entry.state = match conclusion.status {
        _ if entry.state == EntryState::Removed => EntryState::Removed,
        Status::Failed | Status::WrongInput => EntryState::Failed,
        Status::Done | Status::NotPassed | Status::Interrupted => EntryState::Done,
    };
}

fn carry_out(
    queue: &Queue,
    claim: &Claim,
    Work { kind, output }: Work,
    listener: &mut Listener,
) -> Result<Conclusion, Failure> {
    let Output { mut reporting, .. } = output;
    let folder = folder_for(queue, claim).map_err(Failure::input)?;
    let has_begun = series::is_series(&folder) || run_dir::has_begun(&folder);
    stopping_if_removed(queue, &claim.entry.id, &folder, || match kind {
        WorkKind::Resume(changes) => reporting.resume(&folder, changes),
        _ if has_begun => {
            if let Some(Seconds(limit)) = &mut reporting.max_time {
                let state = run_dir::replay(&folder, |_, _| Ok(())).map_err(Failure::input)?;
                let played = state.games.map(|games| games.play_time.total());
                *limit = limit.saturating_sub(played.unwrap_or_default());
            }
            reporting.resume(&folder, Amendments::default())
        }
        WorkKind::Series(plan) => {
            series::discard_if_empty(&folder);
            reporting.drive(|front_end| Series::create(Some(&folder), *plan, front_end))
        }
        WorkKind::Run { header, engines } => {
            let experiment = header.experiment().map_err(Failure::input)?;
            work::ensure_unchanged(&experiment, &engines).map_err(Failure::input)?;
            if listener.hears(INTERRUPT_DELAY) {
                return Err(Failure::Interrupted);
            }
            RunDir::discard(&folder);
            reporting.carry_out(Task::Start(&experiment, Some(&folder)))
        }
    })
}

/// Changes to the entry's working folder, and returns the folder of its run. That is recorded before
/// the run begins, so that a runner that is killed at any moment leaves the next one the way to it.
fn folder_for(queue: &Queue, claim: &Claim) -> Result<PathBuf> {
    let Entry { dir, out, run, title, .. } = &claim.entry;
    std::env::set_current_dir(dir)
        .with_context(|| format!("cannot change to {}, where it was added", dir.display()))?;
    if let Some(run) = run {
        return Ok(run.clone());
    }
    let folder = absolute(RunDir::choose(out.as_deref(), title)?)?;
    run_dir::create_folder(&folder)?;
    queue.update(claim, |entry| entry.run = Some(folder.clone()))?;
    Ok(folder)
}

/// Does `work`, and asks the run in `folder` to stop if the entry is removed meanwhile.
fn stopping_if_removed<T>(queue: &Queue, id: &str, folder: &Path, work: impl FnOnce() -> T) -> T {
    let is_wanted = |entry: &Entry| entry.id == id && entry.state.is_open();
    std::thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(LOOK_EVERY) == Err(RecvTimeoutError::Timeout) {
                if queue.entries().is_ok_and(|entries| !entries.iter().any(is_wanted)) {
                    // This fails until the run has begun, and is then tried again.
                    let _ = series::ask_to_stop(folder);
                }
            }
        });
        work()
    })
}
