//! Two machines, as network namespaces whose only link is to each other, and which lose packets.

use std::process::Command;

use super::{Cluster, duel};
use crate::sandbox::{FLAGFALL, Sandbox};

/// The namespaces' names. They are deleted when this is dropped.
struct Machines([String; 2]);

fn ip(arguments: &str) -> bool {
    Command::new("ip").args(arguments.split(' ')).status().unwrap().success()
}

impl Machines {
    fn losing(percent: u32) -> Self {
        let machines = Self(["a", "b"].map(|end| format!("flagfall-{}-{end}", std::process::id())));
        let [a, b] = &machines.0;
        assert!(ip(&format!("netns add {a}")) && ip(&format!("netns add {b}")));
        assert!(ip(&format!("-n {a} link add eth0 type veth peer name eth0 netns {b}")));
        for (name, own, other) in [(a, 1, 2), (b, 2, 1)] {
            for step in [
                format!("-n {name} address add 10.9.0.{own}/24 dev eth0"),
                format!("-n {name} link set eth0 up"),
                format!("-n {name} link set lo up"),
                format!("-n {name} route add default via 10.9.0.{other}"),
                format!("netns exec {name} nft add table ip t"),
                format!(
                    "netns exec {name} nft add chain ip t i {{ type filter hook input priority 0 ; }}"
                ),
                format!(
                    "netns exec {name} nft add rule ip t i iifname eth0 numgen random mod 100 < {percent} drop"
                ),
            ] {
                assert!(ip(&step), "{step}");
            }
        }
        machines
    }
}

impl Drop for Machines {
    fn drop(&mut self) {
        for name in &self.0 {
            ip(&format!("netns delete {name}"));
        }
    }
}

#[test]
#[ignore = "needs nats-server, iproute2, nftables and the right to make network namespaces"]
fn one_command_on_each_machine_plays_the_games_of_one_in_spite_of_lost_packets() {
    let (machines, sandbox) =
        (Machines::losing(10), Sandbox::with(&duel("--think 20", "games = 60")));
    let cluster = Cluster { server: None, sandbox, address: String::new() };
    let on = |machine: usize, line: &str| {
        let line = format!("netns exec {} '{FLAGFALL}' {line}", machines.0[machine]);
        cluster.sandbox.command_of("ip".as_ref(), &line)
    };
    let run = cluster.spawn("run", on(0, "match x.toml --host c --out out --json"));
    cluster.hears("run", "flagfall worker join.toml");
    cluster.sandbox.link_scripted();
    cluster.sandbox.write("join.toml", cluster.sandbox.read("c/join.toml"));
    assert!(cluster.sandbox.read("join.toml").contains("nats://10.9.0.1:4222"));
    let _worker = cluster.spawn("far", on(1, "worker join.toml --name far"));

    let summary = cluster.finish(run, 0);
    let workers = summary["workers"].as_array().unwrap();
    assert!(workers.len() == 2 && workers.iter().all(|worker| worker["games"].as_u64() > Some(0)));
    cluster.assert_equals_local(&summary);
}
