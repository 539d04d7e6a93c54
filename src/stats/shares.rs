//! The share of a suite that an engine solves, and the difference between two engines' shares.

use super::numeric::{Z95, student_95};

/// The 95% interval of a share (Wilson, 1927).
pub(crate) fn share_interval(hits: u64, trials: u64) -> Option<[f64; 2]> {
    let (hits, n, square) = (hits as f64, trials as f64, Z95 * Z95);
    let centre = (hits + square / 2.0) / (n + square);
    let half = Z95 * (hits * (n - hits) / n + square / 4.0).sqrt() / (n + square);
    (trials > 0)
        .then(|| [(centre - half).clamp(0.0, hits / n), (centre + half).clamp(hits / n, 1.0)])
}

/// The 95% interval of the difference between two shares of the same trials, given how many only
/// the first got right and how many only the second.
///
/// It is Bonett and Price's (2012), widened by half a trial on each side. Without that, it holds in
/// as few as 89% of small suites.
pub(crate) fn paired_interval(only: [u64; 2], trials: u64) -> Option<[f64; 2]> {
    let n = trials as f64;
    let [first, second] = only.map(|count| (count as f64 + 1.0) / (n + 2.0));
    let centre = first - second;
    let half = Z95 * ((first + second - centre * centre) / (n + 2.0)).sqrt() + 0.5 / n;
    (trials > 0).then(|| [(centre - half).max(-1.0), (centre + half).min(1.0)])
}

/// The 95% interval of the sum of the gaps over the sum of the weights, by the usual first-order
/// approximation for a ratio. `None` for fewer than 30, or if the gaps never depart from that ratio.
pub(crate) fn ratio_interval(gaps_and_weights: &[(f64, f64)]) -> Option<[f64; 2]> {
    let n = gaps_and_weights.len() as f64;
    let (gaps, weights) =
        gaps_and_weights.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.0, sum.1 + it.1));
    let ratio = gaps / weights;
    let squares: f64 =
        gaps_and_weights.iter().map(|(gap, weight)| (gap - ratio * weight).powi(2)).sum();
    let half = student_95(n - 1.0)? * (squares * n / (n - 1.0)).sqrt() / weights;
    (n >= 30.0 && half > 0.0).then_some([ratio - half, ratio + half])
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::{RngExt, SeedableRng};

    use super::*;

    #[test]
    fn a_share_has_wilsons_interval() {
        // Newcombe, "Two-sided confidence intervals for the single proportion" (1998), table I.
        for (hits, trials, expected) in [(81, 263, "0.2553 0.3662"), (0, 20, "0.0000 0.1611")] {
            let [low, high] = share_interval(hits, trials).unwrap();
            assert_eq!(format!("{low:.4} {high:.4}"), expected);
        }
        assert_eq!(share_interval(20, 20).unwrap()[1], 1.0);
        assert_eq!(share_interval(0, 0), None);
    }

    #[test]
    fn the_paired_interval_holds_its_95_percent_without_being_much_wider() {
        const SUITES: u32 = 4000;
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for trials in [10, 24, 100, 500] {
            for chances in
                [[0.01, 0.01], [0.05, 0.0], [0.1, 0.1], [0.2, 0.05], [0.3, 0.3], [0.5, 0.1]]
            {
                let holds = |_: &u32| {
                    let mut only = [0; 2];
                    for roll in (0..trials).map(|_| rng.random::<f64>()) {
                        only[0] += u64::from(roll < chances[0]);
                        only[1] += u64::from(roll > 1.0 - chances[1]);
                    }
                    let [low, high] = paired_interval(only, trials).unwrap();
                    (low..=high).contains(&(chances[0] - chances[1]))
                };
                let coverage = (0..SUITES).filter(holds).count() as f64 / f64::from(SUITES);
                let most = if trials == 500 && chances[0] >= 0.1 { 0.97 } else { 1.0 };
                assert!((0.943..=most).contains(&coverage), "{trials} {chances:?}: {coverage}");
            }
        }
    }

    #[test]
    fn with_equal_weights_a_ratio_has_students_interval() {
        let gaps = Vec::from_iter((0..40).map(|n| (f64::from(n % 4), 10.0)));
        let [low, high] = ratio_interval(&gaps).unwrap();
        // The mean is 1.5, its error is 0.17903, and Student's factor is 2.0227.
        assert_eq!(format!("{low:.4} {high:.4}"), "0.1138 0.1862");
        assert_eq!(ratio_interval(&gaps[..29]), None);
    }
}
