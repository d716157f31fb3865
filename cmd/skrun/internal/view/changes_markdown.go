package view

import (
	"fmt"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/review"
	"github.com/skrun/skrun/runtime/tool"
)

// GitHub refuses a comment of more than 65,536 characters.
const (
	commentBytes = 60_000
	summaryChars = 1000
)

// ChangesAsMarkdown lays the changes out as a comment for a pull request. All that comes from a policy or
// a spec is inside code, where no link, image, mention or HTML is live. If there is too much, every
// summary gets room before any quoted text does, so that long wording cannot push a widening out.
func ChangesAsMarkdown(changes review.Changes, compared ...dsl.Values) string {
	entries := entriesOf(changes)
	out, room := new(strings.Builder), commentBytes
	fit := func(text string) string {
		if len(text) > room {
			return ""
		}
		room -= len(text)
		return text
	}
	items := make([]string, len(entries))
	for i, change := range entries {
		items[i] = fit(markdownItem(change.Change))
		if items[i] == "" {
			room = 0
		}
	}
	fmt.Fprintf(out, "### skrun diff\n\n**%s**\n", sumUp(changes))
	for _, values := range compared {
		if text := values.String(); text != "" {
			out.WriteString(fit("\nWith " + codeSpan(tool.Shorten(text, summaryChars)) + "\n"))
		}
	}
	incomplete, counts := 0, countEffects(changes)
	for i, change := range entries {
		if i == 0 || entries[i-1].Effect != change.Effect {
			fmt.Fprintf(out, "\n#### %s (%d)\n\n", headings[change.Effect].title, counts[change.Effect])
		}
		quoted := markdownQuote(change.quoted)
		shown := fit(quoted)
		out.WriteString(items[i] + shown)
		if items[i] == "" || shown != quoted {
			incomplete++
		}
	}
	if incomplete > 0 {
		fmt.Fprintf(out, "\n**For lack of room, %s cannot be shown in full. Run `skrun diff` to read all.**\n",
			dsl.Counted(incomplete, "change"))
	}
	return Inert(out.String())
}

func markdownItem(c review.Change) string {
	summary := tool.Shorten(c.Summary, summaryChars)
	item := "- " + codeSpan(c.Subject()) + ": " + codeSpan(summary)
	if c.Details != nil {
		item += "; it " + codeSpan(tool.Shorten(strings.Join(c.Details, "; "), summaryChars))
	}
	if c.Sample != "" {
		item += ", such as " + codeSpan(c.Sample)
	}
	if c.Under != nil {
		item += " with " + codeSpan(tool.Shorten(valuesUnder(c), summaryChars))
	}
	if c.Source != "" {
		item += " at " + codeSpan(c.Source)
	}
	return item + "\n"
}

func markdownQuote(lines []string) string {
	if lines == nil {
		return ""
	}
	text := strings.Join(lines, "\n  ")
	fence := backticksAround(text, 3)
	return "  " + fence + "diff\n  " + text + "\n  " + fence + "\n"
}

func codeSpan(text string) string {
	text = dsl.OneLine(text)
	ticks := backticksAround(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// backticksAround returns a run of backticks that is longer than any in the text.
func backticksAround(text string, least int) string {
	for run := range strings.FieldsFuncSeq(text, func(r rune) bool { return r != '`' }) {
		least = max(least, len(run)+1)
	}
	return strings.Repeat("`", least)
}
