# Indexing an expression as an array. It applies to each batch element.

const Index = Union{Integer,Colon,AbstractVector{<:Integer}}

Base.firstindex(::Expression, axis::Integer=1) = 1
Base.lastindex(x::Expression) = length(x)
Base.lastindex(x::Expression, axis::Integer) = size(x, axis)
Base.axes(x::Expression) = map(Base.OneTo, size(x))
Base.summary(io::IO, x::Expression) = show(io, x)

function Base.getindex(x::Expression, first::Index, rest::Index...)
    indices = (first, rest...)
    source, shape = x, shape_of(x)
    if length(indices) != shape.rank
        isempty(rest) || length(indices) > shape.rank || throw(BoundsError(x, indices))
        source = isempty(rest) ? vec(x) : reshape(x, sizes_of(shape, length(indices)))
    end
    bounds = source === x ? shape : shape_of(source)
    is_inside(axis) = checkindex(Bool, Base.OneTo(extent(bounds, axis)), indices[axis])
    all(ntuple(is_inside, length(indices))) || throw(BoundsError(x, indices))
    # From the last axis, since an integer drops its own.
    return foldr((axis, x) -> take(x, indices[axis], axis), eachindex(indices); init=source)
end

take(x::Expression, ::Colon, dims::Int) = x
take(x::Expression, index::Integer, dims::Int) = pick(x, index; dims)
take(x::Expression, range::AbstractUnitRange{Int}, dims::Int) = pick_range(x, first(range), last(range); dims)
take(x::Expression, mask::AbstractVector{Bool}, dims::Int) = take(x, findall(mask), dims)

function take(x::Expression, indices::AbstractVector{<:Integer}, dims::Int)
    dims == 1 && return select_rows(x, indices)
    dims == 2 && return select_cols(x, indices)
    return concatenate([pick_range(x, index, index; dims) for index in indices]; dims)
end
