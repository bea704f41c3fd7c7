@testset "a do-block closes, even when it throws" begin
    kept = Ref{Graph}()
    @test_throws ErrorException Graph(graph -> (kept[] = graph; error("stop")))
    @test !isopen(kept[])
end

@testset "a forgotten graph is freed" begin
    forget_one() = Float32(custom(identity, input(Graph(), 2); size=1))
    @test Base.invokelatest(forget_one) == 2
    GC.gc()
    @test isempty(DyNet.CUSTOM_NODES)
end

@testset "threads share a model while the collector runs" begin
    # The model's own handle is dropped at once, and no graph is closed.
    w = add_parameter!(Model(), (1, 2); init=[3 4])
    function work(worker)
        graph = Graph()
        x = input(graph, [worker, 1])
        GC.gc(false)
        loss = w * x
        GC.gc(false)
        backward!(loss)
        return Float32(loss)
    end
    @test fetch.([Threads.@spawn work(worker) for worker in 1:8]) == 3 .* (1:8) .+ 4
    @test gradient(w) == [36 8]
end

@testset "a custom operation may yield" begin
    w = add_parameter!(Model(), 1; init=2)
    work() = Graph() do graph
        tripled = custom(x -> (foreach(_ -> yield(), 1:20); 3x), parameter(graph, w); size=1)
        try
            Float32(tripled)
        catch failure
            contains(failure.message, "another task has yielded") ? missing : rethrow()
        end
    end
    @test unique(skipmissing(fetch.([Threads.@spawn work() for _ in 1:8]))) == [6]
    # No thread still counts as inside a pass, where changing the weights is refused.
    foreach(wait, [Threads.@spawn scale!(w, 2) for _ in 1:8])
    @test value(w) == [512]
end

@testset "closing during other calls gives the value or an error" begin
    for _ in 1:5
        graph, w = Graph(), add_parameter!(Model(), 2; init=[1, 2])
        function work(worker)
            return all(1:100) do step
                step == 50 && close(worker == 1 ? w : graph)
                try
                    value(w) == [1, 2] && value(2parameter(graph, w)) == [2, 4]
                catch failure
                    failure isa DyNetError && failure.kind in (:closed, :invalid_state)
                end
            end
        end
        @test all(fetch, [Threads.@spawn work(worker) for worker in 1:3])
        @test graph.handle.users == w.handle.users == DyNet.CLOSED
    end
end
