// Package search ranks tools by how well they fit a task that is put in plain words.
package search

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/tool"
)

// How much a term counts, by where a tool has it. Only its best place counts.
const (
	inSummary = 1.0
	inName    = 0.9
	inPath    = 0.6
	inDetail  = 0.35
)

const (
	// synonymWeight is what a related term counts beside the query's own.
	synonymWeight = 0.7
	// focusWeight is the share of the score that depends on how much of a tool's summary the query
	// covers. It puts "create an issue" before "create an issue type for an organization".
	focusWeight = 0.6
	// pathBonus is what a tool gains if the query has every fixed word of its path.
	pathBonus = 0.5
	// intentPenalty scales the tools that write when the query asks, and those that read when it commands.
	intentPenalty = 0.6

	maxSummaryChars = 160
	maxDetailChars  = 400
)

var (
	// markup matches an HTML tag, or a Markdown link with its text as the group.
	markup       = regexp.MustCompile(`</?(?:a|b|br|code|em|i|li|ol|p|strong|ul)(?:\s[^<>]*)?/?>|\[([^\[\]]*)\]\([^)]*\)`)
	pathVariable = regexp.MustCompile(`\{[^}]*\}`)
)

// Index is immutable, and safe for concurrent use.
type Index struct {
	tools    []*tool.Tool
	postings map[string][]posting
	// summaries and paths hold each tool's distinct terms in that place.
	summaries, paths [][]string
	// commands holds the verbs of the tools that change things.
	commands map[string]bool
}

type posting struct {
	tool   int
	weight float64
}

// prose is the start of a tool's description, without its markup.
func prose(t *tool.Tool) string {
	text, _ := tool.CutChars(strings.TrimSpace(markup.ReplaceAllString(t.Description, "$1")), maxDetailChars)
	return text
}

// Summary is the first sentence or line of a tool's description.
func Summary(t *tool.Tool) string { return firstSentence(prose(t)) }

func firstSentence(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	sentence, _, _ := strings.Cut(line, ". ")
	sentence, _ = tool.CutChars(sentence, maxSummaryChars)
	return sentence
}

func distinct(terms []string) []string { return slices.Compact(slices.Sorted(slices.Values(terms))) }

// NewIndex reads the names, descriptions, paths and tags of tools.
func NewIndex(tools []*tool.Tool) *Index {
	x, stems := &Index{tools: tools, postings: map[string][]posting{}, commands: map[string]bool{}}, stemmer{}
	for i, t := range tools {
		detail := prose(t)
		summary := stems.terms(firstSentence(detail))
		x.summaries = append(x.summaries, distinct(summary))
		x.paths = append(x.paths, distinct(stems.terms(pathVariable.ReplaceAllString(t.Path, ""))))
		x.enter(i, inSummary, summary)
		x.enter(i, inName, stems.terms(t.Name))
		x.enter(i, inPath, stems.terms(t.Path+" "+methodVerbs[t.Method]))
		if t.Operation != nil {
			x.enter(i, inPath, stems.terms(strings.Join(t.Operation.Tags, " ")))
		}
		x.enter(i, inDetail, stems.terms(detail))
		if !t.Annotations.ReadOnly && len(summary) > 0 {
			x.commands[summary[0]], x.commands[stems.stem(methodVerbs[t.Method])] = true, true
		}
	}
	return x
}

// enter adds the terms that the tool does not have yet, so its places must come best first.
func (x *Index) enter(tool int, weight float64, terms []string) {
	for _, term := range terms {
		if list := x.postings[term]; len(list) == 0 || list[len(list)-1].tool != tool {
			x.postings[term] = append(list, posting{tool, weight})
		}
	}
}

// rarity is a term's inverse document frequency.
func (x *Index) rarity(term string) float64 {
	return math.Log(1 + float64(len(x.tools))/float64(1+len(x.postings[term])))
}

// Search returns up to limit tools, best first. A tool that the query names exactly comes first.
func (x *Index) Search(query string, limit int) []*tool.Tool {
	scores := x.score(query)
	var found []int
	for i, t := range x.tools {
		if t.Name == strings.TrimSpace(query) {
			scores[i] = math.Inf(1)
		}
		if scores[i] > 0 {
			found = append(found, i)
		}
	}
	slices.SortFunc(found, func(a, b int) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), a-b) })
	tools := make([]*tool.Tool, min(limit, len(found)))
	for i := range tools {
		tools[i] = x.tools[found[i]]
	}
	return tools
}

func (x *Index) score(query string) []float64 {
	terms := stemmer{}.terms(query)
	scores, best, matched := make([]float64, len(x.tools)), make([]float64, len(x.tools)), map[string]bool{}
	for _, term := range distinct(terms) {
		clear(best)
		for _, meaning := range meanings(term) {
			worth := x.rarity(meaning)
			if meaning != term {
				worth *= synonymWeight
			}
			for _, p := range x.postings[meaning] {
				best[p.tool] = max(best[p.tool], p.weight*worth)
			}
			matched[meaning] = true
		}
		for i, score := range best {
			scores[i] += score
		}
	}
	words := split(query)
	asks := len(words) > 0 && asking[words[0]]
	isCommand := func(verb string) bool { return x.commands[verb] }
	commands := !asks && len(terms) > 0 && slices.ContainsFunc(meanings(terms[0]), isCommand)
	for i, t := range x.tools {
		if scores[i] == 0 {
			continue
		}
		scores[i] *= 1 - focusWeight + focusWeight*x.share(x.summaries[i], matched)
		scores[i] *= 1 + pathBonus*x.share(x.paths[i], matched)
		if asks && !t.Annotations.ReadOnly || commands && t.Annotations.ReadOnly {
			scores[i] *= intentPenalty
		}
	}
	return scores
}

func meanings(term string) []string { return append([]string{term}, related()[term]...) }

// share is the part of some terms, weighed by rarity, that a query has matched.
func (x *Index) share(terms []string, matched map[string]bool) float64 {
	var part, whole float64
	for _, term := range terms {
		rarity := x.rarity(term)
		whole += rarity
		if matched[term] {
			part += rarity
		}
	}
	return part / cmp.Or(whole, 1)
}
