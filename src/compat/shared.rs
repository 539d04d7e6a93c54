//! The flags and engine keys that mean the same in both dialects.

use std::collections::HashMap;
use std::num::{NonZeroU32, NonZeroU64};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use super::flags::{Args, parse};
use crate::book::{BookSpec, Format, Order};
use crate::chess::{Variant, parse_seconds};
use crate::engine::Kind;
use crate::experiment::{
    Config, EngineConfig, Experiment, GamesTable, Millis, RunRules, Schedule, Seconds, SprtTable,
    SyzygyTable,
};
use crate::files::current_folder;
use crate::stats::EloModel;
use crate::text::{Scalar, excerpt, hint, regex};

const KEYS: [&str; 9] = ["cmd", "name", "dir", "proto", "tc", "st", "timemargin", "nodes", "depth"];

/// The cap on the rounds of an SPRT that is given no length.
pub const SPRT_ROUNDS: NonZeroU64 = NonZeroU64::new(500_000).expect("above zero");

fn millis(ms: u32) -> Millis {
    Millis(Duration::from_millis(ms.into()))
}

/// Sets one of an engine's keys. `others` are those of the dialect, for a message.
pub fn set_key(config: &mut EngineConfig, key: &str, value: &str, others: &[&str]) -> Result<()> {
    match key {
        "cmd" => config.cmd = Some(value.into()),
        "name" => config.name = Some(Scalar(value.into())),
        "dir" => config.dir = Some(value).filter(|dir| !dir.is_empty()).map(PathBuf::from),
        "proto" => ensure!(
            value.eq_ignore_ascii_case("uci"),
            "the protocol `{}` is not supported; flagfall speaks only uci",
            excerpt(value)
        ),
        "tc" if ["inf", "infinite"].contains(&value) => config.tc = None,
        "tc" => {
            let control = regex!(r"^(0|inf|infinite)/").replace(value, "");
            config.tc = Some(control.parse()?);
        }
        "st" => {
            let Some(time) = parse_seconds(value.trim_end_matches('s')) else {
                bail!("st takes seconds, as in 0.5, not `{}`", excerpt(value))
            };
            config.movetime = Some(Millis(Duration::from_millis(time.as_millis() as u64)));
        }
        "timemargin" => config.time_margin = Some(millis(parse(key, value)?)),
        "nodes" => config.nodes = NonZeroU64::new(parse(key, value)?),
        "depth" => config.depth = NonZeroU32::new(parse(key, value)?),
        _ if let Some(option) = key.strip_prefix("option.") => {
            config.set_option(option, Scalar(value.into()))
        }
        _ => {
            let hint = hint(key, KEYS.iter().chain(others).copied());
            bail!("the engine key `{}` is unknown; {hint}", excerpt(key))
        }
    }
    Ok(())
}

/// Each engine's words with those of `-each` after them, which therefore win.
pub fn engine_words(flags: &mut Args) -> Result<Vec<Vec<String>>> {
    let (engines, each) = (flags.all("-engine"), flags.all("-each").concat());
    ensure!(engines.len() >= 2, "a match needs two engines; give -engine for each");
    Ok(engines.into_iter().map(|own| [own, each.clone()].concat()).collect())
}

/// A command line's words. Quotes keep blanks together, and a backslash is an ordinary character.
pub fn split_command(text: &str) -> Vec<Scalar> {
    let words = regex!(r#"(?:"[^"]*"|'[^']*'|\S)+"#).find_iter(text);
    words
        .map(|word| {
            Scalar(regex!(r#""([^"]*)"|'([^']*)'"#).replace_all(word.as_str(), "$1$2").into())
        })
        .collect()
}

/// The keys of `-openings` but `policy`.
pub fn book(keys: &mut Args, default_format: Option<Format>) -> Result<BookSpec> {
    let file: PathBuf = keys.required("file")?;
    let format = keys.choice("format", &[("epd", Format::Epd), ("pgn", Format::Pgn)])?;
    let order =
        keys.choice("order", &[("sequential", Order::Sequential), ("random", Order::Random)])?;
    Ok(BookSpec {
        format: if Format::of(&file).is_some() { format } else { format.or(default_format) },
        file: Some(file),
        order: order.unwrap_or(Order::Sequential),
        plies: keys.value::<i64>("plies")?.and_then(|plies| plies.try_into().ok()),
        start: keys.value("start")?,
        ..BookSpec::default()
    })
}

pub fn sprt(keys: &mut Args, model: EloModel) -> Result<SprtTable> {
    Ok(SprtTable {
        elo0: keys.value("elo0")?.unwrap_or(0.0),
        elo1: keys.required("elo1")?,
        alpha: Some(keys.required("alpha")?),
        beta: Some(keys.required("beta")?),
        model: Some(model),
    })
}

/// A match as far as the shared flags describe it.
pub struct Translation {
    pub table: GamesTable,
    pub schedule: Schedule,
    pub seed: Option<u64>,
    pub event: Option<String>,
    pub site: String,
    pub out: Option<PathBuf>,
    pub is_only_printed: bool,
}

impl Translation {
    pub fn new(flags: &mut Args) -> Result<Self> {
        let variants = [("standard", Variant::Standard), ("fischerandom", Variant::Chess960)];
        let (pieces, ignores_fifty) =
            (flags.value::<usize>("-tbpieces")?, flags.switch("-tbignore50")?);
        let syzygy = flags.text("-tb")?.map(|paths| SyzygyTable {
            paths: paths.split(';').flat_map(std::env::split_paths).collect(),
            pieces: pieces.filter(|&pieces| pieces > 0),
            fifty_move_rule: ignores_fifty.then_some(false),
            results: None,
        });
        let table = GamesTable {
            variant: flags.choice("-variant", &variants)?,
            seeds: flags.value("-seeds")?,
            max_moves: flags.value("-maxmoves")?.and_then(NonZeroU32::new),
            pause: flags.value("-wait")?.filter(|&ms| ms > 0).map(millis),
            recover: Some(flags.switch("-recover")?),
            syzygy,
            // Neither peer limits a search by nodes or depth, or the share of forfeits.
            watchdog: Some(Seconds(Duration::from_secs(86_400))),
            max_forfeits: Some(1.0),
            ..GamesTable::default()
        };
        let (swap, reverse) = (!flags.switch("-noswap")?, flags.switch("-reverse")?);
        Ok(Self {
            table,
            schedule: Schedule { swap, reverse, ..Schedule::default() },
            seed: flags.value::<u64>("-srand")?.map(|seed| seed & (u64::MAX >> 1)),
            event: flags.words("-event").map(|words| words.join(" ")),
            site: flags.words("-site").map_or("?".into(), |words| words.join(" ")),
            out: flags.value("--out")?,
            is_only_printed: flags.switch("--print-experiment")?,
        })
    }

    /// An engine without a `dir` runs in `default_dir`, or else here.
    pub fn experiment(
        &self,
        mut engines: Vec<EngineConfig>,
        default_dir: Option<&Path>,
    ) -> Result<Experiment> {
        let here = current_folder()?;
        let mut uses = HashMap::new();
        for (config, number) in engines.iter_mut().zip(1..) {
            complete_engine(config, &here, default_dir)
                .with_context(|| format!("engine {number}"))?;
            let Some(Scalar(name)) = &mut config.name else { continue };
            let count = uses.entry(name.clone()).or_insert(0);
            *count += 1;
            if *count > 1 {
                *name += &format!("_{count}");
            }
        }
        let mut table = GamesTable { schedule: Some(self.schedule), ..self.table.clone() };
        // With no book, games start from the initial position: the embedded book, cut to 0 plies.
        table.book.get_or_insert(BookSpec { plies: Some(0), ..BookSpec::default() });
        let config =
            Config { seed: self.seed, engine: engines, games: Some(table), ..Config::default() };
        let config = Config::parse(&config.resolve(&here)?.to_toml()?, "the command line")?;
        // The peers start engines only to play, so there is no agreement stage.
        Experiment::with_rules(config, RunRules { agreement: None, ..RunRules::current() })
    }
}

fn complete_engine(
    config: &mut EngineConfig,
    here: &Path,
    default_dir: Option<&Path>,
) -> Result<()> {
    ensure!(config.tc.is_none() || config.movetime.is_none(), "it has both tc and st; keep one");
    let is_timed = config.tc.is_some() || config.movetime.is_some();
    let has_limit = is_timed || config.nodes.is_some() || config.depth.is_some();
    ensure!(has_limit, "nothing would end its searches; give it tc, st, nodes or depth");
    if config.movetime.is_some() {
        // The peers drop the fraction of a millisecond by which every engine exceeds its movetime.
        config.time_margin =
            Some(Millis(config.time_margin.map_or(Duration::ZERO, |time| time.0) + millis(1).0));
    }
    for path in [&mut config.dir, &mut config.stderr, &mut config.own_book].into_iter().flatten() {
        *path = std::path::absolute(&path)
            .map_err(|why| anyhow!("`{}` is no path: {why}", path.display()))?;
    }
    config.localise(&config.dir.clone().unwrap_or(here.to_owned()));
    config.dir = config.dir.take().or(default_dir.map(Path::to_owned));
    config.lenient = Some(true);
    // Our own runs switch off a configuration file beside the program. The peers leave it in force.
    if let Some(cmd) = &config.cmd
        && let Some(syntax) = &Kind::of_program(cmd).facts().flag_syntax
        && let path = cmd.with_file_name(syntax.config_file)
        && path.is_file()
        && config.settings().get(syntax.config_option).is_none()
    {
        config.set_option(syntax.config_option, Scalar(path.display().to_string()));
    }
    Ok(())
}
