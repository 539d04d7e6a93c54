//! A tune's winning settings: `best.toml`, `best.txt`, SPSA's `params.txt` and Lc0's `lc0.config`.

use std::path::Path;

use anyhow::Result;

use crate::files::replace_file;
use crate::report::{SettingsForms, tune_finding};
use crate::state::RunState;
use crate::summary::Summary;

/// Writes nothing until the tune has its winner.
pub fn write(state: &RunState, summary: &Summary, folder: &Path) -> Result<()> {
    let (Some(tune), Some(found), Some(winner)) = (&state.tune, &summary.tune, state.winner())
    else {
        return Ok(());
    };
    if found.winner_is_different {
        return Ok(());
    }
    let verdict = format!("# {}\n", tune_finding(found));

    let legend =
        "# The first engine has the winning settings, and the second is the untuned one.\n";
    let experiment = state.experiment.confirmation_toml(tune.plan.finalists(tune.best()))?;
    replace_file(folder, "best.toml", &format!("{verdict}{legend}{experiment}"))?;

    let SettingsForms { setoptions, config, command } =
        SettingsForms::of(winner, &winner.args, |_, value| value.to_owned());
    let command = command.map(|line| line + "\n\n").unwrap_or_default();
    replace_file(folder, "best.txt", &format!("{verdict}{command}{setoptions}\n"))?;
    if !found.spsa.is_empty() {
        let form = tune.plan.params_form;
        let lines = found.spsa.iter().map(|result| form.line(&result.parameter, result.value));
        replace_file(folder, "params.txt", &lines.collect::<String>())?;
    }
    if let Some((file, config)) = config {
        replace_file(folder, file, &format!("{verdict}{config}\n"))?;
    }
    Ok(())
}
