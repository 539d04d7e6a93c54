//! Tuning. The scripted engine's speeds are invented, so the right answers are known.

use serde_json::json;

use crate::sandbox::{Sandbox, assert_warns, engine};

fn lc0(keys: &str) -> Sandbox {
    Sandbox::with(&format!("seed = 1\n{}{keys}", engine("a", "--lc0 0.32.1")))
}

const SWEEP: &str = "backend = 'random'\nbackend_opts.delay = 4\n[tune.space]\nbackend = ['random', 'eigen', 'dx12']
                     backend_opts.delay = { min = 0, max = 3, step = 3 }
                     backend_opts.res_block_fusing = { values = ['unset', true], backends = ['eigen'] }\n";

#[test]
fn the_winner_is_confirmed_afresh_and_what_lc0_rejects_is_skipped() {
    let sandbox = lc0(&format!("{SWEEP}[match]\ngames = 2\nnodes = 1\nmax_moves = 5"));
    let summary = sandbox.run();
    let tune = &summary["tune"];
    assert_eq!(tune["best"]["backend_opts"], json!({ "delay": 0 }));
    assert_eq!([&tune["adopt"], &tune["exhaustive"]], [true, true]);
    assert!(
        (tune["speedup"].as_f64().unwrap() - 4.0).abs() < 1e-9,
        "against the untuned delay of 4"
    );
    assert_eq!(summary["match"]["engines"], json!(["a tuned", "a"]));

    let rejected = tune["rejected"].to_string();
    assert_eq!(tune["rejected"].as_array().unwrap().len(), 4);
    assert!(
        rejected.contains("no Backend `dx12`") && rejected.contains("Unknown boolean option"),
        "{rejected}"
    );
    let effect = tune["effects"]
        .as_array()
        .unwrap()
        .iter()
        .find(|e| e["to"] == "delay=3" && e["backend"] == "eigen")
        .unwrap();
    assert!((effect["gain"].as_f64().unwrap() + 0.75).abs() < 1e-9);

    assert!(sandbox.read("out/lc0.config").contains("--backend-opts=delay=0\n"));
    assert!(sandbox.read("out/best.txt").contains("setoption name BackendOptions value delay=0\n"));
    assert_eq!(
        sandbox.flagfall("run out/best.toml --json").ends(0).json()["bench"]["engines"][0]["nps"],
        10_000
    );
}

#[test]
fn without_a_gain_the_present_settings_are_kept() {
    let sandbox = lc0("");
    sandbox
        .flagfall("tune x.toml --vary options.MinibatchSize=32..128*2")
        .ends(0)
        .prints("Keep the present settings: the winner");
    sandbox
        .flagfall("tune x.toml --vary backend_opts.delay=unset,2")
        .ends(0)
        .prints("they were the best");
}

#[test]
fn a_tune_fails_only_when_nothing_works() {
    let sandbox = lc0("");
    sandbox
        .flagfall("tune x.toml --vary backend=dx12,cuda --out out")
        .ends(1)
        .says("no configuration works");
    sandbox.flagfall("report out").ends(0).prints("Rejected");
    lc0("").flagfall("tune x.toml --vary bakend=a").ends(2).says("the nearest is `backend`");
    lc0("")
        .flagfall("tune x.toml --vary backend_opts.children.gpu=0,1")
        .ends(2)
        .says("no unnamed sub-dictionary");
}

#[test]
fn a_dry_run_lists_each_distinct_configuration_once() {
    let sandbox = lc0(SWEEP);
    sandbox
        .flagfall("tune x.toml --dry-run")
        .ends(0)
        .prints("8 configurations")
        .prints("Estimated time");
    assert!(!sandbox.path("runs").exists());
}

#[test]
fn a_large_space_is_searched_in_stages_by_a_method_that_carries_its_options() {
    let sandbox = Sandbox::with(&format!("{}options.Slowdown = 50", engine("a", "")));
    let line = "tune x.toml --vary options.Slowdown=3..99 --vary options.Style=Solid,Risky --positions 1 --json";
    let summary = sandbox.flagfall(line).ends(0).json();
    assert_eq!(
        [&summary["tune"]["best"]["options"]["Slowdown"], &summary["bench"]["method"]],
        [&json!(3), &json!("uci")]
    );
    assert_warns(&summary, "not everything was tried");
}

#[test]
fn a_spent_budget_ends_the_search() {
    let summary = lc0(SWEEP)
        .flagfall("tune x.toml --vary backend_opts.delay=0..3 --budget 1ms --json")
        .json();
    assert!(summary["tune"]["runs"].as_u64() < Some(2));
    assert_warns(&summary, "time budget ended the search");
}

fn by_games(space: &str) -> Sandbox {
    let keys = "[match]\nnodes = 1\nmax_moves = 40\nconcurrency = 2\nresign = { movecount = 1, score = 500 }\ngames = 40";
    Sandbox::with(&format!(
        "seed = 1\n{}{keys}\n[tune]\nobjective = 'strength'\ngames = 240\n[tune.space]\n{space}",
        engine("a", "")
    ))
}

#[test]
fn words_race_by_games_and_fresh_games_confirm_the_winner() {
    let summary =
        by_games("options.Style = ['Solid', 'Risky', 'Odd', 'Brittle']\noptions.Hash = [1, 2]")
            .run();
    assert_eq!(
        [&summary["tune"]["best"]["options"]["Style"], &summary["tune"]["adopt"]],
        [&json!("Risky"), &json!(true)]
    );
    assert_eq!(summary["tune"]["rejected"].as_array().unwrap().len(), 4);
    assert!(summary["tune"]["rejected"].to_string().contains("in a game it ended with"));
}

#[test]
fn spsa_climbs_without_restarting_the_engines() {
    let sandbox = by_games("options.Greed = { min = 0, max = 100, c_end = 20, r_end = 0.05 }");
    let summary = sandbox.run();
    let climb = &summary["tune"]["spsa"][0];
    assert!(climb["start"] == 0.0 && climb["value"].as_f64() > Some(50.0), "{climb}");
    assert_eq!(summary["tune"]["adopt"], true);
    assert!(sandbox.heard("a").iter().filter(|line| line.starts_with("started")).count() < 30);
}

#[test]
fn a_tune_cut_anywhere_repeats_only_what_was_in_flight() {
    for sandbox in [
        lc0(SWEEP),
        by_games("options.Style = ['Solid', 'Risky']\noptions.Greed = { min = 0, max = 100 }"),
    ] {
        let whole = sandbox.run();
        let journal = sandbox.read("out/journal.jsonl");
        let steps: Vec<usize> =
            journal.match_indices("{\"tune\"").map(|(place, _)| place).collect();
        for cut in [steps[steps.len() / 3], steps[steps.len() - 2]] {
            sandbox.write("out/journal.jsonl", &journal[..cut + 9]);
            let resumed = sandbox.flagfall("resume out --json").ends(0).json();
            assert_eq!(resumed["tune"]["runs"], whole["tune"]["runs"]);
            assert!(sandbox.read("out/journal.jsonl").starts_with(&journal[..cut]));
        }
    }
}

#[test]
fn a_list_of_parameters_is_tuned_and_written_back_in_its_own_form() {
    for (list, before, after) in [
        (
            "Scripted 1.0 by nobody\r\nGreed, int, 0.0, 0.0, 100.0, 20.0, 0.05\r\n",
            "Greed, int, ",
            ", 0, 100, 20, 0.05\n",
        ),
        ("\u{feff}Greed,0,0,100,20,0.0500", "Greed,", ",0,100,20,0.05\n"),
    ] {
        let sandbox = by_games("");
        sandbox.write("list.txt", list);
        let summary =
            sandbox.flagfall("tune x.toml --params list.txt --out out --json").ends(0).json();
        let value = summary["tune"]["spsa"][0]["value"].as_f64().unwrap().round();
        assert!(value > 50.0);
        assert_eq!(sandbox.read("out/params.txt"), format!("{before}{value}{after}"));
        sandbox.flagfall("tune x.toml --params out/params.txt --dry-run").ends(0);
    }
}

#[test]
fn a_list_that_cannot_be_read_one_way_is_refused_with_its_line() {
    for (list, message) in [
        ("Greed, int, 0, 0, 100, 20, 0,05", "line 1"),
        ("Greed;0;0;100;20;0.05", "put commas between them"),
        ("Greed,0,0,100,20,0.05\nGreed,1,0,100,20,0.05", "listed twice"),
        ("Greed,0,0,100,20,0.05\ngreed,1,0,100,20,0.05", "listed twice"),
        ("Gred,0,0,100,20,0.05", "the nearest is `Greed`"),
        ("\n", "holds no parameter"),
    ] {
        let sandbox = by_games("");
        sandbox.write("list.txt", list);
        sandbox.flagfall("tune x.toml --params list.txt").ends(2).says(message);
        assert!(!sandbox.path("runs").exists());
    }
}

#[test]
fn the_default_steps_fit_the_games_and_an_idle_parameter_is_named() {
    let sandbox = by_games(
        "options.Greed = { min = 0, max = 100 }\noptions.Slowdown = { min = 0, max = 90, start = 45 }",
    );
    let [greed, idle] = [0, 1].map({
        let summary = sandbox.run();
        move |index| summary["tune"]["spsa"][index].clone()
    });
    assert!((greed["c_end"].as_f64().unwrap() - 20.0 * 0.12f64.powf(-1.0 / 6.0)).abs() < 1e-9);
    assert_eq!([&greed["has_effect"], &idle["has_effect"]], [true, false]);
    assert!(sandbox.read("out/report.txt").contains("no measurable effect"));
}

#[test]
fn a_range_with_a_step_is_raced_for_strength_too() {
    let sandbox = Sandbox::with(&engine("a", ""));
    let plan = sandbox
        .flagfall("tune x.toml --objective strength --vary options.Hash=16..64+16 --dry-run --json")
        .ends(0)
        .json();
    assert_eq!(plan["dry_run"]["stages"], json!([["Hash=16", "Hash=32", "Hash=48", "Hash=64"]]));
}

#[test]
fn a_dry_run_puts_each_configuration_to_the_engine() {
    let tune = |flags: &str| {
        Sandbox::new().flagfall(&format!("tune --engine builtin --depth 1 --dry-run {flags}"))
    };
    tune("--vary backend=nonsense").ends(2).says("no Backend `nonsense`");
    tune("--vary backend=nonsense,mailbox").ends(0).says("will reject backend=nonsense");
    tune("--objective strength --vary options.Hsah=1..9").ends(2).says("the nearest is `Hash`");
}

#[test]
fn auto_finds_the_backends_and_ends_with_an_answer() {
    let sandbox = Sandbox::with(&engine("a", "--lc0 0.32.1 --slow-first"));
    let ran = sandbox
        .flagfall("tune x.toml --auto --out out")
        .ends(0)
        .says("eigen loads, at about 10000 NPS")
        .says("MinibatchSize: unset, 8, 16, 32");
    assert!(!ran.stderr.contains("Trying random"));
    ran.prints("Keep the present settings");
    sandbox.flagfall("tune --auto --engine builtin").ends(2).says("only Lc0");
}

#[test]
fn a_held_parameter_keeps_its_value_in_every_game() {
    for held in ["Slowdown, int, 3, 1, 6, 0, 0.002", "Slowdown, int, 3, 3, 3, 0.5, 0.002"] {
        let sandbox = by_games("");
        sandbox.write("list.txt", format!("Greed, int, 0, 0, 100, 20, 0.05\n{held}\n"));
        sandbox
            .flagfall("tune x.toml --params list.txt --tune-games 20 --games 2 --out out")
            .ends(0);
        assert!(sandbox.read("out/params.txt").ends_with(&format!("{held}\n")));
        let heard = sandbox.heard("a");
        let sent = Vec::from_iter(heard.iter().filter(|line| line.contains("Slowdown")));
        assert!(!sent.is_empty() && sent.iter().all(|line| line.ends_with("value 3")), "{sent:?}");
    }
}

#[test]
fn a_start_that_is_not_the_engines_own_value_draws_a_warning() {
    by_games("options.Greed = { min = 10, max = 90 }")
        .flagfall("tune x.toml --dry-run")
        .ends(0)
        .says("give a `start` for: Greed");
}

#[test]
fn a_comma_within_brackets_or_quotes_belongs_to_its_value() {
    let sandbox = lc0("backend = 'eigen'");
    let tune = |values: &str| {
        sandbox.flagfall(&format!(
            "tune x.toml --dry-run --json --vary 'options.TimeManager={values}'"
        ))
    };
    let plan = tune("legacy(a=1,b=2), \"x=1,y=2\"").ends(0).json();
    assert_eq!(
        plan["dry_run"]["stages"],
        json!([["TimeManager=legacy(a=1,b=2)", "TimeManager=x=1,y=2"]])
    );
    tune("legacy(a=1,b=2").ends(2).says("is not closed");
}

#[test]
fn a_dry_run_finds_that_lc0_lacks_an_option() {
    lc0("")
        .flagfall("tune x.toml --dry-run --vary options.minibatch-size=8,16")
        .ends(2)
        .says("no option `minibatch-size`");
}

#[test]
fn a_budget_that_ends_in_any_step_leads_to_no_refused_measurement() {
    let sandbox = lc0(SWEEP);
    sandbox.run();
    let journal = sandbox.read("out/journal.jsonl");
    assert!(journal.contains("{\"compared\""));
    for milliseconds in [1, 30, 100, 300, 1000] {
        let ran = sandbox.flagfall(&format!("tune x.toml --budget {milliseconds}ms"));
        assert!(!ran.stderr.contains("was refused"), "{}", ran.stderr);
    }
}

#[test]
fn auto_starts_from_lc0s_own_file_and_tries_a_backend_that_it_has_never_heard_of() {
    let sandbox = Sandbox::with(&engine("a", "--lc0 0.32.1 --backend hip-fp16 --file-sets eigen"));
    sandbox
        .flagfall("tune x.toml --auto --dry-run")
        .ends(0)
        .says("Trying hip-fp16")
        .says("the untuned Lc0 has Backend=eigen");
}

#[test]
fn the_tables_speeds_agree_with_its_gains() {
    let summary = lc0(SWEEP).run();
    let ranking = summary["tune"]["ranking"].as_array().unwrap();
    let figure = |row: &serde_json::Value, key: &str| row[key].as_f64().unwrap();
    assert!(ranking.len() > 1);
    for row in ranking {
        let gain = figure(row, "paired_nps") / figure(&ranking[0], "paired_nps") - 1.0;
        assert!((gain - figure(row, "gain")).abs() < 1e-3, "{row}");
    }
}
