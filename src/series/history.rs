//! Finding the runs under a folder, and the trends among them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indexmap::{IndexMap, IndexSet};
use jiff::civil::Date;
use jiff::tz::TimeZone;
use walkdir::WalkDir;

use super::folder::{is_series, stays_within};
use crate::engine::EngineInfo;
use crate::run_dir::{self, JOURNAL};
use crate::source::Commit;
use crate::summary::history::{
    ListedRun, Measure, RunList, RunResult, RunVerdict, SuiteResult, Trend,
};
use crate::summary::{JSON_FORMAT, RunInfo, Summary};
use crate::text::{counted, listed};

const MAX_DEPTH: usize = 6;

/// Which runs to list. Texts match as substrings, ignoring case.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// Looked for in each engine's name, version, commit or commit's subject.
    pub engine: Option<String>,
    pub title: Option<String>,
    pub since: Option<Date>,
    pub until: Option<Date>,
    pub only_unfinished: bool,
    pub last: Option<usize>,
    /// A canonical path that no link may lead out of.
    pub within: Option<PathBuf>,
}

/// A run that was found, with its summary.
struct Run {
    path: PathBuf,
    info: RunInfo,
    summary: Summary,
}

impl Run {
    fn read(path: &Path) -> Result<Self> {
        let summary = run_dir::latest_summary(path)?;
        let info = summary.run.clone().context("its summary names no run")?;
        Ok(Self { path: path.to_owned(), info, summary })
    }

    fn engine(&self, name: &str) -> Option<&EngineInfo> {
        self.info.engines.iter().find(|info| info.name == name)
    }

    /// What makes a baseline the same in two runs. Engines that differ only in their limits have one
    /// `identity`, so then the name counts too.
    fn baseline_key(&self, baseline: &EngineInfo) -> (String, Option<String>) {
        let own = identity(baseline);
        let alike = self.info.engines.iter().filter(|info| identity(info) == own).count();
        (own, (alike > 1).then(|| baseline.name.clone()))
    }

    fn results(&self) -> Vec<RunResult> {
        let result = |engine: &String, baseline: &String, measure, estimate| RunResult {
            begun: self.info.started,
            engine: engine.clone(),
            commit: self.engine(engine).and_then(|info| Some(info.commit.as_ref()?.id.clone())),
            baseline: baseline.clone(),
            measure,
            estimate,
        };
        let speeds = self.summary.bench.iter().flat_map(|bench| {
            bench.engines.iter().filter_map(|engine| {
                Some(result(&engine.name, &bench.baseline, Measure::Speedup, engine.gain()?))
            })
        });
        let elos = self.summary.matches().filter_map(|pairing| {
            let [first, second] = pairing.engines.as_ref()?;
            Some(result(first, second, Measure::Elo, pairing.quoted_elo()?))
        });
        speeds.chain(elos).collect()
    }

    /// The verdict of the match's test, or else the verdict that all the engines share.
    fn verdict(&self) -> Option<RunVerdict> {
        let Summary { head_to_head, bench, agreement, .. } = &self.summary;
        Some(match (head_to_head, bench) {
            (Some(pairing), _) => RunVerdict::Sprt(pairing.sprt?.verdict),
            (None, Some(bench)) => {
                RunVerdict::Speed(unanimous(bench.engines.iter().filter_map(|e| e.verdict))?)
            }
            (None, None) => {
                let verdicts = agreement.as_ref()?.engines.iter().filter_map(|e| e.verdict);
                RunVerdict::Agreement(unanimous(verdicts)?)
            }
        })
    }

    /// The processor and the cards. A cluster counts as a machine of its own.
    fn machine(&self) -> String {
        let (workers, RunInfo { machine, engines, .. }) = (self.summary.workers.len(), &self.info);
        if workers > 0 {
            return format!("a cluster of {}", counted(workers as u64, "worker"));
        }
        let cards: IndexSet<&String> = engines.iter().flat_map(|info| &info.gpus).collect();
        let cards: String = cards.iter().map(|card| format!(", {card}")).collect();
        let threads = counted(machine.threads as u64, "thread");
        format!("{}, {threads}, {}{cards}", machine.cpu, machine.os)
    }

    fn conditions(&self, measure: Measure) -> String {
        match (measure, &self.summary.bench) {
            (Measure::Speedup, Some(bench)) => bench.work.clone(),
            _ => format!(
                "{}{}, book {}",
                self.info.time_control.as_deref().unwrap_or("time control not recorded"),
                self.info
                    .clock_scale
                    .map(|it| format!(" at {} NPS", it.reference_nps))
                    .unwrap_or_default(),
                self.info.book.as_ref().map_or("unknown", |book| &book.name)
            ),
        }
    }
}

fn unanimous<T: PartialEq>(mut verdicts: impl Iterator<Item = T>) -> Option<T> {
    let first = verdicts.next()?;
    verdicts.all(|other| other == first).then_some(first)
}

impl Filter {
    fn admits(&self, run: &RunInfo) -> bool {
        let has = |text: &str, part: &str| text.to_lowercase().contains(&part.to_lowercase());
        let names = |info: &EngineInfo, part: &str| {
            let is_meant =
                |commit: &Commit| commit.id.starts_with(part) || has(&commit.subject, part);
            has(&info.name, part)
                || has(&info.version, part)
                || info.commit.as_ref().is_some_and(is_meant)
        };
        let day = || run.started.to_zoned_datetime(TimeZone::system()).date();
        self.engine.as_ref().is_none_or(|part| run.engines.iter().any(|info| names(info, part)))
            && self.title.as_ref().is_none_or(|part| has(&run.title, part))
            && self.since.is_none_or(|since| since <= day())
            && self.until.is_none_or(|until| day() <= until)
            && !(self.only_unfinished && run.finished)
    }
}

/// The folders at or below `root` that are `wanted`, but for those within another that is.
fn find(root: &Path, wanted: impl Fn(&Path) -> bool) -> Vec<PathBuf> {
    let mut found = Vec::new();
    let mut walk = WalkDir::new(root)
        .max_depth(MAX_DEPTH)
        .follow_links(true)
        .into_iter()
        .filter_entry(|entry| entry.file_type().is_dir() && entry.file_name() != ".git");
    while let Some(entry) = walk.next() {
        if let Some(entry) = entry.ok().filter(|entry| wanted(entry.path())) {
            walk.skip_current_dir();
            found.push(entry.into_path());
        }
    }
    found
}

/// The series at or below `root`, and the runs that belong to none.
pub fn folders(root: &Path) -> Vec<PathBuf> {
    find(root, |folder| folder.join(JOURNAL).is_file() || is_series(folder))
}

/// The runs at or below `folder`.
pub fn list(folder: &Path, filter: &Filter) -> Result<RunList> {
    ensure!(folder.is_dir(), "{} is not a folder; name one that holds runs", folder.display());
    let (mut runs, mut warnings) = (Vec::new(), Vec::new());
    let is_run = |folder: &Path| folder.join(JOURNAL).is_file();
    for path in find(folder, is_run) {
        if filter.within.as_ref().is_some_and(|root| !stays_within(&path, root)) {
            continue;
        }
        match Run::read(&path) {
            Ok(run) if filter.admits(&run.info) => runs.push(run),
            Ok(_) => {}
            Err(why) => warnings.push(format!("{} is left out: {why:#}", path.display())),
        }
    }
    runs.sort_by(|a, b| (a.info.started, &a.path).cmp(&(b.info.started, &b.path)));
    runs.drain(..runs.len().saturating_sub(filter.last.unwrap_or(usize::MAX)));

    let trends = trends(&runs, &mut warnings);
    let entry = |run: Run| ListedRun {
        path: run.path.display().to_string(),
        verdict: run.verdict(),
        results: run.results(),
        against_field: run.summary.elo_against_field(),
        solve: run.summary.solve.as_ref().map(|found| SuiteResult {
            positions: found.positions,
            solved: found.engines.iter().map(|solver| solver.solved).collect(),
        }),
        engines: run.info.engines.into_iter().map(|info| info.name).collect(),
        title: run.info.title,
        begun: run.info.started,
        finished: run.info.finished,
        machine: run.info.machine,
    };
    let history = runs.into_iter().map(entry).collect();
    Ok(RunList { format: JSON_FORMAT, history, trends, warnings })
}

/// An engine's code, settings and files, whatever it is called.
fn identity(info: &EngineInfo) -> String {
    let code = match &info.commit {
        Some(commit) => format!("{} {:?}", commit.id, info.build),
        None => info.binary_sha256.clone(),
    };
    let network = info.network.as_ref().map(|network| &network.sha256);
    format!("{code} {:?} {:?} {:?} {network:?}", info.options, info.args, info.files)
}

/// Groups the results that share a baseline, a measure, conditions and a machine.
fn trends(runs: &[Run], warnings: &mut Vec<String>) -> Vec<Trend> {
    let mut groups: IndexMap<_, IndexMap<String, Vec<(&Run, RunResult)>>> = IndexMap::new();
    for run in runs {
        for result in run.results() {
            let Some(baseline) = run.engine(&result.baseline) else { continue };
            let machines = groups
                .entry((run.baseline_key(baseline), result.measure, run.conditions(result.measure)))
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
            if !warnings.contains(&warning) {
                warnings.push(warning);
            }
        }
        for (machine, mut results) in machines {
            // The results of a single run are no trend.
            if results.iter().all(|(run, _)| run.path == results[0].0.path) {
                continue;
            }
            let date = |(run, result): &(&Run, RunResult)| {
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
