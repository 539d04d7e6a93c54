//! Which of an engine's options travel with a job, and which of those a worker accepts.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::engine::{BackendOpts, CHILDREN, EngineSpec, names_an_output};
use crate::experiment::space::{Axis, Key};
use crate::experiment::{TunePlan, WorkerTable};
use crate::text::{excerpt, regex};

const BACKEND_OPTS: &str = "BackendOptions";

/// An engine's settings without those that belong to a machine: paths, and the choice of GPU.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Options {
    pub values: BTreeMap<String, String>,
    pub backend_opts: String,
    /// The names of the path options that affect play. Each machine must set them to its own files.
    pub paths: BTreeSet<String>,
}

/// A number is never a path, whatever its name: `RookOpenFile` is a parameter of chess.
fn is_path(spec: &EngineSpec, name: &str, value: &str) -> bool {
    let is_text = value.parse::<f64>().is_err() && value.parse::<bool>().is_err();
    let is_named_so =
        regex!(r"(File|Path|Dir|Directory|Folder)|(^|[ _])(file|path|dir|folder)").is_match(name);
    is_text && (is_named_so || value.contains(['/', '\\', '.']) && spec.dir.join(value).exists())
}

fn is_local_opt(key: &str) -> bool {
    regex!(r"^gpu$|(^|_)(file|path)$").is_match(key)
}

/// Asked only of options that take any text, for which even `2026` could name a file.
fn could_name_a_file(name: &str, value: &str) -> bool {
    names_an_output(name)
        || regex!(r"(?i)file|path|dir|folder|book").is_match(name)
        || regex!(r"[/\\]|\.[A-Za-z]").is_match(value)
}

fn names_a_file(opts: &BackendOpts) -> bool {
    opts.values().any(|(key, _)| is_local_opt(key) && key != "gpu")
        || opts.children.iter().any(|(_, child)| names_a_file(child))
}

/// A setting that a tune varies, but that each worker keeps for itself.
pub fn local_axis(plan: &TunePlan, spec: &EngineSpec) -> Option<String> {
    let is_local = |axis: &&Axis| match &axis.key {
        Key::Backend => false,
        Key::Option(name) => {
            let mut texts = axis.values.iter().filter_map(toml::Value::as_str);
            texts.any(|value| is_path(spec, name, value))
        }
        Key::Opts(path) if path.is_empty() => {
            axis.values.iter().flat_map(keys_in).any(|key| is_local_opt(&key))
        }
        Key::Opts(path) => path.last().is_some_and(|key| is_local_opt(key)),
    };
    Some(plan.space.axes.iter().find(is_local)?.key.to_string())
}

fn opts_of(spec: &EngineSpec) -> BackendOpts {
    spec.options.get(BACKEND_OPTS).and_then(|text| text.parse().ok()).unwrap_or_default()
}

impl Options {
    pub fn of(spec: &EngineSpec) -> Self {
        let (mut options, mut opts) = (Self::default(), opts_of(spec));
        // The last two follow from the match.
        let left_out = [BACKEND_OPTS, "UCI_Chess960", "Ponder"];
        for (name, value) in spec.options.iter().filter(|(name, _)| !left_out.contains(name)) {
            if !is_path(spec, name, value) {
                options.values.insert(name.into(), value.into());
            } else if !regex!(r"(?i)log").is_match(name) {
                options.paths.insert(name.into());
            }
        }
        for (key, _) in opts.clone().values().filter(|(key, _)| is_local_opt(key)) {
            opts.remove(key);
        }
        Self { backend_opts: opts.sorted().to_string(), ..options }
    }
}

/// The options that a job may set differently from the worker's file.
pub struct AllowedChanges(WorkerTable);

impl AllowedChanges {
    /// What `[worker]` lists, and whatever the file's own `[tune.space]` varies.
    pub fn new(listed: &WorkerTable, tune: Option<&TunePlan>) -> Self {
        let mut table = listed.clone();
        if let Some(TunePlan { space, .. }) = tune {
            table.options.extend(space.ranges.iter().map(|range| range.option.clone()));
            for axis in &space.axes {
                match &axis.key {
                    Key::Backend => table.options.push("Backend".into()),
                    Key::Option(name) => table.options.push(name.clone()),
                    Key::Opts(path) if path.len() > 1 => table.backend_opts.push(CHILDREN.into()),
                    Key::Opts(path) if path.is_empty() => {
                        table.backend_opts.extend(axis.values.iter().flat_map(keys_in))
                    }
                    Key::Opts(path) => table.backend_opts.extend(path.iter().cloned()),
                }
            }
        }
        Self(table)
    }

    /// `own` with the options that a job wants. `takes_text` tells which options take any text.
    pub fn apply(
        &self,
        own: &EngineSpec,
        wanted: &Options,
        takes_text: impl Fn(&str) -> bool,
    ) -> Result<EngineSpec> {
        let (mut spec, ours, engine) = (own.clone(), Options::of(own), &own.name);
        let refusal = |kind: &str, name: &str, key: &str| {
            anyhow!(
                "the job wants the {kind} `{}` of `{engine}` set differently from this worker's \
                 file; make the two files agree, or list it under `{key}` in [worker]",
                excerpt(name)
            )
        };
        if let Some(name) = ours.paths.symmetric_difference(&wanted.paths).next() {
            let name = excerpt(name);
            bail!("only one of the two machines sets `{name}` for `{engine}`; each needs its own");
        }
        let names = ours.values.keys().chain(wanted.values.keys());
        for name in names.filter(|&name| ours.values.get(name) != wanted.values.get(name)) {
            let is_listed = self.0.options.iter().any(|allowed| allowed.eq_ignore_ascii_case(name));
            if !is_listed || name.eq_ignore_ascii_case(BACKEND_OPTS) {
                return Err(refusal("option", name, "options"));
            }
            match wanted.values.get(name) {
                Some(value) if takes_text(name) && could_name_a_file(name, value) => bail!(
                    "the job wants `{}` set, which may name a file on this machine; only this \
                     worker's own file can set that",
                    excerpt(name)
                ),
                Some(value) => spec.options.set(name, value),
                None => drop(spec.options.remove(name)),
            }
        }
        if ours.backend_opts != wanted.backend_opts {
            let parse = |text: &str| text.parse::<BackendOpts>();
            let (before, mut after) = (parse(&ours.backend_opts)?, parse(&wanted.backend_opts)?);
            let keys = before.values().chain(after.values()).map(|(key, _)| key);
            let unlisted = keys
                .filter(|key| before.get(key) != after.get(key))
                .chain((before.children != after.children).then_some(CHILDREN))
                .find(|key| !self.0.backend_opts.iter().any(|allowed| allowed == key));
            if let Some(key) = unlisted {
                return Err(refusal("backend-opt", key, "backend_opts"));
            }
            ensure!(
                names_a_file(&before) || !names_a_file(&after),
                "a backend-opt of the job names a file; only this worker's own file can set that"
            );
            for (key, value) in opts_of(own).values().filter(|(key, _)| is_local_opt(key)) {
                after.set(key, value.clone());
            }
            spec.options.set(BACKEND_OPTS, after.to_string());
        }
        // A line break would reach the engine as a command of its own.
        for (name, value) in spec.options.iter() {
            let is_plain = ![name, value].concat().contains(char::is_control);
            ensure!(is_plain, "an option of the job holds a control character");
        }
        Ok(spec)
    }
}

/// The keys of a whole set of backend-opts, as `[tune.space]` writes one.
fn keys_in(value: &toml::Value) -> Vec<String> {
    let opts = match value {
        toml::Value::Table(table) => BackendOpts::from_table(table).ok(),
        other => other.as_str().and_then(|text| text.parse().ok()),
    };
    let opts = opts.unwrap_or_default();
    opts.values()
        .map(|(key, _)| key)
        .chain((!opts.children.is_empty()).then_some(CHILDREN))
        .map(String::from)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::experiment_of;

    fn spec(keys: &str) -> EngineSpec {
        experiment_of(1, &format!("[each]\n{keys}")).engines.remove(0).spec
    }

    fn applied(own: &str, allowed: &str, wanted: &Options) -> Result<String> {
        let allowed_changes = AllowedChanges::new(&toml::from_str(allowed).unwrap(), None);
        let spec = allowed_changes.apply(&spec(own), wanted, |name| name != "RookOpenFile")?;
        let settings = spec.options.iter().map(|(name, value)| format!("{name}={value}"));
        Ok(settings.collect::<Vec<_>>().join(" "))
    }

    fn refusal(own: &str, allowed: &str, wanted: &Options) -> String {
        applied(own, allowed, wanted).unwrap_err().to_string()
    }

    #[test]
    fn paths_and_cards_stay_the_workers_and_the_rest_must_agree_or_be_allowed() {
        let own = "backend_opts = 'gpu=1,a=1'\noptions = { Hash = 16, SyzygyPath = '/here' }";
        let wanted = Options::of(&spec(
            "backend_opts = 'gpu=0,a=2'\noptions = { SyzygyPath = '/there', LogFile = 'x' }",
        ));
        let all = "options = ['hash']\nbackend_opts = ['a']";
        assert_eq!(
            applied(own, all, &wanted).unwrap(),
            "SyzygyPath=/here BackendOptions=a=2,gpu=1"
        );
        assert!(refusal(own, "backend_opts = ['a']", &wanted).contains("option `Hash`"));
        assert!(refusal(own, "options = ['Hash']", &wanted).contains("backend-opt `a`"));
        assert!(refusal("", all, &wanted).contains("one of the two machines sets `SyzygyPath`"));
    }

    #[test]
    fn a_parameter_travels_even_if_its_name_sounds_like_a_path() {
        let options = Options::of(&spec(
            "options = { RookOpenFile = 90, Profile = 'sharp', EvalFile = 'a.nnue' }",
        ));
        assert_eq!(Vec::from_iter(options.values.keys()), ["Profile", "RookOpenFile"]);
    }

    #[test]
    fn a_forged_job_can_neither_name_a_file_nor_add_a_command() {
        let with = |name: &str, value: &str| Options {
            values: [(name.into(), value.into())].into(),
            ..Options::default()
        };
        let allowed = "options = ['Hash', 'BackendOptions']";
        assert!(refusal("", allowed, &with("LogFile", "/etc/x")).contains("`LogFile`"));
        assert!(applied("", allowed, &with("backendoptions", "tuner_file=x")).is_err());
        let two_commands = with("Hash", "1\nsetoption name LogFile value x");
        assert!(refusal("", allowed, &two_commands).contains("control"));
        let listed = "options = ['Debug Log File', 'Notes', 'RookOpenFile']\nbackend_opts = ['tuner_file', 'children']";
        for (name, value) in [("Debug Log File", "2026"), ("Notes", "../x"), ("Notes", "x.txt")] {
            assert!(refusal("", listed, &with(name, value)).contains("may name a file"));
        }
        assert_eq!(applied("", listed, &with("RookOpenFile", "9")).unwrap(), "RookOpenFile=9");
        for opts in ["tuner_file=x", "(tuner_file=x)"] {
            let opts = Options { backend_opts: opts.into(), ..Options::default() };
            assert!(refusal("", listed, &opts).contains("names a file"));
        }
        let opts = Options { backend_opts: "(tuner_file=x)".into(), ..Options::default() };
        assert!(refusal("", allowed, &opts).contains("`children`"));
    }
}
