//! Engines as processes: starting one as configured, talking to it, and knowing what it loaded.
//!
//! An [`EngineSpec`] is what the user wrote. A [`Launch`] is a spec that the engine's own
//! handshake has confirmed. An [`Engine`] is a process started from one, loaded and warmed up.

mod conformance;
mod info;
mod inputs;
mod inspector;
mod launch;
pub mod lc0;
mod log;
mod process;
mod session;
mod spec;
mod transcript;

pub use conformance::{Finding, examine};
pub use info::EngineInfo;
pub use inputs::{Changed, NEVER_MIXED, files_in, names_an_output};
pub use inspector::{Demands, Inspection, Inspector};
pub use launch::{Ignored, Launch, Needs};
pub use log::Log;
pub use process::{Fault, Output, Process};
pub use session::{Engine, Reply, SetupError};
pub use spec::{EngineSpec, Kind, Program};
