//! Games and openings as PGN. Text from users and engines cannot leave its tag or comment.

use std::fmt::Write;

use anyhow::{Result, anyhow};
use shakmaty::san::{San, SanPlus};
use shakmaty::uci::UciMove;
use shakmaty::{Chess, Position, Square};

use crate::chess::{GameRecord, Opening, Variant, fen_of};

const LINE_WIDTH: usize = 79;

/// The name and the value of one PGN tag.
pub type Tag = (&'static str, String);

/// How moves are written in a PGN.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Notation {
    #[default]
    San,
    /// SAN with the square that each piece leaves.
    Long,
    Uci,
}

/// `comments` holds a function that writes the comment on the engines' move of a given index, and the
/// words for the game's ending. Without it, the game has no comments.
pub fn write_game(
    tags: &[Tag],
    game: &GameRecord,
    variant: Variant,
    notation: Notation,
    mut comments: Option<(impl FnMut(&mut String, usize), &str)>,
) -> Result<String> {
    let mut pgn = Writer::new(tags, &game.opening, variant, notation)?;
    pgn.text.reserve(64 * game.plies());
    let book = game.opening.moves.iter().map(|&uci| (uci, None));
    let played = game.moves.iter().enumerate().map(|(index, played)| (played.uci, Some(index)));
    let mut comment = String::new();
    for (ply, (uci, index)) in (1..).zip(book.chain(played)) {
        pgn.play(uci)?;
        let Some((describe, closing)) = &mut comments else { continue };
        comment.clear();
        match index {
            Some(index) if !game.is_from_book(index) => describe(&mut comment, index),
            _ => comment.push_str("book"),
        }
        if ply == game.plies() {
            comment.extend([", ", closing]);
        }
        pgn.comment(&comment);
    }
    if let Some((_, closing)) = comments
        && game.plies() == 0
    {
        pgn.comment(closing);
    }
    Ok(pgn.finish(&game.ending.outcome.to_string()))
}

pub fn write_opening(opening: &Opening, variant: Variant) -> Result<String> {
    let tags = [vec![("Result", "*".into())], setup_tags(opening, variant)?].concat();
    let mut pgn = Writer::new(&tags, opening, variant, Notation::San)?;
    opening.moves.iter().try_for_each(|&uci| pgn.play(uci))?;
    Ok(pgn.finish("*"))
}

/// A game's tags, and the blank line after them.
pub fn write_tags(tags: &[Tag]) -> String {
    let mut text = String::new();
    for (name, value) in tags {
        let value = value.replace('\\', r"\\").replace('"', "\\\"").replace(char::is_control, " ");
        text.extend(["[", name, " \"", &value, "\"]\n"]);
    }
    text + "\n"
}

/// The standard's seven tags. `place` is the event and the site.
pub fn roster(
    place: [&str; 2],
    date: jiff::civil::Date,
    round: u64,
    [white, black]: [&str; 2],
    game: &GameRecord,
) -> Vec<Tag> {
    vec![
        ("Event", place[0].into()),
        ("Site", place[1].into()),
        ("Date", date.strftime("%Y.%m.%d").to_string()),
        ("Round", round.to_string()),
        ("White", white.into()),
        ("Black", black.into()),
        ("Result", game.ending.outcome.to_string()),
    ]
}

/// The tags that say where a game starts, if that needs saying.
pub fn setup_tags(opening: &Opening, variant: Variant) -> Result<Vec<Tag>> {
    let mut tags =
        Vec::from_iter((variant == Variant::Chess960).then(|| ("Variant", "Chess960".into())));
    let start = opening.start(variant)?;
    if variant == Variant::Chess960 || start != Chess::new() || start.fullmoves().get() > 1 {
        tags.extend([("SetUp", "1".into()), ("FEN", fen_of(&start))]);
    }
    Ok(tags)
}

pub fn control_tags([white, black]: [String; 2]) -> Vec<Tag> {
    if white == black {
        vec![("TimeControl", white)]
    } else {
        vec![("WhiteTimeControl", white), ("BlackTimeControl", black)]
    }
}

struct Writer {
    text: String,
    position: Chess,
    notation: Notation,
    line_start: usize,
    has_moved: bool,
}

impl Writer {
    fn new(tags: &[Tag], opening: &Opening, variant: Variant, notation: Notation) -> Result<Self> {
        let text = write_tags(tags);
        let (position, line_start) = (opening.start(variant)?, text.len());
        Ok(Self { text, position, notation, line_start, has_moved: false })
    }

    fn play(&mut self, uci: UciMove) -> Result<()> {
        let legal = uci.to_move(&self.position).map_err(|_| anyhow!("{uci} is illegal"))?;
        let (number, white) = (self.position.fullmoves(), self.position.turn().is_white());
        let mut written = SanPlus::from_move_and_play_unchecked(&mut self.position, legal);
        if let (Notation::Long, San::Normal { file, rank, .. }) = (self.notation, &mut written.san)
        {
            (*file, *rank) = legal.from().map(Square::coords).unzip();
        }
        let is_numbered = !std::mem::replace(&mut self.has_moved, true) || white;
        let notation = self.notation;
        self.word(|text| {
            if is_numbered {
                // Writing to a `String` cannot fail.
                let _ = write!(text, "{number}{}", if white { ". " } else { "... " });
            }
            match notation {
                Notation::Uci => uci.append_to_string(text),
                _ => written.append_to_string(text),
            }
        });
        Ok(())
    }

    fn comment(&mut self, comment: &str) {
        let is_unsafe = |c: char| c == '{' || c == '}' || c.is_control();
        self.word(|text| {
            text.push('{');
            if comment.contains(is_unsafe) {
                text.push_str(&comment.replace(is_unsafe, "?"));
            } else {
                text.push_str(comment);
            }
            text.push('}');
        });
    }

    /// Puts what `write` writes on this line if it fits, and else on the next.
    fn word(&mut self, write: impl FnOnce(&mut String)) {
        let gap = self.text.len();
        if gap == self.line_start {
            return write(&mut self.text);
        }
        self.text.push(' ');
        write(&mut self.text);
        if self.text.len() - self.line_start > LINE_WIDTH {
            self.text.replace_range(gap..=gap, "\n");
            self.line_start = gap + 1;
        }
    }

    fn finish(mut self, result: &str) -> String {
        self.word(|text| text.push_str(result));
        self.text + "\n\n"
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::chess::{Ending, Reason};
    use crate::testing::game_ending;

    fn written(tags: &[Tag], notation: Notation, closing: &str) -> String {
        let mut game = game_ending(Ending::draw(Reason::MoveCap));
        game.opening = Opening {
            fen: Some("4k1n1/8/8/8/8/8/4P3/4K3 b - - 0 9".into()),
            moves: ["g8f6", "e2e4", "f6e4"].map(|uci| uci.parse().unwrap()).into(),
        };
        let comments = Some((|_: &mut String, _| (), closing));
        write_game(tags, &game, Variant::Standard, notation, comments).unwrap()
    }

    #[test]
    fn hostile_text_stays_inside_its_tag_and_comment() {
        let expected = r#"[White "a\"] \\"]

9... Nf6 {book} 10. e4 {book} Nxe4 {book, ??0-1} 1/2-1/2

"#;
        assert_eq!(written(&[("White", "a\"]\n\\".into())], Notation::San, "}\n0-1"), expected);
    }

    #[test]
    fn the_other_notations_name_both_squares() {
        assert!(
            written(&[], Notation::Long, "").contains("9... Ng8f6 {book} 10. e2e4 {book} Nf6xe4")
        );
        assert!(written(&[], Notation::Uci, "").contains("9... g8f6 {book} 10. e2e4 {book} f6e4"));
    }
}
