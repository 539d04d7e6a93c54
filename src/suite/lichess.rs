//! A row of Lichess's puzzle database.

use anyhow::{Context, Result, ensure};

use super::moves;
use super::problem::{Problem, Solution};
use super::sample::Entry;
use crate::chess::{LiveGame, Opening, Variant, fen_of};
use crate::figure;
use crate::text::{excerpt, non_empty, regex};

/// The database's own columns, as far as they are needed. Its older editions have no header.
const PUBLISHED: &str = "PuzzleId,FEN,Moves,Rating,RatingDeviation,Popularity,NbPlays,Themes";
const MAX_THEMES: usize = 32;

/// Where a file has each field.
pub struct Columns {
    /// A spreadsheet may save semicolons or tabs.
    delimiter: u8,
    id: Option<usize>,
    fen: usize,
    moves: usize,
    rating: Option<usize>,
    themes: Option<usize>,
}

fn cells(row: &[u8], delimiter: u8) -> Option<csv::StringRecord> {
    let mut builder = csv::ReaderBuilder::new();
    builder.has_headers(false).delimiter(delimiter).buffer_capacity(row.len() + 1);
    builder.from_reader(row).into_records().next()?.ok()
}

impl Columns {
    /// `None` if the line is no header.
    pub fn of_header(line: &[u8]) -> Option<Self> {
        b",;\t".iter().find_map(|&delimiter| {
            let names = cells(line, delimiter)?;
            let place =
                |name: &str| names.iter().position(|it| it.trim().eq_ignore_ascii_case(name));
            let [id, rating, themes] = ["PuzzleId", "Rating", "Themes"].map(place);
            Some(Self { delimiter, id, fen: place("FEN")?, moves: place("Moves")?, rating, themes })
        })
    }

    /// For a file without a header: the published columns, if most lines have an id and then a FEN.
    pub fn guess(entries: &[Entry]) -> Option<Self> {
        let is_row = |entry: &&Entry| {
            regex!(r#"^[^,/\s]+,"?(\w+/){7}"#).is_match(&String::from_utf8_lossy(&entry.text))
        };
        let are_rows = 2 * entries.iter().filter(is_row).count() >= entries.len();
        if are_rows { Self::of_header(PUBLISHED.as_bytes()) } else { None }
    }

    pub fn problem(&self, row: &str, variant: Variant) -> Result<Problem> {
        let cells = cells(row.as_bytes(), self.delimiter).context("it is not a row of CSV")?;
        // A row that is cut short within its moves could still be a legal line.
        let last = [self.id, self.rating, self.themes]
            .into_iter()
            .flatten()
            .fold(self.fen.max(self.moves), usize::max);
        ensure!(cells.len() > last, "it has too few columns");
        let cell = |place: Option<usize>| place.map_or("", |place| cells[place].trim());

        let fen = Some(fen_of(&variant.position(cell(Some(self.fen)))?));
        let (mut game, mut line) =
            (LiveGame::new(&Opening { fen: fen.clone(), moves: Vec::new() }, variant)?, Vec::new());
        for text in cell(Some(self.moves)).split_whitespace() {
            let written = moves::read(text, game.position(), variant)?;
            line.extend(game.legal(written).map(|legal| game.play(legal)));
        }
        ensure!(
            !line.is_empty() && line.len().is_multiple_of(2),
            "its moves must begin with the opponent's and end with the solver's"
        );
        let rating = match cell(self.rating) {
            "" => None,
            text => {
                let rating = figure::number(text).filter(|it| it.fract() == 0.0 && *it < 1e5);
                Some(rating.with_context(|| format!("`{}` is not a rating", excerpt(text)))? as u32)
            }
        };
        let mut themes =
            Vec::from_iter(cell(self.themes).split_whitespace().take(MAX_THEMES).map(excerpt));
        themes.sort();
        themes.dedup();
        let solution = Solution::Line(line.split_off(1));
        let (id, start) = (non_empty(excerpt(cell(self.id))), Opening { fen, moves: line });
        Ok(Problem { line: 0, id, start, solution, themes, rating })
    }
}
