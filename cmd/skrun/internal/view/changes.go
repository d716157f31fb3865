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
	for i, change := range changes {
		if i == 0 || changes[i-1].Effect != change.Effect {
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
		lines = append(lines, quotedLines(change)...)
		if change.Source != "" {
			lines = append(lines, "at "+dsl.OneLine(change.Source))
		}
		out.WriteString(strings.Join(lines, "\n      ") + "\n")
		if i+1 == len(changes) || changes[i+1].Effect != change.Effect {
			out.WriteByte('\n')
		}
	}
	return Inert(out.String()) + sumUp(changes) + "\n"
}

// quotedLines shows a change's text in full: "-" marks a line from before, "+" one from after, and "="
// one that both start or end with. No line is unmarked, so none can pass for part of the report.
func quotedLines(change review.Change) (quoted []string) {
	before, after := visibleLines(change.Before), visibleLines(change.After)
	head, tail, shared := 0, 0, min(len(before), len(after))
	for head < shared && before[head] == after[head] {
		head++
	}
	for head+tail < shared && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	quote := func(mark string, lines []string) {
		for _, line := range lines {
			quoted = append(quoted, strings.TrimRight(mark+" "+line, " "))
		}
	}
	quote("=", after[:head])
	quote("-", before[head:len(before)-tail])
	quote("+", after[head:len(after)-tail])
	quote("=", after[len(after)-tail:])
	return quoted
}

func visibleLines(text string) (lines []string) {
	for line := range strings.Lines(dsl.Visible(text)) {
		lines = append(lines, strings.TrimSuffix(line, "\n"))
	}
	return lines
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
