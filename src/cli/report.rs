//! `flagfall report`: the post, from run folders or from anyone's files.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, ensure};
use clap::{Args, ValueEnum};

use super::flags::SprtFlags;
use super::{Status, print, print_json};
use crate::experiment::RunRules;
use crate::export::csv;
use crate::failure::{Failure, require};
use crate::import::{self, Request};
use crate::report::{Document, compose, of_series};
use crate::run_dir::games_csv;
use crate::series;
use crate::terminal::note;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    #[value(alias = "md")]
    Markdown,
    Bbcode,
    Html,
    /// The games, or with --samples or no games, the bench samples
    Csv,
}

impl Format {
    pub fn print(self, document: Document) -> Result<(), Failure> {
        Ok(print(&match self {
            Format::Text => document.for_stdout(),
            Format::Markdown => document.markdown(),
            Format::Bbcode => document.bbcode(),
            Format::Html => document.html(false)?,
            Format::Csv => {
                return Err(
                    anyhow!("only runs have CSV; name the folder of one, or use --json").into()
                );
            }
        })?)
    }
}

#[derive(Args)]
pub struct Report {
    /// Run folders, PGN files (also packed) and saved bench output
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The player rated 0, or the saved bench that others are compared with [default: a run's baseline,
    /// the last player to appear, the first bench]
    #[arg(long, value_name = "NAME")]
    anchor: Option<String>,
    /// What to print
    #[arg(long, ignore_case = true, default_value = "text")]
    format: Format,
    /// For CSV: the bench samples, even if there are games
    #[arg(long)]
    samples: bool,
    #[command(flatten)]
    test: SprtFlags,
    /// Print one JSON object
    #[arg(long, conflicts_with = "format")]
    json: bool,
}

impl Report {
    pub fn execute(self) -> Result<Status, Failure> {
        require!(!self.samples || self.format == Format::Csv, "--samples needs --format csv");
        if let [path] = &self.paths[..]
            && series::is_series(path)
        {
            require!(
                self.anchor.is_none() && self.test == SprtFlags::default(),
                "--anchor and --sprt are for runs; name one of the folders in {}",
                path.display()
            );
            let summary = series::stored_summary(path)?;
            if self.json { print_json(&summary) } else { self.format.print(of_series(&summary)) }?;
            return Ok(Status::Done);
        }
        let mut header = Some(games_csv::HEADER);
        let mut unprinted = None;
        let mut write_row = |row: String| {
            unprinted = print(&(header.take().unwrap_or_default().to_owned() + &row)).err();
            ensure!(unprinted.is_none(), "a row could not be printed");
            Ok(())
        };
        let request = Request {
            anchor: self.anchor.as_deref(),
            sprt: self
                .test
                .over(None)?
                .map(|table| table.test(RunRules::current().games.sprt))
                .transpose()?,
            game_rows: if self.format == Format::Csv && !self.samples {
                Some(&mut write_row)
            } else {
                None
            },
        };
        let paths: Vec<&Path> = self.paths.iter().map(PathBuf::as_path).collect();
        let collected = import::collect(&paths, request);
        if let Some(error) = unprinted {
            return Err(error.into());
        }
        let (summary, experiments) = collected?;
        if self.json || self.format == Format::Csv {
            for text in &summary.warnings {
                note(&format!("warning: {text}"));
            }
        }
        match self.format {
            _ if self.json => return print_json(&summary).map(|()| Status::Done),
            Format::Text | Format::Markdown | Format::Bbcode | Format::Html => {
                return self.format.print(compose(&summary, &experiments)).map(|()| Status::Done);
            }
            Format::Csv if header.is_none() => Ok(()),
            Format::Csv => {
                let all = || summary.runs.iter().chain([&summary]);
                let benches: Vec<_> = all().filter_map(|summary| summary.bench.as_ref()).collect();
                let agreements: Vec<_> =
                    all().filter_map(|summary| summary.agreement.as_ref()).collect();
                print(&if benches.is_empty() && !agreements.is_empty() {
                    csv::of_agreements(&agreements)
                } else {
                    csv::of_benches(&benches)
                })
            }
        }?;
        Ok(Status::Done)
    }
}
