//! How each family is made to show what it computes, so that two configurations can be compared.

mod trees;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
pub use trees::{TreeDepths, Trees};

use super::{Engine, Launch, Reply};
use crate::chess::LiveGame;

/// What two configurations are compared in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// The outputs of a network.
    Network,
    /// Node counts and best moves at a fixed depth.
    #[default]
    Tree,
}

/// What `agreement` asks of a family. Most families use [`Trees`].
pub trait Prober: Sync {
    fn basis(&self) -> Basis;

    /// The searches to give both configurations.
    fn probes(&self, request: &ProbeRequest) -> Probes;

    /// Adds the figures of the search that has just ended, which is this `index` of `probe`.
    fn read(&self, engine: &Engine, reply: Reply, probe: &Probe, index: usize, into: &mut Answer);

    /// Why there is no verdict when the answers have no figure in common.
    fn why_no_figures(&self) -> &'static str;

    /// The configuration without the settings that would change its answers by design.
    fn neutral(&self, launch: &Launch) -> Launch;

    /// Those of these settings in which the two differ.
    fn differences_by_design(&self, a: &Launch, b: &Launch) -> Vec<String>;

    /// The options that a user must set to repeat this probe by hand.
    fn options_to_repeat(&self, probe: &Probe) -> Vec<(&'static str, &'static str)>;

    /// A configuration that can be trusted to tell which of two is wrong, if the build has one.
    fn arbiter(&self, launch: &Launch) -> Option<Launch>;

    /// The options that choose the code which evaluates a network.
    fn evaluation_options(&self) -> &'static [&'static str];

    /// Whether the probes can show the effect of a change to this file of the engine's repository.
    fn covers(&self, path: &str) -> bool;
}

/// What the probes of one comparison are made from.
pub struct ProbeRequest<'a> {
    pub games: &'a [LiveGame],
    /// Every configuration that will be given these probes.
    pub engines: &'a [&'a Launch],
    /// The user's depth, in place of `depths`.
    pub depth: Option<u32>,
    pub depths: TreeDepths,
}

/// All the probes of a comparison, in passes. Each pass gets its share of the time.
pub struct Probes {
    pub probes: Vec<Probe>,
    /// For each pass, the index after its last probe, and the share of the time that may be used up
    /// by then.
    pub passes: Vec<(usize, f64)>,
}

/// A few searches that begin with `ucinewgame`, and so do not depend on any before them.
pub struct Probe {
    /// Which of the request's games it starts from.
    pub position: usize,
    /// It has several positions evaluated in one batch.
    pub is_batched: bool,
    pub searches: Vec<Search>,
}

/// A position, and the `go` line for it.
pub struct Search {
    pub game: LiveGame,
    pub go: String,
    pub children: Children,
}

/// The moves of the root whose values are read.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Children {
    All,
    /// No captures, since two lines that capture the same piece can lead to one position.
    Quiet,
    None,
}

/// All that a configuration said to one probe.
#[derive(Clone, Debug, Default)]
pub struct Answer {
    pub figures: BTreeMap<Key, f64>,
    /// Only where trees are compared.
    pub best_move: Option<String>,
}

/// Names a figure: the index of the search, the root's move (`None` is the root), and the quantity.
pub type Key = (usize, Option<String>, Quantity);

/// What a figure measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Quantity {
    Policy,
    Value,
    Draw,
    MovesLeft,
    Nodes,
}
