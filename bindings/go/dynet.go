// Package dynet builds, trains and runs neural networks whose structure changes with each example.
//
// Write the model for one example on a [Graph]; the library batches, fuses and runs it. The weights live in a
// [Model], which graphs on any number of goroutines may share.
//
// # Errors
//
// A call that adds a node returns only an [Expr]. If it fails, the expression carries the error, and so does every
// expression built on it. Calls therefore chain, and [Expr.Value], [Expr.Backward] or [Expr.Err] reports the first
// failure. Every error is an [*Error], and [errors.Is] matches it with its [ErrorKind].
//
// # Closing
//
// Close frees a handle's memory, in any order and from any goroutine. The garbage collector closes what is forgotten,
// but it cannot see how large a graph is, so close graphs yourself. Using a closed or nil handle gives [ErrClosed].
//
// # Layout
//
// Values are float32, column-major, with the batch last. Indices and axes count from 0.
package dynet

import "dynet-rs/dynet/raw"

// SetSeed seeds the initial weights and the graphs made or cleared from now on, so that a run repeats.
func SetSeed(seed uint64) { raw.SetSeed(seed) }

// SetThreads sets how many threads share one evaluation or update. Results do not depend on it, and 0 restores
// the default.
func SetThreads(count int) error {
	call := call{name: "set_threads"}
	if threads := call.size("count", count); call.ok() {
		call.check(raw.SetThreads(threads))
	}
	return call.end()
}

// BuildInfo gives the library's version, instruction set and matrix products. It fails if the environment asks for
// something that the library or the processor lacks.
func BuildInfo() (string, error) {
	var text *byte
	err := takeError(raw.BuildInfo(&text))
	return goString(text), err
}
