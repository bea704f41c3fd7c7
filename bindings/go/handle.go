package dynet

import (
	"runtime"
	"sync/atomic"
)

// closed is the bit of guard.users that Close sets.
const closed = 1 << 30

// A guard counts the calls that are using a C object, so that closing never frees it under one of them.
type guard struct {
	users atomic.Int32
	// It runs once, and is nil in a zero value.
	free func()
}

func (g *guard) isOpen() bool { return g.users.Load()&closed == 0 }

// enter starts a use, unless the object is closed.
func (g *guard) enter() bool {
	for {
		users := g.users.Load()
		if users&closed != 0 || g.free == nil {
			return false
		}
		if g.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
}

// leave ends a use. Coming after the C call, it also keeps the object from the garbage collector until then.
func (g *guard) leave() {
	if g.users.Add(-1) == closed {
		g.free()
	}
}

func (g *guard) close() {
	if g.users.Or(closed) == 0 && g.free != nil {
		g.free()
	}
}

// A handle owns a C object.
type handle[T any] struct {
	guard
	object T
}

// newHandle takes the object, which Close or else the garbage collector frees.
func newHandle[T any](object T, free func(T)) *handle[T] {
	h := &handle[T]{object: object}
	cleanup := runtime.AddCleanup(h, free, object)
	h.free = func() {
		cleanup.Stop()
		runtime.KeepAlive(h)
		free(object)
	}
	return h
}

// holdFor gives the object, which stays alive until the call ends. If it cannot be used, the call fails.
func (h *handle[T]) holdFor(call *call, what string) (object T) {
	if h == nil || !h.enter() {
		call.refuse(ErrClosed, "the "+what+" is closed or nil")
		return object
	}
	call.held[call.holding] = &h.guard
	call.holding++
	return h.object
}

func (h *handle[T]) shut() error {
	if h != nil {
		h.close()
	}
	return nil
}
