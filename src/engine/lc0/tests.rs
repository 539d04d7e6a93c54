//! Our knowledge of Lc0 against the recorded output of v0.26.3 and v0.32.1. The GPU lines are written
//! from Lc0's source, since no transcript has them.

use std::time::Duration;

use super::backend::search_threads;
use super::errors::{explain, failure_in};
use super::flags::{self, benchmark_flags};
use super::hints;
use super::network::{Body, Network, Shape};
use super::sameness::same_code_warnings;
use super::startup::Startup;
use crate::engine::session::Handshake;
use crate::engine::{EngineInfo, EngineSpec, Kind, Launch, Program, SetupError};
use crate::testing::{Case, transcripts};
use crate::uci::{Declared, Settings};

fn case(name: &str) -> Case {
    transcripts().into_iter().find(|case| case.name == name).unwrap()
}

/// The recorded handshake, as a build with the GPU backends would give it.
fn launch(version: &str, options: &[(&str, &str)], gpus: &[u32]) -> Result<Launch, SetupError> {
    let gpu_build = "var cudnn-auto var cuda-auto var cudnn-fp16 var cuda-fp16 var blas";
    let said = case(&format!("lc0-{version}/uci")).stdout.replace("var blas", gpu_build);
    let handshake = Handshake {
        name: format!("Lc0 v{version}"),
        author: String::new(),
        options: said.lines().filter_map(Declared::parse).collect(),
    };
    let mut spec = EngineSpec {
        name: options.iter().map(|(_, value)| *value).collect::<Vec<_>>().join(" "),
        program: Program::File("lc0".into()),
        args: Vec::new(),
        dir: ".".into(),
        env: Vec::new(),
        kind: None,
        head: None,
        options: Settings::default(),
        gpus: gpus.to_vec(),
        lenient: false,
        has_run: false,
        init: Vec::new(),
        stderr: None,
        outputs: Vec::new(),
        start_timeout: Duration::ZERO,
        load_timeout: Duration::ZERO,
    };
    for (name, value) in options {
        spec.options.set(name, *value);
    }
    Launch::new(spec, handshake, Vec::new()).confirmed()
}

fn backend(name: &str, opts: &str) -> Result<Launch, SetupError> {
    launch("0.32.1", &[("Backend", name), ("BackendOptions", opts)], &[])
}

#[test]
fn every_handshake_gives_its_listed_options() {
    let listed: Vec<_> =
        transcripts().into_iter().filter(|c| c.parsed.contains(" options=")).collect();
    assert!(listed.len() >= 6);
    for case in listed {
        let count = case.stdout.lines().filter_map(Declared::parse).count();
        assert!(case.parsed.contains(&format!("options={count}")), "{}", case.name);
    }
}

#[test]
fn every_recorded_failure_is_found_and_comes_with_a_fix() {
    let (launch, mut failures) = (backend("blas", "").unwrap(), 0);
    for case in transcripts().iter().filter(|case| case.name.starts_with("lc0")) {
        let on_stderr = case.error("stderr").inspect(|&listed| {
            assert_eq!(failure_in(&case.stderr).as_deref(), Some(listed), "{}", case.name);
        });
        let on_stdout = case.error("stdout").map(|line| line.trim_start_matches("error "));
        for message in on_stderr.into_iter().chain(on_stdout) {
            let explained = explain(message, &launch);
            assert!(
                explained.contains(message) && !explained.contains("Check its options"),
                "{explained}"
            );
            failures += 1;
        }
    }
    assert!(failures > 55, "{failures}");
}

#[test]
fn a_network_that_the_backend_cannot_run_is_known_in_each_backends_words() {
    for backend_name in ["the CUDA", "OpenCL", "CuDNN"] {
        let message = format!("Network format 6 is not supported by {backend_name} backend.");
        let explained = explain(&message, &backend("blas", "").unwrap());
        assert!(explained.contains("cannot run this network"), "{explained}");
    }
}

#[test]
fn each_backend_has_its_own_default_batch() {
    let mut launch = backend("blas", "").unwrap();
    for (name, size) in [("eigen", 7), ("onednn", 64), ("onnx-cpu", 256), ("hip-fp16", 256)] {
        launch.spec.options.set("Backend", name);
        assert_eq!(super::backend::batch_size(&launch), size, "{name}");
    }
}

#[test]
fn what_lc0_would_ignore_or_crash_on_is_refused() {
    let forum = "backend=cuda-fp16,res_block_fusing=true,(gpu=0),(gpu=1),(gpu=2),(gpu=3)";
    for (name, opts, cause) in [
        ("blas", "res_block_fusing", "write res_block_fusing=true"),
        ("blas", "\"batch_size=16\"", "quotes"),
        ("cuda-fp16", forum, "Set backend = \"multiplexing\""),
        ("multiplexing", "backend=cuda-fp16,res_block_fusing,(gpu=0)", "has no value"),
        ("multiplexing", "backend=cuda-fp16,(gpu=0,multi_stream)", "has no value"),
        ("multiplexing", "backend=multiplexing", "create itself"),
        ("multiplexing", "(batch_size=16)", "names no backend"),
        ("multiplexing", "dx12", "no backend `dx12`"),
        ("dx12", "", "no Backend `dx12`"),
    ] {
        let refusal = backend(name, opts).unwrap_err().problem;
        assert!(refusal.contains(cause), "{refusal}");
    }
    for opts in [forum, "eigen,blas(batch_size=16)", ""] {
        assert!(backend("multiplexing", opts).is_ok(), "{opts}");
    }
}

#[test]
fn a_batch_that_fits_only_on_small_cards_does_not_stop_a_resume() {
    let roomy = backend("cuda-fp16", "max_batch=512").unwrap();
    let mut spec = roomy.spec.clone();
    spec.options.set("BackendOptions", "max_batch=64");
    assert!(roomy.with_spec(spec.clone()).is_err());
    assert!(roomy.with_spec(EngineSpec { has_run: true, ..spec }).is_ok());
}

#[test]
fn a_key_of_another_backend_or_type_gets_a_hint() {
    for (name, opts, hint) in [
        (
            "blas",
            "res_block_fusing=true",
            "`res_block_fusing` is a key of cuda and cudnn, not of blas.",
        ),
        ("cuda-fp16", "res_blok_fusing=true", "the nearest is `res_block_fusing`"),
        ("blas", "batch_size=16.0", "takes a whole number"),
        (
            "cudnn-fp16",
            "custom_winograd=false,res_block_fusing=true",
            "only when `custom_winograd` is on",
        ),
    ] {
        let hints = hints::hints(&backend(name, opts).unwrap());
        assert!(hints.len() == 1 && hints[0].contains(hint), "{hints:?}");
    }
}

#[test]
fn a_list_of_gpus_becomes_the_multi_gpu_string() {
    let options = [("Backend", "cuda-fp16"), ("BackendOptions", "res_block_fusing=true")];
    let on = |gpus: &[u32]| launch("0.32.1", &options, gpus).unwrap().setoptions();
    assert!(on(&[1]).ends_with("value res_block_fusing=true,gpu=1\n"));
    assert_eq!(
        on(&[0, 1]),
        "setoption name Backend value multiplexing\n\
         setoption name BackendOptions value res_block_fusing=true,backend=cuda-fp16,(gpu=0),(gpu=1)\n"
    );
}

#[test]
fn a_benchmark_gets_the_threads_and_cache_of_a_game() {
    let flags =
        |version, options: &[_]| benchmark_flags(&launch(version, options, &[]).unwrap()).join(" ");
    assert_eq!(flags("0.26.3", &[]), "--threads=2 --nncache=200000");
    assert_eq!(
        flags("0.32.1", &[("minibatchsize", "80")]),
        "--minibatch-size=80 --threads=1 --nncache=2000000"
    );
    let threads = |name, opts| search_threads(&backend(name, opts).unwrap());
    assert_eq!((threads("cuda-fp16", ""), threads("cuda-fp16", "multi_stream=true")), (2, 3));
    assert_eq!(threads("multiplexing", "backend=cuda-fp16,(gpu=0),(gpu=1),(gpu=2)"), 4);
}

#[test]
fn uci_names_become_flags() {
    for (name, flag) in [
        ("MaxOutOfOrderEvalsFactor", "max-out-of-order-evals-factor"),
        ("CPuctBaseAtRoot", "cpuct-base-at-root"),
        ("UCI_ShowWDL", "show-wdl"),
        ("WDLMaxS", "wdl-max-s"),
        ("PerPVCounters", "per-pv-counters"),
        ("MinimumKLDGainPerNode", "minimum-kldgain-per-node"),
    ] {
        assert_eq!(flags::flag_of(name), flag);
    }
}

fn loaded(mut launch: Launch, stderr: &str, body: Body) -> (Launch, EngineInfo, Vec<String>) {
    let shape = Some(Shape { body, flops_per_eval: 1 });
    let mut info = EngineInfo {
        name: launch.spec.name.clone(),
        version: launch.handshake.name.clone(),
        kind: Kind::Lc0,
        network: Some(Network { file: String::new(), sha256: String::new(), shape }),
        ..EngineInfo::default()
    };
    let warnings = Startup::parse(stderr).apply(&mut launch, &mut info).unwrap();
    (launch, info, warnings)
}

const RESIDUAL: Body = Body::Residual { blocks: 30, filters: 384 };
const TRANSFORMER: Body = Body::Transformer { layers: 15, width: 768, heads: 24 };
const LEAVES_CUDNN: &str = "Network format not supported by CuDNN backend, switching to CUDA.\n\
                            Creating backend [cuda-fp16]...\n";

#[test]
fn start_up_lines_say_what_really_runs() {
    let stderr = "Creating backend [cudnn-auto]...\nSwitching to [cudnn-fp16]...\n\
                  CUDA Runtime version: 11.1.0\nCudnn version: 7.4.2\nGPU: NVIDIA GeForce RTX 3080\n\
                  GPU memory: 9.99951 Gb\nWARNING: Low GPU video memory.\n";
    let (_, info, warnings) = loaded(backend("cudnn-auto", "").unwrap(), stderr, RESIDUAL);
    assert_eq!(info.backend.unwrap(), "cudnn-fp16");
    assert_eq!((info.cuda.unwrap(), info.cudnn.unwrap()), ("11.1.0".into(), "7.4.2".into()));
    assert_eq!(info.gpus, ["NVIDIA GeForce RTX 3080"]);
    assert_eq!(warnings, ["Lc0 warns: Low GPU video memory."]);

    for version in ["0.26.3", "0.32.1"] {
        let stderr = case(&format!("lc0-{version}/multiplexing")).stderr;
        let (launch, info, warnings) =
            loaded(backend("multiplexing", "").unwrap(), &stderr, RESIDUAL);
        assert_eq!(info.backend.unwrap(), "multiplexing(blas, eigen)");
        assert!(warnings[0].contains("chose the network maia-1100.pb.gz by itself"));
        assert_eq!(launch.value("WeightsFile"), Some("n/maia-1100.pb.gz"));
    }
}

#[test]
fn a_network_that_lc0_found_for_itself_is_seen_in_both_wordings() {
    for version in ["0.26.3", "0.32.1"] {
        let stderr = case(&format!("lc0-{version}/benchmark-autodiscover")).stderr;
        assert_eq!(Startup::parse(&stderr).weights.unwrap(), "./maia-1100.pb.gz");
    }
}

#[test]
fn two_spellings_of_the_same_code_draw_a_warning() {
    let (plain, fused, unfused) = (
        ("cuda-fp16", "", ""),
        ("cuda-fp16", "res_block_fusing=true", ""),
        ("cuda-fp16", "res_block_fusing=false", ""),
    );
    let switch = "Switching to [cuda-fp16]...\n";
    let both_switches = format!("Switching to [cudnn-fp16]...\n{LEAVES_CUDNN}");
    for (body, pair, reason) in [
        (RESIDUAL, [plain, fused], Some("is the default here")),
        (RESIDUAL, [unfused, fused], None),
        (RESIDUAL, [plain, ("cudnn-fp16", "", "")], None),
        (TRANSFORMER, [unfused, fused], Some("does nothing for a transformer")),
        (
            TRANSFORMER,
            [plain, ("cudnn-fp16", "", LEAVES_CUDNN)],
            Some("cudnn-fp16 became cuda-fp16"),
        ),
        (
            TRANSFORMER,
            [("cuda-auto", "", switch), ("cudnn-auto", "", &both_switches)],
            Some("cudnn-auto became"),
        ),
    ] {
        let [a, b] =
            pair.map(|(name, opts, stderr)| loaded(backend(name, opts).unwrap(), stderr, body));
        let warnings = same_code_warnings(&[(&a.0, &a.1), (&b.0, &b.1)]);
        assert_eq!(warnings.len(), usize::from(reason.is_some()), "{pair:?}");
        assert!(reason.is_none_or(|reason| warnings[0].contains(reason)), "{warnings:?}");
    }
}

#[test]
fn on_windows_it_is_linked_statically_and_finds_an_installed_cuda() {
    let [linux, plain, with_cuda] = [(false, true), (true, false), (true, true)]
        .map(|(is_windows, has_cuda)| super::build_command(is_windows, has_cuda));
    assert!(plain.contains("-Ddefault_library=static") && !plain.contains("CUDA_PATH"));
    assert!(with_cuda.contains(r#"-Dcudnn_libdirs="%CUDA_PATH%\lib\x64" &&"#));
    assert!(!linux.contains("--vsenv") && !linux.contains("CUDA_PATH"));
}
