//! A report as one web page that needs nothing else.

use askama::Template;

use super::{Block, Document};

#[derive(Template)]
#[template(path = "page.html", config = "src/report/askama.toml")]
struct Page<'a> {
    document: &'a Document,
    refreshes: bool,
}

impl Document {
    /// A page that `refreshes` loads itself again every few seconds.
    pub fn html(&self, refreshes: bool) -> anyhow::Result<String> {
        Ok(Page { document: self, refreshes }.render()?)
    }
}
