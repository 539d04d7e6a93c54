//! `flagfall history`.

use std::fs;

use serde_json::{Value, json};

use crate::repository::Repository;
use crate::sandbox::{Sandbox, assert_warns};

fn titles(sandbox: &Sandbox, flags: &str) -> Value {
    let found = sandbox.flagfall(&format!("history --json {flags}")).ends(0).json();
    found["history"].as_array().unwrap().iter().map(|run| run["title"].clone()).collect()
}

#[test]
fn runs_are_listed_filtered_and_joined_only_with_those_of_their_baseline_and_machine() {
    let sandbox = Sandbox::new();
    sandbox.link_scripted();
    for (title, nps, base) in
        [("one", 110, 100), ("two", 120, 100), ("three", 130, 100), ("four", 140, 50)]
    {
        let engines = format!(
            "--engine 'name=new-{title} args=\"--nps {nps}000\"' --engine 'name=old args=\"--nps {base}000\"'"
        );
        sandbox
            .flagfall(&format!(
                "bench --each cmd=./scripted {engines} --title {title} --out runs/{title}/run"
            ))
            .ends(0);
    }
    let moved =
        sandbox.read("runs/three/run/summary.json").replace("\"cpu\": \"", "\"cpu\": \"Another ");
    sandbox.write("runs/three/run/summary.json", moved);
    fs::remove_file(sandbox.path("runs/two/run/summary.json")).unwrap();
    fs::create_dir(sandbox.path("runs/damaged")).unwrap();
    sandbox.write("runs/damaged/journal.jsonl", "nonsense\n");

    assert_eq!(titles(&sandbox, ""), json!(["one", "two", "three", "four"]));
    assert_eq!(titles(&sandbox, "--engine NEW-T --last 1"), json!(["three"]));
    assert_eq!(
        titles(&sandbox, "runs --title o --since 2001-01-01"),
        json!(["one", "two", "four"])
    );
    assert_eq!(
        [titles(&sandbox, "--until 2001-01-01"), titles(&sandbox, "--unfinished")],
        [json!([]), json!([])]
    );

    let found = sandbox.flagfall("history --json").ends(0).json();
    let [trend] = &found["trends"].as_array().unwrap()[..] else { panic!("{found}") };
    assert_eq!(
        [0, 1, 2].map(|place| trend["results"][place]["engine"].as_str()),
        [Some("new-one"), Some("new-two"), None]
    );
    assert_warns(&found, "different machines");
    assert_warns(&found, "damaged is left out");
    sandbox.flagfall("history").ends(0).prints("Speed against old, over time").prints("+20.00% [");
    sandbox.flagfall("history --format html").ends(0).prints("<svg");
    sandbox.flagfall("history --rounds 3").ends(2).says("add --range or --tags");
}

#[test]
fn a_range_or_its_tags_are_benched_and_the_steps_marked() {
    let repository = Repository::new("");
    let fast = "--nps 120000";
    for (number, args) in (8..).zip(["", "", "broken", fast, fast, fast, "--nps 108000"]) {
        repository.commit(args, &format!("Release {number}"));
        repository.git(&format!("tag v{number}"));
    }
    for flags in ["--tags v*", "--range v8..main"] {
        let summary = repository
            .0
            .flagfall(&format!("history {flags} --rounds 12 --json --require-pass"))
            .ends(3)
            .json();
        let percent = |key: &str| -> Value {
            let points = summary["trend"].as_array().unwrap().iter();
            points
                .map(|point| point[key]["value"].as_f64().map(|gain| (100.0 * gain).round() as i64))
                .collect()
        };
        assert_eq!(percent("speedup"), json!([null, 0, null, 20, 20, 20, 8]));
        assert_eq!(percent("step"), json!([null, null, null, 20, null, null, -10]));
    }
}

#[test]
fn opponents_that_differ_only_in_their_limits_get_a_trend_each() {
    let sandbox = Sandbox::new();
    let engines = "--each cmd=builtin --engine 'name=hero nodes=200' \
                   --engine 'name=weak nodes=150' --engine 'name=strong nodes=250'";
    for run in ["one", "two"] {
        let games = "--tournament gauntlet --games 10 --max-moves 40 --seed 1 --no-agreement";
        sandbox.flagfall(&format!("match {engines} {games} --out runs/{run}")).ends(0);
    }
    let found = sandbox.flagfall("history --json").ends(0).json();
    let trends = found["trends"].as_array().unwrap().iter();
    assert_eq!(Vec::from_iter(trends.map(|trend| &trend["baseline"])), ["weak", "strong"]);
}
