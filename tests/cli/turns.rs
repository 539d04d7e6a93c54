//! How the engines of a bench take turns. The scripted engine computes for a set CPU time here, so
//! its speed in slices is known however busy the machine is. No test relies on a speed by the clock.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_warns, engine, eventually, finish, scripted};

/// Engines `a` and `b` with these arguments, logging to one file, and these keys of `[bench]`.
fn two(a: &str, b: &str, keys: &str) -> Sandbox {
    let engines = engine("a", a) + &engine("b", b).replace("b.log", "a.log");
    Sandbox::with(&format!("agreement.enabled = false\n{engines}[bench]\n{keys}"))
}

#[track_caller]
fn assert_near(figure: &Value, expected: f64, tolerance: f64) {
    assert!((figure.as_f64().unwrap() - expected).abs() < tolerance, "{figure} for {expected}");
}

/// The process that was sent each timed search, in order.
fn searchers(sandbox: &Sandbox) -> Vec<String> {
    let log = sandbox.read("a.log");
    let lines = log.lines().filter_map(|line| line.strip_suffix(" go movetime 80"));
    lines.map(str::to_owned).collect()
}

#[test]
fn engines_that_only_compute_take_turns_in_slices_which_leave_start_up_and_pauses_out() {
    for quirk in ["", "--burn-first 600"] {
        let sandbox = two(&format!("--burn 400 {quirk}"), "--burn 500", "rounds = 3");
        let bench = &sandbox.run()["bench"];
        assert_eq!([&bench["method"], &bench["turns"]], ["native", "slice"], "{bench}");
        assert_near(&bench["engines"][0]["speedup"], 0.25, 0.1);
        assert_near(&bench["engines"][1]["nps"], 200_000.0, 20_000.0);
        sandbox.flagfall("report out").ends(0).prints("in slices on one core");
    }
}

#[test]
fn long_searches_that_only_compute_take_turns_in_slices_unless_positions_are_asked_for() {
    let keys = "method = 'uci'\npositions = 2\nrounds = 3";
    let sandbox = two("--burn 6400", "--burn 8000", keys);
    let bench = &sandbox.run()["bench"];
    assert_eq!(bench["turns"], "slice");
    assert_near(&bench["engines"][0]["speedup"], 0.25, 0.15);
    let asked = sandbox.flagfall("bench x.toml --turns position --rounds 1 --json").ends(0).json();
    assert_eq!(asked["bench"]["turns"], "position");
}

#[test]
fn an_engine_that_sleeps_or_has_a_second_thread_is_timed_by_the_clock() {
    for (quirk, why) in [("--nap", "a sleeps or waits"), ("--helper", "a searches with several")] {
        let a = format!("--burn 240 {quirk}");
        let bench = &two(&a, "--burn 240", "rounds = 1").run()["bench"];
        assert_eq!([&bench["method"], &bench["turns"]], ["uci", "position"]);
        assert!(bench["why_no_finer_turns"].as_str().unwrap().starts_with(why), "{bench}");

        let summary = two(&a, "--burn 240", "rounds = 1\nturns = 'slice'\nmethod = 'native'").run();
        assert_eq!(summary["bench"]["turns"], "run");
        assert_warns(&summary, &format!("by run and not as asked, since {why}"));
    }
}

#[test]
fn a_script_around_an_engine_is_timed_by_the_clock() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "around",
        format!("#!/bin/sh\n'{}' --burn 240 \"$@\"\nexit $?\n", scripted().display()),
    );
    std::fs::set_permissions(sandbox.path("around"), PermissionsExt::from_mode(0o755)).unwrap();
    let engines = format!("[[engine]]\ncmd = './around'\n{}", engine("b", "--burn 240"));
    sandbox.write("x.toml", format!("agreement.enabled = false\n{engines}[bench]\nrounds = 1"));
    let summary = sandbox.run();
    assert_eq!(summary["bench"]["turns"], "position");
    assert_warns(
        &summary,
        "around leaves work to another process, so speed is measured by the `uci`",
    );
}

#[test]
fn a_speed_that_took_no_time_is_believed_and_not_replaced_by_cpu_time() {
    let bench = &two("--nps 125000", "", "").run()["bench"];
    assert_eq!([&bench["method"], &bench["turns"]], ["native", "run"]);
    assert_eq!(bench["engines"][0]["nps"], 125_000);
}

#[test]
fn turns_that_the_other_keys_rule_out_are_refused() {
    for (flags, fix) in [
        ("--turns position --method native", "need the `uci` method; remove `method` or `turns`"),
        ("--turns slice --method backendbench", "remove `method` or `turns`"),
        ("--turns slice --method native --movetime 100", "remove `movetime` or `turns`"),
    ] {
        two("", "", "").flagfall(&format!("bench x.toml {flags}")).ends(2).says(fix);
    }
}

#[test]
fn by_position_the_engines_alternate_and_get_fresh_processes() {
    let sandbox = two("--nps 125000", "", "turns = 'position'\npositions = 4\nrounds = 7");
    let bench = &sandbox.run()["bench"];
    assert_eq!([&bench["turns"], &bench["engines"][0]["verdict"]], ["position", "faster"]);
    let searchers = searchers(&sandbox);
    assert_eq!(searchers.len(), 2 * 4 * (1 + 7));
    for round in searchers[8..].chunks(8) {
        let pattern: Vec<bool> = round.iter().map(|process| *process == round[0]).collect();
        assert_eq!(pattern, [true, false, false, true, true, false, false, true]);
    }
    assert!(searchers[8..].iter().collect::<HashSet<_>>().len() >= 2 * 3);
    assert!(!searchers[..8].iter().any(|warm_up| searchers[8..].contains(warm_up)));
}

#[test]
fn engines_that_do_not_all_fit_on_a_card_are_compared_in_groups_or_one_by_one() {
    for (seats, asked, used) in [(2, "auto", "position"), (1, "auto", "run"), (2, "run", "run")] {
        let engines = [125, 100, 200, 80, 100].iter().zip('a'..);
        let engines = engines.map(|(knps, name)| {
            engine(&name.to_string(), &format!("--seats {seats} --nps {knps}000"))
        });
        let keys = format!("method = 'uci'\nturns = '{asked}'\nrounds = 2\npositions = 2");
        let file =
            format!("agreement.enabled = false\n{}[bench]\n{keys}", String::from_iter(engines));
        let sandbox = Sandbox::with(&file);
        let bench = &sandbox.run()["bench"];
        assert_eq!(bench["turns"], used);
        let csv = sandbox.read("out/bench.csv");
        assert_eq!(csv.contains(",baseline_nps\n") && csv.contains(",100000.000\n"), used != "run");
        if used != "run" {
            let line = "100000 for e, in 2 rounds, taking turns by position";
            sandbox.flagfall("resume out").ends(0).prints(line);
        }
        for (index, speedup) in [0.25, 0.0, 1.0, -0.2].into_iter().enumerate() {
            assert_near(&bench["engines"][index]["speedup"], speedup, 1e-6);
            assert_eq!(bench["engines"][index]["runs"], 2);
        }
    }
}

#[test]
fn a_tune_races_in_turns_also_when_its_configurations_do_not_all_fit() {
    for (flags, turns) in [("", "position"), ("--turns run", "run")] {
        let space = "[tune]\nspace.options.Slowdown = [40, 30, 5, 20, 10]\n[bench]\npositions = 2";
        let untuned = engine("a", "--seats 3") + "options.Slowdown = 50\n";
        let sandbox = Sandbox::with(&format!("agreement.enabled = false\n{untuned}{space}"));
        let summary = sandbox.flagfall(&format!("tune x.toml {flags} --json")).ends(0).json();
        assert_eq!([&summary["tune"]["turns"], &summary["bench"]["turns"]], [turns; 2]);
        assert_eq!(summary["tune"]["best"]["options"], json!({ "Slowdown": 5 }));
        assert_eq!(summary["tune"]["rejected"], json!([]));
    }
}

/// Whether this process exists and is stopped.
fn is_paused(process: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{process}/stat")).is_ok_and(|stat| stat.contains(") T "))
}

fn has_paused_engine(sandbox: &Sandbox) -> bool {
    sandbox.read("a.log").lines().filter_map(|line| line.split(' ').next()).any(is_paused)
}

/// Starts a bench in slices, and sends it `signal` while an engine is paused.
fn signalled_in_a_round(signal: Signal) -> (Sandbox, Child) {
    let sandbox = two("--burn 400", "--burn 500", "rounds = 3");
    let child = sandbox.spawn("run x.toml --out out --json");
    eventually("a paused engine", || has_paused_engine(&sandbox));
    kill_process(Pid::from_child(&child), signal).unwrap();
    (sandbox, child)
}

#[test]
fn no_engine_outlives_an_interrupt_or_a_kill_and_the_run_resumes_in_slices() {
    for signal in [Signal::INT, Signal::KILL] {
        let (sandbox, child) = signalled_in_a_round(signal);
        finish(child);
        sandbox.assert_no_survivors(&["a"]);
        let bench = &sandbox.flagfall("resume out --json").ends(0).json()["bench"];
        assert_eq!([&bench["turns"], &bench["rounds"]], [&json!("slice"), &json!(3)]);
        assert_near(&bench["engines"][0]["speedup"], 0.25, 0.1);
    }
}

#[test]
fn ctrl_z_leaves_no_engine_paused_and_the_round_is_measured_again() {
    let (sandbox, child) = signalled_in_a_round(Signal::TSTP);
    eventually("flagfall's own stop", || is_paused(&child.id().to_string()));
    eventually("the end of the paused engines", || !has_paused_engine(&sandbox));
    kill_process(Pid::from_child(&child), Signal::CONT).unwrap();
    let bench = &finish(child).ends(0).json()["bench"];
    assert_eq!(bench["rounds"], 3);
    assert_near(&bench["engines"][0]["speedup"], 0.25, 0.1);
}
