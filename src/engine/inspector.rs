//! Loading an engine once before a run, to learn what it is and whether it can do what is asked.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::info::EngineInfo;
use super::inputs::{self, Input, Inputs};
use super::launch::Launch;
use super::lc0::Network;
use super::session::{Engine, SetupError};
use super::{complaints, conformance};
use crate::chess::Limits;

/// What a run will do with an engine, as far as that bears on inspecting it.
#[derive(Clone, Debug, Default)]
pub struct Demands {
    /// The limits that it will search under.
    pub limits: Vec<Limits>,
    /// The files that a tune's candidates name.
    pub candidate_files: Vec<PathBuf>,
}

/// What was learnt of an engine.
pub struct Inspection {
    /// Its files are now watched, and what the engine chose for itself is set explicitly.
    pub launch: Launch,
    pub info: EngineInfo,
    pub warnings: Vec<String>,
}

/// Inspects engines one at a time. It reads a file once, however many engines share it.
#[derive(Default)]
pub struct Inspector {
    inputs: HashMap<PathBuf, Arc<Input>>,
    networks: HashMap<PathBuf, Network>,
    /// The files that an engine was seen to write as it loaded.
    outputs: HashSet<PathBuf>,
}

impl Inspector {
    /// Loads the engine, and adds what it then says of itself.
    pub async fn inspect(
        &mut self,
        mut launch: Launch,
        demands: &Demands,
    ) -> Result<Inspection, SetupError> {
        let before = self.describe(launch.clone(), demands).await?.launch.inputs.files;
        let mut engine = Engine::start_telling(&launch, None, crate::terminal::note).await?;
        let family = launch.family();
        if let Some(go) = family.trial_search(&launch) {
            // Only what the engine then prints to its standard error matters.
            let position = "position startpos moves e2e4";
            let _ = engine.search_by(position, go, launch.spec.load_timeout).await;
        }
        if !family.facts().obeys_limits {
            for &limits in &demands.limits {
                conformance::ensure_limits_are_kept(&mut engine, limits)
                    .await
                    .map_err(|problem| launch.error(problem))?;
            }
        }
        let output = engine.quit().await;
        let is_as_before =
            |path: &PathBuf| before.iter().any(|file| file.path == *path && !file.has_changed());
        self.outputs.extend(own_files(&launch).into_iter().filter(|path| !is_as_before(path)));

        let mut info = self.describe(launch.clone(), demands).await?.info;
        let mut warnings = family
            .read_startup(&output.stderr, &mut launch, &mut info)
            .map_err(|problem| launch.error(problem))?;
        let not_taken = complaints::options_not_taken(&launch, &output);
        warnings.extend(not_taken.iter().map(|clause| format!("it {clause}")));
        // The engine may have chosen a network for itself.
        let Inspection { launch, info: settled, .. } = self.describe(launch, demands).await?;
        let warnings = warnings.iter().map(|warning| format!("{}: {warning}", info.name)).collect();
        Ok(Inspection { launch, info: EngineInfo { network: settled.network, ..info }, warnings })
    }

    /// What can be known without loading it.
    pub async fn describe(
        &mut self,
        mut launch: Launch,
        demands: &Demands,
    ) -> Result<Inspection, SetupError> {
        let spec = &launch.spec;
        let binary = self.input(&spec.program.path().unwrap_or_default(), &launch).await?;
        let own = self.inputs(own_files(&launch), &launch).await?;
        let of_candidates = self.inputs(demands.candidate_files.clone(), &launch).await?;
        let (mut weights, mut network) = (None, None);
        if let Some(path) = launch.family().network_path(&launch) {
            weights = Some(self.input(&path, &launch).await?);
            network = Some(cached(&mut self.networks, &path, &launch, Network::read).await?);
        }
        let info = EngineInfo {
            name: spec.name.clone(),
            version: launch.handshake.name.clone(),
            author: launch.handshake.author.clone(),
            ignored_options: launch.ignored.clone(),
            threads: launch.number("Threads"),
            hash_mb: launch.number("Hash"),
            kind: launch.kind,
            binary_sha256: binary.sha256.clone(),
            commit: launch.built.as_ref().map(|built| built.commit().clone()),
            build: launch.built.as_ref().map(|built| built.command().to_owned()),
            options: spec.options.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            files: by_name(&own),
            candidate_files: by_name(&of_candidates),
            head: spec.head,
            args: spec.args.clone(),
            network,
            backend: launch.value("Backend").map(str::to_owned),
            ..EngineInfo::default()
        };
        launch.inputs =
            Inputs { binary: Some(binary), network: weights, files: [own, of_candidates].concat() };
        Ok(Inspection { launch, info, warnings: Vec::new() })
    }

    /// Forgets the checksums, so that each file is read again when an engine next names it.
    pub fn forget_contents(&mut self) {
        (self.inputs, self.networks) = Default::default();
    }

    async fn input(&mut self, path: &Path, launch: &Launch) -> Result<Arc<Input>, SetupError> {
        cached(&mut self.inputs, path, launch, Input::read).await
    }

    /// Reads these files, leaving out repeats and the files that engines write.
    async fn inputs(
        &mut self,
        paths: Vec<PathBuf>,
        launch: &Launch,
    ) -> Result<Vec<Arc<Input>>, SetupError> {
        let mut files: Vec<Arc<Input>> = Vec::new();
        for path in paths {
            if !self.outputs.contains(&path) && files.iter().all(|file| file.path != path) {
                files.push(self.input(&path, launch).await?);
            }
        }
        Ok(files)
    }
}

/// The files that its settings name, except its network, which is recorded on its own.
fn own_files(launch: &Launch) -> Vec<PathBuf> {
    let mut paths = inputs::named_files(&launch.spec, &launch.handshake.options);
    let network = launch.family().network_path(launch);
    paths.retain(|path| Some(path) != network.as_ref());
    paths
}

/// Each file's SHA-256. Of files that share a name, all but the last get a number.
fn by_name(files: &[Arc<Input>]) -> IndexMap<String, String> {
    let entry = |(place, file): (usize, &Arc<Input>)| {
        let name = file.name();
        let key = match files[place + 1..].iter().filter(|later| later.name() == name).count() {
            0 => name,
            later => format!("{name} #{}", later + 1),
        };
        (key, file.sha256.clone())
    };
    files.iter().enumerate().map(entry).collect()
}

/// Reads on another thread, since a large file takes seconds and Ctrl+C must work meanwhile.
async fn cached<T: Clone + Send + 'static>(
    cache: &mut HashMap<PathBuf, T>,
    path: &Path,
    launch: &Launch,
    read: fn(&Path) -> std::io::Result<T>,
) -> Result<T, SetupError> {
    if !cache.contains_key(path) {
        let owned = path.to_owned();
        let found = tokio::task::spawn_blocking(move || read(&owned))
            .await
            .unwrap_or_else(|why| Err(why.into()));
        let unreadable = |why| launch.error(format!("cannot read {}: {why}", path.display()));
        cache.insert(path.to_owned(), found.map_err(unreadable)?);
    }
    Ok(cache[path].clone())
}
