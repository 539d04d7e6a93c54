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
    /// What each record begins with.
    opener: &'static [u8],
    file: Option<File>,
    /// Of the whole file, if that is wanted.
    crc: Option<Crc>,
    /// How long the file was when the run began.
    pub start: u64,
    /// After a resume: how many of the records still to be recalled it already has.
    found: Option<usize>,
}

impl OutFile {
    pub fn games(path: PathBuf, appends: bool) -> Self {
        Self { opener: b"[Event ", ..Self::positions(path, appends) }
    }

    pub fn positions(path: PathBuf, appends: bool) -> Self {
        Self { path, appends, opener: b"", file: None, crc: None, start: 0, found: None }
    }

    pub fn with_checksum(self, is_wanted: bool) -> Self {
        Self { crc: is_wanted.then(Crc::new), ..self }
    }

    /// Fails now if it could not be written later. Only the first call does anything.
    pub fn open(&mut self) -> Result<()> {
        self.attempt(|this| this.file().map(drop))
    }

    pub fn write(&mut self, record: &str) -> Result<()> {
        self.attempt(|this| this.file()?.write_all(record.as_bytes()))?;
        if let Some(crc) = &mut self.crc {
            crc.update(record.as_bytes());
        }
        Ok(())
    }

    /// Writes a record from before a resume, unless it reached the file then.
    pub fn restore(&mut self, record: &str) -> Result<()> {
        if self.found.is_none() {
            self.open()?;
            self.found = Some(self.attempt(|this| this.survey())?);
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

    /// Records are counted, not compared, since a resumed run may write them in another style.
    fn survey(&self) -> io::Result<usize> {
        if !self.path.is_file() {
            return Ok(0);
        }
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(self.start))?;
        BufReader::new(file)
            .split(b'\n')
            .map(|line| Ok(usize::from(line?.starts_with(self.opener))))
            .sum()
    }
}
