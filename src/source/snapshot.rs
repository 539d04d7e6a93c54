//! The working tree as a commit, made without writing to the user's repository.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Result, ensure};

use super::Repository;
use super::untracked::Untracked;
use crate::text::{excerpt, listed_up_to, regex};

/// The author's address, by which a snapshot is told from a commit that a person made.
pub(super) const AUTHOR: &str = "snapshot@flagfall.invalid";

/// A warning names so many of the files that were left out.
const NAMED_OMISSIONS: usize = 12;

/// The files of a checkout, as they are now.
pub struct Snapshot {
    /// Without edits this is `head`, and the same edits always give the same id.
    pub id: String,
    pub head: String,
    left_out: Vec<String>,
}

impl Snapshot {
    /// Names what a build in the checkout could see, and a build of the snapshot cannot.
    pub fn warning(&self) -> Option<String> {
        (!self.left_out.is_empty()).then(|| {
            format!(
                "The working tree is built without {}, which git does not track. \
                 If the build or the engine reads such a file, add it with `git add --force`.",
                listed_up_to(&self.left_out, NAMED_OMISSIONS)
            )
        })
    }
}

impl Repository {
    pub fn snapshot(&self) -> Result<Snapshot> {
        let head = self.resolve("HEAD")?;
        let Some(root) = &self.checkout else {
            return Ok(Snapshot { id: head.clone(), head, left_out: Vec::new() });
        };
        let scratch = tempfile::tempdir_in(&self.store)?;
        let index = scratch.path().join("index");
        if let Ok(changed) = fs::metadata(self.index_file()).and_then(|facts| facts.modified()) {
            fs::copy(self.index_file(), &index)?;
            // By this time git tells which files it must read again.
            File::options().write(true).open(&index)?.set_modified(changed)?;
        }
        let git = || self.git().env("GIT_INDEX_FILE", &index);
        let update = |flag: &str, paths: &[String]| {
            let list: String = paths.iter().map(|path| format!("{path}\0")).collect();
            git().input(&list, scratch.path())?.run(&["update-index", flag, "-z", "--stdin"])
        };

        // Git does not look for edits in files with these marks. An absent one is a sparse checkout's.
        let (mut assumed, mut skipped) = (Vec::new(), Vec::new());
        for entry in git().paths(&["ls-files", "-v", "-z"])? {
            let Some((mark, path)) = entry.split_once(' ') else { continue };
            if matches!(mark, "h" | "s") {
                assumed.push(path.to_owned());
            }
            if matches!(mark, "S" | "s") && root.join(path).exists() {
                skipped.push(path.to_owned());
            }
        }
        update("--no-assume-unchanged", &assumed)?;
        update("--no-skip-worktree", &skipped)?;
        git().run(&["add", "--update"])?;
        let Untracked { taken, left_out } = Untracked::find(root, &git)?;
        update("--add", &taken)?;

        let left = git().run(&["diff-files", "--ignore-submodules=untracked"])?;
        let edited =
            regex!(r"(?m)^:160000 .*\t(.*)").captures(&left).map(|found| excerpt(&found[1]));
        ensure!(
            edited.is_none(),
            "the submodule {} has uncommitted edits, which a snapshot cannot hold; commit them there",
            edited.unwrap_or_default()
        );
        let tree = git().run(&["write-tree"])?;
        Ok(Snapshot { id: self.commit_on(&head, &tree)?, head, left_out })
    }

    fn commit_on(&self, head: &str, tree: &str) -> Result<String> {
        if tree == self.git().run(&["rev-parse", &format!("{head}^{{tree}}")])? {
            return Ok(head.into());
        }
        let parent = self.commit(head)?;
        let mut git = self.git();
        for role in ["AUTHOR", "COMMITTER"] {
            git = git
                .env(&format!("GIT_{role}_NAME"), "flagfall")
                .env(&format!("GIT_{role}_EMAIL"), AUTHOR)
                .env(&format!("GIT_{role}_DATE"), format!("@{} +0000", parent.date.as_second()));
        }
        let subject = format!("uncommitted edits on {}", parent.short_id());
        git.run(&["commit-tree", "--no-gpg-sign", "-p", head, "-m", &subject, tree])
    }

    /// Writes the patch with which `git apply` turns `old` into `new`.
    pub fn write_diff(&self, [old, new]: [&str; 2], file: &Path) -> Result<()> {
        let output = format!("--output={}", std::path::absolute(file)?.display());
        self.git().run(&["diff-tree", "-p", "--binary", &output, old, new, "--"]).map(drop)
    }
}
