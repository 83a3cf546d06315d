//! The picture. Each function has a row: the error over the range for each runtime, then speed
//! against error for all of them.

use std::error::Error;
use std::ops::Range;

use cranecl_accuracy::{Grade, Tally};
use plotters::coord::Shift;
use plotters::coord::ranged1d::{DefaultFormatting, KeyPointHint};
use plotters::prelude::*;

use super::kernels::Author;
use super::report::brief;
use super::{Form, Study};
use crate::failure::{Failure, Outcome};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), Box<dyn Error>>;

const PANEL: (u32, u32) = (520, 330);
const LEGEND_HEIGHT: u32 = 36;
const FONT: &str = "sans-serif";
/// Errors beyond these, in ULPs, are drawn at the edge.
const DRAWN_ERRORS: Range<f64> = 0.1..1e12;

/// An axis from 0 to 1 with ticks at these places, since the range itself may be too wide or too
/// narrow to draw.
struct Shares(Vec<f64>);

impl Ranged for Shares {
    type FormatOption = DefaultFormatting;
    type ValueType = f64;

    fn map(&self, share: &f64, (start, end): (i32, i32)) -> i32 {
        start + (share * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.0.clone()
    }

    fn range(&self) -> Range<f64> {
        0.0..1.0
    }
}

pub fn svg(studies: &[Study]) -> Outcome<String> {
    let mut runtimes: Vec<_> = studies[0].forms.iter().map(|form| form.author.runtime()).collect();
    runtimes.dedup();
    let panels = runtimes.len() + usize::from(studies[0].forms[0].timing.is_some());
    let (mut svg, size) = (
        String::new(),
        (PANEL.0 * panels.max(2) as u32, LEGEND_HEIGHT + PANEL.1 * studies.len() as u32),
    );
    let drawn = draw(
        &SVGBackend::with_string(&mut svg, size).into_drawing_area(),
        studies,
        &runtimes,
        panels,
    );
    drawn.map_err(|error| Failure::new(format!("cannot draw the plot: {error}")))?;
    Ok(svg)
}

fn draw(page: &Area<'_>, studies: &[Study], runtimes: &[&str], panels: usize) -> Drawn {
    page.fill(&WHITE)?;
    let (legend, rows) = page.split_vertically(LEGEND_HEIGHT);
    legend.draw(&Text::new(
        "A dashed line is the limit of the form that has its colour.",
        (76, 12),
        (FONT, 17),
    ))?;
    for (row, study) in rows.split_evenly((studies.len(), 1)).iter().zip(studies) {
        for (index, panel) in row.split_evenly((1, panels)).iter().enumerate() {
            match runtimes.get(index) {
                Some(runtime) => draw_profiles(panel, study, runtime)?,
                None => draw_trade(panel, study, runtimes)?,
            }
        }
    }
    for (index, (runtime, x)) in runtimes
        .iter()
        .zip((PANEL.0 as i32..).step_by(260))
        .enumerate()
        .filter(|_| runtimes.len() > 1)
    {
        legend.draw(&marker(index, (x + 70, 18), BLACK))?;
        legend.draw(&Text::new(*runtime, (x + 82, 12), (FONT, 17)))?;
    }
    Ok(page.present()?)
}

fn draw_profiles(area: &Area<'_>, study: &Study, runtime: &str) -> Drawn {
    let forms: Vec<_> =
        study.forms.iter().filter(|form| form.author.runtime() == runtime).collect();
    let (key, area) = (area.clone(), area.margin(0, 22, 0, 0));
    let ticks = study.axis.ticks(0.17);
    let shares = Shares(ticks.iter().map(|&x| study.axis.share(x)).collect());
    let label = |&share: &f64| {
        ticks.iter().find(|&&x| study.axis.share(x) == share).map_or(String::new(), |&x| tick(x))
    };
    let is_alone = forms.len() == study.forms.len();
    let title = if is_alone { "error over the range" } else { runtime };
    let least_limits =
        study.forms.iter().filter_map(|form| limits(form).map(|it| it.1).reduce(f64::min));
    let errors =
        error_axis(study.forms.iter().map(|form| form.errors.total.worst.ulps).chain(least_limits));
    let mut chart =
        frame(&area, study, title).build_cartesian_2d(shares, errors.clone().log_scale())?;
    (chart
        .configure_mesh()
        .max_light_lines(0)
        .light_line_style(TRANSPARENT)
        .label_style((FONT, 15)))
    .x_desc(if study.axis.is_logarithmic() {
        "first argument (logarithmic)"
    } else {
        "first argument"
    })
    .y_desc("worst error (ULP)")
    .x_label_formatter(&label)
    .y_label_formatter(&|&ulps| tick(ulps))
    .draw()?;
    let inside = |(share, ulps): (f64, f64)| (share, ulps.clamp(errors.start, errors.end));
    // The precise form goes on top. Where forms agree, wider lines show under narrower ones.
    for (index, form) in forms.iter().enumerate().rev() {
        let points: Vec<_> =
            parts(form).map(|(share, part)| inside((share, part.worst.ulps))).collect();
        chart.draw_series(DashedLineSeries::new(
            limits(form).map(inside).collect::<Vec<_>>(),
            6,
            5,
            colour(form).stroke_width(1),
        ))?;
        chart.draw_series(
            points
                .iter()
                .filter(|_| points.len() < 50)
                .map(|&it| Circle::new(it, 3, colour(form).filled())),
        )?;
        let mean = |form: &Form| form.errors.total.mean_ulps();
        let width = 2 + 2 * forms[..index].iter().filter(|other| mean(other) == mean(form)).count();
        chart.draw_series(LineSeries::new(points, colour(form).stroke_width(width as u32)))?;
        let text = format!("{} {}", form.name(), brief(form.errors.total.worst.ulps));
        let place = (
            76 + index as i32 * (PANEL.0 as i32 - 80) / forms.len().max(3) as i32,
            PANEL.1 as i32 - 28,
        );
        key.draw(&Text::new(text, place, (FONT, 16).into_font().color(&colour(form))))?;
    }
    Ok(key.draw(&Text::new("worst:", (24, PANEL.1 as i32 - 28), (FONT, 16)))?)
}

fn draw_trade(area: &Area<'_>, study: &Study, runtimes: &[&str]) -> Drawn {
    let timed =
        || study.forms.iter().filter_map(|form| Some((form, form.timing.as_ref()?.throughput)));
    let top = timed().map(|(_, time)| 1.15 / time.low).fold(0.0, f64::max);
    let errors = error_axis(study.forms.iter().map(|form| form.errors.total.worst.ulps));
    let area = area.margin(0, 22, 0, 0);
    let mut chart = frame(&area, study, "speed against error")
        .build_cartesian_2d(errors.clone().log_scale(), 0.0..top)?;
    (chart.configure_mesh().max_light_lines(0).label_style((FONT, 15)))
        .x_desc("worst error (ULP)")
        .y_desc("calls per ns, with quartiles")
        .x_labels(7)
        .y_labels(6)
        .x_label_formatter(&|&ulps| tick(ulps))
        .draw()?;
    for (form, time) in timed() {
        let x = form.errors.total.worst.ulps.clamp(errors.start, errors.end);
        let runtime = runtimes.iter().position(|it| *it == form.author.runtime()).unwrap_or(0);
        chart.draw_series([PathElement::new(
            [(x, 1.0 / time.high), (x, 1.0 / time.low)],
            colour(form).stroke_width(2),
        )])?;
        let ((x, y), (left, top)) =
            (chart.backend_coord(&(x, 1.0 / time.median)), area.get_base_pixel());
        area.draw(&marker(runtime, (x - left, y - top), colour(form)))?;
    }
    Ok(())
}

/// A polygon whose corners tell the runtimes apart.
fn marker(runtime: usize, (x, y): (i32, i32), colour: RGBColor) -> Polygon<(i32, i32)> {
    let (corners, radius) = [(16, 6.0), (3, 9.0), (4, 8.0), (5, 8.0), (6, 8.0)][runtime % 5];
    let corner = |index: i32| {
        let (sin, cos) = (std::f64::consts::TAU * f64::from(index) / f64::from(corners)).sin_cos();
        (x + (radius * sin).round() as i32, y - (radius * cos).round() as i32)
    };
    Polygon::new((0..corners).map(corner).collect::<Vec<_>>(), colour.mix(0.8).filled())
}

/// The middle of each part that had inputs, and its errors.
fn parts(form: &Form) -> impl Iterator<Item = (f64, &Tally)> {
    let all = form.errors.parts.iter().enumerate().filter(|it| it.1.count > 0);
    all.map(|(index, part)| ((index as f64 + 0.5) / form.errors.parts.len() as f64, part))
}

/// The limit in ULPs at the worst input of each part.
fn limits(form: &Form) -> impl Iterator<Item = (f64, f64)> {
    let limited = parts(form).filter(|(_, part)| form.has_limit() && part.worst.ulps > 0.0);
    limited.filter_map(|(share, part)| Some((share, form.subject.allowed_ulps(&part.worst)?)))
}

fn frame<'a, 'b>(
    area: &'a Area<'b>,
    study: &Study,
    title: &str,
) -> ChartBuilder<'a, 'static, SVGBackend<'b>> {
    let (name, format) = (study.function.name, study.forms[0].subject.format.name());
    let mut builder = ChartBuilder::on(area);
    builder.caption(format!("{name} ({format}): {title}"), (FONT, 19));
    builder.margin(10).margin_right(30).x_label_area_size(44).y_label_area_size(66);
    builder
}

/// Whole decades, at least two, that hold the errors.
fn error_axis(errors: impl Iterator<Item = f64>) -> Range<f64> {
    let most = errors.fold(1.0, f64::max).min(DRAWN_ERRORS.end);
    DRAWN_ERRORS.start..10f64.powf((1.5 * most).log10().ceil())
}

/// The number with up to five digits.
fn tick(x: f64) -> String {
    let x: f64 = format!("{x:.4e}").parse().unwrap_or(x);
    if x == 0.0 || (1e-2..1e4).contains(&x.abs()) { format!("{x}") } else { format!("{x:e}") }
}

/// Colours that the colour-blind can tell apart.
fn colour(form: &Form) -> RGBColor {
    match (&form.author, form.subject.grade) {
        (Author::User(..), _) => RGBColor(190, 60, 140),
        (_, Grade::Precise) => RGBColor(0, 90, 170),
        (_, Grade::Relaxed) => RGBColor(86, 170, 225),
        (_, Grade::Half) => RGBColor(0, 158, 115),
        (_, Grade::Native) => RGBColor(220, 125, 0),
    }
}
