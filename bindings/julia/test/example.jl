include(joinpath(@__DIR__, "..", "examples", "tree_lstm.jl"))

@testset "the Tree-LSTM learns negation" begin
    path = tempname()
    @test TreeExample.run(joinpath(@__DIR__, "..", "examples", "trees.txt"), "20", path; io=devnull) >= 7
    @test filesize(path) > 0
end

@testset "a bad tree is an error" begin
    for line in ("(1 a", "(1 a))", "a", "(1)", "((1 a))", "(1 a (1 b))", "(1 a b)")
        @test_throws ArgumentError TreeExample.parse_tree(line)
    end
end
