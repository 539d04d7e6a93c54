//! Why work ended early. The kind of a failure decides the exit status, so it is part of the type.

use std::io;
use std::path::{Path, PathBuf};

/// Why a command ended without its answer. A plain error becomes [`Failure::Input`].
#[derive(Debug)]
pub enum Failure {
    /// A flag, a file or an engine's configuration is wrong, and the user has to mend it.
    Input(anyhow::Error),
    /// The input is sound, but the machine or an engine gave way.
    Run(anyhow::Error),
    /// Ctrl+C came before anything was measured.
    Interrupted,
}

impl Failure {
    /// The message, without its kind.
    pub fn into_error(self) -> anyhow::Error {
        match self {
            Self::Input(error) | Self::Run(error) => error,
            Self::Interrupted => anyhow::anyhow!("interrupted before anything was measured"),
        }
    }
}

impl From<anyhow::Error> for Failure {
    fn from(error: anyhow::Error) -> Self {
        Self::Input(error)
    }
}

impl From<Unwritten> for Failure {
    fn from(error: Unwritten) -> Self {
        Self::Run(error.into())
    }
}

/// Returns a [`Failure::Input`] with this message, unless the condition holds.
macro_rules! require {
    ($holds:expr, $($message:tt)+) => {
        let holds: bool = $holds;
        if !holds {
            return Err($crate::failure::Failure::Input(anyhow::anyhow!($($message)+)));
        }
    };
}
pub(crate) use require;

/// Why a stage of a run broke off. A plain error becomes [`StageError::Failed`].
#[derive(Debug)]
pub enum StageError {
    /// The stage cannot begin as configured, so resuming would not help.
    Setup(anyhow::Error),
    /// The stage was under way, and can be resumed.
    Failed(anyhow::Error),
}

impl StageError {
    pub fn setup(error: impl Into<anyhow::Error>) -> Self {
        Self::Setup(error.into())
    }

    /// The message, without its kind.
    pub fn into_error(self) -> anyhow::Error {
        let (Self::Setup(error) | Self::Failed(error)) = self;
        error
    }
}

impl From<anyhow::Error> for StageError {
    fn from(error: anyhow::Error) -> Self {
        Self::Failed(error)
    }
}

/// A write that failed, which is the machine's fault and not the user's.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {why}; make room or mend the permissions", path.display())]
pub struct Unwritten {
    path: PathBuf,
    why: io::Error,
}

/// For `map_err`: the file `name` in `folder` could not be written. `name` may be empty.
pub fn unwritten(folder: &Path, name: &str) -> impl FnOnce(io::Error) -> Unwritten {
    // Joining an empty name would add a slash.
    move |why| Unwritten { path: folder.join(name).components().collect(), why }
}
