package dsl

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Assertion is a condition on a call's result and requests.
type Assertion struct {
	Source
	Condition    hcl.Expression `hcl:"condition,required"`
	ErrorMessage hcl.Expression `hcl:"error_message"`

	scope *hcl.EvalContext
	files *Files
}

// Breach says why an assertion does not hold.
type Breach struct {
	Message string
	// Operands are the parts of the condition that decided it.
	Operands []Operand
}

// Operand is one part of a condition, and its value.
type Operand struct {
	Source string
	Value  cty.Value
}

// checkReferences finds conditions that could never say anything about the call, which is the step at a position.
func (a *Assertion) checkReferences(test *Test, position int) hcl.Diagnostics {
	diags, observes := checkStepReferences(a.Condition.Variables(), position), false
	for _, reference := range a.Condition.Variables() {
		root := reference.RootName()
		observes = observes || root != "local"
		if known := []string{"result", "requests", "steps", "local"}; !slices.Contains(known, root) {
			diags = append(diags, Errorf(reference[0].SourceRange(), "Unknown name",
				"An assertion cannot see %q.%s", root, Suggest(root, known)))
		}
		if root != "requests" || len(reference) < 2 {
			continue
		}
		if host := traversedName(reference[1]); test.Fixture(host) == nil {
			var hosts []string
			for _, fixture := range test.Fixtures {
				hosts = append(hosts, fixture.Host)
			}
			diags = append(diags, Errorf(reference[1].SourceRange(), "Unknown fixture",
				"This test has no fixture %q.%s", host, Suggest(host, hosts)))
		}
	}
	if !observes {
		diags = append(diags, Errorf(a.Condition.Range(), "Constant condition",
			"The condition uses neither result nor requests, so it checks nothing."))
	}
	return diags
}

// traversedName is the name in .name or ["name"], or else empty.
func traversedName(step hcl.Traverser) string {
	switch step := step.(type) {
	case hcl.TraverseAttr:
		return step.Name
	case hcl.TraverseIndex:
		if step.Key.Type() == cty.String {
			return step.Key.AsString()
		}
	}
	return ""
}

// Words lists the names and strings that the condition spells out, so that a value whose keys
// ignore case can be offered under the author's spelling.
func (a *Assertion) Words() (words []string) {
	_ = hclsyntax.VisitAll(a.Condition.(hclsyntax.Expression), func(node hclsyntax.Node) hcl.Diagnostics {
		var steps hcl.Traversal
		switch node := node.(type) {
		case *hclsyntax.ScopeTraversalExpr:
			steps = node.Traversal
		case *hclsyntax.RelativeTraversalExpr:
			steps = node.Traversal
		case *hclsyntax.LiteralValueExpr:
			steps = hcl.Traversal{hcl.TraverseIndex{Key: node.Val}}
		}
		for _, step := range steps {
			words = append(words, traversedName(step))
		}
		return nil
	})
	return words
}

// Evaluate returns nil if the condition is true. Earlier holds the result of each step before this one.
func (a *Assertion) Evaluate(result, requests cty.Value, earlier []cty.Value) *Breach {
	variables := map[string]cty.Value{"result": result, "requests": requests, "steps": cty.TupleVal(earlier)}
	scope := withVariables(a.scope, variables)
	value, diags := a.Condition.Value(scope)
	breach := &Breach{Message: "The condition is false."}
	switch {
	case diags.HasErrors():
		breach.Message = "The condition cannot be evaluated. " + diags[0].Detail
	case value.RawEquals(cty.True):
		return nil
	case !value.RawEquals(cty.False):
		breach.Message = "The condition must be true or false."
		a.show(breach, a.Condition, scope)
	case a.ErrorMessage != nil:
		message, diags := a.ErrorMessage.Value(scope)
		if diags.HasErrors() || primitive(message, cty.String, &breach.Message) != nil {
			breach.Message = "The condition is false, and its error_message does not give a string."
		}
	}
	a.explain(breach, a.Condition, scope)
	return breach
}

// explain descends through logic to the values that were compared or tested.
func (a *Assertion) explain(breach *Breach, expr hcl.Expression, scope *hcl.EvalContext) {
	switch e := expr.(type) {
	case *hclsyntax.ParenthesesExpr:
		a.explain(breach, e.Expression, scope)
	case *hclsyntax.UnaryOpExpr:
		a.explain(breach, e.Val, scope)
	case *hclsyntax.BinaryOpExpr:
		for _, side := range []hcl.Expression{e.LHS, e.RHS} {
			if e.Op != hclsyntax.OpLogicalAnd && e.Op != hclsyntax.OpLogicalOr {
				a.show(breach, side, scope)
				continue
			}
			value, _ := side.Value(scope)
			if !value.RawEquals(cty.True) || len(breach.Operands) == 0 && side == e.RHS {
				a.explain(breach, side, scope)
			}
		}
	case *hclsyntax.FunctionCallExpr:
		for _, argument := range e.Args {
			a.show(breach, argument, scope)
		}
	default:
		a.show(breach, expr, scope)
	}
}

// show adds an expression's value or, if it has none, as much of each of its references as exists.
func (a *Assertion) show(breach *Breach, expr hcl.Expression, scope *hcl.EvalContext) {
	add := func(at hcl.Range, value cty.Value) {
		source := strings.Join(strings.Fields(a.files.Snippet(at)), " ")
		if !slices.ContainsFunc(breach.Operands, func(o Operand) bool { return o.Source == source }) {
			breach.Operands = append(breach.Operands, Operand{source, value})
		}
	}
	references := expr.Variables()
	if value, diags := expr.Value(scope); !diags.HasErrors() && len(references) > 0 {
		add(expr.Range(), value)
		return
	}
	for _, reference := range references {
		for ; len(reference) > 0; reference = reference[:len(reference)-1] {
			if value, diags := reference.TraverseAbs(scope); !diags.HasErrors() {
				add(reference.SourceRange(), value)
				break
			}
		}
	}
}
