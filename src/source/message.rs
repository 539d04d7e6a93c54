//! The promises that a commit's message makes about the engine's `bench`.

use crate::text::regex;

/// The node count that it states. The last one wins, since a squashed commit lists those of all
/// its parts.
pub(super) fn stated_bench(message: &str) -> Option<u64> {
    // Words may follow only a long count, and numbers none: "bench 1024 1 13" is a command.
    let bench = regex!(
        r"(?imx) \bbench (?:\s+(?:signature|nodes))? [\s:=]+ (?:[\d,]+\s*(?:->|=>|→)\s*)?
          (?: (\d{1,3}(?:[,._'\ ]\d{3})+ | \d{4,}) (?:\s*$|[\]),;]|\.(?:\s|$)|\ +[^\d\s])
            | (\d+) [\])]? \.? (?:\s+nodes\b|\s+\(|\s*$) )"
    );
    // OpenBench reads this word too. Within a sentence it is more likely to be a search's limit.
    let nodes = regex!(
        r"(?imx) (?:^[\s*-]*|[.;(\[]\s*) nodes (?:\s+searched)? [\s:=]+
          (\d{1,3}(?:[,._'\ ]\d{3})+|\d+) [\])]? \.? \s*$"
    );
    let found = bench.captures_iter(message).last().or(nodes.captures_iter(message).last())?;
    let digits = found.get(1).or(found.get(2))?.as_str();
    digits.replace(|c: char| !c.is_ascii_digit(), "").parse().ok()
}

/// Whether it says that the commit has its parent's `bench`. A squashed commit that also states a
/// count is taken to say so of only one of its parts.
pub(super) fn promises_no_functional_change(message: &str) -> bool {
    let says_so = regex!(
        r"(?imx) (?:^[\s*-]*|[.,:;(\[-]\s*) (?:this\s+(?:is|has)\s+(?:a\s+)?)?
          (?: (?:no|non|not\s+a)[\s-]*functional (?:\s+(?:changes?|patch))? | NFC )
          (?:\s+(?:intended|expected))? \s* (?:$|[.,:;!)\]])"
    );
    let is_squashed =
        regex!(r"(?m)^Squashed commit|^\* ").is_match(message) && stated_bench(message).is_some();
    says_so.is_match(message) && !is_squashed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bench_line_is_read_as_people_write_it() {
        for message in [
            "x\n\nBench: 1234567",
            "bench 1234567\n",
            "BENCH : 1,234,567\r\n",
            "Prune more (bench: 1234567)",
            "* Bench: 1\n* Bench: 1 234 567 nodes",
            "Bench: 1234567 (+3)",
            "Drop a term. Bench 1234567",
            "Drop a term, bench=1234567, passed STC",
            "Bench: 7654321 -> 1234567",
            "x\n\nnodes : 1234567",
            "Nodes searched  : 1234567",
            "Bench: 1234567\nNodes: 5000",
        ] {
            assert_eq!(stated_bench(message), Some(1_234_567), "{message}");
        }
        for message in [
            "No functional change",
            "Speed up bench 5%",
            "Bench: 1.2M",
            "Make bench 2 times faster",
            "bench 16 1 13",
            "bench 1024 1 13",
            "bench 256 1 13",
            "Tested with go nodes 5000",
        ] {
            assert_eq!(stated_bench(message), None, "{message}");
        }
    }

    #[test]
    fn no_functional_change_is_read_as_people_write_it() {
        for message in [
            "Tidy\n\nNo functional change",
            "Tidy\r\n\r\nno functional changes.\r\n",
            "Tidy (non-functional)",
            "Tidy, no functional change intended",
            "[NFC] Tidy",
            "Tidy\n\nNo functional change\nBench: 1234567",
        ] {
            assert!(promises_no_functional_change(message), "{message}");
        }
        for message in [
            "Fix non-functional ponder",
            "No functional change at one thread, but stronger with eight",
            "Revert \"No functional change\"",
            "Both\n\n* Tidy\n\nNo functional change\n\n* Prune\n\nBench: 1234567",
        ] {
            assert!(!promises_no_functional_change(message), "{message}");
        }
    }
}
