package blocks

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// A visitor sees an icon but not its label, so a label is read only while it is too short to
// carry instructions.
const maxLabelWords, maxLabelRunes = 6, 48

func (r *walker) addLabel(text string) {
	if text == "" || countWords(text) > maxLabelWords || utf8.RuneCountInString(text) > maxLabelRunes {
		r.widenGap(edgeGap)
		return
	}
	r.widenGap(spaceGap)
	r.addText(text, label)
	r.widenGap(spaceGap)
}

// inControl reports whether an icon here would only decorate a link or a button.
func (r *walker) inControl() bool {
	return r.table == nil && (r.top().link != 0 || r.top().marks&button != 0)
}

// iconLabel returns what an element with no text stands for, or "".
func (r *walker) iconLabel(i int32) string {
	d, n := r.Doc, &r.Doc.Nodes[i]
	isBareBox := n.Class == 0 && n.Is(dom.Block) && r.table == nil && !d.Has(i, "role")
	if n.Tag == atom.A || n.Tag == atom.Button || n.Tag == atom.Input || isBareBox {
		return ""
	}
	besideText := d.Attr(i, "role") == "img" && r.inBlock()
	if r.inControl() && !besideText || r.isChartBar(i) {
		return ""
	}
	if n.Tag == atom.Img {
		if r.table != nil || r.isSmallImage(i) {
			return d.Attr(i, "alt")
		}
		return ""
	}
	if text := r.ownLabel(i); text != "" {
		return text
	}
	// The label is often on a wrapper that holds only the icon.
	if parent := &d.Nodes[n.Parent]; parent.End-n.Parent <= n.End-i+3 && d.Label(n.Parent) == "" {
		if text := r.ownLabel(n.Parent); text != "" {
			return text
		}
	}
	if r.table != nil || r.marker != "" {
		return r.tickOrCross(i)
	}
	return ""
}

func (r *walker) ownLabel(i int32) string {
	d := r.Doc
	for key, value := range d.Attrs(i) {
		if (key == "aria-label" || key == "title" || key == "data-original-title") && value != "" {
			return value
		}
		if state := strings.ReplaceAll(value, "_", " "); key == "data-status" && isStatus(state) {
			return state
		}
	}
	if d.Nodes[i].Tag == atom.Svg {
		for child := range d.Children(i) {
			if d.Nodes[child].Tag == atom.Title && d.Attr(i, "aria-hidden") != "true" {
				return d.Label(child)
			}
		}
	}
	return ""
}

func (r *walker) isSmallImage(i int32) bool {
	width := strings.TrimSuffix(r.Doc.Attr(i, "width"), "px")
	if len(width) == 2 && width <= "32" || isStatus(r.Doc.Attr(i, "alt")) {
		return true
	}
	if strings.HasSuffix(r.Doc.Attr(i, "src"), ".svg") && r.inBlock() {
		return true
	}
	for _, class := range r.Doc.ClassesOf(i) {
		if strings.Contains(class, "emoji") || strings.Contains(class, "status") {
			return true
		}
	}
	return false
}

// isChartBar reports whether an empty element is one of a row of at least four, as in a chart of uptime.
func (r *walker) isChartBar(i int32) bool {
	nodes, alike := r.Doc.Nodes, 0
	for j := max(i-6, 0); j <= i+6 && int(j) < len(nodes); j++ {
		if n := &nodes[j]; n.Parent == nodes[i].Parent && n.Data == nodes[i].Data && n.End == j+1 {
			alike++
		}
	}
	return alike >= 4
}

// iconSets are the prefixes that icon sets put before an icon's name.
var iconSets = strings.Fields("fa- bi- lucide- icon- mdi- ti- ri- feather- octicon- glyphicon-")

// tickOrCross returns a tick or a cross for an icon that has no label, going by its name in an icon set.
func (r *walker) tickOrCross(i int32) string {
	d := r.Doc
	names := strings.Join(d.ClassesOf(i), " ") + " " + d.Attr(i, "data-icon") + " " + d.Attr(i, "data-lucide")
	if d.Nodes[i].End > i+1 {
		names += " " + d.Attr(i+1, "href") + " " + d.Attr(i+1, "xlink:href")
	}
	for word := range strings.FieldsFuncSeq(names, func(c rune) bool { return strings.ContainsRune(" #_", c) }) {
		for _, set := range iconSets {
			word = strings.TrimPrefix(word, set)
		}
		name, _, _ := strings.Cut(word, "-")
		switch name {
		case "check", "check2", "checkmark", "tick", "yes":
			return "✓"
		case "x", "xmark", "times", "cross", "close":
			return "✗"
		case "minus", "dash":
			if r.table != nil {
				return "–"
			}
		}
	}
	return ""
}

// spokenLabel returns text meant for screen readers where it is the label of an icon, or "".
func (r *walker) spokenLabel(i int32) string {
	d, n := r.Doc, &r.Doc.Nodes[i]
	const maxSiblingNodes = 16
	if n.Is(dom.Block) && r.table == nil || r.inControl() {
		return ""
	}
	if d.Nodes[n.Parent].End-n.Parent > maxSiblingNodes {
		return ""
	}
	alone := true
	for sibling := range d.Children(n.Parent) {
		switch s := &d.Nodes[sibling]; {
		case sibling == i:
		case s.Is(dom.Text):
			alone = alone && strings.TrimSpace(s.Data) == ""
		case s.Tag != atom.Img && isIcon(d, sibling):
			if text := d.Label(i); r.inBlock() || r.table != nil || r.marker != "" || isStatus(text) {
				return text
			}
		default:
			alone = false
		}
	}
	if text := d.Label(i); alone && (isStatus(text) || r.table != nil && !r.inOneCell()) {
		return text
	}
	return ""
}

// isIcon reports whether an element is a picture, or a sign such as "✓" that screen readers are to skip.
func isIcon(d *dom.Document, i int32) bool {
	if n := &d.Nodes[i]; n.Tag == atom.Svg || n.End == i+1 {
		return n.Tag != atom.Br
	}
	return d.Attr(i, "aria-hidden") == "true" && countWords(d.Label(i)) == 0
}

// isDecoration reports whether an element is a fitting with no meaning as text: a heading's
// permalink, a button that copies code, or the line numbers beside it.
func (r *walker) isDecoration(i int32) bool {
	d := r.Doc
	switch d.Nodes[i].Tag {
	case atom.A:
		if r.top().level > 0 || d.Nodes[i].Class != 0 && strings.HasPrefix(d.Attr(i, "href"), "#") {
			text := d.Label(i)
			return text == "¶" || text == "#" || text == "§" || text == "🔗"
		}
	case atom.Button:
		text := strings.ToLower(d.Label(i))
		return text == "copy" || text == "copy code" || text == "copy to clipboard"
	case atom.Td, atom.Div:
		return r.table == nil && (r.hasRole(i, lineNumbers) || d.Nodes[i].Tag == atom.Td && r.hasRole(i, gutter))
	}
	return false
}
