//! `flagfall fastchess` and `flagfall cutechess`, and the program under those programs' names.

use std::ffi::OsString;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;

use super::check::Check;
use super::{Status, complain, print, with_engines};
use crate::compat::{Dialect, Match, Request, ResumeFile};
use crate::export;
use crate::failure::StageError;
use crate::run::{Ended, Local, Task};
use crate::run_dir::Observers;

#[derive(Args)]
pub struct Words {
    /// That program's own flags; -help lists them
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "FLAGS")]
    pub words: Vec<OsString>,
}

/// Catches the flags of a peer that are given without saying which peer is meant.
pub fn refuse_peer_flags(arguments: &[OsString]) -> Result<()> {
    let is_among = |word: &OsString, words: [&str; 4]| words.iter().any(|other| word == other);
    let commands = ["fastchess", "cutechess", "cutechess-cli", "engine"];
    let peer_flags = ["-engine", "-each", "-quick", "-config"];
    ensure!(
        arguments.get(1).is_some_and(|first| is_among(first, commands))
            || !arguments.iter().any(|word| is_among(word, peer_flags)),
        "fastchess and cutechess-cli both take these flags, and mean different things by some: `-rounds 100` is 200 \
         games in one and 100 in the other. Choose with `flagfall fastchess ...` or `flagfall cutechess ...`"
    );
    Ok(())
}

/// The peers know only two exit statuses.
pub fn execute(dialect: Dialect, words: &[OsString]) -> Status {
    match translate_and_run(dialect, words).inspect_err(complain) {
        Ok(Status::Done) => Status::Done,
        _ => Status::Failed,
    }
}

fn translate_and_run(dialect: Dialect, words: &[OsString]) -> Result<Status> {
    let text = |word: &OsString| {
        word.to_str().map(str::to_owned).ok_or_else(|| anyhow!("{word:?} is not UTF-8; rename it"))
    };
    match dialect.translate(words.iter().map(text).collect::<Result<_>>()?)? {
        Request::Print(text) => {
            print(&text)?;
            Ok(Status::Done)
        }
        Request::Examine(engine) => Ok(Check::of(*engine).execute()?),
        Request::Play(request) => play(dialect, *request),
    }
}

fn play(
    dialect: Dialect,
    Match { experiment, console, out, resume_file }: Match,
) -> Result<Status> {
    let mut observers: Observers = vec![Box::new(console.clone())];
    if let Some(file) = &resume_file {
        observers.push(Box::new(file.clone()));
    }
    let mut scratch = None;
    let folder = out.clone().or(resume_file.as_ref().and_then(ResumeFile::fresh_folder));
    let task = match (&resume_file, &folder) {
        (Some(file @ ResumeFile { earlier: Some(run), .. }), _) => {
            Task::Resume(run, file.amendments(run, &experiment)?)
        }
        (_, Some(folder)) => Task::Start(&experiment, Some(folder)),
        (_, None) => {
            let made = tempfile::tempdir().context("cannot make a temporary folder; use --out")?;
            Task::Start(&experiment, Some(scratch.insert(made).path()))
        }
    };
    let Ended { state, path, result, .. } = with_engines(task.run(Local, observers, &|_| ()))?;
    let saved = out.as_ref().map(|_| export::write_files(&state, &path, false)).transpose();
    let closed = console.close(&state);
    if let (Err(_), Some(folder)) = (&result, &mut scratch) {
        folder.disable_cleanup(true);
    }
    result
        .map_err(StageError::into_error)
        .and(saved)
        .and(closed)
        .with_context(|| format!("the run in {} has stopped", path.display()))?;
    // cutechess-cli takes Ctrl+C for the normal way to end a match.
    let is_done = state.is_finished() || dialect == Dialect::Cutechess;
    Ok(if is_done { Status::Done } else { Status::Failed })
}
