# Trains a Tree-LSTM to label every node of bracketed trees, such as (0 (1 not) (2 good)), and saves it.
#
#     julia --project=bindings/julia bindings/julia/examples/tree_lstm.jl [TREES [EPOCHS [MODEL]]]
#
# TREES has one tree a line. The default is a small model-written sample: 0 is negative, 1 neutral and 2 positive.
module TreeExample

using DyNet, Random

const WORD_SIZE = 32
const HIDDEN_SIZE = 32
const BATCH_SIZE = 8

"A leaf has a word and no children."
struct Tree
    label::String
    word::String
    children::Vector{Tree}
end

function parse_tree(line::AbstractString)
    tokens = [found.match for found in eachmatch(r"[()]|[^() \t\r]+", line)]
    next() = isempty(tokens) ? throw(ArgumentError("the tree is not closed")) : popfirst!(tokens)
    function node()
        label, children, token = next(), Tree[], next()
        label in ("(", ")") && throw(ArgumentError("a node has no label"))
        word, token = token in ("(", ")") ? ("", token) : (token, next())
        while token == "("
            push!(children, node())
            token = next()
        end
        token == ")" && isempty(word) != isempty(children) || throw(ArgumentError("a node needs one word or children"))
        return Tree(label, lowercase(word), children)
    end
    next() == "(" || throw(ArgumentError("a tree starts with a bracket"))
    tree = node()
    return isempty(tokens) ? tree : throw(ArgumentError("text follows the tree"))
end

function read_trees(path::AbstractString)
    trees = Tree[]
    for (number, line) in enumerate(eachline(path))
        try
            all(isspace, line) || push!(trees, parse_tree(line))
        catch failure
            failure isa ArgumentError ? throw(ArgumentError("$path:$number: $(failure.msg)")) : rethrow()
        end
    end
    return isempty(trees) ? throw(ArgumentError("$path holds no trees")) : trees
end

visit(f, tree::Tree) = (foreach(child -> visit(f, child), tree.children); f(tree))

"An N-ary Tree-LSTM for two children. A node with more folds them in from the left."
struct Classifier
    model::Model
    # Row 1 of the table stands for the words that are not here.
    words::Dict{String,Int}
    labels::Vector{String}
    table::Parameter
    leaf::Parameter
    inner::Parameter
    bias::Parameter
    scores::Parameter
end

"The same trees give the same words and labels, so `populate!` can then load saved weights."
function Classifier(trees::Vector{Tree})
    words, labels = Dict{String,Int}(), Set{String}()
    for tree in trees
        visit(tree) do node
            isempty(node.children) && get!(words, node.word, length(words) + 2)
            push!(labels, node.label)
        end
    end
    model = Model()
    return Classifier(model, words, sort!(collect(labels)),
        add_lookup_table!(model, length(words) + 1 => WORD_SIZE; name="words"),
        add_parameter!(model, (HIDDEN_SIZE, WORD_SIZE); name="leaf"),
        add_parameter!(model, (5HIDDEN_SIZE, 2HIDDEN_SIZE); name="inner"),
        add_parameter!(model, 5HIDDEN_SIZE; name="bias", init=0),
        add_parameter!(model, (length(labels), HIDDEN_SIZE); name="scores"))
end

function combine(net::Classifier, (left_h, left_c), (right_h, right_c))
    gates = net.inner * [left_h; right_h] + net.bias
    i, left_f, right_f, o, u = ntuple(k -> gates[(k-1)*HIDDEN_SIZE+1:k*HIDDEN_SIZE], 5)
    c = @. σ(i) * tanh(u) + σ(left_f) * left_c + σ(right_f) * right_c
    return σ.(o) .* tanh.(c), c
end

"Gives a tree's output and cell, and calls `report` with each node and its scores, the root last."
function encode(report, net::Classifier, graph::Graph, tree::Tree)::NTuple{2,Expression}
    h, c = if isempty(tree.children)
        cell = net.leaf * lookup(graph, net.table, get(net.words, tree.word, 1))
        tanh.(cell), cell
    else
        states = [encode(report, net, graph, child) for child in tree.children]
        foldl((left, right) -> combine(net, left, right), states)
    end
    report(tree, net.scores * h)
    return h, c
end

"Adds the gradient of some trees' loss, and gives the loss. They are written one at a time, and batched for us."
add_gradient!(net::Classifier, trees) = Graph() do graph
    losses = Expression[]
    for tree in trees
        encode(net, graph, tree) do node, scores
            push!(losses, pickneglogsoftmax(scores, searchsortedfirst(net.labels, node.label)))
        end
    end
    loss = sum(losses)
    backward!(loss)
    Float32(loss)
end

"The label of a tree's root."
predict(net::Classifier, tree::Tree) = Graph(inference_only=true) do graph
    h, _ = encode(Returns(nothing), net, graph, tree)
    net.labels[argmax(vec(value(net.scores * h)))]
end

function train(trees::Vector{Tree}, epochs::Int, io::IO=stdout)
    DyNet.seed!(1)
    net = Classifier(trees)
    Trainer(net.model, :adam; learning_rate=0.01) do trainer
        for epoch in 1:epochs
            loss = sum(Iterators.partition(shuffle(Xoshiro(epoch), trees), BATCH_SIZE)) do batch
                batch_loss = add_gradient!(net, batch)
                update!(trainer)
                batch_loss
            end
            println(io, "epoch $epoch: loss $(round(loss / length(trees); digits=3)) a tree")
        end
    end
    return net
end

"Holds back the last tenth of the trees, and gives how many of their roots get the right label."
function run(path=joinpath(@__DIR__, "trees.txt"), epochs="20", model_path="tree_lstm.safetensors"; io::IO=stdout)
    trees = read_trees(path)
    held_out = splice!(trees, length(trees)-length(trees)÷10+1:length(trees))
    net = train(trees, parse(Int, epochs), io)
    right = count(tree -> predict(net, tree) == tree.label, held_out)
    save(net.model, model_path; format=:safetensors)
    println(io, "$right of $(length(held_out)) held-out roots are right. The weights are in $model_path")
    return right
end

end

if abspath(PROGRAM_FILE) == @__FILE__
    try
        length(ARGS) <= 3 || throw(ArgumentError("the arguments are [TREES [EPOCHS [MODEL]]]"))
        TreeExample.run(ARGS...)
    catch failure
        failure isa Union{ArgumentError,SystemError,TreeExample.DyNetError} || rethrow()
        println(stderr, sprint(showerror, failure))
        exit(1)
    end
end
