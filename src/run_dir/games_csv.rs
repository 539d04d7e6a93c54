//! Games as CSV, for people's own analysis.

use shakmaty::Color;

use crate::state::{GameStats, SearchTotals};
use crate::text::csv_row;

pub const HEADER: &str = "round,white,black,result,ending,plies,\
    white_depth,white_nodes,white_nps,white_move_ms,black_depth,black_nodes,black_nps,black_move_ms\n";

pub fn row(round: &str, [white, black]: [&str; 2], stats: &GameStats) -> String {
    let means =
        [Color::White, Color::Black].map(|side| SearchTotals::of(&stats.moves[side]).means());
    let figures =
        means.into_iter().flat_map(|means| [means.depth, means.nodes, means.nps, means.move_ms]);
    // As in `summary.json`.
    let ending = serde_json::to_value(stats.reason).unwrap_or_default();
    let texts =
        [round, white, black, &stats.outcome.to_string(), ending.as_str().unwrap_or_default()];
    csv_row(&texts, [Some(stats.plies as f64)].into_iter().chain(figures))
}
