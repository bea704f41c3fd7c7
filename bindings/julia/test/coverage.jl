@testset "every export has a raw function" begin
    header = read(joinpath(@__DIR__, "..", "..", "..", "include", "dynet_rs.h"), String)
    exports = [Symbol(found[1]) for found in eachmatch(r"^[^/\n]*\b(dy_\w+)\("m, header)]
    @test length(exports) > 250
    @test isempty(filter(name -> !isdefined(Raw, name), exports))
end

@testset "every name is defined and documented" begin
    @test isempty(filter(name -> !isdefined(DyNet, name), names(DyNet)))
    @test isempty(Docs.undocumented_names(DyNet))
    @test isempty(detect_ambiguities(DyNet))
end

@testset "raw calls take handles" begin
    Graph() do graph
        deferred = Raw.dy_pick_batch(graph, input(graph, [4, 5, 6]).id, C_NULL, 1, 0)
        @test Raw.dy_set_indices(graph, deferred, UInt32[2], 1) == C_NULL
        @test Float32(Expression(graph, deferred)) == 6
        close(graph)
        @test Raw.dy_scalar_input(graph, 1) & Raw.DY_EXPR_REFUSED != 0
    end
end
