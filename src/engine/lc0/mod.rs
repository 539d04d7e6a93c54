//! Lc0, which fails quietly: asked for a backend that it lacks, it plays on with another, and a
//! benchmark that could not start exits with status 0.

mod backend;
mod backend_opts;
mod backendbench;
mod benchmark;
mod discovery;
mod errors;
mod flags;
mod heads;
mod hints;
mod keys;
mod move_stats;
mod network;
mod neutral;
mod probes;
mod sameness;
mod startup;

#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::Result;
use backend::is_gpu_backend;
pub use backend_opts::{BackendOpts, CHILDREN, OptValue};
pub use backendbench::{BackendBench, BatchRequest};
pub use network::Network;

use super::family::{Example, Facts, Family, FlagSyntax};
use super::generic::read_lossy;
use super::setup::Setup;
use super::{EngineInfo, EngineSpec, Head, Launch};
use crate::source::Recipe;
use crate::text::regex;
use crate::uci::Go;

const NETWORK_OPTION: &str = "WeightsFile";
const LOADING_OPTIONS: [&str; 3] = [NETWORK_OPTION, "Backend", "BackendOptions"];

#[rustfmt::skip]
const USUALLY_FASTEST_FIRST: [&str; 10] = [
    "cuda-fp16", "cudnn-fp16", "dx12", "onnx-trt", "onnx-dml", "cuda", "metal", "opencl", "blas",
    "eigen",
];

const FACTS: Facts = Facts {
    name: "Lc0",
    has_id_name: |name| name.starts_with("lc0"),
    program_names: &["lc0"],
    network_option: Some(NETWORK_OPTION),
    has_unlisted_options: true,
    reports_errors: true,
    obeys_limits: true,
    has_signature: false,
    is_gpu_backend,
    // Otherwise it stops once the best move cannot change, and takes a reserve off every movetime.
    timing_options: &[("SmartPruningFactor", "0"), ("MoveOverheadMs", "0")],
    own_bench_caveat: Some(
        "Each run of `lc0 benchmark` is a new process, so a backend that is slow to start measures slower; the `uci` method leaves start-up out.",
    ),
    mixed_bench_caveat: Some(
        "A node of Lc0 is not a node of another engine, so their NPS ratio says little.",
    ),
    prober: &probes::NetworkOutputs,
    discoverer: Some(|untuned, patience| Box::pin(discovery::discover(untuned, patience))),
    flag_syntax: Some(FlagSyntax {
        program: "lc0",
        config_file: flags::CONFIG_FILE,
        config_option: "ConfigFile",
        flag_for: flags::flag_in,
    }),
};

pub struct Lc0;

impl Family for Lc0 {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn recipe(&self, root: &Path, _: Option<&Path>) -> Option<Recipe> {
        let is_ours = regex!(r"project\(\s*'lc0'").is_match(&read_lossy(&root.join("meson.build")));
        let command = build_command(cfg!(windows), std::env::var_os("CUDA_PATH").is_some());
        is_ours.then(|| Recipe { command, binary: Some("build/lc0".into()) })
    }

    fn example(&self, _: &str, folder: &Path) -> Example {
        let files = folder.read_dir().into_iter().flatten().flatten();
        let names = files.filter_map(|entry| entry.file_name().into_string().ok());
        let key = match names.filter(|name| regex!(r"\.(pb|pb\.gz|onnx)$").is_match(name)).min() {
            Some(file) => format!("options = {{ WeightsFile = {} }}", toml::Value::from(file)),
            None => "# options = { WeightsFile = 'network.pb.gz' }   # without this, Lc0 picks a network itself".into(),
        };
        let backends = &USUALLY_FASTEST_FIRST;
        Example { subject: "Lc0".into(), backends, shared_key: Some(key), tc: "10+0.1" }
    }
}

/// For Windows it follows Lc0's `build.cmd`. Meson builds zlib there, and as a DLL that would lie
/// where the program does not look. Lc0's default paths for CUDA are those of Linux.
fn build_command(is_windows: bool, has_cuda_path: bool) -> String {
    let mut setup = String::from("meson setup build --buildtype=release -Dgtest=false");
    if is_windows {
        setup += " --vsenv -Ddefault_library=static";
        if has_cuda_path {
            setup +=
                r#" -Dcudnn_include="%CUDA_PATH%\include" -Dcudnn_libdirs="%CUDA_PATH%\lib\x64""#;
        }
    }
    setup + " && meson compile -C build lc0"
}

impl Setup for Lc0 {
    fn uci_flags(&self, spec: &EngineSpec) -> Vec<String> {
        flags::uci_flags(spec)
    }

    /// Lc0 would play on with another backend, and the games would mean nothing.
    fn may_leave_out(&self, option: &str) -> bool {
        !option.starts_with("Backend")
    }

    fn check(&self, launch: &Launch) -> Result<()> {
        backend::check_backend(launch)
    }

    fn play_by_head(&self, launch: &mut Launch, head: Head) -> Result<()> {
        heads::choose(launch, head)
    }

    fn accepts_a_card(&self, launch: &Launch) -> bool {
        backend::takes_a_card(launch)
    }

    fn may_use_a_card(&self, launch: &Launch) -> bool {
        launch.value("Backend").is_some_and(is_gpu_backend)
    }

    fn place_on_gpus(&self, launch: &mut Launch, gpus: &[u32]) -> Result<()> {
        backend::place_on_gpus(launch, gpus)
    }

    fn threads(&self, launch: &Launch) -> usize {
        backend::search_threads(launch)
    }

    fn warm_up(&self) -> Go {
        Go { nodes: Some(1), ..Go::default() }
    }

    fn explain(&self, message: &str, launch: &Launch) -> String {
        errors::explain(message, launch)
    }

    /// The `check` backend checks only one batch in five, so it needs a search of several batches.
    fn trial_search(&self, launch: &Launch) -> Option<&'static str> {
        (launch.value("Backend") == Some("check")).then_some("go nodes 300")
    }

    fn read_startup(
        &self,
        stderr: &str,
        launch: &mut Launch,
        info: &mut EngineInfo,
    ) -> Result<Vec<String>> {
        startup::Startup::parse(stderr).apply(launch, info)
    }

    /// `None` also for a network that is built into the program.
    fn network_path(&self, launch: &Launch) -> Option<PathBuf> {
        Some(launch.spec.dir.join(launch.network()?)).filter(|path| path.is_file())
    }

    fn same_code_warnings(&self, engines: &[(&Launch, &EngineInfo)]) -> Vec<String> {
        sameness::same_code_warnings(engines)
    }
}
