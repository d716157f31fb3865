package dsl

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// A few lines of loops, or of locals that each double the last, can describe more than memory holds.
// All that one policy or test file computes is therefore counted, in values.
const (
	maxComputed   = 2_000_000
	bytesPerValue = 32
)

// compute evaluates an expression within what is left of maxComputed.
func (d *decoder) compute(expr hcl.Expression) (cty.Value, hcl.Diagnostics) {
	syntax, ok := expr.(hclsyntax.Expression)
	if !ok {
		return expr.Value(d.scope)
	}
	if d.computed > maxComputed { // that has been reported
		return cty.DynamicVal, nil
	}
	_ = hclsyntax.VisitAll(syntax, func(node hclsyntax.Node) hcl.Diagnostics {
		switch node := node.(type) {
		case *hclsyntax.LiteralValueExpr:
			addDigits(&d.computed, node.Val)
		case *hclsyntax.ForExpr:
			node.CollExpr, node.ValExpr = d.counted(node.CollExpr), d.counted(node.ValExpr)
		case *hclsyntax.TemplateExpr:
			for i, part := range node.Parts {
				node.Parts[i] = d.counted(part)
			}
		}
		return nil
	})
	value, diags := d.counted(syntax).Value(d.scope)
	if d.computed > maxComputed {
		return cty.DynamicVal, hcl.Diagnostics{Errorf(expr.Range(), "Too much to compute",
			"Expressions may make %d values in all, where %d bytes of text count as one.", maxComputed, bytesPerValue)}
	}
	return value, diags
}

func (d *decoder) counted(expr hclsyntax.Expression) hclsyntax.Expression {
	switch expr.(type) {
	case *hclsyntax.LiteralValueExpr, countedExpr:
		return expr
	}
	return countedExpr{&hclsyntax.ParenthesesExpr{Expression: expr, SrcRange: expr.Range()}, &d.computed}
}

// countedExpr adds its value's size to a total, and is unknown once that is past the limit.
type countedExpr struct {
	*hclsyntax.ParenthesesExpr
	total *int
}

func (e countedExpr) Value(scope *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	if *e.total > maxComputed {
		return cty.DynamicVal, nil
	}
	value, diags := e.Expression.Value(scope)
	addSize(e.total, value)
	if *e.total > maxComputed {
		return cty.DynamicVal, diags
	}
	return value, diags
}

func addSize(total *int, value cty.Value) {
	*total++
	switch {
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		*total += len(value.AsString()) / bytesPerValue
	case value.Type() == cty.Number:
		addDigits(total, value)
	case value.CanIterateElements():
		for items := value.ElementIterator(); *total <= maxComputed && items.Next(); {
			_, item := items.Element()
			addSize(total, item)
		}
	}
}

// addDigits counts a number such as 1e99999999, which takes the square of its length to write out.
func addDigits(total *int, value cty.Value) {
	if value.Type() == cty.Number && value.IsKnown() && !value.IsNull() {
		length := float64(value.AsBigFloat().MantExp(nil) / (8 * bytesPerValue))
		*total += int(min(length*length, maxComputed+1))
	}
}

// bounded refuses a call whose result could be too large to make and then count.
func bounded(f function.Function, size func(args []cty.Value) float64) function.Function {
	return function.New(&function.Spec{
		Params: f.Params(), VarParam: f.VarParam(), Type: f.ReturnTypeForValues,
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if size(args) > maxComputed {
				return cty.NilVal, fmt.Errorf("the result would be larger than %d values, where %d bytes of text count as one",
					maxComputed, bytesPerValue)
			}
			return f.Call(args)
		},
	})
}

// lengthOf is the number of bytes in a string or of items in a list, and else 1.
func lengthOf(value cty.Value) float64 {
	switch {
	case !value.IsKnown() || value.IsNull():
	case value.Type() == cty.String:
		return float64(len(value.AsString()))
	case isList(value):
		return float64(value.LengthInt())
	}
	return 1
}

func productSize(lists []cty.Value) float64 {
	size := float64(len(lists) + 1)
	for _, list := range lists {
		size *= lengthOf(list)
	}
	return size
}

var verbWidths = regexp.MustCompile(`%[-+# 0]*(\d*)(?:\.(\d*))?`)

// paddingSize is what the widths and precisions in a format add, for each item of any lists.
func paddingSize(args []cty.Value) float64 {
	if !args[0].IsKnown() {
		return 0
	}
	padding, items := 0.0, 1.0
	for _, verb := range verbWidths.FindAllStringSubmatch(args[0].AsString(), -1) {
		width, _ := strconv.ParseFloat(verb[1], 64) // none is 0
		precision, _ := strconv.ParseFloat(verb[2], 64)
		padding += width + precision
	}
	for _, arg := range args[1:] {
		if isList(arg) {
			items = max(items, lengthOf(arg))
		}
	}
	return padding * items / bytesPerValue
}

func indentSize(args []cty.Value) float64 {
	spaces, _ := args[0].AsBigFloat().Float64()
	return spaces * float64(1+strings.Count(args[1].AsString(), "\n")) / bytesPerValue
}
