//! Whether the configurations compute the same, in words, a table and commands to paste.

use indexmap::{IndexMap, IndexSet};

use super::figures::percent;
use super::{Block, Table, plots};
use crate::journal::{Basis, Comparison, Likeness};
use crate::privacy;
use crate::summary::AgreementSummary;
use crate::text::listed;

/// Of many that are `different`, only so many are told of at length.
const TOLD: usize = 3;

/// `of_tune` leaves out the candidates, of which the tune's own section tells.
pub fn findings(agreement: &AgreementSummary, of_tune: bool) -> Vec<String> {
    let with = |verdict| agreement.engines.iter().filter(move |found| found.verdict == verdict);
    let different: Vec<&Comparison> = with(Some(Likeness::Different)).collect();
    if of_tune {
        let out: Vec<String> = different
            .iter()
            .filter(|found| found.is_suspect())
            .map(|found| found.name.clone())
            .collect();
        return Vec::from_iter((!out.is_empty()).then(|| {
            format!(
                "Left out for computing something else than the untuned engine: {}.",
                out.join("; ")
            )
        }));
    }
    let mut findings: Vec<String> = different
        .iter()
        .take(TOLD)
        .map(|found| {
            format!("{} is different from {}: {}.", found.name, found.against, found.difference())
        })
        .collect();
    if different.len() > TOLD {
        findings.push(format!("The table has {} more.", different.len() - TOLD));
    }
    for (verdict, caveat) in [(Likeness::Same, ""), (Likeness::Close, ", but for rounding")] {
        let mut by_reference: IndexMap<&str, Vec<&Comparison>> = IndexMap::new();
        for found in with(Some(verdict)) {
            by_reference.entry(&found.against).or_default().push(found);
        }
        for (against, alike) in by_reference {
            let names: Vec<String> =
                alike.iter().map(|found| found.name.clone()).chain([against.to_owned()]).collect();
            let what = if alike[0].basis == Basis::Tree {
                "search the same trees"
            } else {
                "compute the same outputs"
            };
            findings.push(format!("{} {what}{caveat}.", listed(&names)));
        }
    }
    findings.extend(
        with(None)
            .take(TOLD)
            .map(|found| format!("{} could not be compared with {}.", found.name, found.against)),
    );
    findings
}

pub fn blocks(agreement: &AgreementSummary) -> Vec<Block> {
    let has_references = agreement.engines.iter().any(|found| found.against != agreement.reference);
    let gap = |gap: Option<f64>| gap.map(|gap| format!("{gap:.4}"));
    let table = Table::of(
        &agreement.engines,
        &[
            ("Engine", &|found| Some(found.name.clone())),
            ("Against", &|found| has_references.then(|| found.against.clone())),
            ("Verdict", &|found| Some(found.verdict.map_or("not compared", Likeness::word).into())),
            ("Positions", &|found| Some(found.positions.to_string())),
            ("Differing", &|found| (found.differing > 0).then(|| found.differing.to_string())),
            ("In batches", &|found| (found.batched > 0).then(|| found.batched.to_string())),
            ("Value", &|found| gap(found.value_max)),
            ("Policy", &|found| found.policy_max.map(percent)),
            ("Draw", &|found| gap(found.draw_max)),
            ("Moves left", &|found| found.moves_left_max.map(|plies| format!("{plies:.1}"))),
            ("NaN", &|found| (found.not_numbers > 0).then(|| found.not_numbers.to_string())),
        ],
    );
    let mut legend = format!("Against {}.", agreement.reference);
    for (basis, text) in [
        (Basis::Network, " The figures are the largest gaps in the network's outputs."),
        (Basis::Tree, " Node counts and best moves are compared at a fixed depth, on one thread."),
    ] {
        if agreement.engines.iter().any(|found| found.basis == basis) {
            legend += text;
        }
    }
    let made_equal: IndexSet<&str> =
        agreement.engines.iter().flat_map(|found| &found.made_equal).map(String::as_str).collect();
    if !made_equal.is_empty() {
        legend += &format!(" Made equal for this: {}.", Vec::from_iter(made_equal).join(", "));
    }
    let mut facts = Vec::new();
    for found in &agreement.engines {
        if let (None, Some(problem)) = (found.verdict, &found.problem) {
            facts.push((found.name.clone(), privacy::scrub(problem)));
        }
    }
    // The worst of those that are only close is shown if nothing is worse.
    let worst_verdict = agreement
        .engines
        .iter()
        .filter_map(|found| found.verdict)
        .max()
        .filter(|&verdict| verdict > Likeness::Same);
    for found in agreement
        .engines
        .iter()
        .filter(|found| found.verdict.is_some() && found.verdict == worst_verdict)
        .take(TOLD)
    {
        if let Some(worst) = &found.worst {
            facts.push((
                format!("Worst of {}", found.name),
                format!("{}\n{}", worst.figure, worst.commands.join("\n")),
            ));
        }
    }
    vec![
        Block::Heading("Agreement".into()),
        Block::Paragraph(legend),
        Block::Table(table),
        Block::Facts(facts),
        plots::of_agreement(agreement),
    ]
}
