//! A run's notable games and its openings, spelt out for the page. They are no part of the JSON.

use serde::Serialize;
use shakmaty::san::SanPlus;
use shakmaty::{Chess, Position, Square};

use crate::chess::{Opening, PlayedMove, Variant};
use crate::state::{CountedGame, GamesState, OpeningResults};

/// Only the openings that were played most are listed.
const LISTED_OPENINGS: usize = 20;

#[derive(Clone, Default)]
pub struct HighlightsSummary {
    pub games: Vec<ShownGame>,
    /// Each opening's moves or FEN.
    pub openings: Vec<(String, OpeningResults)>,
}

/// A game as the page's viewer needs it.
#[derive(Clone, Serialize)]
pub struct ShownGame {
    /// Why it is shown.
    pub kind: &'static str,
    pub round: u64,
    /// White and Black.
    pub players: [String; 2],
    pub result: String,
    pub ending: String,
    /// A letter or a dot for each square, from a1 to h8.
    pub board: String,
    pub plies: Vec<ShownPly>,
}

#[derive(Clone, Serialize)]
pub struct ShownPly {
    /// With its number, as `12... Nf6`.
    pub text: String,
    /// The squares that it changes, and what stands on each afterwards.
    pub changes: Vec<(u8, char)>,
    /// The mover's score from White's side, with its depth, as `+0.31/14`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub eval: Option<String>,
    /// The same in centipawns, for the graph.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cp: Option<i64>,
}

impl HighlightsSummary {
    pub fn of(state: &GamesState, names: &[&str]) -> Self {
        let (kept, variant) = (&state.highlights, state.plan.variant);
        let kinds = [
            ("Latest", &kept.latest),
            ("Forfeits", &kept.forfeits),
            ("Won with both colours", &kept.sweeps),
        ];
        let games = kinds.into_iter().flat_map(|(kind, games)| {
            games.iter().filter_map(move |counted| {
                let players =
                    state.plan.seating(counted.scheduled.id).map(|engine| names[engine].to_owned());
                shown(counted, kind, players, variant)
            })
        });
        let mut openings: Vec<_> = kept
            .openings
            .iter()
            .filter_map(|(opening, results)| Some((opening.as_ref()?, *results)))
            .collect();
        openings
            .sort_by_key(|(_, results)| std::cmp::Reverse(results.by_white.iter().sum::<u64>()));
        let named = openings
            .into_iter()
            .take(LISTED_OPENINGS)
            .filter_map(|(opening, results)| Some((name_of(opening, variant)?, results)));
        Self { games: games.collect(), openings: named.collect() }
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

fn squares(position: &Chess) -> [char; 64] {
    Square::ALL.map(|square| position.board().piece_at(square).map_or('.', |piece| piece.char()))
}

/// `None` if the game cannot be replayed.
fn shown(
    CountedGame { scheduled, game }: &CountedGame,
    kind: &'static str,
    players: [String; 2],
    variant: Variant,
) -> Option<ShownGame> {
    let mut position = game.opening.start(variant).ok()?;
    let board = squares(&position).into_iter().collect();
    let book = game.opening.moves.iter().map(|&uci| (uci, None));
    let searched = game.moves.iter().map(|&PlayedMove { uci, score, depth, .. }| {
        (uci, score.map(|score| (score, depth.unwrap_or(0))))
    });
    let mut plies = Vec::new();
    for (uci, search) in book.chain(searched) {
        let (before, number, mover) = (squares(&position), position.fullmoves(), position.turn());
        let legal = uci.to_move(&position).ok()?;
        let san = SanPlus::from_move_and_play_unchecked(&mut position, legal);
        let changes = (0u8..)
            .zip(squares(&position))
            .filter(|&(square, now)| before[usize::from(square)] != now);
        let search = search.map(|(score, depth)| (mover.fold_wb(score, score.negated()), depth));
        plies.push(ShownPly {
            text: format!("{number}{} {san}", mover.fold_wb(".", "...")),
            changes: changes.collect(),
            eval: search.map(|(score, depth)| format!("{score}/{depth}")),
            cp: search.map(|(score, _)| score.centipawns().clamp(-9999, 9999)),
        });
    }
    let (result, ending) = (game.ending.outcome.to_string(), game.ending.reason.label().to_owned());
    Some(ShownGame { kind, round: scheduled.round, players, result, ending, board, plies })
}
