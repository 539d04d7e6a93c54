//! fastchess's flags.

mod config;
mod figures;
mod log;
mod output;
mod pgn;
mod resume;

use std::collections::HashSet;
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use log::LogFile;
use output::Fastchess;
use pgn::PgnStyle;
pub use resume::ResumeFile;

use super::console::{Console, Outputs};
use super::flags::{self, Args, Flag, choose, parse};
use super::outfile::OutFile;
use super::shared::{self, Translation};
use super::{Match, Request};
use crate::chess::{DrawRule, ForfeitDraws, PvCheck, ResignRule, Rulebook, Variant};
use crate::experiment::{
    Concurrency, EngineConfig, GamesTable, NextOpening, Seconds, Style, TableResults, Tournament,
};
use crate::machine::Machine;
use crate::stats::EloModel;
use crate::text::{Scalar, excerpt};
use crate::uci::Scores;

pub fn translate(words: Vec<String>) -> Result<Request> {
    if let [flag, cmd, args @ ..] = &words[..]
        && flag == "--compliance"
    {
        let args = Some(args.iter().flat_map(|arg| shared::split_command(arg)).collect());
        let engine = EngineConfig { cmd: Some(cmd.into()), args, ..EngineConfig::default() };
        return Ok(Request::Examine(Box::new(engine)));
    }
    let (given, mut resume_file) = expand(flags::split(words)?)?;
    let flags = &mut Args::new(given.clone());
    ensure!(
        flags.words("-debug").is_none(),
        "fastchess has no -debug; use -log file=FILE engine=true"
    );

    let mut translation = Translation::new(flags)?;
    let formats = [("fastchess", false), ("cutechess", true)];
    let is_like_cutechess =
        flags.keys("-output", |keys| keys.choice("format", &formats))?.flatten() == Some(true);
    schedule(flags, &mut translation)?;
    translation.schedule.pairs &= !is_like_cutechess;
    rules(flags, &mut translation.table)?;
    machine(flags, &mut translation.table)?;
    let engines = engines(flags)?;
    if engines.len() > 2
        && let Some((book, games)) = translation.table.book.as_mut().zip(translation.table.games)
    {
        // fastchess keeps as many openings as there are rounds, however many a round needs.
        book.count = NonZeroU64::new(games.get() / translation.schedule.encounter);
    }

    let stamp = jiff::ZonedDateTime::now().strftime("fastchess_%Y%m%d_%H%M%S").to_string();
    let target = |keys: &mut Args, extension| {
        let file = keys.value("file")?.unwrap_or_else(|| format!("{stamp}.{extension}").into());
        anyhow::Ok((file, keys.value("append")? != Some(false)))
    };
    let pgn = flags.keys("-pgnout", |keys| Ok((target(keys, "pgn")?, PgnStyle::new(keys)?)))?;
    let (pgn, style) = pgn.unzip();
    let has_crc = flags.keys("-crc32", |keys| keys.is_on("pgn"))? == Some(true);
    let mut pgn = pgn.map(|(file, appends)| OutFile::games(file, appends).with_checksum(has_crc));
    let mut epd = flags
        .keys("-epdout", |keys| target(keys, "epd"))?
        .map(|(file, appends)| OutFile::positions(file, appends));
    let (style, shows_latency) = (style.unwrap_or_default(), flags.switch("-show-latency")?);
    translation.table.notes =
        (style.needs_notes() || shows_latency).then(|| style.patterns.clone());
    // The journal saves each game as it ends, so this flag is accepted and ignored.
    flags.value::<i64>("-autosaveinterval")?;
    let log = flags.keys("-log", LogFile::new)?;
    let output = Fastchess {
        started: Instant::now(),
        event: translation.event.clone().unwrap_or("Fastchess Tournament".into()),
        site: translation.site.clone(),
        style,
        is_like_cutechess,
        rating_interval: flags.value("-ratinginterval")?.unwrap_or(10),
        score_interval: flags.value("-scoreinterval")?.unwrap_or(1),
        is_for_programs: flags.switch("-testEnv")?,
        is_strict: flags.switch("-strict")?,
        shows_latency,
        log: log.clone(),
        config: resume_file.file.clone(),
    };
    flags.finish()?;

    let experiment = translation.experiment(engines, None)?;
    if translation.is_only_printed {
        return experiment.to_plain_toml().map(Request::Print);
    }
    ensure!(
        resume_file.earlier.is_none() || translation.out.is_none(),
        "a resumed run stays in its folder; remove --out"
    );
    pgn.iter_mut().chain(&mut epd).try_for_each(|file| resume_file.mark(file))?;
    resume_file.remember(given, experiment.seed);
    let console = Console::new(Outputs {
        output: Box::new(output),
        pgn,
        epd,
        log_opener: log.and_then(LogFile::log_opener),
        unnamed: HashSet::new(),
        keeps_folder: translation.out.is_some(),
    });
    let (out, resume_file) = (translation.out, Some(resume_file));
    Ok(Request::Play(Box::new(Match { experiment, console, out, resume_file })))
}

/// Replaces each shorthand flag by the flags that it stands for. The order is kept, since a later flag wins.
fn expand(given: Vec<Flag>) -> Result<(Vec<Flag>, ResumeFile)> {
    let (mut plain, mut resume_file) = (Vec::new(), ResumeFile::new());
    for flag in given {
        match flag.name.as_str() {
            "-repeat" if flag.words.is_empty() => {
                plain.push(Flag { name: "-games".into(), words: vec!["2".into()] })
            }
            "-repeat" => plain.push(Flag { name: "-games".into(), ..flag }),
            // A bare file name is cutechess-cli's form, which old versions of fastchess took too.
            "-pgnout" | "-epdout" if flag.words.first().is_some_and(|word| !word.contains('=')) => {
                let mut words = vec![format!("file={}", flag.words[0])];
                for word in flag.words[1..].iter().filter(|word| *word != "fi") {
                    words.push(if word == "min" { "min=true" } else { word }.into());
                }
                plain.push(Flag { words, ..flag });
            }
            "-quick" => plain.extend(Args::read_keys("-quick", &flag.words, quick)?),
            "-config" => Args::read_keys("-config", &flag.words, |keys| {
                resume_file.configure(keys, &mut plain)
            })?,
            _ => plain.push(flag),
        }
    }
    ensure!(
        !resume_file.has_foreign_results,
        "that config file holds fastchess's own totals, which do not say which games were played; \
         finish the run with fastchess, or add stats=false to -config to start afresh"
    );
    Ok((plain, resume_file))
}

fn quick(keys: &mut Args) -> Result<Vec<Flag>> {
    let (programs, book) = (keys.all("cmd").concat(), keys.required::<String>("book")?);
    ensure!(programs.len() == 2, "-quick needs cmd= twice");
    let mut engines = Vec::new();
    for (cmd, number) in programs.iter().zip(["1", "2"]) {
        let suffix = if programs[0] == programs[1] { number } else { "" };
        let keys = [format!("cmd={cmd}"), format!("name={cmd}{suffix}"), "tc=10+0.1".into()];
        engines.push(Flag { name: "-engine".into(), words: keys.into() });
    }
    let rest = format!(
        "-games 2 -rounds 25000 -concurrency {} -recover -draw movenumber=30 movecount=8 score=8 \
         -output format=cutechess -openings order=random",
        Machine::threads().saturating_sub(2).max(1)
    );
    let rest = rest.split(' ').map(String::from).chain([format!("file={book}")]);
    Ok([engines, flags::split(rest)?].concat())
}

fn engines(flags: &mut Args) -> Result<Vec<EngineConfig>> {
    let waits = [
        flags.value::<u32>("-startup-ms")?,
        flags.value("-ucinewgame-ms")?,
        flags.value("-ping-ms")?,
    ];
    let start_timeout =
        waits.into_iter().flatten().max().map(|ms| Seconds(Duration::from_millis(ms.into())));
    let entry = |words: Vec<String>| {
        let mut entry = EngineConfig { start_timeout, ..EngineConfig::default() };
        for word in &words {
            let pair = word.split_once('=');
            let (key, value) = pair
                .with_context(|| format!("an engine takes key=value, not `{}`", excerpt(word)))?;
            match key {
                "args" => entry.args = Some(shared::split_command(value)),
                "restart" => {
                    entry.restart = choose(key, value, &[("on", Some(true)), ("off", None)])?
                }
                "plies" => entry.depth = NonZeroU32::new(parse(key, value)?),
                _ => shared::set_key(&mut entry, key, value, &["args", "restart", "plies"])?,
            }
        }
        let stem = entry.cmd.as_deref().and_then(std::path::Path::file_stem);
        entry.name = entry.name.or(stem.map(|stem| Scalar(stem.display().to_string())));
        Ok(entry)
    };
    shared::engine_words(flags)?.into_iter().map(entry).collect()
}

fn schedule(flags: &mut Args, Translation { table, schedule, .. }: &mut Translation) -> Result<()> {
    table.tournament = flags
        .choice("-tournament", &[("roundrobin", None), ("gauntlet", Some(Tournament::Gauntlet))])?
        .flatten();
    table.sprt = flags.keys("-sprt", |keys| {
        let models = [
            ("normalized", EloModel::Normalized),
            ("logistic", EloModel::Logistic),
            ("bayesian", EloModel::Bayesian),
        ];
        let model = keys.choice("model", &models)?.unwrap_or(EloModel::Normalized);
        shared::sprt(keys, model)
    })?;
    let games = flags.value("-games")?.unwrap_or(2);
    let is_open_ended = table.sprt.is_some() && games <= 2;
    let rounds = flags.value("-rounds")?.unwrap_or(if is_open_ended { 0 } else { 2 });
    let (games, rounds) = match (games, rounds) {
        (_, 0) if is_open_ended => (games, shared::SPRT_ROUNDS.get()),
        (3.., 3..) => bail!("-games is 1 or 2; set the length of the match with -rounds"),
        (3.., _) => (rounds, games),
        _ => (games, rounds),
    };
    table.games = Some(
        NonZeroU64::new(u64::saturating_mul(games, rounds))
            .context("-games and -rounds must be above 0")?,
    );
    schedule.encounter = NonZeroU64::try_from(games)?;
    (schedule.style, schedule.next_opening) = (Style::Fastchess, NextOpening::Encounter);
    schedule.pairs = flags.keys("-report", |keys| keys.value("penta"))?.flatten() != Some(false)
        && games == 2
        && table.sprt.is_none_or(|sprt| sprt.model != Some(EloModel::Bayesian));
    table.book = flags.keys("-openings", |keys| {
        keys.choice("policy", &[("round", ())])?;
        shared::book(keys, None)
    })?;
    ensure!(
        table.book.is_some() || table.variant != Some(Variant::Chess960),
        "fischerandom needs a book; add -openings"
    );
    Ok(())
}

fn rules(flags: &mut Args, table: &mut GamesTable) -> Result<()> {
    table.draw = flags.keys("-draw", |keys| {
        Ok(DrawRule {
            movenumber: keys.value("movenumber")?.unwrap_or(0),
            movecount: keys.value("movecount")?.unwrap_or(NonZeroU32::MIN),
            score: keys.value("score")?.unwrap_or(0),
        })
    })?;
    table.resign = flags.keys("-resign", |keys| {
        Ok(ResignRule {
            movecount: keys.value("movecount")?.unwrap_or(NonZeroU32::MIN),
            // No engine resigns at a score of 0.
            score: keys.value("score")?.and_then(NonZeroU32::new).unwrap_or(NonZeroU32::MIN),
            twosided: keys.is_on("twosided")?,
        })
    })?;
    let kinds = [
        ("BOTH", TableResults::All),
        ("WIN_LOSS", TableResults::Decisive),
        ("DRAW", TableResults::Draws),
    ];
    let results = flags.choice("-tbadjudicate", &kinds)?;
    if let Some(syzygy) = &mut table.syzygy {
        syzygy.results = results;
    }
    table.check_pvs =
        Some(if flags.switch("-check-mate-pvs")? { PvCheck::Mates } else { PvCheck::Sound });
    table.rules = Some(Rulebook {
        first_increment: true,
        overrun_debt: false,
        forfeit_draws: ForfeitDraws::None,
        fen_move_number: true,
        cap_after_book: true,
        unsigned_twosided: true,
        scores: Scores::ExactLine,
    });
    Ok(())
}

fn machine(flags: &mut Args, table: &mut GamesTable) -> Result<()> {
    let threads = Machine::threads();
    let concurrency = match flags.value::<isize>("-concurrency")?.unwrap_or(1) {
        spare @ ..=0 => threads.saturating_add_signed(spare),
        games => games.unsigned_abs(),
    };
    ensure!(
        flags.switch("-force-concurrency")? || concurrency <= threads,
        "-concurrency {concurrency} is more than this machine's {threads} threads; lower it, or add -force-concurrency"
    );
    table.concurrency = Some(Concurrency::Games(
        NonZeroUsize::new(concurrency).context("-concurrency leaves no thread to play on")?,
    ));
    if let Some(list) = flags.words("-use-affinity") {
        table.affinity = Some(true);
        for range in list.iter().flat_map(|word| word.split(',')) {
            let (first, last) = range.split_once('-').unwrap_or((range, range));
            let cores = parse::<u16>("-use-affinity", first)?..=parse("-use-affinity", last)?;
            table.cores.get_or_insert_default().extend(cores.map(usize::from));
        }
    }
    Ok(())
}
