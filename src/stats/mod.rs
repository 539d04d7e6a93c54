//! Elo, sequential tests and speed comparisons, as pure functions of counts and timings.
//!
//! ```
//! use flagfall::stats::{Counts, EloModel, Sprt, SprtVerdict};
//!
//! let games = Counts::Games([994, 4162, 1137]); // losses, draws, wins
//! let test = Sprt::new(EloModel::Logistic, [0.0, 3.0], 0.05, 0.05)?;
//! assert_eq!(test.verdict(test.llr(games)), SprtVerdict::H1);
//! # Ok::<(), flagfall::stats::InvalidSprt>(())
//! ```
//!
//! `docs/statistics.md` and `docs/speed.md` state the formulas.

mod classic;
mod counts;
mod elo;
mod halving;
mod likelihood;
mod linear;
mod numeric;
mod outlook;
mod pairs;
mod race;
mod ratings;
mod sequential;
mod shares;
mod speed;
mod sprt;
mod spsa;

#[cfg(test)]
mod tests;

pub(crate) use classic::Classic;
pub use counts::Counts;
pub use elo::EloEstimate;
pub(crate) use halving::Halving;
pub(crate) use numeric::{Z95, is_clearly_more, median, student_95};
pub(crate) use outlook::Outlook;
pub(crate) use pairs::{PairScore, Pentanomial};
pub(crate) use race::{Race, RaceRules};
pub(crate) use ratings::{Anchor, Encounter, Ratings};
pub use sequential::SequentialEstimate;
pub(crate) use shares::{paired_interval, ratio_interval, share_interval};
pub(crate) use speed::Betting;
pub use speed::{SpeedComparison, SpeedVerdict};
pub use sprt::{EloModel, InvalidSprt, Sprt, SprtVerdict};
pub(crate) use spsa::{Parameter, Spsa, SpsaDecay, SpsaSteps};
