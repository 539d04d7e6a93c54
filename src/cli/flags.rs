//! Flags that stand for keys of the experiment file, and win over them.

use std::ffi::OsString;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::{PathBuf, absolute};
use std::str::FromStr;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::book::Order;
use crate::chess::{DrawRule, ResignRule, TimeControl, Variant};
use crate::experiment::{
    AgreementTable, AskedTurns, BenchTable, Concurrency, Config, EngineConfig, Experiment, Method,
    Millis, Preset, RunRules, Seconds, SprtTable, Supplied, Tournament,
};
use crate::files::current_folder;
use crate::stats::{EloModel, Sprt};
use crate::terminal::note;
use crate::text::{Scalar, joined, regex};

/// Sets each named key of `$table` from the flag of that name, where it was given.
macro_rules! overlay {
    ($table:expr, $flags:expr, $($key:ident)*) => { $($table.$key = $flags.$key.or($table.$key.take());)* };
}

/// Sets a key from a switch. A switch that is not given leaves the file's value alone.
fn switch(is_given: bool, key: &mut Option<bool>) {
    *key = is_given.then_some(true).or(*key);
}

pub const ENGINE_KEYS: &str = "\
An engine, as 'cmd=lc0 backend=cuda-fp16 option.Threads=2'; once for each, in place of the file's. Its keys:
  The program  cmd, or git, ref, build, binary and evalfile; name, kind, arg, args, env.NAME, dir
  Its settings option.NAME, backend, backend_opts, backend_opts.KEY, gpus, init, lenient
  Its limits   tc, movetime, nodes, depth, time_odds, time_margin; head=policy or head=value for Lc0 without search
  In games     ponder, restart, own_book, own_book_moves, white_scores, trust_mates
  Other        stderr, outputs, start_timeout, load_timeout
A pattern, as in option.WeightsFile=nets/*.pb.gz, or a list, as in nodes=100,400, makes an engine for each.";

pub const WITH: &str = "For a run's experiment.toml: a folder that holds its files, or NAME=FILE to use in the place of one; may be repeated";

/// The flags that say which engines there are, and the file whose keys they override.
#[derive(Args, Default)]
pub struct EngineFlags {
    /// The experiment file; flags win over its keys
    pub file: Option<PathBuf>,
    /// An engine, as 'cmd=lc0 backend=cuda-fp16 option.Threads=2'; once for each, in place of the file's
    #[arg(long, value_name = "KEYS", help_heading = "Engines", long_help = ENGINE_KEYS)]
    pub engine: Vec<EngineConfig>,
    /// Defaults for every engine, in the same form
    #[arg(long, value_name = "KEYS", help_heading = "Engines")]
    pub each: Option<EngineConfig>,
    #[arg(long, value_name = "PATH", help_heading = "Engines", help = WITH)]
    pub with: Vec<Supplied>,
    /// Its games are to be pooled with those of the file's own run.
    #[arg(skip)]
    pub needs_same_files: bool,
    /// Decides the openings and the order of bench rounds [default: random]
    #[arg(long)]
    pub seed: Option<u64>,
    /// Names the report and the run folder
    #[arg(long)]
    pub title: Option<String>,
    /// Free text for the report
    #[arg(long, value_name = "TEXT")]
    pub comment: Option<String>,
    /// Do not first check that the engines compute the same
    #[arg(long)]
    pub no_agreement: bool,
}

impl EngineFlags {
    /// The file's experiment, overridden by these flags. `stages` applies the command's other flags.
    pub fn experiment(self, stages: impl FnOnce(&mut Config) -> Result<()>) -> Result<Experiment> {
        let keeps_seed = self.seed.is_none();
        let config = self.config(|config| {
            stages(config)?;
            if keeps_seed && !config.file.is_empty() && config.games.is_some() {
                note("This plays the openings of the file's own run again; `flagfall repeat` adds games on new ones.");
            }
            Ok(())
        })?;
        Experiment::new(config.with_title())
    }

    /// As [`Self::experiment`], with the paths resolved but nothing validated yet.
    pub fn config(self, stages: impl FnOnce(&mut Config) -> Result<()>) -> Result<Config> {
        let here = current_folder()?;
        let (mut config, folder) = match &self.file {
            Some(file) => {
                (Config::read(file)?, absolute(file)?.parent().map_or(here.clone(), PathBuf::from))
            }
            None => (Config::default(), here.clone()),
        };
        if !self.engine.is_empty() {
            (config.engine, config.baseline) = (self.engine, None);
            config.engine.iter_mut().for_each(|entry| entry.localise_with_patterns(&here));
        }
        overlay!(config, self, seed comment);
        if self.no_agreement {
            config.agreement =
                Some(AgreementTable { enabled: Some(false), ..AgreementTable::default() });
        }
        stages(&mut config)?;
        config.title =
            self.title.map(|title| Scalar(crate::text::excerpt(&title))).or(config.title);
        if let Some(mut each) = self.each {
            each.localise_with_patterns(&here);
            config.each = Some(each.over(&config.each.unwrap_or_default())?);
        }
        if !self.needs_same_files && self.with.is_empty() {
            config.accept_changed_files();
        }
        config.find_files(&self.with, &folder)?;
        config.expanded(&folder)?.resolve(&folder)
    }
}

/// The flags of a command that may both bench and play.
#[derive(Args)]
pub struct StageFlags {
    #[command(flatten)]
    pub bench: BenchFlags,
    #[command(flatten)]
    pub games: GamesFlags,
    #[command(flatten)]
    pub limits: LimitFlags,
}

/// The flags that stand for keys of `[bench]`.
#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Bench")]
pub struct BenchFlags {
    /// How speed is measured [default: native where it can carry the options, else uci]
    #[arg(long, ignore_case = true)]
    method: Option<Method>,
    /// How often the engines alternate; the finer, the sooner the answer [default: auto]
    #[arg(long, ignore_case = true)]
    turns: Option<AskedTurns>,
    /// The engine that the others are compared with [default: the last]
    #[arg(long, value_name = "NAME")]
    baseline: Option<String>,
    /// Run exactly this many rounds
    #[arg(long, value_name = "N", conflicts_with = "max_rounds")]
    rounds: Option<NonZeroU32>,
    /// Stop after this many rounds, if still undecided
    #[arg(long, value_name = "N")]
    max_rounds: Option<NonZeroU32>,
    /// Begin no round after this long [default: 3min, unless rounds are given]
    #[arg(long, value_name = "SECONDS")]
    max_time: Option<Seconds>,
    /// A smaller difference counts as equal [default: 0.01]
    #[arg(long, value_name = "FRACTION")]
    margin: Option<f64>,
    /// Go on until a speed-up is known to within this, either side [default: a fifth of it, or the margin]
    #[arg(long, value_name = "FRACTION", conflicts_with = "rounds")]
    precision: Option<f64>,
    /// How many positions each run searches
    #[arg(long, value_name = "N")]
    positions: Option<NonZeroUsize>,
    /// Lc0's standard benchmark: 34 positions of 10 s
    #[arg(long)]
    full: bool,
    /// Batches for each size in backendbench
    #[arg(long, value_name = "N")]
    batches: Option<NonZeroU32>,
    /// The largest size in backendbench [default: 256]
    #[arg(long, value_name = "N")]
    max_batch_size: Option<NonZeroU32>,
    /// The GPU's peak performance; backendbench then shows what share of it is used
    #[arg(long, value_name = "TFLOPS")]
    peak_tflops: Option<f64>,
    /// Count instructions, cycles and cache misses (Linux)
    #[arg(long)]
    counters: bool,
}

impl BenchFlags {
    pub fn apply(self, config: &mut Config) -> &mut BenchTable {
        config.baseline = self.baseline.map(Scalar).or(config.baseline.take());
        let table = config.bench.get_or_insert_default();
        if self.precision.is_some() {
            table.rounds = None;
        } else if self.rounds.is_some() {
            table.precision = None;
        }
        if self.rounds.or(self.max_rounds).is_some() {
            (table.rounds, table.max_rounds) = (self.rounds, self.max_rounds);
        }
        overlay!(table, self, method turns max_time margin precision positions batches max_batch_size peak_tflops);
        switch(self.full, &mut table.full);
        switch(self.counters, &mut table.counters);
        table
    }
}

/// The flags that limit each search, be it of a bench or of a game.
#[derive(Args, Clone, Copy, Default, PartialEq)]
#[command(next_help_heading = "Limits on each search")]
pub struct LimitFlags {
    /// The time of each search, in milliseconds or with a unit
    #[arg(long, value_name = "MS")]
    pub movetime: Option<Millis>,
    /// The nodes of each search
    #[arg(long, value_name = "N")]
    pub nodes: Option<NonZeroU64>,
    /// The depth of each search, in plies
    #[arg(long, value_name = "N")]
    pub depth: Option<NonZeroU32>,
}

impl LimitFlags {
    /// Any limit among the flags replaces all of the file's limits.
    pub fn apply(self, table: &mut BenchTable) {
        if self != Self::default() {
            Self { movetime: table.movetime, nodes: table.nodes, depth: table.depth } = self;
        }
    }

    /// The same for `[solve]`, where the limits of `[each]` would otherwise win.
    pub fn apply_to_suite(self, config: &mut Config) {
        if self != Self::default() {
            let table = config.solve.get_or_insert_default();
            Self { movetime: table.movetime, nodes: table.nodes, depth: table.depth } = self;
            config.each.iter_mut().for_each(EngineConfig::clear_limits);
        }
    }
}

/// The flags that stand for keys of `[match]`.
#[derive(Args, Clone, Default, PartialEq)]
#[command(next_help_heading = "Match")]
pub struct GamesFlags {
    /// The time control: 10+0.1, 40/60, 1:30+1 [default: 10+0.1]
    #[arg(long)]
    tc: Option<TimeControl>,
    /// Games for each pairing; with an SPRT, a cap [default: 100, or no cap]
    #[arg(long, value_name = "N")]
    pub games: Option<NonZeroU64>,
    /// Games at once, or auto for as many as this machine has room for [default: 1]
    #[arg(long, value_name = "N|auto")]
    concurrency: Option<Concurrency>,
    #[command(flatten)]
    test: SprtFlags,
    /// A file of EPD, PGN or Polyglot, or an embedded book: ply6, unbalanced, unbalanced-large [default: ply6]
    #[arg(long, value_name = "FILE|NAME")]
    book: Option<PathBuf>,
    /// The order of the openings [default: random]
    #[arg(long, ignore_case = true)]
    order: Option<Order>,
    /// Cut longer book lines here
    #[arg(long, value_name = "N")]
    plies: Option<usize>,
    /// The first opening, counted from 1
    #[arg(long, value_name = "N")]
    start: Option<NonZeroUsize>,
    /// The rules of castling [default: standard]
    #[arg(long, ignore_case = true)]
    variant: Option<Variant>,
    /// Who plays whom, with more than two engines [default: round-robin]
    #[arg(long, ignore_case = true)]
    pub tournament: Option<Tournament>,
    /// Adjudicate by a named pair of rules; --draw and --resign win over it
    #[arg(long, value_name = "PRESET", ignore_case = true)]
    adjudicate: Option<Preset>,
    /// Adjudicate draws, as 20,5,10
    #[arg(long, value_name = "MOVENUMBER,MOVECOUNT,CP", value_parser = draw_rule)]
    draw: Option<DrawRule>,
    /// Adjudicate losses, as 3,500
    #[arg(long, value_name = "MOVECOUNT,CP", value_parser = resign_rule)]
    resign: Option<ResignRule>,
    /// Adjudicate by the Syzygy tables in this folder; may be repeated
    #[arg(long, value_name = "DIR")]
    syzygy: Vec<PathBuf>,
    /// Call a game drawn at this move
    #[arg(long, value_name = "N")]
    max_moves: Option<NonZeroU32>,
    /// How far an engine may exceed its time without losing
    #[arg(long, value_name = "MS")]
    time_margin: Option<Millis>,
    /// The time limit for a search by nodes or depth [default: 300]
    #[arg(long, value_name = "SECONDS")]
    watchdog: Option<Seconds>,
    /// Stop when a larger share of the games is forfeited [default: 0.25]
    #[arg(long, value_name = "FRACTION")]
    max_forfeits: Option<f64>,
    /// The GPUs to share out among the games, as 0,1
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    gpus: Option<Vec<u32>>,
    /// Scale each machine's clocks as if the baseline ran this fast
    #[arg(long, value_name = "NPS")]
    reference_nps: Option<NonZeroU64>,
    /// Pin each game to physical cores
    #[arg(long)]
    affinity: bool,
    /// Name the openings in games.pgn from this file: a PGN with ECO tags, or a .tsv of codes, names and moves
    #[arg(long, value_name = "FILE")]
    eco: Option<PathBuf>,
    /// Write the final positions to games.epd
    #[arg(long)]
    epd: bool,
    /// Write every UCI line to logs/
    #[arg(long)]
    log: bool,
}

impl GamesFlags {
    pub fn has_limit(&self, limits: &LimitFlags) -> bool {
        self.tc.is_some() || *limits != LimitFlags::default()
    }

    pub fn has_sprt(&self) -> bool {
        self.test.sprt.is_some()
    }

    pub fn apply(self, limits: LimitFlags, config: &mut Config) -> Result<()> {
        let table = config.games.get_or_insert_default();
        if self.has_limit(&limits) {
            if let Some(each) = &mut config.each {
                each.clear_limits();
            }
            (table.tc, table.movetime, table.nodes, table.depth) =
                (self.tc, limits.movetime, limits.nodes, limits.depth);
        }
        if self.adjudicate.is_some() {
            (table.draw, table.resign) = (None, None);
        }
        overlay!(table, self, adjudicate games concurrency variant tournament draw resign max_moves time_margin watchdog max_forfeits gpus reference_nps);
        switch(self.affinity, &mut table.affinity);
        switch(self.epd, &mut table.epd);
        table.eco = self.eco.map(absolute).transpose()?.or(table.eco.take());
        switch(self.log, &mut table.log);

        table.sprt = self.test.over(table.sprt)?;
        let book = table.book.get_or_insert_default();
        if let Some(word) = &self.book {
            book.choose(word)?;
        }
        book.order = self.order.unwrap_or(book.order);
        overlay!(book, self, plies start);
        if !self.syzygy.is_empty() {
            table.syzygy.get_or_insert_default().paths =
                self.syzygy.iter().map(absolute).collect::<Result<_, _>>()?;
        }
        Ok(())
    }
}

/// The flags for the model and the error rates of an SPRT.
#[derive(Args, Clone, Default, PartialEq)]
pub struct DesignFlags {
    /// The bounds' scale: logistic, normalized, bayeselo or bayesian [default: logistic]
    #[arg(long, value_name = "MODEL")]
    pub elo_model: Option<EloModel>,
    /// The chance of a false pass [default: 0.05]
    #[arg(long)]
    pub alpha: Option<f64>,
    /// The chance of a false failure [default: 0.05]
    #[arg(long)]
    pub beta: Option<f64>,
}

/// The flags that describe an SPRT.
#[derive(Args, Clone, Default, PartialEq)]
pub struct SprtFlags {
    /// Test these two Elo bounds against each other
    #[arg(long, value_name = "ELO0,ELO1", allow_hyphen_values = true, value_parser = sprt_bounds)]
    sprt: Option<[f64; 2]>,
    #[command(flatten)]
    design: DesignFlags,
}

impl SprtFlags {
    /// The test that these flags alone describe.
    pub fn sprt(&self) -> Result<Option<Sprt>> {
        self.over(None)?.map(|table| table.test(RunRules::current().games.sprt)).transpose()
    }

    fn over(&self, mut table: Option<SprtTable>) -> Result<Option<SprtTable>> {
        if let Some([elo0, elo1]) = self.sprt {
            let blank = SprtTable { elo0, elo1, alpha: None, beta: None, model: None };
            table = Some(SprtTable { elo0, elo1, ..table.unwrap_or(blank) });
        }
        let design = &self.design;
        if *design != DesignFlags::default() {
            let sprt = table
                .as_mut()
                .context("--alpha, --beta and --elo-model need a test; add --sprt 0,3")?;
            overlay!(sprt, design, alpha beta);
            sprt.model = design.elo_model.or(sprt.model);
        }
        Ok(table)
    }
}

/// `N` numbers with commas or slashes between them, in brackets or not.
pub fn numbers<T: FromStr, const N: usize>(text: &str, example: &str) -> Result<[T; N]> {
    let parts = text
        .trim()
        .trim_matches(['[', ']', '<', '>', '{', '}'])
        .split([',', '/'])
        .map(|part| part.trim().parse().ok());
    let numbers = parts.collect::<Option<Vec<T>>>().and_then(|numbers| numbers.try_into().ok());
    numbers.with_context(|| {
        format!("expected {N} numbers such as {example}, with a point for any decimals")
    })
}

pub fn sprt_bounds(text: &str) -> Result<[f64; 2]> {
    numbers(text, "0,3")
}

fn draw_rule(text: &str) -> Result<DrawRule> {
    let [movenumber, movecount, score] = numbers::<u32, 3>(text, "20,5,10")?;
    let movecount = NonZeroU32::new(movecount).context("the move count must be above 0")?;
    Ok(DrawRule { movenumber, movecount, score })
}

fn resign_rule(text: &str) -> Result<ResignRule> {
    let [movecount, score] = numbers(text, "3,500")?;
    Ok(ResignRule { movecount, score, twosided: false })
}

/// Catches `--engine cmd=lc0 backend=blas`, whose second word would be taken for a file, and
/// `--nodes 100,400`.
pub fn refuse_unquoted(arguments: &[OsString]) -> Result<()> {
    for two in arguments.windows(2) {
        let [flag, value] = [0, 1].map(|place| two[place].to_string_lossy());
        let is_list = regex!(r"^[1-9]\d*(,[1-9]\d*)+$").is_match(&value);
        ensure!(
            !(is_list && ["--nodes", "--depth", "--movetime"].contains(&&*flag)),
            "{flag} takes one value; a list, which makes an engine for each, goes among an engine's keys as {}={value}",
            flag.trim_start_matches('-')
        );
    }
    let words = Vec::from_iter(arguments.iter().map(|word| word.to_string_lossy()));
    let is_stray = |word: &&std::borrow::Cow<str>| {
        word.contains('=') && !word.starts_with('-') && !std::path::Path::new(&***word).exists()
    };
    for (place, two) in words.windows(2).enumerate() {
        let strays = joined(words[place + 2..].iter().take_while(is_stray).cloned(), " ");
        let [flag, keys] = [&*two[0], &*two[1]];
        ensure!(
            strays.is_empty() || !["--engine", "--each"].contains(&flag),
            "an engine's keys are one argument; put them in quotes: {flag} \"{keys} {strays}\""
        );
    }
    Ok(())
}
