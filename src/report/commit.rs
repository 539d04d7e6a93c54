//! The few plain lines about a test that go into a commit's message.
//!
//! The first line is the verdict and the last is `Bench: N`. Every line begins with a label of ours
//! or with spaces, so git takes none of them for a comment.

use anyhow::{Context, Result, bail, ensure};

use super::figures::{Quoted, clock_scale, rounded, word};
use crate::chess::Reason;
use crate::experiment::ClockScale;
use crate::privacy;
use crate::state::RunState;
use crate::stats::{SpeedVerdict, SprtVerdict};
use crate::summary::series::{
    Change, Estimate, NamedCommit, SeriesSummary, StageSummary, TestSummary, Verdict, short_id,
};
use crate::summary::{PairingSummary, SprtSummary, Summary};
use crate::text::{clipped, counted, joined};

const COLUMNS: usize = 72;

/// A problem may hold a whole compiler's log.
const PROBLEM_CHARS: usize = 200;

/// Why `--format commit` is refused for anything else.
pub const COMMIT_FORMAT_NEEDS: &str = "--format commit is for one folder of `test`, or of a `match` or \
                                       `bench` of at most two engines; use another format";

/// The lines for each change of a test. Several changes get a line that counts their passes first.
pub fn commit_lines_of_test(summary: &SeriesSummary) -> Result<String> {
    let base = summary.base.as_ref().context(COMMIT_FORMAT_NEEDS)?;
    let mut lines = Vec::new();
    let changes = summary.tests.len();
    if changes > 1 {
        let others = summary.tests.iter().filter(|test| test.verdict != Verdict::Pass).count();
        lines.push(match others {
            0 => format!("Passed: all {changes} changes"),
            _ => format!("Not passed: {others} of {changes} changes"),
        });
    }
    // Changes are tested in turn, so all those before the last one that was begun have ended.
    let has_begun = |test: &TestSummary| test.change.is_some() || !test.runs.is_empty();
    let latest = summary.tests.iter().rposition(has_begun).unwrap_or(0);
    for (index, test) in summary.tests.iter().enumerate() {
        if changes > 1 {
            lines.push(String::new());
        }
        lines.extend(of_change(test, base, summary.finished || index < latest));
    }
    Ok(wrapped(&lines))
}

fn of_change(test: &TestSummary, base: &NamedCommit, has_ended: bool) -> Vec<String> {
    let breakdown = test.breakdown.as_ref().map(|found| found.reason);
    let breakdown = breakdown.or(test.stages.iter().find_map(|stage| stage.breakdown));
    let verdict = match (test.verdict, breakdown.map(Reason::verb)) {
        (Verdict::Pass, None) => passed(test.stages.iter().flat_map(|stage| &stage.result)),
        (Verdict::Pass, Some(verb)) => format!("It {verb}, though it passed the SPRT"),
        (Verdict::Fail, None) => "Failed".into(),
        (Verdict::Fail, Some(verb)) => format!("Failed, and {verb}"),
        (Verdict::Undecided, verb) => {
            let state =
                if has_ended && test.problem.is_none() { "Undecided" } else { "Unfinished" };
            verb.map_or(state.into(), |verb| format!("{state}, and {verb}"))
        }
    };
    let base = test.merge_base.as_ref().unwrap_or(base);
    let mut lines = vec![format!(
        "{verdict}: {} against {} ({})",
        test.tested.name,
        base.name,
        short_id(&base.commit)
    )];
    if let Some(problem) = &test.problem {
        lines.push(format!("Problem: {}", clipped(&privacy::scrub(problem), PROBLEM_CHARS)));
    }
    if let Some(found) = &test.breakdown {
        lines.push(format!("It {} {}.", found.verb(), found.occasion));
    }
    if test.stages.is_empty() {
        lines.extend(test.change.and_then(shortcut));
        lines.extend(test.speedup.map(speed));
        lines.extend(test.evidence.as_deref().map(privacy::scrub));
    }
    for (stage, number) in test.stages.iter().zip(1..) {
        lines.push(String::new());
        lines.extend(of_stage(stage, number));
    }
    lines.extend(bench(test.signature));
    lines
}

fn shortcut(change: Change) -> Option<String> {
    match change {
        Change::Identical => Some("Change: identical, so nothing was measured".into()),
        Change::SpeedOnly => Some("Change: speed-only, so no SPRT was played".into()),
        Change::Functional => None,
    }
}

fn of_stage(stage: &StageSummary, number: usize) -> Vec<String> {
    let options = stage.options.iter().map(|(name, value)| (&**name, &**value));
    let conditions = conditions(&stage.time_control, options);
    let mut lines = vec![format!("Stage {number} ({}): {conditions}", word(stage.verdict))];
    lines.extend(stage.clock_scale.map(clock));
    lines.extend(stage.result.iter().flat_map(games));
    lines
}

/// The lines for a match of two engines, or a bench of one or two.
pub fn commit_lines_of_run(state: &RunState) -> Result<String> {
    let experiment = &state.experiment;
    ensure!(
        experiment.engines.len() <= 2 && experiment.tune.is_none() && experiment.worth.is_none(),
        COMMIT_FORMAT_NEEDS
    );
    ensure!(experiment.games.is_some() || experiment.bench.is_some(), COMMIT_FORMAT_NEEDS);
    ensure!(
        experiment.games.is_none() || experiment.extends.is_none(),
        "this run adds games to another, and --format commit tells of one run alone; use another format"
    );
    if experiment.games.is_none() && state.workers.has_measured() {
        bail!("a cluster's bench has a speed-up for each worker; use another format");
    }
    // Games are told from the first engine's side, and a bench from the side of the baseline's rival.
    let last = experiment.engines.len() - 1;
    let tested =
        experiment.games.as_ref().map_or(last - experiment.baseline, |it| it.pairings[0][0]);
    let (engine, summary) = (&experiment.engines[tested], Summary::of(state));

    let mut names = engine.spec.name.clone();
    if last > 0 {
        names += &format!(" against {}", experiment.name(last - tested));
    }
    let mut lines = vec![format!("{}: {names}", verdict_of_run(state, &summary, tested))];
    let mut signature = None;
    if let Some(found) = &summary.bench {
        let own = &found.engines[tested];
        lines.extend(match (own.gain(), own.nps) {
            (Some(gain), _) => Some(speed(gain)),
            (None, Some(nps)) if last == 0 => Some(format!("Speed: {nps} NPS")),
            _ => None,
        });
        if engine.spec.options.iter().next().is_none() {
            signature = found.plain_bench_nodes(tested);
        }
    }
    if let Some(result) = &summary.head_to_head {
        let mut each: Vec<String> = [engine, &experiment.engines[last - tested]]
            .into_iter()
            .map(|engine| conditions(&engine.describe(engine.limits), engine.spec.options.iter()))
            .collect();
        each.dedup();
        lines.push(format!("TC: {}", each.join(" against ")));
        lines.extend(experiment.clock_scale().map(clock));
        lines.extend(games(result));
    }
    lines.extend(bench(signature));
    Ok(wrapped(&lines))
}

fn verdict_of_run(state: &RunState, summary: &Summary, tested: usize) -> String {
    if let Some(own) =
        state.games.as_ref().and_then(|games| games.breakdowns.of_first(games.plan.pairings[0]))
    {
        let verb = own.first.1.ending.reason.verb();
        return format!("It {verb} in {}", counted(own.games, "game"));
    }
    if !state.is_finished() {
        return "Unfinished".into();
    }
    let speed = summary.bench.as_ref().and_then(|bench| bench.engines[tested].verdict);
    match (&summary.head_to_head, speed) {
        (Some(result), _) => match result.sprt.map(|sprt| sprt.verdict) {
            None => "Measured, with no SPRT".into(),
            Some(_) if state.has_passed() => passed([result]),
            Some(SprtVerdict::H0) => "Failed".into(),
            Some(_) => "Undecided".into(),
        },
        (None, None) => "Measured".into(),
        (None, Some(_)) if state.has_passed() => "Passed on speed".into(),
        (None, Some(SpeedVerdict::Undecided)) => "Undecided".into(),
        (None, Some(SpeedVerdict::Slower)) => "Failed, since it is slower".into(),
        (None, Some(_)) => "Failed, since it computes something else".into(),
    }
}

/// A pass does not hide the games that the tested engine forfeited on the way.
fn passed<'a>(results: impl IntoIterator<Item = &'a PairingSummary>) -> String {
    let observed = results.into_iter().flat_map(|result| &result.observed);
    match observed.map(|observed| observed.forfeits[0]).sum() {
        0 => "Passed".into(),
        forfeits => format!("Forfeited {}, but passed", counted(forfeits, "game")),
    }
}

/// `10+0.1, Threads=1, Hash=16`
fn conditions<'a>(limits: &str, options: impl Iterator<Item = (&'a str, &'a str)>) -> String {
    let options: Vec<_> = options.collect();
    let option = |wanted: &str| {
        let (_, value) = options.iter().find(|(name, _)| name.eq_ignore_ascii_case(wanted))?;
        Some(format!("{wanted}={value}"))
    };
    joined([Some(limits.into()), option("Threads"), option("Hash")].into_iter().flatten(), ", ")
}

fn clock(scale: ClockScale) -> String {
    format!("Clock: {}", clock_scale(scale))
}

fn speed(gain: Estimate) -> String {
    let gain = Quoted::gain(gain);
    format!("Speed: {} ({})", gain.value, gain.interval())
}

fn games(result: &PairingSummary) -> Vec<String> {
    let elo = result.quoted_elo().map(Quoted::elo);
    let elo = elo.map_or("undefined".into(), |elo| format!("{} ({})", elo.value, elo.interval()));
    let mut lines = vec![format!("Elo: {elo}")];
    if let Some(SprtSummary { test, llr, lower, upper, .. }) = result.sprt {
        lines.push(format!("SPRT: [{}, {}] {} Elo", test.elo0, test.elo1, test.model));
        lines.push(format!("LLR: {:.2} [{lower:.2}, {upper:.2}]", rounded(llr, 2)));
    }
    lines.push(match (result.wins, result.draws, result.losses) {
        (Some(wins), Some(draws), Some(losses)) => {
            format!("Games: {} W: {wins} D: {draws} L: {losses}", result.games)
        }
        _ => format!("Games: {}", result.games),
    });
    lines.extend(result.pentanomial.map(|pairs| format!("Ptnml(0-2): {pairs}")));
    let [own, others] = result.observed.as_ref().map_or([0; 2], |observed| observed.forfeits);
    if own + others > 0 {
        lines.push(format!("Forfeits: {own}, and {others} by its opponent"));
    }
    lines
}

fn bench(signature: Option<u64>) -> Vec<String> {
    signature.map(|nodes| vec![String::new(), format!("Bench: {nodes}")]).unwrap_or_default()
}

fn wrapped(lines: &[String]) -> String {
    let options = textwrap::Options::new(COLUMNS).subsequent_indent("  ");
    let fill =
        |line: &String| textwrap::fill(&line.replace(char::is_control, " "), &options) + "\n";
    lines.iter().map(fill).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_makes_a_line_too_long_or_a_comment() {
        let text = wrapped(&[format!("Passed: {} #12\n# x {}", "a".repeat(62), "#".repeat(200))]);
        assert_eq!(text.matches('#').count(), 202);
        assert!(text.lines().all(|line| line.len() <= COLUMNS && !line.starts_with('#')), "{text}");
    }
}
