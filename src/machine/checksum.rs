//! SHA-256, which tells whether a binary, network or book is still the same.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use sha2::{Digest, Sha256};

/// In lower-case hex, as `sha256sum` prints it.
pub fn sha256(bytes: impl Read) -> io::Result<String> {
    let (mut bytes, mut hasher) = (BufReader::with_capacity(1 << 17, bytes), Sha256::new());
    loop {
        let chunk = bytes.fill_buf()?;
        if chunk.is_empty() {
            return Ok(hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect());
        }
        hasher.update(chunk);
        let length = chunk.len();
        bytes.consume(length);
    }
}

pub fn sha256_of_file(path: &Path) -> io::Result<String> {
    sha256(File::open(path)?)
}
