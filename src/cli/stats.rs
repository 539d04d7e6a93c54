//! `flagfall stats`: results from counts, and plans for tests.

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use super::flags::{DesignFlags, sprt_bounds};
use super::{Status, print, print_json};
use crate::failure::{Failure, require};
use crate::report::{self, Block, Document, Table, percent};
use crate::state::Tally;
use crate::stats::{Counts, Outlook, Sprt, SprtVerdict};
use crate::summary::{JSON_FORMAT, Summary};
use crate::text::{excerpt, regex};

/// Far above any match, and low enough for sums to stay exact.
const MAX_COUNT: u64 = 1_000_000_000_000_000;

#[derive(Args)]
#[command(allow_negative_numbers = true)]
pub struct Stats {
    /// Losses, draws and wins; or five counts of pairs worth 0 to 2 points
    #[arg(long, num_args = 1.., value_name = "N", conflicts_with_all = ["wins", "draws", "losses"])]
    results: Option<Vec<String>>,
    /// Games won by the first engine
    #[arg(long, value_name = "N", value_parser = count, requires = "losses")]
    wins: Option<u64>,
    /// Games drawn [default: 0]
    #[arg(long, value_name = "N", value_parser = count, requires = "wins")]
    draws: Option<u64>,
    /// Games lost by the first engine
    #[arg(long, value_name = "N", value_parser = count, requires = "wins")]
    losses: Option<u64>,
    /// Both Elo bounds of the SPRT at once
    #[arg(long, value_name = "ELO0,ELO1", allow_hyphen_values = true, value_parser = sprt_bounds, conflicts_with_all = ["elo0", "elo1"])]
    sprt: Option<[f64; 2]>,
    /// The Elo under H0 [default: 0]
    #[arg(long)]
    elo0: Option<f64>,
    /// The Elo under H1 [default: 5]
    #[arg(long)]
    elo1: Option<f64>,
    #[command(flatten)]
    design: DesignFlags,
    /// For a plan: the share of games expected to be drawn [default: 0.6]
    #[arg(long, value_name = "FRACTION", conflicts_with_all = ["results", "wins"])]
    draw_rate: Option<f64>,
    /// Print what sprt.py printed in 2020, to check old posts
    #[arg(long, conflicts_with_all = ["json", "require_pass"])]
    sprt_py: bool,
    /// The confidence level for --sprt-py [default: 0.95]
    #[arg(long, requires = "sprt_py")]
    level: Option<f64>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
    /// Exit with status 3 unless the SPRT accepts H1
    #[arg(long)]
    require_pass: bool,
}

fn count(text: &str) -> Result<u64> {
    let digits = text.trim().trim_matches(['[', ']']).trim_end_matches(',');
    digits.parse().ok().filter(|&n| n <= MAX_COUNT).context(
        "a count is a whole number from 0 to 10^15; put blanks between counts and nothing within them",
    )
}

/// Counts as typed, or as pasted from a report such as `Ptnml(0-2): [3, 42, 203, 160, 20]`,
/// `+31 =11 -4` or `W: 31 L: 4 D: 11`. Games come back as losses, draws and wins.
fn listed_counts(words: &[String]) -> Result<Vec<u64>> {
    let text = words.join(" ");
    if let Some(found) = regex!(r"^\s*\+(\d+)\s*=(\d+)\s*-(\d+)\s*$").captures(&text) {
        let (_, [wins, draws, losses]) = found.extract();
        return [losses, draws, wins].map(count).into_iter().collect();
    }
    if let Some(found) = regex!(r"\bW: *(\d+) +L: *(\d+) +D: *(\d+)\s*$").captures(&text) {
        let (_, [wins, losses, draws]) = found.extract();
        return [losses, draws, wins].map(count).into_iter().collect();
    }
    let label = text.split_once('[').or(text.split_once("Ptnml(0-2):"));
    let list = label.map_or(&*text, |(_label, list)| list).trim();
    let list = list.trim_end_matches([']', ',', ' ']);
    // Where blanks part the counts, a comma within one may mark its thousands, and is refused.
    let has_blanks = list.contains(char::is_whitespace);
    let parts = list.split(|c: char| if has_blanks { c.is_whitespace() } else { c == ',' });
    let read = |part| count(part).with_context(|| format!("--results has `{}`", excerpt(part)));
    parts.filter(|part| !part.is_empty()).map(read).collect()
}

impl Stats {
    pub fn execute(self) -> Result<Status, Failure> {
        let [alpha, beta] = [self.design.alpha, self.design.beta].map(|rate| rate.unwrap_or(0.05));
        let bounds = self.sprt.unwrap_or([self.elo0.unwrap_or(0.0), self.elo1.unwrap_or(5.0)]);
        let test = Sprt::new(self.design.elo_model.unwrap_or_default(), bounds, alpha, beta)
            .map_err(Failure::input)?;
        let Some(counts) = self.counts().map_err(Failure::input)? else {
            require!(
                !self.sprt_py && !self.require_pass,
                "there are no counts; add --results L D W"
            );
            return self.plan(&test);
        };
        require!(
            !test.model.needs_games() || matches!(counts, Counts::Games(_)) && !self.sprt_py,
            "the bayeselo model takes losses, draws and wins, and sprt.py does not have it; use logistic or normalized"
        );
        if self.sprt_py {
            print(&sprt_py(&test, counts, self.level.unwrap_or(0.95)).map_err(Failure::input)?)?;
            return Ok(Status::Done);
        }

        let is_tested = self.sprt.is_some()
            || self.elo0.or(self.elo1).is_some()
            || self.design != DesignFlags::default();
        let result = Tally::from(counts).summary((is_tested || self.require_pass).then_some(&test));
        let passed = result.sprt.as_ref().is_some_and(|sprt| sprt.verdict == SprtVerdict::H1);
        let summary = Summary { head_to_head: Some(result), ..Summary::new() };
        if self.json {
            print_json(&summary)?;
        } else {
            print(&report::compose(&summary, &[], report::Medium::Text).for_stdout())?;
        }
        Ok(if self.require_pass && !passed { Status::NotPassed } else { Status::Done })
    }

    fn counts(&self) -> Result<Option<Counts>> {
        Ok(match self.results.as_deref().map(listed_counts).transpose()?.as_deref() {
            Some(&[losses, draws, wins]) => Some(Counts::Games([losses, draws, wins])),
            Some(&[a, b, c, d, e]) => Some(Counts::Pairs([a, b, c, d, e])),
            Some(other) => bail!(
                "--results takes 3 counts (losses, draws, wins) or 5 (pairs), not {}",
                other.len()
            ),
            None => self
                .wins
                .zip(self.losses)
                .map(|(wins, losses)| Counts::Games([losses, self.draws.unwrap_or(0), wins])),
        })
    }

    fn plan(&self, test: &Sprt) -> Result<Status, Failure> {
        let draw_rate = self.draw_rate.unwrap_or(0.6);
        require!(
            (0.0..1.0).contains(&draw_rate),
            "--draw-rate is a fraction below 1: write 0.6 for 60%"
        );
        let true_elos =
            (-4..=8).map(|quarter| test.elo0 + (test.elo1 - test.elo0) * f64::from(quarter) / 4.0);
        let rows: Vec<Outlook> = true_elos.filter_map(|elo| test.outlook(elo, draw_rate)).collect();
        require!(
            !rows.is_empty(),
            "engines so far apart cannot draw that often; lower --draw-rate"
        );
        if self.json {
            let plan = serde_json::json!({ "sprt": test, "draw_rate": draw_rate, "outlook": rows });
            print_json(&serde_json::json!({ "format": JSON_FORMAT, "plan": plan }))?;
            return Ok(Status::Done);
        }
        let Sprt { model, elo0, elo1, alpha, beta } = test;
        let intro = format!(
            "An SPRT of [{elo0}, {elo1}] {model} Elo with alpha {alpha} and beta {beta}, at {}% draws:",
            (1e4 * draw_rate).round() / 100.0
        );
        let table = Table::of(
            &rows,
            &[
                ("True Elo", &|row| Some(format!("{:+.2}", row.elo))),
                ("Chance of passing", &|row| Some(format!("{:.1}%", 100.0 * row.pass_probability))),
                ("Expected games", &|row| Some(format!("{:.0}", row.expected_games))),
            ],
        );
        let caveat = "A single test may take several times the expected length. Pairs from an unbalanced book need fewer games.";
        let blocks =
            vec![Block::Paragraph(intro), Block::Table(table), Block::Paragraph(caveat.into())];
        print(&Document { title: None, blocks }.for_stdout())?;
        Ok(Status::Done)
    }
}

/// The output of sprt.py, down to its blanks, since people compare it with old posts.
fn sprt_py(test: &Sprt, counts: Counts, level: f64) -> Result<String> {
    ensure!(
        (0.01..=0.9999).contains(&level),
        "--level is a fraction from 0.01 to 0.9999, such as 0.95"
    );
    ensure!(counts.games() > 0, "all counts are 0, so there is nothing to estimate");
    let estimate = test
        .estimate_of_2020(counts, level)
        .context("that estimator has no answer for these counts; leave out --sprt-py")?;
    let ([lower, upper], [low, high], llr) =
        (test.llr_bounds(), estimate.interval, test.quadratic_llr(counts));
    let clamped = if (1.03 * lower..=1.03 * upper).contains(&llr) { "" } else { "(clamped)" };
    let heading = |text: &str| format!("{text}\n{}\n", "=".repeat(text.len()));
    let row = |label: &str, value: String| format!("{label:28}:  {value}\n");
    Ok([
        heading("Design parameters"),
        row("False positives", percent(test.alpha)),
        row("False negatives", percent(test.beta)),
        row("[Elo0,Elo1]", format!("[{:.2},{:.2}]", test.elo0, test.elo1)),
        row("Confidence level", percent(level)),
        row("Elo model", test.model.to_string()),
        heading("Estimates"),
        row("Elo", format!("{:.2}", estimate.elo)),
        row("Confidence interval", format!("[{low:.2},{high:.2}] ({})", percent(level))),
        row("LOS", percent(estimate.los)),
        heading("Context"),
        row(
            "LLR [u,l]",
            format!("{:.2} {clamped} [{lower:.2},{upper:.2}]", llr.clamp(lower, upper)),
        ),
    ]
    .concat())
}
