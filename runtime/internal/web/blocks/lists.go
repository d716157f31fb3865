package blocks

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

const bullet = "- "

// A counter numbers the items of a list.
type counter struct {
	next  int32
	step  int8  // 1, -1 in a reversed list, or 0 for bullets
	style byte  // as in the type attribute: 1, a, A, i or I
	width uint8 // of the last item's marker
}

// nest sets where a block element puts its text in the outline.
func (r *walker) nest(f *frame) {
	switch tag := r.outlineTag(f.node); tag {
	case atom.Ul, atom.Menu, atom.Ol:
		if int(f.list) == len(r.frames)-1 { // A list that is a child of a list belongs to the item before it.
			f.indent = min(f.indent+r.top().counter.width, maxIndent)
		}
		f.list, f.counter = int32(len(r.frames)), counter{}
		if tag == atom.Ol {
			f.counter = r.newCounter(f.node)
		}
	case atom.Li:
		r.startItem(f)
	case atom.Blockquote:
		if f.quotes == 0 {
			f.quoteIndent = f.indent
		}
		f.quotes = min(f.quotes+1, maxQuotes)
	default:
		if level := dom.HeadingLevel(tag); level > 0 && r.table == nil {
			f.level = uint8(level)
		}
	}
}

// outlineTag returns an element's tag, or that of the list or item which a div says it is.
func (r *walker) outlineTag(node int32) atom.Atom {
	tag := r.Doc.Nodes[node].Tag
	if tag != atom.Div {
		return tag
	}
	switch r.Doc.Attr(node, "role") {
	case "list":
		return atom.Ul
	case "listitem":
		return atom.Li
	}
	return tag
}

var listStyles = map[string]string{
	"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A", "lower-roman": "i",
	"upper-roman": "I", "loweralpha": "a", "upperalpha": "A", "lowerroman": "i", "upperroman": "I",
}

func (r *walker) newCounter(list int32) counter {
	d := r.Doc
	style := cmp.Or(listStyles[r.styleValue(list, "list-style-type")], listStyles[r.styleValue(list, "list-style")])
	for _, class := range d.ClassesOf(list) {
		style = cmp.Or(style, listStyles[class])
	}
	c := counter{next: 1, step: 1, style: cmp.Or(style, d.Attr(list, "type"), "1")[0]}
	if d.Has(list, "reversed") {
		c.next, c.step = 0, -1
		for child := range d.Children(list) {
			if n := &d.Nodes[child]; n.Tag == atom.Li && !n.Is(dom.Hidden) {
				c.next++
			}
		}
	}
	c.set(d.Attr(list, "start"))
	return c
}

// set gives the next item the number in an attribute, if it holds one.
func (c *counter) set(attribute string) {
	if attribute == "" {
		return
	}
	if number, err := strconv.ParseInt(strings.TrimSpace(attribute), 10, 24); err == nil {
		c.next = int32(number)
	}
}

// take returns the marker of the next item.
func (c *counter) take() string {
	if c.step == 0 {
		return bullet
	}
	number, text := int(c.next), strconv.Itoa(int(c.next))
	c.next += int32(c.step)
	switch lower := c.style | 0x20; {
	case number < 1:
	case lower == 'a':
		for text = ""; number > 0; number = (number - 1) / 26 {
			text = string(rune('a'+(number-1)%26)) + text
		}
	case lower == 'i' && number < 400:
		tens := [...]string{"", "x", "xx", "xxx", "xl", "l", "lx", "lxx", "lxxx", "xc"}
		ones := [...]string{"", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"}
		text = strings.Repeat("c", number/100) + tens[number/10%10] + ones[number%10]
	}
	if c.style == 'A' || c.style == 'I' {
		text = strings.ToUpper(text)
	}
	return text + ". "
}

func (r *walker) startItem(f *frame) {
	list := &r.frames[f.list].counter
	list.set(r.Doc.Attr(f.node, "value"))
	marker := list.take()
	list.width = uint8(len(marker))
	f.indent = min(f.indent+list.width, maxIndent)
	switch {
	case r.table != nil: // A cell has no margin, so a number is part of its text.
		if marker != bullet {
			r.prefix = strings.TrimSpace(marker)
		}
	case r.marker != "" && r.marker != bullet && f.indent < maxIndent:
		r.marker += marker // A numbered item that starts with a list keeps its number.
	default:
		r.marker = marker
	}
}

// tickBox returns "[x]" or "[ ]" for an element that is a box to tick, and else "".
func (r *walker) tickBox(i int32) string {
	d, n := r.Doc, &r.Doc.Nodes[i]
	state := ""
	for key, value := range d.Attrs(i) {
		switch {
		case key == "aria-checked", key == "data-checked" && n.Tag == atom.Li && !r.holdsInput(i):
			state = value
		case key == "data-list" && (value == "checked" || value == "unchecked"): // Quill
			state = strconv.FormatBool(value == "checked")
		case key == "data-inline-task-id": // Confluence
			state = strconv.FormatBool(slices.Contains(d.ClassesOf(i), "checked"))
		case key == "type" && n.Tag == atom.Input && r.isChoice(i, strings.ToLower(value)):
			state = strconv.FormatBool(d.Has(i, "checked"))
		}
	}
	if classes := d.ClassesOf(i); len(classes) == 2 && classes[0] == "checkbox" {
		state = cmp.Or(state, classes[1])
	}
	switch state {
	case "true", "checkbox-on":
		return "[x]"
	case "false", "checkbox-off":
		return "[ ]"
	case "mixed":
		return "[-]"
	}
	return ""
}

// isDrawnBox reports whether an input is followed by an empty element, which a style draws in its place.
func (r *walker) isDrawnBox(input int32) bool {
	nodes, next := r.Doc.Nodes, input+1
	return next < nodes[nodes[input].Parent].End && nodes[next].Class != 0 && nodes[next].End == next+1 &&
		nodes[next].Tag != atom.Input && r.tickBox(input) != ""
}

func (r *walker) holdsInput(item int32) bool {
	start := r.Doc.Nodes[item:min(r.Doc.Nodes[item].End, item+4)]
	return slices.ContainsFunc(start, func(n dom.Node) bool { return n.Tag == atom.Input })
}

// isChoice reports whether an input shows a choice. Style sheets also use boxes, out of sight, to open menus and tabs.
func (r *walker) isChoice(input int32, inputType string) bool {
	if inputType != "checkbox" && inputType != "radio" {
		return false
	}
	names := strings.Join(r.Doc.ClassesOf(input), " ") + " " + r.Doc.Attr(input, "id")
	isSwitch := func(word string) bool { return strings.Contains(names, word) }
	return r.Doc.Has(input, "disabled") || !slices.ContainsFunc(switchWords, isSwitch)
}

var switchWords = strings.Fields("toggle menu tabbed tab- tabs accordion collaps dropdown")

// addTickBox puts a box beside the text of its line. A box with no text near it says nothing, except in a table.
func (r *walker) addTickBox(box string) {
	if r.table != nil || r.inBlock() && r.gap < lineGap {
		r.addLabel(box)
	} else {
		r.prefix = box
	}
}
