//! The results by opening.

use super::document::Link;
use super::figures::percent;
use super::{Block, Table};
use crate::state::OpeningResults;
use crate::summary::{ListedOpening, Summary};

pub fn blocks(summary: &Summary) -> Vec<Block> {
    let first = summary.head_to_head.as_ref().and_then(|result| Some(&result.engines.as_ref()?[0]));
    let games = |results: &OpeningResults| results.by_white.iter().sum::<u64>();
    let openings = Table::of(
        &summary.highlights.openings,
        &[
            ("Opening", &|opening| Some(opening.name.clone())),
            ("Games", &|ListedOpening { results, .. }| Some(games(results).to_string())),
            ("1-0", &|ListedOpening { results, .. }| Some(results.by_white[2].to_string())),
            ("Drawn", &|ListedOpening { results, .. }| Some(results.by_white[1].to_string())),
            ("0-1", &|ListedOpening { results, .. }| Some(results.by_white[0].to_string())),
            (
                &format!("Score of {}", first.map_or("", String::as_str)),
                &|ListedOpening { results, .. }| {
                    first.map(|_| percent(results.half_points as f64 / 2.0 / games(results) as f64))
                },
            ),
        ],
    )
    .linked(&summary.highlights.openings, |opening| {
        Some(Link::Games(vec![("opening", opening.group.to_string())]))
    });
    let mut blocks = Vec::new();
    if !openings.rows.is_empty() {
        let legend = "Those played most, by the book's first move for each side. With few games to a row, most differences are chance.";
        blocks.extend([
            Block::Heading("Openings".into()),
            Block::Paragraph(legend.into()),
            Block::Table(openings),
        ]);
    }
    blocks
}
