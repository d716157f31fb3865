package shape

import (
	"bytes"
	"context"
	"errors"
	"runtime/metrics"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/itchyny/gojq"

	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/tool"
)

const (
	filterTimeout = 2 * time.Second
	// A filter may hold filterMemory, and memoryPerByte more for each byte of its input.
	filterMemory  = 96 << 20
	memoryPerByte = 32
)

var errMemory = errors.New("out of memory")

// Filter is a compiled response_filter. It has no environment, input stream or modules.
type Filter struct{ code *gojq.Code }

// CompileFilter compiles a jq program. Its error is for the policy's author.
func CompileFilter(program string) (*Filter, error) {
	query, err := gojq.Parse(program)
	if err != nil {
		return nil, err
	}
	code, err := gojq.Compile(query)
	if err != nil {
		return nil, err
	}
	return &Filter{code}, nil
}

// Apply runs the filter on valid JSON. No output is null, and several outputs are a list.
func (f *Filter) Apply(ctx context.Context, value []byte, maxBytes int) ([]byte, *tool.Error) {
	input, err := check.DecodeValue(value, jsontext.AllowDuplicateNames(true))
	if err != nil {
		return nil, tool.Errorf(tool.FilterFailed, "the reply cannot be filtered: %v", err)
	}
	ctx, cancel := context.WithTimeout(ctx, filterTimeout)
	defer cancel()
	ctx, stop := withMemoryLimit(ctx, filterMemory+memoryPerByte*uint64(len(value)))
	defer stop()
	var outputs [][]byte
	for results, size := f.code.RunWithContext(ctx, input), 0; ; {
		output, more := results.Next()
		if !more {
			break
		}
		if err, failed := output.(error); failed {
			return nil, filterFailure(errors.Join(err, context.Cause(ctx)))
		}
		if roomAfter(output, maxBytes) < 0 {
			return nil, outputTooLarge(maxBytes)
		}
		text, _ := gojq.Marshal(output) // it never fails
		if outputs, size = append(outputs, text), size+len(text)+1; size > maxBytes {
			return nil, outputTooLarge(maxBytes)
		}
	}
	if len(outputs) <= 1 {
		return bytes.Join(outputs, nil), nil
	}
	return append(append([]byte{'['}, bytes.Join(outputs, []byte{','})...), ']'), nil
}

func outputTooLarge(maxBytes int) *tool.Error {
	return tool.Errorf(tool.TooLarge, "response_filter's output is larger than max_bytes (%d)", maxBytes)
}

// roomAfter takes from room the least that a value's text needs, and stops once it is negative. A
// value whose parts are shared can be small in memory and endless as text.
func roomAfter(value any, room int) int {
	switch room--; value := value.(type) {
	case string:
		room -= len(value)
	case []any:
		for i := 0; i < len(value) && room >= 0; i++ {
			room = roomAfter(value[i], room)
		}
	case map[string]any:
		for name, member := range value {
			if room = roomAfter(member, room-len(name)); room < 0 {
				break
			}
		}
	}
	return room
}

// withMemoryLimit ends a context with errMemory when the live heap has grown by limit. gojq keeps no
// account of its own, so this looks at the whole process, and only once a filter has proved slow.
func withMemoryLimit(ctx context.Context, limit uint64) (_ context.Context, stop func()) {
	const interval = 5 * time.Millisecond
	ctx, cancel := context.WithCancelCause(ctx)
	watch := time.AfterFunc(interval, func() {
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		for ceiling := live[0].Value.Uint64() + limit; ctx.Err() == nil; time.Sleep(interval) {
			if metrics.Read(live); live[0].Value.Uint64() > ceiling {
				cancel(errMemory)
			}
		}
	})
	return ctx, func() {
		watch.Stop()
		cancel(nil)
	}
}

// filterFailure leaves out jq's own message, which quotes the data that the filter keeps from the model.
func filterFailure(err error) *tool.Error {
	if errors.Is(err, errMemory) {
		return tool.Errorf(tool.TooLarge, "response_filter ran out of memory; it may take %d MiB, and %d times the reply's size", filterMemory>>20, memoryPerByte)
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return tool.Errorf(tool.Timeout, "response_filter ran out of time; it may take %s", filterTimeout)
	}
	return tool.Errorf(tool.FilterFailed, "the reply does not have the shape that response_filter expects")
}
