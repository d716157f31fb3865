package serve

import (
	"bytes"
	"mime"
	"net/http"
	"strconv"
	"strings"
)

// accepted reports which of MCP's two forms of reply a request's Accept header allows.
func accepted(header http.Header) (json, events bool) {
	for item := range strings.SplitSeq(strings.Join(header["Accept"], ","), ",") {
		mediaType, parameters, _ := mime.ParseMediaType(item) // What cannot be read names neither.
		if weight, err := strconv.ParseFloat(parameters["q"], 64); err == nil && weight == 0 {
			continue
		}
		json = json || mediaType == "application/json" || mediaType == "application/*" || mediaType == "*/*"
		events = events || mediaType == "text/event-stream" || mediaType == "text/*" || mediaType == "*/*"
	}
	return json, events
}

// convertingWriter serves a client that accepts only one form of reply, where the SDK demands both and
// chooses by itself. It holds back a reply of the other form, until finish sends it converted.
type convertingWriter struct {
	http.ResponseWriter
	wantsEvents bool
	isBatch     bool

	status int
	held   bytes.Buffer
}

func (w *convertingWriter) converts() bool {
	unwanted := eventStream[0]
	if w.wantsEvents {
		unwanted = jsonType[0]
	}
	return (w.status == 0 || w.status == http.StatusOK) && first(w.Header(), "Content-Type") == unwanted
}

func (w *convertingWriter) WriteHeader(status int) {
	w.status = status
	if !w.converts() {
		w.ResponseWriter.WriteHeader(status)
	}
}

func (w *convertingWriter) Write(text []byte) (int, error) {
	if w.converts() {
		return w.held.Write(text)
	}
	return w.ResponseWriter.Write(text)
}

func (w *convertingWriter) Flush() {
	if !w.converts() {
		_ = http.NewResponseController(w.ResponseWriter).Flush() // The next write reports a broken connection.
	}
}

func (w *convertingWriter) finish() {
	if !w.converts() {
		return
	}
	if w.wantsEvents {
		event := bytes.Join([][]byte{[]byte(eventStart), bytes.TrimSpace(w.held.Bytes()), []byte(eventEnd)}, nil)
		send(w.ResponseWriter, http.StatusOK, eventStream, event)
		return
	}
	// Such a client is asked no question, so each event is a reply.
	var replies [][]byte
	for line := range bytes.Lines(w.held.Bytes()) {
		if reply, isData := bytes.CutPrefix(line, []byte("data: ")); isData {
			replies = append(replies, reply)
		}
	}
	text := bytes.Join(replies, nil)
	if w.isBatch {
		text = joinBatch(replies)
	}
	send(w.ResponseWriter, http.StatusOK, jsonType, text)
}
