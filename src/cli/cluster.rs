//! `flagfall cluster init` and `flagfall worker`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, Subcommand};

use super::flags::EngineFlags;
use super::{Status, with_engines};
use crate::cluster::{
    self, COORDINATOR_FILE, NO_TLS, SERVER_FILE, Tls, WORKER_FILE, WorkerOptions,
};
use crate::experiment::Config;
use crate::failure::{Failure, require};
use crate::terminal::{note, warn};

#[derive(Subcommand)]
pub enum Cluster {
    /// Write the files of a NATS server, a coordinator and its workers
    #[command(after_help = "Example:\n  flagfall cluster init cluster --listen 0.0.0.0:4222")]
    Init(Init),
}

#[derive(Args)]
pub struct Init {
    /// Where the files go
    dir: PathBuf,
    /// Where the server listens; 0.0.0.0 lets other machines in
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:4222")]
    listen: String,
    /// The name by which workers find the server [default: HOST, or this machine's address]
    #[arg(long, value_name = "HOST")]
    advertise: Option<String>,
    /// The server's certificate, for TLS
    #[arg(long, value_name = "PEM", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The server's private key
    #[arg(long, value_name = "PEM", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// The authority that signed the certificate, if the system does not know it
    #[arg(long, value_name = "PEM", requires = "tls_cert")]
    tls_ca: Option<PathBuf>,
}

impl Cluster {
    pub fn execute(self) -> Result<Status, Failure> {
        let Self::Init(Init { dir, listen, advertise, tls_cert, tls_key, tls_ca }) = self;
        let tls = tls_cert.zip(tls_key).map(|(cert, key)| Tls { cert, key, ca: tls_ca });
        if cluster::init(&dir, &listen, advertise.as_deref(), tls.as_ref())
            .map_err(Failure::input)?
        {
            warn(NO_TLS);
        }
        let [server, coordinator, worker] = [SERVER_FILE, COORDINATOR_FILE, WORKER_FILE]
            .map(|name| dir.join(name).display().to_string());
        note(&format!(
            "Start the server:  nats-server -c {server}\n\
             On each machine:   flagfall worker FILE --cluster {worker}\n\
             Then, on any one:  flagfall run FILE --cluster {coordinator}"
        ));
        Ok(Status::Done)
    }
}

#[derive(Args)]
pub struct Worker {
    /// An experiment file, whose engines are the only ones that this worker will run
    file: PathBuf,
    /// The worker.toml that `cluster init` wrote [default: the file's [cluster] table]
    #[arg(long, value_name = "FILE")]
    cluster: Option<PathBuf>,
    /// Games at once [default: the file's, or 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    concurrency: Option<u16>,
    /// What reports call this worker [default: a random name]
    #[arg(long)]
    name: Option<String>,
    /// Leave when a run ends, instead of waiting for the next
    #[arg(long)]
    once: bool,
    /// The folder for the last output of engines that forfeit
    #[arg(long, value_name = "DIR", default_value = "runs/worker-logs")]
    logs: PathBuf,
}

impl Worker {
    pub fn execute(self) -> Result<Status, Failure> {
        let Self { file, cluster, concurrency, name, once, logs } = self;
        require!(
            cluster.is_some() || Config::read(&file).map_err(Failure::input)?.cluster.is_some(),
            "{} does not say where the cluster is; add --cluster worker.toml, or use the join.toml of --host",
            file.display()
        );
        let cluster = cluster.unwrap_or(file.clone());
        let engines = EngineFlags { file: Some(file), ..EngineFlags::default() };
        let experiment = engines.experiment(|config| {
            // Each job says which files it needs, and `[worker]` which may differ.
            config.file.clear();
            Ok(())
        });
        let experiment = experiment.map_err(Failure::input)?;
        let options = WorkerOptions { name, concurrency: concurrency.map(usize::from), once, logs };
        match with_engines(cluster::Worker::serve(experiment, &cluster, options, note)) {
            Err(Failure::Interrupted) => Ok(Status::Interrupted),
            served => served.map(|()| Status::Done),
        }
    }
}
