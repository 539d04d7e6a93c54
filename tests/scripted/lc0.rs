//! A stand-in for Lc0 that prints the recorded transcripts and fails where they fail.
//!
//! It has the recorded builds' backends, and reads the backend-opts `delay`, `batch_size`, `gpu` and
//! `flaw`. Its speed is invented: 10,000 NPS divided by `delay` + 1. With `--slow-first`, its first
//! search of more than one node takes half a second longer. `--backend A,B` adds backends to its list,
//! and with `--file-sets A` it has an `lc0.config` that chooses that backend.

use std::io;

use super::{Script, network, say};

fn recorded(version: &str, name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/engine-output");
    std::fs::read_to_string(format!("{folder}/lc0-{version}/{name}")).expect("a recorded case")
}

/// The reason why the backend cannot be created, if there is one.
fn refusal(version: &str, weights: Option<&str>, opts: &str) -> Option<String> {
    let keys = opts
        .split(',')
        .map(|item| item.trim_matches(['(', ')']))
        .filter_map(|item| item.split_once('='));
    let case = if weights.is_some_and(|path| !std::path::Path::new(path).is_file()) {
        "fail-benchmark-weights-missing.stderr"
    } else if keys
        .into_iter()
        .any(|(key, _)| !["delay", "batch_size", "gpu", "backend", "flaw"].contains(&key))
    {
        "fail-benchmark-opts-unknown.stderr"
    } else {
        return opts
            .contains("gpu=9")
            .then(|| "CUDA error: out of memory (network_cuda.cc:1)".into());
    };
    recorded(version, case).lines().last().map(str::to_owned)
}

fn opt<'a>(opts: &'a str, key: &str) -> Option<&'a str> {
    opts.split(',').find_map(|item| item.strip_prefix(key)?.strip_prefix('='))
}

fn nps(opts: &str) -> u64 {
    10_000 / (1 + opt(opts, "delay").and_then(|delay| delay.parse().ok()).unwrap_or(0))
}

/// The speed that it shows over so many milliseconds, if they include its first batch.
fn nps_at_first(script: &Script, opts: &str, ms: u64) -> u64 {
    nps(opts) * ms / (ms + if script.has("--slow-first") { 500 } else { 0 })
}

pub fn serve(script: &mut Script, version: &str) {
    eprint!("{}", recorded(version, "uci.stderr"));
    if script.has("benchmark") || script.has("backendbench") {
        return bench(script, version);
    }
    let (mut has_history, mut is_warm) = (false, false);
    for line in io::stdin().lines().map_while(Result::ok) {
        script.log(&line);
        if line.starts_with("position") {
            has_history = line.contains(" moves ");
        }
        let option = |name| script.options.get(name).map(String::as_str);
        let opts = option("BackendOptions").unwrap_or_default().to_owned();
        // CUDA reads one more key, which changes nothing here.
        let is_cuda = option("Backend").is_some_and(|name| name.starts_with("cuda"));
        let unknown =
            if is_cuda { opts.replace("res_block_fusing", "backend") } else { opts.clone() };
        let failure = refusal(version, option("WeightsFile"), &unknown);
        let words: Vec<&str> = line.split(' ').collect();
        match (&words[..], failure) {
            (["uci"], _) => {
                let more = script
                    .value("--backend")
                    .map(|name| format!(" var {}", name.replace(',', " var ")))
                    .unwrap_or_default();
                let handshake = recorded(version, "uci.stdout").replace("readyok\n", "");
                let handshake = match script.value("--file-sets") {
                    Some(backend) if !script.has("--config=") => {
                        handshake.replace("default blas", &format!("default {backend}"))
                    }
                    _ => handshake,
                };
                print!("{}", handshake.replace(" var eigen", &format!(" var eigen{more}")));
            }
            (["setoption", "name", name, ..], _)
                if !recorded(version, "uci-show-hidden.stdout")
                    .contains(&format!(" {name} type")) =>
            {
                say(&format!("error Unknown option: {name}"));
            }
            (["ucinewgame" | "go", ..], Some(failure)) => say(&format!("error {failure}")),
            (["go", limits @ ..], None) => {
                if let (Some("true"), ["nodes", nodes, ..]) = (option("VerboseMoveStats"), limits) {
                    let (nodes, flaw) =
                        (nodes.parse().unwrap_or(1), opt(&opts, "flaw").unwrap_or_default());
                    say(&network::move_stats(&script.position, has_history, nodes, flaw));
                }
                let nps = if is_warm { nps(&opts) } else { nps_at_first(script, &opts, 400) };
                is_warm |= limits != ["nodes", "1"];
                // A reused tree makes nodes over time a far higher figure than the NPS.
                let answer = script.answer();
                say(&format!("info depth 3 time 400 nodes 999999 score cp 9 nps {nps}"));
                say(answer.lines().last().unwrap_or_default());
            }
            _ => script.obey(&line),
        }
    }
}

fn bench(script: &Script, version: &str) {
    let flag = |name: &str| {
        script.args.iter().rev().find_map(|arg| arg.strip_prefix(&format!("--{name}=")))
    };
    let number =
        |name, default| flag(name).and_then(|text| text.parse::<u64>().ok()).unwrap_or(default);
    let lacks = |name: &&str| *name != "start-batch-size" || version == "0.26.3";
    let refused = ["config", "move-overhead", "smart-pruning-factor", "start-batch-size"]
        .into_iter()
        .filter(lacks);
    if let Some((name, value)) = refused.into_iter().find_map(|name| Some((name, flag(name)?))) {
        return eprintln!(
            "Unknown command line flag: --{name}={value}.\nFor help run:\n  lc0 --help"
        );
    }
    let opts = flag("backend-opts").unwrap_or_default();
    if let Some(failure) = refusal(version, flag("weights"), opts) {
        return eprintln!("{failure}");
    }
    if script.is("no-summary") {
        return say("Benchmark time 200 ms, 2173 nodes, 10919 nps, move e2e3");
    }
    let nps = nps(opts);
    if script.has("benchmark") {
        let nps = nps_at_first(script, opts, 3200);
        return say(&format!(
            "===\nTotal time (ms) : 999\nNodes searched  : {nps}\nNodes/second    : {nps}"
        ));
    }
    for size in
        (number("start-batch-size", 1)..=number("max-batch-size", 256))
            .step_by(number("batch-step", 1) as usize)
    {
        // The best size is 64.
        let nps = nps - size.abs_diff(64);
        let ms = 1000.0 * size as f64 / nps as f64;
        say(&format!(
            "Benchmark batch size {size} with inference average time {ms}ms - throughput {nps} nps."
        ));
    }
}
