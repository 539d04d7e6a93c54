//! What each address of the server answers.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::live_run::{LiveRuns, lock};
use super::overview::Overview;
use crate::queue::Queue;
use crate::report::{self, Block, Document, Games, Home, RunPage};
use crate::run_dir;
use crate::series::history::{self, Filter};
use crate::series::{self, is_series};
use crate::summary::history::RunList;
use crate::summary::{Activity, RunProgress, Summary};
use crate::viewer::{GameList, ShownGame};

/// A page is made at most this often, however many browsers have it open.
const KEEP_PAGE_FOR: Duration = Duration::from_millis(600);
/// The first page lists so many runs, unless it is asked for all.
const LISTED_RUNS: usize = 100;

/// The keys of a request's query.
#[derive(Clone, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(default)]
pub struct Asked {
    /// An entry of the queue, whose run may lie outside the folder that is served.
    entry: Option<String>,
    /// A folder within the one that is served, or within the entry's.
    path: String,
    all: bool,
    /// How many games the page has already.
    after: usize,
    /// That of a game.
    number: usize,
}

pub struct Site {
    /// As the user named it.
    folder: PathBuf,
    /// Its canonical path.
    root: PathBuf,
    queue: Queue,
    runs: LiveRuns,
    overview: Mutex<Overview>,
    /// The pages of runs that were made lately, and when.
    pages: Mutex<HashMap<Asked, (Instant, String)>>,
}

impl Site {
    pub fn new(folder: &Path, queue: Queue) -> Result<Self> {
        ensure!(folder.is_dir(), "{} is not a folder; name one that holds runs", folder.display());
        let (runs, overview, pages) = Default::default();
        Ok(Self {
            folder: folder.into(),
            root: folder.canonicalize()?,
            queue,
            runs,
            overview,
            pages,
        })
    }

    pub fn history(&self) -> Result<RunList> {
        history::list(
            &self.folder,
            &Filter { within: Some(self.root.clone()), ..Filter::default() },
        )
    }

    pub fn overview(&self, asked: &Asked) -> Result<String> {
        let mut rows = lock(&self.overview).rows(&self.root);
        let older = rows.len().saturating_sub(if asked.all { usize::MAX } else { LISTED_RUNS });
        rows.truncate(rows.len() - older);
        for row in rows.iter_mut().filter(|row| row.activity == Activity::Running) {
            let folder = self.root.join(&row.path);
            if let Some(now) = self.progress(&folder).as_ref().map(report::progress_line) {
                row.answer =
                    if is_series(&folder) { format!("{} Now: {now}.", row.answer) } else { now };
            }
        }
        let queue = self.queue.list(|folder| self.progress(folder));
        let entries = queue.as_ref().map_or(&[][..], |list| &list.queue);
        let mut page = report::overview_page(entries, &rows, older);
        page.blocks.extend(queue.err().map(|why| Block::warnings(&[format!("{why:#}")])));
        page.html(&Home::Served { entry: None, path: None, is_in_series: false })
    }

    pub fn page(&self, asked: &Asked) -> Result<String> {
        // The lock is held throughout, so that requests that come together share one page.
        let mut pages = lock(&self.pages);
        pages.retain(|_, (made, _)| made.elapsed() < KEEP_PAGE_FOR);
        if let Some((_, page)) = pages.get(asked) {
            return Ok(page.clone());
        }
        let folder = self.locate(asked)?;
        let document =
            if is_series(&folder) { self.series_page(&folder) } else { self.run_page(&folder) }?;
        let is_in_series = !asked.path.is_empty() && folder.parent().is_some_and(is_series);
        let (entry, path) = (asked.entry.clone(), Some(asked.path.clone()));
        let page = document.html(&Home::Served { entry, path, is_in_series })?;
        pages.insert(asked.clone(), (Instant::now(), page.clone()));
        Ok(page)
    }

    pub fn games(&self, asked: &Asked) -> Result<GameList> {
        Ok(self.runs.get(&self.locate(asked)?)?.reading()?.games.after(asked.after))
    }

    pub fn game(&self, asked: &Asked) -> Result<ShownGame> {
        let run = self.runs.get(&self.locate(asked)?)?;
        let follower = &run.reading()?.follower;
        ShownGame::of_run(&follower.game(asked.number)?, &follower.state().experiment)
            .context("the game cannot be replayed")
    }

    /// The folder of the run or series that is asked for, if it is one that may be shown.
    fn locate(&self, Asked { entry, path, .. }: &Asked) -> Result<PathBuf> {
        let find = || {
            let root = match entry {
                Some(id) => {
                    let entry = self.queue.entries().ok()?.into_iter().find(|it| it.id == *id)?;
                    entry.run?.canonicalize().ok()?
                }
                None => self.root.clone(),
            };
            let only_descends =
                Path::new(path).components().all(|it| matches!(it, Component::Normal(_)));
            let folder = root.join(path);
            let is_shown = only_descends
                && series::stays_within(&folder, &root)
                && (is_series(&folder) || run_dir::has_begun(&folder));
            is_shown.then_some(folder)
        };
        find().context("There is no such run, or it has yet to begin.")
    }

    fn series_page(&self, folder: &Path) -> Result<Document> {
        let summary = series::live_summary(folder, |folder| self.progress(folder))?;
        let activity = Some(run_dir::activity(folder));
        Ok(report::series_page(&summary, &series::run_names(folder), activity))
    }

    fn run_page(&self, folder: &Path) -> Result<Document> {
        let run = self.runs.get(folder)?;
        let reading = run.reading()?;
        let state = reading.follower.state();
        // Until a long journal has been read, the stored summary has the later figures.
        let stored = if reading.has_caught_up { None } else { run_dir::read_summary(folder) };
        let page = RunPage {
            summary: &stored.unwrap_or_else(|| Summary::of(state)),
            experiments: std::slice::from_ref(&state.experiment),
            commit_lines: reading
                .has_caught_up
                .then(|| report::commit_lines_of_run(state).ok())
                .flatten(),
            activity: Some(run_dir::activity(folder)),
            games: Games::Served,
        };
        let mut document = page.document();
        if !reading.has_caught_up {
            let text = "The journal is still being read, for the plots and the games.";
            document.blocks.insert(0, Block::Paragraph(text.into()));
        }
        Ok(document)
    }

    fn progress(&self, folder: &Path) -> Option<RunProgress> {
        let current = series::current_run(folder)?;
        if !series::stays_within(&current, &folder.canonicalize().ok()?) {
            return None;
        }
        let run = self.runs.get(&current).ok()?;
        let reading = run.reading().ok()?;
        if reading.has_caught_up {
            Summary::of(reading.follower.state()).progress
        } else {
            run_dir::read_summary(&current)?.progress
        }
    }
}
