// Tagger trains a BiLSTM tagger, and serves it over HTTP on loopback.
//
//	tagger train [-data FILE] [-epochs 20] [-model tagger.json]
//	tagger serve [-model tagger.json] [-port 8080]
//	curl -d 'The old dog sleeps .' localhost:8080/tag
//
// The data has one sentence a line, as word|TAG with blanks between. The default is a small model-written sample.
package main

import (
	_ "embed"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

//go:embed sample.txt
var sample string

// maxRequest bounds the size of one request's graph.
const maxRequest = 64 << 10

// ServeHTTP answers each line of words with a line of word|TAG. Each request has its own goroutine and graph.
func (t *Tagger) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	var sentences [][]string
	for line := range strings.Lines(string(body)) {
		sentences = append(sentences, strings.Fields(line))
	}
	tags, err := t.Tag(sentences)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	for s, words := range sentences {
		for i := range words {
			words[i] += "|" + tags[s][i]
		}
		fmt.Fprintln(w, strings.Join(words, " "))
	}
}

func serve(modelPath string, port int) error {
	t, err := Load(modelPath)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return err
	}
	log.Printf("POST sentences to http://%s/tag", listener.Addr())
	routes := http.NewServeMux()
	routes.Handle("POST /tag", t)
	return (&http.Server{Handler: routes, ReadTimeout: 10 * time.Second}).Serve(listener)
}

// train holds back the last tenth of the data, to say how well the tagger does.
func train(dataPath, modelPath string, epochs int) error {
	text := sample
	if dataPath != "" {
		data, err := os.ReadFile(dataPath)
		if err != nil {
			return err
		}
		text = string(data)
	}
	corpus, err := parseCorpus(text)
	if err != nil {
		return fmt.Errorf("%s: %w", dataPath, err)
	}
	cut := len(corpus) - len(corpus)/10
	t, err := Train(corpus[:cut], epochs, os.Stdout)
	if err != nil {
		return err
	}
	if cut < len(corpus) {
		accuracy, err := t.Accuracy(corpus[cut:])
		if err != nil {
			return err
		}
		fmt.Printf("accuracy on %d held-out sentences: %.1f%%\n", len(corpus)-cut, 100*accuracy)
	}
	return t.Save(modelPath)
}

func main() {
	log.SetFlags(0)
	data := flag.String("data", "", "the tagged sentences to train on; by default, a small sample")
	model := flag.String("model", "tagger.json", "the saved tagger")
	epochs := flag.Int("epochs", 20, "passes over the data")
	port := flag.Int("port", 8080, "the port to serve on; 0 picks a free one")
	commands := map[string]func() error{
		"train": func() error { return train(*data, *model, *epochs) },
		"serve": func() error { return serve(*model, *port) },
	}
	if len(os.Args) < 2 || commands[os.Args[1]] == nil || flag.CommandLine.Parse(os.Args[2:]) != nil || flag.NArg() > 0 {
		log.Print("usage: tagger train|serve [flags]")
		flag.PrintDefaults()
		os.Exit(2)
	}
	if err := commands[os.Args[1]](); err != nil {
		log.Fatal(err)
	}
}
