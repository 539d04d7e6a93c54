//! Finding the one number in which a run's engines differ.

use std::collections::BTreeMap;

use indexmap::{IndexMap, IndexSet};

use crate::chess::Limits;
use crate::experiment::Participant;
use crate::figure;
use crate::names::file_stem;
use crate::privacy;
use crate::text::{joined, regex};

const PROGRAM: &str = "program";
const NODES: &str = "nodes";
const DEPTH: &str = "depth";
const MOVETIME: &str = "movetime (ms)";
const CLOCK: &str = "time on the clock (s)";
/// Of the numbers in a file's name, only the last few are tried.
const NUMBERS_TRIED: usize = 6;

/// All that sets an engine apart, by name.
type Settings = BTreeMap<String, String>;

/// A number that orders the engines, and the lines that they fall on.
pub struct Axis {
    pub label: String,
    /// Whether it is natural to ask what doubling the number gains.
    pub doubles: bool,
    /// Each line's name, and its engines with their numbers, the smallest first.
    pub lines: Vec<(String, Vec<(usize, f64)>)>,
}

/// Where a number may be found.
#[derive(Clone, Copy)]
struct Source<'a> {
    setting: &'a str,
    /// If the setting names a file: which number in that name, counted from its end.
    in_file: Option<usize>,
}

/// The engines that differ only in the number, by the rest of their settings.
type Lines = IndexMap<Settings, Vec<(usize, f64)>>;

impl Axis {
    /// `None` unless most of the engines besides the `baseline` lie on lines, and three do in all.
    pub fn of(engines: &[&Participant], baseline: usize) -> Option<Self> {
        let all = Vec::from_iter(engines.iter().map(|engine| settings_of(engine, engines)));
        let names = IndexSet::<&String>::from_iter(all.iter().flat_map(Settings::keys));
        let places = || [None].into_iter().chain((0..NUMBERS_TRIED).map(Some));
        let sources =
            names.iter().flat_map(|setting| places().map(|in_file| Source { setting, in_file }));
        let on_lines = |lines: &Lines| {
            let long = lines.values().filter(|points| points.len() > 1);
            Vec::from_iter(long.flatten().map(|&(engine, _)| engine))
        };
        let challengers =
            |lines: &Lines| on_lines(lines).iter().filter(|&&it| it != baseline).count();
        // With networks and node counts both varied, each network gets a line.
        let (source, mut lines) = sources
            .filter_map(|source| Some((source, source.lines(&all)?)))
            .filter(|(_, lines)| on_lines(lines).len() >= 3 && 2 * challengers(lines) >= all.len())
            .min_by_key(|(source, lines)| {
                (std::cmp::Reverse(challengers(lines)), source.in_file.is_some(), lines.len())
            })?;
        lines.retain(|_, points| !matches!(points[..], [(only, _)] if only == baseline));

        let steps = || lines.values().flat_map(|points| points.windows(2));
        let is_effort = regex!("(?i)^threads$").is_match(source.setting)
            || [NODES, MOVETIME, CLOCK].contains(&source.setting);
        let doubles = source.setting != DEPTH
            && lines.values().flatten().all(|&(_, x)| x > 0.0)
            && (is_effort || steps().all(|step| step[1].1 >= 2.0 * step[0].1));
        let label = match source.in_file {
            Some(_) => "the number in the file's name".into(),
            None => source.setting.to_owned(),
        };
        let named = lines.iter().map(|(rest, points)| (line_name(rest, &lines), points.clone()));
        let mut lines = Vec::from_iter(named);
        alphanumeric_sort::sort_slice_by_str_key(&mut lines, |(name, _)| name);
        Some(Self { label, doubles, lines })
    }
}

impl Source<'_> {
    /// `None` if two engines would share a point.
    fn lines(self, all: &[Settings]) -> Option<Lines> {
        let mut lines = Lines::new();
        for (engine, settings) in all.iter().enumerate() {
            if let Some((x, rest)) = self.split(settings) {
                lines.entry(rest).or_default().push((engine, x));
            }
        }
        for points in lines.values_mut() {
            points.sort_by(|a, b| a.1.total_cmp(&b.1));
        }
        let mut steps = lines.values().flat_map(|points| points.windows(2));
        steps.all(|step| step[0].1 < step[1].1).then_some(lines)
    }

    /// An engine's number, and its settings without it.
    fn split(self, settings: &Settings) -> Option<(f64, Settings)> {
        let mut rest = settings.clone();
        let value = rest.remove(self.setting)?;
        let Some(from_end) = self.in_file else {
            return Some((value.parse().ok().filter(|x: &f64| x.is_finite())?, rest));
        };
        if !is_file(&value) {
            return None;
        }
        let numbers = regex!(r"[0-9]+(\.[0-9]+)?([kKM]\b)?").find_iter(file_stem(&value));
        let number = Vec::from_iter(numbers).into_iter().nth_back(from_end)?;
        let pattern = format!("{}*{}", &value[..number.start()], &value[number.end()..]);
        rest.insert(self.setting.into(), pattern);
        Some((figure::count(number.as_str())?, rest))
    }
}

fn is_file(value: &str) -> bool {
    file_stem(value) != value
}

/// The last two parts of a path.
fn with_folder(path: &str) -> String {
    let path = privacy::scrub(path);
    let parts = Vec::from_iter(path.split(['/', '\\']));
    parts[parts.len().saturating_sub(2)..].join("/")
}

fn settings_of(engine: &Participant, all: &[&Participant]) -> Settings {
    let Participant { spec, limits: Limits { tc, movetime, nodes, depth }, .. } = engine;
    // A longer clock counts as the same setting only if its increment grows with it.
    let increment = tc.map(|tc| {
        let share = tc.increment.as_secs_f64() / tc.base.as_secs_f64();
        format!(
            "{:.2}% for {} moves",
            100.0 * share,
            tc.moves.map_or("all".into(), |n| n.to_string())
        )
    });
    let known = [
        (PROGRAM, Some(spec.program.label())),
        ("head", spec.head.map(|head| head.to_string())),
        ("arguments", Some(privacy::arguments(&spec.args).join(" "))),
        (
            "environment",
            Some(joined(spec.env.iter().map(|(name, to)| privacy::option_value(name, to)), " ")),
        ),
        (NODES, nodes.map(|nodes| nodes.to_string())),
        (DEPTH, depth.map(|depth| depth.to_string())),
        (MOVETIME, movetime.map(|time| time.as_millis().to_string())),
        (CLOCK, tc.map(|tc| tc.base.as_secs_f64().to_string())),
        ("increment", increment),
    ];
    let option = |(name, value): (&str, &str)| {
        let shown = privacy::option_value(name, value);
        let mut theirs = all.iter().filter_map(|other| other.spec.options.get(name));
        // Files of one name in different folders are known by those folders.
        let has_namesake = is_file(&shown) && theirs.any(|it| it != value && it.ends_with(&shown));
        (name.to_owned(), if has_namesake { with_folder(value) } else { shown })
    };
    let known = known.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    known.chain(spec.options.iter().map(option)).collect()
}

/// The settings in which this line differs from another.
fn line_name(own: &Settings, lines: &Lines) -> String {
    let differing =
        own.iter().filter(|(name, value)| lines.keys().any(|it| it.get(*name) != Some(value)));
    let word = |(name, value): (&String, &String)| match value {
        _ if name == PROGRAM => with_folder(value),
        _ if is_file(value) => file_stem(value).to_owned(),
        _ => format!("{name}={value}"),
    };
    joined(differing.map(word), " ")
}
