//! Lc0's failures: finding its message, and adding what to do about it.

use super::hints;
use crate::engine::bench::{BenchError, Ended};
use crate::engine::{Fault, Launch};
use crate::text::{excerpt, regex};

/// Lc0's reason for ending without a result. It has no prefix, so it is known by its place:
/// last on stderr, but for a pointer to `--help`.
pub fn failure_in(stderr: &str) -> Option<String> {
    let before_help = stderr.split("For help run:").next()?;
    before_help.lines().rfind(|line| !line.trim().is_empty()).map(excerpt)
}

/// Why a bench mode printed no result. Lc0 exits with 0 after most failures, so only stderr tells.
pub fn why_no_result(ended: &Ended, launch: &Launch) -> BenchError {
    // After a crash or a timeout, the last line is only what Lc0 happened to be saying.
    let gave_up = ended.fault != Fault::Timeout && !ended.fault.is_crash();
    let (true, Some(message)) = (gave_up, failure_in(&ended.output.stderr)) else {
        return ended.no_result(launch).into();
    };
    match regex!(r"^Unknown command line (?:flag|argument): ([^=]+?)(?:=.*|\.)$").captures(&message)
    {
        Some(flag) => BenchError::Unreachable(
            launch.error(format!("Lc0's own bench does not take `{}`", &flag[1])),
        ),
        None => {
            launch.error(format!("its bench gave no result. {}", explain(&message, launch))).into()
        }
    }
}

/// Patterns of Lc0's messages, each with its fix. The first that matches counts.
const ADVICE: [(&str, &str); 16] = [
    (
        "Unknown backend|'--backend' must be",
        "This build lacks that backend; `flagfall check` lists those it has.",
    ),
    (
        "Cannot read weights|requires a network",
        "Set the option `WeightsFile` to a network file; a relative path starts at the experiment file, or else at the current folder.",
    ),
    ("lc0 version >=", "This network needs a newer Lc0; update Lc0, or choose an older network."),
    (
        "driver version is insufficient",
        "The NVIDIA driver is missing, or is older than this build's CUDA; update the driver, or take a build for an older CUDA.",
    ),
    (
        "not supported by .* backend",
        "This backend cannot run this network; choose another backend, such as cuda-fp16 or onnx-dml, or an older network.",
    ),
    (
        "(?i)Dx error|DXGI_ERROR",
        "DirectX failed: update the graphics driver, and check that the backend-opt `gpu` is the card that you mean.",
    ),
    (
        "(?i)no suitable OpenCL|clGetPlatformIDs",
        "No OpenCL driver was found; install the one for your card.",
    ),
    (
        "Failed to load (shared )?library|execution provider",
        "This build of ONNX Runtime lacks that provider or its libraries; install them, or choose another backend.",
    ),
    (
        "unparseable|truncated|Invalid weight file",
        "`WeightsFile` is not a whole network that this Lc0 can read; download it again.",
    ),
    (
        "(?i)out of memory|ALLOC_FAILED",
        "The GPU's memory is full: lower `concurrency`, or both `MinibatchSize` and the backend-opt `max_batch`, or close what else uses the card.",
    ),
    ("Invalid GPU Id", "Cards are numbered from 0; check `gpus` and the backend-opt `gpu`."),
    ("doesn't support FP16", "Choose the backend without -fp16."),
    (
        "No CUDA|no kernel image",
        "This build does not suit the card or its driver; update the driver, or take a build for this card.",
    ),
    ("Unsupported batch size", "Lower `MinibatchSize`."),
    ("Unable to parse config", "Mend the backend-opts."),
    ("Unknown command line|must be", "Mend that option or argument."),
];

/// Lc0's own words, then the fix.
pub fn explain(message: &str, launch: &Launch) -> String {
    let says = |pattern| regex::Regex::new(pattern).expect("a valid pattern").is_match(message);
    let fix = if let Some(name) = message.strip_prefix("Unknown option: ") {
        format!("{}.", launch.no_such_option(name))
    } else if says("Unknown (boolean|integer|floating point|string) option") {
        let hints = hints::hints(launch).into_iter().map(|hint| hint + " ").collect::<String>();
        format!(
            "{hints}Mend or remove that backend-opt. Lc0 refuses a key that its backend does not \
             use for this network, and a value of the wrong type."
        )
    } else {
        let found = ADVICE.into_iter().find(|&(pattern, _)| says(pattern));
        found.map_or("Check its options; `flagfall check` shows them.", |(_, fix)| fix).to_owned()
    };
    let stop = if message.ends_with('.') { "" } else { "." };
    format!("Lc0 said \"{message}\"{stop} {fix}")
}
