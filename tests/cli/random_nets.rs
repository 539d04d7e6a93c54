//! Lc0 networks of real shapes with random weights. The numbers are the fields of Lc0's `net.proto`.

use prost::encoding::{bytes, fixed32, float, uint32};
use rand::rngs::ChaCha8Rng;
use rand::{Rng, SeedableRng};

type Message = Vec<u8>;

fn message(fields: impl IntoIterator<Item = (u32, Message)>) -> Message {
    let mut message = Vec::new();
    for (field, content) in fields {
        bytes::encode(field, &content, &mut message);
    }
    message
}

fn numbers(fields: &[(u32, u32)]) -> Message {
    let mut message = Vec::new();
    for (field, number) in fields {
        uint32::encode(*field, number, &mut message);
    }
    message
}

struct Layers(ChaCha8Rng);

impl Layers {
    fn between(&mut self, low: f32, high: f32, count: usize) -> Message {
        let (mut layer, mut params) = (Vec::new(), vec![0; 2 * count]);
        self.0.fill_bytes(&mut params);
        float::encode(1, &low, &mut layer);
        float::encode(2, &high, &mut layer);
        bytes::encode(3, &params, &mut layer);
        layer
    }

    /// Weights that keep a signal's size, as `field`, and their biases as the next.
    fn dense(&mut self, field: u32, inputs: usize, outputs: usize) -> Message {
        let reach = (3.0 / inputs as f32).sqrt();
        message([
            (field, self.between(-reach, reach, inputs * outputs)),
            (field + 1, self.between(-0.1, 0.1, outputs)),
        ])
    }

    fn conv(&mut self, field: u32, inputs: usize, outputs: usize) -> Message {
        message([(field, self.dense(1, inputs, outputs))])
    }

    fn norm(&mut self, field: u32, width: usize) -> Message {
        message([
            (field, self.between(0.9, 1.1, width)),
            (field + 1, self.between(-0.1, 0.1, width)),
        ])
    }

    /// The file, with the last layers of the value and moves-left heads added to `body`.
    fn file(&mut self, structure: u32, policy: u32, body: Vec<Message>) -> Vec<u8> {
        let heads = [
            self.dense(7, 32 * 64, 128),
            self.dense(9, 128, 3),
            self.dense(13, 8 * 64, 128),
            self.dense(15, 128, 1),
        ];
        let network_format =
            numbers(&[(1, 1), (2, 2), (3, structure), (4, policy), (5, 2), (6, 1)]);
        let format = [numbers(&[(1, 1)]), message([(2, network_format)])].concat();
        let mut file = Vec::new();
        fixed32::encode(1, &0x1c0, &mut file);
        file.extend(message([
            (3, numbers(&[(1, 0), (2, 25)])),
            (4, format),
            (10, [body.concat(), heads.concat()].concat()),
        ]));
        file
    }
}

pub fn residual(blocks: usize, filters: usize) -> Vec<u8> {
    let mut layers = Layers(ChaCha8Rng::seed_from_u64(1));
    let mut body = vec![layers.conv(1, 112 * 9, filters)];
    for _ in 0..blocks {
        let squeeze = [layers.dense(1, filters, 32), layers.dense(3, 32, 2 * filters)].concat();
        let block = [
            layers.conv(1, 9 * filters, filters),
            layers.conv(2, 9 * filters, filters),
            message([(3, squeeze)]),
        ];
        body.push(message([(2, block.concat())]));
    }
    body.extend([
        layers.conv(11, 9 * filters, filters),
        layers.conv(3, 9 * filters, 80),
        layers.conv(6, filters, 32),
        layers.conv(12, filters, 8),
    ]);
    layers.file(4, 2, body)
}

pub fn transformer(depth: usize, width: usize, heads: u32) -> Vec<u8> {
    let mut layers = Layers(ChaCha8Rng::seed_from_u64(1));
    let mut body = vec![layers.dense(25, 112 + 64, width), numbers(&[(28, heads)])];
    for _ in 0..depth {
        let attention = [1, 3, 5, 7].map(|field| layers.dense(field, width, width)).concat();
        let feed_forward =
            [layers.dense(1, width, 2 * width), layers.dense(3, 2 * width, width)].concat();
        let encoder = [
            message([(1, attention), (4, feed_forward)]),
            layers.norm(2, width),
            layers.norm(5, width),
        ];
        body.push(message([(27, encoder.concat())]));
    }
    body.extend([4, 17, 19].map(|field| layers.dense(field, width, width)));
    body.extend([
        message([(22, layers.between(-0.1, 0.1, 4 * width))]),
        layers.dense(29, width, 32),
        layers.dense(31, width, 8),
    ]);
    layers.file(6, 3, body)
}
