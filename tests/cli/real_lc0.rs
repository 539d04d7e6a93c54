//! A real Lc0 with blas, eigen, onnx-cpu and opencl, which runs on PoCL, and with no CUDA:
//!
//! ```text
//! cargo build --examples
//! LC0=/path/to/lc0 LC0_NET=/path/to/maia-1100.pb.gz cargo test --test cli -- --ignored real_lc0::
//! ```

use serde_json::json;

use crate::random_nets;
use crate::sandbox::{Sandbox, assert_warns};

pub fn from_env(name: &str) -> String {
    let path =
        std::env::var(name).unwrap_or_else(|_| panic!("set {name}; see the top of this file"));
    std::path::absolute(path).unwrap().display().to_string()
}

fn two(first: &str, second: &str, rest: &str) -> Sandbox {
    let each = format!(
        "[each]\ncmd = '{}'\noptions.WeightsFile = '{}'",
        from_env("LC0"),
        from_env("LC0_NET")
    );
    Sandbox::with(&format!(
        "{each}\n[[engine]]\nname = 'a'\n{first}\n[[engine]]\nname = 'b'\n{second}\n{rest}"
    ))
}

#[test]
#[ignore = "needs LC0 and LC0_NET"]
fn blas_against_eigen_gives_speeds_games_and_what_was_loaded() {
    let stages =
        "[bench]\nrounds = 2\npositions = 2\n[match]\ngames = 2\nnodes = 4\nmax_moves = 20";
    let summary = two("backend = 'blas'", "backend = 'eigen'", stages).run();
    assert_eq!(summary["bench"]["method"], "uci");
    assert!(summary["bench"]["engines"][0]["speedup"].is_f64());
    assert_eq!(
        [&summary["match"]["games"], &summary["match"]["forfeits"]],
        [&json!(2), &json!([0, 0])]
    );
    assert_eq!([0, 1].map(|i| &summary["engines"][i]["backend"]), ["blas", "eigen"]);
    assert!(summary["engines"][0]["network"]["shape"]["flops_per_eval"].as_u64() > Some(1_000_000));
}

#[test]
#[ignore = "needs LC0 and LC0_NET"]
fn all_three_methods_rank_no_delay_above_a_delay() {
    let random = |delay| {
        format!("backend = 'random'\nbackend_opts.delay = {delay}\noptions.MinibatchSize = 8")
    };
    let searches = "positions = 2\nmovetime = 100";
    for (method, keys) in [
        ("benchmark", searches),
        ("uci", searches),
        ("backendbench", "max_batch_size = 8\nbatches = 10"),
    ] {
        let summary =
            two(&random(0), &random(5), &format!("[bench]\nmethod = '{method}'\n{keys}")).run();
        assert_eq!(summary["bench"]["engines"][0]["verdict"], "faster", "{method}");
    }
}

#[test]
#[ignore = "needs LC0 and LC0_NET"]
fn wrong_configurations_stop_every_command_with_no_run() {
    for (keys, message) in [
        ("backend = 'cuda-fp16'", "no Backend `cuda-fp16`"),
        (
            "backend = 'blas'\nbackend_opts.res_block_fusing = true",
            "Unknown boolean option: blas.res_block_fusing",
        ),
        ("options.WeightsFile = 'missing.pb.gz'", "Cannot read weights from missing.pb.gz"),
        ("options.Hash = 16", "Unknown option: Hash"),
    ] {
        for command in ["bench", "match", "check"] {
            let sandbox = two("", keys, "");
            sandbox.flagfall(&format!("{command} x.toml")).ends(2).says(message);
            assert!(!sandbox.path("runs").exists());
        }
    }
}

#[test]
#[ignore = "needs LC0 and LC0_NET"]
fn a_wrapper_names_its_children_and_passes_the_checks() {
    let sandbox = two(
        "backend = 'multiplexing'\nbackend_opts = 'backend=blas,(batch_size=16),(backend=eigen)'",
        "",
        "",
    );
    sandbox.flagfall("check x.toml").ends(0).prints("backend multiplexing(blas, eigen)");
}

#[test]
#[ignore = "needs LC0 and LC0_NET"]
fn a_config_file_and_a_network_beside_the_binary_do_not_pass_unseen() {
    let sandbox = Sandbox::new();
    std::fs::copy(from_env("LC0"), sandbox.path("lc0")).unwrap();
    std::fs::copy(from_env("LC0_NET"), sandbox.path("found.pb.gz")).unwrap();
    sandbox.write("lc0.config", "--backend=random\n");
    let checked = sandbox.flagfall("check --engine cmd=lc0 --json").ends(0).json();
    assert_ne!(checked["engines"][0]["loaded"]["backend"], "random");
    assert_warns(&checked, "lc0.config beside it is switched off");
    assert_warns(&checked, "chose the network found.pb.gz by itself");
}

#[test]
#[ignore = "needs LC0 and LC0_NET"]
fn a_tune_finds_no_delay_and_reports_the_key_that_lc0_rejects() {
    let space = "[tune.space]\nbackend_opts = ['delay=0', 'delay=5', 'res_block_fusing=true']\noptions.MinibatchSize = [8, 16]";
    let sandbox = two(
        "backend = 'random'\nbackend_opts.delay = 2",
        "",
        &format!("[bench]\npositions = 1\nmovetime = 150\n{space}"),
    );
    let tune = &sandbox.run()["tune"];
    assert_eq!(tune["best"]["backend_opts"], json!({ "delay": 0 }));
    assert!(tune["rejected"][1]["reason"].as_str().unwrap().contains("random.res_block_fusing"));
    sandbox.flagfall("run out/best.toml --rounds 1").ends(0);
}

const HALF_PRECISION: &str = "backend = 'onnx-cpu'\nbackend_opts.datatype = 'f16'";

#[test]
#[ignore = "needs an LC0 with onnx-cpu, and LC0_NET"]
fn sound_backends_agree_and_those_that_compute_nothing_do_not() {
    for (keys, verdict) in [
        ("backend = 'eigen'", "same"),
        ("backend = 'opencl'\nload_timeout = '15min'", "same"),
        ("backend = 'onnx-cpu'", "same"),
        (HALF_PRECISION, "close"),
        ("backend = 'random'", "different"),
        ("backend = 'trivial'", "different"),
    ] {
        let found = &two(keys, "backend = 'blas'", "[agreement]\nmax_time = 20").run()["agreement"]
            ["engines"][0];
        assert_eq!(found["verdict"], verdict, "{keys}");
        assert_eq!(found["arbiter"]["engine_is_wrong"] == true, verdict == "different");
    }
}

#[test]
#[ignore = "needs an LC0 with onnx-cpu"]
fn a_transformer_and_a_large_residual_network_are_read_and_compared() {
    for (network, shape) in [
        (random_nets::transformer(4, 128, 8), "transformer, 4 layers of 128, 8 heads"),
        (random_nets::residual(20, 256), "20x256"),
    ] {
        let engines = format!(
            "[[engine]]\nbackend = 'eigen'\n[[engine]]\n{HALF_PRECISION}\n[[engine]]\nbackend = 'trivial'\n[[engine]]\nbackend = 'blas'"
        );
        let sandbox = Sandbox::with(&format!(
            "[each]\ncmd = '{}'\noptions.WeightsFile = 'random.pb'\n{engines}\n[agreement]\nmax_time = 30",
            from_env("LC0")
        ));
        sandbox.write("random.pb", network);
        let found = &sandbox.run()["agreement"]["engines"];
        println!("{}", sandbox.read("out/agreement.csv"));
        assert_eq!(
            [0, 1, 2].map(|engine| &found[engine]["verdict"]),
            ["same", "close", "different"]
        );
        assert!(sandbox.read("out/report.txt").contains(shape));
    }
}

#[test]
#[ignore = "needs LC0 and LC0_NET"]
fn a_tune_over_backends_recommends_none_that_computes_nothing() {
    let sandbox = two(
        "backend = 'blas'",
        "",
        "[tune]\nbudget = 40\nspace.backend = ['blas', 'eigen', 'trivial', 'random']",
    );
    let summary = sandbox.run();
    assert!(["blas", "eigen"].map(|name| json!(name)).contains(&summary["engines"][0]["backend"]));
    assert_eq!(summary["tune"]["rejected"].to_string().matches("it is `different`").count(), 2);
}

/// To `random`, one position is quite another if other moves led to it.
#[test]
#[ignore = "needs LC0 and LC0_NET"]
fn the_order_of_evaluation_raises_no_false_alarm() {
    let random = |size| format!("backend = 'random'\noptions.MinibatchSize = {size}");
    let summary = two(&random(7), &random(256), "[agreement]\npositions = 2000").run();
    assert_eq!(summary["agreement"]["engines"][0]["verdict"], "same");
}

#[test]
#[ignore = "needs LC0, of v0.31 or later, and LC0_NET"]
fn each_head_plays_whole_games_and_only_the_value_head_sees_every_mate() {
    let sandbox = two("head = 'value'", "head = 'policy'", "[match]\ngames = 2\nmax_moves = 30");
    let summary = sandbox.run();
    assert_eq!(
        [&summary["match"]["games"], &summary["match"]["forfeits"]],
        [&json!(2), &json!([0, 0])]
    );
    assert_eq!(summary["play"]["engines"][1]["nodes"], 1.0);
    // Promoting to a knight mates, and the policy would rather have a queen.
    sandbox.write("mate.epd", "6nb/5Ppk/7p/8/8/8/8/K5R1 w - - bm f8=N#;");
    let found = sandbox.flagfall("solve mate.epd x.toml --json").ends(0).json();
    assert_eq!([0, 1].map(|engine| &found["solve"]["engines"][engine]["solved"]), [1, 0]);
}
