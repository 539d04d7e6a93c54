//! The backend as configured: a plain one, or a wrapper with children.

use anyhow::{Result, bail, ensure};

use super::backend_opts::{BackendOpts, OptValue};
use super::keys::{group_of, is_known_backend};
use crate::engine::Launch;
use crate::text::{excerpt, if_near, regex};

/// These make one child backend for each sub-dictionary.
const WRAPPERS: [&str; 3] = ["multiplexing", "demux", "roundrobin"];

/// These read sub-dictionaries by rules of their own, which are left to Lc0.
const SPECIAL: [&str; 2] = ["check", "recordreplay"];

/// These answer without a network, for tests of Lc0's search.
const FAKES: [&str; 2] = ["random", "trivial"];

/// The batch of a backend that is not known to choose another.
const USUAL_BATCH: u64 = 256;
/// CUDA's own batch is twice the card's multiprocessors, which is below this on any card so far.
const LARGEST_CUDA_BATCH: i32 = 512;

pub const ON_CPU: [&str; 4] = ["blas", "eigen", "onednn", "onnx-cpu"];

/// One of Lc0's backends by name, with its backend-opts.
#[derive(Clone)]
pub struct Backend {
    pub name: String,
    pub opts: BackendOpts,
}

impl Backend {
    pub fn of(launch: &Launch) -> Result<Self> {
        let name = launch.value("Backend").unwrap_or_default().to_owned();
        Ok(Self { name, opts: launch.value("BackendOptions").unwrap_or_default().parse()? })
    }

    pub fn is_wrapper(&self) -> bool {
        WRAPPERS.contains(&self.name.as_str())
    }

    /// A wrapper's children, each with the keys that it inherits. Lc0 takes a child's backend
    /// from the `backend` key, else from the name of its sub-dictionary, else the default.
    fn children(&self, default: &str) -> Vec<Self> {
        let mut inherited = self.opts.clone();
        inherited.children.clear();
        let child = |name: &str, own: &BackendOpts| {
            let mut opts = inherited.clone().overlaid(own);
            match opts.remove("backend") {
                Some(OptValue::Text(name)) => Self { name, opts },
                _ => Self { name: name.to_owned(), opts },
            }
        };
        if self.opts.children.is_empty() {
            return vec![child(default, &BackendOpts::default())];
        }
        let listed = self.opts.children.iter();
        listed.map(|(name, own)| child(name.as_deref().unwrap_or_default(), own)).collect()
    }

    /// The backends that evaluate positions: this one, or the children of a wrapper.
    pub fn workers(&self, launch: &Launch) -> Vec<Self> {
        if self.is_wrapper() { self.children(default_backend(launch)) } else { vec![self.clone()] }
    }

    fn runs_on_cpu(&self) -> bool {
        is_cpu_backend(&self.name)
    }

    /// The backend-opt that chooses its card.
    fn card_key(&self) -> &'static str {
        if self.name == "xla" { "device" } else { "gpu" }
    }

    fn streams(&self) -> usize {
        1 + usize::from(self.opts.get("multi_stream") == Some(&OptValue::Bool(true)))
    }
}

pub fn is_cpu_backend(backend: &str) -> bool {
    ON_CPU.contains(&backend) || backend.ends_with("-cpu")
}

/// Whether it computes a network itself. One that we have never heard of is taken to.
pub fn is_real_backend(backend: &str) -> bool {
    !WRAPPERS.iter().chain(&SPECIAL).chain(&FAKES).any(|&name| name == backend)
}

/// A backend that is not known to run on the CPU counts as using a card, which is the more cautious.
/// `backend` may also be a wrapper with its children's names, as in `demux(cuda, cuda)`.
pub fn is_gpu_backend(backend: &str) -> bool {
    let mut names = regex!(r"[\w-]+").find_iter(backend).map(|name| name.as_str().to_lowercase());
    names.any(|name| is_real_backend(&name) && !is_cpu_backend(&name))
}

fn every_worker(launch: &Launch, is_so: fn(&Backend) -> bool) -> bool {
    Backend::of(launch).is_ok_and(|backend| backend.workers(launch).iter().all(is_so))
}

/// Whether its backend can be told which card to use. Others refuse the backend-opt.
pub fn takes_a_card(launch: &Launch) -> bool {
    !every_worker(launch, |worker| worker.runs_on_cpu() || FAKES.contains(&worker.name.as_str()))
}

/// Its `MinibatchSize`. At 0 Lc0 leaves the size to the backend, so that is estimated.
pub fn batch_size(launch: &Launch) -> u64 {
    if let Some(size @ 1..) = launch.number("MinibatchSize") {
        return size;
    }
    let own_size = |worker: &Backend| match worker.name.as_str() {
        "blas" | "eigen" => 7,
        "onednn" => 64,
        _ => USUAL_BATCH,
    };
    let workers = Backend::of(launch).map(|backend| backend.workers(launch)).unwrap_or_default();
    workers.iter().map(own_size).max().unwrap_or(USUAL_BATCH)
}

/// Whether its backend can work on several batches at once, which takes a thread for each.
pub fn needs_threads(launch: &Launch) -> bool {
    Backend::of(launch).is_ok_and(|backend| {
        backend.name != "demux"
            && backend.workers(launch).iter().map(Backend::streams).sum::<usize>() > 1
    })
}

fn default_backend(launch: &Launch) -> &str {
    offered(launch).first().map_or("", String::as_str)
}

pub fn offered(launch: &Launch) -> &[String] {
    launch.declared("Backend").map_or(&[], |option| option.choices())
}

/// `Threads`, or for 0 the number that Lc0 then picks (`Search::StartThreads` in v0.32).
pub fn search_threads(launch: &Launch) -> usize {
    if let Some(threads @ 1..) = launch.number("Threads") {
        return threads;
    }
    let Ok(backend) = Backend::of(launch) else { return 2 };
    let (name, workers) = (backend.name.as_str(), backend.workers(launch));
    let threads_of = |worker: &Backend| match worker.opts.get("threads") {
        Some(&OptValue::Int(threads @ 1..)) if name == "multiplexing" => threads as usize,
        _ => worker.streams(),
    };
    let suggested = match name {
        "demux" => 1,
        "roundrobin" => workers.len(),
        _ => workers.iter().map(threads_of).sum(),
    };
    suggested + usize::from(!workers.iter().all(Backend::runs_on_cpu))
}

/// Refuses what Lc0 would ignore in silence, crash on, or refuse in words that explain nothing.
pub fn check_backend(launch: &Launch) -> Result<()> {
    let backend = Backend::of(launch)?;
    if SPECIAL.contains(&backend.name.as_str()) {
        return Ok(());
    }
    check_level(&backend, launch)?;
    check_batch(&backend, launch)?;
    check_time_manager(launch)
}

/// Refuses a batch that the backend has no room for: CUDA would overrun its buffers, and dx12 aborts.
fn check_batch(backend: &Backend, launch: &Launch) -> Result<()> {
    let Some(size) = launch.number::<i32>("MinibatchSize") else {
        return Ok(());
    };
    // `demux` gives each child only a part of the batch.
    if backend.name == "demux" {
        return Ok(());
    }
    for worker in backend.workers(launch) {
        let limit = match (group_of(&worker.name), worker.opts.get("max_batch")) {
            ("cuda" | "cudnn", Some(&OptValue::Int(limit))) => limit,
            ("dx12", Some(&OptValue::Int(limit))) => limit.min(256),
            ("dx12", _) => 256,
            _ => continue,
        };
        let own_size =
            if group_of(&worker.name) == "cuda" { LARGEST_CUDA_BATCH } else { USUAL_BATCH as i32 };
        ensure!(
            size > 0 || own_size <= limit || launch.spec.has_run,
            "`MinibatchSize` is 0, so {} chooses a batch of up to {own_size} whatever its `max_batch`; set `MinibatchSize` to {limit} or less",
            worker.name
        );
        ensure!(
            size <= limit,
            "`MinibatchSize` is {size}, and {} has room for batches of {limit}; lower it, or raise any backend-opt `max_batch`",
            worker.name
        );
    }
    Ok(())
}

/// `TimeManager` has the grammar of backend-opts, so Lc0 ignores a parameter without a value there too.
fn check_time_manager(launch: &Launch) -> Result<()> {
    let Some(Ok(managers)) = launch.spec.options.get("TimeManager").map(str::parse::<BackendOpts>)
    else {
        return Ok(());
    };
    let mut bare = managers.children.iter().flat_map(|(_, manager)| &manager.children);
    let Some(name) = bare.find_map(|(name, _)| name.as_deref().map(excerpt)) else { return Ok(()) };
    bail!("in `TimeManager`, `{name}` has no value, and Lc0 would ignore it; write name=value")
}

fn check_level(backend: &Backend, launch: &Launch) -> Result<()> {
    let Backend { name, opts } = backend;
    let offered = offered(launch);
    // A backend that this build lacks deserves that message, not one about a missing value.
    let names_a_child = |key: &String| {
        backend.is_wrapper()
            && opts.get("backend").is_none()
            && (offered.is_empty() || offered.contains(key) || is_known_backend(key))
    };
    for (key, child) in &opts.children {
        let (Some(key), true) = (key, child.is_empty()) else { continue };
        let shown = excerpt(key);
        ensure!(
            !key.contains('='),
            "Lc0 would ignore these backend-opts, since they stand in quotes of their \
             own; write {shown} without them"
        );
        ensure!(
            names_a_child(key),
            "the backend-opt `{shown}` has no value, and Lc0 would ignore it; write {shown}=true"
        );
    }
    if !backend.is_wrapper() {
        let nests = opts.get("backend").is_some() || !opts.children.is_empty();
        ensure!(
            !nests || !is_known_backend(name),
            "the backend-opts `{opts}` describe child backends, which `{name}` does not have. \
                 Set backend = \"multiplexing\" to use them, or list the cards as gpus = [0, 1]"
        );
        return Ok(());
    }
    for child in backend.children(default_backend(launch)) {
        if child.name.is_empty() && !opts.children.is_empty() {
            bail!("a child of `{name}` names no backend; add backend=NAME to `{opts}`");
        } else if !offered.is_empty() && !offered.contains(&child.name) {
            bail!(
                "this build has no backend `{}`, which `{name}` asks for{}. \
                 Choose one of: {}",
                excerpt(&child.name),
                if_near(&child.name, offered.iter().map(String::as_str)),
                offered.join(", ")
            );
        } else if child.is_wrapper()
            && matches!(opts.get("backend"), Some(OptValue::Text(b)) if *b == child.name)
        {
            bail!(
                "with backend={0} among its own backend-opts, `{name}` would create itself until \
                 Lc0 crashes; name the backend that does the work there",
                child.name
            );
        } else if !child.is_wrapper() && !SPECIAL.contains(&child.name.as_str()) {
            check_level(&child, launch)?;
        }
    }
    Ok(())
}

/// One card becomes `gpu=N`; several become children of a wrapper.
pub fn place_on_gpus(launch: &mut Launch, gpus: &[u32]) -> Result<()> {
    let mut backend = Backend::of(launch)?;
    let key = backend.card_key();
    if backend.opts.get(key).is_some() || !backend.opts.children.is_empty() {
        bail!(
            "both `gpus` and the backend-opts `{}` choose its cards; keep one of the two",
            backend.opts
        );
    }
    let card = |gpu: u32| OptValue::Int(gpu.cast_signed());
    if let [only] = *gpus {
        backend.opts.set(key, card(only));
    } else {
        if !backend.is_wrapper() {
            let worker = std::mem::replace(&mut backend.name, "multiplexing".into());
            backend.opts.set("backend", OptValue::Text(worker));
        } else if backend.opts.get("backend").is_none() {
            backend.opts.set("backend", OptValue::Text(default_backend(launch).into()));
        }
        for &gpu in gpus {
            let mut child = BackendOpts::default();
            child.set(key, card(gpu));
            backend.opts.children.push((None, child));
        }
        launch.spec.options.set("Backend", backend.name);
    }
    launch.spec.options.set("BackendOptions", backend.opts.to_string());
    Ok(())
}

/// The largest batch that every backend has room for, where a backend-opt says so.
pub fn max_batch(launch: &Launch) -> Option<u32> {
    let limit = |backend: &Backend| match backend.opts.get("max_batch") {
        Some(&OptValue::Int(size)) => size.try_into().ok(),
        _ => None,
    };
    Backend::of(launch).ok()?.workers(launch).iter().filter_map(limit).min()
}
