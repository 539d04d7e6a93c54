//! How far a run has come, in one line.

use std::time::Duration;

use indicatif::HumanDuration;

use super::figures::{elo_estimate, gain_estimate};
use crate::summary::{OpenStage, RunProgress};
use crate::text::counted;

/// `120 of 400 games, +5 Elo [-9, +19], LLR 0.81 [-2.94, 2.94], about 3 minutes left`
pub fn line(progress: &RunProgress) -> String {
    let count = |noun| match progress.total {
        Some(total) => format!("{} of {}", progress.done, counted(total, noun)),
        None => counted(progress.done, noun),
    };
    let mut parts = vec![match progress.stage {
        OpenStage::Tune => format!("tuning, after {}", count("measurement")),
        OpenStage::Agreement => "comparing what the engines compute".into(),
        OpenStage::Bench => count("round"),
        OpenStage::Solve => count("attempt"),
        OpenStage::Match => count("game"),
    }];
    parts.extend(progress.speedup.filter(|gain| gain.ci.is_some()).map(gain_estimate));
    parts.extend(progress.elo.map(elo_estimate));
    if let (Some(llr), Some([lower, upper])) = (progress.llr, progress.llr_bounds) {
        parts.push(format!("LLR {llr:.2} [{lower:.2}, {upper:.2}]"));
    }
    if let Some(seconds) = progress.seconds_left {
        let hedge = if progress.stage == OpenStage::Bench { "at most" } else { "about" };
        parts.push(format!("{hedge} {} left", HumanDuration(Duration::from_secs(seconds))));
    }
    parts.join(", ")
}
