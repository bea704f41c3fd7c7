package main

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"

	"dynet-rs/dynet"
)

const (
	batchSize    = 8
	learningRate = 0.005
	// Training hides this share of the words, so that the tagger learns what to do with new ones.
	forgetRate = 0.15
)

type sentence struct{ words, tags []string }

// parseCorpus reads one sentence a line, as word|TAG with blanks between.
func parseCorpus(text string) (corpus []sentence, err error) {
	for number, line := range strings.Split(text, "\n") {
		var s sentence
		for _, token := range strings.Fields(line) {
			bar := strings.LastIndexByte(token, '|')
			if bar < 1 || bar == len(token)-1 {
				return nil, fmt.Errorf("line %d: %q is not word|TAG", number+1, token)
			}
			s.words, s.tags = append(s.words, token[:bar]), append(s.tags, token[bar+1:])
		}
		if s.words != nil {
			corpus = append(corpus, s)
		}
	}
	if corpus == nil {
		return nil, errors.New("there are no sentences")
	}
	return corpus, nil
}

func vocabularyOf(corpus []sentence) Vocabulary {
	v := Vocabulary{Words: map[string]int{}, Suffixes: map[string]int{}}
	add := func(ids map[string]int, key string) {
		if ids[key] == unknown {
			ids[key] = len(ids) + 1
		}
	}
	for _, s := range corpus {
		for i, word := range s.words {
			lower, suffix := features(word)
			add(v.Words, lower)
			add(v.Suffixes, suffix)
			if !slices.Contains(v.Tags, s.tags[i]) {
				v.Tags = append(v.Tags, s.tags[i])
			}
		}
	}
	return v
}

// Train makes a tagger, and reports each epoch's loss.
func Train(corpus []sentence, epochs int, report io.Writer) (*Tagger, error) {
	dynet.SetSeed(1)
	random := rand.New(rand.NewPCG(1, 1))
	t, err := newTagger(vocabularyOf(corpus))
	if err != nil {
		return nil, err
	}
	trainer, err := dynet.NewTrainer(t.model, dynet.Adam)
	if err != nil {
		return nil, err
	}
	defer trainer.Close()
	if err := trainer.SetLearningRate(learningRate); err != nil {
		return nil, err
	}
	corpus = slices.Clone(corpus)
	for epoch := 1; epoch <= epochs; epoch++ {
		random.Shuffle(len(corpus), func(i, j int) { corpus[i], corpus[j] = corpus[j], corpus[i] })
		var total float32
		for batch := range slices.Chunk(corpus, batchSize) {
			loss, err := t.addGradient(batch, random)
			if err == nil {
				_, err = trainer.Update()
			}
			if err != nil {
				return nil, err
			}
			total += loss
		}
		fmt.Fprintf(report, "epoch %d: loss %.3f a sentence\n", epoch, total/float32(len(corpus)))
	}
	return t, nil
}

func (t *Tagger) addGradient(batch []sentence, random *rand.Rand) (loss float32, err error) {
	g, err := dynet.NewGraph()
	if err != nil {
		return 0, err
	}
	defer g.Close()
	var losses []dynet.Expr
	score := t.scorer(g, func() bool { return random.Float32() < forgetRate })
	for _, s := range batch {
		for i, scores := range score(s.words) {
			losses = append(losses, scores.PickNegLogSoftmax(slices.Index(t.vocabulary.Tags, s.tags[i])))
		}
	}
	sum := dynet.Sum(losses...)
	if err := sum.Backward(); err != nil {
		return 0, err
	}
	return sum.Scalar()
}

// Accuracy is the share of words that get their own tag.
func (t *Tagger) Accuracy(corpus []sentence) (float64, error) {
	var right, all float64
	for _, s := range corpus {
		guesses, err := t.Tag([][]string{s.words})
		if err != nil {
			return 0, err
		}
		for i, guess := range guesses[0] {
			if all++; guess == s.tags[i] {
				right++
			}
		}
	}
	return right / all, nil
}
