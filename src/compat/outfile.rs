//! A file of games or positions that the user named, which other runs may append to as well.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::PathBuf;

use anyhow::Result;
use flate2::{Crc, CrcReader};

use crate::failure::unwritten;

/// A PGN or EPD file that gets each counted game once, also across a resume.
pub struct OutFile {
    pub path: PathBuf,
    pub appends: bool,
    /// What a record may end with.
    closers: &'static [&'static str],
    file: Option<File>,
    /// The checksum of the whole file, if one is wanted.
    crc: Option<Crc>,
    /// How long the file was when the run began.
    pub start: u64,
    /// During a resume: how many of the games that are yet to be recalled the file already has.
    found: Option<usize>,
}

impl OutFile {
    pub fn games(path: PathBuf, appends: bool) -> Self {
        Self {
            closers: &["1-0\n\n", "0-1\n\n", "1/2-1/2\n\n", "*\n\n"],
            ..Self::positions(path, appends)
        }
    }

    pub fn positions(path: PathBuf, appends: bool) -> Self {
        Self { path, appends, closers: &["\n"], file: None, crc: None, start: 0, found: None }
    }

    pub fn with_checksum(self, is_wanted: bool) -> Self {
        Self { crc: is_wanted.then(Crc::new), ..self }
    }

    /// Fails now if it could not be written later. Only the first call does anything.
    pub fn open(&mut self) -> Result<()> {
        self.attempt(|this| this.file().map(drop))
    }

    pub fn write(&mut self, record: &str) -> Result<()> {
        self.attempt(|this| {
            let file = this.file()?;
            let length = file.metadata()?.len();
            // Half a record would spoil the next one too.
            file.write_all(record.as_bytes()).inspect_err(|_| drop(file.set_len(length)))
        })?;
        if let Some(crc) = &mut self.crc {
            crc.update(record.as_bytes());
        }
        Ok(())
    }

    /// Writes a record from before a resume, unless it reached the file then.
    pub fn restore(&mut self, record: &str) -> Result<()> {
        if self.found.is_none() {
            self.found = Some(self.attempt(|this| this.count_records())?);
            self.open()?;
        }
        match &mut self.found {
            Some(count @ 1..) => *count -= 1,
            _ => self.write(record)?,
        }
        Ok(())
    }

    pub fn checksum_line(&self) -> Option<String> {
        Some(format!("File {} has CRC32: {:#x}\n", self.path.display(), self.crc.as_ref()?.sum()))
    }

    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> io::Result<T>) -> Result<T> {
        Ok(work(self).map_err(unwritten(&self.path, ""))?)
    }

    fn file(&mut self) -> io::Result<&mut File> {
        match &mut self.file {
            Some(file) => Ok(file),
            closed => {
                if !self.appends {
                    File::create(&self.path)?;
                }
                let file = File::options().create(true).append(true).open(&self.path)?;
                if let Some(crc) = self.crc.as_mut()
                    && self.path.is_file()
                {
                    let mut earlier = CrcReader::new(File::open(&self.path)?);
                    io::copy(&mut earlier, &mut io::sink())?;
                    crc.combine(earlier.crc());
                }
                Ok(closed.insert(file))
            }
        }
    }

    /// Counts this run's whole records, and cuts off a last one that is torn. They are not compared,
    /// since a resumed run may write them in another style.
    fn count_records(&self) -> io::Result<usize> {
        if !self.appends || !self.path.is_file() {
            return Ok(0);
        }
        let mut file = BufReader::new(File::options().read(true).write(true).open(&self.path)?);
        file.seek(SeekFrom::Start(self.start))?;
        let (mut records, mut whole_bytes, mut rest) = (0, self.start, Vec::new());
        while file.read_until(b'\n', &mut rest)? > 0 {
            if self.closers.iter().any(|closer| rest.ends_with(closer.as_bytes())) {
                (records, whole_bytes) = (records + 1, whole_bytes + rest.len() as u64);
                rest.clear();
            }
        }
        if !rest.is_empty() {
            file.get_ref().set_len(whole_bytes)?;
        }
        Ok(records)
    }
}
