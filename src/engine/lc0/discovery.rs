//! The settings that `tune --auto` races, chosen from Lc0's build, its network and this machine.

use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use toml::{Table, Value};

use super::backend::{is_gpu_backend, is_real_backend, offered};
use super::flags::{SHOW_HIDDEN, has_config_flag, minor_version};
use super::keys::group_of;
use super::network::Body;
use crate::engine::{Demands, Discovery, Engine, EngineInfo, Fault, Inspector, Launch, SetupError};
use crate::machine::{self, Machine};
use crate::terminal::note;
use crate::text::excerpt;
use crate::uci::{Declared, Go};

/// The length of the searches that decide which backends are worth racing.
const SCREENING: Duration = Duration::from_secs(1);
/// A backend may prepare itself at its first batch of each size. It counts as still doing so while
/// each search is faster than the last by this factor.
const STILL_WARMING: f64 = 1.2;
const MAX_SCREENINGS: usize = 10;
/// A backend that is this many times slower than the fastest is not raced: no setting makes that up.
const HOPELESS: f64 = 3.0;

struct Loaded {
    backend: String,
    info: EngineInfo,
    nps: f64,
}

/// Tries each backend of the build, allowing each up to `patience` to load.
pub async fn discover(untuned: &Launch, patience: Duration) -> Result<Discovery> {
    let configured = settings_of_config_file(untuned).await?;
    let mut spec = untuned.spec.clone();
    configured.iter().for_each(|(name, value)| spec.options.set(name, value));
    let untuned = &untuned.with_spec(spec)?;
    // A name that ends in `-auto` turns into one of the others.
    let real =
        offered(untuned).iter().filter(|name| is_real_backend(name) && !name.ends_with("-auto"));
    let (mut inspector, mut loaded, mut refusals) = (Inspector::default(), Vec::new(), Vec::new());
    for backend in real {
        note(&format!("Trying {backend}"));
        match screen(untuned, backend, patience, &mut inspector).await {
            Ok(found) => loaded.push(found),
            Err(SetupError { problem, .. }) => {
                let cause = excerpt(problem.lines().next().unwrap_or_default());
                refusals.push(format!("{backend} does not load: {cause}"));
            }
        }
    }
    loaded.sort_by(|a, b| b.nps.total_cmp(&a.nps));
    let Some(fastest) = loaded.first().map(|best| best.nps) else {
        bail!(
            "with these settings, Lc0 loads on none of its backends.\n  {}",
            refusals.join("\n  ")
        )
    };
    let (mut findings, mut racing) = (Vec::new(), Vec::new());
    for Loaded { backend, info, nps } in &loaded {
        findings.push(match info.backend.as_deref() {
            Some(real) if real != backend && loaded.iter().any(|other| other.backend == real) => {
                format!("{backend} turns into {real} with this network")
            }
            _ if HOPELESS * nps < fastest => {
                format!("{backend} loads, but at about {nps:.0} NPS it is too far behind")
            }
            _ => {
                racing.push(backend.as_str());
                format!("{backend} loads, at about {nps:.0} NPS")
            }
        });
    }
    findings.extend(refusals);
    let loads_as_it_is = Engine::try_out(&with_patience(untuned, patience)).await.is_ok();
    let uses_cuda = racing.iter().any(|backend| backend.starts_with("cu"));
    let cards = if uses_cuda { machine::card_names() } else { Vec::new() };
    Ok(Discovery {
        space: space(&racing, &loaded[0].info, &cards, Machine::threads()),
        fallback: (!loads_as_it_is).then(|| loaded[0].backend.clone()),
        configured,
        findings,
    })
}

/// What the user's `lc0.config` sets, where the engine's own options do not. We start Lc0 without
/// that file. With it, Lc0 declares the file's values as its defaults.
async fn settings_of_config_file(untuned: &Launch) -> Result<Vec<(String, String)>> {
    let Launch { spec, .. } = untuned;
    if has_config_flag(spec) || spec.options.get("ConfigFile").is_some() {
        return Ok(Vec::new());
    }
    let (engine, with_file) = Engine::greet(spec, &[SHOW_HIDDEN.into()], None).await?;
    engine.quit().await;
    let its_backend = with_file.options.iter().find(|option| option.name == "Backend");
    let has_its_backend = spec
        .options
        .get("Backend")
        .is_none_or(|name| its_backend.is_some_and(|it| it.default == name));
    let is_from_file = |option: &Declared| {
        let name = option.name.as_str();
        untuned.declared(name).is_some_and(|plain| plain.default != option.default)
            && spec.options.get(name).is_none()
            && name != "ConfigFile"
            && (name != "BackendOptions" || has_its_backend)
    };
    Ok(with_file
        .options
        .iter()
        .filter(|it| is_from_file(it))
        .map(|it| (it.name.clone(), it.default.clone()))
        .collect())
}

fn with_patience(launch: &Launch, patience: Duration) -> Launch {
    let mut launch = launch.clone();
    launch.spec.load_timeout = launch.spec.load_timeout.min(patience);
    launch
}

async fn screen(
    untuned: &Launch,
    backend: &str,
    patience: Duration,
    inspector: &mut Inspector,
) -> Result<Loaded, SetupError> {
    let mut spec = with_patience(untuned, patience).spec;
    spec.options.set("Backend", backend);
    if untuned.value("Backend").map(group_of) != Some(group_of(backend)) {
        spec.options.remove("BackendOptions");
    }
    let launch = untuned.with_spec(spec)?;
    let inspected = inspector.inspect(launch, &Demands::default()).await?;
    let mut engine = Engine::start(&inspected.launch.for_timing(), None).await?;
    let nps = warm_speed(&mut engine, patience)
        .await
        .map_err(|fault| untuned.error(format!("in a search it {fault}")))?;
    engine.quit().await;
    Ok(Loaded { backend: backend.into(), info: inspected.info, nps })
}

/// The best NPS, once that has stopped growing.
async fn warm_speed(engine: &mut Engine, patience: Duration) -> Result<f64, Fault> {
    let mut best = 0.0;
    for _ in 0..MAX_SCREENINGS {
        let nps = search_speed(engine, patience).await?;
        if nps < STILL_WARMING * best {
            return Ok(nps.max(best));
        }
        best = nps;
    }
    Ok(best)
}

/// The NPS of one short search, from an empty tree.
async fn search_speed(engine: &mut Engine, patience: Duration) -> Result<f64, Fault> {
    engine.new_game().await?;
    let (go, began) = (Go::for_time(SCREENING), Instant::now());
    engine.search("position startpos moves e2e4", &go, patience).await?;
    let said = engine.info();
    Ok(match said.nps {
        Some(nps) => nps as f64,
        None => said.nodes.unwrap_or(0) as f64 / began.elapsed().as_secs_f64(),
    })
}

/// The settings that can matter for these backends, with this Lc0 and network, on these NVIDIA `cards`.
fn space(backends: &[&str], info: &EngineInfo, cards: &[String], threads: usize) -> Table {
    let has = |group: &str| {
        backends.iter().any(|&backend| backend == group || group_of(backend) == group)
    };
    let minor = minor_version(&info.version).unwrap_or(u32::MAX);
    let filters = match info.network.as_ref().and_then(|network| Some(network.shape?.body)) {
        Some(Body::Residual { filters, .. }) => Some(filters),
        _ => None,
    };
    let for_backends = |values: Vec<Value>, groups: &[&str]| {
        let keys = [("values".into(), values.into()), ("backends".into(), groups.to_vec().into())];
        Value::from(Table::from_iter(keys))
    };

    let switches = [
        ("res_block_fusing", "cuda-fp16", filters.is_some_and(|filters| filters % 32 == 0)),
        ("custom_winograd", "cudnn", filters.is_some()),
        ("multi_stream", "cuda", minor >= 28),
        ("cache_opt", "cuda-fp16", filters.is_some() && minor >= 29),
        ("enable-gemm-metacommand", "dx12", true),
        ("enable-conv-metacommand", "dx12", true),
    ];
    let mut opts = Table::new();
    for (key, group, applies) in switches {
        if applies && has(group) {
            opts.insert(key.into(), for_backends(vec![false.into(), true.into()], &[group]));
        }
    }

    let (mut names, mut options) = (backends.to_vec(), Table::new());
    if let (Some(backend), [first, _, ..]) =
        (backends.iter().find(|backend| backend.starts_with("cu")), cards)
    {
        if cards.iter().all(|card| card == first) {
            let children: String = (0..cards.len()).map(|card| format!(",(gpu={card})")).collect();
            let (opts, wrappers) =
                (format!("backend={backend}{children}"), ["multiplexing", "demux"]);
            names.extend(wrappers);
            options.insert("BackendOptions".into(), for_backends(vec![opts.into()], &wrappers));
        } else {
            // A slow card would hold up a fast one, so unlike cards are tried one at a time.
            let numbers = (0..cards.len() as i64).map(Value::from).collect();
            opts.insert("gpu".into(), for_backends(numbers, &["cuda", "cudnn"]));
        }
    }
    let on_gpu = backends.iter().any(|backend| is_gpu_backend(backend));
    // A still larger batch is often faster, and as often weaker.
    let sizes: &[i64] = if on_gpu { &[64, 128, 256] } else { &[8, 16, 32] };
    let mut thread_counts: Vec<i64> = if on_gpu {
        vec![2, 3, cards.len() as i64 + 1]
    } else {
        vec![1, threads as i64 / 2, threads.min(128) as i64]
    };
    thread_counts.retain(|&count| (1..=threads as i64 + i64::from(on_gpu)).contains(&count));
    thread_counts.sort_unstable();
    thread_counts.dedup();
    for (name, values) in [("MinibatchSize", sizes), ("Threads", &thread_counts)] {
        let mut list = vec![Value::from("unset")];
        list.extend(values.iter().copied().map(Value::from));
        options.insert(name.into(), list.into());
    }

    let mut space = Table::from_iter([("backend".into(), names.into())]);
    if !opts.is_empty() {
        space.insert("backend_opts".into(), opts.into());
    }
    space.insert("options".into(), options.into());
    space
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::lc0::network::{Network, Shape};
    use crate::testing::keys_of_space;

    fn keys(backends: &[&str], body: Body, cards: &[&str]) -> String {
        let network = Network {
            file: String::new(),
            sha256: String::new(),
            shape: Some(Shape { body, flops_per_eval: 1 }),
        };
        let info = EngineInfo {
            version: "Lc0 v0.32.1".into(),
            network: Some(network),
            ..EngineInfo::default()
        };
        let cards: Vec<String> = cards.iter().map(|&card| card.into()).collect();
        keys_of_space(&space(backends, &info, &cards, 8))
    }

    #[test]
    fn the_space_has_only_what_matters_for_the_network_and_the_cards() {
        let (residual, transformer) = (
            Body::Residual { blocks: 20, filters: 256 },
            Body::Transformer { layers: 15, width: 768, heads: 24 },
        );
        assert_eq!(
            keys(&["cuda-fp16", "cudnn-fp16"], residual, &["A"]),
            "backend res_block_fusing custom_winograd multi_stream cache_opt MinibatchSize Threads"
        );
        assert_eq!(
            keys(&["cuda-fp16"], transformer, &["A", "A"]),
            "backend backend_opts multi_stream MinibatchSize Threads"
        );
        assert_eq!(
            keys(&["cuda-fp16"], transformer, &["A", "B"]),
            "backend multi_stream gpu MinibatchSize Threads"
        );
        assert_eq!(keys(&["blas", "eigen"], residual, &[]), "backend MinibatchSize Threads");
    }
}
