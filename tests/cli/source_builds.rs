//! A build is its commit: what it reads, what the cache tells apart, and what a snapshot holds.

use std::fs;

use serde_json::{Value, json};

use crate::repository::{Repository, builds};
use crate::sandbox::{Ran, assert_warns, scripted};
use crate::test::column;

/// A repository whose `flagfall.toml` has this `build`.
pub fn built_by(build: &str, keys: &str) -> Repository {
    let repository = Repository::new("");
    let file = format!("seed = 1\neach.build = '{build}'\neach.binary = 'engine'\n{keys}");
    repository.0.write("flagfall.toml", file);
    repository.commit("", "Build otherwise");
    repository
}

/// An engine that takes its arguments from the file at `path`, a C expression.
fn read_arguments_from(repository: &Repository, path: &str) {
    let program = scripted().display().to_string();
    repository.0.write("engine.c", format!(
        "#include <unistd.h>\nint main(int n, char **v) {{\n\
         char *all[] = {{\"{program}\", \"--args-from\", {path}, n > 1 ? v[1] : 0, 0}};\nreturn execv(all[0], all);\n}}\n"
    ));
}

/// Two commits, tagged `old` and `new`, whose `data/net.txt` makes the engine half as fast.
fn change_the_network(repository: &Repository) {
    fs::create_dir(repository.0.path("data")).unwrap();
    for (tag, text) in [("old", "--nps 100000"), ("new", "--nps 50000")] {
        repository.0.write("data/net.txt", text);
        repository.git("add -A");
        repository.git("commit -q -m Network");
        repository.git(&format!("tag {tag}"));
    }
}

#[track_caller]
fn speedup(repository: &Repository, keys: &str) -> Value {
    let file = format!("engine = [{{ ref = 'new' }}, {{ ref = 'old' }}]\n[each]\n{keys}");
    repository.0.write("x.toml", file);
    let ran = repository.0.flagfall("bench x.toml --rounds 1 --no-agreement --json").ends(0);
    ran.json()["bench"]["engines"][0]["speedup"].take()
}

#[test]
fn a_path_that_is_compiled_in_leads_to_the_commits_own_files() {
    let repository = Repository::new("");
    read_arguments_from(&repository, r#"ROOT "/data/net.txt""#);
    change_the_network(&repository);
    let build = r#"build = 'cc "-DROOT=\"$PWD\"" -o engine engine.c'"#;
    assert_eq!(speedup(&repository, build), -0.5);
}

#[test]
fn a_setting_that_names_a_tracked_file_or_folder_means_the_commits_own() {
    let repository = Repository::new("");
    repository.0.write("engine", format!("#!/bin/sh\nexec '{}' \"$@\"\n", scripted().display()));
    change_the_network(&repository);
    let net = repository.0.path("data/net.txt").display().to_string();
    let keys = |keys: &str| format!("build = 'chmod +x engine'\nbinary = 'engine'\n{keys}");
    assert_eq!(speedup(&repository, &keys(&format!("args = ['--args-from', '{net}']"))), -0.5);
    assert_eq!(
        speedup(&repository, &keys("dir = 'data'\nargs = ['--args-from', 'net.txt']")),
        -0.5
    );

    repository.0.write("data/mine.txt", "--nps 70000");
    assert_eq!(
        speedup(&repository, &keys("dir = 'data'\nargs = ['--args-from', 'mine.txt']")),
        0.0
    );
}

#[test]
fn evalfile_is_the_commits_own_if_it_is_tracked_and_else_counts_by_its_content() {
    let repository = Repository::new("");
    read_arguments_from(&repository, r#""embedded""#);
    change_the_network(&repository);
    let build = r#"cp "$EVALFILE" embedded && cc -o engine engine.c"#;
    assert_eq!(
        speedup(&repository, &format!("build = '{build}'\nevalfile = 'data/net.txt'")),
        -0.5
    );

    repository.0.write(
        "x.toml",
        format!("[[engine]]\nref = 'new'\nbuild = '{build}'\nevalfile = 'own.txt'"),
    );
    let line = "bench x.toml --rounds 1 --json";
    repository.0.flagfall(line).ends(2).says("`evalfile` own.txt is not a file");
    for (nps, built) in [(70_000, 1), (70_000, 0), (80_000, 1)] {
        repository.0.write("own.txt", format!("--nps {nps}"));
        let ran = repository.0.flagfall(line).ends(0);
        assert_eq!(
            (builds(&ran.stderr), &ran.json()["bench"]["engines"][0]["nps"]),
            (built, &json!(nps))
        );
    }
}

#[test]
#[ignore = "needs make"]
fn evalfile_overrides_the_makefiles_own() {
    let repository = Repository::new("");
    read_arguments_from(&repository, r#""embedded""#);
    let makefile =
        "EVALFILE = none\nall:\n\tcp \"$(EVALFILE)\" embedded\n\t$(CC) -o $(EXE) engine.c\n";
    repository.0.write("Makefile", makefile);
    change_the_network(&repository);
    assert_eq!(speedup(&repository, "evalfile = 'data/net.txt'"), -0.5);
}

#[cfg(target_os = "linux")]
#[test]
fn a_comment_is_identical_though_the_build_has_its_own_path_in_it() {
    let repository =
        built_by(r#"cc -g -o engine "$PWD/engine.c" "-Wl,-rpath,$PWD" && pwd > made"#, "");
    repository.branch("comment", "", "Explain\nat length");
    let summary = repository.0.flagfall("test comment --json").ends(0).json();
    assert_eq!(column(&summary, "change"), json!(["identical"]));
}

#[test]
fn one_tree_is_built_once_and_each_commit_keeps_its_own_name() {
    let repository = Repository::new("");
    repository.git("commit -q --allow-empty -m Again");
    let each = format!("--each 'build=\"{}\"'", crate::repository::BUILD);
    let line = format!(
        "bench {each} --engine ref=main --engine ref=main~1 --rounds 1 --no-agreement --json"
    );
    let ran = repository.0.flagfall(&line).ends(0);
    let subjects = [0, 1].map(|engine| ran.json()["engines"][engine]["commit"]["subject"].take());
    assert_eq!((builds(&ran.stderr), subjects), (1, [json!("Again"), json!("Begin")]));
}

#[test]
fn a_filter_or_a_variable_that_reaches_the_build_makes_another_one() {
    let repository = Repository::new("");
    repository.0.write("build.sh", "cc $TUNING -o engine engine.c\n");
    repository.0.write(".gitattributes", "engine.c filter=mine\n");
    repository.commit("", "Filter");
    let built = |name: &str| {
        let mut check = repository.0.command("check --engine 'ref=main build=\"sh build.sh\"'");
        builds(&Ran::from(check.env(name, "-O1").output().unwrap()).ends(0).stderr)
    };
    assert_eq!(["UNRELATED", "ALSO_UNRELATED", "TUNING"].map(built), [1, 0, 1]);
    repository.git("config filter.mine.smudge 'sed s/Filter/Filtered/'");
    assert_eq!(built("UNRELATED"), 1);
}

#[test]
fn a_snapshot_holds_what_a_build_would_see_and_names_what_it_leaves_out() {
    let repository = Repository::new("");
    repository.0.write(".gitignore", "local.h\nvendor/\nstale.o\n");
    for name in ["assumed.h", "skipped.h"] {
        repository.0.write(name, "");
    }
    repository.commit("", "Headers");
    repository.git("update-index --assume-unchanged assumed.h");
    repository.git("update-index --skip-worktree skipped.h");
    repository.git("init -q nested");
    fs::create_dir(repository.0.path("vendor")).unwrap();
    let seen = ["assumed.h", "skipped.h", "local.h", "nested/inner.h"];
    for name in seen.into_iter().chain(["vendor/library.h", "stale.o", "games.pgn"]) {
        repository.0.write(name, "/* Edited */\n");
    }
    let before = repository.state();

    let summary = repository.0.flagfall("test --out out --json").ends(0).json();
    assert_warns(&summary, "built without vendor/ and games.pgn,");
    let diff = repository.0.read("out/uncommitted.diff");
    assert!(seen.iter().all(|name| diff.contains(&format!("+++ b/{name}"))), "{diff}");
    assert_eq!(column(&summary, "commit"), json!([repository.git("rev-parse HEAD")]));
    assert_eq!(column(&summary, "edits"), json!(["uncommitted.diff"]));
    assert_eq!(repository.state(), before);
}

#[test]
fn a_file_of_defaults_may_lie_outside_the_repository() {
    let (repository, elsewhere) = (Repository::new(""), crate::sandbox::Sandbox::new());
    repository.branch("comment", "", "Explain");
    elsewhere.write("quick.toml", repository.0.read("flagfall.toml"));
    let line = format!("test comment --file '{}'", elsewhere.path("quick.toml").display());
    repository.0.flagfall(&line).ends(0).prints("identical");
}
