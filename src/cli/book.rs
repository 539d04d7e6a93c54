//! `flagfall book`: making, checking and converting opening books.

use std::collections::HashSet;
use std::io::{BufWriter, Write};
use std::ops::{ControlFlow, RangeInclusive};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::{Args, Subcommand};
use indicatif::{ProgressBar, ProgressStyle};
use tempfile::TempPath;

use super::flags::numbers;
use super::{Status, complain, print, print_json, with_engines};
use crate::book::generate::{self, Recipe};
use crate::book::{BookSpec, Format, Source};
use crate::chess::{LiveGame, Opening, Variant, fen_of, pgn};
use crate::engine::Launch;
use crate::experiment::{Config, EngineConfig, Experiment};
use crate::failure::{Failure, unwritten};
use crate::files::current_folder;
use crate::machine::Machine;
use crate::terminal::{note, warn};
use crate::text::counted;

/// At most this many bad entries are named.
const FAULTS_SHOWN: u64 = 20;

#[derive(Subcommand)]
pub enum Book {
    /// Make a book of random lines that an engine finds playable
    #[command(
        after_help = "Example:\n  flagfall book make --engine cmd=stockfish --count 1000 --plies 8 --out mine.pgn"
    )]
    Make(Box<Make>),
    /// Read every entry of a book, and name those that are bad
    #[command(after_help = "Example:\n  flagfall book check openings.epd.zip")]
    Check {
        #[command(flatten)]
        input: Input,
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Write a book as PGN or EPD
    #[command(
        after_help = "Example:\n  flagfall book convert performance.bin performance.epd --plies 8"
    )]
    Convert {
        #[command(flatten)]
        input: Input,
        /// The new file, ending in .pgn or .epd
        output: PathBuf,
        /// Leave out bad entries, instead of stopping
        #[arg(long)]
        skip_bad: bool,
        /// Leave out entries that lead to a position already written
        #[arg(long)]
        unique: bool,
    },
}

#[derive(Args)]
pub struct Make {
    /// The engine that scores the lines, with keys as for a match
    #[arg(long, value_name = "KEYS", default_value = "cmd=stockfish")]
    engine: EngineConfig,
    /// The new file, ending in .pgn or .epd
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// How many distinct openings
    #[arg(long, default_value_t = 1000, value_parser = clap::value_parser!(u32).range(1..=10_000_000))]
    count: u32,
    /// The length of a line, or the shortest and longest
    #[arg(long, value_name = "N|MIN,MAX", default_value = "6", value_parser = plies)]
    plies: RangeInclusive<u32>,
    /// The range for the final score, in centipawns, from White's side
    #[arg(long, value_name = "MIN,MAX", default_value = "-30,70", allow_hyphen_values = true, value_parser = window)]
    window: RangeInclusive<i64>,
    /// The depth at which the final score is taken
    #[arg(long, default_value_t = 12, value_parser = clap::value_parser!(u32).range(1..=99))]
    depth: u32,
    /// The most centipawns that one move may give away
    #[arg(long, value_name = "CP", default_value_t = 50)]
    max_loss: u16,
    /// The most openings that differ only in their last move
    #[arg(long, value_name = "N", default_value_t = 4, value_parser = clap::value_parser!(u8).range(1..))]
    per_parent: u8,
    /// Engines at once; the book does not depend on it [default: all cores]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    concurrency: Option<u16>,
    /// The same seed and engine give the same book
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

fn plies(text: &str) -> Result<RangeInclusive<u32>> {
    let [min, max] = text.parse().map(|n| [n, n]).or_else(|_| numbers(text, "10,80"))?;
    ensure!(1 <= min && min <= max && max <= 400, "plies run from 1 to 400, the lower first");
    Ok(min..=max)
}

fn window(text: &str) -> Result<RangeInclusive<i64>> {
    let [min, max] = numbers(text, "-30,70")?;
    ensure!(min <= max, "put the lower score first");
    Ok(min..=max)
}

#[derive(Args)]
pub struct Input {
    /// EPD, PGN or Polyglot, also packed; or an embedded book's name
    file: PathBuf,
    /// The file's format [default: by its name]
    #[arg(long, ignore_case = true)]
    format: Option<Format>,
    /// Cut longer lines here
    #[arg(long, value_name = "N")]
    plies: Option<usize>,
    /// Which castling rights are allowed
    #[arg(long, ignore_case = true, default_value = "standard")]
    variant: Variant,
}

#[derive(Default, serde::Serialize)]
struct EntryCounts {
    openings: u64,
    distinct: u64,
    bad: u64,
}

impl Input {
    /// Names the bad entries, and shows `keep` each good one and whether its position is new.
    fn read_entries(
        &self,
        mut keep: impl FnMut(&Opening, bool) -> Result<()>,
    ) -> Result<EntryCounts> {
        let mut spec = BookSpec { plies: self.plies, ..BookSpec::default() };
        spec.choose(&self.file)?;
        spec.format = self.format;
        let (mut counts, mut seen) = (EntryCounts::default(), HashSet::new());
        let source = Source::new(&spec, self.variant)?;
        // A book that is past a limit is refused before the slow part.
        source.scan(|_, _| Ok(ControlFlow::Continue(())))?;
        source.scan(|_, entry| {
            match entry.opening() {
                Ok(opening) => {
                    let game = LiveGame::new(&opening, self.variant)?;
                    counts.openings += 1;
                    keep(&opening, seen.insert(game.key()))?;
                }
                Err(fault) => {
                    counts.bad += 1;
                    if counts.bad <= FAULTS_SHOWN {
                        complain(&fault);
                    }
                }
            }
            Ok(ControlFlow::Continue(()))
        })?;
        if let Some(text) = source.warning() {
            warn(text);
        }
        ensure!(counts.openings + counts.bad > 0, "{} holds no openings", self.file.display());
        Ok(EntryCounts { distinct: seen.len() as u64, ..counts })
    }
}

impl Book {
    pub fn execute(self) -> Result<Status, Failure> {
        let done = match self {
            Book::Make(make) => make.execute(),
            Book::Check { input, json } => return check(&input, json),
            Book::Convert { input, output, skip_bad, unique } => {
                convert(&input, &output, skip_bad, unique)
            }
        };
        done.map_err(Failure::input)?;
        Ok(Status::Done)
    }
}

fn check(input: &Input, as_json: bool) -> Result<Status, Failure> {
    let counts = input.read_entries(|_, _| Ok(())).map_err(Failure::input)?;
    if as_json {
        print_json(&serde_json::json!({ "format": crate::summary::JSON_FORMAT, "book": counts }))?;
    } else {
        let openings = counted(counts.openings, "opening");
        let distinct = counted(counts.distinct, "distinct position");
        print(&format!("{openings}, {distinct}, {} bad\n", counts.bad))?;
    }
    Ok(if counts.bad == 0 { Status::Done } else { Status::WrongInput })
}

fn convert(input: &Input, output: &Path, skip_bad: bool, unique: bool) -> Result<()> {
    let mut book = NewBook::create(output, input.variant)?;
    let counts = input.read_entries(
        |opening, is_new| if is_new || !unique { book.add(opening) } else { Ok(()) },
    )?;
    ensure!(counts.bad == 0 || skip_bad, "nothing was written; mend the book, or add --skip-bad");
    book.finish()
}

impl Make {
    fn execute(self) -> Result<()> {
        let mut book = NewBook::create(&self.out, Variant::Standard)?;
        let config = Config { engine: vec![self.engine], ..Config::default() };
        let experiment = Experiment::new(config.resolve(&current_folder()?)?)?;
        let recipe = Recipe {
            count: self.count as usize,
            plies: self.plies,
            window: self.window,
            depth: self.depth,
            max_loss: self.max_loss.into(),
            per_parent: self.per_parent.into(),
            seed: self.seed,
        };

        let style = ProgressStyle::with_template("{bar:30} {pos}/{len}, {eta} left")?;
        let bar = ProgressBar::new(self.count.into()).with_style(style);
        let openings = with_engines(async {
            let launch = Launch::identify(&experiment.engines[0].spec).await?;
            note(&format!("Judging with {}", launch.handshake.name));
            let most = (Machine::threads() / launch.threads()).max(1);
            let engines = self.concurrency.map_or(most, usize::from);
            generate::make(&launch, recipe, engines, || bar.inc(1)).await
        });
        bar.finish_and_clear();
        openings?.iter().try_for_each(|opening| book.add(opening))?;
        book.finish()
    }
}

/// A book being written. It gets its name only once it is whole.
struct NewBook {
    path: PathBuf,
    file: BufWriter<std::fs::File>,
    /// Its name until then. Whatever is left under that name is removed.
    part: TempPath,
    as_pgn: bool,
    variant: Variant,
    written: u64,
}

impl NewBook {
    fn create(path: &Path, variant: Variant) -> Result<Self> {
        let name = path.display();
        let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
        let as_pgn = extension == "pgn";
        ensure!(as_pgn || extension == "epd", "{name} must end in .pgn or .epd");
        ensure!(!path.exists(), "{name} exists and is never overwritten; choose another name");
        let part = path.with_added_extension("part");
        let file = std::fs::File::create(&part)
            .with_context(|| format!("cannot write {name}; choose a folder that exists"))?;
        let (file, part) = (BufWriter::new(file), TempPath::try_from_path(part)?);
        Ok(Self { path: path.to_owned(), file, part, as_pgn, variant, written: 0 })
    }

    fn add(&mut self, opening: &Opening) -> Result<()> {
        let text = if self.as_pgn {
            pgn::write_opening(opening, self.variant)?
        } else {
            fen_of(LiveGame::new(opening, self.variant)?.position()) + "\n"
        };
        self.written += 1;
        Ok(self.file.write_all(text.as_bytes()).map_err(unwritten(&self.path, ""))?)
    }

    fn finish(mut self) -> Result<()> {
        let renamed = self.file.flush().and_then(|()| std::fs::rename(&self.part, &self.path));
        renamed.map_err(unwritten(&self.path, ""))?;
        note(&format!("Wrote {} to {}", counted(self.written, "opening"), self.path.display()));
        Ok(())
    }
}
