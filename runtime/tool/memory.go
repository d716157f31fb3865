package tool

import (
	"context"
	"io"
)

// Memory keeps one call within a bound that it shares with others.
type Memory interface {
	// ReadReply reads a body of the given length, or -1 if that is not known, up to limit bytes. It
	// waits for room to read it, and then for the room that cost says the call needs to work on it.
	// That room replaces any that an earlier reply took. If there is none in time, the error is an *Error.
	ReadReply(ctx context.Context, body io.Reader, length, limit int64, cost func([]byte) int64) ([]byte, error)
}
