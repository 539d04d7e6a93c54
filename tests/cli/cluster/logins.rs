//! Passwords, TLS, and what each login may do.

use futures_util::StreamExt;
use serde_json::{Value, json};

use super::{COORDINATE, Cluster, duel};
use crate::sandbox::Sandbox;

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
