// Package jq runs the jq programs of a policy on replies that nobody has vouched for.
//
// One step of jq can take any time or memory, and cannot be interrupted. So a program runs in a worker
// process, unless it is a projection: one that only picks, tests and regroups parts of its input. That runs
// in this process, on the input's text, for as long as its cost stays in proportion to the input.
package jq

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/itchyny/gojq"

	"github.com/skrun/skrun/runtime/internal/worker"
	"github.com/skrun/skrun/runtime/tool"
)

// A program may take a fixed amount of CPU time and of memory, and more for each byte of its input.
const (
	baseTime      = 2 * time.Second
	timePerByte   = 100 * time.Nanosecond
	baseMemory    = 96 << 20
	memoryPerByte = 32
)

// Program is a compiled jq program. It has no environment, input stream or modules, and is safe for
// concurrent use.
type Program struct {
	text       string
	projection step // This is nil if the program is not a projection.
}

// Compile checks a program. Its error is for the policy's author.
func Compile(text string) (*Program, error) {
	query, _, err := compile(text)
	if err != nil {
		return nil, err
	}
	return &Program{text: text, projection: compileProjection(query)}, nil
}

func compile(text string) (*gojq.Query, *gojq.Code, error) {
	query, err := gojq.Parse(text)
	if err != nil {
		return nil, nil, err
	}
	code, err := gojq.Compile(query)
	return query, code, err
}

// Filter runs the program as a response_filter on valid JSON. No output gives no bytes, and several outputs
// give a list. The caller decides only whose turn it is.
func (p *Program) Filter(ctx context.Context, caller tool.Caller, input []byte, maxBytes int) ([]byte, *tool.Error) {
	return p.run(ctx, caller, input, outputs{use: useFilter, maxBytes: maxBytes})
}

// Select runs the program on valid JSON, and returns the outputs that are texts or numbers. A number of the
// input keeps its digits. The caller decides only whose turn it is.
func (p *Program) Select(ctx context.Context, caller tool.Caller, input []byte, maxBytes int) ([]string, *tool.Error) {
	list, failure := p.run(ctx, caller, input, outputs{use: useSelect, maxBytes: maxBytes})
	if failure != nil {
		return nil, failure
	}
	var texts []string
	if err := json.Unmarshal(list, &texts); err != nil {
		return nil, tool.Errorf(tool.Internal, "the output of select cannot be read")
	}
	return texts, nil
}

func (p *Program) run(ctx context.Context, caller tool.Caller, input []byte, out outputs) ([]byte, *tool.Error) {
	if p.projection != nil {
		result, err := project(ctx, p.projection, input, out)
		switch {
		case err == nil:
			return result, nil
		case !errors.Is(err, errNeedsWorker):
			return nil, out.failure(err)
		}
	}
	return workers.Run(ctx, worker.Job{
		Name:   string(out.use),
		Caller: caller,
		Request: worker.Request{
			Task:      string(out.use) + ":" + p.text,
			Input:     input,
			MaxOutput: out.maxBytes + len("[]"),
			Memory:    baseMemory + memoryPerByte*int64(len(input)),
			Time:      baseTime + timePerByte*time.Duration(len(input)),
		},
	})
}
