//! Which configurations a tune races against each other, and in which order.
//!
//! A small space is tested in one race. A larger one is searched a few settings at a time, with the
//! others held at the best values found so far.

use std::collections::{HashSet, VecDeque};

use anyhow::Result;

use crate::experiment::space::Point;
use crate::experiment::{EngineConfig, TunePlan};

/// One configuration of a tune: its place in the space, and the engine that results.
pub struct Candidate {
    pub point: Point,
    pub config: EngineConfig,
}

/// The configurations of one heat, as a rule that is applied to the best point so far.
enum Sweep {
    /// Every combination of the values of these axes.
    Grid(Vec<usize>),
    /// Every `stride`th value of an axis that has too many values for one heat.
    Coarse { axis: usize, stride: usize },
    /// The values of that axis that are less than `stride` places from the best.
    Fine { axis: usize, stride: usize },
}

/// The races that a tune has yet to run. A heat is one race among a set of configurations.
pub struct HeatQueue {
    sweeps: VecDeque<Sweep>,
    /// Every combination in the space is tested in one heat.
    pub is_whole: bool,
}

impl HeatQueue {
    pub fn new(plan: &TunePlan) -> Result<Self> {
        let sizes: Vec<usize> = plan.space.axes.iter().map(|axis| axis.values.len()).collect();
        let whole = Sweep::Grid((0..sizes.len()).collect());
        let combinations = sizes.iter().fold(1usize, |all, &size| all.saturating_mul(size));
        if combinations <= plan.rules.largest_grid
            && field(plan, &whole, &vec![None; sizes.len()])?.len() <= plan.rules.heat_size
        {
            let sweeps = if sizes.is_empty() { VecDeque::new() } else { [whole].into() };
            return Ok(Self { sweeps, is_whole: true });
        }
        let mut sweeps = VecDeque::new();
        for (axis, &size) in sizes.iter().enumerate() {
            let has_room = |axes: &[usize]| {
                axes.iter().map(|&other| sizes[other]).product::<usize>() * size
                    <= plan.rules.heat_size / 2
            };
            match sweeps.back_mut() {
                _ if size > plan.rules.heat_size => {
                    let stride = size.div_ceil(plan.rules.heat_size / 2);
                    sweeps.extend([Sweep::Coarse { axis, stride }, Sweep::Fine { axis, stride }]);
                }
                Some(Sweep::Grid(axes)) if has_room(axes) => axes.push(axis),
                _ => sweeps.push_back(Sweep::Grid(vec![axis])),
            }
        }
        Ok(Self { sweeps, is_whole: false })
    }

    /// The distinct configurations of the next heat. Settings that it does not vary are as in `best`.
    pub fn next(&mut self, plan: &TunePlan, best: &Point) -> Result<Option<Vec<Candidate>>> {
        self.sweeps.pop_front().map(|sweep| field(plan, &sweep, best)).transpose()
    }

    /// How many races have yet to begin.
    pub fn left(&self) -> usize {
        self.sweeps.len()
    }
}

fn field(plan: &TunePlan, sweep: &Sweep, best: &Point) -> Result<Vec<Candidate>> {
    let all = |axis: usize| 0..plan.space.axes[axis].values.len();
    let choices: Vec<(usize, Vec<usize>)> = match *sweep {
        Sweep::Grid(ref axes) => axes.iter().map(|&axis| (axis, all(axis).collect())).collect(),
        Sweep::Coarse { axis, stride } => vec![(axis, all(axis).step_by(stride).collect())],
        Sweep::Fine { axis, stride } => {
            let is_near = |index: &usize| index.abs_diff(best[axis].unwrap_or(0)) < stride;
            vec![(axis, all(axis).filter(is_near).collect())]
        }
    };
    let mut points = vec![best.clone()];
    for (axis, indices) in choices {
        let mut varied = Vec::new();
        for mut point in points {
            for &index in &indices {
                point[axis] = Some(index);
                varied.push(point.clone());
            }
        }
        points = varied;
    }
    let (mut field, mut seen) = (Vec::new(), HashSet::new());
    for mut point in points {
        let config = plan.space.configure(&plan.base, &mut point)?;
        if seen.insert(config.fingerprint()) {
            field.push(Candidate { point, config });
        }
    }
    Ok(field)
}
