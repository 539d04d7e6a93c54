//! Runs that outlive a worker, the server or the coordinator.

use super::{Cluster, OTHER_BUILDS, duel};
use crate::sandbox::{assert_warns, eventually};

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

#[test]
#[ignore = "needs nats-server"]
fn an_idle_worker_takes_over_the_pair_of_a_far_slower_one() {
    let cluster = Cluster::with(&duel("", "games = 12"));
    cluster.sandbox.write("slow.toml", duel("--think 9000", OTHER_BUILDS));
    let _slow = cluster.worker("slow", "slow.toml");
    let run = cluster.coordinator("match x.toml --out out");
    eventually("a game", || {
        cluster.sandbox.heard("a").iter().any(|line| line.starts_with("go nodes"))
    });
    let _fast = cluster.worker("fast", "x.toml");
    let summary = cluster.finish(run, 0);
    assert_eq!(summary["workers"][0]["games"], 12);
    cluster.assert_equals_local(&summary);
}

#[cfg(unix)]
#[test]
#[ignore = "needs nats-server"]
fn a_silent_coordinator_is_replaced_and_gives_way_when_it_is_back() {
    use rustix::process::{Pid, Signal, kill_process};

    let cluster = Cluster::with(&duel("", "games = 4"));
    let mut old = cluster
        .spawn("old", cluster.sandbox.command(&format!("match x.toml {}", super::COORDINATE)));
    cluster.hears("old", "Waiting for a worker");
    kill_process(Pid::from_child(&old.0), Signal::STOP).unwrap();
    let run = cluster.coordinator("match x.toml --out out");
    cluster.hears("run", "Waiting for a worker");
    kill_process(Pid::from_child(&old.0), Signal::CONT).unwrap();
    cluster.hears("old", "another run took the cluster");
    assert_eq!(old.0.wait().unwrap().code(), Some(1));
    let _worker = cluster.worker("w", "x.toml");
    cluster.assert_equals_local(&cluster.finish(run, 0));
}
