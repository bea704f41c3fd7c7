//! Tells the other ranks which rows of each table got a gradient, and which have paid their weight decay.
//!
//! A row that pays its decay in two steps rounds otherwise than one that pays at once. So when one rank has read a row
//! and made it pay, as in validation or saving, the others do the same.
//!
//! A set of rows is sent as its size and its members, or as `WHOLE`.

use super::trainable;
use crate::error::{Error, ErrorKind, Result};
use crate::fallible::TryGrow;
use crate::locks::lock;
use crate::weights::{Parameter, Touched};

const WHOLE: u64 = u64::MAX;

fn tables(parameters: &[Parameter]) -> impl Iterator<Item = &Parameter> {
    trainable(parameters).filter(|parameter| parameter.rows().is_some())
}

/// Writes this rank's two sets for each table.
pub(super) fn list(parameters: &[Parameter], bytes: &mut Vec<u8>) -> Result<()> {
    tables(parameters).try_for_each(|table| {
        let touched = lock(&table.0.touched);
        write(Some(&touched), |_| true, bytes)?;
        // The update itself makes the rows with a gradient pay.
        table.with_paid_rows(|paid| write(paid.as_deref(), |row| !touched.contains(row), bytes))
    })
}

/// Makes each table's sets the unions of all the ranks', in one order. The inner error is this rank's alone.
pub(super) fn merge<'a>(parameters: &[Parameter], lists: impl Iterator<Item = &'a [u8]>) -> Result<Result<()>> {
    let mut settled = Ok(());
    tables(parameters).for_each(|table| lock(&table.0.touched).clear());
    for mut list in lists {
        for table in tables(parameters) {
            let mut touched = lock(&table.0.touched);
            match read(table, &mut list)? {
                Some(rows) => rows.for_each(|row| touched.mark(row)),
                None => touched.is_whole = true,
            }
            settled =
                settled.and(read(table, &mut list)?.map_or_else(|| table.settle(), |rows| table.settle_rows(rows)));
        }
    }
    tables(parameters).for_each(|table| table.with_paid_rows(|paid| paid.into_iter().for_each(Touched::clear)));
    Ok(settled)
}

fn write(set: Option<&Touched>, include: impl Fn(usize) -> bool, bytes: &mut Vec<u8>) -> Result<()> {
    if set.is_some_and(|set| set.is_whole) {
        return bytes.try_extend(WHOLE.to_le_bytes().into_iter());
    }
    let rows = || set.into_iter().flat_map(Touched::rows).filter(|&row| include(row));
    bytes.try_extend((rows().count() as u64).to_le_bytes().into_iter())?;
    rows().try_for_each(|row| bytes.try_extend((row as u32).to_le_bytes().into_iter()))
}

/// Takes a set from the front of a list. It gives nothing for the whole table.
fn read<'a>(table: &Parameter, list: &mut &'a [u8]) -> Result<Option<impl Iterator<Item = usize> + use<'a>>> {
    let damaged = || Error::new(ErrorKind::Callback, format_args!("the rows of {} arrived damaged", table.name()));
    let (&count, rest) = list.split_first_chunk().ok_or_else(damaged)?;
    let count = Some(u64::from_le_bytes(count)).filter(|&count| count != WHOLE);
    let len = (count.unwrap_or(0) as usize).saturating_mul(size_of::<u32>());
    let (rows, rest) = rest.split_at_checked(len).ok_or_else(damaged)?;
    let rows = rows.as_chunks().0.iter().map(|&row| u32::from_le_bytes(row) as usize);
    *list = rest;
    if rows.clone().all(|row| Some(row) < table.rows()) { Ok(count.map(|_| rows)) } else { Err(damaged()) }
}
