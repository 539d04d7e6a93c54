//! Which of the files that git does not track belong in a snapshot.

use std::path::Path;

use anyhow::Result;
use walkdir::WalkDir;

use super::file_kinds::{is_compiled_source, is_intermediate, is_library};
use super::git::Git;
use super::{Repository, cache_folder};
use crate::text::regex;

/// An ignored file that is larger is left out, since each snapshot would have to compress it.
const MAX_IGNORED_BYTES: u64 = 64 << 20;
/// Git is asked about the names of only so many files, and the rest are left out.
const MAX_LOOK_UPS: usize = 100;

/// A folder that has one of these holds a run, or what a build system made.
const SIGNS_OF_OUTPUT: [&str; 6] =
    ["journal.jsonl", "series.json", "CACHEDIR.TAG", "CMakeCache.txt", "meson-info", "pyvenv.cfg"];

/// Paths from the checkout's root. What builds and runs have written is in neither list.
#[derive(Default)]
pub(super) struct Untracked {
    pub taken: Vec<String>,
    /// A folder ends in a slash.
    pub left_out: Vec<String>,
}

impl Untracked {
    /// `git` gives a call that has the snapshot's index.
    pub fn find(root: &Path, git: &dyn Fn() -> Git) -> Result<Self> {
        let (mut found, mut doubtful) = (Self::default(), Vec::new());
        let cache = cache_folder()?.canonicalize()?;
        let is_output = |path: &String| {
            let is_output = |folder: &Path| {
                SIGNS_OF_OUTPUT.iter().any(|sign| folder.join(sign).exists()) || folder == cache
            };
            let own = root.join(path);
            own.ancestors().take_while(|&folder| folder != root).any(is_output)
                || regex!(r"^(flagfall|experiment)\.toml$").is_match(path)
        };
        let others = ["ls-files", "-z", "--others", "--exclude-standard"];

        for path in git().paths(&others)? {
            if path.ends_with('/') && !is_output(&path) {
                found.take_repository(root, &path)?;
            } else if is_product(&path) || is_output(&path) {
                continue;
            } else if regex!(r"\.(pgn|log)$").is_match(&path) {
                doubtful.push(path);
            } else {
                found.taken.push(path);
            }
        }
        for path in git().paths(&[&others[..], &["--ignored", "--directory"]].concat())? {
            if is_output(&path) || is_made_by_a_build(root, &path) {
                continue;
            }
            if !path.ends_with('/') {
                doubtful.push(path);
            } else if has_own_files(root, &path, &is_output) {
                // Such a folder may be a download, and a part of that would break the build.
                found.left_out.push(path);
            }
        }
        for (number, path) in doubtful.into_iter().enumerate() {
            let is_small =
                root.join(&path).metadata().is_ok_and(|it| it.len() <= MAX_IGNORED_BYTES);
            let is_source = is_compiled_source(&path) || regex!(r"\.(mk|cmake)$").is_match(&path);
            let is_used = is_source || number < MAX_LOOK_UPS && is_named_by_a_file(git(), &path);
            match (is_used, is_hidden(&path)) {
                // A hidden file may hold secrets, which must not reach the diff that a test keeps.
                (true, false) if is_small => found.taken.push(path),
                (false, true) => {}
                _ => found.left_out.push(path),
            }
        }
        for submodule in Repository::submodules_in(git())?.into_iter().map(|(_, path)| path) {
            if root.join(&submodule).join(".git").exists() {
                let new = Git::new(&root.join(&submodule)).paths(&others)?;
                let new = new.into_iter().filter(|path| !is_product(path));
                found.left_out.extend(new.map(|path| format!("{submodule}/{path}")));
            }
        }
        Ok(found)
    }

    /// Takes the files of a repository that lies in the checkout without being a submodule.
    fn take_repository(&mut self, root: &Path, folder: &str) -> Result<()> {
        let all = ["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        for inner in Git::new(&root.join(folder)).paths(&all)? {
            let path = format!("{folder}{inner}");
            if root.join(&path).is_dir() {
                self.left_out.push(path);
            } else if root.join(&path).exists() && !is_product(&path) {
                self.taken.push(path);
            }
        }
        Ok(())
    }
}

/// An old object file would be linked in place of its source.
fn is_product(path: &str) -> bool {
    regex!(r"\.(o|obj|gcda|exe)$").is_match(path)
}

/// For an ignored file, which is more likely to be a build's than one that git would add.
fn is_made_by_a_build(root: &Path, path: &str) -> bool {
    let file = root.join(path);
    let is_program = || {
        which::which(&file).is_ok() && std::fs::read(&file).is_ok_and(|bytes| bytes.contains(&0))
    };
    is_product(path)
        || is_intermediate(&file)
        || is_library(&file)
        || regex!(r"(\.(d|gcno|profraw|profdata|pdb|pyc)|~|(^|/)Cargo\.lock)$").is_match(path)
        || is_program()
}

fn is_hidden(path: &str) -> bool {
    path.split('/').any(|part| part.starts_with('.') && part != ".cargo")
}

/// Whether an ignored folder holds anything that a person may have put there for the build.
fn has_own_files(root: &Path, folder: &str, is_output: &dyn Fn(&String) -> bool) -> bool {
    let inner = |path: &Path| path.strip_prefix(root).unwrap_or(path).display().to_string();
    let mut entries = WalkDir::new(root.join(folder))
        .into_iter()
        .filter_entry(|entry| !is_hidden(&inner(entry.path())) && !is_output(&inner(entry.path())))
        .flatten();
    entries.any(|it| !it.file_type().is_dir() && !is_made_by_a_build(root, &inner(it.path())))
}

/// Whether a tracked file other than a document or one of git's own has this file's name in it.
fn is_named_by_a_file(git: Git, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let search = ["grep", "--quiet", "-I", "-F", "-w", "-e", name, "--"];
    let elsewhere = [":!*.md", ":!*.gitignore", ":!*.gitattributes", ":!.github"];
    git.run(&[&search[..], &elsewhere].concat()).is_ok()
}
