# Dot syntax. The function is called once, on stand-ins for an element, and each step of it adds a node.

"Stands for any one element of an expression. For it, `*` is not the matrix product."
struct Element
    of::Expression
end

struct ExpressionStyle <: Broadcast.BroadcastStyle end

Base.broadcastable(x::Expression) = x
Broadcast.BroadcastStyle(::Type{Expression}) = ExpressionStyle()
Broadcast.BroadcastStyle(style::ExpressionStyle, ::Broadcast.BroadcastStyle) = style
Broadcast.BroadcastStyle(style::ExpressionStyle, ::Broadcast.Unknown) = style

@inline function Broadcast.broadcasted(::ExpressionStyle, f::F, arguments::Vararg{Any,N}) where {F,N}
    graph = first_graph(arguments...)
    result = f(map(argument -> to_element(graph, argument), arguments)...)
    result isa Element || throw(ArgumentError("broadcasting $f over an expression gave a $(typeof(result))"))
    return result.of
end

first_graph(x::Expression, rest...) = x.graph
first_graph(_, rest...) = first_graph(rest...)

to_element(graph::Graph, x::Union{Expression,Parameter,Constant}) = Element(join_graph(graph, x))
to_element(graph::Graph, x::Broadcast.Broadcasted) = to_element(graph, Broadcast.materialize(x))
to_element(graph::Graph, x::Ref{Parameter}) = to_element(graph, x[])
to_element(graph::Graph, x::Tuple) = to_element(graph, collect(x))
to_element(::Graph, x::Ref) = x[]
to_element(::Graph, x::Real) = x
to_element(::Graph, x) =
    throw(ArgumentError("an expression cannot be broadcast with a $(typeof(x)); to pass it whole, wrap it in `Ref`"))

for f in (:+, :-, :abs, :sqrt, :exp, :log, :sin, :cos, :tan, :asin, :acos, :atan, :sinh, :cosh, :tanh, :asinh, :acosh,
        :atanh, :round, :ceil, :floor)
    @eval Base.$f(x::Element; options...) = Element($f(x.of; options...))
end

for f in (:logistic, :rectify, :elu, :selu, :silu, :softsign, :log_sigmoid, :square, :cube, :erf, :lgamma)
    @eval $f(x::Element; options...) = Element($f(x.of; options...))
end

for (f, operation) in (:+ => add, :- => subtract, :* => cmult, :/ => cdiv, :^ => pow, :min => min, :max => max)
    @eval Base.$f(x::Element, y::Element) = Element($operation(x.of, y.of))
end

for f in (:+, :-, :*)
    @eval Base.$f(x::Element, y::Real) = Element($f(x.of, y))
    @eval Base.$f(x::Real, y::Element) = Element($f(x, y.of))
end

for f in (:^, :min, :max)
    @eval Base.$f(x::Element, y::Real) = $f(x, Element(input(x.of.graph, y)))
end

for f in (:/, :^, :min, :max)
    @eval Base.$f(x::Real, y::Element) = $f(Element(input(y.of.graph, x)), y)
end

Base.:/(x::Element, y::Real) = Element(x.of / y)
Base.inv(x::Element) = 1 / x
Base.abs2(x::Element) = square(x)
Base.literal_pow(::typeof(^), x::Element, ::Val{2}) = square(x)
Base.literal_pow(::typeof(^), x::Element, ::Val{3}) = cube(x)
