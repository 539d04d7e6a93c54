//! A network's shape and its cost per evaluation, read from the weights file.

use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use prost::Message;
use prost::bytes::Bytes;
use serde::{Deserialize, Serialize};

use crate::machine::sha256_of_file;

/// Protocol buffers end here.
const MAX_BYTES: u64 = 2 << 30;
const SQUARES: u64 = 64;

/// An Lc0 weights file: its name, its checksum and what is in it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Network {
    pub file: String,
    pub sha256: String,
    /// `None` for an ONNX network, or any format that we cannot read.
    pub shape: Option<Shape>,
}

/// A network's architecture, and the arithmetic that one position costs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    #[serde(flatten)]
    pub body: Body,
    /// Two for each multiply-add of the plain algorithm, whatever shortcuts a backend takes.
    pub flops_per_eval: u64,
}

/// The main part of a network, between its input and its heads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Body {
    Residual { blocks: u64, filters: u64 },
    Transformer { layers: u64, width: u64, heads: u64 },
}

impl fmt::Display for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Body::Residual { blocks, filters } => write!(f, "{blocks}x{filters}"),
            Body::Transformer { layers, width, heads } => {
                write!(f, "transformer, {layers} layers of {width}, {heads} heads")
            }
        }
    }
}

impl Network {
    pub fn read(path: &Path) -> io::Result<Self> {
        let mut bytes = Vec::new();
        let mut unpacked = flate2::read::MultiGzDecoder::new(File::open(path)?).take(MAX_BYTES);
        // Lc0 takes a network with or without gzip.
        if unpacked.read_to_end(&mut bytes).is_err() {
            bytes.clear();
            File::open(path)?.take(MAX_BYTES).read_to_end(&mut bytes)?;
        }
        Ok(Self {
            file: path.file_name().unwrap_or_default().display().to_string(),
            sha256: sha256_of_file(path)?,
            shape: Net::decode(Bytes::from(bytes)).ok().and_then(|net| net.weights?.shape()),
        })
    }
}

/// Declares the part of a message of Lc0's `net.proto` that holds weights we count.
macro_rules! messages {
    ($($name:ident { $($field:ident: $type:ident = $tag:tt),* $(; $($extra:tt)*)? })*) => {$(
        #[derive(Clone, PartialEq, Message)]
        struct $name {
            $(#[prost(message, optional, tag = $tag)] $field: Option<$type>,)*
            $($($extra)*)?
        }
    )*};
}

#[derive(Clone, PartialEq, Message)]
struct Layer {
    #[prost(bytes = "bytes", tag = 3)]
    params: Bytes,
    #[prost(int32, tag = 4)]
    encoding: i32,
}

messages! {
    Net { weights: Weights = 10 }
    Conv { weights: Layer = 1 }
    Dense2 { first: Layer = 1, second: Layer = 3 }
    Residual { conv1: Conv = 1, conv2: Conv = 2, squeeze: Dense2 = 3 }
    Smolgen { compress: Layer = 1, dense1: Layer = 2, dense2: Layer = 6 }
    Attention { q: Layer = 1, q_bias: Layer = 2, k: Layer = 3, v: Layer = 5, dense: Layer = 7, smolgen: Smolgen = 9 }
    Encoder { attention: Attention = 1, feed_forward: Dense2 = 4 }
    PolicyHead { embed: Layer = 1, q: Layer = 3, q_bias: Layer = 4, k: Layer = 5 }
    PolicyHeads { embed: Layer = 1, vanilla: PolicyHead = 3 }
    ValueHead { embed: Layer = 1, dense1: Layer = 3, dense2: Layer = 5, conv: Conv = 11 }
    ValueHeads { winner: ValueHead = 1 }
    Weights {
        input: Conv = 1, preprocess: Layer = 37, embed: Layer = 25, embed_bias: Layer = 26,
        embed_feed_forward: Dense2 = 41, smolgen: Layer = 35,
        policy1: Conv = 11, policy: Conv = 3, policy_dense: Layer = 4, policy_q: Layer = 17,
        policy_q_bias: Layer = 18, policy_k: Layer = 19, policy_heads: PolicyHeads = 45,
        value: Conv = 6, value_embed: Layer = 29, value1: Layer = 7, value2: Layer = 9,
        value_heads: ValueHeads = 44,
        moves_left: Conv = 12, moves_embed: Layer = 31, moves1: Layer = 13, moves2: Layer = 15;
        #[prost(message, repeated, tag = 2)] residual: Vec<Residual>,
        #[prost(message, repeated, tag = 27)] encoder: Vec<Encoder>,
        #[prost(message, repeated, tag = 21)] policy_encoder: Vec<Encoder>,
        #[prost(uint32, tag = 28)] heads: u32,
    }
}

/// The number of weights in these layers.
fn size<const N: usize>(layers: [&Option<Layer>; N]) -> u64 {
    const FLOAT32: i32 = 4;
    let count =
        |layer: &Layer| layer.params.len() as u64 / if layer.encoding == FLOAT32 { 4 } else { 2 };
    layers.into_iter().flatten().map(count).sum()
}

fn conv_size<const N: usize>(convs: [&Option<Conv>; N]) -> u64 {
    convs.into_iter().flatten().map(|conv| size([&conv.weights])).sum()
}

fn dense_size(dense: &Option<Dense2>) -> u64 {
    dense.as_ref().map_or(0, |dense| size([&dense.first, &dense.second]))
}

/// Each method gives multiply-adds. A weight is used once, or once for each square.
impl Weights {
    fn shape(&self) -> Option<Shape> {
        let body = if self.encoder.is_empty() {
            // The input convolution is 3 x 3 over 112 planes.
            let filters = Some(conv_size([&self.input]) / (112 * 9)).filter(|&n| n > 0)?;
            Body::Residual { blocks: self.residual.len() as u64, filters }
        } else {
            let (layers, heads) = (self.encoder.len() as u64, self.heads.into());
            Body::Transformer { layers, width: size([&self.embed_bias]), heads }
        };
        Some(Shape { body, flops_per_eval: 2 * (self.trunk() + self.policy() + self.value()) })
    }

    fn trunk(&self) -> u64 {
        let block =
            |b: &Residual| SQUARES * conv_size([&b.conv1, &b.conv2]) + dense_size(&b.squeeze);
        let input =
            conv_size([&self.input]) + size([&self.embed]) + dense_size(&self.embed_feed_forward);
        let encoders = self.encoder.iter().chain(&self.policy_encoder);
        SQUARES * input
            + size([&self.preprocess])
            + self.residual.iter().map(block).sum::<u64>()
            + encoders.map(|encoder| self.encoder_cost(encoder)).sum::<u64>()
    }

    fn encoder_cost(&self, encoder: &Encoder) -> u64 {
        let Some(a) = &encoder.attention else { return 0 };
        let smolgen = a.smolgen.as_ref().map_or(0, |s| {
            SQUARES * size([&s.compress])
                + size([&s.dense1, &s.dense2])
                + u64::from(self.heads) * size([&self.smolgen])
        });
        // Queries meet keys, and the result meets the values, for every two squares.
        let attention = 2 * SQUARES * SQUARES * size([&a.q_bias]);
        SQUARES * (size([&a.q, &a.k, &a.v, &a.dense]) + dense_size(&encoder.feed_forward))
            + attention
            + smolgen
    }

    fn policy(&self) -> u64 {
        let attending = |embed: u64, q, q_bias, k| {
            SQUARES * (embed + size([q, k])) + SQUARES * SQUARES * size([q_bias])
        };
        if let Some(PolicyHeads { embed, vanilla: Some(head) }) = &self.policy_heads {
            attending(size([embed]).max(size([&head.embed])), &head.q, &head.q_bias, &head.k)
        } else if self.policy_q.is_some() {
            let embed = size([&self.policy_dense]);
            attending(embed, &self.policy_q, &self.policy_q_bias, &self.policy_k)
        } else {
            SQUARES * conv_size([&self.policy1, &self.policy]) + size([&self.policy_dense])
        }
    }

    /// The moves-left head has the form of a value head.
    fn value(&self) -> u64 {
        let head = |conv, embed, dense1, dense2| {
            SQUARES * (conv_size([conv]) + size([embed])) + size([dense1, dense2])
        };
        let value = match self.value_heads.as_ref().and_then(|heads| heads.winner.as_ref()) {
            Some(v) => head(&v.conv, &v.embed, &v.dense1, &v.dense2),
            None => head(&self.value, &self.value_embed, &self.value1, &self.value2),
        };
        value + head(&self.moves_left, &self.moves_embed, &self.moves1, &self.moves2)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn layer(weights: usize) -> Option<Layer> {
        Some(Layer { params: vec![0; 2 * weights].into(), encoding: 0 })
    }

    fn shape_in_file(weights: Weights) -> Option<Shape> {
        let file = tempfile::NamedTempFile::new().unwrap();
        let mut packed = flate2::write::GzEncoder::new(&file, flate2::Compression::fast());
        packed.write_all(&Net { weights: Some(weights) }.encode_to_vec()).unwrap();
        packed.finish().unwrap();
        Network::read(file.path()).unwrap().shape
    }

    #[test]
    fn a_residual_tower_costs_its_convolutions_on_every_square() {
        let conv = |inputs: usize| Some(Conv { weights: layer(inputs * 32 * 9) });
        let block = Residual { conv1: conv(32), conv2: conv(32), squeeze: None };
        let weights = Weights {
            input: conv(112),
            residual: vec![block; 3],
            value1: layer(100),
            ..Weights::default()
        };
        let flops_per_eval = 2 * (64 * 9 * 32 * (112 + 6 * 32) + 100);
        let body = Body::Residual { blocks: 3, filters: 32 };
        assert_eq!(shape_in_file(weights), Some(Shape { body, flops_per_eval }));
    }

    #[test]
    fn a_transformer_also_pays_for_attention_between_squares() {
        let square = || layer(16 * 16);
        let attention = Attention {
            q: square(),
            q_bias: layer(16),
            k: square(),
            v: square(),
            dense: square(),
            smolgen: None,
        };
        let feed_forward = Some(Dense2 { first: layer(16 * 24), second: layer(24 * 16) });
        let encoder = vec![Encoder { attention: Some(attention), feed_forward }; 2];
        let weights = Weights { encoder, embed_bias: layer(16), heads: 4, ..Weights::default() };
        let flops_per_eval = 2 * 2 * (64 * (4 * 16 * 16 + 2 * 16 * 24) + 2 * 64 * 64 * 16);
        let body = Body::Transformer { layers: 2, width: 16, heads: 4 };
        assert_eq!(shape_in_file(weights), Some(Shape { body, flops_per_eval }));
    }
}
