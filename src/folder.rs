//! A run's folder, and the one way by which events reach its journal, its fold and its PGN.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::chess::{fen_of, pgn};
use crate::experiment::{Draft, Experiment, MatchPlan};
use crate::journal::{self, Event, Header};
use crate::machine::Machine;
use crate::summary::{CountedGame, Fold, csv};
use crate::text::slug;

pub const JOURNAL: &str = "journal.jsonl";
pub const EXPERIMENT: &str = "experiment.toml";
pub const GAMES: &str = "games.pgn";
const TABLE: &str = "games.csv";
const POSITIONS: &str = "games.epd";
const LOGS: &str = "logs";

/// Not the journal itself, which on Windows could then not be read while the run goes on.
const LOCK: &str = ".lock";

/// A file of this name asks the run to finish its pairs and stop.
const STOP: &str = "STOP";

/// Is shown every event before it is folded in, and the fold afterwards.
pub trait Observer {
    fn event(&mut self, event: &Event, fold: &Fold);
    fn changed(&mut self, fold: &Fold, folder: &Path) -> Result<()>;
}

pub struct Folder {
    path: PathBuf,
    journal: journal::Writer,
    games: GameFiles,
    fold: Fold,
    observer: Box<dyn Observer>,
    _lock: File,
}

impl Folder {
    /// Fails if `out` holds anything. Without it, finds a name that no earlier run has.
    pub fn choose(out: Option<&Path>, title: &str) -> Result<PathBuf> {
        if let Some(out) = out {
            let is_free =
                !out.exists() || out.read_dir().is_ok_and(|mut entries| entries.next().is_none());
            let resume = if out.join(JOURNAL).exists() {
                ", or continue that run with `flagfall resume`"
            } else {
                ""
            };
            ensure!(
                is_free,
                "{} is in use and is never overwritten; choose another --out{resume}",
                out.display()
            );
            return Ok(out.to_owned());
        }
        let name = format!("{}-{}", jiff::ZonedDateTime::now().date(), slug(title))
            .trim_end_matches('-')
            .to_owned();
        let names =
            std::iter::once(name.clone()).chain((2..u32::MAX).map(|n| format!("{name}-{n}")));
        let mut paths = names.map(|name| Path::new("runs").join(name));
        paths.find(|path| !path.exists()).context("every name in runs/ is taken; use --out")
    }

    pub fn create(
        path: &Path,
        experiment: &Experiment,
        observer: Box<dyn Observer>,
    ) -> Result<Self> {
        let header = Header {
            format: journal::FORMAT,
            flagfall: env!("CARGO_PKG_VERSION").to_owned(),
            started: jiff::Timestamp::now(),
            machine: Machine::detect(),
            experiment: experiment.resolved.to_toml()?,
        };
        let fold = Fold::new(&header)?;
        fs::create_dir_all(path.join(LOGS)).map_err(|why| {
            anyhow!("cannot create {}: {why}; choose another folder with --out", path.display())
        })?;
        let lock = lock(path)?;
        let journal = journal::Writer::create(&path.join(JOURNAL), &header)
            .map_err(unwritten(path, JOURNAL))?;
        fs::write(path.join(EXPERIMENT), &header.experiment)
            .map_err(unwritten(path, EXPERIMENT))?;
        let games = GameFiles::create(path, &fold, "")?;
        Ok(Self { path: path.to_owned(), journal, games, fold, observer, _lock: lock })
    }

    /// Opens a run to continue it. The PGN is made anew from the journal, so the two agree.
    pub fn reopen(path: &Path, observer: Box<dyn Observer>) -> Result<Self> {
        ensure_run(path)?;
        let lock = lock(path)?;
        let (mut reader, header) = journal::Reader::open(&path.join(JOURNAL))?;
        let mut fold = Fold::new(&header)?;
        let mut games = GameFiles::create(path, &fold, ".new")?;
        while let Some(event) = reader.next_event()? {
            let counted = fold.apply(event).with_context(|| reader.damage())?;
            games.append(&counted, &fold, path)?;
        }
        games.take_place(path)?;
        let journal = reader.into_writer().map_err(unwritten(path, JOURNAL))?;
        fs::create_dir_all(path.join(LOGS)).map_err(unwritten(path, LOGS))?;
        if path.join(STOP).exists() {
            fs::remove_file(path.join(STOP)).map_err(unwritten(path, STOP))?;
        }
        Ok(Self { path: path.to_owned(), journal, games, fold, observer, _lock: lock })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn logs(&self) -> PathBuf {
        self.path.join(LOGS)
    }

    pub fn fold(&self) -> &Fold {
        &self.fold
    }

    /// The journal is written first: what it lacks has not happened.
    pub fn record(&mut self, event: Event) -> Result<()> {
        self.journal.append(&event).map_err(unwritten(&self.path, JOURNAL))?;
        self.observer.event(&event, &self.fold);
        let counted = self.fold.apply(event)?;
        self.games.append(&counted, &self.fold, &self.path)?;
        self.tick()
    }

    /// Records a warning, unless the run already has it.
    pub fn warn(&mut self, text: String) -> Result<()> {
        if self.fold.has_warned(&text) { Ok(()) } else { self.record(Event::Warning(text)) }
    }

    /// Does what is due by the clock.
    pub fn tick(&mut self) -> Result<()> {
        self.observer.changed(&self.fold, &self.path)?;
        self.journal.sync_if_due().map_err(unwritten(&self.path, JOURNAL))
    }

    /// Whether the copy of the experiment no longer says what the journal does.
    pub fn has_edited_experiment(&self) -> bool {
        Draft::read(&self.path.join(EXPERIMENT))
            .is_ok_and(|copy| copy != self.fold.experiment.resolved)
    }

    pub fn is_asked_to_stop(&self) -> bool {
        self.path.join(STOP).exists()
    }

    /// Asks the run in `path` to finish its pairs and stop.
    pub fn ask_to_stop(path: &Path) -> Result<()> {
        ensure_run(path)?;
        ensure!(
            lock(path).is_err(),
            "the run in {} is not running, so there is nothing to stop",
            path.display()
        );
        fs::write(path.join(STOP), "").map_err(unwritten(path, STOP))
    }

    /// Removes a folder that this process has just filled, so that the mended command may use it.
    pub fn discard(path: &Path) {
        // Only our own files go; should anything else be there, the folder stays.
        for name in [
            JOURNAL,
            EXPERIMENT,
            GAMES,
            TABLE,
            POSITIONS,
            LOCK,
            "summary.json",
            "report.txt",
            "report.md",
            "report.bbcode",
            "report.html",
        ] {
            let _ = fs::remove_file(path.join(name));
        }
        let _ = fs::remove_dir(path.join(LOGS)).and_then(|()| fs::remove_dir(path));
    }

    /// Puts the journal on the disk, and gives up the display.
    pub fn close(mut self) -> (Fold, Result<()>) {
        let synced = self.journal.sync().map_err(unwritten(&self.path, JOURNAL));
        (self.fold, synced)
    }
}

/// Folds a run's journal without touching its folder, and shows `visit` each game as it is counted.
pub fn replay(
    path: &Path,
    mut visit: impl FnMut(&CountedGame, &Fold) -> Result<()>,
) -> Result<Fold> {
    ensure_run(path)?;
    let (mut reader, header) = journal::Reader::open(&path.join(JOURNAL))?;
    let mut fold = Fold::new(&header)?;
    while let Some(event) = reader.next_event()? {
        let counted = fold.apply(event).with_context(|| reader.damage())?;
        counted.iter().try_for_each(|game| visit(game, &fold))?;
    }
    Ok(fold)
}

fn ensure_run(path: &Path) -> Result<()> {
    ensure!(
        path.join(JOURNAL).is_file(),
        "{} has no {JOURNAL}; name the folder of a run",
        path.display()
    );
    Ok(())
}

fn lock(folder: &Path) -> Result<File> {
    let file = File::options().create(true).append(true).read(true).open(folder.join(LOCK));
    let file = file.map_err(unwritten(folder, LOCK))?;
    match file.try_lock() {
        Ok(()) => Ok(file),
        Err(TryLockError::WouldBlock) => {
            bail!(
                "another flagfall process holds {}; wait for it, or end it with `flagfall stop`",
                folder.display()
            )
        }
        Err(TryLockError::Error(why)) => Err(unwritten(folder, LOCK)(why)),
    }
}

/// A write that failed, which is the machine's fault and not the user's.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {why}; make room or mend the permissions", path.display())]
pub struct Unwritten {
    path: PathBuf,
    why: io::Error,
}

pub fn unwritten(folder: &Path, name: &str) -> impl FnOnce(io::Error) -> anyhow::Error {
    move |why| Unwritten { path: folder.join(name), why }.into()
}

/// Replaces a file so that a reader finds the old one or the new one, never half of one.
pub fn replace_file(folder: &Path, name: &str, text: &str) -> Result<()> {
    let draft = folder.join(format!("{name}.new"));
    fs::write(&draft, text)
        .and_then(|()| fs::rename(&draft, folder.join(name)))
        .map_err(unwritten(folder, name))
}

/// The counted games as PGN and CSV and, on request, their final positions.
struct GameFiles(Vec<(&'static str, BufWriter<File>)>);

impl GameFiles {
    fn create(folder: &Path, fold: &Fold, suffix: &str) -> Result<Self> {
        let plan = fold.experiment.play.as_ref();
        let names = [
            plan.map(|_| GAMES),
            plan.map(|_| TABLE),
            plan.filter(|plan| plan.writes_epd).map(|_| POSITIONS),
        ];
        let create = |name| {
            let file = File::create(folder.join(format!("{name}{suffix}")))
                .map_err(unwritten(folder, name))?;
            let mut file = BufWriter::new(file);
            let header = if name == TABLE { csv::GAMES_HEADER } else { "" };
            file.write_all(header.as_bytes())
                .and_then(|()| file.flush())
                .map_err(unwritten(folder, name))?;
            Ok((name, file))
        };
        names.into_iter().flatten().map(create).collect::<Result<_>>().map(Self)
    }

    fn take_place(&self, folder: &Path) -> Result<()> {
        let rename = |name| fs::rename(folder.join(format!("{name}.new")), folder.join(name));
        self.0.iter().try_for_each(|(name, _)| rename(name).map_err(unwritten(folder, name)))
    }

    fn append(&mut self, counted: &[CountedGame], fold: &Fold, folder: &Path) -> Result<()> {
        let Some(plan) = &fold.experiment.play else { return Ok(()) };
        for (name, file) in &mut self.0 {
            for counted in counted {
                let text = match *name {
                    GAMES => pgn_of(counted, &fold.experiment, plan),
                    TABLE => {
                        let names = counted
                            .id
                            .by_colour(plan.pairings[counted.id.pairing])
                            .map(|engine| fold.experiment.name(engine));
                        Ok(csv::game_row(
                            &(counted.id.pair + 1).to_string(),
                            names,
                            &(&counted.game).into(),
                        ))
                    }
                    _ => {
                        counted.game.replay(plan.variant).map(|game| fen_of(game.position()) + "\n")
                    }
                };
                let text =
                    text.map_err(|why| anyhow!("a game in the journal cannot be replayed: {why}"))?;
                file.write_all(text.as_bytes()).map_err(unwritten(folder, name))?;
            }
            file.flush().map_err(unwritten(folder, name))?;
        }
        Ok(())
    }
}

fn pgn_of(
    CountedGame { id, game }: &CountedGame,
    experiment: &Experiment,
    plan: &MatchPlan,
) -> Result<String, String> {
    let [white, black] =
        id.by_colour(plan.pairings[id.pairing]).map(|engine| &experiment.engines[engine]);
    let (date, round) = (game.started.strftime("%Y.%m.%d").to_string(), (id.pair + 1).to_string());
    let roster = [
        ("Event", experiment.title.as_str()),
        ("Site", "?"),
        ("Date", &date),
        ("Round", &round),
        ("White", &white.spec.name),
        ("Black", &black.spec.name),
    ];
    let controls = [white, black].map(|engine| match (engine.limits.tc, engine.limits.movetime) {
        (Some(tc), _) => tc.to_string(),
        (None, Some(time)) => format!("{}/move", time.as_secs_f64()),
        (None, None) => "-".to_owned(),
    });
    let started = format!("{:.0}", game.started);
    let mut extra = vec![("GameStartTime", started.as_str())];
    match &controls {
        [white, black] if white == black => extra.push(("TimeControl", white)),
        [white, black] => {
            extra.extend([("WhiteTimeControl", &**white), ("BlackTimeControl", black)])
        }
    }
    pgn::write_game(&roster, &extra, game, plan.variant)
}
