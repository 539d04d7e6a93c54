//! Lc0, played by the scripted engine from the recorded transcripts. Its speeds are invented.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_warns, engine};

const VERSIONS: [&str; 2] = ["0.26.3", "0.32.1"];

fn two(version: &str, first: &str, second: &str, rest: &str) -> Sandbox {
    let lc0 = |name, keys| format!("{}{keys}\n", engine(name, &format!("--lc0 {version}")));
    Sandbox::with(&format!("{}{}{rest}", lc0("a", first), lc0("b", second)))
}

#[test]
fn every_wrong_configuration_stops_every_command_before_it_measures() {
    for (keys, message) in [
        ("backend = 'cuda-fp16'", "this build has no Backend `cuda-fp16`"),
        (
            "backend_opts = { res_block_fusing = true }",
            "\"Unknown boolean option: blas.res_block_fusing\". `res_block_fusing` is a key of cuda",
        ),
        ("backend_opts = 'res_block_fusing'", "has no value"),
        ("backend_opts = 'backend=blas,(gpu=0),(gpu=1)'", "multiplexing"),
        (
            "options.WeightsFile = 'missing.pb.gz'",
            "\"Cannot read weights from missing.pb.gz\". Set the option `WeightsFile`",
        ),
        ("options.MinibachSize = 80", "the nearest is `MinibatchSize`"),
        ("gpus = [9]", "The GPU's memory is full"),
    ] {
        for (version, command) in VERSIONS.iter().cycle().zip(["bench", "match", "check", "bench"])
        {
            let sandbox = two(version, "", keys, "");
            sandbox.flagfall(&format!("{command} x.toml")).ends(2).says("engine `b`").says(message);
            assert!(!sandbox.path("runs").exists());
        }
    }
}

#[test]
fn exit_0_without_a_summary_is_no_result() {
    let sandbox = Sandbox::with(&engine("a", "--lc0 0.32.1 --fault no-summary"));
    assert_eq!(
        sandbox
            .flagfall("bench x.toml --method native --json")
            .ends(2)
            .says("gave no result")
            .stdout,
        ""
    );
}

#[test]
fn all_three_methods_take_lc0s_own_speed() {
    for version in VERSIONS {
        for (method, nps) in [("benchmark", 10_000), ("uci", 10_000), ("backendbench", 10_000)] {
            let bench = &two(
                version,
                "",
                "backend_opts.delay = 1",
                &format!("[bench]\nmethod = '{method}'"),
            )
            .run()["bench"];
            let first = &bench["engines"][0];
            assert_eq!(
                [&first["nps"], &first["speedup"], &first["verdict"]],
                [&json!(nps), &json!(1.0), &json!("faster")]
            );
        }
    }
}

#[test]
fn one_entry_is_the_same_engine_in_a_bench_and_in_a_match() {
    let keys = "backend = 'eigen'\noptions = { MinibatchSize = 80, Temperature = 0.5 }";
    let sandbox = two(
        "0.32.1",
        keys,
        "",
        "[bench]\nfull = true\nrounds = 1\n[match]\ngames = 2\nnodes = 1\nmax_moves = 5",
    );
    sandbox.run();
    let heard = sandbox.heard("a");
    let flags = "--minibatch-size=80 --temperature=0.5 --backend=eigen --threads=1 --nncache=2000000 --num-positions=34 --movetime=10000";
    assert!(
        heard.iter().any(|line| line.starts_with("started benchmark") && line.ends_with(flags)),
        "{heard:#?}"
    );
    assert!(heard.iter().rfind(|line| line.starts_with("started")).unwrap().ends_with("--config="));
    assert!(
        heard.contains(&"setoption name Temperature value 0.5".into()),
        "a hidden option is sent"
    );
}

#[test]
fn an_option_that_benchmark_lacks_moves_the_bench_to_uci_without_smart_pruning() {
    let sandbox = two("0.32.1", "options.MoveOverheadMs = 10", "", "[bench]\nmethod = 'native'");
    let summary = sandbox.run();
    assert_warns(&summary, "does not take `--move-overhead`");
    assert_eq!(summary["bench"]["method"], "uci");
    assert!(sandbox.heard("b").contains(&"setoption name SmartPruningFactor value 0".into()));
}

#[test]
fn backendbench_compares_at_the_configured_size_or_else_the_best() {
    for version in VERSIONS {
        let summary = two(
            version,
            "options.MinibatchSize = 77",
            "",
            "[bench]\nmethod = 'backendbench'\nrounds = 1",
        )
        .run();
        let engines = &summary["bench"]["engines"];
        assert_eq!(
            [&engines[0]["batch_size"], &engines[0]["nps"], &engines[1]["batch_size"]],
            [77, 9987, 64]
        );
        assert!(engines[1]["batches"].as_array().unwrap().len() >= 16);
    }
}

#[test]
fn both_engines_of_a_game_get_their_slots_card() {
    let keys =
        "[match]\ngames = 6\ntc = '60'\nmax_moves = 5\ngpus = [3, 5]\nconcurrency = 3\nlog = true";
    // The recorded builds have no backend for a GPU, and one for a CPU is dealt no card.
    let on_cpu = two("0.32.1", "", "", keys);
    on_cpu.run();
    assert!(!on_cpu.read("a.log").contains("gpu="));
    let sandbox = two(
        "0.32.1 --backend cuda",
        "backend = 'cuda'",
        "backend = 'cuda'\nbackend_opts.delay = 1",
        keys,
    );
    assert_warns(&sandbox.run(), "3 timed games at once share a GPU");
    for (slot, card) in [(1, 3), (2, 5), (3, 3)] {
        assert!(
            sandbox
                .read(&format!("out/logs/uci-slot{slot}-a.log"))
                .contains(&format!("value gpu={card}\n"))
        );
        assert!(
            sandbox
                .read(&format!("out/logs/uci-slot{slot}-b.log"))
                .contains(&format!("value delay=1,gpu={card}\n"))
        );
    }
}

#[test]
fn a_movetime_that_the_move_overhead_would_eat_is_warned_of() {
    let summary = two(
        "0.32.1",
        "",
        "options.MoveOverheadMs = 0",
        "[match]\ngames = 2\nmovetime = 300\nmax_moves = 4",
    )
    .run();
    assert_warns(&summary, "a: its `MoveOverheadMs` of 200");
    assert_eq!(summary["warnings"].to_string().matches("MoveOverheadMs").count(), 1);
}

#[test]
fn check_shows_the_backends_on_offer_even_when_the_configuration_is_wrong() {
    two("0.26.3", "backend = 'dx12'", "", "")
        .flagfall("check x.toml")
        .ends(2)
        .prints("blas, eigen, random");
    let sandbox = Sandbox::new();
    sandbox
        .flagfall("check --engine builtin")
        .ends(0)
        .prints("bitboard, mailbox")
        .prints("ok       : reads a FEN");
    let confused = Sandbox::with(&engine("a", "--think 3000"));
    let findings =
        confused.flagfall("check x.toml --json").ends(1).json()["engines"][0]["conformance"]
            .clone();
    assert_eq!(findings[0]["problem"], "it gave no answer in time");
}

#[test]
fn a_slow_first_batch_is_in_no_default_sample() {
    let engines = engine("slow", "--lc0 0.32.1 --slow-first") + &engine("b", "--lc0 0.32.1");
    let speedup = |flags: &str| {
        let summary = Sandbox::with(&engines)
            .flagfall(&format!("bench x.toml --json {flags}"))
            .ends(0)
            .json();
        summary["bench"]["engines"][0]["speedup"].as_f64().unwrap()
    };
    assert!(speedup("") == 0.0 && speedup("--method native") < -0.1);
}

#[test]
fn a_small_max_batch_needs_a_batch_size_that_fits() {
    let lc0 = engine("a", "--lc0 0.32.1 --backend cuda-fp16");
    let sandbox =
        Sandbox::with(&format!("{lc0}backend = 'cuda-fp16'\nbackend_opts.max_batch = 64"));
    sandbox.flagfall("check x.toml").ends(2).says("set `MinibatchSize` to 64 or less");
}
