//! A sample of the games, and the results by opening. They are for the page, and no part of the JSON.

use shakmaty::san::SanPlus;

use crate::chess::{Opening, Variant};
use crate::state::{GamesState, KeptGame, OpeningResults};

/// Only the openings that were played most are listed.
const LISTED_OPENINGS: usize = 20;

#[derive(Clone, Default)]
pub struct HighlightsSummary {
    /// The most telling first.
    pub games: Vec<KeptGame>,
    /// The names of the players that `games` refer to by number.
    pub names: Vec<String>,
    pub openings: Vec<ListedOpening>,
}

#[derive(Clone)]
pub struct ListedOpening {
    /// As in the headings of its games.
    pub group: usize,
    /// Its moves or FEN.
    pub name: String,
    pub results: OpeningResults,
}

impl HighlightsSummary {
    pub fn of(state: &GamesState, names: &[&str]) -> Self {
        let mut openings = Vec::from_iter(state.highlights.openings.iter().enumerate());
        openings.sort_by_key(|(_, (_, results))| {
            std::cmp::Reverse(results.by_white.iter().sum::<u64>())
        });
        let listed = openings.into_iter().take(LISTED_OPENINGS);
        let listed = listed.filter_map(|(group, (opening, &results))| {
            Some(ListedOpening { group, name: name_of(opening, state.plan.variant)?, results })
        });
        Self {
            games: state.highlights.sample.games(),
            names: names.iter().map(|&name| name.to_owned()).collect(),
            openings: listed.collect(),
        }
    }
}

fn name_of(opening: &Opening, variant: Variant) -> Option<String> {
    let mut position = opening.start(variant).ok()?;
    let mut words = Vec::from_iter(opening.fen.clone());
    for uci in &opening.moves {
        let legal = uci.to_move(&position).ok()?;
        words.push(SanPlus::from_move_and_play_unchecked(&mut position, legal).to_string());
    }
    Some(if words.is_empty() { "the initial position".into() } else { words.join(" ") })
}
