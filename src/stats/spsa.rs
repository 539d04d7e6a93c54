//! Simultaneous perturbation stochastic approximation (Spall, 1998), with the schedule and the
//! `c_end` and `r_end` of fishtest and OpenBench.

use serde::{Deserialize, Serialize};

/// How steps and perturbations shrink over a tune, in Spall's terms.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SpsaDecay {
    /// The exponent of the step.
    pub alpha: f64,
    /// The exponent of the perturbation.
    pub gamma: f64,
    /// The stability constant A, as a share of the iterations.
    pub stability: f64,
}

/// Step sizes that fit a budget: the fewer the games, the further each pair must move a value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct SpsaSteps {
    /// The budget at which `c_end_share` and `r_end` apply unscaled.
    pub games: f64,
    /// As a share of the parameter's range.
    pub c_end_share: f64,
    pub c_power: f64,
    pub r_end: f64,
    pub r_power: f64,
}

impl SpsaSteps {
    /// `c_end` as a share of the range, and `r_end`.
    pub fn for_games(&self, games: u64) -> [f64; 2] {
        let times = games as f64 / self.games;
        [
            (self.c_end_share * times.powf(self.c_power)).min(0.5),
            self.r_end * times.powf(self.r_power),
        ]
    }
}

/// One numeric option that SPSA tunes, with its range and its step sizes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Parameter {
    pub name: String,
    pub start: f64,
    pub min: f64,
    pub max: f64,
    /// How far either side of its value the parameter is tried, at the last iteration.
    pub c_end: f64,
    /// The last iteration's step for a net win, in units of `c_end`.
    pub r_end: f64,
    pub integer: bool,
}

/// The present values of the parameters, and the schedule by which results move them.
pub(crate) struct Spsa {
    pub parameters: Vec<Parameter>,
    pub values: Vec<f64>,
    /// One pair of games each.
    pub iterations: u64,
    decay: SpsaDecay,
    /// For each parameter, the net wins of the engine that had the higher value.
    for_higher: Vec<f64>,
    /// The sum of the squares of each pair's net wins.
    squares: f64,
}

impl Spsa {
    pub fn new(parameters: Vec<Parameter>, iterations: u64, decay: SpsaDecay) -> Self {
        Self {
            values: parameters.iter().map(|parameter| parameter.start).collect(),
            for_higher: vec![0.0; parameters.len()],
            squares: 0.0,
            parameters,
            iterations,
            decay,
        }
    }

    /// The perturbation cₖ and the step aₖ/cₖ of iteration `k`, counted from 0.
    fn gains(&self, parameter: &Parameter, k: u64) -> (f64, f64) {
        let (k, n) = ((k + 1) as f64, self.iterations as f64);
        let SpsaDecay { alpha, gamma, stability } = self.decay;
        let c = parameter.c_end * (n / k).powf(gamma);
        let a = parameter.r_end
            * parameter.c_end.powi(2)
            * ((stability * n + n) / (stability * n + k)).powf(alpha);
        if parameter.is_held() { (0.0, 0.0) } else { (c, a / c) }
    }

    /// The values of the two engines of iteration `k`. `perturbation` has, for each parameter, the sign
    /// of its perturbation and a fraction by which an integer is rounded without bias.
    pub fn trial(&self, k: u64, perturbation: &[(f64, f64)]) -> [Vec<f64>; 2] {
        [1.0, -1.0].map(|side| {
            let all = self.parameters.iter().zip(&self.values).zip(perturbation);
            all.map(|((parameter, value), (sign, fraction))| {
                let moved = value + side * sign * self.gains(parameter, k).0;
                let is_dithered = parameter.integer && !parameter.is_held();
                let rounded = if is_dithered { (moved + fraction).floor() } else { moved };
                rounded.clamp(parameter.min, parameter.max)
            })
            .collect()
        })
    }

    /// `net_wins` are the first engine's wins less its losses.
    pub fn update(&mut self, k: u64, perturbation: &[(f64, f64)], net_wins: f64) {
        self.squares += net_wins * net_wins;
        for (index, (parameter, (sign, _))) in self.parameters.iter().zip(perturbation).enumerate()
        {
            self.for_higher[index] += net_wins * sign;
            let step = self.gains(parameter, k).1 * net_wins * sign;
            self.values[index] = (self.values[index] + step).clamp(parameter.min, parameter.max);
        }
    }

    /// By how many standard deviations the higher value of this parameter has scored above the lower.
    pub fn slope(&self, index: usize) -> f64 {
        if self.squares > 0.0 { self.for_higher[index] / self.squares.sqrt() } else { 0.0 }
    }
}

impl Parameter {
    /// Whether it stays at its start. People hold a value by a `c_end` of 0, or by a range of one point.
    pub fn is_held(&self) -> bool {
        self.c_end == 0.0 || self.min == self.max
    }

    /// A value as the option takes it.
    pub fn written(&self, value: f64) -> String {
        let decimals =
            if self.integer { 0.0 } else { (3.0 - self.c_end.log10().floor()).clamp(0.0, 12.0) };
        // Adding zero turns a negative zero into a plain one.
        ((value * 10f64.powf(decimals)).round() / 10f64.powf(decimals) + 0.0).to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_schedule_ends_at_c_end_and_r_end() {
        let parameter = Parameter {
            name: String::new(),
            start: 50.0,
            min: 0.0,
            max: 100.0,
            c_end: 5.0,
            r_end: 0.002,
            integer: false,
        };
        let mut spsa = Spsa::new(
            vec![parameter],
            1000,
            SpsaDecay { alpha: 0.602, gamma: 0.101, stability: 0.1 },
        );
        let perturbation = [(-1.0, 0.0)];
        assert_eq!(spsa.trial(999, &perturbation), [[45.0], [55.0]]);
        assert!(
            (spsa.trial(0, &perturbation)[1][0] - 50.0 - 5.0 * 1000f64.powf(0.101)).abs() < 1e-9
        );
        spsa.update(999, &perturbation, 2.0);
        assert!((spsa.values[0] - (50.0 - 2.0 * 0.002 * 5.0)).abs() < 1e-12);
    }
}
