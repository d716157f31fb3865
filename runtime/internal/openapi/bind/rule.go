package bind

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/openapi/schema"
	"github.com/skrun/skrun/runtime/internal/wording"
)

// rule is a parameter block, tied to what it names. Its methods take nil as no rule.
type rule struct {
	dsl.Parameter
	path     []step // in a body
	fixed    jsontree.Value
	fallback jsontree.Value
	choices  []jsontree.Value
	pattern  check.Pattern
	// callerShape is what the spec asks of a value that comes from the caller, and callerChecker checks that.
	callerShape   *schema.Shape
	callerChecker checker
	// outer is the import's block that the rule inherits from, if there is one.
	outer dsl.Source
	// advice tells the model of the rules that the schema does not state.
	advice string
}

// Binds reports whether a parameter block limits what can be sent.
func Binds(p *dsl.Parameter) bool {
	return p.Value != nil || p.ValueCaller != "" || p.Required != nil && *p.Required || constrains(p) || p.Limits()
}

func constrains(p *dsl.Parameter) bool {
	return p.Enum != nil || p.EnumCaller != "" || p.Pattern != "" || p.Minimum != "" || p.Maximum != ""
}

func (r *rule) binds() bool    { return r != nil && Binds(&r.Parameter) }
func (r *rule) pinned() bool   { return r != nil && (r.fixed.Exists() || r.ValueCaller != "") }
func (r *rule) requires() bool { return r != nil && r.Required != nil && *r.Required }

// refuses reports whether a value that fails the constraints is refused here, and is not left to a person.
func (r *rule) refuses() bool { return constrains(&r.Parameter) && !r.Asks() }

// supplies reports whether the value is sent even if the model does not give it.
func (r *rule) supplies() bool { return r.pinned() || r != nil && r.fallback.Exists() }

// demands reports whether the model must give the value, given whether the spec requires it.
func (r *rule) demands(bySpec bool) bool {
	if r != nil && r.Required != nil {
		bySpec = *r.Required
	}
	return bySpec && !r.supplies()
}

// shown returns a shape as the model is shown it under the rule.
func (r *rule) shown(shape *schema.Shape) *schema.Shape {
	if r == nil {
		return shape
	}
	if r.refuses() {
		shape = shape.Constrained(schema.Constraints{
			Enum: r.choices, Pattern: r.Pattern, Minimum: string(r.Minimum), Maximum: string(r.Maximum),
		})
	}
	if r.requires() {
		shape = shape.WithoutNull()
	}
	if r.Default != nil {
		shape = shape.Clone()
		shape.Default = r.fallback
	}
	shape = shape.Described(r.Description)
	if r.advice == "" {
		return shape
	}
	return shape.Described(wording.Append(shape.Description, r.advice))
}

// apply returns what is sent for the value that the model gave, and a fault, which lacks its subject, or "".
func (r *rule) apply(given jsontree.Value) (sent jsontree.Value, fault string) {
	switch {
	case r == nil:
		return given, ""
	case r.pinned() && !r.fixed.Exists():
		return given, "needs a value of the caller's"
	case r.pinned() && given.Exists():
		return r.fixed, "is set by the policy: remove it"
	case r.pinned():
		return r.fixed, ""
	case r.supplies() && (!given.Exists() || r.binds() && given.IsEmpty()):
		return r.fallback, ""
	case r.requires() && (given.IsEmpty() || given.Kind == jsontree.String && strings.TrimSpace(given.Text) == ""):
		return given, "is required: give it a value"
	case !given.Exists() || !r.refuses():
		return given, ""
	}
	return given, r.violation(given)
}

// violation checks the constraints. Unlike JSON Schema's, they refuse a value of a type that they cannot judge.
func (r *rule) violation(v jsontree.Value) string {
	chosen := slices.ContainsFunc(r.choices, func(choice jsontree.Value) bool {
		return v.Equal(choice) || r.EnumCaller != "" && v.IsScalar() && v.Text == choice.Text // a claim is often text
	})
	switch {
	case !v.IsScalar() && chosen:
		return ""
	case v.Kind == jsontree.List:
		for _, item := range v.Members {
			if fault := r.violation(item.Value); fault != "" {
				return fault
			}
		}
		return ""
	case r.EnumCaller != "" && len(r.choices) == 0:
		return "can have no value for this caller"
	case (r.Enum != nil || r.EnumCaller != "") && !chosen:
		spelled := make([]string, len(r.choices))
		for i, choice := range r.choices {
			spelled[i] = string(choice.Append(nil))
		}
		return "must be one of " + strings.Join(spelled, ", ")
	case !v.IsScalar():
		return "must be a single value, not " + v.Kind.String()
	}
	if r.pattern != nil {
		if fault := r.pattern.Fault(v.Text); fault != "" {
			return fault
		}
	}
	if r.Minimum == "" && r.Maximum == "" {
		return ""
	}
	return r.rangeViolation(v)
}

func (r *rule) rangeViolation(v jsontree.Value) string {
	// In a string, a server may read no further than the exponent: "900e-2" as 900.
	if !jsontree.IsNumber(v.Text) || strings.ContainsAny(v.Text, "eE") {
		return "must be a number in plain digits, such as 12 or 12.5"
	}
	if beyond(v.Text, r.Minimum, -1) {
		return fmt.Sprintf("must be at least %s, not %s", r.Minimum, v.Text)
	}
	if beyond(v.Text, r.Maximum, 1) {
		return fmt.Sprintf("must be at most %s, not %s", r.Maximum, v.Text)
	}
	return ""
}

// beyond reports whether a number lies on one side of a bound, or cannot be compared with it.
func beyond(number string, bound json.Number, side int) bool {
	if bound == "" {
		return false
	}
	order, ok := jsontree.Compare(number, string(bound))
	return !ok || order == side
}

// inherit fills what an operation's parameter block leaves unsaid from the import's block for the same value.
func (r *rule) inherit(shared *dsl.Parameter) {
	r.Name, r.Description = cmp.Or(r.Name, shared.Name), cmp.Or(r.Description, shared.Description)
	r.Required, r.Pattern = cmp.Or(r.Required, shared.Required), cmp.Or(r.Pattern, shared.Pattern)
	r.Minimum, r.Maximum = cmp.Or(r.Minimum, shared.Minimum), cmp.Or(r.Maximum, shared.Maximum)
	r.ValueRules, r.outer = r.Inheriting(shared.ValueRules), shared.Source
	r.Slashes = cmp.Or(r.Slashes, shared.Slashes)
	if r.Value == nil && r.ValueCaller == "" {
		r.Value, r.ValueCaller = shared.Value, shared.ValueCaller
	}
	if r.Default == nil {
		r.Default = shared.Default
	}
	if r.Enum == nil && r.EnumCaller == "" {
		r.Enum, r.EnumCaller = shared.Enum, shared.EnumCaller
	}
}
