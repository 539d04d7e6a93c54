//! The journal: a run's only source of truth, one JSON object to a line, only ever appended to.

mod attempt;
mod comparison;
mod event;

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
pub use attempt::{Attempt, Effort};
pub use comparison::{Arbitration, Comparison, Likeness, Worst};
pub use event::{
    BenchSetup, ConcurrencyChoice, Contender, Event, Measured, Regime, Sample, SearchWork,
    TuneStep, WorkerEngine, WorkerInfo,
};
use serde::{Deserialize, Serialize};

pub use crate::engine::bench::Batch;
pub use crate::engine::probe::Basis;
use crate::experiment::{Config, Experiment, RunRules};
use crate::machine::Machine;

pub const FORMAT: u32 = 3;

const MAX_LINE_BYTES: u64 = 64 << 20;

/// A line reaches the system at once, which is enough to outlive this process. It reaches the
/// disk, to outlive a power cut, at most this often.
const SYNC_EVERY: Duration = Duration::from_secs(1);

/// The first line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    pub format: u32,
    pub flagfall: String,
    pub started: jiff::Timestamp,
    pub machine: Machine,
    /// The resolved experiment file.
    pub experiment: String,
    /// The defaults and constants that the run began with. Format 1 has none.
    #[serde(default)]
    pub rules: serde_json::Value,
}

impl Header {
    /// The header of a run that begins now, on this machine.
    pub fn new(experiment: &Experiment) -> Result<Self> {
        Ok(Self {
            format: FORMAT,
            flagfall: env!("CARGO_PKG_VERSION").to_owned(),
            started: jiff::Timestamp::now(),
            machine: Machine::detect(),
            experiment: experiment.to_toml()?,
            rules: serde_json::to_value(&experiment.rules)?,
        })
    }

    /// The experiment, under the rules that it began with.
    pub fn experiment(&self) -> Result<Experiment> {
        let config = Config::parse(&self.experiment, "the stored experiment")?;
        Experiment::with_rules(config, RunRules::stored(&self.rules)?)
    }
}

pub struct Writer {
    file: File,
    line: Vec<u8>,
    /// `None` while everything is on the disk.
    unsynced_since: Option<Instant>,
}

impl Writer {
    fn new(file: File) -> Self {
        Self { file, line: Vec::new(), unsynced_since: None }
    }

    pub fn create(path: &Path, header: &Header) -> io::Result<Self> {
        let mut writer = Self::new(File::create_new(path)?);
        writer.append(header)?;
        Ok(writer)
    }

    pub fn append(&mut self, value: &impl Serialize) -> io::Result<()> {
        self.line.clear();
        serde_json::to_writer(&mut self.line, value)?;
        self.line.push(b'\n');
        self.unsynced_since.get_or_insert_with(Instant::now);
        self.file.write_all(&self.line)
    }

    /// Removes the line that was appended last.
    pub fn take_back(&mut self) -> io::Result<()> {
        let length = self.file.metadata()?.len() - std::mem::take(&mut self.line).len() as u64;
        self.file.set_len(length)?;
        self.file.seek(io::SeekFrom::End(0)).map(drop)
    }

    pub fn sync_if_due(&mut self) -> io::Result<()> {
        if self.unsynced_since.is_some_and(|since| since.elapsed() >= SYNC_EVERY) {
            self.sync()
        } else {
            Ok(())
        }
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.unsynced_since = None;
        self.file.sync_data()
    }
}

/// Reads a journal line by line, even while it is being written.
pub struct Reader {
    path: PathBuf,
    source: BufReader<File>,
    line: Vec<u8>,
    lines: u64,
    /// The total length of the whole lines that have been read.
    whole_bytes: u64,
}

impl Reader {
    pub fn open(path: &Path) -> Result<(Self, Header)> {
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }
        let file = File::open(path).with_context(|| format!("cannot open {}", path.display()))?;
        let source = BufReader::with_capacity(1 << 16, file);
        let mut reader =
            Self { path: path.to_owned(), source, line: Vec::new(), lines: 0, whole_bytes: 0 };
        let Some(Version { format }) = reader.next_line()? else {
            bail!("{} ends before anything was recorded; start the run afresh", path.display());
        };
        ensure!(
            format <= FORMAT,
            "{} has format {format}, and this flagfall reads up to {FORMAT}; use a newer one",
            path.display()
        );
        let header = serde_json::from_slice(&reader.line).with_context(|| reader.damage())?;
        Ok((reader, header))
    }

    pub fn next_event(&mut self) -> Result<Option<Event>> {
        self.next_line()
    }

    /// The byte at which the next event begins.
    pub fn position(&self) -> u64 {
        self.whole_bytes
    }

    /// The event at a [`Self::position`].
    pub fn event_at(mut self, position: u64) -> Result<Option<Event>> {
        self.source.seek(io::SeekFrom::Start(position))?;
        self.next_line()
    }

    /// Once no event was found, goes back to the end of the last whole line, to read on from there later.
    pub fn unread_torn_line(&mut self) -> io::Result<()> {
        self.lines -= 1;
        self.source.seek(io::SeekFrom::Start(self.whole_bytes)).map(drop)
    }

    /// The share of the file that has been read, from 0 to 1.
    pub fn share_read(&self) -> f64 {
        let file = self.source.get_ref().metadata();
        file.map_or(0.0, |file| self.whole_bytes as f64 / file.len() as f64)
    }

    /// A last line that is cut short or garbled is one whose write never finished, so it is
    /// passed over. The same fault anywhere else is damage.
    fn next_line<T: serde::de::DeserializeOwned>(&mut self) -> Result<Option<T>> {
        self.line.clear();
        self.lines += 1;
        (&mut self.source).take(MAX_LINE_BYTES).read_until(b'\n', &mut self.line)?;
        match serde_json::from_slice(&self.line) {
            Ok(value) if self.line.ends_with(b"\n") => {
                self.whole_bytes += self.line.len() as u64;
                Ok(Some(value))
            }
            _ if self.source.fill_buf()?.is_empty() => Ok(None),
            // The rest of the line is being written just now, by a run that is still going.
            _ if !self.line.ends_with(b"\n") && (self.line.len() as u64) < MAX_LINE_BYTES => {
                Ok(None)
            }
            _ => bail!(self.damage()),
        }
    }

    /// The message for a fault in the line read last.
    pub fn damage(&self) -> String {
        format!(
            "{}, line {}, is damaged; restore the file, or cut it before that line to keep what precedes",
            self.path.display(),
            self.lines
        )
    }

    /// Continues a journal that has been read to its end, cutting off any torn line.
    pub fn into_writer(self) -> io::Result<Writer> {
        File::options().write(true).open(&self.path)?.set_len(self.whole_bytes)?;
        File::options().append(true).open(&self.path).map(Writer::new)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn events(path: &Path) -> Result<(Vec<Event>, Reader)> {
        let (mut reader, mut events) = (Reader::open(path)?.0, Vec::new());
        while let Some(event) = reader.next_event()? {
            events.push(event);
        }
        Ok((events, reader))
    }

    fn journal(path: &Path, events: &[Event]) -> Vec<u8> {
        let started = jiff::Timestamp::UNIX_EPOCH;
        let (flagfall, experiment, rules) = Default::default();
        let header = Header {
            format: FORMAT,
            flagfall,
            started,
            machine: Machine::default(),
            experiment,
            rules,
        };
        let mut writer = Writer::create(path, &header).unwrap();
        for event in events {
            writer.append(event).unwrap();
        }
        std::fs::read(path).unwrap()
    }

    #[test]
    fn cut_at_any_byte_it_keeps_its_whole_lines_and_can_be_continued() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.jsonl");
        let written = ["é\n}", "b", "c"].map(|text| Event::Warning(text.into()));
        let whole = journal(&path, &written);

        for cut in 0..=whole.len() {
            std::fs::write(&path, &whole[..cut]).unwrap();
            let Some(kept) =
                whole[..cut].iter().filter(|&&byte| byte == b'\n').count().checked_sub(1)
            else {
                assert!(events(&path).is_err_and(|why| why.to_string().contains("afresh")));
                continue;
            };
            let (read, reader) = events(&path).unwrap();
            assert_eq!(read, written[..kept]);
            let mut writer = reader.into_writer().unwrap();
            for event in &written[kept..] {
                writer.append(event).unwrap();
            }
            assert_eq!(std::fs::read(&path).unwrap(), whole);
        }
    }

    #[test]
    fn damage_before_the_last_line_is_never_passed_over() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal.jsonl");
        let whole = journal(&path, &["a", "b"].map(|text| Event::Warning(text.into())));
        std::fs::write(&path, String::from_utf8(whole).unwrap().replace("\"a\"", "a")).unwrap();
        assert!(events(&path).is_err_and(|why| why.to_string().contains("line 2, is damaged")));
    }
}
