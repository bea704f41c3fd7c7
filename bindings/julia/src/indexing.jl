# Indexing an expression as an array. It applies to each batch element.

const Index = Union{Integer,Colon,AbstractVector{<:Integer}}

Base.firstindex(::Expression, axis::Integer=1) = 1
Base.lastindex(x::Expression) = length(x)
Base.lastindex(x::Expression, axis::Integer) = size(x, axis)
Base.axes(x::Expression) = map(Base.OneTo, size(x))
Base.summary(io::IO, x::Expression) = show(io, x)

function Base.getindex(x::Expression, first::Index, rest::Index...)
    indices = (first, rest...)
    source = isempty(rest) && ndims(x) > 1 ? vec(x) : x
    sizes = size(source)
    is_inside(axis) = checkindex(Bool, Base.OneTo(get(sizes, axis, 1)), indices[axis])
    length(indices) >= length(sizes) && all(is_inside, eachindex(indices)) || throw(BoundsError(x, indices))
    if length(indices) > length(sizes)
        source = reshape(source, ntuple(axis -> get(sizes, axis, 1), length(indices)))
    end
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
