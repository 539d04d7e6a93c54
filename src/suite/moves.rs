//! Moves as the authors of suites write them: in SAN, in coordinates, and in between.

use anyhow::{Context, Result, bail};
use shakmaty::uci::UciMove;
use shakmaty::{CastlingSide, Chess, File, Move, Position, Rank, Role};

use crate::chess::Variant;
use crate::text::{excerpt, regex};

/// The text without the marks that do not tell which move it is.
fn bare(text: &str) -> String {
    regex!(r"e\.?p\.?$|[-x:=+#!?,()]").replace_all(text, "").into_owned()
}

fn shape() -> &'static regex::Regex {
    regex!(r"^(?:([KQRBNP])?([a-h])?([1-8])?([a-h][1-8])([QRBNqrbn])?|[O0o]{2,3})$")
}

/// Whether it is only a mark that a blank has parted from its move, as in `Qd1 +`.
pub fn is_mark(text: &str) -> bool {
    bare(text).is_empty()
}

pub fn looks_like_one(text: &str) -> bool {
    shape().is_match(&bare(text))
}

/// The one legal move that the text can mean.
pub fn read(text: &str, position: &Chess, variant: Variant) -> Result<UciMove> {
    let (plain, shown) = (bare(text), excerpt(text));
    let parts = shape().captures(&plain).with_context(|| format!("`{shown}` is not a move"))?;
    let part = |group| parts.get(group)?.as_str().chars().next();
    let in_coordinates = plain.to_lowercase().parse::<UciMove>().ok().filter(|_| part(1).is_none());
    let fits = |legal: &Move| match (parts.get(4), legal.castling_side()) {
        (None, side) => side == Some(CastlingSide::from_king_side(plain.len() == 2)),
        (Some(_), Some(_)) => false,
        (Some(to), None) => {
            let from_file = part(2).and_then(File::from_char);
            let role = part(1).and_then(Role::from_char).unwrap_or(Role::Pawn);
            legal.role() == role
                && legal.to().to_string() == to.as_str()
                && legal.promotion() == part(5).and_then(Role::from_char)
                && (role != Role::Pawn || from_file.is_some() || !legal.is_capture())
                && from_file.is_none_or(|file| legal.from().is_some_and(|it| it.file() == file))
                && (part(3).and_then(Rank::from_char))
                    .is_none_or(|rank| legal.from().is_some_and(|it| it.rank() == rank))
        }
    };
    let meant: Vec<Move> = match in_coordinates {
        Some(written) => written.to_move(position).into_iter().collect(),
        None => position.legal_moves().into_iter().filter(fits).collect(),
    };
    match meant[..] {
        [only] => Ok(only.to_uci(variant.castling())),
        [] => bail!("`{shown}` is not a legal move there"),
        _ => bail!("`{shown}` could be either of two moves"),
    }
}
