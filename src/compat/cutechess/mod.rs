//! cutechess-cli's flags.

mod engines;
mod figures;
mod output;
mod table;

use std::collections::HashSet;
use std::num::{NonZeroU32, NonZeroU64};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use output::Cutechess;

use super::console::{Console, Outputs};
use super::flags::{self, Args, Flag, choose, parse};
use super::outfile::OutFile;
use super::shared::{self, Translation};
use super::{Match, Request};
use crate::book::{BookSpec, Format};
use crate::chess::{DrawRule, ForfeitDraws, PvCheck, ResignRule, Rulebook};
use crate::engine::Log;
use crate::experiment::{GamesTable, NextOpening, Tournament};
use crate::run_dir::LogOpener;
use crate::stats::EloModel;
use crate::text::excerpt;
use crate::uci::Scores;

pub fn translate(words: Vec<String>) -> Result<Request> {
    let given = flags::split(words)?;
    let mut seen = HashSet::new();
    for Flag { name, .. } in &given {
        ensure!(
            name == "-engine" || seen.insert(name),
            "{} is given twice; keep one",
            excerpt(name)
        );
    }
    let flags = &mut Args::new(given);
    if flags.switch("-engines")? | flags.switch("--engines")? {
        return Ok(Request::Print(engines::list()?));
    }
    let columns = match flags.words("-resultformat").map(|words| words.concat()).as_deref() {
        Some("help") => return Ok(Request::Print(table::help())),
        format => table::columns(format.unwrap_or("default"))?,
    };

    let mut translation = Translation::new(flags)?;
    schedule(flags, &mut translation)?;
    rules(flags, &mut translation.table)?;
    let debug = flags.words("-debug");
    // With `all`, the engines are put in their own debug mode too.
    let mut for_all = Vec::new();
    for word in debug.iter().flatten() {
        for_all.push(choose("-debug", word, &[("all", "debug")])?.to_owned());
    }
    let mut engines = Vec::new();
    for own in shared::engine_words(flags)? {
        engines.push(engines::entry(&[own, for_all.clone()].concat())?);
    }
    // Books are always held in memory.
    flags.choice("-bookmode", &[("ram", ()), ("disk", ())])?;

    let pgn = flags.words("-pgnout");
    ensure!(pgn != Some(Vec::new()), "-pgnout needs a file");
    let mut is_minimal = false;
    for mode in pgn.iter().flatten().skip(1) {
        is_minimal |= choose("-pgnout", mode, &[("min", true), ("fi", false)])?;
    }
    let output = Cutechess {
        event: translation.event.clone().unwrap_or("?".into()),
        site: translation.site.clone(),
        is_minimal,
        rating_interval: flags.value("-ratinginterval")?.unwrap_or(0),
        outcome_interval: flags.value("-outcomeinterval")?.unwrap_or(0),
        columns,
    };
    let epd = flags.value("-epdout")?.map(|path| OutFile::positions(path, true));
    flags.finish()?;

    let experiment = translation.experiment(engines.clone(), Some(&std::env::temp_dir()))?;
    if translation.is_only_printed {
        return experiment.to_plain_toml().map(Request::Print);
    }
    let unnamed = (0..engines.len()).filter(|&engine| engines[engine].name.is_none());
    let unnamed: HashSet<_> = unnamed.map(|engine| experiment.name(engine).to_owned()).collect();
    let console = Console::new(Outputs {
        output: Box::new(output),
        pgn: pgn.map(|words| OutFile::games(words[0].trim_start_matches("file=").into(), true)),
        epd,
        log_opener: debug.map(|_| debug_lines(unnamed.clone())),
        unnamed,
        keeps_folder: translation.out.is_some(),
    });
    let out = translation.out;
    Ok(Request::Play(Box::new(Match { experiment, console, out, resume_file: None })))
}

fn schedule(flags: &mut Args, Translation { table, schedule, .. }: &mut Translation) -> Result<()> {
    let kinds = [
        ("round-robin", Tournament::RoundRobin),
        ("gauntlet", Tournament::Gauntlet),
        ("knockout", Tournament::Knockout),
        ("pyramid", Tournament::Pyramid),
    ];
    table.tournament =
        flags.choice("-tournament", &kinds)?.filter(|&kind| kind != Tournament::RoundRobin);
    table.concurrency = flags.value("-concurrency")?;
    let rounds = flags.value("-rounds")?;
    let is_knockout = table.tournament == Some(Tournament::Knockout);
    ensure!(
        rounds.is_none() || !is_knockout,
        "a knockout has as many rounds as its engines need; remove -rounds"
    );
    schedule.encounter = flags.value("-games")?.unwrap_or(NonZeroU64::MIN);
    table.sprt = flags.keys("-sprt", |keys| shared::sprt(keys, EloModel::BayesElo))?;
    let is_open_ended = table.sprt.is_some() && schedule.encounter.get() <= 2 && !is_knockout;
    let rounds =
        rounds.unwrap_or(if is_open_ended { shared::SPRT_ROUNDS } else { NonZeroU64::MIN });
    table.games = Some(schedule.encounter.saturating_mul(rounds));
    schedule.repeat = match flags.words("-repeat").as_deref() {
        None => NonZeroU64::MIN,
        Some([]) => schedule.repeat,
        Some(words) => parse("-repeat", &words.join(" "))?,
    };
    schedule.pairs = false;
    table.book = flags.keys("-openings", |keys| {
        let policies = [
            ("default", NextOpening::Repeat),
            ("encounter", NextOpening::Encounter),
            ("round", NextOpening::Round),
        ];
        schedule.next_opening = keys.choice("policy", &policies)?.unwrap_or_default();
        Ok(BookSpec { fen_counters: Some(false), ..shared::book(keys, Some(Format::Pgn))? })
    })?;

    Ok(())
}

/// A rule with a count of 0 is switched off.
fn rules(flags: &mut Args, table: &mut GamesTable) -> Result<()> {
    let draw = flags.keys("-draw", |keys| {
        let (movenumber, score) = (keys.required("movenumber")?, keys.required("score")?);
        match NonZeroU32::new(keys.required("movecount")?) {
            _ if movenumber == 0 => Ok(None),
            Some(movecount) => Ok(Some(DrawRule { movenumber, movecount, score })),
            None => bail!("-draw movecount=0 ignores the scores; use -maxmoves"),
        }
    })?;
    let resign = flags.keys("-resign", |keys| {
        let (score, twosided) = (keys.required("score")?, keys.is_on("twosided")?);
        let movecount = NonZeroU32::new(keys.required("movecount")?);
        Ok(movecount.map(|movecount| ResignRule { movecount, score, twosided }))
    })?;
    (table.draw, table.resign) = (draw.flatten(), resign.flatten());
    table.check_pvs = Some(PvCheck::Legal);
    table.rules = Some(Rulebook {
        first_increment: true,
        overrun_debt: true,
        forfeit_draws: ForfeitDraws::BareKing,
        scores: Scores::WithDepth,
        ..Rulebook::default()
    });
    Ok(())
}

/// `1737 >A(0): go`: the milliseconds since the start, the engine, and its process counted from 0.
fn debug_lines(unnamed: HashSet<String>) -> LogOpener {
    let (started, processes) = (Instant::now(), AtomicUsize::new(0));
    Arc::new(move |_slot, launch| {
        let name = if unnamed.contains(&launch.spec.name) {
            &launch.handshake.name
        } else {
            &launch.spec.name
        };
        let label = format!("{name}({})", processes.fetch_add(1, Relaxed));
        let prefix =
            move |direction| format!("{} {direction}{label}: ", started.elapsed().as_millis());
        Ok(Some(Log::new(std::io::stdout(), prefix)))
    })
}
