package authority

import (
	"bytes"
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/itchyny/gojq"

	"github.com/skrun/skrun/runtime/internal/canonical"
)

// The keys of a known block's section.
var (
	KnownValues = NewSet(KnownSection, "value", knownValuesComparer{})
	IgnoreCase  = NewSetting[bool](KnownSection, "ignore_case",
		Toggle(RiskPin, "", "now tells upper case from lower", "now ignores case"))
	TTL = NewSetting[string](KnownSection, "ttl", CompareFunc(compareTTL))
	// Lookups and Remembers are labelled by the tool.
	Lookups   = NewTable[[]Selection](KnownSection, "lookup", compareSources("looks up"))
	Remembers = NewTable[[]Selection](KnownSection, "remember", compareSources("remembers"))
)

// Known holds the name of the set that each of a tool's values must be a member of.
var Known = NewTable[string](ToolSection, "known", CompareFunc(compareKnown))

// Selection is what one lookup or remember block takes from a tool's replies.
type Selection struct {
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Select    string          `json:"select"`
}

// NewSelection spells a selection the same way however it was laid out.
func NewSelection(arguments json.RawMessage, program string) Selection {
	selection := Selection{Select: strings.TrimSpace(program)}
	if len(arguments) > len("{}") {
		selection.Arguments = canonical.Value(nil, arguments)
	}
	return selection
}

// Compare orders selections.
func (s Selection) Compare(other Selection) int {
	return cmp.Or(bytes.Compare(s.Arguments, other.Arguments), cmp.Compare(s.Select, other.Select))
}

// Of words the selection from a tool.
func (s Selection) Of(tool string) string {
	return strings.Join(strings.Fields(s.Select), " ") + " from " + strings.TrimSpace(tool+" "+string(s.Arguments))
}

// selectionsBeyond lists the selections that some others lack, whatever their programs' layout.
func selectionsBeyond(selections, others []Selection) []Selection {
	return slices.DeleteFunc(slices.Clone(selections), func(s Selection) bool {
		return slices.ContainsFunc(others, func(other Selection) bool {
			return bytes.Equal(s.Arguments, other.Arguments) && isSameProgram(s.Select, other.Select)
		})
	})
}

// isSameProgram sees through a jq program's layout and comments.
func isSameProgram(a, b string) bool {
	first, firstErr := gojq.Parse(a)
	second, err := gojq.Parse(b)
	return firstErr == nil && err == nil && first.String() == second.String()
}

func compareSources(verb string) CompareFunc {
	return func(c *Comparison) {
		for was, is := range c.Changed() {
			old, next := Table[[]Selection]{}.Value(was), Table[[]Selection]{}.Value(is)
			c.AllowsTheSame() // but for the selections that one side lacks
			for _, gained := range selectionsBeyond(next, old) {
				c.Report(Wider, RiskPin, is.At, "now %s %s", verb, gained.Of(is.Label))
			}
			for _, lost := range selectionsBeyond(old, next) {
				c.Report(Narrower, RiskPin, c.subject.At, "no longer %s %s", verb, lost.Of(was.Label))
			}
		}
	}
}

// compareTTL leaves a ttl that comes with the first source, or goes with the last, to that source.
func compareTTL(c *Comparison) {
	if was, is := c.Texts(); was == "" || is == "" {
		c.LeaveTo(Lookups.Key, Remembers.Key)
		return
	}
	DurationLimit(c)
}

// ValuePattern is the regular expression for a known block's value, in which a star is a part of a name or
// an address.
func ValuePattern(value string) string {
	return strings.ReplaceAll(regexp.QuoteMeta(value), `\*`, `[A-Za-z0-9._+-]+`)
}

// coveredBy returns a test of whether a section's patterns match all that a value does.
func coveredBy(set Section) func(value string) bool {
	var patterns []string
	for _, value := range KnownValues.Labels(set) {
		if strings.Contains(value, "*") {
			// A star covers another's star too.
			patterns = append(patterns, strings.ReplaceAll(ValuePattern(value), "[A-Z", "[*A-Z"))
		}
	}
	all, err := regexp.Compile(`\A(?:` + strings.Join(patterns, "|") + `)\z`)
	return func(value string) bool {
		// As a URL, a value with a dot segment would lead out from under the pattern.
		return patterns != nil && err == nil && !strings.Contains(value, "/.") && all.MatchString(value)
	}
}

type knownValuesComparer struct{}

func (knownValuesComparer) Compare(c *Comparison) {
	wasKnown, isKnown := coveredBy(c.Old), coveredBy(c.New)
	var gained, lost []string
	for was, is := range c.Changed() {
		c.AllowsTheSame() // but for those that are reported together below
		if was == nil && !wasKnown(is.Label) {
			gained = append(gained, cmp.Or(is.Label, `""`))
		} else if is == nil && !isKnown(was.Label) {
			lost = append(lost, cmp.Or(was.Label, `""`))
		}
	}
	for values := range slices.Chunk(gained, NamesShown) { // a reviewer must see each
		c.Report(Wider, RiskPin, c.At(), "now includes %s", strings.Join(values, ", "))
	}
	if lost != nil {
		c.Report(Narrower, RiskPin, c.At(), "no longer includes %s", Some(lost, NamesShown))
	}
}

func compareKnown(c *Comparison) {
	gained := func(is *Fact) string { return "must now be among the known " + is.text() }
	lost := func(was *Fact) string { return "need no longer be among the known " + was.text() }
	c.compareValueRule(gained, lost, func(was, is *Fact) {
		old, next := c.Before.Find(KnownSection, was.text()), c.After.Find(KnownSection, is.text())
		next.Name = old.Name
		effect := Wording
		for _, change := range Diff(Authority{old}, Authority{next}) {
			if change.Effect != Wording && effect != Wider {
				effect = change.Effect
			}
		}
		c.Report(effect, RiskPin, is.At, "%s must now be among the known %s, in place of %s",
			is.Label, is.text(), was.text())
	})
}

// addedDefinition reports a new set or budget. It allows nothing by itself: each value that names it is compared.
func (c *Comparison) addedDefinition() {
	change := c.Report(Wording, RiskText, c.subject.At, "is new")
	if c.subject.Kind == BudgetSection {
		change.Details = []string{DescribeBudget(c.New)}
	} else {
		change.Details = DescribeKnown(c.New)
	}
}

// DescribeKnown words where a set's members come from, a line for each source.
func DescribeKnown(set Section) (lines []string) {
	if values := KnownValues.Labels(set); values != nil {
		lines = append(lines, "includes "+Some(values, NamesShown))
	}
	add := func(verb string, key Table[[]Selection]) {
		for tool, selections := range key.All(set) {
			for _, selection := range selections {
				lines = append(lines, verb+" "+selection.Of(tool)+", for "+TTL.Of(set))
			}
		}
	}
	add("looks up", Lookups)
	add("remembers", Remembers)
	if lines == nil {
		return []string{"has no members"}
	}
	if IgnoreCase.Of(set) {
		lines = append(lines, "ignores case")
	}
	return lines
}
