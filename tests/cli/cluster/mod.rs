//! Several machines, as processes around a real nats-server on loopback. `.ci/run` runs these.

mod admission;
mod logins;
#[cfg(target_os = "linux")]
mod network;
mod recovery;
mod runs;

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

use serde_json::Value;

use crate::sandbox::{Game, Sandbox, engine, eventually};

/// A process that ends with its test, however that ends.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

struct Cluster {
    server: Option<Running>,
    sandbox: Sandbox,
    address: String,
}

const COORDINATE: &str = "--cluster c/coordinator.toml";

const OTHER_BUILDS: &str = "[worker]\nother_builds = true";

fn duel(args: &str, keys: &str) -> String {
    let engines = engine("a", &format!("--greedy {args}")) + &engine("b", "--seed 2");
    format!(
        "seed = 5\n{engines}[match]\nnodes = 1\nmax_moves = 30\nresign = {{ movecount = 2, score = 900 }}\n{keys}"
    )
}

impl Cluster {
    fn unstarted(sandbox: Sandbox, flags: &str) -> Self {
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        sandbox.flagfall(&format!("cluster init c --listen {address} {flags}")).ends(0);
        Self { server: None, sandbox, address }
    }

    fn with(experiment: &str) -> Self {
        let mut cluster = Self::unstarted(Sandbox::with(experiment), "");
        cluster.start_server();
        cluster
    }

    fn start_server(&mut self) {
        // Debian keeps it in /usr/sbin.
        let program = which::which("nats-server").unwrap_or("/usr/sbin/nats-server".into());
        self.server =
            Some(self.spawn("server", self.sandbox.command_of(&program, "-c c/nats-server.conf")));
        eventually("the server", || {
            self.said("server").contains("Server is ready")
                && TcpStream::connect(&self.address).is_ok()
        });
    }

    fn spawn(&self, name: &str, mut command: Command) -> Running {
        let [out, err] = ["out", "err"]
            .map(|stream| File::create(self.sandbox.path(&format!("{name}.{stream}"))).unwrap());
        Running(command.stdout(out).stderr(err).spawn().unwrap())
    }

    fn said(&self, name: &str) -> String {
        self.sandbox.read(&format!("{name}.err"))
    }

    #[track_caller]
    fn hears(&self, name: &str, part: &str) {
        eventually(&format!("`{part}` from {name}"), || self.said(name).contains(part));
    }

    fn worker(&self, name: &str, file: &str) -> Running {
        let worker = self.spawn(
            name,
            self.sandbox.command(&format!("worker {file} --cluster c/worker.toml --name {name}")),
        );
        self.hears(name, "Waiting for a run");
        worker
    }

    fn coordinator(&self, line: &str) -> Running {
        self.spawn("run", self.sandbox.command(&format!("{line} {COORDINATE} --json")))
    }

    #[track_caller]
    fn finish(&self, mut run: Running, status: i32) -> Value {
        eventually("the end of the run", || run.0.try_wait().unwrap().is_some());
        assert_eq!(run.0.wait().unwrap().code(), Some(status), "{}", self.said("run"));
        serde_json::from_str(&self.sandbox.read("run.out")).unwrap()
    }

    fn pairs(&self) -> usize {
        self.sandbox.read("out/journal.jsonl").matches("\n{\"games\"").count()
    }

    fn await_pairs(&self, more: usize) {
        let before = self.pairs();
        eventually("more pairs", || self.pairs() >= before + more);
    }

    #[track_caller]
    fn assert_equals_local(&self, summary: &Value) {
        let local =
            self.sandbox.flagfall("match x.toml --out local --json --concurrency 8").ends(0).json();
        let essences =
            |folder| self.sandbox.games(folder).iter().map(Game::essence).collect::<Vec<_>>();
        assert_eq!(essences("out"), essences("local"));
        assert_eq!([&summary["match"], &summary["ratings"]], [&local["match"], &local["ratings"]]);
    }

    fn password(&self, role: &str) -> String {
        self.sandbox.read(&format!("c/{role}.toml")).parse::<toml::Table>().unwrap()["password"]
            .as_str()
            .unwrap()
            .into()
    }
}
