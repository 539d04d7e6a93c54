//! Whether the configurations compute the same, in words, a table and commands to paste.

use indexmap::{IndexMap, IndexSet};

use super::figures::percent;
use super::{Block, Table, plots};
use crate::journal::{Basis, Comparison, Likeness};
use crate::privacy;
use crate::summary::AgreementSummary;
use crate::text::{counted, joined, listed};

/// At most this many engines are described in full. The table has them all.
const MAX_DESCRIBED: usize = 3;

/// The verdicts as sentences. For a tune, they only name the candidates that were left out.
pub fn findings(agreement: &AgreementSummary, of_tune: bool) -> Vec<String> {
    let with = |verdict| agreement.engines.iter().filter(move |found| found.verdict == verdict);
    let different: Vec<&Comparison> = with(Some(Likeness::Different)).collect();
    if of_tune {
        let suspects = different.iter().filter(|found| found.is_suspect());
        let names = joined(suspects.map(|found| &found.name), "; ");
        let finding =
            format!("Left out for computing something else than the untuned engine: {names}.");
        return if names.is_empty() { Vec::new() } else { vec![finding] };
    }
    let mut findings = Vec::new();
    for found @ Comparison { name, against, .. } in different.iter().take(MAX_DESCRIBED) {
        findings.push(format!("{name} is different from {against}: {}.", found.difference()));
    }
    if different.len() > MAX_DESCRIBED {
        findings.push(format!("The table has {} more.", different.len() - MAX_DESCRIBED));
    }
    for (verdict, caveat) in [(Likeness::Same, ""), (Likeness::Close, ", but for rounding")] {
        let mut by_reference: IndexMap<&str, Vec<&Comparison>> = IndexMap::new();
        for found @ Comparison { name, against, positions, .. } in with(Some(verdict)) {
            if agreement.other_trees_in_bench.contains(name) {
                findings.push(format!(
                    "{name} and {against} agree in {positions} short searches, but search other trees in the bench."
                ));
            } else {
                by_reference.entry(against).or_default().push(found);
            }
        }
        for (against, alike) in by_reference {
            let names: Vec<String> =
                alike.iter().map(|found| found.name.clone()).chain([against.to_owned()]).collect();
            let what = if alike[0].basis == Basis::Tree {
                "search the same trees"
            } else {
                "compute the same outputs"
            };
            let fewest = alike.iter().map(|found| found.positions).min().unwrap_or_default();
            let positions = counted(fewest as u64, "position");
            findings.push(format!("{} {what} in {positions}{caveat}.", listed(&names)));
        }
    }
    for Comparison { name, against, .. } in with(None).take(MAX_DESCRIBED) {
        findings.push(format!("{name} could not be compared with {against}."));
    }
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
    let made_equal: IndexSet<_> =
        agreement.engines.iter().flat_map(|found| &found.made_equal).collect();
    if !made_equal.is_empty() {
        legend += &format!(" Made equal for this: {}.", joined(made_equal, ", "));
    }
    let mut facts = Vec::new();
    for found in &agreement.engines {
        if let (None, Some(problem)) = (found.verdict, &found.problem) {
            facts.push((found.name.clone(), privacy::scrub(problem)));
        }
    }
    // The position with the largest gap is shown for the engines that have the worst verdict.
    let worst_verdict = agreement.engines.iter().filter_map(|found| found.verdict).max();
    if worst_verdict > Some(Likeness::Same) {
        let shown = agreement.engines.iter().filter(|found| found.verdict == worst_verdict);
        for Comparison { name, worst, .. } in shown.take(MAX_DESCRIBED) {
            let Some(worst) = worst else { continue };
            let commands = worst.commands.join("\n");
            facts.push((format!("Worst of {name}"), format!("{}\n{commands}", worst.figure)));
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
