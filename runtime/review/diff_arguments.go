package review

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/schemadiff"
)

func isAboutArguments(key string) bool {
	return key == "parameter" || key == "group" || key == "payload_as" || key == "schema" || key == "checked_schema"
}

// parameter is one version of a value of the request. Its label is empty if that version has no such value.
type parameter struct {
	runtime.Parameter
	label string
	at    hcl.Range
}

func parameterOf(fact *runtime.Fact) parameter {
	if fact == nil {
		return parameter{}
	}
	return parameter{decoded[runtime.Parameter](fact), fact.Label, fact.At}
}

// isArgument reports whether the value is a whole argument, and not fixed or a part of one.
func (p parameter) isArgument() bool { return p.Argument != "" && p.Within == nil }

// path leads from the arguments to the value.
func (p parameter) path() []string { return append([]string{p.Argument}, p.Within...) }

// argumentDiff compares what a tool takes. A value is known by its place in the request, so a new
// name for the same value is wording, and the same name for another value is not.
type argumentDiff struct {
	*comparison
	pairs   [][2]parameter
	checked *schemadiff.Comparison
	// The schema repeats the policy's rules. These hold what has been reported already: the effect
	// of each path and keyword, and the paths of the values that are fixed on one side.
	told   map[[2]string]Effect
	pinned map[string]bool
}

// Positions in a pair.
const oldVersion, newVersion = 0, 1

func (c *comparison) arguments() {
	enforced := func(t runtime.Section) schemadiff.Document {
		if checked := t.Get("checked_schema"); checked.Value != nil {
			return schemadiff.NewDocument(checked.Value)
		}
		return schemadiff.NewDocument(t.Get("schema").Value)
	}
	a := &argumentDiff{comparison: c, told: map[[2]string]Effect{}, pinned: map[string]bool{}}
	a.checked = &schemadiff.Comparison{Old: enforced(c.old), New: enforced(c.next)}
	for was, is := range paired(c.old.All("parameter"), c.next.All("parameter"), byLabel) {
		a.pairs = append(a.pairs, [2]parameter{parameterOf(was), parameterOf(is)})
	}
	for _, pair := range a.pairs {
		a.parameter(pair[0], pair[1])
	}
	a.groups()
	a.payloads()
	if c.old.Get("checked_schema").Value == nil && c.next.Get("checked_schema").Value == nil {
		a.schemas(a.checked, Wider, Narrower, Wording)
		return
	}
	a.schemas(a.checked, Wider, Narrower)
	shown := func(t runtime.Section) schemadiff.Document { return schemadiff.NewDocument(t.Get("schema").Value) }
	a.schemas(&schemadiff.Comparison{Old: shown(c.old), New: shown(c.next)}, Wording)
}

// schemas compares each argument with the one that filled the same value, and then all the rest.
func (a *argumentDiff) schemas(c *schemadiff.Comparison, wanted ...Effect) {
	flush := func(at hcl.Range) {
		for _, f := range c.Findings {
			pinned := f.Path != "" && a.pinned[f.Path]
			if slices.Contains(wanted, f.Effect) && !pinned && a.told[[2]string{f.Path, f.Keyword}] != f.Effect {
				a.finding(f, riskArgument, at)
			}
		}
		c.Findings = nil
	}
	oldNames, newNames := map[string]bool{}, map[string]bool{}
	old, next := schemadiff.Properties(c.Old.Root), schemadiff.Properties(c.New.Root)
	oldRequired, newRequired := schemadiff.Required(c.Old.Root), schemadiff.Required(c.New.Root)
	for _, pair := range a.pairs {
		was, is := pair[0], pair[1]
		oldNames[was.Argument], newNames[is.Argument] = true, true
		if was.isArgument() && is.isArgument() {
			c.Compare(is.Argument, old[was.Argument], next[is.Argument])
			c.Requirement(is.Argument, slices.Contains(oldRequired, was.Argument), slices.Contains(newRequired, is.Argument))
			flush(is.at)
		}
	}
	c.CompareRoots(oldNames, newNames)
	flush(a.where("schema"))
}

// groups compares what the body's objects demand of their parts together.
func (a *argumentDiff) groups() {
	required := schemadiff.Required(a.checked.New.Root)
	mayBeLeftOut := func(label string) bool {
		return slices.ContainsFunc(a.pairs, func(pair [2]parameter) bool {
			is := pair[newVersion]
			return is.label == label && is.Argument != "" && !slices.Contains(required, is.Argument) || strings.HasPrefix(is.label, label+".")
		})
	}
	for was, is := range a.changed("group") {
		label, none := cmp.Or(is, was).Label, new(runtime.Fact)
		c := schemadiff.Comparison{Old: schemadiff.NewDocument(cmp.Or(was, none).Value), New: schemadiff.NewDocument(cmp.Or(is, none).Value)}
		c.CompareRoots(nil, nil)
		for _, f := range c.Findings {
			part := label
			if f.Path != "" {
				part = partsOf(label) + f.Path
			}
			if f.Keyword != "required" || f.Effect != Wider || mayBeLeftOut(part) {
				a.report(f.Effect, riskArgument, a.subject.At, "%s: %s", part, f.Text)
			}
		}
	}
}

// payloads compares what each media type takes, since the argument's schema is only their union.
// Where the old version had one schema for them all, that union is the whole comparison.
func (a *argumentDiff) payloads() {
	offered := append(a.next.Labels("other_media_type"), a.next.Get("media_type").Text())
	body := slices.IndexFunc(a.pairs, func(pair [2]parameter) bool { return pair[newVersion].label == "body" && pair[newVersion].isArgument() })
	for was, is := range a.changed("payload_as") {
		if was == nil || body < 0 || !slices.Contains(offered, was.Label) {
			continue
		}
		argument := a.pairs[body][newVersion].Argument
		c, holder := schemadiff.Comparison{Old: schemadiff.NewDocument(was.Value), New: a.checked.New}, argument
		if is != nil {
			c.New, holder = schemadiff.NewDocument(is.Value), "payload"
		}
		c.Compare(argument, schemadiff.Properties(c.Old.Root)["payload"], schemadiff.Properties(c.New.Root)[holder])
		for _, f := range c.Findings {
			if f.Effect != Wording {
				a.report(f.Effect, riskArgument, a.subject.At, "argument %s, as %s: %s", f.Path, was.Label, f.Text)
			}
		}
	}
}

func (a *argumentDiff) finding(f schemadiff.Finding, r risk, at hcl.Range) {
	subject := "argument " + f.Path
	if f.Path == "" {
		subject = "the arguments"
	}
	change := a.report(f.Effect, r, at, "%s: %s", subject, f.Text)
	change.Before, change.After = f.Before, f.After
}
