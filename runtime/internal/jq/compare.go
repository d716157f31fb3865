package jq

import (
	"encoding/json"

	"github.com/itchyny/gojq"
)

// comparison yields whether holds is true of the order of its operands. Like jq, it evaluates the right one first.
func comparison(left, right step, holds func(order int) bool) step {
	return func(r *run, in value) error {
		b, ok, err := r.single(right, in)
		if !ok {
			return err
		}
		a, ok, err := r.single(left, in)
		if !ok {
			return err
		}
		x, err := r.operand(a, b)
		if err != nil {
			return err
		}
		y, err := r.operand(b, a)
		if err != nil {
			return err
		}
		return r.push(boolean(holds(gojq.Compare(x, y))))
	}
}

// operand decodes as much of a value as its comparison with another needs.
func (r *run) operand(v, other value) (any, error) {
	const maxDigits = 100 // Reading a number takes time quadratic in its length.
	kind := v.kind()
	switch {
	case kind == 'n':
		return nil, nil
	case kind == 't', kind == 'f':
		return v.isTrue(), nil
	case kind == '"':
		return r.unquote(v)
	case isNumber(kind) && len(v.text) <= maxDigits:
		return json.Number(v.text), r.spend(len(v.text))
	case string(v.text) == "[]":
		return []any{}, nil
	case kind == '[' && (other.kind() != kind || string(other.text) == "[]"):
		return []any{nil}, nil
	case kind == '{' && other.kind() != kind:
		return map[string]any{}, nil
	}
	return nil, errNeedsWorker
}
