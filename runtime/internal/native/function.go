// Package native runs an embedding program's Go functions as tools.
package native

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/tool"
)

// Function is a typed Go function behind a JSON interface.
type Function struct {
	Schema json.RawMessage
	// Err says why the function cannot be a tool.
	Err error

	checker *check.Checker
	bind    func(arguments []byte) (invocation, error)
}

// invocation is a function with its arguments in place.
type invocation func(context.Context, *egress.Client) (any, error)

// New wraps a function, and takes its schema from the type of its arguments.
func New[Arguments, Reply any](run func(context.Context, *egress.Client, Arguments) (Reply, error), refine []func(*jsonschema.Schema)) *Function {
	if run == nil {
		return &Function{Err: errors.New("it is nil")}
	}
	schema, err := schemaOf(reflect.TypeFor[Arguments](), refine)
	if err != nil {
		return &Function{Err: err}
	}
	checker := check.New(schema)
	return &Function{Schema: schema, Err: checker.Err(), checker: checker, bind: func(text []byte) (invocation, error) {
		var arguments Arguments
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		err := decoder.Decode(&arguments)
		return func(ctx context.Context, client *egress.Client) (any, error) { return run(ctx, client, arguments) }, err
	}}
}

// Missing stands in for a function that only another program has.
func Missing() *Function {
	return &Function{Schema: json.RawMessage(`{"type":"object","properties":{}}`)}
}

// Prepare checks a call's arguments. The request that a person approves is the arguments as the
// function will get them.
func (f *Function) Prepare(gate *egress.Gate, t *tool.Tool, raw json.RawMessage) (tool.Call, *tool.Error) {
	if f.bind == nil {
		return tool.Call{}, tool.Errorf(tool.FunctionMissing, "%s is a Go function, and runs only in the program that supplies it", t.Name)
	}
	arguments, fault := f.checker.Parse(raw)
	if fault != nil {
		return tool.Call{}, fault
	}
	text, _ := jsontree.Marshal(arguments) // they came from JSON
	invoke, err := f.bind(text)
	if err != nil {
		return tool.Call{}, check.Invalid(misfit(err))
	}
	return tool.Call{
		Request: tool.Request{Method: "CALL", Body: text},
		Run:     func(ctx context.Context) tool.Result { return run(ctx, gate, t, invoke) },
	}, nil
}

// misfit words a value that suits the schema but not its Go type, such as 2^64 for an int64.
func misfit(err error) string {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Sprintf("%s must fit the type %s, and this %s does not", wrong.Field, wrong.Type.Kind(), wrong.Value)
	}
	return brief(err.Error())
}

func brief(message string) string {
	const maxChars = 2000
	head, _ := tool.CutChars(message, maxChars)
	return head
}
