//! All that flagfall does with a card, in under ten minutes:
//!
//! ```text
//! cargo build --examples
//! LC0=/path/to/lc0 TRANSCRIPTS=new-folder cargo test --test cli -- --ignored real_gpu::
//! ```
//!
//! `TRANSCRIPTS` gets Lc0's own log of each step, flagfall's output and the run folders. Without
//! `LC0_NET` the network is a 20x256 with random weights. For a build without cuda-fp16 and cudnn-fp16,
//! name two backends and a setting of the first: `BACKENDS=opencl,blas VARY=options.MinibatchSize=8,16`.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::random_nets;
use crate::real_lc0::from_env;
use crate::sandbox::{Ran, Sandbox};

#[test]
#[ignore = "needs LC0, TRANSCRIPTS and a GPU"]
fn check_agree_bench_tune_and_match() {
    let setting = |name, default: &str| std::env::var(name).unwrap_or(default.into());
    let (backends, vary) = (
        setting("BACKENDS", "cuda-fp16,cudnn-fp16"),
        setting("VARY", "backend_opts.res_block_fusing=true,false"),
    );
    let (sandbox, folder) = (Sandbox::new(), from_env("TRANSCRIPTS"));
    fs::create_dir_all(&folder).unwrap();
    let network = if std::env::var("LC0_NET").is_ok() {
        from_env("LC0_NET")
    } else {
        sandbox.write("random.pb", random_nets::residual(20, 256));
        "random.pb".into()
    };

    // A step that fails does not keep the others from leaving their transcripts.
    let step = |command: &str, flags: &str| {
        let place = Path::new(&folder).join(command).display().to_string();
        let engine = |name| {
            format!(
                "[[engine]]\nname = '{name}'\nbackend = '{name}'\nargs = ['--logfile={place}-{name}.log']\n"
            )
        };
        let engines: String = backends.split(',').map(engine).collect();
        sandbox.write(
            "x.toml",
            format!(
                "[each]\ncmd = '{}'\noptions.WeightsFile = '{network}'\n{engines}",
                from_env("LC0")
            ),
        );
        let out = if command == "check" { String::new() } else { format!("--out '{place}'") };
        let ran = sandbox.flagfall(&format!("{command} x.toml {flags} {out} --json"));
        fs::write(format!("{place}.stdout"), &ran.stdout).unwrap();
        fs::write(format!("{place}.stderr"), &ran.stderr).unwrap();
        ran
    };
    let [checked, agreed, benched, tuned, played]: [Value; 5] = [
        step("check", ""),
        step("agree", "--max-time 30 --require-pass"),
        step("bench", "--max-time 90 --no-agreement"),
        step("tune", &format!("--vary {vary} --budget 120")),
        step("match", "--tc 1+0.05 --time-margin 2000 --games 4 --max-moves 40 --no-agreement"),
    ]
    .map(|ran: Ran| ran.ends(0).json());

    assert!(checked["engines"][0]["loaded"]["gpus"][0].is_string(), "Lc0 named no card");
    assert!(agreed["agreement"]["engines"][0]["batched"].as_u64() > Some(0));
    assert!(benched["bench"]["engines"][0]["speedup"].is_f64());
    assert_eq!(tuned["tune"]["rejected"], json!([]));
    assert_eq!(
        [&played["match"]["games"], &played["match"]["forfeits"]],
        [&json!(4), &json!([0, 0])]
    );
}
