//! Finding a run's engines again after the folder that holds them both was moved or copied.
//!
//! A stored experiment has absolute paths. Each folder above its engines is tried in the place of
//! each folder above the run, and a guess is taken only if the programs there are the recorded ones.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::JOURNAL;
use crate::engine::{EngineInfo, Program, files_in};
use crate::experiment::Experiment;
use crate::journal::{Event, Header, Reader};
use crate::machine::sha256_of_file;

/// The header of the run in `run`, with its experiment's paths as they are now.
pub fn relocated(run: &Path, header: &Header) -> Result<Header> {
    let (stored, run) = (header.experiment()?, run.canonicalize()?);
    let old_home = &stored.engines[0].spec.dir;
    if old_home.canonicalize().is_ok_and(|home| run.starts_with(home)) {
        return Ok(header.clone());
    }
    let recorded = match Reader::open(&run.join(JOURNAL))?.0.next_event()? {
        Some(Event::Engines(engines)) => engines,
        _ => Vec::new(),
    };
    let unmoved = files_of(&stored);
    let is_sound = has_its_programs(&stored, &recorded);
    let mut best: Option<(usize, Header)> = None;
    for from in old_home.ancestors().filter(|from| from.parent().is_some()) {
        // A move changes nothing above the folder that holds both places.
        for to in run.ancestors().take_while(|&to| to != from) {
            let guess = Header {
                experiment: with_paths_moved(&header.experiment, from, to)?,
                ..header.clone()
            };
            let Ok(experiment) = guess.experiment() else { continue };
            let files = files_of(&experiment);
            // If the old paths still work, a guess replaces them only if it finds all their files too.
            let is_worth_it = !is_sound || files.len() >= unmoved.len() && files != unmoved;
            if is_worth_it
                && best.as_ref().is_none_or(|(found, _)| files.len() > *found)
                && has_its_programs(&experiment, &recorded)
            {
                best = Some((files.len(), guess));
            }
        }
    }
    Ok(best.map_or_else(|| header.clone(), |(_, guess)| guess))
}

/// An experiment file in which every path within `from` is the same path within `to`.
pub fn with_paths_moved(experiment: &str, from: &Path, to: &Path) -> Result<String> {
    fn visit(value: &mut toml::Value, from: &Path, to: &Path) {
        match value {
            toml::Value::String(text) => {
                // The path may be the value of a flag, as in `--weights=PATH`.
                let start =
                    if text.starts_with('-') { text.find('=').map_or(0, |at| at + 1) } else { 0 };
                if let Ok(rest) = Path::new(&text[start..]).strip_prefix(from) {
                    let moved: PathBuf = to.join(rest).components().collect();
                    text.replace_range(start.., &moved.to_string_lossy());
                }
            }
            toml::Value::Array(items) => {
                for item in items {
                    visit(item, from, to);
                }
            }
            toml::Value::Table(table) => {
                for (_, item) in table {
                    visit(item, from, to);
                }
            }
            _ => {}
        }
    }
    let mut file = toml::Value::Table(experiment.parse()?);
    visit(&mut file, from, to);
    Ok(toml::to_string(&file)?)
}

/// Of the files that an experiment names, those that exist.
fn files_of(experiment: &Experiment) -> Vec<PathBuf> {
    let mut files = Vec::new();
    for engine in &experiment.engines {
        let spec = &engine.spec;
        if let Program::File(path) = &spec.program {
            files.push(path.clone());
        }
        let values =
            spec.args.iter().map(String::as_str).chain(spec.options.iter().map(|(_, value)| value));
        files.extend(values.flat_map(|value| files_in(spec, value)));
        files.extend(engine.book.iter().map(|(path, _)| path.clone()));
    }
    files.extend(experiment.games.iter().filter_map(|plan| plan.book.file.clone()));
    files.extend(experiment.bench.iter().filter_map(|plan| plan.book.clone()));
    files.extend(experiment.solve.iter().map(|plan| plan.suite.clone()));
    files.retain(|path| path.is_file());
    files
}

fn has_its_programs(experiment: &Experiment, recorded: &[EngineInfo]) -> bool {
    experiment.engines.iter().enumerate().all(|(index, engine)| {
        engine.spec.dir.is_dir()
            && match (&engine.spec.program, recorded.get(index)) {
                (Program::Builtin | Program::Commit { .. }, _) => true,
                (Program::File(path), None) => path.is_file(),
                (Program::File(path), Some(info)) => {
                    sha256_of_file(path).is_ok_and(|sum| sum == info.binary_sha256)
                }
            }
    })
}
