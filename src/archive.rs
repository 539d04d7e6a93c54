//! Packed files and archives, known by their first bytes: gzip, bzip2, xz, Zstandard, tar and zip.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

/// The extensions that say how a file is packed, and not what it holds.
pub const EXTENSIONS: [&str; 6] = ["gz", "bz2", "xz", "zst", "zip", "tar"];
/// As in `games.tar.gz`, whose members are `.pgn.bz2`, within a zip.
const MAX_LAYERS: u32 = 4;
/// A tar file has `ustar` here.
const TAR_MARK: std::ops::Range<usize> = 257..262;

/// Gets the name and the unpacked bytes of a file, or of one member of an archive.
pub type Visitor<'a> = &'a mut dyn FnMut(&Path, &mut dyn Read) -> Result<()>;

/// Calls `read` with the file or, of an archive, with each member whose name `is_wanted`. Returns the number
/// of other members.
pub fn unpack(path: &Path, is_wanted: &dyn Fn(&Path) -> bool, read: Visitor) -> Result<u64> {
    let unreadable = || format!("cannot read {}", path.display());
    let mut file = BufReader::new(File::open(path).with_context(unreadable)?);
    let mut unpacker = Unpacker { is_wanted, read, passed_over: 0 };
    if file.fill_buf().with_context(unreadable)?.starts_with(b"PK\x03\x04") {
        let mut archive = zip::ZipArchive::new(file).with_context(unreadable)?;
        for index in 0..archive.len() {
            let mut member = archive.by_index(index).with_context(unreadable)?;
            if member.is_file() {
                let name = PathBuf::from(member.name().with_context(unreadable)?.into_owned());
                unpacker.member(&name, &mut member, 1)?;
            }
        }
    } else {
        unpacker.layer(path, &mut file, 0)?;
    }
    Ok(unpacker.passed_over)
}

/// Like [`unpack`], for a file that is in memory.
pub fn unpack_bytes(name: &Path, mut bytes: &[u8], read: Visitor) -> Result<()> {
    Unpacker { is_wanted: &|_| true, read, passed_over: 0 }.layer(name, &mut bytes, 0)
}

/// The extension of what a file holds: `pgn` for `games.PGN.gz`.
pub fn inner_extension(path: &Path) -> Option<String> {
    let extension = path.extension()?.to_str()?.to_lowercase();
    if EXTENSIONS.contains(&extension.as_str()) {
        inner_extension(path.file_stem()?.as_ref())
    } else {
        Some(extension)
    }
}

struct Unpacker<'a> {
    is_wanted: &'a dyn Fn(&Path) -> bool,
    read: Visitor<'a>,
    passed_over: u64,
}

impl Unpacker<'_> {
    fn member(&mut self, name: &Path, bytes: &mut dyn Read, depth: u32) -> Result<()> {
        // macOS adds a twin of each file, which holds only its attributes.
        if name.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"._")) {
            return Ok(());
        }
        if (self.is_wanted)(name) {
            return self.layer(name, bytes, depth);
        }
        self.passed_over += 1;
        Ok(())
    }

    fn layer(&mut self, name: &Path, bytes: &mut dyn Read, depth: u32) -> Result<()> {
        let unreadable = || format!("cannot read {}", name.display());
        ensure!(
            depth <= MAX_LAYERS,
            "{} is packed more often than the limit of {MAX_LAYERS}",
            name.display()
        );
        let mut start = Vec::new();
        bytes.take(TAR_MARK.end as u64).read_to_end(&mut start).with_context(unreadable)?;
        let mut file = BufReader::with_capacity(1 << 16, start.as_slice().chain(bytes));
        let mut unpacked: Box<dyn Read> = match start[..] {
            [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(file)),
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => {
                Box::new(bzip2::bufread::MultiBzDecoder::new(file))
            }
            [0xfd, b'7', b'z', b'X', b'Z', 0, ..] => {
                Box::new(lzma_rust2::XzReader::new(file, true))
            }
            // `pzstd` begins its files with a frame of the second kind, which holds no data.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                Box::new(zstd::Decoder::with_buffer(file).with_context(unreadable)?)
            }
            [b'7', b'z', 0xbc, 0xaf, ..]
            | [b'R', b'a', b'r', b'!', 0x1a, ..]
            | [b'P', b'K', 3, 4, ..] => bail!(
                "{} is 7z, RAR, or a zip within another archive, which cannot be read; unpack it first",
                name.display()
            ),
            _ if start.get(TAR_MARK) == Some(b"ustar") => {
                for member in tar::Archive::new(&mut file).entries().with_context(unreadable)? {
                    let mut member = member.with_context(unreadable)?;
                    if member.header().entry_type().is_file() {
                        let name = member.path().with_context(unreadable)?.into_owned();
                        self.member(&name, &mut member, depth + 1)?;
                    }
                }
                // The checksum of whatever packs the tar file comes after its end.
                return io::copy(&mut file, &mut io::sink()).map(drop).with_context(unreadable);
            }
            _ => return (self.read)(name, &mut file),
        };
        self.layer(name, &mut unpacked, depth + 1)
    }
}
