//! DyNet's text format: for each entry a header, a line of values, and perhaps a line of gradients.

use std::ops::Range;

use super::{Entry, Record};
use crate::error::Result;
use crate::fallible::TryGrow;
use crate::files::{Lines, NUMBER_WIDTH, Sink, Source, parse_count, quoted, write_numbers};
use crate::graph::Shape;
use crate::weights::Snapshot;

const PARAMETER: &str = "#Parameter#";
const TABLE: &str = "#LookupParameter#";
const NO_GRADIENT: &str = "ZERO_GRAD";
const GRADIENT: &str = "FULL_GRAD";

#[derive(Clone)]
pub(super) struct Place {
    /// From the header up to the next one.
    bytes: Range<u64>,
    pub line: usize,
}

struct Header {
    name: String,
    is_table: bool,
    shape: Shape,
    byte_count: Option<usize>,
    /// DyNet 2.0 did not say, and always wrote one.
    has_gradient: Option<bool>,
}

/// The byte count that DyNet puts in a header. It is right when all the numbers are finite.
fn usual_byte_count(shape: Shape, has_gradient: bool) -> usize {
    (shape.size() * NUMBER_WIDTH + 1) * (1 + usize::from(has_gradient))
}

pub(super) fn write(sink: &mut dyn Sink, Record { name, is_table, shape, snapshot }: &Record) -> Result<()> {
    let has_gradient = snapshot.gradient.is_some();
    let kind = if *is_table { TABLE } else { PARAMETER };
    let flag = if has_gradient { GRADIENT } else { NO_GRADIENT };
    sink.put(format!("{kind} {name} {shape} {} {flag}\n", usual_byte_count(*shape, has_gradient)).as_bytes())?;
    for numbers in [&snapshot.values].into_iter().chain(&snapshot.gradient) {
        write_numbers(sink, numbers)?;
        sink.put(b"\n")?;
    }
    Ok(())
}

/// Lists the entries. With `hops`, a byte count that leads to a header is followed instead of reading the lines in
/// between. In an edited file that may miss an entry or miscount lines, so any failure must be confirmed without.
pub(super) fn index(source: &Source, hops: bool) -> Result<Vec<Entry>> {
    let (mut entries, mut lines) = (Vec::new(), source.lines(0..source.len(), 1));
    while lines.peek()?.is_some() {
        let (start, line) = (lines.offset(), lines.line_number());
        let Header { name, is_table, shape, byte_count, has_gradient } = read_header(&mut lines)?;
        let end = byte_count.filter(|&count| hops && count == usual_byte_count(shape, has_gradient != Some(false)));
        match end.map(|count| lines.offset() + 1 + count as u64) {
            Some(end) if is_end_of_entry(source, end)? => lines = source.lines(end..source.len(), line),
            _ => {
                while lines.peek()?.is_some_and(|byte| byte != b'#') {
                    lines.skip_line()?;
                }
            }
        }
        let place = super::Place::Text(Place { bytes: start..lines.offset(), line });
        entries.try_push(Entry { name, is_table: Some(is_table), shape, place })?;
    }
    Ok(entries)
}

fn is_end_of_entry(source: &Source, end: u64) -> Result<bool> {
    Ok(matches!(source.read_at(end - 2, &mut [0; 3])?, b" \n" | b" \n#"))
}

pub(super) fn read(source: &Source, entry: &Entry, place: &Place) -> Result<Snapshot> {
    let mut lines = source.lines(place.bytes.clone(), place.line);
    let Header { name, shape, byte_count, has_gradient, .. } = read_header(&mut lines)?;
    if name != entry.name || shape != entry.shape {
        return Err(source.error("the file changed while it was being read"));
    }
    // A number takes a digit and a separator at least.
    let (size, room) = (shape.size(), place.bytes.end - lines.offset());
    if size as u64 > room / 2 {
        return Err(
            lines.error(format_args!("{name}: the shape {shape} takes {size} numbers, but {room} bytes follow"))
        );
    }
    let mut read_line = |part: &str| {
        let mut numbers = Vec::new();
        numbers.try_resize(size, 0.0)?;
        lines.read_numbers(&mut numbers, format_args!("{part}{name}")).map(|()| numbers)
    };
    let values = read_line("")?;
    let gradient = (has_gradient != Some(false)).then(|| read_line("the gradient of ")).transpose()?;
    if lines.peek()?.is_some() {
        return Err(lines.error(format_args!("{name}: this line is one too many")));
    }
    // The numbers of DyNet 2.0 vary in width, so only the byte count shows a cut inside the last one.
    let lacks_bytes = has_gradient.is_none() && byte_count.is_some_and(|count| count as u64 > room + 1);
    if lacks_bytes && source.read_at(place.bytes.end - 1, &mut [0])?.trim_ascii().len() == 1 {
        return Err(lines.error(format_args!("{name}: the last number is cut short, going by the header's byte count")));
    }
    let gradient = gradient.filter(|gradient| has_gradient.is_some() || gradient.iter().any(|&value| value != 0.0));
    Ok(Snapshot { values, gradient })
}

fn read_header(lines: &mut Lines) -> Result<Header> {
    let mut line = Vec::new();
    lines.read_line(&mut line)?;
    parse_header(&line).map_err(|cause| lines.error(cause))
}

fn parse_header(line: &[u8]) -> Result<Header, String> {
    let text = String::from_utf8_lossy(line);
    let (is_table, rest) = match (text.strip_prefix(PARAMETER), text.strip_prefix(TABLE)) {
        (Some(rest), _) => (false, rest),
        (_, Some(rest)) => (true, rest),
        _ if text.contains("serialization::archive") => {
            return Err("this is a Boost archive from DyNet 1.x, which DyNet 2 cannot load either".to_owned());
        }
        _ if text.starts_with("#Trainer#") => return Err("this is a trainer's state, not a model".to_owned()),
        _ => return Err(format!("expected a {PARAMETER} or {TABLE} header, found {}", quoted(line))),
    };
    let malformed = || format!("the header {} is not NAME {{SIZES}} BYTES {NO_GRADIENT} or {GRADIENT}", quoted(line));
    // From the right, because a name may hold spaces and braces.
    let (name, rest) = rest.rsplit_once('{').ok_or_else(malformed)?;
    let (name, (sizes, rest)) = (name.trim_ascii(), rest.split_once('}').ok_or_else(malformed)?);
    let mut fields = rest.split_ascii_whitespace();
    let count = fields.next().filter(|count| count.trim_start_matches('+').bytes().all(|byte| byte.is_ascii_digit()));
    let has_gradient = match (count, fields.next(), fields.next()) {
        (Some(_), None, _) => None,
        (Some(_), Some(NO_GRADIENT), None) => Some(false),
        (Some(_), Some(GRADIENT), None) => Some(true),
        _ => return Err(malformed()),
    };
    let shape = parse_shape(sizes, is_table).map_err(|cause| format!("{name}: {cause}"))?;
    let byte_count = count.and_then(|count| count.parse().ok());
    Ok(Header { name: name.to_owned(), is_table, shape, byte_count, has_gradient })
}

fn parse_shape(sizes: &str, is_table: bool) -> Result<Shape, String> {
    if sizes.is_empty() && !is_table {
        return Ok(Shape::SCALAR);
    }
    let dims: Option<Vec<_>> = sizes.splitn(64, ',').map(|size| parse_count(size.trim_ascii().as_bytes())).collect();
    let dims = dims.ok_or_else(|| format!("{} is not a list of sizes", quoted(sizes.as_bytes())))?;
    Shape::new(&dims).map_err(|error| error.to_string())
}
