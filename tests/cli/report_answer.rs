//! The short report that ends a run, and the size limits of the reports that are posted.

use crate::sandbox::{Ran, Sandbox, engine};

/// The lines that a terminal of 80 columns shows after the live display.
fn final_lines(ran: &Ran) -> usize {
    let closing = &ran.stderr[ran.stderr.rfind("Saved in").unwrap()..];
    let lines = ran.stdout.lines().chain(closing.lines());
    2 + lines.map(|line| line.chars().count().div_ceil(80).max(1)).sum::<usize>()
}

#[test]
fn a_duel_ends_with_one_figure_for_each_question_in_plain_words() {
    let engines = engine("new", "--nps 400000 --seed 1")
        + "options.Greed = 100\n"
        + &engine("old", "--seed 2")
        + "options.Greed = 0\n";
    let stages = "[bench]\n[match]\nnodes = 100000\nsprt = { elo0 = 0, elo1 = 50 }\nresign = { movecount = 1, score = 200 }";
    let ran = Sandbox::with(&format!("seed = 1\n{engines}{stages}")).flagfall("run x.toml").ends(0);
    assert!(final_lines(&ran) <= 30);
    assert_eq!(ran.stdout.matches(" Elo").count(), 1, "{}", ran.stdout);
    ran.prints("new is 4.00 times as fast as old")
        .prints("new is stronger than old: +")
        .prints("It passes the SPRT [0, 50].")
        .prints("Ptnml(0-2)");
}

#[test]
fn twenty_engines_fit_a_screen_a_message_and_a_post() {
    let entry = |n: u32| {
        let name = format!("@everyone `engine` {n:02}");
        engine(&name, &format!("--seed {n} --nps {}", 100_000 + 5000 * n))
            .replace(&format!("{name}.log"), "all.log")
            + &format!("options.Greed = {}\n", 5 * n)
    };
    let engines: String = (0..20).map(entry).collect();
    let sandbox = Sandbox::with(&format!(
        "seed = 1\n{engines}[bench]\nrounds = 14\n[match]\nnodes = 100000\ngames = 2\nmax_moves = 16\nconcurrency = 2\nresign = {{ movecount = 1, score = 200 }}"
    ));
    let ran = sandbox.flagfall("run x.toml --no-agreement --out out").ends(0);
    assert!(final_lines(&ran) <= 30, "{}", ran.stdout);
    let ran = ran.prints("highest");
    assert!(ran.stdout.find("are slower").unwrap() < ran.stdout.find("Rating").unwrap());

    let message = sandbox.read("out/discord.txt");
    assert!(message.chars().count() <= 2000 && !message.contains("@e"), "{message}");
    assert_eq!(message.matches("```").count(), 2);
    for post in ["out/report.md", "out/report.bbcode"].map(|file| sandbox.read(file)) {
        assert!(post.len() <= 12_000, "{} bytes:\n{post}", post.len());
    }
    assert_eq!(sandbox.read("out/report.txt").matches("\nResult: ").count(), 190);
    assert_eq!(sandbox.read("out/ratings.csv").lines().count(), 21);
}

#[test]
fn a_gauntlet_leads_with_its_score_and_its_worst_result() {
    let engines: String = [("a", 50), ("weak", 0), ("strong", 100)]
        .map(|(name, greed)| engine(name, "") + &format!("options.Greed = {greed}\n"))
        .concat();
    let sandbox = Sandbox::with(&format!("seed = 1\n{engines}"));
    let ran = sandbox
        .flagfall("match x.toml --tournament gauntlet --nodes 100000 --games 40 --resign 1,200")
        .ends(0);
    assert!(ran.stdout.find("\nstrong ").unwrap() < ran.stdout.find("\nweak ").unwrap());
    ran.prints("a against 2 others").prints("% in the gauntlet, with ").prints("against the field");

    let run = &sandbox.flagfall("history --json").ends(0).json()["history"][0];
    let elo = |result: &serde_json::Value| result["value"].as_f64().unwrap();
    let (field, [first, second]) =
        (elo(&run["against_field"]), [0, 1].map(|index| elo(&run["results"][index])));
    assert!(first.min(second) < field && field < first.max(second), "{run}");
    sandbox.flagfall("history").ends(0).prints("against the field");
}

#[test]
fn a_post_leads_with_what_differs_and_gives_up_its_checksums_first() {
    let post = |engines: usize| {
        let entry = |n| {
            engine(&format!("a-long-name-that-differs-only-at-its-very-end-{n}"), "")
                + &format!("options.Hash = {n}\n")
        };
        let sandbox = Sandbox::with(&String::from_iter((1..=engines).map(entry)));
        sandbox
            .flagfall("match x.toml --nodes 1 --games 2 --max-moves 3 --no-agreement --out out")
            .ends(0);
        sandbox.read("out/discord.txt")
    };
    let (short, long) = (post(2), post(7));
    assert!(short.contains("end-2: Hash=2") && short.contains("SHA-256"), "{short}");
    assert!(long.contains("end-2: Hash=2") && !long.contains("SHA-256"), "{long}");
}

#[test]
fn a_test_that_ends_at_its_cap_quotes_the_fixed_length_elo() {
    let sandbox = Sandbox::with(&format!(
        "seed = 1\n{}{}",
        engine("a", "--greedy"),
        engine("b", "--greedy --seed 1")
    ));
    let line = "match x.toml --nodes 9 --games 40 --resign 1,200 --sprt 0,1 --no-agreement --out out --json";
    let result = &sandbox.flagfall(line).ends(0).json()["match"];
    assert!(result["elo"].is_f64() && result["sprt"]["reached_cap"] == true, "{result}");
    assert!(!sandbox.read("out/report.txt").contains("early stop"));
}
