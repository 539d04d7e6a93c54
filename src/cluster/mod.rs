//! Several machines. NATS JetStream queues the jobs, leases them, and delivers them again.
//!
//! The [`Coordinator`] is an ordinary run whose games are played elsewhere. A [`Worker`] feeds its
//! ordinary game slots from the queue. Neither ever talks to the other except through the server.

mod access;
mod commits;
mod coordinator;
mod engines;
mod executor;
mod init;
mod link;
mod options;
mod queue;
mod roster;
mod wire;
mod worker;

pub use coordinator::Coordinator;
pub use init::{Tls, init};
pub use worker::{Worker, WorkerOptions};
