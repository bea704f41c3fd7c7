graph, model = Graph(), Model()
v, table = input(graph, [1, 2, 3]), add_lookup_table!(model, 4 => 2)

@testset "an index of 0" begin
    @test_throws BoundsError v[0]
    @test_throws BoundsError v[4]
    @test_throws BoundsError v[0:1]
    @test_throws BoundsError v[1, 2]
    @test_throws BoundsError zeros(graph, (2, 2, 2))[1, 1]
    @test_throws "counts from 1" lookup(graph, table, 0)
    @test_throws "counts from 1" pickneglogsoftmax(v, 0)
    @test_throws "counts from 1" select_rows(v, [1, 0])
    @test_throws "counts from 1" softmax(v; dims=0)
    @test_throws ArgumentError pick(v, 2^32 + 1)
    @test fails(() -> lookup(graph, table, 5), :invalid_argument, "from 0")
end

@testset "wrong shapes and empty lists" begin
    @test fails(() -> v * v, :invalid_argument, "matmul({3}, {3})")
    @test fails(() -> v .+ [1, 2], :invalid_argument)
    @test fails(() -> input(graph, Float32[]), :invalid_argument)
    @test fails(() -> select_rows(v, Int[]), :invalid_argument)
    @test fails(() -> v[2:1], :invalid_argument)
    @test fails(() -> Float32(v), :invalid_argument)
    @test fails(() -> RNN(model, :gru, 0 => 2), :invalid_argument)
    @test fails(() -> Trainer(model; learning_rate=NaN), :invalid_argument)
    @test fails(() -> populate!(model, IOBuffer()), :file)
    @test_throws ArgumentError sum(Expression[])
    @test_throws ArgumentError zeros(graph, -1)
    @test_throws ArgumentError input(graph, ones(1, 1, 1, 1, 1, 1, 1, 1))
    @test_throws ArgumentError [v, v] .+ v
    @test_throws ArgumentError add_parameter!(model, 2; name="a\0b")
    @test_throws ArgumentError RNN(model, :gru, 2 => 2; layers=2^31)
    @test_throws ":adam" Trainer(model, :adom)
    @test_throws "learning_rate" Trainer(model; rate=1)
    @test_throws DimensionMismatch set_values!(table, ones(4, 2))
    @test_throws DimensionMismatch add_parameter!(model, (2, 3); init=ones(3, 2))
    @test (value(v), length(parameters(model))) == ([1, 2, 3], 1)
end

@testset "stale expressions and closed handles" begin
    checkpoint!(graph)
    reverted = exp.(v)
    revert!(graph)
    @test fails(() -> value(reverted), :stale_expression)
    @test fails(() -> v + Graph(other -> input(other, 1)), :stale_expression)
    @test_throws ArgumentError deepcopy(model)

    trainer, rnn = Trainer(model), RNN(model, :gru, 3 => 2)
    foreach(close, (table, table, trainer, rnn, model))
    @test fails(() -> lookup(graph, table, 1), :closed, "Parameter")
    @test fails(() -> update!(trainer), :closed, "Trainer")
    @test fails(() -> start(rnn, graph), :closed, "RNN")
    @test fails(() -> add_parameter!(model, 1), :closed, "Model")
    @test graph.handle.users == 0
    close(graph)
    @test fails(() -> 2v, :closed, "Graph")
    @test (repr(graph), repr(v)) == ("Graph(closed)", "Expression(the Graph is closed)")
end
