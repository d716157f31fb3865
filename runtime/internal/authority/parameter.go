package authority

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/schemadiff"
)

// parameter compares who gives one value of the request, and under which of the policy's rules.
func (a *argumentDiff) parameter(was, is parameter) {
	at, label := cmp.Or(is.at, a.subject.At), cmp.Or(is.label, was.label)
	switch {
	case was.ValueCaller != "" || is.ValueCaller != "":
		a.callerPin(was, is, label, at)
	case was.Value != nil || is.Value != nil:
		a.pin(was, is, label, at)
	case is.isArgument() && !was.isArgument():
		change := a.Report(Wider, RiskArgument, at, "has a new argument %s, sent as %s", is.Argument, label)
		change.After = a.description(is.Argument)
	case was.isArgument() && !is.isArgument():
		if slices.Contains(schemadiff.Required(a.checked.Old.Root), was.Argument) {
			a.Report(Wider, RiskArgument, at,
				"no longer has the argument %s, so %s need no longer be sent", was.Argument, label)
		} else {
			a.Report(Narrower, RiskArgument, at, "no longer has the argument %s", was.Argument)
		}
	default:
		if was.isArgument() && was.Argument != is.Argument {
			a.Report(Wording, RiskText, at, "argument %s is renamed %s", was.Argument, is.Argument)
		}
		a.rule(was, is, at)
	}
	a.callerEnum(was, is, label, at)
	isServer := strings.HasPrefix(label, "server ") // whose default shows in the request
	if was.Value == nil && is.Value == nil && !isServer && !bytes.Equal(was.Default, is.Default) {
		summary := Transition("the default of "+label, string(was.Default), string(is.Default))
		a.Report(Wider, RiskPin, at, "%s", summary)
	}
	if was.label != "" && is.label != "" && was.Style != is.Style {
		summary := Transition("the style of "+label, cmp.Or(was.Style, "the default"), cmp.Or(is.Style, "the default"))
		effect := Wider
		if was.Style == cmp.Or(is.Style, "simple")+" slashes" { // the value is one segment again
			effect = Narrower
		}
		a.Report(effect, RiskArgument, at, "%s", summary)
	}
	if !maps.Equal(was.uncompared, is.uncompared) {
		a.Report(Wider, RiskPin, at, "a rule of %s changes", label)
	}
}

func (a *argumentDiff) description(argument string) string {
	shown := shownSchema(a.New)
	return shown.Description(schemadiff.Properties(shown.Root)[argument])
}

// rule compares what the policy demands of a value that the model gives.
func (a *argumentDiff) rule(was, is parameter, at hcl.Range) {
	named := is
	if is.Argument == "" {
		named = was
	}
	path := cmp.Or(strings.Join(named.path(), "."), named.label)
	var c schemadiff.Comparison
	c.Compare(path, jsontree.Read(was.Constraints), jsontree.Read(is.Constraints))
	c.Requirement(path, was.Required, is.Required)
	for _, f := range c.Findings {
		a.told[[2]string{f.Path, f.Keyword}] = f.Effect
		a.finding(f, RiskPin, at)
	}
}

// pin compares a value that the policy fixes on at least one side.
func (a *argumentDiff) pin(was, is parameter, label string, at hcl.Range) {
	switch {
	case bytes.Equal(was.Value, is.Value):
	case is.Value == nil:
		a.pinned[strings.Join(a.inside(label, newVersion), ".")] = true
		change := a.Report(Wider, RiskPin, at, "%s is no longer fixed to %s", label, was.Value)
		if is.Argument != "" {
			change.Summary += ": the model now chooses it, as " + strings.Join(is.path(), ".") + ", " + is.constraintsInWords()
			change.After = a.description(is.Argument)
		}
	case was.Value != nil:
		summary := Transition("the fixed value of "+label, string(was.Value), string(is.Value))
		a.Report(Wider, RiskPin, at, "%s", summary)
	case a.couldSend(was, is):
		a.pinned[strings.Join(a.inside(label, oldVersion), ".")] = true
		a.Report(Narrower, RiskPin, at, "%s is now fixed to %s", label, is.Value)
	default:
		a.Report(Wider, RiskPin, at,
			"%s is now fixed to %s, which the model is not known to have been able to send", label, is.Value)
	}
}

// constraintsInWords gives the policy's rules about a value that the model gives.
func (p parameter) constraintsInWords() string {
	var rules []string
	for _, keyword := range jsontree.Read(p.Constraints).Members {
		rules = append(rules, keyword.Key+" "+string(keyword.JSON()))
	}
	if rules == nil {
		return "with no rule of the policy's"
	}
	return "within " + strings.Join(rules, " and ")
}

// couldSend reports whether the old version let the model send what the new one fixes.
func (a *argumentDiff) couldSend(was, is parameter) bool {
	path := a.inside(is.label, oldVersion)
	if was.Argument != "" {
		path = was.path()
	}
	return path != nil && a.checked.Old.Accepts(path, is.Value) &&
		a.checked.Old.Allows(jsontree.Read(was.Constraints), is.Value)
}

// inside finds a body's value within an argument that stays whole.
func (a *argumentDiff) inside(label string, version int) []string {
	for _, pair := range a.pairs {
		holder := pair[version]
		rest, ok := strings.CutPrefix(label, partsOf(holder.label))
		if ok && holder.isArgument() && strings.HasPrefix(label, "body ") {
			return append(holder.path(), strings.Split(rest, ".")...)
		}
	}
	return nil
}

// partsOf is how the labels of the values inside a body, or inside one of its objects, start.
func partsOf(label string) string {
	if label == "body" {
		return "body "
	}
	return label + "."
}
