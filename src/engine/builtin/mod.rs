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
use super::family::{Example, Facts, Family};
use super::probe::Trees;
use super::setup::Setup;
use crate::source::Recipe;

const FACTS: Facts = Facts {
    name: "the built-in engine",
    has_id_name: |name| name.starts_with("flagfall sparring"),
    reports_errors: true,
    obeys_limits: true,
    prober: &Trees { depths: |rules| rules.builtin_depths },
    ..Facts::PLAIN
};

pub struct Builtin;

impl Family for Builtin {
    fn facts(&self) -> &'static Facts {
        &FACTS
    }

    fn recipe(&self, _: &Path, _: Option<&Path>) -> Option<Recipe> {
        None
    }

    fn example(&self, cmd: &str, _: &Path) -> Example {
        Example::of(cmd, &["bitboard", "mailbox"])
    }
}

impl Setup for Builtin {}

impl Bench for Builtin {
    fn own_bench(&self, launch: &Launch, request: &BenchRequest) -> Result<BenchCommand> {
        let (words, work) = request.plain_bench()?;
        let stdin = format!("{}{}\n", launch.setoptions(), words.join(" "));
        Ok(BenchCommand { stdin, work, ..BenchCommand::new(launch, &[]) })
    }
}
