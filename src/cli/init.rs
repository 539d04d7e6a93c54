//! `flagfall init`: a first experiment file, for the engines that are at hand.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result};
use clap::Args;

use super::{Status, nearby, project_file, with_engines};
use crate::engine::Launch;
use crate::experiment::{Config, EngineConfig, Experiment};
use crate::failure::{Failure, require};
use crate::terminal::note;
use crate::text::regex;

#[derive(Args)]
pub struct Init {
    /// Where to write it; an existing file is never overwritten [default: experiment.toml, and in a repository also flagfall.toml]
    file: Option<PathBuf>,
}

/// Two configurations of one program that are worth comparing.
struct Suggestion {
    title: String,
    each: String,
    engines: [(String, String); 2],
    tc: &'static str,
}

impl Init {
    pub fn execute(self) -> Result<Status, Failure> {
        let is_for_repository =
            self.file.is_none() && project_file::write().map_err(Failure::input)?;
        let file = self.file.unwrap_or("experiment.toml".into());
        if is_for_repository && file.exists() {
            return Ok(Status::Done);
        }
        let name = file.display();
        require!(
            !file.exists(),
            "{name} exists already; give another name, as in `flagfall init second.toml`"
        );
        let folder = absolute(&file)
            .context("the current folder is gone; change to one that exists")
            .map_err(Failure::input)?
            .parent()
            .map(Path::to_owned)
            .unwrap_or_default();
        let found = nearby::engines(&folder);
        let is_lc0 = |cmd: &&String| {
            cmd.rsplit('/').next().is_some_and(|file| file.to_lowercase().starts_with("lc0"))
        };
        let lc0 = match found.iter().find(is_lc0) {
            Some(cmd) => with_engines(async { anyhow::Ok(two_backends(cmd, &folder).await) })
                .map_err(Failure::input)?,
            None => None,
        };
        let other =
            found.iter().filter(|cmd| !is_lc0(cmd)).min_by_key(|cmd| !cmd.starts_with("stockfish"));
        let suggestion = lc0.unwrap_or_else(|| two_settings(other.map(String::as_str)));
        File::create_new(&file)
            .and_then(|mut file| file.write_all(suggestion.file(&found).as_bytes()))
            .with_context(|| {
                format!("cannot write {name}; choose a folder that exists and may be written")
            })
            .map_err(Failure::input)?;
        note(&format!("Wrote {name}: {}.\nEdit it, then: flagfall run {name}", suggestion.title));
        Ok(Status::Done)
    }
}

async fn two_backends(cmd: &str, folder: &Path) -> Option<Suggestion> {
    let config = Config {
        engine: vec![EngineConfig { cmd: Some(cmd.into()), ..EngineConfig::default() }],
        ..Config::default()
    };
    let experiment = Experiment::new(config.resolve(folder).ok()?).ok()?;
    let launch = Launch::identify(&experiment.engines[0].spec).await.ok()?;
    let offered = launch.declared("Backend")?.choices();
    let best_first = [
        "cuda-fp16",
        "cudnn-fp16",
        "dx12",
        "onnx-trt",
        "onnx-dml",
        "cuda",
        "metal",
        "opencl",
        "blas",
        "eigen",
    ];
    let mut backends =
        best_first.into_iter().filter(|name| offered.iter().any(|choice| choice == name));
    let (first, second) = (backends.next()?, backends.next()?);

    let files =
        folder.read_dir().ok()?.flatten().filter_map(|entry| entry.file_name().into_string().ok());
    let options = match files.filter(|name| regex!(r"\.(pb|pb\.gz|onnx)$").is_match(name)).min() {
        Some(network) => format!("options = {{ WeightsFile = {} }}", toml::Value::from(network)),
        None => "# options = { WeightsFile = 'network.pb.gz' }   # without this, Lc0 picks a network itself".into(),
    };
    Some(Suggestion {
        title: format!("Lc0 {first} against {second}"),
        each: format!("cmd = {}\n{options}", toml::Value::from(cmd)),
        engines: [first, second].map(|name| (name.into(), format!("backend = \"{name}\""))),
        tc: "10+0.1",
    })
}

fn two_settings(cmd: Option<&str>) -> Suggestion {
    let engines = match cmd {
        Some(_) => {
            [128, 16].map(|size| (format!("hash {size}"), format!("options = {{ Hash = {size} }}")))
        }
        None => ["bitboard", "mailbox"].map(|name| (name.into(), format!("backend = \"{name}\""))),
    };
    let cmd = cmd.unwrap_or("builtin");
    Suggestion {
        title: format!("{cmd}, {} against {}", engines[0].0, engines[1].0),
        each: format!("cmd = {}", toml::Value::from(cmd)),
        engines,
        tc: "1+0.01",
    }
}

impl Suggestion {
    fn file(&self, found: &[String]) -> String {
        let Self { title, each, engines: [(first, first_keys), (second, second_keys)], tc } = self;
        let title = toml::Value::from(title.as_str());
        let found = if found.is_empty() {
            "none, so this uses the built-in one".into()
        } else {
            found.join(", ")
        };
        format!(
            r#"# Engines found: {found}. Paths are relative to this file.
title = {title}

# Defaults for every engine. An engine's own value wins.
[each]
{each}

# Results are told from the first engine's side.
[[engine]]
name = "{first}"
{first_keys}

# The last engine is the baseline.
[[engine]]
name = "{second}"
{second_keys}

# Which is faster? Remove this table to skip the question.
[bench]
max_time = "1min"   # it stops sooner once the answer is known
margin = 0.01       # a difference below 1% counts as equal

# Which is stronger?
[match]
tc = "{tc}"       # seconds + increment; or nodes, depth or movetime
time_margin = 50    # milliseconds of overrun that are forgiven
games = 100         # a cap for a first try; without it the SPRT runs to its decision
concurrency = "auto"
sprt = {{ elo0 = 0, elo1 = 10 }}   # `flagfall stats --elo0 0 --elo1 10` shows how long that takes
adjudicate = "openbench"   # quicker, but blind to changes in converting won games
book = {{ name = "unbalanced-large" }}   # or {{ file = 'openings.epd' }}
"#
        )
    }
}
