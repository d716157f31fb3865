package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"strings"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/term"

	"github.com/skrun/skrun/cmd/skrun/internal/view"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
)

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func styleOf(file *os.File) view.Style {
	return view.Style{Colour: isTerminal(file) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

// printJSON prints a value on one line for a program, and indented for a person.
func printJSON(value any) error {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true),
		jsontext.AllowDuplicateNames(true), jsontext.Multiline(isTerminal(os.Stdout)))
	if err != nil {
		return err
	}
	if isTerminal(os.Stdout) {
		text = []byte(dsl.Printable(strings.ReplaceAll(string(text), "\t", "  ")))
	}
	if _, err := os.Stdout.Write(append(text, '\n')); err != nil {
		return failure{err}
	}
	return nil
}

func printReport(text string) error {
	if _, err := os.Stdout.WriteString(text); err != nil {
		return failure{err}
	}
	return nil
}

func printWarnings(warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, "Warning:", dsl.Printable(warning))
	}
}

// terminalApprover asks the person at the terminal, about one request at a time. It is nil without a
// terminal, so that piped input can approve nothing.
func terminalApprover() runtime.Approver {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
		return nil
	}
	var asking sync.Mutex
	answers := bufio.NewReader(os.Stdin)
	return func(ctx context.Context, approval runtime.Approval) (bool, error) {
		asking.Lock()
		defer asking.Unlock()
		if ctx.Err() != nil {
			return false, ctx.Err()
		}
		// A stray "y" must not approve what nobody has seen. If the terminal is broken, the read below says so.
		_ = discardTypedAhead(os.Stdin)
		fmt.Fprintf(os.Stderr, "%s wants to send:\n\n%s\nSend it? [y/N] ", approval.Tool, approval)
		var answer string
		read := make(chan error, 1)
		go func() {
			var err error
			answer, err = answers.ReadString('\n')
			read <- err
		}()
		select {
		case <-ctx.Done(): // The process is ending, so nobody reads the terminal after this.
			return false, ctx.Err()
		case err := <-read:
			answer = strings.ToLower(strings.TrimSpace(answer))
			return answer == "y" || answer == "yes", err
		}
	}
}
