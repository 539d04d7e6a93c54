//! Run folders of every released format keep opening with the results that they had, and resume
//! as they would have under the release that wrote them. A run is named here by its path within
//! `tests/fixtures`, such as `format-1/match`.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::LazyLock;

use serde_json::Value;
use sha2::{Digest, Sha256};
use walkdir::WalkDir;

use crate::sandbox::{FLAGFALL, Game, Ran, Sandbox, eventually, in_project, scripted};

/// Asserts that `now` has all that `then` had. Later releases may add keys, and reword warnings.
#[track_caller]
fn assert_holds(now: &Value, then: &Value, place: &str) {
    match (now, then) {
        (_, Value::Object(fields)) => {
            let kept = fields.iter().filter(|(key, _)| *key != "warnings");
            kept.for_each(|(key, value)| assert_holds(&now[key], value, &format!("{place}.{key}")));
        }
        (Value::Array(items), Value::Array(earlier)) if items.len() == earlier.len() => {
            items
                .iter()
                .zip(earlier)
                .for_each(|(item, earlier)| assert_holds(item, earlier, place));
        }
        (Value::Number(a), Value::Number(b)) => {
            let [a, b] = [a, b].map(|number| number.as_f64().unwrap());
            assert!((a - b).abs() <= 1e-6 * b.abs().max(1.0), "{place}: {a} was {b}");
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

/// The stored runs within this folder of `tests/fixtures`, at any depth.
pub fn runs(folder: &str) -> Vec<String> {
    let fixtures = in_project("tests/fixtures");
    let files = WalkDir::new(format!("{fixtures}/{folder}")).sort_by_file_name().into_iter();
    let journals = files.map(Result::unwrap).filter(|file| file.file_name() == "journal.jsonl");
    let names: Vec<String> = journals
        .map(|journal| {
            let run = journal.path().parent().unwrap().strip_prefix(&fixtures).unwrap();
            run.to_str().unwrap().replace('\\', "/")
        })
        .collect();
    assert!(!names.is_empty(), "{folder} has no runs");
    names
}

/// Copies a stored run or series into the sandbox as `run`, passing each file through `edit`.
fn copy(name: &str, sandbox: &Sandbox, edit: impl Fn(String) -> String) {
    let folder = in_project(&format!("tests/fixtures/{name}"));
    for entry in WalkDir::new(&folder).into_iter().map(Result::unwrap) {
        let copy = sandbox.path("run").join(entry.path().strip_prefix(&folder).unwrap());
        if entry.file_type().is_dir() {
            fs::create_dir(copy).unwrap();
        } else {
            fs::write(copy, edit(fs::read_to_string(entry.path()).unwrap())).unwrap();
        }
    }
}

fn summary_of(name: &str) -> Value {
    let json = fs::read(in_project(&format!("tests/fixtures/{name}/summary.json"))).unwrap();
    serde_json::from_slice(&json).unwrap()
}

/// A sandbox with an exact copy of a stored run as `run`.
pub fn stored(name: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    copy(name, &sandbox, |text| text);
    sandbox
}

/// Replaces the folder in which a run was written by the current one.
fn moved_here(text: String) -> String {
    text.replace("/tmp/stored-2", ".").replace("/tmp/stored", ".")
}

/// A copy that can be resumed. `resume` refuses an engine whose binary has changed, and both engines
/// have been built anew, so the copy names the present binaries and the folder that they are in.
fn resumable(name: &str) -> Sandbox {
    fn sha256(path: impl AsRef<Path>) -> String {
        Sha256::digest(fs::read(path).unwrap()).iter().map(|byte| format!("{byte:02x}")).collect()
    }
    static BUILTIN: LazyLock<String> = LazyLock::new(|| sha256(FLAGFALL));
    static SCRIPTED: LazyLock<String> = LazyLock::new(|| sha256(scripted()));

    let sandbox = Sandbox::new();
    sandbox.link_scripted();
    let engine = &summary_of(name)["engines"][0];
    let present = if engine["kind"] == "builtin" { &BUILTIN } else { &SCRIPTED };
    copy(name, &sandbox, |text| {
        moved_here(text)
            .replace(engine["binary_sha256"].as_str().unwrap(), present)
            .replace("sparring 0.1.0", concat!("sparring ", env!("CARGO_PKG_VERSION")))
    });
    sandbox
}

/// The journal's whole lines.
fn events(sandbox: &Sandbox) -> Vec<Value> {
    let journal = sandbox.read("run/journal.jsonl");
    let whole = journal.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Takes out, at any depth, the keys whose values depend on the clock, the machine or the build.
fn forget_circumstances(value: &mut Value) {
    const KEYS: &str = "binary_sha256 version started elapsed_ms latency nps nps_ratios move_ms \
                        harness_mean_us harness_longest_us cpu_ms peak_memory_bytes nodes_per_joule \
                        instructions_per_node cycles_per_node cache_misses_per_node";
    match value {
        Value::Object(fields) => {
            fields.retain(|key, _| !KEYS.split(' ').any(|varying| varying == key));
            fields.values_mut().for_each(forget_circumstances);
        }
        Value::Array(items) => items.iter_mut().for_each(forget_circumstances),
        _ => {}
    }
}

/// The steps of a tune by games, with their moves but no times.
fn tune_steps(sandbox: &Sandbox) -> Value {
    let steps = events(sandbox).into_iter().filter_map(|event| event.get("tune").cloned());
    let mut steps: Vec<Value> = steps.collect();
    for step in &mut steps {
        let games = step.pointer_mut("/step/pair/games").and_then(Value::as_array_mut);
        for game in games.into_iter().flatten() {
            for played in game["moves"].as_array_mut().unwrap() {
                // The time. The scripted engine's NPS stays, since it shows SPSA's `Slowdown`.
                played[1] = Value::Null;
            }
        }
        forget_circumstances(step);
    }
    steps.into()
}

/// Resumes `NAME-stopped`, and compares the end with `NAME-resumed`, which is what the release
/// that began the run made of it.
#[track_caller]
fn assert_resumes_as_it_did(name: &str) {
    let now = resumable(&format!("{name}-stopped"));
    let name = format!("{name}-resumed");
    let (then, mut summary) = (stored(&name), summary_of(&name));
    let before = now.read("run/journal.jsonl");
    let reached = now.flagfall("resume run --json").ends(0).says("Loading").json();
    assert!(now.read("run/journal.jsonl").starts_with(&before), "{name} has lost an event");
    assert_holds(&tune_steps(&now), &tune_steps(&then), "the search");

    // This only writes the PGN.
    then.flagfall("resume run").ends(0);
    let games = |run: &Sandbox| run.games("run").iter().map(Game::essence).collect::<Vec<_>>();
    assert_eq!(games(&now), games(&then));

    forget_circumstances(&mut summary);
    assert_holds(&reached, &summary, &name);
}

/// Who ran in a step of a race or a round of a bench, in order. Other events measure nothing.
fn measured(event: &Value) -> Option<String> {
    if let Some(candidate) = event.pointer("/tune/step/sample/candidate") {
        return Some(format!("candidate {candidate}"));
    }
    let samples = event.pointer("/bench_round/samples")?.as_array()?;
    let engines: Vec<String> = samples.iter().map(|sample| sample["engine"].to_string()).collect();
    Some(format!("engines {}", engines.join(" ")))
}

/// Real speeds never repeat, so such a run cannot be followed to its end. Instead its journal is
/// cut off before every `stride`th measurement, and the resumed run must take that one next.
#[track_caller]
fn assert_measures_what_it_did(name: &str, stride: usize) {
    let whole = events(&stored(name));
    let cuts = whole.iter().enumerate().filter_map(|(line, event)| Some((line, measured(event)?)));
    let cuts: Vec<_> = cuts.step_by(stride).collect();
    assert!(cuts.len() >= 8, "{name} has too few measurements to show their order");
    for (kept, expected) in cuts {
        let sandbox = resumable(name);
        let journal = sandbox.read("run/journal.jsonl");
        let prefix: String = journal.split_inclusive('\n').take(kept).collect();
        sandbox.write("run/journal.jsonl", prefix);

        let mut command = sandbox.command("resume run");
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let next = || events(&sandbox)[kept..].iter().find_map(measured);
        eventually("a measurement", || child.try_wait().unwrap().is_some() || next().is_some());
        child.kill().unwrap();
        let ran = Ran::from(child.wait_with_output().unwrap());
        assert_eq!(next(), Some(expected), "{name} after line {kept}:\n{}", ran.stderr);
    }
}

#[test]
fn every_stored_run_opens_with_the_summary_that_it_had() {
    for name in [runs("format-1"), runs("format-2")].concat() {
        let (sandbox, summary) = (stored(&name), summary_of(&name));
        assert_holds(&sandbox.flagfall("report run --json").ends(0).json(), &summary, &name);
        if summary["finished"] == true {
            assert_holds(&sandbox.flagfall("resume run --json").ends(0).json(), &summary, &name);
        }
    }
}

#[test]
fn a_round_robin_with_games_in_parallel_resumes_to_the_same_end() {
    assert_resumes_as_it_did("format-1/round-robin");
    assert_resumes_as_it_did("format-2/round-robin");
}

#[test]
fn a_stored_pyramid_still_stops_on_the_first_engines_test_against_the_field() {
    assert_resumes_as_it_did("format-1/pyramid-sprt");
}

#[test]
fn a_stored_knockout_still_stops_on_the_first_engines_test_against_the_field() {
    assert_resumes_as_it_did("format-1/knockout-sprt");
}

#[test]
fn a_race_by_games_resumes_to_the_same_pick() {
    assert_resumes_as_it_did("format-1/games-race");
    assert_resumes_as_it_did("format-2/games-race");
}

#[test]
fn spsa_resumes_to_the_same_values() {
    assert_resumes_as_it_did("format-1/spsa");
    assert_resumes_as_it_did("format-2/spsa");
}

#[test]
fn a_race_for_speed_resumes_with_the_measurement_that_came_next() {
    assert_measures_what_it_did("format-1/speed-race-resumed", 23);
}

#[test]
fn a_bench_resumes_with_the_round_that_came_next() {
    assert_measures_what_it_did("format-1/bench-resumed", 1);
    assert_measures_what_it_did("format-2/builtin-bench", 1);
}

#[test]
fn an_unfinished_match_is_played_to_its_end_from_the_same_openings() {
    let sandbox = stored("format-1/match");
    sandbox.flagfall("resume run").ends(0);
    let openings = || sandbox.games("run").iter().map(|game| game.opening()).collect::<Vec<_>>();
    let (whole, journal) = (openings(), sandbox.read("run/journal.jsonl"));
    // The built-in engine is this very program, so the record of its binary cannot still hold.
    let lines: Vec<&str> =
        journal.lines().filter(|line| !line.starts_with("{\"engines\"")).collect();
    sandbox.write("run/journal.jsonl", lines[..lines.len() - 3].join("\n") + "\n");
    sandbox.flagfall("resume run").ends(0).says("Loading");
    assert_eq!(openings(), whole);
}

#[test]
fn an_agreement_resumes_to_the_same_verdicts() {
    assert_resumes_as_it_did("format-2/agreement");
    assert_resumes_as_it_did("format-2/trees");
}

#[test]
fn a_bench_by_either_method_resumes_to_the_same_speeds() {
    assert_resumes_as_it_did("format-2/native-bench");
    assert_resumes_as_it_did("format-2/uci-bench");
    assert_resumes_as_it_did("format-2/lc0-benchmark");
}

#[test]
fn a_run_of_lc0_resumes_through_its_bench_and_its_games() {
    assert_resumes_as_it_did("format-2/lc0");
}

#[test]
fn a_race_of_lc0s_settings_resumes_to_the_same_pick() {
    assert_resumes_as_it_did("format-2/speed-race");
}

#[test]
fn an_sprt_with_forfeits_resumes_to_the_same_verdict() {
    assert_resumes_as_it_did("format-2/sprt");
}

#[test]
fn a_knockout_resumes_with_a_test_for_each_tie() {
    assert_resumes_as_it_did("format-2/knockout-sprt");
}

/// Checks the report of a stored series, then resumes it in the repository that it was made in.
/// It must keep every event, and end with the runs and the summary of `NAME-resumed`.
#[cfg(unix)]
#[track_caller]
fn assert_series_resumes_as_it_did(name: &str) {
    let folder = |state: &str| format!("format-2/series/{name}-{state}");
    for series in ["stopped", "resumed"].map(folder) {
        let report = stored(&series).flagfall("report run --json").ends(0).json();
        assert_holds(&report, &summary_of(&series), &series);

        let sandbox = Sandbox::new();
        copy(&series, &sandbox, moved_here);
        let commits = fs::read(in_project("tests/fixtures/format-2/series/repository.txt"));
        sandbox.write("commits", commits.unwrap());
        sandbox.shell("git init -q -b main && git fast-import --quiet < commits").ends(0);
        let journal =
            |run: &String| sandbox.read(&(run.replace(&series, "run") + "/journal.jsonl"));
        let begun = runs(&series);
        let before: Vec<String> = begun.iter().map(journal).collect();

        let reached = sandbox.shell(r#"SCRIPTED="$1" "$0" resume run --json"#).ends(0).json();
        assert_holds(&reached, &summary_of(&folder("resumed")), &series);
        for (run, before) in begun.iter().zip(before) {
            assert!(journal(run).starts_with(&before), "{run} has lost an event");
        }
        for run in runs(&folder("resumed")) {
            let copy = run.replace(&folder("resumed"), "run");
            let mut summary = summary_of(&run);
            forget_circumstances(&mut summary);
            let reached = sandbox.flagfall(&format!("report {copy} --json")).ends(0).json();
            for stage in ["agreement", "bench", "match"] {
                assert_holds(&reached[stage], &summary[stage], &run);
            }
        }
    }
}

#[cfg(unix)]
#[test]
fn a_test_of_several_branches_resumes_to_the_same_verdicts() {
    assert_series_resumes_as_it_did("test");
}

#[cfg(unix)]
#[test]
fn a_bisection_resumes_to_the_same_commit() {
    assert_series_resumes_as_it_did("bisect");
}

#[cfg(unix)]
#[test]
fn the_history_of_a_range_resumes_to_the_same_steps() {
    assert_series_resumes_as_it_did("range");
}
