//! Results for people. Everything here reads a [`Summary`](crate::summary::Summary) and computes
//! nothing: [`compose`] decides what is said, and a [`Document`] knows how each format writes it.

mod agreement;
mod bench;
mod compose;
mod conditions;
mod document;
mod figures;
mod games;
mod history;
mod html;
mod plots;
mod ratings;
mod series;
mod settings;
mod svg;
mod tournament;
mod tune;
mod workers;
mod worth;

pub use compose::{compose, finding};
pub use conditions::describe_engine;
pub use document::{Block, Document, Table};
pub use figures::{gain, gain_interval};
pub use history::of_history;
pub use series::of_series;
pub use settings::SettingsForms;
pub use tune::finding as tune_finding;
