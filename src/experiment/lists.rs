//! An engine's keys that are given several values, as in `nodes = [100, 400]`.

use std::fmt;

use anyhow::{Result, anyhow};
use indexmap::IndexMap;
use toml::{Table, Value};

use super::EngineConfig;
use super::messages::helpful;
use crate::text::{Scalar, excerpt, regex};

/// The keys that may have a list, besides the options.
const KEYS: [&str; 7] = ["head", "backend", "nodes", "depth", "movetime", "tc", "time_odds"];

/// One of an engine's keys, or one of its options.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Key(&'static str),
    Option(String),
}

/// All the values of each setting that has several. The setting itself holds the first.
pub type Lists = IndexMap<Setting, Vec<Value>>;

impl Setting {
    /// Whether it says how much an engine searches.
    pub(super) fn is_effort(&self) -> bool {
        self.is_limit() || *self == Self::Key("head")
    }

    pub(super) fn is_limit(&self) -> bool {
        matches!(self, Self::Key("nodes" | "depth" | "movetime" | "tc"))
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Key(key) => f.write_str(key),
            Self::Option(name) => f.write_str(name),
        }
    }
}

/// A number or a boolean if the text is one, and else the text.
pub(super) fn typed(text: &str) -> Value {
    text.parse().unwrap_or_else(|_| text.into())
}

/// The value as a user would type it.
pub(super) fn text_of(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

/// Takes the lists out of an engine's table, and leaves the first value of each in its place.
pub(super) fn take_lists(engine: &mut Table) -> Lists {
    let mut lists = Lists::new();
    let mut take = |setting, place: &mut Value, values: Option<Vec<Value>>| {
        if let Some(values) = values.filter(|values| !values.is_empty()) {
            *place = values[0].clone();
            lists.insert(setting, values);
        }
    };
    for key in KEYS {
        if let Some(value) = engine.get_mut(key) {
            let values = value.as_array().cloned().or_else(|| split(key, value.as_str()?));
            take(Setting::Key(key), value, values);
        }
    }
    for (name, value) in
        engine.get_mut("options").and_then(Value::as_table_mut).into_iter().flatten()
    {
        let values = value.as_array().cloned();
        if name.eq_ignore_ascii_case("Backend") {
            let values = values.or_else(|| split("backend", value.as_str()?));
            take(Setting::Key("backend"), value, values);
        } else if !name.eq_ignore_ascii_case("BackendOptions") {
            take(Setting::Option(name.clone()), value, values);
        }
    }
    lists
}

/// The items of `a,b` or `[a,b]`. `None` for one item, and for thousands as in `10,000`.
pub(super) fn items(text: &str) -> Option<Vec<&str>> {
    let items = Vec::from_iter(text.trim_matches(['[', ']']).split(',').map(str::trim));
    (items.len() > 1 && !regex!(r",0\d").is_match(text)).then_some(items)
}

/// Whether `1,5` or `1,5s` could also be one number with a decimal comma.
pub(super) fn may_be_a_fraction(text: &str) -> bool {
    regex!(r"^\d+,\d+[a-z]*$").is_match(text)
}

/// A time with a decimal comma, as in `10+0,1`, is left whole to be refused as such.
fn split(key: &str, text: &str) -> Option<Vec<Value>> {
    let items = items(text)?;
    let is_alike = items.iter().all(|item| item.contains('+') == items[0].contains('+'));
    let takes_fractions = ["tc", "time_odds"].contains(&key) || text.ends_with(char::is_alphabetic);
    (is_alike && !(takes_fractions && may_be_a_fraction(text)))
        .then(|| items.into_iter().map(typed).collect())
}

impl EngineConfig {
    /// The value of each setting that it has, and that could have a list.
    pub(super) fn listable(&self) -> IndexMap<Setting, Value> {
        let mut table = Table::try_from(self).unwrap_or_default();
        let keys = KEYS.into_iter().filter_map(|key| Some((Setting::Key(key), table.remove(key)?)));
        let option = |(name, Scalar(value)): (&String, &Scalar)| {
            (Setting::Option(name.clone()), Value::String(value.clone()))
        };
        self.options.iter().map(option).chain(keys).collect()
    }

    /// The same engine with this value for one setting, and with no lists.
    pub(super) fn with(&self, setting: &Setting, value: &Value) -> Result<Self> {
        let mut table = Table::try_from(self)?;
        if let Setting::Key(key) = setting {
            table.insert((*key).into(), value.clone());
        }
        let unfit = |why: toml::de::Error| {
            let shown = excerpt(&text_of(value));
            anyhow!("`{shown}` in the list of `{setting}`: {}", helpful(why.message()))
        };
        let mut engine: Self = table.try_into().map_err(unfit)?;
        if let Setting::Option(name) = setting {
            engine.set_option(name, value.clone().try_into().map_err(unfit)?);
        }
        Ok(engine)
    }
}
