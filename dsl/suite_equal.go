package dsl

import (
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// HCL takes two values for equal only if their types are, so that the list which sort returns differs from every
// list in square brackets, and an assertion with != holds whatever happened. A test file compares by content.

// sameContent reports whether two values would be the same JSON. A set equals a list of its items in any order.
func sameContent(a, b cty.Value) bool {
	switch {
	case a.IsNull() || b.IsNull():
		return a.IsNull() && b.IsNull()
	case isMap(a) && isMap(b):
		return maps.EqualFunc(a.AsValueMap(), b.AsValueMap(), sameContent)
	case !isList(a) || !isList(b):
		return a.Equals(b).RawEquals(cty.True)
	case b.Type().IsSetType() && !a.Type().IsSetType():
		return sameContent(b, a)
	case a.Type().IsSetType():
		others := b.AsValueSlice()
		isMissing := func(item cty.Value) bool { return indexByContent(others, item) < 0 }
		return a.LengthInt() == len(others) && !slices.ContainsFunc(a.AsValueSlice(), isMissing)
	}
	return slices.EqualFunc(a.AsValueSlice(), b.AsValueSlice(), sameContent)
}

func isMap(value cty.Value) bool {
	return !value.IsNull() && (value.Type().IsObjectType() || value.Type().IsMapType())
}

func indexByContent(items []cty.Value, wanted cty.Value) int {
	return slices.IndexFunc(items, func(item cty.Value) bool { return sameContent(item, wanted) })
}

// comparison makes a function of two values, either of which may be null.
func comparison(returns cty.Type, compare func(a, b cty.Value) (cty.Value, error)) function.Function {
	operand := function.Parameter{Name: "value", Type: cty.DynamicPseudoType, AllowNull: true, AllowDynamicType: true}
	return function.New(&function.Spec{
		Params: []function.Parameter{operand, operand},
		Type:   function.StaticReturnType(returns),
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !args[0].IsWhollyKnown() || !args[1].IsWhollyKnown() {
				return cty.UnknownVal(returns), nil
			}
			return compare(args[0], args[1])
		},
	})
}

// compareByContent replaces the operators == and != throughout a test file.
func compareByContent(body *hclsyntax.Body) {
	_ = hclsyntax.VisitAll(body, func(node hclsyntax.Node) hcl.Diagnostics { // the visitor finds no faults
		binary, ok := node.(*hclsyntax.BinaryOpExpr)
		if !ok || binary.Op != hclsyntax.OpEqual && binary.Op != hclsyntax.OpNotEqual {
			return nil
		}
		wantsEqual := binary.Op == hclsyntax.OpEqual
		compare := func(a, b cty.Value) (cty.Value, error) { return cty.BoolVal(sameContent(a, b) == wantsEqual), nil }
		binary.Op = &hclsyntax.Operation{Impl: comparison(cty.Bool, compare), Type: cty.Bool}
		return nil
	})
}

// testFunctions are the policy's, but those that search a list do so by content. Callers must not change the map.
var testFunctions = sync.OnceValue(func() map[string]function.Function {
	all := maps.Clone(functions())
	all["contains"] = comparison(cty.Bool, func(list, wanted cty.Value) (cty.Value, error) {
		if !isList(list) {
			return cty.NilVal, errors.New("it takes a list; for text, use strcontains")
		}
		return cty.BoolVal(indexByContent(list.AsValueSlice(), wanted) >= 0), nil
	})
	all["index"] = listFunction(func(items, wanted []cty.Value) (cty.Value, error) {
		return positionValue(indexByContent(items, wanted[0]))
	}, cty.DynamicPseudoType)
	return all
})
