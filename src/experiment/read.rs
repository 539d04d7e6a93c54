//! Reading an experiment file, and saying what is wrong with one.

use std::path::Path;

use anyhow::{Result, anyhow, bail};

use super::Config;
use super::lists::{Lists, take_lists};
use super::messages::helpful;
use crate::files::{paste_hint, read_small};
use crate::text::{excerpt, regex};

const BACKSLASH_HINT: &str = r"between double quotes a backslash starts an escape, so put a Windows path in single quotes: 'C:\nets\a.pb.gz'";

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_small(path, "an experiment file", "make a file with `flagfall init`")?;
        Self::parse(&text, &path.display().to_string())
    }

    pub fn parse(text: &str, name: &str) -> Result<Self> {
        let located = |error: toml::de::Error| {
            let message = helpful(error.message());
            let Some(before) = error.span().and_then(|span| text.get(..span.start)) else {
                // Without a line, the error's last words name the key.
                let whole = error.to_string();
                let key = whole.lines().last().filter(|line| line.starts_with("in `"));
                return anyhow!(
                    "{name}{}: {message}",
                    key.map(|it| format!(", {it}")).unwrap_or_default()
                );
            };
            let number = before.matches('\n').count();
            let line = text.lines().nth(number).unwrap_or_default();
            let hint = hint_for(line, &message).map(|hint| format!("; {hint}")).unwrap_or_default();
            anyhow!("{name}, line {}: {message}{hint}\n  | {}", number + 1, excerpt(line))
        };
        let written: toml::Table = text.parse().map_err(located)?;
        let mut table = written.clone();
        let mut lists = Vec::new();
        for key in ["each", "engine"] {
            let engines = match table.get_mut(key) {
                Some(toml::Value::Array(engines)) => engines.iter_mut().collect(),
                each => Vec::from_iter(each),
            };
            lists.extend(engines.into_iter().filter_map(toml::Value::as_table_mut).map(take_lists));
        }
        // Only the text knows on which line a fault is.
        let is_as_written = lists.iter().all(Lists::is_empty);
        let config = if is_as_written { toml::from_str(text) } else { table.try_into() };
        let mut config: Self = config.map_err(located)?;
        check_text(&written).map_err(|why| anyhow!("{name}: {why}"))?;
        for (engine, lists) in config.each.iter_mut().chain(&mut config.engine).zip(lists) {
            engine.lists = lists;
        }
        Ok(config)
    }
}

/// A line break in a value would reach the engine as a second command. It is also what TOML
/// makes of the `\n` in `"C:\nets"`.
pub(super) fn check_text(table: &toml::Table) -> Result<()> {
    fn check(key: &str, value: &toml::Value) -> Result<()> {
        match value {
            toml::Value::Table(table) => check_text(table),
            toml::Value::Array(items) => items.iter().try_for_each(|item| check(key, item)),
            _ if [key, value.as_str().unwrap_or_default()].concat().contains(char::is_control) => {
                let key = excerpt(key);
                bail!("`{key}` holds a line break or another control character; {BACKSLASH_HINT}")
            }
            _ => Ok(()),
        }
    }
    table.iter().filter(|(key, _)| *key != "comment").try_for_each(|(key, value)| check(key, value))
}

/// The likely cause of a syntax error.
fn hint_for(line: &str, message: &str) -> Option<&'static str> {
    let causes = [
        (regex!(r#""[^"]*\\"#), BACKSLASH_HINT),
        (regex!(r"=\s*-?\d+,\d"), "write decimals with a point, and thousands with nothing"),
        (regex!(r"^\s*\[engine\]"), "each engine's table begins with [[engine]], in two brackets"),
        (regex!(r"=\s*(True|False|TRUE|FALSE)\b"), "write true and false in lower case"),
        (
            regex!(r#"^\s*tc\s*=\s*[^"'\s]"#),
            "put the time control in quotes, as in tc = \"10+0.1\"",
        ),
    ];
    // Our own messages name their fix already.
    if message.starts_with("unknown key") || message.contains("; ") {
        return None;
    }
    let in_toml = || causes.into_iter().find(|(sign, _)| sign.is_match(line)).map(|(_, hint)| hint);
    paste_hint(line).or_else(in_toml)
}
