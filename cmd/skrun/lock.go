package main

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/hashicorp/hcl/v2"
	"github.com/spf13/cobra"

	"github.com/skrun/skrun/cmd/skrun/internal/view"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/review"
)

// lockReport is what lock prints with --json. Current is how the lock was found.
type lockReport struct {
	Path    string         `json:"path"`
	Digest  string         `json:"digest"`
	Current bool           `json:"current"`
	Changes review.Changes `json:"changes"`
	Error   string         `json:"error,omitempty"`
}

func lockCommand() *cobra.Command {
	policy := policyFlags{quiet: true}
	var check, asJSON bool
	var path string
	cmd := &cobra.Command{
		Use:   "lock",
		Short: "Record all that the policy lets an agent do, in tools.lock",
		Long: `Write tools.lock beside the policy: a readable record of every request, argument, secret,
limit and description that the policy and its specs add up to. Commit it to accept a change.
Its digest is the one in each audit line.`,
		Example: "  skrun lock\n  skrun lock --check",
		Args:    cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			catalog, err := policy.compile(runtime.Options{})
			if err != nil {
				return err
			}
			found := lockReport{Path: cmp.Or(path, review.LockPath(catalog.Policy())), Digest: catalog.Digest()}
			fault := review.CheckLock(catalog, found.Path)
			if stale, ok := errors.AsType[*review.StaleError](fault); ok {
				found.Changes = stale.Changes
			} else if fault != nil && check {
				found.Error = fault.Error()
			}
			found.Current = fault == nil
			if check {
				return printLockCheck(found, fault, asJSON)
			}
			return writeLock(catalog, found, fault, asJSON)
		},
	}
	policy.register(cmd)
	cmd.Flags().BoolVar(&check, "check", false, "write nothing, and fail if the lock is stale")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the digest and the changes as JSON")
	cmd.Flags().StringVar(&path, "lock-file", "", "the lock's `path`, if not tools.lock beside the policy")
	return cmd
}

func printLockCheck(found lockReport, fault error, asJSON bool) (err error) {
	switch {
	case asJSON:
		err = printJSON(found)
	case fault == nil:
		fmt.Printf("%s is current: %s\n", dsl.Printable(found.Path), found.Digest)
	case found.Changes != nil:
		fmt.Printf("%s is stale. Since it was written:\n\n", dsl.Printable(found.Path))
		fmt.Println(styleOf(os.Stdout).Changes(found.Changes))
		fmt.Println(`If all of that is meant, run "skrun lock" and commit the file.`)
	default:
		fmt.Println(dsl.Printable(fault.Error()))
	}
	if fault == nil {
		return err
	}
	at := hcl.Range{Filename: found.Path, Start: hcl.InitialPos}
	view.Annotate(os.Stderr, hcl.Diagnostics{dsl.Errorf(at, "The lock does not match the policy", "%v", fault)})
	return exitFailed
}

func writeLock(catalog *runtime.Catalog, found lockReport, fault error, asJSON bool) error {
	if errors.Is(fault, review.ErrNotALock) && found.Path != review.LockPath(catalog.Policy()) {
		return fmt.Errorf("%s is not a lock, so it was left as it is", found.Path)
	}
	if locked, _ := review.ReadLock(new(dsl.Files), found.Path); !found.Current || locked.IsVersion1() {
		if err := writeFile(found.Path, review.FormatLock(catalog.Authority())); err != nil {
			return err
		}
	}
	switch path := dsl.Printable(found.Path); {
	case asJSON:
		return printJSON(found)
	case found.Current:
		fmt.Printf("%s is current: %s\n", path, found.Digest)
	case found.Changes != nil:
		return printReport(styleOf(os.Stdout).Changes(found.Changes) + fmt.Sprintf("Wrote %s: %s\n", path, found.Digest))
	case errors.Is(fault, fs.ErrNotExist):
		fmt.Printf("Wrote %s: %s\n", path, found.Digest)
	default:
		fmt.Printf("Wrote %s, in place of one that could not be read: %s\n", path, found.Digest)
	}
	return nil
}
