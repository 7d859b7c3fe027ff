//! The latencies of a matrix, put into their rows and columns.

use tributary_model::wording::counted;
use tributary_model::{Setting, message};
use tributary_text::{Fault, Table};

use super::Sample;
use super::figure::{Notation, check_label};
use super::grid::Row;
use super::places::Places;
use crate::Context;

/// One row's latencies.
pub(super) struct Line {
    pub(super) offset: usize,
    pub(super) label: Option<String>,
    /// Without the empty cells at the end.
    cells_ms: Vec<f64>,
    /// The number of cells, including the empty ones at the end.
    width: usize,
    /// The column of the first cell. An upper triangle may leave out the cells before it.
    start: usize,
}

impl Line {
    fn empty(offset: usize, width: usize) -> Self {
        Self { offset, label: None, cells_ms: Vec::new(), width, start: 0 }
    }

    fn cell(&self, column: usize) -> Option<f64> {
        self.cells_ms.get(column.checked_sub(self.start)?).copied()
    }
}

/// The rows below the header.
pub(super) struct Body(pub(super) Vec<Line>);

impl Body {
    pub(super) fn new(rows: Vec<Row>, has_labels: bool, notation: Notation) -> Result<Self, Fault> {
        let line = |Row { offset, first, rest_ms: mut cells_ms, width }| {
            let in_first = |problem| Fault::in_cell(offset, 0, problem);
            if has_labels {
                check_label(&first).map_err(in_first)?;
            } else {
                cells_ms.insert(0, notation.read(&first).map_err(in_first)?);
            }
            let (label, width) = (has_labels.then_some(first), width - usize::from(has_labels));
            Ok(Line { offset, label, cells_ms, width, start: 0 })
        };
        rows.into_iter().map(line).collect::<Result<_, _>>().map(Self)
    }

    /// Puts back what a triangle or an empty row left out, and returns the number of columns.
    pub(super) fn align(&mut self, table: &Table, titles: usize) -> Result<usize, Fault> {
        let Some(first) = self.0.first() else {
            return Err(Fault::in_row(table.start, "the matrix has a header but no rows"));
        };
        let (has_labels, top) = (first.label.is_some(), first.offset);
        if !has_labels {
            self.restore_rows(table, titles);
        }
        let rows = self.0.len();
        let size = if titles > 0 { titles } else { rows };
        let lines = || self.0.iter().enumerate();
        let is_upper =
            |skipped| rows > 1 && lines().all(|(at, it)| it.width + at + skipped == size);
        if is_upper(0) || is_upper(1) {
            self.0.iter_mut().for_each(|line| line.start = size - line.width);
        }
        let is_lower = self.0.iter().enumerate().all(|(at, line)| line.cells_ms.len() <= at + 1);
        let misfit = |line: &&Line| {
            line.start + line.cells_ms.len() > size || !is_lower && line.start + line.width < size
        };
        let usual = self.0[rows / 2].width;
        if rows != size && !(has_labels && titles > 0)
            || titles == 0 && self.0.iter().all(|it| misfit(&it))
        {
            let (rows, columns) =
                (counted(rows, "row"), counted(if titles > 0 { titles } else { usual }, "column"));
            let problem = message!(
                "this matrix has {rows} and {columns} of latencies; it must be square, or have \
                 labels on both sides; for a list from,to,rtt say {} pairs",
                Setting::ReadAs
            );
            return Err(Fault::in_row(top, problem));
        }
        self.0.iter().find(misfit).map_or(Ok(size), |line| {
            let found = format!("this row has {} of latencies", counted(line.width, "cell"));
            let remedy = "a cell without a value still needs its separator";
            let problem = format!("{found}, but the matrix has {size} columns; {remedy}");
            Err(Fault::in_row(line.offset, problem))
        })
    }

    /// Without labels, only its position says which place a row is, so empty rows count too.
    fn restore_rows(&mut self, table: &Table, titles: usize) {
        let (count, lines) = (self.0.len(), &mut self.0);
        let is_positive = |ms: Option<&f64>| ms.is_some_and(|&ms| ms > 0.0);
        let lacks_row = titles == count + 1 || titles == 0 && count > 1;
        let all = |fits: &dyn Fn(usize, &Line) -> bool| {
            lacks_row && lines.iter().enumerate().all(|(at, line)| fits(at, line))
        };
        // A triangle without its diagonal has no row for its first place, or none for its last.
        if all(&|at, it| it.cells_ms.len() == at + 1 && is_positive(it.cells_ms.last())) {
            return lines.insert(0, Line::empty(table.start, 0));
        } else if all(&|at, it| it.width + at == count && is_positive(it.cells_ms.first())) {
            return lines.push(Line::empty(table.start, 0));
        }
        let width = lines.iter().map(|line| line.cells_ms.len()).fold(titles, usize::max);
        if count < width {
            let mut empty = table.empty_rows();
            empty.retain(|&offset| titles == 0 || offset > table.start);
            if count + empty.len() == width {
                lines.extend(empty.into_iter().map(|offset| Line::empty(offset, width)));
                lines.sort_by_key(|line| line.offset);
            }
        }
    }

    /// A zero in each row, but not on the diagonal, means that rows and columns do not correspond.
    pub(super) fn refuse_shifted_diagonal(&self, places: &Places) -> Result<(), Fault> {
        let rows_with = |fits: &dyn Fn(usize, &Line) -> bool| {
            self.0.iter().enumerate().filter(|&(at, line)| fits(at, line)).count()
        };
        let zeros = |shift: isize| {
            rows_with(&|at, line| {
                at.checked_add_signed(shift).and_then(|it| line.cell(it)) == Some(0.0)
            })
        };
        let lone_zeros =
            rows_with(&|_, line| line.cells_ms.iter().filter(|&&ms| ms == 0.0).count() == 1);
        let size = self.0.len();
        let is_astray = zeros(-1).max(zeros(1)).max(lone_zeros) + 1 >= size && 2 * zeros(0) < size;
        let has_diagonal = 2 * rows_with(&|at, line| line.cell(at) > Some(0.0)) > size;
        if places.of_row == places.of_column && size > 2 && is_astray && has_diagonal {
            let problem = "the zeros of this matrix lie beside its diagonal: a row or a column is \
                           missing, or they are in different orders; label both to match them";
            return Err(Fault::in_row(self.0[0].offset, problem));
        }
        Ok(())
    }

    /// The measured cells, how many they are, and how many zeros were taken as not measured.
    pub(super) fn samples<'a>(
        &'a self,
        places: &'a Places,
        context: &mut Context,
    ) -> (impl Iterator<Item = Sample> + Clone + use<'a>, [usize; 2]) {
        let real_zeros = context.options.real_zeros == Some(true);
        let cells = self.0.iter().zip(&places.of_row).flat_map(|(line, &from)| {
            let cells = places.of_column[line.start..].iter().zip(&line.cells_ms);
            cells
                .map(move |(&to, &ms)| (from, to, ms))
                .filter(|&(from, to, ms)| to != from && ms >= 0.0)
        });
        let is_measured = move |sample: &Sample| sample.2 > 0.0 || real_zeros;
        // Both are counted below the diagonal and above it.
        let [mut measured, mut zeros] = [[0; 2]; 2];
        cells.clone().for_each(|it| {
            (if is_measured(&it) { &mut measured } else { &mut zeros })[usize::from(it.1 > it.0)] +=
                1
        });
        let is_square = places.of_row.len() == places.labels.len()
            && places.of_column.len() == places.labels.len();
        let is_triangle = is_square && (measured[0] == 0) != (measured[1] == 0);
        let mut counts = [measured[0] + measured[1], zeros[0] + zeros[1]];
        if is_triangle {
            context
                .notes
                .push("only one triangle is filled: took each latency for both directions".into());
            counts = [2 * counts[0], zeros[usize::from(measured[1] > 0)]];
        }
        let given = cells.filter(is_measured);
        let mirrored = is_triangle.then(|| given.clone().map(|(from, to, ms)| (to, from, ms)));
        (given.chain(mirrored.into_iter().flatten()), counts)
    }
}
