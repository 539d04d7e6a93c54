//! The results of a test suite in words and tables.

use super::board::Board;
use super::document::PagePart;
use super::figures::{Quoted, short_hash};
use super::{Block, Table};
use crate::summary::series::Estimate;
use crate::summary::{Differing, Group, SolveSummary, Solver};
use crate::text::{counted, joined, listed};

/// More engines than this are counted in a verdict, and not named.
const MAX_NAMED: usize = 2;
/// A table with a column for each engine is too wide for more engines than this.
const MAX_COLUMNS: usize = 8;
/// A post has this many of the commonest themes.
const POSTED_THEMES: usize = 16;

fn share(solver: &Solver) -> Option<Quoted> {
    Some(Quoted::share(Estimate { value: solver.share?, ci: solver.share_ci }))
}

/// `Some(true)` if it is shown to solve more than the baseline, and `Some(false)` if fewer.
fn solves_more(solver: &Solver) -> Option<bool> {
    let [low, high] = solver.difference_ci?;
    (low > 0.0 || high < 0.0).then_some(low > 0.0)
}

pub fn finding(found: &SolveSummary) -> String {
    let (positions, baseline) = (counted(found.positions, "position"), &found.baseline);
    let best = found.engines.iter().rev().max_by_key(|solver| solver.solved);
    let Some((best, top)) = best.and_then(|best| Some((best, share(best)?))) else {
        return "No position has been counted.".into();
    };
    let others = Vec::from_iter(found.engines.iter().filter(|it| it.name != *baseline));
    let mut text = match others[..] {
        [] => {
            let (name, solved) = (&best.name, best.solved);
            format!("{name} solves {solved} of {positions}: {} ({}).", top.value, top.interval())
        }
        [only] => duel(only, found),
        _ => {
            let who = match found.engines.iter().filter(|it| it.solved == best.solved).count() {
                1 => format!("{} solves", best.name),
                level => format!("{} and {} solve", best.name, counted(level as u64 - 1, "other")),
            };
            format!("{who} the most: {} of {positions}.", best.solved)
        }
    };
    if others.len() > 1 {
        for side in [Some(true), Some(false), None] {
            let named = others.iter().filter(|it| solves_more(it) == side);
            let names = match Vec::from_iter(named.map(|it| it.name.clone())) {
                many if many.len() > MAX_NAMED => counted(many.len() as u64, "engine"),
                few => listed(&few),
            };
            text += &match side {
                _ if names.is_empty() => continue,
                Some(true) => format!(" More than {baseline}: {names}."),
                Some(false) => format!(" Fewer than {baseline}: {names}."),
                None => format!(" The suite is too small to tell {names} from {baseline}."),
            };
        }
    }
    match found.engines.iter().map(|solver| solver.faults).sum() {
        0 => text,
        faults => format!("{text} That is with {} that gave no move.", counted(faults, "attempt")),
    }
}

fn duel(solver: &Solver, found: &SolveSummary) -> String {
    let (name, baseline, positions) =
        (&solver.name, &found.baseline, counted(found.positions, "position"));
    let theirs = found.engines.iter().find(|it| it.name == *baseline).map_or(0, |it| it.solved);
    let Some(lead) = solver.lead().map(Quoted::gain) else { return String::new() };
    let counts =
        format!("{name} solves {} of {positions}, and {baseline} solves {theirs}.", solver.solved);
    let size = format!("{} of the positions ({})", lead.value, lead.interval());
    let mut text = match solves_more(solver) {
        Some(true) => format!("{counts} {name} solves more: {size}."),
        Some(false) => format!("{counts} {name} solves fewer: {size}."),
        None => format!(
            "{counts} The suite is too small to tell them apart by that: the difference is {size}."
        ),
    };
    if let Some(points) = solver.points_difference.map(Quoted::gain) {
        text += &format!(
            " In points it is {} of all there were ({}).",
            points.value,
            points.interval()
        );
    }
    text
}

/// A row for each engine. `is_whole` adds the columns that an answer can do without.
pub fn table(found: &SolveSummary, is_whole: bool) -> Block {
    let if_whole = |cell: Option<String>| if is_whole { cell } else { None };
    let is_one = found.engines.len() == 1;
    let if_room = |cell: Option<String>| if is_whole || is_one { cell } else { None };
    let engines = if found.positions > 0 { &found.engines[..] } else { &[] };
    Block::Table(Table::of(
        engines,
        &[
            ("Engine", &|it| Some(it.name.clone())),
            ("Solved", &|it| Some(it.solved.to_string())),
            ("Share", &|it| Some(format!("{:.1}%", 100.0 * it.share?))),
            ("95% interval", &|it| if_room(share(it)?.range())),
            ("Difference", &|it| Some(Quoted::gain(it.lead()?).value)),
            ("95% interval", &|it| Quoted::gain(it.lead()?).range()),
            ("Gained", &|it| if_whole(Some(it.gained?.to_string()))),
            ("Lost", &|it| if_whole(Some(it.lost?.to_string()))),
            ("Points", &|it| Some(format!("{}/{}", it.points?, it.max_points?))),
            ("Nodes", &|it| if_room(Some(format!("{:.0}", it.median_nodes?)))),
            ("Time (ms)", &|it| if_room(Some(format!("{:.0}", it.median_ms?)))),
        ],
    ))
}

/// The suite as a condition of the run.
pub fn suite(found: &SolveSummary, seed: u64) -> String {
    let (info, sum) = (&found.suite, short_hash(&found.suite.sha256));
    let size = match info.is_sample {
        true => format!("a sample of its {} positions, drawn by seed {seed}", info.entries),
        false => counted(info.entries - info.damaged, "position"),
    };
    format!("{} (SHA-256 {sum}), {size}", info.name)
}

/// `is_post` leaves out the long lists, and `has_boards` shows positions on boards.
pub fn blocks(found: &SolveSummary, is_post: bool, has_boards: bool) -> Vec<Block> {
    if found.positions == 0 {
        return Vec::new();
    }
    let mut legend = "Nodes and time are medians over the positions that an engine solved, up to when it came to a right move and kept to one.".to_owned();
    if found.engines.len() > 1 {
        let baseline = &found.baseline;
        legend += &format!(
            " The difference from {baseline} is paired: it rests on the positions gained and lost."
        );
    }
    let mut blocks =
        vec![Block::Heading("Test suite".into()), table(found, true), Block::Paragraph(legend)];
    let mut themes = Vec::from_iter(&found.themes);
    themes.sort_by_key(|theme| std::cmp::Reverse(theme.positions));
    themes.truncate(if is_post { POSTED_THEMES } else { usize::MAX });
    for (what, groups) in [("rating", Vec::from_iter(&found.ratings)), ("theme", themes)] {
        if !groups.is_empty() && (!is_post || found.engines.len() <= MAX_COLUMNS) {
            blocks.extend([Block::Heading(format!("Solved by {what}")), by_group(found, &groups)]);
        }
    }
    if !is_post {
        blocks.extend(differences(found, has_boards));
        let damage =
            found.suite.left_out.iter().map(|it| (format!("Line {}", it.line), it.fault.clone()));
        if found.suite.damaged > 0 {
            blocks
                .extend([Block::Heading("Lines left out".into()), Block::Facts(damage.collect())]);
        }
    }
    blocks
}

/// A table with these first columns, and then one for each engine.
fn by_engine(found: &SolveSummary, first: [&str; 2], rows: Vec<Vec<String>>) -> Block {
    let names = found.engines.iter().map(|solver| solver.name.clone());
    let header = first.into_iter().map(String::from).chain(names).collect();
    Block::Table(Table { header, rows, ..Table::default() })
}

fn by_group(found: &SolveSummary, groups: &[&Group]) -> Block {
    let row = |group: &&Group| {
        let cell = |(engine, &solved): (usize, &u64)| {
            let points = group.points.as_ref().map(|points| format!(", {} points", points[engine]));
            format!(
                "{:.0}%{}",
                100.0 * solved as f64 / group.positions as f64,
                points.unwrap_or_default()
            )
        };
        let first = [group.name.clone(), group.positions.to_string()];
        first.into_iter().chain(group.solved.iter().enumerate().map(cell)).collect()
    };
    by_engine(found, ["", "Positions"], groups.iter().map(row).collect())
}

fn differences(found: &SolveSummary, has_boards: bool) -> Vec<Block> {
    let (listed, all) = (found.differing.len() as u64, found.differing_positions);
    if all == 0 {
        return Vec::new();
    }
    let rest = if listed < all {
        format!(" These are the first {listed}; solve.csv has all.")
    } else {
        String::new()
    };
    let lead = format!("Solved by some and not by others: {}.{rest}", counted(all, "position"));
    let row = |it: &Differing| {
        let played = it.played.iter().zip(&it.solved);
        let cells =
            played.map(|(moves, &solved)| if solved { "solved".into() } else { moves.clone() });
        [it.id.clone(), it.solution.clone()].into_iter().chain(cells).collect()
    };
    let list = match has_boards {
        true => Block::Page(PagePart::Boards(
            found.differing.iter().filter_map(|it| board(found, it)).collect(),
        )),
        false => {
            by_engine(found, ["Position", "Solution"], found.differing.iter().map(row).collect())
        }
    };
    vec![Block::Heading("Where they differ".into()), Block::Paragraph(lead), list]
}

fn board(found: &SolveSummary, position: &Differing) -> Option<Board> {
    let engines = |solved: bool| {
        let all = found.engines.iter().zip(&position.played).zip(&position.solved);
        all.filter(move |(_, own)| **own == solved)
            .map(|((solver, played), _)| (&solver.name, played))
    };
    let facts = [
        ("Solution", position.solution.clone()),
        ("Solved", joined(engines(true).map(|(name, _)| name), ", ")),
        ("Missed", joined(engines(false).map(|(name, played)| format!("{name}: {played}")), "\n")),
    ];
    Board::new(&position.id, &position.fen, facts.map(|(label, text)| (label.into(), text)).into())
}
