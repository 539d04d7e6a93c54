//! A repository to read commits from: the user's own, or a copy of a remote one in the cache.

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, ensure};

use super::git::Git;
use super::{REPOSITORIES, cache_folder, digest, lock_file};
use crate::privacy::scrub_credentials;
use crate::terminal::note;
use crate::text::{excerpt, regex};

/// Submodules may nest this deep.
const MAX_NESTING: usize = 8;

/// Whether git would take this for a URL, as in `https://host/path` or `user@host:path`.
pub fn is_url(git: &str) -> bool {
    regex!(r"^[^/\\:]{2,}:").is_match(git)
}

pub fn is_commit_id(text: &str) -> bool {
    regex!(r"^([0-9a-f]{40}|[0-9a-f]{64})$").is_match(text)
}

/// An engine's repository.
pub struct Repository {
    /// The URL, or the absolute path of the root.
    pub location: String,
    /// `None` for a bare repository, and for a URL.
    pub checkout: Option<PathBuf>,
    git_dir: PathBuf,
    /// This repository's own folder in the cache.
    pub(super) store: PathBuf,
    /// A remote repository whose branches have yet to be fetched.
    is_stale: Cell<bool>,
    git_was_killed: Arc<AtomicBool>,
}

impl Repository {
    /// `git` is a URL, or a path at or below a repository's root.
    pub fn open(git: &str) -> Result<Self> {
        if is_url(git) { Self::remote(git) } else { Self::local(Path::new(git)) }
    }

    fn store_of(location: &str) -> Result<PathBuf> {
        let store = cache_folder()?.join(REPOSITORIES).join(digest(location));
        fs::create_dir_all(&store).with_context(|| format!("cannot make {}", store.display()))?;
        Ok(store)
    }

    fn local(path: &Path) -> Result<Self> {
        let ask = |args: &[&str]| Git::new(path).run(&[&["rev-parse"], args].concat());
        let git_dir = ask(&["--absolute-git-dir"]).map(PathBuf::from).with_context(|| {
            format!("{} is not in a git repository; change to the engine's, or set `git` to its path or URL", path.display())
        })?;
        let checkout =
            ask(&["--show-toplevel"]).ok().filter(|top| !top.is_empty()).map(PathBuf::from);
        let location = checkout.as_ref().unwrap_or(&git_dir).display().to_string();
        let store = Self::store_of(&location)?;

        // Git writes new objects to the store, and finds the old ones through this file.
        let objects = std::path::absolute(path.join(ask(&["--git-path", "objects"])?))?;
        let info = store.join("objects/info");
        fs::create_dir_all(&info)?;
        let draft = tempfile::NamedTempFile::new_in(&info)?;
        fs::write(&draft, format!("{}\n", objects.display()))?;
        draft.persist(info.join("alternates"))?;
        let (is_stale, git_was_killed) = Default::default();
        Ok(Self { location, checkout, git_dir, store, is_stale, git_was_killed })
    }

    fn remote(url: &str) -> Result<Self> {
        let store = Self::store_of(url)?;
        let lock = lock_file(&store.join("lock"))?;
        lock.lock()?;
        let git_dir = store.join("copy.git");
        let is_stale = git_dir.exists();
        if !is_stale {
            let shown = scrub_credentials(url);
            note(&format!("Fetching {shown}"));
            let draft = tempfile::tempdir_in(&store)?;
            Git::new(draft.path())
                .run(&["clone", "--quiet", "--bare", "--", url, "copy.git"])
                .with_context(|| format!("cannot fetch {shown}; check the URL"))?;
            fs::rename(draft.path().join("copy.git"), &git_dir)?;
        }
        Ok(Self {
            location: url.into(),
            checkout: None,
            git_dir,
            store,
            is_stale: is_stale.into(),
            git_was_killed: Arc::default(),
        })
    }

    pub(super) fn git(&self) -> Git {
        let git = Git::new(self.checkout.as_ref().unwrap_or(&self.git_dir));
        self.pointed(git)
    }

    fn pointed(&self, git: Git) -> Git {
        let git = git.env("GIT_DIR", &self.git_dir).sharing(&self.git_was_killed);
        if is_url(&self.location) {
            git
        } else {
            git.env("GIT_OBJECT_DIRECTORY", self.store.join("objects"))
        }
    }

    pub fn is_shallow(&self) -> bool {
        self.git().run(&["rev-parse", "--is-shallow-repository"]).is_ok_and(|said| said == "true")
    }

    pub(super) fn index_file(&self) -> PathBuf {
        self.git_dir.join("index")
    }

    fn fetch(&self, refspecs: &[&str]) -> Result<String> {
        let lock = lock_file(&self.store.join("lock"))?;
        lock.lock()?;
        self.git().run(&[&["fetch", "--quiet", "--prune", "--", "origin"], refspecs].concat())
    }

    /// Brings a remote repository's branches and tags up to date, once.
    pub(super) fn refresh(&self) -> Result<()> {
        if self.is_stale.take() {
            self.fetch(&["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]).with_context(
                || {
                    format!(
                        "cannot fetch {}; without a connection, name commits by their full ids",
                        scrub_credentials(&self.location)
                    )
                },
            )?;
        }
        Ok(())
    }

    /// The full id of the commit that a branch, a tag or any other revision names.
    pub fn resolve(&self, revision: &str) -> Result<String> {
        let find = |name: &str| {
            let commit = format!("{name}^{{commit}}");
            self.git()
                .run(&["rev-parse", "--quiet", "--verify", "--end-of-options", &commit])
                .ok()
                .filter(|id| is_commit_id(id))
        };
        if let Some(id) = is_commit_id(revision).then(|| find(revision)).flatten() {
            return Ok(id);
        }
        self.refresh()?;
        let elsewhere = || {
            if !is_url(&self.location) {
                return find(&format!("origin/{revision}"));
            }
            // Such as `pull/12/head`, which is neither a branch nor a tag.
            let kept = format!("refs/flagfall/{}", digest(revision));
            self.fetch(&[&format!("+{revision}:{kept}")]).ok().and_then(|_| find(&kept))
        };
        find(revision).or_else(elsewhere).with_context(|| {
            let fix = if self.is_shallow() {
                "this is a shallow clone, so try `git fetch --unshallow`"
            } else {
                "check the name, or fetch it first"
            };
            format!(
                "`{}` is no branch, tag or commit of {}; {fix}",
                excerpt(revision),
                scrub_credentials(&self.location)
            )
        })
    }

    /// Whether a branch or a tag leads to this commit, so that it is one of the repository's own.
    pub fn has_published(&self, commit: &str) -> Result<bool> {
        ensure!(is_commit_id(commit), "`{}` is not a commit's id", excerpt(commit));
        self.refresh()?;
        let holders = [
            "for-each-ref",
            "--count=1",
            "--contains",
            commit,
            "refs/heads",
            "refs/tags",
            "refs/remotes",
        ];
        Ok(self.git().run(&holders).is_ok_and(|found| !found.is_empty()))
    }

    /// Writes a commit's files, and those of its submodules, into `folder`.
    pub(super) fn export(&self, commit: &str, folder: &Path, nesting: usize) -> Result<()> {
        ensure!(nesting <= MAX_NESTING, "submodules nest deeper than the limit of {MAX_NESTING}");
        fs::create_dir_all(folder)?;
        let scratch = tempfile::tempdir_in(&self.store)?;
        let git = || {
            self.pointed(Git::new(folder))
                .env("GIT_WORK_TREE", folder)
                .env("GIT_INDEX_FILE", scratch.path().join("index"))
        };
        git().run(&["read-tree", "--no-recurse-submodules", commit])?;
        git().run(&["checkout-index", "--all", "--force"])?;
        if self.commit(commit)?.is_snapshot {
            age_ignored_files(git(), folder)?;
        }
        for (id, path) in Self::submodules_in(git())? {
            self.submodule(commit, &path, &id)
                .and_then(|inner| inner.export(&id, &folder.join(&path), nesting + 1))
                .with_context(|| format!("cannot get the submodule {path}"))?;
        }
        Ok(())
    }

    /// The commit and the path of each submodule in the index that `git` has.
    pub(super) fn submodules_in(git: Git) -> Result<Vec<(String, String)>> {
        let entries = git.paths(&["ls-files", "--stage", "-z"])?;
        let found =
            entries.iter().filter_map(|it| regex!(r"(?s)^160000 (\w+) 0\t(.*)").captures(it));
        Ok(found.map(|found| (found[1].to_owned(), found[2].to_owned())).collect())
    }

    /// The repository that has the commit `id` of the submodule at `path`: the user's copy, or else its remote.
    fn submodule(&self, commit: &str, path: &str, id: &str) -> Result<Self> {
        let at_hand = self
            .checkout
            .as_ref()
            .map(|root| root.join(path))
            .filter(|inner| inner.join(".git").exists());
        if let Some(Ok(inner)) = at_hand.map(|inner| Self::local(&inner))
            && inner.resolve(id).is_ok()
        {
            return Ok(inner);
        }
        let listed = self.git().run(&[
            "config",
            "--blob",
            &format!("{commit}:.gitmodules"),
            "--list",
            "-z",
        ])?;
        let settings = || listed.split('\0').filter_map(|setting| setting.split_once('\n'));
        let section =
            settings().find_map(|(key, value)| key.strip_suffix(".path").filter(|_| value == path));
        let url =
            settings().find(|(key, _)| section.is_some() && key.strip_suffix(".url") == section);
        let (_, mut url) = url.ok_or_else(|| anyhow!(".gitmodules gives no URL for it"))?;

        let mut base = self
            .git()
            .run(&["config", "remote.origin.url"])
            .unwrap_or_else(|_| self.location.clone());
        let is_relative = url.starts_with('.');
        while let Some(rest) = url.strip_prefix("../") {
            base.truncate(base.trim_end_matches('/').rfind('/').unwrap_or(0));
            url = rest;
        }
        let inner = Self::open(&if is_relative { format!("{base}/{url}") } else { url.into() })?;
        inner.resolve(id)?;
        Ok(inner)
    }
}

/// Makes the ignored files of an export look old. If one of them was generated from a file that has
/// been edited since, `make` then generates it again. `git` has the export's index.
fn age_ignored_files(git: Git, folder: &Path) -> Result<()> {
    let long_ago = SystemTime::now() - Duration::from_secs(86_400);
    for path in git.paths(&["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"])? {
        let file = folder.join(path);
        if file.symlink_metadata().is_ok_and(|facts| facts.is_file()) {
            fs::File::options().write(true).open(file)?.set_modified(long_ago)?;
        }
    }
    Ok(())
}
