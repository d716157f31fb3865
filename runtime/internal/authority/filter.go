package authority

import (
	"regexp"
	"slices"

	"github.com/itchyny/gojq"
)

// compareFilter calls a first filter narrower only if the model then sees nothing but parts of the reply.
func compareFilter(c *Comparison) {
	was, is := c.Texts()
	next, err := gojq.Parse(is)
	summary := Transition("response_filter", was, is)
	switch {
	case isSameProgram(was, is):
		c.Report(Wording, RiskLimit, c.At(), "%s", summary)
	case was != "" || err != nil:
		c.Report(Wider, RiskLimit, c.At(), "%s", summary)
	case onlySelects(next):
		c.Report(Narrower, RiskLimit, c.At(), "%s", summary)
	default:
		c.Report(Wording, RiskLimit, c.At(), "%s, which may add text of its own to what the model reads", summary)
	}
}

// Of these jq functions, the first kind gives parts of its input whatever its arguments are, unless one
// raises an error. The second does so if its arguments do.
var (
	choosingFunctions = []string{"select", "del", "sort_by", "unique_by", "group_by", "min_by", "max_by"}
	passingFunctions  = []string{
		"map", "map_values", "pick", "first", "last", "limit", "length", "keys", "values", "sort", "unique", "reverse",
		"flatten", "min", "max", "empty", "arrays", "objects", "strings", "numbers",
	}
)

// onlySelects reports whether a program's output is known to hold no text but the input's, and its keys' names.
func onlySelects(q *gojq.Query) bool {
	switch {
	case q == nil:
		return true
	case len(q.FuncDefs)+len(q.Imports)+len(q.Patterns) > 0:
		return false
	case q.Term != nil:
		return termOnlySelects(q.Term)
	}
	joins := q.Op == gojq.OpPipe || q.Op == gojq.OpComma || q.Op == gojq.OpAlt
	return joins && onlySelects(q.Left) && onlySelects(q.Right)
}

func termOnlySelects(t *gojq.Term) bool {
	for _, suffix := range t.SuffixList {
		if suffix.Index != nil && !isPlainIndex(suffix.Index) {
			return false
		}
	}
	switch t.Type {
	case gojq.TermTypeIdentity, gojq.TermTypeRecurse, gojq.TermTypeNull, gojq.TermTypeNumber:
		return true
	case gojq.TermTypeIndex:
		return isPlainIndex(t.Index)
	case gojq.TermTypeQuery:
		return onlySelects(t.Query)
	case gojq.TermTypeArray:
		return onlySelects(t.Array.Query)
	case gojq.TermTypeObject:
		return !slices.ContainsFunc(t.Object.KeyVals, func(member *gojq.ObjectKeyVal) bool {
			return member.Key == "" || !onlySelects(member.Val)
		})
	case gojq.TermTypeFunc:
		if slices.Contains(choosingFunctions, t.Func.Name) {
			return !raisesError.MatchString(t.Func.String())
		}
		addsText := func(argument *gojq.Query) bool { return !onlySelects(argument) }
		return slices.Contains(passingFunctions, t.Func.Name) && !slices.ContainsFunc(t.Func.Args, addsText)
	}
	return false
}

var raisesError = regexp.MustCompile(`(?:^|[^.\w"])(?:error|halt_error)\b`)

// isPlainIndex is false for a key in quotes, which pick or an error would repeat.
func isPlainIndex(index *gojq.Index) bool {
	return index.Str == nil && onlySelects(index.Start) && onlySelects(index.End)
}
