//! A list of runs, and the trends among them.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::figures::{elo_estimate, gain_estimate, word};
use super::{Block, Document, Table, plots};
use crate::privacy;
use crate::summary::history::{ListedRun, Measure, RunList, RunResult, SuiteResult, Trend};
use crate::summary::series::{Estimate, short_id};
use crate::text::{counted, non_empty};

/// Only this many of the latest results of a trend are shown. The JSON has them all.
const TREND_ROWS: usize = 24;
const TRENDS: usize = 12;
const PLOT_CHARS: usize = 25;

pub fn of_run_list(history: &RunList) -> Document {
    let table = Table::of(
        &history.history,
        &[
            ("Begun", &|run| Some(local(run.begun))),
            ("Title", &|run| Some(privacy::scrub(&run.title))),
            ("Verdict", &|run| {
                if run.finished { run.verdict.map(word) } else { Some("unfinished".into()) }
            }),
            ("Result", &run_results),
            ("Folder", &|run| Some(privacy::scrub(&run.path))),
        ],
    );
    let mut blocks = vec![if history.history.is_empty() {
        Block::Paragraph("There are no such runs here.".into())
    } else {
        Block::Table(Table { names_at: 1, ..table })
    }];
    blocks.extend(history.trends.iter().rev().take(TRENDS).rev().flat_map(trend));
    blocks.push(Block::warnings(&history.warnings));
    Document { title: None, blocks }
}

/// A run's result in each measure. Of several results, none may stand for the run.
fn run_results(run: &ListedRun) -> Option<String> {
    let mut figures = Vec::new();
    for (measure, noun) in [(Measure::Speedup, "speed-up"), (Measure::Elo, "pairing")] {
        let results = Vec::from_iter(run.results.iter().filter(|it| it.measure == measure));
        figures.extend(match (&results[..], run.against_field) {
            (_, Some(elo)) if measure == Measure::Elo => {
                Some(format!("{} against the field", elo_estimate(elo)))
            }
            ([], _) => None,
            ([only], _) if run.engines.len() > 2 && measure == Measure::Elo => {
                Some(format!("{}: {}", only.engine, figure(only)))
            }
            ([only], _) => Some(figure(only)),
            (several, _) => Some(counted(several.len() as u64, noun)),
        });
    }
    figures.extend(run.solve.as_ref().and_then(solved));
    non_empty(figures.join("; "))
}

fn solved(SuiteResult { positions, solved }: &SuiteResult) -> Option<String> {
    let counts = match solved[..] {
        [only] => only.to_string(),
        [first, second] => format!("{first} and {second}"),
        _ => format!("{} to {}", solved.iter().min()?, solved.iter().max()?),
    };
    Some(format!("{counts} of {positions} solved"))
}

pub fn local(time: Timestamp) -> String {
    time.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
}

fn figure(result: &RunResult) -> String {
    match result.measure {
        Measure::Speedup => gain_estimate(result.estimate),
        Measure::Elo => elo_estimate(result.estimate),
    }
}

fn trend(trend: &Trend) -> [Block; 4] {
    let latest = &trend.results[trend.results.len().saturating_sub(TREND_ROWS)..];
    let ends = latest
        .iter()
        .flat_map(|RunResult { estimate, .. }| estimate.ci.unwrap_or([estimate.value; 2]));
    let span = ends.fold([0.0f64; 2], |[low, high], end| [low.min(end), high.max(end)]);
    let short = |result: &RunResult| result.commit.as_deref().map(short_id);
    let table = Table::of(
        latest,
        &[
            ("Engine", &|result| Some(result.engine.clone())),
            ("Commit", &short),
            ("Begun", &|result| Some(local(result.begun))),
            ("Result", &|result| Some(figure(result))),
            ("Plot (| is zero)", &|result| Some(text_plot(result.estimate, span))),
        ],
    );
    let what = if trend.measure == Measure::Elo { "Elo" } else { "Speed" };
    let order = if trend.by_commit { "by commit" } else { "over time" };
    let label = |result: &RunResult| {
        let when = match short(result) {
            Some(commit) if trend.by_commit => commit,
            _ => local(result.begun),
        };
        (format!("{when} {}", result.engine), result.estimate)
    };
    [
        Block::Heading(format!("{what} against {}, {order}", trend.baseline)),
        Block::facts([
            ("Conditions", Some(trend.conditions.clone())),
            ("Machine", Some(trend.machine.clone())),
        ]),
        Block::Table(table),
        plots::of_trend(what, trend.measure, trend.results.iter().map(label).collect()),
    ]
}

/// A figure and its interval on a scale from `low` to `high`, as `....|..---o---.`.
fn text_plot(Estimate { value, ci }: Estimate, [low, high]: [f64; 2]) -> String {
    let place = |x: f64| ((x - low) / (high - low) * (PLOT_CHARS - 1) as f64).round() as usize;
    let [from, to] = ci.unwrap_or([value; 2]).map(place);
    let mark = |at| match at {
        _ if at == place(value) => 'o',
        _ if at == place(0.0) => '|',
        _ if (from..=to).contains(&at) => '-',
        _ => '.',
    };
    (0..PLOT_CHARS).map(mark).collect()
}
