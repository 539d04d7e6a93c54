//! How a family departs from plain UCI when it is configured, started and inspected.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};

use super::{EngineInfo, EngineSpec, Head, Launch};
use crate::uci::Go;

/// Each method's default is what a plain UCI engine needs.
pub trait Setup {
    /// Our own additions to the command line in UCI mode.
    fn uci_flags(&self, _spec: &EngineSpec) -> Vec<String> {
        Vec::new()
    }

    /// Whether `lenient` may leave out this option when the engine would not take it.
    fn may_leave_out(&self, _option: &str) -> bool {
        true
    }

    /// Refuses settings that the handshake allows, but that the engine would ignore or crash on.
    fn check(&self, _launch: &Launch) -> Result<()> {
        Ok(())
    }

    /// Makes it play by this head of its network. Doing so twice changes nothing.
    fn play_by_head(&self, launch: &mut Launch, _head: Head) -> Result<()> {
        bail!("`head` is for Lc0, and this is {}; remove the key", launch.handshake.name)
    }

    /// Whether a match may assign it a card. False if it would refuse one as configured.
    fn accepts_a_card(&self, _launch: &Launch) -> bool {
        true
    }

    /// Whether a cluster's worker should assign it a card that the user did not name.
    fn may_use_a_card(&self, _launch: &Launch) -> bool {
        true
    }

    /// Makes it run on these cards, which are numbered among those that this process may use.
    fn place_on_gpus(&self, launch: &mut Launch, gpus: &[u32]) -> Result<()> {
        let visible = std::env::var("CUDA_VISIBLE_DEVICES").ok();
        let card = |&gpu: &u32| match &visible {
            Some(list) => list.split(',').nth(gpu as usize).map(str::to_owned).with_context(|| {
                format!("CUDA_VISIBLE_DEVICES has no card number {gpu}; they are counted from 0")
            }),
            None => Ok(gpu.to_string()),
        };
        let list = gpus.iter().map(card).collect::<Result<Vec<_>>>()?.join(",");
        launch.spec.env.push(("CUDA_VISIBLE_DEVICES".into(), list));
        Ok(())
    }

    /// How many threads search at once.
    fn threads(&self, launch: &Launch) -> usize {
        launch.number("Threads").unwrap_or(1).max(1)
    }

    /// The smallest search that makes it load everything.
    fn warm_up(&self) -> Go {
        Go { depth: Some(1), ..Go::default() }
    }

    /// The engine's error message, with any advice on it.
    fn explain(&self, message: &str, _launch: &Launch) -> String {
        message.to_owned()
    }

    /// A `go` line to send during the inspection, because it makes the engine reveal a problem.
    fn trial_search(&self, _launch: &Launch) -> Option<&'static str> {
        None
    }

    /// Takes what it really loaded from its standard error, and returns warnings for the user.
    fn read_startup(
        &self,
        _stderr: &str,
        _: &mut Launch,
        _: &mut EngineInfo,
    ) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The weights file whose shape and checksum a run records as the engine's network.
    fn network_path(&self, _launch: &Launch) -> Option<PathBuf> {
        None
    }

    /// Warnings about those of a run's engines that belong to this family and, though configured
    /// differently, probably run the same code.
    fn same_code_warnings(&self, _engines: &[(&Launch, &EngineInfo)]) -> Vec<String> {
        Vec::new()
    }
}
