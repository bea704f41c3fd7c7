# Graphs, and arrays going in and out of them.

function Graph(; inference_only::Bool=false)
    object = Raw.dy_graph_new()
    object == C_NULL && (build_info(); throw(OutOfMemoryError()))
    graph = Graph(Handle(object))
    inference_only && set_inference_only!(graph, true)
    return graph
end

Graph(use::Function; options...) = closing(use, Graph(; options...))

describe(graph::Graph) = "$(node_count(graph)) nodes"

"""
    input(graph, values; batched=false)

A copy of a number or an array. With `batched`, the array's last axis is the batch.
"""
function input(graph::Graph, values::AbstractArray{<:Real}; batched::Bool=false)
    sizes, batch = batched ? (size(values)[1:end-1], size(values, max(1, ndims(values)))) : (size(values), 1)
    shape = to_shape(isempty(sizes) ? 1 : sizes, batch)
    return add_node(Raw.dy_input, graph, Ref(shape), counted(to_floats(values))...)
end

input(graph::Graph, number::Real) = scalar_input(graph, number)

"""
    sparse_input(graph, shape, positions, values; filler=0, batch=1)

A tensor that holds `values` at `positions` and `filler` elsewhere. Positions count from 1, in storage order through
the whole batch. Where one repeats, its last value counts.
"""
function sparse_input(graph::Graph, shape::Sizes, positions::Integers, values::AbstractVector{<:Real};
        filler::Real=0, batch::Integer=1)
    length(positions) == length(values) ||
        throw(DimensionMismatch("there are $(length(positions)) positions and $(length(values)) values"))
    return add_node(Raw.dy_sparse_input, graph, Ref(to_shape(shape, batch)), to_list(:positions, positions, 1),
        counted(to_floats(values))..., Float32(filler); has_places=true)
end

shape_of(x::Expression) = fetch_output(Raw.dy_shape, Raw.dy_expr_shape, x.graph, x.id)

Base.size(x::Union{Expression,Parameter}) = sizes_of(shape_of(x))
Base.size(x::Union{Expression,Parameter}, axis::Integer) = extent(shape_of(x), to_integer(Int, :dims, axis, 1) + 1)
Base.ndims(x::Union{Expression,Parameter}) = Int(shape_of(x).rank)
Base.length(x::Union{Expression,Parameter}) = prod(size(x))::Int
Base.eltype(::Type{<:Union{Expression,Parameter}}) = Float32

"The number of batch elements, which `size` leaves out."
batchsize(x::Expression) = Int(shape_of(x).batch)

"""
    value(x)

A copy of the value of an expression or a parameter, as an `Array`. A batch of more than one adds a last axis. The
nodes up to `x` that have not been evaluated yet are batched together, so build as much as you can first.
`Float32(x)` gives a value that is one number.
"""
value(x::Expression) = value!(Array{Float32}(undef, array_size(shape_of(x))), x)

"[`value`](@ref) into an array with as many elements."
value!(to::Array{Float32}, x::Expression) = (attempt(Raw.dy_value, x.graph, x.id, counted(to)...); to)

Base.Array(x::Union{Expression,Parameter}) = value(x)
(::Type{T})(x::Expression) where {T<:Union{Float32,Float64}} = T(only(value!(Float32[0], x)))

"""
    gradient(x)

For an expression, the gradient of the last backward pass's loss with respect to it. For a parameter, the gradient
gathered since the last update.
"""
function gradient(x::Expression)
    to = Array{Float32}(undef, array_size(shape_of(x)))
    attempt(Raw.dy_gradient, x.graph, x.id, counted(to)...)
    return to
end

# It evaluates nothing, so that showing an expression cannot change how its graph is batched.
function Base.show(io::IO, x::Expression)
    text = try
        join(size(x), "×") * (batchsize(x) == 1 ? "" : ", batch of $(batchsize(x))")
    catch failure
        failure isa DyNetError || rethrow()
        failure.message
    end
    print(io, "Expression(", text, ")")
end
