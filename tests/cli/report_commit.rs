//! `flagfall report --format commit`.

use crate::sandbox::{Sandbox, engine, in_project};
#[cfg(unix)]
use crate::{repository::Repository, test::GAMES};

/// The lines for a folder, which must all be fit for a commit's message.
#[track_caller]
fn lines(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let text = sandbox.flagfall(&format!("report '{folder}' --format commit")).ends(0).stdout;
    assert!(
        text.lines().all(|line| line.chars().count() <= 72 && !line.starts_with('#')),
        "{text}"
    );
    text.lines().map(str::to_owned).collect()
}

fn fixture(name: &str) -> String {
    in_project(&format!("tests/fixtures/{name}"))
}

#[cfg(unix)]
#[test]
fn each_stage_has_its_figures_and_the_bench_line_is_read_back_from_a_commit() {
    let stages = "[[test.stage]]\n[[test.stage]]\nnodes = 2\noptions = { Hash = 8, Threads = 2 }";
    let repository = Repository::new(&format!("{GAMES}{stages}"));
    repository.branch("stronger", "--greedy --nodes 7654321", "Take what hangs");
    let summary = repository.0.flagfall("test stronger --out out --json").ends(0).json();
    let found = lines(&repository.0, "out");

    let base = &repository.git("rev-parse main")[..8];
    assert_eq!(found[0], format!("Passed: stronger against main ({base})"));
    let result = &summary["tests"][0]["stages"][1]["match"];
    let [games, wins, draws, losses] = ["games", "wins", "draws", "losses"].map(|key| &result[key]);
    let pairs: Vec<_> =
        result["pentanomial"].as_array().unwrap().iter().map(|n| n.to_string()).collect();
    let second = found.iter().position(|line| line.starts_with("Stage 2")).unwrap();
    assert_eq!(found[second], "Stage 2 (pass): 2 nodes, Threads=2, Hash=8");
    assert!(found[second + 1].starts_with("Elo: "), "{found:#?}");
    assert_eq!(
        found[second + 2..],
        [
            "SPRT: [0, 100] logistic Elo".into(),
            format!("LLR: {:.2} [-2.94, 2.94]", result["sprt"]["llr"].as_f64().unwrap()),
            format!("Games: {games} W: {wins} D: {draws} L: {losses}"),
            format!("Ptnml(0-2): [{}]", pairs.join(", ")),
            String::new(),
            "Bench: 7654321".into(),
        ]
    );

    repository.branch("other", "--nodes 5", &format!("Prune\n\n{}", found.join("\n")));
    repository.0.flagfall("test other --out again").says("its message says `Bench: 7654321`");
}

#[cfg(unix)]
#[test]
fn each_change_of_a_queue_begins_with_its_own_verdict() {
    let repository = Repository::new(&format!("{GAMES}max_forfeits = 1\n"));
    repository.branch("comment", "", "Explain");
    repository.branch("faster", "--nps 110000", "Go faster");
    repository.branch("#1", "broken", "Try something");
    repository.branch("crashes", "--greedy --nodes 777 --crash-in 150", "Take what hangs");
    repository.0.flagfall("test comment faster #1 crashes --out out").ends(0);
    let found = lines(&repository.0, "out");
    assert_eq!(found[0], "Not passed: 2 of 4 changes");
    let verdicts: Vec<_> =
        found.iter().filter_map(|line| Some(line.split_once(" against main")?.0)).collect();
    assert_eq!(
        verdicts,
        ["Passed: comment", "Passed: faster", "Failed: #1", "Failed, and crashed: crashes"]
    );
    for start in
        ["Change: identical", "Change: speed-only", "Speed: +10", "Checked: equal", "Problem: "]
    {
        assert!(found.iter().any(|line| line.starts_with(start)), "no `{start}` in {found:#?}");
    }

    repository.0.flagfall("test crashes --allow-crashes --require-pass --out allowed").ends(0);
    assert!(lines(&repository.0, "allowed")[0].starts_with("It crashed, though it passed"));
    repository.0.flagfall("test faster --force-games --games 4 --out capped").ends(0);
    assert!(lines(&repository.0, "capped")[0].starts_with("Undecided: faster"));
}

#[test]
fn a_stored_test_gets_its_counts_from_its_runs_and_says_if_it_is_unfinished() {
    for (series, verdict) in [("test-resumed", "Passed"), ("test-stopped", "Unfinished")] {
        let found = lines(&Sandbox::new(), &fixture(&format!("format-2/series/{series}")));
        let start = format!("{verdict}: stronger against");
        let of_change: Vec<_> = found.iter().skip_while(|line| !line.starts_with(&start)).collect();
        assert!(of_change.iter().any(|line| line.starts_with("Ptnml(0-2): ")), "{found:#?}");
    }
}

#[test]
fn a_match_begins_with_its_verdict_and_has_no_bench_line() {
    let sprt = "sprt = { elo0 = 0, elo1 = 100 }";
    for (first, second, keys, verdict) in [
        ("--greedy", "", sprt, "Passed: "),
        ("", "--greedy", sprt, "Failed: "),
        ("--greedy", "", &format!("{sprt}\ngames = 2"), "Undecided: "),
        ("--greedy", "", "games = 2", "Measured, with no SPRT: "),
        ("--greedy --crash-in 150", "", sprt, "It crashed in "),
    ] {
        let sandbox = Sandbox::with(&format!(
            "seed = 1\nagreement.enabled = false\n{}{}[match]\nnodes = 1\nmax_moves = 60\nmax_forfeits = 1\n\
             resign = {{ movecount = 2, score = 900 }}\n{keys}",
            engine("a", first),
            engine("b", second)
        ));
        sandbox.run();
        let found = lines(&sandbox, "out");
        assert!(found[0].starts_with(verdict) && found[0].ends_with("a against b"), "{found:#?}");
        assert!(!found.iter().any(|line| line.starts_with("Bench")));
    }
    let stopped = lines(&Sandbox::new(), &fixture("format-2/sprt-stopped"));
    assert!(stopped[0].starts_with("Unfinished: "), "{stopped:#?}");
}

#[test]
fn the_elo_and_its_interval_are_those_of_the_answer() {
    let (sandbox, run) = (Sandbox::new(), fixture("format-1/match"));
    let found = lines(&sandbox, &run);
    let elo = found.iter().find_map(|line| line.strip_prefix("Elo: ")).unwrap();
    let (value, interval) = elo.split_once(" (95% interval ").unwrap();
    let answer = sandbox.flagfall(&format!("report '{run}'")).ends(0);
    answer.prints(&format!("{value} Elo (95% interval {interval}"));
}

#[test]
fn a_bench_gives_a_bench_line_only_for_the_plain_command() {
    let engines = engine("a", "--nps 110000 --nodes 4321") + &engine("b", "");
    for (keys, verdict, bench) in [
        ("[bench]", "Passed on speed: a against b", Some("Bench: 4321")),
        (
            "baseline = 'a'\n[bench]",
            "Failed, since it is slower: b against a",
            Some("Bench: 100000"),
        ),
        ("[bench]\nrounds = 1", "Undecided: a against b", None),
        ("[bench]\ndepth = 6\nrounds = 2", "Undecided: a against b", None),
        ("[bench]\nmethod = 'uci'\nrounds = 2", "Undecided: a against b", None),
    ] {
        let sandbox = Sandbox::with(&format!("agreement.enabled = false\n{keys}\n{engines}"));
        sandbox.run();
        let found = lines(&sandbox, "out");
        assert_eq!(found[0], verdict);
        assert_eq!(
            found.last().map(String::as_str).filter(|line| line.starts_with("Bench")),
            bench
        );
    }
}

#[test]
fn what_is_not_one_test_is_refused() {
    let (sandbox, duel) = (Sandbox::new(), fixture("format-1/match"));
    let refused = |line: String| sandbox.flagfall(&format!("{line} --format commit")).ends(2);
    for other in [
        "cases/endings.pgn",
        "format-1/knockout",
        "format-1/tune-speed",
        "format-1/worth",
        "format-2/agreement-resumed",
        "format-2/series/bisect-resumed",
        "format-2/series/range-resumed",
    ] {
        refused(format!("report '{}'", fixture(other))).says("use another format");
    }
    refused(format!("report '{duel}' '{}'", fixture("format-2/sprt-resumed"))).says("one folder");
    refused(format!("report '{duel}' --sprt 0,5")).says("as it was run");
    refused("history".into()).says("use another format");
}
