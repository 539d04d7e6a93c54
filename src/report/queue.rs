//! The queue, in words.

use super::figures::word;
use super::{Block, Document, progress};
use crate::privacy;
use crate::summary::queue::{Entry, EntryState, QueueList};

pub fn of_queue(list: &QueueList) -> Document {
    let describe = |entry: &Entry| {
        let folder = entry.run.as_ref().map(|run| run.display().to_string());
        let command = entry.state.is_open().then(|| entry.command.join(" "));
        let lines = [Some(entry.title.clone()), command, standing(entry), folder];
        let text = privacy::scrub(&Vec::from_iter(lines.into_iter().flatten()).join("\n"));
        (format!("{} {}", entry.id, word(entry.state)), text)
    };
    let block = if list.queue.is_empty() {
        Block::Paragraph("The queue is empty. `flagfall queue add -- COMMAND` adds to it.".into())
    } else {
        Block::Facts(list.queue.iter().map(describe).collect())
    };
    Document { title: None, blocks: [block].into_iter().chain(idleness(&list.queue)).collect() }
}

/// Says so if entries are waiting and nothing is at work on them.
pub fn idleness(entries: &[Entry]) -> Option<Block> {
    let has = |state| entries.iter().any(|entry| entry.state == state);
    let text = "Nothing is running. To start or go on, use: flagfall queue run";
    (has(EntryState::Waiting) && !has(EntryState::Running)).then(|| Block::Paragraph(text.into()))
}

/// Its answer, or how far it has come.
pub fn standing(entry: &Entry) -> Option<String> {
    let line = entry.progress.as_ref().map(progress::line);
    match entry.state {
        EntryState::Waiting => line.map(|line| format!("to be resumed; last seen at {line}")),
        _ => entry.answer.clone().or(line),
    }
}
