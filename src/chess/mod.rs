//! A game of chess between engines: its clocks, its rules and its record. Nothing here is async.

mod adjudication;
mod clock;
mod ending;
mod live_game;
mod opening;
pub mod pgn;
mod pv_check;
mod record;
mod rulebook;

pub use adjudication::{Adjudication, DrawRule, Referee, ResignRule};
pub use clock::{Clock, Limits, TimeControl, parse_seconds};
pub use ending::{Ending, Outcome, Reason};
pub use live_game::LiveGame;
pub use opening::{Opening, Variant, fen_of};
pub use pv_check::{Flaw, PvCheck, PvChecker, Remark};
pub use record::{GameRecord, Latency, Notes, Origin, PlayedMove};
pub use rulebook::{ForfeitDraws, Rulebook};
