//! `flagfall init`.

use crate::sandbox::{Sandbox, copy_engine};

#[test]
fn init_writes_an_experiment_that_runs() {
    let sandbox = Sandbox::new();
    sandbox.flagfall("init").ends(0);
    let two = "--engine builtin --engine builtin --rounds 1 --games 2 --depth 1";
    assert_eq!(
        sandbox.flagfall(&format!("run experiment.toml {two} --json")).ends(0).json()["match"]["games"],
        2
    );
}

#[test]
fn init_finds_engines_under_their_download_names_and_in_folders() {
    let sandbox = Sandbox::new();
    copy_engine(&sandbox, "stockfish-ubuntu-x86-64-avx2");
    copy_engine(&sandbox, "engines/Berserk-13");
    sandbox.write("stockfish.txt", "");
    sandbox.flagfall("init x.toml").ends(0);
    let file = sandbox.read("x.toml");
    assert!(
        file.contains("engines/Berserk-13")
            && file.contains("stockfish-ubuntu-x86-64-avx2")
            && !file.contains(".txt"),
        "{file}"
    );
}
