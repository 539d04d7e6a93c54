//! A queue of tests, a bisection and a range's speeds, in words and tables.

use super::document::Link;
use super::figures::{elo_estimate, gain, gain_estimate, word};
use super::{Block, Document, Table, plots, progress};
use crate::privacy;
use crate::summary::RunProgress;
use crate::summary::history::Measure;
use crate::summary::series::{
    BisectStep, BisectSummary, By, Conclusion, Estimate, NamedCommit, SeriesSummary, StageSummary,
    StepKind, TestState, TestSummary, TrendPoint, Verdict, run_name, short_id,
};
use crate::text::{clipped, counted, joined, listed};

/// If there are more candidates than this, only the first and the last are listed. The JSON has them all.
const LISTED_CANDIDATES: usize = 20;

/// In a table, a commit's subject is cut to this many characters.
const SUBJECT_CHARS: usize = 40;

pub fn of_series(summary: &SeriesSummary) -> Document {
    let mut blocks = Vec::new();
    if !summary.warnings.is_empty() {
        blocks.push(Block::warnings(&summary.warnings));
    }
    if let Some(base) = &summary.base {
        blocks.extend(tests(base, &summary.tests, summary.progress.as_ref()));
    }
    blocks.extend(summary.bisect.iter().flat_map(bisection));
    if !summary.trend.is_empty() {
        blocks.extend(trend(&summary.trend, summary.finished));
    }
    if !summary.finished {
        blocks.insert(0, Block::Verdicts(vec!["This is not complete.".into()]));
    }
    blocks.sort_by_key(|block| !matches!(block, Block::Verdicts(_)));
    Document { title: Some(privacy::scrub(&summary.title)), blocks }
}

/// Each change's verdict in words, or else the verdicts of the report.
pub fn answer(summary: &SeriesSummary) -> String {
    let sentence = |test: &TestSummary| {
        let verdict = match (open_state(test), test.verdict, &test.breakdown) {
            (Some(state), ..) => format!("is {}", word(state)),
            _ if test.problem.is_some() => "could not be tested".into(),
            (_, Verdict::Fail, Some(breakdown)) => format!("failed, since it {}", breakdown.verb()),
            (_, Verdict::Fail, None) => "failed".into(),
            (_, Verdict::Pass, _) => "passed".into(),
            (_, Verdict::Undecided, _) => "is undecided".into(),
        };
        let elo = test.stages.last().and_then(|stage| stage.elo).filter(|elo| elo.ci.is_some());
        let speed = test.speedup.map(|gain| gain_estimate(gain) + " in speed");
        let figure = elo.map(elo_estimate).or(speed).map(|figure| format!(": {figure}"));
        format!("{} {verdict}{}.", test.tested.name, figure.unwrap_or_default())
    };
    match &summary.tests[..] {
        [] => of_series(summary).verdicts(),
        tests => joined(tests.iter().map(sentence), " "),
    }
}

fn link_to(run: &str) -> Link {
    Link::Run(run_name(run).to_owned())
}

fn subject(named: &NamedCommit) -> Option<String> {
    Some(clipped(&privacy::scrub(&named.subject), SUBJECT_CHARS))
}

fn problems<'a>(all: impl Iterator<Item = (&'a NamedCommit, &'a Option<String>)>) -> Block {
    Block::Facts(
        all.filter_map(|(named, problem)| {
            Some((named.name.clone(), privacy::scrub(problem.as_ref()?)))
        })
        .collect(),
    )
}

fn tests(base: &NamedCommit, tests: &[TestSummary], now: Option<&RunProgress>) -> Vec<Block> {
    let stage = |stage: &StageSummary| {
        let llr = stage.llr.map(|llr| format!(", LLR {llr:.2}")).unwrap_or_default();
        let scaled = stage.clock_scale.map(|scale| format!(" x{:.2}", scale.time_factor));
        let elo = match stage.elo {
            Some(elo @ Estimate { ci: Some(_), .. }) => elo_estimate(elo),
            Some(elo) => format!("{} (no error bar)", elo_estimate(elo)),
            None => "no finite Elo".into(),
        };
        format!(
            "{elo} in {} at {}{}{llr}",
            counted(stage.games, "game"),
            stage.time_control,
            scaled.unwrap_or_default()
        )
    };
    let result = |test: &TestSummary| match (&test.problem, &test.breakdown, test.speedup) {
        _ if test.state == Some(TestState::Running) && now.is_some() => now.map(progress::line),
        (Some(_), ..) => Some("not tested; see above".into()),
        (_, Some(breakdown), _) => Some(breakdown.verb().into()),
        (.., Some(speedup)) => Some(format!("{} in speed", gain_estimate(speedup))),
        _ => Some(test.stages.iter().map(stage).collect::<Vec<_>>().join("; "))
            .filter(|text| !text.is_empty()),
    };

    let table = Table::of(
        tests,
        &[
            ("Ref", &|test| Some(test.tested.name.clone())),
            ("Commit", &|test| {
                Some(
                    short_id(&test.tested.commit)
                        + if test.edits.is_some() { " + edits" } else { "" },
                )
            }),
            ("Subject", &|test| subject(&test.tested)),
            ("Change", &|test| test.change.map(word)),
            ("Verdict", &|test| Some(open_state(test).map_or(word(test.verdict), word))),
            ("Result", &result),
        ],
    )
    .linked(tests, |test| test.runs.last().map(|path| link_to(path)));
    let has_verdict = |test: &&TestSummary| open_state(test).is_none();
    let count =
        |verdict| tests.iter().filter(has_verdict).filter(|it| it.verdict == verdict).count();
    let open =
        [TestState::Running, TestState::Stopped, TestState::Waiting].map(|state| {
            match tests.iter().filter(|test| test.state == Some(state)).count() {
                0 => String::new(),
                count => format!(", {count} {}", word(state)),
            }
        });
    let mut answer = format!(
        "Against {} (commit {} \"{}\"): {} passed, {} failed, {} undecided{}.",
        base.name,
        short_id(&base.commit),
        privacy::scrub(&base.subject),
        count(Verdict::Pass),
        count(Verdict::Fail),
        count(Verdict::Undecided),
        open.concat()
    );
    for test in tests {
        if let Some(fork) = &test.merge_base {
            let (name, id) = (&test.tested.name, short_id(&fork.commit));
            answer += &format!(" {name} was compared with its merge base, {id}.");
        }
        if let Some(found) = &test.breakdown {
            answer += &format!(" {} {} {}.", test.tested.name, found.verb(), found.occasion);
        }
    }
    let findings = tests.iter().map(|test| (test.tested.name.clone(), findings(test)));
    vec![
        Block::Facts(findings.filter(|(_, text)| !text.is_empty()).collect()),
        Block::Table(table),
        Block::Verdicts(vec![answer]),
    ]
}

/// The state of a test that has yet to end.
fn open_state(test: &TestSummary) -> Option<TestState> {
    test.state.filter(|state| !matches!(state, TestState::Done | TestState::Failed))
}

/// All that was found out about a change besides its figures, with a line for each thing.
fn findings(test: &TestSummary) -> String {
    let mut lines = Vec::new();
    lines.extend(test.edits.iter().map(|file| format!("Its edits, in the test's folder: {file}")));
    lines.extend(test.evidence.clone());
    if let Some(found) = &test.breakdown {
        lines.push(format!("It {} {}: {}", found.verb(), found.occasion, found.detail));
        lines.extend(found.fen.iter().map(|fen| format!("Position: {fen}")));
        lines.extend(found.log.iter().map(|log| format!("Log, in the test's folder: {log}")));
    }
    lines.extend(test.problem.clone());
    privacy::scrub(&lines.join("\n"))
}

fn bisection(found: &BisectSummary) -> Vec<Block> {
    let figure = |estimate: Estimate| match found.by {
        By::Speed => gain_estimate(estimate),
        By::Strength => elo_estimate(estimate),
        By::Signature => format!("{:+} nodes", estimate.value),
    };
    let named = |id: &String| {
        let subject = privacy::scrub(found.subjects.get(id).map_or("", String::as_str));
        format!("{} \"{subject}\"", short_id(id))
    };
    let steps = Table::of(
        &found.steps,
        &[
            ("Step", &|step| Some(word(step.kind))),
            ("From", &|step| Some(short_id(&step.older))),
            ("To", &|step| Some(short_id(&step.newer))),
            ("Change, with any 95% interval", &|step| step.gain.map(figure)),
        ],
    )
    .linked(&found.steps, |step| step.run.as_deref().map(link_to));
    let worse = match found.by {
        By::Speed => "slower",
        By::Strength => "weaker",
        By::Signature => "different in its signature",
    };
    let sentence = |opening: &str, step: Option<&BisectStep>| match step.and_then(|step| step.gain)
    {
        Some(gain) => format!(" {opening} is {}.", figure(gain)),
        None => String::new(),
    };
    let whole = sentence("From end to end the change", found.steps.first());
    let confirmation = found.steps.iter().rfind(|step| step.kind == StepKind::Confirmation);
    let confirmed = sentence("Measured afresh, the step there", confirmation);
    let answer = match (found.conclusion, &found.first_bad) {
        (_, Some(culprit)) => {
            format!("The first commit that is {worse} is {}.{confirmed}", named(culprit))
        }
        (Conclusion::NoLoss, _) => format!(
            "{} was not shown to be {worse} than {}, so there is nothing to bisect.",
            named(&found.bad),
            named(&found.good)
        ),
        (Conclusion::Untestable, _) => format!(
            "The first commit that is {worse} is one of these {}, which cannot be told apart because some do not build or run.{confirmed}",
            found.candidates.len()
        ),
        (Conclusion::Spread, _) => format!(
            "The loss cannot be pinned on one commit. It is spread over these {}, or too faint to place among them.",
            found.candidates.len()
        ),
        _ => "No commit has been found yet.".into(),
    };
    let some = |ids: &[String]| match ids {
        [] => None,
        [first, .., last] if ids.len() > LISTED_CANDIDATES => Some(format!(
            "{} commits from {} to {}; summary.json lists them",
            ids.len(),
            named(first),
            named(last)
        )),
        _ => Some(ids.iter().map(named).collect::<Vec<_>>().join("\n")),
    };
    let mut blocks = Vec::from_iter((!found.steps.is_empty()).then_some(Block::Table(steps)));
    blocks.push(Block::facts([
        ("Passed over", some(&found.skipped)),
        ("Merged by", found.merged_by.as_ref().map(named)),
        ("Candidates", if found.first_bad.is_none() { some(&found.candidates) } else { None }),
    ]));
    blocks.push(Block::Verdicts(vec![answer + &whole]));
    blocks
}

fn trend(points: &[TrendPoint], is_finished: bool) -> Vec<Block> {
    let table = Table::of(
        points,
        &[
            ("Ref", &|point| Some(point.measured.name.clone())),
            ("Subject", &|point| subject(&point.measured)),
            ("Nodes/second", &|point| point.nps.map(|nps| nps.to_string())),
            ("Against the first", &|point| point.speedup.map(gain_estimate)),
            ("Step", &|point| point.step.map(gain_estimate)),
            ("Turns", &|point| point.turns.map(word)),
        ],
    );
    let steps: Vec<String> = points
        .iter()
        .filter_map(|point| Some(format!("{} ({})", point.measured.name, gain(point.step?.value))))
        .collect();
    let answer = match (steps.is_empty(), is_finished) {
        (true, true) => "No commit was shown to differ in speed from the one before.".into(),
        (true, false) => "No step in speed has been found yet.".into(),
        (false, _) => format!("The speed changes at {}.", listed(&steps)),
    };
    let results =
        points.iter().filter_map(|point| Some((point.measured.name.clone(), point.speedup?)));
    vec![
        problems(points.iter().map(|point| (&point.measured, &point.problem))),
        Block::Table(table),
        plots::of_trend("Speed against the first commit", Measure::Speedup, results.collect()),
        Block::Verdicts(vec![answer]),
    ]
}
