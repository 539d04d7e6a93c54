//! Writing a game down as it is played. All of it happens between moves, when no clock runs.

use std::time::{Duration, Instant};

use shakmaty::uci::UciMove;

use super::Rules;
use crate::chess::{
    Ending, GameRecord, Latency, LiveGame, Notes, Opening, PlayedMove, PvChecker, Remark,
};
use crate::engine::{Engine, Reply};
use crate::uci::Info;

/// An engine with a flaw in every line would otherwise swell the journal a hundredfold.
const MAX_REMARKS: usize = 64;
const MAX_KEPT_LINE_BYTES: usize = 2048;

/// Collects the moves and figures of one game while it is played.
pub struct GameRecorder<'a> {
    rules: &'a Rules,
    started: jiff::Timestamp,
    moves: Vec<PlayedMove>,
    notes: Vec<Notes>,
    remarks: Vec<Remark>,
    checker: Option<PvChecker>,
    latency: Latency,
    last_arrival: Option<Instant>,
}

fn printable(line: &[u8]) -> String {
    String::from_utf8_lossy(&line[..line.len().min(MAX_KEPT_LINE_BYTES)])
        .replace(char::is_control, " ")
}

impl<'a> GameRecorder<'a> {
    pub fn new(rules: &'a Rules) -> Self {
        let (moves, notes, remarks, latency, last_arrival) = Default::default();
        let (started, checker) = (jiff::Timestamp::now(), rules.check_pvs.map(PvChecker::new));
        Self { rules, started, moves, notes, remarks, checker, latency, last_arrival }
    }

    pub fn last_move(&self) -> Option<UciMove> {
        self.moves.last().map(|last| last.uci)
    }

    /// Checks the search that `engine` has just made in `game`.
    pub fn check(&mut self, game: &LiveGame, engine: &Engine, reply: &Reply) {
        let Some(checker) = &mut self.checker else { return };
        checker.check(game, engine.search_lines(), &reply.best.played, |flaw, word, line| {
            if self.remarks.len() < MAX_REMARKS {
                let (word, line) = (printable(word), printable(line));
                self.remarks.push(Remark { after: self.moves.len(), flaw, word, line });
            }
        });
    }

    pub fn book_move(&mut self, uci: UciMove) {
        self.annotate(Notes { is_from_book: true, ..Notes::default() });
        self.push(uci, Duration::ZERO, Info::default());
    }

    pub fn searched_move(
        &mut self,
        uci: UciMove,
        engine: &Engine,
        reply: &Reply,
        info: Info,
        ponders: bool,
    ) {
        if let Some(arrival) = self.last_arrival.replace(reply.arrived)
            && !ponders
        {
            self.latency.record(reply.started.saturating_duration_since(arrival));
        }
        if let Some(patterns) = &self.rules.notes {
            let lines = || engine.search_lines().rev().map(String::from_utf8_lossy);
            let Info { score, is_bound, .. } = engine.info();
            let scored = lines().find(|line| {
                Info::parse(line)
                    .is_some_and(|said| (said.score, said.is_bound) == (score, is_bound))
            });
            let words = scored.iter().flat_map(|line| line.split_whitespace());
            let moves = words.skip_while(|&word| word != "pv").skip(1);
            let moves = moves.take_while(|word| word.parse::<UciMove>().is_ok());
            let matches =
                patterns.iter().filter_map(|pattern| lines().find(|line| pattern.is_match(line)));
            self.annotate(Notes {
                is_from_book: false,
                time_ms: info.time.unwrap_or_default().as_millis() as u64,
                hashfull: info.hashfull.unwrap_or(0),
                tbhits: info.tbhits.unwrap_or(0),
                pv: printable(moves.collect::<Vec<_>>().join(" ").as_bytes()),
                lines: matches.map(|line| printable(line.as_bytes())).collect(),
            });
        }
        self.push(uci, Duration::from_micros(reply.elapsed().as_micros() as u64), info);
    }

    fn annotate(&mut self, notes: Notes) {
        self.notes.resize_with(self.moves.len(), Notes::default);
        self.notes.push(notes);
    }

    fn push(&mut self, uci: UciMove, time: Duration, info: Info) {
        let Info { score, depth, seldepth, nodes, nps, .. } = info;
        self.moves.push(PlayedMove { uci, time, score, depth, seldepth, nodes, nps });
    }

    pub fn finish(self, opening: Opening, ending: Ending) -> GameRecord {
        let Self { started, moves, notes, remarks, latency, .. } = self;
        GameRecord { started, opening, moves, ending, latency, notes, remarks, origin: None }
    }
}
