//! fastchess's `-log` file.

use std::fs::File;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use flate2::Compression;
use flate2::write::GzEncoder;

use crate::compat::flags::Args;
use crate::engine::Log;
use crate::failure::unwritten;
use crate::run_dir::LogOpener;

/// How much fastchess's `-log` file holds.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Info,
    Warn,
    Fatal,
}

/// The log, which all game slots share. It is opened by the first line, so a refused command leaves it alone.
#[derive(Clone)]
pub struct LogFile {
    path: PathBuf,
    appends: bool,
    compresses: bool,
    level: Level,
    has_engines: bool,
    out: Arc<Mutex<Option<Box<dyn Write + Send>>>>,
}

fn stamp(label: &str) -> String {
    format!("[{label:<6}] [{}]", jiff::ZonedDateTime::now().strftime("%H:%M:%S%.6f"))
}

impl LogFile {
    pub fn new(keys: &mut Args) -> Result<Self> {
        let levels = [
            ("trace", Level::Info),
            ("info", Level::Info),
            ("warn", Level::Warn),
            ("err", Level::Fatal),
            ("fatal", Level::Fatal),
        ];
        // Lines are stamped as they pass and written between moves, whichever is asked for.
        keys.is_on("realtime")?;
        let (file, compresses) = (keys.required::<String>("file")?, keys.is_on("compress")?);
        Ok(Self {
            path: (file + if compresses { ".gz" } else { "" }).into(),
            appends: keys.value("append")? != Some(false),
            compresses,
            level: keys.choice("level", &levels)?.unwrap_or(Level::Warn),
            has_engines: keys.is_on("engine")?,
            out: Arc::default(),
        })
    }

    pub fn record(&mut self, level: Level, lines: &str) -> Result<()> {
        let label = if level == Level::Info { "INFO" } else { "WARN" };
        // Writing nothing still creates the file.
        let wanted = if level >= self.level { lines } else { "" };
        let text: String =
            wanted.lines().map(|line| format!("{} {line}\n", stamp(label))).collect();
        self.write_all(text.as_bytes())
            .and_then(|()| self.flush())
            .map_err(unwritten(&self.path, ""))?;
        Ok(())
    }

    pub fn log_opener(self) -> Option<LogOpener> {
        if !self.has_engines {
            return None;
        }
        Some(Arc::new(move |slot, launch| {
            let name = launch.spec.name.clone();
            let prefix = move |direction| {
                let arrow = if direction == '>' { "<---" } else { "--->" };
                format!("{} <{:>20}>  {name} {arrow} ", stamp("Engine"), slot + 1)
            };
            Ok(Some(Log::new(self.clone(), prefix)))
        }))
    }

    fn with_file(&self, work: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let mut out = self.out.lock().unwrap_or_else(PoisonError::into_inner);
        let out = match &mut *out {
            Some(out) => out,
            closed => {
                let file = File::options()
                    .create(true)
                    .write(true)
                    .append(self.appends)
                    .truncate(!self.appends)
                    .open(&self.path)?;
                closed.insert(if self.compresses {
                    Box::new(GzEncoder::new(file, Compression::fast()))
                } else {
                    Box::new(file)
                })
            }
        };
        work(out)
    }
}

impl Write for LogFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.with_file(|file| file.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.with_file(|file| file.flush())
    }
}
