//! Matches, benches and tunes that workers share.

use serde_json::{Value, json};

use super::{Cluster, OTHER_BUILDS, duel};
use crate::sandbox::{FLAGFALL, assert_warns, engine, eventually};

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
