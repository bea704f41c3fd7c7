# The tagger and tree models of workloads.cc, written in Julia. It takes that program's arguments and prints the same
# line, so that compare.py can set them side by side.
using DyNet

const WARM_UP = 2

read_sentences(path) = filter(!isempty, [split(line, (' ', '\t', '\r'); keepempty=false) for line in eachline(path)])

"Numbers words in the order in which they are first seen."
number!(vocabulary, word) = get!(vocabulary, word, length(vocabulary) + 1)

# Each model is a function that gives one loss for each word or tree node of some examples, which wrap around.

"A BiLSTM tagger written one sentence at a time."
function tagger(model, dir)
    word_ids, tag_ids = Dict{String,Int}(), Dict{String,Int}()
    corpus = map(read_sentences(joinpath(dir, "tags", "dev.txt"))) do tokens
        pairs = rsplit.(tokens, '|'; limit=2)
        [(word=number!(word_ids, word), tag=number!(tag_ids, tag)) for (word, tag) in pairs]
    end
    forward, backward = RNN(model, :vanilla_lstm, 128 => 50), RNN(model, :vanilla_lstm, 128 => 50)
    words = add_lookup_table!(model, length(word_ids) => 128)
    hidden, scores = add_parameter!(model, (32, 100)), add_parameter!(model, (length(tag_ids), 32))

    return function (graph, examples)
        H, O = parameter(graph, hidden), parameter(graph, scores)
        left_start, right_start, losses = start(forward, graph), start(backward, graph), Expression[]
        for example in examples
            sentence = corpus[mod1(example, end)]
            embedded = [lookup(graph, words, token.word) for token in sentence]
            left, right = transduce(left_start, embedded), right_start
            for i in reverse(eachindex(sentence))
                right = right(embedded[i])
                push!(losses, pickneglogsoftmax(O * tanh.(H * [left[i]; output(right)]), sentence[i].tag))
            end
        end
        return losses
    end
end

"A leaf has a word. Any other node has two children, which come before it."
mutable struct Branch
    label::Int
    word::Int
    children::Vector{Int}
end

function parse_tree(tokens, word_ids)
    tree, open = Branch[], Branch[]
    for token in tokens
        if startswith(token, '(')
            push!(open, Branch(parse(Int, token[2]) + 1, 0, Int[]))
            continue
        end
        open[end].word = number!(word_ids, rstrip(token, ')'))
        for _ in 1:count(')', token)
            push!(tree, pop!(open))
            isempty(open) || push!(open[end].children, length(tree))
        end
    end
    return tree
end

"A binary Tree-LSTM from primitive operations, with a sentiment loss at every node."
function tree(model, dir)
    word_ids = Dict{String,Int}()
    corpus = Vector{Branch}[parse_tree(line, word_ids) for line in read_sentences(joinpath(dir, "trees", "train.txt"))]
    add(count, size) = [add_parameter!(model, size) for _ in 1:count]
    groups = (add(3, (128, 128)), add(3, (128, 256)), add(2, (128, 128)), add(4, 128))
    scores, words = add_parameter!(model, (5, 128)), add_lookup_table!(model, length(word_ids) => 128)

    return function (graph, examples)
        leaf, inner, forget, b = map(group -> parameter.(graph, group), groups)
        O, losses = parameter(graph, scores), Expression[]
        h, c = Expression[], Expression[]
        for example in examples
            empty!(h), empty!(c)
            for (; label, word, children) in corpus[mod1(example, end)]
                W = isempty(children) ? leaf : inner
                x = isempty(children) ? lookup(graph, words, word) : [h[children[1]]; h[children[2]]]
                cell = σ.(muladd(W[1], x, b[1])) .* tanh.(muladd(W[3], x, b[3]))
                for (side, child) in enumerate(children)
                    cell += σ.(muladd(forget[side], h[child], b[4])) .* c[child]
                end
                push!(c, cell)
                push!(h, σ.(muladd(W[2], x, b[2])) .* tanh.(cell))
                push!(losses, pickneglogsoftmax(O * h[end], label))
            end
        end
        return losses
    end
end

is_table(param) = rows(param) > 0

"Gives the weights that the C++ program starts from."
function set_fixed_weights!(params)
    for (stream, param) in enumerate(params)
        scale = is_table(param) ? 0.1f0 : sqrt(3.0f0 / (size(param, 1) + size(param, 2)))
        values = map(0:length(param)-1) do i
            h = (i * 2654435761 + stream * 40503) % UInt32
            h = (h ⊻ (h >> 15)) * UInt32(2246822519)
            (((h ⊻ (h >> 13)) >> 8) / 8388608.0f0 - 1) * scale
        end
        set_values!(param, reshape(values, size(param)))
    end
end

function measure(build, model, train, batch, steps)
    params, trainer = sort(parameters(model); by=is_table), Trainer(model, :adam)
    set_fixed_weights!(params)
    first_loss, first_gradients, loss_sum, items, started = 0.0, Float64[], 0.0, 0, time_ns()
    for step in 0:WARM_UP+steps-1
        step == WARM_UP && ((loss_sum, items, started) = (0.0, 0, time_ns()))
        loss, count = Graph() do graph
            losses = build(graph, step * batch .+ (1:batch))
            total = sum(losses)
            number = Float64(total)
            train && backward!(total)
            number, length(losses)
        end
        if step == 0
            first_loss = loss / count
            train && (first_gradients = sqrt.(squared_gradient_norm.(params)))
        end
        train && update!(trainer)
        loss_sum, items = loss_sum + loss, items + count
    end
    seconds = (time_ns() - started) / 1e9
    println("""{"items_per_s": $(items / seconds), "seconds": $seconds, "first_loss": $first_loss, """,
        """"mean_loss": $(loss_sum / items), "first_gradients": [$(join(first_gradients, ", "))]}""")
end

function (@main)(args)
    workloads = Dict("tagger" => tagger, "tree" => tree)
    if length(args) != 5 || !haskey(workloads, args[2])
        println(stderr, "usage: workloads.jl DATA_DIR tagger|tree train|infer BATCH STEPS")
        return 2
    end
    model = Model()
    measure(workloads[args[2]](model, args[1]), model, args[3] == "train", parse(Int, args[4]), parse(Int, args[5]))
    return 0
end
