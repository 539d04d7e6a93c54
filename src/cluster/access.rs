//! `coordinator.toml` and `worker.toml`: where the server is, and how to be let in.
//!
//! No message from here quotes the file, since any line of it may hold a secret.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use async_nats::{Client, ConnectError, ConnectErrorKind, ConnectOptions};
use serde::Deserialize;
use tokio::time::timeout;

use crate::files::{paste_hint, read_small};
use crate::privacy;
use crate::text::{Scalar, regex};

/// A network that loses packets may need several tries at each step, with growing waits.
const CONNECT_WITHIN: Duration = Duration::from_secs(20);
/// The server hangs up on a client whose login is late, so a first connection is tried this often.
const TRIES: usize = 5;

/// A cluster file: the address of the NATS server, and the login for it.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Access {
    server: String,
    /// Begins every subject and stream, so that several clusters can share a server.
    #[serde(default = "default_prefix")]
    pub prefix: String,
    user: Option<Scalar>,
    password: Option<Scalar>,
    token: Option<Scalar>,
    /// A `.creds` file.
    credentials: Option<PathBuf>,
    tls_ca: Option<PathBuf>,
    tls_cert: Option<PathBuf>,
    tls_key: Option<PathBuf>,
    #[serde(skip)]
    path: PathBuf,
}

/// An experiment file that has the same keys as its `[cluster]` table.
#[derive(Deserialize)]
struct WithinExperiment {
    cluster: toml::Table,
}

pub fn default_prefix() -> String {
    "flagfall".into()
}

/// Whether the server was there, but ended the connection before the login was complete.
fn was_cut_off(error: &ConnectError) -> bool {
    let signs = regex!(r"(?i)authentication timeout|reset|broken pipe|expected INFO|eof");
    error.kind() == ConnectErrorKind::Io && signs.is_match(&error.to_string())
}

impl Access {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_small(path, "a cluster file", "make one with `flagfall cluster init`")?;
        let access = match toml::from_str(&text) {
            Ok(WithinExperiment { cluster }) => cluster.try_into(),
            Err(_) => toml::from_str(&text),
        };
        let access: Self = access.map_err(|error: toml::de::Error| {
            let before = text.get(..error.span().map_or(0, |span| span.start));
            let number = before.unwrap_or_default().matches('\n').count();
            let hint = paste_hint(text.lines().nth(number).unwrap_or_default()).unwrap_or(
                "a cluster file has `server`, and may have `user`, `password`, `token`, `credentials`, `prefix`, \
                 `tls_ca`, `tls_cert` and `tls_key`, each with a value in single quotes",
            );
            anyhow!("{}, line {}, cannot be read; {hint}", path.display(), number + 1)
        })?;
        ensure!(
            regex!(r"^[A-Za-z0-9_-]{1,32}$").is_match(&access.prefix),
            "`prefix` in {} must be up to 32 letters, digits, - and _",
            path.display()
        );
        ensure!(
            !access.server.contains('@'),
            "move the login from `server` in {} to `user` and `password`",
            path.display()
        );
        Ok(Self { path: path.to_owned(), ..access })
    }

    pub fn server(&self) -> String {
        privacy::scrub(&self.server)
    }

    /// Once it has connected, the client connects again by itself, for as long as it takes.
    pub async fn connect(&self, options: ConnectOptions) -> Result<Client> {
        let beside = |file: &PathBuf| self.path.with_file_name("").join(file);
        let (server, file) = (self.server(), self.path.display());
        let mut options = options
            .connection_timeout(CONNECT_WITHIN)
            .ping_interval(Duration::from_secs(5))
            .max_reconnects(None);
        if let (Some(Scalar(user)), Some(Scalar(password))) = (&self.user, &self.password) {
            options = options.user_and_password(user.clone(), password.clone());
        }
        if let Some(Scalar(token)) = self.token.clone() {
            options = options.token(token);
        }
        if let Some(path) = self.credentials.as_ref().map(beside) {
            let read = options.credentials_file(&path).await;
            options =
                read.map_err(|_| anyhow!("{} is not a readable .creds file", path.display()))?;
        }
        if let Some(authority) = self.tls_ca.as_ref().map(beside) {
            options = options.add_root_certificates(authority).require_tls(true);
        }
        if let Some((cert, key)) = self.tls_cert.as_ref().zip(self.tls_key.as_ref()) {
            options = options.add_client_certificate(beside(cert), beside(key));
        }
        let unreachable = |why: &dyn std::fmt::Display| {
            anyhow!(
                "cannot reach the NATS server {server}: {why}; start it with `nats-server -c`, and check `server` in {file} and any firewall"
            )
        };
        let connect = || timeout(CONNECT_WITHIN, options.clone().connect(self.server.trim()));
        let mut connected = connect().await;
        for _ in 1..TRIES {
            if matches!(&connected, Ok(Err(error)) if was_cut_off(error)) {
                connected = connect().await;
            }
        }
        connected.map_err(|_| unreachable(&"no answer"))?.map_err(|error| match error.kind() {
            ConnectErrorKind::AuthorizationViolation | ConnectErrorKind::Authentication => {
                anyhow!("the NATS server {server} refused the user or password in {file}; copy that file anew from where `cluster init` wrote it")
            }
            _ if regex!(r"(?i)tls|certificate").is_match(&error.to_string()) => {
                anyhow!("TLS with the NATS server {server} failed: {error}; check `tls_ca` in {file}, and that the certificate names that host")
            }
            _ => unreachable(&error),
        })
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    #[tokio::test]
    async fn a_login_that_came_too_late_is_tried_again() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let file = format!("server = 'nats://{}'", listener.local_addr().unwrap());
        let server = std::thread::spawn(move || {
            ["-ERR 'Authentication Timeout'", "PONG"].map(|answer| {
                let (mut client, _) = listener.accept().unwrap();
                client.write_all(b"INFO {}\r\n").unwrap();
                BufReader::new(&client).lines().find(|line| line.as_ref().unwrap() == "PING");
                write!(client, "{answer}\r\n").unwrap();
                client
            })
        });
        let access: Access = toml::from_str(&file).unwrap();
        access.connect(ConnectOptions::new()).await.unwrap();
        server.join().unwrap();
    }
}
