graph = Graph()

@testset "initial values" begin
    model = Model()
    starting(init) = value(add_parameter!(model, (2, 2); init))
    @test starting(I) == I
    @test starting(3) == starting(DyNet.normal(3, 0)) == fill(3, 2, 2)
    @test starting([1 2; 3 4]) == [1 2; 3 4]
    @test all(5 .<= starting(DyNet.uniform(5, 6)) .<= 6)
    @test sum(abs2, starting(DyNet.orthogonal(2))) ≈ 8
    @test repr(model) == "Model(\"/\", 6 parameters)"
end

@testset "training and files" begin
    model = Model()
    encoder = add_subcollection!(model, "encoder")
    w = add_parameter!(encoder, (1, 2); init=[1 2], name="w")
    @test repr(w) == "Parameter(\"/encoder/w\", 1×2)"
    Trainer(model, :sgd; learning_rate=0.5, clipping=false) do trainer
        backward!(w * input(graph, [6, 8]))
        @test gradient(w) == [6 8]
        @test update!(trainer) == 10
    end
    @test value(w) == [-2 -2]
    path, io = tempname(), IOBuffer()
    save(model, path)
    save(model, io; format=:safetensors)
    for load in (() -> populate!(encoder, path; key="/encoder"), () -> populate!(model, seekstart(io)))
        initialize!(w, 0)
        load()
        @test value(w) == [-2 -2]
    end
end

@testset "embeddings and softmax layers" begin
    model, path, words = Model(), tempname(), ["a", "b", "c"]
    table = add_lookup_table!(Model(), 3 => 2; init=0)
    write(path, "c 1 2\nz 3 4\n")
    @test load_embeddings!(table, path, words) == 1
    @test value(table) == [0 0 1; 0 0 2]
    x = lookup(graph, table, 3)
    write(path, "x c\ny a\ny b\n")
    flat, factored = SoftmaxLayer(model, 2 => 5), SoftmaxLayer(model, 2 => words, path)
    foreach(param -> initialize!(param, 0), parameters(model))
    set_values!(parameters(model)[2], [0, 0, 0, 100, 0])
    @test Float32(softmax_layer_loss(factored, x, [3])) ≈ log(2)
    @test sample(flat, x) == 4
end

"A vanilla LSTM of size 1 whose weights are all 0.5."
function lstm_step((c, h), x)
    gate(z) = 1 / (1 + exp(-z))
    z = (x + h + 1) / 2
    c = gate(z) * tanh(z) + gate(z + 1) * c
    return c, gate(z) * tanh(c)
end

lstm_output(xs...) = foldl(lstm_step, xs; init=(0.0, 0.0))[2]

@testset "recurrent states" begin
    model = Model()
    rnn, tree_lstm = RNN(model, :vanilla_lstm, 1 => 1), TreeLSTM(model, :unidirectional, 1 => 1)
    foreach(param -> initialize!(param, 0.5), parameters(model))
    x(number) = input(graph, number)
    zero = start(rnn, graph)
    first = zero(x(1))
    @test Float32(output(first(x(2)))) ≈ lstm_output(1, 2)
    @test Float32(output(first(x(-3)))) ≈ lstm_output(1, -3)
    @test Float32.(parts(with_parts(zero, (x(2), x(3)))(x(1)))) ≈ Float32[lstm_step((2, 3), 1)...]
    @test_throws ArgumentError output(zero)
    @test fails(() -> first(x([1, 2])), :invalid_argument, "rnn_step")

    # A mask makes each input 0 or doubles it, and stays for the whole sequence.
    DyNet.seed!(1)
    clear!(graph)
    zero = start(rnn, graph)
    outputs = [Float32(transduce(with_dropout(zero, 0.5, 0), [x(1), x(1)])[2]) for _ in 1:20]
    @test sort(unique(round.(outputs; digits=3))) ≈ round.([lstm_output(0, 0), lstm_output(2, 2)]; digits=3)

    node = start(tree_lstm, graph)
    @test Float32(output(node(x(3), node(x(1)), node(x(-2))))) ≈ lstm_output(3, lstm_output(1), lstm_output(-2))
    backward!(output(start(rnn, graph; learns=false)(x(1))))
    @test gradient_norm(model) == 0
end
