//! Rating a million games, and a smaller file side by side with any `ordo` on `PATH`.
//!
//! Run with `cargo bench --bench rating`. Linux only. The games are synthetic.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod cost;

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use cost::{Cost, finish};
use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};

/// 40 plies with a comment on each. The bits of `game` choose the knights, so no two games are alike.
fn knight_moves(game: u32) -> String {
    let full_move = |index: u32| {
        let choose = |bit: u32| (game >> (index / 2 * 2 + bit) & 1) as usize;
        let (white, black) = match index % 2 {
            0 => (["Nf3", "Nc3"][choose(0)], ["Nf6", "Nc6"][choose(1)]),
            _ => (["Ng1", "Nb1"][choose(0)], ["Ng8", "Nb8"][choose(1)]),
        };
        format!("{}. {white} {{+0.31/14 0.25s}} {black} {{-0.28/15 0.31s}}\n", index + 1)
    };
    (0..20).map(full_move).collect()
}

fn write_games(path: &Path, games: u32, players: u32) -> u64 {
    let (mut file, mut dice) =
        (BufWriter::new(File::create(path).unwrap()), ChaCha8Rng::seed_from_u64(1));
    for game in 0..games {
        let moves = knight_moves(game);
        let white = dice.random_range(0..players);
        let black = (white + dice.random_range(1..players)) % players;
        let luck = dice.random::<f64>()
            + 0.03
            + 0.2 * (f64::from(white) - f64::from(black)) / f64::from(players);
        let result = ["0-1", "1/2-1/2", "1-0"][usize::from(luck > 0.25) + usize::from(luck > 0.75)];
        write!(file, "[White \"p{white}\"]\n[Black \"p{black}\"]\n[Result \"{result}\"]\n\n{moves}{result}\n\n").unwrap();
    }
    file.into_inner().unwrap().metadata().unwrap().len() / 1_000_000
}

fn show(label: &str, command: &mut Command) {
    let Cost { seconds, peak_mb, .. } = finish(command.stdout(Stdio::null()).spawn().unwrap());
    println!("  {label}: {seconds:.2} s, {peak_mb:.1} MB");
}

fn main() {
    let folder = tempfile::tempdir().unwrap();
    let pgn = folder.path().join("games.pgn");
    for (games, players) in
        [(1000, 100), (10_000, 1000), (30_000, 3000), (1_000_000, 20), (100_000, 20)]
    {
        println!(
            "{games} games among {players} players, {} MB:",
            write_games(&pgn, games, players)
        );
        show(
            "flagfall report",
            Command::new(env!("CARGO_BIN_EXE_flagfall")).arg("report").arg(&pgn),
        );
    }
    match which::which("ordo") {
        Ok(ordo) => show(
            "ordo -s 1000",
            Command::new(ordo).args("-Q -a 0 -A p0 -W -D -s 1000 -J -p".split(' ')).arg(&pgn),
        ),
        Err(_) => println!("  ordo is not on PATH"),
    }
}
