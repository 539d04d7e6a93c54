//! Lists of SPSA parameters, as engines print them for OpenBench and for fishtest.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use toml::{Table, Value};

use crate::files::read_small;
use crate::stats::Parameter;
use crate::text::excerpt;

/// How a parameter's line is laid out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ParamsForm {
    /// `name, int, value, min, max, c_end, r_end`
    #[default]
    OpenBench,
    /// `name,value,min,max,c_end,r_end`
    Fishtest,
}

/// A list that has been read.
pub struct Params {
    /// The parameters, in the form of the `options` table of `[tune.space]`.
    pub options: Table,
    pub form: ParamsForm,
    /// How many lines were not parameters, such as an engine's greeting.
    pub passed_over: u64,
}

impl Params {
    pub fn read(path: &Path) -> Result<Self> {
        let text = read_small(path, "a list of parameters", "name the options with --vary")?;
        let mut params =
            Self { options: Table::new(), form: ParamsForm::default(), passed_over: 0 };
        for (line, number) in text.replace("\r\n", "\n").split(['\n', '\r']).zip(1..) {
            params
                .add(line.trim())
                .with_context(|| format!("{}, line {number}", path.display()))?;
        }
        ensure!(
            !params.options.is_empty(),
            "{} holds no parameter; each line is `name, int, value, min, max, c_end, r_end`, or the same without the type",
            path.display()
        );
        Ok(params)
    }

    fn add(&mut self, line: &str) -> Result<()> {
        if line.is_empty() || line.starts_with('#') {
            return Ok(());
        }
        let fields: Vec<&str> = line.trim_end_matches(',').split(',').map(unquoted).collect();
        let is_number = |field: &&str| unquoted(field).parse::<f64>().is_ok();
        if line.split([',', ';', '\t']).filter(is_number).count() < 2 {
            self.passed_over += 1;
            return Ok(());
        }
        let (name, is_integer, figures) = match fields[..] {
            [name, kind, ref figures @ ..] if ["int", "float"].contains(&&*kind.to_lowercase()) => {
                self.form = ParamsForm::OpenBench;
                (name, kind.eq_ignore_ascii_case("int"), figures)
            }
            [name, ref figures @ ..] => {
                self.form = ParamsForm::Fishtest;
                (name, false, figures)
            }
            [] => return Ok(()),
        };
        let finite = |text: &&str| text.parse::<f64>().ok().filter(|figure| figure.is_finite());
        let figures: Option<Vec<f64>> = figures.iter().map(finite).collect();
        let Some(figures) = figures.filter(|figures| figures.len() == 5) else {
            bail!(
                "`{}` is not a name, perhaps int or float, and then the value, min, max, c_end and r_end; put commas between them, and points in decimals",
                excerpt(line)
            );
        };
        ensure!(
            !name.is_empty() && !name.contains(char::is_control),
            "the parameter's name is empty, or holds a control character"
        );
        let keys = ["start", "min", "max", "c_end", "r_end"].map(String::from);
        let mut range: Table = keys.into_iter().zip(figures.into_iter().map(Value::from)).collect();
        if is_integer {
            range.insert("integer".into(), true.into());
        }
        ensure!(
            self.options.insert(name.into(), range.into()).is_none(),
            "`{}` is listed twice; keep one",
            excerpt(name)
        );
        Ok(())
    }
}

fn unquoted(field: &str) -> &str {
    field.trim().trim_matches('"')
}

impl ParamsForm {
    /// The parameter's line, with `value` to start from.
    pub fn line(self, parameter: &Parameter, value: f64) -> String {
        let Parameter { name, min, max, c_end, r_end, integer, .. } = parameter;
        let (kind, value) = (if *integer { "int" } else { "float" }, parameter.written(value));
        match self {
            Self::OpenBench => format!("{name}, {kind}, {value}, {min}, {max}, {c_end}, {r_end}\n"),
            Self::Fishtest => format!("{name},{value},{min},{max},{c_end},{r_end}\n"),
        }
    }
}
