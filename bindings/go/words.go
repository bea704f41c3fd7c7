package dynet

import (
	"strconv"

	"dynet-rs/dynet/raw"
)

// dict numbers the words by their positions, and is frozen. The caller frees it, even if the call has failed.
func (c *call) dict(words []string) (dict *raw.Dict) {
	c.check(raw.DictNew(&dict))
	var id uint32
	for position := 0; position < len(words) && c.ok(); position++ {
		word := []byte(words[position])
		if c.check(raw.DictConvert(dict, listStart(word), listCount(word), &id)); c.ok() && int(id) != position {
			c.refuse(ErrInvalidArgument, "the word "+strconv.Quote(words[position])+" is repeated")
		}
	}
	c.check(raw.DictFreeze(dict))
	return dict
}

// LoadEmbeddings reads word2vec's or GloVe's text form into a lookup table whose row i is for words[i]. It gives how
// many of the words the file has. The other rows stay as they are.
func (param *Param) LoadEmbeddings(path string, words []string) (int, error) {
	call := call{name: "load_embeddings"}
	table, pathC, dict := param.hold(&call), call.text(path), call.dict(words)
	defer raw.DictFree(dict)
	var embeddings *raw.Embeddings
	if call.ok() {
		call.check(raw.EmbeddingsRead(pathC, dict, &embeddings))
	}
	defer raw.EmbeddingsFree(embeddings)
	if call.ok() {
		call.check(raw.EmbeddingsCopyTo(embeddings, table))
	}
	if err := call.end(); err != nil {
		return 0, err
	}
	return int(raw.EmbeddingsCount(embeddings)), nil
}

// A SoftmaxLayer gives each id a probability, through [Expr.SoftmaxLayerLoss] and its kin. Any number of goroutines
// may use it at once.
type SoftmaxLayer handle[*raw.SoftmaxLayer]

// AddSoftmaxLayer adds one softmax, with a bias, over this many classes.
func (model *Model) AddSoftmaxLayer(inputSize, classes int) (*SoftmaxLayer, error) {
	call := call{name: "add_softmax_layer"}
	modelC, inputSizeC, classesC := model.hold(&call), call.size("inputSize", inputSize), call.size("classes", classes)
	made, err := create(&call, raw.SoftmaxLayerFree, func(to **raw.SoftmaxLayer) *raw.Error {
		return raw.SoftmaxLayerStandard(modelC, inputSizeC, classesC, true, nil, to)
	})
	return (*SoftmaxLayer)(made), err
}

// AddFactoredSoftmaxLayer adds a softmax for each cluster in a cluster file. The id of words[i] is i, and words must
// hold every word in the file.
func (model *Model) AddFactoredSoftmaxLayer(
	inputSize int, path string, factoring Factoring, words []string,
) (*SoftmaxLayer, error) {
	call := call{name: "add_factored_softmax_layer"}
	modelC, inputSizeC, pathC := model.hold(&call), call.size("inputSize", inputSize), call.text(path)
	dict := call.dict(words)
	defer raw.DictFree(dict)
	var clusters *raw.Clusters
	if call.ok() {
		call.check(raw.ClustersRead(pathC, int32(factoring), &clusters))
	}
	defer raw.ClustersFree(clusters)
	ids := make([]uint32, raw.ClustersWordCount(clusters))
	if call.ok() {
		call.check(raw.ClustersIDs(clusters, dict, listStart(ids), listCount(ids)))
	}
	made, err := create(&call, raw.SoftmaxLayerFree, func(to **raw.SoftmaxLayer) *raw.Error {
		return raw.SoftmaxLayerFactored(modelC, inputSizeC, clusters, listStart(ids), listCount(ids), true, nil, to)
	})
	return (*SoftmaxLayer)(made), err
}

// Close frees the layer. The model keeps its parameters.
func (layer *SoftmaxLayer) Close() error { return (*handle[*raw.SoftmaxLayer])(layer).shut() }

func (layer *SoftmaxLayer) hold(call *call) *raw.SoftmaxLayer {
	return (*handle[*raw.SoftmaxLayer])(layer).holdFor(call, "softmax layer")
}

// Sample draws an id for the unbatched vector x, evaluating only the clusters on the way to it.
func (layer *SoftmaxLayer) Sample(x Expr) (int, error) {
	call := call{name: "sample"}
	var id uint32
	if graph, layerC := x.graph.hold(&call), layer.hold(&call); call.ok() {
		call.check(raw.SoftmaxLayerSample(graph, layerC, x.id, nil, &id))
	}
	return int(id), call.end()
}
