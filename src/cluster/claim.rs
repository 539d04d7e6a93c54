//! Making sure that a cluster has one coordinator at a time.

use std::time::Instant;

use anyhow::{Result, bail};
use async_nats::{Request, RequestErrorKind};
use futures_util::StreamExt;

use super::link::{HEARTBEAT, LEASE, Link};

const SUBJECT: &str = "coordinator";

/// Fails if another coordinator answers. Otherwise this one answers from now on.
pub async fn claim(link: &Link, say: fn(&str)) -> Result<Claim> {
    let (subject, began) = (link.names.subject(SUBJECT), Instant::now());
    // The server may keep the subscription of a machine that has lost power for many minutes.
    let mut is_told = false;
    while began.elapsed() < LEASE {
        let probe = Request::new().timeout(Some(2 * HEARTBEAT));
        match link.client.send_request(subject.clone(), probe).await {
            Ok(_) => bail!(
                "another run is using the cluster on {}; wait for it, or end it with `flagfall stop`",
                link.server
            ),
            Err(error) if error.kind() == RequestErrorKind::NoResponders => break,
            Err(_) if !std::mem::replace(&mut is_told, true) => {
                say("An earlier coordinator does not answer; waiting to see whether it is gone");
            }
            Err(_) => tokio::time::sleep(HEARTBEAT).await,
        }
    }
    let (mut probes, client) = (link.client.subscribe(subject).await?, link.client.clone());
    Ok(Claim(tokio::spawn(async move {
        while let Some(probe) = probes.next().await {
            if let Some(reply) = probe.reply {
                let _ = client.publish(reply, "taken".into()).await;
            }
        }
    })))
}

/// Tells any would-be coordinator that the cluster is taken, for as long as it lives.
pub struct Claim(tokio::task::JoinHandle<()>);

impl Drop for Claim {
    fn drop(&mut self) {
        self.0.abort();
    }
}
