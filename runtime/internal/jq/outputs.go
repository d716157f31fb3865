package jq

import (
	"context"
	"errors"

	"github.com/skrun/skrun/runtime/tool"
)

// A use is the attribute of the policy that holds a program.
type use string

const (
	useFilter use = "response_filter"
	useSelect use = "select"
)

var errTooLarge = errors.New("the output is too large")

// outputs gathers what a program yields. For a select, the result is always a list of strings.
type outputs struct {
	use      use
	maxBytes int

	list  []byte // This is a JSON list without its closing bracket.
	count int
}

// wants reports whether an output whose JSON starts with this byte is kept.
func (o *outputs) wants(first byte) bool {
	return o.use == useFilter || first == '"' || isNumber(first)
}

// add takes the JSON text of an output that is wanted.
func (o *outputs) add(text []byte) error {
	o.list = append(o.list, ',')
	o.list[0] = '['
	if o.use == useSelect && isNumber(text[0]) {
		o.list = tool.AppendString(o.list, string(text))
	} else {
		o.list = append(o.list, text...)
	}
	o.count++
	if len(o.list) > o.maxBytes {
		return errTooLarge
	}
	return nil
}

func (o *outputs) result() []byte {
	switch {
	case o.count == 0 && o.use == useSelect:
		return []byte("[]")
	case o.count == 0:
		return nil
	case o.count == 1 && o.use == useFilter:
		return o.list[1:]
	}
	return append(o.list, ']')
}

// failure leaves out jq's own message, which quotes the data that a filter keeps from the model.
func (o *outputs) failure(err error) *tool.Error {
	switch {
	case errors.Is(err, errTooLarge):
		return tool.Errorf(tool.TooLarge, "%s's output is larger than max_bytes (%d)", o.use, o.maxBytes)
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return tool.Errorf(tool.Timeout, "the call ended before %s had finished", o.use)
	}
	return tool.Errorf(tool.FilterFailed, "the reply does not have the shape that %s expects", o.use)
}
