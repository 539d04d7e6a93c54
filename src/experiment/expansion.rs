//! Making an engine for each file that a pattern matches and for each value of a list, and naming them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use indexmap::IndexSet;
use toml::Value;

use super::lists::{Lists, Setting, items, may_be_a_fraction, text_of};
use super::names::{distinguishing_folder, give_names, program};
use super::{EngineConfig, MAX_ENGINES, Participant, RunRules, patterns};
use crate::chess::Limits;
use crate::engine::{Launch, is_network_option};
use crate::names::file_stem;
use crate::privacy;
use crate::text::{Scalar, joined};
use crate::uci::Declared;

/// The engines that some entries stand for, before they have their names.
pub(super) struct Expansion {
    /// Each with whether its entry stands for several.
    pub engines: Vec<(EngineConfig, bool)>,
    /// The settings that had a list or a pattern. The names tell these.
    pub varied: IndexSet<Setting>,
}

impl Expansion {
    /// The entries must have their defaults and their programs already.
    pub fn of(entries: Vec<EngineConfig>) -> Result<Self> {
        let mut all = Self { engines: Vec::new(), varied: IndexSet::new() };
        for (entry, number) in entries.into_iter().zip(1..) {
            let context = || format!("engine {}", entry.called(number));
            let lists = lists_of(&entry).with_context(context)?;
            let count = lists.values().map(Vec::len).fold(1, usize::saturating_mul);
            ensure!(
                lists.is_empty() || all.engines.len().saturating_add(count) <= MAX_ENGINES,
                "the patterns and lists make more engines than the limit of {MAX_ENGINES}; narrow them"
            );
            let mut made = vec![entry.clone()];
            for (setting, values) in &lists {
                let each = made.iter().flat_map(|it| values.iter().map(|to| it.with(setting, to)));
                made = each.collect::<Result<_>>().with_context(context)?;
            }
            all.engines.extend(made.into_iter().map(|engine| (engine, !lists.is_empty())));
            all.varied.extend(lists.into_keys());
        }
        Ok(all)
    }

    /// Names each engine by its varied settings, as in `maia-1100 nodes=400`. `others` have their
    /// names already, and are to play in the same run.
    pub fn named(self, others: &[EngineConfig]) -> Vec<EngineConfig> {
        let everyone = || self.engines.iter().map(|(engine, _)| engine).chain(others);
        let paths =
            Vec::from_iter(everyone().flat_map(|engine| {
                self.varied.iter().filter_map(|setting| file_of(engine, setting))
            }));
        let (mut engines, mut renamed) = (Vec::<EngineConfig>::new(), Vec::new());
        for (engine, is_one_of_several) in &self.engines {
            let mut engine = engine.clone();
            if (*is_one_of_several || engine.name.is_none())
                && let Some(name) = name_of(&engine, &self.varied, &paths)
            {
                engine.name = Some(Scalar(name));
                // A file that is named on its own may also match a pattern.
                if engines.contains(&engine) {
                    continue;
                }
                renamed.push(engines.len());
            }
            engines.push(engine);
        }
        tell_namesakes_apart(&mut engines, &renamed, others);
        engines
    }
}

/// Every setting of the entry that stands for several values. Files come first.
fn lists_of(entry: &EngineConfig) -> Result<Lists> {
    let (folder, mut lists) = (entry.folder(), Lists::new());
    let mut declared = None;
    for (name, Scalar(value)) in &entry.options {
        let setting = Setting::Option(name.clone());
        let is_this =
            |it: &Setting| matches!(it, Setting::Option(own) if own.eq_ignore_ascii_case(name));
        let written: Option<Vec<String>> = match entry.lists.iter().find(|(it, _)| is_this(it)) {
            Some((_, values)) => Some(values.iter().map(text_of).collect()),
            None => match items(value) {
                Some(items) => {
                    let are_files = items.iter().all(|item| folder.join(item).is_file());
                    let is_list = is_network_option(name) && are_files
                        || takes_no_commas(
                            declared.get_or_insert_with(|| options_of(entry)),
                            name,
                            value,
                        )?;
                    is_list.then(|| items.into_iter().map(str::to_owned).collect())
                }
                None => None,
            },
        };
        let (mut values, mut has_pattern) = (Vec::new(), false);
        for item in written.as_deref().unwrap_or(std::slice::from_ref(value)) {
            let files = patterns::files(folder, name, item)?;
            has_pattern |= files.is_some();
            values.extend(files.unwrap_or_else(|| vec![item.clone()]).into_iter().map(Value::from));
        }
        if has_pattern || written.is_some() {
            lists.insert(setting, values);
        }
    }
    let keys = entry.lists.iter().filter(|(setting, _)| matches!(setting, Setting::Key(_)));
    lists.extend(keys.map(|(setting, values)| (setting.clone(), values.clone())));
    lists.sort_by_key(|_, values| !folder.join(text_of(&values[0])).is_file());
    Ok(lists)
}

/// Commas make a list only where the engine could not take them: in a number, a switch or a choice.
/// Engines declare fractions as text, with a number as the default.
fn takes_no_commas(declared: &[Declared], name: &str, value: &str) -> Result<bool> {
    let Some(option) = declared.iter().find(|option| option.name.eq_ignore_ascii_case(name)) else {
        return Ok(false);
    };
    if !option.takes_text() {
        return Ok(option.accept(value).is_err());
    }
    let is_number = |text: &str| text.parse::<f64>().is_ok();
    let are_numbers =
        is_number(&option.default) && items(value).into_iter().flatten().all(is_number);
    ensure!(
        !(are_numbers && may_be_a_fraction(value)),
        "`{value}` for the option `{name}` could be a fraction or a list; write {} or [{value}]",
        value.replace(',', ".")
    );
    Ok(are_numbers)
}

/// What the engine offers. One that would have to be built first, or that does not start, offers nothing.
fn options_of(entry: &EngineConfig) -> Vec<Declared> {
    let bare = EngineConfig {
        name: Some(Scalar(program(entry))),
        cmd: entry.cmd.clone(),
        args: entry.args.clone(),
        dir: entry.dir.clone(),
        env: entry.env.clone(),
        kind: entry.kind,
        init: entry.init.clone(),
        start_timeout: entry.start_timeout,
        ..EngineConfig::default()
    };
    let ask = || {
        let spec =
            Participant::new(&bare, Limits::default(), RunRules::current().engine).ok()?.spec;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
        Some(runtime.block_on(Launch::identify(&spec)).ok()?.handshake.options)
    };
    // The caller's thread may be within a runtime already.
    std::thread::scope(|scope| scope.spawn(ask).join()).ok().flatten().unwrap_or_default()
}

fn file_of(engine: &EngineConfig, setting: &Setting) -> Option<PathBuf> {
    let Setting::Option(name) = setting else { return None };
    Some(engine.folder().join(engine.settings().get(name)?)).filter(|path| path.is_file())
}

/// `None` if it has none of the `varied` settings. `paths` are all the files that are to be told apart.
fn name_of(engine: &EngineConfig, varied: &IndexSet<Setting>, paths: &[PathBuf]) -> Option<String> {
    let (own, mut files, mut values) = (engine.listable(), Vec::new(), Vec::new());
    for setting in varied {
        if let Some(path) = file_of(engine, setting) {
            files.push(file_label(&path, paths));
        } else if let Some(value) = own.get(setting) {
            values.push(privacy::setting(&format!("{setting}={}", text_of(value))));
        }
    }
    if files.is_empty() && values.is_empty() {
        return None;
    }
    let given = engine.name.clone().map(|name| name.0);
    let first = given.or_else(|| files.is_empty().then(|| program(engine)));
    Some(joined(first.into_iter().chain(files).chain(values), " "))
}

/// The file's name without its extensions, or as much more as tells it from the other `paths`.
fn file_label(own: &Path, paths: &[PathBuf]) -> String {
    let name = |path: &Path| path.file_name().unwrap_or_default().display().to_string();
    let stem = file_stem(&name(own)).to_owned();
    let alike = paths.iter().map(PathBuf::as_path).filter(|it| file_stem(&name(it)) == stem);
    let alike = Vec::from_iter(alike);
    let label = if alike.iter().all(|other| name(other) == name(own)) { stem } else { name(own) };
    distinguishing_folder(own, &alike).unwrap_or_default() + &label
}

/// Two entries may have the same pattern. Their engines are then told apart by the rest of their keys.
fn tell_namesakes_apart(engines: &mut [EngineConfig], renamed: &[usize], others: &[EngineConfig]) {
    let before = engines.to_vec();
    for &place in renamed {
        let own = &before[place];
        let rivals = before.iter().chain(others).filter(|it| it.name == own.name && *it != own);
        let unnamed = |engine: &EngineConfig| EngineConfig { name: None, ..engine.clone() };
        let mut namesakes = Vec::from_iter([own].into_iter().chain(rivals).map(unnamed));
        // One that differs in nothing is an earlier engine whose file has since been replaced.
        namesakes.dedup();
        if namesakes.len() > 1 {
            give_names(&mut namesakes);
            let rest = namesakes[0].written_name();
            engines[place].name = Some(Scalar(format!("{} {rest}", own.written_name())));
        }
    }
}
