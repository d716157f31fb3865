package runtime

import (
	"io"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/tool"
)

// AuditLog writes a line for each call. No call is made while its line could not be kept: after a
// failure, calls are refused until the line of one such refusal gets through.
type AuditLog struct {
	out     io.Writer
	failing atomic.Bool

	mu   sync.Mutex
	line []byte
	torn bool // the last write stopped in mid-line
}

// NewAuditLog returns a log on out. Catalogs that are given it as Options.Audit share its state, so
// that a failure is not forgotten when one replaces another.
func NewAuditLog(out io.Writer) *AuditLog {
	if shared, ok := out.(*AuditLog); ok {
		return shared
	}
	return &AuditLog{out: out}
}

// Failing reports whether the last line could not be written.
func (a *AuditLog) Failing() bool { return a.failing.Load() }

// Write adds a line of the caller's own.
func (a *AuditLog) Write(text []byte) (int, error) {
	n, err := a.write(func(line []byte) []byte { return append(line, text...) })
	return min(n, len(text)), err
}

func (a *AuditLog) write(appendLine func([]byte) []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.line = a.line[:0]
	if a.torn {
		a.line = append(a.line, '\n')
	}
	a.line = appendLine(a.line)
	n, err := a.out.Write(a.line)
	if n > 0 {
		a.torn = a.line[n-1] != '\n'
	}
	if wasFailing := a.failing.Swap(err != nil); err != nil && !wasFailing {
		slog.Error("the audit log cannot be written; calls are refused until it can", "cause", err)
	}
	return n, err
}

func (a *AuditLog) refusal() *tool.Error {
	if a.failing.Load() {
		return tool.Errorf(tool.AuditFailed, "the audit log cannot be written, so nothing was sent")
	}
	return nil
}

// record writes a call's line. If it cannot, a successful result becomes AUDIT_FAILED.
func (c *Catalog) record(name string, result *tool.Result, start time.Time) {
	a := c.audit
	if a.out == nil {
		return
	}
	digest := c.digest()
	_, err := a.write(func(line []byte) []byte {
		return appendAuditLine(line, name, c.ProfileName(), digest, result, start)
	})
	if err != nil && result.Error == nil {
		result.Error = tool.Errorf(tool.AuditFailed,
			"the call succeeded, so do not repeat it, but the audit log could not be written")
	}
}

func appendAuditLine(line []byte, name, profile, digest string, result *tool.Result, start time.Time) []byte {
	name, _ = tool.CutChars(name, 128)
	line = append(start.UTC().AppendFormat(append(line, `{"time":"`...), "2006-01-02T15:04:05.000Z"), '"')
	line = tool.AppendString(append(line, `,"tool":`...), name)
	line = tool.AppendString(append(line, `,"profile":`...), profile)
	line = tool.AppendString(append(line, `,"policy":`...), digest)
	line = tool.AppendString(append(line, `,"url":`...), loggedURL(result.URL))
	line = tool.AppendString(append(line, `,"final_url":`...), loggedURL(result.FinalURL))
	line = strconv.AppendInt(append(line, `,"status":`...), int64(result.Status), 10)
	line = append(line, `,"error":`...)
	if result.Error == nil {
		line = append(line, "null"...)
	} else {
		line = tool.AppendString(line, result.Error.Code)
	}
	line = strconv.AppendInt(append(line, `,"bytes":`...), int64(result.BytesRead), 10)
	milliseconds := float64(time.Since(start).Microseconds()) / 1000
	line = strconv.AppendFloat(append(line, `,"duration_ms":`...), milliseconds, 'f', -1, 64)
	return append(line, "}\n"...)
}

// loggedURL is a URL without its query. Of a text that is no http URL only the host is kept, as
// the rest may be a password or content.
func loggedURL(raw string) string {
	raw, _, _ = strings.Cut(raw, "?")
	if raw == "" {
		return ""
	}
	u, err := allow.Parse(raw)
	if err != nil {
		return "(" + allow.Subject(raw) + ")"
	}
	return u.String()
}
