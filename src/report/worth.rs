//! What speed is worth, in words and a table.

use super::figures::{gain, percent, with_error};
use super::{Block, Table};
use crate::summary::WorthSummary;

pub fn finding(worth: &WorthSummary) -> String {
    format!(
        "A doubling of speed is worth {} Elo here.",
        with_error(Some(worth.elo_per_doubling), worth.elo_per_doubling_err95)
    )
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
        "Forecasts for an SPRT of [{}, {}] {} Elo, at the odds match's draw rate. They hold only if the faster \
         engine searches the same way.",
        test.elo0, test.elo1, test.model
    );
    if table.rows.is_empty() {
        Vec::new()
    } else {
        vec![
            Block::Heading("What the speed is worth".into()),
            Block::Table(table),
            Block::Paragraph(legend),
        ]
    }
}
