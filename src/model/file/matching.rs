//! Which entry of a file each parameter of a collection is loaded from.

use super::{Entry, is_table, kind_name};
use crate::error::Result;
use crate::fallible::TryGrow;
use crate::files::Source;
use crate::weights::Parameter;

pub(super) type Pairs<'a> = Vec<(&'a Parameter, &'a Entry)>;

/// Pairs by name when both sides hold the same names, and otherwise by order, as DyNet does.
pub(super) fn pair<'a>(source: &Source, parameters: &'a [Parameter], entries: &[&'a Entry]) -> Result<Pairs<'a>> {
    let ours = sorted(parameters.iter(), |parameter| parameter.name())?;
    let theirs = sorted(entries.iter().copied(), |entry| entry.name())?;
    let differs = |((name, parameter), (other, entry)): (&(_, &Parameter), &(_, &Entry))| {
        name != other || entry.is_table.is_some_and(|kind| kind != is_table(parameter))
    };
    let mut pairs = Vec::new();
    if ours.len() == theirs.len() && !ours.iter().zip(&theirs).any(differs) {
        pairs.try_extend(ours.iter().zip(&theirs).map(|(ours, theirs)| (ours.1, theirs.1)))?;
        return Ok(pairs);
    }
    if entries.iter().any(|entry| entry.is_table.is_none()) {
        let difference = match (missing(&ours, &theirs), missing(&theirs, &ours)) {
            (Some(parameter), _) => format!("none is named for {}", parameter.name()),
            (_, Some(entry)) => format!("the model has nothing named for {}", entry.name),
            _ => "the names do not pair up".to_owned(),
        };
        return Err(source.error(format_args!("tensors from other tools are matched by name, and {difference}")));
    }
    for kind in [false, true] {
        let mut ours = parameters.iter().filter(|parameter| is_table(parameter) == kind);
        let mut theirs = entries.iter().filter(|entry| entry.is_table() == kind);
        let (wanted, found) = (ours.clone().count(), theirs.clone().count());
        let problem = loop {
            match (ours.next(), theirs.next()) {
                (Some(parameter), Some(&entry)) => pairs.try_push((parameter, entry))?,
                (Some(parameter), None) => break Some(format!("nothing is left for {}", parameter.name())),
                (None, Some(entry)) => break Some(format!("there is no place for {}", entry.label())),
                (None, None) => break None,
            }
        };
        if let Some(problem) = problem {
            let kind = kind_name(kind);
            return Err(
                source.error(format_args!("the number of {kind}s is {found}, not the model's {wanted}: {problem}"))
            );
        }
    }
    Ok(pairs)
}

/// Sorts by name, less the collections that all the names share, so that saving under a key changes nothing.
fn sorted<'a, T>(
    items: impl ExactSizeIterator<Item = &'a T>,
    name: impl Fn(&'a T) -> &'a str,
) -> Result<Vec<(&'a str, &'a T)>> {
    let mut named = Vec::new();
    named.try_extend(items.map(|item| (name(item).trim_ascii(), item)))?;
    named.sort_by_key(|&(name, _)| name);
    if let (Some(&(first, _)), Some(&(last, _))) = (named.first(), named.last()) {
        let same = first.bytes().zip(last.bytes()).take_while(|(a, b)| a == b).count();
        let shared = first.as_bytes()[..same].iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
        named.iter_mut().for_each(|(name, _)| *name = &name[shared..]);
    }
    Ok(named)
}

/// The first of `these` whose name is not among `those`, which are sorted.
fn missing<'a, T, U>(these: &[(&str, &'a T)], those: &[(&str, U)]) -> Option<&'a T> {
    these.iter().find(|(name, _)| those.binary_search_by_key(name, |(name, _)| name).is_err()).map(|&(_, item)| item)
}
