//! Who meets whom, and the `schedule` table, which lists games one by one as other runners do.

use std::collections::VecDeque;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

/// Who plays whom, where there are more than two engines.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Tournament {
    /// Every engine plays every other
    #[default]
    #[serde(alias = "roundrobin", alias = "round_robin")]
    #[value(alias = "roundrobin")]
    RoundRobin,
    /// The first engine plays all the others
    Gauntlet,
    /// Each engine in turn plays all those before it
    Pyramid,
    /// The loser of each tie is out
    Knockout,
    /// Every engine plays the baseline
    Baseline,
}

/// Whose order of games, colours and openings is followed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Style {
    #[default]
    Cutechess,
    Fastchess,
}

/// When the next opening is taken.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NextOpening {
    /// After `repeat` games, or when the players change.
    #[default]
    Repeat,
    Encounter,
    Round,
}

/// The `[match.schedule]` table, which orders games one by one as another runner does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "a table such as { encounter = 1 }")]
pub struct Schedule {
    pub style: Style,
    /// The games that two engines play in a row.
    pub encounter: NonZeroU64,
    pub repeat: NonZeroU64,
    pub next_opening: NextOpening,
    pub swap: bool,
    /// The other engine begins with White.
    pub reverse: bool,
    /// Statistics take a pairing's games two at a time.
    pub pairs: bool,
}

impl Default for Schedule {
    fn default() -> Self {
        const TWO: NonZeroU64 = NonZeroU64::new(2).expect("above zero");
        Self {
            style: Style::default(),
            encounter: TWO,
            repeat: TWO,
            next_opening: NextOpening::default(),
            swap: true,
            reverse: false,
            pairs: true,
        }
    }
}

impl Schedule {
    /// Whether two engines play each opening once with each colour, and no more.
    pub fn is_balanced(&self) -> bool {
        self.swap
            && match self.next_opening {
                NextOpening::Repeat => {
                    self.repeat.get() == 2 && self.encounter.get().is_multiple_of(2)
                }
                NextOpening::Encounter | NextOpening::Round => self.encounter.get() == 2,
            }
    }

    /// The rule for colours that its `style` stands for.
    pub fn colours(&self) -> Colours {
        match self.style {
            Style::Cutechess => Colours::ByLastMeeting,
            Style::Fastchess => Colours::ByGameNumber,
        }
    }

    /// The rule for round numbers that its `style` stands for.
    pub fn round_numbers(&self) -> RoundNumbers {
        match self.style {
            Style::Cutechess => RoundNumbers::ByRound,
            Style::Fastchess => RoundNumbers::ByEncounter,
        }
    }
}

/// What decides who has White in a listed game.
#[derive(Clone, Copy, Debug)]
pub enum Colours {
    /// Whether the game's number is odd or even.
    ByGameNumber,
    /// The colours that the same two engines had last.
    ByLastMeeting,
}

/// What a listed game's `Round` tag counts.
#[derive(Clone, Copy, Debug)]
pub enum RoundNumbers {
    /// The tournament's rounds, in which an engine meets one opponent.
    ByRound,
    /// Encounters, whoever plays them.
    ByEncounter,
}

impl Tournament {
    /// One turn of every encounter, round by round, each with the engine that has White first.
    /// For a knockout, every tie that could come about.
    pub(super) fn rounds(
        self,
        engines: usize,
        seeds: usize,
        style: Option<Style>,
    ) -> Vec<Vec<[usize; 2]>> {
        let seeds = seeds.clamp(1, engines - 1);
        let in_order = |firsts: usize, from: usize| {
            vec![
                (0..firsts).flat_map(|a| (from.max(a + 1)..engines).map(move |b| [a, b])).collect(),
            ]
        };
        match (self, style) {
            (Self::Pyramid, _) => (1..engines).map(|a| (0..a).map(|b| [a, b]).collect()).collect(),
            (Self::Baseline, _) => vec![(0..engines - 1).map(|a| [a, engines - 1]).collect()],
            (Self::Gauntlet, Some(Style::Fastchess)) => in_order(seeds, 0),
            (Self::Gauntlet, _) => in_order(seeds, seeds),
            (Self::RoundRobin, Some(Style::Cutechess)) => circle(engines),
            _ => in_order(engines, 0),
        }
    }
}

/// The circle method: the first engine stays in its seat and the others move round the table.
fn circle(engines: usize) -> Vec<Vec<[usize; 2]>> {
    let seats = engines.next_multiple_of(2);
    let mut moving: VecDeque<usize> = (1..seats).collect();
    let round = |_| {
        let at = |seat: usize| seat.checked_sub(1).map_or(0, |place| moving[place]);
        let boards = (0..seats / 2).map(|board| [at(board), at(seats - 1 - board)]);
        let boards = boards.filter(|players| !players.contains(&engines)).collect();
        moving.rotate_right(1);
        boards
    };
    (1..seats).map(round).collect()
}
