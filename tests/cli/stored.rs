//! Run folders of every released format keep opening, with the results that they had.

use std::fs;

use serde_json::Value;

use crate::sandbox::{Sandbox, in_project};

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

fn stored(kind: &str) -> (Sandbox, Value) {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.path("run")).unwrap();
    for name in ["journal.jsonl", "experiment.toml", "summary.json"] {
        fs::copy(
            in_project(&format!("tests/fixtures/format-1/{kind}/{name}")),
            sandbox.path(&format!("run/{name}")),
        )
        .unwrap();
    }
    let summary = serde_json::from_str(&sandbox.read("run/summary.json")).unwrap();
    (sandbox, summary)
}

#[test]
fn report_and_resume_open_a_run_of_each_kind() {
    for kind in [
        "bench",
        "match",
        "tune-speed",
        "tune-strength",
        "worth",
        "knockout",
        "fastchess",
        "cluster",
    ] {
        let (sandbox, summary) = stored(kind);
        for command in ["report", "resume"] {
            assert_holds(
                &sandbox.flagfall(&format!("{command} run --json")).ends(0).json(),
                &summary,
                kind,
            );
        }
    }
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
