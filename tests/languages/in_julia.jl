# The model of compare.py, in Julia, which counts the words from 1.
using DyNet

function (@main)((stem, files...))
    sentence, model = [1, 4, 2, 5, 2, 3], Model()
    rnn, words = RNN(model, :vanilla_lstm, 3 => 4), add_lookup_table!(model, 5 => 3; name="words")
    W, b = add_parameter!(model, (5, 4); name="output"), add_parameter!(model, 5; name="bias")
    for file in files
        populate!(model, file)
        trainer = Trainer(model, :adam)
        for _ in 1:3
            Graph() do g
                hs = transduce(start(rnn, g), [lookup(g, words, word) for word in sentence[1:5]])
                scores = [muladd(parameter(g, W), h, parameter(g, b)) for h in hs]
                loss = sum([pickneglogsoftmax(scores[i], sentence[i+1]) for i in 1:5])
                print(Float64(loss), " ")
                backward!(loss)
            end
            update!(trainer)
        end
        println()
    end
    save(model, stem * ".txt")
    save(model, stem * ".safetensors"; format=:safetensors)
    return 0
end
