//! Letting a build run `git submodule update`, which many Makefiles do, in a copy without `.git`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::git::Git;
use crate::text::regex;

/// A repository without commits, in which git leaves every submodule as it is. The copy has the
/// right version of each already. It is removed when this is dropped.
pub(super) struct StandIn(PathBuf);

impl StandIn {
    /// `None` if the files in `tree` have no submodules.
    pub fn create(tree: &Path) -> Result<Option<Self>> {
        let git = |args: &[&str]| Git::new(tree).run(args);
        let Ok(settings) = git(&["config", "--file", ".gitmodules", "--list"]) else {
            return Ok(None);
        };
        git(&["init", "--quiet", "--template="])?;
        let stand_in = Self(tree.join(".git"));
        for found in regex!(r"(?m)^(submodule\..+)\.path=(.+)$").captures_iter(&settings) {
            let (_, [section, path]) = found.extract();
            git(&["config", &format!("{section}.update"), "none"])?;
            // This lets a command name the path. Its commit is never looked up, and a path that git
            // refuses here is no submodule of the commit either.
            let entry = format!("160000,{},{path}", "1".repeat(40));
            let _ = git(&["update-index", "--add", "--cacheinfo", &entry]);
        }
        Ok(Some(stand_in))
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(&self.0);
    }
}
