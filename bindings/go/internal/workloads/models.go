package main

import (
	"strings"

	"dynet-rs/dynet"
	. "dynet-rs/dynet/internal/must"
)

func addParams(model *dynet.Model, count int, dims ...int) (params []*dynet.Param) {
	for range count {
		params = append(params, Must(model.AddParam("", dynet.Dims(dims...), dynet.Init{})))
	}
	return params
}

func load(g *dynet.Graph, params []*dynet.Param) []dynet.Expr {
	loaded := make([]dynet.Expr, len(params))
	for i, param := range params {
		loaded[i] = g.Parameter(param)
	}
	return loaded
}

// newTagger is a BiLSTM tagger written one sentence at a time.
func newTagger(model *dynet.Model, dir string) workload {
	type token struct{ word, tag int }
	var corpus [][]token
	wordIDs, tagIDs := vocabulary{}, vocabulary{}
	for _, texts := range readSentences(dir + "/tags/dev.txt") {
		sentence := make([]token, len(texts))
		for i, text := range texts {
			bar := strings.LastIndexByte(text, '|')
			sentence[i] = token{wordIDs.convert(text[:bar]), tagIDs.convert(text[bar+1:])}
		}
		corpus = append(corpus, sentence)
	}
	forward := Must(model.AddRNN(dynet.VanillaLSTM, 1, 128, 50))
	backward := Must(model.AddRNN(dynet.VanillaLSTM, 1, 128, 50))
	words := Must(model.AddLookupTable("", len(wordIDs), dynet.Dims(128), dynet.Init{}))
	hidden, output := addParams(model, 1, 32, 100)[0], addParams(model, 1, len(tagIDs), 32)[0]

	var embedded []dynet.Expr
	return func(g *dynet.Graph, first, count int, losses []dynet.Expr) []dynet.Expr {
		h, o := g.Parameter(hidden), g.Parameter(output)
		leftStart, rightStart := forward.Start(g), backward.Start(g)
		for s := first; s < first+count; s++ {
			sentence := corpus[s%len(corpus)]
			embedded = embedded[:0]
			for _, token := range sentence {
				embedded = append(embedded, g.Lookup(words, token.word))
			}
			left, right := leftStart.Transduce(embedded), rightStart
			for i := len(sentence) - 1; i >= 0; i-- {
				right = right.Step(embedded[i])
				both := dynet.Concatenate(0, left[i], right.Output())
				losses = append(losses, o.MatMul(h.MatMul(both).Tanh()).PickNegLogSoftmax(sentence[i].tag))
			}
		}
		return losses
	}
}

// A branch is a leaf with a word, or has two children, which come before it.
type branch struct {
	label, word int
	children    []int
}

func parseTree(tokens []string, wordIDs vocabulary) (tree []branch) {
	var open []branch
	for _, token := range tokens {
		if token[0] == '(' {
			open = append(open, branch{label: int(token[1] - '0')})
			continue
		}
		word, _, _ := strings.Cut(token, ")")
		open[len(open)-1].word = wordIDs.convert(word)
		for range len(token) - len(word) {
			tree, open = append(tree, open[len(open)-1]), open[:len(open)-1]
			if len(open) > 0 {
				parent := &open[len(open)-1]
				parent.children = append(parent.children, len(tree)-1)
			}
		}
	}
	return tree
}

// newTree is a binary Tree-LSTM from primitive operations, with a sentiment loss at every node.
func newTree(model *dynet.Model, dir string) workload {
	var corpus [][]branch
	wordIDs := vocabulary{}
	for _, tokens := range readSentences(dir + "/trees/train.txt") {
		corpus = append(corpus, parseTree(tokens, wordIDs))
	}
	leaf, inner, forget := addParams(model, 3, 128, 128), addParams(model, 3, 128, 256), addParams(model, 2, 128, 128)
	bias, output := addParams(model, 4, 128), addParams(model, 1, 5, 128)[0]
	words := Must(model.AddLookupTable("", len(wordIDs), dynet.Dims(128), dynet.Init{}))

	var h, c []dynet.Expr
	return func(g *dynet.Graph, first, count int, losses []dynet.Expr) []dynet.Expr {
		wl, wi, wf, b, out := load(g, leaf), load(g, inner), load(g, forget), load(g, bias), g.Parameter(output)
		for s := first; s < first+count; s++ {
			h, c = h[:0], c[:0]
			for _, node := range corpus[s%len(corpus)] {
				var x dynet.Expr
				w := wl
				if node.children == nil {
					x = g.Lookup(words, node.word)
				} else {
					w, x = wi, dynet.Concatenate(0, h[node.children[0]], h[node.children[1]])
				}
				cell := dynet.AffineTransform(b[0], w[0], x).Logistic().CMult(dynet.AffineTransform(b[2], w[2], x).Tanh())
				for side, child := range node.children {
					cell = cell.Add(dynet.AffineTransform(b[3], wf[side], h[child]).Logistic().CMult(c[child]))
				}
				state := dynet.AffineTransform(b[1], w[1], x).Logistic().CMult(cell.Tanh())
				h, c = append(h, state), append(c, cell)
				losses = append(losses, out.MatMul(state).PickNegLogSoftmax(node.label))
			}
		}
		return losses
	}
}
