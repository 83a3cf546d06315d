//! The picture: for each function, error over the range, and beside it speed against error.

use std::error::Error;
use std::ops::Range;

use cranecl_accuracy::Grade;
use plotters::coord::Shift;
use plotters::prelude::*;

use super::errors::along;
use super::{Form, Study};
use crate::failure::{Failure, Outcome};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), Box<dyn Error>>;

const WIDTH: u32 = 1100;
const PROFILE_WIDTH: u32 = 640;
const ROW_HEIGHT: u32 = 290;
const LEGEND_HEIGHT: u32 = 36;
const FONT: &str = "sans-serif";
/// Errors beyond these, in ULPs, are drawn at the edge.
const DRAWN_ERRORS: Range<f64> = 0.1..1e9;

pub fn svg(studies: &[Study]) -> Outcome<String> {
    let mut svg = String::new();
    let size = (WIDTH, LEGEND_HEIGHT + ROW_HEIGHT * studies.len() as u32);
    let drawn = draw(&SVGBackend::with_string(&mut svg, size).into_drawing_area(), studies);
    drawn.map_err(|error| Failure::new(format!("cannot draw the plot: {error}")))?;
    Ok(svg)
}

fn draw(page: &Area<'_>, studies: &[Study]) -> Drawn {
    page.fill(&WHITE)?;
    let (legend, rows) = page.split_vertically(LEGEND_HEIGHT);
    let forms = || studies.iter().flat_map(|study| &study.forms);
    let is_used = |grade: &Grade| forms().any(|form| form.subject.grade == *grade);
    for (x, grade) in (80..).step_by(120).zip(Grade::ALL.into_iter().filter(is_used)) {
        legend.draw(&Rectangle::new([(x, 16), (x + 22, 22)], colour(grade).filled()))?;
        legend.draw(&Text::new(grade.name(), (x + 28, 12), (FONT, 17)))?;
    }
    for (row, study) in rows.split_evenly((studies.len(), 1)).iter().zip(studies) {
        if study.forms[0].timing.is_some() {
            let (left, right) = row.split_horizontally(PROFILE_WIDTH);
            draw_profiles(&left, study)?;
            draw_trade(&right, study)?;
        } else {
            draw_profiles(row, study)?;
        }
    }
    Ok(page.present()?)
}

fn draw_profiles(area: &Area<'_>, study: &Study) -> Drawn {
    let errors = error_axis(study.forms.iter().flat_map(|form| form.profile.iter().copied()));
    // The axis counts shares of the range, as the range itself may be too wide or too narrow to draw.
    let mut chart = frame(area, study, "error over the range")
        .build_cartesian_2d(0.0..1.0, errors.log_scale())?;
    let label = |&share: &f64| tick(&study.range, share);
    (chart.configure_mesh().max_light_lines(0).label_style((FONT, 15)))
        .x_desc("first argument")
        .y_desc("worst error (ULP)")
        .x_labels(6)
        .x_label_formatter(&label)
        .y_label_formatter(&|&ulps| decade(ulps))
        .draw()?;
    // The precise form goes on top. Where forms agree, wider lines show under narrower ones.
    for (index, form) in study.forms.iter().enumerate().rev() {
        let hiding = study.forms[..index].iter().filter(|other| other.profile == form.profile);
        let width = 2 + 2 * hiding.count() as u32;
        let parts = form.profile.len() as f64;
        let point = |(part, &ulps)| ((part as f64 + 0.5) / parts, drawn(ulps));
        let style = colour(form.subject.grade).stroke_width(width);
        chart.draw_series(LineSeries::new(form.profile.iter().enumerate().map(point), style))?;
    }
    Ok(())
}

fn draw_trade(area: &Area<'_>, study: &Study) -> Drawn {
    let timed =
        || study.forms.iter().filter_map(|form| Some((form, form.timing.as_ref()?.throughput)));
    let mean = |form: &Form| drawn(form.tally.mean_ulps());
    let top = timed().map(|(_, time)| 1.15 / time.low).fold(0.0, f64::max);
    let errors = error_axis(study.forms.iter().map(mean));
    let errors = errors.start / 2.0..errors.end;
    let mut chart = frame(area, study, "speed against error")
        .build_cartesian_2d(errors.log_scale(), 0.0..top)?;
    (chart.configure_mesh().max_light_lines(0).label_style((FONT, 15)))
        .x_desc("mean error (ULP)")
        .y_desc("calls per ns, with quartiles")
        .y_labels(6)
        .x_label_formatter(&|&ulps| decade(ulps))
        .draw()?;
    for ((form, time), radius) in timed().zip([4, 6, 8, 10]).collect::<Vec<_>>().into_iter().rev() {
        let (x, colour) = (mean(form), colour(form.subject.grade));
        let quartiles = vec![(x, 1.0 / time.high), (x, 1.0 / time.low)];
        chart.draw_series([PathElement::new(quartiles, colour.stroke_width(2))])?;
        chart.draw_series([Circle::new((x, 1.0 / time.median), radius, colour.filled())])?;
    }
    Ok(())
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
    DRAWN_ERRORS.start..10f64.powf((1.5 * errors.map(drawn).fold(1.0, f64::max)).log10().ceil())
}

/// A point of the range, with enough digits to tell it from the next tick.
fn tick(range: &Range<f64>, share: f64) -> String {
    let (x, half_width) = (along(range, share), range.end / 2.0 - range.start / 2.0);
    let size = range.start.abs().max(range.end.abs());
    let digits = |number: f64| (number.log10().ceil() as i32).clamp(0, 17) as usize;
    if (1e-3..1e6).contains(&size) {
        format!("{x:.*}", digits(40.0 / half_width))
    } else {
        format!("{x:.*e}", digits(size / half_width * 4.0))
    }
}

fn drawn(ulps: f64) -> f64 {
    ulps.clamp(DRAWN_ERRORS.start, DRAWN_ERRORS.end)
}

fn decade(ulps: f64) -> String {
    if ulps < 1e4 { format!("{}", ulps as f32) } else { format!("{ulps:.0e}") }
}

/// Colours that the colour-blind can tell apart.
fn colour(grade: Grade) -> RGBColor {
    match grade {
        Grade::Precise => RGBColor(0, 90, 170),
        Grade::Relaxed => RGBColor(120, 200, 240),
        Grade::Half => RGBColor(0, 158, 115),
        Grade::Native => RGBColor(230, 140, 0),
    }
}
