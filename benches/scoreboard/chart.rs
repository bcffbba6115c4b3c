//! A scatter plot of each case's ratio to rayon against its sequential time.
//!
//! The background is transparent and the colours have medium luminance, for light and dark themes.

use std::f64::consts::TAU;
use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use itertools::{Itertools, iproduct};
use parlin_benches::timing::format_seconds;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::score::{SMALL_WORK_SECONDS, Score, TIE_RATIO};
use crate::summary::geometric_mean;

const SIZE: (u32, u32) = (880, 540);
const FOREGROUND: RGBColor = RGBColor(122, 130, 140);
/// The names and colours of the outcomes, in the order of [`classify_outcome`].
const OUTCOMES: [(&str, RGBColor); 3] = [
    ("faster", RGBColor(47, 129, 247)),
    ("tied", RGBColor(191, 140, 0)),
    ("slower", RGBColor(229, 60, 75)),
];
const DOT_RADIUS: i32 = 3;
const LABELLED_LOSS_COUNT: usize = 3;
const LABELLED_HEADLINE_COUNT: usize = 8;

type Pixel = (i32, i32);
type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// `scores` must be sorted by ascending ratio.
pub fn draw_chart(scores: &[Score], path: &Path) -> Result<()> {
    let canvas = SVGBackend::new(path, SIZE).into_drawing_area();
    let work_range = pad_range(scores.iter().map(|score| score.work).chain([SMALL_WORK_SECONDS]));
    let ratio_range = pad_range(scores.iter().map(Score::ratio).chain([1.0]));
    let get_ticks = |range: &Range<f64>, digits: &[f64]| {
        let ticks = iproduct!(-12..6, digits).map(|(power, digit)| digit * 10_f64.powi(power));
        ticks.filter(|tick| range.contains(tick)).collect_vec()
    };
    let mut chart = ChartBuilder::on(&canvas)
        .margin(12)
        .margin_top(56)
        .x_label_area_size(44)
        .y_label_area_size(64)
        .build_cartesian_2d(
            work_range.clone().log_scale().with_key_points(get_ticks(&work_range, &[1.0])),
            ratio_range
                .clone()
                .log_scale()
                .with_key_points(get_ticks(&ratio_range, &[1.0, 2.0, 5.0])),
        )?;
    chart
        .configure_mesh()
        .light_line_style(TRANSPARENT)
        .bold_line_style(FOREGROUND.mix(0.18))
        .axis_style(FOREGROUND)
        .label_style(create_font(15, &FOREGROUND))
        .x_desc("Time of the sequential loop")
        .y_desc("parlin's speed, in multiples of rayon's")
        .x_label_formatter(&|work| format_seconds(*work).replace(".00", "").replace(".0", ""))
        .y_label_formatter(&|ratio| format!("{}x", *ratio as f32))
        .draw()?;
    let parity = [(work_range.start, 1.0), (work_range.end, 1.0)];
    chart.draw_series([PathElement::new(parity, FOREGROUND.stroke_width(2))])?;

    let get_position = |score: &Score| chart.backend_coord(&(score.work, score.ratio()));
    for score in scores.iter().rev() {
        let colour = OUTCOMES[classify_outcome(score)].1;
        canvas.draw(&Circle::new(get_position(score), DOT_RADIUS, colour.mix(0.75).filled()))?;
    }
    draw_heading(&canvas, scores)?;

    let (xs, ys) = chart.plotting_area().get_pixel_range();
    let parity_y = chart.backend_coord(&parity[0]).1;
    let mut occupied =
        scores.iter().map(|score| Area::around(get_position(score), (8, 8))).collect_vec();
    occupied.push(Area { xs: xs.clone(), ys: parity_y - 1..parity_y + 1 });
    let mut labels = LabelLayout { canvas: &canvas, plot: Area { xs, ys }, occupied };
    for score in select_labelled_cases(scores) {
        labels.draw(&score.case, get_position(score), &OUTCOMES[classify_outcome(score)].1)?;
    }
    Ok(canvas.present()?)
}

fn classify_outcome(score: &Score) -> usize {
    usize::from(score.ratio() <= 1.0 / TIE_RATIO) + usize::from(score.ratio() < TIE_RATIO)
}

fn create_font(size: u32, colour: &RGBColor) -> TextStyle<'static> {
    ("sans-serif", size).into_font().color(colour)
}

/// The range of `values`, with a margin on each side.
fn pad_range(values: impl Iterator<Item = f64>) -> Range<f64> {
    let (min, max) = values.minmax().into_option().expect("there are values");
    min / 1.8..max * 1.8
}

/// Draws the legend with the count of each outcome, and the geometric means below it.
fn draw_heading(canvas: &Canvas<'_>, scores: &[Score]) -> Result<()> {
    const LEFT: i32 = 76;
    let create_style = |colour| create_font(17, colour).pos(Pos::new(HPos::Left, VPos::Center));
    for ((i, (name, colour)), x) in OUTCOMES.iter().enumerate().zip((LEFT..).step_by(160)) {
        let count = scores.iter().filter(|score| classify_outcome(score) == i).count();
        canvas.draw(&Circle::new((x + 5, 14), 5, colour.filled()))?;
        canvas.draw_text(&format!("{name} in {count}"), &create_style(colour), (x + 16, 14))?;
    }
    let limit = format_seconds(SMALL_WORK_SECONDS).replace(".0", "");
    let means =
        [(true, "under"), (false, "over")].into_iter().filter_map(|(is_small, comparison)| {
            let group = scores.iter().filter(|score| score.is_small_work() == is_small);
            let (mean, _) = geometric_mean(group.map(Score::ratio))?;
            Some(format!("{mean:.1}x on work {comparison} {limit}"))
        });
    let text = format!("Geometric mean: {}", means.format(", "));
    Ok(canvas.draw_text(&text, &create_style(&FOREGROUND), (LEFT, 38))?)
}

/// The cases with the lowest ratios, and headline cases at regular intervals of sequential time.
fn select_labelled_cases(scores: &[Score]) -> impl Iterator<Item = &Score> {
    let losses = scores.iter().take(LABELLED_LOSS_COUNT).filter(|score| score.ratio() < TIE_RATIO);
    let headlines = scores.iter().filter(|score| score.is_headline);
    let headlines = headlines.sorted_by(|a, b| a.work.total_cmp(&b.work));
    let step = headlines.len().div_ceil(LABELLED_HEADLINE_COUNT).max(1);
    losses.chain(headlines.step_by(step)).unique_by(|score| &score.case)
}

/// A rectangle of pixels.
struct Area {
    xs: Range<i32>,
    ys: Range<i32>,
}

impl Area {
    fn around((x, y): Pixel, (width, height): (u32, u32)) -> Self {
        let (dx, dy) = (width as i32 / 2, height as i32 / 2);
        Self { xs: x - dx..x + dx, ys: y - dy..y + dy }
    }

    fn overlaps(&self, other: &Self) -> bool {
        let intersect = |a: &Range<i32>, b: &Range<i32>| a.start < b.end && b.start < a.end;
        intersect(&self.xs, &other.xs) && intersect(&self.ys, &other.ys)
    }

    fn clamp_point(&self, (x, y): Pixel) -> Pixel {
        (x.clamp(self.xs.start, self.xs.end), y.clamp(self.ys.start, self.ys.end))
    }

    fn contains(&self, other: &Self) -> bool {
        let corners = [(other.xs.start, other.ys.start), (other.xs.end, other.ys.end)];
        corners.into_iter().all(|corner| self.clamp_point(corner) == corner)
    }
}

/// Positions labels so that they overlap no data point and no other label.
struct LabelLayout<'a, 'b> {
    canvas: &'a Canvas<'b>,
    plot: Area,
    occupied: Vec<Area>,
}

impl LabelLayout<'_, '_> {
    /// Omits the label if there is no free area within 120 pixels of `dot`.
    fn draw(&mut self, name: &str, dot: Pixel, colour: &RGBColor) -> Result<()> {
        const DIRECTIONS: u32 = 16;
        let style = create_font(14, colour).pos(Pos::new(HPos::Center, VPos::Center));
        let (width, height) = self.canvas.estimate_text_size(name, &style)?;
        let size = (width + 8, height + 6);
        let centres = iproduct!((8..120).step_by(6), 0..DIRECTIONS).map(|(distance, direction)| {
            let (sin, cos) = (TAU * f64::from(direction) / f64::from(DIRECTIONS)).sin_cos();
            let get_offset = |extent: u32| f64::from(distance + extent / 2);
            (dot.0 + (cos * get_offset(size.0)) as i32, dot.1 - (sin * get_offset(size.1)) as i32)
        });
        let free_area =
            centres.map(|centre| (centre, Area::around(centre, size))).find(|(_, area)| {
                self.plot.contains(area)
                    && !self.occupied.iter().any(|occupied| occupied.overlaps(area))
            });
        let Some((centre, area)) = free_area else { return Ok(()) };
        self.canvas.draw(&Circle::new(dot, DOT_RADIUS + 2, colour))?;
        self.canvas.draw(&PathElement::new([dot, area.clamp_point(dot)], colour.mix(0.7)))?;
        self.canvas.draw_text(name, &style, centre)?;
        self.occupied.push(area);
        Ok(())
    }
}
