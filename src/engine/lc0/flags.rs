//! Lc0's command line, set so that one configuration is the same engine in every mode.

use super::LOADING_OPTIONS;
use super::backend::search_threads;
use crate::engine::{EngineSpec, Launch};
use crate::text::regex;

/// The UCI names whose flag is not simply the name in kebab case.
const IRREGULAR: [(&str, &str); 16] = [
    ("BackendOptions", "backend-opts"),
    ("ConfigFile", "config"),
    ("DirichletNoiseAlpha", "noise-alpha"),
    ("DirichletNoiseEpsilon", "noise-epsilon"),
    ("DrawScoreSideToMove", "draw-score-sidetomove"),
    ("LogFile", "logfile"),
    ("MoveOverheadMs", "move-overhead"),
    ("MultiPV", "multipv"),
    ("NNCacheSize", "nncache"),
    ("NodesPerSecondLimit", "nps-limit"),
    ("PolicyTemperature", "policy-softmax-temp"),
    ("RamLimitMb", "ramlimit-mb"),
    ("StrictTiming", "strict-uci-timing"),
    ("SyzygyPath", "syzygy-paths"),
    ("UCI_ShowMovesLeft", "show-movesleft"),
    ("WeightsFile", "weights"),
];

/// The file of flags that Lc0 reads from its own folder.
pub const CONFIG_FILE: &str = "lc0.config";

pub(super) const SHOW_HIDDEN: &str = "--show-hidden";

/// The flag that stands for an option in the Lc0 of this `id name`, if one does.
pub fn flag_in(version: &str, option: &str) -> Option<String> {
    match option {
        "Ponder" | "UCI_Opponent" | "UCI_RatingAdv" | "ClearTree" => None,
        "HistoryFill" if version.contains("v0.32") => Some("history-fill-new".into()),
        _ => Some(flag_of(option)),
    }
}

pub(super) fn flag_of(option: &str) -> String {
    if let Some((_, flag)) = IRREGULAR.iter().find(|(name, _)| name.eq_ignore_ascii_case(option)) {
        return (*flag).to_owned();
    }
    let name = option.trim_start_matches("UCI_");
    let name = name
        .replace("CPuct", "Cpuct")
        .replace("TempDecay", "Tempdecay")
        .replace("KLDGain", "Kldgain");
    let name = regex!(r"([A-Z]+)([A-Z][a-z])").replace_all(&name, "$1-$2");
    regex!(r"([a-z0-9])([A-Z])").replace_all(&name, "$1-$2").to_lowercase()
}

/// The user's arguments with `mode` added. Lc0 wants it before any flag, and in place of the word
/// `classic`, which picks the search.
pub fn in_mode(spec: &EngineSpec, mode: &str) -> Vec<String> {
    let (words, flags) =
        spec.args.split_at(spec.args.iter().take_while(|arg| !arg.starts_with('-')).count());
    let words = words.iter().map(String::as_str).filter(|&word| word != "classic");
    words.chain([mode]).map(str::to_owned).chain(flags.iter().cloned()).collect()
}

/// `lc0.config` is obeyed in games but not in benchmarks, so it is off unless the user asks for
/// it. Hidden options are listed so that their values can be checked too.
pub fn uci_flags(spec: &EngineSpec) -> Vec<String> {
    let mut flags = vec![SHOW_HIDDEN.to_owned()];
    if !has_config_flag(spec) {
        // The file is read at start-up; through `setoption` it would have no effect.
        flags.push(format!("--config={}", spec.options.get("ConfigFile").unwrap_or_default()));
    }
    flags
}

pub(super) fn has_config_flag(spec: &EngineSpec) -> bool {
    spec.args.iter().any(|arg| arg.starts_with("--config") || arg == "-c")
}

/// Every option as a flag. Threads and cache size are always given, since `benchmark` has other
/// defaults for them than games have.
pub fn benchmark_flags(launch: &Launch) -> Vec<String> {
    let mut options = launch.spec.options.clone();
    options.set("Threads", search_threads(launch).to_string());
    if let Some(size) = launch.value("NNCacheSize") {
        options.set("NNCacheSize", size);
    }
    if options.get("ConfigFile") == Some("") {
        options.remove("ConfigFile");
    }
    let flag = |name| flag_in(&launch.handshake.name, name).unwrap_or_else(|| flag_of(name));
    options.iter().map(|(name, value)| format!("--{}={value}", flag(name))).collect()
}

pub fn backendbench_flags(launch: &Launch) -> Vec<String> {
    let flag =
        |name: &&str| Some(format!("--{}={}", flag_of(name), launch.spec.options.get(name)?));
    let mut flags: Vec<String> = LOADING_OPTIONS.iter().filter_map(flag).collect();
    flags.push(format!("--threads={}", search_threads(launch)));
    flags
}

/// 32 for the `id name` of v0.32.1.
pub fn minor_version(id_name: &str) -> Option<u32> {
    regex!(r"v0\.(\d+)").captures(id_name)?[1].parse().ok()
}
