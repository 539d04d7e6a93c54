//! Speed comparisons. The scripted engine's speeds are invented, so the right answers are known.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_warns, engine};

fn rounded(figure: &Value) -> f64 {
    (figure.as_f64().unwrap() * 1000.0).round() / 1000.0
}

#[test]
fn a_clear_difference_stops_after_seven_rounds_in_random_order() {
    let engines =
        (engine("new", "--nps 125000") + &engine("old", "")).replace("old.log", "new.log");
    let sandbox = Sandbox::with(&format!("seed = 1\n{engines}[bench]"));
    let bench = &sandbox.run()["bench"];
    let [new, old] = [&bench["engines"][0], &bench["engines"][1]];
    assert_eq!(
        [&bench["baseline"], &bench["method"], &new["verdict"]],
        ["old", "native", "faster"]
    );
    assert_eq!([&bench["rounds"], &new["nps"]], [7, 125_000]);
    assert_eq!(
        [&new["speedup"], &new["speedup_ci"][0], &new["speedup_ci"][1]].map(rounded),
        [0.25; 3]
    );
    assert_eq!([&old["speedup"], &old["speedup_ci"], &old["verdict"]], [&json!(null); 3]);

    let runs: Vec<bool> = sandbox
        .heard("new")
        .iter()
        .filter(|l| l.ends_with("bench"))
        .map(|l| l.contains("--nps"))
        .collect();
    assert_eq!(runs.len(), 2 * (1 + 7), "one warm-up and seven rounds");
    let firsts: Vec<bool> = runs[2..].iter().step_by(2).copied().collect();
    assert!(firsts.contains(&true) && firsts.contains(&false));
}

#[test]
fn several_challengers_need_more_evidence_and_each_gets_its_verdict() {
    let engines = [("base", 100_000), ("slow", 80_000), ("same", 100_500), ("fast", 110_000)];
    let engines: String =
        engines.iter().map(|(name, nps)| engine(name, &format!("--nps {nps}"))).collect();
    let bench = &Sandbox::with(&format!("baseline = 'base'\n{engines}[bench]")).run()["bench"];
    assert_eq!([1, 2, 3].map(|i| &bench["engines"][i]["verdict"]), ["slower", "equal", "faster"]);
    assert_eq!(bench["rounds"], 9);
}

#[test]
fn too_few_rounds_give_no_interval_and_no_verdict() {
    let sandbox = Sandbox::with(&format!(
        "{}{}[bench]\nrounds = 3",
        engine("a", "--nps 200000"),
        engine("b", "")
    ));
    let first = &sandbox.run()["bench"]["engines"][0];
    assert_eq!([&first["speedup_ci"], &first["verdict"]], [&json!(null), &json!("undecided")]);
}

#[test]
fn an_option_that_cannot_reach_the_native_bench_is_measured_by_uci() {
    let engines = format!("{}options = {{ Slowdown = 50 }}{}", engine("a", ""), engine("b", ""));
    let summary = Sandbox::with(&format!("{engines}[bench]\nmethod = 'native'")).run();
    assert_warns(&summary, "the option `Slowdown` cannot reach its own bench");
    assert_eq!(summary["bench"]["method"], "uci");
    assert_eq!(rounded(&summary["bench"]["engines"][0]["speedup"]), -0.5);
}

#[test]
fn an_engine_without_a_bench_falls_back_unless_native_was_demanded() {
    let sandbox =
        Sandbox::with(&format!("{}{}[bench]", engine("a", "--fault no-bench"), engine("b", "")));
    assert_eq!(sandbox.run()["bench"]["method"], "uci");
    sandbox
        .flagfall("bench x.toml --method native")
        .ends(2)
        .says("Unknown command")
        .says("method = \"uci\"");
}

#[test]
fn different_node_counts_are_called_different_work() {
    for method in ["native", "uci"] {
        let bench = format!("[bench]\nmethod = '{method}'\nrounds = 1");
        let unlike =
            Sandbox::with(&format!("{}{}{bench}", engine("a", "--nodes 90000"), engine("b", "")));
        assert_warns(&unlike.run(), "a and b did different work");
        let alike =
            Sandbox::with(&format!("{}{}{bench}", engine("a", "--nps 90000"), engine("b", "")));
        assert_eq!(alike.run()["warnings"], json!([]));
    }
}

#[test]
fn the_builtin_backends_search_the_same_tree_and_their_cost_is_reported() {
    let line = "bench --each builtin --engine backend=mailbox --engine backend_opts.pawn_cache=true --rounds 1 --depth 4 --json";
    let engines = &Sandbox::new().flagfall(line).ends(0).json()["bench"]["engines"];
    assert!(engines[0]["nodes"].as_u64().unwrap() > 1000);
    assert_eq!(engines[0]["nodes"], engines[1]["nodes"]);

    let by_uci = &Sandbox::new().flagfall(&format!("{line} --method uci")).ends(0).json()["bench"]
        ["engines"][0];
    assert!(
        by_uci["peak_memory_bytes"].as_u64().unwrap() > 1 << 20 && by_uci["cpu_ms"].is_u64(),
        "{by_uci}"
    );
}

#[test]
fn require_pass_lets_only_faster_and_equal_challengers_through() {
    for (nps, flags, status) in
        [(125_000, "", 0), (100_000, "", 0), (90_000, "", 3), (125_000, "--rounds 2", 3)]
    {
        let sandbox = Sandbox::with(&(engine("new", &format!("--nps {nps}")) + &engine("old", "")));
        sandbox.flagfall(&format!("bench x.toml --require-pass {flags}")).ends(status);
    }
}

#[test]
fn a_precision_that_was_not_reached_is_told_and_a_senseless_one_refused() {
    let sandbox = Sandbox::with(&(engine("new", "--nps 125000") + &engine("old", "")));
    let summary =
        sandbox.flagfall("bench x.toml --precision 0.01 --max-rounds 3 --json").ends(0).json();
    assert_warns(&summary, "known to within 1%");
    sandbox.flagfall("bench x.toml --precision 1").ends(2).says("write 0.01 for 1%");
}

#[test]
fn a_depth_that_the_engines_own_bench_passes_over_is_measured_by_uci() {
    let sandbox = Sandbox::with(&(engine("a", "--depth 9") + "[bench]\ndepth = 9\nrounds = 1"));
    sandbox.flagfall("bench x.toml --depth 3").ends(2).says("reached depth 9 for a limit of 3");
    let summary = sandbox.run();
    assert_warns(&summary, "its own bench does not take a depth");
    assert_eq!(summary["bench"]["method"], "uci");
}

#[test]
fn an_engine_that_knows_only_a_clock_is_timed_on_one_and_so_is_its_rival() {
    let engines = engine("a", "") + &engine("b", "--fault clock-only");
    let sandbox = Sandbox::with(&(engines + "[bench]\nmethod = 'uci'\nrounds = 1"));
    assert_eq!(sandbox.run()["bench"]["work"], "searches of 16 positions at a clock of 2000 ms");
    let last = sandbox.heard("a").into_iter().rfind(|line| line.starts_with("go"));
    assert_eq!(last.unwrap(), "go wtime 2000 btime 2000 winc 20 binc 20");
}

#[test]
fn work_is_compared_in_searches_that_repeat() {
    let engines = engine("a", "") + "options = { Threads = 2 }\n" + &engine("b", "");
    let sandbox = Sandbox::with(&(engines + "[bench]\nrounds = 1"));
    sandbox.run();
    let heard = sandbox.heard("a");
    let before = &heard[..heard.iter().position(|line| line == "go depth 6").unwrap()];
    let own_process = &before[before.iter().rposition(|line| line == "uci").unwrap()..];
    assert!(own_process.contains(&"setoption name Threads value 1".into()));
    assert!(!own_process.iter().any(|line| line.contains("movetime")));
}

#[test]
fn trees_are_not_called_the_same_when_the_bench_finds_them_different() {
    let engines = engine("a", "--other-from 20") + &engine("b", "");
    let stages = "[agreement]\npositions = 4\n[bench]\nmethod = 'uci'\ndepth = 20\nrounds = 1";
    let sandbox = Sandbox::with(&(engines + stages));
    assert_warns(&sandbox.run(), "did different work");
    let report = sandbox.read("out/report.txt");
    assert!(report.contains("other trees") && !report.contains("same trees"), "{report}");
}
