//! The built-in engine: a small alpha-beta searcher that lets a run be tried where no engine is
//! installed. Its backends are real implementations of one evaluation, at different speeds.

mod eval;
mod search;
mod serve;

use std::path::Path;

use anyhow::Result;
pub use serve::serve;

use super::Launch;
use super::bench::{Bench, BenchCommand, BenchRequest};
use super::family::{Discoverer, Example, Family};
use super::probe::{Prober, Trees};
use super::setup::Setup;
use crate::source::Recipe;

pub struct Builtin;

impl Family for Builtin {
    fn name(&self) -> &'static str {
        "the built-in engine"
    }

    fn has_id_name(&self, name: &str) -> bool {
        name.starts_with("flagfall sparring")
    }

    fn program_names(&self) -> &'static [&'static str] {
        &[]
    }

    fn prober(&self) -> &'static dyn Prober {
        &Trees { depths: |rules| rules.builtin_depths }
    }

    fn recipe(&self, _: &Path, _: Option<&Path>) -> Option<Recipe> {
        None
    }

    fn discoverer(&self) -> Option<Discoverer> {
        None
    }

    fn example(&self, cmd: &str, _: &Path) -> Example {
        Example::of(cmd, &["bitboard", "mailbox"])
    }
}

impl Setup for Builtin {
    fn reports_errors(&self) -> bool {
        true
    }

    fn obeys_limits(&self) -> bool {
        true
    }
}

impl Bench for Builtin {
    fn own_bench(&self, launch: &Launch, request: &BenchRequest) -> Result<BenchCommand> {
        let (words, work) = request.plain_bench()?;
        let stdin = format!("{}{}\n", launch.setoptions(), words.join(" "));
        Ok(BenchCommand { stdin, work, ..BenchCommand::new(launch, &[]) })
    }
}
