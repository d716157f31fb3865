package review

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/skrun/skrun/dsl"
)

// maxCombinations bounds how often a comparison compiles each version with values that nobody chose.
const maxCombinations = 64

// choicesOf returns the values that matter to either policy, for as many variables as can all be tried. It also
// names the other variables that either uses.
func choicesOf(policies ...*dsl.Policy) (tried map[string][]cty.Value, open []string) {
	all, isOpen := map[string][]cty.Value{}, map[string]bool{}
	for _, policy := range policies {
		for name, choices := range policy.Choices() {
			isOpen[name] = isOpen[name] || !choices.Complete
			for _, value := range choices.Values {
				if !slices.ContainsFunc(all[name], value.RawEquals) {
					all[name] = append(all[name], value)
				}
			}
		}
	}
	tried, count := map[string][]cty.Value{}, 1
	for _, name := range slices.Sorted(maps.Keys(isOpen)) {
		if !isOpen[name] && count*len(all[name]) <= maxCombinations {
			tried[name] = all[name]
			count *= len(all[name])
		} else {
			open = append(open, name)
		}
	}
	return tried, open
}

// A combination gives each of some variables a value, which is a text or a bool.
type combination map[string]cty.Value

// combinations lists every way to give each variable one of its choices. It is empty if there are no variables.
func combinations(choices map[string][]cty.Value) []combination {
	if len(choices) == 0 {
		return nil
	}
	all := []combination{{}}
	for _, name := range slices.Sorted(maps.Keys(choices)) {
		var longer []combination
		for _, partial := range all {
			for _, value := range choices[name] {
				next := maps.Clone(partial)
				next[name] = value
				longer = append(longer, next)
			}
		}
		all = longer
	}
	return all
}

func (c combination) String() string {
	var settings []string
	for _, name := range slices.Sorted(maps.Keys(c)) {
		settings = append(settings, name+" = "+spellValue(c[name]))
	}
	return strings.Join(settings, " and ")
}

func spellValue(value cty.Value) string {
	switch {
	case value.Type() == cty.Bool:
		return fmt.Sprint(value.True())
	case value.AsString() == dsl.OtherValue:
		return dsl.OtherValue
	}
	return fmt.Sprintf("%q", value.AsString())
}
