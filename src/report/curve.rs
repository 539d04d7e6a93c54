//! What each doubling of a number gains, in words and tables.

use super::figures::Quoted;
use super::{Block, Table};
use crate::summary::series::Estimate;
use crate::summary::{CurveLine, CurveSummary};
use crate::text::non_empty;

/// A stretch of a line: the numbers at its ends, and the Elo for each doubling between them.
type Stretch<'a> = (&'a CurveLine, [f64; 2], Estimate);

fn whole(line: &CurveLine) -> Option<Stretch<'_>> {
    Some((line, line.doubling_range?, line.elo_per_doubling?))
}

/// Several lines get a table instead.
pub fn finding(curve: &CurveSummary) -> Option<String> {
    let [line] = &curve.lines[..] else { return None };
    let (_, [from, to], gain) = whole(line)?;
    // The label of a time ends with its unit.
    let (axis, unit) = curve.axis.split_once(" (").unwrap_or((&curve.axis, ""));
    let (gain, to) = (Quoted::elo(gain), format!("{to} {}", unit.trim_end_matches(')')));
    let to = to.trim_end();
    Some(format!(
        "From {from} to {to}, each doubling of {axis} gives {} Elo ({}).",
        gain.value,
        gain.interval()
    ))
}

/// A row for each line, if there are several.
pub fn by_line(curve: &CurveSummary) -> Option<Block> {
    let wholes = Vec::from_iter(curve.lines.iter().filter_map(whole));
    (curve.lines.len() > 1).then(|| table(curve, &wholes))
}

/// Each line as a whole, and then step by step.
pub fn blocks(curve: &CurveSummary) -> Vec<Block> {
    let mut stretches = Vec::new();
    for line in &curve.lines {
        let steps = line.points.windows(2);
        let steps =
            steps.filter_map(|it| Some((line, [it[0].x, it[1].x], it[1].elo_per_doubling?)));
        stretches.extend(whole(line));
        stretches.extend(steps.filter(|(_, ends, _)| Some(*ends) != line.doubling_range));
    }
    if stretches.is_empty() {
        return Vec::new();
    }
    vec![Block::Heading(format!("Doubling {}", curve.axis)), table(curve, &stretches)]
}

fn table(curve: &CurveSummary, stretches: &[Stretch]) -> Block {
    Block::Table(Table::of(
        stretches,
        &[
            ("Line", &|(line, ..)| non_empty(line.name.clone())),
            (&curve.axis, &|(_, [from, to], _)| Some(format!("{from} to {to}"))),
            ("Elo a doubling", &|(.., gain)| Some(Quoted::elo(*gain).value)),
            ("95% interval", &|(.., gain)| Quoted::elo(*gain).range()),
        ],
    ))
}
