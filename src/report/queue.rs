//! The queue, in words.

use super::figures::word;
use super::{Block, Document, progress};
use crate::privacy;
use crate::summary::queue::{Entry, QueueList};

pub fn of_queue(list: &QueueList) -> Document {
    let describe = |entry: &Entry| {
        let folder = entry.run.as_ref().map(|run| run.display().to_string());
        let lines = [Some(entry.title.clone()), standing(entry), folder];
        let text = privacy::scrub(&Vec::from_iter(lines.into_iter().flatten()).join("\n"));
        (format!("{} {}", entry.id, word(entry.state)), text)
    };
    let block = if list.queue.is_empty() {
        Block::Paragraph("The queue is empty. `flagfall queue add -- COMMAND` adds to it.".into())
    } else {
        Block::Facts(list.queue.iter().map(describe).collect())
    };
    Document { title: None, blocks: vec![block] }
}

/// Its answer, or how far it has come.
pub fn standing(entry: &Entry) -> Option<String> {
    entry.answer.clone().or_else(|| entry.progress.as_ref().map(progress::line))
}
