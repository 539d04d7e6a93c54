//! A report as one web page that needs nothing else.

use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use sha2::{Digest, Sha256};

use super::document::{Link, PagePart, Table};
use super::{Block, Document};
use crate::viewer::CarriedGames;

/// What has to be escaped in a path or a query's value.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');
/// A table's cell with more characters than this may be broken into lines.
const LONG_CELL: usize = 28;

/// Where a page is, which decides where its links lead and how it stays up to date.
pub enum Home {
    File {
        /// The way from the page to the folder that its links to runs start in: empty, or ending in a slash.
        runs_in: String,
        /// Whether the folder above is that of a series.
        is_in_series: bool,
        /// Set while its run is going, and writes it again and again.
        written: Option<jiff::Timestamp>,
    },
    Served {
        /// The entry of the queue in whose folder `path` starts, if not in the folder that is served.
        entry: Option<String>,
        /// The folder that is shown. `None` for the list of all runs.
        path: Option<String>,
        is_in_series: bool,
    },
}

impl Home {
    /// A page that is printed. `folder` is what it reports on, as the user named it.
    pub fn printed(folder: &std::path::Path) -> Self {
        let runs_in = folder.join("").display().to_string().replace('\\', "/");
        Self::File { runs_in, is_in_series: false, written: None }
    }

    fn address(&self, link: &Link) -> String {
        match (link, self) {
            (Link::Games(filters), _) => {
                let pairs = filters.iter().map(|(key, value)| format!("&{key}={}", escaped(value)));
                format!("#games{}", String::from_iter(pairs))
            }
            (Link::Entry(id), _) => served(Some(id), ""),
            (Link::Run(name), Self::File { runs_in, .. }) => {
                escaped(&format!("{runs_in}{name}/report.html"))
            }
            (Link::Run(name), Self::Served { entry, path, .. }) => {
                let path = format!("{}/{name}", path.as_deref().unwrap_or_default());
                served(entry.as_ref(), path.trim_start_matches('/'))
            }
        }
    }

    /// The pages above this one, the topmost first, each as its words and its address.
    fn ways_back(&self) -> Vec<(&'static str, String)> {
        const SERIES: &str = "All its comparisons";
        match self {
            Self::File { is_in_series: true, .. } => vec![(SERIES, "../report.html".into())],
            Self::Served { entry, path: Some(path), is_in_series } => {
                let parent = served(entry.as_ref(), path.rsplit_once('/').unwrap_or_default().0);
                let series = is_in_series.then_some((SERIES, parent));
                [("All runs", "./".into())].into_iter().chain(series).collect()
            }
            _ => Vec::new(),
        }
    }
}

fn served(entry: Option<&String>, path: &str) -> String {
    let entry = entry.map(|id| format!("entry={}&", escaped(id)));
    format!("run?{}path={}", entry.unwrap_or_default(), escaped(path))
}

fn escaped(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

#[derive(Template)]
#[template(path = "page.html", config = "src/report/askama.toml")]
struct Page<'a> {
    title: Option<&'a str>,
    /// The blocks under each heading. Those before the first have none.
    sections: Vec<(Option<&'a str>, Vec<&'a Block>)>,
    home: &'a Home,
    is_folded: bool,
    script: String,
    /// By this, the page's policy lets its script and no other run.
    script_hash: String,
}

impl Page<'_> {
    /// JSON that cannot close the element that holds it.
    fn json(games: &CarriedGames) -> serde_json::Result<String> {
        Ok(serde_json::to_string(games)?.replace('<', r"\u003c"))
    }

    fn link_of(&self, table: &Table, row: &usize) -> Option<String> {
        Some(self.home.address(table.links.get(*row)?.as_ref()?))
    }

    fn class_of(table: &Table, column: &usize) -> &'static str {
        let is_long = |row: &Vec<String>| row[*column].chars().count() > LONG_CELL;
        match (*column == table.names_at, table.rows.iter().any(is_long)) {
            (_, true) => " class=\"name long\"",
            (true, false) => " class=\"name\"",
            (false, false) => "",
        }
    }
}

impl Document {
    pub fn html(&self, home: &Home) -> anyhow::Result<String> {
        let mut sections = vec![(None, Vec::new())];
        for block in self.blocks.iter().filter(|block| !block.is_empty()) {
            match (block, sections.last_mut()) {
                (Block::Heading(text), _) => sections.push((Some(text.as_str()), Vec::new())),
                (_, Some((_, blocks))) => blocks.push(block),
                (_, None) => {}
            }
        }
        sections.retain(|(_, blocks)| !blocks.is_empty());
        let is_folded = self.blocks.iter().any(|block| matches!(block, Block::Verdicts(_)));
        // A browser hashes it with Unix line ends, whatever the checkout has.
        let script =
            [include_str!("page.js"), include_str!("viewer.js")].concat().replace('\r', "");
        let script_hash = BASE64_STANDARD.encode(Sha256::digest(&script));
        let title = self.title.as_deref();
        Ok(Page { title, sections, home, is_folded, script, script_hash }.render()?)
    }
}
