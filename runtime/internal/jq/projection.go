package jq

import (
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/itchyny/gojq"
)

// maxProjectionBytes bounds the length of a projection's program, and with it the work between two spendings
// of fuel.
const maxProjectionBytes = 8 << 10

// compileProjection returns nil if the query uses anything that no step does.
func compileProjection(query *gojq.Query) step {
	var c compiler
	projection := c.query(query)
	if c.unsupported || len(query.String()) > maxProjectionBytes {
		return nil
	}
	return projection
}

// A compiler turns gojq's syntax tree into steps, which mean nothing once it has met something unsupported.
type compiler struct{ unsupported bool }

func (c *compiler) giveUp() step {
	c.unsupported = true
	return nil
}

var comparisons = map[gojq.Operator]func(order int) bool{
	gojq.OpEq: func(order int) bool { return order == 0 },
	gojq.OpNe: func(order int) bool { return order != 0 },
	gojq.OpLt: func(order int) bool { return order < 0 },
	gojq.OpLe: func(order int) bool { return order <= 0 },
	gojq.OpGt: func(order int) bool { return order > 0 },
	gojq.OpGe: func(order int) bool { return order >= 0 },
}

func (c *compiler) query(q *gojq.Query) step {
	if q.Meta != nil || len(q.Imports)+len(q.FuncDefs)+len(q.Patterns) > 0 {
		return c.giveUp()
	}
	if q.Term != nil {
		return c.term(q.Term)
	}
	left, right := c.query(q.Left), c.query(q.Right)
	yes, no := literal(jsonTrue), literal(jsonFalse)
	switch q.Op {
	case gojq.OpPipe:
		return pipe(left, right)
	case gojq.OpComma:
		return comma(left, right)
	case gojq.OpAlt:
		return alternative(left, right)
	case gojq.OpAnd:
		return conditional(left, conditional(right, yes, no), no)
	case gojq.OpOr:
		return conditional(left, yes, conditional(right, yes, no))
	}
	if holds := comparisons[q.Op]; holds != nil {
		return comparison(left, right, holds)
	}
	return c.giveUp()
}

// term applies a term's suffixes. A question mark covers only the index or the [] before it, if there is one.
func (c *compiler) term(t *gojq.Term) step {
	result := c.bareTerm(t)
	for i := 0; i < len(t.SuffixList); i++ {
		suffix := t.SuffixList[i]
		if suffix.Optional {
			result = optional(result)
			continue
		}
		next := step(each)
		if suffix.Index != nil {
			next = c.index(suffix.Index)
		}
		if i+1 < len(t.SuffixList) && t.SuffixList[i+1].Optional {
			next = optional(next)
			i++
		}
		result = pipe(result, next)
	}
	return result
}

func (c *compiler) bareTerm(t *gojq.Term) step {
	switch t.Type {
	case gojq.TermTypeIdentity:
		return identity
	case gojq.TermTypeNull:
		return literal(null)
	case gojq.TermTypeTrue, gojq.TermTypeFalse:
		return literal(boolean(t.Type == gojq.TermTypeTrue))
	case gojq.TermTypeNumber, gojq.TermTypeUnary:
		return literal(constant(c.number(t)))
	case gojq.TermTypeString:
		return literal(value{text: quote(c.text(t.Str)), normal: true})
	case gojq.TermTypeIndex:
		return c.index(t.Index)
	case gojq.TermTypeQuery:
		return c.query(t.Query)
	case gojq.TermTypeArray:
		if t.Array.Query == nil {
			return list(empty)
		}
		return list(c.query(t.Array.Query))
	case gojq.TermTypeObject:
		return c.object(t.Object)
	case gojq.TermTypeIf:
		return c.conditional(t.If)
	case gojq.TermTypeFunc:
		return c.function(t.Func)
	}
	return c.giveUp()
}

func quote(text string) []byte {
	quoted, _ := gojq.Marshal(text) // It never fails.
	return quoted
}

// text takes a string with nothing interpolated.
func (c *compiler) text(s *gojq.String) string {
	if s.Queries != nil {
		c.giveUp()
	}
	return s.Str
}

// number takes a short number, perhaps negative, that gojq would write just as the program does.
func (c *compiler) number(t *gojq.Term) string {
	const exactDigits = 15
	written := t.Number
	if t.Type == gojq.TermTypeUnary && t.Unary.Op == gojq.OpSub {
		written = t.Unary.String()
	}
	parsed, _ := strconv.ParseFloat(written, 64) // What is no number fails the test below.
	rewritten, _ := gojq.Marshal(parsed)
	if string(rewritten) != written || len(written) > exactDigits || written == "-0" {
		c.giveUp()
	}
	return written
}

// integer takes a whole number, or returns absent for no query.
func (c *compiler) integer(q *gojq.Query, absent int) int {
	if q == nil {
		return absent
	}
	n, err := strconv.Atoi(q.String())
	if err != nil {
		c.giveUp()
	}
	return n
}

func (c *compiler) index(x *gojq.Index) step {
	switch {
	case x.Name != "":
		return member(x.Name)
	case x.Str != nil:
		return member(c.text(x.Str))
	case x.IsSlice:
		return slice(c.integer(x.Start, 0), c.integer(x.End, math.MaxInt))
	}
	t := x.Start.Term
	if t != nil && t.Type == gojq.TermTypeString && len(t.SuffixList)+len(x.Start.FuncDefs) == 0 {
		return member(c.text(t.Str))
	}
	return item(c.integer(x.Start, 0))
}

func (c *compiler) object(o *gojq.Object) step {
	fields := make([]field, len(o.KeyVals))
	positions := map[string]int{}
	for i, pair := range o.KeyVals {
		name := pair.Key
		switch {
		case pair.KeyString != nil:
			name = c.text(pair.KeyString)
		case name == "" || name[0] == '$':
			return c.giveUp()
		}
		fields[i] = field{label: append(quote(name), ':'), value: member(name)}
		if pair.Val != nil {
			fields[i].value = c.query(pair.Val)
		}
		positions[name] = i
	}
	var sorted []int
	for _, name := range slices.Sorted(maps.Keys(positions)) {
		sorted = append(sorted, positions[name])
	}
	return object(fields, sorted)
}

func (c *compiler) conditional(branches *gojq.If) step {
	otherwise := step(identity)
	if branches.Else != nil {
		otherwise = c.query(branches.Else)
	}
	for _, branch := range slices.Backward(branches.Elif) {
		otherwise = conditional(c.query(branch.Cond), c.query(branch.Then), otherwise)
	}
	return conditional(c.query(branches.Cond), c.query(branches.Then), otherwise)
}

func (c *compiler) function(f *gojq.Func) step {
	switch f.Name + "/" + strconv.Itoa(len(f.Args)) {
	case "map/1":
		return list(pipe(each, c.query(f.Args[0])))
	case "select/1":
		return conditional(c.query(f.Args[0]), identity, empty)
	case "values/0":
		return conditional(comparison(identity, literal(null), comparisons[gojq.OpNe]), identity, empty)
	case "not/0":
		return conditional(identity, literal(jsonFalse), literal(jsonTrue))
	case "first/0":
		return item(0)
	case "last/0":
		return item(-1)
	case "length/0":
		return length
	case "empty/0":
		return empty
	}
	return c.giveUp()
}
