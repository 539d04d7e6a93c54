//! `flagfall init`: a first experiment file, for the engines that are at hand.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result, bail};
use clap::Args;

use super::{Status, nearby, project_file, with_engines};
use crate::engine::{Example, Kind, Launch};
use crate::experiment::{BUILTIN, Config, EngineConfig, Experiment};
use crate::failure::{Failure, require};
use crate::terminal::note;
use crate::text::{joined, non_empty};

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
        let mut folder = absolute(&file)
            .context("the current folder is gone; change to one that exists")
            .map_err(Failure::input)?;
        folder.pop();
        let found = nearby::engines(&folder);
        let suggestion = with_engines(suggest(&found, &folder)).map_err(Failure::input)?;
        let found = joined(found.into_iter().map(|(_, cmd)| cmd), ", ");
        File::create_new(&file)
            .and_then(|mut file| file.write_all(suggestion.file(found).as_bytes()))
            .with_context(|| {
                format!("cannot write {name}; choose a folder that exists and may be written")
            })
            .map_err(Failure::input)?;
        note(&format!("Wrote {name}: {}.\nEdit it, then: flagfall run {name}", suggestion.title));
        Ok(Status::Done)
    }
}

/// Takes the first engine that has something to compare, in the order of the families. The last
/// resort is the built-in engine.
async fn suggest(found: &[(Kind, String)], folder: &Path) -> Result<Suggestion> {
    let first_of = |kind| found.iter().find(|(other, _)| *other == kind).cloned();
    for (kind, cmd) in Kind::all().filter_map(first_of).chain([(Kind::Builtin, BUILTIN.into())]) {
        let Example { subject, backends, shared_key, tc } = kind.family().example(&cmd, folder);
        let engines = if backends.is_empty() {
            [128, 16].map(|size| (format!("hash {size}"), format!("options = {{ Hash = {size} }}")))
        } else if let Some(two) = first_two_offered(backends, &cmd, folder).await {
            two.map(|name| (name.into(), format!("backend = \"{name}\"")))
        } else {
            continue;
        };
        let shared_key = shared_key.map(|line| format!("\n{line}")).unwrap_or_default();
        return Ok(Suggestion {
            title: format!("{subject} {} against {}", engines[0].0, engines[1].0),
            each: format!("cmd = {}{shared_key}", toml::Value::from(cmd)),
            engines,
            tc,
        });
    }
    bail!("the built-in engine does not start; `flagfall check --engine builtin` shows why")
}

async fn first_two_offered<'a>(
    backends: &[&'a str],
    cmd: &str,
    folder: &Path,
) -> Option<[&'a str; 2]> {
    let engine = vec![EngineConfig { cmd: Some(cmd.into()), ..EngineConfig::default() }];
    let config = Config { engine, ..Config::default() }.resolve(folder).ok()?;
    let launch = Launch::identify(&Experiment::new(config).ok()?.engines[0].spec).await.ok()?;
    let offered = launch.declared("Backend")?.choices();
    let mut usable = backends.iter().filter(|&name| offered.iter().any(|choice| choice == name));
    Some([usable.next()?, usable.next()?])
}

impl Suggestion {
    fn file(&self, found: String) -> String {
        let Self { title, each, engines: [(first, first_keys), (second, second_keys)], tc } = self;
        let title = toml::Value::from(title.as_str());
        let found = non_empty(found).unwrap_or("none, so this uses the built-in one".into());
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
