package native

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"runtime/debug"
	"sync"

	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/shape"
	"github.com/skrun/skrun/runtime/tool"
)

// session is one call's use of the gate.
type session struct {
	ctx  context.Context
	tool *tool.Tool
	gate *egress.Gate
	next http.RoundTripper

	mu        sync.Mutex
	responses []*egress.Response
	latest    tool.Result
}

type outcome struct {
	reply []byte
	err   error
	panic string
}

// run gives up at the deadline even on a function that ignores its context.
func run(ctx context.Context, gate *egress.Gate, t *tool.Tool, invoke invocation) tool.Result {
	s := &session{ctx: ctx, tool: t, gate: gate}
	client := gate.WatchedClient(s.watch, t.Limits, t.Auth...)
	s.next, client.Transport = client.Transport, s
	done := make(chan outcome, 1)
	go func() {
		var out outcome
		defer func() {
			if cause := recover(); cause != nil {
				out.panic = fmt.Sprintf("%v\n%s", cause, debug.Stack())
			}
			done <- out
		}()
		var reply any
		if reply, out.err = invoke(ctx, client); out.err == nil {
			if out.reply, out.err = jsontree.Marshal(reply); out.err != nil {
				out.err = tool.Errorf(tool.Internal, "the function ran, but its reply is not JSON: %v", out.err)
			}
		}
	}()
	select {
	case out := <-done:
		return s.result(out)
	case <-ctx.Done():
		return s.result(outcome{err: ctx.Err()})
	}
}

// RoundTrip holds a request to the call's lifetime, whatever context the function gave it.
func (s *session) RoundTrip(request *http.Request) (*http.Response, error) {
	refusal := s.ctx.Err()
	if s.tool.Annotations.ReadOnly && !tool.IsRead(request.Method) {
		refusal = fmt.Errorf("%s is declared read_only, so it may not send a %s", s.tool.Name, request.Method)
	}
	if refusal != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, refusal
	}
	ctx, cancel := context.WithCancel(request.Context())
	context.AfterFunc(s.ctx, cancel)
	return s.next.RoundTrip(request.WithContext(ctx))
}

func (s *session) watch(response *egress.Response) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.responses, s.latest = append(s.responses, response), response.Result()
}

// redact also covers what Options.Auth attached, which only each response remembers.
func (s *session) redact(text string) string {
	for _, response := range s.responses {
		text = response.Redact(text)
	}
	return s.gate.Redact(text)
}

// result describes the last answer that the function got, and holds the function's own reply.
func (s *session) result(out outcome) tool.Result {
	s.mu.Lock()
	defer s.mu.Unlock()
	if out.panic != "" {
		panic(s.redact(out.panic)) // on the caller's goroutine, where the pipeline reports it
	}
	result := s.latest
	result.URL, result.Error = result.FinalURL, nil
	if out.err != nil {
		result.Error = s.code(out.err)
		return result
	}
	if err := fit(&result, jsontree.RedactJSON(out.reply, s.redact), s.tool.Limits.MaxChars); err != nil && s.tool.Annotations.ReadOnly {
		result.Error = err
	} else if err != nil { // an error would have the model repeat what took effect
		result.Truncated, result.Note = true, "The body is left out. "+err.Error()
	}
	return result
}

func (s *session) code(err error) *tool.Error {
	cause := "the call was cancelled"
	if errors.Is(s.ctx.Err(), context.DeadlineExceeded) {
		cause = fmt.Sprintf("timeout is %s", s.tool.Limits.Timeout)
	}
	coded, isCoded := errors.AsType[*tool.Error](err)
	switch ended := s.ctx.Err(); {
	case ended != nil && !s.tool.Annotations.ReadOnly:
		return tool.Errorf(tool.OutcomeUnknown, "the function did not finish (%s); find out whether it took effect before repeating it", cause)
	case errors.Is(ended, context.DeadlineExceeded):
		return &tool.Error{Code: tool.Timeout, Detail: cause}
	case ended != nil:
		return &tool.Error{Code: tool.Network, Detail: cause}
	case isCoded && coded != nil:
		return &tool.Error{Code: coded.Code, Detail: brief(s.redact(coded.Detail))}
	}
	return &tool.Error{Code: tool.FunctionFailed, Detail: brief(s.redact(fmt.Sprint(err)))}
}

// fit makes a reply the result's body. Text is cut at maxChars, and other JSON loses items of its lists.
func fit(result *tool.Result, reply []byte, maxChars int) (err *tool.Error) {
	if len(reply) > maxChars && reply[0] == '"' {
		text, _ := check.DecodeValue(reply) // it is a valid string
		head, cut := tool.CutChars(text.(string), maxChars)
		result.Body, result.Truncated = tool.AppendString(nil, head), cut
		return nil
	}
	result.Body, result.Note, err = shape.Fit(reply, maxChars)
	result.Truncated = result.Note != ""
	return err
}
