//! Shell completions and manual pages, both made from the command line's own definition.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, CommandFactory};

use super::{Cli, Status, print};
use crate::failure::{Failure, unwritten};

#[derive(Args)]
pub struct Completions {
    /// The shell to complete in
    #[arg(ignore_case = true)]
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn execute(self) -> Result<Status, Failure> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "flagfall", &mut script);
        print(&String::from_utf8_lossy(&script))?;
        Ok(Status::Done)
    }
}

#[derive(Args)]
pub struct Man {
    /// Where flagfall.1 and a page for each command go
    dir: PathBuf,
}

impl Man {
    pub fn execute(self) -> Result<Status, Failure> {
        let written = std::fs::create_dir_all(&self.dir)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.dir));
        written.map_err(unwritten(&self.dir, ""))?;
        Ok(Status::Done)
    }
}
