//! The `go` command.

use std::fmt;
use std::time::Duration;

use shakmaty::ByColor;

/// The limits of one search. It is displayed as the `go` command.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Go {
    pub ponder: bool,
    pub clocks: Option<Clocks>,
    pub movetime: Option<Duration>,
    pub nodes: Option<u64>,
    pub depth: Option<u32>,
}

/// Both sides' clocks, as `go` tells them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Clocks {
    pub left: ByColor<Duration>,
    pub increment: ByColor<Duration>,
    pub moves_to_go: Option<u32>,
}

impl Go {
    pub fn for_time(movetime: Duration) -> Self {
        Self { movetime: Some(movetime), ..Self::default() }
    }

    /// With the same clock for both sides.
    pub fn on_clock(left: Duration, increment: Duration) -> Self {
        let [left, increment] = [left, increment].map(|time| ByColor::new_with(|_| time));
        Self { clocks: Some(Clocks { left, increment, moves_to_go: None }), ..Self::default() }
    }
}

impl fmt::Display for Go {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Engines read a time of 0 as "no limit".
        let at_least_1ms = |time: Duration| time.as_millis().max(1);
        f.write_str(if self.ponder { "go ponder" } else { "go" })?;
        if let Some(Clocks { left, increment, moves_to_go }) = self.clocks {
            write!(f, " wtime {} btime {}", at_least_1ms(left.white), at_least_1ms(left.black))?;
            if increment != ByColor::default() {
                let ByColor { white, black } = increment.map(|time| time.as_millis());
                write!(f, " winc {white} binc {black}")?;
            }
            if let Some(moves) = moves_to_go {
                write!(f, " movestogo {moves}")?;
            }
        }
        if let Some(time) = self.movetime {
            write!(f, " movetime {}", at_least_1ms(time))?;
        }
        if let Some(nodes) = self.nodes {
            write!(f, " nodes {nodes}")?;
        }
        if let Some(depth) = self.depth {
            write!(f, " depth {depth}")?;
        }
        Ok(())
    }
}
