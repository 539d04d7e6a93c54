//! What a repository's history says: single commits, and the way from one to another.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::git::Git;
use super::message::{promises_no_functional_change, stated_bench};
use super::{Repository, snapshot};
use crate::text::excerpt;

/// A commit, as reports name it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    pub subject: String,
    pub date: jiff::Timestamp,
    /// The node count on its message's `Bench:` line.
    pub bench: Option<u64>,
    /// It holds uncommitted edits, and only this machine's cache knows its id.
    pub is_snapshot: bool,
}

impl Commit {
    pub fn short_id(&self) -> &str {
        self.id.get(..8).unwrap_or(&self.id)
    }
}

/// `commit 1a2b3c4d "Prune more"`
impl fmt::Display for Commit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_snapshot {
            f.write_str(&self.subject)
        } else {
            write!(f, "commit {} \"{}\"", self.short_id(), self.subject)
        }
    }
}

/// What a commit's message says of the engine's `bench`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Promised {
    pub bench: Option<u64>,
    /// It says "No functional change".
    pub is_unchanged: bool,
}

impl Repository {
    pub fn commit(&self, id: &str) -> Result<Commit> {
        let text = self.git().run(&["log", "-1", "--format=%ae%n%ct%n%s%n%B", id, "--"])?;
        let mut lines = text.splitn(4, '\n');
        let [author, seconds, subject, message] =
            [(); 4].map(|()| lines.next().unwrap_or_default());
        Ok(Commit {
            id: id.into(),
            subject: excerpt(subject),
            date: jiff::Timestamp::from_second(seconds.parse()?)?,
            bench: stated_bench(message),
            is_snapshot: author == snapshot::AUTHOR,
        })
    }

    /// The ids from `old` to `new`, both included, each a parent of the next. It keeps to first parents
    /// wherever those lead to `old`, so a merged branch counts as one step.
    pub fn chain(&self, old: &str, new: &str) -> Result<Vec<String>> {
        let listed = self.git().run(&[
            "rev-list",
            "--parents",
            "--ancestry-path",
            &format!("{old}..{new}"),
            "--",
        ])?;
        let parents: HashMap<&str, &str> =
            listed.lines().filter_map(|line| line.split_once(' ')).collect();
        ensure!(old != new, "the two ends are one commit; name an older and a newer one");
        let mut chain = vec![new];
        while let Some(&last) = chain.last().filter(|&&last| last != old) {
            let mut own = parents.get(last).into_iter().flat_map(|own| own.split(' '));
            let next = own.find(|parent| *parent == old || parents.contains_key(parent));
            chain.push(next.context("the older end is no ancestor of the newer; swap them, or start from their `git merge-base`")?);
        }
        Ok(chain.into_iter().rev().map(str::to_owned).collect())
    }

    /// The branch that `merge` brought in on top of its parent `mainline`, from where it forked.
    pub fn merged_branch(&self, merge: &str, mainline: &str) -> Option<Vec<String>> {
        let parents = self.git().run(&["rev-parse", &format!("{merge}^@")]).ok()?;
        let others: Vec<&str> = parents.lines().filter(|&parent| parent != mainline).collect();
        let [tip] = others[..] else { return None };
        self.chain(&self.git().run(&["merge-base", mainline, tip]).ok()?, tip).ok()
    }

    /// Whether `folder` is the checkout's root, or holds files that git tracks.
    pub fn covers(&self, folder: &Path) -> bool {
        let ask = |args: &[&str]| Git::new(folder).run(args).unwrap_or_default();
        ask(&["rev-parse", "--show-prefix"]).is_empty() || !ask(&["ls-files"]).is_empty()
    }

    /// How many commits `base` has that `commit` lacks.
    pub fn commits_behind(&self, commit: &str, base: &str) -> Result<u64> {
        Ok(self.git().run(&["rev-list", "--count", &format!("{commit}..{base}"), "--"])?.parse()?)
    }

    /// The last commit that the two have in common. `None` if there is none, or a shallow clone
    /// does not reach it.
    pub fn merge_base(&self, commit: &str, base: &str) -> Result<Option<String>> {
        if self.parents(commit)?.iter().any(|parent| parent == base) {
            return Ok(Some(base.into()));
        }
        Ok(self.git().run(&["merge-base", commit, base]).ok())
    }

    /// They are read from the commit itself, since at the edge of a shallow clone git lists none.
    pub fn parents(&self, id: &str) -> Result<Vec<String>> {
        let text = self.git().run(&["cat-file", "commit", id])?;
        let header = text.lines().take_while(|line| !line.is_empty());
        Ok(header.filter_map(|line| line.strip_prefix("parent ")).map(str::to_owned).collect())
    }

    /// `commit`, and its ancestors that `base` lacks, newest first. Each comes with what its message
    /// promises.
    pub fn promises(&self, commit: &str, base: &str) -> Result<Vec<(String, Promised)>> {
        let log = |which: &str, commits: &str| {
            self.git().run(&["log", "-z", which, "--format=%H%n%B", commits, "--"])
        };
        let mut text = log("--topo-order", &format!("{base}..{commit}"))?;
        if text.is_empty() {
            text = log("-1", commit)?;
        }
        let read = |entry: &str| {
            let (id, message) = entry.split_once('\n').unwrap_or((entry, ""));
            let is_unchanged = promises_no_functional_change(message);
            (id.to_owned(), Promised { bench: stated_bench(message), is_unchanged })
        };
        Ok(text.split('\0').map(read).collect())
    }

    pub fn changed_files(&self, [old, new]: [&str; 2]) -> Result<Vec<String>> {
        let paths = self.git().run(&["diff-tree", "-r", "-z", "--name-only", old, new, "--"])?;
        Ok(paths.split('\0').filter(|path| !path.is_empty()).map(str::to_owned).collect())
    }

    /// The tags that match a pattern such as `v0.3*`, in the order of their versions.
    pub fn tags(&self, pattern: &str) -> Result<Vec<String>> {
        self.refresh()?;
        let git = self
            .git()
            .env("GIT_CONFIG_COUNT", "1")
            .env("GIT_CONFIG_KEY_0", "versionsort.suffix")
            .env("GIT_CONFIG_VALUE_0", "-");
        let tags =
            git.run(&["tag", "--list", "--no-column", "--sort=version:refname", "--", pattern])?;
        Ok(tags.lines().map(str::to_owned).collect())
    }
}
