//! Run folders of every released format keep opening, with the results that they had, and go on
//! as they would have.

use std::fs;
use std::path::Path;
use std::process::Stdio;
use std::sync::LazyLock;

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::sandbox::{FLAGFALL, Game, Ran, Sandbox, eventually, in_project, scripted};

/// Later releases may add keys, and word a warning otherwise.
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

/// The names of the stored runs.
pub fn runs() -> Vec<String> {
    let folders = fs::read_dir(in_project("tests/fixtures/format-1")).unwrap();
    let mut names: Vec<String> =
        folders.map(|folder| folder.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// A copy of a stored run as `run`, and the summary that it was stored with.
pub fn stored(name: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("run")).unwrap();
    for file in ["journal.jsonl", "experiment.toml", "summary.json"] {
        fs::copy(
            in_project(&format!("tests/fixtures/format-1/{name}/{file}")),
            sandbox.path(&format!("run/{file}")),
        )
        .unwrap();
    }
    let summary = serde_json::from_str(&sandbox.read("run/summary.json")).unwrap();
    (sandbox, summary)
}

/// A copy that can go on. `resume` refuses an engine whose binary has changed, and both engines
/// have been built anew, so the copy names the present binaries and the folder that they are in.
fn resumable(name: &str) -> Sandbox {
    fn sha256(path: impl AsRef<Path>) -> String {
        Sha256::digest(fs::read(path).unwrap()).iter().map(|byte| format!("{byte:02x}")).collect()
    }
    static BUILTIN: LazyLock<String> = LazyLock::new(|| sha256(FLAGFALL));
    static SCRIPTED: LazyLock<String> = LazyLock::new(|| sha256(scripted()));

    let (sandbox, summary) = stored(name);
    sandbox.link_scripted();
    let engine = &summary["engines"][0];
    let present = if engine["kind"] == "builtin" { &BUILTIN } else { &SCRIPTED };
    for file in ["run/journal.jsonl", "run/experiment.toml"] {
        let text = sandbox
            .read(file)
            .replace("/tmp/stored", ".")
            .replace(engine["binary_sha256"].as_str().unwrap(), present)
            .replace("sparring 0.1.0", concat!("sparring ", env!("CARGO_PKG_VERSION")));
        sandbox.write(file, text);
    }
    sandbox
}

/// The journal's whole lines.
fn events(sandbox: &Sandbox) -> Vec<Value> {
    let journal = sandbox.read("run/journal.jsonl");
    let whole = journal.split_inclusive('\n').filter(|line| line.ends_with('\n'));
    whole.map(|line| serde_json::from_str(line).unwrap()).collect()
}

/// Takes out, at any depth, the keys whose values depend on the clock or on the build.
fn forget_circumstances(value: &mut Value) {
    const KEYS: &str = "binary_sha256 version started elapsed_ms latency nps nps_ratios move_ms \
                        harness_mean_us harness_longest_us";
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
    let (then, mut summary) = stored(&format!("{name}-resumed"));
    let reached = now.flagfall("resume run --json").ends(0).says("Loading").json();
    assert_holds(&tune_steps(&now), &tune_steps(&then), "the search");

    // This only writes the PGN.
    then.flagfall("resume run").ends(0);
    let games = |run: &Sandbox| run.games("run").iter().map(Game::essence).collect::<Vec<_>>();
    assert_eq!(games(&now), games(&then));

    forget_circumstances(&mut summary);
    assert_holds(&reached, &summary, name);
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

/// Speeds never repeat, so a run cannot be followed to its end. Instead `NAME-resumed` is cut off
/// before its measurements, one in `stride` of them, and must then take the one that was cut off.
#[track_caller]
fn assert_measures_what_it_did(name: &str, stride: usize) {
    let name = format!("{name}-resumed");
    let whole = events(&stored(&name).0);
    let cuts = whole.iter().enumerate().filter_map(|(line, event)| Some((line, measured(event)?)));
    let cuts: Vec<_> = cuts.step_by(stride).collect();
    assert!(cuts.len() >= 10);
    for (kept, expected) in cuts {
        let sandbox = resumable(&name);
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
    for name in runs() {
        let (sandbox, summary) = stored(&name);
        assert_holds(&sandbox.flagfall("report run --json").ends(0).json(), &summary, &name);
        if summary["finished"] == true {
            assert_holds(&sandbox.flagfall("resume run --json").ends(0).json(), &summary, &name);
        }
    }
}

#[test]
fn a_round_robin_with_games_in_parallel_resumes_to_the_same_end() {
    assert_resumes_as_it_did("round-robin");
}

#[test]
fn a_stored_pyramid_still_stops_on_the_first_engines_test_against_the_field() {
    assert_resumes_as_it_did("pyramid-sprt");
}

#[test]
fn a_stored_knockout_still_stops_on_the_first_engines_test_against_the_field() {
    assert_resumes_as_it_did("knockout-sprt");
}

#[test]
fn a_race_by_games_resumes_to_the_same_pick() {
    assert_resumes_as_it_did("games-race");
}

#[test]
fn spsa_resumes_to_the_same_values() {
    assert_resumes_as_it_did("spsa");
}

#[test]
fn a_race_for_speed_resumes_with_the_measurement_that_came_next() {
    assert_measures_what_it_did("speed-race", 23);
}

#[test]
fn a_bench_resumes_with_the_round_that_came_next() {
    assert_measures_what_it_did("bench", 1);
}

#[test]
fn an_unfinished_match_is_played_to_its_end_from_the_same_openings() {
    let (sandbox, _) = stored("match");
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
