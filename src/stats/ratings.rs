//! Ratings for any number of players, on Ordo's model and scale.
//!
//! White's expected score is logistic in the rating gap plus a white advantage, and the fit makes
//! expected points equal actual points. Ordo finds its errors by replaying the tournament; the
//! sandwich estimator (White, 1982) gives the same in closed form.

use ndarray::{Array1, Array2};

use super::linear;
use super::numeric::{bisect, normal_cdf};

/// The logit of one Ordo point: 202 points are a score of 76%, so a point is a little under an Elo.
fn logit_per_point() -> f64 {
    (0.76f64 / 0.24).ln() / 202.0
}

/// The games of one player with White against one with Black.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Encounter {
    pub white: usize,
    pub black: usize,
    /// White's losses, draws and wins.
    pub results: [u64; 3],
}

impl Encounter {
    fn games(&self) -> f64 {
        self.results.iter().sum::<u64>() as f64
    }

    fn points(&self) -> f64 {
        self.results[2] as f64 + self.results[1] as f64 / 2.0
    }
}

/// A player whose rating is fixed.
#[derive(Clone, Copy)]
pub(crate) struct Anchor {
    pub player: usize,
    pub rating: f64,
}

impl Anchor {
    pub fn at_zero(player: usize) -> Self {
        Self { player, rating: 0.0 }
    }
}

/// A figure and one standard deviation of it.
pub(crate) type WithDeviation = (f64, Option<f64>);

/// The ratings that best explain a set of games, on Ordo's scale, with their errors.
pub(crate) struct Ratings {
    /// Groups in which everyone has, through some chain, taken points off everyone else. Ratings
    /// exist only within one. Each begins with its anchor, and the largest comes first.
    pub pools: Vec<Vec<usize>>,
    pub white_advantage: Option<WithDeviation>,
    pub draw_rate: Option<WithDeviation>,
    model: Model,
    logits: Array1<f64>,
    /// The inverse of the model's information.
    inverse: Array2<f64>,
    /// The variance of each encounter's points, unless every game was drawn.
    variances: Option<Vec<f64>>,
}

impl Ratings {
    /// The `anchors` share a pool, which begins with the first of them. Any other pool is anchored
    /// on its last player.
    pub fn fit(players: usize, encounters: &[Encounter], anchors: &[Anchor]) -> Option<Self> {
        let pools = pools(players, encounters, anchors);
        // With one player always White, or only White winning, the advantage has no estimate.
        let (model, logits, inverse) = [true, false].into_iter().find_map(|with_advantage| {
            let model = Model::new(players, &pools, anchors, encounters, with_advantage);
            model.solve().map(|(logits, inverse)| (model, logits, inverse))
        })?;
        let draw_rate = model.draw_rate(&logits);
        let variance = |e: &Encounter| {
            let f = model.expected(e, &logits);
            e.games() * (f * (1.0 - f) - draws(f, draw_rate) / 4.0)
        };
        let varies = model.encounters.iter().any(|e| e.results[0] + e.results[2] > 0);
        let mut ratings = Self {
            pools,
            white_advantage: None,
            draw_rate: (!model.encounters.is_empty())
                .then(|| (draw_rate, model.draw_rate_deviation(&logits, &inverse, draw_rate))),
            variances: varies.then(|| model.encounters.iter().map(variance).collect()),
            model,
            logits,
            inverse,
        };
        ratings.white_advantage = ratings
            .model
            .advantage
            .map(|i| (ratings.logits[i] / logit_per_point(), ratings.deviation(&[(i, 1.0)])));
        Some(ratings)
    }

    /// The rating of a player above its pool's anchor.
    pub fn rating(&self, player: usize) -> f64 {
        self.model.places[player].map_or(self.model.fixed[player], |i| self.logits[i])
            / logit_per_point()
    }

    /// How far `a` is above `b`, who must be of the same pool.
    pub fn gap(&self, a: usize, b: usize) -> WithDeviation {
        let terms: Vec<_> = self.model.terms_of(a, b).collect();
        (self.rating(a) - self.rating(b), self.deviation(&terms).filter(|&d| d > 0.0))
    }

    /// One standard deviation, in points, of a weighted sum of the unknowns.
    fn deviation(&self, terms: &[(usize, f64)]) -> Option<f64> {
        let mut influence = Array1::zeros(self.model.size);
        for &(i, weight) in terms {
            influence.scaled_add(weight, &self.inverse.row(i));
        }
        let encounters = self.model.encounters.iter().zip(self.variances.as_ref()?);
        let variance: f64 =
            encounters.map(|(e, variance)| variance * self.model.dot(e, &influence).powi(2)).sum();
        Some(variance.max(0.0).sqrt() / logit_per_point())
    }

    /// The confidence that `a` is the stronger.
    pub fn confidence(&self, a: usize, b: usize) -> Option<f64> {
        let (gap, deviation) = self.gap(a, b);
        Some(normal_cdf(gap / deviation?))
    }
}

/// The strongly connected components of the graph with an edge from each player to those that it
/// took points off.
fn pools(players: usize, encounters: &[Encounter], anchors: &[Anchor]) -> Vec<Vec<usize>> {
    let (mut took, mut gave) = (vec![Vec::new(); players], vec![Vec::new(); players]);
    for &Encounter { white, black, results: [losses, draws, wins] } in encounters {
        for (from, to, won) in [(white, black, wins), (black, white, losses)] {
            if won + draws > 0 {
                took[from].push(to);
                gave[to].push(from);
            }
        }
    }
    // Their ratings tie the anchors to each other, as a draw would.
    for (from, to) in anchors.iter().zip(anchors.iter().cycle().skip(1)) {
        took[from.player].push(to.player);
        gave[to.player].push(from.player);
    }
    let mut is_free = vec![true; players];
    let mut pools = Vec::new();
    for first in anchors.iter().map(|anchor| anchor.player).chain((0..players).rev()) {
        if !is_free[first] {
            continue;
        }
        let [forward, backward] = [&took, &gave].map(|edges| {
            let (mut reached, mut pending) = (vec![false; players], vec![first]);
            while let Some(player) = pending.pop() {
                if is_free[player] && !std::mem::replace(&mut reached[player], true) {
                    pending.extend(&edges[player]);
                }
            }
            reached
        });
        let others =
            (0..players).filter(|&player| player != first && forward[player] && backward[player]);
        let pool: Vec<usize> = std::iter::once(first).chain(others).collect();
        for &player in &pool {
            is_free[player] = false;
        }
        pools.push(pool);
    }
    pools.sort_by_key(|pool| std::cmp::Reverse(pool.len()));
    pools
}

/// The chance of a draw when White's expected score is `f`, and equal players draw at `rate`.
fn draws(f: f64, rate: f64) -> f64 {
    let closeness = 4.0 * f * (1.0 - f);
    closeness
        / (1.0 + (1.0 + closeness * (1.0 - 2.0 * rate) / (rate * rate).max(1e-300)).max(0.0).sqrt())
}

/// Logistic regression of the scores within pools.
struct Model {
    encounters: Vec<Encounter>,
    /// Each player's place among the unknowns. An anchor has none.
    places: Vec<Option<usize>>,
    /// For an anchor, its logit above the first anchor. For all others, 0.
    fixed: Vec<f64>,
    advantage: Option<usize>,
    size: usize,
}

impl Model {
    fn new(
        players: usize,
        pools: &[Vec<usize>],
        anchors: &[Anchor],
        encounters: &[Encounter],
        with_advantage: bool,
    ) -> Self {
        let (mut places, mut pool_of, mut size) = (vec![None; players], vec![0; players], 0);
        let (mut fixed, mut is_anchor) = (vec![0.0; players], vec![false; players]);
        for &Anchor { player, rating } in anchors {
            fixed[player] = (rating - anchors[0].rating) * logit_per_point();
            is_anchor[player] = true;
        }
        for (index, pool) in pools.iter().enumerate() {
            for &player in pool {
                pool_of[player] = index;
            }
            for &player in pool[1..].iter().filter(|&&player| !is_anchor[player]) {
                places[player] = Some(size);
                size += 1;
            }
        }
        let encounters =
            encounters.iter().filter(|e| pool_of[e.white] == pool_of[e.black]).copied().collect();
        Self {
            encounters,
            places,
            fixed,
            advantage: with_advantage.then_some(size),
            size: size + usize::from(with_advantage),
        }
    }

    fn terms_of(&self, a: usize, b: usize) -> impl Iterator<Item = (usize, f64)> + Clone + use<> {
        self.places[a].map(|i| (i, 1.0)).into_iter().chain(self.places[b].map(|i| (i, -1.0)))
    }

    /// The encounter's row of the design matrix.
    fn terms(&self, e: &Encounter) -> impl Iterator<Item = (usize, f64)> + Clone + use<> {
        self.terms_of(e.white, e.black).chain(self.advantage.map(|i| (i, 1.0)))
    }

    /// The encounter's row times `vector`.
    fn dot(&self, e: &Encounter, vector: &Array1<f64>) -> f64 {
        let at = |place: Option<usize>| place.map_or(0.0, |i| vector[i]);
        at(self.places[e.white]) - at(self.places[e.black]) + at(self.advantage)
    }

    fn expected(&self, e: &Encounter, logits: &Array1<f64>) -> f64 {
        1.0 / (1.0 + (self.fixed[e.black] - self.fixed[e.white] - self.dot(e, logits)).exp())
    }

    /// The sum of the encounters' rows, each with a weight that follows from its number and itself.
    fn sum_rows(&self, weight: impl Fn(usize, &Encounter) -> f64) -> Array1<f64> {
        let mut sum = Array1::zeros(self.size);
        for (number, e) in self.encounters.iter().enumerate() {
            let weight = weight(number, e);
            for (i, x) in self.terms(e) {
                sum[i] += x * weight;
            }
        }
        sum
    }

    /// Xᵀ·diag(`weights`)·X.
    fn information(&self, weights: &[f64]) -> Array2<f64> {
        let mut sum = Array2::zeros((self.size, self.size));
        for (e, weight) in self.encounters.iter().zip(weights) {
            for (i, x) in self.terms(e) {
                for (j, y) in self.terms(e) {
                    sum[(i, j)] += weight * x * y;
                }
            }
        }
        sum
    }

    /// The fit by Newton's method and the inverse of its information, if there is a finite one.
    /// A step takes time in proportion to the encounters; only the one inverse is cubic in the players.
    fn solve(&self) -> Option<(Array1<f64>, Array2<f64>)> {
        let mut logits = Array1::zeros(self.size);
        for _ in 0..60 {
            let expected: Vec<f64> =
                self.encounters.iter().map(|e| self.expected(e, &logits)).collect();
            let weight = |(e, f): (&Encounter, &f64)| e.games() * f * (1.0 - f);
            let weights: Vec<f64> = self.encounters.iter().zip(&expected).map(weight).collect();
            let mut diagonal = Array1::from_elem(self.size, f64::MIN_POSITIVE);
            for (e, weight) in self.encounters.iter().zip(&weights) {
                for (i, _) in self.terms(e) {
                    diagonal[i] += weight;
                }
            }
            let times =
                |vector: &Array1<f64>| self.sum_rows(|n, e| weights[n] * self.dot(e, vector));
            let gradient = self.sum_rows(|n, e| e.points() - e.games() * expected[n]);
            let step = linear::solve(times, &diagonal, &gradient);
            let length = step.iter().fold(0.0, |most: f64, x| most.max(x.abs()));
            if length < 1e-9 {
                return Some((logits, linear::inverse(&self.information(&weights))?));
            }
            logits.scaled_add(1.0 / (length / 2.0).max(1.0), &step);
        }
        None
    }

    fn expected_draws(&self, logits: &Array1<f64>, rate: f64) -> f64 {
        self.encounters.iter().map(|e| e.games() * draws(self.expected(e, logits), rate)).sum()
    }

    /// The draw rate between equal players at which the expected draws equal the actual ones.
    fn draw_rate(&self, logits: &Array1<f64>) -> f64 {
        let actual: u64 = self.encounters.iter().map(|e| e.results[1]).sum();
        bisect(0.0, 1.0, 1e-10, |rate| self.expected_draws(logits, rate) < actual as f64)
    }

    /// One standard deviation of the draw rate, by the delta method. It includes the ratings' errors.
    fn draw_rate_deviation(
        &self,
        logits: &Array1<f64>,
        inverse: &Array2<f64>,
        rate: f64,
    ) -> Option<f64> {
        const H: f64 = 1e-6;
        let slope = (self.expected_draws(logits, rate + H) - self.expected_draws(logits, rate - H))
            / (2.0 * H);
        let by_logit =
            |f: f64| f * (1.0 - f) * (draws(f + H, rate) - draws(f - H, rate)) / (2.0 * H);
        let carried =
            inverse.dot(&self.sum_rows(|_, e| e.games() * by_logit(self.expected(e, logits))));
        let variance = self.encounters.iter().map(|e| {
            let (f, c) = (self.expected(e, logits), self.dot(e, &carried));
            let d = draws(f, rate);
            e.games()
                * (d * (1.0 - d) - 2.0 * c * d * (0.5 - f) + c * c * (f * (1.0 - f) - d / 4.0))
        });
        Some(variance.sum::<f64>().sqrt() / slope)
            .filter(|deviation| deviation.is_finite() && 2.0 * H < rate && rate < 1.0 - 2.0 * H)
    }
}
