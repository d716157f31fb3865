package dsl

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Files reads what a policy names, from the disk or an fs.FS, and remembers what it read. The zero
// value reads from the disk. It is safe for concurrent use.
type Files struct {
	fsys fs.FS

	mu      sync.Mutex
	read    map[string]bool
	secrets []string
	sources map[string]*hcl.File
}

// ReadText returns a file's text as UTF-8, decoded as its byte order mark says. A file of more than
// limit bytes is refused. The error does not repeat the path.
func (f *Files) ReadText(path Path, limit int64) ([]byte, error) {
	f.remember(string(path))
	return f.text(string(path), limit)
}

// ReadTextUnder is ReadText for a path that someone else chose: with its links followed, it must
// lie under one of the folders.
func (f *Files) ReadTextUnder(path Path, limit int64, folders ...string) ([]byte, error) {
	for _, folder := range folders {
		if LiesUnder(f.resolve(folder), f.resolve(string(path))) {
			return f.ReadText(path, limit)
		}
	}
	return nil, errors.New("it is outside the folders of the spec and the policy")
}

// LiesUnder reports whether a path is a folder or is inside it. It follows no links.
func LiesUnder(folder, path string) bool {
	folder, _ = filepath.Abs(folder) // with no working folder, Rel fails too
	path, _ = filepath.Abs(path)
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// resolve follows links as far as the path exists.
func (f *Files) resolve(path string) string {
	if f.fsys != nil {
		return path
	}
	path, _ = filepath.Abs(path)
	if followed, err := filepath.EvalSymlinks(path); err == nil {
		return followed
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(f.resolve(parent), filepath.Base(path))
	}
	return path
}

// Paths lists the files and folders that were read, or tried, so far. Secrets are not among them.
func (f *Files) Paths() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Sorted(maps.Keys(f.read))
}

// IsInput reports whether a path leads, under any name, to a file that was read, one that holds
// a secret, or one of some others.
func (f *Files) IsInput(path string, others ...string) bool {
	target, err := os.Stat(path)
	if err != nil {
		return false
	}
	inputs := f.Paths()
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.ContainsFunc(slices.Concat(inputs, f.secrets, others), func(input string) bool {
		info, err := os.Stat(input)
		return err == nil && os.SameFile(info, target)
	})
}

func (f *Files) rememberSecret(path Path) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.secrets = append(f.secrets, string(path))
}

func (f *Files) remember(path string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.read == nil {
		f.read = map[string]bool{}
	}
	f.read[path] = true
}

func (f *Files) open(path string) (file fs.File, err error) {
	if f.fsys != nil {
		file, err = f.fsys.Open(filepath.ToSlash(filepath.Clean(path)))
	} else {
		file, err = os.Open(path)
	}
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return file, err
}

func (f *Files) text(path string, limit int64) ([]byte, error) {
	file, err := f.open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("it is a folder")
	case info.Size() > limit:
		return nil, tooLarge(limit)
	}
	const largestRead = 128 << 10 // The decoder would read a large spec 4 KiB at a time.
	return readText(bufio.NewReaderSize(file, int(min(info.Size(), largestRead))), info.Size(), limit)
}

// ReadText reads all of r as UTF-8, decoded as its byte order mark says, up to limit bytes.
func ReadText(r io.Reader, limit int64) ([]byte, error) { return readText(r, 0, limit) }

func readText(r io.Reader, expected, limit int64) ([]byte, error) {
	text := bytes.NewBuffer(make([]byte, 0, expected+bytes.MinRead))
	n, err := text.ReadFrom(io.LimitReader(transform.NewReader(r, unicode.BOMOverride(transform.Nop)), limit+1))
	if n > limit {
		return nil, tooLarge(limit)
	}
	return text.Bytes(), err
}

func tooLarge(limit int64) error {
	return fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
}

// beside resolves a path that was written in the file holder.
func (f *Files) beside(holder, path string) (Path, error) {
	switch {
	case path == "":
		return "", errors.New("the path is empty")
	case filepath.IsAbs(path):
		return Path(filepath.Clean(path)), nil
	}
	return Path(filepath.Join(filepath.Dir(holder), path)), nil
}

// list returns the files of a folder that keep accepts by name, in order, or else path itself.
func (f *Files) list(path string, keep func(name string) bool) (paths []string, folder bool, err error) {
	f.remember(path)
	file, err := f.open(path)
	if err != nil {
		return nil, false, err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.IsDir() {
		return []string{path}, false, err
	}
	entries, err := file.(fs.ReadDirFile).ReadDir(-1)
	for _, entry := range entries {
		if !entry.IsDir() && entry.Name()[0] != '.' && keep(entry.Name()) {
			paths = append(paths, filepath.Join(path, entry.Name()))
		}
	}
	slices.Sort(paths)
	return paths, true, err
}
