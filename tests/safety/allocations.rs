//! How the heap grows, and what happens when it cannot. Each thread counts its own allocations.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::{ptr, thread};

use dynet_rs::Indices::{Deferred, Fixed};
use dynet_rs::{ErrorKind, Expr, Format, Graph, Init, Method, Model, Profile, Result, Trainer};

use crate::common::{parameter, shape};
use crate::layers;

/// Smaller allocations, such as a handle or an error, are never refused here: tests/c/exhausted_memory.c does that.
const LARGE: usize = 4 << 10;

thread_local! {
    static HELD: Cell<isize> = const { Cell::new(0) };
    static TOTAL: Cell<usize> = const { Cell::new(0) };
    /// Counts large allocations down, and the one that takes it to 0 is refused.
    static UNTIL_REFUSAL: Cell<usize> = const { Cell::new(0) };
}

struct Watched;

#[global_allocator]
static HEAP: Watched = Watched;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() >= LARGE && UNTIL_REFUSAL.replace(UNTIL_REFUSAL.get().saturating_sub(1)) == 1 {
            return ptr::null_mut();
        }
        HELD.set(HELD.get() + layout.size() as isize);
        TOTAL.set(TOTAL.get() + layout.size());
        // SAFETY: as the caller ensures.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        HELD.set(HELD.get() - layout.size() as isize);
        // SAFETY: as the caller ensures.
        unsafe { System.dealloc(block, layout) }
    }
}

/// Adds about `count` nodes whose result has the gradient `count` with respect to `x`.
type Family = fn(&mut Graph, Expr, usize) -> Result<Expr>;

const FAMILIES: [(&str, Family); 3] = [
    ("chain", |g, x, count| (1..count).try_fold(x, |sum, _| g.add(sum, x))),
    ("wide sum", |g, x, count| (0..count).map(|_| g.abs(x)).collect::<Result<Vec<_>>>().and_then(|all| g.sum(&all))),
    ("stepwise", |g, x, count| (1..count).try_fold(x, |sum, _| g.scalar(sum).and_then(|_| g.add(sum, x)))),
];

/// The bytes that both passes allocate in all, and those that the graph says it takes.
fn cost(family: Family, count: usize) -> Result<[usize; 2]> {
    let (p, g, before) = (parameter(&Model::new()?, "1", &[1.0]), &mut Graph::new()?, TOTAL.get());
    let x = g.parameter(&p)?;
    family(g, x, count).and_then(|loss| g.backward(loss))?;
    assert_eq!([p.gradient()?[0], g.gradient(x)?.sum()], [count as f32; 2]);
    g.to_graphviz()?;
    Ok([TOTAL.get() - before, g.memory_used()])
}

#[test]
fn memory_grows_with_the_nodes_and_the_stack_does_not() -> Result<()> {
    for (name, family) in FAMILIES {
        let on_small_stack = |count| thread::Builder::new().stack_size(256 << 10).spawn(move || cost(family, count));
        let [small, large] = [4_000, 64_000].map(|count| on_small_stack(count).unwrap().join().unwrap());
        let (small, large) = (small?, large?);
        assert!(large[0] < 20 * small[0] && large[1] < 17 * small[1], "{name}: {small:?} became {large:?}");
    }
    Ok(())
}

#[test]
fn memory_stays_flat_over_graphs_of_ever_new_shapes_and_over_models() -> Result<()> {
    let g = &mut Graph::new()?;
    let mut peak_over = |rounds: std::ops::Range<usize>| -> Result<isize> {
        rounds.map(|round| train_a_new_model(g, round).map(|()| HELD.get())).try_fold(0, |peak, now| Ok(now?.max(peak)))
    };
    let (early, late) = (peak_over(0..10_000)?, peak_over(10_000..30_000)?);
    assert!(late <= early + early / 20, "{early} bytes became {late}");
    Ok(())
}

fn train_a_new_model(g: &mut Graph, round: usize) -> Result<()> {
    let model = Model::new()?;
    let p = parameter(&model, "1", &[1.0]);
    g.clear();
    let x = g.parameter(&p)?;
    g.backward(x)?;
    g.zeros(shape(&format!("{}", round + 1))).and_then(|zeros| g.tanh(zeros))?;
    Trainer::new(&model, Method::Adam).update().map(drop)
}

/// Calls that fail for want of memory are made again, as by a server that has freed some.
fn retry<T>(mut call: impl FnMut() -> Result<T>) -> T {
    call().or_else(|error| if error.kind() == ErrorKind::OutOfMemory { call() } else { Err(error) }).unwrap()
}

/// A step of training, with everything on the way whose size follows the user's. Returns the saved model.
fn eventful_step(is_checking: bool) -> Vec<u8> {
    let (model, profile, g) = (Model::new().unwrap(), Profile::new(1000), &mut Graph::new().unwrap());
    let table = retry(|| model.add_lookup_table("words", 1500, shape("2"), Init::Constant(0.5)));
    let (values, rows) = ([0.5, -1.0, 0.25, -0.75], [7; 600]);
    let w = retry(|| model.add_parameter("", shape("2,2"), Init::Values(&values)));
    g.set_profile(Some(&profile));
    g.set_checking(is_checking);
    let dense = retry(|| layers(g, &w, 150, "product"));
    let sparse = retry(|| g.lookup(&table, Deferred(rows.len())));
    retry(|| g.set_indices(sparse, &rows));
    let sparse = retry(|| g.pickneglogsoftmax(sparse, Fixed(&[1; 600])));
    let loss = retry(|| g.add(dense, sparse));
    retry(|| g.backward(loss));
    retry(|| g.gradient(sparse));
    retry(|| g.to_graphviz());
    retry(|| profile.trace());
    let mut trainer = Trainer::new(&model, Method::Adam);
    retry(|| trainer.update());
    let state = retry(|| trainer.to_bytes());
    retry(|| trainer.load_bytes(&state));
    for format in [Format::Text, Format::Safetensors] {
        let file = retry(|| model.to_bytes(format));
        retry(|| model.populate_from_bytes(&file));
    }
    retry(|| model.to_bytes(Format::Safetensors))
}

#[test]
fn any_large_allocation_may_fail_and_nothing_is_lost() {
    for is_checking in [false, true] {
        UNTIL_REFUSAL.set(usize::MAX);
        let expected = eventful_step(is_checking);
        let count = usize::MAX - UNTIL_REFUSAL.get();
        assert!(count > 50);
        for refused in 1..=count {
            UNTIL_REFUSAL.set(refused);
            let found = eventful_step(is_checking);
            UNTIL_REFUSAL.set(0);
            assert!(found == expected, "the weights differ if allocation {refused} fails");
        }
    }
}
