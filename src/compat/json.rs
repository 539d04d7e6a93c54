//! The peers' JSON files, which people also edit by hand.

use std::path::Path;

use anyhow::{Result, anyhow, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::files::{paste_hint, read_small};
use crate::text::{excerpt, regex};

const BACKSLASH_HINT: &str = r#"in JSON a backslash starts an escape, so write a Windows path as "C:\\engines\\lc0.exe", or with /"#;

pub fn read<T: DeserializeOwned>(path: &Path, otherwise: &str) -> Result<T> {
    let (text, name) = (read_small(path, "a JSON file", otherwise)?, path.display());
    let located =
        |error: serde_json::Error| {
            let line = text.lines().nth(error.line().saturating_sub(1)).unwrap_or_default();
            let hint = paste_hint(line)
                .or(line.contains('\\').then_some(BACKSLASH_HINT))
                .or(regex!(r":\s*\d+,\d").is_match(line).then_some("write decimals with a point"));
            let hint = hint.map(|hint| format!("; {hint}")).unwrap_or_default();
            anyhow!("{name}: {error}{hint}\n  | {}", excerpt(line))
        };
    let value: Value = serde_json::from_str(&text).map_err(located)?;
    ensure!(
        !has_control(&value),
        "{name} holds a line break or another control character; {BACKSLASH_HINT}"
    );
    serde_json::from_str(&text).map_err(located)
}

/// Whether any string holds a control character, which is what JSON makes of the `\n` in `"C:\nets"`. Only `initStrings` may hold several lines.
fn has_control(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(char::is_control),
        Value::Array(items) => items.iter().any(has_control),
        Value::Object(fields) => {
            fields.iter().any(|(key, value)| key != "initStrings" && has_control(value))
        }
        _ => false,
    }
}

/// A string without its quotes, or any other value as JSON writes it.
pub fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        // An option of whole numbers takes 12, and not 12.0.
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    }
}
