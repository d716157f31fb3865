package dom

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// A budget is how many more steps may be spent on a page's styles. It keeps their cost linear in the page's size.
type budget int

// spend reports whether there were enough steps.
func (b *budget) spend(steps int) bool {
	*b -= budget(steps)
	return *b >= 0
}

// A matcher matches selectors against a document's elements. Once its budget is spent, its answers mean nothing.
type matcher struct {
	doc *Document
	budget
	element html.Node // This is the one element that cascadia sees.
	anchor  int32     // This is the element whose :has() is being tried.
	// These three are by node, and are made on first use.
	previous           []int32
	places, typePlaces []place
}

func (m *matcher) matchesAny(list []selector, node int32) bool {
	for i := range list {
		if m.match(list[i].compounds, node) == matched {
			return true
		}
	}
	return false
}

// An outcome says whether compounds match at an element, and if not whether it is worth trying further up.
type outcome uint8

const (
	matched outcome = iota
	failedHere
	failedEverywhere
)

func (m *matcher) match(compounds []compound, node int32) outcome {
	last := &compounds[len(compounds)-1]
	if !m.spend(1) {
		return failedEverywhere
	}
	if !m.fits(last, node) {
		return failedHere
	}
	if len(compounds) == 1 {
		return matched
	}
	for other := m.follow(last.combinator, node); other >= 0; other = m.follow(last.combinator, other) {
		result := m.match(compounds[:len(compounds)-1], other)
		if result != failedHere || last.combinator == ">" || last.combinator == "+" {
			return result
		}
	}
	if last.combinator == "" {
		return failedEverywhere
	}
	return failedHere
}

func (m *matcher) fits(c *compound, node int32) bool {
	if c.class != "" {
		classes := m.doc.ClassesOf(node)
		if !m.spend(len(classes)/8) || !slices.Contains(classes, c.class) {
			return false
		}
	}
	if c.simple != nil {
		n := &m.doc.Nodes[node]
		m.element.Type, m.element.Data, m.element.DataAtom = html.ElementNode, n.Data, n.Tag
		m.element.Attr = m.doc.attrsOf(node)
		size := 0
		for i := range m.element.Attr {
			size += 32 + len(m.element.Attr[i].Val)
		}
		if !m.spend(c.size*(1+size/256)/4) || !c.simple.Match(&m.element) {
			return false
		}
	}
	for _, holds := range c.tests {
		if !m.spend(1) || !holds(m, node) {
			return false
		}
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
	if previous := m.previous[node]; combinator == "+" && previous >= 0 {
		for at := nodes[previous].End; at <= node; at++ {
			if !m.spend(1) || m.doc.omitted[gap{nodes[node].Parent, at}] > 0 {
				return -1
			}
		}
	}
	return m.previous[node]
}

// hasTest returns the test for a :has() with the given selectors, which start from the element under test.
func hasTest(list []selector) test {
	isAnchor := compound{tests: []test{func(m *matcher, node int32) bool { return node == m.anchor }}}
	amongSiblings := false
	for i := range list {
		first := list[i].compounds[0].combinator
		amongSiblings = amongSiblings || first == "+" || first == "~"
		list[i].compounds = slices.Insert(list[i].compounds, 0, isAnchor)
	}
	lastAsked, lastAnswer := int32(-1), false // Many elements in a row ask about one ancestor.
	return func(m *matcher, node int32) bool {
		if node == lastAsked {
			return lastAnswer
		}
		nodes, outer := m.doc.Nodes, m.anchor
		end := nodes[node].End
		if amongSiblings {
			end = nodes[nodes[node].Parent].End
		}
		m.anchor = node
		found := false
		for i := node + 1; i < end && !found && m.spend(1); i++ {
			found = !nodes[i].Is(Text) && m.matchesAny(list, i)
		}
		m.anchor, lastAsked, lastAnswer = outer, node, found
		return found
	}
}

// isEmpty reports whether an element has no content. One that holds only a script or a frame is not empty.
func (m *matcher) isEmpty(node int32) bool {
	return m.doc.Nodes[node].End == node+1 && m.doc.omitted[gap{node, node + 1}] == 0
}

// inheritedAttr returns an attribute of an element or of its nearest ancestor that has it, in lower case.
func (m *matcher) inheritedAttr(node int32, key string) string {
	const maxBytes = 64
	for node > 0 && !m.doc.Has(node, key) && m.spend(1) {
		node = m.doc.Nodes[node].Parent
	}
	value := m.doc.Attr(node, key)
	return strings.ToLower(value[:min(len(value), maxBytes)])
}

// An nth selects the elements at the positions step*n + offset among their siblings, for n from 0 up.
type nth struct {
	step, offset    int
	fromEnd, ofType bool
	among           []selector // If there are any, only the siblings that they match are counted.
}

// A place is an element's position among its siblings. The first and the last have 1.
type place struct{ fromStart, fromEnd int32 }

func (n nth) holds(m *matcher, node int32) bool {
	var at place
	switch {
	case node == 0:
		at = place{1, 1}
	case n.among == nil:
		at = m.placeOf(node, n.ofType)
	case m.matchesAny(n.among, node):
		at = m.placeAmong(n.among, node)
	default:
		return false
	}
	distance := int(at.fromStart) - n.offset
	if n.fromEnd {
		distance = int(at.fromEnd) - n.offset
	}
	return distance == 0 || n.step != 0 && distance%n.step == 0 && distance/n.step > 0
}

// placeOf numbers all of an element's siblings at once, so that a long list costs no more than its length.
func (m *matcher) placeOf(node int32, ofType bool) place {
	d, places := m.doc, &m.places
	if ofType {
		places = &m.typePlaces
	}
	if *places == nil {
		*places = make([]place, len(d.Nodes))
	}
	if (*places)[node].fromStart > 0 {
		return (*places)[node]
	}
	parent := d.Nodes[node].Parent
	counts := map[string]int32{} // They are by tag, and under "" for all elements.
	group := func(child int32) string {
		if ofType {
			return d.Nodes[child].Data
		}
		return ""
	}
	for child := range d.Children(parent) {
		counts[""] += d.omitted[gap{parent, child}]
		if !d.Nodes[child].Is(Text) {
			counts[group(child)]++
			(*places)[child].fromStart = counts[group(child)]
		}
	}
	counts[""] += d.omitted[gap{parent, d.Nodes[parent].End}]
	for child := range d.Children(parent) {
		if at := &(*places)[child]; at.fromStart > 0 {
			at.fromEnd = counts[group(child)] - at.fromStart + 1
		}
	}
	return (*places)[node]
}

func (m *matcher) placeAmong(list []selector, node int32) place {
	at := place{1, 1}
	for sibling := range m.doc.Children(m.doc.Nodes[node].Parent) {
		switch {
		case !m.spend(1):
			return at
		case sibling == node || m.doc.Nodes[sibling].Is(Text) || !m.matchesAny(list, sibling):
		case sibling < node:
			at.fromStart++
		default:
			at.fromEnd++
		}
	}
	return at
}
