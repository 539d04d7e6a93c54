//! A book's file: its packing, its format, and one pass over its entries.

use std::borrow::Cow;
use std::io::{BufReader, Read};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use super::{BookSpec, epd, polyglot};
use crate::archive;
use crate::chess::pgn::{RawGame, StrictReader};
use crate::chess::{LiveGame, Opening, Variant};
use crate::machine::{sha256, sha256_of_file};
use crate::text::{LineError, chess_text};

const MAX_BYTES: u64 = 4 << 30;
const MAX_ENTRIES: usize = 50_000_000;
const READ_BUFFER: usize = 1 << 17;

/// The kinds of file that a book may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Epd,
    Pgn,
    Polyglot,
}

impl Format {
    /// By the extension, looking through those of archives.
    pub fn of(path: &Path) -> Option<Self> {
        match archive::inner_extension(path)?.as_str() {
            "epd" | "fen" => Some(Format::Epd),
            "pgn" => Some(Format::Pgn),
            "bin" => Some(Format::Polyglot),
            _ => None,
        }
    }
}

enum Location {
    Embedded { name: &'static str, bytes: Cow<'static, [u8]> },
    File { path: PathBuf, stamp: Stamp },
}

/// A file's size and time of change.
type Stamp = (u64, Option<SystemTime>);

fn stamp_of(path: &Path) -> Result<Stamp> {
    let found = path.metadata().with_context(|| {
        format!(
            "cannot open the book {}; check its path, or name an embedded one: ply6, unbalanced \
             or unbalanced-large",
            path.display()
        )
    })?;
    ensure!(found.is_file(), "the book {} is not a file; name the file itself", path.display());
    ensure!(found.len() <= MAX_BYTES, "the book {} is over the limit of 4 GiB", path.display());
    Ok((found.len(), found.modified().ok()))
}

/// A book's file, or an embedded book, which can be read from the start any number of times.
pub struct Source {
    location: Location,
    format: Option<Format>,
    variant: Variant,
    plies: Option<usize>,
    fen_counters: bool,
    /// The line of the first entry that was found to have a castling right without its rook.
    dropped_right: OnceLock<u64>,
}

/// An entry that has been found but not yet read as chess, which is the slow part.
pub struct Entry<'a> {
    source: &'a Source,
    content: Content<'a>,
}

enum Content<'a> {
    Epd { line: u64, text: &'a [u8] },
    Pgn(RawGame),
    Polyglot(Opening),
}

impl Entry<'_> {
    /// The opening, if a game can be played from it.
    pub fn opening(&self) -> Result<Opening> {
        let Source { variant, plies, fen_counters, .. } = *self.source;
        let checked = match &self.content {
            &Content::Epd { line, text } => epd::opening(text, variant, fen_counters)
                .and_then(|opening| self.source.check(opening, line, text))
                .map_err(|why| LineError::new(line, why)),
            Content::Pgn(game) => {
                let fen = game.fen.as_deref().unwrap_or_default().as_bytes();
                game.opening(variant, plies.unwrap_or(usize::MAX)).and_then(|opening| {
                    let checked = self.source.check(opening, game.line, fen);
                    checked.map_err(|why| LineError::new(game.line, why))
                })
            }
            Content::Polyglot(opening) => Ok(opening.clone()),
        };
        checked.map_err(|error| self.source.bad_entry(error))
    }
}

fn count_castling_rights(fen: &[u8]) -> usize {
    let field = fen.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty()).nth(2);
    field.unwrap_or_default().iter().filter(|byte| byte.is_ascii_alphabetic()).count()
}

impl Source {
    pub fn new(spec: &BookSpec, variant: Variant) -> Result<Self> {
        ensure!(
            spec.file.is_none() || spec.name.is_none(),
            "the book has both a `file` and a `name`; keep one"
        );
        let location = match (&spec.file, spec.name, variant) {
            (Some(path), ..) => Location::File { stamp: stamp_of(path)?, path: path.clone() },
            (None, None, Variant::Chess960) => Location::Embedded {
                name: "chess960.epd",
                bytes: epd::all_chess960().into_bytes().into(),
            },
            (None, name, _) => {
                let (name, bytes) = name.unwrap_or_default().file();
                Location::Embedded { name, bytes: bytes.into() }
            }
        };
        Ok(Self {
            location,
            format: spec.file.as_ref().and(spec.format),
            variant,
            plies: spec.plies,
            fen_counters: spec.fen_counters != Some(false),
            dropped_right: OnceLock::new(),
        })
    }

    /// The positions that speed is measured on: those of `file`, or else the embedded ones.
    pub fn bench_positions(file: Option<&Path>) -> Result<Self> {
        let spec = BookSpec { file: file.map(Path::to_owned), ..BookSpec::default() };
        let mut source = Self::new(&spec, Variant::Standard)?;
        if file.is_none() {
            let bytes = include_bytes!("../../books/bench.epd").into();
            source.location = Location::Embedded { name: "bench.epd", bytes };
        }
        Ok(source)
    }

    /// The book's name without its folder, so that it may be published.
    pub fn name(&self) -> String {
        match &self.location {
            Location::Embedded { name, .. } => format!("{name} (embedded)"),
            Location::File { path, .. } => {
                path.file_name().unwrap_or_default().display().to_string()
            }
        }
    }

    /// A warning about the entries that have been read so far, if they need one.
    pub fn warning(&self) -> Option<String> {
        Some(format!(
            "{} has castling rights without their rooks, first on line {}; those rights are dropped.",
            self.name(),
            self.dropped_right.get()?
        ))
    }

    pub fn sha256(&self) -> Result<String> {
        match &self.location {
            Location::Embedded { bytes, .. } => sha256(&bytes[..]),
            Location::File { path, .. } => sha256_of_file(path),
        }
        .with_context(|| format!("cannot read the book {}", self.shown_path()))
    }

    /// Calls `visit` with each entry and its index until it breaks. Returns the number of calls.
    pub fn scan(
        &self,
        mut visit: impl FnMut(usize, &Entry) -> Result<ControlFlow<()>>,
    ) -> Result<usize> {
        let (mut count, place) = (0, self.shown_path());
        let mut found = |content: Content| {
            ensure!(count < MAX_ENTRIES, "{place} is over the limit of 50 million openings");
            count += 1;
            Ok(visit(count - 1, &Entry { source: self, content })?.is_continue())
        };
        self.unpack(|name, bytes| {
            let format = self.format.or(Format::of(name)).with_context(|| {
                format!("the name {place} does not tell its format; end it in .epd, .pgn or .bin, or set `format`")
            })?;
            let mut bytes = bytes.take(MAX_BYTES + 1);
            self.entries(format, &mut bytes, &mut found)?;
            ensure!(bytes.limit() > 0, "{place} unpacks to over the limit of 4 GiB");
            Ok(())
        })?;
        Ok(count)
    }

    fn entries(
        &self,
        format: Format,
        bytes: &mut dyn Read,
        found: &mut impl FnMut(Content) -> Result<bool>,
    ) -> Result<()> {
        let text = |bytes| BufReader::with_capacity(READ_BUFFER, chess_text(bytes));
        match format {
            Format::Epd => {
                let mut entries = epd::Entries::new(text(bytes));
                while let Some((line, text)) =
                    entries.next_entry().map_err(|e| self.unreadable(e))?
                    && found(Content::Epd { line, text })?
                {}
            }
            Format::Pgn => {
                let mut games = StrictReader::new(text(bytes));
                while let Some(game) = games.next_game().map_err(|e| self.unreadable(e))?
                    && found(Content::Pgn(game))?
                {}
            }
            Format::Polyglot => {
                let lines = polyglot::lines(bytes, self.variant, self.plies);
                let mut lines = lines.with_context(|| self.shown_path())?.into_iter();
                while let Some(opening) = lines.next()
                    && found(Content::Polyglot(opening))?
                {}
            }
        }
        Ok(())
    }

    /// Hands `read` the book's bytes, and the name that tells their format.
    fn unpack(&self, mut read: impl FnMut(&Path, &mut dyn Read) -> Result<()>) -> Result<()> {
        let (path, stamp) = match &self.location {
            Location::Embedded { name, bytes } => {
                return archive::unpack_bytes(name.as_ref(), bytes, &mut read);
            }
            Location::File { path, stamp } => (path, stamp),
        };
        ensure!(
            stamp_of(path)? == *stamp,
            "the book {} has changed; put it back",
            self.shown_path()
        );
        let mut books = 0;
        archive::unpack(path, &|name| Format::of(name).is_some(), &mut |name, bytes| {
            books += 1;
            if books == 1 { read(name, bytes) } else { Ok(()) }
        })?;
        ensure!(books == 1, "{} holds {books} books; unpack it and name one", path.display());
        Ok(())
    }

    fn shown_path(&self) -> String {
        match &self.location {
            Location::Embedded { .. } => self.name(),
            Location::File { path, .. } => path.display().to_string(),
        }
    }

    /// Fails if no game can be played from `opening`. Notes if a castling right of `written_fen`,
    /// which stands on `line` of the file, was dropped.
    fn check(&self, opening: Opening, line: u64, written_fen: &[u8]) -> Result<Opening> {
        let game = LiveGame::new(&opening, self.variant)?;
        if let Some(fen) = &opening.fen
            && count_castling_rights(written_fen) > count_castling_rights(fen.as_bytes())
        {
            self.dropped_right.get_or_init(|| line);
        }
        let Some(ending) = game.ending() else { return Ok(opening) };
        let fix = if opening.moves.is_empty() { "" } else { ", which `plies` could cut short" };
        bail!("the game is already over in this opening ({ending}){fix}")
    }

    /// The fault may be the entry's, or that of the archive around it.
    fn unreadable(&self, error: LineError) -> anyhow::Error {
        let fix = "Correct or remove that entry, or if the file is damaged get a fresh copy";
        anyhow!("{}, {error}. {fix}.", self.shown_path())
    }

    fn bad_entry(&self, error: LineError) -> anyhow::Error {
        anyhow!("{}, {error}. Correct or remove that entry.", self.shown_path())
    }
}
