//! Adjudication by Syzygy tables. Only the WDL files are needed.

use anyhow::{Context, Result, ensure};
use shakmaty::{Chess, Position};
use shakmaty_syzygy::{Tablebase, Wdl};

use crate::chess::{Ending, Reason};
use crate::experiment::{SyzygyTable, TableResults};

/// Open Syzygy tables, and which of their verdicts end a game.
pub struct Tablebases {
    tables: Tablebase<Chess>,
    pub pieces: usize,
    fifty_move_rule: bool,
    results: TableResults,
}

impl Tablebases {
    pub fn open(settings: &SyzygyTable) -> Result<Self> {
        let mut tables = Tablebase::new();
        for path in &settings.paths {
            let folder = path.display();
            let found = tables.add_directory(path).with_context(|| {
                format!("cannot read the Syzygy folder {folder}; check `paths`")
            })?;
            ensure!(
                found > 0,
                "{folder} holds no Syzygy tables; name the folder with the .rtbw files"
            );
        }
        ensure!(
            tables.max_pieces() > 0,
            "`syzygy` has no `paths`; name the folders with the .rtbw files"
        );
        let pieces = settings.pieces.unwrap_or(usize::MAX).min(tables.max_pieces());
        Ok(Self {
            tables,
            pieces,
            fifty_move_rule: settings.fifty_move_rule != Some(false),
            results: settings.results.unwrap_or_default(),
        })
    }

    /// `None` also where a table is missing: the game then simply goes on.
    pub fn ending(&self, position: &Chess) -> Option<Ending> {
        if position.board().occupied().count() > self.pieces {
            return None;
        }
        // The tables assume a fresh fifty-move count. Later on, a win may have slipped away.
        let is_certain = !self.fifty_move_rule || position.halfmoves() == 0;
        let winner = match self.tables.probe_wdl_after_zeroing(position).ok()? {
            Wdl::Win | Wdl::Loss if !is_certain => return None,
            Wdl::Win => Some(position.turn()),
            Wdl::Loss => Some(!position.turn()),
            Wdl::CursedWin if !self.fifty_move_rule => Some(position.turn()),
            Wdl::BlessedLoss if !self.fifty_move_rule => Some(!position.turn()),
            _ => None,
        };
        match (winner, self.results) {
            (Some(_), TableResults::Draws) | (None, TableResults::Decisive) => None,
            (Some(side), _) => Some(Ending::win(side, Reason::Tablebase)),
            (None, _) => Some(Ending::draw(Reason::Tablebase)),
        }
    }
}
