//! One engine of an experiment: an `[[engine]]` table, or the same keys on the command line.

use std::num::{NonZeroU32, NonZeroU64};
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{Millis, Seconds, read};
use crate::chess::{Limits, TimeControl};
use crate::engine::{EngineSpec, Kind, Program};
use crate::text::{Scalar, excerpt, regex};
use crate::uci::{BackendOpts, Settings};

pub const BUILTIN: &str = "builtin";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table of an engine's keys")]
pub struct Entry {
    pub name: Option<Scalar>,
    pub cmd: Option<PathBuf>,
    pub args: Option<Vec<Scalar>>,
    pub dir: Option<PathBuf>,
    pub kind: Option<Kind>,
    pub backend: Option<String>,
    pub backend_opts: Option<WrittenOpts>,
    pub gpus: Option<Vec<u32>>,
    pub tc: Option<TimeControl>,
    pub movetime: Option<Millis>,
    pub nodes: Option<NonZeroU64>,
    pub depth: Option<NonZeroU32>,
    pub time_odds: Option<f64>,
    pub time_margin: Option<Millis>,
    pub ponder: Option<bool>,
    pub restart: Option<bool>,
    pub lenient: Option<bool>,
    pub init: Option<Vec<String>>,
    pub stderr: Option<PathBuf>,
    pub book: Option<PathBuf>,
    pub book_moves: Option<NonZeroU32>,
    pub white_scores: Option<bool>,
    pub trust_mates: Option<bool>,
    pub start_timeout: Option<Seconds>,
    pub load_timeout: Option<Seconds>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub env: IndexMap<String, Scalar>,
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub options: IndexMap<String, Scalar>,
}

/// Backend-opts, and whether they add to those of `[each]`, as a table does, or replace them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "toml::Value", into = "String")]
pub struct WrittenOpts {
    pub opts: BackendOpts,
    adds: bool,
}

impl WrittenOpts {
    pub fn whole(opts: BackendOpts) -> Self {
        Self { opts, adds: false }
    }
}

impl TryFrom<toml::Value> for WrittenOpts {
    type Error = String;

    fn try_from(value: toml::Value) -> Result<Self, String> {
        match value {
            toml::Value::String(text) => text.parse().map(Self::whole),
            toml::Value::Table(table) => {
                Ok(Self { opts: BackendOpts::from_table(&table)?, adds: true })
            }
            _ => Err("expected a table such as { gpu = 0 }, or Lc0's own string in quotes".into()),
        }
    }
}

impl From<WrittenOpts> for String {
    fn from(written: WrittenOpts) -> Self {
        written.opts.to_string()
    }
}

pub fn limits(
    tc: Option<TimeControl>,
    movetime: Option<Millis>,
    nodes: Option<NonZeroU64>,
    depth: Option<NonZeroU32>,
) -> Limits {
    Limits {
        tc,
        movetime: movetime.map(|time| time.0),
        nodes: nodes.map(u64::from),
        depth: depth.map(u32::from),
    }
}

impl Entry {
    fn limits(&self) -> Limits {
        limits(self.tc, self.movetime, self.nodes, self.depth)
    }

    pub fn clear_limits(&mut self) {
        (self.tc, self.movetime, self.nodes, self.depth) = (None, None, None, None);
    }

    /// Sets an option, whatever the case in which it was written before.
    pub fn set_option(&mut self, name: &str, value: Scalar) {
        let known = self.options.keys().find(|known| known.eq_ignore_ascii_case(name));
        self.options.insert(known.map_or(name, String::as_str).to_owned(), value);
    }

    /// This entry, with its gaps filled from `defaults`.
    pub fn over(self, defaults: &Self) -> Result<Self> {
        let (own, mut merged) =
            (self.with_backend_lifted()?, defaults.clone().with_backend_lifted()?);
        // Limits count as one setting: `nodes` here must not leave a default `tc` in force.
        if !own.limits().is_empty() {
            merged.clear_limits();
        }
        own.options.into_iter().for_each(|(name, value)| merged.set_option(&name, value));
        merged.env.extend(own.env);
        merged.backend_opts = match (merged.backend_opts, own.backend_opts) {
            (Some(under), Some(over)) if over.adds => {
                Some(WrittenOpts::whole(under.opts.overlaid(&over.opts)))
            }
            (under, over) => over.or(under).map(|written| WrittenOpts::whole(written.opts)),
        };
        macro_rules! fill {
            ($($key:ident)*) => { Self { $($key: own.$key.or(merged.$key),)* ..merged } };
        }
        Ok(
            fill!(name cmd args dir kind backend gpus tc movetime nodes depth time_odds time_margin ponder restart
                lenient init stderr book book_moves white_scores trust_mates start_timeout load_timeout),
        )
    }

    /// Moves `Backend` and `BackendOptions` from among the options to their own keys.
    fn with_backend_lifted(mut self) -> Result<Self> {
        let names: Vec<String> = self.options.keys().map(|name| name.to_lowercase()).collect();
        if let Some(place) = (0..names.len()).find(|&i| names[..i].contains(&names[i])) {
            anyhow::bail!(
                "the option `{}` is set twice, in different case; keep one",
                names[place]
            );
        }
        let mut take = |name: &str, key: &str, has_key: bool| {
            let place = self.options.keys().position(|known| known.eq_ignore_ascii_case(name));
            ensure!(
                place.is_none() || !has_key,
                "both `{key}` and the option `{name}` are set; keep one"
            );
            Ok(place
                .and_then(|place| self.options.shift_remove_index(place))
                .map(|(_, value)| value.0))
        };
        let backend = take("Backend", "backend", self.backend.is_some())?;
        let opts = take("BackendOptions", "backend_opts", self.backend_opts.is_some())?;
        let opts = opts.map(|text| text.parse().map_err(anyhow::Error::msg)).transpose()?;
        self.backend = self.backend.or(backend);
        self.backend_opts = self.backend_opts.or(opts.map(WrittenOpts::whole));
        Ok(self)
    }

    /// The same for two entries whose settings differ only in order or in the case of names.
    pub fn fingerprint(&self) -> String {
        let mut options: Vec<_> =
            self.options.iter().map(|(name, value)| (name.to_lowercase(), &value.0)).collect();
        options.sort();
        let opts =
            self.backend_opts.as_ref().map(|written| written.opts.clone().sorted().to_string());
        format!("{:?} {} {options:?}", self.backend, opts.unwrap_or_default())
    }

    /// Every UCI option, the backend's two included.
    pub fn settings(&self) -> Settings {
        let mut settings = Settings::default();
        self.options.iter().for_each(|(name, value)| settings.set(name.trim(), &*value.0));
        self.backend.iter().for_each(|backend| settings.set("Backend", backend));
        self.backend_opts
            .iter()
            .for_each(|written| settings.set("BackendOptions", written.opts.to_string()));
        settings
    }
}

/// `cmd=lc0 backend=cuda-fp16 option.Threads=2`. Quotes keep blanks together, and a backslash
/// is an ordinary character, as Windows paths need.
impl FromStr for Entry {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut table = toml::Table::new();
        let mut rest = text.trim();
        while !rest.is_empty() {
            let word = regex!(r#"^(?:options?\.[^="']+=)?(?:[^\s"']|"[^"]*"|'[^']*')+"#).find(rest);
            let word =
                word.ok_or_else(|| format!("a quote is never closed at `{}`", excerpt(rest)))?;
            rest = rest[word.end()..].trim_start();
            let (key, value) = match split_pair(word.as_str()) {
                Some(pair) => pair,
                None if table.is_empty() => ("cmd".into(), unquoted(word.as_str()).into()),
                None => {
                    return Err(format!(
                        "`{}` is not key=value; put a value that has blanks in quotes",
                        excerpt(word.as_str())
                    ));
                }
            };
            insert(&mut table, &key, &value)?;
        }
        read::check_text(&table)?;
        table.try_into().map_err(|why: toml::de::Error| read::helpful(why.message()))
    }
}

fn unquoted(text: &str) -> &str {
    let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
    inside('"').or_else(|| inside('\'')).unwrap_or(text)
}

fn split_pair(word: &str) -> Option<(String, String)> {
    let (key, value) = unquoted(word).split_once('=')?;
    Some((key.replace(['"', '\''], ""), unquoted(value).to_owned()))
}

fn insert(table: &mut toml::Table, key: &str, text: &str) -> Result<(), String> {
    use toml::Value;
    let typed = |text: &str| text.parse::<Value>().unwrap_or_else(|_| text.into());
    let (group, inner) =
        key.split_once('.').map_or((key, None), |(group, inner)| (group, Some(inner)));
    let group = match group.replace('-', "_").as_str() {
        "option" => "options".to_owned(),
        "arg" => "args".to_owned(),
        other => other.to_owned(),
    };
    let value = match (group.as_str(), inner) {
        ("backend_opts", Some(_)) => typed(text),
        (
            "nodes" | "depth" | "time_odds" | "ponder" | "restart" | "lenient" | "book_moves"
            | "white_scores" | "trust_mates",
            _,
        ) => typed(text),
        ("init", _) => vec![text].into(),
        ("gpus", _) => Value::Array(text.trim_matches(['[', ']']).split(',').map(typed).collect()),
        ("args", _) if key == "args" => text.split_whitespace().collect::<Vec<_>>().into(),
        ("args", _) => vec![text].into(),
        _ => text.into(),
    };
    let fresh = match (table.get_mut(&group), inner, value) {
        (Some(Value::Array(list)), None, Value::Array(more)) if group == "args" => {
            list.extend(more);
            true
        }
        (Some(Value::Table(nested)), Some(inner), value) => {
            nested.insert(inner.into(), value).is_none()
        }
        (_, Some(inner), value) => {
            table.insert(group, toml::Table::from_iter([(inner.into(), value)]).into()).is_none()
        }
        (_, None, value) => table.insert(group, value).is_none(),
    };
    fresh.then_some(()).ok_or_else(|| format!("`{}` is given twice; keep one", excerpt(key)))
}

/// An engine of a validated experiment.
#[derive(Clone, Debug)]
pub struct Entrant {
    pub spec: EngineSpec,
    /// In games, after any time odds.
    pub limits: Limits,
    pub manner: Manner,
    /// Its own Polyglot book, and the last move for which that is asked.
    pub book: Option<(PathBuf, u32)>,
}

/// How an engine is treated in games.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Manner {
    /// In place of the match's.
    pub time_margin: Option<Millis>,
    pub ponder: bool,
    /// A new process for every game.
    pub restart: bool,
    /// It gives its scores from White's side.
    pub white_scores: bool,
    /// When it announces mate, it has won.
    pub trust_mates: bool,
}

impl Entrant {
    /// `shared` are the match's limits, for an engine that has none of its own.
    pub fn new(entry: &Entry, shared: Limits) -> Result<Self> {
        let name = entry.name.as_ref().map_or("", |name| name.0.trim());
        ensure!(
            (1..=200).contains(&name.len()),
            "an engine's `name` must have 1 to 200 characters"
        );
        let cmd = entry.cmd.clone().with_context(|| format!("engine `{name}` has no `cmd`"))?;

        let limits = Some(entry.limits()).filter(|own| !own.is_empty()).unwrap_or(shared);
        let odds = entry.time_odds.unwrap_or(1.0);
        ensure!(
            (0.001..=1000.0).contains(&odds),
            "engine `{name}`: `time_odds` multiplies its time and must be from 0.001 to 1000"
        );
        ensure!(
            odds == 1.0 || limits.is_timed() || limits.is_empty(),
            "engine `{name}`: `time_odds` needs a `tc` or a `movetime` to multiply"
        );
        ensure!(
            limits.movetime != Some(Duration::ZERO),
            "engine `{name}`: `movetime` must be at least 1 ms"
        );

        let seconds =
            |set: Option<Seconds>, default| set.map_or(Duration::from_secs(default), |time| time.0);
        let spec = EngineSpec {
            name: name.to_owned(),
            program: if cmd.as_os_str() == BUILTIN { Program::Builtin } else { Program::File(cmd) },
            args: entry.args.iter().flatten().map(|arg| arg.0.clone()).collect(),
            dir: entry.dir.clone().unwrap_or_else(|| ".".into()),
            env: entry.env.iter().map(|(name, value)| (name.clone(), value.0.clone())).collect(),
            kind: entry.kind,
            options: entry.settings(),
            lenient: entry.lenient == Some(true),
            init: entry.init.clone().unwrap_or_default(),
            stderr: entry.stderr.clone(),
            gpus: entry.gpus.clone().unwrap_or_default(),
            start_timeout: seconds(entry.start_timeout, 60),
            load_timeout: seconds(entry.load_timeout, 300),
        };
        let manner = Manner {
            time_margin: entry.time_margin,
            ponder: entry.ponder == Some(true),
            restart: entry.restart == Some(true),
            white_scores: entry.white_scores == Some(true),
            trust_mates: entry.trust_mates == Some(true),
        };
        let book =
            entry.book.clone().map(|file| (file, entry.book_moves.map_or(u32::MAX, u32::from)));
        Ok(Self { spec, limits: limits.with_time_odds(odds), manner, book })
    }
}
