package jq

import (
	"slices"
	"strconv"
	"unicode/utf8"
)

func identity(r *run, in value) error { return r.push(in) }

func empty(r *run, _ value) error { return r.spend(1) }

func literal(v value) step {
	return func(r *run, _ value) error { return r.push(v) }
}

func pipe(left, right step) step {
	return func(r *run, in value) error {
		base := len(r.stack)
		leftErr := left(r, in)
		if isFatal(leftErr) {
			return leftErr
		}
		end := len(r.stack)
		var err error
		for i := base; i < end && err == nil; i++ {
			err = right(r, r.stack[i])
		}
		r.stack = append(r.stack[:base], r.stack[end:]...)
		if err != nil {
			return err
		}
		return leftErr
	}
}

func comma(left, right step) step {
	return func(r *run, in value) error {
		if err := left(r, in); err != nil {
			return err
		}
		return right(r, in)
	}
}

// alternative is left // right.
func alternative(left, right step) step {
	return func(r *run, in value) error {
		base := len(r.stack)
		err := left(r, in)
		kept := slices.DeleteFunc(r.stack[base:], func(v value) bool { return !v.isTrue() })
		r.stack = r.stack[:base+len(kept)]
		if err != nil || len(kept) > 0 {
			return err
		}
		return right(r, in)
	}
}

// optional is body?.
func optional(body step) step {
	return func(r *run, in value) error {
		if err := body(r, in); isFatal(err) {
			return err
		}
		return r.spend(1)
	}
}

func conditional(condition, then, otherwise step) step {
	return func(r *run, in value) error {
		test, ok, err := r.single(condition, in)
		switch {
		case !ok:
			return err
		case test.isTrue():
			return then(r, in)
		}
		return otherwise(r, in)
	}
}

// member is .name.
func member(name string) step {
	return func(r *run, in value) error {
		if in.kind() == 'n' {
			return r.push(null)
		}
		if in.kind() != '{' {
			return errShape
		}
		if err := r.open(&in); err != nil {
			return err
		}
		found, seen := in.member(name)
		if err := r.spend(seen); err != nil {
			return err
		}
		return r.push(found)
	}
}

// item is .[index].
func item(index int) step {
	return func(r *run, in value) error {
		switch in.kind() {
		case 'n':
			return r.push(null)
		case '"':
			return errNeedsWorker
		case '[':
		default:
			return errShape
		}
		positions, err := r.order(&in, make([]int, 0, 32))
		switch {
		case err != nil:
			return err
		case index < -len(positions), index >= len(positions):
			return r.push(null)
		case index < 0:
			return r.push(in.child(positions[len(positions)+index]))
		}
		return r.push(in.child(positions[index]))
	}
}

// slice is .[from:to].
func slice(from, to int) step {
	bounds := func(length int) (start, end int) {
		place := func(index int) int {
			if index < 0 {
				return max(0, length+index)
			}
			return min(index, length)
		}
		return place(from), max(place(from), place(to))
	}
	ofList := list(func(r *run, in value) error {
		positions, err := r.order(&in, nil)
		start, end := bounds(len(positions))
		for i := start; i < end && err == nil; i++ {
			err = r.push(in.child(positions[i]))
		}
		return err
	})
	return func(r *run, in value) error {
		switch in.kind() {
		case 'n':
			return r.push(null)
		case '[':
			return ofList(r, in)
		case '"':
			text, err := r.unquote(in)
			if err != nil {
				return err
			}
			characters := []rune(text)
			start, end := bounds(len(characters))
			return r.push(value{text: quote(string(characters[start:end])), normal: true})
		}
		return errShape
	}
}

// each is .[].
func each(r *run, in value) error {
	if in.kind() != '[' && in.kind() != '{' {
		return errShape
	}
	positions, err := r.order(&in, make([]int, 0, 32))
	for i := 0; i < len(positions) && err == nil; i++ {
		err = r.push(in.child(positions[i]))
	}
	return err
}

// list is [items].
func list(items step) step {
	return func(r *run, in value) error {
		base := len(r.stack)
		err := items(r, in)
		start := len(r.written)
		r.written = append(r.written, '[')
		for i := base; i < len(r.stack) && err == nil; i++ {
			if i > base {
				r.written = append(r.written, ',')
			}
			err = r.write(r.stack[i])
		}
		r.stack = r.stack[:base]
		if err != nil {
			return err
		}
		r.written = append(r.written, ']')
		return r.push(r.since(start))
	}
}

// A field is one member of an object that a program builds.
type field struct {
	label []byte // This is the name in quotes, and a colon.
	value step
}

// object evaluates fields in the order given, and writes them in the order that sorted lists.
func object(fields []field, sorted []int) step {
	return func(r *run, in value) error {
		values := make([]value, 0, 16)
		for _, field := range fields {
			v, ok, err := r.single(field.value, in)
			if !ok {
				return err
			}
			values = append(values, v)
		}
		start := len(r.written)
		r.written = append(r.written, '{')
		for n, i := range sorted {
			if n > 0 {
				r.written = append(r.written, ',')
			}
			if err := r.writeText(fields[i].label); err != nil {
				return err
			}
			if err := r.write(values[i]); err != nil {
				return err
			}
		}
		r.written = append(r.written, '}')
		return r.push(r.since(start))
	}
}

func length(r *run, in value) error {
	count := 0
	switch in.kind() {
	case 'n':
	case 't', 'f':
		return errShape
	case '"':
		text, err := r.unquote(in)
		if err != nil {
			return err
		}
		count = utf8.RuneCountInString(text)
	case '[', '{':
		positions, err := r.order(&in, make([]int, 0, 32))
		if err != nil {
			return err
		}
		count = len(positions)
	default:
		return errNeedsWorker
	}
	return r.push(constant(strconv.Itoa(count)))
}
