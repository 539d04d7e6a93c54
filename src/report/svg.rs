//! A plot, and how it is drawn as SVG. The page's style sheet swaps these colours for its own in dark mode.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::types::RangedCoordf64;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::names;
use crate::summary::series::Estimate;

/// About a phone's width, so that the text keeps its size there.
const WIDTH: u32 = 420;
const BAR_ROW: u32 = 38;
/// What fits into that width.
const LABEL_CHARS: usize = 50;

const INK: RGBColor = RGBColor(0x1c, 0x21, 0x28);
const GRID: RGBColor = RGBColor(0xd5, 0xda, 0xe0);

/// Mostly Okabe and Ito's, which colour-blind readers can tell apart.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0x2b, 0x8c, 0xd6),
    RGBColor(0xe6, 0x9f, 0x00),
    RGBColor(0x00, 0x9e, 0x73),
    RGBColor(0xcc, 0x79, 0xa7),
    RGBColor(0xd5, 0x5e, 0x00),
    RGBColor(0x56, 0xb4, 0xe9),
    RGBColor(0x99, 0x99, 0x33),
    RGBColor(0x88, 0x88, 0x88),
];

#[derive(Clone)]
pub struct Plot {
    pub title: String,
    pub x_label: String,
    pub marks: Marks,
}

#[derive(Clone)]
pub enum Marks {
    Bars(Vec<Bar>),
    Lines {
        series: Vec<Series>,
        /// For each x, a lower and an upper edge.
        band: Vec<(f64, [f64; 2])>,
        /// Levels that are drawn across the plot.
        rules: Vec<f64>,
    },
    Curves {
        curves: Vec<Curve>,
        /// Whether each doubling of x takes the same width.
        is_logarithmic: bool,
    },
}

/// A line through a few measured points, each with its interval.
#[derive(Clone)]
pub struct Curve {
    pub name: String,
    pub points: Vec<(f64, Estimate)>,
}

/// A labelled bar, with any 95% interval drawn over it.
#[derive(Clone)]
pub struct Bar {
    pub label: String,
    /// What follows the label. It is never shortened.
    pub figures: String,
    pub value: f64,
    pub interval: Option<[f64; 2]>,
}

/// One line of a plot. A line without a name is left out of the legend.
#[derive(Clone)]
pub struct Series {
    pub name: String,
    pub points: Vec<(f64, f64)>,
}

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Chart<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<RangedCoordf64, RangedCoordf64>>;

fn font() -> TextStyle<'static> {
    ("sans-serif", 15).into_font().color(&INK)
}

impl Plot {
    pub fn svg(&self) -> Result<String> {
        let height = match &self.marks {
            Marks::Bars(bars) => 55 + BAR_ROW * bars.len() as u32,
            Marks::Lines { .. } => 260,
            Marks::Curves { .. } => 300,
        };
        let mut svg = String::new();
        let area = SVGBackend::with_string(&mut svg, (WIDTH, height)).into_drawing_area();
        match &self.marks {
            Marks::Bars(bars) => self.draw_bars(&area, bars)?,
            Marks::Lines { series, band, rules } => self.draw_lines(&area, series, band, rules)?,
            Marks::Curves { curves, is_logarithmic } => {
                self.draw_curves(&area, curves, *is_logarithmic)?
            }
        }
        area.present()?;
        drop(area);
        Ok(svg)
    }

    /// Each named line with its colour.
    pub fn legend(&self) -> Vec<(&str, String)> {
        let names: Vec<&str> = match &self.marks {
            Marks::Bars(_) => Vec::new(),
            Marks::Lines { series, .. } => series.iter().map(|it| it.name.as_str()).collect(),
            Marks::Curves { curves, .. } => curves.iter().map(|it| it.name.as_str()).collect(),
        };
        let named = names.into_iter().zip(COLOURS).filter(|(name, _)| !name.is_empty());
        let hex = |RGBColor(r, g, b)| format!("#{r:02x}{g:02x}{b:02x}");
        named.map(|(name, colour)| (name, hex(colour))).collect()
    }

    fn chart<'a, 'b>(
        &self,
        area: &'a Area<'b>,
        x: Range<f64>,
        y: Range<f64>,
    ) -> Result<Chart<'a, 'b>> {
        let has_y_axis = !matches!(self.marks, Marks::Bars(_));
        let mut builder = ChartBuilder::on(area);
        let y_labels = if has_y_axis { 48 } else { 0 };
        builder.margin(8).margin_right(16).x_label_area_size(40).y_label_area_size(y_labels);
        let mut chart = builder.build_cartesian_2d(x, y)?;
        let mut mesh = chart.configure_mesh();
        mesh.x_desc(&self.x_label)
            .label_style(font())
            .axis_desc_style(font())
            .axis_style(GRID)
            .bold_line_style(GRID);
        mesh.max_light_lines(0)
            .x_labels(7)
            .y_labels(7)
            .x_label_formatter(&tick)
            .y_label_formatter(&tick);
        if !has_y_axis {
            mesh.disable_mesh();
        }
        if matches!(self.marks, Marks::Curves { .. }) {
            mesh.x_labels(0);
        }
        mesh.draw()?;
        Ok(chart)
    }

    fn draw_bars(&self, area: &Area, bars: &[Bar]) -> Result<()> {
        let x = span(
            bars.iter().flat_map(|bar| bar.interval.into_iter().flatten().chain([0.0, bar.value])),
        );
        let left = x.start;
        let mut chart = self.chart(area, x, -(bars.len() as f64)..0.0)?;
        let longest = bars.iter().map(|bar| bar.figures.chars().count()).max().unwrap_or(0);
        let labels = Vec::from_iter(bars.iter().map(|bar| &bar.label));
        let labels = names::shortened(&labels, LABEL_CHARS.saturating_sub(longest));
        for ((bar, label), row) in bars.iter().zip(labels).zip(0..) {
            let at = |depth: f64| -f64::from(row) - depth;
            chart.draw_series([Text::new(label + &bar.figures, (left, at(0.08)), font())])?;
            let corners = [(0.0, at(0.52)), (bar.value, at(0.88))];
            chart.draw_series([Rectangle::new(corners, COLOURS[0].filled())])?;
            let zero = [(0.0, at(0.46)), (0.0, at(0.94))];
            chart.draw_series([PathElement::new(zero, COLOURS[0].stroke_width(2))])?;
            if let Some([low, high]) = bar.interval {
                let strokes = [
                    [(low, 0.7), (high, 0.7)],
                    [(low, 0.58), (low, 0.82)],
                    [(high, 0.58), (high, 0.82)],
                ];
                chart.draw_series(strokes.map(|ends| {
                    PathElement::new(ends.map(|(x, depth)| (x, at(depth))), INK.stroke_width(2))
                }))?;
            }
        }
        Ok(())
    }

    fn draw_curves(&self, area: &Area, curves: &[Curve], is_logarithmic: bool) -> Result<()> {
        let place = |x: f64| if is_logarithmic { x.log2() } else { x };
        let points = || curves.iter().flat_map(|curve| &curve.points);
        let x = span(points().map(|point| place(point.0)));
        let ends =
            points().flat_map(|(_, elo)| elo.ci.into_iter().flatten().chain([elo.value, 0.0]));
        let y = span(ends);
        let mut chart = self.chart(area, x.clone(), y.clone())?;

        // The axis is marked at the measured values, as far as their labels have room.
        let mut values = Vec::from_iter(points().map(|point| point.0));
        values.sort_by(f64::total_cmp);
        let mut taken_to = i32::MIN;
        for value in values {
            let (label, (left, bottom)) =
                (tick(&value), chart.backend_coord(&(place(value), y.start)));
            let half_width = 5 * label.len() as i32 + 2;
            if left - half_width >= taken_to {
                taken_to = left + half_width;
                let style = font().pos(Pos::new(HPos::Center, VPos::Top));
                area.draw(&Text::new(label, (left, bottom + 6), style))?;
                chart.draw_series([PathElement::new(
                    [(place(value), y.start), (place(value), y.end)],
                    GRID,
                )])?;
            }
        }
        chart.draw_series([PathElement::new([(x.start, 0.0), (x.end, 0.0)], INK)])?;

        for (index, (curve, colour)) in curves.iter().zip(COLOURS).enumerate() {
            // The curves stand a little apart, so that no interval hides another.
            let shift =
                (index as f64 - (curves.len() - 1) as f64 / 2.0) * (x.end - x.start) / 110.0;
            let line =
                Vec::from_iter(curve.points.iter().map(|(x, elo)| (place(*x) + shift, elo.value)));
            let intervals = line.iter().zip(&curve.points).filter_map(|(&(x, _), (_, elo))| {
                Some(PathElement::new(elo.ci?.map(|end| (x, end)), colour.stroke_width(2)))
            });
            chart.draw_series(intervals)?;
            // A point without an interval is hollow.
            let dot = |(&point, (_, elo)): (&(f64, f64), &(f64, Estimate))| {
                Circle::new(
                    point,
                    4,
                    ShapeStyle { filled: elo.ci.is_some(), ..colour.stroke_width(2) },
                )
            };
            chart.draw_series(line.iter().zip(&curve.points).map(dot))?;
            chart.draw_series(LineSeries::new(line, colour.stroke_width(2)))?;
        }
        Ok(())
    }

    fn draw_lines(
        &self,
        area: &Area,
        series: &[Series],
        band: &[(f64, [f64; 2])],
        rules: &[f64],
    ) -> Result<()> {
        let points = || series.iter().flat_map(|series| &series.points);
        let x = span(points().map(|point| point.0));
        let edges = band.iter().flat_map(|edge| edge.1);
        let y = span(points().map(|point| point.1).chain(edges).chain(rules.iter().copied()));
        let mut chart = self.chart(area, x.clone(), y)?;
        let outline = band
            .iter()
            .map(|&(x, [low, _])| (x, low))
            .chain(band.iter().rev().map(|&(x, [_, high])| (x, high)));
        if !band.is_empty() {
            chart.draw_series([Polygon::new(Vec::from_iter(outline), COLOURS[0].mix(0.2))])?;
        }
        chart.draw_series(
            rules.iter().map(|&level| PathElement::new([(x.start, level), (x.end, level)], INK)),
        )?;
        for (series, colour) in series.iter().zip(COLOURS) {
            chart.draw_series(LineSeries::new(series.points.clone(), colour.stroke_width(2)))?;
        }
        Ok(())
    }
}

/// A range that holds all the values with a little room, and is never empty.
fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (low, high) =
        values.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
    let room = if high - low > 1e-6 * high.abs().max(1e-3) {
        0.04 * (high - low)
    } else {
        (0.05 * high.abs()).max(1.0)
    };
    low - room..high + room
}

fn tick(value: &f64) -> String {
    let (scaled, suffix) = match value.abs() {
        1e9.. => (value / 1e9, "G"),
        1e6.. => (value / 1e6, "M"),
        1e4.. => (value / 1e3, "k"),
        _ => (*value, ""),
    };
    format!("{}{suffix}", (scaled * 1e4).round() / 1e4 + 0.0)
}
