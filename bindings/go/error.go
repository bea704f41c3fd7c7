package dynet

import (
	"fmt"
	"unsafe"

	"dynet-rs/dynet/raw"
)

// ErrClosed is the kind of error that a closed or nil handle gives.
const ErrClosed ErrorKind = -1

// Error makes a kind usable as the target of [errors.Is].
func (kind ErrorKind) Error() string { return fmt.Sprintf("dynet: error of kind %d", int32(kind)) }

// An Error is a call that failed. Its message names the operation, the shapes and the cause.
type Error struct {
	Kind    ErrorKind
	Message string
}

func (e *Error) Error() string { return "dynet: " + e.Message }

// Unwrap gives the kind.
func (e *Error) Unwrap() error { return e.Kind }

// takeError copies and frees the library's error.
func takeError(from *raw.Error) error {
	if from == nil {
		return nil
	}
	defer raw.ErrorFree(from)
	return &Error{ErrorKind(raw.ErrorKind(from)), goString(raw.ErrorMessage(from))}
}

// goString copies text that ends with a NUL.
func goString(text *byte) string {
	length := 0
	for text != nil && *(*byte)(unsafe.Add(unsafe.Pointer(text), length)) != 0 {
		length++
	}
	return string(unsafe.Slice(text, length))
}
