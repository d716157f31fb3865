package view

import (
	"fmt"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/review"
)

var headings = map[review.Effect]struct {
	title, meaning string
	look           look
}{
	review.Wider:    {"Wider", "an agent may be able to do more", boldRed},
	review.Narrower: {"Narrower", "an agent can do less", boldGreen},
	review.Wording:  {"Wording", "the model is told something else", boldYellow},
}

// Changes shows a diff, under a heading for each effect, and sums it up.
func (s Style) Changes(changes review.Changes) string {
	var out strings.Builder
	entries := entriesOf(changes)
	for i, change := range entries {
		if i == 0 || entries[i-1].Effect != change.Effect {
			heading := headings[change.Effect]
			fmt.Fprintf(&out, "%s: %s\n", s.paint(heading.look, heading.title), heading.meaning)
		}
		lines := []string{"  " + change.String()}
		for _, detail := range change.Details {
			lines = append(lines, "it "+dsl.OneLine(detail))
		}
		if change.Sample != "" {
			lines = append(lines, "such as "+change.Sample)
		}
		lines = append(lines, change.quoted...)
		if change.Under != nil {
			lines = append(lines, "with "+dsl.OneLine(valuesUnder(change.Change)))
		}
		if change.Source != "" {
			lines = append(lines, "at "+dsl.OneLine(change.Source))
		}
		out.WriteString(strings.Join(lines, "\n      ") + "\n")
		if i+1 == len(entries) || entries[i+1].Effect != change.Effect {
			out.WriteByte('\n')
		}
	}
	return Inert(out.String()) + sumUp(changes) + "\n"
}

// Values says, in a line for each, under which values of a policy's variables a report was made.
func Values(all ...dsl.Values) string {
	var out strings.Builder
	for _, values := range all {
		if text := values.String(); text != "" {
			out.WriteString("With " + text + "\n")
		}
	}
	return Inert(out.String())
}

// valuesUnder lists the values under which a change holds.
func valuesUnder(change review.Change) string {
	const shown = 4
	return dsl.Listed(change.Under, shown)
}

func countEffects(changes review.Changes) map[review.Effect]int {
	counts := map[review.Effect]int{}
	for _, change := range changes {
		counts[change.Effect]++
	}
	return counts
}

func sumUp(changes review.Changes) string {
	if len(changes) == 0 {
		return "No change to what an agent can do or is told."
	}
	verb := "does not widen"
	if changes.Widens() {
		verb = "widens"
	}
	counts := countEffects(changes)
	return fmt.Sprintf("This change %s what an agent can do: %d wider, %d narrower, %d in wording.",
		verb, counts[review.Wider], counts[review.Narrower], counts[review.Wording])
}
