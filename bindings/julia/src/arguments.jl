# Turning Julia's arguments into C's, for the generated wrappers above all.

const Expressions = Union{AbstractVector{Expression},Tuple{Expression,Vararg{Expression}}}
const Integers = Union{AbstractVector{<:Integer},Tuple{Vararg{Integer}}}
const Sizes = Union{Integer,Tuple{Vararg{Integer}}}

"Makes a generated name a method of the standard library's function, if there is one, and otherwise exports it."
function extend_or_export(name::Symbol)
    for owner in (Base, LinearAlgebra)
        if Base.isexported(owner, name) && getglobal(owner, name) isa Function
            return eval(:(import $(nameof(owner)): $name))
        end
    end
    eval(:(export $name))
end

@noinline out_of_range(name::Symbol, number::Integer, first::Int) =
    throw(ArgumentError("$number is out of range for `$name`" * (first == 1 ? ", which counts from 1" : "")))

"C's number for one that counts from `first`."
@inline function to_integer(::Type{T}, name::Symbol, number::Integer, first::Int=0) where {T}
    number >= first && number - first <= typemax(T) || out_of_range(name, number, first)
    return (number - first) % T
end

# An empty vector's pointer is not null, which C would take for deferred indices.
to_list(name::Symbol, numbers::Integers, first::Int) = UInt32[to_integer(UInt32, name, n, first) for n in numbers]

# Only a plain array is sure to have no gaps.
to_floats(values::AbstractArray{<:Real}) = convert(Vector{Float32}, vec(values))
to_floats(values::Array{Float32}) = values

to_id(x::Expression) = x.id
to_id(::Nothing) = Raw.dy_expr(0)
to_ids(xs::AbstractVector{Expression}) = Raw.dy_expr[x.id for x in xs]
to_ids(xs::Tuple) = map(to_id, xs)

counted(list::Array) = (list, length(list))
counted(list::Tuple) = (Ref(list), length(list))

function to_text(text::AbstractString)
    '\0' in text && throw(ArgumentError("$(repr(text)) holds a NUL"))
    return String(text)
end

function to_shape(sizes::Sizes, batch::Integer=1)
    rank = length(sizes)
    rank <= Raw.DY_MAX_RANK || throw(ArgumentError("a tensor has at most $(Raw.DY_MAX_RANK) axes, not $rank"))
    dims = ntuple(axis -> to_integer(UInt32, :size, axis <= rank ? sizes[axis] : 1), Val(Raw.DY_MAX_RANK))
    return Raw.dy_shape(dims, rank, to_integer(UInt32, :batch, batch))
end

extent(shape::Raw.dy_shape, axis::Integer) = axis <= shape.rank ? Int(shape.dims[axis]) : 1
sizes_of(shape::Raw.dy_shape, rank::Integer=shape.rank) = ntuple(axis -> extent(shape, axis), rank)

"The size of the array for a tensor. A batch of more than one adds a last axis."
array_size(shape::Raw.dy_shape) = shape.batch == 1 ? sizes_of(shape) : (sizes_of(shape)..., Int(shape.batch))

"The member of a C enum that a symbol names, less `affix`."
function to_choice(enum::Type{<:Enum}, choice::Symbol, affix::String="")
    names = [Symbol(replace(string(short_name(member)), affix => "")) for member in instances(enum)]
    position = findfirst(==(choice), names)
    position === nothing && throw(ArgumentError("$(repr(choice)) is not one of $(join(repr.(names), ", "))"))
    return Int32(instances(enum)[position])
end

graph_of(x::Expression) = x.graph
graph_of(xs::Expressions) = isempty(xs) ? throw(ArgumentError("the list of expressions is empty")) : first(xs).graph

@noinline function throw_refusal(graph::Graph, id::Raw.dy_expr, has_places::Bool)
    status = invoke_held(Raw.dy_expr_error, graph, id)
    is_about_places = has_places && Raw.dy_error_kind(status) == Int32(Raw.DY_INVALID_ARGUMENT)
    throw_error(status, is_about_places ? " (this message counts indices and axes from 0)" : "")
end

"Calls a function that adds a node, and throws if it is refused."
@inline function add_node(raw::F, graph::Graph, arguments::Vararg{Any,N}; has_places::Bool=false) where {F,N}
    id = invoke_held(raw, graph, arguments...)
    id & Raw.DY_EXPR_REFUSED == 0 || throw_refusal(graph, id, has_places)
    return Expression(graph, id)
end
