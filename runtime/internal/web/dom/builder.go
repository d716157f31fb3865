package dom

import (
	"strings"

	"golang.org/x/net/html/atom"
)

// An element is one tag name in one document.
type element struct {
	name   string
	tag    atom.Atom
	traits trait
	top    int32 // where the innermost open one is on the stack; 0 if none is open
}

// An openElement is an entry of the stack. It remembers the nearest barriers at or below it,
// so that no tag has to search the stack.
type openElement struct {
	*element
	node     int32
	outer    int32 // the element's top before this one opened
	scope    int32
	special  int32
	itemStop int32 // the nearest special element that a new list item does not close
	heading  int32
	list     int32
	ended    bool // its end tag came while a block inside it was open
}

// A builder nests elements by the HTML standard's rules for implied and stray tags. It leaves out
// the rules that move or copy nodes, which change how broken markup is styled but not its text.
type builder struct {
	doc      *Document
	elements map[string]*element
	stack    []openElement
	atBreak  bool // the last tag began or ended a block
	xhtml    bool

	// These are the elements that the rules ask about by name. The one called foreign is foreignObject.
	p, table, tbody, tr, button, pre, svg, math, foreign, template, noscript *element
}

func newBuilder(d *Document) *builder {
	b := &builder{doc: d, elements: make(map[string]*element, 64), atBreak: true}
	b.p, b.table, b.tbody, b.tr = b.element("p"), b.element("table"), b.element("tbody"), b.element("tr")
	b.button, b.pre, b.svg, b.math = b.element("button"), b.element("pre"), b.element("svg"), b.element("math")
	b.foreign, b.template, b.noscript = b.element("foreignobject"), b.element("template"), b.element("noscript")
	b.imply(b.element("html"))
	b.imply(b.element("body"))
	return b
}

func (b *builder) element(name string) *element {
	e := b.elements[name]
	if e == nil {
		e = &element{name: name, tag: atom.Lookup([]byte(name)), traits: traits[name]}
		b.elements[name] = e
	}
	return e
}

func (b *builder) current() *openElement { return &b.stack[len(b.stack)-1] }

func (b *builder) inSVG() bool { return b.svg.top > b.foreign.top }

// inert reports whether a browser with scripts on would ignore what is declared here.
func (b *builder) inert() bool { return b.template.top > 0 || b.noscript.top > 0 }

func (b *builder) addText(text string) {
	if b.atBreak && b.pre.top == 0 && strings.TrimLeft(text, " \n\t") == "" && !b.isIndent(text) {
		return
	}
	b.atBreak = false
	end := int32(len(b.doc.Nodes)) + 1
	b.doc.Nodes = append(b.doc.Nodes, Node{Data: text, Parent: b.current().node, End: end, Flags: Text})
}

// isIndent reports whether white space starts an element that is named as a line of code.
func (b *builder) isIndent(space string) bool {
	node := b.current().node
	if int(node) != len(b.doc.Nodes)-1 || strings.Contains(space, "\n") {
		return false
	}
	class := b.doc.Attr(node, "class")
	return strings.Contains(class, "line") || strings.Contains(class, "code")
}

func (b *builder) start(e *element, node Node, selfClosing bool) {
	switch {
	case e.tag == atom.Html:
		b.adopt(0, node)
		return
	case e.tag == atom.Body:
		b.closeHead()
		b.adopt(Body, node)
		return
	case e.traits&tablePart != 0:
		if b.table.top == 0 {
			b.addText(" ")
			return
		}
		b.enterTable(e)
	default:
		b.closeBefore(e)
	}
	b.push(e, node)
	if e.traits&void != 0 || selfClosing && (b.xhtml || b.inSVG() || b.math.top > 0) {
		b.closeFrom(e.top)
	}
}

// adopt gives the implied html or body element the attributes of its tag.
func (b *builder) adopt(index int32, from Node) {
	if n := &b.doc.Nodes[index]; n.attrCount == 0 {
		n.Class, n.firstAttr, n.attrCount = from.Class, from.firstAttr, from.attrCount
	}
}

// closeHead ends a noscript element that the head left open.
func (b *builder) closeHead() {
	if b.noscript.top == Body+1 {
		b.closeFrom(b.noscript.top)
	}
}

// closeBefore closes the elements whose end the start of e implies.
func (b *builder) closeBefore(e *element) {
	switch e.tag {
	case atom.Li, atom.Dd, atom.Dt:
		stop := b.current().itemStop
		open := b.stack[stop].tag
		if open == e.tag || e.tag != atom.Li && (open == atom.Dd || open == atom.Dt) {
			b.closeFrom(stop)
		}
	case atom.Rb, atom.Rt, atom.Rp:
		if open := b.current(); open.tag == atom.Rb || open.tag == atom.Rt || open.tag == atom.Rp {
			b.closeFrom(open.top)
		}
	case atom.A, atom.Button, atom.Select:
		b.end(e)
	case atom.Table:
		if b.table.top > 0 && b.current().scope == b.table.top {
			b.closeFrom(b.table.top)
		}
	}
	if e.traits&closesP != 0 && b.p.top > max(b.current().scope, b.button.top) {
		b.closeFrom(b.p.top)
	}
	if HeadingLevel(e.tag) > 0 && HeadingLevel(b.current().tag) > 0 {
		b.closeFrom(b.current().heading)
	}
}

// enterTable closes and opens what it takes for a part of the innermost table to start.
func (b *builder) enterTable(e *element) {
	section := b.table.top + 1
	inSection := int(section) < len(b.stack) &&
		b.stack[section].tag != atom.Caption && b.stack[section].tag != atom.Colgroup
	isCell := e.tag == atom.Td || e.tag == atom.Th
	switch {
	case isCell && b.tr.top > b.table.top:
		b.closeFrom(b.tr.top + 1)
		return
	case !isCell && e.tag != atom.Tr:
		b.closeFrom(section)
		return
	case inSection:
		b.closeFrom(section + 1)
	default:
		b.closeFrom(section)
		b.imply(b.tbody)
	}
	if isCell {
		b.imply(b.tr)
	}
}

func (b *builder) imply(e *element) { b.push(e, Node{Data: e.name, Tag: e.tag}) }

func (b *builder) push(e *element, node Node) {
	var open openElement
	if len(b.stack) > 0 {
		open = *b.current()
	}
	node.Parent = open.node
	position := int32(len(b.stack))
	open.element, open.node, open.outer, open.ended = e, int32(len(b.doc.Nodes)), e.top, false
	if e.traits&scope != 0 {
		open.scope = position
	}
	if e.traits&special != 0 {
		open.special = position
		if e.tag != atom.Div && e.tag != atom.P && e.tag != atom.Address {
			open.itemStop = position
		}
	}
	if HeadingLevel(e.tag) > 0 {
		open.heading = position
	}
	if e.tag == atom.Ul || e.tag == atom.Ol {
		open.list = position
	}
	b.atBreak = e.traits&block != 0
	if b.atBreak {
		node.Flags |= Block
	}
	if e.traits&unseen != 0 {
		node.Flags |= Hidden
	}
	e.top = position
	b.stack = append(b.stack, open)
	b.doc.Nodes = append(b.doc.Nodes, node)
}

func (b *builder) end(e *element) {
	open, position := b.current(), e.top
	if HeadingLevel(e.tag) > 0 {
		position = open.heading
	}
	switch {
	case e.tag == atom.Br || e.tag == atom.P && position < open.scope:
		b.imply(e)
		b.closeFrom(e.top)
	case position <= Body:
	case e == b.template || e == b.noscript || e == b.table || e == b.svg:
		b.closeFrom(position)
	case e.traits&tablePart != 0:
		if position > b.table.top {
			b.closeFrom(position)
		}
	case position < open.scope:
	case e.tag == atom.Li && position < open.list:
	case position >= open.special || e.traits&special != 0 && e.tag != atom.Form:
		b.closeFrom(position)
	case e.traits&formatting != 0 || e.tag == atom.Form:
		b.stack[position].ended = true
		e.top = b.stack[position].outer
	}
}

// closeFrom closes the element at a position of the stack, and all that are inside it.
func (b *builder) closeFrom(position int32) {
	for len(b.stack) > int(position) || len(b.stack) > 0 && b.current().ended {
		open := b.current()
		if !open.ended {
			open.top = open.outer
		}
		b.doc.Nodes[open.node].End = int32(len(b.doc.Nodes))
		b.atBreak = open.traits&block != 0
		b.stack = b.stack[:len(b.stack)-1]
	}
}

// HeadingLevel returns 1 to 6 for a heading, and 0 for any other tag.
func HeadingLevel(tag atom.Atom) int {
	switch tag {
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return int(tag.String()[1] - '0')
	}
	return 0
}
