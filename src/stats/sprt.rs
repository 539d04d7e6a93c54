//! The sequential probability ratio test.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::elo::{NELO_PER_DEVIATION, score_of};
use super::{Counts, likelihood};

/// The scale on which the bounds of a test are given.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EloModel {
    /// Ordinary Elo: a function of the expected score.
    #[default]
    Logistic,
    /// The lead in units of the results' spread, the default of fishtest and fastchess.
    Normalized,
    /// Logistic bounds tested under the BayesElo draw model, as in cutechess-cli.
    BayesElo,
    /// Bounds on the BayesElo scale itself, as in fastchess.
    Bayesian,
}

impl EloModel {
    /// Whether it describes single games only.
    pub(crate) fn needs_games(self) -> bool {
        matches!(self, EloModel::BayesElo | EloModel::Bayesian)
    }
}

impl fmt::Display for EloModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            EloModel::Logistic => "logistic",
            EloModel::Normalized => "normalized",
            EloModel::BayesElo => "bayeselo",
            EloModel::Bayesian => "bayesian",
        })
    }
}

impl FromStr for EloModel {
    type Err = InvalidSprt;

    fn from_str(text: &str) -> Result<Self, InvalidSprt> {
        match text.trim().to_lowercase().as_str() {
            "logistic" => Ok(EloModel::Logistic),
            "normalized" | "normalised" => Ok(EloModel::Normalized),
            "bayeselo" => Ok(EloModel::BayesElo),
            "bayesian" => Ok(EloModel::Bayesian),
            _ => Err(InvalidSprt(format!(
                "`{text}` is not an Elo model; choose logistic, normalized, bayeselo or bayesian"
            ))),
        }
    }
}

impl<'de> Deserialize<'de> for EloModel {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
    }
}

/// Where a test stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SprtVerdict {
    /// The upper bound was reached: `elo1` is accepted over `elo0`.
    H1,
    /// The lower bound was reached: `elo0` is accepted over `elo1`.
    H0,
    /// Neither bound was reached.
    #[serde(rename = "undecided")]
    Undecided,
}

/// Parameters that make no test. The message names the fix.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSprt(String);

/// A test of H0: Elo = `elo0` against H1: Elo = `elo1`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Sprt {
    pub(crate) model: EloModel,
    pub(crate) elo0: f64,
    pub(crate) elo1: f64,
    pub(crate) alpha: f64,
    pub(crate) beta: f64,
}

impl Sprt {
    /// `alpha` is the chance of accepting H1 when H0 holds, and `beta` that of the reverse.
    pub fn new(
        model: EloModel,
        [elo0, elo1]: [f64; 2],
        alpha: f64,
        beta: f64,
    ) -> Result<Self, InvalidSprt> {
        // Beyond 230 the normalized fit has no starting point.
        let limit = if model == EloModel::Normalized { 200.0 } else { 1000.0 };
        let is_rate = |rate: f64| (1e-12..0.5).contains(&rate);
        let fault = if ![elo0, elo1].iter().all(|elo| elo.abs() <= limit) {
            format!("{model} SPRT bounds must lie within ±{limit} Elo, not at [{elo0}, {elo1}]")
        } else if elo1 - elo0 < 1e-6 {
            format!("elo0 must be below elo1, as in [0, 3], but the bounds are [{elo0}, {elo1}]")
        } else if !is_rate(alpha) || !is_rate(beta) {
            format!(
                "alpha and beta are fractions between 0 and 0.5, such as 0.05, \
                 not {alpha} and {beta}"
            )
        } else {
            return Ok(Self { model, elo0, elo1, alpha, beta });
        };
        Err(InvalidSprt(fault))
    }

    /// The LLRs at which H0 and H1 are accepted (Wald, 1945).
    pub fn llr_bounds(&self) -> [f64; 2] {
        [(self.beta / (1.0 - self.alpha)).ln(), ((1.0 - self.beta) / self.alpha).ln()]
    }

    /// The exact generalized log-likelihood ratio, which is finite for any counts.
    ///
    /// The two BayesElo models describe single games, so under them pairs are tested as logistic.
    pub fn llr(&self, counts: Counts) -> f64 {
        if counts.samples() == 0 {
            return 0.0;
        }
        let best = |elo| match (self.model, counts) {
            (EloModel::Normalized, _) => likelihood::normalized(counts, elo),
            (EloModel::BayesElo, Counts::Games(games)) => likelihood::bayeselo(games, elo),
            (EloModel::Bayesian, Counts::Games(games)) => likelihood::bayesian(games, elo),
            _ => likelihood::logistic(counts, elo),
        };
        best(self.elo1) - best(self.elo0)
    }

    /// What an LLR decides.
    pub fn verdict(&self, llr: f64) -> SprtVerdict {
        let [lower, upper] = self.llr_bounds();
        if llr >= upper {
            SprtVerdict::H1
        } else if llr <= lower {
            SprtVerdict::H0
        } else {
            SprtVerdict::Undecided
        }
    }

    /// The expected scores under H0 and H1, when one game has this variance.
    pub(super) fn scores(&self, game_variance: f64) -> [f64; 2] {
        [self.elo0, self.elo1].map(|elo| match self.model {
            EloModel::Normalized => 0.5 + elo * game_variance.sqrt() / NELO_PER_DEVIATION,
            _ => score_of(elo),
        })
    }

    /// The second-order approximation of the LLR. It explodes when nearly all results are
    /// alike, so no test may stop on it.
    pub(crate) fn quadratic_llr(&self, counts: Counts) -> f64 {
        let seen = counts.filled();
        let [s0, s1] = self.scores(counts.games_per_sample() * seen.variance());
        seen.total() * (s1 - s0) * (seen.mean() - s0.midpoint(s1)) / seen.variance()
    }
}
