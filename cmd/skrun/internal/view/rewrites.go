package view

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/aymanbagabas/go-udiff/lcs"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/review"
)

// An entry is one item of a diff's report: a change, or all the changes that rewrite a text in the same way.
type entry struct {
	review.Change
	// quoted shows text that the model reads. Each line starts with "-" or "+", so none can pass for part of the report.
	quoted []string
}

// A rewrite replaces some words of a text.
type rewrite struct {
	removed, added string
	// before and after are the words on each side, which stay.
	before, after string
}

// sharedRewrite is the least number of texts in which a rewrite is listed once for them all. Fewer are each
// shown in their own context.
const sharedRewrite = 3

// entriesOf lists the changes as a report shows them. Of a text that was rewritten it quotes only the changed
// words, and a rewrite that many texts share is listed once, after the rest.
func entriesOf(changes review.Changes) (entries []entry) {
	type words struct{ removed, added string }
	rewrites, sharing := make([][]rewrite, len(changes)), map[words][]int{}
	for i, change := range changes {
		if change.Effect == review.Wording && change.Before+change.After != "" {
			rewrites[i] = rewritesOf(change.Before, change.After)
		}
		for _, r := range rewrites[i] {
			key := words{r.removed, r.added}
			sharing[key] = slices.Compact(append(sharing[key], i))
		}
	}
	var shared []entry
	listed := map[words]bool{}
	for i, change := range changes {
		own := entry{Change: change}
		for _, r := range rewrites[i] {
			key := words{r.removed, r.added}
			if len(sharing[key]) < sharedRewrite {
				own.quoted = append(own.quoted, r.lines()...)
			} else if !listed[key] {
				listed[key] = true
				shared = append(shared, sharedEntry(changes, sharing[key], r))
			}
		}
		if rewrites[i] == nil {
			own.quoted = append(quote("-", change.Before), quote("+", change.After)...)
		}
		if rewrites[i] == nil || own.quoted != nil {
			entries = append(entries, own)
		}
	}
	return append(entries, shared...)
}

// sharedEntry names all that a rewrite is made in, and shows it as it is in the first.
func sharedEntry(changes review.Changes, positions []int, first rewrite) entry {
	merged := review.Change{Effect: review.Wording, Kind: changes[positions[0]].Kind}
	texts := 0
	for _, i := range positions {
		merged.Subjects = append(merged.Subjects, changes[i].Subjects...)
		merged.Under = append(merged.Under, changes[i].Under...)
		texts += len(changes[i].Subjects)
	}
	merged.Subjects = slices.Compact(slices.Sorted(slices.Values(merged.Subjects)))
	merged.Under = slices.Compact(slices.Sorted(slices.Values(merged.Under)))
	merged.Summary = "the same rewrite is made in " + dsl.Counted(texts, "description") + ", as in the first:"
	return entry{merged, first.lines()}
}

// token is a word, a run of spaces, or any other character. So a part of a URL is a word too.
var token = regexp.MustCompile(`(?s)[\pL\pN\pM_]+|\s+|.`)

// rewritesOf lists the replacements that lead from one text to another. Two with at most a word between them are one.
func rewritesOf(before, after string) (rewrites []rewrite) {
	// In tokens. What lies on one side is shown whole if it is short, and is otherwise cut to a few words.
	const nearby, short, context = 3, 20, 8
	old, next := token.FindAllString(before, -1), token.FindAllString(after, -1)
	var spans []lcs.Diff
	for _, span := range lcs.DiffLines(old, next) {
		if last := len(spans) - 1; last >= 0 && span.Start-spans[last].End <= nearby {
			spans[last].End, spans[last].ReplEnd = span.End, span.ReplEnd
		} else {
			spans = append(spans, span)
		}
	}
	for _, span := range spans {
		from, to := 0, len(old)
		if span.Start > short {
			from = span.Start - context
		}
		if len(old)-span.End > short {
			to = span.End + context
		}
		r := rewrite{
			removed: strings.Join(old[span.Start:span.End], ""), added: strings.Join(next[span.ReplStart:span.ReplEnd], ""),
			before: strings.Join(old[from:span.Start], ""), after: strings.Join(old[span.End:to], ""),
		}
		if from > 0 {
			r.before = "…" + strings.TrimLeftFunc(r.before, unicode.IsSpace)
		}
		if to < len(old) {
			r.after = strings.TrimRightFunc(r.after, unicode.IsSpace) + "…"
		}
		rewrites = append(rewrites, r)
	}
	return rewrites
}

func (r rewrite) lines() (lines []string) {
	if old := r.before + r.removed + r.after; old != "" {
		lines = append(lines, "- "+dsl.OneLine(old))
	}
	if next := r.before + r.added + r.after; next != "" {
		lines = append(lines, "+ "+dsl.OneLine(next))
	}
	return lines
}

// quote shows a whole text, with a mark before each line.
func quote(mark, text string) (lines []string) {
	for line := range strings.Lines(dsl.Visible(text)) {
		lines = append(lines, strings.TrimRight(mark+" "+line, " \n"))
	}
	return lines
}
