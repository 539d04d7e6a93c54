//! An engine in cutechess-cli's terms: its keys, and `engines.json`.

use std::env::var_os;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::compat::flags::{choose, parse};
use crate::compat::{json, shared};
use crate::engine::is_loading_option;
use crate::experiment::{EngineConfig, Seconds, find_program};
use crate::text::{Scalar, excerpt, hint, regex};

const FILE: &str = "engines.json";
const KEYS: [&str; 12] = [
    "conf",
    "arg",
    "initstr",
    "stderr",
    "book",
    "bookdepth",
    "tscale",
    "restart",
    "ponder",
    "trust",
    "whitepov",
    "debug",
];

/// Each key of the file that stands for an engine key, or that has no bearing on UCI games.
const STORED_KEYS: [(&str, Option<&str>); 13] = [
    ("name", Some("name")),
    ("command", Some("cmd")),
    ("protocol", Some("proto")),
    ("workingDirectory", Some("dir")),
    ("stderrFile", Some("stderr")),
    ("restart", Some("restart")),
    ("timeoutScaleFactor", Some("tscale")),
    ("ponder", Some("ponder")),
    ("whitepov", Some("whitepov")),
    ("validateClaims", Some("validateClaims")),
    ("debug", Some("debug")),
    ("variants", None),
    ("rating", None),
];

#[derive(Deserialize)]
struct Stored {
    #[serde(default, rename = "initStrings")]
    init_strings: Vec<String>,
    #[serde(default)]
    options: Vec<StoredOption>,
    #[serde(flatten)]
    keys: Map<String, Value>,
}

#[derive(Deserialize)]
struct StoredOption {
    name: String,
    /// A button has none.
    value: Option<Value>,
}

impl Stored {
    fn name(&self) -> &str {
        self.keys.get("name").and_then(Value::as_str).unwrap_or_default().trim()
    }
}

/// The file here, or else the one that the cutechess GUI keeps.
fn stored() -> Result<Vec<Stored>> {
    let home = || Some(std::env::home_dir()?.join(".config"));
    let settings = var_os(if cfg!(windows) { "APPDATA" } else { "XDG_CONFIG_HOME" })
        .map(PathBuf::from)
        .or_else(home);
    let of_gui = settings.map(|folder| folder.join("cutechess").join(FILE));
    let path = of_gui.filter(|path| path.is_file() && !Path::new(FILE).exists());
    json::read(&path.unwrap_or(FILE.into()), "name the engine with cmd=")
}

pub fn list() -> Result<String> {
    Ok(stored()?.iter().map(|engine| format!("{}\n", engine.name())).collect())
}

pub fn entry(words: &[String]) -> Result<EngineConfig> {
    let mut entry = EngineConfig::default();
    for word in words {
        let (key, value) = word.split_once('=').unwrap_or((word, "true"));
        set(&mut entry, key, value)?;
    }
    // The command may hold its own arguments.
    let folder = std::path::absolute(entry.dir.as_deref().unwrap_or(".".as_ref()))?;
    if let Some(cmd) = entry.cmd.as_ref().filter(|cmd| find_program(cmd, &folder).is_none())
        && let [program, arguments @ ..] = &shared::split_command(&cmd.to_string_lossy())[..]
        && find_program(program.0.as_ref(), &folder).is_some()
    {
        entry.cmd = Some(program.0.clone().into());
        entry.args.get_or_insert_default().splice(..0, arguments.iter().cloned());
    }
    Ok(entry)
}

fn set(entry: &mut EngineConfig, key: &str, value: &str) -> Result<()> {
    match key {
        "conf" => configure(entry, value)?,
        "arg" => entry.args.get_or_insert_default().push(Scalar(value.into())),
        "initstr" => add_init(entry, &value.replace("\\n", "\n")),
        "stderr" => entry.stderr = Some(value).filter(|path| !path.is_empty()).map(PathBuf::from),
        "book" => entry.own_book = Some(value.into()),
        "bookdepth" => entry.own_book_moves = Some(parse(key, value)?),
        "restart" => {
            entry.restart =
                choose(key, value, &[("auto", None), ("on", Some(true)), ("off", None)])?
        }
        "ponder" => entry.ponder = Some(parse(key, value)?),
        "whitepov" => entry.white_scores = Some(parse(key, value)?),
        "trust" => entry.trust_mates = Some(parse(key, value)?),
        "validateClaims" => entry.trust_mates = Some(!parse::<bool>(key, value)?),
        "debug" if parse(key, value)? => add_init(entry, "uci\ndebug on"),
        "debug" => {}
        "tscale" => {
            let scale: f64 = parse(key, value)?;
            ensure!((0.001..=86_400.0).contains(&scale), "tscale must be from 0.001 to 86400");
            entry.start_timeout = Some(Seconds(Duration::from_millis((60_000.0 * scale) as u64)));
        }
        _ => shared::set_key(entry, key, value, &KEYS)?,
    }
    Ok(())
}

/// A line that sets a backend or a network becomes an ordinary option, so that it is checked.
fn add_init(entry: &mut EngineConfig, lines: &str) {
    for line in lines.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let found = regex!(r"(?i)^setoption name (\S+) value (.*)").captures(line);
        match found.filter(|found| is_loading_option(&found[1])) {
            Some(found) => entry.set_option(&found[1], Scalar(found[2].into())),
            None if line == "uci" && entry.init.iter().flatten().any(|sent| sent == line) => {}
            None => entry.init.get_or_insert_default().push(line.into()),
        }
    }
}

/// Replaces all that was said of the process so far, and keeps the limits and the book.
fn configure(entry: &mut EngineConfig, name: &str) -> Result<()> {
    let engines = stored()?;
    let engine = engines.iter().find(|engine| engine.name() == name).with_context(|| {
        let hint = hint(name, engines.iter().map(Stored::name));
        format!("{FILE} has no engine `{}`; {hint}", excerpt(name))
    })?;
    let EngineConfig { tc, movetime, nodes, depth, time_margin, own_book, own_book_moves, .. } =
        std::mem::take(entry);
    *entry = EngineConfig {
        tc,
        movetime,
        nodes,
        depth,
        time_margin,
        own_book,
        own_book_moves,
        ..EngineConfig::default()
    };
    for lines in &engine.init_strings {
        add_init(entry, lines);
    }
    for (stored, value) in &engine.keys {
        set_stored(entry, stored, value).with_context(|| format!("{FILE}, engine `{name}`"))?;
    }
    for StoredOption { name, value } in &engine.options {
        if let Some(value) = value {
            entry.set_option(name.trim(), Scalar(json::plain(value)));
        }
    }
    Ok(())
}

fn set_stored(entry: &mut EngineConfig, stored: &str, value: &Value) -> Result<()> {
    let Some((_, key)) = STORED_KEYS.iter().find(|(known, _)| *known == stored) else {
        let known = STORED_KEYS.iter().map(|(key, _)| *key).chain(["options", "initStrings"]);
        bail!("the key `{}` is unknown; {}", excerpt(stored), hint(stored, known))
    };
    key.map_or(Ok(()), |key| set(entry, key, json::plain(value).trim()))
}
