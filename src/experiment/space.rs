//! The settings that a tune may choose from: `[tune.space]`.

use std::collections::HashSet;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use toml::{Table, Value};

use super::engine_config::WrittenOpts;
use super::{EngineConfig, messages};
use crate::engine::{BackendOpts, OptValue};
use crate::text::{Scalar, excerpt, if_near, regex};

const MAX_AXES: usize = 64;
const MAX_RANGES: usize = 8192;
const MAX_VALUES: usize = 1024;

/// Among an axis's values, this one takes the key away.
const UNSET: &str = "unset";

/// A setting of an engine that a tune can vary.
#[derive(Clone, Debug, PartialEq)]
pub enum Key {
    Backend,
    /// The path to a backend-opt. With an empty path, each value is a whole set of them.
    Opts(Vec<String>),
    Option(String),
}

/// One setting and the values to try for it.
#[derive(Clone, Debug)]
pub struct Axis {
    pub key: Key,
    pub values: Vec<Value>,
    /// If there are any, the setting applies to these backends only.
    backends: Vec<String>,
}

/// A numeric option for SPSA.
#[derive(Clone, Debug)]
pub struct Range {
    pub option: String,
    pub min: f64,
    pub max: f64,
    pub start: Option<f64>,
    pub c_end: Option<f64>,
    pub r_end: Option<f64>,
    /// It takes whole numbers, even if the engine declares it as text.
    pub is_integer: bool,
}

/// For each axis, which of its values. `None` leaves the setting as the untuned engine has it.
pub type Point = Vec<Option<usize>>;

/// All that a tune may vary: lists of values to race, and ranges for SPSA.
#[derive(Clone, Debug, Default)]
pub struct Space {
    pub axes: Vec<Axis>,
    pub ranges: Vec<Range>,
}

/// How a tune treats an option that is given only `min`, `max` and perhaps `step`.
#[derive(Clone, Copy)]
pub enum Ranges {
    /// Its values are raced.
    AreLists,
    /// SPSA tunes it, unless it has a `step`.
    GoToSpsa,
    /// SPSA tunes it, and any `step` is passed over.
    GoToSpsaWithSteps,
}

/// An axis that is written as a table, rather than as a list of values.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AxisTable {
    values: Option<Vec<Value>>,
    min: Option<f64>,
    max: Option<f64>,
    step: Option<f64>,
    factor: Option<f64>,
    start: Option<f64>,
    c_end: Option<f64>,
    r_end: Option<f64>,
    #[serde(default)]
    integer: bool,
    #[serde(default)]
    backends: Vec<String>,
}

impl Space {
    pub fn new(table: &Table, ranges: Ranges) -> Result<Self> {
        let mut space = Self::default();
        for (group, value) in table {
            match (group.as_str(), value) {
                ("backend", _) => space.add(Key::Backend, value, ranges)?,
                ("backend_opts", _) => space.add_opts(Vec::new(), value, ranges)?,
                ("options", Value::Table(options)) => {
                    let mut seen = HashSet::new();
                    for (name, value) in options {
                        ensure!(
                            seen.insert(name.to_lowercase()),
                            "`{}` is listed twice, since the case of an option's name does not count; keep one",
                            excerpt(name)
                        );
                        let key = match name.to_lowercase().as_str() {
                            "backend" => Key::Backend,
                            "backendoptions" => Key::Opts(Vec::new()),
                            _ => Key::Option(name.clone()),
                        };
                        space.add(key, value, ranges)?;
                    }
                }
                _ => bail!(
                    "a tune cannot vary `{}`{}. Write backend, backend_opts.KEY or options.NAME",
                    excerpt(group),
                    if_near(group, ["backend", "backend_opts", "options"])
                ),
            }
        }
        ensure!(
            space.axes.len() + space.ranges.len() > 0,
            "there is nothing to tune; add a [tune.space] table, or --vary options.Hash=16,64"
        );
        ensure!(
            space.axes.len() <= MAX_AXES && space.ranges.len() <= MAX_RANGES,
            "a tune has a limit of {MAX_AXES} settings to race, and {MAX_RANGES} for SPSA"
        );
        // The backend is set first, since it decides which other axes apply. Whole sets of
        // backend-opts come next, so that single keys can override them.
        space.axes.sort_by_key(|axis| match &axis.key {
            Key::Backend => 0,
            Key::Opts(path) if path.is_empty() || path == &["backend"] => 1,
            _ => 2,
        });
        Ok(space)
    }

    fn add_opts(&mut self, path: Vec<String>, value: &Value, ranges: Ranges) -> Result<()> {
        match value {
            Value::Table(table)
                if !["values", "min", "max"].iter().any(|key| table.contains_key(*key)) =>
            {
                let deeper = |key: &String| path.iter().chain([key]).cloned().collect();
                table.iter().try_for_each(|(key, value)| self.add_opts(deeper(key), value, ranges))
            }
            _ => self.add(Key::Opts(path), value, ranges),
        }
    }

    fn add(&mut self, key: Key, value: &Value, ranges: Ranges) -> Result<()> {
        let name = key.to_string();
        self.try_add(key, value, ranges).with_context(|| format!("the tune's `{name}`"))
    }

    fn try_add(&mut self, key: Key, value: &Value, ranges: Ranges) -> Result<()> {
        let (values, backends) = match value {
            Value::Array(values) => (values.clone(), Vec::new()),
            Value::Table(table) => {
                let written: AxisTable =
                    table.clone().try_into().map_err(|why: toml::de::Error| {
                        anyhow::anyhow!(messages::helpful(why.message()))
                    })?;
                let is_for_spsa = match ranges {
                    Ranges::AreLists => false,
                    Ranges::GoToSpsa => written.step.is_none(),
                    Ranges::GoToSpsaWithSteps => true,
                };
                let is_plain = written.values.is_none()
                    && written.factor.is_none()
                    && written.backends.is_empty();
                if let Key::Option(option) = &key
                    && is_for_spsa
                    && is_plain
                {
                    self.ranges.push(written.range(option)?);
                    return Ok(());
                }
                let is_float = ["min", "max", "step"]
                    .iter()
                    .any(|key| table.get(*key).is_some_and(Value::is_float));
                (written.values(is_float)?, written.backends)
            }
            single => (vec![single.clone()], Vec::new()),
        };
        ensure!((1..=MAX_VALUES).contains(&values.len()), "it needs 1 to {MAX_VALUES} values");
        let axis = Axis { key, values, backends };
        for value in &axis.values {
            axis.key.set(&mut EngineConfig::default(), value, false)?;
        }
        self.axes.push(axis);
        Ok(())
    }

    /// `base` with the point's settings. Axes tied to another backend are taken out of the point.
    pub fn configure(&self, base: &EngineConfig, point: &mut Point) -> Result<EngineConfig> {
        let mut config = base.clone();
        for (axis, choice) in self.axes.iter().zip(point) {
            if !axis.applies_to(&config) {
                *choice = None;
                // The untuned engine may have the key, and this backend would refuse it.
                if axis.key != Key::Opts(Vec::new()) {
                    axis.key.set(&mut config, &UNSET.into(), false)?;
                }
            } else if let Some(index) = *choice {
                axis.key.set(&mut config, &axis.values[index], true)?;
            }
        }
        Ok(config)
    }

    /// The point's settings, each as `name=value`.
    pub fn describe(&self, point: &Point) -> Vec<String> {
        let choices = self.axes.iter().zip(point);
        choices.filter_map(|(axis, choice)| Some(axis.describe((*choice)?))).collect()
    }

    /// Every value of every list, with the name of its setting.
    pub fn settings(&self) -> impl Iterator<Item = (String, String)> {
        self.axes.iter().flat_map(|axis| {
            (0..axis.values.len()).map(|index| (axis.key.to_string(), axis.value(index)))
        })
    }
}

impl AxisTable {
    fn ends(&self) -> Result<(f64, f64)> {
        let (min, max) = self.min.zip(self.max).context("it needs `values`, or `min` and `max`")?;
        ensure!(
            min <= max && min.abs().max(max.abs()) < 1e15,
            "`min` must not be above `max`, and both must lie within ±1e15"
        );
        Ok((min, max))
    }

    fn range(&self, option: &str) -> Result<Range> {
        let (min, max) = self.ends()?;
        ensure!(
            self.start.is_none_or(|start| (min..=max).contains(&start)),
            "`start` must lie between `min` and `max`"
        );
        let is_step = |gain: &f64| gain.is_finite() && *gain >= 0.0;
        ensure!(
            [self.c_end, self.r_end].iter().flatten().all(is_step),
            "`c_end` and `r_end` must not be negative"
        );
        let &Self { start, c_end, r_end, integer, .. } = self;
        Ok(Range { option: option.to_owned(), min, max, start, c_end, r_end, is_integer: integer })
    }

    fn values(&self, is_float: bool) -> Result<Vec<Value>> {
        ensure!(
            self.start.or(self.c_end).or(self.r_end).is_none() && !self.integer,
            "`start`, `c_end`, `r_end` and `integer` belong to SPSA, which takes a plain range of an option under objective = \"strength\""
        );
        if let Some(values) = &self.values {
            ensure!(
                self.min.or(self.max).or(self.step).or(self.factor).is_none(),
                "it has both `values` and a range; keep one"
            );
            return Ok(values.clone());
        }
        let (min, max) = self.ends()?;
        let nth: &dyn Fn(f64) -> f64 = match (self.step, self.factor) {
            (Some(step), None) if step > 0.0 => &move |n| min + n * step,
            (None, Some(factor)) if factor > 1.0 && min > 0.0 => &move |n| min * factor.powf(n),
            (None, None) if !is_float => &move |n| min + n,
            _ => {
                bail!("it needs either a `step` above 0, or a `factor` above 1 and a `min` above 0")
            }
        };
        let numbers = (0..=MAX_VALUES)
            .map(|n| (nth(n as f64) * 1e9).round() / 1e9)
            .take_while(|&number| number <= max);
        let mut values: Vec<Value> =
            numbers.map(|n| if is_float { n.into() } else { (n.round() as i64).into() }).collect();
        values.dedup();
        Ok(values)
    }
}

impl Axis {
    /// A tie to `cudnn` holds for `cudnn-fp16` too, and for a wrapper whose children are that.
    fn applies_to(&self, config: &EngineConfig) -> bool {
        let child = config.backend_opts.as_ref().and_then(|written| written.opts.get("backend"));
        let child = child.map(OptValue::to_string);
        let matches = |tied: &String| {
            let mut backends = config.backend.iter().chain(&child);
            backends.any(|backend| backend == tied || backend.starts_with(&format!("{tied}-")))
        };
        self.backends.is_empty() || self.backends.iter().any(matches)
    }

    pub fn describe(&self, index: usize) -> String {
        format!("{}={}", self.key, self.value(index))
    }

    /// One of its values, as it is written.
    pub fn value(&self, index: usize) -> String {
        let value = &self.values[index];
        match (&self.key, value) {
            (Key::Opts(path), Value::Table(table)) if path.is_empty() => {
                BackendOpts::from_table(table).map(|opts| opts.to_string()).unwrap_or_default()
            }
            _ => value.as_str().map_or_else(|| value.to_string(), str::to_owned),
        }
    }
}

impl std::fmt::Display for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Key::Backend => f.write_str("backend"),
            Key::Opts(path) if path.is_empty() => f.write_str("backend_opts"),
            Key::Opts(path) => f.write_str(&path.join(".")),
            Key::Option(name) => f.write_str(name),
        }
    }
}

impl Key {
    /// With `must_exist`, a path that leads to no sub-dictionary of the engine is an error.
    fn set(&self, config: &mut EngineConfig, value: &Value, must_exist: bool) -> Result<()> {
        let value = Some(value).filter(|value| value.as_str() != Some(UNSET));
        let scalar = |value: &Value| {
            value.clone().try_into::<Scalar>().map_err(|why| anyhow::anyhow!("{}", why.message()))
        };
        let mut opts = config.backend_opts.take().map(|written| written.opts).unwrap_or_default();
        match (self, value) {
            (Key::Backend, value) => {
                config.backend = value.map(scalar).transpose()?.map(|name| name.0)
            }
            (Key::Option(name), Some(value)) => config.set_option(name, scalar(value)?),
            (Key::Option(name), None) => {
                config.options.retain(|known, _| !known.eq_ignore_ascii_case(name))
            }
            (Key::Opts(path), None) if path.is_empty() => opts = BackendOpts::default(),
            (Key::Opts(path), Some(value)) if path.is_empty() => {
                opts = opts.overlaid(&WrittenOpts::try_from(value.clone())?.opts);
            }
            (Key::Opts(path), value) => {
                let value = value.map(OptValue::from_toml).map(|value| {
                    value.context("its values must be true, false, text or 32-bit numbers")
                });
                let exists = opts.set_at(path, value.transpose()?.as_ref());
                ensure!(
                    exists || !must_exist,
                    "the engine's backend-opts have no unnamed sub-dictionary for `{self}`"
                );
            }
        }
        config.backend_opts = (!opts.is_empty()).then(|| WrittenOpts::whole(opts));
        Ok(())
    }
}

/// Splits a list at its commas, except those within brackets or within quotes round a whole value.
fn listed_values(list: &str) -> Result<Vec<&str>> {
    let (mut values, mut start, mut depth, mut quote) = (Vec::new(), 0, 0u32, None);
    for (at, c) in list.char_indices() {
        match c {
            _ if quote.is_some() => quote = quote.filter(|&open| open != c),
            '"' | '\'' if list[start..at].trim().is_empty() => quote = Some(c),
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => values.push(&list[std::mem::replace(&mut start, at + 1)..at]),
            _ => {}
        }
    }
    values.push(&list[start..]);
    ensure!(
        depth == 0 && quote.is_none(),
        "in --vary, `{}` has a bracket or a quote that is not closed",
        excerpt(&list[start..])
    );
    Ok(values)
}

/// Adds an axis from the command line: `backend=a,b`, `options.Hash=16..256*2`, `delay=0..8+4`.
pub fn add_flag(space: &mut Table, flag: &str) -> Result<()> {
    let (key, values) = flag.split_once('=').with_context(|| {
        format!("--vary takes KEY=VALUES, as in options.Hash=16,64, not `{}`", excerpt(flag))
    })?;
    let typed = |text: &str| text.trim().parse::<Value>().unwrap_or_else(|_| text.trim().into());
    let axis = match regex!(r"^(-?[0-9]+(?:\.[0-9]+)?)\.\.(-?[0-9.]+)(?:([+*x])([0-9.]+))?$")
        .captures(values.trim())
    {
        Some(range) => {
            let stride = range
                .get(3)
                .map(|sign| (if sign.as_str() == "+" { "step" } else { "factor" }, &range[4]));
            let parts = [("min", &range[1]), ("max", &range[2])].into_iter().chain(stride);
            Value::Table(parts.map(|(name, number)| (name.to_owned(), typed(number))).collect())
        }
        None => Value::Array(listed_values(values)?.into_iter().map(typed).collect()),
    };
    let key = regex!(r"^option\.").replace(key.trim(), "options.");
    let key = key.replacen("backend-opts", "backend_opts", 1);
    let most_parts = if key.starts_with("options.") { 2 } else { usize::MAX };
    let mut path: Vec<&str> = key.splitn(most_parts, '.').collect();
    let (last, mut table) = (path.pop().unwrap_or_default(), space);
    for name in path {
        let inner = table.entry(name).or_insert_with(|| Table::new().into());
        table = inner.as_table_mut().context("--vary names a key twice")?;
    }
    table.insert(last.to_owned(), axis);
    Ok(())
}
