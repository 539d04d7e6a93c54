//! Files packed as gzip, Zstandard or zip, known by their first bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, Result, bail};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// Hands `read` the file's name and its unpacked bytes. Of a zip archive, that is the one member
/// for which `is_wanted` holds.
pub fn unpack(
    path: &Path,
    is_wanted: impl Fn(&Path) -> bool,
    read: impl FnOnce(&Path, &mut dyn Read) -> Result<()>,
) -> Result<()> {
    let unreadable = || format!("cannot read {}", path.display());
    let mut file = BufReader::new(File::open(path).with_context(unreadable)?);
    match file.fill_buf().with_context(unreadable)? {
        [0x1f, 0x8b, ..] => read(path, &mut flate2::bufread::MultiGzDecoder::new(file)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => {
            read(path, &mut Frames { file, decoder: FrameDecoder::new() })
        }
        [b'P', b'K', 3, 4, ..] => {
            let mut archive = zip::ZipArchive::new(file).with_context(unreadable)?;
            let names = archive.file_names().flatten().map(|name| name.into_owned());
            let wanted: Vec<String> = names
                .filter(|name| is_wanted(name.as_ref()) && !name.starts_with("__MACOSX"))
                .collect();
            let [name] = &wanted[..] else {
                bail!(
                    "{} holds {} files of the kind wanted; unpack it and name one",
                    path.display(),
                    wanted.len()
                );
            };
            read(name.as_ref(), &mut archive.by_name(name).with_context(unreadable)?)
        }
        _ => read(path, &mut file),
    }
}

/// The Zstandard frames of a file, one after another. The crate's own reader ends with the first.
struct Frames {
    file: BufReader<File>,
    decoder: FrameDecoder,
}

impl Read for Frames {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.decoder.can_collect() == 0 {
            if !self.decoder.is_finished() {
                self.decoder
                    .decode_blocks(&mut self.file, BlockDecodingStrategy::UptoBlocks(1))
                    .map_err(io::Error::other)?;
            } else if self.file.fill_buf()?.is_empty() {
                break;
            } else {
                self.decoder.reset(&mut self.file).map_err(io::Error::other)?;
            }
        }
        self.decoder.read(buffer)
    }
}
