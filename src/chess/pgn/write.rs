//! Games and openings as PGN. Text from users and engines cannot leave its tag or comment.

use std::fmt::Write;

use shakmaty::san::SanPlus;
use shakmaty::uci::UciMove;
use shakmaty::{Chess, Position};

use crate::chess::{GameRecord, Opening, PlayedMove, Variant, fen_of};

const LINE_WIDTH: usize = 79;

/// `roster` holds the first six of the standard's seven tags, and `extra` any others.
pub fn write_game(
    roster: &[(&str, &str)],
    extra: &[(&str, &str)],
    game: &GameRecord,
    variant: Variant,
) -> Result<String, String> {
    let result = game.ending.outcome.to_string();
    let plies = game.opening.moves.len() + game.moves.len();
    let mut pgn = Writer::new(&game.opening, variant)?;
    pgn.tags(roster);
    pgn.tags(&[("Result", &result)]);
    pgn.setup(&game.opening, variant);
    pgn.tags(extra);
    pgn.tags(&[
        ("PlyCount", &plies.to_string()),
        ("Termination", game.ending.reason.termination()),
    ]);
    pgn.end_tags();

    let ending = game.ending.to_string().replace(|c: char| "{}".contains(c) || c.is_control(), "?");
    let book = game.opening.moves.iter().map(|&uci| (uci, None));
    let played = game.moves.iter().map(|played| (played.uci, Some(played)));
    let mut comment = String::new();
    for (ply, (uci, played)) in (1..).zip(book.chain(played)) {
        pgn.play(uci)?;
        comment.clear();
        comment.push('{');
        describe(&mut comment, played);
        if ply == plies {
            comment.extend([", ", &ending]);
        }
        comment.push('}');
        pgn.word(&comment);
    }
    if plies == 0 {
        pgn.word(&format!("{{{ending}}}"));
    }
    Ok(pgn.finish(&result))
}

pub fn write_opening(opening: &Opening, variant: Variant) -> Result<String, String> {
    let mut pgn = Writer::new(opening, variant)?;
    pgn.tags(&[("Result", "*")]);
    pgn.setup(opening, variant);
    pgn.end_tags();
    opening.moves.iter().try_for_each(|&uci| pgn.play(uci))?;
    Ok(pgn.finish("*"))
}

/// `+0.31/14 0.250s, n=45519, sd=17, nps=151730`, the form that fastchess made common.
fn describe(comment: &mut String, played: Option<&PlayedMove>) {
    let Some(played) = played else { return comment.push_str("book") };
    // Writing to a `String` cannot fail.
    if let Some(score) = played.score {
        let _ = write!(comment, "{score}/{} ", played.depth.unwrap_or(0));
    }
    let _ = write!(comment, "{}.{:03}s", played.time.as_secs(), played.time.subsec_millis());
    let seldepth = played.seldepth.map(u64::from);
    for (key, figure) in [("n", played.nodes), ("sd", seldepth), ("nps", played.nps)] {
        if let Some(figure) = figure {
            let _ = write!(comment, ", {key}={figure}");
        }
    }
}

struct Writer {
    text: String,
    position: Chess,
    column: usize,
    has_moved: bool,
}

impl Writer {
    fn new(opening: &Opening, variant: Variant) -> Result<Self, String> {
        Ok(Self {
            text: String::new(),
            position: opening.start(variant)?,
            column: 0,
            has_moved: false,
        })
    }

    fn tags(&mut self, tags: &[(&str, &str)]) {
        for (name, value) in tags {
            let value =
                value.replace('\\', r"\\").replace('"', "\\\"").replace(char::is_control, " ");
            self.text.extend(["[", name, " \"", &value, "\"]\n"]);
        }
    }

    fn setup(&mut self, opening: &Opening, variant: Variant) {
        if variant == Variant::Chess960 {
            self.tags(&[("Variant", "Chess960")]);
        }
        if opening.fen.is_some() || variant == Variant::Chess960 {
            self.tags(&[("SetUp", "1"), ("FEN", &fen_of(&self.position))]);
        }
    }

    fn end_tags(&mut self) {
        self.text.push('\n');
    }

    fn play(&mut self, uci: UciMove) -> Result<(), String> {
        let legal = uci.to_move(&self.position).map_err(|_| format!("{uci} is illegal"))?;
        let (number, white) = (self.position.fullmoves(), self.position.turn().is_white());
        let san = SanPlus::from_move_and_play_unchecked(&mut self.position, legal);
        self.word(&match (white, self.has_moved) {
            (true, _) => format!("{number}. {san}"),
            (false, false) => format!("{number}... {san}"),
            (false, true) => san.to_string(),
        });
        self.has_moved = true;
        Ok(())
    }

    fn word(&mut self, word: &str) {
        if self.column > 0 {
            let fits = self.column + 1 + word.len() <= LINE_WIDTH;
            self.text.push(if fits { ' ' } else { '\n' });
            self.column = if fits { self.column + 1 } else { 0 };
        }
        self.text.push_str(word);
        self.column += word.len();
    }

    fn finish(mut self, result: &str) -> String {
        self.word(result);
        self.text + "\n\n"
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use shakmaty::Color;

    use super::*;
    use crate::chess::{Ending, Latency, Reason};
    use crate::uci::Score;

    #[test]
    fn hostile_text_stays_inside_its_tag_and_comment() {
        let game = GameRecord {
            started: jiff::Timestamp::UNIX_EPOCH,
            opening: Opening {
                fen: Some("4k3/4p3/8/8/8/8/4P3/4K3 b - - 0 9".into()),
                moves: vec!["e7e5".parse().unwrap()],
            },
            moves: vec![PlayedMove {
                uci: "e2e4".parse().unwrap(),
                time: Duration::from_millis(250),
                score: Some(Score::Cp(31)),
                depth: Some(14),
                seldepth: None,
                nodes: Some(45519),
                nps: Some(151730),
            }],
            ending: Ending {
                detail: Some("}\n0-1".into()),
                ..Ending::win(Color::White, Reason::IllegalMove)
            },
            latency: Latency::default(),
        };
        let pgn = write_game(&[("White", "a\"]\n\\")], &[], &game, Variant::Standard).unwrap();
        let expected = r#"[White "a\"] \\"]
[Result "1-0"]
[SetUp "1"]
[FEN "4k3/4p3/8/8/8/8/4P3/4K3 b - - 0 9"]
[PlyCount "2"]
[Termination "illegal move"]

9... e5 {book} 10. e4
{+0.31/14 0.250s, n=45519, nps=151730, Black makes an illegal move: ??0-1} 1-0

"#;
        assert_eq!(pgn, expected);
    }
}
