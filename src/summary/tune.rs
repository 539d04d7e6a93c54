//! What a tune found: its ranking, each setting's effect, and whether to adopt the winner.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{BenchSummary, PairingSummary};
use crate::engine::{BackendOpts, CHILDREN, OptValue};
use crate::experiment::space::Key;
use crate::experiment::{EngineConfig, Objective, Turns};
use crate::state::{Contest, Heat, NextStep, TuneState};
use crate::stats::{EloEstimate, Parameter, SpeedVerdict, SprtVerdict, Z95};

/// Within this share of its range from an end, a value is at the edge.
const EDGE: f64 = 0.05;

/// The result of a tune: `tune` in the JSON.
#[derive(Serialize, Deserialize)]
pub struct TuneSummary {
    pub objective: Objective,
    pub best: Best,
    /// How the best differs from the untuned engine.
    pub changes: Vec<String>,
    /// Bench runs, or games, before the confirmation.
    pub runs: u64,
    /// How the configurations alternated, in a race for speed.
    pub turns: Option<Turns>,
    /// From the confirmation's fresh rounds alone.
    pub speedup: Option<f64>,
    pub speedup_ci: Option<[f64; 2]>,
    /// `None` until the run is complete.
    pub adopt: Option<bool>,
    /// The winner passed the search's short comparison of outputs, but failed the full one.
    #[serde(default)]
    pub winner_is_different: bool,
    /// Whether every configuration was tried in full.
    pub exhaustive: bool,
    pub ranking: Vec<Ranked>,
    pub rejected: Vec<Rejected>,
    pub effects: Vec<Effect>,
    pub spsa: Vec<SpsaResult>,
}

/// The winning settings, in the shape of an `[[engine]]` table.
#[derive(Serialize, Deserialize)]
pub struct Best {
    pub backend: Option<String>,
    pub backend_opts: Value,
    pub options: IndexMap<String, Value>,
}

/// For speed, `gain` is a fraction against the heat's leader. For strength it is Elo against the
/// untuned engine. Selection favours the top rows, so neither is a gain to quote.
#[derive(Serialize, Deserialize)]
pub struct Ranked {
    pub stage: usize,
    pub settings: Vec<String>,
    pub runs: u64,
    /// The median of its own runs.
    pub nps: Option<f64>,
    /// The leader's speed with this one's `gain`, which is not swayed by when each of them ran.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paired_nps: Option<f64>,
    pub gain: Option<f64>,
    pub gain_ci: Option<[f64; 2]>,
}

#[derive(Serialize, Deserialize)]
pub struct Rejected {
    pub settings: Vec<String>,
    pub reason: String,
}

/// The mean gain from one change, over the configurations that differ in nothing else.
#[derive(Serialize, Deserialize)]
pub struct Effect {
    pub from: String,
    pub to: String,
    pub backend: Option<String>,
    pub gain: f64,
    pub gain_ci: Option<[f64; 2]>,
}

/// Where SPSA took one parameter.
#[derive(Serialize, Deserialize)]
pub struct SpsaResult {
    #[serde(flatten)]
    pub parameter: Parameter,
    pub value: f64,
    /// It ended next to `min` or `max`, so a better value may lie beyond.
    #[serde(default)]
    pub at_edge: bool,
    /// Higher values scored measurably better or worse than lower ones.
    #[serde(default)]
    pub has_effect: bool,
    /// Pairs played, and the value then.
    pub path: Vec<(u64, f64)>,
}

impl Heat {
    /// How much better `a` is than `b`, in log speed or in Elo, with its 95% error.
    fn gap(&self, a: usize, b: usize) -> Option<(f64, Option<f64>)> {
        match &self.contest {
            Contest::Speed(race) => race.gap(a, b),
            Contest::Games(halving) => {
                let [a, b] = [a, b].map(|runner| EloEstimate::new(halving.counts(runner)));
                Some((a.elo? - b.elo?, a.elo_err95.zip(b.elo_err95).map(|(a, b)| a.hypot(b))))
            }
        }
    }

    fn as_gain(&self, (gap, error): (f64, Option<f64>)) -> (f64, Option<[f64; 2]>) {
        let scale =
            |gap: f64| if matches!(self.contest, Contest::Speed(_)) { gap.exp_m1() } else { gap };
        (scale(gap), error.map(|error| [scale(gap - error), scale(gap + error)]))
    }
}

impl TuneState {
    pub fn summary(
        &self,
        bench: Option<&BenchSummary>,
        duel: Option<&PairingSummary>,
        is_finished: bool,
    ) -> TuneSummary {
        let (best, speed) = (self.best(), bench.and_then(|bench| bench.engines.first()));
        let is_faster = speed.is_some_and(|speed| speed.verdict == Some(SpeedVerdict::Faster));
        // Games have the last word: faster settings can play worse.
        let is_stronger = duel.and_then(|duel| match (&duel.sprt, duel.estimate) {
            (Some(sprt), _) if sprt.verdict != SprtVerdict::Undecided => {
                Some(sprt.verdict == SprtVerdict::H1 && !sprt.owes_to_forfeits())
            }
            (_, estimate) => {
                // A clean sweep has no LOS, so its score stands in once there are enough games.
                let los =
                    if duel.games >= 12 { estimate.los.or(estimate.score) } else { estimate.los }?;
                (!(0.025..=0.975).contains(&los)).then_some(los > 0.5)
            }
        });
        let adopt = match self.plan.objective {
            Objective::Speed => is_faster && is_stronger != Some(false),
            Objective::Strength => is_stronger == Some(true),
        };
        let stages = self.heats.iter().zip(1..);
        TuneSummary {
            objective: self.plan.objective,
            changes: changes(&self.plan.base, &best),
            best: Best::of(&best),
            runs: self.runs,
            turns: (self.plan.objective == Objective::Speed)
                .then(|| self.turns.unwrap_or_default()),
            speedup: speed.and_then(|speed| speed.speedup),
            speedup_ci: speed.and_then(|speed| speed.speedup_ci),
            adopt: is_finished.then_some(adopt),
            winner_is_different: false,
            exhaustive: self.queue.is_whole
                && !self.heats.iter().any(|heat| heat.is_cut_short)
                && self.next_step_given_time() == NextStep::Nothing,
            ranking: stages.flat_map(|(heat, stage)| self.ranking(heat, stage)).collect(),
            rejected: self.rejected(),
            effects: self.heats.iter().flat_map(|heat| self.effects(heat)).collect(),
            spsa: self.spsa_results(),
        }
    }

    fn ranking(&self, heat: &Heat, stage: usize) -> Vec<Ranked> {
        let Some(leader) = heat.leader() else { return Vec::new() };
        let row = |runner: usize| {
            let (runs, nps, gap, order) = match &heat.contest {
                Contest::Speed(race) => {
                    let mut gap = race.gap(runner, leader);
                    if runner == leader {
                        gap = gap.map(|(gap, _)| (gap, None));
                    }
                    let nps = race.speed(runner).map(f64::round);
                    (race.runs(runner) as u64, nps, gap, gap.map(|gap| gap.0))
                }
                Contest::Games(halving) => {
                    let EloEstimate { elo, elo_err95, score, .. } =
                        EloEstimate::new(halving.counts(runner));
                    (halving.counts(runner).games(), None, elo.map(|elo| (elo, elo_err95)), score)
                }
            };
            let (gain, gain_ci) = gap.map(|gap| heat.as_gain(gap)).unzip();
            let settings = self.plan.space.describe(&heat.field[runner].point);
            let order = if runner == leader { f64::INFINITY } else { order? };
            let paired_nps = match &heat.contest {
                Contest::Speed(race) => {
                    race.speed(leader).zip(gain).map(|(nps, gain)| (nps * (1.0 + gain)).round())
                }
                Contest::Games(_) => None,
            };
            Some((
                order,
                Ranked { stage, settings, runs, nps, paired_nps, gain, gain_ci: gain_ci.flatten() },
            ))
        };
        let mut rows: Vec<_> = (0..heat.field.len()).filter_map(row).collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        rows.into_iter().map(|(_, row)| row).collect()
    }

    pub fn rejected(&self) -> Vec<Rejected> {
        let all = self.heats.iter().flat_map(|heat| heat.field.iter().zip(&heat.rejections));
        all.filter_map(|(candidate, reason)| {
            let settings = self.plan.space.describe(&candidate.point);
            Some(Rejected { settings, reason: reason.clone()? })
        })
        .collect()
    }

    /// Each value of each axis against the axis's first value that ran, backend by backend.
    fn effects(&self, heat: &Heat) -> Vec<Effect> {
        let ran: Vec<usize> =
            (0..heat.field.len()).filter(|&runner| heat.gap(runner, runner).is_some()).collect();
        let mut effects = Vec::new();
        for (index, axis) in self.plan.space.axes.iter().enumerate() {
            let point = |runner: usize| &heat.field[runner].point;
            let values = ran.iter().filter_map(|&runner| point(runner)[index]);
            let Some(reference) = values.min() else { continue };
            let mut gaps: IndexMap<(Option<String>, usize), Vec<_>> = IndexMap::new();
            for &runner in &ran {
                let Some(value) = point(runner)[index].filter(|&value| value != reference) else {
                    continue;
                };
                let mut twin = point(runner).clone();
                twin[index] = Some(reference);
                let twin = ran.iter().find(|&&other| *point(other) == twin);
                let gap = twin.and_then(|&other| heat.gap(runner, other));
                let config = &heat.field[runner].config;
                let backend = if axis.key == Key::Backend { None } else { config.backend.clone() };
                gaps.entry((backend, value)).or_default().extend(gap);
            }
            for ((backend, value), gaps) in gaps.into_iter().filter(|(_, gaps)| !gaps.is_empty()) {
                let count = gaps.len() as f64;
                let squares: Option<f64> =
                    gaps.iter().map(|(_, error)| error.map(|error| error * error)).sum();
                let (gain, gain_ci) = heat.as_gain((
                    gaps.iter().map(|gap| gap.0).sum::<f64>() / count,
                    squares.map(|sum| sum.sqrt() / count),
                ));
                let (from, to) = (axis.describe(reference), axis.describe(value));
                effects.push(Effect { from, to, backend, gain, gain_ci });
            }
        }
        effects
    }

    fn spsa_results(&self) -> Vec<SpsaResult> {
        let Some(state) = &self.spsa_state else { return Vec::new() };
        let one = |(index, parameter): (usize, &Parameter)| {
            let (value, Parameter { min, max, .. }) = (state.spsa.values[index], parameter);
            let is_near = |&end: &&f64| (end - value).abs() <= EDGE * (max - min);
            SpsaResult {
                parameter: parameter.clone(),
                value,
                at_edge: !parameter.is_held() && [min, max].iter().any(is_near),
                has_effect: !parameter.is_held() && state.spsa.slope(index).abs() > Z95,
                path: state.path.iter().map(|(pairs, values)| (*pairs, values[index])).collect(),
            }
        };
        state.spsa.parameters.iter().enumerate().map(one).collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        let staged = "There are too many combinations, so they were tested a few settings at a time \
                      and not everything was tried.";
        let out_of_time =
            "The time budget ended the search early, so the winner may not be the best.";
        let untuned_wrong = "The untuned engine computes the network wrongly, as a CPU backend shows, \
                             so do not keep its settings.";
        let cut_short =
            "The time budget ended a stage of the search while it still had close rivals.";
        let forfeits = format!(
            "{} of the search's {} games were forfeited; see logs/.",
            self.forfeits, self.runs
        );
        let all = [
            (!self.queue.is_whole, staged),
            (
                self.is_out_of_time() && self.next_step_given_time() != NextStep::Nothing,
                out_of_time,
            ),
            (self.is_untuned_wrong(), untuned_wrong),
            (self.heats.iter().any(|heat| heat.is_cut_short), cut_short),
            (self.forfeits > 0, &forfeits),
        ];
        all.into_iter().filter(|(applies, _)| *applies).map(|(_, text)| text.to_owned()).collect()
    }
}

fn changes(before: &EngineConfig, after: &EngineConfig) -> Vec<String> {
    let (before, after) = (before.settings(), after.settings());
    let set = after.iter().filter(|&(name, value)| before.get(name) != Some(value));
    let unset = before
        .iter()
        .filter(|&(name, _)| after.get(name).is_none())
        .map(|(name, _)| (name, "unset"));
    set.chain(unset).map(|(name, value)| format!("{name}={value}")).collect()
}

impl Best {
    fn of(config: &EngineConfig) -> Self {
        let typed = |text: &str| match serde_json::from_str(text) {
            Ok(value @ (Value::Number(_) | Value::Bool(_))) => value,
            _ => Value::from(text),
        };
        let opts = config.backend_opts.as_ref().map(|written| written.opts.clone());
        let options = config.options.iter().map(|(name, value)| (name.clone(), typed(&value.0)));
        Self {
            backend: config.backend.clone(),
            backend_opts: as_json(&opts.unwrap_or_default()),
            options: options.collect(),
        }
    }
}

/// In the shape of the experiment file's table.
fn as_json(opts: &BackendOpts) -> Value {
    let mut object = serde_json::Map::new();
    for (key, value) in opts.values() {
        let value = match value {
            OptValue::Bool(flag) => Value::from(*flag),
            OptValue::Int(n) => Value::from(*n),
            OptValue::Float(x) => Value::from(*x),
            OptValue::Text(text) => Value::from(text.clone()),
        };
        object.insert(key.to_owned(), value);
    }
    object.extend(
        opts.children.iter().filter_map(|(name, child)| Some((name.clone()?, as_json(child)))),
    );
    let unnamed = opts.children.iter().filter(|(name, _)| name.is_none());
    let unnamed: Vec<Value> = unnamed.map(|(_, child)| as_json(child)).collect();
    object.extend((!unnamed.is_empty()).then(|| (CHILDREN.to_owned(), unnamed.into())));
    object.into()
}
