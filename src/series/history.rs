//! Finding the runs under a folder, and the trends among them.

use std::path::Path;

use anyhow::{Result, ensure};
use indexmap::{IndexMap, IndexSet};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use serde::Deserialize;
use walkdir::WalkDir;

use crate::engine::EngineInfo;
use crate::failure::Failure;
use crate::machine::Machine;
use crate::run_dir::{self, JOURNAL};
use crate::summary::history::{History, HistoryEntry, Measure, RunResult, Trend};
use crate::summary::series::Estimate;
use crate::summary::{JSON_FORMAT, Summary};
use crate::text::{counted, listed};

const MAX_DEPTH: usize = 6;

/// Which runs to list. Each text matches a part, in any case.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    /// Of an engine's name, version, commit or commit's subject.
    pub engine: Option<String>,
    pub title: Option<String>,
    pub since: Option<Date>,
    pub until: Option<Date>,
    pub only_unfinished: bool,
    pub last: Option<usize>,
}

/// The part of a `summary.json` that a list needs. Replaying each journal would take far longer.
#[derive(Deserialize)]
struct Outline {
    title: String,
    started: jiff::Timestamp,
    finished: bool,
    machine: Machine,
    engines: Vec<EngineInfo>,
    time_control: Option<String>,
    book: Option<Book>,
    agreement: Option<Compared>,
    bench: Option<Bench>,
    #[serde(rename = "match")]
    head_to_head: Option<Pairing>,
    #[serde(default)]
    pairings: Vec<Pairing>,
    #[serde(default)]
    workers: Vec<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Book {
    name: String,
}

#[derive(Deserialize)]
struct Compared {
    engines: Vec<Engine>,
}

#[derive(Deserialize)]
struct Bench {
    baseline: String,
    work: String,
    engines: Vec<Engine>,
}

#[derive(Deserialize)]
struct Engine {
    name: String,
    verdict: Option<String>,
    speedup: Option<f64>,
    speedup_ci: Option<[f64; 2]>,
}

#[derive(Deserialize)]
struct Pairing {
    engines: [String; 2],
    elo: Option<f64>,
    elo_err95: Option<f64>,
    sprt: Option<Test>,
}

#[derive(Deserialize)]
struct Test {
    verdict: String,
    elo: Option<f64>,
    elo_ci: Option<[f64; 2]>,
    overran: bool,
}

impl Outline {
    /// A run that was killed at once has a journal, but no summary yet.
    fn read(run: &Path) -> Result<Self> {
        let stored = std::fs::read(run.join("summary.json"))
            .ok()
            .and_then(|json| serde_json::from_slice(&json).ok());
        if let Some(outline) = stored {
            return Ok(outline);
        }
        let state = run_dir::replay(run, |_, _| Ok(())).map_err(Failure::into_error)?;
        Ok(serde_json::from_value(serde_json::to_value(Summary::of(&state))?)?)
    }

    fn engine(&self, name: &str) -> Option<&EngineInfo> {
        self.engines.iter().find(|info| info.name == name)
    }

    fn results(&self) -> Vec<RunResult> {
        let result = |engine: &String, baseline: &String, measure, estimate| RunResult {
            begun: self.started,
            engine: engine.clone(),
            commit: self.engine(engine).and_then(|info| Some(info.commit.as_ref()?.id.clone())),
            baseline: baseline.clone(),
            measure,
            estimate,
        };
        let mut results = Vec::new();
        for bench in self.bench.iter() {
            results.extend(bench.engines.iter().filter_map(|engine| {
                Some(result(
                    &engine.name,
                    &bench.baseline,
                    Measure::Speedup,
                    Estimate { value: engine.speedup?, ci: engine.speedup_ci },
                ))
            }));
        }
        for Pairing { engines: [first, second], elo, elo_err95, sprt } in
            self.head_to_head.iter().chain(&self.pairings)
        {
            let corrected = sprt
                .as_ref()
                .filter(|test| !test.overran)
                .and_then(|test| test.elo.zip(test.elo_ci));
            let estimate = Estimate::of_elo(corrected, *elo, *elo_err95);
            results.extend(estimate.map(|estimate| result(first, second, Measure::Elo, estimate)));
        }
        results
    }

    fn verdict(&self) -> Option<String> {
        let of_one = |engines: &[Engine]| {
            let verdicts: IndexSet<&String> =
                engines.iter().filter_map(|engine| engine.verdict.as_ref()).collect();
            verdicts.first().filter(|_| verdicts.len() == 1).map(|&verdict| verdict.clone())
        };
        match (&self.head_to_head, &self.bench) {
            (Some(pairing), _) => pairing.sprt.as_ref().map(|test| test.verdict.clone()),
            (None, Some(bench)) => of_one(&bench.engines),
            (None, None) => of_one(&self.agreement.as_ref()?.engines),
        }
    }

    /// The processor and the cards. A cluster counts as a machine of its own.
    fn machine(&self) -> String {
        if !self.workers.is_empty() {
            return format!("a cluster of {}", counted(self.workers.len() as u64, "worker"));
        }
        let cards: IndexSet<&String> = self.engines.iter().flat_map(|info| &info.gpus).collect();
        let cards: String = cards.iter().map(|card| format!(", {card}")).collect();
        format!(
            "{}, {}, {}{cards}",
            self.machine.cpu,
            counted(self.machine.threads as u64, "thread"),
            self.machine.os
        )
    }

    fn conditions(&self, measure: Measure) -> String {
        match (measure, &self.bench) {
            (Measure::Speedup, Some(bench)) => bench.work.clone(),
            _ => format!(
                "{}, book {}",
                self.time_control.as_deref().unwrap_or("time control not recorded"),
                self.book.as_ref().map_or("unknown", |book| &book.name)
            ),
        }
    }
}

impl Filter {
    fn admits(&self, run: &Outline) -> bool {
        let has = |text: &str, part: &str| text.to_lowercase().contains(&part.to_lowercase());
        let names = |info: &EngineInfo, part: &str| {
            has(&info.name, part)
                || has(&info.version, part)
                || info
                    .commit
                    .as_ref()
                    .is_some_and(|commit| commit.id.starts_with(part) || has(&commit.subject, part))
        };
        let day = || run.started.to_zoned_datetime(TimeZone::system()).date();
        self.engine.as_ref().is_none_or(|part| run.engines.iter().any(|info| names(info, part)))
            && self.title.as_ref().is_none_or(|part| has(&run.title, part))
            && self.since.is_none_or(|since| since <= day())
            && self.until.is_none_or(|until| day() <= until)
            && !(self.only_unfinished && run.finished)
    }
}

/// The runs at or below `folder`.
pub fn list(folder: &Path, filter: &Filter) -> Result<History> {
    ensure!(folder.is_dir(), "{} is not a folder; name one that holds runs", folder.display());
    let (mut runs, mut warnings) = (Vec::new(), Vec::new());
    let mut walk = WalkDir::new(folder)
        .max_depth(MAX_DEPTH)
        .follow_links(true)
        .into_iter()
        .filter_entry(|entry| entry.file_type().is_dir() && entry.file_name() != ".git");
    while let Some(entry) = walk.next() {
        let Some(path) = entry
            .ok()
            .map(walkdir::DirEntry::into_path)
            .filter(|path| path.join(JOURNAL).is_file())
        else {
            continue;
        };
        walk.skip_current_dir();
        match Outline::read(&path) {
            Ok(run) if filter.admits(&run) => runs.push((path, run)),
            Ok(_) => {}
            Err(why) => warnings.push(format!("{} is left out: {why:#}", path.display())),
        }
    }
    runs.sort_by(|(path, run), (other_path, other)| {
        (run.started, path).cmp(&(other.started, other_path))
    });
    runs.drain(..runs.len().saturating_sub(filter.last.unwrap_or(usize::MAX)));

    let trends = trends(runs.iter().map(|(_, run)| run), &mut warnings);
    let entry = |(path, run): (std::path::PathBuf, Outline)| HistoryEntry {
        path: path.display().to_string(),
        verdict: run.verdict(),
        results: run.results(),
        engines: run.engines.into_iter().map(|info| info.name).collect(),
        title: run.title,
        begun: run.started,
        finished: run.finished,
        machine: run.machine,
    };
    Ok(History {
        format: JSON_FORMAT,
        history: runs.into_iter().map(entry).collect(),
        trends,
        warnings,
    })
}

/// What makes a baseline the same in two runs, whatever it was called in each.
fn identity(info: &EngineInfo) -> String {
    let code = info
        .commit
        .as_ref()
        .map_or(info.binary_sha256.clone(), |commit| format!("{} {:?}", commit.id, info.build));
    format!(
        "{code} {:?} {:?} {:?} {:?}",
        info.options,
        info.args,
        info.files,
        info.network.as_ref().map(|network| &network.sha256)
    )
}

fn trends<'a>(runs: impl Iterator<Item = &'a Outline>, warnings: &mut Vec<String>) -> Vec<Trend> {
    let mut groups: IndexMap<_, IndexMap<String, Vec<(&Outline, RunResult)>>> = IndexMap::new();
    for run in runs {
        for result in run.results() {
            let Some(baseline) = run.engine(&result.baseline) else { continue };
            let machines = groups
                .entry((identity(baseline), result.measure, run.conditions(result.measure)))
                .or_default();
            machines.entry(run.machine()).or_default().push((run, result));
        }
    }
    let mut trends = Vec::new();
    for ((_, measure, conditions), machines) in groups {
        let baseline = machines[0][0].1.baseline.clone();
        if machines.len() > 1 {
            let warning = format!(
                "The runs against {baseline} were made on different machines, which are kept apart: {}.",
                listed(&machines.keys().map(|name| format!("({name})")).collect::<Vec<_>>())
            );
            warnings.extend((!warnings.contains(&warning)).then_some(warning));
        }
        for (machine, mut results) in machines {
            if results.iter().all(|(run, _)| std::ptr::eq(*run, results[0].0)) {
                continue;
            }
            let date = |(run, result): &(&Outline, RunResult)| {
                Some(run.engine(&result.engine)?.commit.as_ref()?.date)
            };
            let by_commit = results.iter().all(|result| date(result).is_some());
            if by_commit {
                results.sort_by_key(date);
            }
            let results = results.into_iter().map(|(_, result)| result).collect();
            trends.push(Trend {
                baseline: baseline.clone(),
                measure,
                conditions: conditions.clone(),
                machine,
                by_commit,
                results,
            });
        }
    }
    trends
}
