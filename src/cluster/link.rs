//! A connection to the server, and the names of what flagfall keeps there.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use async_nats::jetstream::message::PublishMessage;
use async_nats::{Client, ConnectOptions, Event, ServerError, jetstream};
use serde::Serialize;

use super::access::Access;

/// The consumer of the jobs, which all workers share.
pub const WORKERS: &str = "workers";

/// A job whose worker has been silent for this long goes to another.
pub const LEASE: Duration = Duration::from_secs(15);

/// How often a coordinator and a worker each say that they are there.
pub const HEARTBEAT: Duration = Duration::from_secs(1);

/// The names of one cluster's subjects and streams, all made from its prefix.
#[derive(Clone)]
pub struct Names(pub String);

impl Names {
    pub fn subject(&self, topic: &str) -> String {
        format!("{}.{topic}", self.0)
    }

    pub fn stream(&self, topic: &str) -> String {
        format!("{}_{topic}", self.0)
    }

    /// Replies to workers come under a name of their own, so that they cannot hear the coordinator's.
    pub fn worker_inbox(&self) -> String {
        format!("_INBOX_{}_worker", self.0)
    }
}

#[derive(Clone)]
pub struct Link {
    pub client: Client,
    pub jetstream: jetstream::Context,
    pub names: Names,
    pub server: String,
}

impl Link {
    /// `say` is told when the connection is lost and regained, and of what the server forbids.
    pub async fn open(file: &Path, is_worker: bool, say: fn(&str)) -> Result<Self> {
        let access = Access::read(file)?;
        let (names, server) = (Names(access.prefix.clone()), access.server());
        let named = server.clone();
        let mut options = ConnectOptions::new().event_callback(move |event| {
            match event {
                Event::Disconnected => say(&format!(
                    "warning: lost the NATS server {named}; trying again until it is back"
                )),
                Event::ServerError(ServerError::Other(text)) => {
                    say(&format!("warning: the NATS server says: {}", crate::text::excerpt(&text)))
                }
                _ => {}
            }
            std::future::ready(())
        });
        if is_worker {
            options = options.custom_inbox_prefix(names.worker_inbox());
        }
        let client = access.connect(options).await?;
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(LEASE);
        Ok(Self { jetstream, client, names, server })
    }

    /// Sends to whoever is listening now. Such messages are repeated, so a lost one does not matter.
    pub async fn broadcast(&self, topic: &str, news: &impl Serialize) {
        if let Ok(payload) = serde_json::to_vec(news)
            && self.client.connection_state() == async_nats::connection::State::Connected
        {
            let _ = self.client.publish(self.names.subject(topic), payload.into()).await;
        }
    }

    /// Returns the message's place in its stream once the server has stored it. The server drops
    /// a second message of the same `id`, so a call that failed may be made again.
    pub async fn store(&self, topic: &str, id: u64, payload: &[u8]) -> Result<u64> {
        let message =
            PublishMessage::build().message_id(id.to_string()).payload(payload.to_vec().into());
        Ok(self.jetstream.send_publish(self.names.subject(topic), message).await?.await?.sequence)
    }
}
