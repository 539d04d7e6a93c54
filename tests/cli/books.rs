//! Books as people have them.

use std::io::Write;

use crate::sandbox::{Sandbox, in_project};

const PGN: &str = "[Event \"x\"]\n\n1. e4 {best} e5 (1... c5 2. Nf3) 2. Nf3 $1 *\n\n\
                   [FEN \"4k3/p7/8/8/8/8/P7/4K3 b - - 0 9\"]\n\n9... a5 *\n";
const EPD: &str = "rnbqkbnr/pppp1ppp/8/4p3/4P3/5N2/PPPP1PPP/RNBQKB1R b KQkq - 1 2\n4k3/8/8/p7/8/8/P7/4K3 w - - 0 10\n";

fn as_epd(name: &str, bytes: &[u8]) -> String {
    let sandbox = Sandbox::new();
    sandbox.write(name, bytes);
    sandbox.flagfall(&format!("book convert {name} out.epd")).ends(0);
    sandbox.read("out.epd")
}

#[test]
fn every_way_of_saving_and_packing_gives_the_same_openings() {
    for (name, text) in [("b.pgn", PGN), ("B.EPD", EPD)] {
        let untidy = format!("\u{feff}\r\n{}  \r\n", text.replace('\n', " \r\n\r\n"));
        assert_eq!(as_epd(name, untidy.as_bytes()), EPD);
        assert_eq!(
            as_epd(name, &untidy.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()),
            EPD
        );

        let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        gzip.write_all(text.as_bytes()).unwrap();
        let gzip = gzip.finish().unwrap();
        assert_eq!([as_epd(&format!("{name}.gz"), &gzip), as_epd(name, &gzip)], [EPD; 2]);

        let frame = zstd::encode_all(text.as_bytes(), 1).unwrap();
        assert_eq!(as_epd(&format!("{name}.zst"), &frame.repeat(2)), EPD.repeat(2));
        let as_pzstd_writes = [b"\x50\x2a\x4d\x18\x04\0\0\0size", &frame[..]].concat();
        assert_eq!(as_epd(&format!("{name}.zst"), &as_pzstd_writes), EPD);

        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        for (member, content) in [("README.txt", "hello"), (name, text)] {
            zip.start_file(member, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(content.as_bytes()).unwrap();
        }
        assert_eq!(as_epd("book.zip", zip.finish().unwrap().get_ref()), EPD);

        let sandbox = Sandbox::new();
        sandbox.write(name, &gzip[..gzip.len() - 12]);
        sandbox.flagfall(&format!("book check {name}")).ends(2);
    }
}

#[test]
fn a_bad_entry_is_named_before_the_first_game_even_if_it_would_never_be_played() {
    for (name, text, message) in [
        (
            "b.epd",
            format!("{EPD}\nno position at all\n"),
            "b.epd, line 4: `no position at all 0 1` is not a FEN",
        ),
        (
            "b.epd",
            format!("{EPD}8/8/8/8/8/8/8/4K3 w - -\n"),
            "line 3: `8/8/8/8/8/8/8/4K3 w - - 0 1` is an illegal position",
        ),
        (
            "b.pgn",
            format!("{PGN}\n1. e4 e5\n2. Ke3 *"),
            "b.pgn, line 10: 2. Ke3 is not a legal move",
        ),
        ("b.pgn", format!("{PGN}\n1. f3 e5 2. g4 Qh4# *"), "line 9: the game is already over"),
        ("b.epd", "x".repeat(100_000), "limit of 64 KiB"),
        ("b.pgn", "(".repeat(1000), "limit of 100"),
        ("b.bin", "too short".into(), "not a Polyglot book"),
        ("b.epd", "\n# nothing\n".into(), "holds no openings"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write(name, text);
        let line = format!(
            "match --engine builtin --engine builtin --games 2 --order sequential --book {name}"
        );
        sandbox.flagfall(&line).ends(2).says(message);
        sandbox.flagfall(&format!("book check {name}")).ends(2).says(message);
        sandbox.flagfall(&format!("book convert {name} out.pgn")).ends(2);
        assert_eq!(sandbox.path("").read_dir().unwrap().count(), 1);
    }
}

#[test]
fn lines_are_cut_and_entered_where_asked() {
    let sandbox = Sandbox::new();
    sandbox.write("b.pgn", "1. a3 a6 * 1. b3 b6 2. c3 * 1. c4 *");
    let line =
        "match --engine builtin --engine builtin --depth 1 --games 4 --max-moves 4 --out out";
    sandbox
        .flagfall(&format!("{line} --book b.pgn --order sequential --start 2 --plies 2"))
        .ends(0);
    let games = sandbox.games("out");
    assert_eq!([games[0].opening(), games[2].opening()], [" 1. b3 {book} b6 ", " 1. c4 "]);
}

#[test]
fn the_shipped_books_are_sound_and_distinct() {
    for (name, size) in [("ply6.pgn", 5000), ("unbalanced.pgn", 1000), ("bench.epd", 32)] {
        let ran = Sandbox::new()
            .flagfall(&format!("book check '{}'", in_project(&format!("books/{name}"))));
        ran.ends(0).prints(&format!("{size} openings, {size} distinct positions, 0 bad"));
    }
}

#[test]
fn a_made_book_follows_from_its_seed() {
    let sandbox = Sandbox::new();
    for (name, seed) in [("a", 1), ("b", 1), ("c", 2)] {
        sandbox.flagfall(&format!("book make --engine builtin --count 3 --plies 2 --depth 2 --window -99,99 --seed {seed} --out {name}.pgn")).ends(0);
    }
    sandbox.flagfall("book check a.pgn").ends(0).prints("3 distinct");
    assert!(
        sandbox.read("a.pgn") == sandbox.read("b.pgn")
            && sandbox.read("a.pgn") != sandbox.read("c.pgn")
    );
}

#[test]
fn a_made_book_does_not_depend_on_the_number_of_engines() {
    let sandbox = Sandbox::new();
    for engines in [1, 3] {
        let line = "book make --engine builtin --count 40 --plies 5 --depth 2 --window -99,99";
        sandbox.flagfall(&format!("{line} --concurrency {engines} --out {engines}.pgn")).ends(0);
    }
    assert_eq!(sandbox.read("1.pgn"), sandbox.read("3.pgn"));
}

#[test]
fn the_large_book_has_50_000_positions_and_no_more_than_four_from_a_parent() {
    let sandbox = Sandbox::new();
    assert!(
        std::fs::metadata(in_project("books/unbalanced-large.pgn.gz")).unwrap().len() < 1_000_000
    );
    sandbox
        .flagfall("book check unbalanced-large")
        .ends(0)
        .prints("50000 openings, 50000 distinct positions, 0 bad");
    sandbox.flagfall("book convert unbalanced-large parents.epd --plies 7").ends(0);
    let (parents, mut children) = (sandbox.read("parents.epd"), std::collections::HashMap::new());
    for fen in parents.lines() {
        *children.entry(fen.rsplitn(3, ' ').last()).or_insert(0) += 1;
    }
    assert_eq!(children.values().max(), Some(&4));
}

#[test]
fn an_embedded_book_is_chosen_by_name_unless_a_file_has_that_name() {
    let sandbox = Sandbox::new();
    let openings = |name: &str| {
        let line = format!(
            "match --engine builtin --engine builtin --depth 1 --games 2 --max-moves 6 --book {name} --json"
        );
        sandbox.flagfall(&line).ends(0).json()["book"]["openings"].clone()
    };
    assert_eq!(["ply6", "unbalanced", "unbalanced-large"].map(openings), [5000, 1000, 50_000]);
    sandbox.write("unbalanced", EPD);
    sandbox.flagfall("book check unbalanced").ends(2).says("does not tell its format");
    sandbox.flagfall("book check unbalanced-huge").ends(2).says("or unbalanced-large");
}
