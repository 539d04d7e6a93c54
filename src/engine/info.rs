//! What an engine really is and really loaded, as opposed to what was asked for.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::lc0::{self, Network, Startup};
use super::{Engine, Ignored, Kind, Launch, SetupError};
use crate::machine::sha256_of_file;
use crate::text::regex;

/// What a run records of an engine: which program and files it is, and what it loaded.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct EngineInfo {
    pub name: String,
    /// Its `id name`.
    pub version: String,
    pub author: String,
    pub kind: Kind,
    pub binary_sha256: String,
    pub args: Vec<String>,
    /// As sent.
    pub options: IndexMap<String, String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ignored_options: Vec<Ignored>,
    /// The values in force of `Threads` and `Hash`, if it has them.
    pub threads: Option<u64>,
    pub hash_mb: Option<u64>,
    /// The SHA-256 of each script, network or book that its arguments and options name.
    pub files: IndexMap<String, String>,
    pub network: Option<Network>,
    /// The one that runs, which for Lc0 may differ from the one asked for.
    pub backend: Option<String>,
    pub gpus: Vec<String>,
    pub cuda: Option<String>,
    pub cudnn: Option<String>,
}

impl EngineInfo {
    pub fn uses_gpu(&self) -> bool {
        let on_gpu = regex!(r"cuda|cudnn|dx12|opencl|onnx-(trt|dml|rocm)|metal|sycl");
        !self.gpus.is_empty()
            || self.backend.as_ref().is_some_and(|backend| on_gpu.is_match(backend))
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.ignored_options.iter().map(|Ignored { option, .. }| {
            format!("{} plays without the option `{option}`, which it would not take.", self.name)
        })
    }

    /// What would make this engine's games unfit to be counted with those of `earlier`.
    pub fn change_since(&self, earlier: &Self) -> Option<String> {
        let network = |info: &Self| info.network.as_ref().map(|net| net.sha256.clone());
        if self.binary_sha256 != earlier.binary_sha256 || self.version != earlier.version {
            Some("binary".into())
        } else if network(self) != network(earlier) {
            Some("network".into())
        } else if self.backend != earlier.backend {
            Some("backend".into())
        } else {
            let changed =
                earlier.files.iter().find(|(name, sum)| self.files.get(*name) != Some(sum));
            changed.map(|(name, _)| format!("file {name}"))
        }
    }
}

/// What was learnt from loading an engine once.
pub struct Inspection {
    /// With anything that the engine chose for itself now fixed.
    pub launch: Launch,
    pub info: EngineInfo,
    pub warnings: Vec<String>,
}

/// Loads engines one at a time. It reads a file once, however many engines share it.
#[derive(Default)]
pub struct Inspector {
    sums: HashMap<PathBuf, String>,
    networks: HashMap<PathBuf, Network>,
}

impl Inspector {
    /// Loads the engine, and adds what it then says of itself.
    pub async fn inspect(&mut self, mut launch: Launch) -> Result<Inspection, SetupError> {
        let stderr = Engine::start(&launch, None).await?.quit().await.stderr;
        let (spec, mut info, mut warnings) =
            (launch.spec.clone(), self.describe(&launch).await?, Vec::new());
        if launch.kind == Kind::Lc0 {
            warnings = Startup::parse(&stderr)
                .apply(&mut launch, &mut info)
                .map_err(|p| SetupError::new(&spec, p))?;
            // It may have found a network for itself.
            info.network = self.describe(&launch).await?.network;
        }
        let warnings = warnings.iter().map(|warning| format!("{}: {warning}", spec.name)).collect();
        Ok(Inspection { launch, info, warnings })
    }

    /// What can be known without loading it.
    pub async fn describe(&mut self, launch: &Launch) -> Result<EngineInfo, SetupError> {
        let spec = &launch.spec;
        let unreadable = |path: &Path, why| {
            SetupError::new(spec, format!("cannot read {}: {why}", path.display()))
        };
        let binary = spec.program.path().unwrap_or_default();
        let mut info = EngineInfo {
            name: spec.name.clone(),
            version: launch.identity.name.clone(),
            author: launch.identity.author.clone(),
            ignored_options: launch.ignored.clone(),
            threads: launch.value("Threads").and_then(|value| value.parse().ok()),
            hash_mb: launch.value("Hash").and_then(|value| value.parse().ok()),
            kind: launch.kind,
            binary_sha256: self.sum(&binary).await.map_err(|why| unreadable(&binary, why))?,
            options: spec.options.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            files: IndexMap::new(),
            args: spec.args.clone(),
            network: None,
            backend: launch.value("Backend").map(str::to_owned),
            gpus: Vec::new(),
            cuda: None,
            cudnn: None,
        };
        for path in named_files(launch) {
            let sum = self.sum(&path).await.map_err(|why| unreadable(&path, why))?;
            info.files.insert(path.file_name().unwrap_or_default().display().to_string(), sum);
        }

        if let Some(path) = lc0::weights_path(launch)
            && launch.kind == Kind::Lc0
        {
            info.network = Some(self.network(&path).await.map_err(|why| unreadable(&path, why))?);
        }
        Ok(info)
    }

    async fn sum(&mut self, path: &Path) -> std::io::Result<String> {
        cached(&mut self.sums, path, sha256_of_file).await
    }

    async fn network(&mut self, path: &Path) -> std::io::Result<Network> {
        cached(&mut self.networks, path, Network::read).await
    }
}

/// A large file takes seconds, during which Ctrl+C must still be heard.
async fn cached<T: Clone + Send + 'static>(
    cache: &mut HashMap<PathBuf, T>,
    path: &Path,
    read: fn(&Path) -> std::io::Result<T>,
) -> std::io::Result<T> {
    if !cache.contains_key(path) {
        let owned = path.to_owned();
        cache.insert(path.to_owned(), tokio::task::spawn_blocking(move || read(&owned)).await??);
    }
    Ok(cache[path].clone())
}

/// The files that decide how the engine plays. Those that it writes, such as logs, stay out.
fn named_files(launch: &Launch) -> Vec<PathBuf> {
    let is_input = regex!(r"(?i)eval|nnue|net|book|weights|config");
    let is_code = regex!(r"(?i)\.(py|sh|js|jar|dll|exe|nnue|onnx)$");
    let is_lc0_network = |name| launch.kind == Kind::Lc0 && name == "WeightsFile";
    let options = launch.spec.options.iter();
    let values = options.filter(|&(name, _)| is_input.is_match(name) && !is_lc0_network(name));
    // An interpreter's script comes first, whatever it is called.
    let arguments = launch
        .spec
        .args
        .iter()
        .enumerate()
        .filter(|(place, arg)| *place == 0 || is_code.is_match(arg))
        .map(|(_, arg)| arg.as_str());
    let paths =
        values.map(|(_, value)| value).chain(arguments).map(|name| launch.spec.dir.join(name));
    paths.filter(|path| path.is_file()).collect()
}
