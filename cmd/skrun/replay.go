package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/skrun/skrun/cmd/skrun/internal/view"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/review"
)

func replayCommand() *cobra.Command {
	policy := policyFlags{quiet: true}
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "replay LOG",
		Short: "Show which logged calls this policy would decide differently",
		Long: `Run the calls of an audit log through the policy, and list each whose verdict (allowed,
asked or refused) would differ. The exit status is 1 if one does. Nothing is sent. The log must have
been written with --audit-arguments; "-" reads it from standard input.

A call whose verdict depends on state that the log lacks, such as known values or a budget,
is listed as such. Rate limits, addresses and redirects are not replayed.`,
		Example: `  skrun replay audit.jsonl
  zcat audit.jsonl.*.gz | skrun replay - --json`,
		Args: cobra.ExactArgs(1),
		RunE: func(_ *cobra.Command, args []string) error {
			catalog, err := policy.compile(runtime.Options{})
			if err != nil {
				return err
			}
			if args[0] == "-" {
				return replay(catalog, os.Stdin, asJSON)
			}
			log, err := os.Open(args[0])
			if err != nil {
				return err
			}
			defer log.Close()
			return replay(catalog, log, asJSON)
		},
	}
	policy.register(cmd)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON line for each call that is listed, and one of the counts")
	return cmd
}

func replay(catalog *runtime.Catalog, log io.Reader, asJSON bool) error {
	out := bufio.NewWriter(os.Stdout)
	encoder := json.NewEncoder(out)
	counts, err := review.Replay(catalog, log, func(call review.Replayed) error {
		if asJSON {
			return encoder.Encode(call)
		}
		_, err := out.WriteString(view.Inert(call.Text()))
		return err
	})
	switch {
	case err != nil:
	case counts.Calls == 0 && counts.WithoutArguments > 0:
		err = errors.New("no call in the log has its arguments; write it with --audit-arguments")
	case counts.Calls == 0 && counts.OtherLines > 0:
		err = errors.New("the log has no audit line; if it is compressed, unpack it first")
	case asJSON:
		err = encoder.Encode(counts)
	default:
		_, err = out.WriteString(replaySummary(counts))
	}
	err = errors.Join(err, out.Flush())
	if err == nil && counts.Differ > 0 {
		return exitFailed
	}
	return err
}

func replaySummary(counts review.ReplayCounts) string {
	summary := fmt.Sprintf("Replayed %s: %d would differ", dsl.Counted(counts.Calls, "call"), counts.Differ)
	if counts.Undecided > 0 {
		summary += fmt.Sprintf(", and %d cannot be decided from the log", counts.Undecided)
	}
	summary += ".\n"
	if counts.WithoutArguments > 0 {
		summary += fmt.Sprintf("Passed over %s with no arguments in the log.\n", dsl.Counted(counts.WithoutArguments, "call"))
	}
	if counts.OtherLines > 0 {
		summary += fmt.Sprintf("Passed over %s that held no audit record.\n", dsl.Counted(counts.OtherLines, "line"))
	}
	return summary
}
