//! The command lines of fastchess and cutechess-cli, as the programs that drive them write them.

use std::process::Stdio;

use regex::Regex;

use crate::sandbox::{FLAGFALL, Game, Ran, Sandbox, eventually, in_project, scripted};

/// With the scripted engine as `Engines/engine`, and a book.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("Engines")).unwrap();
    let name = format!("Engines/engine{}", std::env::consts::EXE_SUFFIX);
    std::fs::hard_link(scripted(), sandbox.path(&name)).unwrap();
    std::fs::copy(in_project("books/bench.epd"), sandbox.path("book.epd")).unwrap();
    sandbox
}

/// Two engines, of which the first has these arguments.
fn fastchess(args: &str, flags: &str) -> String {
    format!(
        "fastchess -engine name=A 'args={args}' -engine name=B 'args=--seed 2' -each cmd=./engine dir=Engines nodes=1 \
         -openings file=book.epd -pgnout file=games.pgn {flags}"
    )
}

fn cutechess(args: &str, flags: &str) -> String {
    format!(
        "cutechess -engine name=A 'cmd=./engine {args}' -engine name=B cmd=./engine arg=--seed arg=2 \
         -each dir=Engines proto=uci tc=inf nodes=1 -openings file=book.epd format=epd -pgnout games.pgn {flags}"
    )
}

fn lines<'a>(ran: &'a Ran, start: &str) -> Vec<&'a str> {
    ran.stdout.lines().filter(|line| line.starts_with(start)).collect()
}

fn essences(sandbox: &Sandbox) -> Vec<String> {
    sandbox.games(".").iter().map(Game::essence).collect()
}

#[test]
fn the_same_flags_keep_each_programs_own_meaning() {
    // The position is at move 60 to fastchess, and at move 1 to cutechess-cli.
    for (line, games, plies) in [
        (fastchess("", "-rounds 3 -maxmoves 4"), 6, "8"),
        (cutechess("", "-rounds 3 -maxmoves 4"), 3, "8"),
        (fastchess("", "-games 4 -maxmoves 1"), 8, "2"),
        (fastchess("", "-rounds 1 -draw movenumber=40 movecount=1 score=9999 -maxmoves 4"), 2, "2"),
        (cutechess("", "-draw movenumber=40 movecount=1 score=9999 -maxmoves 4"), 1, "8"),
    ] {
        let sandbox = sandbox();
        sandbox.write("book.epd", "4k3/8/8/1n6/8/8/8/RN2K3 w - - 0 60\n");
        assert_eq!(lines(&sandbox.flagfall(&line).ends(0), "Finished game").len(), games, "{line}");
        assert_eq!(sandbox.games(".")[0].tag("PlyCount"), plies, "{line}");
    }
}

#[test]
fn what_is_not_supported_or_not_understood_is_refused_by_name() {
    let sandbox = sandbox();
    for (line, message) in [
        (cutechess("", "-variant atomic"), "-variant `atomic` is not supported"),
        (
            cutechess("", "").replace("proto=uci", "proto=xboard"),
            "the protocol `xboard` is not supported",
        ),
        (cutechess("", "-games 2 -games 4"), "-games is given twice"),
        (cutechess("", "").replace("nodes=1", ""), "nothing would end its searches"),
        (fastchess("", "-debug"), "fastchess has no -debug"),
        (fastchess("", "-runds 3"), "`-runds` is unknown; the nearest is `-rounds`"),
        (
            fastchess("", "-resign moovecount=3"),
            "-resign `moovecount` is unknown; the nearest is `movecount`",
        ),
        (fastchess("", "-each tc=1,8+0,03"), "write decimals with a point: 1.8+0.03"),
        (fastchess("", "-pgnout file=nowhere/games.pgn"), "cannot write nowhere"),
        (fastchess("--lc0 0.32.1", "-each option.Backend=dx12"), "no Backend `dx12`"),
        (fastchess("", "-each option.Nothing=1 -strict"), "-strict ends the run"),
    ] {
        assert_eq!(lines(&sandbox.flagfall(&line).ends(1).says(message), "Finished game"), [""; 0]);
    }
    sandbox
        .flagfall("-engine cmd=a -engine cmd=b")
        .ends(2)
        .says("`flagfall fastchess ...` or `flagfall cutechess ...`");
}

#[test]
fn an_option_that_the_engine_lacks_is_a_warning_in_the_peers_words() {
    let sandbox = sandbox();
    let ran = sandbox
        .flagfall(&fastchess("", "-each option.Nothing=1 option.Hash=0 -maxmoves 1"))
        .ends(0);
    ran.prints("Warning; A doesn't have option Nothing\n")
        .prints("Warning; Invalid value for option Hash; 0\n");
    let line =
        cutechess("", "-maxmoves 1").replace("nodes=1", "nodes=1 option.Nothing=1 option.Hash=0");
    sandbox
        .flagfall(&line)
        .ends(0)
        .says("Warning: B doesn't have option Nothing\n")
        .says("Warning: Invalid value for option Hash: 0\n");
}

#[test]
fn openbench_finds_its_results_and_comments() {
    let sandbox = sandbox();
    let program = sandbox.path(&format!("fastchess-ob{}", std::env::consts::EXE_SUFFIX));
    std::fs::hard_link(FLAGFALL, &program).unwrap();
    let run = |line: &str| Ran::from(sandbox.command_of(&program, line).output().unwrap()).ends(0);
    assert_eq!(
        Regex::new(r"\d+\.\d+\.\d+").unwrap().find(&run("--version").stdout).unwrap().as_str(),
        "1.8.2"
    );

    let ran = run(
        "-recover -variant standard -testEnv -concurrency 1 -rounds 3 -games 2 -resign movecount=3 score=400 \
         -engine dir=Engines/ cmd=./engine proto=uci tc=40/80.00+0.08 timemargin=250 option.Hash=8 'args=--fault crash --at 9' name=X-dev \
         -engine dir=Engines/ cmd=./engine proto=uci tc=inf nodes=5 name=X-base \
         -openings file=book.epd format=epd order=random start=1000 -srand 7 \
         -pgnout file=games.pgn seldepth=true nodes=true 'match_line=^info depth .*'",
    );
    let heard: Vec<&str> = ran.stdout.lines().take_while(|line| !line.is_empty()).collect();
    let finished: Vec<Vec<&str>> = heard
        .iter()
        .filter(|line| line.starts_with("Finished game"))
        .map(|line| line.split(' ').collect())
        .collect();
    assert!(ran.stdout.is_ascii() && finished.len() == 6);
    for (words, number) in finished.iter().zip(1..) {
        assert_eq!((words[2], words[3] == "(X-dev"), (&*number.to_string(), number % 2 == 1));
        assert!(["1-0", "0-1", "1/2-1/2"].contains(&words[6]));
    }
    let games = sandbox.games(".");
    assert!(
        games.iter().any(|game| game.tag("Termination") == "abandoned")
            && ran.stdout.contains("disconnects}")
    );
    let comment =
        Regex::new(r#"\{[-+]?\d+\.\d\d/6 \d\.\d{3}s, n=100000, sd=0, line="info depth 6 [^"]*"\}"#)
            .unwrap();
    assert!(comment.is_match(&games[0].movetext), "{}", games[0].movetext);
}

#[test]
fn fishtest_gets_totals_after_every_pair_a_checksum_and_one_line_for_each_fault() {
    let sandbox = sandbox();
    sandbox.write("games.pgn", "stale");
    let ran = sandbox.flagfall(
        "fastchess -testEnv -recover -repeat -games 2 -rounds 4 -ratinginterval 1 -scoreinterval 1 -autosaveinterval 0 \
         -report penta=true -pgnout file=games.pgn append=false -crc32 pgn=true -site https://example.org/tests/1 \
         -event 'Batch 1: X vs Y' -srand 18446744073709551615 -resign movecount=3 score=600 -draw movenumber=34 movecount=8 score=20 \
         -variant standard -concurrency 3 -force-concurrency -openings file=book.epd format=epd order=random plies=16 start=2 -check-mate-pvs \
         -engine name=New-1 tc=0.2+0.01 cmd=Engines/engine dir=. 'args=--fault hang --at 2' \
         -engine name=Base-2 tc=60+1 cmd=Engines/engine dir=. -each proto=uci option.Threads=1",
    ).ends(0);
    let totals: Vec<&str> =
        lines(&ran, "Games: ").iter().map(|line| line.split(',').next().unwrap()).collect();
    assert_eq!(totals, ["Games: 2", "Games: 4", "Games: 6", "Games: 8"]);
    assert_eq!(
        lines(&ran, "Ptnml(0-2): ").last(),
        Some(&"Ptnml(0-2): [4, 0, 0, 0, 0], WL/DD Ratio: -nan")
    );
    assert!(ran.stdout.rfind("Ptnml") < ran.stdout.find("Finished match"));

    let (all, faults) =
        (ran.stdout.clone() + &ran.stderr, Regex::new("disconnect|stall|on time|timeout").unwrap());
    assert_eq!(all.lines().filter(|line| faults.is_match(line)).count(), 8, "{all}");
    let mut crc = flate2::Crc::new();
    crc.update(sandbox.read("games.pgn").as_bytes());
    assert_eq!(
        lines(&ran, "File ").last().unwrap(),
        &format!("File games.pgn has CRC32: {:#x}", crc.sum())
    );
    assert_eq!(sandbox.games(".")[0].tag("Event"), "Batch 1: X vs Y");
}

#[test]
fn chess_tuning_tools_and_weather_factory_get_their_scores() {
    let sandbox = sandbox();
    let engine = |name| serde_json::json!({ "name": name, "command": "Engines/engine", "protocol": "uci", "initStrings": ["uci", "setoption name Greed value 100"] });
    sandbox.write(
        "engines.json",
        serde_json::json!([engine("engine1"), engine("engine2")]).to_string(),
    );
    let ran = sandbox.flagfall(
        "cutechess -concurrency 2 -engine conf=engine1 restart=auto timemargin=100 ponder tc=60+1 -engine conf=engine2 restart=auto tc=inf nodes=9 \
         -openings file=book.epd format=epd order=random -resign movecount=3 score=550 twosided=true -rounds 2 -games 2 -repeat -recover -debug -pgnout out.pgn",
    ).ends(0);
    assert_eq!(
        [lines(&ran, "Finished game").len(), lines(&ran, "Score of engine1 vs engine2: ").len()],
        [4, 4]
    );
    assert!(
        Regex::new(r"(?m)^\d+ >engine2\(\d\): setoption name Greed value 100$")
            .unwrap()
            .is_match(&ran.stdout)
    );

    let flags = "-resign movecount=3 score=400 -recover -concurrency 1 -each tc=60+0.6 -openings file=book.epd format=epd order=random plies=16 \
                 -repeat 2 -games 2 -rounds 2 -pgnout games.pgn -engine cmd=Engines/engine name=a proto=uci option.Greed=100 -engine cmd=Engines/engine name=b proto=uci";
    for program in
        ["fastchess -config discard=true outname=state.json -output format=cutechess", "cutechess"]
    {
        let ran = sandbox.flagfall(&format!("{program} {flags}")).ends(0);
        let heard: Vec<&str> = ran.stdout.lines().take_while(|line| !line.is_empty()).collect();
        assert!(
            heard.iter().any(|line| line.starts_with("Score of a vs b: ") && line.ends_with("] 4"))
        );
        assert!(heard.iter().any(|line| line.starts_with("Elo difference: ")));
    }
    assert_eq!(sandbox.games(".").len(), 8, "both append");
}

#[test]
fn without_recover_a_crash_ends_the_match_but_is_not_lost() {
    for line in [
        fastchess("--fault crash", "-rounds 5"),
        cutechess("--fault crash", "-games 10"),
        cutechess("--fault crash", "-games 1"),
    ] {
        let sandbox = sandbox();
        sandbox
            .flagfall(&format!("{line} --out out"))
            .ends(1)
            .prints("0-1 {White disconnects}")
            .says("`recover` is off");
        assert_eq!(sandbox.games(".").len(), 1);
        assert_eq!(sandbox.flagfall("report out --json").ends(0).json()["match"]["forfeits"][0], 1);
    }
}

#[test]
fn after_a_kill_config_json_resumes_with_each_game_once() {
    let (killed, unbroken) = (sandbox(), sandbox());
    let line = |rounds| {
        fastchess(
            "--think 1",
            &format!("-rounds {rounds} -maxmoves 20 -concurrency 4 -force-concurrency"),
        )
    };
    let mut child = killed.command(&line(30)).stdout(Stdio::null()).spawn().unwrap();
    eventually("some games", || killed.read("games.pgn").matches("[Event ").count() > 3);
    child.kill().and_then(|()| child.wait()).unwrap();
    // As if the kill had come between the journal and the PGN.
    let pgn = killed.read("games.pgn");
    killed.write("games.pgn", &pgn[..pgn.rfind("[Event ").unwrap()]);

    killed.flagfall("fastchess -config file=config.json -maxmoves 9").ends(1).says("stats=false");
    let resumed = killed
        .flagfall("fastchess -config file=config.json -rounds 40 -concurrency 1 -event Later")
        .ends(0);
    let whole = unbroken.flagfall(&line(40)).ends(0);
    assert_eq!(essences(&killed), essences(&unbroken));
    assert_eq!(lines(&resumed, "Ptnml").last(), lines(&whole, "Ptnml").last());

    killed
        .flagfall("fastchess -config file=config.json stats=false -rounds 1")
        .ends(0)
        .prints("Games: 2,");
    (0..5).for_each(|_| drop(killed.flagfall(&line(1)).ends(0)));
    assert_eq!(killed.path("config.json.runs").read_dir().unwrap().count(), 5, "old runs make way");
}

#[test]
fn a_config_file_in_fastchesss_own_form_gives_its_settings_but_not_its_totals() {
    let sandbox = sandbox();
    let engine = |name| {
        let limit = serde_json::json!({ "tc": { "time": 60000, "increment": 30, "fixed_time": 0, "moves": 0, "timemargin": 0 }, "nodes": 0, "plies": 0 });
        serde_json::json!({ "name": name, "cmd": "./engine", "dir": "Engines", "args": "", "options": [["Hash", "8"]], "limit": limit })
    };
    let config = serde_json::json!({
        "engines": [engine("A"), engine("B")], "games": 2, "rounds": 3, "output": 0,
        "maxmoves": { "move_count": 2, "enabled": true }, "draw": { "move_count": 1, "enabled": false },
        "opening": { "file": "book.epd", "format": 0, "order": 1, "plies": -1, "start": 1 },
        "stats": { "A vs B": { "wins": 1 } },
    });
    sandbox.write("theirs.json", config.to_string());
    sandbox.flagfall("fastchess -config file=theirs.json").ends(1).says("fastchess's own totals");
    sandbox
        .flagfall("fastchess -config file=theirs.json stats=false")
        .ends(0)
        .prints("Results of A vs B (60+0.03, 1t, 8MB, book.epd)")
        .prints("Games: 6,");
}

#[test]
fn the_printed_experiment_plays_the_same_games() {
    let third =
        "-engine name=C cmd=./engine -games 3 -tournament knockout -srand 4 -resultformat wide";
    for (line, is_plain) in [
        (fastchess("--greedy", "-rounds 3 -resign score=300"), true),
        (cutechess("--greedy", third), false),
    ] {
        let sandbox = sandbox();
        let file = sandbox.flagfall(&format!("{line} --print-experiment")).ends(0).stdout;
        assert_eq!(file.contains("schedule"), !is_plain);
        sandbox.write("x.toml", file);
        sandbox.run();
        sandbox.flagfall(&line).ends(0);
        assert_eq!(
            essences(&sandbox),
            sandbox.games("out").iter().map(Game::essence).collect::<Vec<_>>()
        );
    }
}

#[test]
fn an_sprt_with_no_length_runs_to_its_decision() {
    let test = "-resign movecount=1 score=300 -sprt elo0=0 elo1=150 alpha=0.05 beta=0.05";
    sandbox()
        .flagfall(&fastchess("--greedy", test))
        .ends(0)
        .prints("SPRT ([0.00, 150.00]) completed - H1 was accepted\n");
    sandbox()
        .flagfall(&cutechess("--greedy", test))
        .ends(0)
        .prints("lbound -2.94, ubound 2.94 - H1 was accepted\n");
}

#[test]
fn an_engines_own_book_moves_for_it() {
    // The initial position's key, then e2e4 with a weight of 1.
    let sandbox = sandbox();
    sandbox.write("own.bin", 0x463b_9618_1691_fc9c_031c_0001_0000_0000_u128.to_be_bytes());
    let line = cutechess("", "-games 2 -maxmoves 2")
        .replace("-openings file=book.epd format=epd", "")
        .replace("name=A", "name=A book=own.bin");
    sandbox.flagfall(&line).ends(0);
    let games = sandbox.games(".");
    assert!(
        games[0].movetext.starts_with("1. e4 {book}")
            && games.iter().map(|game| game.movetext.matches("{book}").count()).eq([1, 0])
    );
}

#[test]
fn engines_json_reads_the_same_however_it_was_saved_or_names_the_cause() {
    let sandbox = sandbox();
    let clean = "[\n{\"name\": \"Läufer\", \"command\": \"Engines/engine\", \"protocol\": \"uci\",\n\"options\": [{\"name\": \"Greed\", \"value\": 7}]}\n]\n";
    let line = "cutechess -engine conf=Läufer -engine conf=Läufer -each depth=1 -srand 1 --print-experiment";
    sandbox.write("engines.json", clean);
    let expected = sandbox.flagfall(line).ends(0).prints("Greed = \"7\"").stdout;
    let notepad = format!(
        "\u{feff}{}",
        clean.replace('\n', " \r\n\r\n").replace('7', "7.0").replace("uci", "UCI")
    );
    for bytes in
        [notepad.clone().into_bytes(), notepad.encode_utf16().flat_map(u16::to_le_bytes).collect()]
    {
        sandbox.write("engines.json", bytes);
        assert_eq!(sandbox.flagfall(line).ends(0).stdout, expected);
    }
    for (from, to, cause) in [
        ("Engines/engine", r"C:\Engines\lc0.exe", "a backslash starts an escape"),
        ("Engines/engine", r"C:\new\best", "a backslash starts an escape"),
        ("\"uci\"", "“uci”", "typographic quotes"),
        ("7", "1,8", "write decimals with a point"),
        ("options", "Options", "the nearest is `options`"),
    ] {
        sandbox.write("engines.json", clean.replace(from, to));
        sandbox.flagfall(line).ends(1).says(cause);
    }
}
