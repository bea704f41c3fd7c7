//! Which instruction set and which matrix products the CPU backend uses.

use std::{env, fmt};

use once_cell::sync::OnceCell;

use super::product::Library;
use super::simd::InstructionSet;
use crate::error::{Error, Result};

pub(crate) struct Cpu {
    pub(super) isa: InstructionSet,
    pub(super) products: Library,
}

impl fmt::Display for Cpu {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CPU, isa={}, products={}", self.isa.name(), self.products.name())
    }
}

/// One backend for each instruction set of this processor, best first.
pub(crate) fn variants() -> Result<&'static [Cpu]> {
    static VARIANTS: OnceCell<Vec<Cpu>> = OnceCell::new();
    let variants = VARIANTS.get_or_try_init(|| -> Result<_> {
        super::threads()?;
        let products = *choose("DYNET_PRODUCTS", &Library::available(), |library| library.name())?;
        Ok(InstructionSet::available().into_iter().map(|isa| Cpu { isa, products }).collect())
    })?;
    Ok(variants)
}

pub(crate) fn chosen() -> Result<&'static Cpu> {
    static CHOSEN: OnceCell<&Cpu> = OnceCell::new();
    CHOSEN.get_or_try_init(|| choose("DYNET_ISA", variants()?, |cpu| cpu.isa.name())).copied()
}

/// The option that an environment variable names, or the first.
fn choose<'a, T>(variable: &str, options: &'a [T], name: impl Fn(&T) -> &'static str) -> Result<&'a T> {
    let Some(wanted) = env::var_os(variable).filter(|value| !value.is_empty()) else { return Ok(&options[0]) };
    options.iter().find(|option| wanted.eq_ignore_ascii_case(name(option))).ok_or_else(|| {
        let names = options.iter().map(name).collect::<Vec<_>>().join(", ");
        Error::invalid(format_args!("{variable} is {wanted:?}, but this build and processor offer only: {names}"))
            .settle()
    })
}
