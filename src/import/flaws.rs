//! What was wrong with the games of the files that a report was given, and where.

use std::collections::BTreeMap;

use crate::text::counted;

/// Why a game was left out, or was used only in part.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    /// Its result is `*`.
    Unfinished,
    WithoutResult,
    WithoutTwoPlayers,
    CutShort,
    UnknownComments,
}

/// The first line of a game.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub file: &'a str,
    pub line: u64,
}

/// For each flaw, how many games have it, and where the first of them is.
#[derive(Default)]
pub struct Flaws(BTreeMap<Flaw, (u64, String)>);

impl Flaws {
    pub fn note(&mut self, flaw: Flaw, Place { file, line }: Place) {
        self.0.entry(flaw).or_insert_with(|| (0, format!("{file}, line {line}"))).0 += 1;
    }

    pub fn left_out(&self) -> u64 {
        [Flaw::Unfinished, Flaw::WithoutResult, Flaw::WithoutTwoPlayers]
            .iter()
            .filter_map(|flaw| self.0.get(flaw))
            .map(|(games, _)| games)
            .sum()
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.0.iter().map(|(flaw, (games, place))| {
            let place = format!("{} {place}", if *games == 1 { "in" } else { "the first in" });
            let games = counted(*games, "game");
            match flaw {
                Flaw::Unfinished => format!("Left out: {games} unfinished."),
                Flaw::WithoutResult => format!("Left out: {games} without a result ({place})."),
                Flaw::WithoutTwoPlayers => {
                    format!("Left out: {games} without two different players ({place}).")
                }
                Flaw::CutShort => format!("Rated by the tags alone: {games} cut short ({place})."),
                Flaw::UnknownComments => format!(
                    "No depth, time or nodes could be read from {games} with comments in an \
                     unknown style ({place})."
                ),
            }
        })
    }
}
