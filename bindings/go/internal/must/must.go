// Package must turns errors into panics, for tests and benchmarks.
package must

// Check panics with any error.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Must gives the value, or panics with the error.
func Must[T any](value T, err error) T {
	Check(err)
	return value
}
