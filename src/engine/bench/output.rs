//! The figures in what a bench command prints.

use serde::{Deserialize, Serialize};

use crate::figure;
use crate::text::regex;

/// The result of one run of a bench.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub nodes: u64,
    pub nps: f64,
    pub time_ms: f64,
    /// Only for `backendbench`.
    pub batch_size: Option<u32>,
}

/// How fast a network was evaluated at one batch size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Batch {
    pub size: u32,
    pub latency_ms: f64,
    pub nps: f64,
}

/// The three lines with which Stockfish and Lc0 end; the last such block, if there are several.
pub fn summary_block(text: &str) -> Option<Totals> {
    block_at_start(&text[text.rfind("Total time (ms)")?..])
}

/// The same block at the very start of `text`. Between its lines there may be marks such as a
/// forum's `>`, but no words.
pub fn block_at_start(text: &str) -> Option<Totals> {
    let block = regex!(
        r"(?i)^Total time \(ms\)\s*:\s*([0-9][0-9,.' ]*)\W*?Nodes searched\s*:\s*([0-9][^\n]*?)\W*?Nodes/second\s*:\s*([0-9](?:[0-9,.' ]*[0-9])?(?: ?[a-z/]+)?)"
    );
    let (_, [time, nodes, nps]) = block.captures(text)?.extract();
    Some(Totals {
        time_ms: figure::number(time.trim())?,
        nodes: figure::count(nodes)? as u64,
        nps: figure::count(nps)?,
        batch_size: None,
    })
}

/// OpenBench's convention: the last `N nodes` or `nodes N`, and the last `N nps` or `nps N`.
///
/// Lines are read from the left, label by label, so that in `nodes 5 nps 7` the 5 is not taken
/// for the NPS. The `info` lines of a search are no totals and are passed over.
pub fn by_convention(text: &str) -> Option<Totals> {
    let (mut nodes, mut nps, mut time_ms) = (None, None, None);
    for (quantity, value) in text.lines().flat_map(figures_in) {
        // A figure that cannot be read also hides any earlier one, which was not the total.
        match quantity {
            Quantity::Nodes => nodes = value,
            Quantity::Nps => nps = value,
            Quantity::Millis => time_ms = value,
        }
    }
    let (nodes, nps) = (nodes?, nps.filter(|&nps| nps > 0.0)?);
    // A time that does not fit the totals is that of one position.
    let fits = |time: &f64| (1000.0 * nodes / time - nps).abs() <= 1.0 + 0.05 * nps;
    let time_ms = time_ms.filter(fits).unwrap_or(1000.0 * nodes / nps);
    Some(Totals { nodes: nodes.round() as u64, nps, time_ms, batch_size: None })
}

/// Whether a line gives a speed in the conventional way.
pub fn gives_nps(line: &str) -> bool {
    figures_in(line).any(|(quantity, _)| quantity == Quantity::Nps)
}

#[derive(Clone, Copy, PartialEq)]
enum Quantity {
    Nodes,
    Nps,
    Millis,
}

/// Each labelled figure of a line, and its value if it can be read.
fn figures_in(line: &str) -> impl Iterator<Item = (Quantity, Option<f64>)> {
    let labelled = regex!(
        r"(?ix)
        \b (?<label> nodes\W+searched | nodes\W+(?:per\W+)?(?:second|sec|s) | nodes | [km]?nps | speed ) [\s:=]+
            (?<after> (?: [0-9]{1,3} (?:[\ \u{a0}\u{202f}][0-9]{3})+ \b | [0-9] (?:[0-9,'_.]*[0-9])? (?:e\+?[0-9]+)? )
                (?: \ ? (?: [kmg] (?:n/s|nps|n)? | n/s | million ) \b | [a-z]+ )? )
        | \b (?<other> depth | time (?:\W*\(ms\))? ) [\s:=]+ (?<value> [0-9] (?:[0-9,'.]*[0-9])? (?: \s* (?:ms|s) \b )? )
        | \b (?<before> (?: [0-9]{1,3} (?:[\ \u{a0}\u{202f}][0-9]{3})+ | [0-9] (?:[0-9,'_.]*[0-9])? (?:e\+?[0-9]+)? )
            \s* (?: (?:[kmg]|million) \s* )? (?<noun> nodes/(?:second|sec|s) | nodes | nps | n/s ) ) \b
        | \b (?<millis> [0-9] (?:[0-9,'.]*[0-9])? ) \s* ms \b"
    );
    let is_search_line =
        regex!(r"^\s*info\s+(depth|nodes|time|score|currmove|multipv|seldepth)\b").is_match(line);
    labelled.captures_iter(if is_search_line { "" } else { line }).filter_map(|found| {
        let part = |name| Some(found.name(name)?.as_str().to_lowercase());
        if let Some(millis) = part("millis") {
            return Some((Quantity::Millis, figure::number(&millis)));
        } else if let Some(label) = part("other") {
            let seconds = figure::seconds(&part("value")?, (label != "time").then_some(0.001))?;
            let millis = (1e6 * seconds).round() / 1e3;
            return (label != "depth").then_some((Quantity::Millis, Some(millis)));
        }
        let (label, text) = (part("label").or(part("noun"))?, part("after").or(part("before"))?);
        let scale = match label.as_str() {
            "knps" => 1e3,
            "mnps" => 1e6,
            "speed" if !text.ends_with('s') => return None,
            _ => 1.0,
        };
        let is_nodes = label == "nodes" || label.ends_with("searched");
        let quantity = if is_nodes { Quantity::Nodes } else { Quantity::Nps };
        Some((quantity, figure::count(&text).map(|count| scale * count)))
    })
}

/// A line of `backendbench`: the sentence of v0.26.3 to v0.32, or a row of the later CSV.
pub fn batch(line: &str) -> Option<Batch> {
    let sentence = regex!(
        r"Benchmark batch size (\d+) with inference average time (\S+?) ?ms - throughput (\S+) nps"
    );
    let row = regex!(r"^(?:[\s*>_|]|\[b\])*(\d+),\s*([^,]+),\s*([^,]+),");
    let [size, latency, nps] = match sentence.captures(line) {
        Some(found) => found.extract().1,
        None => {
            let (_, [size, nps, latency]) = row.captures(line)?.extract();
            [size, latency, nps]
        }
    };
    Some(Batch {
        size: size.parse().ok()?,
        latency_ms: figure::number(latency).filter(|&ms| ms > 0.0)?,
        nps: figure::count(nps).filter(|&nps| nps > 0.0)?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::transcripts;

    fn listed(sample: Option<Totals>) -> Option<String> {
        sample.map(|s| format!("time_ms={} nodes={} nps={}", s.time_ms, s.nodes, s.nps))
    }

    #[test]
    fn every_recorded_bench_gives_its_listed_figures_and_every_failure_gives_none() {
        let is_bench = |arguments: &str| {
            arguments.split(' ').nth(1).is_some_and(|mode| mode.contains("bench"))
        };
        let cases: Vec<_> =
            transcripts().into_iter().filter(|case| is_bench(&case.arguments)).collect();
        assert!(cases.len() > 65, "{}", cases.len());
        for case in cases {
            let text = format!("{}\n{}", case.stdout, case.stderr);
            let batches = text.lines().filter_map(batch);
            let batches: Vec<_> = batches
                .map(|b| format!("batch={} ms={} nps={}", b.size, b.latency_ms, b.nps))
                .collect();
            let expected = Some(case.parsed.clone()).filter(|parsed| !parsed.starts_with("error"));
            if case.arguments.contains("backendbench") {
                assert_eq!(batches.join(" | "), expected.unwrap_or_default(), "{}", case.name);
                continue;
            }
            assert_eq!(listed(by_convention(&text)), expected, "{}", case.name);
            if !case.name.starts_with("ethereal") {
                assert_eq!(listed(summary_block(&text)), expected, "{}", case.name);
            }
        }
    }

    #[test]
    fn the_conventions_spellings_agree() {
        for text in [
            "2500000 nodes 1250000 nps",
            "Nodes: 2.5M\nNPS: 1250k",
            "2.5 M nodes 1.25 Mnps",
            "nodes 2 500 000 nps 1.25 M",
            "Nodes: 2500000, kNPS: 1250",
            "2.5e6 nodes, speed: 1250 kN/s",
            "Bench 3: 9 nodes 9 nps 1 ms\nOVERALL: depth 13 nodes 2500000 nps 1250000",
            "info string Nodes: 2,500,000, NPS: 1,250,000.0, Time: 2.0s",
            "Nodes searched: 2500000\nNodes per second: 1250000\ninfo depth 3 nodes 48 nps 64",
        ] {
            assert_eq!(
                listed(by_convention(text)).expect(text),
                "time_ms=2000 nodes=2500000 nps=1250000",
                "{text}"
            );
        }
        for nps in ["1,25 M", "1.250.000", "1250q"] {
            assert_eq!(
                by_convention(&format!("9 nodes 9 nps\nNodes: 2500000 NPS: {nps}")),
                None,
                "{nps}"
            );
        }
        assert_eq!(by_convention("info depth 2 nodes 48 nps 64\nbestmove e2e4"), None);
    }

    #[test]
    fn both_formats_of_backendbench_are_read() {
        let csv = "size, mean nps, mean ms,   sdev,     cv, max nps,  median, min nps, first max, first mean
   4,   947343,0.004222, 0.0002, 0.0475,  983284,  969227,  858738,    0.0050,     0.0050
Benchmark batch size 8 with inference average time 0.00648ms - throughput 1.23457e+06 nps.";
        let read: Vec<_> =
            csv.lines().filter_map(batch).map(|b| (b.size, b.latency_ms, b.nps)).collect();
        assert_eq!(read, [(4, 0.004222, 947_343.0), (8, 0.00648, 1_234_570.0)]);
    }
}
