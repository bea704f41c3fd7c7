# Each formula runs on Float64 arrays too, which gives the expected value.
graph = Graph()
A, V, T = [1.0 -2 3; 4 5 -6] / 4, [0.5, 1.5, 2], reshape(collect(1.0:24), 2, 3, 4)
a, v, t = input(graph, A), input(graph, V), input(graph, T)

agrees(x::Expression, expected::AbstractArray) = size(x) == size(expected) && value(x) ≈ expected
agrees(x::Expression, expected::Real) = Float64(x) ≈ Float32(expected) || Float32(x) ≈ expected

@testset "arithmetic and broadcasting" begin
    square_plus_one(x) = x * x + 1
    formulas = (a, v) -> [
        a * v, a' * a, -v, 2v - v / 4, v + V, A * v, muladd(a, v, a * v), dot(v, v), norm(v), inv(a * a'),
        tanh.(a), v .* v ./ (1 .+ v), 1 .- v .^ 2, 2 .^ v, v .^ -1, v .^ 1.5, 3 ./ v, max.(a, 0), min.(v, 1 ./ v),
        a .* v', v .+ 2 .* V, square_plus_one.(a), @.(exp(-abs(a)) / 2), floor.(a),
        [v; v], [v v], [a; a], cat(a, a; dims=3), reduce(hcat, [v, 2v]), sum([v, v, v]), reshape(a, 3, 2), vec(a),
        sum(a), sum(a; dims=1), sum(a; dims=(1, 2)), maximum(a), minimum(a; dims=2), cumsum(a; dims=2),
    ]
    for (position, (x, expected)) in enumerate(zip(formulas(a, v), formulas(A, V)))
        @test (position, agrees(x, expected)) == (position, true)
    end
    @test agrees(σ.(v), 1 ./ (1 .+ exp.(-V)))
    @test agrees(elu.(a; alpha=2), ifelse.(A .> 0, A, 2 .* expm1.(A)))
    @test agrees(permutedims(t, (3, 1, 2)), permutedims(T, (3, 1, 2)))
end

@testset "indices count from 1" begin
    for indices in Any[(2, :, :), (:, 2:3, 1), (1, 3, 4), (:, [3, 1], 4:-1:2), ([true, false], :, 2), (7,), (:,)]
        @test agrees(t[indices...], T[indices...])
    end
    @test agrees(a[end, begin:end-1], A[end, begin:end-1])
    @test agrees(v[2:3, 1], V[2:3, 1])
    @test agrees(pickneglogsoftmax(v, 1), log(sum(exp.(V))) - V[1])
    @test agrees(softmax(a; dims=2), exp.(A) ./ sum(exp.(A); dims=2))
    @test agrees(one_hot(graph, 3, [3]), [0, 0, 1])
    @test agrees(sparse_input(graph, 3, [1], [7]; filler=2), [7, 2, 2])
    @test agrees(strided_select(a, [1, 2], [2, 1], [2, 3]), A[2:2, 1:2:3])
    @test agrees(hinge(v, [2]), 1.5)
    # Counts are not indices.
    @test agrees(poisson_loss(input(graph, 1), [0]), exp(1))
end

@testset "arrays in and out" begin
    batch = input(graph, A; batched=true)
    @test (size(batch), batchsize(batch)) == ((2,), 3)
    @test Array(batch) == A
    @test value(pick_batch(batch, [1, 2, 1])) == [A[1, 1] A[2, 2] A[1, 3]]
    @test value(input(graph, view(Float32.(A), 1, :))) == A[1, :]
    @test value(input(graph, 1:3)) == 1:3
    @test value(zeros(graph, (1, 2); batch=2)) == zeros(1, 2, 2)
    @test agrees(contract3d_1d(t, input(graph, [1, 0, 0, 0])), T[:, :, 1])
    @test repr(batch) == "Expression(2, batch of 3)"
    @test repr(a) == "Expression(2×3)"
end

@testset "gradients" begin
    loss = sum(v .^ 3)
    backward!(loss)
    @test gradient(v) ≈ 3 .* V .^ 2
    set_input!(v, [1, 2, 3])
    forward!(loss)
    @test Float32(loss) == 36
end

@testset "custom operations" begin
    backward(i, gradient, result, xs...) = (GC.gc(false); gradient .* xs[3-i])
    x, y = input(graph, [1, 2]), input(graph, [3, 4])
    loss = sum(custom(.*, x, y; size=2, backward) + x)
    GC.gc(false)
    @test Float32(loss) == 14
    backward!(loss)
    @test (gradient(x), gradient(y)) == ([4, 5], [1, 2])
    @test fails(() -> value(custom(_ -> error("not today"), x; size=2)), :callback, "not today")
    @test fails(() -> value(custom(identity, x; size=3)), :callback, "not (3,)")
    @test fails(() -> value(custom(_ -> value(y), x; size=2)), :callback, "in use")
    close(graph)
    @test isempty(DyNet.CUSTOM_NODES)
end
