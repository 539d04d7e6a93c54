//! A file of games or positions that the user named, which other runs may append to as well.

use std::collections::HashMap;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Write};
use std::path::PathBuf;

use anyhow::Result;
use flate2::{Crc, CrcReader};

use crate::folder::unwritten;

pub struct OutFile {
    path: PathBuf,
    appends: bool,
    /// What each record begins with.
    opener: &'static [u8],
    file: Option<File>,
    /// Of the whole file, if that is wanted.
    crc: Option<Crc>,
    /// After a resume: how often the file had each record, by its hash.
    found: Option<HashMap<u64, u32>>,
    hasher: RandomState,
}

impl OutFile {
    pub fn games(path: PathBuf, appends: bool) -> Self {
        Self { opener: b"[Event ", ..Self::positions(path, appends) }
    }

    pub fn positions(path: PathBuf, appends: bool) -> Self {
        Self {
            path,
            appends,
            opener: b"",
            file: None,
            crc: None,
            found: None,
            hasher: RandomState::new(),
        }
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
        self.crc.iter_mut().for_each(|crc| crc.update(record.as_bytes()));
        Ok(())
    }

    /// Writes a record from before a resume, unless it reached the file then.
    pub fn restore(&mut self, record: &str) -> Result<()> {
        if self.found.is_none() {
            self.open()?;
            self.found = Some(self.attempt(|this| this.survey())?);
        }
        let hash = self.hasher.hash_one(record.as_bytes());
        match self.found.as_mut().and_then(|found| found.get_mut(&hash)) {
            Some(count @ 1..) => *count -= 1,
            _ => self.write(record)?,
        }
        Ok(())
    }

    pub fn checksum_line(&self) -> Option<String> {
        Some(format!("File {} has CRC32: {:#x}\n", self.path.display(), self.crc.as_ref()?.sum()))
    }

    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> io::Result<T>) -> Result<T> {
        work(self).map_err(unwritten(&self.path, ""))
    }

    fn file(&mut self) -> io::Result<&mut File> {
        match &mut self.file {
            Some(file) => Ok(file),
            closed => {
                if !self.appends {
                    File::create(&self.path)?;
                }
                let file = File::options().create(true).append(true).open(&self.path)?;
                if let Some(crc) = self.crc.as_mut().filter(|_| self.path.is_file()) {
                    let mut earlier = CrcReader::new(File::open(&self.path)?);
                    io::copy(&mut earlier, &mut io::sink())?;
                    crc.combine(earlier.crc());
                }
                Ok(closed.insert(file))
            }
        }
    }

    fn survey(&self) -> io::Result<HashMap<u64, u32>> {
        let (mut found, mut record) = (HashMap::new(), Vec::new());
        let mut count = |record: &mut Vec<u8>| {
            *found.entry(self.hasher.hash_one(std::mem::take(record).as_slice())).or_default() += 1;
        };
        if self.path.is_file() {
            for line in BufReader::new(File::open(&self.path)?).split(b'\n') {
                let line = line?;
                if line.starts_with(self.opener) {
                    count(&mut record);
                }
                record.extend(line);
                record.push(b'\n');
            }
        }
        count(&mut record);
        Ok(found)
    }
}
