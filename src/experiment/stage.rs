//! The stages that a run may have.

/// One part of a run, and one table of the experiment file.
///
/// Code that has something to do for every stage matches on this without a wildcard, so that the
/// compiler lists what a new stage has to touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The search for the best settings. The bench and the games then confirm its winner.
    Tune,
    /// Whether the engines compute the same. In a tune it comes after the search, for the winner.
    Agreement,
    /// The Elo that speed is worth. It measures nothing itself: `Games` plays its time-odds match.
    Worth,
    /// The comparison of speeds.
    Bench,
    /// The positions of a test suite.
    Solve,
    /// The match or tournament. Its table is `[match]`.
    Games,
}

impl Stage {
    /// In the order in which they run and are reported.
    pub const ALL: [Self; 6] =
        [Self::Tune, Self::Agreement, Self::Worth, Self::Bench, Self::Solve, Self::Games];

    /// Whether its result is worked out from the results of other stages.
    pub fn draws_on_others(self) -> bool {
        match self {
            Self::Tune | Self::Worth => true,
            Self::Agreement | Self::Bench | Self::Solve | Self::Games => false,
        }
    }
}
