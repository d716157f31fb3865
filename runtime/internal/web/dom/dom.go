// Package dom reads HTML into a flat tree and works out what a visitor can see of it.
//
// It does not use x/net/html's parser, which costs far more and refuses deep documents.
// Time and memory are linear in the input, and the depth of the stack does not depend on it.
package dom

import (
	"iter"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Body is the index of the body element. Node 0 is the html element.
const Body = 1

// A Document is a page's elements and text, with what its head declares.
type Document struct {
	// Nodes is in document order, so the descendants of node i are i+1 up to Nodes[i].End.
	Nodes []Node
	// Classes holds each distinct class attribute once, as a list of names. Entry 0 is empty.
	Classes [][]string

	Title     string
	Base      string            // the first base element's href
	Refresh   string            // the content of the first meta refresh
	Meta      map[string]string // meta contents by lower-case name or property
	Schemas   []string          // JSON-LD scripts, unparsed
	Cut       bool              // whether the page had too many nodes, and its end was left out
	Scripted  bool              // whether the page has a script to run
	StylesCut bool              // whether its styles passed a limit, so that some were not applied

	attrs  []html.Attribute
	sheets []styleElement
	// omitted counts the elements that have no node, such as scripts, which selectors still count as siblings.
	omitted    map[gap]int32
	linksSheet bool
}

// A gap is the place among an element's children that comes just before a node.
type gap struct{ parent, next int32 }

// A Node is an element or a run of text.
type Node struct {
	Data   string    // the text, or the element's name
	Tag    atom.Atom // zero for text and for custom elements
	Parent int32
	End    int32 // one past the last descendant
	Class  int32 // an index into Document.Classes
	Flags  Flag

	attrCount uint16
	firstAttr int32
}

// A Flag says how a node is shown.
type Flag uint16

// The flags of a node. Hidden, Spoken and NoScript cover the whole subtree, but are set only at its root.
const (
	Text            Flag = 1 << iota // a run of text
	Block                            // starts on a line of its own
	Hidden                           // a visitor cannot see it
	Spoken                           // shown to screen readers only
	NoScript                         // shown only where scripts are off
	Panel                            // a tab or fold that a visitor can open
	Struck                           // crossed out by a style
	Streamed                         // sent after the rest of the page, and put in its place
	Preformatted                     // a style on it keeps its spaces and line breaks
	KeepsLines                       // a style on it keeps its line breaks, and lets long lines wrap
	CollapsesSpaces                  // a style on it undoes those two for its own text
)

// Is reports whether the node has any of the flags.
func (n *Node) Is(flags Flag) bool { return n.Flags&flags != 0 }

// Attr returns the value of an element's attribute, or "".
func (d *Document) Attr(node int32, key string) string { return attrValue(d.attrsOf(node), key) }

// Has reports whether an element has the attribute.
func (d *Document) Has(node int32, key string) bool { return findAttr(d.attrsOf(node), key) != nil }

func findAttr(attrs []html.Attribute, key string) *html.Attribute {
	for i := range attrs {
		if attrs[i].Key == key {
			return &attrs[i]
		}
	}
	return nil
}

func attrValue(attrs []html.Attribute, key string) string {
	if a := findAttr(attrs, key); a != nil {
		return a.Val
	}
	return ""
}

func (d *Document) attrsOf(node int32) []html.Attribute {
	n := &d.Nodes[node]
	return d.attrs[n.firstAttr:][:n.attrCount]
}

// Attrs yields an element's attributes, other than its class.
func (d *Document) Attrs(node int32) iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		for _, a := range d.attrsOf(node) {
			if a.Key != "class" && !yield(a.Key, a.Val) {
				return
			}
		}
	}
}

// ClassesOf returns an element's class names.
func (d *Document) ClassesOf(node int32) []string { return d.Classes[d.Nodes[node].Class] }

// Children yields the indexes of a node's children.
func (d *Document) Children(node int32) iter.Seq[int32] {
	return func(yield func(int32) bool) {
		for i := node + 1; i < d.Nodes[node].End; i = d.Nodes[i].End {
			if !yield(i) {
				return
			}
		}
	}
}

// Label returns the text of a small element, with its white space collapsed, or "" for a large one.
func (d *Document) Label(node int32) string {
	const maxNodes, maxBytes = 12, 400
	end := d.Nodes[node].End
	if end-node > maxNodes {
		return ""
	}
	text := ""
	for i := node + 1; i < end; i++ {
		switch n := &d.Nodes[i]; {
		case n.Is(Hidden):
			i = n.End - 1
		case n.Is(Text):
			if len(text)+len(n.Data) > maxBytes {
				return ""
			}
			text += n.Data
		}
	}
	return strings.Join(strings.Fields(text), " ")
}
