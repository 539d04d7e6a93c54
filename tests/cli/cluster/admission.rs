//! Which jobs a worker takes, and which it declines.

use serde_json::json;

use super::{COORDINATE, Cluster, duel};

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
        ("w2", with(""), "the job wants the option `Greed` of `a` set differently"),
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
