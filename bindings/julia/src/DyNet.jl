"""
Neural networks whose structure changes with each example. Write the model for one example on a [`Graph`](@ref), in
ordinary arithmetic; the library batches, fuses and runs it. The weights live in a [`Model`](@ref).

Values are `Float32`. Indices and axes count from 1. A call that fails throws at once, and changes nothing.
`DyNet.Raw` is the whole C API.
"""
module DyNet

import LinearAlgebra

export DyNetError, Expression, Graph, Model, Parameter, RNN, SoftmaxLayer, Trainer, TreeLSTM
export batchsize, build_info, custom, gradient, input, sparse_input, value, value!, σ, relu
export add_lookup_table!, add_parameter!, add_subcollection!, initialize!, load_embeddings!, name, parameters
export populate!, save, set_values!, options, set_options!, sample
export output, parts, start, transduce, with_dropout, with_parts
public Raw, Init, seed!, set_threads!, glorot, uniform, normal, orthogonal

include("raw.jl")
include("handles.jl")
include("types.jl")
include("arguments.jl")
include("generated.jl")
include("graph.jl")
include("arithmetic.jl")
include("broadcast.jl")
include("indexing.jl")
include("model.jl")
include("trainer.jl")
include("words.jl")
include("recurrent.jl")
include("custom.jl")

"Seeds the initial weights and the graphs made or cleared from now on, so that a run repeats."
seed!(seed::Integer) = Raw.dy_set_seed(seed % UInt64)

"Sets how many threads share one evaluation or update. Results do not depend on it, and 0 restores the default."
set_threads!(count::Integer) = attempt(Raw.dy_set_threads, to_integer(Csize_t, :count, count))

"The library's version, instruction set and matrix products."
build_info() = unsafe_string(fetch_output(Ptr{Cchar}, Raw.dy_build_info))

end
