//! What speed is worth, in words and a table.

use super::figures::{Quoted, elo_estimate, gain, percent};
use super::{Block, Table};
use crate::summary::WorthSummary;
use crate::summary::series::Estimate;

pub fn finding(worth: &WorthSummary) -> String {
    let elo = Quoted::elo(Estimate::around(worth.elo_per_doubling, worth.elo_per_doubling_err95));
    format!("A doubling of speed is worth {} Elo here ({}).", elo.value, elo.interval())
}

/// The forecast for the first engine that has one.
pub fn forecast(worth: &WorthSummary) -> Option<String> {
    let row = worth.forecasts.first()?;
    if row.elo_range.is_none() {
        return Some("none yet, since the speed-up or the odds match has no error bar".into());
    }
    let elo = elo_estimate(Estimate { value: row.elo, ci: row.elo_range });
    Some(format!("{elo} for a speed-up of {}", gain(row.speedup)))
}

pub fn blocks(worth: &WorthSummary) -> Vec<Block> {
    let table = Table::of(
        &worth.forecasts,
        &[
            ("Engine", &|row| Some(row.name.clone())),
            ("Speed-up", &|row| Some(gain(row.speedup))),
            ("Expected Elo", &|row| Some(format!("{:+.1}", row.elo))),
            ("Range", &|row| row.elo_range.map(|[low, high]| format!("[{low:+.1}, {high:+.1}]"))),
            ("Chance of passing", &|row| row.pass_probability.map(percent)),
            ("Expected games", &|row| row.expected_games.map(|games| games.to_string())),
        ],
    );
    let test = &worth.sprt;
    let legend = format!(
        "Forecasts for an SPRT of [{}, {}] {} Elo, if the expected Elo is right, at the odds match's draw rate. They hold only if the faster \
         engine searches the same way.",
        test.elo0, test.elo1, test.model
    );
    if table.rows.is_empty() {
        return Vec::new();
    }
    let heading = Block::Heading("What the speed is worth".into());
    vec![heading, Block::Table(table), Block::Paragraph(legend)]
}
