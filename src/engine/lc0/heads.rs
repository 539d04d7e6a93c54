//! Playing by one head of the network, which each version of Lc0 is asked for in its own way.
//!
//! | Version | Policy | Value |
//! |---|---|---|
//! | From v0.32 | the mode `policyhead` | the mode `valuehead` |
//! | v0.31 | a search of one node | the option `ValueOnly` |
//! | Older | a search of one node | none |

use anyhow::{Result, ensure};

use super::flags::{in_mode, minor_version};
use crate::engine::{Head, Ignored, Launch};
use crate::text::regex;

const FIRST_WITH_MODES: u32 = 32;
const VALUE_OPTION: &str = "ValueOnly";

/// Every `go` of such an engine asks for one node, which is all that the oldest way needs.
pub fn choose(launch: &mut Launch, head: Head) -> Result<()> {
    let version = &launch.handshake.name;
    if minor_version(version) >= Some(FIRST_WITH_MODES) {
        let mode = format!("{head}head");
        launch.spec.args.retain(|arg| *arg != mode);
        launch.spec.args = in_mode(&launch.spec, &mode);
        leave_out_search_options(launch);
    } else if head == Head::Value {
        ensure!(
            launch.declared(VALUE_OPTION).is_some(),
            "{version} cannot play by its value head; use v0.31 or later, or `head = \"policy\"`"
        );
        launch.spec.options.set(VALUE_OPTION, "true");
    }
    Ok(())
}

/// A mode without search refuses these, and they may come from defaults that other engines need.
fn leave_out_search_options(launch: &mut Launch) {
    let is_kept = regex!(
        "^(WeightsFile|Backend.*|NNCacheSize|PolicyTemperature|HistoryFill|LogFile|ConfigFile|SyzygyPath|Ponder|StrictTiming|UCI_Chess960|UCI_Show.*)$"
    );
    for (name, _) in launch.spec.options.clone().iter() {
        if launch.declared(name).is_some() && !is_kept.is_match(name) {
            launch.spec.options.remove(name);
            launch.ignored.push(Ignored { option: name.to_owned(), value: None });
        }
    }
}
