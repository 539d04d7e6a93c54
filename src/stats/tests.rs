//! The estimators against other programs' output, and on counts of every shape.

use std::collections::HashMap;

use proptest::prelude::*;

use super::*;
use crate::testing::seeded;

struct Row(HashMap<&'static str, &'static str>);

fn table(csv: &'static str) -> Vec<Row> {
    let mut lines = csv.lines();
    let header = lines.next().unwrap();
    lines.map(|line| Row(header.split(',').zip(line.split(',')).collect())).collect()
}

impl Row {
    fn number(&self, column: &str) -> Option<f64> {
        Some(self.0[column]).filter(|text| !text.is_empty()).map(|text| text.parse().unwrap())
    }

    fn counts(&self) -> Counts {
        let cells: Vec<u64> = self.0["counts"].split(' ').map(|n| n.parse().unwrap()).collect();
        match cells[..] {
            [losses, draws, wins] => Counts::Games([losses, draws, wins]),
            _ => Counts::Pairs(cells.try_into().unwrap()),
        }
    }

    fn sprt(&self) -> Sprt {
        let [elo0, elo1, alpha, beta] =
            ["elo0", "elo1", "alpha", "beta"].map(|column| self.number(column).unwrap());
        Sprt::new(self.0["model"].parse().unwrap(), [elo0, elo1], alpha, beta).unwrap()
    }

    /// Undefined on both sides, or equal within `tolerance`.
    #[track_caller]
    fn near(&self, column: &str, ours: Option<f64>, tolerance: f64) {
        let agrees = match (self.number(column), ours) {
            (Some(theirs), Some(ours)) => (theirs - ours).abs() <= tolerance,
            (theirs, ours) => theirs == ours,
        };
        assert!(agrees, "{} {column}: {ours:?} against {}", self.0["id"], self.0[column]);
    }

    #[track_caller]
    fn scaled(&self, column: &str, ours: Option<f64>, tolerance: f64) {
        self.near(column, ours, tolerance * self.number(column).map_or(1.0, |x| x.abs().max(1.0)));
    }

    #[track_caller]
    fn estimate(&self, prefix: &str, ours: Option<SequentialEstimate>) {
        self.near(&format!("{prefix}_elo"), ours.map(|e| e.elo), 0.01);
        self.near(&format!("{prefix}_lo"), ours.map(|e| e.interval[0]), 0.01);
        self.near(&format!("{prefix}_hi"), ours.map(|e| e.interval[1]), 0.01);
        self.near(&format!("{prefix}_los"), ours.map(|e| e.los), 1e-5);
    }
}

#[test]
fn every_reference_test_is_reproduced() {
    let rows = table(include_str!("../../tests/fixtures/stats/sprt.csv"));
    assert_eq!(rows.len(), 122);
    for row in rows {
        let (test, counts) = (row.sprt(), row.counts());
        row.near("lower", Some(test.llr_bounds()[0]), 1e-8);
        row.near("upper", Some(test.llr_bounds()[1]), 1e-8);
        row.scaled("llr", Some(test.llr(counts)), 1e-6);
        row.estimate("seq", test.estimate(counts));
        if test.model != EloModel::BayesElo {
            row.scaled("llr_fastchess", Some(test.llr(counts)), 1e-3);
            row.scaled("llr_approx", Some(test.quadratic_llr(counts)), 1e-8);
        }
        if row.number("seq2020_elo").is_some() {
            row.estimate("seq2020", test.estimate_of_2020(counts, 0.95));
        }
    }
}

#[test]
fn every_reference_elo_is_reproduced() {
    let rows = table(include_str!("../../tests/fixtures/stats/elo.csv"));
    assert_eq!(rows.len(), 51);
    for row in rows {
        let ours = EloEstimate::new(row.counts());
        row.scaled("score", ours.score, 1e-8);
        row.scaled("elo", ours.elo, 1e-8);
        row.scaled("elo_err95", ours.elo_err95, 1e-8);
        row.scaled("nelo", ours.nelo, 1e-8);
        row.scaled("nelo_err95", ours.nelo_err95, 1e-8);
        row.near("los", ours.los, 1e-4);

        // fishtest reports on the filled counts that the GSPRT uses, with the score kept finite.
        let filled = row.counts().filled();
        let reach = numeric::Z95 * (filled.variance() / filled.total()).sqrt();
        let elo = |shift: f64| elo::elo_of((filled.mean() + shift).clamp(0.001, 0.999)).unwrap();
        row.near("fishtest_elo", Some(elo(0.0)), 1e-5);
        row.near("fishtest_err95", Some((elo(reach) - elo(-reach)) / 2.0), 1e-5);
    }
}

#[test]
fn a_plan_gives_walds_lengths_and_the_nominal_error_rates() {
    let test = Sprt::new(EloModel::Logistic, [0.0, 10.0], 0.05, 0.05).unwrap();
    for (elo, pass, games) in [(0.0, 0.05, 2560.0), (5.0, 0.5, 4186.0), (10.0, 0.95, 2555.0)] {
        let outlook = test.outlook(elo, 0.6).unwrap();
        assert!((outlook.pass_probability - pass).abs() < 1e-3, "{outlook:?}");
        assert!((outlook.expected_games - games).abs() < 1.0, "{outlook:?}");
    }
}

#[test]
fn a_normalized_plan_does_not_depend_on_the_draw_rate() {
    let test = Sprt::new(EloModel::Normalized, [0.0, 5.0], 0.05, 0.05).unwrap();
    let [few, many] = [0.2, 0.9].map(|draws| test.outlook(5.0, draws).unwrap());
    assert!((few.expected_games - many.expected_games).abs() < 1e-3);
    assert!((few.pass_probability - 0.95).abs() < 1e-6);
}

fn any_counts() -> impl Strategy<Value = Counts> {
    let cell = || prop_oneof![Just(0), 0..5u64, 0..5000u64, 0..1u64 << 40, any::<u64>()];
    prop_oneof![
        [cell(), cell(), cell()].prop_map(Counts::Games),
        [cell(), cell(), cell(), cell(), cell()].prop_map(Counts::Pairs),
    ]
}

fn any_test() -> impl Strategy<Value = Sprt> {
    let models = [EloModel::Logistic, EloModel::Normalized, EloModel::BayesElo];
    (0..3usize, -200.0..100.0, prop_oneof![0.01..5.0, 5.0..100.0]).prop_map(
        move |(model, elo0, width): (_, f64, f64)| {
            Sprt::new(models[model], [elo0, elo0 + width], 0.05, 0.1).unwrap()
        },
    )
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn any_counts_give_finite_answers(counts in any_counts(), test in any_test()) {
        prop_assert!(test.llr(counts).is_finite());
        let EloEstimate { score, elo, elo_err95, nelo, nelo_err95, los, .. } = EloEstimate::new(counts);
        let fixed = [score, elo, elo_err95, nelo, nelo_err95, los, test.games_left(counts)];
        prop_assert!(fixed.into_iter().flatten().all(f64::is_finite));
        if let Some(SequentialEstimate { elo, interval, los }) = test.estimate(counts) {
            prop_assert!([elo, interval[0], interval[1], los].into_iter().all(f64::is_finite));
        }
    }

    #[test]
    fn swapping_the_engines_mirrors_the_llr(
        cells in [0..3000u64, 0..3000, 0..3000, 0..3000, 0..3000],
        test in any_test(),
    ) {
        let mirror = Sprt { elo0: -test.elo1, elo1: -test.elo0, ..test };
        let mut reversed = cells;
        reversed.reverse();
        let (llr, mirrored) = (test.llr(Counts::Pairs(cells)), mirror.llr(Counts::Pairs(reversed)));
        prop_assert!((llr + mirrored).abs() < 1e-6 * llr.abs().max(1.0), "{llr} {mirrored}");
    }
}
