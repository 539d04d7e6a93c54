//! Where a game starts.

use anyhow::{Result, anyhow, ensure};
use serde::{Deserialize, Serialize};
use shakmaty::fen::Fen;
use shakmaty::uci::UciMove;
use shakmaty::{CastlingMode, Chess, EnPassantMode, Position, PositionError};

use crate::text::excerpt;

/// The kind of chess, which decides how castling is written and where it is allowed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Variant {
    #[default]
    Standard,
    /// Double Chess960 too: the two back ranks need not match.
    #[serde(alias = "fischerandom")]
    #[value(alias = "fischerandom")]
    Chess960,
}

impl Variant {
    pub fn castling(self) -> CastlingMode {
        CastlingMode::from_chess960(self == Variant::Chess960)
    }

    /// The position of a FEN, with `KQkq` or rook files for the castling rights. A right for which there
    /// is no rook at all, as in a game at odds, is dropped.
    pub fn position(self, fen: &str) -> Result<Chess> {
        let shown = || excerpt(fen);
        let parsed: Fen =
            fen.parse().map_err(|why| anyhow!("`{}` is not a FEN ({why})", shown()))?;
        let strict = parsed.clone().into_position::<Chess>(self.castling());
        if let Ok(position) = strict.or_else(PositionError::ignore_too_much_material) {
            return Ok(position);
        }
        let lenient = |mode| {
            parsed
                .clone()
                .into_position::<Chess>(mode)
                .or_else(PositionError::ignore_too_much_material)
                .or_else(PositionError::ignore_invalid_castling_rights)
                .or_else(PositionError::ignore_too_much_material)
                .map_err(|why| anyhow!("`{}` is an {why}", shown()))
        };
        let (position, as_chess960) = (lenient(self.castling())?, lenient(CastlingMode::Chess960)?);
        ensure!(
            position.castles().castling_rights() == as_chess960.castles().castling_rights(),
            "`{}` has a castling right whose rook is missing from its corner, or whose king has \
             moved; remove that right or, if this is Chess960, set the variant to chess960",
            shown()
        );
        Ok(position)
    }
}

pub fn fen_of(position: &Chess) -> String {
    Fen::from_position(position, EnPassantMode::Legal).to_string()
}

/// A position and the book moves played from it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Opening {
    /// `None` is the initial position.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fen: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub moves: Vec<UciMove>,
}

impl Opening {
    pub fn start(&self, variant: Variant) -> Result<Chess> {
        self.fen.as_deref().map_or_else(|| Ok(Chess::new()), |fen| variant.position(fen))
    }
}
