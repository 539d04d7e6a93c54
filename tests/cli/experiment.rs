//! Experiment files and flags. Wrong input gives one message with the cause and the fix, exit
//! status 2, and no run.

use serde_json::Value;

use crate::sandbox::{Sandbox, copy_engine, engine};

#[track_caller]
fn refused(sandbox: &Sandbox, line: &str, message: &str) {
    let ran = sandbox.flagfall(line).ends(2).says(message);
    assert_eq!(ran.stderr.matches("error:").count(), 1, "{}", ran.stderr);
    assert_eq!(ran.stdout, "");
    assert!(!sandbox.path("runs").exists());
}

#[test]
fn a_bad_flag_or_a_missing_file_is_named() {
    refused(
        &Sandbox::new(),
        "match --engine cmd=lc0 backend=blas",
        "put them in quotes: --engine \"cmd=lc0 backend=blas\"",
    );
    let sandbox = Sandbox::new();
    let two = "--engine builtin --engine builtin";
    for (line, message) in [
        ("run nowhere.toml".into(), "cannot read nowhere.toml"),
        ("match".into(), "there are no engines"),
        (
            "match --engine cmd=no-such-engine --engine builtin".into(),
            "cannot find the program `no-such-engine`",
        ),
        (format!("match {two} --tc 1,8+0,03"), "1.8+0.03"),
        (format!("match {two} --sprt 3"), "such as 0,3"),
        (format!("match {two} --concurency 2"), "--concurrency"),
        (format!("match {two} --concurrency 5000"), "limit of 1024"),
        (format!("match {two} --book none.epd"), "cannot open the book"),
        (format!("match {two} --syzygy ."), "holds no Syzygy tables"),
        (format!("match {two} --require-pass"), "needs an SPRT"),
        (format!("bench {two} --margin 5"), "write 0.01 for 1%"),
        (
            format!("bench {two} --each backend_opts.speed=9"),
            "its only backend-opt is `pawn_cache`",
        ),
        ("stats --results 1 2 3 4".into(), "3 counts"),
        ("stats --results 1 -2 3".into(), "a count is a whole number"),
        ("stats --results 1 2 3 --elo1 nan".into(), "must lie within"),
        ("resume .".into(), "name the folder of a run"),
    ] {
        refused(&sandbox, &line, message);
    }
}

#[test]
fn a_wrong_option_names_the_engine_and_the_nearest_choice_before_any_search() {
    for (option, message) in [
        ("Treads = 2", "engine `b`: Scripted 1.0 has no option `Treads`; the nearest is `Threads`"),
        ("Threads = 99", "the nearest is 8"),
        ("Style = 'risk'", "the nearest is `Risky`"),
    ] {
        let sandbox = Sandbox::with(&format!(
            "{}{}options = {{ {option} }}",
            engine("a", ""),
            engine("b", "")
        ));
        refused(&sandbox, "match x.toml", message);
        refused(&sandbox, "bench x.toml", message);
        assert!(!sandbox.heard("a").iter().any(|line| line.starts_with("go")));
    }
}

#[test]
fn a_program_that_is_no_engine_is_shown_with_its_last_words() {
    let silent = Sandbox::with(&format!(
        "{}{}start_timeout = 0.3",
        engine("a", ""),
        engine("b", "--start 90000")
    ));
    refused(&silent, "match x.toml", "raise `start_timeout`");
    let crashing =
        Sandbox::with(&format!("{}{}", engine("a", ""), engine("b", "--fault crash --at 1")));
    refused(&crashing, "match x.toml", "| last words");
    let slow = Sandbox::with(&format!(
        "{}{}load_timeout = 0.3",
        engine("a", ""),
        engine("b", "--load 90000")
    ));
    refused(&slow, "match x.toml", "raise `load_timeout`");
}

#[test]
fn nothing_of_the_users_is_overwritten() {
    let sandbox = Sandbox::with("precious");
    refused(&sandbox, "demo --out .", "never overwritten");
    refused(&sandbox, "init x.toml", "exists already");
    assert_eq!(sandbox.read("x.toml"), "precious");

    for _ in 0..2 {
        sandbox
            .flagfall("match --engine builtin --engine builtin --depth 1 --games 2 --title T")
            .ends(0);
    }
    assert_eq!(sandbox.path("runs").read_dir().unwrap().count(), 2);
}

#[test]
fn an_experiment_file_reads_the_same_however_it_was_saved() {
    let clean = "title = 'Größe'\n[[engine]]\ncmd = 'builtin'\n[bench]\nrounds = 1\ndepth = 1\n";
    let windows = format!("\u{feff}{}", clean.replace('\n', " \r\n\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.into_bytes(), utf16] {
        let sandbox = Sandbox::new();
        sandbox.write("x.toml", bytes);
        assert_eq!(sandbox.run()["title"], "Größe");
    }
    let pasted = Sandbox::with(r#"engine = [{ cmd = '"C:\Program Files\lc0.exe"' }]"#);
    refused(&pasted, "bench x.toml", "remove the double quotes");
    let latin1 = Sandbox::new();
    latin1.write("x.toml", b"title = 'Gr\xf6\xdfe'");
    refused(&latin1, "run x.toml", "save it as UTF-8");
}

#[test]
fn a_limit_on_the_command_line_wins_and_starts_no_stage_of_its_own() {
    let sandbox = Sandbox::with(
        "each = { cmd = 'builtin', nodes = 50 }\nengine = [{}, {}]\n[bench]\nrounds = 1",
    );
    let summary = sandbox.flagfall("run x.toml --depth 1 --json").ends(0).json();
    assert!(summary["match"].is_null() && summary["bench"]["work"] == "`bench` to depth 1");
    crate::sandbox::assert_warns(&summary, "its own limits are for games");
    sandbox.full_report("match x.toml --depth 1 --games 2", 0).prints("Time control : depth 1");

    sandbox.flagfall("bench x.toml --method backendbench --out out").ends(2).says("only Lc0");
    assert!(!sandbox.path("out").exists(), "the mended command may use the same folder");
}

#[test]
fn default_names_and_titles_say_what_differs() {
    let sandbox = Sandbox::new();
    copy_engine(&sandbox, "v31/bin/sf");
    copy_engine(&sandbox, "v32/bin/sf");
    let play = |engines: &str| {
        sandbox
            .flagfall(&format!(
                "match {engines} --nodes 9 --games 2 --max-moves 6 --no-agreement --json"
            ))
            .ends(0)
            .json()["title"]
            .clone()
    };
    assert_eq!(play("--engine v31/bin/sf --engine v32/bin/sf"), "v31/sf against v32/sf");
    assert_eq!(
        play("--each v31/bin/sf --engine nodes=5 --engine nodes=7 --engine option.Greed=1"),
        Value::from("sf 5 nodes, sf 7 nodes and sf Greed=1")
    );
}

#[test]
fn a_hint_is_close_or_a_synonym_or_absent() {
    let sandbox = Sandbox::new();
    let check = |keys: &str| sandbox.flagfall(&format!("check --engine 'builtin {keys}'")).ends(2);
    check("weights=x").says("write `options.WeightsFile`");
    check("bakend=x").says("the nearest is `backend`");
    for keys in ["colour=x", "option.Zebra=1"] {
        assert!(!check(keys).stderr.contains("nearest"));
    }
    sandbox.flagfall("match -engine cmd=a -engine cmd=b").ends(2).says("`flagfall fastchess ...`");
}

#[test]
fn the_help_lists_every_key_of_an_engine() {
    let sandbox = Sandbox::new();
    let refusal = sandbox.flagfall("check --engine zzzzzz=1").ends(2).stderr;
    let keys = refusal
        .split("choose from ")
        .nth(1)
        .unwrap()
        .lines()
        .next()
        .unwrap()
        .replace(" and ", ", ");
    let help = sandbox.flagfall("match --help").ends(0).stdout;
    assert!(keys.split(", ").count() > 25);
    for key in keys.split(", ") {
        assert!(help.contains(key.trim_end_matches('s')), "{key}");
    }
}

#[test]
fn what_cannot_work_is_refused_before_anything_is_recorded() {
    let two = engine("a", "") + &engine("b", "");
    for (file, message) in [
        (
            engine("a", "--fault ignore-nodes") + &engine("b", "") + "[match]\nnodes = 500",
            "it ignores `go nodes`",
        ),
        (format!("{two}[bench]\npositions = 9999999"), "`positions` is over the limit"),
        (format!("{two}[bench]\npositions = 99"), "has only 32 positions"),
        (format!("{two}[match]\ncores = [9999999]"), "CPU 9999999"),
        (
            engine("a", "--nps 2000000000000000") + "[bench]",
            "2e15 nodes per second, which cannot be true",
        ),
    ] {
        let sandbox = Sandbox::with(&file);
        sandbox.flagfall("run x.toml --out out").ends(2).says(message);
        assert!(!sandbox.path("out").exists());
    }
}
