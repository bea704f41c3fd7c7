"""
    Graph(; inference_only=false)
    Graph(use; inference_only=false)

The computation for one example or one batch. With a `do` block it is closed at the end: prefer that, since the
garbage collector cannot see how large a graph is. Any task may use it, but one at a time.
"""
struct Graph <: Resource
    handle::Handle{Ptr{Raw.dy_graph}}
end

"""
A node of a [`Graph`](@ref), which takes part in arithmetic, broadcasting and indexing as an array does. Nothing is
computed until [`value`](@ref) or [`backward!`](@ref) asks. It becomes stale when its graph is cleared, or reverted
past it.
"""
struct Expression
    graph::Graph
    id::Raw.dy_expr
end

"""
    Model()
    Model(use)

A collection of parameters, or a sub-collection of one. Any number of threads may use it at once: their backward
passes add up, and an update waits for the evaluations under way.
"""
struct Model <: Resource
    handle::Handle{Ptr{Raw.dy_model}}
end

"A parameter or lookup table of a [`Model`](@ref). [`parameter`](@ref) and [`lookup`](@ref) bring it into a graph."
struct Parameter <: Resource
    handle::Handle{Ptr{Raw.dy_param}}
end

"""
    Trainer(model, method=:sgd; options...)
    Trainer(use, model, method=:sgd; options...)

Changes a model's parameters by their gradients, at each [`update!`](@ref). The method is `:sgd`, `:cyclical_sgd`,
`:momentum`, `:adagrad`, `:adadelta`, `:rmsprop`, `:adam`, `:adamw`, `:amsgrad` or `:exponentiated_gradient`.
The options are those of [`set_options!`](@ref).
"""
struct Trainer <: Resource
    handle::Handle{Ptr{Raw.dy_trainer}}
end

"""
    SoftmaxLayer(model, input_size => classes)
    SoftmaxLayer(model, input_size => words, cluster_file; factoring=:classes)

Gives each id a probability, through [`softmax_layer_loss`](@ref) and its kin: by one softmax, or by one for each
cluster in a file of `:classes` or a `:hierarchy`. The id of `words[i]` is `i`.
"""
struct SoftmaxLayer <: Resource
    handle::Handle{Ptr{Raw.dy_softmax_layer}}
end

Base.show(io::IO, resource::Resource) =
    print(io, nameof(typeof(resource)), "(", isopen(resource) ? describe(resource) : "closed", ")")

describe(::Resource) = ""
