//! Comparing alpha-beta engines by their node counts and best moves at a fixed depth.

use serde::{Deserialize, Serialize};

use super::{Answer, Basis, Children, Probe, ProbeRequest, Prober, Probes, Quantity, Search};
use crate::engine::{Engine, Launch, Reply};

/// Every nth position is also searched to the greater depth.
const DEEP_EVERY: usize = 13;

/// The families' part of a run's agreement rules: the depth of most searches, and of the few deep
/// ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TreeDepths {
    depths: [u32; 2],
    /// For the built-in engine, which prunes little.
    pub(in crate::engine) builtin_depths: [u32; 2],
}

impl TreeDepths {
    /// The depths of a run that begins today.
    pub const CURRENT: Self = Self { depths: [8, 13], builtin_depths: [3, 5] };
}

/// The prober of an engine whose search with one thread is repeatable.
pub struct Trees {
    /// Picks the family's depths from the run's rules.
    pub depths: fn(TreeDepths) -> [u32; 2],
}

impl Trees {
    pub const USUAL: Self = Self { depths: |rules| rules.depths };
}

impl Prober for Trees {
    fn basis(&self) -> Basis {
        Basis::Tree
    }

    /// First every position to the lesser depth, and then a few to the greater.
    fn probes(&self, request: &ProbeRequest) -> Probes {
        let (count, [shallow, deep]) = (request.games.len(), (self.depths)(request.depths));
        let probe = |position: usize, depth| {
            let (game, go) = (request.games[position].clone(), format!("go depth {depth}"));
            let searches = vec![Search { game, go, children: Children::None }];
            Probe { position, is_batched: false, searches }
        };
        let first_depth = request.depth.unwrap_or(shallow);
        let mut probes: Vec<_> = (0..count).map(|position| probe(position, first_depth)).collect();
        if request.depth.is_some() {
            return Probes { passes: vec![(count, 1.0)], probes };
        }
        probes.extend((0..count).step_by(DEEP_EVERY).map(|position| probe(position, deep)));
        Probes { passes: vec![(count, 0.6), (probes.len(), 1.0)], probes }
    }

    fn read(&self, engine: &Engine, reply: Reply, _: &Probe, index: usize, into: &mut Answer) {
        if let Some(nodes) = engine.info().nodes {
            into.figures.insert((index, None, Quantity::Nodes), nodes as f64);
        }
        into.best_move = Some(reply.best.played);
    }

    fn why_no_figures(&self) -> &'static str {
        "one of the two reports no nodes"
    }

    fn neutral(&self, launch: &Launch) -> Launch {
        let mut neutral = launch.clone();
        if launch.threads() > 1 {
            neutral.spec.options.set("Threads", "1");
        }
        neutral
    }

    fn differences_by_design(&self, a: &Launch, b: &Launch) -> Vec<String> {
        if a.threads() == b.threads() { Vec::new() } else { vec!["Threads".into()] }
    }

    fn options_to_repeat(&self, _: &Probe) -> Vec<(&'static str, &'static str)> {
        vec![("Threads", "1")]
    }

    fn arbiter(&self, _: &Launch) -> Option<Launch> {
        None
    }

    fn evaluation_options(&self) -> &'static [&'static str] {
        &[]
    }

    fn covers(&self, _: &str) -> bool {
        true
    }
}
