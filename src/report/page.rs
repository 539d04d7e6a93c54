//! What a web page has beyond the other formats: a status, links, games, and texts to copy.

use jiff::Timestamp;

use super::answer::NOT_COMPLETE;
use super::document::{Link, PagePart, Status};
use super::figures::word;
use super::history::{local, of_run_list};
use super::{
    Block, Document, Medium, Table, commit_lines_of_test, compose, of_series, progress, queue,
    series, with_conditions,
};
use crate::experiment::Experiment;
use crate::privacy;
use crate::summary::history::RunList;
use crate::summary::queue::{Entry, EntryState};
use crate::summary::series::SeriesSummary;
use crate::summary::{Activity, HELD_BACK, RunProgress, Summary};
use crate::text::{clipped, counted};
use crate::viewer::CarriedGames;

/// In a list, an answer is cut to this many characters.
const ANSWER_CHARS: usize = 400;

/// Where a page's games come from.
#[derive(Clone, Copy)]
pub enum Games {
    /// It carries as many as fit in so many bytes.
    Carried(usize),
    Served,
}

impl Games {
    /// With the rest of the page, that comes to about 2 MB.
    pub const OF_REPORT: Self = Self::Carried(1_850_000);
    /// A page that is written again and again must take little time from the engines.
    pub const WHILE_RUNNING: Self = Self::Carried(200_000);
}

/// What a run's page is made from.
pub struct RunPage<'a> {
    pub summary: &'a Summary,
    pub experiments: &'a [Experiment],
    pub commit_lines: Option<String>,
    /// `None` for a page that will not be kept up to date.
    pub activity: Option<Activity>,
    pub games: Games,
}

impl RunPage<'_> {
    pub fn document(self) -> Document {
        let Self { summary, experiments, .. } = self;
        let mut page = compose(summary, experiments, Medium::Page);
        page.blocks.extend(self.games());
        let post = compose(summary, experiments, Medium::Post);
        let discord = with_conditions(summary, experiments).discord();
        page.blocks.extend(posts(discord, &post, self.commit_lines));
        if summary.run.as_ref().is_some_and(|run| !run.finished) {
            page.blocks.insert(0, status(self.activity, summary.progress.as_ref()));
        }
        // While a run is going, these go without saying, and would read as faults.
        for block in &mut page.blocks {
            if let (Block::Verdicts(lines) | Block::Warnings(lines), Some(Activity::Running)) =
                (block, self.activity)
            {
                lines.retain(|line| line != NOT_COMPLETE && !line.ends_with(HELD_BACK));
            }
        }
        page
    }

    fn games(&self) -> Vec<Block> {
        let summary = self.summary;
        let heading = Block::Heading("Games".into());
        let bytes = match self.games {
            Games::Served if summary.games.is_none() => return Vec::new(),
            Games::Served => return vec![heading, Block::Page(PagePart::Games(None))],
            Games::Carried(bytes) => bytes,
        };
        // Of several runs, only the last one's games are shown.
        let source = summary.runs.last().unwrap_or(summary);
        let carried = CarriedGames::of(&source.highlights, self.experiments.last(), bytes);
        let (held, all) = (carried.count(), summary.games.as_ref().map_or(0, |games| games.games));
        let text = match held {
            0 => return Vec::new(),
            _ if held == all => format!("This page holds every game: {all} of {all}."),
            _ => format!(
                "This page holds {held} of {}: forfeits, pairs won with both colours and other wins \
                 before draws.{}",
                counted(all, "game"),
                if self.experiments.is_empty() {
                    ""
                } else {
                    " The command \"flagfall serve\" opens every one."
                }
            ),
        };
        vec![heading, Block::Paragraph(text), Block::Page(PagePart::Games(Some(Box::new(carried))))]
    }
}

/// `runs` are the names of the series' folders.
pub fn series_page(
    summary: &SeriesSummary,
    runs: &[String],
    activity: Option<Activity>,
) -> Document {
    let report = of_series(summary);
    let mut page = report.clone();
    if !summary.tests.is_empty() {
        // On a phone, the table's columns with the same news are out of view.
        page.blocks.insert(0, Block::Verdicts(vec![privacy::scrub(&series::answer(summary))]));
    }
    if !runs.is_empty() {
        let table = Table::of(runs, &[("Folder", &|name| Some(name.clone()))]);
        let table = table.linked(runs, |name| Some(Link::Run(name.clone())));
        page.blocks.extend([Block::Heading("Runs".into()), Block::Table(table)]);
    }
    page.blocks.extend(posts(report.discord(), &report, commit_lines_of_test(summary).ok()));
    if !summary.finished {
        page.blocks.insert(0, status(activity, summary.progress.as_ref()));
    }
    page
}

fn posts(discord: String, post: &Document, commit_lines: Option<String>) -> [Block; 2] {
    let texts = [
        ("Commit message", commit_lines),
        ("Discord", Some(discord)),
        ("Markdown", Some(post.markdown())),
        ("BBCode", Some(post.bbcode())),
    ];
    [Block::Heading("Copy a post".into()), Block::to_copy(texts)]
}

fn status(activity: Option<Activity>, now: Option<&RunProgress>) -> Block {
    let mut now = now.cloned();
    if activity != Some(Activity::Running) {
        now.iter_mut().for_each(|now| now.seconds_left = None);
    }
    let advice = match activity {
        Some(Activity::Dead) => {
            Some("Its process was killed. To go on, resume it, or run its queue again.")
        }
        Some(Activity::Stopped) => Some("It can be resumed from where it stopped."),
        Some(Activity::Running) | None => None,
    };
    Block::Page(PagePart::Status(Status {
        state: activity.map_or("unfinished".into(), word),
        line: now.as_ref().map(progress::line).unwrap_or_default(),
        share_done: now.and_then(|now| Some(now.done as f64 / now.total? as f64)),
        advice,
    }))
}

/// A run or a series, as a list of them shows it.
#[derive(Clone)]
pub struct ListedFolder {
    /// From the folder that is listed.
    pub path: String,
    pub title: String,
    pub begun: Timestamp,
    pub is_finished: bool,
    pub activity: Activity,
    /// Its verdicts, or how far it has come.
    pub answer: String,
}

/// A table of runs and series, which are given the newest first.
fn folders(all: &[ListedFolder]) -> Block {
    if all.is_empty() {
        return Block::Paragraph("There are no runs here yet.".into());
    }
    let table = Table::of(
        all,
        &[
            ("Run", &|it| Some(privacy::scrub(&it.title))),
            ("State", &|it| {
                Some(if it.is_finished { "finished".into() } else { word(it.activity) })
            }),
            ("Begun", &|it| Some(local(it.begun))),
            ("Answer", &|it| Some(clipped(&privacy::scrub(&it.answer), ANSWER_CHARS))),
        ],
    );
    Block::Page(PagePart::List(table.linked(all, |it| Some(Link::Run(it.path.clone())))))
}

/// The first page of `serve`. `older` are the runs that it leaves out.
pub fn overview_page(queue: &[Entry], runs: &[ListedFolder], older: usize) -> Document {
    // Entries that are done are among the runs, and would push those that are waiting out of view.
    const LATEST_ENDED: usize = 5;
    let (mut shown, ended): (Vec<&Entry>, Vec<&Entry>) =
        queue.iter().partition(|entry| entry.state.is_open());
    let ended = ended.into_iter().rev().enumerate();
    shown.extend(ended.filter_map(|(age, entry)| {
        (age < LATEST_ENDED || entry.state == EntryState::Failed).then_some(entry)
    }));
    let table = Table::of(
        &shown,
        &[
            ("Entry", &|entry| Some(privacy::scrub(&entry.title))),
            ("State", &|entry| Some(word(entry.state))),
            ("Id", &|entry| Some(format!("{}, entry {}", entry.command.first()?, entry.id))),
            ("Answer", &|entry| {
                let text = queue::standing(entry).unwrap_or_default();
                Some(clipped(&privacy::scrub(&text), ANSWER_CHARS))
            }),
        ],
    );
    let table = table.linked(&shown, |it| it.run.is_some().then(|| Link::Entry(it.id.clone())));
    let mut blocks = Vec::new();
    if !shown.is_empty() {
        blocks.extend([Block::Heading("Queue".into()), Block::Page(PagePart::List(table))]);
        blocks.extend(queue::idleness(queue));
    }
    blocks.extend([Block::Heading("Runs".into()), folders(runs)]);
    blocks.extend((older > 0).then_some(Block::Page(PagePart::OlderRuns(older))));
    Document { title: Some("flagfall".into()), blocks }
}

/// The page of `history`. `runs` take the place of its table, which has a row for each comparison.
pub fn run_list_page(history: &RunList, runs: &[ListedFolder]) -> Document {
    let mut page = of_run_list(history);
    page.blocks[0] = folders(runs);
    page
}
