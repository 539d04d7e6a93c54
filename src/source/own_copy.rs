//! Turning a path into the user's checkout into the same path among one commit's files.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use walkdir::WalkDir;

use super::git::Git;
use super::{Source, is_url};
use crate::text::regex;

/// The files of one commit, which stand in for those of the checkout.
#[derive(Debug)]
pub struct OwnCopy {
    /// `None` for a URL.
    checkout: Option<PathBuf>,
    root: PathBuf,
}

impl OwnCopy {
    pub(super) fn new(source: &Source, root: &Path) -> Self {
        let checkout = (!is_url(&source.git)).then(|| real(source.git.as_ref()));
        Self { checkout, root: root.to_owned() }
    }

    pub(super) fn is_tracked(source: &Source, path: &Path) -> bool {
        let checkout = Self::new(source, Path::new(""));
        checkout.within(path).is_some_and(|inner| checkout.tracks(&inner))
    }

    /// Where an absolute `path` lies within the checkout. A link is followed only if it lies outside.
    fn within(&self, path: &Path) -> Option<PathBuf> {
        let checkout = self.checkout.as_ref()?;
        let unfollowed = path.parent().zip(path.file_name()).map(|(up, name)| real(up).join(name));
        let mut forms = unfollowed.into_iter().chain([real(path)]);
        forms.find_map(|form| Some(form.strip_prefix(checkout).ok()?.to_owned()))
    }

    fn tracks(&self, inner: &Path) -> bool {
        let Some(checkout) = &self.checkout else { return false };
        let git = Git::new(checkout).env("GIT_LITERAL_PATHSPECS", "1");
        checkout.join(inner).is_file()
            && git.run(&["ls-files", "--error-unmatch", "--", &inner.to_string_lossy()]).is_ok()
    }

    /// The commit's copy of the file or folder at the absolute `path`. `None` if that is no part of
    /// the repository. It fails if the checkout tracks such a file and the commit has none.
    pub fn of(&self, path: &Path) -> Result<Option<PathBuf>> {
        let Some(inner) = self.within(path) else { return Ok(None) };
        let copy: PathBuf = self.root.join(&inner).components().collect();
        if copy.exists() {
            return Ok((!is_placeholder(&copy)).then_some(copy));
        }
        ensure!(
            !self.tracks(&inner),
            "git tracks {}, so each commit reads its own, and this one has none; \
             to give all commits one file, copy it out of the repository",
            inner.display()
        );
        Ok(None)
    }
}

/// Whether a folder is tracked only to hold files that are not, such as tablebases.
fn is_placeholder(path: &Path) -> bool {
    let entries = WalkDir::new(path).into_iter().flatten();
    let mut files = entries.filter(|entry| !entry.file_type().is_dir());
    let names = regex!(r"(?i)^(\.git\w+|\.keep|README.*)$");
    path.is_dir() && files.all(|file| names.is_match(&file.file_name().to_string_lossy()))
}

/// `path` without links or `..`, as far as it exists.
fn real(path: &Path) -> PathBuf {
    let resolved =
        |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    path.ancestors().find_map(resolved).unwrap_or_else(|| path.to_owned())
}
