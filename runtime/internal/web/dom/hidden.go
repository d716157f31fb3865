package dom

import (
	"cmp"
	"strings"

	"golang.org/x/net/html/atom"
)

// markHidden sets the flags that say how each node is shown in a desktop browser. Linked style
// sheets are never fetched, so the class names of the common frameworks stand in for them.
func (d *Document) markHidden() {
	c := cascade{
		doc:         d,
		sheet:       newSheet(d),
		conventions: make([]convention, len(d.Classes)),
		controlled:  d.controlled(),
		wrapper:     d.wrapper(),
	}
	for i, classes := range d.Classes {
		c.conventions[i] = conventionOf(classes)
	}
	passed := make([]property, len(d.Nodes))
	passed[Body] = c.pageBackground()
	for i := int32(Body + 1); int(i) < len(d.Nodes); i++ {
		n := &d.Nodes[i]
		from := passed[n.Parent]
		if n.Is(Text) {
			blendsIn := from&(clearInk|painted) == clearInk || from&(whiteInk|backed) == whiteInk
			if blendsIn || from&(invisible|tinyFont) != 0 {
				n.Flags |= Hidden
			}
			continue
		}
		passed[i] = c.mark(i, from) & inherited
		if n.Is(Hidden) {
			i = n.End - 1
		}
	}
}

// pageBackground says whether white text might show against the page. It can be ruled out only on a page
// with few styles, all of them in sight.
func (c *cascade) pageBackground() property {
	const fewBytes = 4 << 10
	size := 0
	for _, css := range c.doc.sheets {
		size += len(css)
	}
	if c.doc.linksSheet || size > fewBytes {
		c.unknownBackground = backed
	}
	root, body := c.styleOf(0, c.markupOf(0), 0), c.styleOf(Body, c.markupOf(Body), 0)
	return (root.on | body.on) & backed
}

// wrapper returns the innermost element that is the page as a whole: it has every top heading,
// much of the text, and is in or around every main element. A style that hides it or an
// ancestor is a curtain, which is lifted once the page has loaded.
func (d *Document) wrapper() int32 {
	const minBytes = 600
	before := make([]int32, len(d.Nodes)+1) // bytes of text
	var first, last, main int32
	for i := range int32(len(d.Nodes)) {
		switch n := &d.Nodes[i]; {
		case n.Is(Text):
			before[i+1] = int32(len(strings.TrimSpace(n.Data)))
		case n.Tag == atom.H1:
			first, last = cmp.Or(first, i), i
		case n.Tag == atom.Main:
			main = cmp.Or(main, i)
		}
		before[i+1] += before[i]
	}
	for i := cmp.Or(first, main); i > Body; i = d.Nodes[i].Parent {
		end := d.Nodes[i].End
		size := before[end] - before[i]
		meetsMain := main == 0 || main < end && i < d.Nodes[main].End
		if last < end && size >= minBytes && size > before[len(d.Nodes)]/3 && meetsMain {
			return i
		}
	}
	return Body
}

type cascade struct {
	doc               *Document
	sheet             *sheet
	conventions       []convention // by class attribute
	controlled        map[string]bool
	wrapper           int32
	opened            int32    // what the last closed toggle opens, if it does not name it
	unknownBackground property // backed, where styles out of sight may give any element a background
}

// controlled returns the ids of the elements that a tab or a button opens.
func (d *Document) controlled() map[string]bool {
	ids := map[string]bool{}
	for _, a := range d.attrs {
		switch a.Key {
		case "aria-controls", "data-bs-target", "data-target", "data-tab", "data-tab-target":
			for id := range strings.FieldsSeq(a.Val) {
				ids[strings.TrimPrefix(id, "#")] = true
			}
		}
	}
	return ids
}

// following returns the element after a toggle, or after the heading that holds the toggle, or 0.
func (d *Document) following(toggle int32) int32 {
	for range 2 {
		next, parent := d.Nodes[toggle].End, d.Nodes[toggle].Parent
		if next < d.Nodes[parent].End && d.Nodes[next].Is(Text) {
			next++
		}
		if next < d.Nodes[parent].End {
			return next
		}
		toggle = parent
	}
	return 0
}

// markup is what an element's attributes say of how it is shown.
type markup struct {
	id, style, fontColour           string
	hidden, panel, animated, backed bool
}

func (c *cascade) markupOf(node int32) markup {
	m := markup{panel: node == c.opened && node > Body}
	for _, a := range c.doc.attrsOf(node) {
		switch a.Key {
		case "id":
			m.id = a.Val
			m.panel = m.panel || c.controlled[a.Val]
		case "style":
			m.style = a.Val
		case "hidden":
			m.hidden = true
			m.panel = m.panel || a.Val == "until-found"
		case "color":
			if c.doc.Nodes[node].Tag == atom.Font {
				m.fontColour = a.Val
			}
		case "bgcolor", "background":
			m.backed = colour(strings.ToLower(a.Val)) != "white"
		case "aria-expanded":
			if a.Val == "false" && !c.doc.Has(node, "aria-controls") {
				c.opened = c.doc.following(node)
			}
		case "popover":
			m.hidden = true
		case "role":
			m.panel = m.panel || a.Val == "tabpanel"
		case "data-w-id", "data-aos", "data-framer-appear-id", "data-animate", "data-sal":
			m.animated = true
		}
	}
	return m
}

// styleOf runs the cascade for an element, from the properties that it inherits.
func (c *cascade) styleOf(node int32, m markup, from property) style {
	usual := &c.conventions[c.doc.Nodes[node].Class]
	s := style{on: from}
	if m.fontColour != "" {
		s.apply(parseStyle("color:" + m.fontColour))
	}
	s.apply(usual.style)
	s.apply(c.sheet.styleOf(node, m.id))
	if usual.shownAtTimes {
		s.on &^= noDisplay
	}
	if m.style != "" {
		s.apply(parseStyle(m.style))
	}
	s.on |= c.unknownBackground
	if m.backed {
		s.on |= backed
	}
	return s
}

// mark sets an element's flags, and returns the properties that are on for it.
func (c *cascade) mark(node int32, from property) property {
	d, n := c.doc, &c.doc.Nodes[node]
	m, usual := c.markupOf(node), c.conventions[n.Class]
	s := c.styleOf(node, m, from)
	if node <= c.wrapper && c.wrapper < n.End {
		s.on &^= transparent | invisible
		if d.Scripted {
			s.on = 0
		}
	}
	if m.hidden || n.Tag == atom.Dialog && !d.Has(node, "open") {
		s.on |= noDisplay
	}
	if m.animated || s.on&animated != 0 {
		s.on &^= transparent | flat
	}
	if s.on&(eased|noDisplay) == eased { // a fold that slides open
		s.on &^= flat
	}
	if usual.entrance {
		s.on = s.on&^(transparent|invisible) | from&invisible
	}
	// A script slides the body of a details element open from no height.
	slides := s.on&flat != 0 && d.Nodes[n.Parent].Tag == atom.Details
	if (m.panel || usual.panel || slides) && !usual.dialog && n.Tag != atom.Dialog {
		n.Flags |= Panel
		s.on = s.on&^(noDisplay|invisible|transparent|flat) | from&invisible
	}
	n.Flags |= flagsFor(s.on)
	switch {
	case n.Tag == atom.Noscript:
		n.Flags |= NoScript
	case n.Tag == atom.Template && d.Has(node, "shadowrootmode"):
		n.Flags &^= Hidden
	}
	return s.on
}

func flagsFor(on property) Flag {
	switch {
	case on&(noDisplay|transparent) != 0:
		return Hidden
	case on&(offScreen|clipped) != 0, on&(cropped|padded) == cropped && on&(flat|narrow) != 0:
		return Spoken
	case on&lineThrough != 0:
		return Struck
	}
	return 0
}
