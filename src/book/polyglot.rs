//! Polyglot books, which map positions to moves: read as the lines that they spell out, or asked
//! move by move.

use std::collections::HashSet;
use std::io::Read;

use anyhow::{Context, Result, ensure};
use shakmaty::uci::UciMove;
use shakmaty::zobrist::Zobrist64;
use shakmaty::{EnPassantMode, Move, Position, Role, Square};

use crate::chess::{LiveGame, Opening, Variant};
use crate::seed::SeededRng;

const MAX_BYTES: u64 = 512 << 20;
const DEFAULT_PLIES: usize = 16;

/// A key of 8 bytes, a move of 2, a weight of 2 and 4 unused, all big-endian.
type Record = [u8; 16];

fn key(record: &Record) -> u64 {
    (u128::from_be_bytes(*record) >> 64) as u64
}

fn weight(record: &Record) -> u16 {
    u16::from_be_bytes([record[10], record[11]])
}

fn written_move(record: &Record) -> UciMove {
    let bits = u32::from(u16::from_be_bytes([record[8], record[9]]));
    let roles = [None, Some(Role::Knight), Some(Role::Bishop), Some(Role::Rook), Some(Role::Queen)];
    UciMove::Normal {
        from: Square::new(bits >> 6 & 63),
        to: Square::new(bits & 63),
        promotion: roles.get((bits >> 12 & 7) as usize).copied().flatten(),
    }
}

/// A whole Polyglot book in memory, as its 16-byte records in the order of their keys.
#[derive(Debug)]
pub struct Polyglot(Vec<u8>);

impl Polyglot {
    pub fn read(bytes: impl Read) -> Result<Self> {
        let mut data = Vec::new();
        bytes.take(MAX_BYTES + 1).read_to_end(&mut data)?;
        ensure!(
            data.len() as u64 <= MAX_BYTES,
            "it is over the limit of 512 MiB for a Polyglot book"
        );
        let (records, rest) = data.as_chunks::<16>();
        ensure!(
            rest.is_empty() && records.is_sorted_by_key(key),
            "it is not a Polyglot book, which is made of 16-byte entries in order; it may be cut short"
        );
        Ok(Self(data))
    }

    /// One of the book's moves here, drawn by weight.
    pub fn pick(&self, game: &LiveGame, rng: &mut SeededRng) -> Option<Move> {
        let moves = moves_in(self.0.as_chunks().0, game).ok()?;
        let mut roll = rng.below(moves.iter().map(|(_, weight)| weight).sum());
        for (legal, weight) in moves {
            if roll < weight {
                return Some(legal);
            }
            roll -= weight;
        }
        None
    }
}

/// One line to each position where the book ends or `plies` is reached. Transpositions count
/// once, and moves of weight 0, which a book's author has ruled out, are not followed.
pub fn lines(bytes: impl Read, variant: Variant, plies: Option<usize>) -> Result<Vec<Opening>> {
    let book = Polyglot::read(bytes)?;
    let records = book.0.as_chunks().0;
    let plies = plies.unwrap_or(DEFAULT_PLIES);
    let lines = walk(records, variant, plies, false)?;
    let is_one_sided = plies > 1 && lines.iter().all(|line| line.moves.len() < 2);
    if is_one_sided { walk(records, variant, plies, true) } else { Ok(lines) }
}

fn hash(game: &LiveGame) -> u64 {
    game.position().zobrist_hash::<Zobrist64>(EnPassantMode::PseudoLegal).0
}

fn moves_in(records: &[Record], game: &LiveGame) -> Result<Vec<(Move, usize)>> {
    let wanted = hash(game);
    let first = records.partition_point(|record| key(record) < wanted);
    let here =
        records[first..].iter().zip(first + 1..).take_while(|(record, _)| key(record) == wanted);
    let legal = |(record, number)| {
        let written = written_move(record);
        game.legal(written)
            .map(|legal| (legal, weight(record).into()))
            .with_context(|| format!("entry {number} holds the illegal move {written}"))
    };
    here.filter(|(record, _)| weight(record) > 0).map(legal).collect()
}

/// A repertoire has the moves of one colour only. With `bridges`, the other colour plays
/// whatever leads back into the book.
fn walk(records: &[Record], variant: Variant, plies: usize, bridges: bool) -> Result<Vec<Opening>> {
    let start = LiveGame::new(&Opening::default(), variant)?;
    let (mut lines, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![(start, Opening::default())];
    while let Some((game, line)) = pending.pop() {
        if !seen.insert(hash(&game)) {
            continue;
        }
        let extend = |legal: Move| {
            let (mut game, mut line) = (game.clone(), line.clone());
            line.moves.push(game.play(legal));
            (game, line)
        };
        let mut longer: Vec<_> =
            moves_in(records, &game)?.into_iter().map(|(legal, _)| extend(legal)).collect();
        if bridges && longer.is_empty() {
            longer.extend(game.position().legal_moves().into_iter().map(extend));
            longer.retain(|(next, _)| records.binary_search_by_key(&hash(next), key).is_ok());
        }
        // A trap ends in mate, and then its last playable position is the opening.
        longer.retain(|(next, _)| line.moves.len() < plies && next.ending().is_none());
        if longer.is_empty() && !line.moves.is_empty() {
            lines.push(line);
        }
        pending.extend(longer.into_iter().rev());
    }
    Ok(lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The keys are the test values of the format's description.
    const START: u64 = 0x463b_9618_1691_fc9c;
    const AFTER_E4: u64 = 0x823c_9b50_fd11_4196;

    fn record(key: u64, from: Square, to: Square, weight: u16) -> Record {
        let written = u128::from(from.to_u32() << 6 | to.to_u32());
        (u128::from(key) << 64 | written << 48 | u128::from(weight) << 32).to_be_bytes()
    }

    fn read(records: &[Record], plies: Option<usize>) -> Result<Vec<String>> {
        let words = |line: &Opening| line.moves.iter().map(UciMove::to_string).collect();
        Ok(lines(records.as_flattened(), Variant::Standard, plies)?.iter().map(words).collect())
    }

    #[test]
    fn lines_follow_weighted_moves_to_their_ends() {
        let book = [
            record(START, Square::E2, Square::E4, 9),
            record(START, Square::D2, Square::D4, 1),
            record(START, Square::G2, Square::G4, 0),
            record(AFTER_E4, Square::D7, Square::D5, 1),
        ];
        assert_eq!(read(&book, None).unwrap(), ["e2e4d7d5", "d2d4"]);
        assert_eq!(read(&book, Some(1)).unwrap(), ["e2e4", "d2d4"]);
    }

    #[test]
    fn a_book_of_one_colour_is_joined_up_by_the_others_moves() {
        assert_eq!(
            read(&[record(AFTER_E4, Square::C7, Square::C5, 1)], None).unwrap(),
            ["e2e4c7c5"]
        );
    }

    #[test]
    fn an_illegal_move_is_named() {
        let error = read(&[record(START, Square::E2, Square::E5, 1)], None).unwrap_err();
        assert_eq!(error.to_string(), "entry 1 holds the illegal move e2e5");
    }
}
