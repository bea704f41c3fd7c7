//! The standard softmax builder.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::arguments::{array, put};
use crate::define::{DYNET_C_BOOL, DYNET_C_STATUS};
use crate::engine::{Owned, fetch};
use crate::expr::apply;
use crate::graph::{dynetComputationGraph_t, dynetExpression_t, operand};
use crate::handles::{Lent, create, delete, get, object};
use crate::model::{dynetParameter_t, dynetParameterCollection, dynetParameterCollection_t, weights};
use crate::status::{Result, status};
use crate::sys::*;

/// Gives each class a probability, from a representation `rep`.
#[derive(Clone)]
pub struct dynetSoftmaxBuilder(Arc<Builder>);
pub type dynetSoftmaxBuilder_t = dynetSoftmaxBuilder;
object!(dynetSoftmaxBuilder, SoftmaxBuilder);

struct Builder {
    layer: Owned<dy_softmax_layer>,
    learns: AtomicBool,
    collection: Option<Lent<dynetParameterCollection>>,
}

impl dynetSoftmaxBuilder {
    fn new(layer: Owned<dy_softmax_layer>, collection: Option<dynetParameterCollection>) -> Result<Self> {
        Ok(Self(Arc::new(Builder { layer, learns: true.into(), collection: collection.map(Lent::new).transpose()? })))
    }

    unsafe fn standard(model: dynetParameterCollection, inputs: u32, classes: u32, has_bias: bool) -> Result<Self> {
        let (inputs, classes, mut own) = (inputs as usize, classes as usize, Owned::NULL);
        let layer =
            Owned::fetch(|to| dy_softmax_layer_standard(model.raw(), inputs, classes, has_bias, own.place(), to))?;
        Self::new(layer, Some(model.adopt(own)))
    }

    unsafe fn sharing(matrix: *const dynetParameter_t, bias: *const dynetParameter_t) -> Result<Self> {
        let (matrix, bias) = (weights(matrix)?, (!bias.is_null()).then(|| weights(bias)).transpose()?);
        let raw_bias = bias.as_ref().map_or(ptr::null_mut(), |bias| bias.raw());
        Self::new(Owned::fetch(|to| dy_softmax_layer_from_params(matrix.raw(), raw_bias, to))?, matrix.root())
    }

    unsafe fn sample(&self, rep: dynetExpression_t) -> Result<u32> {
        fetch(|class| dy_softmax_layer_sample(rep.graph.raw, self.0.layer.raw(), rep.expr, ptr::null(), class))
    }

    fn lend_collection(&self) -> Result<*mut dynetParameterCollection> {
        Ok(self.0.collection.as_ref().ok_or("the collection of the builder's parameters was deleted")?.handle())
    }
}

unsafe fn apply_layer(
    builder: *const dynetSoftmaxBuilder,
    rep: *const dynetExpression_t,
    to: *mut *mut dynetExpression_t,
    add: impl FnOnce(*mut dy_graph, *const dy_softmax_layer, bool, dy_expr) -> Result<dy_expr>,
) -> DYNET_C_STATUS {
    apply([rep], to, |g, [rep]| {
        let builder = get(builder)?.0;
        add(g, builder.layer.raw(), builder.learns.load(Relaxed), rep)
    })
}

/// Deletes a builder. The collection keeps its parameters.
#[unsafe(no_mangle)]
pub extern "C" fn dynetDeleteSoftmaxBuilder(builder: *mut dynetSoftmaxBuilder_t) -> DYNET_C_STATUS {
    delete(builder)
}

/// Prepares for a graph. Without `update`, the parameters get no gradient in it.
#[unsafe(no_mangle)]
pub extern "C" fn dynetResetSoftmaxBuilderGraph(
    builder: *mut dynetSoftmaxBuilder_t,
    cg: *mut dynetComputationGraph_t,
    update: DYNET_C_BOOL,
) -> DYNET_C_STATUS {
    status(|| get(cg).and(get(builder)).map(|builder| builder.0.learns.store(update != 0, Relaxed)))
}

/// Minus the log-probability of a class.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySoftmaxBuilderNegLogSoftmaxOne(
    builder: *mut dynetSoftmaxBuilder_t,
    rep: *const dynetExpression_t,
    classidx: u32,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply_layer(builder, rep, newobj, |g, layer, learns, x| {
        Ok(dy_softmax_layer_loss(g, layer, learns, x, &classidx, 1))
    })
}

/// The same, with a class for each batch element.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetApplySoftmaxBuilderNegLogSoftmax(
    builder: *mut dynetSoftmaxBuilder_t,
    rep: *const dynetExpression_t,
    classidxs: *const u32,
    n: usize,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply_layer(builder, rep, newobj, |g, layer, learns, x| {
        Ok(dy_softmax_layer_loss(g, layer, learns, x, array(classidxs, n)?, n))
    })
}

/// Draws a class for an unbatched `rep`, which is evaluated if need be.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSampleFromSoftmaxBuilder(
    builder: *mut dynetSoftmaxBuilder_t,
    rep: *const dynetExpression_t,
    retval: *mut u32,
) -> DYNET_C_STATUS {
    status(|| put(retval, || get(builder)?.sample(operand(rep)?)))
}

/// The log-probability of every class.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetSoftmaxBuilderFullLogDistribution(
    builder: *mut dynetSoftmaxBuilder_t,
    rep: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply_layer(builder, rep, newobj, |g, layer, learns, x| Ok(dy_softmax_layer_log_distribution(g, layer, learns, x)))
}

/// Scores whose softmax is that distribution.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetSoftmaxBuilderFullLogits(
    builder: *mut dynetSoftmaxBuilder_t,
    rep: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    apply_layer(builder, rep, newobj, |g, layer, learns, x| Ok(dy_softmax_layer_logits(g, layer, learns, x)))
}

/// Lends the collection that holds the parameters, for as long as the builder lives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetGetSoftmaxBuilderParameterCollection(
    builder: *mut dynetSoftmaxBuilder_t,
    newobj: *mut *mut dynetParameterCollection_t,
) -> DYNET_C_STATUS {
    status(|| put(newobj, || get(builder)?.lend_collection()))
}

/// Makes one softmax over all classes. Its parameters go in a new sub-collection.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateStandardSoftmaxBuilder(
    rep_dim: u32,
    num_classes: u32,
    pc: *mut dynetParameterCollection_t,
    bias: DYNET_C_BOOL,
    newobj: *mut *mut dynetSoftmaxBuilder_t,
) -> DYNET_C_STATUS {
    create(newobj, || dynetSoftmaxBuilder::standard(get(pc)?, rep_dim, num_classes, bias != 0))
}

/// The same on parameters that exist: a matrix with a row for each class, and a bias or null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateStandardSoftmaxBuilderFromParameters(
    p_w: *mut dynetParameter_t,
    p_b: *mut dynetParameter_t,
    newobj: *mut *mut dynetSoftmaxBuilder_t,
) -> DYNET_C_STATUS {
    create(newobj, || dynetSoftmaxBuilder::sharing(p_w, p_b))
}
