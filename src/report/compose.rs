//! What a report says, and in which order.

use super::conditions::Importance;
use super::{
    Block, Document, agreement, answer, baseline, bench, conditions, curve, games, highlights,
    plots, ratings, solve, tournament, tune, workers, worth,
};
use crate::experiment::{Experiment, Stage};
use crate::privacy;
use crate::summary::{RatingsSummary, Summary};

/// A post has no more warnings than this, and then says how many it left out.
const POSTED_LINES: usize = 10;

/// Where a report is going, which decides how much it holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Medium {
    /// Every figure.
    Text,
    /// Nothing that grows with a tournament's pairings.
    Post,
    /// Plots and openings as well.
    Page,
}

/// The answer comes first, then the conditions and each stage's figures.
/// `experiments` are those of the summary's run, or of each of its runs.
pub fn compose(summary: &Summary, experiments: &[Experiment], medium: Medium) -> Document {
    let Document { title, mut blocks } = answer::answer(summary);
    match medium {
        Medium::Text => {}
        Medium::Post => {
            // The answer's tables are left out, since the sections below have the same rows.
            blocks.retain(|block| !matches!(block, Block::Table(_)));
            for block in &mut blocks {
                block.keep_first(POSTED_LINES);
            }
        }
        Medium::Page => blocks.insert(1.min(blocks.len()), plots::main(summary)),
    }
    let conditions = |summary: &Summary, experiment| {
        Some(conditions::facts(summary, summary.run.as_ref()?, experiment, Importance::Detail))
    };
    if let Some(facts) = experiments.first().and_then(|first| conditions(summary, first)) {
        blocks.extend([Block::Heading("Conditions".into()), Block::Facts(facts)]);
    }
    for ((run, experiment), number) in summary.runs.iter().zip(experiments).zip(1..) {
        // A post gives an engine's conditions once, and a later run has those of the earlier engines too.
        let is_restated = |later| experiment.is_continued_by(later);
        if medium == Medium::Post
            && summary.baseline.is_some()
            && experiments.get(number).is_some_and(is_restated)
        {
            continue;
        }
        let is_alone =
            number == experiments.len() && !blocks.iter().any(|it| matches!(it, Block::Heading(_)));
        let heading = if is_alone && number > 1 {
            "Conditions of the last run".into()
        } else {
            format!("Run {number}: {}", privacy::scrub(&experiment.title))
        };
        blocks.push(Block::Heading(heading));
        blocks.extend(conditions(run, experiment).map(Block::Facts));
        blocks.extend(run.bench.iter().map(bench::table));
    }
    for stage in Stage::ALL {
        match stage {
            Stage::Tune => {
                let winner = summary.run.as_ref().and_then(|run| run.engines.first());
                blocks.extend(
                    summary
                        .tune
                        .iter()
                        .flat_map(|found| tune::blocks(found, winner, medium == Medium::Page)),
                );
            }
            Stage::Agreement => blocks.extend(summary.agreement.iter().flat_map(agreement::blocks)),
            Stage::Worth => blocks.extend(summary.worth.iter().flat_map(worth::blocks)),
            Stage::Bench => {
                let Some(bench) = &summary.bench else { continue };
                blocks.extend(bench::blocks(bench));
                if medium != Medium::Post || bench.engines.len() <= games::FEW_PAIRINGS {
                    blocks.extend(bench::details(bench));
                }
                blocks.push(plots::of_bench(bench));
            }
            Stage::Solve => {
                let (is_post, is_page) = (medium == Medium::Post, medium == Medium::Page);
                blocks.extend(
                    summary.solve.iter().flat_map(|it| solve::blocks(it, is_post, is_page)),
                );
            }
            Stage::Games => blocks.extend(of_games(summary, medium)),
        }
    }
    Document { title, blocks }
}

fn of_games(summary: &Summary, medium: Medium) -> Vec<Block> {
    let players = summary.ratings.as_ref().map_or(0, |list| list.players.len());
    let is_large = summary.pairings.len().max(players) > games::FEW_PAIRINGS;
    let is_brief = (is_large || summary.common_opponent().is_some()) && medium == Medium::Post;
    let mut blocks = Vec::new();
    blocks.extend(summary.knockout.iter().flat_map(tournament::bracket));
    let opponent = summary.common_opponent();
    if let Some(name) = opponent {
        blocks.extend([Block::Heading(format!("Against {name}")), baseline::table(summary, name)]);
    }
    blocks.extend(summary.curve.iter().flat_map(curve::blocks));
    // In a post, a rating list would give each engine a second figure for the same thing.
    let repeats_table = |list: &&RatingsSummary| {
        medium == Medium::Post
            && opponent.is_some()
            && list.anchor.as_ref() == opponent
            && list.anchor_rating == 0.0
    };
    if let Some(list) = summary.ratings.as_ref().filter(|list| !repeats_table(list)) {
        blocks.extend(ratings::blocks(list));
        blocks.push(plots::of_ratings(list));
        if !is_brief && opponent.is_none() {
            blocks.extend(ratings::crosstable(list));
        }
    }
    if !is_large && !is_brief || medium == Medium::Text {
        blocks.extend(games::results(summary));
    } else if !summary.pairings.is_empty()
        && opponent.is_none()
        && (medium == Medium::Page || summary.pairings.len() < players)
    {
        blocks.extend([Block::Heading("Pairings".into()), tournament::pairings(summary)]);
    }
    blocks.extend(games::games(summary, is_brief));
    blocks.extend(workers::blocks(&summary.workers));
    if medium == Medium::Page {
        blocks.extend(highlights::blocks(summary));
    }
    blocks
}
