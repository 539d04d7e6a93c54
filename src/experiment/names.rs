//! Names for the engines and the runs that have none.

use std::collections::HashSet;
use std::path::Path;

use super::{Config, EngineConfig, Tournament};
use crate::source::{is_commit_id, is_url};
use crate::text::{Scalar, counted, listed_up_to};
use crate::{names, privacy};

const MAX_CHARS: usize = 48;

/// What an engine from git is called: its `ref` as typed, or the start of a commit's id.
pub fn revision_name(revision: Option<&str>) -> String {
    match revision {
        Some(id) if is_commit_id(id) => id[..8].to_owned(),
        Some(revision) => revision.to_owned(),
        None => "working tree".into(),
    }
}

pub(super) fn program(engine: &EngineConfig) -> String {
    if let Some(git) = &engine.git {
        return revision_name(engine.revision.as_deref().or(is_url(git).then_some("HEAD")));
    }
    let file = engine.cmd.as_deref().and_then(Path::file_name).unwrap_or_default();
    file.to_string_lossy().trim_end_matches(".exe").to_owned()
}

/// Of the folders in `own`, the innermost whose name differs in one of `paths`, with a slash after it.
pub(super) fn distinguishing_folder(own: &Path, paths: &[&Path]) -> Option<String> {
    let (_, folder) = own.ancestors().enumerate().skip(1).find(|&(up, folder)| {
        let name_in = |path: &&Path| path.ancestors().nth(up)?.file_name().map(ToOwned::to_owned);
        paths.iter().any(|path| name_in(path).as_deref() != folder.file_name())
    })?;
    // A home folder has its owner's name.
    if privacy::scrub(&folder.to_string_lossy()) == "~" {
        return Some("~/".into());
    }
    Some(format!("{}/", folder.file_name()?.display()))
}

/// The options that name a file of the same name as another engine's, but in another folder.
fn namesake_files(engine: &EngineConfig, others: &[&EngineConfig]) -> Vec<String> {
    let theirs = Vec::from_iter(others.iter().map(|other| other.settings()));
    let word = |(name, value): (&str, &str)| {
        let (own, shown) = (Path::new(value), privacy::option_value(name, value));
        let paths = theirs.iter().filter_map(|settings| settings.get(name)).map(Path::new);
        let namesakes = Vec::from_iter(paths.filter(|path| path.file_name() == own.file_name()));
        let folder = distinguishing_folder(own, &namesakes)?;
        // A secret is shown as something else, and a relative path in full.
        (own.file_name()? == shown.as_str()).then(|| format!("{name}={folder}{shown}"))
    };
    engine.settings().iter().filter_map(word).collect()
}

fn options(engine: &EngineConfig) -> Vec<String> {
    let word = |(name, value)| match name {
        "Backend" | "BackendOptions" => privacy::option_value(name, value),
        _ => format!("{name}={}", privacy::option_value(name, value)),
    };
    engine.settings().iter().map(word).collect()
}

/// What tells engines apart when their options do not.
fn other_settings(engine: &EngineConfig) -> Vec<String> {
    let args: Vec<String> = engine.args.iter().flatten().map(|arg| arg.0.clone()).collect();
    let limits = engine.limits();
    let mut words = if limits.is_empty() { Vec::new() } else { vec![limits.to_string()] };
    words.extend(engine.head.map(|head| format!("{head} head")));
    words.extend(engine.time_odds.map(|odds| format!("{odds}x time")));
    words.extend(engine.gpus.iter().flatten().map(|card| format!("GPU {card}")));
    let network = engine.evalfile.as_deref().and_then(Path::file_name);
    words.extend(network.map(|name| name.display().to_string()));
    words.extend(privacy::arguments(&args));
    words
}

/// Names each unnamed engine after its program, and the settings in which it differs from the other
/// engines whose program has that name.
pub(super) fn give_names(engines: &mut [EngineConfig]) {
    let describe = |engine: &EngineConfig| {
        let same_program: Vec<_> =
            engines.iter().filter(|other| program(other) == program(engine)).collect();
        let differing = |words: fn(&EngineConfig) -> Vec<String>, others: &[&EngineConfig]| {
            let theirs: Vec<_> = others.iter().map(|other| words(other)).collect();
            words(engine)
                .into_iter()
                .filter(move |word| theirs.iter().any(|theirs| !theirs.contains(word)))
        };
        let programs = Vec::from_iter(same_program.iter().filter_map(|other| other.cmd.as_deref()));
        let folder = engine.cmd.as_deref().and_then(|own| distinguishing_folder(own, &programs));
        let same_settings: Vec<_> = same_program
            .iter()
            .copied()
            .filter(|other| other.cmd == engine.cmd && other.fingerprint() == engine.fingerprint())
            .collect();
        let words = [folder.unwrap_or_default() + &program(engine)]
            .into_iter()
            .chain(differing(options, &same_program))
            .chain(namesake_files(engine, &same_program))
            .chain(differing(other_settings, &same_settings));
        words.collect::<Vec<_>>().join(" ")
    };
    let unnamed = engines.iter().filter(|engine| engine.name.is_none());
    let described = names::shortened(&Vec::from_iter(unnamed.map(describe)), MAX_CHARS);
    let mut taken: HashSet<String> =
        engines.iter().filter_map(|e| Some(e.name.clone()?.0)).collect();
    for (engine, plain) in engines.iter_mut().filter(|engine| engine.name.is_none()).zip(described)
    {
        engine.name = Some(Scalar(unused_name(&plain, &mut taken)));
    }
}

/// Takes `plain` if it is free, or else the first of `plain #2`, `plain #3` and so on that is.
pub(super) fn unused_name(plain: &str, taken: &mut HashSet<String>) -> String {
    let (mut name, mut number) = (plain.to_owned(), 1);
    while !taken.insert(name.clone()) {
        number += 1;
        name = format!("{plain} #{number}");
    }
    name
}

impl EngineConfig {
    /// Its name as it is written. It is empty only before the file has been resolved.
    pub(super) fn written_name(&self) -> &str {
        self.name.as_ref().map_or("", |name| &name.0)
    }
}

impl Config {
    /// Spells out a `baseline` that is no engine's name, but the words or the file of just one.
    pub(super) fn complete_baseline(&mut self) {
        let Some(Scalar(wanted)) = &self.baseline else { return };
        let file_name = |path: &str| path.rsplit(['/', '\\']).next().unwrap_or_default().to_owned();
        let is_meant = |engine: &&EngineConfig| {
            let files = engine.options.values().map(|value| file_name(&value.0));
            let files = Vec::from_iter(files.filter(|name| names::file_stem(name) != name));
            let mut words = Vec::from_iter(engine.written_name().split(' '));
            words.extend(engine.written_name().split(['-', '_', ' ', '=']));
            words.extend(files.iter().flat_map(|name| [name, names::file_stem(name)]));
            wanted.split(' ').all(|word| words.contains(&word) || files.contains(&file_name(word)))
        };
        if self.engine.iter().all(|engine| engine.written_name().trim() != wanted)
            && let [only] = Vec::from_iter(self.engine.iter().filter(is_meant))[..]
        {
            self.baseline = Some(Scalar(only.written_name().trim().into()));
        }
    }

    /// Gives a comparison of three engines or more a title, if it has none. Its engines must have names.
    pub fn with_title(mut self) -> Self {
        let names: Vec<String> =
            self.engine.iter().filter_map(|engine| Some(engine.name.clone()?.0)).collect();
        let has_own_title = self.tune.is_some()
            || self.worth.is_some()
            || self.solve.is_some() && self.games.is_none()
            || self.games.as_ref().is_some_and(|it| it.tournament == Some(Tournament::Baseline));
        if self.title.is_some() || names.len() < 3 || has_own_title {
            return self;
        }
        let challengers = self.games.as_ref().and_then(|table| match table.tournament {
            Some(Tournament::Gauntlet) => Some(table.seeds.unwrap_or(1)),
            _ => table.newcomers,
        });
        let title = match challengers {
            Some(count) if (1..names.len()).contains(&count) => {
                let others = counted((names.len() - count) as u64, "other");
                format!("{} against {others}", listed_up_to(&names[..count], 2))
            }
            _ => listed_up_to(&names, 3),
        };
        self.title = Some(Scalar(title));
        self
    }
}
