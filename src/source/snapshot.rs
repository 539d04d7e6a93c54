//! The working tree as a commit, made without writing to the user's repository.

use std::fs::{self, File};

use anyhow::{Result, ensure};

use super::Repository;
use crate::text::{excerpt, regex};

/// The author's address, by which a snapshot is told from a commit that a person made.
pub(super) const AUTHOR: &str = "snapshot@flagfall.invalid";

/// Of the files that git neither tracks nor ignores, these are left out. An old object file would be
/// linked in place of its source, and the rest would make every snapshot a new one.
const NOT_SOURCE: [&str; 9] = [
    "*.o",
    "*.obj",
    "*.gcda",
    "*.exe",
    "*.pgn",
    "*.log",
    "runs",
    "flagfall.toml",
    "experiment.toml",
];

impl Repository {
    /// The id of a commit that has the files as they are now. Without edits that is `HEAD`, and the
    /// same edits always give the same id.
    pub fn snapshot(&self) -> Result<String> {
        let head = self.resolve("HEAD")?;
        if self.checkout.is_none() {
            return Ok(head);
        }
        let scratch = tempfile::tempdir_in(&self.store)?;
        let index = scratch.path().join("index");
        if let Ok(changed) = fs::metadata(self.index_file()).and_then(|facts| facts.modified()) {
            fs::copy(self.index_file(), &index)?;
            // By this time git tells which files it must read again.
            File::options().write(true).open(&index)?.set_modified(changed)?;
        }
        let excluded = scratch.path().join("excluded");
        fs::write(&excluded, NOT_SOURCE.join("\n"))?;

        let git = || self.git().env("GIT_INDEX_FILE", &index).env("GIT_LITERAL_PATHSPECS", "1");
        git().run(&["add", "--update"])?;
        let new = git().run(&[
            "ls-files",
            "-z",
            "--others",
            "--exclude-standard",
            &format!("--exclude-from={}", excluded.display()),
        ])?;
        // A run's folder may have any name, and a name that ends in a slash is another repository.
        let runs: Vec<&str> = new
            .split('\0')
            .filter_map(|path| path.strip_suffix("journal.jsonl"))
            .filter(|run| !run.is_empty())
            .collect();
        let is_source = |path: &&str| {
            !path.is_empty()
                && !path.ends_with('/')
                && !runs.iter().any(|run| path.starts_with(run))
        };
        for paths in new.split('\0').filter(is_source).collect::<Vec<_>>().chunks(100) {
            git().run(&[&["add", "--"], paths].concat())?;
        }
        let left = git().run(&["diff-files", "--ignore-submodules=untracked"])?;
        let edited =
            regex!(r"(?m)^:160000 .*\t(.*)").captures(&left).map(|found| excerpt(&found[1]));
        ensure!(
            edited.is_none(),
            "the submodule {} has uncommitted edits, which a snapshot cannot hold; commit them there",
            edited.unwrap_or_default()
        );

        let tree = git().run(&["write-tree"])?;
        if tree == git().run(&["rev-parse", &format!("{head}^{{tree}}")])? {
            return Ok(head);
        }
        let parent = self.commit(&head)?;
        let mut git = git();
        for role in ["AUTHOR", "COMMITTER"] {
            git = git
                .env(&format!("GIT_{role}_NAME"), "flagfall")
                .env(&format!("GIT_{role}_EMAIL"), AUTHOR)
                .env(&format!("GIT_{role}_DATE"), format!("@{} +0000", parent.date.as_second()));
        }
        let subject = format!("uncommitted edits on {}", parent.short_id());
        git.run(&["commit-tree", "--no-gpg-sign", "-p", &head, "-m", &subject, &tree])
    }
}
