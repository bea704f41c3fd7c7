//! Numbers, tensors and graphs as text.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::{fmt, ptr};

use crate::arguments::{filled, list};
use crate::dim::dynetDim;
use crate::engine::{Owned, accepted, check, fetch};
use crate::status::{Error, Result};
use crate::sys::*;

/// Prints as a C++ stream does: with 6 significant digits, and in any locale with a point.
pub(crate) struct Number(pub f32);

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let scientific = format!("{:.5e}", self.0);
        let Some((digits, exponent)) = scientific.split_once('e') else { return f.pad(&scientific.to_lowercase()) };
        let trimmed = |digits: &str| digits.trim_end_matches('0').trim_end_matches('.').to_owned();
        f.pad(&match exponent.parse::<i32>().map_err(|_| fmt::Error)? {
            5 => format!("{:.0}", self.0),
            exponent @ -4..5 => trimmed(&format!("{:.*}", (5 - exponent) as usize, self.0)),
            exponent => format!("{}e{exponent:+03}", trimmed(digits)),
        })
    }
}

/// Unlike `eprint!`, it does not panic when standard error is closed.
pub(crate) fn print_error(text: &str) {
    _ = io::stderr().write_all(text.as_bytes());
}

/// A line for each row, with every column as wide as the widest number.
pub(crate) fn matrix_text(values: &[f32], dim: &dynetDim) -> Result<String> {
    let (rows, mut text) = (dim.axis(0) as usize, String::new());
    let width = values.iter().map(|&value| Number(value).to_string().len()).max().unwrap_or(0);
    text.try_reserve(values.len().saturating_mul(width + 1))?;
    for row in 0..rows {
        text.extend(values.iter().skip(row).step_by(rows).map(|&value| format!("{:>width$} ", Number(value))));
        text.pop();
        text.push('\n');
    }
    text.pop();
    Ok(text)
}

unsafe fn nodes(graph: *mut dy_graph) -> impl Iterator<Item = Result<(dy_expr, dynetDim)>> {
    (0..dy_graph_node_count(graph)).map(move |position| {
        let node = accepted(graph, dy_graph_expr_at(graph, position))?;
        Ok((node, dynetDim(fetch(|shape| dy_expr_shape(graph, node, shape))?)))
    })
}

/// Prints the text that `call` gives.
pub(crate) unsafe fn print_text(call: impl FnOnce(*mut *mut dy_bytes) -> *mut dy_error) -> Result<()> {
    let text = Owned::fetch(call)?;
    Ok(print_error(&String::from_utf8_lossy(list(dy_bytes_data(text.raw()).cast(), dy_bytes_size(text.raw()))?)))
}

/// What a dump shows of each node.
pub(crate) struct Dump {
    pub values: bool,
    pub gradients: bool,
    pub only_validity: bool,
}

impl Dump {
    pub(crate) unsafe fn write(&self, graph: *mut dy_graph, path: &CStr) -> Result<()> {
        let failed = |error: io::Error| Error::from(format!("dump: cannot write {path:?}: {error}"));
        let mut out = BufWriter::<Box<dyn Write>>::new(if path.is_empty() {
            // What the program has printed through C's buffer comes first.
            libc::fflush(ptr::null_mut());
            Box::new(io::stdout())
        } else {
            Box::new(File::create(OsStr::from_bytes(path.to_bytes())).map_err(failed)?)
        });
        for node in nodes(graph) {
            let (node, dim) = node?;
            writeln!(out, "Node {}", node as u32).map_err(failed)?;
            let mut values = filled(0.0, dim.count())?;
            if self.values {
                check(dy_value(graph, node, values.as_mut_ptr(), values.len()))?;
                self.show(&mut out, "Value", &values, &dim)?.map_err(failed)?;
            }
            if self.gradients {
                let error = dy_gradient(graph, node, values.as_mut_ptr(), values.len());
                match (dy_error_kind(error), check(error)) {
                    (DY_INVALID_STATE, _) => writeln!(out, "Gradient: (not computed)"),
                    (_, read) => read.and_then(|()| self.show(&mut out, "Gradient", &values, &dim))?,
                }
                .map_err(failed)?;
            }
        }
        out.flush().map_err(failed)
    }

    fn show(&self, out: &mut impl Write, title: &str, values: &[f32], dim: &dynetDim) -> Result<io::Result<()>> {
        Ok(match self.only_validity {
            true if values.iter().all(|value| value.is_finite()) => writeln!(out, "{title}: valid"),
            true => writeln!(out, "{title}: invalid"),
            false => writeln!(out, "{title}: \n{}", matrix_text(values, dim)?),
        })
    }
}
