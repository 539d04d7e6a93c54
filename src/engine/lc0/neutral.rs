//! Lc0 set up to show its network's outputs as they are, whatever its version's defaults.

use super::backend::{Backend, ON_CPU, offered};
use super::backend_opts::BackendOpts;
use crate::engine::Launch;
use crate::uci::Settings;

/// The options that decide which code evaluates the network, and in which batches.
pub const EVALUATION_OPTIONS: [&str; 3] = ["Backend", "BackendOptions", "MinibatchSize"];
/// Backend-opts that choose other outputs by design.
const HEADS: [&str; 3] = ["policy_head", "value_head", "mlh"];

/// The options that make Lc0 print its network's outputs unchanged.
pub const SHOWING: [(&str, &str); 4] = [
    ("VerboseMoveStats", "true"),
    ("PolicyTemperature", "1.0"),
    ("HistoryFill", "fen_only"),
    ("WDLMaxS", "10"),
];

/// These make a search take all the moves of one depth in as few batches as can hold them.
pub const BATCHING: [(&str, &str); 11] = [
    ("Threads", "1"),
    ("SmartPruningFactor", "0"),
    ("MaxPrefetch", "0"),
    ("CPuct", "100"),
    ("FpuStrategy", "absolute"),
    ("FpuValue", "100"),
    ("FpuStrategyAtRoot", "same"),
    ("MaxCollisionEvents", "4096"),
    ("MaxCollisionVisits", "20000"),
    ("MaxCollisionVisitsScalingEnd", "0"),
    ("TwoFoldDraws", "false"),
];

/// These only undo what an argument or a configuration file may have set.
const UNDOING: [(&str, &str); 9] = [
    ("NNCacheSize", "20000"),
    ("CacheHistoryLength", "7"),
    ("DirichletNoiseEpsilon", "0"),
    ("DrawScore", "0"),
    ("ContemptMode", "disable"),
    ("WDLDrawRateTarget", "0"),
    ("WDLCalibrationElo", "0"),
    ("MinimumKLDGainPerNode", "0"),
    ("NodesPerSecondLimit", "0"),
];

/// The same backend and network, with every other option at a value that all versions share.
pub fn neutral(launch: &Launch) -> Launch {
    let mut options = Settings::default();
    for (name, value) in launch.spec.options.iter() {
        if EVALUATION_OPTIONS.contains(&name) || name == "WeightsFile" {
            options.set(name, value);
        }
    }
    if let Ok(Backend { mut opts, .. }) = Backend::of(launch)
        && remove_heads(&mut opts)
    {
        options.set("BackendOptions", opts.to_string());
    }
    for (name, value) in [&SHOWING[..], &BATCHING, &UNDOING].concat() {
        if launch.declared(name).is_some_and(|option| option.accept(value).is_ok()) {
            options.set(name, value);
        }
    }
    let mut neutral = launch.clone();
    neutral.spec.options = options;
    neutral
}

/// Removes the backend-opts that choose a head, and tells whether there were any.
fn remove_heads(opts: &mut BackendOpts) -> bool {
    let mut had_any = false;
    for key in HEADS {
        had_any |= opts.remove(key).is_some();
    }
    for (_, child) in &mut opts.children {
        had_any |= remove_heads(child);
    }
    had_any
}

/// The settings that change the network's outputs by design, and in which the two differ.
pub fn differences_by_design(a: &Launch, b: &Launch) -> Vec<String> {
    let as_number = |launch: &Launch, name| {
        launch.value(name).map(|value| value.parse::<f64>().map_err(|_| value.to_owned()))
    };
    let options = [
        "PolicyTemperature",
        "HistoryFill",
        "DirichletNoiseEpsilon",
        "DrawScore",
        "Contempt",
        "WDLDrawRateTarget",
        "WDLCalibrationElo",
        "SyzygyPath",
    ];
    let options = options.into_iter().filter(|&name| {
        a.declared(name).is_some()
            && b.declared(name).is_some()
            && as_number(a, name) != as_number(b, name)
    });
    let head = |launch: &Launch, key| Backend::of(launch).ok()?.opts.get(key).cloned();
    options
        .chain(HEADS.into_iter().filter(|&key| head(a, key) != head(b, key)))
        .map(str::to_owned)
        .collect()
}

/// The same build and network on a backend that is plain single-precision code for the CPU, if it has one.
pub fn on_cpu(launch: &Launch) -> Option<Launch> {
    let name =
        ON_CPU.into_iter().find(|name| offered(launch).iter().any(|choice| choice == name))?;
    let mut plain = neutral(launch);
    plain.spec.name = name.into();
    plain.spec.options.set("Backend", name);
    plain.spec.options.set("BackendOptions", "");
    plain.spec.options.remove("MinibatchSize");
    Some(plain)
}
