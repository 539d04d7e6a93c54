//! Patterns and lists of engines, `--baseline`, `head`, curves, and runs that are extended, repeated
//! or given away. The networks are files that the scripted Lc0 does not read.

use serde_json::{Value, json};

use crate::sandbox::{Sandbox, assert_warns};

const LC0: &str = "cmd=./scripted arg=--lc0 arg=0.32.1 arg=--log arg=lc0.log";
const SHORT: &str = "--games 4 --max-moves 12 --seed 1";

fn with_networks(steps: &[u32]) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.link_scripted();
    std::fs::create_dir(sandbox.path("nets")).unwrap();
    steps.iter().for_each(|&step| add_network(&sandbox, step));
    sandbox
}

fn add_network(sandbox: &Sandbox, step: u32) {
    sandbox.write(&format!("nets/run-{step}.pb.gz"), format!("weights {step}"));
}

fn gauntlet(sandbox: &Sandbox, keys: &str, rest: &str) -> Value {
    let line = format!(
        "match --engine '{LC0} option.WeightsFile=nets/*.pb.gz {keys}' {rest} --out out --json"
    );
    sandbox.flagfall(&line).ends(0).json()
}

fn each<'a>(list: &'a Value, key: &str) -> Vec<&'a Value> {
    list.as_array().unwrap().iter().map(|item| &item[key]).collect()
}

fn names(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let summary = sandbox
        .flagfall(&format!("match {flags} --games 2 --max-moves 8 --nodes 1 --json"))
        .ends(0)
        .json();
    each(&summary["engines"], "name").iter().map(|name| name.as_str().unwrap().into()).collect()
}

#[test]
fn a_pattern_makes_an_engine_for_each_file_in_natural_order_and_each_is_loaded_once() {
    let sandbox = with_networks(&[100, 9, 20, 1000]);
    let summary =
        gauntlet(&sandbox, "nodes=1", "--baseline nets/run-20.pb.gz --games 20 --max-moves 8");
    assert_eq!(each(&summary["engines"], "name"), ["run-9", "run-20", "run-100", "run-1000"]);
    let pairings = ["run-9", "run-100", "run-1000"].map(|name| json!([name, "run-20"]));
    assert_eq!(each(&summary["pairings"], "engines"), pairings.each_ref());
    assert_eq!(summary["title"], "3 networks against run-20");
    // One handshake, and then each network once to check it and once to play.
    assert_eq!(
        sandbox.heard("lc0").iter().filter(|line| line.starts_with("started")).count(),
        1 + 1 + 2 * 4
    );
    let games = sandbox.games("out");
    let openings =
        std::collections::HashSet::<_>::from_iter(games.iter().map(|game| game.opening()));
    assert_eq!((games.len(), openings.len()), (60, 10));
}

#[test]
fn engines_are_named_by_what_tells_them_apart() {
    let sandbox = with_networks(&[1, 2]);
    for folder in ["a[1]", "b"] {
        std::fs::create_dir(sandbox.path(folder)).unwrap();
        sandbox.write(&format!("{folder}/net.pb"), folder);
    }
    let nets = "option.WeightsFile=nets/*";
    for (flags, expected) in [
        (format!("--engine '{LC0} option.WeightsFile=*/net.pb'"), "a[1]/net; b/net"),
        (format!("--engine '{LC0} {nets} name=x nodes=2,8'"), "x run-1 nodes=2; x run-1 nodes=8; x run-2 nodes=2; x run-2 nodes=8"),
        (format!("--each '{LC0}' --engine '{nets}' --engine option.WeightsFile=b/net.pb"), "run-1; run-2; net"),
        (format!("--each '{LC0}' --engine '{nets}' --engine option.WeightsFile=nets/run-1.pb.gz"), "run-1; run-2"),
        (format!("--engine '{LC0} option.CPuct=1.5,2.5'"), "scripted CPuct=1.5; scripted CPuct=2.5"),
        ("--engine 'cmd=./scripted option.Style=Solid,Risky'".into(), "scripted Style=Solid; scripted Style=Risky"),
        ("--each 'cmd=./scripted option.Hash=1,2' --engine name=a --engine 'name=b option.Hash=4'".into(), "a Hash=1; a Hash=2; b"),
    ] {
        assert_eq!(names(&sandbox, &format!("{flags} --no-agreement")).join("; "), expected, "{flags}");
    }
    sandbox.write("x.toml", "[[engine]]\ncmd = './scripted'\ndepth = [1, 2]\noptions.Hash = [8]");
    assert_eq!(names(&sandbox, "x.toml"), ["scripted Hash=8 depth=1", "scripted Hash=8 depth=2"]);
}

#[test]
fn text_keeps_its_commas_and_stars_and_what_is_unclear_is_refused() {
    let sandbox = with_networks(&[1]);
    let literal = format!(
        "--engine '{LC0} option.UCI_Opponent=*,1 option.SyzygyPath=1,2' --engine ./scripted"
    );
    assert_eq!(names(&sandbox, &literal).len(), 2);
    for (keys, message) in [
        ("option.WeightsFile=nets/*.onnx", "no file matches `nets/*.onnx`"),
        ("option.CPuct=1,745", "write 1.745 or [1,745]"),
        ("time_odds=1,5", "a list in brackets"),
        ("nodes=10,000", "thousands with nothing"),
        ("nodes=5,x", "`x` in the list of `nodes`"),
        ("nodes=1,2,3,4,5,6,7 depth=1,2,3,4,5,6,7 movetime=1,2,3,4,5,6,7", "limit of 256"),
    ] {
        sandbox
            .flagfall(&format!("match --engine '{LC0} {keys}' --engine ./scripted"))
            .ends(2)
            .says(message);
    }
    sandbox.write("x.toml", "[[engine]]\ncmd = 'builtin'\ndepth = [1, 2]\n[match]\ngames = 'all'");
    sandbox.flagfall("match x.toml").ends(2).says("in `match.games`");
    sandbox.flagfall("match --engine ./scripted --nodes 1,4").ends(2).says("as nodes=1,4");
}

#[test]
fn a_stronger_engine_is_positive_in_every_format_wherever_the_baseline_stands() {
    let sandbox = Sandbox::new();
    let line = "match --engine 'cmd=builtin nodes=40,80,160' --baseline nodes=40 --games 60 --seed 1 --concurrency 2";
    let summary = sandbox.flagfall(&format!("{line} --out out --json")).ends(0).json();
    let elos =
        Vec::from_iter(each(&summary["pairings"], "elo").iter().map(|elo| elo.as_f64().unwrap()));
    assert!(0.0 < elos[0] && elos[0] < elos[1], "{elos:?}");
    for post in ["discord.txt", "report.md", "report.bbcode", "report.txt", "report.html"] {
        let text = sandbox.read(&format!("out/{post}"));
        assert!(
            text.contains(&format!("{:+.0}", elos[1]))
                && text.contains("each doubling of nodes gives +"),
            "{text}"
        );
    }
    assert!(
        sandbox.read("out/ratings.csv").lines().last().unwrap().starts_with("builtin nodes=40,0,")
    );
    assert!(sandbox.read("out/report.html").contains("<figcaption>Elo against builtin nodes=40"));

    let line = &summary["curve"]["lines"][0];
    assert_eq!(each(&line["points"], "x"), [40.0, 80.0, 160.0]);
    let [from, to] = [0, 1].map(|end| line["doubling_range"][end].as_f64().unwrap());
    let expected = elos[usize::from(to == 160.0)] / (to / from).log2();
    assert!((line["elo_per_doubling"]["value"].as_f64().unwrap() - expected).abs() < 1e-9);

    let two = "match --engine 'cmd=builtin nodes=40,160' --baseline nodes=40 --games 40 --seed 1 --out two";
    sandbox.flagfall(two).ends(0).prints("builtin nodes=160 against builtin nodes=40");
    sandbox
        .flagfall("report two --format commit")
        .ends(0)
        .prints("Elo: +")
        .prints("TC: 160 nodes against 40 nodes");
}

#[test]
fn a_test_against_the_baseline_speaks_for_its_engine_and_a_corrected_elo_is_named() {
    let sandbox = Sandbox::new();
    let line = "match --engine 'cmd=builtin nodes=40,41,50' --baseline nodes=40 --sprt 0,150";
    let answer = sandbox.flagfall(&format!("{line} --seed 2")).ends(0).prints("early stop").stdout;
    assert!(answer.contains("1 passed") && !answer.contains("Not shown to differ"), "{answer}");
}

#[test]
fn runs_against_a_baseline_are_not_pooled_silently_across_time_margins() {
    let sandbox = Sandbox::new();
    for margin in [100, 900] {
        let flags = format!("--baseline nodes=1 {SHORT} --time-margin {margin} --out {margin}");
        sandbox.flagfall(&format!("match --engine 'cmd=builtin nodes=1,2,4' {flags}")).ends(0);
    }
    let pooled = sandbox.flagfall("report 100 900 --json").ends(0).json();
    assert_warns(&pooled, "differ in the time control's margin");
}

#[test]
fn a_curve_has_a_line_for_each_network_or_else_follows_the_files_names() {
    let sandbox = with_networks(&[5, 7, 9]);
    let curve =
        &gauntlet(&sandbox, "nodes=1,4", &format!("--baseline 'run-5 nodes=1' {SHORT}"))["curve"];
    assert_eq!(curve["axis"], "nodes");
    assert_eq!(each(&curve["lines"], "name"), ["run-5", "run-7", "run-9"]);

    let sandbox = with_networks(&[5, 7, 9]);
    let curve = &gauntlet(&sandbox, "nodes=1", SHORT)["curve"];
    assert_eq!(each(&curve["lines"][0]["points"], "x"), [5.0, 7.0, 9.0]);
    assert_eq!(curve["doubles"], false);
}

#[test]
fn a_head_plays_without_search_and_every_post_says_so() {
    let sandbox = with_networks(&[1, 2]);
    let summary = gauntlet(&sandbox, "head=value option.Threads=2", &format!("--tc 1+1 {SHORT}"));
    assert_eq!(each(&summary["engines"], "head"), ["value", "value"]);
    assert_warns(&summary, "without the option `Threads`");
    let heard = sandbox.heard("lc0");
    assert!(heard.iter().filter(|line| line.starts_with("go")).all(|line| line == "go nodes 1"));
    assert!(heard.iter().rfind(|line| line.starts_with("started")).unwrap().contains("valuehead"));
    for post in ["discord.txt", "report.md", "report.bbcode", "report.txt", "report.html"] {
        assert!(
            sandbox.read(&format!("out/{post}")).contains("All played by the value head alone")
        );
    }

    let old = LC0.replace("0.32.1", "0.26.3");
    assert_eq!(
        names(&sandbox, &format!("--engine '{old} head=policy' --engine '{old}'"))[0],
        "scripted policy head"
    );
    for (line, message) in [
        (
            format!("match --each '{old}' --engine head=value --engine head=policy"),
            "use v0.31 or later",
        ),
        ("match --engine 'cmd=builtin head=policy' --engine builtin".into(), "`head` is for Lc0"),
        (
            format!("match --engine '{LC0} head=policy nodes=5' --engine builtin"),
            "remove that key or its limits",
        ),
        (format!("bench --engine '{LC0} head=policy'"), "use `match` or `solve`"),
    ] {
        sandbox.flagfall(&line).ends(2).says(message);
    }
}

#[test]
fn extend_plays_only_the_new_files_against_the_baseline() {
    let sandbox = with_networks(&[1, 2, 3]);
    gauntlet(&sandbox, "nodes=1", &format!("--baseline run-2 {SHORT}"));
    let extend = |out: &str| {
        sandbox
            .flagfall(&format!("extend out --engine option.WeightsFile=nets/* --out {out} --json"))
    };
    extend("none").ends(2).says("nothing to add");

    add_network(&sandbox, 10);
    std::fs::remove_file(sandbox.path("nets/run-1.pb.gz")).unwrap();
    sandbox.write("lc0.log", "");
    let summary = extend("more").ends(0).json();
    let games = sandbox.games("more");
    assert_eq!((games.len(), games[0].tag("White"), games[0].tag("Black")), (4, "run-10", "run-2"));
    assert_eq!(games[0].opening(), sandbox.games("out")[0].opening());
    assert!(!sandbox.read("lc0.log").contains("run-3"));
    assert_eq!(
        (each(&summary["pairings"], "games"), &summary["warnings"]),
        (vec![&json!(4); 3], &json!([]))
    );
    assert_eq!(each(&summary["curve"]["lines"][0]["points"], "x"), [1.0, 2.0, 3.0, 10.0]);

    add_network(&sandbox, 11);
    let summary = extend("most").ends(0).says("Going on from more").json();
    assert_eq!((sandbox.games("most").len(), each(&summary["pairings"], "games").len()), (4, 4));

    add_network(&sandbox, 12);
    sandbox.write("nets/run-2.pb.gz", "retrained");
    extend("mixed").ends(2).says("the network of engine `run-2` has changed");
}

#[test]
fn a_network_that_was_away_plays_no_opening_twice() {
    let sandbox = with_networks(&[1, 2, 3]);
    gauntlet(&sandbox, "nodes=1", &format!("--baseline run-1 {SHORT}"));
    let extend = |out| {
        sandbox.flagfall(&format!("extend out --engine option.WeightsFile=nets/* --out {out}"))
    };
    std::fs::remove_file(sandbox.path("nets/run-2.pb.gz")).unwrap();
    add_network(&sandbox, 4);
    extend("without").ends(0);
    assert!(sandbox.read("without/discord.txt").contains("run-2: network run-2.pb.gz"));
    sandbox.flagfall("repeat out --out second").ends(0);

    add_network(&sandbox, 2);
    sandbox.flagfall("resume out --games 8").ends(2).says("second has played this run's next");
    extend("none").ends(2).says("nothing to add");
    add_network(&sandbox, 5);
    extend("back").ends(0);
    assert_eq!(sandbox.games("back").len(), 8);

    // It does not play in that run, so it is not needed to go on with it.
    std::fs::remove_file(sandbox.path("nets/run-3.pb.gz")).unwrap();
    sandbox.flagfall("resume back --games 10").ends(0);
}

#[test]
fn a_replaced_network_gets_a_name_of_its_own() {
    let sandbox = with_networks(&[1, 2, 3]);
    gauntlet(&sandbox, "nodes=1", &format!("--baseline run-1 {SHORT}"));
    for (content, name) in [("retrained", "run-2 #2"), ("again", "run-2 #3")] {
        sandbox.write("nets/run-2.pb.gz", content);
        let line = format!("extend out --engine option.WeightsFile=nets/* --out {content} --json");
        let summary = sandbox.flagfall(&line).ends(0).json();
        assert_eq!(
            (sandbox.games(content)[0].tag("White"), &summary["warnings"]),
            (name, &json!([]))
        );
    }
}

#[test]
fn a_repeat_on_openings_of_its_run_is_pooled_with_a_warning() {
    let sandbox = Sandbox::new();
    sandbox
        .flagfall(&format!("match --engine 'cmd=builtin nodes=10,20' {SHORT} --out out"))
        .ends(0);
    let summary = sandbox.flagfall("repeat out --start 2 --out more --json").ends(0).json();
    assert_warns(&summary, "their openings, and perhaps their games, repeat");
    sandbox.flagfall("report more --format commit").ends(2).says("adds games to another");
}

#[test]
fn a_new_network_joins_at_each_node_count() {
    let sandbox = with_networks(&[1, 2]);
    gauntlet(&sandbox, "nodes=1,4", &format!("--baseline 'run-1 nodes=1' {SHORT}"));
    add_network(&sandbox, 3);
    let summary = sandbox
        .flagfall("extend out --engine option.WeightsFile=nets/run-3.pb.gz --out more --json");
    let summary = summary.ends(0).json();
    let mut added = Vec::from_iter(
        each(&summary["runs"][1]["pairings"], "engines").iter().map(|it| it[0].to_string()),
    );
    added.sort();
    assert_eq!(added, ["\"run-3 nodes=1\"", "\"run-3 nodes=4\""]);
}

#[test]
fn a_new_network_joins_a_suite_with_each_head_and_the_post_still_has_every_row() {
    let sandbox = with_networks(&[1, 2, 3, 4, 5, 6]);
    sandbox.write("s.epd", "4k3/8/8/8/8/8/8/R3K3 w - - bm Ra7;");
    let engines = format!("--engine '{LC0} option.WeightsFile=nets/* head=policy,value'");
    sandbox.flagfall(&format!("solve s.epd {engines} --out out")).ends(0);
    add_network(&sandbox, 7);
    sandbox.write("lc0.log", "");
    let summary = sandbox
        .flagfall("extend out --engine option.WeightsFile=nets/* --out more --json")
        .ends(0)
        .json();
    let names = each(&summary["solve"]["engines"], "name");
    assert_eq!(
        (names.len(), names[0], names[1]),
        (14, &json!("run-7 head=policy"), &json!("run-7 head=value"))
    );
    assert_eq!(sandbox.read("lc0.log").matches("position fen").count(), 2);
    assert_eq!(
        sandbox.flagfall("report more --format csv").ends(0).stdout,
        sandbox.read("more/solve.csv")
    );
    let post = sandbox.read("more/discord.txt");
    assert!(post.starts_with("__**14 engines on s**__"));
    assert!(
        post.matches("\nrun-").count() == 14
            && post.contains("Lc0 v0.32.1")
            && !post.contains("..."),
        "{post}"
    );
}

#[test]
fn a_repeat_takes_new_openings_and_is_pooled_with_its_run() {
    let sandbox = with_networks(&[1, 2, 3]);
    gauntlet(&sandbox, "nodes=1", &format!("--baseline run-1 {SHORT}"));
    sandbox.flagfall("repeat out --out second").ends(0).says("from opening 3");
    sandbox.flagfall("resume out --games 6").ends(2).says("second has played this run's next");
    let summary = sandbox.flagfall("repeat out --games 2 --out third --json").ends(0).json();
    assert_eq!(
        (each(&summary["pairings"], "games"), &summary["warnings"]),
        (vec![&json!(10); 2], &json!([]))
    );
    let games = ["out", "second", "third"].into_iter().flat_map(|folder| sandbox.games(folder));
    assert_eq!(
        std::collections::HashSet::<_>::from_iter(games.map(|game| game.opening())).len(),
        5
    );
    add_network(&sandbox, 4);
    sandbox.flagfall("extend out --engine option.WeightsFile=nets/* --out late").ends(0);
    let late = sandbox.games("late");
    assert_eq!((late.len(), late[0].opening()), (10, sandbox.games("out")[0].opening()));
    sandbox.flagfall("repeat out --games 20000").ends(2).says("has not played");
}

#[test]
fn a_round_robin_from_a_list_takes_no_engine_twice() {
    let sandbox = Sandbox::new();
    sandbox
        .flagfall(&format!("match --engine 'cmd=builtin nodes=10,20,40' {SHORT} --out out"))
        .ends(0);
    sandbox.flagfall("extend out --engine nodes=20").ends(2).says("nothing to add");
    sandbox.flagfall("extend out --engine nodes=80 --out more").ends(0).prints("builtin nodes=80");
}

#[test]
fn a_repeat_of_an_sprt_has_a_fixed_length_and_only_one_can_be_queued() {
    let sandbox = Sandbox::new();
    sandbox
        .flagfall("match --engine 'cmd=builtin nodes=160,40' --sprt 0,150 --seed 1 --out out")
        .ends(0);
    sandbox.flagfall("repeat out").ends(2).says("give that with --games");
    let summary = sandbox.flagfall("repeat out --games 6 --out more --json").ends(0).json();
    let own = &summary["runs"][1]["match"];
    assert_eq!([&own["games"], &own["sprt"]], [&json!(6), &Value::Null]);
    assert_warns(&summary, "does not allow for the early stop");
    sandbox.flagfall("queue add -- repeat out").ends(0);
    sandbox.flagfall("queue add -- repeat out").ends(2).says("entry 1 adds to that run already");
    sandbox.flagfall("match --engine 'cmd=builtin nodes=1,2' --games 2 --out other").ends(0);
    sandbox.flagfall("queue add -- repeat other").ends(0);
    sandbox.flagfall("queue add -- resume other --games 4").ends(2).says("entry 2 adds to that");
}

#[test]
fn someone_else_finds_the_files_by_their_hashes_or_is_asked_for_them() {
    let giver = with_networks(&[1, 2]);
    giver.write(
        "book.epd",
        (0..9).map(|n| format!("4k3/8/8/p7/8/8/P7/4K3 w - - {n} 9\n")).collect::<String>(),
    );
    gauntlet(&giver, "nodes=1", "--baseline run-1 --book book.epd --games 4 --max-moves 20");
    let taker = Sandbox::new();
    taker.link_scripted();
    let [gift, away] = [taker.path("gift"), giver.path("away/deep")];
    std::fs::rename(giver.path("out"), &gift)
        .and_then(|()| std::fs::create_dir_all(&away))
        .unwrap();
    let home = giver.path("").components().collect::<std::path::PathBuf>().display().to_string();
    taker.write("theirs.toml", taker.read("gift/experiment.toml").replace(&home, "/no/such/home"));
    for (from, to) in
        [("nets/run-1.pb.gz", "one"), ("nets/run-2.pb.gz", "two.gz"), ("book.epd", "b.epd")]
    {
        std::fs::rename(giver.path(from), away.join(to)).unwrap();
    }
    taker.write("run-2.pb.gz", "weights 7");

    taker
        .flagfall("repeat theirs.toml")
        .ends(2)
        .says("cannot find 3 files")
        .says("run-2.pb.gz (SHA-256 ");
    let repeat = format!("repeat theirs.toml --with '{}'", giver.path("away").display());
    taker.flagfall(&format!("{repeat} --out mine")).ends(0);
    let pooled = taker.flagfall("report gift mine --json").ends(0).json();
    assert_eq!(
        (&pooled["match"]["games"], &pooled["match"]["engines"]),
        (&json!(8), &json!(["run-2", "run-1"]))
    );

    taker
        .flagfall(&format!("{repeat} --with run-2.pb.gz --out other"))
        .ends(0)
        .says("is not the run-2.pb.gz");
    let alias = "--alias \"run-2 (other)=run-2\"";
    taker
        .flagfall("report gift other --sprt 0,5")
        .ends(2)
        .says("difference in the network")
        .says(alias);
    let pooled = taker
        .flagfall(&format!("report gift other {} --json", alias.replace('"', "'")))
        .ends(0)
        .json();
    assert_eq!(pooled["match"]["games"], 8);
    assert_warns(&pooled, "run-2 are pooled across a difference in the network");
    let pooled = taker.flagfall("report gift other --alias '* (other)=*' --json").ends(0).json();
    assert_eq!(pooled["match"]["games"], 8);
}

#[test]
fn a_new_run_takes_a_changed_file_as_it_is_and_a_repeat_looks_for_the_old_one() {
    let sandbox = with_networks(&[1, 2]);
    gauntlet(&sandbox, "nodes=1", &format!("--baseline run-1 {SHORT}"));
    std::fs::rename(sandbox.path("nets/run-2.pb.gz"), sandbox.path("kept")).unwrap();
    sandbox.write("nets/run-2.pb.gz", "weights 7");
    sandbox
        .flagfall("run out/experiment.toml --out anew")
        .ends(0)
        .says("run-2.pb.gz is not the file that the run had");
    sandbox.flagfall("run out/experiment.toml --with . --out again").ends(0);
    sandbox.flagfall("repeat out --out more").ends(0);
    let has_old_file = |run| sandbox.read(&format!("{run}/experiment.toml")).contains("kept");
    assert_eq!(["anew", "again", "more"].map(has_old_file), [false, true, true]);
}

#[test]
fn a_baseline_in_a_file_of_plain_engines_still_leaves_a_round_robin() {
    let sandbox = Sandbox::with(
        "baseline = 'a'\neach.cmd = 'builtin'\nengine = [{ name = 'a' }, { name = 'b' }, { name = 'c' }]\nmatch = { nodes = 1, games = 2, max_moves = 8 }",
    );
    assert_eq!(each(&sandbox.run()["pairings"], "games").len(), 3);
}
