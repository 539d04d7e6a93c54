//! The command lines and the output of cutechess-cli and fastchess.
//!
//! A dialect is a translation of its flags to a [`Config`](crate::experiment::Config), and a
//! [`DialectOutput`](console::DialectOutput) that prints the run as that program would. It plays no game itself.

mod console;
mod cutechess;
mod fastchess;
mod flags;
mod json;
mod outfile;
mod shared;

use std::path::{Path, PathBuf};

use anyhow::Result;
pub use console::Console;
pub use fastchess::ResumeFile;

use crate::experiment::{EngineConfig, Experiment};

/// A program whose command line and output flagfall can stand in for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Cutechess,
    Fastchess,
}

/// What a command line asks for.
pub enum Request {
    Print(String),
    /// A check of this engine's UCI.
    Examine(Box<EngineConfig>),
    Play(Box<Match>),
}

/// A peer's command line, translated: what to play, and how to print it.
pub struct Match {
    pub experiment: Experiment,
    pub console: Console,
    /// A run folder that the user wants kept.
    pub out: Option<PathBuf>,
    /// For fastchess, which can resume.
    pub resume_file: Option<ResumeFile>,
}

impl Dialect {
    /// The dialect that a copy of this program speaks under that name.
    pub fn of_program(program: &Path) -> Option<Self> {
        match program.file_stem()?.to_str()?.to_lowercase().as_str() {
            "fastchess" | "fastchess-ob" => Some(Self::Fastchess),
            "cutechess-cli" => Some(Self::Cutechess),
            _ => None,
        }
    }

    pub fn example(self) -> &'static str {
        match self {
            Self::Cutechess => {
                "Example:\n  flagfall cutechess -engine cmd=./new -engine cmd=./old -each proto=uci tc=10+0.1 -rounds 50 -games 2 -repeat"
            }
            Self::Fastchess => {
                "Example:\n  flagfall fastchess -engine cmd=./new -engine cmd=./old -each tc=10+0.1 -rounds 50 -openings file=book.epd"
            }
        }
    }

    pub fn translate(self, words: Vec<String>) -> Result<Request> {
        let has = |flags: &[&str]| words.iter().any(|word| flags.contains(&word.as_str()));
        let (peer, flags) = match self {
            Self::Cutechess => ("cutechess-cli 1.5.1", include_str!("cutechess/help.txt")),
            Self::Fastchess => ("fastchess alpha 1.8.2", include_str!("fastchess/help.txt")),
        };
        if has(&["-v", "--v", "-version", "--version"]) {
            // Callers take the first number for that of the interface.
            let ours = env!("CARGO_PKG_VERSION");
            return Ok(Request::Print(format!("{peer} compatible (flagfall {ours})\n")));
        }
        if words.is_empty() || has(&["-h", "-help", "--help"]) {
            return Ok(Request::Print(format!(
                "flagfall, taking the command line of {peer}\n\n{flags}{}\n{}\n",
                include_str!("help.txt"),
                self.example()
            )));
        }
        match self {
            Self::Cutechess => cutechess::translate(words),
            Self::Fastchess => fastchess::translate(words),
        }
    }
}
