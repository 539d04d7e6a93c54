//! The three files that set a cluster up.

use std::io::Write;
use std::net::{IpAddr, UdpSocket};
use std::path::{Path, PathBuf, absolute};

use anyhow::{Context, Result};

use super::access::default_prefix;
use super::link::{Names, WORKERS};
use crate::failure::unwritten;
use crate::files::read_small;
use crate::os;
use crate::text::{excerpt, regex};

pub const SERVER_FILE: &str = "nats-server.conf";
pub const COORDINATOR_FILE: &str = "coordinator.toml";
pub const WORKER_FILE: &str = "worker.toml";

pub const NO_TLS: &str = "without the --tls-cert of `cluster init`, the passwords cross the network unencrypted; use this only on one that you trust";

const USUAL_PORT: &str = "4222";
/// RFC 5737 keeps it for examples, so it is on no network.
const UNASSIGNED_ADDRESS: &str = "203.0.113.1:9";

/// The files with which a server proves who it is.
pub struct Tls {
    pub cert: PathBuf,
    pub key: PathBuf,
    /// Without it, the system's authorities must vouch for the certificate.
    pub ca: Option<PathBuf>,
}

/// A string as both TOML and the server's configuration read it.
fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\""))
}

fn quoted_path(path: &Path) -> Result<String> {
    Ok(quoted(&absolute(path)?.display().to_string()))
}

/// Writes the files. Returns whether the passwords will cross a network unencrypted.
pub fn init(
    folder: &Path,
    listen: &str,
    advertise: Option<&str>,
    tls: Option<&Tls>,
) -> Result<bool> {
    let address =
        regex!(r"^([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(?::([0-9]+))?$").captures(listen.trim());
    let parts = address
        .as_ref()
        .map(|found| (&found[1], found.get(2).map_or(USUAL_PORT, |port| port.as_str())));
    let (host, port) =
        parts.filter(|(_, port)| port.parse::<std::num::NonZeroU16>().is_ok()).with_context(
            || format!("--listen takes HOST:PORT, as in 0.0.0.0:4222, not `{}`", excerpt(listen)),
        )?;
    let ip = host.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    let public = match advertise {
        Some(name) => name.to_owned(),
        None if ip.is_some_and(|ip| ip.is_unspecified()) => own_address(tls.is_some())
            .context("this machine's address is not known; give workers one with --advertise")?,
        None => host.to_owned(),
    };
    for file in tls.iter().flat_map(|tls| [&tls.cert, &tls.key].into_iter().chain(&tls.ca)) {
        anyhow::ensure!(file.is_file(), "cannot find {}; check the path", file.display());
    }

    let [coordinator, worker] = [(); 2].map(|()| format!("p{:032x}", rand::random::<u128>()));
    let client = |user: &str, password: &str| {
        let server =
            quoted(&format!("{}://{public}:{port}", if tls.is_some() { "tls" } else { "nats" }));
        let authority =
            if tls.is_some_and(|tls| tls.ca.is_some()) { "tls_ca = \"ca.pem\"\n" } else { "" };
        format!(
            "# Whoever can read this file can join the cluster as its {user}.\nserver = {server}\nuser = \"{user}\"\npassword = \"{password}\"\n{authority}"
        )
    };
    let config = server_config(folder, &format!("{host}:{port}"), [&coordinator, &worker], tls)?;
    let mut files = vec![
        (SERVER_FILE, config),
        (COORDINATOR_FILE, client("coordinator", &coordinator)),
        (WORKER_FILE, client("worker", &worker)),
    ];
    if let Some(ca) = tls.and_then(|tls| tls.ca.as_ref()) {
        files.push(("ca.pem", read_small(ca, "a certificate", "leave out --tls-ca")?));
    }
    for (name, _) in &files {
        anyhow::ensure!(
            !folder.join(name).exists(),
            "{} exists and is never overwritten; choose another folder",
            folder.join(name).display()
        );
    }
    std::fs::create_dir_all(folder).map_err(unwritten(folder, ""))?;
    for (name, text) in files {
        os::create_private(&folder.join(name))
            .and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(unwritten(folder, name))?;
    }
    Ok(tls.is_none() && host != "localhost" && !ip.is_some_and(|ip| ip.is_loopback()))
}

/// How other machines find this one. A home network seldom knows a machine's name, but a
/// certificate has the name and not the address.
fn own_address(has_certificate: bool) -> Option<String> {
    // Connecting by UDP sends nothing. It only picks the address that faces other networks.
    let outward = UdpSocket::bind("0.0.0.0:0").and_then(|socket| {
        socket.connect(UNASSIGNED_ADDRESS)?;
        socket.local_addr()
    });
    match outward {
        Ok(address) if !has_certificate => Some(address.ip().to_string()),
        _ => sysinfo::System::host_name().ok(),
    }
}

fn server_config(
    folder: &Path,
    listen: &str,
    [coordinator, worker]: [&str; 2],
    tls: Option<&Tls>,
) -> Result<String> {
    let names = Names(default_prefix());
    let jobs = names.stream("jobs");
    let list = |subjects: &[String]| {
        subjects.iter().map(|subject| quoted(subject)).collect::<Vec<_>>().join(", ")
    };
    let may_send = list(&[
        names.subject("answers"),
        names.subject("presence"),
        format!("$JS.API.CONSUMER.INFO.{jobs}.{WORKERS}"),
        format!("$JS.API.CONSUMER.MSG.NEXT.{jobs}.{WORKERS}"),
        format!("$JS.ACK.{jobs}.{WORKERS}.>"),
        // From NATS 2.14 on, a domain and the account's hash may come before the stream.
        format!("$JS.ACK.*.*.{jobs}.{WORKERS}.>"),
    ]);
    let may_hear = list(&[names.subject("notice"), names.worker_inbox() + ".>"]);
    let tls = match tls {
        Some(Tls { cert, key, .. }) => format!(
            "tls {{ cert_file: {}, key_file: {}, timeout: 20 }}\n",
            quoted_path(cert)?,
            quoted_path(key)?
        ),
        None => String::new(),
    };
    Ok(format!(
        r#"# Start it with: nats-server -c nats-server.conf
listen: {listen}
max_payload: 8MB
ping_interval: "10s"
jetstream {{ store_dir: {store} }}
{tls}authorization {{
  # Seconds for a login, which lost packets can delay.
  timeout: 20
  users: [
    {{ user: coordinator, password: "{coordinator}" }}
    # A worker takes jobs and answers them. It cannot publish one, or hear another's results.
    {{ user: worker, password: "{worker}", permissions: {{
      publish: [{may_send}]
      subscribe: [{may_hear}]
    }} }}
  ]
}}
"#,
        listen = quoted(listen),
        store = quoted_path(&folder.join("store"))?
    ))
}
