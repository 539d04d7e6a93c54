//! Cutting a document down until it fits a terminal's screen or a chat message.

use super::{Block, Document};
use crate::names;
use crate::text::{clipped, joined};

/// How much is kept of each block, from the most to the least: its lines, and the characters of each.
const CUTS: [(usize, usize); 7] =
    [(20, 500), (12, 400), (8, 300), (6, 240), (4, 200), (3, 150), (2, 120)];

/// A name in a table, or the label of a fact, is cut to a line's characters divided by this.
const CELL_SHARE: usize = 6;

const COLUMNS: usize = 80;

/// A title that sets names against each other keeps what tells them apart.
fn short_title(title: &str, most: usize) -> String {
    const AGAINST: &str = " against ";
    match title.split_once(AGAINST) {
        Some(sides) if title.chars().count() > most => {
            let each = most.saturating_sub(AGAINST.len()) / 2;
            names::shortened(&<[_; 2]>::from(sides), each).join(AGAINST)
        }
        _ => clipped(title, most),
    }
}

impl Document {
    /// The document, shortened to at `most` this many lines of 80 columns.
    pub fn within_lines(&self, most: usize) -> Self {
        self.shortened(|document| {
            let text = document.clone().wrapped(COLUMNS);
            let rows = |line| textwrap::core::display_width(line).div_ceil(COLUMNS).max(1);
            text.lines().map(rows).sum::<usize>() <= most
        })
    }

    /// The longest form that `fits`. Figures are dropped first, then warnings, and verdicts last.
    pub(super) fn shortened(&self, fits: impl Fn(&Self) -> bool) -> Self {
        let mut short = self.clone();
        for (lines, chars) in CUTS {
            short.title = self.title.as_deref().map(|title| short_title(title, chars / 3));
            short.blocks.clone_from(&self.blocks);
            for block in &mut short.blocks {
                // Each verdict answers a question of its own, so they are cut last.
                let least = if matches!(block, Block::Verdicts(_)) { 6 } else { 0 };
                block.keep_first(lines.max(least));
                block.clip(chars);
            }
            if fits(&short) {
                return short;
            }
        }
        let weight = |block: &Block| match block {
            Block::Verdicts(_) => 2,
            Block::Warnings(_) => 1,
            _ => 0,
        };
        while !fits(&short)
            && let Some(least) =
                (0..short.blocks.len()).rev().min_by_key(|&place| weight(&short.blocks[place]))
        {
            short.blocks.remove(least);
        }
        short
    }
}

fn keep_first<T>(items: &mut Vec<T>, most: usize, note: impl Fn(String) -> T) {
    // A note in the place of one item would save nothing.
    if items.len() > most + 1 {
        let others = format!("({} more in the full report)", items.len() - most);
        items.splice(most.., [note(others)]);
    }
}

impl Block {
    /// Keeps the first lines, and says how many more there were.
    pub(super) fn keep_first(&mut self, most: usize) {
        match self {
            Block::Verdicts(lines) | Block::Warnings(lines) => keep_first(lines, most, |note| note),
            Block::Facts(facts) => {
                keep_first(facts, most.max(7), |note| ("...".into(), note));
                for (_, value) in facts {
                    let mut lines: Vec<String> = value.lines().map(str::to_owned).collect();
                    keep_first(&mut lines, most, |note| note);
                    *value = lines.join("\n");
                }
            }
            Block::Table(table) => {
                let (columns, names_at) = (table.header.len(), table.names_at);
                let others = format!("({} more)", table.rows.len().saturating_sub(most));
                keep_first(&mut table.rows, most, |_| {
                    let mut row = vec![String::new(); columns];
                    row[names_at].clone_from(&others);
                    row
                });
            }
            Block::Heading(_) | Block::Paragraph(_) | Block::Plots(_) | Block::Page(_) => {}
        }
    }

    fn clip(&mut self, chars: usize) {
        match self {
            Block::Heading(text) | Block::Paragraph(text) => *text = clipped(text, chars),
            Block::Verdicts(lines) | Block::Warnings(lines) => {
                for text in lines {
                    *text = clipped(text, chars);
                }
            }
            Block::Facts(facts) => {
                let labels = Vec::from_iter(facts.iter().map(|(label, _)| label));
                let labels = names::shortened(&labels, chars / CELL_SHARE);
                for ((label, value), short) in facts.iter_mut().zip(labels) {
                    *label = short;
                    *value = joined(value.lines().map(|line| clipped(line, chars)), "\n");
                }
            }
            Block::Table(table) => {
                let all = Vec::from_iter(table.rows.iter().map(|row| &row[table.names_at]));
                let all = names::shortened(&all, chars / CELL_SHARE);
                for (row, short) in table.rows.iter_mut().zip(all) {
                    row[table.names_at] = short;
                }
            }
            Block::Plots(_) | Block::Page(_) => {}
        }
    }
}
