package dom

import (
	"slices"
	"strings"

	"golang.org/x/net/html/atom"
)

// A computed style is how one element is shown. Its descendants inherit from it.
type computed struct {
	on effect
	// text is the colour of its text, and backdrop is the colour behind that.
	text, backdrop  colour
	fontSize, width float32
	containerWidth  float32 // It is 0 outside any container.
	variables       *variableScope
	end             int32 // It is one past the element's last descendant.
}

const unknownWidth = -1

// hidesText reports whether the text that is directly in the element cannot be read.
func (s *computed) hidesText() bool {
	drawnOtherwise := s.on&(painted|shadowed|stroked|blended) != 0
	blendsIn := s.on&(clearText|clearFill) != 0 || s.text.blendsWith(s.backdrop)
	return s.on&invisible != 0 || s.fontSize <= tinyFontSize || blendsIn && !drawnOtherwise
}

// A cascade works out the styles of a document's elements, in document order.
type cascade struct {
	*ruleIndex
	conventions []convention // They are by class attribute.
	// allInSight is set if the colours of the page can be relied on.
	allInSight bool
	inline     map[string][]*rule // These are the style attributes that were read, by their text.
	matched    []*rule
	scratch    []byte
}

func newCascade(d *Document) *cascade {
	c := &cascade{ruleIndex: newRuleIndex(d), inline: map[string][]*rule{}}
	c.allInSight = d.showsAllStyles()
	c.conventions = make([]convention, len(d.Classes))
	for i, classes := range d.Classes {
		c.conventions[i] = conventionOf(classes)
	}
	return c
}

// compute runs the cascade for an element.
func (c *cascade) compute(node int32, m *markup, parent *computed) computed {
	n := &c.doc.Nodes[node]
	c.matched = c.appendMatching(append(c.matched[:0], c.inlineRules(m.style)...), node, m.id)
	slices.SortFunc(c.matched, byRank)
	result := *parent
	result.end, result.variables = n.End, c.scopeOf(parent.variables)
	usual := &c.conventions[n.Class]
	declared := m.presentation
	declared.apply(&usual.style)
	authored := effect(0)
	for _, r := range c.matched {
		applies := c.inContainer(r, parent.containerWidth)
		if applies == no {
			continue
		}
		s := r.style
		if r.deferred != nil {
			c.resolve(&s, r.deferred, result.variables, (parent.on|declared.on)&darkScheme != 0)
		}
		if r.doubtful || applies == maybe {
			s = s.showingOnly()
		}
		if usual.shownAtTimes && r.rank&inlineRank == 0 {
			s.on &^= noDisplay
		}
		declared.apply(&s)
		authored |= s.set | s.unset
	}
	if m.hidden && authored&noDisplay == 0 {
		declared.on |= noDisplay
	}
	result.on = parent.on&inherited&^declared.set | declared.on
	if parent.on&divided != 0 {
		result.width = unknownWidth
	}
	result.inheritSizes(&declared)
	c.inheritColours(&result, &declared, node)
	return result
}

// inlineRules returns the rules that stand for a style attribute.
func (c *cascade) inlineRules(source string) []*rule {
	const maxRemembered = 1000
	rules, found := c.inline[source]
	if found || source == "" {
		return rules
	}
	block := parseStyleAttribute(source)
	rules = []*rule{{declarations: &block.normal, rank: inlineRank}}
	if !block.important.isEmpty() {
		rules = append(rules, &rule{declarations: &block.important, rank: inlineRank | importantRank})
	}
	if len(c.inline) < maxRemembered {
		c.inline[source] = rules
	}
	return rules
}

// scopeOf returns the variables of the element whose rules are in c.matched.
func (c *cascade) scopeOf(parent *variableScope) *variableScope {
	var lists []*declarations
	for _, r := range c.matched {
		if r.variables != nil && !r.doubtful && r.containers == nil {
			lists = append(lists, r.declarations)
		}
	}
	if lists == nil || parent != nil && slices.Equal(lists, parent.lists) {
		return parent
	}
	c.spend(8 * len(lists))
	return &variableScope{parent, lists}
}

// resolve adds to a style the declarations whose values depend on the element.
func (c *cascade) resolve(s *style, deferred []declaration, scope *variableScope, dark bool) {
	for _, d := range deferred {
		if !c.spend(1) {
			return
		}
		if !c.allInSight && (d.name == "color" || strings.HasPrefix(d.name, "background")) {
			continue
		}
		value := substitution{budget: &c.budget, dark: dark, partial: c.doc.linksSheet, text: c.scratch[:0]}
		if value.write(d.value, scope, 0) && c.spend(len(value.text)/2) {
			s.declare(d.name, valueText(string(value.text)))
		}
		c.scratch = value.text
	}
}

// inContainer settles the container queries of a rule.
func (c *cascade) inContainer(r *rule, width float32) truth {
	result := yes
	for _, condition := range r.containers {
		if width == 0 && !c.doc.linksSheet || !c.spend(len(condition)) {
			return no
		}
		answer := evaluate(condition, func(term cssTokens) truth { return testMedia(term, float64(width)) })
		if width <= 0 {
			answer = maybe
		}
		result = min(result, answer)
	}
	return result
}

func (s *computed) inheritSizes(declared *style) {
	switch {
	case declared.set&fontSize == 0:
	case declared.relativeFont:
		s.fontSize *= declared.fontSize
	default:
		s.fontSize = declared.fontSize
	}
	if declared.set&width != 0 {
		s.width = min(s.width, declared.width)
	}
	if s.on&container != 0 {
		s.containerWidth = s.width
	}
}

func (c *cascade) inheritColours(s *computed, declared *style, node int32) {
	switch tag := c.doc.Nodes[node].Tag; {
	case node == 0:
		s.text, s.backdrop = black, white
		if s.on&darkScheme != 0 {
			s.text, s.backdrop = white, darkCanvas
		}
		if c.doc.Scripted {
			s.text = colour{} // A script may style a page by its classes.
		}
	case tag == atom.A || declared.set&darkScheme != 0:
		s.text = colour{}
	case tag == atom.Button || tag == atom.Mark || tag == atom.Dialog || tag == atom.Svg:
		s.text, s.backdrop = colour{}, colour{}
	}
	if declared.set&textColour != 0 {
		s.text = declared.textColour
	}
	if s.on&positioned != 0 {
		s.backdrop = colour{} // It may lie over a picture, or hold one that lies under its text.
	}
	if declared.set&backgroundColour != 0 && !declared.backgroundColour.isClear() {
		s.backdrop = declared.backgroundColour
	}
	switch {
	case s.on&backgroundImage != 0:
		s.backdrop = colour{}
	case c.allInSight || declared.camouflaged:
	case declared.set&(textColour|backgroundColour) != 0 || node == 0:
		s.backdrop = colour{}
	}
}
