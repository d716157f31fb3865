package dom

import (
	"github.com/andybalholm/cascadia"
	"golang.org/x/net/html"
)

// maxSelectorDepth is the nesting past which selectors see elements as siblings, as a browser's do.
const maxSelectorDepth = 512

// Select returns, for each matcher, the elements that it matches, in document order.
// A nil matcher matches nothing.
func (d *Document) Select(matchers ...cascadia.Matcher) [][]int32 {
	nodes := d.linked()
	found := make([][]int32, len(matchers))
	for m, matcher := range matchers {
		for i := 0; matcher != nil && i < len(nodes); i++ {
			if nodes[i].Type == html.ElementNode && matcher.Match(&nodes[i]) {
				found[m] = append(found[m], int32(i))
			}
		}
	}
	return found
}

// linked returns the document in the form that cascadia reads, under the same indexes.
func (d *Document) linked() []html.Node {
	nodes := make([]html.Node, len(d.Nodes))
	depths := make([]int32, len(d.Nodes))
	for i, n := range d.Nodes {
		nodes[i] = d.htmlNode(int32(i))
		depths[i] = depths[n.Parent] + 1
		parent := &nodes[n.Parent]
		if i == 0 {
			parent = &html.Node{Type: html.DocumentNode}
		} else if depths[i] > maxSelectorDepth {
			parent = parent.Parent
		}
		parent.AppendChild(&nodes[i])
	}
	return nodes
}

// htmlNode returns a node in the form that cascadia reads, with no links to others.
func (d *Document) htmlNode(node int32) html.Node {
	n := &d.Nodes[node]
	if n.Is(Text) {
		return html.Node{Type: html.TextNode, Data: n.Data}
	}
	return html.Node{Type: html.ElementNode, Data: n.Data, DataAtom: n.Tag, Attr: d.attrsOf(node)}
}
