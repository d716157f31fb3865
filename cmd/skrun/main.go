// Command skrun compiles reviewed HCL policies into guarded tools for LLM agents, serves them, and
// proves that they reach nothing else.
package main

import (
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"

	"github.com/spf13/cobra"

	"github.com/skrun/skrun/cmd/skrun/internal/view"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/review"
)

// exitStatus ends the program with a status, after a command has printed its own account.
type exitStatus int

const (
	exitFailed  exitStatus = 1 // the call, test or check failed
	exitUsage   exitStatus = 2 // bad usage or policy
	exitWidened exitStatus = 3 // diff found a widening
)

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

// failure marks an error as the work having failed. Any other error is bad usage.
type failure struct{ error }

// version is set by the release build.
var version string

func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		return info.Main.Version
	}
	return version
}

func main() {
	err := rootCommand().Execute()
	if err == nil {
		return
	}
	status, printed := errors.AsType[exitStatus](err)
	if !printed {
		printError(err)
		status = statusOf(err)
	}
	os.Exit(int(status))
}

// statusOf tells failed work, such as a download or output that was lost, from bad usage.
func statusOf(err error) exitStatus {
	if cause, ok := errors.AsType[*os.PathError](err); ok && cause.Op == "write" {
		return exitFailed
	}
	if errors.As(err, new(failure)) || errors.As(err, new(*review.DownloadError)) {
		return exitFailed
	}
	return exitUsage
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "skrun",
		Short: "Guarded web and API tools for LLM agents, from a reviewed file",
		Long: `skrun compiles an HCL policy into tools for web pages, HTTP APIs and other MCP servers.
It serves them over MCP and HTTP, and proves that forbidden hosts get zero requests.

Try "skrun demo": it needs no files and no network.

Exit status: 0 success; 1 the call, test or check failed; 2 bad usage or policy;
3 diff found a widening.`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(withUsage)
	cobra.EnableCommandSorting = false
	root.AddCommand(slices.Concat(
		group(root, "Get started", demoCommand(), initCommand()),
		group(root, "Write a policy", validateCommand(), listCommand(), fmtCommand(), vendorCommand()),
		group(root, "Test and review it", testCommand(), explainCommand(), diffCommand(), lockCommand(),
			replayCommand()),
		group(root, "Use its tools", callCommand(), serveCommand(), askCommand()),
	)...)
	for _, cmd := range root.Commands() {
		if check := cmd.Args; check != nil {
			cmd.Args = func(cmd *cobra.Command, args []string) error { return withUsage(cmd, check(cmd, args)) }
		}
	}
	return root
}

// group puts commands under one heading of the help.
func group(root *cobra.Command, task string, commands ...*cobra.Command) []*cobra.Command {
	root.AddGroup(&cobra.Group{ID: task, Title: task + ":"})
	for _, cmd := range commands {
		cmd.GroupID = task
	}
	return commands
}

func withUsage(cmd *cobra.Command, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w\nUsage: %s\nSee \"%s --help\"", err, cmd.UseLine(), cmd.CommandPath())
}

// printError keeps the error's text, which may be a server's, from driving a terminal or a CI job.
func printError(err error) { fmt.Fprintln(os.Stderr, "skrun:", view.Inert(dsl.Printable(err.Error()))) }
