//! A tournament in which every engine plays the baseline, told from those engines' side.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use super::document::Link;
use super::figures::{Quoted, percent};
use super::{Block, Table, games, tournament};
use crate::summary::{PairingSummary, Summary};
use crate::text::{counted, listed_up_to};

const MAX_NAMED: usize = 4;

/// Each engine that has played, with its result, in the natural order of the names.
pub fn results(summary: &Summary) -> Vec<(&String, &PairingSummary)> {
    let played = summary.pairings.iter().filter(|result| result.games > 0);
    let mut rows = Vec::from_iter(played.filter_map(|it| Some((&it.engines.as_ref()?[0], it))));
    alphanumeric_sort::sort_slice_by_str_key(&mut rows, |(name, _)| *name);
    rows
}

pub fn finding(summary: &Summary, baseline: &str) -> Option<String> {
    let rows = results(summary);
    let score = |result: &PairingSummary| result.estimate.score.unwrap_or(0.0);
    let (best, top) = rows.iter().rev().max_by(|a, b| score(a.1).total_cmp(&score(b.1)))?;
    let points = format!("{} of the points", percent(score(top)));
    let level = rows.iter().filter(|(_, result)| score(result) == score(top)).count() as u64 - 1;
    let (who, size) = match top.quoted_elo().filter(|elo| elo.ci.is_some()).map(Quoted::elo) {
        _ if level > 0 => (format!("{best} and {} score", counted(level, "other")), points),
        Some(elo) => (format!("{best} scores"), format!("{} Elo ({})", elo.value, elo.interval())),
        None => (format!("{best} scores"), points),
    };
    let mut text = format!("{who} highest against {baseline}: {size}.");
    let repeats = summary.games.as_ref().and_then(|it| Some((it.repeated_games?, it.games)));
    if repeats.is_some_and(|(repeats, games)| 10 * repeats > games) {
        return Some(
            text + " But many games repeat an earlier one, so that is less sure than it looks.",
        );
    }
    let mut groups = BTreeMap::<(u8, &str), Vec<String>>::new();
    for (name, result) in &rows {
        let place_and_words = match games::judgement(result, 0) {
            Some(Ordering::Greater) => (1, "Stronger than the baseline"),
            Some(Ordering::Less) => (2, "Weaker than the baseline"),
            // Its test speaks for it.
            _ if result.sprt.is_some() => continue,
            Some(Ordering::Equal) => (3, "Not shown to differ from the baseline"),
            None if result.games < games::FEW_GAMES => (4, "Too few games to judge, under 30"),
            None => (5, "Not judged, for its forfeits or its results all alike"),
        };
        groups.entry(place_and_words).or_default().push((*name).clone());
    }
    for (name, _) in rows.iter().filter(|(_, result)| result.elo_allowing_for_stop().is_some()) {
        let place_and_words = (6, "With an Elo that allows for the test's early stop");
        groups.entry(place_and_words).or_default().push((*name).clone());
    }
    for ((_, words), names) in groups {
        let is_everyone = names.len() == rows.len() && names.len() > 2;
        let names =
            if is_everyone { "all of them".into() } else { listed_up_to(&names, MAX_NAMED) };
        text += &format!(" {words}: {names}.");
    }
    Some(text)
}

/// The baseline has a row too, where its name belongs.
pub fn table(summary: &Summary, baseline: &String) -> Block {
    let mut rows = Vec::from_iter(results(summary).into_iter().map(|(name, it)| (name, Some(it))));
    if !rows.is_empty() {
        rows.push((baseline, None));
    }
    alphanumeric_sort::sort_slice_by_str_key(&mut rows, |(name, _)| *name);
    let elo = |result: &PairingSummary| match result.quoted_elo() {
        Some(elo) if elo.ci.is_none() => format!("{:+.0}", elo.value),
        Some(elo) => Quoted::elo(elo).value,
        None if result.estimate.score > Some(0.5) => "won all".into(),
        None => "lost all".into(),
    };
    let table = Table::of(
        &rows,
        &[
            ("Engine", &|(name, _)| Some((*name).clone())),
            ("Elo", &|(_, result)| Some(result.map_or("0".into(), elo))),
            ("95% interval", &|(_, result)| match result {
                Some(result) => {
                    Quoted::elo(result.quoted_elo()?).range().or(Some("no error bar".into()))
                }
                None => Some("baseline".into()),
            }),
            ("Games", &|(_, result)| games::outcomes((*result)?)),
            ("SPRT", &|(_, result)| Some(tournament::outcome((*result)?.sprt?).into())),
        ],
    );
    Block::Table(table.linked(&rows, |(name, _)| Some(Link::games_of([*name]))))
}
