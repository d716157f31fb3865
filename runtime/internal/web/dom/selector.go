package dom

import (
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/tdewolff/parse/v2/css"
	"golang.org/x/net/html"
)

// maxCompounds is how many compounds a selector may have.
const maxCompounds = 8

// A compound is the part of a selector that describes one element, such as "p.note[lang]". Cascadia reads and
// matches compounds. It is not given whole selectors, because nothing bounds the time that it takes over them.
type compound struct {
	cascadia.Sel
	// combinator leads to the compound before: it is ">", "+", "~", or "" for an ancestor.
	combinator string
}

// parseSelector returns the compounds of a selector, or nil if it cannot be judged.
func parseSelector(tokens cssTokens) (compounds []compound, specificity cascadia.Specificity) {
	combinator := ""
	for len(tokens) > 0 {
		end := slices.IndexFunc(tokens, isCombinator)
		if end == 0 {
			combinator += strings.TrimSpace(tokens[0].text)
			tokens = tokens[1:]
			continue
		}
		if end < 0 {
			end = len(tokens)
		}
		text := tokens[:end].String()
		parsed, err := cascadia.Parse(withoutToggles.Replace(text))
		if err != nil || containsAny(text, "(", ":empty", "-of-type") || len(compounds) == maxCompounds {
			return nil, specificity
		}
		compounds = append(compounds, compound{parsed, combinator})
		specificity = specificity.Add(parsed.Specificity())
		combinator, tokens = "", tokens[end:]
	}
	return compounds, specificity
}

// withoutToggles makes the states that a visitor can bring about hold for every element.
var withoutToggles = strings.NewReplacer(":checked", ":not(:hover)", ":target", ":not(:hover)")

func isCombinator(t cssToken) bool {
	return t.depth == 0 && (t.kind == css.WhitespaceToken || t.text == ">" || t.text == "+" || t.text == "~")
}

// A matcher matches selectors against a document's elements, until it has used up its steps.
type matcher struct {
	doc      *Document
	steps    int
	previous []int32 // For each element, the one before it in its parent, or -1. It is made on first use.
	// Cascadia sees one element at a time, between stand-ins for its siblings.
	element, parent, before, after html.Node
}

// matches takes the nearest ancestor or sibling that fits each compound, and does not backtrack.
func (m *matcher) matches(compounds []compound, node int32) bool {
	combinator := ">"
	for _, c := range slices.Backward(compounds) {
		for node < 0 || !m.fits(c, node) {
			if combinator == ">" || combinator == "+" || node < 0 || m.steps <= 0 {
				return false
			}
			node = m.follow(combinator, node)
		}
		node, combinator = m.follow(c.combinator, node), c.combinator
	}
	return true
}

// follow returns the element that a combinator leads back to, or -1.
func (m *matcher) follow(combinator string, node int32) int32 {
	nodes := m.doc.Nodes
	switch {
	case node == 0:
		return -1
	case combinator != "+" && combinator != "~":
		return nodes[node].Parent
	case m.previous == nil:
		m.previous = make([]int32, len(nodes))
		lastChild := slices.Repeat([]int32{-1}, len(nodes))
		for i := int32(Body); int(i) < len(nodes); i++ {
			if n := &nodes[i]; !n.Is(Text) {
				m.previous[i], lastChild[n.Parent] = lastChild[n.Parent], i
			}
		}
	}
	return m.previous[node]
}

func (m *matcher) fits(c compound, node int32) bool {
	nodes := m.doc.Nodes
	m.element = m.doc.htmlNode(node)
	m.steps--
	for _, a := range m.element.Attr {
		m.steps -= len(a.Val) / 64
	}
	m.parent, m.before, m.after = html.Node{}, html.Node{Type: html.ElementNode}, html.Node{Type: html.ElementNode}
	if m.follow("+", node) >= 0 {
		m.parent.AppendChild(&m.before)
	}
	m.parent.AppendChild(&m.element)
	next, end := nodes[node].End, nodes[nodes[node].Parent].End
	if next < end && (!nodes[next].Is(Text) || next+1 < end) {
		m.parent.AppendChild(&m.after)
	}
	return c.Match(&m.element)
}
