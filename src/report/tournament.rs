//! How a tournament ended: its tests, and a knockout's bracket.

use super::{Block, Table};
use crate::stats::SprtVerdict;
use crate::summary::{EndedBy, KnockoutSummary, SprtSummary, Summary, TieSummary};

/// The winner of a knockout, and the verdicts of any tests.
pub fn findings(summary: &Summary) -> Vec<String> {
    let mut findings = Vec::new();
    if let Some(winner) = summary.knockout.as_ref().and_then(|knockout| knockout.winner.as_ref()) {
        findings.push(format!("{winner} wins the knockout."));
    }
    let Some(games) = &summary.games else { return findings };
    let tests: Vec<&SprtSummary> =
        summary.pairings.iter().filter_map(|pairing| pairing.sprt.as_ref()).collect();
    if let (Some(sprt), Some(first)) =
        (&games.field_sprt, summary.run.as_ref().and_then(|run| run.engines.first()))
    {
        let outcome = match sprt.verdict {
            SprtVerdict::H1 => "passes",
            SprtVerdict::H0 => "fails",
            SprtVerdict::Undecided => "has not decided",
        };
        findings.push(format!("Against all the others together, {} {outcome} the SPRT [{}, {}], with an LLR of {:.2}.", first.name, sprt.test.elo0, sprt.test.elo1, sprt.llr));
    } else if let Some(SprtSummary { test, .. }) = tests.first() {
        let count = |verdict| tests.iter().filter(|sprt| sprt.verdict == verdict).count();
        let ended = if games.ended_by == Some(EndedBy::FirstVerdict) {
            " The first verdict ended all play."
        } else {
            ""
        };
        findings.push(format!(
            "The pairings' SPRTs [{}, {}]: {} passed, {} failed, {} undecided.{ended}",
            test.elo0,
            test.elo1,
            count(SprtVerdict::H1),
            count(SprtVerdict::H0),
            count(SprtVerdict::Undecided)
        ));
    }
    findings
}

pub fn bracket(knockout: &KnockoutSummary) -> Vec<Block> {
    let rounds = knockout.rounds.iter().zip(1..);
    let ties: Vec<(u32, &TieSummary)> =
        rounds.flat_map(|(ties, round)| ties.iter().map(move |tie| (round, tie))).collect();
    let score = |tie: &TieSummary| match tie.points {
        _ if tie.engines.len() == 1 => "bye".into(),
        [a, b] if a == b && tie.winner.is_some() => format!("{a} - {b}, by seeding"),
        [a, b] => format!("{a} - {b}"),
    };
    let table = Table::of(
        &ties,
        &[
            ("Round", &|(round, _)| Some(round.to_string())),
            ("Tie", &|(_, tie)| Some(tie.engines.join(" - "))),
            ("Score", &|(_, tie)| Some(score(tie))),
            ("Winner", &|(_, tie)| tie.winner.clone()),
        ],
    );
    vec![Block::Heading("Bracket".into()), Block::Table(Table { names_at: 1, ..table })]
}
