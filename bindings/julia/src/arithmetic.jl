# Julia's operators and array functions, as the library's operations.

const Constant = AbstractArray{<:Real}

Base.:+(x::Expression) = x
Base.:-(x::Expression) = negate(x)
Base.:+(x::Expression, y::Expression) = add(x, y)
Base.:-(x::Expression, y::Expression) = subtract(x, y)
Base.:*(x::Expression, y::Expression) = matmul(x, y)
Base.:+(x::Expression, y::Real) = add_scalar(x, y)
Base.:+(x::Real, y::Expression) = add_scalar(y, x)
Base.:-(x::Expression, y::Real) = add_scalar(x, -Float32(y))
Base.:-(x::Real, y::Expression) = subtract_from_scalar(x, y)
Base.:*(x::Expression, y::Real) = scale(x, y)
Base.:*(x::Real, y::Expression) = scale(y, x)
Base.:/(x::Expression, y::Real) = divide_by_scalar(x, y)

# A parameter or an array joins the graph of the expression that it meets.
join_graph(graph::Graph, x::Parameter) = parameter(graph, x)
join_graph(graph::Graph, x::Union{Real,Constant}) = input(graph, x)
join_graph(::Graph, x::Expression) = x

for operator in (:+, :-, :*), Other in (Parameter, Constant)
    @eval Base.$operator(x::Expression, y::$Other) = $operator(x, join_graph(x.graph, y))
    @eval Base.$operator(x::$Other, y::Expression) = $operator(join_graph(y.graph, x), y)
end

"`muladd(W, x, b)` is `W * x + b` as one operation."
Base.muladd(weights::Expression, x::Expression, bias::Expression) = affine_transform((bias, weights, x))

"Another name for [`logistic`](@ref)."
const σ = logistic

"Another name for [`rectify`](@ref)."
const relu = rectify

Base.inv(x::Expression) = inverse(x)
Base.transpose(x::Expression) = transpose(x, (2, 1))
Base.adjoint(x::Expression) = transpose(x)
Base.permutedims(x::Expression, axes::Integers=(2, 1)) = transpose(x, axes)
Base.reshape(x::Expression, first::Integer, second::Integer, rest::Integer...) = reshape(x, (first, second, rest...))
Base.vec(x::Expression) = reshape(x, length(x))
Base.vcat(x::Expression, xs::Expression...) = concatenate((x, xs...); dims=1)
Base.hcat(x::Expression, xs::Expression...) = concatenate((x, xs...); dims=2)
Base.cat(x::Expression, xs::Expression...; dims::Integer) = concatenate((x, xs...); dims)
Base.reduce(::typeof(vcat), xs::AbstractVector{Expression}) = concatenate(xs; dims=1)
Base.reduce(::typeof(hcat), xs::AbstractVector{Expression}) = concatenate(xs; dims=2)
LinearAlgebra.dot(x::Expression, y::Expression) = dot_product(x, y)
LinearAlgebra.norm(x::Expression) = l2_norm(x)

"The library's reductions drop their axes. Julia's leave them, with size 1."
keep_axes(reduced::Expression, x::Expression, dims) =
    reshape(reduced, ntuple(axis -> axis in dims ? 1 : size(x, axis), ndims(x)))

Base.sum(x::Expression; dims=:) = dims isa Colon ? sum_elems(x) : keep_axes(sum_dim(x, Tuple(dims)), x, dims)
Base.maximum(x::Expression; dims=:) = dims isa Colon ? max_dim(vec(x)) : keep_axes(max_dim(x; dims), x, dims)
Base.minimum(x::Expression; dims=:) = dims isa Colon ? min_dim(vec(x)) : keep_axes(min_dim(x; dims), x, dims)
