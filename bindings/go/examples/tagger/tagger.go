package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"dynet-rs/dynet"
)

const (
	wordSize   = 32
	suffixSize = 16
	hiddenSize = 32
	// The last letters of a word say much about a word that was never seen.
	suffixLength = 2
	// Stands for every word and suffix that was never seen.
	unknown = 0
)

// A Vocabulary numbers words and suffixes from 1, and lists the tags.
type Vocabulary struct {
	Words, Suffixes map[string]int
	Tags            []string
}

func features(word string) (lower, suffix string) {
	letters := []rune(strings.ToLower(word))
	return string(letters), string(letters[max(0, len(letters)-suffixLength):])
}

// A Tagger is a BiLSTM over words and their suffixes. Any number of goroutines may call Tag at once.
type Tagger struct {
	vocabulary                    Vocabulary
	model                         *dynet.Model
	words, suffixes, output, bias *dynet.Param
	forward, backward             *dynet.RNN
}

func newTagger(vocabulary Vocabulary) (*Tagger, error) {
	t, tags := &Tagger{vocabulary: vocabulary}, len(vocabulary.Tags)
	var errs [7]error
	t.model, errs[0] = dynet.NewModel()
	t.words, errs[1] = t.model.AddLookupTable("words", len(vocabulary.Words)+1, dynet.Dims(wordSize), dynet.Init{})
	t.suffixes, errs[2] = t.model.AddLookupTable("ends", len(vocabulary.Suffixes)+1, dynet.Dims(suffixSize), dynet.Init{})
	t.forward, errs[3] = t.model.AddRNN(dynet.VanillaLSTM, 1, wordSize+suffixSize, hiddenSize)
	t.backward, errs[4] = t.model.AddRNN(dynet.VanillaLSTM, 1, wordSize+suffixSize, hiddenSize)
	t.output, errs[5] = t.model.AddParam("output", dynet.Dims(tags, 2*hiddenSize), dynet.Init{})
	t.bias, errs[6] = t.model.AddParam("bias", dynet.Dims(tags), dynet.Constant(0))
	return t, errors.Join(errs[:]...)
}

// scorer gives a function from a sentence to each word's tag scores. A word that `forget` picks counts as unknown.
func (t *Tagger) scorer(g *dynet.Graph, forget func() bool) func(words []string) []dynet.Expr {
	forward, backward := t.forward.Start(g), t.backward.Start(g)
	output, bias := g.Parameter(t.output), g.Parameter(t.bias)
	return func(words []string) []dynet.Expr {
		inputs := make([]dynet.Expr, len(words))
		for i, word := range words {
			lower, suffix := features(word)
			id := t.vocabulary.Words[lower]
			if forget() {
				id = unknown
			}
			inputs[i] = dynet.Concatenate(0, g.Lookup(t.words, id), g.Lookup(t.suffixes, t.vocabulary.Suffixes[suffix]))
		}
		scores, right := forward.Transduce(inputs), backward
		for i, input := range slices.Backward(inputs) {
			right = right.Step(input)
			scores[i] = dynet.AffineTransform(bias, output, dynet.Concatenate(0, scores[i], right.Output()))
		}
		return scores
	}
}

// Tag gives the tag of each word. The sentences are batched together.
func (t *Tagger) Tag(sentences [][]string) ([][]string, error) {
	g, err := dynet.NewGraph()
	if err != nil {
		return nil, err
	}
	defer g.Close()
	var columns []dynet.Expr
	score := t.scorer(g, func() bool { return false })
	for _, words := range sentences {
		columns = append(columns, score(words)...)
	}
	var scores []float32
	if len(columns) > 0 {
		if scores, err = dynet.Concatenate(1, columns...).Value(); err != nil {
			return nil, err
		}
	}
	tags, names := make([][]string, len(sentences)), t.vocabulary.Tags
	for s, words := range sentences {
		for range words {
			own := scores[:len(names)]
			tags[s], scores = append(tags[s], names[max(0, slices.Index(own, slices.Max(own)))]), scores[len(names):]
		}
	}
	return tags, nil
}

// A saved tagger is one JSON file.
type saved struct {
	Vocabulary
	Weights []byte
}

// Save leaves the old file if it fails.
func (t *Tagger) Save(path string) error {
	weights, err := t.model.Bytes(dynet.FormatSafetensors)
	if err != nil {
		return err
	}
	data, err := json.Marshal(saved{t.vocabulary, weights})
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", data, 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// Load reads what Save wrote.
func Load(path string) (*Tagger, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file saved
	if err := json.Unmarshal(data, &file); err != nil || len(file.Tags) == 0 {
		return nil, fmt.Errorf("%s is not a saved tagger", path)
	}
	t, err := newTagger(file.Vocabulary)
	if err != nil {
		return nil, err
	}
	return t, t.model.PopulateFromBytes(file.Weights)
}
