//! A file with one record for each counted game, which a resume checks and repairs in place.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

/// No line of ours is nearly as long.
const MAX_LINE_BYTES: u64 = 1 << 20;

/// A PGN, CSV or EPD file of a run's folder.
pub struct GameFile {
    out: BufWriter<File>,
    /// The rest of what the file held, until a record of it has been found wrong or missing.
    earlier: Option<BufReader<File>>,
    /// The length of the records that have been found right.
    sound_bytes: u64,
    record: Vec<u8>,
}

impl GameFile {
    pub fn open(path: &Path) -> io::Result<Self> {
        let out =
            BufWriter::new(File::options().create(true).write(true).truncate(false).open(path)?);
        let earlier = Some(BufReader::with_capacity(1 << 16, File::open(path)?));
        Ok(Self { out, earlier, sound_bytes: 0, record: Vec::new() })
    }

    /// Whether the file already has the next record. Lines are read until they are `is_whole`. If they
    /// then fail `is_right`, or the file ends first, the file is cut before them.
    pub fn has_next(
        &mut self,
        is_whole: impl Fn(&[u8]) -> bool,
        is_right: impl FnOnce(&[u8]) -> bool,
    ) -> io::Result<bool> {
        let Some(earlier) = &mut self.earlier else { return Ok(false) };
        self.record.clear();
        while earlier
            .by_ref()
            .take(MAX_LINE_BYTES - self.record.len() as u64)
            .read_until(b'\n', &mut self.record)?
            > 0
            && !is_whole(&self.record)
        {}
        if is_whole(&self.record) && is_right(&self.record) {
            self.sound_bytes += self.record.len() as u64;
            return Ok(true);
        }
        self.cut_rest()?;
        Ok(false)
    }

    /// Writes a line, unless the file has just that line next.
    pub fn put_line(&mut self, line: &str) -> io::Result<()> {
        if self.has_next(|read| read.ends_with(b"\n"), |read| read == line.as_bytes())? {
            Ok(())
        } else {
            self.append(line)
        }
    }

    /// Writes a record, once [`Self::has_next`] has found that the file lacks it.
    pub fn append(&mut self, record: &str) -> io::Result<()> {
        self.out.write_all(record.as_bytes())
    }

    /// Removes whatever follows the records that have been found right.
    fn cut_rest(&mut self) -> io::Result<()> {
        if self.earlier.take().is_some() {
            self.out.get_ref().set_len(self.sound_bytes)?;
            self.out.seek(io::SeekFrom::End(0))?;
        }
        Ok(())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.cut_rest()?;
        self.out.flush()
    }
}
