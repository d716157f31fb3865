package dsl

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
)

// Test is one call, or several in a row, and what must be true after each.
type Test struct {
	Source
	Name      string               `label:"name"`
	Variables map[string]cty.Value `hcl:"variables"`
	// Fixtures are the test's own and, once loaded, those of its file that they do not replace.
	Fixtures []*Fixture `block:"fixture"`
	// Call is what the test block itself says. To run a test, use Steps.
	Call
	// Steps are the test's step blocks. Once loaded, a test that has none has its own call as the only step.
	Steps []*Step `block:"step"`
}

// Call is what a test and a step both say: who calls which tool, and what must come of it.
type Call struct {
	Tool         string                     `hcl:"tool"`
	Arguments    hcl.Expression             `hcl:"arguments"` // nil for none
	ExpectError  string                     `hcl:"expect_error"`
	ExpectDetail string                     `hcl:"expect_detail"`
	Profile      string                     `hcl:"profile"`
	Claims       map[string]json.RawMessage `hcl:"claims"`
	Approve      bool                       `hcl:"approve"`
	Assertions   []*Assertion               `block:"assert"`
}

// Step is one call of a test. Once loaded, it has the test's profile, claims and approve
// unless it gives its own.
type Step struct {
	Source
	Call
	// After moves the catalog's clock on from the step before.
	After time.Duration `hcl:"after"`

	scope *hcl.EvalContext
	// constant holds the arguments, unless they depend on earlier steps.
	constant json.RawMessage
}

// HasStepBlocks reports whether the test's calls are written as step blocks.
func (t *Test) HasStepBlocks() bool { return !t.Has("tool") }

func (t *Test) check() (diags hcl.Diagnostics) {
	if len(t.Steps) == 0 {
		if !t.Has("tool") {
			return hcl.Diagnostics{Errorf(t.Range, "Missing attribute", "This test block needs tool, or step blocks.")}
		}
		t.Steps = []*Step{{Source: t.Source, Call: t.Call}}
		return t.Steps[0].check()
	}
	for _, name := range []string{"tool", "arguments", "expect_error", "expect_detail"} {
		if t.Has(name) {
			diags = append(diags, Errorf(t.At(name), "Conflicting attributes",
				"A test with step blocks makes no call of its own. Move %s into a step.", name))
		}
	}
	for _, assertion := range t.Assertions {
		diags = append(diags, Errorf(assertion.Range, "Misplaced block",
			"A test with step blocks makes no call of its own. Move this assert into the step that it is about."))
	}
	for _, step := range t.Steps {
		step.inheritCaller(t)
	}
	return diags
}

// inheritCaller gives a step what its test says about who calls, where the step does not say.
func (s *Step) inheritCaller(test *Test) {
	if !s.Has("profile") && test.Has("profile") {
		s.Profile, s.attributes["profile"] = test.Profile, test.At("profile")
	}
	if !s.Has("claims") {
		s.Claims = test.Claims
	}
	if !s.Has("approve") {
		s.Approve = test.Approve
	}
}

func (s *Step) check() (diags hcl.Diagnostics) {
	if !s.Has("tool") {
		diags = append(diags, Errorf(s.Range, "Missing attribute", "This step block needs tool."))
	}
	switch {
	case !s.Has("expect_detail"):
	case !s.Has("expect_error"):
		diags = append(diags, Errorf(s.At("expect_detail"), "Missing attribute",
			"Only an error has a detail. Add expect_error, or remove expect_detail."))
	case s.ExpectDetail == "":
		diags = append(diags, Errorf(s.At("expect_detail"), "Invalid value",
			"Every detail holds the empty text, so this checks nothing."))
	}
	return diags
}

// stepArguments computes a step's arguments now, or else checks that they can be computed when it runs.
func (d *decoder) stepArguments(step *Step, position int) {
	step.scope, step.constant = d.scope, json.RawMessage("{}")
	if step.Arguments == nil {
		return
	}
	references := step.Arguments.Variables()
	if slices.ContainsFunc(references, refersToSteps) {
		step.constant = nil
		d.diags = append(d.diags, checkStepReferences(references, position)...)
		_, faults := step.Arguments.Value(withVariables(d.scope, map[string]cty.Value{"steps": cty.DynamicVal}))
		d.diags = append(d.diags, faults...)
		return
	}
	value := d.evaluate(step.Arguments)
	if !value.IsWhollyKnown() {
		return // its fault has been reported
	}
	var err error
	if step.constant, err = argumentsJSON(value); err != nil {
		d.fail(step.At("arguments"), "Invalid value", "Invalid arguments: %s.", err)
	}
}

// ArgumentsAfter returns the step's arguments as JSON, given the result of each step before it.
func (s *Step) ArgumentsAfter(earlier []cty.Value) (json.RawMessage, error) {
	if s.constant != nil {
		return s.constant, nil
	}
	scope := withVariables(s.scope, map[string]cty.Value{"steps": cty.TupleVal(earlier)})
	value, diags := s.Arguments.Value(scope)
	if diags.HasErrors() {
		return nil, errors.New(diags[0].Detail)
	}
	return argumentsJSON(value)
}

func argumentsJSON(value cty.Value) (json.RawMessage, error) {
	if value.IsNull() {
		return json.RawMessage("{}"), nil
	}
	if !isMap(value) {
		return nil, errors.New(`it must be a map, such as { name = "value" }`)
	}
	return toJSON(value)
}

func withVariables(parent *hcl.EvalContext, variables map[string]cty.Value) *hcl.EvalContext {
	scope := parent.NewChild()
	scope.Variables = variables
	return scope
}

func refersToSteps(reference hcl.Traversal) bool { return reference.RootName() == "steps" }

// checkStepReferences finds references to a step that has not run by the time of the one at a position.
func checkStepReferences(references []hcl.Traversal, position int) (diags hcl.Diagnostics) {
	for _, reference := range references {
		if !refersToSteps(reference) {
			continue
		}
		earlier := cty.TupleVal(slices.Repeat([]cty.Value{cty.DynamicVal}, position))
		_, faults := reference.TraverseAbs(&hcl.EvalContext{Variables: map[string]cty.Value{"steps": earlier}})
		if position == 0 || faults.HasErrors() {
			diags = append(diags, Errorf(reference.SourceRange(), "Unknown step",
				"steps holds the results of earlier steps, counted from 0, and this call comes after %s. "+
					"Its own is result.", Counted(position, "step")))
		}
	}
	return diags
}
