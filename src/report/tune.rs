//! A tune's result in words and tables.

use super::figures::gain;
use super::{Block, SettingsForms, Table, plots};
use crate::engine::EngineInfo;
use crate::experiment::{Objective, Turns};
use crate::privacy;
use crate::summary::TuneSummary;
use crate::text::counted;

pub fn finding(tune: &TuneSummary) -> String {
    let changes = privacy::settings(&tune.changes);
    match tune.adopt {
        _ if tune.ranking.is_empty() && tune.spsa.is_empty() => {
            "No configuration has been measured.".into()
        }
        None => format!(
            "The best settings so far: {}.",
            if changes.is_empty() { "the present ones" } else { &changes }
        ),
        Some(_) if changes.is_empty() && !tune.exhaustive => {
            "Keep the present settings: they were the best of those tried, which were not all."
                .into()
        }
        Some(_) if changes.is_empty() => "Keep the present settings: they were the best.".into(),
        Some(true) => format!("Use {changes}."),
        Some(false) if tune.winner_is_different => {
            format!("Keep the present settings: the winner ({changes}) computes something else.")
        }
        Some(false) => format!(
            "Keep the present settings: the winner ({changes}) did not prove better when tested afresh."
        ),
    }
}

pub fn blocks(tune: &TuneSummary, winner: Option<&EngineInfo>, is_page: bool) -> Vec<Block> {
    let by_speed = tune.objective == Objective::Speed;
    let size = |figure: f64| if by_speed { gain(figure) } else { format!("{figure:+.1}") };
    let interval = |[low, high]: [f64; 2]| format!("[{}, {}]", size(low), size(high));
    let staged = tune.ranking.iter().any(|row| row.stage > 1);
    let ranking = Table::of(
        &tune.ranking,
        &[
            ("Configuration", &|row| Some(privacy::settings(&row.settings))),
            ("Stage", &|row| staged.then(|| row.stage.to_string())),
            (if by_speed { "Runs" } else { "Games" }, &|row| Some(row.runs.to_string())),
            ("Nodes/second", &|row| row.paired_nps.map(|nps| nps.to_string())),
            (if by_speed { "Against the leader" } else { "Elo against untuned" }, &|row| {
                row.gain.map(size)
            }),
            ("95% interval", &|row| row.gain_ci.map(interval)),
        ],
    );
    let effects = Table::of(
        &tune.effects,
        &[
            ("Change", &|e| {
                let [to, from] = [&e.to, &e.from].map(|setting| privacy::setting(setting));
                Some(format!("{to} in place of {from}"))
            }),
            ("On", &|e| e.backend.clone()),
            (if by_speed { "Speed" } else { "Elo" }, &|e| Some(size(e.gain))),
            ("95% interval", &|e| e.gain_ci.map(interval)),
        ],
    );
    let spsa = Table::of(
        &tune.spsa,
        &[
            ("SPSA", &|row| Some(row.parameter.name.clone())),
            ("Range", &|row| Some(format!("{} to {}", row.parameter.min, row.parameter.max))),
            ("Start", &|row| Some(row.parameter.written(row.parameter.start))),
            ("End", &|row| Some(row.parameter.written(row.value))),
            ("Note", &|row| match (row.at_edge, row.has_effect) {
                _ if row.parameter.is_held() => Some("held".into()),
                (true, true) => Some("at the edge of its range".into()),
                (true, false) => Some("at the edge of its range; no measurable effect".into()),
                (false, false) => Some("no measurable effect".into()),
                (false, true) => None,
            }),
        ],
    );
    let effort = counted(tune.runs, if by_speed { "run" } else { "game" });
    let turns = match tune.turns {
        Some(turns @ (Turns::Slice | Turns::Position)) => format!(", in turns by {turns}"),
        _ => String::new(),
    };
    let caveat = format!(
        "The search took {effort}{turns}. Two configurations are compared over the rounds that both ran. Luck flatters the best, so quote only the fresh test of the winner."
    );
    let mut blocks = vec![Block::Heading("Tune".into()), Block::Paragraph(caveat)];
    let tables = [ranking, effects, spsa].map(Block::Table);
    blocks.extend(tables.into_iter().filter(|table| !table.is_empty()));
    blocks.push(plots::of_tune(tune));
    if !tune.rejected.is_empty() {
        let reasons = tune
            .rejected
            .iter()
            .map(|row| (privacy::settings(&row.settings), privacy::scrub(&row.reason)));
        blocks.extend([Block::Heading("Rejected".into()), Block::Facts(reasons.collect())]);
    }
    if let Some(winner) = winner
        && tune.adopt == Some(true)
        && !tune.changes.is_empty()
    {
        let forms =
            SettingsForms::of(winner, &privacy::arguments(&winner.args), privacy::option_value);
        let in_full = SettingsForms::of(winner, &winner.args, |_, value| value.to_owned());
        let is_shortened =
            (&forms.setoptions, &forms.command) != (&in_full.setoptions, &in_full.command);
        let (file, config) = forms.config.unzip();
        let rows = [
            ("UCI", Some(forms.setoptions)),
            (file.unwrap_or_default(), config),
            ("Command line", forms.command),
        ];
        let rows = if is_page { Block::to_copy(rows) } else { Block::facts(rows) };
        blocks.extend([Block::Heading("The winner's settings".into()), rows]);
        if is_shortened {
            let caveat = "These lines will not work as they are, since folders and secrets are left out. The run's best.txt has them in full.";
            blocks.push(Block::Paragraph(caveat.into()));
        }
    }
    blocks
}
