package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/skrun/skrun/cmd/skrun/internal/revision"
	"github.com/skrun/skrun/cmd/skrun/internal/view"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/review"
)

func diffCommand() *cobra.Command {
	policy := policyFlags{quiet: true}
	var base string
	format := formatFlags{choices: []string{"text", "markdown", "json"}}
	cmd := &cobra.Command{
		Use:   "diff OLD NEW | --base GIT_REF",
		Short: "Show what a change lets an agent do that it could not",
		Long: `Compare two policies by what they allow, each with its own specs and both with the same
variables. Changes are wider, narrower or wording; whatever is not provably narrower is wider.
OLD and NEW are policies or lock files. With --base, the old policy is that commit's.

The exit status is 3 if anything is wider.`,
		Example: "  skrun diff --base origin/main\n  skrun diff old/tools.hcl tools.hcl --format markdown",
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			var old, next runtime.Authority
			switch fromGit := cmd.Flags().Changed("base"); {
			case format.check() != nil:
				return format.check()
			case fromGit && len(args) == 0:
				if next, err = authorityAt(policy, policy.path); err == nil {
					old, err = authorityInGit(policy, base)
				}
			case !fromGit && len(args) == 2:
				if next, err = authorityAt(policy, args[1]); err == nil {
					policy.older = true
					old, err = authorityAt(policy, args[0])
				}
			default:
				err = errors.New(`name two policies, or give --base GIT_REF and none; see "skrun diff --help"`)
			}
			if err != nil {
				return err
			}
			return printChanges(old, next, format.chosen())
		},
	}
	policy.register(cmd)
	format.register(cmd)
	cmd.Flags().StringVar(&base, "base", "", "compare the policy with its version in this git `ref`")
	return cmd
}

func authorityAt(policy policyFlags, path string) (runtime.Authority, error) {
	if strings.EqualFold(filepath.Ext(path), ".lock") {
		return review.ReadLock(new(dsl.Files), path)
	}
	policy.path = path
	catalog, err := policy.compile(runtime.Options{})
	if err != nil {
		return nil, err
	}
	return catalog.Authority(), nil
}

// authorityInGit is nil if the commit has no such policy.
func authorityInGit(policy policyFlags, ref string) (runtime.Authority, error) {
	commit, err := revision.Open(policy.path, ref, policy.varFiles...)
	if err != nil {
		return nil, err
	}
	defer commit.Close()
	if !commit.HasPolicy(policy.path) {
		fmt.Fprintln(os.Stderr, dsl.Printable(fmt.Sprintf("%s has no policy at %s, so all of it is new.", ref, policy.path)))
		return nil, nil
	}
	policy.older, policy.fsys = true, commit
	authority, err := authorityAt(policy, policy.path)
	if err != nil {
		return nil, fmt.Errorf("those faults are in the policy as it is in %s", ref)
	}
	return authority, nil
}

func printChanges(old, next runtime.Authority, format string) (err error) {
	changes := review.Diff(old, next)
	switch format {
	case "json":
		err = printJSON(struct {
			Widens    bool           `json:"widens"`
			OldDigest string         `json:"old_digest"`
			NewDigest string         `json:"new_digest"`
			Changes   review.Changes `json:"changes"`
		}{changes.Widens(), old.Digest(), next.Digest(), changes})
	case "markdown":
		err = printReport(view.ChangesAsMarkdown(changes))
	default:
		err = printReport(styleOf(os.Stdout).Changes(changes))
	}
	view.Annotate(os.Stderr, changes.Warnings())
	if err == nil && changes.Widens() {
		return exitWidened
	}
	return err
}
