//! `--host`: a cluster's server and one worker, which run beside the coordinator on its machine.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use tokio::process::Command;

use super::init::{COORDINATOR_FILE, NO_TLS, SERVER_FILE, WORKER_FILE, init};
use crate::engine::{Fault, Process};
use crate::experiment::{Config, Experiment};
use crate::failure::unwritten;
use crate::files::{current_folder, read_small};
use crate::os;

/// All that another machine needs: the experiment, and a worker's login.
const JOIN_FILE: &str = "join.toml";
/// The same for the worker on this machine, with its paths in full.
const OWN_FILE: &str = "own-worker.toml";
const OWN_LOG: &str = "own-worker.log";

const STARTS_WITHIN: Duration = Duration::from_secs(60);

/// Its processes end when it is dropped.
pub struct Host {
    _worker: Process,
    _server: Process,
    pub coordinator_file: PathBuf,
}

impl Host {
    /// Sets a cluster up in `folder`, unless one is there.
    pub async fn start(folder: &Path, experiment: &Experiment, say: fn(&str)) -> Result<Self> {
        // Debian keeps it where only root looks.
        let program =
            which::which("nats-server").or_else(|_| which::which("/usr/sbin/nats-server"));
        let program = program
            .ok()
            .context("--host needs nats-server on PATH; install it from https://nats.io")?;
        if !folder.join(SERVER_FILE).exists() && init(folder, "0.0.0.0", None, None)? {
            say(&format!("warning: {NO_TLS}"));
        }
        let server = start_server(&program, folder).await?;

        let login = read_small(&folder.join(WORKER_FILE), "a cluster file", "choose a new folder")?;
        let cluster = Some(
            login
                .parse()
                .ok()
                .with_context(|| format!("{WORKER_FILE} cannot be read; choose a new folder"))?,
        );
        let write = |name: &str, config: Config| {
            let text = Config { cluster: cluster.clone(), ..config }.to_toml()?;
            let _ = std::fs::remove_file(folder.join(name));
            let written = os::create_private(&folder.join(name))
                .and_then(|mut file| file.write_all(text.as_bytes()));
            anyhow::Ok(written.map_err(unwritten(folder, name))?)
        };
        write(OWN_FILE, experiment.file_of_own_worker())?;
        if let Some(portable) = experiment.file_of_other_workers(&current_folder()?)? {
            write(JOIN_FILE, portable)?;
            let shown = folder.join(JOIN_FILE);
            say(&format!(
                "To add a machine, copy {} to its engines' folder, and run there: flagfall worker {JOIN_FILE}",
                shown.display()
            ));
        }

        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg("worker")
            .arg(folder.join(OWN_FILE))
            .args(["--name", "host", "--logs"])
            .arg(folder.join("logs"));
        let log = File::create(folder.join(OWN_LOG)).map_err(unwritten(folder, OWN_LOG))?;
        let worker = Process::spawn(command, None, Some(log))
            .context("cannot start this machine's worker")?;
        Ok(Self {
            _worker: worker,
            _server: server,
            coordinator_file: folder.join(COORDINATOR_FILE),
        })
    }
}

async fn start_server(program: &Path, folder: &Path) -> Result<Process> {
    let mut command = Command::new(program);
    command.arg("-c").arg(folder.join(SERVER_FILE));
    let mut server = Process::spawn(command, None, None).context("cannot start nats-server")?;
    let began = Instant::now();
    while !server.stderr_so_far().contains("Server is ready") {
        let moment = Instant::now() + Duration::from_millis(50);
        let fault = server.read_until(moment, |_| None::<()>).await.err();
        if fault != Some(Fault::Timeout) || began.elapsed() > STARTS_WITHIN {
            let words = server.end(Duration::ZERO).await.last_words();
            bail!(
                "nats-server did not start. If one is running already, use --cluster in place of --host.{words}"
            );
        }
    }
    Ok(server)
}
