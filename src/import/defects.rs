//! What was wrong with the games of the files that a report was given, and where.

use std::collections::BTreeMap;

use crate::text::counted;

/// Why a game was left out, or was used only in part.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Defect {
    /// Its result is `*`.
    Unfinished,
    WithoutResult,
    WithoutTwoPlayers,
    /// From here on, the game is still rated.
    CutShort,
    UnknownComments,
}

/// The first line of a game.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub file: &'a str,
    pub line: u64,
}

/// For each defect, how many games have it, and where the first of them is.
#[derive(Default)]
pub struct Defects(BTreeMap<Defect, (u64, String)>);

impl Defects {
    pub fn note(&mut self, defect: Defect, Place { file, line }: Place) {
        self.0.entry(defect).or_insert_with(|| (0, format!("{file}, line {line}"))).0 += 1;
    }

    pub fn left_out(&self) -> u64 {
        self.0.range(..Defect::CutShort).map(|(_, (games, _))| games).sum()
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(defect, (games, place))| {
            let place = format!("{} {place}", if *games == 1 { "in" } else { "the first in" });
            let games = counted(*games, "game");
            match defect {
                Defect::Unfinished => format!("Left out: {games} unfinished."),
                Defect::WithoutResult => format!("Left out: {games} without a result ({place})."),
                Defect::WithoutTwoPlayers => {
                    format!("Left out: {games} without two different players ({place}).")
                }
                Defect::CutShort => {
                    format!("Rated by the tags alone: {games} cut short ({place}).")
                }
                Defect::UnknownComments => format!(
                    "No depth, time or nodes could be read from {games} with comments in an \
                     unknown style ({place})."
                ),
            }
        })
    }
}
