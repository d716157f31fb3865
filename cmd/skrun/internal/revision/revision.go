// Package revision reads the files of one git commit, as if it were checked out.
package revision

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/skrun/skrun/dsl"
)

// maxFileBytes is more than any file of a policy may have, so a file that is cut here is refused for its size.
const maxFileBytes = 256 << 20

// FS is the disk as it would be with one commit checked out. It takes the paths that the disk
// does, and is for dsl.Options.FS. A file outside the repository is read from the disk.
type FS struct {
	root, commit string
	fromDisk     []string

	mu       sync.Mutex
	objects  *exec.Cmd // git cat-file, which answers one line at a time
	requests io.WriteCloser
	answers  *bufio.Reader
}

// Open opens a commit of the repository that holds path. Each of fromDisk, such as a file of
// variables that is never committed, is read from the disk if the commit lacks it. Close the result.
func Open(path, ref string, fromDisk ...string) (*FS, error) {
	folder := physical(path)
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		folder = filepath.Dir(folder)
	}
	root, err := git(folder, "rev-parse", "--show-toplevel")
	if err != nil {
		return nil, fmt.Errorf("%s is not in a git checkout: %w", path, err)
	}
	var commit string
	if !strings.HasPrefix(ref, "-") {
		commit, _ = git(root, "rev-parse", "--verify", "--quiet", "--end-of-options", ref+"^{commit}")
	}
	if commit == "" || strings.HasPrefix(commit, "^") {
		return nil, fmt.Errorf("git has no commit %q; in a shallow clone, fetch it first", ref)
	}
	r := &FS{root: physical(root), commit: commit, fromDisk: fromDisk}
	r.objects = exec.Command("git", "-C", root, "cat-file", "--batch", "--follow-symlinks")
	if r.requests, err = r.objects.StdinPipe(); err != nil {
		return nil, err
	}
	answers, err := r.objects.StdoutPipe()
	if err != nil {
		return nil, err
	}
	r.answers = bufio.NewReader(answers)
	return r, r.objects.Start()
}

func git(folder string, args ...string) (string, error) {
	out, err := exec.Command("git", append([]string{"-C", folder}, args...)...).Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", errors.New(strings.TrimSpace(string(failed.Stderr)))
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

// physical makes a path absolute, with the links of the working folder followed, as git gives them.
func physical(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	folder, _ := os.Getwd() // without one, nothing is found
	folder, _ = filepath.EvalSymlinks(folder)
	return filepath.Join(folder, path)
}

// locate returns a path from the repository's root. Links are followed on the disk only until they
// lead into the repository: those inside it are the commit's to decide.
func (r *FS) locate(path string) (string, bool) {
	path = physical(path)
	var folders []string
	for folder := path; len(folders) == 0 || folder != folders[len(folders)-1]; folder = filepath.Dir(folder) {
		folders = append(folders, folder)
	}
	for _, folder := range slices.Backward(folders) {
		followed, _ := filepath.EvalSymlinks(folder) // Rel refuses the empty path of a failure
		if inside, err := filepath.Rel(r.root, followed); err == nil && filepath.IsLocal(inside) {
			return strings.TrimPrefix(filepath.ToSlash(filepath.Join("/", inside, path[len(folder):])), "/"), true
		}
	}
	return "", false
}

// Has reports whether the commit has a file, which is so of any file outside the repository.
func (r *FS) Has(path string) bool {
	inside, ok := r.locate(path)
	if !ok {
		return true
	}
	_, err := r.read(inside)
	return !errors.Is(err, fs.ErrNotExist)
}

// HasPolicy reports whether the commit has a file at path, or a folder with a policy's files in it.
func (r *FS) HasPolicy(path string) bool {
	file, err := r.Open(path)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist) // loading it will give the reason
	}
	defer file.Close()
	folder, ok := file.(*object)
	if !ok || !folder.IsDir() {
		return true
	}
	return slices.ContainsFunc(folder.entries, func(entry fs.DirEntry) bool { return dsl.IsPolicyFile(entry.Name()) })
}

// Close ends the git process.
func (r *FS) Close() error {
	r.requests.Close()
	return r.objects.Wait()
}

// Open opens a file or a folder as it was in the commit.
func (r *FS) Open(name string) (fs.File, error) {
	name = filepath.FromSlash(name)
	inside, ok := r.locate(name)
	if !ok {
		return os.Open(name)
	}
	file, err := r.read(inside)
	isName := func(other string) bool { return filepath.Clean(other) == name }
	if errors.Is(err, fs.ErrNotExist) && slices.ContainsFunc(r.fromDisk, isName) {
		return os.Open(name)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return file, nil
}

func (r *FS) read(path string) (*object, error) {
	if strings.ContainsAny(path, "\r\n") {
		return nil, fs.ErrInvalid
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, err := fmt.Fprintf(r.requests, "%s:%s\n", r.commit, path); err != nil {
		return nil, err
	}
	header, err := r.answers.ReadString('\n')
	if err != nil {
		return nil, err
	}
	fields := strings.Fields(header) // "ID KIND SIZE", "FAULT SIZE", or the request and "missing"
	size, err := strconv.Atoi(fields[len(fields)-1])
	if err != nil {
		return nil, fs.ErrNotExist
	}
	content := make([]byte, min(size, maxFileBytes))
	if _, err = io.ReadFull(r.answers, content); err == nil {
		_, err = r.answers.Discard(size - len(content) + 1)
	}
	switch kind := fields[len(fields)-2]; {
	case err != nil:
		return nil, err
	case kind == "blob":
		return &object{Reader: bytes.NewReader(content), name: path}, nil
	case kind == "tree":
		return r.tree(path, fields[0])
	case kind == "symlink":
		return nil, errors.New("it is a link that leads out of the repository")
	}
	return nil, fs.ErrNotExist
}

func (r *FS) tree(path, id string) (*object, error) {
	listing, err := git(r.root, "ls-tree", "-z", id)
	folder := &object{Reader: new(bytes.Reader), name: path, mode: fs.ModeDir}
	for entry := range strings.FieldsFuncSeq(listing, func(r rune) bool { return r == 0 }) {
		about, name, _ := strings.Cut(entry, "\t")
		member := &object{Reader: new(bytes.Reader), name: name}
		if !strings.Contains(about, " blob ") {
			member.mode = fs.ModeDir
		}
		folder.entries = append(folder.entries, fs.FileInfoToDirEntry(member))
	}
	return folder, err
}
