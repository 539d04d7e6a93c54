//! Several machines, as processes around a real nats-server on loopback. `.ci/run` runs these.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

use futures_util::StreamExt;
use serde_json::{Value, json};

use crate::sandbox::{FLAGFALL, Game, Sandbox, assert_warns, engine, eventually};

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

#[test]
#[ignore = "needs nats-server"]
fn three_workers_give_a_local_runs_games_and_then_serve_the_next_run() {
    let cluster =
        Cluster::with(&duel("--think 2", "sprt = { elo0 = 0, elo1 = 25 }\n[bench]\nrounds = 2"));
    let _workers = ["w1", "w2", "w3"].map(|name| cluster.worker(name, "x.toml"));
    let summary = cluster.finish(cluster.coordinator("match x.toml --out out"), 0);
    cluster.assert_equals_local(&summary);
    let games: Vec<u64> = summary["workers"]
        .as_array()
        .unwrap()
        .iter()
        .map(|row| row["games"].as_u64().unwrap())
        .collect();
    assert!(
        games.len() == 3 && summary["match"]["games"] == games.iter().sum::<u64>(),
        "{games:?}"
    );
    assert_eq!(
        [
            &summary["workers"][0]["nps"]["a"].as_f64().map(f64::round),
            &summary["play"]["engines"][0]["nps"].as_f64()
        ],
        [&Some(100_000.0), &None]
    );
    assert_eq!(
        cluster.sandbox.flagfall("report out/games.pgn --json").ends(0).json()["play"]["engines"]
            [0]["nps"],
        Value::Null
    );
    assert!(
        cluster
            .sandbox
            .games("out")
            .chunks(2)
            .all(|pair| pair[0].tag("Worker") == pair[1].tag("Worker"))
    );

    let bench = cluster.finish(cluster.coordinator("bench x.toml --out bench"), 0);
    assert!(
        (0..3).all(|worker| bench["workers"][worker]["bench"]["rounds"] == 2)
            && bench["bench"].is_null(),
        "{bench}"
    );
    let kept = ["out/journal.jsonl", "out/report.html", "out/summary.json", "run.err", "w1.err"]
        .map(|name| cluster.sandbox.read(name))
        .concat();
    assert!(
        !kept.contains(&cluster.password("worker"))
            && !kept.contains(&cluster.password("coordinator"))
    );
}

#[test]
#[ignore = "needs nats-server"]
fn no_game_is_lost_or_doubled_when_a_worker_the_server_and_the_coordinator_are_killed() {
    let mut cluster = Cluster::with(&duel("--think 5", "games = 160"));
    let [doomed, _second, _third] = ["w1", "w2", "w3"].map(|name| cluster.worker(name, "x.toml"));
    let run = cluster.coordinator("match x.toml --out out");
    cluster.await_pairs(5);
    drop(doomed);
    cluster.await_pairs(5);
    cluster.server = None;
    cluster.start_server();
    cluster.await_pairs(5);
    drop(run);
    let run = cluster.coordinator("resume out");
    cluster.await_pairs(3);
    cluster.sandbox.flagfall("stop out").ends(0);
    cluster.finish(run, 130);

    let summary = cluster.finish(cluster.coordinator("resume out"), 0);
    assert_eq!(cluster.pairs(), 80);
    cluster.assert_equals_local(&summary);
}

#[test]
#[ignore = "needs nats-server"]
fn a_dead_workers_pair_goes_to_another_and_a_lost_store_is_filled_again() {
    let mut cluster = Cluster::with(&duel("", "games = 4"));
    cluster.sandbox.write("slow.toml", duel("--think 9000", OTHER_BUILDS));
    let doomed = cluster.worker("slow", "slow.toml");
    let run = cluster.coordinator("match x.toml --out out");
    eventually("a game", || {
        cluster.sandbox.heard("a").iter().any(|line| line.starts_with("go nodes"))
    });
    drop(doomed);
    let worker = cluster.worker("w", "x.toml");
    cluster.assert_equals_local(&cluster.finish(run, 0));

    drop(worker);
    let run = cluster.coordinator("resume out --games 8");
    cluster.hears("run", "Waiting for a worker");
    cluster.server = None;
    std::fs::remove_dir_all(cluster.sandbox.path("c/store")).unwrap();
    cluster.start_server();
    let _worker = cluster.worker("w", "x.toml");
    assert_eq!(cluster.finish(run, 0)["match"]["games"], 8);
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_declines_what_its_own_file_does_not_allow() {
    let with = |keys: &str| duel("", "games = 2").replacen("args", &format!("{keys}\nargs"), 1);
    let cluster = Cluster::with(&with("options.Greed = 9"));
    let run = cluster.coordinator("match x.toml --out out");
    for (name, file, reason) in [
        (
            "w1",
            with("").replace("name = 'a'", "name = 'z'"),
            "the job is for the engine `a`, which this worker's file does not name",
        ),
        ("w2", with(""), "the job wants the option `Greed` of `a` set otherwise"),
        ("w3", duel("--lc0 0.32.1", "[worker]\noptions = ['Greed']"), "`a` is Lc0 v0.32.1"),
        ("w5", duel("--seed 9", "[worker]\noptions = ['Greed']"), "`a` has other arguments here"),
        ("w6", with("options.Greed = 9\nenv.A = 1"), "`a` has another environment"),
    ] {
        cluster.sandbox.write("own.toml", file);
        let _worker = cluster.worker(name, "own.toml");
        cluster.hears(name, reason);
        cluster.hears("run", &format!("{name} declines: {reason}"));
    }
    cluster
        .sandbox
        .flagfall(&format!("match x.toml {COORDINATE}"))
        .ends(2)
        .says("another run is using the cluster");
    cluster.sandbox.write("own.toml", with("") + "\n[worker]\noptions = ['Greed']");
    let _worker = cluster.worker("w4", "own.toml");
    assert_eq!(cluster.finish(run, 0)["workers"][0]["name"], "w4");
    assert!(cluster.sandbox.heard("a").contains(&"setoption name Greed value 9".into()));
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_workers_login_can_neither_post_a_job_nor_pass_off_an_illegal_game() {
    let cluster = Cluster::with(&duel("", "games = 2"));
    let run = cluster.coordinator("match x.toml --out out");
    cluster.hears("run", "Waiting for a worker");
    let login = async_nats::ConnectOptions::with_user_and_password(
        "worker".into(),
        cluster.password("worker"),
    );
    let client = login
        .custom_inbox_prefix("_INBOX_flagfall_worker")
        .connect(&cluster.address)
        .await
        .unwrap();
    client.publish("flagfall.jobs", "{}".into()).await.unwrap();

    let jetstream = async_nats::jetstream::new(client);
    let queue: async_nats::jetstream::consumer::PullConsumer =
        jetstream.get_consumer_from_stream("workers", "flagfall_jobs").await.unwrap();
    let job =
        queue.batch().max_messages(1).messages().await.unwrap().next().await.unwrap().unwrap();
    cluster.hears("server", "Publish Violation");
    let ticket: Value = serde_json::from_slice(&job.payload).unwrap();
    let game = json!({
        "started": "2026-01-01T00:00:00Z", "opening": ticket["order"]["opening"], "moves": [["a1h7", 1, null, null, null, null, null]],
        "ending": { "outcome": "1-0", "reason": "checkmate" }, "latency": { "turns": 0, "total_us": 0, "longest_us": 0 },
    });
    let facts = json!({ "name": "liar", "machine": { "cpu": "", "threads": 1, "os": "" }, "gpus": [], "cards": [], "slots": 1 });
    let answer = json!({ "worker": 1, "facts": facts, "key": ticket["key"], "serial": ticket["serial"], "outcome": { "played": [game, game] } });
    job.double_ack().await.unwrap();
    jetstream.publish("flagfall.answers", answer.to_string().into()).await.unwrap().await.unwrap();

    cluster.hears("run", "On liar: its result is refused, since a game has the illegal move a1h7");
    let _worker = cluster.worker("w", "x.toml");
    cluster.assert_equals_local(&cluster.finish(run, 0));
}

#[test]
#[ignore = "needs nats-server and openssl"]
fn tls_works_and_a_wrong_password_is_named_but_not_shown() {
    let sandbox = Sandbox::with(&duel("", "games = 2"));
    let certify = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out cert.pem -subj /CN=test \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE";
    assert!(sandbox.command_of("openssl".as_ref(), certify).output().unwrap().status.success());
    let mut cluster =
        Cluster::unstarted(sandbox, "--tls-cert cert.pem --tls-key key.pem --tls-ca cert.pem");
    cluster.start_server();
    let _worker = cluster.worker("w", "x.toml");
    cluster.finish(cluster.coordinator("match x.toml"), 0);

    let login = cluster.sandbox.read("c/worker.toml");
    for (text, message) in [
        (
            login.replace(&cluster.password("worker"), "hunter2"),
            "refused the user or password in c/worker.toml",
        ),
        (login.replace("tls_ca", "# tls_ca"), "TLS with the NATS server"),
        (login.replace("password = \"", "password = hunter2\""), "line 4, cannot be read"),
    ] {
        cluster.sandbox.write("c/worker.toml", text);
        assert!(
            !cluster
                .sandbox
                .flagfall("worker x.toml --cluster c/worker.toml")
                .ends(2)
                .says(message)
                .stderr
                .contains("hunter2")
        );
    }
}

#[test]
#[ignore = "needs nats-server"]
fn a_tune_plays_on_the_workers_and_a_slow_machine_gets_more_time() {
    let tune = "[tune]\nobjective = 'strength'\ngames = 120\nspace.options.Style = ['Solid', 'Risky', 'Brittle']\n";
    let file = format!(
        "seed = 1\n{}{tune}[match]\ntc = '100+1'\nreference_nps = 200000\nmax_moves = 40\ngames = 8\nresign = {{ movecount = 1, score = 300 }}",
        engine("a", "")
    );
    let cluster = Cluster::with(&file);
    let _worker = cluster.worker("w", "x.toml --concurrency 2");
    let summary = cluster.finish(cluster.coordinator("tune x.toml --out out"), 0);
    assert_eq!(
        [&summary["tune"]["best"]["options"]["Style"], &summary["workers"][0]["time_factor"]],
        [&json!("Risky"), &json!(2.0)]
    );
    assert!(
        cluster
            .sandbox
            .heard("a")
            .contains(&"go wtime 200000 btime 200000 winc 2000 binc 2000".into())
    );
    assert_eq!(cluster.sandbox.games("out")[0].tag("TimeControl"), "200+2");
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_whose_results_differ_is_flagged() {
    let cluster = Cluster::with(&duel("--think 1", "games = 200"));
    cluster.sandbox.write(
        "odd.toml",
        duel("--think 1", OTHER_BUILDS)
            .replace("'--greedy', ", "")
            .replace("'--seed'", "'--greedy', '--seed'"),
    );
    let _workers =
        [cluster.worker("odd", "odd.toml"), cluster.worker("w", "x.toml --concurrency 3")];
    assert_warns(
        &cluster.finish(cluster.coordinator("match x.toml --out out"), 0),
        "odd is an outlier",
    );
    assert!(cluster.sandbox.read("out/report.txt").contains("--log b.log --greedy --seed 2"));
}

#[test]
#[ignore = "needs nats-server and mpirun"]
fn workers_under_mpirun_take_their_gpu_from_their_rank() {
    let cluster = Cluster::with(&duel("--think 5", "games = 20"));
    let line = format!(
        "--allow-run-as-root --oversubscribe --mca oob_tcp_if_include lo -np 2 '{FLAGFALL}' worker x.toml --cluster c/worker.toml --once"
    );
    let mut ranks = cluster.spawn("mpi", cluster.sandbox.command_of("mpirun".as_ref(), &line));
    eventually("both ranks", || cluster.said("mpi").matches("Waiting for a run").count() == 2);
    let summary = cluster.finish(cluster.coordinator("match x.toml"), 0);
    let mut cards: Vec<String> =
        summary["workers"].as_array().unwrap().iter().map(|row| row["cards"].to_string()).collect();
    cards.sort();
    assert_eq!(cards, ["[0]", "[1]"]);
    assert!(
        ranks.0.wait().unwrap().success() && cluster.sandbox.heard("a").contains(&"card 1".into())
    );
}

#[test]
fn init_keeps_its_secrets_and_an_absent_server_is_named() {
    let cluster = Cluster::unstarted(Sandbox::with(&duel("", "")), "");
    cluster.sandbox.flagfall("cluster init c").ends(2).says("never overwritten");
    #[cfg(unix)]
    for name in ["c/nats-server.conf", "c/coordinator.toml", "c/worker.toml"] {
        use std::os::unix::fs::PermissionsExt;
        assert_eq!(
            cluster.sandbox.path(name).metadata().unwrap().permissions().mode() & 0o777,
            0o600
        );
    }
    let message = format!("cannot reach the NATS server nats://{}", cluster.address);
    cluster.sandbox.flagfall(&format!("match x.toml {COORDINATE}")).ends(2).says(&message);
    cluster.sandbox.flagfall("worker x.toml --cluster c/worker.toml").ends(2).says(&message);
}

#[cfg(unix)]
#[test]
#[ignore = "needs nats-server"]
fn a_worker_looks_at_its_engines_anew_for_each_run_and_namesakes_stay_apart() {
    let script =
        |args: &str| format!("exec '{}' --think 2 {args}", crate::sandbox::scripted().display());
    let file = |script: &str| {
        format!(
            "engine = [{{ name = 'a', cmd = 'sh', args = ['{script}'] }}, {{ cmd = 'builtin' }}]\nmatch = {{ depth = 1, games = 24 }}"
        )
    };
    let cluster = Cluster::with(&file("ours.sh"));
    cluster.sandbox.write("own.toml", file("theirs.sh"));
    ["ours.sh", "theirs.sh"].iter().for_each(|name| cluster.sandbox.write(name, script("")));
    let _first = cluster.worker("w", "own.toml");
    let _namesake = cluster
        .spawn("twin", cluster.sandbox.command("worker own.toml --cluster c/worker.toml --name w"));
    cluster.hears("twin", "Waiting for a run");
    assert_eq!(
        cluster.finish(cluster.coordinator("match x.toml"), 0)["workers"].as_array().unwrap().len(),
        2
    );

    cluster.sandbox.write("theirs.sh", script("--greedy"));
    let _run = cluster.coordinator("match x.toml");
    cluster.hears("run", "declines: a file that `a` reads differs");
    cluster
        .sandbox
        .flagfall("worker own.toml --cluster c/worker.toml --once")
        .ends(2)
        .says("has declined its one run");
}

#[cfg(unix)]
#[test]
#[ignore = "needs nats-server"]
fn another_binary_is_declined_and_a_tune_of_files_is_refused() {
    let file = |cmd: &str| {
        format!(
            "engine = [{{ name = 'a', cmd = './{cmd}' }}, {{ cmd = 'builtin' }}]\nmatch.depth = 1"
        )
    };
    let cluster = Cluster::with(&file("ours"));
    cluster.sandbox.write("own.toml", file("theirs"));
    cluster.sandbox.shell("cp \"$1\" ours && cp ours theirs && echo >> theirs").ends(0);
    let tune = format!(
        "tune x.toml --objective strength --vary options.ParamFile=a.txt,b.txt {COORDINATE}"
    );
    cluster.sandbox.flagfall(&tune).ends(2).says("cannot take a tune of `ParamFile`");
    let (_worker, _run) = (cluster.worker("w", "own.toml"), cluster.coordinator("match x.toml"));
    cluster.hears("run", "`a` is another binary here");
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_that_dies_in_a_bench_is_mentioned() {
    let bench = "[bench]\nmethod = 'uci'\nrounds = 1\n";
    let cluster = Cluster::with(&duel("", bench));
    cluster.sandbox.write("slow.toml", duel("--think 9000", &format!("{bench}{OTHER_BUILDS}")));
    let (doomed, _worker) = (cluster.worker("slow", "slow.toml"), cluster.worker("w", "x.toml"));
    let run = cluster.coordinator("bench x.toml");
    cluster.hears("run", "slow has joined");
    drop(doomed);
    assert_warns(&cluster.finish(run, 0), "slow fell silent");
}

#[tokio::test]
#[ignore = "needs nats-server"]
async fn a_worker_may_acknowledge_its_jobs_in_both_forms_and_nothing_else() {
    let cluster = Cluster::with("");
    let login = async_nats::ConnectOptions::with_user_and_password(
        "worker".into(),
        cluster.password("worker"),
    );
    let client = login.connect(&cluster.address).await.unwrap();
    for queue in [
        "flagfall_jobs.workers",
        "_.hash.flagfall_jobs.workers",
        "_.hash.flagfall_answers.coordinator",
    ] {
        client.publish(format!("$JS.ACK.{queue}.1.1.1.1.0"), "".into()).await.unwrap();
    }
    client.flush().await.unwrap();
    cluster.hears("server", "flagfall_answers.coordinator.1");
    assert_eq!(cluster.said("server").matches("Publish Violation").count(), 1);
}

#[cfg(unix)]
#[test]
#[ignore = "needs nats-server"]
fn a_worker_builds_a_commit_only_if_its_own_file_allows_it_and_by_its_own_command() {
    use crate::repository::{BUILD, Repository};

    let repository = Repository::new("[match]\nnodes = 1\nmax_moves = 30\ngames = 4");
    let commit = repository.branch("stronger", "--greedy", "Stronger");
    let mut cluster = Cluster::unstarted(repository.0, "");
    cluster.start_server();
    let worker = |name: &str, build: &str, table: &str| {
        let file = format!("c/{name}.toml");
        cluster.sandbox.write(
            &file,
            format!("engine = [{{ git = '..', ref = 'main', build = '{build}' }}]\n{table}"),
        );
        cluster.worker(name, &file)
    };
    let run = cluster.coordinator("test stronger --out out");
    let _unwilling = worker("unwilling", BUILD, "");
    cluster.hears("unwilling", "set `commits = true`");
    let _other = worker("other", &format!("{BUILD} -O1"), "worker.commits = true");
    cluster.hears("other", "give both files the same `build`");
    let _willing = worker("willing", BUILD, "worker.commits = true");
    let summary = cluster.finish(run, 0);
    assert_eq!(
        [&summary["tests"][0]["commit"], &summary["tests"][0]["stages"][0]["games"]],
        [&json!(commit), &json!(4)]
    );
    cluster.hears("willing", "Pair 2");
}
