//! Results that exist already: run folders, anyone's PGN files, and saved bench output.

mod bench_log;
mod comment;
mod defects;
mod differences;
mod duel;
mod ending;
mod games;
mod naming;
mod pgn;
mod players;

use std::collections::{HashMap, HashSet};
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use comment::Comments;
use games::{GameTotals, ImportedGame};

use crate::run_dir::JOURNAL;
use crate::state::RunState;
use crate::stats::Sprt;
use crate::summary::{EngineSpeed, Summary, Viewpoint};
use crate::text::{chess_text, counted, excerpt, regex};
use crate::{archive, run_dir};

/// A file is taken for PGN if it has a tag within this many bytes of its start.
const SNIFFED_BYTES: u64 = 1 << 16;

/// What the command line asks of a report, besides its files.
#[derive(Default)]
pub struct Request<'a> {
    /// Each is `NAME` or `NAME=RATING`.
    pub anchors: &'a [String],
    /// Each is `OLD=NEW`.
    pub aliases: &'a [String],
    pub sprt: Option<Sprt>,
    /// Receives each game as a line of CSV.
    pub game_rows: Option<&'a mut dyn FnMut(String) -> Result<()>>,
}

/// What has been read from the paths so far.
struct Findings<'a> {
    games: GameTotals<'a>,
    logs: Vec<bench_log::Run>,
    notes: Vec<String>,
}

/// The summary of everything in `paths`, and the state of each run folder among them.
pub fn collect(paths: &[&Path], request: Request) -> Result<(Summary, Vec<RunState>)> {
    let Request { anchors, aliases, sprt, game_rows } = request;
    let games = GameTotals::new(anchors, aliases, game_rows);
    let mut found = Findings { games, logs: Vec::new(), notes: Vec::new() };
    let (mut seen, mut runs) = (HashSet::new(), Vec::new());
    let paths = with_extended_runs(paths, &mut found.notes);
    for (place, path) in paths.iter().enumerate() {
        let (label, shown) = (label(&paths, place), path.display());
        let real =
            path.canonicalize().with_context(|| format!("cannot open {shown}; check the path"))?;
        let run = match real.as_path() {
            folder if folder.is_dir() => Some(folder),
            file if file.ends_with(JOURNAL) => file.parent(),
            _ => None,
        };
        let games_file = run.map_or(real.clone(), |run| run.join(run_dir::GAMES));
        ensure!(seen.insert(games_file), "{shown} would be counted twice; name it once");
        match run {
            Some(run) => runs.push(read_run(run, &label, &mut found.games)?),
            None => read_file(path, &label, &mut found).with_context(|| shown.to_string())?,
        }
    }

    let Findings { games, logs, notes } = found;
    if let ([state], 1, []) = (&runs[..], paths.len(), aliases) {
        ensure!(
            anchors.is_empty() || state.games.is_some(),
            "this run has no games to anchor, and its bench keeps the baseline that it ran with; leave out --anchor"
        );
        let names = state.experiment.names();
        let anchors = &naming::find_anchors(anchors, &names)?;
        let mut summary = Summary::seen_from(state, Viewpoint { anchors, test: sprt });
        summary.warnings.extend(notes);
        return Ok((summary, runs));
    }
    let each = Vec::from_iter(runs.iter().map(Summary::of));
    let mut summary = games.summary(sprt.as_ref(), !logs.is_empty(), &each)?;
    let bench_anchor = match anchors {
        _ if summary.ratings.is_some() => None,
        [_, _, ..] if !logs.is_empty() => {
            bail!("saved benches have one baseline; give one --anchor")
        }
        _ => anchors.first().map(String::as_str),
    };
    summary.warnings.extend(bench_log::thread_warning(&logs));
    summary.bench = bench_log::summary(logs, bench_anchor)?;
    let speeds = || summary.bench.iter().flat_map(|bench| &bench.engines);
    let is_sweep = |engine: &EngineSpeed| engine.batch_size.is_some();
    if speeds().any(is_sweep) && !speeds().all(is_sweep) {
        let caveat =
            "A search's NPS and a backend's throughput are different things, and are not compared.";
        summary.warnings.push(caveat.into());
    }
    summary.warnings.extend(notes);
    summary.warnings.extend(differences::warnings(&runs));
    // An extension has the suite's results of the earlier engines too.
    if let [earlier @ .., last] = &runs[..]
        && earlier.iter().all(|run| run.experiment.is_continued_by(&last.experiment))
        && !earlier.is_empty()
    {
        summary.solve = each.last().and_then(|run| run.solve.clone());
    }
    summary.runs = each;
    Ok((summary, runs))
}

/// Puts before each run the runs that it extends, unless they are named already.
fn with_extended_runs(paths: &[&Path], notes: &mut Vec<String>) -> Vec<PathBuf> {
    let mut known: Vec<PathBuf> =
        paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
    let mut all = Vec::new();
    for &path in paths {
        let place = all.len();
        all.push(path.to_owned());
        while let Ok(run) = all[place].canonicalize()
            && run.join(JOURNAL).is_file()
        {
            match run_dir::extended_by(&run)
                .and_then(|earlier| Ok(earlier.map(|path| path.canonicalize()).transpose()?))
            {
                Ok(Some(earlier)) if !known.contains(&earlier) => {
                    known.push(earlier.clone());
                    all.insert(place, earlier);
                }
                Ok(_) => break,
                Err(why) => {
                    notes.push(format!("Some games are missing: {why}."));
                    break;
                }
            }
        }
    }
    all
}

/// A path's last part, with its place on the command line if another path ends alike.
fn label(paths: &[PathBuf], place: usize) -> String {
    let name = paths[place].file_name().unwrap_or(paths[place].as_os_str()).display();
    let is_shared =
        paths.iter().filter(|other| other.file_name() == paths[place].file_name()).count() > 1;
    if is_shared { format!("{}:{name}", place + 1) } else { name.to_string() }
}

fn read_run(path: &Path, label: &str, games: &mut GameTotals) -> Result<RunState> {
    let mut names = HashMap::new();
    run_dir::replay(path, |counted, state| {
        let Some(plan) = &state.experiment.games else { return Ok(()) };
        let name = |engine| {
            let (participant, info) =
                (&state.experiment.engines[engine], state.info.engines.get(engine));
            let is_baseline = engine == state.experiment.baseline;
            let known_as = || games.players.name_for(participant, is_baseline, info, label);
            names.entry(engine).or_insert_with(known_as).clone()
        };
        let players = plan.seating(counted.scheduled.id).map(name);
        if plan.is_against_baseline() {
            games.note_baseline(names[&state.experiment.baseline].clone());
        }
        let round = counted.scheduled.round.to_string();
        let opening = Some(games::hash(&counted.game.opening));
        let played: Vec<_> = counted.game.moves.iter().map(|played| played.uci).collect();
        let moves = games::hash(&(opening, played));
        games.add(
            ImportedGame { round, players, opening, moves, stats: (&counted.game).into() },
            None,
        )
    })
}

fn read_file(path: &Path, label: &str, found: &mut Findings) -> Result<()> {
    let mut files = 0;
    let is_pgn = |name: &Path| archive::inner_extension(name).as_deref() == Some("pgn");
    let others = archive::unpack(path, &is_pgn, &mut |name, bytes| {
        files += 1;
        if name == path {
            return read_text(bytes, label, found);
        }
        let member = excerpt(&name.to_string_lossy());
        read_text(bytes, &format!("{label}: {member}"), found).context(member)
    })?;
    ensure!(files > 0, "the archive holds no .pgn file");
    if others > 0 {
        let others = counted(others, "file");
        found.notes.push(format!("{label}: passed over {others} not named .pgn."));
    }
    Ok(())
}

fn read_text(bytes: &mut dyn Read, label: &str, found: &mut Findings) -> Result<()> {
    let (mut text, mut start) = (BufReader::new(chess_text(bytes)), Vec::new());
    text.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start)?;
    if start.trim_ascii().is_empty() && text.fill_buf()?.is_empty() {
        bail!("the file is empty");
    }
    let is_pgn = regex!(r#"\[\s*(Event|White|Black|Result)\s*["“]"#)
        .is_match(&String::from_utf8_lossy(&start));
    let whole = start.chain(text);
    if is_pgn {
        return pgn::read(whole, label, &mut found.games);
    }
    found.logs.extend(bench_log::read(whole, label, &mut found.notes)?);
    Ok(())
}
