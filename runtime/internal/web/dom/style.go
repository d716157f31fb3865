package dom

import (
	"strconv"
	"strings"
)

// A property is one way in which a style hides or marks text. Each is settled on its own by the cascade.
type property uint32

const (
	noDisplay   property = 1 << iota // display: none
	invisible                        // visibility: hidden, which a descendant can undo
	tinyFont                         // a font too small to read, which a descendant can undo
	clearInk                         // transparent text, which a descendant can undo
	transparent                      // opacity: 0
	offScreen                        // moved out of the page
	clipped                          // cut or scaled down to nothing
	flat                             // no height
	narrow                           // no width
	cropped                          // overflow: hidden
	padded                           // has room in spite of its height and width
	animated                         // brought in by an animation
	painted                          // the background shows through the text
	eased                            // changes gradually
	whiteInk
	backed // has a background that is not white
	lineThrough

	inherited = invisible | tinyFont | clearInk | painted | whiteInk | backed
)

// A style is what a list of declarations says: the properties that it sets, and which of those are on.
type style struct{ set, on, important property }

func (s *style) put(p property, on, important bool) {
	if s.important&p != 0 && !important {
		return
	}
	s.set |= p
	s.on &^= p
	if on {
		s.on |= p
	}
	if important {
		s.important |= p
	}
}

// apply lays a style of higher precedence over s.
func (s *style) apply(over style) {
	wins := over.set &^ (s.important &^ over.important)
	s.set |= wins
	s.on = s.on&^wins | over.on&wins
	s.important |= over.important
}

// parseStyle reads the declarations of a style attribute.
func parseStyle(source string) style {
	var declarations []declaration
	for tokens := range statements(source) {
		declarations = append(declarations, parseDeclaration(tokens))
	}
	return styleOf(declarations)
}

func styleOf(declarations []declaration) style {
	var s style
	var text, background string
	for _, d := range declarations {
		name, value, important := d.name, d.value, d.important
		switch name {
		case "color":
			text = value
			s.put(whiteInk, colour(text) == "white", important)
		case "background", "background-color", "background-image":
			background = value
			if value != "none" && !isClear(value) {
				s.put(backed, colour(background) != "white", important)
			}
		}
		if p, on := meaning(name, value); p != 0 {
			s.put(p, on, important)
		}
	}
	if text != "" && !strings.Contains(text, "inherit") && colour(text) == colour(background) {
		s.put(clearInk, true, false)
	}
	return s
}

// meaning returns the property that a declaration sets, if any, and whether it turns it on.
func meaning(name, value string) (property, bool) {
	switch name {
	case "display":
		return noDisplay, value == "none"
	case "visibility", "content-visibility":
		return invisible, value == "hidden" || value == "collapse"
	case "opacity":
		return transparent, atMost(value, 0.05)
	case "filter":
		amount, ok := strings.CutPrefix(value, "opacity(")
		if ok && atMost(strings.TrimSuffix(amount, ")"), 0.05) {
			return transparent, true
		}
	case "scale", "translate":
		first, _, _ := strings.Cut(value, " ")
		return transform(name + "(" + first + ")")
	case "font-size", "font":
		return fontSize(name, value)
	case "color":
		return clearInk, isClear(value)
	case "left", "top", "right", "text-indent", "margin-left", "margin-top", "inset-inline-start":
		if isFar(value) {
			return offScreen, true
		}
	case "clip":
		edges, isRectangle := strings.CutPrefix(value, "rect(")
		return clipped, isRectangle && strings.Trim(edges, "01px, )") == "" && !strings.Contains(edges, "10")
	case "clip-path":
		return clipped, value == "inset(50%)" || value == "inset(100%)" || value == "circle(0)"
	case "transform":
		return transform(value)
	case "height", "max-height":
		return flat, atMost(value, 1)
	case "width", "max-width":
		return narrow, atMost(value, 0)
	case "overflow", "overflow-y":
		return cropped, value == "hidden" || value == "clip"
	case "padding-top", "padding-bottom", "min-height":
		return padded, !atMost(value, 1)
	case "flex", "flex-grow":
		return padded, value != "none" && !strings.HasPrefix(value, "0")
	case "animation", "animation-name", "will-change":
		return animated, value != "none"
	case "transition", "transition-property":
		return eased, value != "none"
	case "background-clip", "-webkit-background-clip":
		return painted, value == "text"
	case "text-decoration", "text-decoration-line":
		return lineThrough, strings.Contains(value, "line-through")
	}
	return 0, false
}

func fontSize(name, value string) (property, bool) {
	if name == "font" {
		value, _, _ = strings.Cut(value, "/")
		value, _, _ = strings.Cut(value, " ")
	}
	if atMost(value, 2) {
		return tinyFont, true
	}
	inEms := strings.HasSuffix(value, "em") && !strings.HasSuffix(value, "rem")
	if value == "inherit" || strings.HasSuffix(value, "%") || inEms {
		return 0, false // a multiple of nothing is still nothing
	}
	return tinyFont, false
}

func transform(value string) (property, bool) {
	function, arguments, _ := strings.Cut(value, "(")
	first, _, _ := strings.Cut(strings.ReplaceAll(arguments, ")", ","), ",")
	switch {
	case strings.HasPrefix(function, "scale") && atMost(first, 0):
		return clipped, true
	case strings.HasPrefix(function, "translate") && isFar(first):
		return offScreen, true
	}
	return animated, value != "none"
}

// pixels returns a CSS length or number, roughly. A percentage counts as that many tens of pixels.
func pixels(value string) (float64, bool) {
	number := strings.TrimRight(value, "abcdefghijklmnopqrstuvwxyz%")
	if number == "" || strings.Trim(number, "+-.0123456789") != "" {
		return 0, false
	}
	n, err := strconv.ParseFloat(number, 64)
	switch value[len(number):] {
	case "", "px", "pt":
	case "em", "rem":
		n *= 16
	default:
		n *= 10
	}
	return n, err == nil
}

func atMost(value string, limit float64) bool {
	n, ok := pixels(value)
	return ok && n <= limit
}

// isFar reports whether an offset takes an element out of any window. A percentage may be of anything.
func isFar(value string) bool {
	return atMost(value, -999) && !strings.HasSuffix(value, "%")
}

func isClear(value string) bool {
	value = colour(value)
	switch {
	case strings.HasPrefix(value, "#"):
		return len(value) == 9 && value[7:] == "00" || len(value) == 5 && value[4] == '0'
	case strings.Count(value, ",") == 3 || strings.Contains(value, "/"):
		return atMost(strings.TrimSuffix(value[strings.LastIndexAny(value, ",/")+1:], ")"), 0.05)
	}
	return value == "transparent"
}

// colour gives one spelling to the colours that are used to write on their own background.
func colour(value string) string {
	switch value = strings.ReplaceAll(value, " ", ""); value {
	case "#fff", "#ffffff", "rgb(255,255,255)":
		return "white"
	case "#000", "#000000", "rgb(0,0,0)":
		return "black"
	}
	return value
}

// desktopWidth is the window, in pixels, for which media queries are settled.
const desktopWidth = 1280

// onDesktop reports whether a list of media queries holds on a desktop screen.
func onDesktop(queries string) bool {
	for query := range strings.SplitSeq(strings.ToLower(queries), ",") {
		query, negated := strings.CutPrefix(strings.TrimSpace(query), "not ")
		holds := true
		for term := range strings.SplitSeq(strings.TrimPrefix(query, "only "), "and") {
			holds = holds && termHolds(strings.ReplaceAll(strings.Trim(term, "() \n\t"), " ", ""))
		}
		if holds != negated {
			return true
		}
	}
	return false
}

func termHolds(term string) bool {
	for _, prefix := range []string{"min-width:", "width>=", "width>"} {
		if width, ok := strings.CutPrefix(term, prefix); ok {
			return atMost(width, desktopWidth)
		}
	}
	for _, prefix := range []string{"max-width:", "width<=", "width<"} {
		if width, ok := strings.CutPrefix(term, prefix); ok {
			n, ok := pixels(width)
			return ok && n >= desktopWidth
		}
	}
	return term == "" || term == "all" || term == "screen"
}
