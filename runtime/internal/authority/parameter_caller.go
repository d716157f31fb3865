package authority

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
)

// fixedTo words what a value is fixed to. It is empty if the value is not fixed.
func (p Parameter) fixedTo() string { return cmp.Or(spellCaller(p.ValueCaller), string(p.Value)) }

func spellCaller(name string) string {
	if name == "" {
		return ""
	}
	return dsl.CallerRef(name).String()
}

// callerPin compares a value that, on at least one side, is fixed to one of the caller's.
func (a *argumentDiff) callerPin(was, is parameter, label string, at hcl.Range) {
	// A caller's value must meet the policy's constraints too.
	keepsConstraints := was.Constraints == nil || bytes.Equal(was.Constraints, is.Constraints)
	couldSendAny := was.Argument != "" || a.inside(label, oldVersion) != nil
	switch {
	case was.fixedTo() == is.fixedTo():
		a.rule(was, is, at)
	case is.fixedTo() == "":
		a.pinned[strings.Join(a.inside(label, newVersion), ".")] = true
		a.Report(Wider, RiskPin, at, "%s is no longer fixed to %s", label, was.fixedTo())
	case was.fixedTo() == "":
		a.pinned[strings.Join(a.inside(label, oldVersion), ".")] = true
		a.Report(NarrowerIf(couldSendAny && keepsConstraints), RiskPin, at, "%s is now fixed to %s", label, is.fixedTo())
	default:
		a.Report(Wider, RiskPin, at, "%s", Transition("the fixed value of "+label, was.fixedTo(), is.fixedTo()))
	}
}

// callerEnum compares which of the caller's values a value must be one of.
func (a *argumentDiff) callerEnum(was, is parameter, label string, at hcl.Range) {
	isGone := is.label == "" && a.inside(label, newVersion) == nil
	if was.EnumCaller != is.EnumCaller && !isGone {
		summary := Transition("the enum of "+label, spellCaller(was.EnumCaller), spellCaller(is.EnumCaller))
		a.Report(NarrowerIf(was.EnumCaller == ""), RiskPin, at, "%s", summary)
	}
}
