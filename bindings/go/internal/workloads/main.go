// Workloads times the tagger and tree models of benches/workloads.cc, written in Go. It takes that program's
// arguments and prints the same line, so that benches/compare.py can set them side by side.
package main

import (
	"fmt"
	"log"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"dynet-rs/dynet"
	. "dynet-rs/dynet/internal/must"
)

const warmUp = 2

// A workload gives one loss for each word or tree node of count examples, wrapping around the corpus.
type workload func(g *dynet.Graph, first, count int, losses []dynet.Expr) []dynet.Expr

func readSentences(path string) (sentences [][]string) {
	for line := range strings.Lines(string(Must(os.ReadFile(path)))) {
		isBlank := func(r rune) bool { return strings.ContainsRune(" \t\r\n", r) }
		if words := strings.FieldsFunc(line, isBlank); len(words) > 0 {
			sentences = append(sentences, words)
		}
	}
	return sentences
}

// A vocabulary numbers words in the order in which they are first seen.
type vocabulary map[string]int

func (v vocabulary) convert(word string) int {
	if _, isKnown := v[word]; !isKnown {
		v[word] = len(v)
	}
	return v[word]
}

func isTable(param *dynet.Param) bool { return Must(param.Rows()) > 0 }

// inDyNetOrder lists the parameters and then the tables.
func inDyNetOrder(model *dynet.Model) []*dynet.Param {
	all := Must(model.Params())
	params := slices.DeleteFunc(slices.Clone(all), isTable)
	return append(params, slices.DeleteFunc(all, func(param *dynet.Param) bool { return !isTable(param) })...)
}

// setFixedWeights gives the weights that the C++ program starts from.
func setFixedWeights(params []*dynet.Param) {
	for stream, param := range params {
		shape, scale := Must(param.Shape()), float32(0.1)
		if rows := shape.Dims()[0]; !isTable(param) {
			scale = float32(math.Sqrt(3 / float64(rows+shape.Size()/rows)))
		}
		values := make([]float32, shape.Size())
		for i := range values {
			h := uint32(i)*2654435761 + uint32(stream+1)*40503
			h = (h ^ h>>15) * 2246822519
			values[i] = (float32((h^h>>13)>>8)/8388608 - 1) * scale
		}
		Check(param.SetValues(0, values))
	}
}

func main() {
	workloads := map[string]func(*dynet.Model, string) workload{"tagger": newTagger, "tree": newTree}
	if len(os.Args) != 6 || workloads[os.Args[2]] == nil {
		log.Fatal("usage: workloads DATA_DIR tagger|tree train|infer BATCH STEPS")
	}
	train, batch, steps := os.Args[3] == "train", Must(strconv.Atoi(os.Args[4])), Must(strconv.Atoi(os.Args[5]))
	model := Must(dynet.NewModel())
	build, params := workloads[os.Args[2]](model, os.Args[1]), inDyNetOrder(model)
	setFixedWeights(params)
	trainer := Must(dynet.NewTrainer(model, dynet.Adam))

	var firstLoss, lossSum, items float64
	var firstGradients []string
	var losses []dynet.Expr
	start := time.Now()
	for step := range warmUp + steps {
		if step == warmUp {
			start, lossSum, items = time.Now(), 0, 0
		}
		g := Must(dynet.NewGraph())
		losses = build(g, step*batch, batch, losses[:0])
		sum := dynet.Sum(losses...)
		loss := float64(Must(sum.Scalar()))
		if train {
			Check(sum.Backward())
			for i := 0; step == 0 && i < len(params); i++ {
				firstGradients = append(firstGradients, fmt.Sprint(math.Sqrt(Must(params[i].SquaredGradientNorm()))))
			}
		}
		Check(g.Close())
		if train {
			Must(trainer.Update())
		}
		if step == 0 {
			firstLoss = loss / float64(len(losses))
		}
		lossSum, items = lossSum+loss, items+float64(len(losses))
	}
	seconds := time.Since(start).Seconds()
	fmt.Printf(`{"items_per_s": %.1f, "seconds": %.3f, "first_loss": %.6f, "mean_loss": %.6f, `,
		items/seconds, seconds, firstLoss, lossSum/items)
	fmt.Printf("\"first_gradients\": [%s]}\n", strings.Join(firstGradients, ", "))
}
