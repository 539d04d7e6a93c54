//! `flagfall stats`, and the library of the same name.

use flagfall::stats::{SpeedComparison, SpeedVerdict};
use serde_json::json;

use crate::sandbox::Sandbox;

#[test]
fn old_posts_are_reproduced_to_the_digit() {
    for (counts, elo, interval, los, llr) in [
        ("130 1539 197", "12.04", "[5.39,18.71]", "99.98%", "2.93"),
        ("994 4162 1137", "7.39", "[2.27,12.48]", "99.76%", "2.94"),
    ] {
        Sandbox::new()
            .flagfall(&format!("stats --sprt-py --elo0=0 --elo1=3 --results {counts}"))
            .ends(0)
            .prints(&format!(
                "Elo                         :  {elo}\n\
             Confidence interval         :  {interval} (95.00%)\n\
             LOS                         :  {los}\n\
             Context\n=======\n\
             LLR [u,l]                   :  {llr}  [-2.94,2.94]\n"
            ));
    }
}

#[test]
fn the_json_has_the_match_alone_with_null_for_what_is_undefined() {
    let sandbox = Sandbox::new();
    let summary = sandbox
        .flagfall("stats --wins 197 --draws 1539 --losses 130 --elo0 0 --elo1 3 --json")
        .ends(0)
        .json();
    assert_eq!(
        summary.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["format", "match", "warnings"]
    );
    let (result, test) = (&summary["match"], &summary["match"]["sprt"]);
    assert_eq!([&result["games"], &result["pentanomial"]], [&json!(1866), &json!(null)]);
    assert_eq!([&test["model"], &test["verdict"]], ["logistic", "undecided"]);
    let figures = [
        &result["elo"],
        &result["elo_err95"],
        &result["nelo"],
        &test["llr"],
        &test["elo"],
        &test["elo_ci"][0],
    ];
    assert_eq!(
        figures.map(|x| format!("{:.2}", x.as_f64().unwrap())),
        ["12.48", "6.58", "29.91", "2.91", "12.04", "5.37"]
    );

    let sweep = sandbox.flagfall("stats --results 0 0 0 0 9 --json").ends(0).json();
    assert_eq!(
        [&sweep["match"]["elo"], &sweep["match"]["wins"], &sweep["match"]["sprt"]],
        [&json!(null); 3]
    );
}

#[test]
fn the_exit_status_tells_a_pass_on_request() {
    let sandbox = Sandbox::new();
    sandbox
        .flagfall("stats --results 994 4162 1137 --elo1 3 --require-pass")
        .ends(0)
        .prints("(logistic): H1 accepted");
    sandbox
        .flagfall("stats --results 1137 4162 994 --elo0 -3 --elo1 0 --require-pass")
        .ends(3)
        .prints("H0 accepted");
}

#[test]
fn far_past_a_bound_the_fixed_sample_estimate_is_quoted() {
    let ran =
        Sandbox::new().flagfall("stats --results 13338427 62927606 13626989 --elo1 5").ends(0);
    ran.prints("+1.12 Elo (95% interval +1.08 to +1.15)").prints("far past the bound");
}

#[test]
fn without_counts_a_test_is_planned() {
    let plan = Sandbox::new().flagfall("stats --elo0 0 --elo1 10 --draw-rate 0.6").ends(0).stdout;
    let row = plan.lines().find(|line| line.starts_with("+5.00")).unwrap();
    assert_eq!(row.split_whitespace().collect::<Vec<_>>(), ["+5.00", "50.0%", "4186"]);
}

#[test]
fn stats_takes_the_bounds_as_a_match_does() {
    let stats = |bounds: &str| {
        Sandbox::new().flagfall(&format!("stats --results 130 1539 197 {bounds}")).ends(0).stdout
    };
    assert_eq!(stats("--sprt -1,3"), stats("--elo0 -1 --elo1 3"));
}

#[test]
fn identical_timings_are_equal_and_never_faster() {
    let mut comparison = SpeedComparison::new(0.05);
    for _ in 0..7 {
        assert_eq!(comparison.verdict(0.01), SpeedVerdict::Undecided);
        comparison.record(1.0);
    }
    assert_eq!(comparison.verdict(0.01), SpeedVerdict::Equal);
    assert_eq!(comparison.verdict(0.0), SpeedVerdict::Undecided);
}

#[test]
fn counts_may_be_pasted_as_reports_print_them() {
    let stats = |counts: &str| Sandbox::new().flagfall(&format!("stats --json --results {counts}"));
    for pasted in [
        "'[3, 42, 203, 160, 20]'",
        "[3, 42, 203, 160, 20]",
        "3,42,203,160,20",
        "'Ptnml(0-2): [3, 42, 203, 160, 20],'",
    ] {
        assert_eq!(
            stats(pasted).ends(0).json()["match"]["pentanomial"],
            json!([3, 42, 203, 160, 20])
        );
    }
    stats("1,200 3,400 1,100").ends(2).says("`1,200`");
}

#[test]
fn a_one_sided_match_has_the_true_ends_of_its_interval_and_a_verdict() {
    let stats =
        |counts: &str| Sandbox::new().flagfall(&format!("stats --results {counts}")).ends(0);
    stats("0 1 1 2 16")
        .prints("is stronger than the second: +407 Elo (95% interval +270 to +1260)");
    for counts in ["2 1 27", "'+27 =1 -2'", "'N: 30 W: 27 L: 2 D: 1'"] {
        stats(counts).prints("is stronger than the second: +416.6 Elo (too one-sided");
    }
    stats("'Ptnml(0-2): 16, 2, 1, 1, 0'").prints("is weaker than the second: -407 Elo");
}
