//! Engines as processes: starting one as configured, talking to it, and knowing what it loaded.
//!
//! An [`EngineSpec`] is what the user wrote. A [`Launch`] is a spec that the engine's own
//! handshake has confirmed. An [`Engine`] is a process started from one, loaded and warmed up.
//!
//! What is particular to one family of engines is in that family's folder. The rest of the program
//! reaches it through the trait in [`family`], and never tests which family it has.

mod builtin;
mod generic;
mod lc0;
mod stockfish;

pub mod bench;
mod complaints;
mod conformance;
mod family;
mod info;
mod inputs;
mod inspector;
mod kind;
mod launch;
mod log;
mod own_files;
pub mod probe;
mod process;
mod session;
mod setup;
mod spares;
mod spec;
mod transcript;

pub use builtin::serve as serve_builtin;
pub use conformance::{Finding, ensure_limits_are_kept, examine};
pub use family::{Discovery, Example, build, is_loading_option, is_network_option, recipe};
pub use info::EngineInfo;
pub use inputs::{Changed, NEVER_MIXED, files_in, names_an_output};
pub use inspector::{Demands, Inspection, Inspector};
pub use kind::Kind;
pub use launch::{Ignored, Launch, Needs};
pub use lc0::{BackendBench, BackendOpts, BatchRequest, CHILDREN, OptValue};
pub use log::Log;
pub use process::{Fault, Output, Process};
pub use session::{Engine, Reply, SetupError};
pub use spares::{Room, Spares};
pub use spec::{EngineSpec, Head, Program};
