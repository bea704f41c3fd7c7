//! The safetensors format. Its crate makes and checks the header; the values are streamed, not held twice.

use std::collections::HashMap;

use safetensors::tensor::{Dtype, Metadata, TensorInfo};
use serde_json::{Value, json};

use super::{Entry, Record, layout};
use crate::error::{Error, Result, ensure};
use crate::fallible::TryGrow;
use crate::files::{Sink, Source};
use crate::graph::Shape;
use crate::weights::Snapshot;

/// One key holds all our metadata, since several would be written in a random order.
const METADATA_KEY: &str = "dynet_rs";
/// Every later release must read this version.
const VERSION: u64 = 1;
const GRADIENT_SUFFIX: &str = "#gradient";
/// The bytes that give the header's length.
const PREFIX: usize = size_of::<u64>();
/// The format's own limit.
const MAX_HEADER: u64 = 100_000_000;
/// Bytes converted at a time.
const CHUNK: usize = 1 << 18;

#[derive(Clone)]
pub(super) struct Place {
    values: Tensor,
    gradient: Option<Tensor>,
}

#[derive(Clone, Copy)]
struct Tensor {
    start: u64,
    dtype: Dtype,
}

pub(super) fn is_safetensors(head: &[u8]) -> bool {
    head.get(PREFIX) == Some(&b'{')
}

/// The names of a record's tensors.
pub(super) fn tensor_names(record: &Record) -> impl Iterator<Item = String> + use<> {
    let gradient = record.snapshot.gradient.as_ref().map(|_| format!("{}{GRADIENT_SUFFIX}", record.name));
    [record.name.clone()].into_iter().chain(gradient)
}

pub(super) fn write(sink: &mut dyn Sink, records: Vec<Record>) -> Result<()> {
    let header = header_of(&records)?;
    sink.put(&(header.len() as u64).to_le_bytes())?;
    sink.put(&header)?;
    let mut bytes = Vec::new();
    bytes.try_resize(CHUNK / size_of::<f32>(), [0; size_of::<f32>()])?;
    for Record { is_table, shape, snapshot, .. } in records {
        for values in [snapshot.values].into_iter().chain(snapshot.gradient) {
            for chunk in layout::to_row_major(values, shape, is_table)?.chunks(bytes.len()) {
                bytes.iter_mut().zip(chunk).for_each(|(bytes, value)| *bytes = value.to_le_bytes());
                sink.put(bytes[..chunk.len()].as_flattened())?;
            }
        }
    }
    Ok(())
}

fn header_of(records: &[Record]) -> Result<Vec<u8>> {
    let (mut tensors, mut entries, mut end) = (Vec::new(), Vec::new(), 0);
    for record in records {
        for name in tensor_names(record) {
            let start = end;
            end += record.shape.size() * size_of::<f32>();
            let shape = layout::dims_of(record.shape, record.is_table);
            tensors.try_push((name, TensorInfo { dtype: Dtype::F32, shape, data_offsets: (start, end) }))?;
        }
        let has_gradient = record.snapshot.gradient.is_some();
        entries.try_push(json!({"gradient": has_gradient, "name": record.name, "table": record.is_table}))?;
    }
    let ours = json!({"entries": entries, "version": VERSION}).to_string();
    let metadata = Metadata::new(Some([(METADATA_KEY.to_owned(), ours)].into()), tensors).map_err(Error::invalid)?;
    let mut header = serde_json::to_vec(&metadata).map_err(Error::invalid)?;
    header.resize(header.len().next_multiple_of(PREFIX), b' ');
    ensure!(header.len() as u64 <= MAX_HEADER, "the names and shapes exceed a header of {MAX_HEADER} bytes");
    Ok(header)
}

/// Lists our entries in the order of their saving, then any other tensors that a parameter could hold.
pub(super) fn index(source: &Source) -> Result<Vec<Entry>> {
    let (metadata, data_start) = read_header(source)?;
    let tensor = |info: &TensorInfo| Tensor { start: data_start + info.data_offsets.0 as u64, dtype: info.dtype };
    let (mut unlisted, mut entries): (HashMap<_, _>, _) = (metadata.tensors(), Vec::new());
    for listed in listed_entries(&metadata).map_err(|cause| source.error(cause))? {
        let (Some(name), Some(is_table), Some(has_gradient)) =
            (listed["name"].as_str(), listed["table"].as_bool(), listed["gradient"].as_bool())
        else {
            return Err(source.error(format_args!("the metadata has a malformed entry: {listed}")));
        };
        let mut take = |name: &str| {
            unlisted
                .remove(name)
                .ok_or_else(|| source.error(format_args!("{name} is in the metadata but has no tensor")))
        };
        let values = take(name)?;
        let gradient = has_gradient.then(|| take(&format!("{name}{GRADIENT_SUFFIX}"))).transpose()?;
        let shape = layout::shape_of(&values.shape, is_table)
            .filter(|_| gradient.is_none_or(|gradient| gradient.shape == values.shape))
            .ok_or_else(|| source.error(format_args!("{name}: its shape is impossible, or not its gradient's")))?;
        let place = super::Place::Binary(Place { values: tensor(values), gradient: gradient.map(tensor) });
        entries.try_push(Entry { name: name.to_owned(), is_table: Some(is_table), shape, place })?;
    }
    for name in metadata.offset_keys() {
        if let Some((info, Ok(shape))) = unlisted.get(&name).map(|info| (info, Shape::new(&info.shape))) {
            let place = super::Place::Binary(Place { values: tensor(info), gradient: None });
            entries.try_push(Entry { name, is_table: None, shape, place })?;
        }
    }
    Ok(entries)
}

/// Also gives the position of the first value.
fn read_header(source: &Source) -> Result<(Metadata, u64)> {
    let mut prefix = [0; PREFIX];
    source.read_at(0, &mut prefix)?;
    let (len, rest) = (u64::from_le_bytes(prefix), source.len() - PREFIX as u64);
    if len > rest.min(MAX_HEADER) {
        return Err(
            source.error(format_args!("the header claims {len} bytes, but at most {} fit", rest.min(MAX_HEADER)))
        );
    }
    let mut header = Vec::new();
    header.try_resize(len as usize, 0)?;
    let metadata: Metadata = serde_json::from_slice(source.read_at(PREFIX as u64, &mut header)?)
        .map_err(|cause| source.error(format_args!("the safetensors header is malformed: {cause}")))?;
    let (claimed, found) = (metadata.data_len() as u64, rest - len);
    if claimed != found {
        let is_cut = |name: &String| metadata.info(name).is_some_and(|info| info.data_offsets.1 as u64 > found);
        let cut = metadata.offset_keys().into_iter().find(is_cut).map(|name| format!("{name} is cut short: "));
        let cut = cut.unwrap_or_default();
        return Err(source.error(format_args!("{cut}the header claims {claimed} bytes of values, but {found} follow")));
    }
    Ok((metadata, PREFIX as u64 + len))
}

fn listed_entries(metadata: &Metadata) -> Result<Vec<Value>, String> {
    let Some(text) = metadata.metadata().as_ref().and_then(|all| all.get(METADATA_KEY)) else { return Ok(Vec::new()) };
    let mut ours: Value = serde_json::from_str(text).unwrap_or_default();
    match (ours["version"].as_u64(), ours.get_mut("entries").map(Value::take)) {
        (Some(VERSION), Some(Value::Array(entries))) => Ok(entries),
        (Some(version), _) if version > VERSION => {
            Err(format!("it has format version {version}, and this release of dynet-rs reads up to {VERSION}"))
        }
        _ => Err(format!("the metadata under {METADATA_KEY} is malformed")),
    }
}

/// `shape` and `is_table` are those of the parameter that it is loaded into.
pub(super) fn read(source: &Source, name: &str, place: &Place, shape: Shape, is_table: bool) -> Result<Snapshot> {
    let read = |Tensor { start, dtype }| {
        let values = match dtype {
            Dtype::F32 => read_floats(source, start, shape.size(), f32::from_le_bytes),
            Dtype::F64 => read_floats(source, start, shape.size(), |bytes| f64::from_le_bytes(bytes) as f32),
            _ => Err(source.error(format_args!("{name} holds {dtype} values, and only F32 and F64 can be loaded"))),
        };
        layout::to_column_major(values?, shape, is_table)
    };
    Ok(Snapshot { values: read(place.values)?, gradient: place.gradient.map(read).transpose()? })
}

fn read_floats<const WIDTH: usize>(
    source: &Source,
    start: u64,
    count: usize,
    convert: impl Fn([u8; WIDTH]) -> f32,
) -> Result<Vec<f32>> {
    let (mut values, mut bytes) = (Vec::new(), Vec::new());
    values.try_reserve_exact(count)?;
    bytes.try_resize(CHUNK.min(count * WIDTH), 0)?;
    for done in (0..count * WIDTH).step_by(CHUNK) {
        let chunk = source.read_at(start + done as u64, &mut bytes[..CHUNK.min(count * WIDTH - done)])?;
        values.extend(chunk.as_chunks().0.iter().map(|&bytes| convert(bytes)));
    }
    Ok(values)
}
