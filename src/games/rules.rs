//! The rules and the players of a game, as the game loop needs them.

use std::fs::File;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use regex::Regex;
use shakmaty::{Move, Position};

use super::tablebase::Tablebases;
use crate::book::polyglot::Polyglot;
use crate::chess::{
    Adjudication, Ending, Limits, LiveGame, PvCheck, Reason, Referee, Rulebook, Variant,
};
use crate::engine::{Launch, Needs, SetupError};
use crate::experiment::{GameOptions, GamesPlan, Participant};
use crate::seed::SeededRng;
use crate::uci::Score;

/// All that the game loop needs of a match's plan, with any tablebases opened.
pub struct Rules {
    pub seed: u64,
    pub variant: Variant,
    pub adjudication: Adjudication,
    pub rulebook: Rulebook,
    pub tablebases: Option<Tablebases>,
    pub time_margin: Option<Duration>,
    pub movetime_grace: Duration,
    pub watchdog: Duration,
    pub stall_after: Option<Duration>,
    pub check_pvs: Option<PvCheck>,
    pub notes: Option<Vec<Regex>>,
    pub pause: Duration,
}

impl Rules {
    pub fn new(plan: &GamesPlan, seed: u64) -> Result<Self> {
        Ok(Self {
            seed,
            variant: plan.variant,
            adjudication: plan.adjudication,
            rulebook: plan.rulebook,
            tablebases: plan.syzygy.as_ref().map(Tablebases::open).transpose()?,
            time_margin: plan.time_margin,
            movetime_grace: plan.rules.movetime_grace.0,
            watchdog: plan.watchdog,
            stall_after: plan.rules.breakdowns.map(|rules| rules.stall_after.0.min(plan.watchdog)),
            check_pvs: plan.check_pvs,
            notes: plan.notes.clone(),
            pause: plan.pause,
        })
    }

    pub fn tablebase_pieces(&self) -> Option<usize> {
        self.tablebases.as_ref().map(|tables| tables.pieces)
    }

    /// The ending, if any, after a move that an engine of this `game_options` made with `score`.
    pub(super) fn judge(
        &self,
        game: &LiveGame,
        referee: &mut Referee,
        score: Option<Score>,
        game_options: GameOptions,
    ) -> Option<Ending> {
        let by_tables = || self.tablebases.as_ref()?.ending(game.position());
        let announces_mate = game_options.trust_mates && matches!(score, Some(Score::Mate(1..)));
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
    pub game_options: GameOptions,
    /// Its own book, and the number of the last move that may come from it.
    pub book: Option<(Arc<Polyglot>, u32)>,
}

impl Player {
    pub fn new(launch: Launch, participant: &Participant) -> Result<Self> {
        let &Participant { limits, game_options, .. } = participant;
        let mut book = None;
        if let Some((path, moves)) = &participant.book {
            let read = File::open(path).map_err(Into::into).and_then(Polyglot::read);
            let read = read.with_context(|| format!("cannot read the book {}", path.display()))?;
            book = Some((Arc::new(read), *moves));
        }
        Ok(Self { launch, limits, game_options, book })
    }

    /// With the options that its games need, on a card that the match dealt it.
    pub fn for_games(self, variant: Variant, card: Option<u32>) -> Result<Self, SetupError> {
        let needs =
            Needs { chess960: variant == Variant::Chess960, ponder: self.game_options.ponder };
        Ok(Self { launch: self.launch.for_games(needs, card)?, ..self })
    }

    pub(super) fn book_move(&self, game: &LiveGame, rng: &mut SeededRng) -> Option<Move> {
        let (book, _) = self.book.as_ref().filter(|(_, moves)| game.plies() / 2 < *moves)?;
        book.pick(game, rng)
    }
}
