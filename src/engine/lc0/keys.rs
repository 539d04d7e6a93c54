//! The backend-opts that each backend is known to read, from v0.26.3 to v0.33-dev.
//!
//! A newer Lc0 may have more, so this table only ever gives hints.

/// The type of a backend-opt's value. Lc0 never converts one to another.
#[derive(Clone, Copy)]
pub enum Type {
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
pub const WRAPPER: Keys = &[("threads", Int), ("max_batch", Int), ("minimum-split-size", Int)];

pub const BACKEND_GROUPS: [(&str, &[Keys]); 9] = [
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

/// The group of backends that share their keys: `cuda` for `cuda-fp16`.
pub fn group_of(backend: &str) -> &str {
    backend.split('-').next().unwrap_or(backend)
}

pub fn keys_of(backend: &str) -> Option<Vec<(&'static str, Type)>> {
    Some(BACKEND_GROUPS.iter().find(|(name, _)| *name == group_of(backend))?.1.concat())
}

pub fn is_known_backend(backend: &str) -> bool {
    keys_of(backend).is_some()
}
