using DyNet, LinearAlgebra, Test
using DyNet: Raw

"Whether `action` throws a `DyNetError` of this kind, whose message holds `text`."
function fails(action, kind::Symbol, text::String="")
    try
        action()
    catch failure
        failure isa DyNetError && failure.kind == kind && contains(failure.message, text) || rethrow()
        return true
    end
    return false
end

@testset "DyNet" begin
    for name in (isempty(ARGS) ? ["coverage", "expressions", "bad_input", "models", "lifetimes", "example"] : ARGS)
        @testset "$name" include("$name.jl")
    end
end
