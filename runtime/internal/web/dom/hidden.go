package dom

import (
	"cmp"
	"strings"

	"golang.org/x/net/html/atom"
)

// markHidden sets the flags that say how each node is shown in a desktop browser. Linked style
// sheets are never fetched, so the class names of the common frameworks stand in for them.
func (d *Document) markHidden() {
	v := visibility{cascade: newCascade(d), controlled: d.controlledIDs(), wrapper: d.wrapper()}
	window := computed{fontSize: defaultFontSize, width: windowWidth, end: int32(len(d.Nodes))}
	if isDarkOnly(d.Meta["color-scheme"]) {
		window.on = darkScheme
	}
	open := append(make([]computed, 0, 64), window)
	for i := int32(0); int(i) < len(d.Nodes); i++ {
		for open[len(open)-1].end <= i {
			open = open[:len(open)-1]
		}
		n, parent := &d.Nodes[i], &open[len(open)-1]
		if n.Is(Text) {
			if parent.hidesText() {
				n.Flags |= Hidden
			}
			continue
		}
		open = append(open, v.mark(i, parent))
		if n.Is(Hidden) {
			i = n.End - 1
		}
	}
	d.StylesCut = d.StylesCut || v.budget < 0
}

// wrapper returns the innermost element that is the page as a whole: it has every top heading,
// much of the text, and is in or around every main element. A style that hides it or an
// ancestor is a curtain, which is lifted once the page has loaded.
func (d *Document) wrapper() int32 {
	const minBytes = 600
	textBytes := func(from, to int32) (size int) {
		for i := from; i < to; i++ {
			if n := &d.Nodes[i]; n.Is(Text) {
				size += len(strings.TrimSpace(n.Data))
			}
		}
		return size
	}
	var first, last, main int32
	for i := range int32(len(d.Nodes)) {
		switch d.Nodes[i].Tag {
		case atom.H1:
			first, last = cmp.Or(first, i), i
		case atom.Main:
			main = cmp.Or(main, i)
		}
	}
	total, size := textBytes(0, int32(len(d.Nodes))), 0
	from := cmp.Or(first, main)
	to := from // The text of the nodes in between has been counted.
	for i := from; i > Body; i = d.Nodes[i].Parent {
		end := d.Nodes[i].End
		size += textBytes(i, from) + textBytes(to, end)
		from, to = i, end
		meetsMain := main == 0 || main < end && i < d.Nodes[main].End
		if last < end && size >= minBytes && size > total/3 && meetsMain {
			return i
		}
	}
	return Body
}

// visibility turns the styles of a document's elements into flags. It allows for what scripts and visitors do.
type visibility struct {
	*cascade
	controlled map[string]bool
	wrapper    int32
	opened     int32 // It is what the last closed toggle opens, if the toggle does not name that.
}

// controlledIDs returns the ids of the elements that a tab or a button opens.
func (d *Document) controlledIDs() map[string]bool {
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

// openedBy returns the element after a toggle, or after the heading that holds the toggle, or 0.
func (d *Document) openedBy(toggle int32) int32 {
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
	id, style               string
	presentation            style // It holds the colours of attributes such as bgcolor.
	hidden, panel, animated bool
}

func (v *visibility) markupOf(node int32) markup {
	d, tag := v.doc, v.doc.Nodes[node].Tag
	m := markup{panel: node == v.opened && node > Body, hidden: tag == atom.Dialog && !d.Has(node, "open")}
	for _, a := range d.attrsOf(node) {
		switch a.Key {
		case "id":
			m.id = a.Val
			m.panel = m.panel || v.controlled[a.Val]
		case "style":
			m.style = a.Val
		case "hidden":
			m.hidden = true
			m.panel = m.panel || a.Val == "until-found"
		case "color", "text":
			if tag == atom.Font || tag == atom.Body {
				m.presentation.put(textColour, false)
				m.presentation.textColour = attributeColour(a.Val)
			}
		case "bgcolor":
			m.presentation.put(backgroundColour, false)
			m.presentation.backgroundColour = attributeColour(a.Val)
		case "background":
			m.presentation.put(backgroundImage, true)
		case "aria-expanded":
			if a.Val == "false" && !d.Has(node, "aria-controls") {
				v.opened = d.openedBy(node)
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

// mark sets an element's flags, and returns its style.
func (v *visibility) mark(node int32, parent *computed) computed {
	d, n := v.doc, &v.doc.Nodes[node]
	m, usual := v.markupOf(node), &v.conventions[n.Class]
	s := v.compute(node, &m, parent)
	if node <= v.wrapper && v.wrapper < n.End {
		s.on &^= faded | invisible
		if d.Scripted && !m.hidden || node <= Body {
			s.on &^= hiding
			s.fontSize = max(s.fontSize, tinyFontSize+1)
		}
	}
	if m.animated || s.on&(animated|willChange|transformed) != 0 {
		s.on &^= faded | flat
	}
	if s.on&animated != 0 {
		s.on = s.on&^(invisible|transformedAway|scaledAway|clipPath|noWidth) | parent.on&invisible
	}
	if s.on&(eased|noDisplay) == eased { // It is a fold that slides open.
		s.on &^= flat
	}
	if usual.entrance {
		s.on = s.on&^(faded|invisible|flat) | parent.on&invisible
	}
	// A script slides the body of a details element open from no height.
	slides := s.on&flat != 0 && d.Nodes[n.Parent].Tag == atom.Details
	if (m.panel || usual.panel || slides) && !usual.dialog && n.Tag != atom.Dialog {
		n.Flags |= Panel
		s.on = s.on&^(noDisplay|contentSkipped|invisible|faded|flat) | parent.on&invisible
	}
	n.Flags |= flagsFor(v.inForce(s.on, n, parent))
	switch {
	case n.Tag == atom.Noscript:
		n.Flags |= NoScript
	case n.Tag == atom.Template && d.Has(node, "shadowrootmode"):
		n.Flags &^= Hidden
	}
	return s
}

// inForce returns the effects without those that need a position or a box that the element lacks.
// A linked style sheet may give it either.
func (v *visibility) inForce(on effect, n *Node, parent *computed) effect {
	if v.doc.linksSheet {
		return on
	}
	if on&positioned == 0 {
		on &^= farOffset | clipRectangle
	}
	if !n.Is(Block) && n.Tag != atom.Button && on&(boxed|positioned) == 0 && parent.on&boxed == 0 {
		on &^= cropped | farIndent | farMarginTop | transformedAway | scaledAway | translatedAway
	}
	return on
}

func flagsFor(on effect) (flags Flag) {
	const (
		outOfSight = farOffset | farMarginLeft | farMarginTop | farIndent | clipRectangle | clipPath |
			transformedAway | scaledAway | translatedAway
		roomy = paddedTop | paddedBottom | minHeight | grows
	)
	squeezed := on&(flat|noWidth|noMaxWidth) != 0 && on&roomy == 0
	switch {
	case on&(noDisplay|contentSkipped|faded) != 0:
		return Hidden
	case on&outOfSight != 0, on&cropped != 0 && (squeezed || on&fullIndent != 0):
		return Spoken
	case on&lineThrough != 0:
		flags = Struck
	}
	if on&preformatted != 0 {
		flags |= Preformatted
	}
	if on&keepsLines != 0 {
		flags |= KeepsLines
	}
	if on&collapsesSpaces != 0 {
		flags |= CollapsesSpaces
	}
	return flags
}
