package runtime

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// auditPatience is how long a sink has to take a line.
	auditPatience = 2 * time.Second
	// maxAuditBacklog bounds the bytes of refusals' lines that wait for a failing sink to recover.
	maxAuditBacklog = 1 << 20
)

var (
	errAuditStalled = fmt.Errorf("it did not take a line within %s", auditPatience)
	errAuditBacklog = errors.New("too many lines wait for it")
)

// AuditLog hands lines to a sink, in order and each in one Write. A sink that gives an error, or takes
// too long over a line, is failing until it takes another. Meanwhile calls are refused, and the last
// lines of calls wait in memory.
type AuditLog struct {
	out     io.Writer
	failing atomic.Bool
	// torn is set if the sink's last write stopped in mid-line. Only the writing goroutine uses it.
	torn bool

	mu      sync.Mutex
	queue   []*auditLine // the first is being written, if writing is set
	backlog int          // the bytes in queue
	writing bool
	stalled bool // a line has waited too long, and the sink has not answered since
	dropped int  // the lines that the backlog had no room for
}

// lineFate says what becomes of a line that the sink does not take in time.
type lineFate int

const (
	// withdraw is for a line that announces what will then not happen.
	withdraw lineFate = iota
	// keepIfRoom is for a line of which a failing log causes any number.
	keepIfRoom
	// keep is for the last line of a call that had been let through.
	keep
)

type auditLine struct {
	text    []byte
	fate    lineFate
	outcome chan error // gets the first outcome only
}

func (l *auditLine) report(err error) {
	select {
	case l.outcome <- err:
	default:
	}
}

// NewAuditLog returns a log on out. Catalogs that are given it as Options.Audit share its state, so
// that a failure is not forgotten when one replaces another.
func NewAuditLog(out io.Writer) *AuditLog {
	switch out := out.(type) {
	case *AuditLog:
		return out
	case *os.File:
		return &AuditLog{out: borrowAuditFile(out)}
	}
	return &AuditLog{out: out}
}

// OpenAuditLog returns a log that appends to a file, which it makes anew if it is deleted.
func OpenAuditLog(path string) (*AuditLog, error) {
	file := &auditFile{path: path}
	if err := file.reopen(); err != nil {
		return nil, err
	}
	return &AuditLog{out: file}, nil
}

// Reopen follows the path of OpenAuditLog to a new file, once the old one has been renamed.
func (a *AuditLog) Reopen() error {
	if file, ok := a.out.(*auditFile); ok {
		return file.reopen()
	}
	return nil
}

// Close offers the sink the lines that still wait, and closes the file of OpenAuditLog.
func (a *AuditLog) Close() error {
	var err error
	if a.Failing() {
		err = a.write(nil, withdraw)
	}
	if file, ok := a.out.(*auditFile); ok {
		err = errors.Join(err, file.close())
	}
	return err
}

// Failing reports whether the last line could not be written.
func (a *AuditLog) Failing() bool { return a.failing.Load() }

// Write adds a line of the caller's own.
func (a *AuditLog) Write(text []byte) (int, error) {
	if err := a.write(slices.Clone(text), withdraw); err != nil {
		return 0, err
	}
	return len(text), nil
}

// write returns once the sink has taken the text, or has failed to. A Write cannot be interrupted, so
// another goroutine makes it.
func (a *AuditLog) write(text []byte, fate lineFate) error {
	line := &auditLine{text: text, fate: fate, outcome: make(chan error, 1)}
	a.enqueue(line)
	timer := time.NewTimer(auditPatience)
	defer timer.Stop()
	select {
	case err := <-line.outcome:
		return err
	case <-timer.C:
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(line.outcome) == 0 {
		a.stalled = true
		a.fail(errAuditStalled)
	}
	return <-line.outcome
}

func (a *AuditLog) enqueue(line *auditLine) {
	a.mu.Lock()
	defer a.mu.Unlock()
	switch {
	case a.stalled && line.fate == withdraw:
	case line.fate == keepIfRoom && a.backlog > maxAuditBacklog:
		a.dropped++
		line.report(errAuditBacklog)
	default:
		a.queue = append(a.queue, line)
		a.backlog += len(line.text)
	}
	if a.stalled {
		line.report(errAuditStalled)
	}
	if !a.writing {
		a.writing = true
		go a.writeQueue()
	}
}

// writeQueue runs until the queue is empty or the sink gives an error. The next line starts it again.
func (a *AuditLog) writeQueue() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for len(a.queue) > 0 {
		line := a.queue[0]
		a.mu.Unlock()
		err := a.writeLine(line.text)
		a.mu.Lock()
		a.stalled = false
		if err != nil {
			a.writing = false
			a.fail(err)
			return
		}
		a.queue[0], a.queue = nil, a.queue[1:]
		a.backlog -= len(line.text)
		if a.failing.Swap(false) {
			go slog.Info("the audit log takes lines again", "lines_of_refusals_lost", a.dropped)
			a.dropped = 0
		}
		line.report(nil)
	}
	a.writing = false
}

// fail tells everyone who waits, and withdraws the lines that should no longer be written.
func (a *AuditLog) fail(cause error) {
	if !a.failing.Swap(true) { // The operator's log may be the same stalled sink, so nobody waits for it.
		go slog.Error("the audit log cannot be written; calls are refused until it can", "cause", cause)
	}
	kept := a.queue[:0]
	for i, line := range a.queue {
		line.report(cause)
		if line.fate != withdraw || i == 0 && a.writing {
			kept = append(kept, line)
		} else {
			a.backlog -= len(line.text)
		}
	}
	a.queue = kept
}

func (a *AuditLog) writeLine(text []byte) (err error) {
	if len(text) == 0 {
		return nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its writer panicked: %v", cause)
		}
	}()
	if file, ok := a.out.(*auditFile); ok {
		if a.torn, err = file.prepare(a.torn); err != nil {
			return err
		}
	}
	if a.torn {
		text = append([]byte{'\n'}, text...)
	}
	n, err := a.out.Write(text)
	if n > 0 {
		a.torn = text[n-1] != '\n'
	}
	switch {
	case n == len(text)-1 && a.torn: // Only the line's end is missing, which the next line brings.
		return nil
	case n < len(text) && err == nil:
		return io.ErrShortWrite
	}
	return err
}
