# RNNs and Tree-LSTMs. Their states are values that never change, so a search can branch from any of them.

"""
    RNN(model, cell, input_size => hidden_size; layers=1, forget_bias=1, weight_noise=0)

Adds a stack of recurrent layers to a model. The cell is `:vanilla_lstm`, `:compact_lstm`, `:layer_norm_lstm`,
`:sparse_lstm`, `:sparse_layer_norm_lstm`, `:coupled_lstm`, `:fast_lstm`, `:gru`, `:simple_rnn` or
`:simple_rnn_with_lags`. Its `model` field is the sub-collection. See [`start`](@ref).
"""
struct RNN <: Resource
    handle::Handle{Vector{Ptr{Raw.dy_param}}}
    model::Model
    described::Raw.dy_rnn
end

"""
    TreeLSTM(model, tree, input_size => hidden_size; layers=1, arity=2)

Adds a stack of Tree-LSTM layers to a model. The tree is `:nary`, `:unidirectional` or `:bidirectional`. In an N-ary
tree, the first `arity` children of a node have weights of their own, and later ones share the last's.
See [`start`](@ref).
"""
struct TreeLSTM <: Resource
    handle::Handle{Vector{Ptr{Raw.dy_param}}}
    model::Model
    described::Raw.dy_tree_lstm
end

function layer_sizes(layers::Integer, (input_size, hidden_size)::Pair{<:Integer,<:Integer})
    1 <= layers <= Raw.DY_MAX_LAYERS || out_of_range(:layers, layers, 0)
    return layers, to_integer(UInt32, :input_size, input_size), to_integer(UInt32, :hidden_size, hidden_size)
end

function add_layers(add, count_parameters, model::Model, described)
    own, params = Ref{Ptr{Raw.dy_model}}(), Vector{Ptr{Raw.dy_param}}(undef, count_parameters(Ref(described)))
    attempt(add, Ref(described), model, own, counted(params)...)
    return Handle(params), Model(Handle(own[])), described
end

function RNN(model::Model, cell::Symbol, sizes::Pair; layers::Integer=1, forget_bias::Real=1, weight_noise::Real=0)
    described = Raw.dy_rnn(to_choice(Raw.dy_cells, cell), layer_sizes(layers, sizes)..., forget_bias, weight_noise)
    return RNN(add_layers(Raw.dy_rnn_add_parameter_list, Raw.dy_rnn_param_count, model, described)...)
end

function TreeLSTM(model::Model, tree::Symbol, sizes::Pair; layers::Integer=1, arity::Integer=2)
    kind = to_choice(Raw.dy_trees, tree, "_tree")
    described = Raw.dy_tree_lstm(kind, layer_sizes(layers, sizes)..., to_integer(UInt32, :arity, arity))
    return TreeLSTM(add_layers(Raw.dy_tree_lstm_add_parameters, Raw.dy_tree_lstm_param_count, model, described)...)
end

Base.close(layers::Union{RNN,TreeLSTM}) = (close(layers.handle); close(layers.model))

describe((; described)::Union{RNN,TreeLSTM}) =
    "$(described.input_size) => $(described.hidden_size), layers=$(described.layers)"

const Ids = Vector{Raw.dy_expr}

"What the states that follow one start have in common."
mutable struct Sequence
    const described::Raw.dy_rnn
    const weights::Ids
    const part_count::Int
    # The rates, and the masks that the first step draws.
    const dropout::Union{Nothing,Tuple{NTuple{3,Float32},Ids}}
end

"An [`RNN`](@ref) after some inputs. Call it with the next input to get the next state."
struct RNNState
    sequence::Sequence
    output::Expression
    parts::Ids
end

"A node of a [`TreeLSTM`](@ref)."
struct TreeState
    output::Expression
    parts::Ids
end

"Adds the nodes of trees to one graph. Call it with a node's input and its children's states."
struct TreeBuilder
    lstm::TreeLSTM
    learns::Bool
    weights::Ids
    graph::Graph
end

"""
    state = start(rnn, graph; learns=true)
    node = start(tree_lstm, graph; learns=true)

Adds the layers' weights to a graph: once serves any number of sequences or trees. Without `learns`, they get no
gradient. `state(x)` is the state after one more input, and `node(x, children...)` that of a node of a tree.
"""
function start(rnn::RNN, graph::Graph; learns::Bool=true)
    described = Ref(rnn.described)
    weights = zeros(Raw.dy_expr, Raw.dy_rnn_weight_count(described))
    attempt(Raw.dy_rnn_load, graph, described, rnn, length(to_c(rnn)), learns, counted(weights)...)
    sequence = Sequence(rnn.described, weights, Raw.dy_rnn_state_count(described), nothing)
    return RNNState(sequence, Expression(graph, 0), Ids())
end

start(lstm::TreeLSTM, graph::Graph; learns::Bool=true) =
    TreeBuilder(lstm, learns, zeros(Raw.dy_expr, Raw.dy_tree_lstm_weight_count(Ref(lstm.described))), graph)

"The state that `raw` writes through its last two parameters."
@inline function advance(raw::F, (; sequence, output)::RNNState, arguments::Vararg{Any,N}) where {F,N}
    next = Ids(undef, sequence.part_count)
    top = add_node(raw, output.graph, Ref(sequence.described), arguments..., counted(next)...)
    return RNNState(sequence, top, next)
end

function (state::RNNState)(x::Expression)
    (; weights, dropout) = state.sequence
    if dropout === nothing
        return advance(Raw.dy_rnn_step, state, counted(weights)..., C_NULL, 0, counted(state.parts)..., x.id)
    end
    rates, masks = dropout
    return GC.@preserve masks advance(Raw.dy_rnn_step_with_dropout, state, counted(weights)...,
        Ref(Raw.dy_rnn_dropout(rates, pointer(masks), length(masks), 0)), counted(state.parts)..., x.id)
end

"Feeds each input in turn, and gives the output after each."
function transduce(state::RNNState, xs)
    outputs = Expression[]
    for x in xs
        state = state(x)
        push!(outputs, state.output)
    end
    return outputs
end

"""
    with_dropout(state, input_rate, hidden_rate=input_rate)

The same state with dropout on each layer's input and last output. The steps that follow share their masks, so call
it once for each sequence.
"""
function with_dropout(state::RNNState, input_rate::Real, hidden_rate::Real=input_rate)
    (; described, weights, part_count) = state.sequence
    dropout = (Float32.((input_rate, hidden_rate, 0)), zeros(Raw.dy_expr, Raw.dy_rnn_mask_count(Ref(described))))
    return RNNState(Sequence(described, weights, part_count, dropout), state.output, state.parts)
end

"The state that has these [`parts`](@ref). Given only cells, it keeps the outputs."
with_parts(state::RNNState, parts::Expressions) =
    advance(Raw.dy_rnn_set_state, state, counted(state.parts)..., counted(to_ids(parts))...)

function (builder::TreeBuilder)(x::Expression, children::TreeState...)
    (; lstm, learns, weights, graph) = builder
    described = Ref(lstm.described)
    next, below = Ids(undef, Raw.dy_tree_lstm_state_count(described)), Ids()
    for child in children
        length(child.parts) == length(next) || throw(ArgumentError("a child comes from other layers"))
        append!(below, child.parts)
    end
    attempt(Raw.dy_tree_lstm_load, graph, described, lstm, length(to_c(lstm)), learns, length(children),
        counted(weights)...)
    output = add_node(Raw.dy_tree_lstm_step, graph, described, counted(weights)..., C_NULL, 0, counted(below)..., x.id,
        counted(next)...)
    return TreeState(output, next)
end

"The top layer's output in a state."
output(state::Union{RNNState,TreeState}) =
    isempty(state.parts) ? throw(ArgumentError("the state has had no input yet")) : state.output

"Each layer's cell if it has one, then each layer's output."
parts(state::Union{RNNState,TreeState}) = [Expression(state.output.graph, id) for id in state.parts]

Base.show(io::IO, state::Union{RNNState,TreeState}) =
    print(io, nameof(typeof(state)), "(", isempty(state.parts) ? "zero" : state.output, ")")
Base.show(io::IO, builder::TreeBuilder) = print(io, "TreeBuilder(", builder.lstm, ")")
