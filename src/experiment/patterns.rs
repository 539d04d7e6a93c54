//! Patterns in the options that name files, as in `WeightsFile = "nets/*.pb.gz"`.

use std::path::Path;

use anyhow::{Result, ensure};
use glob::{MatchOptions, Pattern};

use super::MAX_ENGINES;
use crate::engine::{is_network_option, names_an_output};
use crate::text::{excerpt, regex};

/// Whether an option of this name is for a file that the engine reads.
pub(super) fn is_file_option(name: &str) -> bool {
    regex!("(?i)file|path|net|weight|nnue|book|model").is_match(name) && !names_an_output(name)
}

/// The pattern as seen from `folder`, if the option's value can be one.
fn pattern_in(folder: &Path, name: &str, value: &str) -> Option<String> {
    let is_like_a_path = regex!(r"[/\\]|\.\w+$").is_match(value) && !names_an_output(name);
    let is_pattern = value.contains(['*', '?', '['])
        && (is_file_option(name) || is_like_a_path)
        && !folder.join(value).exists();
    // The folder's own name may have brackets in it.
    let folder = Pattern::escape(&folder.to_string_lossy());
    is_pattern.then(|| Path::new(&folder).join(value).display().to_string())
}

fn matches(pattern: &str) -> impl Iterator<Item = String> + use<> {
    let options = MatchOptions {
        case_sensitive: !cfg!(windows),
        require_literal_separator: true,
        require_literal_leading_dot: true,
    };
    let paths = glob::glob_with(pattern, options).into_iter().flatten().flatten();
    paths.filter(|path| path.is_file()).map(|path| path.display().to_string())
}

/// The value as an absolute pattern, if it is a pattern that matches a file from `folder`.
pub(super) fn localised(folder: &Path, name: &str, value: &str) -> Option<String> {
    pattern_in(folder, name, value).filter(|pattern| matches(pattern).next().is_some())
}

/// The files that the value matches, in natural order. `None` if it is no pattern.
pub(super) fn files(folder: &Path, name: &str, value: &str) -> Result<Option<Vec<String>>> {
    ensure!(
        value.is_empty() || !is_network_option(name) || !folder.join(value).is_dir(),
        "the option `{name}` names a folder; for an engine with each of its files, write {}",
        Path::new(value).join("*").display()
    );
    let Some(pattern) = pattern_in(folder, name, value) else { return Ok(None) };
    let mut files = Vec::from_iter(matches(&pattern).take(MAX_ENGINES + 1));
    if files.is_empty() {
        ensure!(
            !(is_file_option(name) && value.contains(['*', '?']) && !value.contains("://")),
            "no file matches `{}` in the option `{name}`, as seen from {}; check the pattern",
            excerpt(value),
            folder.display()
        );
        return Ok(None);
    }
    alphanumeric_sort::sort_str_slice(&mut files);
    Ok(Some(files))
}
