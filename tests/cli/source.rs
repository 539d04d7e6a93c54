//! Engines that are built from git, and the cache of their builds.

use std::fs;

use serde_json::json;

use crate::repository::{BUILD, Repository, builds};
use crate::sandbox::{Sandbox, eventually, finish};

#[test]
fn any_command_takes_engines_from_a_url_with_their_submodules() {
    let (inner, outer, user) = (Repository::new(""), Repository::new(""), Sandbox::new());
    inner.commit("--nps 150000", "Faster");
    let url = |repository: &Repository| format!("file://{}", repository.0.path("").display());
    outer.git("tag v1");
    outer.git(&format!("-c protocol.file.allow=always submodule -q add '{}' lib", url(&inner)));
    outer.0.write("engine.c", "#include \"lib/engine.c\"\n");
    outer.git("commit -q -a -m Library");

    user.write("x.toml", format!("each = {{ git = '{}', build = '{BUILD}' }}\nengine = [{{ ref = 'main' }}, {{ ref = 'v1' }}]\nbench.rounds = 1", url(&outer)));
    let summary = user.run();
    assert_eq!(
        [
            &summary["engines"][0]["name"],
            &summary["engines"][0]["commit"]["subject"],
            &summary["bench"]["engines"][0]["speedup"]
        ],
        [&json!("main"), &json!("Library"), &json!(0.5)]
    );
    assert!(user.read("out/experiment.toml").contains(&outer.git("rev-parse main")));

    outer.commit("", "Newer");
    let moved = user.flagfall("bench x.toml --json").ends(0);
    assert_eq!(
        (builds(&moved.stderr), &moved.json()["engines"][0]["commit"]["subject"]),
        (1, &json!("Newer"))
    );
}

#[test]
fn the_cache_builds_once_for_two_processes_keeps_to_its_limit_and_knows_its_toolchain() {
    let repository = Repository::new("");
    repository.branch("other", "--seed 2", "Other");
    let line = |name: &str| format!("check --engine 'ref={name} build=\"{BUILD}\"'");
    let both = [(); 2]
        .map(|()| repository.0.spawn(&line("main")))
        .map(|child| finish(child).ends(0).stderr);
    assert_eq!(builds(&both.concat()), 1);

    let with = |name: &str, key: &str, value: &str| {
        builds(
            &crate::sandbox::Ran::from(
                repository.0.command(&line(name)).env(key, value).output().unwrap(),
            )
            .ends(0)
            .stderr,
        )
    };
    assert_eq!(with("main", "CFLAGS", "-O3 -DNEW"), 1);
    assert_eq!(with("other", "FLAGFALL_CACHE_MB", "0"), 1);
    assert_eq!(repository.0.path(".cache/builds").read_dir().unwrap().count(), 1);
}

#[test]
fn nothing_builds_while_anything_is_timed() {
    let repository = Repository::new("");
    repository.0.link_scripted();
    repository.0.write(".git/info/exclude", ".cache\nscripted\n*.err\n");
    let mut timed = repository.0.spawn("match --each 'cmd=./scripted args=\"--think 20\"' --engine name=a --engine name=b --movetime 20 --games 9999 --no-agreement --out out");
    eventually("a game", || repository.0.recorded("game") > 0);
    let log = fs::File::create(repository.0.path("test.err")).unwrap();
    let test = repository
        .0
        .command("test")
        .stderr(log)
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    let holder = format!("process {} is timing engines", timed.id());
    eventually("the wait", || repository.0.read("test.err").contains(&holder));
    assert_eq!(builds(&repository.0.read("test.err")), 0);
    timed.kill().and_then(|()| timed.wait()).unwrap();
    finish(test).ends(0).prints("identical");
}
