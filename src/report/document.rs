//! A report as blocks of plain text, and the text formats that it can be written in.

use std::io::IsTerminal;

use comfy_table::{CellAlignment, presets};

use super::board::Board;
use super::figures::NONE;
use super::svg::Plot;
use crate::privacy;
use crate::text::regex;
use crate::viewer::CarriedGames;

#[derive(Clone, Default)]
pub struct Document {
    pub title: Option<String>,
    pub blocks: Vec<Block>,
}

/// One part of a document. All of its text is plain, and each format escapes it.
#[derive(Clone)]
pub enum Block {
    /// The answer, a line or two for each question.
    Verdicts(Vec<String>),
    /// On a page, all up to the next heading is folded under this.
    Heading(String),
    Paragraph(String),
    /// Labels and their values.
    Facts(Vec<(String, String)>),
    Table(Table),
    Warnings(Vec<String>),
    /// Shown only on a web page.
    Plots(Vec<Plot>),
    /// Shown only on a web page.
    Page(PagePart),
}

#[derive(Clone)]
pub enum PagePart {
    Status(Status),
    /// The list of games and the viewer. With `None`, a server has the games.
    Games(Option<Box<CarriedGames>>),
    /// Labels, and texts that each get a button.
    ToCopy(Vec<(String, String)>),
    /// Runs, whose four columns are a title, a state, a detail and an answer.
    List(Table),
    Boards(Vec<Board>),
    /// A link to so many more runs.
    OlderRuns(usize),
}

/// How an unfinished run or series is doing.
#[derive(Clone)]
pub struct Status {
    /// One word.
    pub state: String,
    pub line: String,
    pub share_done: Option<f64>,
    pub advice: Option<&'static str>,
}

/// Where a table's row leads on a web page.
#[derive(Clone)]
pub enum Link {
    /// The list of games, with these filters of the viewer's.
    Games(Vec<(&'static str, String)>),
    /// A folder within the one that the page is about.
    Run(String),
    /// The run of the queue's entry with this id.
    Entry(String),
}

impl Link {
    /// The games of one engine, or between two.
    pub fn games_of<'a>(engines: impl IntoIterator<Item = &'a String>) -> Self {
        Self::Games(["engine", "opponent"].into_iter().zip(engines.into_iter().cloned()).collect())
    }
}

#[derive(Clone, Default)]
pub struct Table {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
    /// The column of names, which alone is aligned to the left.
    pub names_at: usize,
    /// By row, or empty.
    pub links: Vec<Option<Link>>,
}

/// A heading, and how to fill the cell below it for one item. `None` is an undefined figure.
pub type Column<'a, T> = (&'a str, &'a dyn Fn(&T) -> Option<String>);

impl Table {
    /// One row for each item. A column with no figure at all is left out.
    pub fn of<T>(items: &[T], columns: &[Column<T>]) -> Self {
        let used: Vec<_> = columns
            .iter()
            .filter(|(_, cell)| items.iter().any(|item| cell(item).is_some()))
            .collect();
        let row = |item| used.iter().map(|(_, cell)| cell(item).unwrap_or(NONE.into())).collect();
        let header = used.iter().map(|(heading, _)| (*heading).to_owned()).collect();
        Self { header, rows: items.iter().map(row).collect(), ..Self::default() }
    }

    /// `items` are those that the rows were made from.
    pub fn linked<T>(self, items: &[T], link: impl Fn(&T) -> Option<Link>) -> Self {
        Self { links: items.iter().map(link).collect(), ..self }
    }

    fn text(&self) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(&self.header).add_rows(&self.rows);
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((if index == 0 { 0 } else { 2 }, 0));
            if index != self.names_at {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table.trim_fmt()
    }

    fn markdown(&self) -> String {
        let line =
            |cells: &Vec<String>| format!("| {} |", joined(cells, " | ", |cell| markdown(cell)));
        let rule = (0..self.header.len())
            .map(|index| if index == self.names_at { "|:--" } else { "|--:" });
        let rows = joined(&self.rows, "\n", line);
        format!("{}\n{}|\n{rows}", line(&self.header), String::from_iter(rule))
    }
}

impl Block {
    /// Facts whose value is known.
    pub fn facts<'a>(facts: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Self {
        let known = facts.into_iter().filter_map(|(label, value)| Some((label.to_owned(), value?)));
        Self::Facts(known.collect())
    }

    /// The texts that are known, each with its label and a button that copies it.
    pub fn to_copy<'a>(texts: impl IntoIterator<Item = (&'a str, Option<String>)>) -> Self {
        let known = texts.into_iter().filter_map(|(label, text)| Some((label.to_owned(), text?)));
        Self::Page(PagePart::ToCopy(known.collect()))
    }

    /// Warnings, without anything private in them.
    pub fn warnings(texts: &[String]) -> Self {
        Self::Warnings(texts.iter().map(|text| privacy::scrub(text)).collect())
    }

    pub fn is_empty(&self) -> bool {
        match self {
            Block::Verdicts(lines) | Block::Warnings(lines) => lines.is_empty(),
            Block::Heading(text) | Block::Paragraph(text) => text.is_empty(),
            Block::Facts(facts) => facts.is_empty(),
            Block::Table(table) => table.rows.is_empty(),
            Block::Plots(plots) => plots.is_empty(),
            Block::Page(_) => false,
        }
    }

    pub(super) fn text(&self) -> String {
        match self {
            Block::Verdicts(lines) => lines.join("\n"),
            Block::Heading(text) => underlined(text, '-'),
            Block::Paragraph(text) => text.clone(),
            Block::Facts(facts) => {
                let width = facts.iter().map(|(label, _)| label.chars().count()).max().unwrap_or(0);
                let indent = format!("\n{:width$}   ", "");
                joined(facts, "\n", |(label, value)| {
                    format!("{label:width$} : {}", value.replace('\n', &indent))
                })
            }
            Block::Table(table) => table.text(),
            Block::Plots(_) | Block::Page(_) => String::new(),
            Block::Warnings(warnings) => {
                joined(warnings, "\n", |warning| format!("Warning: {warning}"))
            }
        }
    }

    fn markdown(&self) -> String {
        match self {
            Block::Verdicts(lines) => {
                joined(lines, "\n\n", |line| format!("**{}**", markdown(line)))
            }
            Block::Heading(text) => format!("## {}", markdown(text)),
            Block::Paragraph(text) => markdown(text),
            Block::Facts(facts) => joined(facts, "\n", |(label, value)| {
                format!("- **{}:** {}", markdown(label), markdown(value))
            }),
            Block::Table(table) => table.markdown(),
            Block::Plots(_) | Block::Page(_) => String::new(),
            Block::Warnings(warnings) => {
                joined(warnings, "\n>\n", |text| format!("> **Warning:** {}", markdown(text)))
            }
        }
    }

    fn bbcode(&self) -> String {
        let labelled =
            |label: &str, text: &str| format!("[b]{}:[/b] {}", bbcode(label), bbcode(text));
        match self {
            Block::Verdicts(lines) => {
                joined(lines, "\n", |line| format!("[b]{}[/b]", bbcode(line)))
            }
            Block::Heading(text) => format!("[b][u]{}[/u][/b]", bbcode(text)),
            Block::Paragraph(text) => bbcode(text),
            Block::Facts(facts) => joined(facts, "\n", |(label, value)| labelled(label, value)),
            Block::Table(table) => format!("[code]\n{}\n[/code]", bbcode(&table.text())),
            Block::Warnings(warnings) => joined(warnings, "\n", |text| labelled("Warning", text)),
            Block::Plots(_) | Block::Page(_) => String::new(),
        }
    }
}

impl Document {
    /// As text, with its prose broken between words if it is going to a terminal.
    pub fn for_stdout(self) -> String {
        if std::io::stdout().is_terminal() {
            self.wrapped(textwrap::termwidth())
        } else {
            self.text()
        }
    }

    /// As text, with its prose broken between words to fit this many columns.
    pub(super) fn wrapped(mut self, columns: usize) -> String {
        let fill = |text: &mut String, indent: usize| {
            *text = textwrap::fill(text, columns.saturating_sub(indent).max(40))
        };
        for block in &mut self.blocks {
            match block {
                Block::Paragraph(text) => fill(text, 0),
                Block::Verdicts(lines) => lines.iter_mut().for_each(|text| fill(text, 0)),
                Block::Warnings(lines) => {
                    lines.iter_mut().for_each(|text| fill(text, "Warning: ".len()))
                }
                _ => {}
            }
        }
        self.text()
    }

    /// Its verdicts, as one paragraph.
    pub fn verdicts(&self) -> String {
        let lines = self.blocks.iter().flat_map(|block| match block {
            Block::Verdicts(lines) => &lines[..],
            _ => &[],
        });
        crate::text::joined(lines, " ")
    }

    /// With the verdicts at the end, where a terminal leaves them in view.
    pub fn verdicts_last(mut self) -> Self {
        self.blocks.sort_by_key(|block| matches!(block, Block::Verdicts(_)));
        self
    }

    pub fn text(&self) -> String {
        self.write(|title| underlined(title, '='), Block::text)
    }

    pub fn markdown(&self) -> String {
        self.write(|title| format!("# {}", markdown(title)), Block::markdown)
    }

    pub fn bbcode(&self) -> String {
        self.write(|title| format!("[b]{}[/b]", bbcode(title)), Block::bbcode)
    }

    fn write(&self, title: fn(&str) -> String, block: fn(&Block) -> String) -> String {
        let parts =
            self.title.as_deref().map(title).into_iter().chain(self.blocks.iter().map(block));
        let text = parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n\n");
        text.replace(|c: char| c.is_control() && c != '\n', " ") + "\n"
    }
}

/// BBCode has no escapes, so a space of no width keeps a bracket from opening a tag.
fn bbcode(text: &str) -> String {
    regex!(r"\[(\s*[/*A-Za-z])").replace_all(text, "[\u{200b}$1").into_owned()
}

fn joined<T>(items: &[T], separator: &str, write: impl Fn(&T) -> String) -> String {
    items.iter().map(write).collect::<Vec<_>>().join(separator)
}

fn underlined(text: &str, rule: char) -> String {
    format!("{text}\n{}", rule.to_string().repeat(text.chars().count().min(100)))
}

/// Text that no Markdown reader takes for markup.
fn markdown(text: &str) -> String {
    let inline = regex!(r"[\\`*_\[\]|~#$!]").replace_all(text, r"\$0");
    let inline = inline.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let one_line = inline.replace('\n', "<br>").replace(char::is_control, " ");
    regex!(r"^(\d*)([-+.)] )").replace(&one_line, r"$1\$2").into_owned()
}
