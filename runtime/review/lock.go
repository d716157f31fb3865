package review

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/authority"
)

const maxLockBytes = 256 << 20

// LockPath is where a policy's lock is kept by default: tools.lock, or an environment's tools.NAME.lock.
func LockPath(policy *dsl.Policy) string {
	if name := policy.Values().Environment; name != "" {
		return filepath.Join(policy.Dir, "tools."+name+".lock")
	}
	return filepath.Join(policy.Dir, "tools.lock")
}

// ErrNotALock is the fault of a file that is something else.
var ErrNotALock = authority.ErrNotALock

// NewLock returns the text of a lock file, or an error if ReadLock would not take it.
func NewLock(policy runtime.Authority) ([]byte, error) { return newLock(policy, maxLockBytes) }

func newLock(policy runtime.Authority, limit int) ([]byte, error) {
	text := authority.FormatLock(policy)
	if len(text) > limit {
		return nil, fmt.Errorf("it would be larger than the limit of %d MiB; select fewer operations", limit>>20)
	}
	if _, err := authority.ParseLock(text); err != nil {
		return nil, fmt.Errorf("it could not be read again: %w", err)
	}
	return text, nil
}

// FormatLock returns the text of a lock file, however large.
func FormatLock(policy runtime.Authority) []byte { return authority.FormatLock(policy) }

// ReadLock returns the authority that a lock file records. Its error names the file.
func ReadLock(files *dsl.Files, path string) (runtime.Authority, error) {
	text, err := files.ReadText(dsl.Path(path), maxLockBytes)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s: %w; write it with \"skrun lock\" and commit it", path, fs.ErrNotExist)
	}
	var locked runtime.Authority
	if err == nil {
		locked, err = authority.ParseLock(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s cannot be used: %w", path, err)
	}
	return locked, nil
}

// StaleError says that a lock records another authority than its policy has.
type StaleError struct {
	Path string
	// Changes lead from the lock to the policy.
	Changes Changes
}

func (e *StaleError) Error() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s is stale. Since it was written:\n\n", e.Path)
	for _, change := range e.Changes {
		fmt.Fprintf(&text, "  %s: %s\n", change.Effect, change)
	}
	return text.String() + "\nIf all of that is meant, run \"skrun lock\" and commit the file."
}

// CheckLock returns nil if a lock file records exactly what a catalog's policy allows, and a
// *StaleError if it records something else. An empty path means LockPath. The file is read through
// the policy's Files, which then list it.
func CheckLock(catalog *runtime.Catalog, path string) error {
	path = cmp.Or(path, LockPath(catalog.Policy()))
	locked, err := ReadLock(catalog.Policy().Files, path)
	if err != nil || locked.Digest() == catalog.Digest() {
		return err
	}
	changes := Diff(locked, catalog.Authority())
	if len(changes) == 0 { // the lock is of an older version, and all that it records still holds
		return nil
	}
	return &StaleError{Path: path, Changes: changes}
}
