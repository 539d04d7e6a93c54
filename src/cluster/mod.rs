//! Several machines. NATS JetStream queues the jobs, leases them, and delivers them again.
//!
//! The [`Coordinator`] is an ordinary run whose games are played elsewhere. A [`Worker`] feeds its
//! ordinary game slots from the queue. Neither ever talks to the other except through the server.

mod access;
mod claim;
mod commits;
mod coordinator;
mod engines;
mod executor;
mod host;
mod init;
mod link;
mod options;
mod queue;
mod roster;
mod wire;
mod worker;

pub use coordinator::Coordinator;
pub use host::Host;
pub use init::{COORDINATOR_FILE, NO_TLS, SERVER_FILE, Tls, WORKER_FILE, init};
pub use worker::{Worker, WorkerOptions};
