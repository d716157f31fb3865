package runtime

import (
	"fmt"
	"os"
	"sync/atomic"
	"time"
)

// auditFile is a sink that others can delete, or leave in mid-line. One goroutine at a time writes to
// it, while any may reopen or close it.
type auditFile struct {
	// path is empty for a file that the program opened, and still owns.
	path string
	file atomic.Pointer[os.File]

	// prepared is the file that the next line goes to, and end its size after the last line.
	prepared *os.File
	end      int64
}

func borrowAuditFile(file *os.File) *auditFile {
	borrowed := new(auditFile)
	borrowed.file.Store(file)
	return borrowed
}

func (f *auditFile) reopen() error {
	if f.path == "" || f.isOpenPipe() {
		return nil
	}
	file, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return fmt.Errorf("opening the audit log: %w", err)
	}
	if old := f.file.Swap(file); old != nil {
		// A line may be on its way to the old file. One that takes longer than this has failed anyway.
		time.AfterFunc(auditPatience, func() { old.Close() })
	}
	return nil
}

// isOpenPipe reports whether the path names a pipe that is open already. Opening it again would gain
// nothing, and would block for as long as it has no reader.
func (f *auditFile) isOpenPipe() bool {
	named, err := os.Stat(f.path)
	if err != nil || named.Mode()&os.ModeNamedPipe == 0 {
		return false
	}
	open, err := f.file.Load().Stat()
	return err == nil && os.SameFile(open, named)
}

// prepare makes a deleted file anew, and reports whether the file ends in mid-line. It is told whether
// this log's own last write did, which is all that can be known of a pipe.
func (f *auditFile) prepare(torn bool) (bool, error) {
	file := f.file.Load()
	info, err := file.Stat()
	if err == nil && f.path != "" && info.Mode().IsRegular() && isDeleted(info) {
		if err := f.reopen(); err != nil {
			return torn, err
		}
		file = f.file.Load()
		info, err = file.Stat()
	}
	if err != nil {
		return torn, err
	}
	if info.Mode().IsRegular() && (file != f.prepared || info.Size() != f.end) {
		torn = endsInMidLine(file.Name(), info, torn)
	}
	f.prepared, f.end = file, info.Size()
	return torn, nil
}

// endsInMidLine looks at a file's last byte. If the file cannot be read, it answers with the guess.
func endsInMidLine(path string, info os.FileInfo, guess bool) bool {
	if info.Size() == 0 {
		return false
	}
	if named, err := os.Stat(path); err != nil || !os.SameFile(info, named) {
		return guess
	}
	file, err := os.Open(path)
	if err != nil {
		return guess
	}
	defer file.Close()
	var last [1]byte
	if _, err := file.ReadAt(last[:], info.Size()-1); err != nil {
		return guess
	}
	return last[0] != '\n'
}

// Write appends to the file that prepare looked at.
func (f *auditFile) Write(line []byte) (int, error) {
	n, err := f.prepared.Write(line)
	f.end += int64(n)
	return n, err
}

func (f *auditFile) close() error {
	if f.path == "" {
		return nil
	}
	return f.file.Load().Close()
}
