//! What a game is played under, and by whom.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use regex::Regex;
use shakmaty::{Move, Position};

use super::tablebase::Tablebases;
use crate::book::polyglot::Polyglot;
use crate::chess::{
    Adjudication, Ending, History, Limits, PvCheck, Reason, Referee, Rulebook, Variant,
};
use crate::engine::{Launch, Needs, SetupError};
use crate::experiment::{Entrant, Manner, MatchPlan};
use crate::seed::Dice;
use crate::uci::Score;

pub struct Rules {
    pub seed: u64,
    pub variant: Variant,
    pub adjudication: Adjudication,
    pub rulebook: Rulebook,
    pub tablebases: Option<Tablebases>,
    pub time_margin: Option<Duration>,
    pub watchdog: Duration,
    pub check_pvs: Option<PvCheck>,
    pub notes: Option<Vec<Regex>>,
    pub pause: Duration,
}

impl Rules {
    pub fn new(plan: &MatchPlan, seed: u64) -> Result<Self> {
        let &MatchPlan {
            variant,
            adjudication,
            rulebook,
            time_margin,
            watchdog,
            check_pvs,
            pause,
            ..
        } = plan;
        let (tablebases, notes) =
            (plan.syzygy.as_ref().map(Tablebases::open).transpose()?, plan.notes.clone());
        Ok(Self {
            seed,
            variant,
            adjudication,
            rulebook,
            tablebases,
            time_margin,
            watchdog,
            check_pvs,
            notes,
            pause,
        })
    }

    pub fn tablebase_pieces(&self) -> Option<usize> {
        self.tablebases.as_ref().map(|tables| tables.pieces)
    }

    /// The ending, if any, after a move that an engine of this `manner` made with `score`.
    pub(super) fn judge(
        &self,
        game: &History,
        referee: &mut Referee,
        score: Option<Score>,
        manner: Manner,
    ) -> Option<Ending> {
        let by_tables = || self.tablebases.as_ref()?.ending(game.position());
        let announces_mate = manner.trust_mates && matches!(score, Some(Score::Mate(1..)));
        (game.ending().or_else(by_tables)).or_else(|| referee.observe(game, score)).or_else(|| {
            announces_mate.then(|| Ending::win(!game.position().turn(), Reason::TrustedMate))
        })
    }
}

/// An engine as it plays.
#[derive(Clone, Debug)]
pub struct Player {
    pub launch: Launch,
    pub limits: Limits,
    pub manner: Manner,
    /// Its own book, and the last move for which that is asked.
    pub book: Option<(Arc<Polyglot>, u32)>,
}

impl Player {
    pub fn new(launch: Launch, entrant: &Entrant) -> Result<Self> {
        let mut book = None;
        if let Some((path, moves)) = &entrant.book {
            let read = File::open(path).map_err(Into::into).and_then(Polyglot::read);
            book = Some((
                Arc::new(read.with_context(|| format!("cannot read the book {}", path.display()))?),
                *moves,
            ));
        }
        Ok(Self { launch, limits: entrant.limits, manner: entrant.manner, book })
    }

    /// With the options that its games need, on a card that the match dealt it.
    pub fn for_games(self, variant: Variant, card: Option<u32>) -> Result<Self, SetupError> {
        let needs = Needs { chess960: variant == Variant::Chess960, ponder: self.manner.ponder };
        Ok(Self { launch: self.launch.for_games(needs, card)?, ..self })
    }

    pub(super) fn book_move(&self, game: &History, dice: &mut Dice) -> Option<Move> {
        let (book, _) = self.book.as_ref().filter(|(_, moves)| game.plies() / 2 < *moves)?;
        book.pick(game, dice)
    }
}
