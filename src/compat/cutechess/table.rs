//! cutechess-cli's table of more than two engines, and its knockout bracket.

use anyhow::{Result, bail};
use shakmaty::Color;

use super::figures::{control, fixed};
use crate::chess::Reason;
use crate::compat::console::MatchView;
use crate::experiment::Tournament;
use crate::schedule::Bracket;
use crate::state::points;
use crate::stats::Classic;
use crate::text::{excerpt, hint};

/// One value of cutechess-cli's ranking table.
#[derive(Clone, Copy)]
pub enum Cell {
    Rank,
    Name,
    Control,
    Elo,
    Error,
    Games,
    Points(Option<Color>),
    Score(Option<Color>),
    DrawShare(Option<Color>),
    /// Losses, draws or wins, by their place in that order.
    Count(Option<Color>, usize),
    /// Losses or wins, with these endings.
    Lost(&'static [Reason]),
    Won(&'static [Reason]),
    Drawn(&'static [Reason]),
}

/// The name by which it is asked for, its heading, and what it holds.
pub type Column = (&'static str, &'static str, Cell);

const WHITE: Option<Color> = Some(Color::White);
const BLACK: Option<Color> = Some(Color::Black);
const IN_PLAY: &[Reason] =
    &[Reason::Checkmate, Reason::ResignAdjudication, Reason::Tablebase, Reason::TrustedMate];
const FORFEITS: &[Reason] =
    &[Reason::TimeForfeit, Reason::IllegalMove, Reason::Crash, Reason::Stall];

const COLUMNS: [Column; 40] = [
    ("Rank", "Rank", Cell::Rank),
    ("Name", "Name", Cell::Name),
    ("TC", "TC", Cell::Control),
    ("Elo", "Elo", Cell::Elo),
    ("Error", "+/-", Cell::Error),
    ("Games", "Games", Cell::Games),
    ("W", "Wins", Cell::Count(None, 2)),
    ("L", "Losses", Cell::Count(None, 0)),
    ("D", "Draws", Cell::Count(None, 1)),
    ("Points", "Points", Cell::Points(None)),
    ("Score", "Score", Cell::Score(None)),
    ("DScore", "Draw", Cell::DrawShare(None)),
    ("wW", "WWins", Cell::Count(WHITE, 2)),
    ("wL", "WLoss.", Cell::Count(WHITE, 0)),
    ("wD", "WDraws", Cell::Count(WHITE, 1)),
    ("wPoints", "WPoints", Cell::Points(WHITE)),
    ("wScore", "White", Cell::Score(WHITE)),
    ("wDScore", "WDraw", Cell::DrawShare(WHITE)),
    ("bW", "BWins", Cell::Count(BLACK, 2)),
    ("bL", "BLoss.", Cell::Count(BLACK, 0)),
    ("bD", "BDraws", Cell::Count(BLACK, 1)),
    ("bPoints", "BPoints", Cell::Points(BLACK)),
    ("bScore", "Black", Cell::Score(BLACK)),
    ("bDScore", "BDraw", Cell::DrawShare(BLACK)),
    ("Time", "Time", Cell::Lost(&[Reason::TimeForfeit])),
    ("Illegal", "Illegal", Cell::Lost(&[Reason::IllegalMove])),
    ("Discon", "Discon", Cell::Lost(&[Reason::Crash])),
    ("Stall", "Stall", Cell::Lost(&[Reason::Stall])),
    ("WrClaim", "WrClaim", Cell::Lost(&[])),
    ("RegulL", "RegulL", Cell::Lost(IN_PLAY)),
    ("RegulW", "RegulW", Cell::Won(IN_PLAY)),
    ("OtherW", "OtherW", Cell::Won(FORFEITS)),
    ("DStale", "DStale", Cell::Drawn(&[Reason::Stalemate])),
    ("DMater", "DMater", Cell::Drawn(&[Reason::InsufficientMaterial])),
    ("DRepet", "DRepet", Cell::Drawn(&[Reason::Repetition])),
    ("DMoves", "DMoves", Cell::Drawn(&[Reason::FiftyMoves])),
    ("DCount", "DCount", Cell::Drawn(&[])),
    ("DAdj", "DAdj", Cell::Drawn(&[Reason::DrawAdjudication, Reason::Tablebase, Reason::MoveCap])),
    ("DAgree", "DAgree", Cell::Drawn(&[])),
    ("OtherD", "OtherD", Cell::Drawn(FORFEITS)),
];

/// Names for several columns at once.
const FORMATS: [(&str, &str); 16] = [
    ("minimal", "Rank,Name"),
    ("small", "minimal,Games,Points"),
    ("short", "minimal,Elo,Games"),
    ("concise", "minimal,Elo,Error,Games"),
    ("default", "concise,Score,DScore"),
    ("with-points", "concise,Points,Score,DScore"),
    ("wide", "concise,W,L,D,Points,Score,DScore"),
    ("wide2", "wide,wScore,bScore"),
    ("wide3", "minimal,TC,Elo,Error,Games,WLDStats,DrawStats,Terminations"),
    ("per-color", "concise,W,L,D,Points,wW,wL,wD,bW,bL,bD"),
    ("ordo", "minimal,Elo,Points,Games,Score"),
    ("term", "concise,Score,Terminations"),
    ("draws", "concise,W,L,D,Points,Score,DrawStats"),
    ("WLDStats", "W,L,D,Points,Score,wW,wL,wD,wScore,bW,bL,bD,bScore"),
    ("DrawStats", "DScore,DStale,DMater,DRepet,DMoves,DAdj,DAgree,OtherD"),
    ("Terminations", "Time,Illegal,Discon,Stall,WrClaim"),
];

pub fn help() -> String {
    let formats = FORMATS.map(|(name, parts)| format!("  {name}: {parts}\n")).concat();
    let columns = COLUMNS.map(|(name, ..)| name).join(" ");
    format!(
        "-resultformat takes a list of columns, with commas:\n  {columns}\nor of these names:\n{formats}"
    )
}

pub fn columns(format: &str) -> Result<Vec<Column>> {
    let mut chosen = Vec::new();
    for word in format.split(',').map(str::trim).filter(|word| !word.is_empty()) {
        if let Some((_, parts)) = FORMATS.iter().find(|(name, _)| *name == word) {
            chosen.extend(columns(parts)?);
        } else if let Some(column) = COLUMNS.iter().find(|(name, ..)| *name == word) {
            chosen.push(*column);
        } else {
            let hint = hint(word, COLUMNS.map(|(name, ..)| name));
            bail!("-resultformat has no column `{}`; {hint}", excerpt(word));
        }
    }
    Ok(chosen)
}

pub fn ranking(columns: &[Column], view: &MatchView) -> String {
    let row = |text: &dyn Fn(&Column) -> String| {
        let padded = |column: &Column| match (column.2, text(column)) {
            (Cell::Rank, text) => format!("{text:>4} "),
            (Cell::Name, text) => format!("{text:<25} "),
            (Cell::Control, text) => format!("{text:>14} "),
            (Cell::Points(_), text) => format!("{text:>8} "),
            (_, text) => format!("{text:>7} "),
        };
        columns.iter().map(padded).collect::<String>() + "\n"
    };
    // A gauntlet's own engines head the table, from rank 0. Of two equals the later comes first.
    let is_gauntlet = view.plan.tournament == Tournament::Gauntlet;
    let key = |engine: usize| match Classic::cutechess(view.games.results(engine, None)).score {
        _ if is_gauntlet && engine < view.plan.seeds.clamp(1, view.plan.engines - 1) => -2.0,
        score if score.is_nan() => 1.0,
        score => -score,
    };
    let mut order: Vec<usize> = (0..view.plan.engines).rev().collect();
    order.sort_by(|&a, &b| f64::total_cmp(&key(a), &key(b)));
    let ranked = order.into_iter().zip(usize::from(!is_gauntlet)..);
    let rows = ranked.map(|(engine, rank)| row(&|column| cell(column.2, rank, engine, view)));
    row(&|column| column.1.into()) + &rows.collect::<String>()
}

fn cell(cell: Cell, rank: usize, engine: usize, view: &MatchView) -> String {
    let results = |colour| view.games.results(engine, colour);
    let figures = |colour| Classic::cutechess(results(colour));
    let ended = |half_points, reasons| view.games.ended(engine, half_points, reasons).to_string();
    match cell {
        Cell::Rank => rank.to_string(),
        Cell::Name => view.name(engine).into(),
        Cell::Control => control(view.state.experiment.engines[engine].limits),
        Cell::Elo => fixed(figures(None).elo, 0),
        Cell::Error => fixed(figures(None).elo_err95, 0),
        Cell::Games => results(None).iter().sum::<u64>().to_string(),
        Cell::Points(colour) => fixed(points(results(colour)), 1),
        Cell::Score(colour) => fixed(100.0 * figures(colour).score, 1) + "%",
        Cell::DrawShare(colour) => fixed(100.0 * figures(colour).level, 1) + "%",
        Cell::Count(colour, place) => results(colour)[place].to_string(),
        Cell::Lost(reasons) => ended(0, reasons),
        Cell::Drawn(reasons) => ended(1, reasons),
        Cell::Won(reasons) => ended(2, reasons),
    }
}

/// The engines on every other line, and each tie's winner further right, between its two.
pub fn bracket(bracket: &Bracket, view: &MatchView) -> String {
    let mut lines = Vec::<String>::new();
    for engine in bracket.rounds[0].iter().flat_map(|tie| [Some(tie.first), tie.second]) {
        lines.extend([engine.map_or("bye", |engine| view.name(engine)).into(), String::new()]);
    }
    lines.pop();
    for (ties, round) in bracket.rounds.iter().zip(1..) {
        for (place, tie) in ties.iter().enumerate() {
            let winner = bracket.winner(tie).map_or("...", |engine| view.name(engine));
            let [a, b] = tie.half_points.map(|half_points| half_points as f64 / 2.0);
            let score = if a + b > 0.0 { format!(" ({a}-{b})") } else { String::new() };
            lines[((2 * place + 1) << round) - 1] +=
                &format!("{}{winner}{score}", "\t".repeat(2 * round));
        }
    }
    lines.join("\n") + "\n"
}
