package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"strings"

	"github.com/skrun/skrun/runtime/tool"
)

// failure codes an error from sending a request.
func (x *exchange) failure(ctx context.Context, err error) *tool.Error {
	coded := x.code(ctx, err)
	if x.connected.Load() {
		return OutcomeUnknown(coded)
	}
	return coded
}

// OutcomeUnknown is the error of a write that was sent, and whose answer did not come for some reason.
func OutcomeUnknown(reason *tool.Error) *tool.Error {
	return tool.Errorf(tool.OutcomeUnknown,
		"the request was sent, but no answer came (%s); find out whether it took effect before repeating it",
		reason.Detail)
}

// Ended is the error of a call whose context has ended between its requests.
func (s *Session) Ended(ctx context.Context) *tool.Error {
	return (&exchange{session: s, limits: s.use.Limits}).code(ctx, ctx.Err())
}

func (x *exchange) code(ctx context.Context, err error) *tool.Error {
	if coded, ok := errors.AsType[*tool.Error](err); ok {
		return coded
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return tool.Errorf(tool.Timeout, "timeout is %s", x.limits.Timeout)
	case ctx.Err() != nil:
		return tool.Errorf(tool.Network, "the call was cancelled")
	case errors.Is(err, context.Canceled): // by the gate, to stop a replay
		return tool.Errorf(tool.Network, "the server dropped the request")
	case os.IsTimeout(err):
		return &tool.Error{Code: tool.Timeout, Detail: cause(err)}
	}
	const maxCause = 300 // a parse error quotes what the server sent
	detail, _ := tool.CutChars(x.session.Redact(cause(err)), maxCause)
	return &tool.Error{Code: tool.Network, Detail: detail}
}

// cause words a network error without the addresses in it, which would tell a model about the
// network around the daemon.
func cause(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return "lookup " + lookup.Name + ": no such host"
		}
		return "lookup " + lookup.Name + ": the name server failed"
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return operation.Op + ": " + strings.TrimPrefix(cause(operation.Err), operation.Op+": ")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return "the connection closed before the answer was complete"
	}
	return err.Error()
}
