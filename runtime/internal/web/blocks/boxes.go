package blocks

import (
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

var sectionClasses = setOf(`section, chapter, appendix, preface, sect1, sect2, sect3, sect4, refsect1, refsect2,
	refentry, sectionbody, simplesect`)

func isSection(d *dom.Document, node int32) bool {
	isSectionClass := func(class string) bool { return sectionClasses[class] }
	return d.Nodes[node].Tag == atom.Section || slices.ContainsFunc(d.ClassesOf(node), isSectionClass)
}

// runningText finds the boxes that an author set into the text, though they are named like a site's margins.
type runningText struct {
	*Page
	linked     []int32 // by node: its words in links and buttons
	paragraphs []int32 // by node: the words in those of its children that are paragraphs
	hasLooked  bool    // It is set once hasLookalike has been called.
}

// minProseWords is how many words an element's paragraphs must have for it to count as running text.
const minProseWords = 20

// isBareProse reports whether an element is among paragraphs, and is text with no link or button.
func (t *runningText) isBareProse(node int32) bool {
	t.count()
	n := &t.Doc.Nodes[node]
	return t.linked[node] == 0 && t.paragraphs[n.Parent] >= minProseWords && (n.Tag == atom.P || t.paragraphs[node] > 0)
}

// placeBox returns the zone of an element that is marked as side content. Where it is prose among
// paragraphs, as DocBook's and AsciiDoc's sidebars are, it is a note.
func (t *runningText) placeBox(node int32, zone Zone) Zone {
	t.count()
	d, n := t.Doc, &t.Doc.Nodes[node]
	isProse := 3*t.linked[node] <= t.Words[node]
	if n.Tag == atom.P && isProse { // A paragraph is no margin, whatever its class.
		return zone &^ (Sidebar | Related)
	}
	isAmongText := isProse && t.paragraphs[n.Parent] >= minProseWords && n.Parent > dom.Body
	isBookBox := n.Tag != atom.Section && d.Nodes[n.Parent].Tag != atom.Section && isSection(d, n.Parent) &&
		len(d.ClassesOf(node)) == 1 && len(d.ClassesOf(n.Parent)) == 1 && 5*t.linked[node] < 4*t.Words[node]
	if zone&Related == 0 && (isAmongText || isBookBox) {
		return Note
	}
	return zone
}

// hasLookalike reports whether an element after this one has its classes. It looks only once a page.
func (t *runningText) hasLookalike(node int32) bool {
	n, hasLooked := &t.Doc.Nodes[node], t.hasLooked
	t.hasLooked = true
	isAlike := func(other dom.Node) bool { return other.Class == n.Class }
	return !hasLooked && n.Class != 0 && slices.ContainsFunc(t.Doc.Nodes[n.End:], isAlike)
}

func isSignatureClass(class string) bool { return strings.HasSuffix(class, "ignature") }

// count fills linked and paragraphs, the first time that it is called.
func (t *runningText) count() {
	const sentenceWords = 10
	if t.linked != nil {
		return
	}
	nodes := t.Doc.Nodes
	t.linked, t.paragraphs = make([]int32, len(nodes)), make([]int32, len(nodes))
	for i := range t.Blocks {
		b := &t.Blocks[i]
		t.linked[b.Node] += b.LinkWords + b.ButtonWords
		if b.Kind != Paragraph || b.Words-b.LinkWords < sentenceWords {
			continue
		}
		paragraph := b.Node
		if wrapper := nodes[paragraph].Parent; slices.Contains(t.Doc.ClassesOf(wrapper), "paragraph") {
			paragraph = wrapper
		}
		if nodes[b.Node].Tag == atom.P || slices.Contains(t.Doc.ClassesOf(b.Node), "para") {
			t.paragraphs[nodes[paragraph].Parent] += b.Words
		}
	}
	for i := len(nodes) - 1; i > 0; i-- {
		t.linked[nodes[i].Parent] += t.linked[i]
	}
}
