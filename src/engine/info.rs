//! What an engine really is and really loaded, as opposed to what was asked for.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::lc0::Network;
use super::probe::Basis;
use super::{Head, Ignored, Kind};
use crate::source::Commit;

/// What a run records of an engine: which program and files it is, and what it loaded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EngineInfo {
    pub name: String,
    /// Its `id name`.
    pub version: String,
    pub author: String,
    pub kind: Kind,
    pub binary_sha256: String,
    /// For an engine from git, what was built and how.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<Commit>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub build: Option<String>,
    /// Set if it plays without search.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head: Option<Head>,
    pub args: Vec<String>,
    /// The options as they were sent.
    pub options: IndexMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored_options: Vec<Ignored>,
    /// The values in force of `Threads` and `Hash`, if it has them.
    pub threads: Option<u64>,
    pub hash_mb: Option<u64>,
    /// The SHA-256 of each file that its settings name, by the file's name.
    pub files: IndexMap<String, String>,
    /// The same for the files that only a tune's candidates name.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    pub candidate_files: IndexMap<String, String>,
    pub network: Option<Network>,
    /// The backend that runs, which for Lc0 may differ from the one asked for.
    pub backend: Option<String>,
    pub gpus: Vec<String>,
    pub cuda: Option<String>,
    pub cudnn: Option<String>,
}

impl EngineInfo {
    pub fn uses_gpu(&self) -> bool {
        !self.gpus.is_empty()
            || self.backend.as_deref().is_some_and(self.kind.facts().is_gpu_backend)
    }

    /// What it is compared in when `agreement` checks it.
    pub fn basis(&self) -> Basis {
        self.kind.facts().prober.basis()
    }

    /// Whether both are of one family that is compared by its network's outputs, and have the same
    /// network.
    pub fn shares_network(&self, other: &Self) -> bool {
        self.basis() == Basis::Network
            && self.kind == other.kind
            && self.network_sha256() == other.network_sha256()
    }

    pub(super) fn network_sha256(&self) -> Option<&str> {
        Some(&self.network.as_ref()?.sha256)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.ignored_options.iter().map(|Ignored { option, .. }| {
            format!("{} plays without the option `{option}`, which it would not take.", self.name)
        })
    }

    /// What would make this engine's games unfit to be counted with those of `earlier`.
    pub fn change_since(&self, earlier: &Self) -> Option<String> {
        if self.binary_sha256 != earlier.binary_sha256 || self.version != earlier.version {
            Some("binary".into())
        } else if self.network_sha256() != earlier.network_sha256() {
            Some("network".into())
        } else if self.backend != earlier.backend {
            Some("backend".into())
        } else {
            let sets =
                [(&earlier.files, &self.files), (&earlier.candidate_files, &self.candidate_files)];
            let changed = sets.into_iter().find_map(|(then, now)| {
                then.iter().find(|(name, sum)| now.get(*name) != Some(sum))
            });
            changed.map(|(name, _)| format!("file {name}"))
        }
    }

    /// The checksum that was recorded for the file that an option's value names.
    pub fn sha256_of(&self, value: &str) -> Option<&str> {
        let name = value.rsplit(['/', '\\']).next()?;
        match &self.network {
            Some(network) if network.file == name => Some(&network.sha256),
            _ => self.files.get(name).map(String::as_str),
        }
    }

    /// Whether a file of this content is among those that it reads.
    pub fn reads(&self, sha256: &str) -> bool {
        self.files.values().chain(self.candidate_files.values()).any(|sum| sum == sha256)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_backend_means_a_gpu_only_in_a_family_that_has_such_backends() {
        let uses_gpu = |kind| {
            EngineInfo { kind, backend: Some("bitboard".into()), ..EngineInfo::default() }
                .uses_gpu()
        };
        assert_eq!([Kind::Lc0, Kind::Builtin, Kind::Uci].map(uses_gpu), [true, false, false]);
    }
}
