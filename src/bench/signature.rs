//! An engine's signature: the node count of its plain `bench`.

use std::fmt;
use std::mem::discriminant;

use serde::{Deserialize, Serialize};

use crate::engine::bench::{BenchCommand, Ended};
use crate::engine::{Fault, Launch, SetupError};
use crate::os;

/// The exit codes of a Rust panic, and of a shell whose child died of SIGILL, SIGABRT, SIGBUS, SIGFPE
/// or SIGSEGV.
const CRASHES: [i32; 6] = [101, 132, 134, 135, 136, 139];

/// What an engine's plain `bench` gave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signature {
    /// It has no such command, or that prints no node count.
    Missing,
    Nodes(u64),
    /// Two runs gave these different counts.
    Unsteady([u64; 2]),
    /// How it ended, and its last lines.
    Crashed(String),
}

impl Signature {
    pub fn nodes(&self) -> Option<u64> {
        if let Self::Nodes(nodes) = self { Some(*nodes) } else { None }
    }
}

/// A clause about the engine: `its bench gives 1234567 nodes`.
impl fmt::Display for Signature {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Missing => f.write_str("its `bench` gives no node count"),
            Self::Nodes(nodes) => write!(f, "its bench gives {nodes} nodes"),
            Self::Unsteady([first, second]) => {
                write!(f, "its bench does not repeat: it gave {first} nodes and then {second}")
            }
            Self::Crashed(_) => f.write_str("its `bench` crashed"),
        }
    }
}

/// Runs the engine's plain `bench` as its author would, with no option set, until two runs have
/// ended in the same way. It fails if the machine may have kept a run from its end.
pub async fn signature(launch: &Launch) -> Result<Signature, SetupError> {
    if !launch.facts().has_signature {
        return Ok(Signature::Missing);
    }
    // Only their nodes count, so the two runs that it always takes can share the machine.
    let (first, second) = tokio::try_join!(run_once(launch), run_once(launch))?;
    let (mut earlier, mut found) = (vec![first], second);
    loop {
        match (earlier.iter().find(|&it| discriminant(it) == discriminant(&found)), &found) {
            (Some(&Signature::Nodes(first)), &Signature::Nodes(second)) if first != second => {
                return Ok(Signature::Unsteady([first, second]));
            }
            (Some(_), _) => return Ok(found),
            (None, _) => earlier.push(std::mem::replace(&mut found, run_once(launch).await?)),
        }
    }
}

async fn run_once(launch: &Launch) -> Result<Signature, SetupError> {
    let command = BenchCommand::new(launch, &["bench".into()]);
    let ended = command.run(launch, |_| ()).await?;
    let nodes = |ended: &Ended| Some(launch.family().read_bench(ended, launch).ok()?.nodes);
    if let Some(nodes @ 1..) = nodes(&ended) {
        return Ok(Signature::Nodes(nodes));
    }
    match ended.fault {
        Fault::Exited(status) if os::was_terminated(status) => Err(ended.no_result(launch)),
        Fault::Exited(status)
            if ended.fault.is_crash() || status.code().is_some_and(|it| CRASHES.contains(&it)) =>
        {
            Ok(Signature::Crashed(format!("it {}{}", ended.fault, ended.output.last_words())))
        }
        Fault::Timeout => {
            // An engine with no bench may wait for commands even after its input has ended.
            let (stdin, timeout) = ("uci\nquit\n".into(), launch.spec.start_timeout);
            let timeout = timeout.min(command.timeout);
            let asked = BenchCommand { stdin, timeout, ..command }.run(launch, |_| ()).await?;
            let only_speaks_uci = asked.output.stdout().any(|line| line.trim() == "uciok");
            if only_speaks_uci && nodes(&asked).is_none() {
                return Ok(Signature::Missing);
            }
            let time = launch.spec.load_timeout;
            Err(launch.error(format!(
                "its `bench` gave no result in {time:?}. If it needs longer, raise `load_timeout`"
            )))
        }
        _ => Ok(Signature::Missing),
    }
}
