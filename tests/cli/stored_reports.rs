//! Every report of every stored run of format 1, word for word. After a change that is meant:
//!
//! ```sh
//! UPDATE_SNAPSHOTS=1 cargo test --test cli stored_reports::
//! ```

use regex::{Captures, Regex};

use crate::snapshot::assert_snapshot;
use crate::stored::{runs, stored};

/// Compares `report FLAGS` of each run, as `trim` leaves it, with `reports/RUN/FILE`.
fn assert_reports(flags: &str, file: &str, trim: impl Fn(&str) -> String) {
    for run in runs("format-1") {
        let name = run.trim_start_matches("format-1/");
        let report = stored(&run).flagfall(&format!("report run {flags}")).ends(0).stdout;
        assert_snapshot(&format!("reports/{name}/{file}"), &trim(&report));
    }
}

#[test]
fn text_reads_as_it_did() {
    assert_reports("--format text", "report.txt", str::to_owned);
}

#[test]
fn markdown_reads_as_it_did() {
    assert_reports("--format markdown", "report.md", str::to_owned);
}

#[test]
fn bbcode_reads_as_it_did() {
    assert_reports("--format bbcode", "report.bbcode", str::to_owned);
}

#[test]
fn discord_reads_as_it_did() {
    assert_reports("--format discord", "discord.txt", str::to_owned);
}

#[test]
fn the_answer_reads_as_it_did() {
    for name in ["bench", "knockout", "match", "round-robin-resumed", "tune-speed", "worth"] {
        let answer = stored(&format!("format-1/{name}")).flagfall("resume run").ends(0).stdout;
        assert_snapshot(&format!("reports/{name}/answer.txt"), &answer);
    }
}

#[test]
fn csv_reads_as_it_did() {
    assert_reports("--format csv", "report.csv", str::to_owned);
    assert_reports("--format csv --samples", "samples.csv", str::to_owned);
    let ratings = stored("format-1/round-robin-resumed")
        .flagfall("report run --format csv --ratings")
        .ends(0)
        .stdout;
    assert_snapshot("reports/round-robin-resumed/ratings.csv", &ratings);
}

/// The style sheet, the plots and the games are most of a page, so a checksum stands for each of them.
#[test]
fn html_reads_as_it_did() {
    let bulk = Regex::new(r"(?s)<(style|svg|script)\b.*?</(style|svg|script)>").unwrap();
    let label = Regex::new(r"(?s)<text\b[^>]*>(.*?)</text>").unwrap();
    let shorten = |found: &Captures| {
        let mut crc = flate2::Crc::new();
        crc.update(found[0].as_bytes());
        let labels = label.captures_iter(&found[0]).map(|label| label[1].trim().to_owned());
        let labels = labels.collect::<Vec<_>>().join(" | ");
        format!("<{0} crc32=\"{1:08x}\">{labels}</{0}>", &found[1], crc.sum())
    };
    assert_reports("--format html", "report.html", |page| {
        // The line ends of the page's template are those of the checkout.
        bulk.replace_all(&page.replace("\r\n", "\n"), shorten).into_owned()
    });
}

/// The last digits of a figure depend on the system's mathematics library, so six decimals are kept.
#[test]
fn json_reads_as_it_did() {
    let fraction = Regex::new(r"(?m) (-?\d+(?:\.\d{7,}|(?:\.\d+)?e-\d+))(,?)$").unwrap();
    let round = |found: &Captures| {
        // Adding zero turns a negative zero into a plain one.
        let rounded = (found[1].parse::<f64>().unwrap() * 1e6).round() / 1e6 + 0.0;
        format!(" {rounded:?}{}", &found[2])
    };
    assert_reports("--json", "summary.json", |json| fraction.replace_all(json, round).into_owned());
}
