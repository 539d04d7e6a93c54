//! Whether configurations compute the same. The scripted Lc0 has an invented network with planted faults.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_warns, engine};

/// A scripted Lc0 with these backend-opts.
fn lc0(name: &str, opts: &str) -> String {
    format!("{}backend = 'eigen'\nbackend_opts = '{opts}'\n", engine(name, "--lc0 0.32.1"))
}

fn first(summary: &Value) -> &Value {
    &summary["agreement"]["engines"][0]
}

fn pair(opts: &str, rest: &str) -> Sandbox {
    Sandbox::with(&format!("seed = 1\n{}{}{rest}", lc0("new", opts), lc0("old", "delay=1")))
}

#[test]
fn a_sound_backend_is_same_and_rounding_is_close() {
    for (opts, verdict, gap) in [("delay=0", "same", 0.0), ("flaw=rounding", "close", 0.002)] {
        let summary = pair(opts, "").flagfall("agree x.toml --require-pass --json").ends(0).json();
        let found = first(&summary);
        assert_eq!(
            [&found["verdict"], &found["value_max"], &found["positions"]],
            [&json!(verdict), &json!(gap), &json!(200)]
        );
        assert!(found["batched"].as_u64() > Some(2000));
    }
}

#[test]
fn each_planted_fault_is_found_and_laid_at_the_right_door() {
    for flaw in ["batch", "black", "history", "nan"] {
        let sandbox = pair(&format!("flaw={flaw}"), "");
        let summary =
            sandbox.flagfall("agree x.toml --positions 40 --require-pass --json").ends(3).json();
        let found = first(&summary);
        assert_eq!(found["verdict"], "different", "{flaw}");
        assert_eq!(
            found["arbiter"],
            json!({ "backend": "blas", "engine_is_wrong": true, "reference_is_wrong": false }),
            "{flaw}"
        );
        assert_eq!(found["not_numbers"].as_u64() > Some(0), flaw == "nan");
    }
    let wrong_baseline = pair("flaw=black", "");
    wrong_baseline
        .flagfall("agree x.toml --positions 8 --baseline new")
        .ends(0)
        .prints("new is the one that is wrong");
}

#[test]
fn the_worst_positions_commands_show_the_fault_again() {
    let sandbox = pair("flaw=batch", "");
    let summary = sandbox.flagfall("agree x.toml --positions 8 --json").ends(0).json();
    let worst = &first(&summary)["worst"];
    let commands = worst["commands"].as_array().unwrap().iter().map(|line| line.as_str().unwrap());
    let typed = commands
        .fold("setoption name BackendOptions value flaw=batch".to_owned(), |all, line| {
            all + "\n" + line
        });
    sandbox.write("typed", typed + "\n");
    let mut pasted = sandbox.command_of(&crate::sandbox::scripted(), "--lc0 0.32.1");
    let said =
        pasted.stdin(std::fs::File::open(sandbox.path("typed")).unwrap()).output().unwrap().stdout;
    let words: Vec<&str> = worst["figure"].as_str().unwrap().split(' ').collect();
    let ["V", "of", played, "is", value, ..] = words[..] else { panic!("{worst}") };
    assert!(
        String::from_utf8(said)
            .unwrap()
            .lines()
            .any(|line| line.contains(played) && line.contains(value))
    );
}

#[test]
fn a_bench_compares_unasked_and_every_format_has_the_verdict() {
    let sandbox = pair("flaw=always", "[bench]");
    let summary = sandbox.run();
    assert_warns(&summary, "a gain in speed means nothing");
    assert_eq!(
        [&summary["bench"]["engines"][0]["verdict"], &first(&summary)["verdict"]],
        ["faster", "different"]
    );
    for format in ["text", "markdown", "bbcode", "html", "csv"] {
        sandbox.flagfall(&format!("report out --format {format}")).ends(0).prints("different");
    }
    sandbox.flagfall("bench x.toml --require-pass").ends(3);
    sandbox.flagfall("agree x.toml --positions 4 --out alone").ends(0);
    sandbox.flagfall("report alone --format csv").ends(0).prints("\nnew,old,different,4,4,");
    assert_eq!(
        sandbox.flagfall("bench x.toml --no-agreement --json").ends(0).json().get("agreement"),
        None
    );
}

#[test]
fn options_that_change_the_outputs_by_design_are_made_equal_and_named() {
    let file = lc0("a", "delay=0") + "options.PolicyTemperature = 2.2\n" + &lc0("b", "delay=1");
    let sandbox = Sandbox::with(&file);
    sandbox
        .full_report("agree x.toml --positions 4", 0)
        .prints("Made equal for this: PolicyTemperature");
    assert!(sandbox.heard("a").contains(&"setoption name PolicyTemperature value 1.0".into()));
}

#[test]
fn a_run_cut_between_comparisons_repeats_none() {
    let engines = lc0("a", "flaw=rounding") + &lc0("b", "flaw=nan") + &lc0("c", "delay=1");
    let sandbox =
        Sandbox::with(&format!("seed = 1\n{engines}[agreement]\npositions = 20\n[bench]"));
    let (whole, journal) = (sandbox.run(), sandbox.read("out/journal.jsonl"));
    for (cut, _) in journal.match_indices("{\"agreement\"") {
        sandbox.write("out/journal.jsonl", &journal[..cut + 20]);
        let resumed = sandbox.flagfall("resume out --json").ends(0).json();
        assert_eq!(
            (&resumed["agreement"], sandbox.recorded("agreement")),
            (&whole["agreement"], 2)
        );
    }
}

#[test]
fn a_tune_never_picks_a_faster_configuration_that_is_wrong() {
    let space = "[tune.space]\nbackend_opts = ['delay=0,flaw=batch', 'delay=1', 'delay=3']";
    let sandbox = Sandbox::with(&format!("seed = 1\n{}{space}", lc0("a", "delay=3")));
    let tune = &sandbox.run()["tune"];
    assert_eq!(tune["best"]["backend_opts"], json!({ "delay": 1 }));
    assert!(tune["rejected"][0]["reason"].as_str().unwrap().contains("is the one that is wrong"));
    assert!(!sandbox.read("out/lc0.config").contains("flaw"));
}

#[test]
fn other_engines_are_compared_by_their_trees() {
    let line = "agree --each builtin --engine backend=mailbox --engine backend=bitboard --positions 20 --depth 3 --json";
    assert_eq!(first(&Sandbox::new().flagfall(line).ends(0).json())["verdict"], "same");
    for (args, figure) in
        [("--nodes 9", "9 nodes against 100000"), ("--seed 1", "the best move is")]
    {
        Sandbox::with(&(engine("a", args) + &engine("b", "")))
            .full_report("agree x.toml --require-pass", 3)
            .prints(figure);
    }
}

#[test]
fn a_match_of_equal_trees_is_played_but_warned_of_before_its_first_game() {
    let alike = Sandbox::with(&(engine("a", "--nps 200000") + &engine("b", "")));
    for (limit, advice) in
        [("--tc 60", "`flagfall bench` settles that"), ("--nodes 5", "can show nothing")]
    {
        let ran = alike
            .flagfall(&format!("match x.toml {limit} --games 2 --max-moves 5 --json"))
            .ends(0)
            .says(advice);
        assert_eq!(ran.json()["match"]["games"], 2);
    }
    let unlike = Sandbox::with(&(engine("a", "--seed 1") + &engine("b", "")));
    let ran = unlike.flagfall("match x.toml --tc 60 --games 2 --max-moves 5 --json").ends(0);
    assert_eq!((ran.json().get("agreement"), ran.stderr.contains("same trees")), (None, false));
}

#[test]
fn an_engine_that_hangs_in_the_unasked_check_ends_it_with_a_warning() {
    let sandbox = Sandbox::with(&(engine("a", "--fault hang-after-depth") + &engine("b", "")));
    let ran = sandbox.flagfall("match x.toml --tc 60 --games 2 --max-moves 5 --json").ends(0);
    assert_warns(&ran.json(), "given up, since a gave no answer in time");
}
