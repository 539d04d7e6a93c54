//! The rating table that Ordo's readers know, and the crosstable.

use super::document::Link;
use super::figures::{or_none, rounded};
use super::{Block, Table};
use crate::summary::{Rated, RatingsSummary};
use crate::text::{listed_up_to, non_empty};

/// A crosstable of more players is too wide to read. The JSON has them all.
const CROSSTABLE_PLAYERS: usize = 20;
const NAMED_ANCHORS: usize = 4;

/// Such a player has no finite rating, and is listed above those who have.
fn has_won_every_game(player: &Rated) -> bool {
    player.wins == player.games
}

/// Whether the players fall into groups that cannot be rated against each other.
fn has_pools(ratings: &RatingsSummary) -> bool {
    ratings.players.iter().any(|player| player.pool > Some(1))
}

fn pool_of(player: &Rated, ratings: &RatingsSummary) -> Option<String> {
    if has_pools(ratings) { player.pool.map(|pool| pool.to_string()) } else { None }
}

pub fn finding(ratings: &RatingsSummary) -> Option<String> {
    let (rated, unrated): (Vec<&Rated>, Vec<&Rated>) =
        ratings.players.iter().partition(|player| player.rating.is_some());
    if has_pools(ratings) {
        let players = ratings.players.len();
        return Some(format!("These {players} players cannot all be rated on one scale."));
    }
    let swept: Vec<_> = unrated.iter().filter(|player| has_won_every_game(player)).collect();
    let mut sentences = Vec::new();
    match swept[..] {
        [] => {}
        [Rated { name, .. }] => sentences
            .push(format!("{name} won every game, so it comes first, with no finite rating.")),
        _ => sentences.push(format!(
            "{} players won every game, so they come first, with no finite rating.",
            swept.len()
        )),
    }
    if let [first, second, ..] = rated[..] {
        let among = if unrated.is_empty() {
            rated.len().to_string()
        } else {
            format!("the {} who can be rated", rated.len())
        };
        let lead = match first.cfs_next {
            _ if ratings.white_advantage.is_none() => {
                ", but these games cannot tell that from White's advantage"
            }
            Some(confidence) if confidence >= 0.975 => ", which is beyond the noise",
            Some(_) => ", which is within the noise",
            None => "",
        };
        let gap = first.rating? - second.rating?;
        sentences.push(if gap < 0.5 {
            format!("{} and {} share the highest rating of {among}.", first.name, second.name)
        } else {
            format!(
                "{} is rated highest of {among}. It is {gap:.0} above {}{lead}.",
                first.name, second.name
            )
        });
    }
    if !ratings.other_anchors.is_empty() {
        let fixed = Vec::from_iter(ratings.anchor.iter().chain(&ratings.other_anchors).cloned());
        let fixed = listed_up_to(&fixed, NAMED_ANCHORS);
        sentences.push(format!("The ratings of {fixed} were given, and not measured."));
    }
    non_empty(sentences.join(" "))
}

fn ranked(ratings: &RatingsSummary) -> Vec<(usize, &Rated)> {
    let mut players: Vec<&Rated> = ratings.players.iter().collect();
    players.sort_by_key(|player| !has_won_every_game(player));
    (1..).zip(players).collect()
}

/// A table whose rows begin with the rank and the name of these players.
fn by_player(table: Table, ranked: &[(usize, &Rated)]) -> Block {
    let table = table.linked(ranked, |(_, player)| Some(Link::games_of([&player.name])));
    Block::Table(Table { names_at: 1, ..table })
}

/// The list with only the columns that an answer needs.
pub fn standings(ratings: &RatingsSummary) -> Block {
    let ranked = ranked(ratings);
    let table = Table::of(
        &ranked,
        &[
            ("#", &|(rank, _)| Some(rank.to_string())),
            ("Engine", &|(_, p)| Some(p.name.clone())),
            ("Rating", &|(_, p)| p.rating.map(|rating| format!("{:.0}", rounded(rating, 0)))),
            ("+/-", &|(_, p)| p.err95.map(|error| format!("{error:.0}"))),
            ("Points", &|(_, p)| Some(format!("{}/{}", p.points, p.games))),
            ("Pool", &|(_, p)| pool_of(p, ratings)),
        ],
    );
    by_player(table, &ranked)
}

pub fn blocks(ratings: &RatingsSummary) -> Vec<Block> {
    let ranked = ranked(ratings);

    let or_dashes = |figure: Option<f64>, decimals| {
        Some(figure.map_or("----".into(), |x| format!("{:.decimals$}", rounded(x, decimals))))
    };
    let table = Table::of(
        &ranked,
        &[
            ("#", &|(rank, _)| Some(rank.to_string())),
            ("PLAYER", &|(_, p)| Some(p.name.clone())),
            (":", &|_| Some(":".into())),
            ("RATING", &|(_, p)| or_dashes(p.rating, 1)),
            ("ERROR", &|(_, p)| or_dashes(p.err95, 1)),
            ("POINTS", &|(_, p)| Some(format!("{:.1}", p.points))),
            ("PLAYED", &|(_, p)| Some(p.games.to_string())),
            ("(%)", &|(_, p)| Some(format!("{:.1}", 100.0 * p.points / p.games as f64))),
            ("CFS(%)", &|(_, p)| or_dashes(p.cfs_next.map(|cfs| 100.0 * cfs), 0)),
            ("W", &|(_, p)| Some(p.wins.to_string())),
            ("D", &|(_, p)| Some(p.draws.to_string())),
            ("L", &|(_, p)| Some(p.losses.to_string())),
            ("POOL", &|(_, p)| pool_of(p, ratings)),
        ],
    );
    let with_sd = |value: Option<f64>, sd: Option<f64>, scale: f64, unit: &str| {
        let sd = sd.map(|sd| format!(" +/- {:.2}", scale * sd)).unwrap_or_default();
        value.map(|value| format!("{:.2}{unit}{sd}", rounded(scale * value, 2)))
    };
    // Next to 0% or 100% a deviation would reach past what is possible.
    let draw_rate_sd = ratings
        .draw_rate_sd
        .filter(|&sd| ratings.draw_rate.is_some_and(|rate| sd < rate.min(1.0 - rate)));
    let has_deviations = ratings.white_advantage_sd.or(ratings.draw_rate_sd).is_some();
    let scale = format!(
        "Ordo's, on which a point is 0.991 Elo{}",
        if has_deviations { "; +/- is one standard deviation" } else { "" }
    );
    let errors = "95%, and the chance of being stronger than the next; both from single games";
    let facts = Block::facts([
        ("White advantage", with_sd(ratings.white_advantage, ratings.white_advantage_sd, 1.0, "")),
        ("Draw rate (equal opponents)", with_sd(ratings.draw_rate, draw_rate_sd, 100.0, "%")),
        (
            "Anchor",
            ratings.anchor.as_ref().map(|name| format!("{name}, at {}", ratings.anchor_rating)),
        ),
        ("Also fixed", non_empty(ratings.other_anchors.join(", "))),
        ("Scale", Some(scale)),
        ("ERROR and CFS", Some(errors.into())),
    ]);
    let mut blocks = vec![Block::Heading("Ratings".into()), by_player(table, &ranked), facts];
    let is_thin = ratings.players.iter().any(|player| player.err95.is_some() && player.games < 100);
    let mut note = |text: &str| blocks.push(Block::Paragraph(text.into()));
    if is_thin {
        note("With under 100 games a player's error is rough, and on the narrow side.");
    }
    if ranked.len() == 2 && ratings.notes.is_empty() {
        note("For two engines, quote the result below and not this table.");
    }
    ratings.notes.iter().for_each(|text| note(text));
    blocks
}

pub fn crosstable(ratings: &RatingsSummary) -> Vec<Block> {
    let ranked = ranked(ratings);
    if !(3..=CROSSTABLE_PLAYERS).contains(&ranked.len()) {
        return Vec::new();
    }
    let mut header = vec!["#".into(), "Points/games".into()];
    header.extend(ranked.iter().map(|(rank, _)| rank.to_string()));
    let row = |(rank, player): &(usize, &Rated)| {
        let cell = |(_, other): &(usize, &Rated)| {
            let met = player.against.get(&other.name);
            or_none(met, |against| format!("{}/{}", against.points, against.games))
        };
        [rank.to_string(), player.name.clone()].into_iter().chain(ranked.iter().map(cell)).collect()
    };
    let table = Table { header, rows: ranked.iter().map(row).collect(), ..Table::default() };
    vec![Block::Heading("Crosstable".into()), by_player(table, &ranked)]
}
