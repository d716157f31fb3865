package egress

import (
	"net/http"
	"net/http/httptrace"
)

// NoteSending makes the session keep track of whether it has sent anything. Call it before any request.
func (s *Session) NoteSending() { s.notesSending = true }

// MayHaveSent is false only if NoteSending was called, and no request has got as far as a connection since.
// A request for a token is another session's.
func (s *Session) MayHaveSent() bool { return !s.notesSending || s.connected.Load() }

func (s *Session) noteConnection(request *http.Request) *http.Request {
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { s.connected.Store(true) }}
	return request.WithContext(httptrace.WithClientTrace(request.Context(), trace))
}
