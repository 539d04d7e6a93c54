//! An elimination race for the fastest of many configurations.
//!
//! Each round runs every survivor once. One is dropped when it is unlikely to be more than 1%
//! faster than the leader. The success rate is simulated, not guaranteed, and the winner's lead
//! is overstated by luck, so a gain may be quoted only from fresh rounds.

use super::numeric::{Z95, median};

/// A median absolute deviation times this is a normal distribution's standard deviation.
const MAD_TO_SIGMA: f64 = 1.4826;

/// When a race drops a configuration.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) struct RaceRules {
    /// A difference in log speed that is not worth racing for.
    pub indifference: f64,
    /// The noise is judged from at least this many changes between one round and the next.
    pub changes_needed: usize,
    /// Once the survivors alone have this many changes, the noise is judged anew from those after
    /// each round, since turns among a few are less noisy than among many. `None` never does so.
    pub changes_to_renew: Option<usize>,
    /// How many standard errors of bad luck a configuration is allowed.
    pub deviations: f64,
}

#[derive(Clone, Debug, Default)]
struct Runner {
    log_speeds: Vec<f64>,
    is_in: bool,
}

pub(crate) struct Race {
    rules: RaceRules,
    runners: Vec<Runner>,
    /// The rounds that are complete.
    rounds: usize,
    /// The standard deviation of one run's log speed, as it was first judged.
    noise: Option<f64>,
}

impl Race {
    pub fn new(size: usize, rules: RaceRules) -> Self {
        let runners = vec![Runner { log_speeds: Vec::new(), is_in: true }; size];
        Self { rules, runners, rounds: 0, noise: None }
    }

    pub fn survivors(&self) -> impl Iterator<Item = usize> {
        (0..self.runners.len()).filter(|&runner| self.runners[runner].is_in)
    }

    pub fn runs(&self, runner: usize) -> usize {
        self.runners[runner].log_speeds.len()
    }

    /// The runners that have yet to run in this round. None are left once the race is decided.
    pub fn pending(&self) -> Vec<usize> {
        let is_decided = self.rounds > 0 && self.survivors().count() < 2;
        self.survivors().filter(|&runner| !is_decided && self.runs(runner) == self.rounds).collect()
    }

    /// Whether two rounds or more are complete, and the next has not begun.
    pub fn is_between_rounds(&self) -> bool {
        self.rounds >= 2 && self.survivors().all(|runner| self.runs(runner) == self.rounds)
    }

    pub fn record(&mut self, runner: usize, speed: f64) {
        self.runners[runner].log_speeds.push(speed.ln());
        self.close_round();
    }

    /// Removes a runner that has failed, and all of its results.
    pub fn disqualify(&mut self, runner: usize) {
        self.runners[runner] = Runner::default();
        if self.survivors().next().is_none() {
            // The best of those that were dropped gets another chance.
            let most = self.runners.iter().map(|runner| runner.log_speeds.len()).max().unwrap_or(0);
            for runner in &mut self.runners {
                runner.is_in = most > 0 && runner.log_speeds.len() == most;
            }
            self.rounds = most;
        } else {
            self.close_round();
        }
    }

    fn close_round(&mut self) {
        if self.survivors().any(|runner| self.runs(runner) <= self.rounds) {
            return;
        }
        self.rounds += 1;
        self.noise = self.noise.or_else(|| self.estimate_noise(self.rules.changes_needed));
        let (Some(noise), Some(leader)) = (self.noise, self.leader()) else { return };
        let renewed = self.rules.changes_to_renew.and_then(|changes| self.estimate_noise(changes));
        let (scores, noise) = (self.scores(self.rounds), renewed.unwrap_or(noise));
        let reach = self.rules.deviations * noise * (2.0 / self.rounds as f64).sqrt();
        for (index, runner) in self.runners.iter_mut().enumerate() {
            let gap = scores[leader] - scores[index];
            runner.is_in &= index == leader || gap + self.rules.indifference < reach;
        }
    }

    /// Each runner's first `rounds` log speeds, minus each round's mean. Runners with fewer rounds
    /// are left empty, and are no part of the means.
    fn centred(&self, rounds: usize) -> Vec<Vec<f64>> {
        let present = || self.runners.iter().filter_map(|runner| runner.log_speeds.get(..rounds));
        let mean = |round: usize| {
            present().map(|speeds| speeds[round]).sum::<f64>() / present().count() as f64
        };
        let means: Vec<f64> = (0..rounds).map(mean).collect();
        let centre =
            |speeds: &[f64]| speeds.iter().zip(&means).map(|(speed, mean)| speed - mean).collect();
        self.runners
            .iter()
            .map(|runner| runner.log_speeds.get(..rounds).map(centre).unwrap_or_default())
            .collect()
    }

    fn estimate_noise(&self, changes_needed: usize) -> Option<f64> {
        let (centred, field) = (self.centred(self.rounds), self.survivors().count() as f64);
        let changes: Vec<f64> = centred
            .iter()
            .flat_map(|speeds| speeds.windows(2).map(|two| two[1] - two[0]))
            .collect();
        if changes.len() < changes_needed || field <= 1.0 {
            return None;
        }
        let middle = median(changes.iter().copied())?;
        let spread = MAD_TO_SIGMA * median(changes.iter().map(|change| (change - middle).abs()))?;
        // Taking off the mean of a small field takes off some of the noise too.
        Some(spread * (field / (field - 1.0) / 2.0).sqrt())
    }

    /// Trimmed means, or −∞ for a runner with fewer rounds. Of two runs the better counts, since
    /// a disturbance only ever slows a run.
    fn scores(&self, rounds: usize) -> Vec<f64> {
        let score = |mut speeds: Vec<f64>| {
            speeds.sort_by(f64::total_cmp);
            let cut = (rounds + 1) / 4;
            match speeds[..] {
                [] => f64::NEG_INFINITY,
                [_, better] => better,
                _ => speeds[cut..rounds - cut].iter().sum::<f64>() / (rounds - 2 * cut) as f64,
            }
        };
        self.centred(rounds).into_iter().map(score).collect()
    }

    /// The fastest survivor. During the first round, the fastest of those that have run.
    pub fn leader(&self) -> Option<usize> {
        let scores = self.scores(self.rounds.max(1));
        self.survivors()
            .filter(|&runner| scores[runner].is_finite())
            .min_by(|&a, &b| scores[b].total_cmp(&scores[a]))
    }

    /// ln(speed of `a` / speed of `b`) over the rounds that both ran, and its 95% error.
    pub fn gap(&self, a: usize, b: usize) -> Option<(f64, Option<f64>)> {
        let shared = self.runs(a).min(self.runs(b)).min(self.rounds.max(1));
        if shared == 0 {
            return None;
        }
        let scores = self.scores(shared);
        let error = self.noise.map(|noise| Z95 * noise * (2.0 / shared as f64).sqrt());
        Some((scores[a] - scores[b], error))
    }

    pub fn speed(&self, runner: usize) -> Option<f64> {
        median(self.runners[runner].log_speeds.iter().copied()).map(f64::exp)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RULES: RaceRules = RaceRules {
        indifference: 0.01,
        changes_needed: 12,
        changes_to_renew: Some(48),
        deviations: 3.0,
    };

    #[test]
    fn a_race_whose_noise_falls_with_its_field_ends_sooner() {
        let rounds = |rules| {
            let (mut race, mut runs) = (Race::new(24, rules), 0.0f64);
            while let Some(&runner) = race.pending().first() {
                let (speed, noise) = (
                    if runner < 2 { 2.0 } else { 1.0 },
                    if race.rounds < 2 { 0.05 } else { 0.002 },
                );
                runs += 1.0;
                race.record(runner, speed * (1.0 + noise * (runs * runs).sin()));
            }
            race.rounds
        };
        assert_eq!(rounds(RULES), 25);
        assert!(rounds(RaceRules { changes_to_renew: None, ..RULES }) > 100);
    }

    #[test]
    fn when_the_winner_fails_the_runner_up_takes_its_place() {
        let mut race = Race::new(12, RULES);
        while let Some(&runner) = race.pending().first() {
            race.record(runner, 100.0 + runner as f64);
        }
        assert_eq!(race.survivors().collect::<Vec<_>>(), [11]);
        race.disqualify(11);
        assert_eq!(race.leader(), Some(10));
    }
}
