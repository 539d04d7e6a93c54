//! Stockfish, and the forks that keep its name.

use std::fs;
use std::path::Path;

use anyhow::{Result, bail};

use super::Launch;
use super::bench::{Bench, BenchCommand, BenchRequest};
use super::family::{Facts, Family};
use super::generic::{Makefile, read_lossy};
use super::setup::Setup;
use crate::source::Recipe;
use crate::text::regex;

const FACTS: Facts = Facts {
    name: "Stockfish",
    has_id_name: |name| name.contains("stockfish"),
    program_names: &["stockfish"],
    obeys_limits: true,
    ..Facts::PLAIN
};

pub struct Stockfish;

impl Family for Stockfish {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn recipe(&self, root: &Path, _: Option<&Path>) -> Option<Recipe> {
        let makefile = Makefile::find(root)?;
        let is_ours = regex!(r"(?m)^\s*EXE\s*=\s*stockfish").is_match(&makefile.text)
            && regex!(r"(?m)^build:").is_match(&makefile.text);
        let arguments = format!("build{}", architecture(&makefile.text));
        is_ours.then(|| makefile.recipe(&arguments, "stockfish"))
    }

    /// The build downloads its networks. Their names are their hashes, so any copy will do.
    fn lend_files(&self, checkout: &Path, tree: &Path) {
        for entry in checkout.join("src").read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if regex!(r"^nn-[0-9a-f]{12}\.nnue$").is_match(&name)
                && read_lossy(&tree.join("src/evaluate.h")).contains(&name)
            {
                // If this fails, the build downloads it.
                let _ = fs::copy(entry.path(), tree.join("src").join(name));
            }
        }
    }
}

/// The best `ARCH` that this processor runs and this Makefile knows. It goes no higher than AVX2,
/// which versions 12 and later all have, so that a range of commits is built for one processor.
#[cfg(target_arch = "x86_64")]
fn architecture(makefile: &str) -> &'static str {
    if is_x86_feature_detected!("avx2") && makefile.contains("x86-64-avx2") {
        " ARCH=x86-64-avx2"
    } else if is_x86_feature_detected!("popcnt") && !makefile.contains("x86-64-avx2") {
        " ARCH=x86-64-modern"
    } else {
        " ARCH=x86-64"
    }
}

/// Only recent versions find the processor for themselves. Older ones assume an x86, or refuse.
#[cfg(not(target_arch = "x86_64"))]
fn architecture(makefile: &str) -> &'static str {
    if makefile.contains("get_native_properties") {
        ""
    } else if cfg!(target_arch = "aarch64") && makefile.contains("apple-silicon") {
        if cfg!(target_os = "macos") { " ARCH=apple-silicon" } else { " ARCH=armv8" }
    } else if cfg!(target_pointer_width = "64") {
        " ARCH=general-64"
    } else {
        " ARCH=general-32"
    }
}

impl Setup for Stockfish {}

impl Bench for Stockfish {
    /// Options go in on stdin, but `bench` resets three of them to its own arguments.
    fn own_bench(&self, launch: &Launch, request: &BenchRequest) -> Result<BenchCommand> {
        request.ensure_usual_positions()?;
        let BenchRequest { limits, in_turns, rules, .. } = *request;
        let usual_depth =
            if in_turns { rules.stockfish_depth_in_turns } else { rules.stockfish_depth };
        let (limit, unit) = match (limits.depth, limits.nodes, limits.movetime) {
            (depth, None, None) => (depth.unwrap_or(usual_depth).into(), "depth"),
            (None, Some(nodes), None) => (nodes.into(), "nodes"),
            (None, None, Some(time)) => (time.as_millis(), "movetime"),
            _ => bail!("its own bench takes one limit only"),
        };
        // The default is `mixed`, half the positions with NNUE and half without, which no game is.
        let evaluation = match launch.value("Use NNUE") {
            Some("true") => "NNUE",
            Some("false") => "classical",
            Some(_) => bail!("its `Use NNUE` cannot reach its own bench"),
            None => "",
        };
        let (hash, threads) = (launch.value("Hash").unwrap_or("16"), launch.threads());
        let bench = format!("bench {hash} {threads} {limit} default {unit} {evaluation}");
        Ok(BenchCommand {
            times_one_span: true,
            args: launch.spec.args.clone(),
            stdin: format!("{}{bench}\nquit\n", launch.setoptions()),
            timeout: launch.spec.load_timeout + 100 * limits.movetime.unwrap_or_default(),
            work: format!("Stockfish's `bench`, {unit} {limit}"),
            is_timed: limits.movetime.is_some(),
        })
    }
}
