package dom

import (
	"strings"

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
		node := &nodes[i]
		*node = html.Node{Type: html.ElementNode, Data: n.Data, DataAtom: n.Tag}
		if n.Is(Text) {
			node.Type = html.TextNode
		}
		if n.Class != 0 {
			node.Attr = append(node.Attr, html.Attribute{Key: "class", Val: strings.Join(d.Classes[n.Class], " ")})
		}
		for key, value := range d.Attrs(int32(i)) {
			node.Attr = append(node.Attr, html.Attribute{Key: key, Val: value})
		}
		parent := &nodes[n.Parent]
		if depths[i] = depths[n.Parent] + 1; i == 0 {
			parent = &html.Node{Type: html.DocumentNode}
		} else if depths[i] > maxSelectorDepth {
			parent = parent.Parent
		}
		parent.AppendChild(node)
	}
	return nodes
}
