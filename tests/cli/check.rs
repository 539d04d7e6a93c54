//! `flagfall check`.

#[cfg(unix)]
use crate::repository::Repository;
use crate::sandbox::{Sandbox, assert_warns, engine};

#[test]
fn check_ends_with_its_result_and_lists_options_on_request() {
    let check = |flags: &str| {
        Sandbox::new().flagfall(&format!("check --engine builtin {flags}")).ends(0).stdout
    };
    assert!(check("").ends_with("builtin loads, and passes every check.\n"));
    assert!(!check("").contains("Options") && check("--options").contains("Options"));
}

#[test]
fn an_option_that_the_engine_says_it_has_not_taken_fails_the_check_and_warns_a_run() {
    let sandbox = Sandbox::with(&(engine("a", "--refuses Greed") + "options = { Hash = 8 }"));
    sandbox.flagfall("check x.toml").ends(0).prints("takes its options");
    sandbox.flagfall("check x.toml --each option.Greed=7").ends(1).prints("a fails 1 check");
    let run = sandbox.flagfall("bench x.toml --each option.Greed=7 --rounds 1 --json").ends(0);
    assert_warns(&run.json(), "has not taken `7` for `Greed`, and said: Greed: invalid value '7'");
}

#[test]
#[cfg(unix)]
fn a_build_may_ask_git_for_the_submodules_that_it_has_already() {
    let (inner, outer) = (Repository::new(""), Repository::new(""));
    let path = inner.0.path("");
    outer.git(&format!("-c protocol.file.allow=always submodule -q add '{}' lib", path.display()));
    let updates = "git submodule update --init\n\tgit submodule update --init --recursive lib";
    outer.0.write("Makefile", format!("all:\n\t{updates}\n\tcc -o $(EXE) lib/engine.c\n"));
    outer.git("rm -q flagfall.toml");
    outer.git("add Makefile");
    outer.git("commit -q -m Library");
    outer.0.flagfall("check --engine ref=main").ends(0);
}
