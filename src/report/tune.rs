//! A tune's result in words and tables, and its settings in the forms that people need next.

use std::path::Path;

use anyhow::Result;

use super::figures::{gain, percent, with_error};
use super::{Block, Table, plots};
use crate::engine::{Facts, Kind, lc0};
use crate::experiment::{Draft, Experiment, Objective};
use crate::folder::replace_file;
use crate::privacy;
use crate::summary::{Fold, Summary, TuneSummary, WorthSummary};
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
        Some(_) if changes.is_empty() => "Keep the present settings: they were the best.".into(),
        Some(true) => format!("Use {changes}."),
        Some(false) => format!(
            "Keep the present settings: the winner ({changes}) did not prove better when tested afresh."
        ),
    }
}

pub fn blocks(tune: &TuneSummary, winner: Option<&Facts>) -> Vec<Block> {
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
            ("Nodes/second", &|row| row.nps.map(|nps| nps.to_string())),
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
                Some(format!(
                    "{} in place of {}",
                    privacy::setting(&e.to),
                    privacy::setting(&e.from)
                ))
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
        ],
    );
    let effort = counted(tune.runs, if by_speed { "run" } else { "game" });
    let caveat = format!(
        "The search took {effort}. Two configurations are compared over the rounds that both ran. Luck flatters the best, so quote only the fresh test of the winner."
    );
    let mut blocks = vec![Block::Heading("Tune".into()), Block::Paragraph(caveat)];
    blocks.extend(
        [ranking, effects, spsa]
            .into_iter()
            .filter(|table| !table.rows.is_empty())
            .map(Block::Table),
    );
    blocks.push(plots::of_tune(tune));
    if !tune.rejected.is_empty() {
        let reasons = tune
            .rejected
            .iter()
            .map(|row| (privacy::settings(&row.settings), privacy::scrub(&row.reason)));
        blocks.extend([Block::Heading("Rejected".into()), Block::Facts(reasons.collect())]);
    }
    if let Some(winner) = winner.filter(|_| tune.adopt == Some(true) && !tune.changes.is_empty()) {
        let forms = Forms::of(winner, &privacy::arguments(&winner.args), privacy::option_value);
        let rows = [
            ("UCI", Some(forms.setoptions)),
            ("lc0.config", forms.config),
            ("Command line", forms.command),
        ];
        blocks.extend([Block::Heading("The winner's settings".into()), Block::facts(rows)]);
    }
    blocks
}

/// An engine's options as UCI commands and, for Lc0, as its own flags.
struct Forms {
    setoptions: String,
    config: Option<String>,
    command: Option<String>,
}

impl Forms {
    fn of(facts: &Facts, args: &[String], shown: impl Fn(&str, &str) -> String) -> Self {
        let options = || facts.options.iter().map(|(name, value)| (name, shown(name, value)));
        let flags: Vec<String> = options()
            .filter_map(|(name, value)| {
                Some(format!("--{}={value}", lc0::flag_in(&facts.version, name)?))
            })
            .collect();
        let quoted = |flag: &String| match flag {
            _ if flag.chars().all(|c| c.is_ascii_alphanumeric() || "-_=./".contains(c)) => {
                flag.clone()
            }
            // Both Unix shells and Windows take these quotes, but a shell expands within them.
            _ if !flag.contains(['"', '$', '`', '!', '%']) && !flag.ends_with('\\') => {
                format!("\"{flag}\"")
            }
            _ => format!("'{}'", flag.replace('\'', r"'\''")),
        };
        let is_lc0 = facts.kind == Kind::Lc0;
        Self {
            setoptions: options()
                .map(|(name, value)| format!("setoption name {name} value {value}"))
                .collect::<Vec<_>>()
                .join("\n"),
            // Of two flags the later wins, as an option wins over an argument.
            config: is_lc0.then(|| {
                args.iter()
                    .filter(|arg| arg.starts_with("--") && arg.contains('='))
                    .chain(&flags)
                    .cloned()
                    .collect::<Vec<_>>()
                    .join("\n")
            }),
            command: is_lc0.then(|| {
                format!(
                    "lc0 {}",
                    args.iter().chain(&flags).map(quoted).collect::<Vec<_>>().join(" ")
                )
            }),
        }
    }
}

/// `best.toml`, `best.txt` and, for Lc0, `lc0.config`, once a tune has its winner.
pub fn write_files(fold: &Fold, summary: &Summary, folder: &Path) -> Result<()> {
    let (Some(tuning), Some(tune), Some(winner)) = (&fold.tuning, &summary.tune, fold.winner())
    else {
        return Ok(());
    };
    let Experiment { resolved, .. } = &fold.experiment;
    let engine = tuning.plan.finalists(tuning.best());
    let best =
        Draft { title: None, seed: None, baseline: None, tune: None, engine, ..resolved.clone() };
    let header = format!(
        "# {}\n# The first engine has the winning settings, and the second is the untuned one.\n",
        finding(tune)
    );
    replace_file(folder, "best.toml", &(header + &best.to_toml()?))?;

    let Forms { setoptions, config, command } =
        Forms::of(winner, &winner.args, |_, value| value.to_owned());
    let verdict = format!("# {}\n", finding(tune));
    replace_file(
        folder,
        "best.txt",
        &(verdict.clone()
            + &command.map(|line| line + "\n\n").unwrap_or_default()
            + &setoptions
            + "\n"),
    )?;
    config.map_or(Ok(()), |text| replace_file(folder, "lc0.config", &(verdict + &text + "\n")))
}

pub fn worth_finding(worth: &WorthSummary) -> String {
    format!(
        "A doubling of speed is worth {} Elo here.",
        with_error(Some(worth.elo_per_doubling), worth.elo_per_doubling_err95)
    )
}

pub fn worth_blocks(worth: &WorthSummary) -> Vec<Block> {
    let table = Table::of(
        &worth.forecasts,
        &[
            ("Engine", &|row| Some(row.name.clone())),
            ("Speed-up", &|row| Some(gain(row.speedup))),
            ("Expected Elo", &|row| Some(format!("{:+.1}", row.elo))),
            ("Range", &|row| row.elo_range.map(|[low, high]| format!("[{low:+.1}, {high:+.1}]"))),
            ("Chance of passing", &|row| row.pass_probability.map(percent)),
            ("Expected games", &|row| row.expected_games.map(|games| games.to_string())),
        ],
    );
    let test = &worth.sprt;
    let legend = format!(
        "Forecasts for an SPRT of [{}, {}] {} Elo, at the odds match's draw rate. They hold only if the faster \
         engine searches the same way.",
        test.elo0, test.elo1, test.model
    );
    if table.rows.is_empty() {
        Vec::new()
    } else {
        vec![
            Block::Heading("What the speed is worth".into()),
            Block::Table(table),
            Block::Paragraph(legend),
        ]
    }
}
