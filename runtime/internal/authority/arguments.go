package authority

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/runtime/internal/schemadiff"
)

// The keys of what a tool takes. They are compared together, since a schema repeats the policy's rules.
var (
	Parameters = NewTable[Parameter](ToolSection, "parameter", argumentComparer{})
	// Groups holds what each of a body's objects demands of its parts together.
	Groups = NewTable[Schema](ToolSection, "group", argumentComparer{})
	// Payloads holds what each media type takes, where they differ.
	Payloads = NewTable[Schema](ToolSection, "payload_as", argumentComparer{})
	// InputSchema is what the model is shown. CheckedSchema is what is enforced, where that is more.
	InputSchema   = NewSetting[Schema](ToolSection, "schema", argumentComparer{})
	CheckedSchema = NewSetting[Schema](ToolSection, "checked_schema", argumentComparer{})
)

type argumentComparer struct{}

func (argumentComparer) Compare(c *Comparison) {
	if !c.argumentsCompared {
		c.argumentsCompared = true
		c.compareArguments()
	}
	c.AllowsTheSame() // schemadiff has reported whatever it could not prove to be the same
}

func shownSchema(t Section) schemadiff.Document { return InputSchema.Of(t).document() }

func enforcedSchema(t Section) schemadiff.Document {
	if CheckedSchema.In(t) {
		return CheckedSchema.Of(t).document()
	}
	return shownSchema(t)
}

// parameter is one version of a value of the request. Its label is empty if that version has no such value.
type parameter struct {
	Parameter
	label string
	at    hcl.Range
	// uncompared holds the fields that this release has no rule for.
	uncompared map[string]string
}

func parameterOf(fact *Fact) parameter {
	if fact == nil {
		return parameter{}
	}
	return parameter{Parameters.Value(fact), fact.Label, fact.At, uncomparedFields(fact)}
}

// isArgument reports whether the value is a whole argument, and not fixed or a part of one.
func (p parameter) isArgument() bool { return p.Argument != "" && p.Within == nil }

// path leads from the arguments to the value.
func (p parameter) path() []string { return append([]string{p.Argument}, p.Within...) }

// argumentDiff compares what a tool takes. A value is known by its place in the request, so a new
// name for the same value is wording, and the same name for another value is not.
type argumentDiff struct {
	*Comparison
	pairs   [][2]parameter
	checked *schemadiff.Comparison
	// The schema repeats the policy's rules. These hold what has been reported already: the effect
	// of each path and keyword, and the paths of the values that are fixed on one side.
	told   map[[2]string]Effect
	pinned map[string]bool
}

// Positions in a pair.
const oldVersion, newVersion = 0, 1

func (c *Comparison) compareArguments() {
	a := &argumentDiff{Comparison: c, told: map[[2]string]Effect{}, pinned: map[string]bool{}}
	a.checked = &schemadiff.Comparison{Old: enforcedSchema(c.Old), New: enforcedSchema(c.New)}
	for was, is := range paired(Parameters.Facts(c.Old), Parameters.Facts(c.New), byLabel) {
		a.pairs = append(a.pairs, [2]parameter{parameterOf(was), parameterOf(is)})
	}
	for _, pair := range a.pairs {
		a.parameter(pair[0], pair[1])
	}
	a.groups()
	a.payloads()
	if !CheckedSchema.In(c.Old) && !CheckedSchema.In(c.New) {
		a.schemas(a.checked, Wider, Narrower, Wording)
		return
	}
	a.schemas(a.checked, Wider, Narrower)
	a.schemas(&schemadiff.Comparison{Old: shownSchema(c.Old), New: shownSchema(c.New)}, Wording)
}

// schemas compares each argument with the one that filled the same value, and then all the rest.
func (a *argumentDiff) schemas(c *schemadiff.Comparison, wanted ...Effect) {
	flush := func(at hcl.Range) {
		for _, f := range c.Findings {
			pinned := f.Path != "" && a.pinned[f.Path]
			if slices.Contains(wanted, f.Effect) && !pinned && a.told[[2]string{f.Path, f.Keyword}] != f.Effect {
				a.finding(f, RiskArgument, at)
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
			wasRequired := slices.Contains(oldRequired, was.Argument)
			c.Requirement(is.Argument, wasRequired, slices.Contains(newRequired, is.Argument))
			flush(is.at)
		}
	}
	c.CompareRoots(oldNames, newNames)
	flush(cmp.Or(InputSchema.At(a.New), a.subject.At))
}

// groups compares what the body's objects demand of their parts together.
func (a *argumentDiff) groups() {
	required := schemadiff.Required(a.checked.New.Root)
	// isAlwaysSent reports whether a part, or anything inside it, is in every request. A group lists no such leaf.
	isAlwaysSent := func(label string) bool {
		return slices.ContainsFunc(a.pairs, func(pair [2]parameter) bool {
			is := pair[newVersion]
			isSent := is.Argument == "" || slices.Contains(required, is.Argument)
			return isSent && (is.label == label || strings.HasPrefix(is.label, label+"."))
		})
	}
	isLeaf := func(label string) bool { return slices.Contains(Parameters.Labels(a.New), label) }
	for was, is := range a.changed(Groups.name) {
		a.AllowsTheSame() // but for the findings
		label := cmp.Or(is, was).Label
		old, next := Groups.Value(was).document(), Groups.Value(is).document()
		c := schemadiff.Comparison{Old: old, New: next}
		c.CompareRoots(nil, nil)
		for _, f := range c.Findings {
			part := label
			if f.Path != "" {
				part = partsOf(label) + f.Path
			}
			switch {
			case f.Keyword != "required":
			case f.Effect == Wider && isLeaf(part) && isAlwaysSent(part):
				continue
			case f.Effect == Narrower && !isLeaf(part) && !isAlwaysSent(part):
				f.Effect, f.Text = Wider, f.Text+", so it is now sent even if it is empty"
			}
			a.Report(f.Effect, RiskArgument, a.subject.At, "%s: %s", part, f.Text)
		}
	}
}

// payloads compares what each media type takes, since the argument's schema is only their union.
// Where the old version had one schema for them all, that union is the whole comparison.
func (a *argumentDiff) payloads() {
	offered := append(OtherMediaTypes.Labels(a.New), MediaType.Of(a.New))
	body := slices.IndexFunc(a.pairs, func(pair [2]parameter) bool {
		return pair[newVersion].label == "body" && pair[newVersion].isArgument()
	})
	for was, is := range a.changed(Payloads.name) {
		a.AllowsTheSame() // but for the findings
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
				a.Report(f.Effect, RiskArgument, a.subject.At, "argument %s, as %s: %s", f.Path, was.Label, f.Text)
			}
		}
	}
}

func (a *argumentDiff) finding(f schemadiff.Finding, r Risk, at hcl.Range) {
	subject := "argument " + f.Path
	if f.Path == "" {
		subject = "the arguments"
	}
	change := a.Report(f.Effect, r, at, "%s: %s", subject, f.Text)
	change.Before, change.After = f.Before, f.After
}
