//! A copy of everything that was said to and by an engine.

use std::io::{self, Write};

const PENDING_BYTES: usize = 1 << 20;

/// Writes what goes before a line that was sent (`>`) or received (`<`).
type Prefix = Box<dyn FnMut(char) -> String + Send>;

/// Lines are held back while a clock runs, and leave whole, so several logs may share a stream.
pub struct Log {
    out: Box<dyn Write + Send>,
    prefix: Prefix,
    pending: Vec<u8>,
    failure: Option<io::Error>,
}

impl Log {
    pub fn new(
        out: impl Write + Send + 'static,
        prefix: impl FnMut(char) -> String + Send + 'static,
    ) -> Self {
        Self { out: Box::new(out), prefix: Box::new(prefix), pending: Vec::new(), failure: None }
    }

    pub(super) fn record(&mut self, direction: u8, line: &[u8]) {
        self.pending.extend((self.prefix)(direction.into()).bytes());
        self.pending.extend_from_slice(line);
        self.pending.push(b'\n');
        if self.pending.len() > PENDING_BYTES {
            self.write_out();
        }
    }

    /// A write that fails is told by the next [`Self::flush`].
    pub(super) fn write_out(&mut self) {
        self.failure = self.failure.take().or(self.out.write_all(&self.pending).err());
        self.pending.clear();
    }

    pub(super) fn flush(&mut self) -> io::Result<()> {
        self.write_out();
        self.failure.take().map_or(Ok(()), Err)
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        self.write_out();
    }
}
