//! The results of a test suite: each engine's share, the paired differences, and where they arise.

use std::collections::{BTreeMap, HashSet};

use serde::{Deserialize, Serialize};
use shakmaty::san::SanPlus;
use shakmaty::uci::UciMove;

use super::Estimate;
use crate::chess::{LiveGame, Variant, fen_of};
use crate::journal::{Attempt, Effort};
use crate::state::{RunState, Tried, solved_by_one};
use crate::stats::{median, paired_interval, ratio_interval, share_interval};
use crate::suite::{Problem, Solution, SuiteInfo};
use crate::text::{counted, joined};

/// `solve.csv` has every position.
const LISTED_POSITIONS: usize = 500;
const RATING_STEP: u32 = 200;

/// `solve` in the JSON.
#[derive(Clone, Serialize, Deserialize)]
pub struct SolveSummary {
    pub suite: SuiteInfo,
    /// Those that every engine has tried.
    pub positions: u64,
    pub baseline: String,
    pub engines: Vec<Solver>,
    pub themes: Vec<Group>,
    pub ratings: Vec<Group>,
    /// How many positions some of the engines solved and others did not.
    pub differing_positions: u64,
    /// The first of those.
    pub differing: Vec<Differing>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Solver {
    pub name: String,
    pub limits: String,
    pub solved: u64,
    pub share: Option<f64>,
    pub share_ci: Option<[f64; 2]>,
    /// Its share less the baseline's. The baseline itself has none.
    pub difference: Option<f64>,
    pub difference_ci: Option<[f64; 2]>,
    /// The positions that it solved and the baseline did not, and the other way round.
    pub gained: Option<u64>,
    pub lost: Option<u64>,
    /// Where the suite gives points: its own, the most there were, and the difference as a share of those.
    pub points: Option<u64>,
    pub max_points: Option<u64>,
    pub points_difference: Option<Estimate>,
    /// To a solution that then stayed, over the positions that it solved.
    pub median_nodes: Option<f64>,
    pub median_ms: Option<f64>,
    /// The positions in which it gave no legal move. They count as not solved.
    pub faults: u64,
}

impl Solver {
    pub fn lead(&self) -> Option<Estimate> {
        Some(Estimate { value: self.difference?, ci: self.difference_ci })
    }
}

/// The positions of one theme, or of one range of ratings.
#[derive(Clone, Serialize, Deserialize)]
pub struct Group {
    pub name: String,
    /// For a range of ratings, its middle.
    pub middle: Option<f64>,
    pub positions: u64,
    /// By engine.
    pub solved: Vec<u64>,
    pub points: Option<Vec<u64>>,
}

/// A position on which the engines differ. Its moves are in SAN.
#[derive(Clone, Serialize, Deserialize)]
pub struct Differing {
    pub id: String,
    pub line: u64,
    /// With the solver to move.
    pub fen: String,
    pub solution: String,
    /// By engine.
    pub played: Vec<String>,
    pub solved: Vec<bool>,
}

impl SolveSummary {
    /// With its warnings.
    pub(super) fn of(state: &RunState) -> Option<(Self, Vec<String>)> {
        let (solve, experiment) = (state.solve.as_ref()?, &state.experiment);
        let (suite, tried) = (solve.suite.as_ref()?, solve.tried());
        let solver = |(engine, &limits): (usize, _)| {
            let limits = experiment.engines[engine].describe(limits);
            Solver::new(experiment.name(engine), limits, &tried, [engine, experiment.baseline])
        };
        let is_split =
            |(_, row): &&Tried| row.iter().any(|it| it.solved.is_some() != row[0].solved.is_some());
        let differing = || tried.iter().filter(is_split);
        let listed = differing().take(LISTED_POSITIONS);
        let band = |rating: u32| rating / RATING_STEP * RATING_STEP;
        let summary = Self {
            suite: suite.info.clone(),
            positions: tried.len() as u64,
            baseline: experiment.name(experiment.baseline).into(),
            engines: solve.plan.limits.iter().enumerate().map(solver).collect(),
            themes: groups(&tried, |problem| problem.themes.clone(), |theme| (theme, None)),
            ratings: groups(
                &tried,
                |problem| problem.rating.map(band).into_iter().collect(),
                |least| {
                    let name = format!("{least} to {}", least.saturating_add(RATING_STEP - 1));
                    (name, Some(f64::from(least) + f64::from(RATING_STEP / 2)))
                },
            ),
            differing_positions: differing().count() as u64,
            differing: listed.filter_map(|it| Differing::new(it, solve.plan.variant)).collect(),
        };
        let mut warnings = Vec::new();
        let distinct = HashSet::<_>::from_iter(tried.iter().map(|(problem, _)| &problem.start));
        // A few, as STS has, make no difference that could be seen.
        if 50 * (tried.len() - distinct.len()) > tried.len() {
            warnings.push(format!(
                "{} of the {} positions repeat an earlier one, which makes the intervals too narrow.",
                tried.len() - distinct.len(),
                tried.len()
            ));
        }
        for (engine, solver) in summary.engines.iter().enumerate() {
            let mut faults = tried
                .iter()
                .filter_map(|(it, row)| Some((it.label(), row[engine].fault.as_ref()?)));
            warnings.extend(faults.next().map(|(label, fault)| {
                let (name, count) = (&solver.name, counted(solver.faults, "position"));
                format!("{name} gave no move in {count}, counted as not solved. At {label} it {fault}; see logs/.")
            }));
        }
        Some((summary, warnings))
    }
}

fn points_of(problem: &Problem, attempt: &Attempt) -> Option<[u64; 2]> {
    Some(problem.solution.points(attempt.moves.first().copied())?.map(u64::from))
}

impl Solver {
    fn new(name: &str, limits: String, tried: &[Tried], [engine, baseline]: [usize; 2]) -> Self {
        let efforts: Vec<Effort> = tried.iter().filter_map(|(_, row)| row[engine].solved).collect();
        let (solved, positions) = (efforts.len() as u64, tried.len() as u64);
        let is_compared = engine != baseline && positions > 0;
        let only = is_compared.then(|| solved_by_one(tried, [engine, baseline]));
        // For each position that has points: its own, the baseline's, and the most.
        let scores = Vec::from_iter(tried.iter().filter_map(|(problem, row)| {
            let [own, most] = points_of(problem, row[engine])?;
            Some([own, points_of(problem, row[baseline])?[0], most])
        }));
        let [points, theirs, most] =
            [0, 1, 2].map(|at| scores.iter().map(|it| it[at]).sum::<u64>());
        let gaps =
            Vec::from_iter(scores.iter().map(|it| (it[0] as f64 - it[1] as f64, it[2] as f64)));
        Self {
            name: name.into(),
            limits,
            solved,
            share: (positions > 0).then(|| solved as f64 / positions as f64),
            share_ci: share_interval(solved, positions),
            difference: only.map(|[gained, lost]| (gained as f64 - lost as f64) / positions as f64),
            difference_ci: only.and_then(|only| paired_interval(only, positions)),
            gained: only.map(|only| only[0]),
            lost: only.map(|only| only[1]),
            points: (most > 0).then_some(points),
            max_points: (most > 0).then_some(most),
            points_difference: (is_compared && most > 0).then(|| Estimate {
                value: (points as f64 - theirs as f64) / most as f64,
                ci: ratio_interval(&gaps),
            }),
            median_nodes: median(efforts.iter().filter_map(|it| Some(it.nodes? as f64))),
            median_ms: median(efforts.iter().map(|it| it.ms as f64)),
            faults: tried.iter().filter(|(_, row)| row[engine].fault.is_some()).count() as u64,
        }
    }
}

/// A position may be in several groups, or in none.
fn groups<K: Ord>(
    tried: &[Tried],
    keys_of: impl Fn(&Problem) -> Vec<K>,
    name_and_middle: impl Fn(K) -> (String, Option<f64>),
) -> Vec<Group> {
    let mut members = BTreeMap::<K, Vec<&Tried>>::new();
    for row in tried {
        for key in keys_of(row.0) {
            members.entry(key).or_default().push(row);
        }
    }
    let group = |(key, rows): (K, Vec<&Tried>)| {
        let engines = || 0..rows[0].1.len();
        let solved = |engine: usize| {
            rows.iter().filter(|(_, row)| row[engine].solved.is_some()).count() as u64
        };
        let points = |engine: usize| {
            let each =
                rows.iter().filter_map(|(problem, row)| Some(points_of(problem, row[engine])?[0]));
            each.reduce(|sum, points| sum + points)
        };
        let (solved, points) = (engines().map(solved).collect(), engines().map(points).collect());
        let (name, middle) = name_and_middle(key);
        Group { name, middle, positions: rows.len() as u64, solved, points }
    };
    members.into_iter().map(group).collect()
}

impl Differing {
    fn new((problem, attempts): &Tried, variant: Variant) -> Option<Self> {
        let game = LiveGame::new(&problem.start, variant).ok()?;
        let each =
            |moves: &[UciMove]| joined(moves.iter().map(|&one| in_san(&game, [one])), " or ");
        let solution = match &problem.solution {
            Solution::Line(moves) => in_san(&game, moves.iter().copied()),
            Solution::Move { best, avoid, .. } if best.is_empty() => format!("not {}", each(avoid)),
            Solution::Move { best, .. } => each(best),
        };
        let played = |attempt: &&Attempt| {
            let turns = attempt.moves.iter().enumerate().flat_map(|(turn, &own)| {
                let reply = turn.checked_sub(1).and_then(|before| problem.solution.reply(before));
                reply.into_iter().chain([own])
            });
            if attempt.fault.is_some() { "no move".into() } else { in_san(&game, turns) }
        };
        Some(Self {
            id: problem.label(),
            line: problem.line,
            fen: fen_of(game.position()),
            solution,
            played: attempts.iter().map(played).collect(),
            solved: attempts.iter().map(|attempt| attempt.solved.is_some()).collect(),
        })
    }
}

fn in_san(game: &LiveGame, line: impl IntoIterator<Item = UciMove>) -> String {
    let mut position = game.position().clone();
    let words = line.into_iter().map_while(|written| {
        let legal = written.to_move(&position).ok()?;
        Some(SanPlus::from_move_and_play_unchecked(&mut position, legal).to_string())
    });
    joined(words, " ")
}
