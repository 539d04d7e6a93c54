//! The backend-opts that each backend is known to read, from v0.26.3 to v0.33-dev.
//!
//! A newer Lc0 may have more, so this table only ever gives hints.

use super::backend::Backend;
use crate::engine::Launch;
use crate::text::nearest;
use crate::uci::OptValue;

#[derive(Clone, Copy, PartialEq)]
enum Type {
    Bool,
    Int,
    Text,
}

use Type::{Bool, Int, Text};

type Keys = &'static [(&'static str, Type)];

const HEADS: Keys = &[("policy_head", Text), ("value_head", Text)];
const NVIDIA: Keys = &[
    ("gpu", Int),
    ("max_batch", Int),
    ("min_batch", Int),
    ("res_block_fusing", Bool),
    ("graph_capture", Bool),
    ("mlh", Bool),
];
const CUDA: Keys = &[("multi_stream", Bool), ("cache_opt", Bool), ("fused_mha", Bool)];
const CUDNN: Keys = &[("custom_winograd", Bool), ("nhwc", Bool)];
const DX12: Keys = &[
    ("gpu", Int),
    ("fp16", Bool),
    ("enable-gemm-metacommand", Bool),
    ("enable-conv-metacommand", Bool),
    ("max_batch", Int),
    ("mlh", Bool),
];
const ONNX: Keys = &[
    ("gpu", Int),
    ("threads", Int),
    ("batch", Int),
    ("steps", Int),
    ("min_batch", Int),
    ("optimize", Int),
    ("fp16", Bool),
    ("datatype", Text),
    ("opset", Int),
    ("ir", Int),
    ("alt_mish", Bool),
    ("alt_layernorm", Bool),
    ("no_shape", Bool),
];
const BLAS: Keys = &[("batch_size", Int), ("threads", Int), ("mlh", Bool)];
const OPENCL: Keys = &[
    ("gpu", Int),
    ("batch_size", Int),
    ("tune_batch_size", Int),
    ("force_tune", Bool),
    ("tune_only", Bool),
    ("tune_exhaustive", Bool),
    ("tuner_file", Text),
    ("mlh", Bool),
];
const RANDOM: Keys = &[("delay", Int), ("seed", Int), ("uniform", Bool)];
const WRAPPER: Keys = &[("threads", Int), ("max_batch", Int), ("minimum-split-size", Int)];

const FAMILIES: [(&str, &[Keys]); 9] = [
    ("cuda", &[NVIDIA, CUDA, HEADS]),
    ("cudnn", &[NVIDIA, CUDNN]),
    ("dx12", &[DX12]),
    ("onnx", &[ONNX, HEADS]),
    ("blas", &[BLAS, HEADS]),
    ("eigen", &[BLAS, HEADS]),
    ("opencl", &[OPENCL]),
    ("random", &[RANDOM]),
    ("trivial", &[]),
];

/// `cuda` for `cuda-fp16`.
pub fn family(backend: &str) -> &str {
    backend.split('-').next().unwrap_or(backend)
}

fn keys_of(backend: &str) -> Option<Vec<(&'static str, Type)>> {
    FAMILIES.iter().find(|(name, _)| *name == family(backend)).map(|(_, groups)| groups.concat())
}

pub fn is_known_backend(backend: &str) -> bool {
    keys_of(backend).is_some()
}

/// Doubts about the backend-opts, each a sentence.
pub fn hints(launch: &Launch) -> Vec<String> {
    let Ok(backend) = Backend::of(launch) else { return Vec::new() };
    let wrapper = if backend.is_wrapper() { WRAPPER } else { &[] };
    let mut hints = Vec::new();
    for worker in backend.workers(launch) {
        let Some(mut keys) = keys_of(&worker.name) else { continue };
        keys.extend(wrapper);
        for hint in worker.opts.values().filter_map(|(key, value)| hint(&worker, &keys, key, value))
        {
            if !hints.contains(&hint) {
                hints.push(hint);
            }
        }
    }
    hints
}

fn hint(worker: &Backend, keys: &[(&str, Type)], key: &str, value: &OptValue) -> Option<String> {
    let backend = &worker.name;
    let Some((_, wanted)) = keys.iter().find(|(known, _)| *known == key) else {
        let reads_it =
            |name: &&str| keys_of(name).is_some_and(|keys| keys.iter().any(|k| k.0 == key));
        let readers: Vec<&str> = FAMILIES.iter().map(|(name, _)| *name).filter(reads_it).collect();
        return Some(match nearest(key, keys.iter().map(|(known, _)| *known)) {
            _ if !readers.is_empty() => {
                format!("`{key}` is a key of {}, not of {backend}.", readers.join(" and "))
            }
            Some(near) => format!("`{key}` is no known key of {backend}; the nearest is `{near}`."),
            None => format!("{backend} has no known keys."),
        });
    };
    let without_winograd = worker.opts.get("custom_winograd") == Some(&OptValue::Bool(false));
    match (wanted, value) {
        (Bool, OptValue::Bool(_)) if key == "res_block_fusing" && without_winograd => {
            Some(format!("{backend} reads `{key}` only when `custom_winograd` is on."))
        }
        (Bool, OptValue::Bool(_)) | (Int, OptValue::Int(_)) | (Text, OptValue::Text(_)) => None,
        (Bool, _) => Some(format!("`{key}` takes true or false, in lower case and unquoted.")),
        (Int, _) => Some(format!("`{key}` takes a whole number, unquoted and without a point.")),
        (Text, _) => Some(format!("`{key}` takes a word.")),
    }
}
