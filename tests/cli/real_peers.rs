//! Each dialect against its original, on the command lines of `peers.rs`. Debian has neither peer,
//! so `.ci/run` leaves these out. With both and Stockfish on `PATH`:
//!
//! ```sh
//! cargo test --test cli -- --ignored real_peers::
//! ```
//!
//! With `UPDATE_SNAPSHOTS=1` that also records the peers anew.

use crate::peers::{Outcome, Peer, cutechess, fastchess};
use crate::sandbox::FLAGFALL;
use crate::snapshot::assert_snapshot;

fn compare_with_stockfish(peer: &Peer) {
    let stockfish = which::which("stockfish").unwrap();
    let engines =
        [700, 300, 450, 200, 100].map(|nodes| format!("cmd={} nodes={nodes}", stockfish.display()));
    for line in peer.command_lines(&engines) {
        let theirs = Outcome::of(peer.program, &line);
        let ours = Outcome::of(FLAGFALL, &format!("{} {line}", peer.dialect));
        assert_eq!(ours.lines, theirs.lines, "{line}");
        assert!(ours.games == theirs.games, "{line}");
    }
}

fn compare_with_recordings(peer: &Peer) {
    for (fixture, line) in peer.recordings() {
        assert_snapshot(&fixture, &Outcome::of(peer.program, &line).recording(&line));
    }
}

#[test]
#[ignore = "needs fastchess and stockfish"]
fn the_fastchess_dialect_plays_and_prints_as_fastchess_does() {
    compare_with_stockfish(&fastchess());
}

#[test]
#[ignore = "needs cutechess-cli and stockfish"]
fn the_cutechess_dialect_plays_and_prints_as_cutechess_does() {
    compare_with_stockfish(&cutechess());
}

#[test]
#[ignore = "needs fastchess"]
fn fastchess_does_as_recorded() {
    compare_with_recordings(&fastchess());
}

#[test]
#[ignore = "needs cutechess-cli"]
fn cutechess_does_as_recorded() {
    compare_with_recordings(&cutechess());
}
