//! A position as a page shows it.

use shakmaty::fen::Fen;
use shakmaty::{Color, File, Rank, Role, Square};

/// A board with the side to move at the bottom, and the words that go with it.
#[derive(Clone)]
pub struct Board {
    pub title: String,
    pub fen: String,
    /// Row by row, from the top left.
    pub cells: Vec<Cell>,
    pub facts: Vec<(String, String)>,
}

#[derive(Clone, Copy)]
pub struct Cell {
    pub figure: &'static str,
    /// Its classes in the style sheet.
    pub classes: &'static str,
    /// Those of the bottom row and of the left column are shown.
    pub file: Option<char>,
    pub rank: Option<char>,
}

impl Board {
    pub fn new(name: &str, fen: &str, facts: Vec<(String, String)>) -> Option<Self> {
        let setup = fen.parse::<Fen>().ok()?.into_setup();
        let cell = |place: u32| {
            let seen = Square::from_coords(File::new(place % 8), Rank::new(7 - place / 8));
            let square = setup.turn.fold_wb(seen, seen.rotate_180());
            let piece = setup.board.piece_at(square);
            // The second character of the pawn keeps it from being drawn as an emoji.
            let figure = piece.map_or("", |piece| match piece.role {
                Role::King => "\u{265a}",
                Role::Queen => "\u{265b}",
                Role::Rook => "\u{265c}",
                Role::Bishop => "\u{265d}",
                Role::Knight => "\u{265e}",
                Role::Pawn => "\u{265f}\u{fe0e}",
            });
            let classes = match (square.is_dark(), piece.is_some_and(|it| it.color == Color::White))
            {
                (true, true) => "dark white",
                (true, false) => "dark",
                (false, true) => "white",
                (false, false) => "",
            };
            let file = (seen.rank() == Rank::First).then(|| square.file().char());
            Cell {
                figure,
                classes,
                file,
                rank: (seen.file() == File::A).then(|| square.rank().char()),
            }
        };
        let title = format!("{name}: {} to move", setup.turn.fold_wb("White", "Black"));
        Some(Self { title, fen: fen.into(), cells: (0..64).map(cell).collect(), facts })
    }
}
