//! What speed is worth: Elo per doubling from a time-odds match, and what follows from it.

use serde::{Deserialize, Serialize};

use super::{BenchSummary, PairingSummary};
use crate::experiment::Experiment;
use crate::stats::Sprt;

/// What a doubling of speed is worth, and what follows for each gain: `worth` in the JSON.
#[derive(Serialize, Deserialize)]
pub struct WorthSummary {
    pub odds: f64,
    pub elo_per_doubling: f64,
    pub elo_per_doubling_err95: Option<f64>,
    /// The test whose length is forecast.
    #[serde(deserialize_with = "super::pairing::read_sprt")]
    pub sprt: Sprt,
    pub forecasts: Vec<Forecast>,
}

/// The Elo that one gain in speed should bring, and how an SPRT of it would go.
#[derive(Serialize, Deserialize)]
pub struct Forecast {
    pub name: String,
    pub speedup: f64,
    pub elo: f64,
    /// From the extremes of both intervals.
    pub elo_range: Option<[f64; 2]>,
    pub pass_probability: Option<f64>,
    pub expected_games: Option<f64>,
}

impl WorthSummary {
    pub fn new(
        experiment: &Experiment,
        odds_match: &PairingSummary,
        bench: Option<&BenchSummary>,
    ) -> Option<Self> {
        let plan = experiment.worth?;
        let doublings = plan.odds.log2();
        let slope = odds_match.estimate.elo? / doublings;
        let error = odds_match.estimate.elo_err95.map(|error| error / doublings);
        let sprt = plan.forecast;
        let draw_rate = odds_match.draws? as f64 / odds_match.games as f64;

        let forecast = |(name, speedup, interval): (String, f64, Option<[f64; 2]>)| {
            let gain = |slope: f64, speedup: f64| slope * (1.0 + speedup).log2();
            let elo = gain(slope, speedup);
            let elo_range = error.zip(interval).map(|(error, ends)| {
                let corners =
                    [slope - error, slope + error].map(|slope| ends.map(|end| gain(slope, end)));
                [f64::min, f64::max].map(|pick| corners.into_iter().flatten().fold(elo, pick))
            });
            let outlook = sprt.outlook_for_logistic(elo, draw_rate);
            Forecast {
                name,
                speedup,
                elo,
                elo_range,
                pass_probability: outlook.map(|outlook| outlook.pass_probability),
                expected_games: outlook.map(|outlook| outlook.expected_games.round()),
            }
        };
        let measured = bench
            .iter()
            .flat_map(|bench| &bench.engines)
            .filter_map(|e| Some((e.name.clone(), e.speedup?, e.speedup_ci)));
        let given = plan.speedup.map(|speedup| ("given".to_owned(), speedup, Some([speedup; 2])));
        let forecasts = measured.chain(given).map(forecast).collect();
        Some(Self {
            odds: plan.odds,
            elo_per_doubling: slope,
            elo_per_doubling_err95: error,
            sprt,
            forecasts,
        })
    }
}
