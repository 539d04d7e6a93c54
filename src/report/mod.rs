//! Results for people. Everything here reads a [`Summary`](crate::summary::Summary) and computes
//! nothing: [`compose`] decides what is said, and a [`Document`] knows how each format writes it.

mod agreement;
mod answer;
mod baseline;
mod bench;
mod board;
mod commit;
mod compose;
mod conditions;
mod curve;
mod discord;
mod document;
mod figures;
mod games;
mod highlights;
mod history;
mod html;
mod page;
mod plots;
mod progress;
mod queue;
mod ratings;
mod series;
mod settings;
mod shorten;
mod solve;
mod svg;
mod tournament;
mod tune;
mod workers;
mod worth;

pub use answer::{answer, finding, with_conditions};
pub use commit::{COMMIT_FORMAT_NEEDS, commit_lines_of_run, commit_lines_of_test};
pub use compose::{Medium, compose};
pub use conditions::describe_engine;
pub use document::{Block, Document, Table};
pub use figures::{elo_estimate, gain_estimate, percent};
pub use history::of_run_list;
pub use html::Home;
pub use page::{Games, ListedFolder, RunPage, overview_page, run_list_page, series_page};
pub use progress::line as progress_line;
pub use queue::of_queue;
pub use series::{answer as series_answer, of_series};
pub use settings::SettingsForms;
pub use tune::finding as tune_finding;
