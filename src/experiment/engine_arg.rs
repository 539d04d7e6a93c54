//! An engine's keys as `--engine` takes them.

use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, bail, ensure};

use super::lists::{take_lists, typed};
use super::messages::helpful;
use super::{EngineConfig, read};
use crate::text::{excerpt, regex};

/// `cmd=lc0 backend=cuda-fp16 option.Threads=2`. Quotes keep blanks together, and a backslash
/// is an ordinary character, as Windows paths need.
impl FromStr for EngineConfig {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut table = toml::Table::new();
        let mut rest = text.trim();
        while !rest.is_empty() {
            let word = regex!(r#"^(?:options?\.[^="']+=)?(?:[^\s"']|"[^"]*"|'[^']*')+"#).find(rest);
            let word =
                word.with_context(|| format!("a quote is never closed at `{}`", excerpt(rest)))?;
            rest = rest[word.end()..].trim_start();
            let (key, value) = match split_pair(word.as_str()) {
                Some(pair) => pair,
                None if table.is_empty() => ("cmd".into(), unquoted(word.as_str()).into()),
                None => bail!(
                    "`{}` is not key=value; put a value that has blanks in quotes",
                    excerpt(word.as_str())
                ),
            };
            insert(&mut table, &key, &value)?;
        }
        read::check_text(&table)?;
        let lists = take_lists(&mut table);
        let unfit = |why: toml::de::Error| anyhow!(helpful(why.message()));
        Ok(Self { lists, ..table.try_into().map_err(unfit)? })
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

fn insert(table: &mut toml::Table, key: &str, text: &str) -> Result<()> {
    use toml::Value;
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
            "nodes" | "depth" | "time_odds" | "ponder" | "restart" | "lenient" | "own_book_moves"
            | "white_scores" | "trust_mates",
            _,
        ) => typed(text),
        ("init", _) => vec![text].into(),
        ("outputs", _) => text.split(',').collect::<Vec<_>>().into(),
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
    ensure!(fresh, "`{}` is given twice; keep one", excerpt(key));
    Ok(())
}
