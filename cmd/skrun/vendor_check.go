package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/skrun/skrun/cmd/skrun/internal/view"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/review"
)

// pendingFiles is the disk as it would be after a download. It maps a file to a temporary one with its new content.
type pendingFiles map[string]string

func (p pendingFiles) Open(name string) (fs.File, error) {
	if replacement, isPending := p[name]; isPending {
		name = replacement
	}
	return os.Open(filepath.FromSlash(name))
}

func (p pendingFiles) add(path string, content []byte) error {
	file, err := os.CreateTemp("", "skrun-vendor-")
	if err != nil {
		return err
	}
	p[filepath.ToSlash(filepath.Clean(path))] = file.Name()
	_, err = file.Write(content)
	return errors.Join(err, file.Close())
}

func (p pendingFiles) remove() {
	for _, path := range p {
		os.Remove(path)
	}
}

// checkDrift writes no file of the policy. It prints what a download would change, as "skrun diff" would afterwards.
func (f *vendorFlags) checkDrift(ctx context.Context, files []review.VendoredFile, options dsl.Options) error {
	var status error
	pending, canCompare := pendingFiles{}, true
	defer pending.remove()
	for _, file := range files {
		name := dsl.Printable(file.Path)
		content, _, err := file.Fetch(ctx)
		old, readErr := os.ReadFile(file.Path)
		if errors.Is(readErr, os.ErrNotExist) {
			readErr = errors.New(`it has not been downloaded yet; run "skrun vendor"`)
		}
		if err = cmp.Or(err, readErr); err != nil {
			printError(fmt.Errorf("%s could not be checked: %w", file.Path, err))
			status = exitFailed
			canCompare = canCompare && readErr == nil
			continue
		}
		drift := file.Drift(old, content)
		if drift == nil {
			fmt.Println(name, "is up to date.")
			continue
		}
		const mostNamed = 20
		named := view.Inert(dsl.Printable(dsl.Listed(drift, mostNamed)))
		fmt.Printf("%s differs from what the server has now: %s.\n", name, named)
		if err := pending.add(file.Path, content); err != nil {
			return err
		}
		status = exitFailed
	}
	if len(pending) > 0 && canCompare {
		f.printDrift(pending, options)
	}
	return status
}

func (f *vendorFlags) printDrift(pending pendingFiles, options dsl.Options) {
	old := review.Side{Path: f.path(), Options: options}
	next := old
	next.Options.FS = pending
	found, err := review.Compare(old, next)
	if err == nil {
		fmt.Println()
		err = printComparison(found, "text")
	}
	if faulty, ok := errors.AsType[*review.PolicyError](err); ok {
		if !faulty.InOld {
			fmt.Println("After a download, the policy would have faults.")
		}
		_ = report(faulty.Policy.Files, faulty.Diagnostics) // the drift decides the exit status
	} else if err != nil {
		printError(err)
	}
}
