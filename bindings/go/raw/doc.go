// Package raw is the whole C API of dynet-rs, with Go's types in the place of C's. Each function makes one cgo call
// and checks nothing, so C's rules apply: free each handle and error once, pass true counts, and end text with a NUL.
// Go memory that a struct's field points to must be pinned with a [runtime.Pinner].
//
// The functions that only add nodes tell cgo that they never call back, so that their arguments can stay on the
// stack. Do not free a graph with custom nodes written in Go while another goroutine is adding to it.
package raw
