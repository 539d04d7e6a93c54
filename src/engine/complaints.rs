//! The options that an engine's handshake allows, but that it then says it has not taken.

use super::{Launch, Output};
use crate::text::{excerpt, regex};

/// A clause that follows "it" for each such option. `output` is of a process that has loaded.
pub(super) fn options_not_taken(launch: &Launch, output: &Output) -> Vec<String> {
    let after_handshake = output.stdout().skip_while(|line| line.trim() != "uciok");
    let answers: Vec<&str> = after_handshake.take_while(|line| line.trim() != "readyok").collect();
    let complaint = |(name, value): (&str, &str)| {
        let lines = || answers.iter().copied();
        let said = lines().find(|line| refuses(line, name, value)).or_else(|| {
            let names_tables = name.eq_ignore_ascii_case("SyzygyPath") && !is_unset(value);
            lines().chain(output.stderr.lines()).find(|line| names_tables && finds_no_tables(line))
        })?;
        let said = excerpt(said.trim_start_matches("info string "));
        Some(format!("has not taken `{}` for `{name}`, and said: {said}", excerpt(value)))
    };
    launch.spec.options.iter().filter_map(complaint).collect()
}

/// Whether the line names this option or its value, and has a word of failure besides.
fn refuses(line: &str, name: &str, value: &str) -> bool {
    // A number or a short word could be in the line by chance.
    let is_distinctive = value.len() > 5 && value.parse::<f64>().is_err();
    let mut rest = line.replace(name, " ");
    if is_distinctive {
        rest = rest.replace(value, " ");
    }
    let failure = regex!(
        r"(?i)\b(error|failed|invalid|illegal|unknown|unable|unsupported|ignor(ed|ing)|cannot|can't|could not|couldn't|no such|not (found|supported|loaded))\b"
    );
    rest != line && failure.is_match(&rest)
}

fn is_unset(path: &str) -> bool {
    matches!(path, "" | "<empty>")
}

fn finds_no_tables(line: &str) -> bool {
    regex!(r"(?i)\bfound 0 (wdl|tablebase)|failed to load syzygy").is_match(line)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_names_the_option_or_its_value_and_an_echo_is_none() {
        for (line, name, value, is_refusal) in [
            ("NumaPolicy: invalid value 'x', keeping previous config.", "NumaPolicy", "x", true),
            ("error: Unable to set option 'Hash'", "Hash", "9", true),
            ("Could not open nets/a.nnue", "EvalFile", "nets/a.nnue", true),
            ("set EvalFile to /failed/a.nnue", "EvalFile", "/failed/a.nnue", false),
            ("set Error Margin to 5", "Error Margin", "5", false),
            ("failed to get 16 large pages", "Threads", "16", false),
        ] {
            assert_eq!(refuses(line, name, value), is_refusal, "{line}");
        }
    }
}
