package dom

// An effect is one thing that a CSS property can do to text. The cascade settles each on its own.
type effect uint64

const (
	noDisplay effect = 1 << iota
	boxed            // Its display is not inline, so sizes and transforms apply.
	divided          // Its children share its width.
	invisible
	contentSkipped
	transparent
	filteredOut
	positioned
	farLeft
	farRight
	farTop
	farBottom
	farMarginLeft
	farMarginTop
	farIndent
	fullIndent // The first line starts at the end of the box.
	clipRectangle
	clipPath
	transformedAway
	transformed
	scaledAway
	translatedAway
	noHeight
	noMaxHeight
	noWidth
	noMaxWidth
	cropped
	paddedTop
	paddedBottom
	minHeight
	grows
	animated
	willChange
	eased // It has a transition.
	lineThrough
	preformatted
	keepsLines
	collapsesSpaces
	container
	darkScheme
	clearText
	clearFill
	painted // The background shows through the text.
	shadowed
	stroked
	blended
	backgroundImage
	// These four are never on. Where one is set, so is the field of the same name in the style.
	textColour
	backgroundColour
	fontSize
	width

	farOffset = farLeft | farRight | farTop | farBottom
	flat      = noHeight | noMaxHeight
	faded     = transparent | filteredOut
	inherited = invisible | darkScheme | clearText | clearFill | painted | shadowed | stroked | blended
	// hiding is the effects that can take text away.
	hiding = noDisplay | invisible | contentSkipped | faded | farOffset | farMarginLeft | farMarginTop | farIndent |
		fullIndent | clipRectangle | clipPath | transformedAway | scaledAway | translatedAway | flat | noWidth |
		noMaxWidth | cropped | clearText | clearFill | lineThrough
)

// A style is what a list of declarations says.
type style struct {
	set, on effect // It decides the effects in set, and turns on those that are also in on.
	unset   effect // It leaves these to the parent, whatever a weaker style says.

	textColour, backgroundColour colour
	// camouflaged is set if one list gives the text and the background the same colour.
	camouflaged bool
	// fontSize is in pixels, or is a multiple of the parent's if relativeFont is set.
	relativeFont    bool
	fontSize, width float32
}

// put decides some effects.
func (s *style) put(effects effect, on bool) {
	s.set |= effects
	s.unset &^= effects
	s.on &^= effects
	if on {
		s.on |= effects
	}
}

// apply lays a stronger style over s.
func (s *style) apply(over *style) {
	s.set = s.set&^over.unset | over.set
	s.on = s.on&^(over.set|over.unset) | over.on
	if (over.set|over.unset)&(textColour|backgroundColour) != 0 {
		s.camouflaged = over.camouflaged
	}
	if over.set&textColour != 0 {
		s.textColour = over.textColour
	}
	if over.set&backgroundColour != 0 {
		s.backgroundColour = over.backgroundColour
	}
	if over.set&fontSize != 0 {
		s.fontSize, s.relativeFont = over.fontSize, over.relativeFont
	}
	if over.set&width != 0 {
		s.width = over.width
	}
}

// showingOnly returns the part of a style that can bring text into sight. It stands for a rule that may not apply.
func (s style) showingOnly() style {
	s.set &^= s.on&hiding | width
	s.on &= s.set
	s.textColour, s.backgroundColour, s.camouflaged = colour{}, colour{}, false
	s.fontSize, s.relativeFont = defaultFontSize, false
	return s
}

// declare adds a declaration, whose name and value are in lower case.
func (s *style) declare(name, value string) {
	var declared style
	declared.readBox(name, value)
	declared.readText(name, value)
	switch {
	case name == "all":
		declared.unset = ^effect(0)
	case value == "inherit" || value == "unset" || value == "currentcolor" && name != "background-color":
		declared = style{unset: declared.set}
	}
	s.apply(&declared)
	s.unset = s.unset&^declared.set | declared.unset
	s.camouflaged = s.set&textColour != 0 && s.textColour.blendsWith(s.backgroundColour)
}

// effectsOf returns the effects that a property decides. Most have none.
func effectsOf(name string) effect {
	var s style
	s.declare(name, unknownValue)
	return s.set | s.unset
}

// unknownValue stands for a value that cannot be worked out. It hides nothing.
const unknownValue = "?"
