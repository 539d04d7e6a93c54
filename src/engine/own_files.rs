//! Pointing an engine from git at its own commit's files, where its settings name the checkout's.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{EngineSpec, Program};
use crate::source::{Built, EVALFILE, OwnCopy};
use crate::text::regex;

/// `spec` as it runs from `built`. Without a `dir` of its own it runs at the root of those files.
pub(super) fn in_build(spec: &EngineSpec, has_own_dir: bool, built: &Built) -> Result<EngineSpec> {
    let own = built.own_copy();
    let written_dir = if has_own_dir { spec.dir.clone() } else { built.root() };
    let moved_dir = if has_own_dir { own.of(&spec.dir)? } else { None };
    let dir = moved_dir.unwrap_or(written_dir.clone());
    let paths = Paths { own, written_dir, dir: dir.clone() };

    let mut moved = EngineSpec { program: Program::File(built.binary()), dir, ..spec.clone() };
    for (name, value) in spec.options.iter() {
        moved.options.set(name, paths.in_value(value)?);
    }
    let variables = moved.env.iter_mut().map(|(_, value)| value);
    for value in moved.args.iter_mut().chain(&mut moved.init).chain(variables) {
        *value = paths.in_value(value)?;
    }
    for output in &mut moved.outputs {
        *output = paths.moved(output)?.unwrap_or(output.clone());
    }
    // As one of its settings, the network is recorded, and compared with a cluster's workers' own.
    if let Some(file) = built.evalfile()? {
        moved.env.push((EVALFILE.into(), file.display().to_string()));
    }
    moved.shorten_network_path();
    Ok(moved)
}

struct Paths {
    own: OwnCopy,
    /// The folder from which the user's relative paths start.
    written_dir: PathBuf,
    /// The folder in which the engine runs.
    dir: PathBuf,
}

impl Paths {
    /// A value is a path, or has paths among its parts, as `--weights=PATH` or `PATH;PATH` does.
    fn in_value(&self, value: &str) -> Result<String> {
        if let Some(path) = self.moved(value.as_ref())? {
            return Ok(path.display().to_string());
        }
        let separators = if cfg!(windows) {
            regex!(r#" value |[=,;()"']"#)
        } else {
            regex!(r#" value |[=,;:()"']"#)
        };
        let (mut text, mut start) = (String::new(), 0);
        let ends = separators.find_iter(value).map(|found| found.range());
        for end in ends.chain(std::iter::once(value.len()..value.len())) {
            let part = &value[start..end.start];
            text += &self.moved(part.as_ref())?.map_or(part.into(), |it| it.display().to_string());
            text += &value[end.clone()];
            start = end.end;
        }
        Ok(text)
    }

    /// What must be written in place of `path`, if anything.
    fn moved(&self, path: &Path) -> Result<Option<PathBuf>> {
        if path.is_absolute() {
            return self.own.of(path);
        }
        let written = self.written_dir.join(path);
        // A plain word such as `bench` is no path, even if a file has that name.
        if !regex!(r"[./\\]").is_match(&path.to_string_lossy()) || !written.exists() {
            return Ok(None);
        }
        let meant = self.own.of(&written)?.unwrap_or(written);
        Ok((meant.canonicalize().ok() != self.dir.join(path).canonicalize().ok()).then_some(meant))
    }
}
