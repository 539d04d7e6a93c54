//! The attempts at a suite's positions so far, and those that are still due.

use anyhow::{Context, Result, ensure};

use crate::experiment::SolvePlan;
use crate::journal::Attempt;
use crate::stats::paired_interval;
use crate::suite::{Problem, Suite};

/// An engine does this many positions before the next has its turn. So they advance together, and
/// are seldom reloaded if they do not all fit in memory.
const POSITIONS_IN_A_ROW: usize = 32;

pub struct SolveState {
    pub plan: SolvePlan,
    /// `None` until it has been read.
    pub suite: Option<Suite>,
    /// By position, and then by engine.
    attempts: Vec<Vec<Option<Attempt>>>,
    /// How many attempts have been made, and how long they took together.
    pub made: u64,
    pub spent_ms: u64,
}

/// A position that every engine has tried, with their attempts.
pub type Tried<'a> = (&'a Problem, Vec<&'a Attempt>);

impl SolveState {
    pub(super) fn new(plan: SolvePlan) -> Self {
        Self { plan, suite: None, attempts: Vec::new(), made: 0, spent_ms: 0 }
    }

    pub(super) fn begin(&mut self, suite: Suite) -> Result<()> {
        ensure!(self.suite.is_none(), "the run has its positions already");
        self.attempts = vec![vec![None; self.plan.limits.len()]; suite.problems.len()];
        self.suite = Some(suite);
        Ok(())
    }

    pub(super) fn add(&mut self, position: usize, engine: usize, attempt: Attempt) -> Result<()> {
        let place = self.attempts.get_mut(position).and_then(|row| row.get_mut(engine));
        let place = place.filter(|place| place.is_none()).context("no such attempt is due")?;
        (self.made, self.spent_ms) = (self.made + 1, self.spent_ms.saturating_add(attempt.ms));
        *place = Some(attempt);
        Ok(())
    }

    /// The attempts that it has in all.
    pub fn total(&self) -> u64 {
        (self.attempts.len() * self.plan.limits.len()) as u64
    }

    pub fn is_finished(&self) -> bool {
        self.suite.is_some() && self.made == self.total()
    }

    /// Each position and engine that is still to be done, in order.
    pub fn due(&self) -> Vec<[usize; 2]> {
        let open = self.attempts.iter().enumerate().flat_map(|(position, row)| {
            (0..row.len()).filter(|&engine| row[engine].is_none()).map(move |it| [position, it])
        });
        let mut due = Vec::from_iter(open);
        due.sort_by_key(|&[position, engine]| (position / POSITIONS_IN_A_ROW, engine));
        due
    }

    /// Only these positions count, so that the engines are always compared on the same ones.
    pub fn tried(&self) -> Vec<Tried<'_>> {
        let problems = self.suite.iter().flat_map(|suite| &suite.problems).zip(&self.attempts);
        let rows = problems.map(|(problem, row)| {
            Some((problem, row.iter().map(Option::as_ref).collect::<Option<_>>()?))
        });
        rows.flatten().collect()
    }

    /// Whether every other engine is shown to solve more than the baseline.
    pub(super) fn has_passed(&self, baseline: usize) -> bool {
        let tried = self.tried();
        (0..self.plan.limits.len()).filter(|&engine| engine != baseline).all(|engine| {
            let only = solved_by_one(&tried, [engine, baseline]);
            paired_interval(only, tried.len() as u64).is_some_and(|[low, _]| low > 0.0)
        })
    }
}

/// How many positions only the first of two engines solved, and how many only the second.
pub fn solved_by_one(tried: &[Tried], [first, second]: [usize; 2]) -> [u64; 2] {
    [[first, second], [second, first]].map(|[own, other]| {
        let alone = tried
            .iter()
            .filter(|(_, row)| row[own].solved.is_some() && row[other].solved.is_none());
        alone.count() as u64
    })
}
