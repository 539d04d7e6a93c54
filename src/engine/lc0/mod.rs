//! What is particular to Lc0, which fails quietly: asked for a backend that it lacks, it plays
//! on with another, and a benchmark that could not start exits with status 0.

mod backend;
mod errors;
mod flags;
mod hints;
mod keys;
mod move_stats;
mod network;
mod neutral;
mod sameness;
mod startup;

#[cfg(test)]
mod tests;

pub use backend::{
    batch_size, is_for_cpu, is_for_gpu, max_batch, needs_threads, search_threads, takes_a_card,
};
pub(super) use backend::{check_backend, place_on_gpus};
pub use errors::{explain, failure_in};
pub use flags::{
    backendbench_flags, bears_on_backendbench, benchmark_flags, flag_in, minor_version,
    refused_flag,
};
pub(super) use flags::{is_named_like_lc0, uci_flags};
pub use keys::family;
pub use move_stats::MoveStats;
#[cfg(test)]
pub use network::Shape;
pub use network::{Body, Network};
pub use neutral::{BATCHING, EVALUATION_OPTIONS, SHOWING, differences_by_design, neutral, on_cpu};
pub use sameness::same_code_warnings;
pub(super) use startup::{Startup, weights_path};
