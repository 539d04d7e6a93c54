//! Why work ended early. The kind of a failure decides the exit status, so it is part of the type.

use std::io;
use std::path::{Path, PathBuf};

/// Why a command ended without its answer.
///
/// A plain error does not convert to this by itself: whoever passes it on must say whose fault it is.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// A flag, a file or an engine's configuration is wrong, and the user has to correct it.
    #[error(transparent)]
    Input(anyhow::Error),
    /// The input is sound, but the machine or an engine failed.
    #[error(transparent)]
    Run(anyhow::Error),
    #[error("interrupted before anything was measured")]
    Interrupted,
}

impl Failure {
    /// For an error of a step that reads or tries out the user's input. It counts as wrong input,
    /// unless one of its causes is known to be the machine's fault.
    pub fn input(error: impl Into<anyhow::Error>) -> Self {
        let error = error.into();
        let is_machines_fault = error.chain().any(|cause| {
            cause.is::<Unwritten>() || matches!(cause.downcast_ref(), Some(Self::Run(_)))
        });
        if is_machines_fault { Self::Run(error) } else { Self::Input(error) }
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

#[cfg(test)]
mod tests {
    use anyhow::{Error, anyhow};

    use super::*;

    #[test]
    fn a_fault_of_the_machine_is_not_blamed_on_the_input() {
        let full_disk = unwritten("runs".as_ref(), "")(io::ErrorKind::StorageFull.into());
        for cause in [Error::from(full_disk), Failure::Run(anyhow!("no threads")).into()] {
            assert!(matches!(Failure::input(cause.context("while resuming")), Failure::Run(_)));
        }
        assert!(matches!(Failure::input(anyhow!("no such key")), Failure::Input(_)));
    }
}
