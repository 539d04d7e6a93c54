//! Which two commits to compare next, and when to stop. It knows nothing of git or of engines.

use std::collections::{BTreeSet, VecDeque};

use super::belief::{Belief, Reading};
use crate::series::Halt;
use crate::series::plan::SearchRules;
use crate::summary::series::{Conclusion, StepKind};

/// How long a comparison goes on.
#[derive(Clone, Copy, Debug)]
pub enum Effort {
    /// Until it is known whether there is a loss, of about this size if that is known.
    UntilSure(Option<f64>),
    /// This many rounds or pairs.
    Samples(u64),
}

/// Builds and compares commits for a search: real ones, or simulated ones in tests.
pub trait Comparer {
    /// Fails with [`Halt::Unusable`] if this commit must be passed over.
    async fn prepare(&mut self, commit: usize) -> Result<(), Halt>;

    /// Returns the reading, and whether a test has shown it to be a loss. If this fails with
    /// [`Halt::Unusable`], the blame is on the `untried` commit, which has not run before.
    async fn compare(
        &mut self,
        commits: [usize; 2],
        untried: Option<usize>,
        kind: StepKind,
        effort: Effort,
    ) -> Result<(Reading, bool), Halt>;
}

/// How a search ended, and the commits that may be at fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub conclusion: Conclusion,
    pub candidates: Vec<usize>,
}

impl Outcome {
    pub const NO_LOSS: Self = Self { conclusion: Conclusion::NoLoss, candidates: Vec::new() };

    /// The loss lies between these two, and no commit between them can be tried.
    pub fn between([older, newer]: [usize; 2]) -> Self {
        let conclusion =
            if newer == older + 1 { Conclusion::Found } else { Conclusion::Untestable };
        Self { conclusion, candidates: (older + 1..=newer).collect() }
    }
}

/// Finds the loss between commit 0 and commit `last`.
pub async fn search(
    comparer: &mut impl Comparer,
    last: usize,
    rules: SearchRules,
) -> Result<Outcome, Halt> {
    comparer.prepare(0).await?;
    comparer.prepare(last).await?;
    let (ends, is_loss) =
        comparer.compare([0, last], None, StepKind::Ends, Effort::UntilSure(None)).await?;
    if !is_loss || ends.loss <= 0.0 {
        return Ok(Outcome::NO_LOSS);
    }
    let mut search = Search {
        comparer,
        rules,
        belief: Belief::new(ends),
        usable: (0..=last).collect(),
        tried: [0, last].into(),
    };
    let confirmed = search.narrow().await?;
    match confirmed {
        Some(step) if search.explains_all(step) => Ok(Outcome::between(step.commits)),
        _ => search.survey(confirmed).await,
    }
}

struct Search<'a, G> {
    comparer: &'a mut G,
    rules: SearchRules,
    belief: Belief,
    /// The commits that have not been skipped, in order.
    usable: Vec<usize>,
    /// The commits that have been built and have run.
    tried: BTreeSet<usize>,
}

impl<G: Comparer> Search<'_, G> {
    /// `None` if one of the two turns out to be unusable.
    async fn compare(
        &mut self,
        commits: [usize; 2],
        kind: StepKind,
        effort: Effort,
    ) -> Result<Option<(Reading, bool)>, Halt> {
        let untried: Vec<usize> =
            commits.into_iter().filter(|commit| !self.tried.contains(commit)).collect();
        for &commit in &untried {
            match self.comparer.prepare(commit).await {
                Err(Halt::Unusable(_)) => {
                    self.usable.retain(|&other| other != commit);
                    return Ok(None);
                }
                prepared => prepared?,
            }
        }
        let compared = self.comparer.compare(commits, untried.last().copied(), kind, effort).await;
        match (compared, untried.last()) {
            (Err(Halt::Unusable(_)), Some(commit)) => {
                self.usable.retain(|other| other != commit);
                Ok(None)
            }
            (compared, _) => {
                let (reading, is_loss) = compared?;
                self.tried.extend(commits);
                self.belief.add(reading);
                Ok(Some((reading, is_loss)))
            }
        }
    }

    /// The effort at which the whole loss amounts to this many standard `errors`.
    fn effort(&self, errors: f64) -> Effort {
        let samples = (errors * self.belief.noise() / self.belief.ends().loss).powi(2).ceil();
        Effort::Samples((samples as u64).max(2))
    }

    /// Measures until two neighbours are shown to differ on fresh samples, or gives up.
    async fn narrow(&mut self) -> Result<Option<Reading>, Halt> {
        let (mut steps, mut confirmations) = (0, 0);
        while steps < self.rules.max_steps && confirmations < self.rules.max_confirmations {
            let sums = self.belief.cumulative();
            let chance = |[older, newer]: [usize; 2]| sums[newer] - sums[older];
            let neighbours = self.usable.windows(2).map(|pair| [pair[0], pair[1]]);
            let Some(likeliest) = neighbours.max_by(|&a, &b| chance(a).total_cmp(&chance(b)))
            else {
                break;
            };
            if chance(likeliest) >= self.rules.confirm_from {
                let effort = Effort::UntilSure(Some(self.belief.ends().loss));
                match self.compare(likeliest, StepKind::Confirmation, effort).await? {
                    Some((reading, true)) => return Ok(Some(reading)),
                    Some((_, false)) => confirmations += 1,
                    None => {}
                }
                continue;
            }
            // A comparison tells most when it is as likely to hold the culprit as not.
            let cost = |&commits: &[usize; 2]| {
                let builds = commits.iter().filter(|commit| !self.tried.contains(commit)).count();
                (chance(commits) - 0.5).abs()
                    + self.rules.build_cost * builds as f64
                    + 1e-6 * (commits[1] - commits[0]) as f64
            };
            let pairs = self.tried.iter().flat_map(|&a| {
                self.usable.iter().filter(move |&&b| b != a).map(move |&b| [a.min(b), a.max(b)])
            });
            let best = pairs.min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or(likeliest);
            let effort = self.effort(self.rules.search_errors);
            if self.compare(best, StepKind::Search, effort).await?.is_some() {
                steps += 1;
            }
        }
        Ok(None)
    }

    /// Whether this one step is most of the loss between the ends, as far as the noise lets one tell.
    fn explains_all(&self, step: Reading) -> bool {
        let ends = self.belief.ends();
        let error = (self.belief.variance(&ends) + self.belief.variance(&step)).sqrt();
        step.loss >= self.rules.whole_share * ends.loss || ends.loss - step.loss < 2.0 * error
    }

    /// Halves each range that holds a part of the loss, to see where the parts lie.
    async fn survey(mut self, confirmed: Option<Reading>) -> Result<Outcome, Halt> {
        let ends = self.belief.ends();
        let (mut open, mut parts, mut splits) = (VecDeque::from([ends]), Vec::new(), 0);
        while let Some(range) = open.pop_front() {
            let [older, newer] = range.commits;
            let mut inside = self.usable.clone();
            inside.retain(|&commit| older < commit && commit < newer);
            // Halving a small loss would leave noise to say which half has it.
            let is_worth_halving = splits < self.rules.max_splits
                && range.loss >= 2.0 * self.rules.least_share * ends.loss;
            if inside.is_empty() || !is_worth_halving {
                parts.push(range);
                continue;
            }
            let middle = inside[inside.len() / 2];
            let effort = self.effort(self.rules.survey_errors);
            let Some((first, _)) = self.compare([older, middle], StepKind::Survey, effort).await?
            else {
                open.push_front(range);
                continue;
            };
            let second = self.compare([middle, newer], StepKind::Survey, effort).await?;
            splits += 1;
            let mut halves = vec![first];
            halves.extend(second.map(|(reading, _)| reading));
            let mut losing = halves.clone();
            losing.retain(|half| half.loss > self.rules.least_share * ends.loss);
            let total = |halves: &[Reading]| halves.iter().map(|half| half.loss).sum::<f64>();
            if losing.is_empty() || total(&losing) < self.rules.whole_share * total(&halves) {
                parts.push(range);
            } else {
                open.extend(losing);
            }
        }
        if let (Some(step), [only]) = (confirmed, &parts[..])
            && step.commits == only.commits
        {
            return Ok(Outcome::between(step.commits));
        }
        let candidates: BTreeSet<usize> = parts
            .iter()
            .chain(&confirmed)
            .flat_map(|part| part.commits[0] + 1..=part.commits[1])
            .collect();
        Ok(Outcome { conclusion: Conclusion::Spread, candidates: candidates.into_iter().collect() })
    }
}
