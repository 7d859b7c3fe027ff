//! Placed queries, drawn on their topology, and the pages around them.

mod diagram;
mod dot;
mod drawing;
mod figures;
mod grouping;
mod layout;
mod overview;
mod page;
mod poster;

use std::io::{self, Write};

use tributary_formats::{Frame, PlanFormat, PlanOutput, write_graphml};

pub(crate) use self::figures::brief;
pub use self::figures::{MEASURES, Measure, plan_facts};
pub(crate) use self::page::page;
pub use self::poster::poster;

/// Far apart for colour-blind eyes too, and dark enough for thin lines. Further queries repeat them.
const QUERY_COLOURS: [&str; 8] =
    ["#1f63b5", "#d95f02", "#12926b", "#b0389a", "#8a6d00", "#29a8d8", "#6a51c8", "#c81e3c"];

pub(crate) fn query_colour(job: u32) -> &'static str {
    QUERY_COLOURS[job as usize % QUERY_COLOURS.len()]
}

/// Text on one line, and of at most so many characters.
pub fn shortened(text: &str, most: usize) -> String {
    let line = text.split_whitespace().take(most).collect::<Vec<_>>().join(" ");
    match line.chars().nth(most) {
        Some(_) => line.chars().take(most - 1).chain(['…']).collect(),
        None => line,
    }
}

/// Writes a plan in any format.
pub fn write_plan(plan: &PlanOutput, format: PlanFormat, out: &mut dyn Write) -> io::Result<()> {
    let links = || Frame::written_by(|out| plan.write_csv(out));
    match format {
        PlanFormat::Csv => plan.write_csv(out),
        PlanFormat::Dot => dot::write(plan, out),
        PlanFormat::Svg => out.write_all(poster(plan).as_bytes()),
        PlanFormat::Html => out.write_all(page(plan).as_bytes()),
        PlanFormat::Parquet => links()?.write_parquet(out),
        PlanFormat::GraphMl => {
            write_graphml(out, &Frame::written_by(|out| plan.write_nodes(out))?, &links()?)
        }
        _ => plan.write_json(out),
    }
}
