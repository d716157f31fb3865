package serve

import (
	"fmt"
	"io"
	"os"
	"sync"
)

// auditFile is where the audit lines of every generation go.
type auditFile struct {
	path string // empty if out was given

	mu   sync.Mutex
	out  io.Writer
	file *os.File
}

func openAudit(path string, otherwise io.Writer) (*auditFile, error) {
	if otherwise == nil {
		otherwise = io.Discard
	}
	a := &auditFile{path: path, out: otherwise}
	return a, a.reopen()
}

// reopen follows the path to a new file, once the old one has been rotated away.
func (a *auditFile) reopen() error {
	if a.path == "" {
		return nil
	}
	file, err := os.OpenFile(a.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("opening the audit log: %w", err)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.file != nil {
		a.file.Close()
	}
	a.out, a.file = file, file
	return nil
}

func (a *auditFile) Write(line []byte) (int, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.out.Write(line)
}

func (a *auditFile) Close() error {
	if a.file == nil {
		return nil
	}
	return a.file.Close()
}
