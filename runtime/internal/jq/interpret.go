package jq

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/skrun/skrun/runtime/internal/worker"
	"github.com/skrun/skrun/runtime/tool"
)

// workers run the programs that are not projections. A task is a use, a colon and a program.
var workers = &worker.Kind{Name: "jq", Overhead: 8 << 20, Start: startWorker}

func init() { workers.Serve() }

// maxCompiled bounds the programs that a worker keeps, as reloads may bring ever new ones.
const maxCompiled = 64

func startWorker(string) (worker.Handler, error) {
	compiled := map[string]*gojq.Code{}
	return func(request worker.Request) ([]byte, *tool.Error) {
		attribute, text, _ := strings.Cut(request.Task, ":")
		out := outputs{use: use(attribute), maxBytes: request.MaxOutput - len("[]")}
		if compiled[text] == nil {
			_, code, err := compile(text)
			if err != nil {
				return nil, out.failure(err)
			}
			if len(compiled) == maxCompiled {
				clear(compiled)
			}
			compiled[text] = code
		}
		result, err := interpret(compiled[text], request.Input, out)
		if err != nil {
			return nil, out.failure(err)
		}
		return result, nil
	}, nil
}

// interpret runs any program, with no bound on its time or memory.
func interpret(code *gojq.Code, input []byte, out outputs) ([]byte, error) {
	decoded, err := decode(input)
	if err != nil {
		return nil, err
	}
	for results := code.Run(decoded); ; {
		output, more := results.Next()
		if !more {
			return out.result(), nil
		}
		switch output := output.(type) {
		case error:
			return nil, output
		case []any, map[string]any:
			if !out.wants('[') {
				continue
			}
		}
		if roomAfter(output, out.maxBytes) < 0 {
			return nil, errTooLarge
		}
		text, _ := gojq.Marshal(output) // It never fails.
		if !out.wants(text[0]) {
			continue
		}
		if err := out.add(text); err != nil {
			return nil, err
		}
	}
}

// decode gives gojq its form of a JSON value, in which numbers keep their digits.
func decode(text []byte) (decoded any, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	err = decoder.Decode(&decoded)
	return decoded, err
}

// roomAfter takes from room the least that a value's text needs, and stops once it is negative. A value
// whose parts are shared can be small in memory and endless as text.
func roomAfter(value any, room int) int {
	room--
	switch value := value.(type) {
	case string:
		room -= len(value)
	case []any:
		for i := 0; i < len(value) && room >= 0; i++ {
			room = roomAfter(value[i], room)
		}
	case map[string]any:
		for name, member := range value {
			room = roomAfter(member, room-len(name))
			if room < 0 {
				break
			}
		}
	}
	return room
}
