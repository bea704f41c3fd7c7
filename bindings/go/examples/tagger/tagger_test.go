package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

func post(t *testing.T, server *httptest.Server, text string) (int, string) {
	response, err := server.Client().Post(server.URL, "text/plain", strings.NewReader(text))
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func TestATrainedTaggerIsSavedAndServesManyGoroutines(t *testing.T) {
	path := filepath.Join(t.TempDir(), "tagger.json")
	if err := train("", path, 20); err != nil {
		t.Fatal(err)
	}
	tagger, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(tagger)
	defer server.Close()

	// "walk" needs its context, and "jumped" and "softly" are not in the sample.
	answers := map[string]string{
		"They walk to the market .\n\nThe walk was long .": "They|PRON walk|VERB to|ADP the|DET market|NOUN .|PUNCT\n\n" +
			"The|DET walk|NOUN was|AUX long|ADJ .|PUNCT\n",
		"The cat jumped softly .": "The|DET cat|NOUN jumped|VERB softly|ADV .|PUNCT\n",
		"":                        "",
	}
	var clients sync.WaitGroup
	for range 16 {
		clients.Go(func() {
			for text, expected := range answers {
				if status, body := post(t, server, text); status != http.StatusOK || body != expected {
					t.Errorf("%q gave %d %q", text, status, body)
				}
			}
		})
	}
	clients.Wait()
	if status, _ := post(t, server, strings.Repeat("a ", maxRequest)); status != http.StatusBadRequest {
		t.Errorf("a request that is too long gave %d", status)
	}
}

func TestBadFilesAreErrors(t *testing.T) {
	for text, expected := range map[string]string{"a|X\nb|X c\n": `line 2: "c"`, "\n": "no sentences", "a|": "word|TAG"} {
		if _, err := parseCorpus(text); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("%q gave %v", text, err)
		}
	}
	path := filepath.Join(t.TempDir(), "tagger.json")
	for _, text := range []string{"", "{}", `{"Tags": ["X"]}`} {
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); err == nil {
			t.Errorf("%q was loaded", text)
		}
	}
}
