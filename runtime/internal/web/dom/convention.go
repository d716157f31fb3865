package dom

import (
	"slices"
	"strings"
)

// A convention is what a class attribute means in the common frameworks.
type convention struct {
	style         style
	shownAtTimes  bool // hidden only on phones, or until it is opened
	entrance      bool // hidden until it is scrolled to
	panel, dialog bool
}

func conventionOf(classes []string) convention {
	var c convention
	for _, class := range classes {
		switch class {
		case "hidden", "d-none", "is-hidden", "u-hidden", "hide", "display-none", "w-condition-invisible",
			"w-hidden":
			c.style.put(noDisplay, true, false)
		case "invisible", "is-invisible":
			c.style.put(invisible, true, false)
		case "opacity-0":
			c.style.put(transparent, true, false)
		case "sr-only", "visually-hidden", "visuallyhidden", "screen-reader-text", "screen-reader-only",
			"is-sr-only", "show-for-sr", "govuk-visually-hidden", "usa-sr-only", "element-invisible", "a-offscreen":
			c.style.put(clipped, true, false)
		case "line-through", "text-decoration-line-through", "strikethrough", "strike", "old-price", "price-old",
			"was-price":
			c.style.put(lineThrough, true, false)
		case "bg-clip-text":
			c.style.put(painted, true, false)
		case "wow", "elementor-invisible", "reveal", "transition", "transition-all", "transition-opacity":
			c.entrance = true
		case "modal", "dropdown-menu":
			c.dialog = true
		default:
			c.read(class)
		}
	}
	return c
}

// read takes in a class whose meaning follows from a part of its name.
func (c *convention) read(class string) {
	switch utility, wide := variantUtility(class); utility {
	case "":
	case "hidden", "none":
		if wide {
			c.style.put(noDisplay, true, false)
			c.shownAtTimes = false
		}
	case "not-sr-only":
		c.style.put(clipped, !wide, wide)
	case "visible", "opacity-100":
		c.style.put(invisible|transparent, false, true)
	case "block", "flex", "grid", "inline", "inline-block", "inline-flex", "table", "table-cell",
		"table-row", "contents":
		c.shownAtTimes = true
	}
	c.entrance = c.entrance || strings.Contains(class, "animate") || strings.HasPrefix(class, "fade-")
	if strings.Contains(class, "tab") {
		c.panel = c.panel || containsAny(class, "tab-pane", "tab-content", "tabpanel", "tabcontent",
			"tabs-panel", "tabs__panel", "tabbed-block", "tabItem")
	}
	if containsAny(class, "accordion", "faq", "expander") {
		c.panel = c.panel || containsAny(class, "answer", "content", "body", "panel", "text")
	}
	c.panel = c.panel || strings.Contains(class, "collaps")
	if strings.HasPrefix(class, "bg-") {
		c.style.put(backed, class != "bg-white", false)
	}
}

// variantUtility returns what a Tailwind or Bootstrap class sets in a case that a desktop visitor
// is in or can bring about, and whether that case is simply a wide window.
func variantUtility(class string) (utility string, wide bool) {
	if len(class) > 5 && class[0] == 'd' && class[1] == '-' && class[4] == '-' {
		return class[5:], true
	}
	colon := strings.LastIndexByte(class, ':')
	if colon < 0 || containsAny(class[:colon], "print", "max-", "dark", "before", "after") {
		return "", false
	}
	return class[colon+1:], colon == 2
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}
