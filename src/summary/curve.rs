//! Elo against the one number in which the engines differ.

use serde::{Deserialize, Serialize};

use super::axis::Axis;
use super::{Estimate, Summary};
use crate::experiment::Participant;
use crate::state::Crosstable;
use crate::stats::{Anchor, Ratings, Z95};

/// `curve` in the JSON.
#[derive(Serialize, Deserialize)]
pub struct CurveSummary {
    /// What the number is: `nodes`, an option's name, and so on.
    pub axis: String,
    /// Whether the gains of its doublings are given.
    pub doubles: bool,
    /// The engine that has 0.
    pub against: String,
    pub lines: Vec<CurveLine>,
}

/// Engines that differ in nothing but the number.
#[derive(Serialize, Deserialize)]
pub struct CurveLine {
    /// What tells it from the other lines.
    pub name: String,
    /// An engine with no finite Elo has no point.
    pub points: Vec<CurvePoint>,
    /// Over the whole line: from the first point that has an interval, or is the anchor, to the last.
    pub elo_per_doubling: Option<Estimate>,
    /// The numbers of those two points.
    pub doubling_range: Option<[f64; 2]>,
}

#[derive(Serialize, Deserialize)]
pub struct CurvePoint {
    pub engine: String,
    pub x: f64,
    pub elo: Estimate,
    /// From the point before.
    pub elo_per_doubling: Option<Estimate>,
}

/// The players of a set of games, by their numbers in its crosstable.
pub struct Field<'a> {
    pub names: &'a [&'a str],
    pub engines: &'a [&'a Participant],
    pub crosstable: &'a Crosstable,
    pub anchor: usize,
}

impl Summary {
    /// Call it once the pairings are known.
    pub fn add_curve(&mut self, field: &Field) {
        let Some(axis) = Axis::of(field.engines, field.anchor) else { return };
        self.curve = if self.baseline.is_some() {
            let elo = |engine: usize| self.elo_against_baseline(field.names[engine]);
            CurveSummary::new(axis, field, |a, b| Some(elo(a)?.minus(elo(b)?)))
        } else {
            let (encounters, anchors) =
                (field.crosstable.results(), [Anchor::at_zero(field.anchor)]);
            let Some(fit) = Ratings::fit(field.names.len(), &encounters, &anchors) else { return };
            CurveSummary::new(axis, field, |a, b| {
                fit.pools
                    .iter()
                    .find(|pool| pool.len() > 1 && pool.contains(&a) && pool.contains(&b))?;
                let (gap, deviation) = fit.gap(a, b);
                Some(Estimate::around(gap, deviation.map(|deviation| Z95 * deviation)))
            })
        };
    }

    fn elo_against_baseline(&self, name: &str) -> Option<Estimate> {
        if self.baseline.as_deref() == Some(name) {
            return Some(Estimate::around(0.0, Some(0.0)));
        }
        let mut pairings = self.pairings.iter();
        pairings.find(|it| it.engines.as_ref().is_some_and(|[own, _]| own == name))?.quoted_elo()
    }
}

impl CurveSummary {
    /// `gap` is how much stronger one engine is than another.
    fn new(
        axis: Axis,
        field: &Field,
        gap: impl Fn(usize, usize) -> Option<Estimate>,
    ) -> Option<Self> {
        let per_doubling = |(from, low): (usize, f64), (to, high): (usize, f64)| {
            let gain = if axis.doubles && from != to { gap(to, from) } else { None };
            Some(gain.filter(|gain| gain.ci.is_some())?.map(|elo| elo / (high / low).log2()))
        };
        let elo_of = |engine| match gap(engine, field.anchor)? {
            _ if engine == field.anchor => Some(Estimate { value: 0.0, ci: None }),
            elo => Some(elo),
        };
        let line = |(name, all): &(String, Vec<(usize, f64)>)| {
            let rated = Vec::from_iter(all.iter().copied().filter(|it| elo_of(it.0).is_some()));
            let point = |(place, &(engine, x)): (usize, _)| {
                let elo_per_doubling = per_doubling(rated[place.saturating_sub(1)], (engine, x));
                let name = field.names[engine].to_owned();
                Some(CurvePoint { engine: name, x, elo: elo_of(engine)?, elo_per_doubling })
            };
            let is_sure = |it: &&(usize, f64)| {
                it.0 == field.anchor || elo_of(it.0).is_some_and(|elo| elo.ci.is_some())
            };
            let ends = rated.iter().find(is_sure).zip(rated.iter().rfind(is_sure));
            (!rated.is_empty()).then(|| CurveLine {
                name: name.clone(),
                points: rated.iter().enumerate().filter_map(point).collect(),
                elo_per_doubling: ends.and_then(|(&first, &last)| per_doubling(first, last)),
                doubling_range: ends.map(|(first, last)| [first.1, last.1]),
            })
        };
        let lines = Vec::from_iter(axis.lines.iter().filter_map(line));
        let (against, Axis { label, doubles, .. }) = (field.names[field.anchor].to_owned(), &axis);
        let has_a_line = lines.iter().any(|line| line.points.len() > 1);
        has_a_line.then(|| Self { axis: label.clone(), doubles: *doubles, against, lines })
    }
}
