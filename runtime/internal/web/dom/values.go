package dom

import (
	"strconv"
	"strings"

	"github.com/mazznoer/csscolorparser"
)

// Styles are settled for a desktop window of this size, in pixels.
const windowWidth, windowHeight = 1280, 800

// pixels returns the value of a number, a length or a calculation. A percentage is of the second argument.
func pixels(value string, whole float64) (float64, bool) {
	const maxBytes = 200
	value = strings.TrimSpace(value)
	if len(value) > maxBytes {
		return 0, false
	}
	if strings.ContainsAny(value, "( */") {
		return calculate(value, whole)
	}
	digits := strings.TrimRight(value, "abcdefghijklmnopqrstuvwxyz%")
	if digits == "" {
		return 0, false
	}
	number, err := strconv.ParseFloat(digits, 64)
	unit, known := unitSize(value[len(digits):], whole)
	return number * unit, known && err == nil
}

func unitSize(unit string, whole float64) (size float64, known bool) {
	switch unit {
	case "", "px", "dppx", "x":
		return 1, true
	case "%":
		return whole / 100, true
	case "em", "rem", "pc", "lh":
		return 16, true
	case "ex", "ch":
		return 8, true
	case "pt":
		return 96.0 / 72, true
	case "in":
		return 96, true
	case "cm":
		return 96 / 2.54, true
	case "mm":
		return 96 / 25.4, true
	case "dpi":
		return 1.0 / 96, true
	case "vw", "dvw", "svw", "lvw", "vmax":
		return windowWidth / 100.0, true
	case "vh", "dvh", "svh", "lvh", "vmin":
		return windowHeight / 100.0, true
	}
	return 0, false
}

// calculate returns the value of a sum, a product, or a call of calc, min, max or clamp.
func calculate(value string, whole float64) (float64, bool) {
	for _, operator := range []string{" + ", " - ", "*", "/"} {
		if terms := splitOutsideBrackets(value, operator); len(terms) > 1 {
			return combine(terms, operator, whole)
		}
	}
	function, inside, _ := strings.Cut(value, "(")
	inside, closed := strings.CutSuffix(inside, ")")
	terms := splitOutsideBrackets(inside, ",")
	switch {
	case !closed:
	case function == "" || function == "calc":
		return pixels(inside, whole)
	case function == "min" || function == "max":
		return combine(terms, function, whole)
	case function == "clamp" && len(terms) == 3:
		least, knownLeast := pixels(terms[0], whole)
		wanted, known := combine(terms[1:], "min", whole)
		return max(least, wanted), knownLeast && known
	}
	return 0, false
}

func combine(terms []string, operator string, whole float64) (result float64, known bool) {
	for i, term := range terms {
		n, ok := pixels(term, whole)
		switch {
		case !ok:
			return 0, false
		case i == 0:
			result = n
		case operator == " + ":
			result += n
		case operator == " - ":
			result -= n
		case operator == "*":
			result *= n
		case operator == "/":
			result /= n
		case operator == "min":
			result = min(result, n)
		default:
			result = max(result, n)
		}
	}
	return result, true
}

func splitOutsideBrackets(value, separator string) (parts []string) {
	depth, start := 0, 0
	for i := range len(value) {
		switch {
		case value[i] == '(':
			depth++
		case value[i] == ')':
			depth--
		case depth == 0 && i >= start && strings.HasPrefix(value[i:], separator):
			parts = append(parts, value[start:i])
			start = i + len(separator)
		}
	}
	return append(parts, value[start:])
}

// words returns the parts of a value that spaces or commas keep apart. It returns at least one.
func words(value string) (parts []string) {
	for _, item := range splitOutsideBrackets(value, ",") {
		parts = append(parts, splitOutsideBrackets(strings.TrimSpace(item), " ")...)
	}
	return parts
}

// atMost reports whether a value is known and no more than a limit. A percentage is of the window's width.
func atMost(value string, limit float64) bool {
	n, known := pixels(value, windowWidth)
	return known && n <= limit
}

// isFaint reports whether an opacity is too low to read by.
func isFaint(value string) bool {
	n, known := pixels(value, 1)
	return known && n <= 0.05
}

// isFar reports whether an offset takes an element out of any window. A percentage may be of anything.
func isFar(value string) bool {
	const farBack, farOn = -999, 4999
	n, known := pixels(value, 0)
	return known && (n <= farBack || n >= farOn)
}

// A colour is one that a page gives. The zero value is a colour that is not known.
type colour struct {
	red, green, blue, alpha uint8
	known                   bool
}

var (
	black      = colour{0, 0, 0, 255, true}
	white      = colour{255, 255, 255, 255, true}
	darkCanvas = colour{18, 18, 18, 255, true}
	noColour   = colour{known: true}
)

func parseColour(value string) colour {
	const maxBytes = 100
	_, named := csscolorparser.NamedColors[value]
	if len(value) > maxBytes || !named && value != "transparent" && !strings.ContainsAny(value, "#(") {
		return colour{}
	}
	parsed, err := csscolorparser.Parse(value)
	if err != nil {
		return colour{}
	}
	red, green, blue, alpha := parsed.Clamp().RGBA255()
	return colour{red, green, blue, alpha, true}
}

// attributeColour reads the colour of an HTML attribute, whose digits need no "#".
func attributeColour(value string) colour {
	value = strings.ToLower(strings.TrimSpace(value))
	if c := parseColour(value); c.known {
		return c
	}
	return parseColour("#" + value)
}

func (c colour) isClear() bool { return c.known && c.alpha <= 13 }

// blendsWith reports whether text of this colour cannot be told from a background.
func (c colour) blendsWith(background colour) bool {
	near := func(a, b uint8) bool { return max(a, b)-min(a, b) <= 5 }
	return c.known && background.alpha == 255 &&
		near(c.red, background.red) && near(c.green, background.green) && near(c.blue, background.blue)
}
