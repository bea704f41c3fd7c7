//! The part of `dynet_rs.h` that this crate uses. `tests/dynet_c_headers.rs` fails when the two differ.

use std::ffi::c_char;

pub type dy_expr = u64;

pub const DY_EXPR_REFUSED: u64 = 2147483648;
pub const DY_MAX_LAYERS: u32 = 65536;
pub const DY_MAX_RANK: usize = 7;

pub const DY_INVALID_STATE: i32 = 3;
pub const DY_FORMAT_TEXT: i32 = 0;
pub const DY_INIT_GLOROT: i32 = 0;
pub const DY_INIT_UNIFORM: i32 = 1;
pub const DY_INIT_NORMAL: i32 = 2;
pub const DY_INIT_CONSTANT: i32 = 3;
pub const DY_INIT_VALUES: i32 = 4;
pub const DY_INIT_IDENTITY: i32 = 5;
pub const DY_INIT_ORTHOGONAL: i32 = 6;
pub const DY_SGD: i32 = 0;
pub const DY_ADAM: i32 = 1;
pub const DY_CYCLICAL_SGD: i32 = 2;
pub const DY_MOMENTUM: i32 = 3;
pub const DY_ADAGRAD: i32 = 4;
pub const DY_ADADELTA: i32 = 5;
pub const DY_RMSPROP: i32 = 6;
pub const DY_AMSGRAD: i32 = 7;
pub const DY_VANILLA_LSTM: i32 = 0;
pub const DY_COMPACT_LSTM: i32 = 1;
pub const DY_LAYER_NORM_LSTM: i32 = 2;
pub const DY_COUPLED_LSTM: i32 = 5;
pub const DY_FAST_LSTM: i32 = 6;
pub const DY_GRU: i32 = 7;
pub const DY_SIMPLE_RNN: i32 = 8;
pub const DY_SIMPLE_RNN_WITH_LAGS: i32 = 9;
pub const DY_NARY_TREE: i32 = 0;
pub const DY_UNIDIRECTIONAL_TREE: i32 = 1;
pub const DY_BIDIRECTIONAL_TREE: i32 = 2;

#[repr(C)]
pub struct dy_bytes([u8; 0]);

#[repr(C)]
pub struct dy_error([u8; 0]);

#[repr(C)]
pub struct dy_graph([u8; 0]);

#[repr(C)]
pub struct dy_loader([u8; 0]);

#[repr(C)]
pub struct dy_model([u8; 0]);

#[repr(C)]
pub struct dy_param([u8; 0]);

#[repr(C)]
pub struct dy_profile([u8; 0]);

#[repr(C)]
pub struct dy_saver([u8; 0]);

#[repr(C)]
pub struct dy_softmax_layer([u8; 0]);

#[repr(C)]
pub struct dy_trainer([u8; 0]);

#[derive(Clone, Copy)]
#[repr(C)]
pub struct dy_shape {
    pub dims: [u32; DY_MAX_RANK],
    pub rank: u32,
    pub batch: u32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct dy_init {
    pub kind: i32,
    pub a: f32,
    pub b: f32,
    pub values: *const f32,
    pub count: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct dy_rnn {
    pub cell: i32,
    pub layers: u32,
    pub input_size: u32,
    pub hidden_size: u32,
    pub forget_bias: f32,
    pub weight_noise: f32,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct dy_rnn_dropout {
    pub rates: [f32; 3],
    pub masks: *mut dy_expr,
    pub mask_count: usize,
    pub batch: usize,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct dy_trainer_options {
    pub learning_rate: f32,
    pub clip_threshold: f32,
    pub beta1: f32,
    pub beta2: f32,
    pub epsilon: f32,
    pub weight_decay: f32,
    pub cycle_min: f32,
    pub cycle_max: f32,
    pub cycle_steps: f32,
    pub cycle_gamma: f32,
    pub clipping: bool,
    pub sparse_updates: bool,
    pub cyclical: bool,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct dy_trainer_progress {
    pub updates: u64,
    pub restarted_at: u64,
    pub cycle_position: u64,
    pub clips: u64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct dy_tree_lstm {
    pub tree: i32,
    pub layers: u32,
    pub input_size: u32,
    pub hidden_size: u32,
    pub arity: u32,
}

#[link(name = "dynet_rs")]
unsafe extern "C" {
    pub fn dy_abs(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_acos(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_acosh(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_add(graph: *mut dy_graph, x: dy_expr, y: dy_expr) -> dy_expr;
    pub fn dy_add_scalar(graph: *mut dy_graph, x: dy_expr, addend: f32) -> dy_expr;
    pub fn dy_affine_transform(graph: *mut dy_graph, xs: *const dy_expr, count: usize) -> dy_expr;
    pub fn dy_argmax(graph: *mut dy_graph, x: dy_expr, axis: usize, straight_through: bool) -> dy_expr;
    pub fn dy_asin(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_asinh(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_atan(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_atanh(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_average(graph: *mut dy_graph, xs: *const dy_expr, count: usize) -> dy_expr;
    pub fn dy_average_cols(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_backward(graph: *mut dy_graph, loss: dy_expr) -> *mut dy_error;
    pub fn dy_binary_log_loss(graph: *mut dy_graph, x: dy_expr, target: dy_expr) -> dy_expr;
    pub fn dy_block_dropout(graph: *mut dy_graph, x: dy_expr, rate: f32) -> dy_expr;
    pub fn dy_build_info(text: *mut *const c_char) -> *mut dy_error;
    pub fn dy_default_device(name: *mut *const c_char) -> *mut dy_error;
    pub fn dy_set_default_device(name: *const c_char) -> *mut dy_error;
    pub fn dy_bytes_data(bytes: *const dy_bytes) -> *const c_char;
    pub fn dy_bytes_free(bytes: *mut dy_bytes);
    pub fn dy_bytes_size(bytes: *const dy_bytes) -> usize;
    pub fn dy_cdiv(graph: *mut dy_graph, x: dy_expr, y: dy_expr) -> dy_expr;
    pub fn dy_ceil(graph: *mut dy_graph, x: dy_expr, straight_through: bool) -> dy_expr;
    pub fn dy_circ_conv(graph: *mut dy_graph, u: dy_expr, v: dy_expr) -> dy_expr;
    pub fn dy_circ_corr(graph: *mut dy_graph, u: dy_expr, v: dy_expr) -> dy_expr;
    pub fn dy_cmult(graph: *mut dy_graph, x: dy_expr, y: dy_expr) -> dy_expr;
    pub fn dy_colwise_add(graph: *mut dy_graph, x: dy_expr, column: dy_expr) -> dy_expr;
    pub fn dy_concatenate(graph: *mut dy_graph, xs: *const dy_expr, count: usize, axis: usize) -> dy_expr;
    pub fn dy_concatenate_to_batch(graph: *mut dy_graph, xs: *const dy_expr, count: usize) -> dy_expr;
    pub fn dy_const_lookup(graph: *mut dy_graph, table: *const dy_param, indices: *const u32, count: usize) -> dy_expr;
    pub fn dy_const_parameter(graph: *mut dy_graph, param: *const dy_param) -> dy_expr;
    pub fn dy_constant(graph: *mut dy_graph, shape: *const dy_shape, value: f32) -> dy_expr;
    pub fn dy_constrained_softmax(graph: *mut dy_graph, x: dy_expr, bounds: dy_expr) -> dy_expr;
    pub fn dy_contract3d_1d(graph: *mut dy_graph, x: dy_expr, y: dy_expr, bias: dy_expr) -> dy_expr;
    pub fn dy_contract3d_1d_1d(graph: *mut dy_graph, x: dy_expr, y: dy_expr, z: dy_expr, bias: dy_expr) -> dy_expr;
    pub fn dy_conv2d(
        graph: *mut dy_graph,
        x: dy_expr,
        filter: dy_expr,
        bias: dy_expr,
        row_stride: usize,
        col_stride: usize,
        is_valid: bool,
    ) -> dy_expr;
    pub fn dy_cos(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_cosh(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_cube(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_cumsum(graph: *mut dy_graph, x: dy_expr, axis: usize) -> dy_expr;
    pub fn dy_divide_by_scalar(graph: *mut dy_graph, x: dy_expr, divisor: f32) -> dy_expr;
    pub fn dy_dot_product(graph: *mut dy_graph, x: dy_expr, y: dy_expr) -> dy_expr;
    pub fn dy_dropout(graph: *mut dy_graph, x: dy_expr, rate: f32) -> dy_expr;
    pub fn dy_dropout_batch(graph: *mut dy_graph, x: dy_expr, rate: f32) -> dy_expr;
    pub fn dy_dropout_dim(graph: *mut dy_graph, x: dy_expr, axis: usize, rate: f32) -> dy_expr;
    pub fn dy_elu(graph: *mut dy_graph, x: dy_expr, alpha: f32) -> dy_expr;
    pub fn dy_erf(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_error_free(error: *mut dy_error);
    pub fn dy_error_kind(error: *const dy_error) -> i32;
    pub fn dy_error_message(error: *const dy_error) -> *const c_char;
    pub fn dy_exp(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_expr_error(graph: *mut dy_graph, expr: dy_expr) -> *mut dy_error;
    pub fn dy_expr_shape(graph: *mut dy_graph, expr: dy_expr, shape: *mut dy_shape) -> *mut dy_error;
    pub fn dy_filter1d_narrow(graph: *mut dy_graph, x: dy_expr, filter: dy_expr) -> dy_expr;
    pub fn dy_flip_gradient(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_floor(graph: *mut dy_graph, x: dy_expr, straight_through: bool) -> dy_expr;
    pub fn dy_fold_rows(graph: *mut dy_graph, x: dy_expr, group: usize) -> dy_expr;
    pub fn dy_forward(graph: *mut dy_graph, expr: dy_expr) -> *mut dy_error;
    pub fn dy_gradient(graph: *mut dy_graph, expr: dy_expr, values: *mut f32, count: usize) -> *mut dy_error;
    pub fn dy_graph_checkpoint(graph: *mut dy_graph) -> *mut dy_error;
    pub fn dy_graph_clear(graph: *mut dy_graph) -> *mut dy_error;
    pub fn dy_graph_expr_at(graph: *mut dy_graph, position: usize) -> dy_expr;
    pub fn dy_graph_free(graph: *mut dy_graph);
    pub fn dy_graph_new() -> *mut dy_graph;
    pub fn dy_graph_node_count(graph: *mut dy_graph) -> usize;
    pub fn dy_graph_revert(graph: *mut dy_graph) -> *mut dy_error;
    pub fn dy_graph_set_profile(graph: *mut dy_graph, profile: *const dy_profile) -> *mut dy_error;
    pub fn dy_graph_to_graphviz(graph: *mut dy_graph, text: *mut *mut dy_bytes) -> *mut dy_error;
    pub fn dy_hinge(graph: *mut dy_graph, x: dy_expr, answers: *const u32, count: usize, margin: f32) -> dy_expr;
    pub fn dy_hinge_dim(
        graph: *mut dy_graph,
        x: dy_expr,
        answers: *const u32,
        count: usize,
        axis: usize,
        margin: f32,
    ) -> dy_expr;
    pub fn dy_huber_distance(graph: *mut dy_graph, x: dy_expr, y: dy_expr, threshold: f32) -> dy_expr;
    pub fn dy_incremental_forward(graph: *mut dy_graph, expr: dy_expr) -> *mut dy_error;
    pub fn dy_init_fill(
        init: *const dy_init,
        shape: *const dy_shape,
        is_table: bool,
        values: *mut f32,
        count: usize,
    ) -> *mut dy_error;
    pub fn dy_init_fill_from_file(
        path: *const c_char,
        shape: *const dy_shape,
        values: *mut f32,
        count: usize,
    ) -> *mut dy_error;
    pub fn dy_input(graph: *mut dy_graph, shape: *const dy_shape, values: *const f32, count: usize) -> dy_expr;
    pub fn dy_invalidate(graph: *mut dy_graph) -> *mut dy_error;
    pub fn dy_inverse(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_kmax_pooling(graph: *mut dy_graph, x: dy_expr, k: usize, axis: usize) -> dy_expr;
    pub fn dy_kmh_ngram(graph: *mut dy_graph, x: dy_expr, n: usize) -> dy_expr;
    pub fn dy_l1_distance(graph: *mut dy_graph, x: dy_expr, y: dy_expr) -> dy_expr;
    pub fn dy_l2_norm(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_layer_norm(graph: *mut dy_graph, x: dy_expr, gain: dy_expr, bias: dy_expr) -> dy_expr;
    pub fn dy_lgamma(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_loader_free(loader: *mut dy_loader);
    pub fn dy_loader_load_lookup_table(
        loader: *mut dy_loader,
        model: *mut dy_model,
        key: *const c_char,
        table: *mut *mut dy_param,
    ) -> *mut dy_error;
    pub fn dy_loader_load_parameter(
        loader: *mut dy_loader,
        model: *mut dy_model,
        key: *const c_char,
        param: *mut *mut dy_param,
    ) -> *mut dy_error;
    pub fn dy_loader_open(path: *const c_char, loader: *mut *mut dy_loader) -> *mut dy_error;
    pub fn dy_loader_populate_model(loader: *mut dy_loader, model: *mut dy_model, key: *const c_char) -> *mut dy_error;
    pub fn dy_loader_populate_param(loader: *mut dy_loader, param: *mut dy_param, key: *const c_char) -> *mut dy_error;
    pub fn dy_loader_refresh(loader: *mut dy_loader) -> *mut dy_error;
    pub fn dy_log(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_log_sigmoid(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_log_softmax(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_logdet(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_logistic(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_logsumexp(graph: *mut dy_graph, xs: *const dy_expr, count: usize) -> dy_expr;
    pub fn dy_logsumexp_dim(graph: *mut dy_graph, x: dy_expr, axis: usize) -> dy_expr;
    pub fn dy_lookup(graph: *mut dy_graph, table: *const dy_param, index: u32) -> dy_expr;
    pub fn dy_lookup_batch(graph: *mut dy_graph, table: *const dy_param, indices: *const u32, count: usize) -> dy_expr;
    pub fn dy_matmul(graph: *mut dy_graph, left: dy_expr, right: dy_expr) -> dy_expr;
    pub fn dy_max(graph: *mut dy_graph, x: dy_expr, y: dy_expr) -> dy_expr;
    pub fn dy_max_dim(graph: *mut dy_graph, x: dy_expr, axis: usize) -> dy_expr;
    pub fn dy_max_of(graph: *mut dy_graph, xs: *const dy_expr, count: usize) -> dy_expr;
    pub fn dy_maxpooling2d(
        graph: *mut dy_graph,
        x: dy_expr,
        rows: usize,
        cols: usize,
        row_stride: usize,
        col_stride: usize,
        is_valid: bool,
    ) -> dy_expr;
    pub fn dy_mean_batches(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_mean_dim(
        graph: *mut dy_graph,
        x: dy_expr,
        axes: *const u32,
        count: usize,
        over_batch: bool,
        divisor: u32,
    ) -> dy_expr;
    pub fn dy_mean_elems(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_min(graph: *mut dy_graph, x: dy_expr, y: dy_expr) -> dy_expr;
    pub fn dy_min_dim(graph: *mut dy_graph, x: dy_expr, axis: usize) -> dy_expr;
    pub fn dy_model_add_lookup_table(
        model: *mut dy_model,
        name: *const c_char,
        rows: usize,
        shape: *const dy_shape,
        init: *const dy_init,
        table: *mut *mut dy_param,
    ) -> *mut dy_error;
    pub fn dy_model_add_parameter(
        model: *mut dy_model,
        name: *const c_char,
        shape: *const dy_shape,
        init: *const dy_init,
        param: *mut *mut dy_param,
    ) -> *mut dy_error;
    pub fn dy_model_add_subcollection(
        model: *mut dy_model,
        name: *const c_char,
        subcollection: *mut *mut dy_model,
    ) -> *mut dy_error;
    pub fn dy_model_free(model: *mut dy_model);
    pub fn dy_model_gradient_norm(model: *const dy_model, norm: *mut f64) -> *mut dy_error;
    pub fn dy_model_new(model: *mut *mut dy_model) -> *mut dy_error;
    pub fn dy_model_param_at(model: *const dy_model, position: usize, param: *mut *mut dy_param) -> *mut dy_error;
    pub fn dy_model_param_count(model: *const dy_model) -> usize;
    pub fn dy_model_set_weight_decay(model: *mut dy_model, rate: f32) -> *mut dy_error;
    pub fn dy_model_weight_decay(model: *const dy_model) -> f32;
    pub fn dy_moment_batches(graph: *mut dy_graph, x: dy_expr, order: u32) -> dy_expr;
    pub fn dy_moment_dim(
        graph: *mut dy_graph,
        x: dy_expr,
        axes: *const u32,
        count: usize,
        order: u32,
        over_batch: bool,
        divisor: u32,
    ) -> dy_expr;
    pub fn dy_moment_elems(graph: *mut dy_graph, x: dy_expr, order: u32) -> dy_expr;
    pub fn dy_negate(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_nobackprop(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_noise(graph: *mut dy_graph, x: dy_expr, deviation: f32) -> dy_expr;
    pub fn dy_one_hot(graph: *mut dy_graph, size: usize, indices: *const u32, count: usize) -> dy_expr;
    pub fn dy_ones(graph: *mut dy_graph, shape: *const dy_shape) -> dy_expr;
    pub fn dy_pairwise_rank_loss(graph: *mut dy_graph, x: dy_expr, y: dy_expr, margin: f32) -> dy_expr;
    pub fn dy_param_free(param: *mut dy_param);
    pub fn dy_param_get_gradient(param: *const dy_param, start: usize, values: *mut f32, count: usize)
    -> *mut dy_error;
    pub fn dy_param_get_values(param: *const dy_param, start: usize, values: *mut f32, count: usize) -> *mut dy_error;
    pub fn dy_param_initialize(param: *mut dy_param, init: *const dy_init) -> *mut dy_error;
    pub fn dy_param_is_trainable(param: *const dy_param) -> bool;
    pub fn dy_param_rows(param: *const dy_param) -> usize;
    pub fn dy_param_set_trainable(param: *mut dy_param, is_trainable: bool) -> *mut dy_error;
    pub fn dy_param_set_values(param: *mut dy_param, start: usize, values: *const f32, count: usize) -> *mut dy_error;
    pub fn dy_param_shape(param: *const dy_param, shape: *mut dy_shape) -> *mut dy_error;
    pub fn dy_parameter(graph: *mut dy_graph, param: *const dy_param) -> dy_expr;
    pub fn dy_pick(graph: *mut dy_graph, x: dy_expr, index: u32, axis: usize) -> dy_expr;
    pub fn dy_pick_batch(graph: *mut dy_graph, x: dy_expr, indices: *const u32, count: usize, axis: usize) -> dy_expr;
    pub fn dy_pick_batch_elems(graph: *mut dy_graph, x: dy_expr, indices: *const u32, count: usize) -> dy_expr;
    pub fn dy_pick_range(graph: *mut dy_graph, x: dy_expr, start: usize, end: usize, axis: usize) -> dy_expr;
    pub fn dy_pickneglogsoftmax(graph: *mut dy_graph, x: dy_expr, index: u32) -> dy_expr;
    pub fn dy_pickneglogsoftmax_batch(graph: *mut dy_graph, x: dy_expr, indices: *const u32, count: usize) -> dy_expr;
    pub fn dy_poisson_loss(graph: *mut dy_graph, x: dy_expr, counts: *const u32, count: usize) -> dy_expr;
    pub fn dy_pow(graph: *mut dy_graph, x: dy_expr, y: dy_expr) -> dy_expr;
    pub fn dy_profile_free(profile: *mut dy_profile);
    pub fn dy_profile_new(max_events: usize, profile: *mut *mut dy_profile) -> *mut dy_error;
    pub fn dy_profile_report(profile: *const dy_profile, text: *mut *mut dy_bytes) -> *mut dy_error;
    pub fn dy_random_bernoulli(graph: *mut dy_graph, shape: *const dy_shape, p: f32, scale: f32) -> dy_expr;
    pub fn dy_random_gumbel(graph: *mut dy_graph, shape: *const dy_shape, location: f32, scale: f32) -> dy_expr;
    pub fn dy_random_normal(graph: *mut dy_graph, shape: *const dy_shape, mean: f32, deviation: f32) -> dy_expr;
    pub fn dy_random_uniform(graph: *mut dy_graph, shape: *const dy_shape, low: f32, high: f32) -> dy_expr;
    pub fn dy_rectify(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_reshape(graph: *mut dy_graph, x: dy_expr, shape: *const dy_shape) -> dy_expr;
    pub fn dy_restricted_log_softmax(graph: *mut dy_graph, x: dy_expr, rows: *const u32, count: usize) -> dy_expr;
    pub fn dy_rnn_add_parameter_list(
        rnn: *const dy_rnn,
        model: *mut dy_model,
        subcollection: *mut *mut dy_model,
        params: *mut *mut dy_param,
        count: usize,
    ) -> *mut dy_error;
    pub fn dy_rnn_draw_masks(graph: *mut dy_graph, rnn: *const dy_rnn, dropout: *const dy_rnn_dropout)
    -> *mut dy_error;
    pub fn dy_rnn_load(
        graph: *mut dy_graph,
        rnn: *const dy_rnn,
        params: *const *mut dy_param,
        param_count: usize,
        learns: bool,
        weights: *mut dy_expr,
        weight_count: usize,
    ) -> *mut dy_error;
    pub fn dy_rnn_mask_count(rnn: *const dy_rnn) -> usize;
    pub fn dy_rnn_param_count(rnn: *const dy_rnn) -> usize;
    pub fn dy_rnn_set_outputs(
        graph: *mut dy_graph,
        rnn: *const dy_rnn,
        last: *const dy_expr,
        last_count: usize,
        outputs: *const dy_expr,
        output_count: usize,
        next: *mut dy_expr,
        next_count: usize,
    ) -> dy_expr;
    pub fn dy_rnn_set_state(
        graph: *mut dy_graph,
        rnn: *const dy_rnn,
        last: *const dy_expr,
        last_count: usize,
        parts: *const dy_expr,
        part_count: usize,
        next: *mut dy_expr,
        next_count: usize,
    ) -> dy_expr;
    pub fn dy_rnn_state_count(rnn: *const dy_rnn) -> usize;
    pub fn dy_rnn_step(
        graph: *mut dy_graph,
        rnn: *const dy_rnn,
        weights: *const dy_expr,
        weight_count: usize,
        masks: *const dy_expr,
        mask_count: usize,
        last: *const dy_expr,
        last_count: usize,
        x: dy_expr,
        next: *mut dy_expr,
        next_count: usize,
    ) -> dy_expr;
    pub fn dy_rnn_step_with_auxiliary(
        graph: *mut dy_graph,
        rnn: *const dy_rnn,
        weights: *const dy_expr,
        weight_count: usize,
        last: *const dy_expr,
        last_count: usize,
        x: dy_expr,
        aux: dy_expr,
        next: *mut dy_expr,
        next_count: usize,
    ) -> dy_expr;
    pub fn dy_rnn_step_with_dropout(
        graph: *mut dy_graph,
        rnn: *const dy_rnn,
        weights: *const dy_expr,
        weight_count: usize,
        dropout: *const dy_rnn_dropout,
        last: *const dy_expr,
        last_count: usize,
        x: dy_expr,
        next: *mut dy_expr,
        next_count: usize,
    ) -> dy_expr;
    pub fn dy_rnn_weight_count(rnn: *const dy_rnn) -> usize;
    pub fn dy_round(graph: *mut dy_graph, x: dy_expr, straight_through: bool) -> dy_expr;
    pub fn dy_saver_append(path: *const c_char, saver: *mut *mut dy_saver) -> *mut dy_error;
    pub fn dy_saver_close(saver: *mut dy_saver) -> *mut dy_error;
    pub fn dy_saver_create(path: *const c_char, format: i32, saver: *mut *mut dy_saver) -> *mut dy_error;
    pub fn dy_saver_free(saver: *mut dy_saver);
    pub fn dy_saver_save_model(saver: *mut dy_saver, model: *const dy_model, key: *const c_char) -> *mut dy_error;
    pub fn dy_saver_save_param(saver: *mut dy_saver, param: *const dy_param, key: *const c_char) -> *mut dy_error;
    pub fn dy_saver_set_eager(saver: *mut dy_saver, is_eager: bool) -> *mut dy_error;
    pub fn dy_scalar_input(graph: *mut dy_graph, value: f32) -> dy_expr;
    pub fn dy_scale(graph: *mut dy_graph, x: dy_expr, factor: f32) -> dy_expr;
    pub fn dy_scale_gradient(graph: *mut dy_graph, x: dy_expr, factor: f32) -> dy_expr;
    pub fn dy_select_cols(graph: *mut dy_graph, x: dy_expr, cols: *const u32, count: usize) -> dy_expr;
    pub fn dy_select_rows(graph: *mut dy_graph, x: dy_expr, rows: *const u32, count: usize) -> dy_expr;
    pub fn dy_selu(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_set_seed(seed: u64);
    pub fn dy_set_shared_parameters(are_shared: bool);
    pub fn dy_silu(graph: *mut dy_graph, x: dy_expr, beta: f32) -> dy_expr;
    pub fn dy_sin(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_sinh(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_softmax(graph: *mut dy_graph, x: dy_expr, axis: usize) -> dy_expr;
    pub fn dy_softmax_layer_free(layer: *mut dy_softmax_layer);
    pub fn dy_softmax_layer_from_params(
        weights: *const dy_param,
        bias: *const dy_param,
        layer: *mut *mut dy_softmax_layer,
    ) -> *mut dy_error;
    pub fn dy_softmax_layer_log_distribution(
        graph: *mut dy_graph,
        layer: *const dy_softmax_layer,
        learns: bool,
        x: dy_expr,
    ) -> dy_expr;
    pub fn dy_softmax_layer_logits(
        graph: *mut dy_graph,
        layer: *const dy_softmax_layer,
        learns: bool,
        x: dy_expr,
    ) -> dy_expr;
    pub fn dy_softmax_layer_loss(
        graph: *mut dy_graph,
        layer: *const dy_softmax_layer,
        learns: bool,
        x: dy_expr,
        ids: *const u32,
        count: usize,
    ) -> dy_expr;
    pub fn dy_softmax_layer_sample(
        graph: *mut dy_graph,
        layer: *const dy_softmax_layer,
        x: dy_expr,
        seed: *const u64,
        id: *mut u32,
    ) -> *mut dy_error;
    pub fn dy_softmax_layer_standard(
        model: *mut dy_model,
        input_size: usize,
        classes: usize,
        has_bias: bool,
        subcollection: *mut *mut dy_model,
        layer: *mut *mut dy_softmax_layer,
    ) -> *mut dy_error;
    pub fn dy_softsign(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_sparse_input(
        graph: *mut dy_graph,
        shape: *const dy_shape,
        positions: *const u32,
        values: *const f32,
        count: usize,
        filler: f32,
    ) -> dy_expr;
    pub fn dy_sparsemax(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_sparsemax_loss(graph: *mut dy_graph, x: dy_expr, support: *const u32, count: usize) -> dy_expr;
    pub fn dy_sqrt(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_square(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_squared_distance(graph: *mut dy_graph, x: dy_expr, y: dy_expr) -> dy_expr;
    pub fn dy_squared_norm(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_std_batches(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_std_dim(
        graph: *mut dy_graph,
        x: dy_expr,
        axes: *const u32,
        count: usize,
        over_batch: bool,
        divisor: u32,
    ) -> dy_expr;
    pub fn dy_std_elems(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_strided_select(
        graph: *mut dy_graph,
        x: dy_expr,
        strides: *const u32,
        stride_count: usize,
        from: *const u32,
        from_count: usize,
        to: *const u32,
        to_count: usize,
    ) -> dy_expr;
    pub fn dy_subtract(graph: *mut dy_graph, x: dy_expr, y: dy_expr) -> dy_expr;
    pub fn dy_subtract_from_scalar(graph: *mut dy_graph, minuend: f32, x: dy_expr) -> dy_expr;
    pub fn dy_sum(graph: *mut dy_graph, xs: *const dy_expr, count: usize) -> dy_expr;
    pub fn dy_sum_batches(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_sum_dim(graph: *mut dy_graph, x: dy_expr, axes: *const u32, count: usize, over_batch: bool) -> dy_expr;
    pub fn dy_sum_elems(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_tan(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_tanh(graph: *mut dy_graph, x: dy_expr) -> dy_expr;
    pub fn dy_trace_of_product(graph: *mut dy_graph, x: dy_expr, y: dy_expr) -> dy_expr;
    pub fn dy_trainer_free(trainer: *mut dy_trainer);
    pub fn dy_trainer_get_options(trainer: *const dy_trainer, options: *mut dy_trainer_options) -> *mut dy_error;
    pub fn dy_trainer_get_progress(trainer: *const dy_trainer, progress: *mut dy_trainer_progress) -> *mut dy_error;
    pub fn dy_trainer_new(model: *mut dy_model, method: i32, trainer: *mut *mut dy_trainer) -> *mut dy_error;
    pub fn dy_trainer_restart(trainer: *mut dy_trainer) -> *mut dy_error;
    pub fn dy_trainer_set_options(trainer: *mut dy_trainer, options: *const dy_trainer_options) -> *mut dy_error;
    pub fn dy_trainer_update(trainer: *mut dy_trainer, norm: *mut f64) -> *mut dy_error;
    pub fn dy_transpose(graph: *mut dy_graph, x: dy_expr, axes: *const u32, count: usize) -> dy_expr;
    pub fn dy_tree_lstm_add_parameters(
        lstm: *const dy_tree_lstm,
        model: *mut dy_model,
        subcollection: *mut *mut dy_model,
        params: *mut *mut dy_param,
        count: usize,
    ) -> *mut dy_error;
    pub fn dy_tree_lstm_load(
        graph: *mut dy_graph,
        lstm: *const dy_tree_lstm,
        params: *const *mut dy_param,
        param_count: usize,
        learns: bool,
        children: usize,
        weights: *mut dy_expr,
        weight_count: usize,
    ) -> *mut dy_error;
    pub fn dy_tree_lstm_param_count(lstm: *const dy_tree_lstm) -> usize;
    pub fn dy_tree_lstm_state_count(lstm: *const dy_tree_lstm) -> usize;
    pub fn dy_tree_lstm_step(
        graph: *mut dy_graph,
        lstm: *const dy_tree_lstm,
        weights: *const dy_expr,
        weight_count: usize,
        first: *const dy_expr,
        first_count: usize,
        children: *const dy_expr,
        children_count: usize,
        x: dy_expr,
        next: *mut dy_expr,
        next_count: usize,
    ) -> dy_expr;
    pub fn dy_tree_lstm_weight_count(lstm: *const dy_tree_lstm) -> usize;
    pub fn dy_value(graph: *mut dy_graph, expr: dy_expr, values: *mut f32, count: usize) -> *mut dy_error;
    pub fn dy_weight_norm(graph: *mut dy_graph, weights: dy_expr, gain: dy_expr) -> dy_expr;
    pub fn dy_zeros(graph: *mut dy_graph, shape: *const dy_shape) -> dy_expr;
}
