//! `flagfall queue add`.

use std::path::{Path, PathBuf, absolute};

use anyhow::{Result, bail};
use clap::Parser;

use super::work::{self, Work, WorkKind};
use crate::cli::output::Output;
use crate::cli::{Cli, Command, flags};
use crate::engine::Program;
use crate::experiment::Experiment;
use crate::failure::Failure;
use crate::files::current_folder;
use crate::journal::Header;
use crate::queue::Queue;
use crate::run_dir::{self, RunDir};
use crate::series::{self, Plan};
use crate::source::Repository;
use crate::summary::queue::{Entry, EntryState};
use crate::terminal::{note, warn};

/// A command that has been checked.
struct Checked {
    title: String,
    work: Work,
    /// The folder of a run that exists already.
    run: Option<PathBuf>,
}

/// Returns the new entry's id.
pub fn add(queue: &Queue, mut command: Vec<String>) -> Result<String, Failure> {
    if command.first().is_some_and(|word| word == "flagfall") {
        command.remove(0);
    }
    let words = std::iter::once("flagfall").chain(command.iter().map(String::as_str));
    let parsed = Cli::parse_from(words).command;
    let add = || {
        flags::refuse_unquoted(&Vec::from_iter(command.iter().map(Into::into)))?;
        let Checked { title, work, run } = check(parsed)?;
        refuse_second_addition(queue, &work, run.as_deref())?;
        RunDir::choose(work.output.out.as_deref(), &title)?;
        let entry = Entry {
            id: String::new(),
            state: EntryState::Waiting,
            command,
            title: title.clone(),
            dir: current_folder()?,
            out: work.output.out.as_ref().map(absolute).transpose()?,
            run,
            answer: None,
            status: None,
            progress: None,
        };
        let id = queue.add(entry, &work, |holder| keep_commits(&work.kind, holder))?;
        note(&format!("Queued: {title}"));
        anyhow::Ok(id)
    };
    add().map_err(Failure::input)
}

/// An entry is settled when it is added, so two that add to one run would not know of each other.
fn refuse_second_addition(queue: &Queue, work: &Work, folder: Option<&Path>) -> Result<()> {
    let adds_to = |work: &Work, folder: Option<&Path>| match &work.kind {
        WorkKind::Run { header, .. } => header.experiment().ok()?.extends?.canonicalize().ok(),
        WorkKind::Resume(changes) => changes.games.and(folder)?.canonicalize().ok(),
        WorkKind::Series(_) => None,
    };
    let Some(run) = adds_to(work, folder) else { return Ok(()) };
    for entry in queue.entries()?.iter().filter(|entry| entry.state.is_open()) {
        let other = queue.work_of(entry).ok().and_then(|it| adds_to(&it, entry.run.as_deref()));
        if other.as_ref() == Some(&run) {
            bail!(
                "entry {} adds to that run already; queue this when it is done, or put all the \
                 engines or games into one command",
                entry.id
            );
        }
    }
    Ok(())
}

fn check(command: Command) -> Result<Checked> {
    match command {
        Command::Run(args) => of_run(args.plan()?),
        Command::Bench(args) => of_run(args.plan()?),
        Command::Agree(args) => of_run(args.plan()?),
        Command::Match(args) => of_run(args.plan()?),
        Command::Solve(args) => of_run(args.plan()?),
        Command::Tune(args) if !args.dry_run => of_run(args.plan()?),
        Command::Worth(args) => of_run(args.plan()?),
        Command::Extend(args) => of_run(args.plan()?),
        Command::Repeat(args) => of_run(args.plan()?),
        Command::Demo(args) => of_run(args.plan()?),
        Command::Test(args) => Ok(of_series(args.plan()?)),
        Command::Bisect(args) => Ok(of_series(args.plan()?)),
        Command::History(args) if args.benches_commits() => Ok(of_series(args.plan()?)),
        Command::Resume(args) => {
            let (folder, changes, reporting) = args.plan()?;
            let title = if series::is_series(&folder) {
                series::stored_summary(&folder)?.title
            } else {
                let state = run_dir::replay_here(&folder)?;
                changes.check(&state)?;
                series::ensure_no_repeat_in_the_way(&folder, changes.games)?;
                state.experiment.title
            };
            let output = Output { out: None, reporting };
            let work = Work { kind: WorkKind::Resume(changes), output };
            Ok(Checked { title, work, run: Some(absolute(folder)?) })
        }
        _ => bail!(
            "the queue takes a command that makes a run: run, bench, agree, match, solve, tune, worth, test, \
             bisect, history --range, extend, repeat, resume or demo"
        ),
    }
}

fn of_run((experiment, output): (Experiment, Output)) -> Result<Checked> {
    output.check(&experiment)?;
    let engines = work::check(&experiment)?;
    experiment.warnings(output.is_local()).iter().for_each(warn);
    let kind = WorkKind::Run { header: Box::new(Header::new(&experiment)?), engines };
    Ok(Checked { title: experiment.title, work: Work { kind, output }, run: None })
}

fn of_series((plan, output): (Plan, Output)) -> Checked {
    let title = plan.title.clone();
    Checked { title, work: Work { kind: WorkKind::Series(Box::new(plan)), output }, run: None }
}

/// Lets the entry outlast the deletion of its branches.
fn keep_commits(kind: &WorkKind, holder: &Path) -> Result<()> {
    match kind {
        WorkKind::Run { header, .. } => {
            for participant in header.experiment()?.engines {
                if let Program::Commit { source, .. } = participant.spec.program {
                    Repository::open(&source.git)?
                        .keep_for(holder, std::slice::from_ref(&source.commit))?;
                }
            }
            Ok(())
        }
        WorkKind::Series(plan) => plan.keep_commits_for(holder),
        WorkKind::Resume(_) => Ok(()),
    }
}
