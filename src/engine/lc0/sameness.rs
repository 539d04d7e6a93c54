//! Configurations that are written differently but probably run the same code.

use std::collections::BTreeMap;

use super::LOADING_OPTIONS;
use super::backend::Backend;
use super::backend_opts::{BackendOpts, OptValue};
use super::keys::group_of;
use super::network::Body;
use crate::engine::{EngineInfo, Launch};

const FUSING: &str = "res_block_fusing";

/// A configuration without the settings that have no effect.
#[derive(PartialEq)]
struct Effective<'a> {
    binary: &'a str,
    network: Option<&'a str>,
    backend: &'a str,
    workers: Vec<BackendOpts>,
    options: BTreeMap<&'a str, &'a str>,
    surroundings: (&'a [String], &'a [(String, String)]),
}

pub fn same_code_warnings(engines: &[(&Launch, &EngineInfo)]) -> Vec<String> {
    let engines: Vec<_> = engines
        .iter()
        .filter_map(|&(launch, info)| Some((launch, effective(launch, info)?)))
        .collect();
    let mut warnings = Vec::new();
    for (i, (second, (effective, second_reasons))) in engines.iter().enumerate() {
        let is_twin = |(first, (other, _)): &&(&Launch, (Effective, _))| {
            other == effective && first.spec.options != second.spec.options
        };
        if let Some((first, (_, first_reasons))) = engines[..i].iter().find(is_twin) {
            let mut reasons = [&first_reasons[..], second_reasons].concat();
            reasons.sort();
            reasons.dedup();
            if reasons.is_empty() {
                reasons.push("they differ only in settings that are the defaults".into());
            }
            let (a, b, why) = (&first.spec.name, &second.spec.name, reasons.join("; "));
            warnings.push(format!("{a} and {b} probably run the same code: {why}."));
        }
    }
    warnings
}

/// Also returns why each setting that was dropped has no effect.
fn effective<'a>(launch: &'a Launch, info: &'a EngineInfo) -> Option<(Effective<'a>, Vec<String>)> {
    let (backend, resolved) = (Backend::of(launch).ok()?, info.backend.as_deref()?);
    let mut reasons = Vec::new();
    if !backend.is_wrapper() && backend.name != resolved {
        reasons.push(format!("{} became {resolved}", backend.name));
    }
    let mut workers = Vec::new();
    for Backend { name, mut opts } in backend.workers(launch) {
        if let Some(&OptValue::Bool(fused)) = opts.get(FUSING)
            && matches!(group_of(&name), "cuda" | "cudnn")
            && let Some(reason) = why_fusing_is_idle(fused, resolved.contains("fp16"), info)
        {
            opts.remove(FUSING);
            reasons.push(reason);
        }
        workers.push(opts.sorted());
    }
    let matters = |&(name, value): &(&str, &str)| {
        !LOADING_OPTIONS.contains(&name)
            && launch.declared(name).is_none_or(|option| option.default != value)
    };
    let effective = Effective {
        binary: &info.binary_sha256,
        network: info.network_sha256(),
        backend: resolved,
        workers,
        options: launch.spec.options.iter().filter(matters).collect(),
        surroundings: (&launch.spec.args, &launch.spec.env),
    };
    Some((effective, reasons))
}

/// Why `res_block_fusing=fused` changes nothing, if that is known.
fn why_fusing_is_idle(fused: bool, fp16: bool, info: &EngineInfo) -> Option<String> {
    let filters = match info.network.as_ref()?.shape.as_ref()?.body {
        Body::Transformer { .. } => {
            return Some(format!("`{FUSING}` does nothing for a transformer"));
        }
        Body::Residual { filters, .. } => filters,
    };
    let (old, new) = (fp16 && filters <= 384, fp16 && filters % 32 == 0);
    let minor = super::flags::minor_version(&info.version)?;
    let default = match minor {
        ..=26 => old,
        32.. => new,
        _ => (old == new).then_some(new)?,
    };
    (fused == default)
        .then(|| format!("`{FUSING}={fused}` is the default here, so compare true with false"))
}
