package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"io"
)

// events reads a stream of server-sent events. It keeps none of it, so that the call's bound on memory decides
// how much of an event is held.
type events struct {
	source *bufio.Reader
	// inData is set within the value of a data line, and hasData once the event has had such a line.
	inData, hasData bool
	// afterCR is set if a line has just ended in a carriage return, which a line feed may follow.
	afterCR bool
	// ended is set once the stream has no more bytes.
	ended bool
}

func newEvents(stream io.Reader) *events { return &events{source: bufio.NewReader(stream)} }

// Read gives the data of one event, and then io.EOF. The next Read starts on the next event.
func (e *events) Read(into []byte) (int, error) {
	for !e.inData {
		isEnd, err := e.startLine()
		if err != nil {
			return 0, e.stopped(err)
		}
		if isEnd {
			return 0, io.EOF
		}
	}
	if _, err := e.source.Peek(1); err != nil {
		return 0, e.stopped(err)
	}
	ready, _ := e.source.Peek(min(len(into), e.source.Buffered())) // it has that much
	n := copy(into, ready)
	if end := bytes.IndexAny(ready, "\r\n"); end >= 0 {
		n, into[end] = end+1, '\n'
		e.inData, e.afterCR = false, ready[end] == '\r'
	}
	_, _ = e.source.Discard(n)
	return n, nil
}

func (e *events) stopped(err error) error {
	e.ended = errors.Is(err, io.EOF)
	return err
}

// startLine reads a line up to its data, or all of any other line. It reports whether the line ends an event.
func (e *events) startLine() (isEnd bool, _ error) {
	const field, byteOrderMark = "data:", "\xEF\xBB\xBF"
	var start []byte
	for {
		c, err := e.source.ReadByte()
		if err != nil {
			return false, err
		}
		wasAfterCR := e.afterCR
		e.afterCR = c == '\r'
		switch {
		case c == '\n' && wasAfterCR:
		case c == '\n' || c == '\r':
			isEnd = len(start) == 0 && e.hasData
			e.hasData = e.hasData && !isEnd
			return isEnd, nil
		case len(start) <= len(field):
			start = append(start, c)
		}
		switch string(start) {
		case field:
			e.inData, e.hasData = true, true
			return false, nil
		case byteOrderMark:
			start = start[:0]
		}
	}
}
