//! `flagfall fastchess` and `flagfall cutechess`, and the program under those programs' names.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;

use super::check::Check;
use super::flags::EngineFlags;
use super::{Status, complain, print, with_engines};
use crate::compat::{Dialect, Match, Request, State};
use crate::run::{Ended, Here, Task};

#[derive(Args)]
pub struct Words {
    /// That program's own flags; -help lists them
    #[arg(trailing_var_arg = true, allow_hyphen_values = true, value_name = "FLAGS")]
    pub words: Vec<OsString>,
}

pub fn refuse_bare(arguments: &[OsString]) -> Result<()> {
    let is_peers =
        |word: &OsString| ["-engine", "-each", "-quick", "-config"].iter().any(|flag| word == flag);
    ensure!(
        !(arguments.get(1).is_some_and(|first| first.as_encoded_bytes().starts_with(b"-"))
            && arguments.iter().any(is_peers)),
        "fastchess and cutechess-cli both take these flags, and mean different things by some: `-rounds 100` is 200 \
         games in one and 100 in the other. Choose with `flagfall fastchess ...` or `flagfall cutechess ...`"
    );
    Ok(())
}

/// The peers know only two exit statuses.
pub fn execute(dialect: Dialect, words: &[OsString]) -> Status {
    let text = |word: &OsString| {
        word.to_str().map(str::to_owned).ok_or_else(|| anyhow!("{word:?} is not UTF-8; rename it"))
    };
    let status = words.iter().map(text).collect::<Result<_>>().and_then(|words| {
        match dialect.translate(words)? {
            Request::Print(text) => print(&text).map(|()| Status::Done),
            Request::Examine(engine) => Check::of(EngineFlags::of(*engine)).execute(),
            Request::Play(request) => play(dialect, *request),
        }
    });
    match status.inspect_err(complain) {
        Ok(Status::Done) => Status::Done,
        _ => Status::Failed,
    }
}

fn play(dialect: Dialect, Match { experiment, console, out, state }: Match) -> Result<Status> {
    let (mut scratch, folder) = (None, &mut PathBuf::new());
    let task = match state.as_ref().and_then(|state| state.earlier.as_ref()) {
        Some(run) => Task::Resume(run, State::amendments(run, &experiment)?),
        None => {
            *folder = match out.clone().or(state.as_ref().and_then(State::fresh_folder)) {
                Some(folder) => folder,
                None => scratch
                    .insert(
                        tempfile::tempdir().context("cannot make a temporary folder; use --out")?,
                    )
                    .path()
                    .into(),
            };
            Task::Start(&experiment, Some(folder))
        }
    };
    let Ended { fold, path, result } =
        with_engines(task.run(Here, Box::new(console.clone()), &|_| ()))?;
    let saved =
        if out.is_some() { crate::report::write_files(&fold, &path, false) } else { Ok(()) };
    let closed = console.close(&fold);
    if result.is_err() {
        scratch.iter_mut().for_each(|folder| folder.disable_cleanup(true));
    }
    result
        .and(saved)
        .and(closed)
        .with_context(|| format!("the run in {} has stopped", path.display()))?;
    // cutechess-cli takes Ctrl+C for the normal way to end a match.
    Ok(if fold.is_finished() || dialect == Dialect::Cutechess {
        Status::Done
    } else {
        Status::Failed
    })
}
