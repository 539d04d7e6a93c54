//! `--on-finish`: the user's own command, run when a run has ended.

use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use tokio::process::Command;

use super::{Conclusion, with_engines};
use crate::terminal::warn;
use crate::text::clipped;

/// A command that hangs must not hold up a queue.
const TIME_LIMIT: Duration = Duration::from_secs(60);
/// Windows allows a variable 32,767 characters.
const ANSWER_CHARS: usize = 4000;

/// Runs `line` in a shell. Its failure is only a warning, since the run's result stands.
pub fn run(line: &str, conclusion: &Conclusion) {
    if let Err(why) = with_engines(try_run(line, conclusion)) {
        warn(format!("the command of --on-finish failed: {why:#}"));
    }
}

async fn try_run(line: &str, Conclusion { status, folder, answer }: &Conclusion) -> Result<()> {
    // cmd.exe would read the text of a variable as part of the command, and PowerShell does not.
    let (shell, flags): (_, &[_]) =
        if cfg!(windows) { ("powershell", &["-NoProfile", "-Command"]) } else { ("sh", &["-c"]) };
    let folder = folder.as_ref().map(std::path::absolute).transpose()?;
    let mut command = Command::new(shell);
    command.args(flags).arg(line).kill_on_drop(true);
    command.env("FLAGFALL_RUN", folder.unwrap_or_default());
    command.env("FLAGFALL_ANSWER", clipped(&answer.replace(char::is_control, " "), ANSWER_CHARS));
    command.env("FLAGFALL_STATUS", (*status as u8).to_string());
    // With --json, stdout holds the summary and nothing else.
    command.stdin(Stdio::null()).stdout(std::io::stderr());
    let ended = tokio::time::timeout(TIME_LIMIT, command.status()).await.ok();
    let status = ended.context("it took over the limit of a minute")??;
    ensure!(status.success(), "it ended with {status}");
    Ok(())
}
