//! The functions that are named after one kind of recurrent cell.

use super::sequence::{describe, on_sequence};
use super::*;

const SIMPLE: &[i32] = &[DY_SIMPLE_RNN, DY_SIMPLE_RNN_WITH_LAGS];
const COUPLED: &[i32] = &[DY_COUPLED_LSTM];
const VANILLA: &[i32] = &[DY_VANILLA_LSTM, DY_LAYER_NORM_LSTM];
const COMPACT: &[i32] = &[DY_COMPACT_LSTM];

/// For a function that is named after one kind of builder.
fn on_kind(
    builder: *const dynetRNNBuilder,
    cells: &[i32],
    body: impl FnOnce(&mut Sequence) -> Result<()>,
) -> DYNET_C_STATUS {
    on_sequence(builder, |sequence| {
        ensure!(
            cells.contains(&sequence.rnn.cell),
            "the RNNBuilder is not of the kind that this function is named after"
        );
        body(sequence)
    })
}

unsafe fn new_sequence(
    rnn: dy_rnn,
    model: *const dynetParameterCollection,
    to: *mut *mut dynetRNNBuilder,
) -> DYNET_C_STATUS {
    new_builder(to, || Sequence::new(rnn, &get(model)?).map(Builder::Sequence))
}

/// Makes layers of `tanh(Wx x + Wh h + b)`. With `support_lags`, they can take an auxiliary input.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateSimpleRNNBuilder(
    layers: u32,
    input_dim: u32,
    hidden_dim: u32,
    model: *mut dynetParameterCollection_t,
    support_lags: DYNET_C_BOOL,
    newobj: *mut *mut dynetRNNBuilder_t,
) -> DYNET_C_STATUS {
    let cell = if support_lags != 0 { DY_SIMPLE_RNN_WITH_LAGS } else { DY_SIMPLE_RNN };
    new_sequence(describe(cell, layers, input_dim, hidden_dim), model, newobj)
}

/// A step from the state added last, without dropout, in which every layer also takes `aux`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetAddSimpleRNNBuilderAuxiliaryInput(
    builder: *mut dynetRNNBuilder_t,
    x: *const dynetExpression_t,
    aux: *const dynetExpression_t,
    newobj: *mut *mut dynetExpression_t,
) -> DYNET_C_STATUS {
    on_kind(builder, SIMPLE, |rnn| put(newobj, || give(rnn.add_auxiliary_input(operand(x)?.expr, operand(aux)?.expr)?)))
}

/// Sets the dropout rates of each layer's input and of its last output.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetSimpleRNNBuilderDropout(builder: *mut dynetRNNBuilder_t, d: f32, d_h: f32) -> DYNET_C_STATUS {
    on_kind(builder, SIMPLE, |rnn| rnn.set_dropout([d, d_h, 0.0]))
}

/// Draws the sequence's masks now, for this batch size. Otherwise they follow the inputs.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSetSimpleRNNBuilderDropoutMasks(
    builder: *mut dynetRNNBuilder_t,
    batch_size: u32,
) -> DYNET_C_STATUS {
    on_kind(builder, SIMPLE, |rnn| rnn.draw_masks(batch_size))
}

/// Makes an LSTM whose forget gate is 1 minus its input gate, with peepholes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateCoupledLSTMBuilder(
    layers: u32,
    input_dim: u32,
    hidden_dim: u32,
    model: *mut dynetParameterCollection_t,
    newobj: *mut *mut dynetRNNBuilder_t,
) -> DYNET_C_STATUS {
    new_sequence(describe(DY_COUPLED_LSTM, layers, input_dim, hidden_dim), model, newobj)
}

/// Sets the dropout rates of each layer's input, its last output, and its cell as the peepholes see it.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetCoupledLSTMBuilderDropout(
    builder: *mut dynetRNNBuilder_t,
    d: f32,
    d_h: f32,
    d_c: f32,
) -> DYNET_C_STATUS {
    on_kind(builder, COUPLED, |rnn| rnn.set_dropout([d, d_h, d_c]))
}

/// Draws the sequence's masks now, for this batch size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSetCoupledLSTMBuilderDropoutMasks(
    builder: *mut dynetRNNBuilder_t,
    batch_size: u32,
) -> DYNET_C_STATUS {
    on_kind(builder, COUPLED, |rnn| rnn.draw_masks(batch_size))
}

/// Makes an LSTM with four gates, and with layer norm if `ln_lstm`. `forget_bias` is added to the forget gate.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateVanillaLSTMBuilder(
    layers: u32,
    input_dim: u32,
    hidden_dim: u32,
    model: *mut dynetParameterCollection_t,
    ln_lstm: DYNET_C_BOOL,
    forget_bias: f32,
    newobj: *mut *mut dynetRNNBuilder_t,
) -> DYNET_C_STATUS {
    let cell = if ln_lstm != 0 { DY_LAYER_NORM_LSTM } else { DY_VANILLA_LSTM };
    new_sequence(dy_rnn { forget_bias, ..describe(cell, layers, input_dim, hidden_dim) }, model, newobj)
}

/// Sets the dropout rates of each layer's input and of its last output.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetVanillaLSTMBuilderDropout(
    builder: *mut dynetRNNBuilder_t,
    d: f32,
    d_r: f32,
) -> DYNET_C_STATUS {
    on_kind(builder, VANILLA, |rnn| rnn.set_dropout([d, d_r, 0.0]))
}

/// Draws the sequence's masks now, for this batch size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSetVanillaLSTMBuilderDropoutMasks(
    builder: *mut dynetRNNBuilder_t,
    batch_size: u32,
) -> DYNET_C_STATUS {
    on_kind(builder, VANILLA, |rnn| rnn.draw_masks(batch_size))
}

/// Makes the vanilla LSTM under another name in the collection, with weight noise.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateCompactVanillaLSTMBuilder(
    layers: u32,
    input_dim: u32,
    hidden_dim: u32,
    model: *mut dynetParameterCollection_t,
    newobj: *mut *mut dynetRNNBuilder_t,
) -> DYNET_C_STATUS {
    new_sequence(describe(DY_COMPACT_LSTM, layers, input_dim, hidden_dim), model, newobj)
}

/// Sets the dropout rates of each layer's input and of its last output.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetCompactVanillaLSTMBuilderDropout(
    builder: *mut dynetRNNBuilder_t,
    d: f32,
    d_r: f32,
) -> DYNET_C_STATUS {
    on_kind(builder, COMPACT, |rnn| rnn.set_dropout([d, d_r, 0.0]))
}

/// Draws the sequence's masks now, for this batch size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetSetCompactVanillaLSTMBuilderDropoutMasks(
    builder: *mut dynetRNNBuilder_t,
    batch_size: u32,
) -> DYNET_C_STATUS {
    on_kind(builder, COMPACT, |rnn| rnn.draw_masks(batch_size))
}

/// Sets the deviation of normal noise on the weights, drawn anew for each step.
#[unsafe(no_mangle)]
pub extern "C" fn dynetSetCompactVanillaLSTMBuilderWeightnoise(
    builder: *mut dynetRNNBuilder_t,
    std: f32,
) -> DYNET_C_STATUS {
    on_kind(builder, COMPACT, |rnn| rnn.set_weight_noise(std))
}

/// Makes a coupled LSTM without peepholes or dropout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateFastLSTMBuilder(
    layers: u32,
    input_dim: u32,
    hidden_dim: u32,
    model: *mut dynetParameterCollection_t,
    newobj: *mut *mut dynetRNNBuilder_t,
) -> DYNET_C_STATUS {
    new_sequence(describe(DY_FAST_LSTM, layers, input_dim, hidden_dim), model, newobj)
}

/// Makes layers of gated recurrent units.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn dynetCreateGRUBuilder(
    layers: u32,
    input_dim: u32,
    hidden_dim: u32,
    model: *mut dynetParameterCollection_t,
    newobj: *mut *mut dynetRNNBuilder_t,
) -> DYNET_C_STATUS {
    new_sequence(describe(DY_GRU, layers, input_dim, hidden_dim), model, newobj)
}
