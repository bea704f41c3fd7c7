# What goes by a list of words: pretrained embeddings and softmax layers.

const Words = AbstractVector{<:AbstractString}

"Gives `use` a frozen dictionary that numbers the words by their positions."
with_dict(use, words::Words) = closing(create(Raw.dy_dict, Raw.dy_dict_new)) do dict
    for (position, word) in enumerate(words)
        id = fetch_output(UInt32, Raw.dy_dict_convert, dict, String(word), ncodeunits(String(word)))
        id + 1 == position || throw(ArgumentError("the word $(repr(word)) is repeated"))
    end
    attempt(Raw.dy_dict_freeze, dict)
    use(dict)
end

"""
    load_embeddings!(table, path, words)

Reads word2vec's or GloVe's text form into a lookup table whose row `i` is for `words[i]`, and gives how many of the
words the file has. The other rows stay as they are.
"""
load_embeddings!(table::Parameter, path::AbstractString, words::Words) = with_dict(words) do dict
    closing(create(Raw.dy_embeddings, Raw.dy_embeddings_read, to_text(path), dict)) do embeddings
        attempt(Raw.dy_embeddings_copy_to, embeddings, table)
        Int(Raw.dy_embeddings_count(embeddings))
    end
end

function SoftmaxLayer(model::Model, (input_size, classes)::Pair{<:Integer,<:Integer})
    sizes = (to_integer(Csize_t, :input_size, input_size), to_integer(Csize_t, :classes, classes))
    return SoftmaxLayer(create(Raw.dy_softmax_layer, Raw.dy_softmax_layer_standard, model, sizes..., true, C_NULL))
end

function SoftmaxLayer(model::Model, (input_size, words)::Pair{<:Integer,<:Words}, path::AbstractString;
        factoring::Symbol=:classes)
    kind = to_choice(Raw.dy_factorings, factoring)
    closing(create(Raw.dy_clusters, Raw.dy_clusters_read, to_text(path), kind)) do clusters
        ids = Vector{UInt32}(undef, Raw.dy_clusters_word_count(clusters))
        with_dict(dict -> attempt(Raw.dy_clusters_ids, clusters, dict, counted(ids)...), words)
        arguments = (model, to_integer(Csize_t, :input_size, input_size), clusters, counted(ids)..., true, C_NULL)
        SoftmaxLayer(create(Raw.dy_softmax_layer, Raw.dy_softmax_layer_factored, arguments...))
    end
end

"Draws an id for the unbatched vector `x`, evaluating only the clusters on the way to it."
sample(layer::SoftmaxLayer, x::Expression) =
    fetch_output(UInt32, Raw.dy_softmax_layer_sample, x.graph, layer, x.id, C_NULL) + 1
