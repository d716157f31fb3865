package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"github.com/skrun/skrun/dsl"
)

// writeFile replaces a file atomically, through any link to it and keeping its permissions.
func writeFile(path string, content []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	mode := os.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := maybe.WriteFile(path, content, mode); err != nil {
		return failure{fmt.Errorf("writing %s: %w", path, err)}
	}
	return nil
}

// newFiles lists the files that a command has made, so that it can take them back.
type newFiles []string

// write makes a file that did not exist. It claims the name first, and then fills it atomically.
func (f *newFiles) write(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return failure{err}
	}
	claim, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return alreadyThere(path)
	} else if err != nil {
		return failure{err}
	}
	claim.Close()
	*f = append(*f, path)
	return writeFile(path, content)
}

func (f *newFiles) remove() {
	for _, path := range *f {
		os.Remove(path)
	}
}

func alreadyThere(path string) error {
	return fmt.Errorf("%s already exists, and init overwrites nothing; move it, or name another folder with -c", path)
}

// checkOutput refuses to write over a file that a command has read, a secret, or any policy, test file or lock.
func checkOutput(what, path string, inputs *dsl.Files, moreInputs ...string) error {
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil // there is nothing to overwrite
	}
	extension := strings.ToLower(filepath.Ext(target))
	if extension == ".hcl" || extension == ".lock" || inputs.IsInput(path, moreInputs...) {
		return overwritesInput(what, path)
	}
	return nil
}

func overwritesInput(what, path string) error {
	return fmt.Errorf("%s would overwrite %s, which is one of skrun's inputs; name another file", what, path)
}
