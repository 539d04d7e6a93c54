//! What is particular to Lc0, which fails quietly: asked for a backend that it lacks, it plays
//! on with another, and a benchmark that could not start exits with status 0.

mod backend;
mod errors;
mod flags;
mod hints;
mod keys;
mod network;
mod sameness;
mod startup;

#[cfg(test)]
mod tests;

pub(super) use backend::{check_backend, place_on_gpus};
pub use backend::{max_batch, search_threads};
pub use errors::{explain, failure_in};
pub use flags::{
    backendbench_flags, bears_on_backendbench, benchmark_flags, flag_in, refused_flag,
};
pub(super) use flags::{is_named_like_lc0, uci_flags};
pub use network::Network;
pub use sameness::same_code_warnings;
pub(super) use startup::{Startup, weights_path};
