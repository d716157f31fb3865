package dom

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/andybalholm/cascadia"
	"github.com/tdewolff/parse/v2/css"
)

// A selector is a chain of compounds. Its subject, the element that it selects, comes last.
//
// Cascadia reads and matches what a compound says of the element itself. It is not given combinators or the
// pseudo-classes that look at other elements, because it lacks some and nothing bounds the time that it takes.
type selector struct {
	compounds   []compound
	specificity cascadia.Specificity
	// doubtful is set if it rests on a state that a visitor can bring about, or that cannot be judged.
	// Such a selector matches wherever it could.
	doubtful bool
}

// A compound is the part of a selector that describes one element, such as "p.note:not([lang])".
type compound struct {
	// combinator leads to the compound before: it is ">", "+", "~", or "" for an ancestor.
	combinator string
	class      string       // It stands in for simple where that would be one class, as it mostly is.
	simple     cascadia.Sel // It may be nil.
	size       int          // It is how many tokens simple has, which its cost grows with.
	tests      []test
	// keys, unless it is empty, has a key that each matching element must have one of.
	keys []ruleKey
}

// A test is a pseudo-class that cascadia is not given.
type test func(m *matcher, node int32) bool

// A selectorParser reads the selectors of one rule.
type selectorParser struct {
	parents []selector // These are what "&" stands for.
	negated bool       // It is inside an odd number of :not().
}

// parse reads one selector. If the selector starts with a combinator, its first compound keeps that.
func (p selectorParser) parse(tokens cssTokens) selector {
	var s selector
	combinator := ""
	for len(tokens) > 0 {
		depth := tokens[0].depth
		end := slices.IndexFunc(tokens, func(t cssToken) bool { return t.depth == depth && isCombinator(t) })
		if end == 0 {
			combinator += strings.TrimSpace(tokens[0].text)
			tokens = tokens[1:]
			continue
		}
		if end < 0 {
			end = len(tokens)
		}
		s.compounds = append(s.compounds, compound{combinator: combinator})
		p.parseCompound(&s, tokens[:end])
		combinator, tokens = "", tokens[end:]
	}
	if len(s.compounds) == 0 || combinator != "" {
		s.compounds = append(s.compounds, compound{tests: []test{never}})
	}
	return s
}

func isCombinator(t cssToken) bool {
	return t.kind == css.WhitespaceToken || t.text == ">" || t.text == "+" || t.text == "~"
}

func never(*matcher, int32) bool { return false }

// subject returns the compound that describes the selected element. While parsing, that is the one being read.
func (s *selector) subject() *compound { return &s.compounds[len(s.compounds)-1] }

func (s *selector) require(t test) { s.subject().tests = append(s.subject().tests, t) }

// doubt stands for a part of a selector that cannot be judged. The part holds, or under :not() fails.
func (p selectorParser) doubt(s *selector) {
	s.doubtful = true
	if p.negated {
		s.require(never)
	}
}

func (p selectorParser) parseCompound(s *selector, tokens cssTokens) {
	var simple cssTokens
	for len(tokens) > 0 {
		first := tokens[0]
		switch {
		case first.text == "&":
			s.requireOneOf(p.parents, true)
			tokens = tokens[1:]
		case first.kind == css.ColonToken && len(tokens) > 1 && tokens[1].kind == css.FunctionToken:
			arguments, rest := tokens[1:].arguments()
			p.parseFunction(s, tokens[1].keyword(), arguments)
			tokens = rest
		case first.kind == css.ColonToken && len(tokens) > 1:
			p.parsePseudoClass(s, tokens[1].keyword())
			tokens = tokens[2:]
		case first.kind == css.LeftBracketToken:
			inside, rest := tokens.arguments()
			// A visitor can open a details element. A comparison by "#=" is cascadia's own, and runs a pattern.
			if text := inside.String(); text == "open" || strings.Contains(text, "#=") {
				p.doubt(s)
			} else {
				simple = append(simple, tokens[:len(tokens)-len(rest)]...)
			}
			tokens = rest
		default:
			simple, tokens = append(simple, first), tokens[1:]
		}
	}
	if len(simple) == 0 {
		return
	}
	if len(simple) == 2 && simple[0].text == "." && simple[1].kind == css.IdentToken {
		s.subject().class = unescape(simple[1].text)
		s.specificity[1]++
	} else {
		parsed, err := cascadia.Parse(simple.String())
		if err != nil {
			s.require(never)
			return
		}
		s.subject().simple, s.subject().size = parsed, len(simple)
		s.specificity = s.specificity.Add(parsed.Specificity())
	}
	for key := range keysOf(simple) {
		s.subject().keys = []ruleKey{key}
		if strings.HasSuffix(key.name, "no-js") { // Scripts take such a class off the root as soon as they run.
			s.require(func(_ *matcher, node int32) bool { return node > Body })
		}
	}
}

// requireOneOf makes the compound being read match only what one of the selectors matches.
func (s *selector) requireOneOf(list []selector, counts bool) {
	s.absorb(list, counts)
	s.require(func(m *matcher, node int32) bool { return m.matchesAny(list, node) })
	const maxKeys = 16
	var keys []ruleKey
	for i := range list {
		keys = append(keys, list[i].subject().keys...)
		if len(list[i].subject().keys) == 0 || len(keys) > maxKeys {
			return
		}
	}
	s.subject().keys = keys
}

// absorb takes on the doubts of the selectors in an argument and, if it counts, their highest specificity.
func (s *selector) absorb(list []selector, counts bool) {
	var highest cascadia.Specificity
	for i := range list {
		s.doubtful = s.doubtful || list[i].doubtful
		if counts && highest.Less(list[i].specificity) {
			highest = list[i].specificity
		}
	}
	s.specificity = s.specificity.Add(highest)
}

func (p selectorParser) parseList(tokens cssTokens) (list []selector) {
	for item := range tokens.list() {
		list = append(list, p.parse(item))
	}
	return list
}

func (p selectorParser) parseFunction(s *selector, function string, arguments cssTokens) {
	switch function {
	case "is(", "where(", "-webkit-any(":
		s.requireOneOf(p.parseList(arguments), function != "where(")
	case "not(":
		list := selectorParser{p.parents, !p.negated}.parseList(arguments)
		s.absorb(list, true)
		s.require(func(m *matcher, node int32) bool { return !m.matchesAny(list, node) })
	case "has(":
		list := p.parseList(arguments)
		s.absorb(list, true)
		s.require(hasTest(list))
	case "nth-child(", "nth-last-child(", "nth-of-type(", "nth-last-of-type(":
		s.specificity[1]++
		p.parseNth(s, function, arguments)
	case "lang(":
		s.specificity[1]++
		wanted := strings.ToLower(strings.Trim(arguments.String(), `"'`))
		s.require(func(m *matcher, node int32) bool {
			return strings.HasPrefix(m.inheritedAttr(node, "lang")+"-", wanted+"-")
		})
	case "dir(":
		s.specificity[1]++
		wanted := arguments.String() == "rtl"
		s.require(func(m *matcher, node int32) bool { return wanted == (m.inheritedAttr(node, "dir") == "rtl") })
	default:
		s.require(never)
	}
}

var nthPattern = regexp.MustCompile(`^(?:([+-]?)(\d*)(n))?([+-]?\d+)?$`)

// parseNth reads an argument such as "2n + 1 of .row".
func (p selectorParser) parseNth(s *selector, function string, arguments cssTokens) {
	position := nth{fromEnd: strings.Contains(function, "last"), ofType: strings.Contains(function, "type")}
	if of := slices.IndexFunc(arguments, func(t cssToken) bool { return t.keyword() == "of" }); of >= 0 {
		position.among = p.parseList(arguments[of+1:].trimmed())
		s.absorb(position.among, true)
		arguments = arguments[:of]
	}
	formula := strings.ReplaceAll(valueText(arguments.String()), " ", "")
	formula = strings.Replace(strings.Replace(formula, "odd", "2n+1", 1), "even", "2n", 1)
	parts := nthPattern.FindStringSubmatch(formula)
	if parts == nil {
		s.require(never)
		return
	}
	if parts[3] == "n" && parts[2] == "" {
		parts[2] = "1"
	}
	position.step, _ = strconv.Atoi(parts[1] + parts[2])
	position.offset, _ = strconv.Atoi(parts[4])
	s.require(position.holds)
}

func (p selectorParser) parsePseudoClass(s *selector, name string) {
	s.specificity[1]++
	switch name {
	case "first-child", "last-child", "only-child", "first-of-type", "last-of-type", "only-of-type":
		ofType := strings.HasSuffix(name, "type")
		if !strings.HasPrefix(name, "last") {
			s.require(nth{offset: 1, ofType: ofType}.holds)
		}
		if !strings.HasPrefix(name, "first") {
			s.require(nth{offset: 1, ofType: ofType, fromEnd: true}.holds)
		}
	case "root":
		s.require(func(_ *matcher, node int32) bool { return node == 0 })
		s.subject().keys = []ruleKey{{0, "html"}}
	case "scope":
		s.require(func(m *matcher, node int32) bool { return node == 0 || m.matchesAny(p.parents, node) })
	case "empty":
		s.require((*matcher).isEmpty)
	case "link", "any-link":
		s.require(func(m *matcher, node int32) bool { return m.doc.Has(node, "href") })
	case "disabled", "required":
		s.require(func(m *matcher, node int32) bool { return m.doc.Has(node, name) })
	case "defined":
	default:
		if slices.Contains(visitorStates, name) {
			p.doubt(s)
		} else {
			s.require(never)
		}
	}
}

// visitorStates are the pseudo-classes that a visitor can turn on and leave on.
var visitorStates = []string{
	"checked", "target", "open", "popover-open", "enabled", "optional", "valid", "invalid", "placeholder-shown",
	"indeterminate", "default", "read-only", "read-write", "in-range", "out-of-range",
}

// otherPseudos are the rest of the names that Chromium accepts after a colon.
var otherPseudos = strings.Fields(`hover focus focus-visible focus-within active visited link any-link root scope
	empty disabled required defined first-child last-child only-child first-of-type last-of-type only-of-type is( where(
	not( has( nth-child( nth-last-child( nth-of-type( nth-last-of-type( lang( dir( host host( modal fullscreen autofill
	user-valid user-invalid before after first-line first-letter marker placeholder selection backdrop part( slotted(
	file-selector-button details-content`)

// hasKnownPseudos reports whether a browser knows every pseudo-class and pseudo-element in a list of selectors.
// If it does not, it drops the whole rule.
func hasKnownPseudos(tokens cssTokens) bool {
	for i := 1; i < len(tokens); i++ {
		if tokens[i-1].kind != css.ColonToken || tokens[i].kind == css.ColonToken {
			continue
		}
		name := tokens[i].keyword()
		known := slices.Contains(otherPseudos, name) || slices.Contains(visitorStates, name)
		if !known && !strings.HasPrefix(name, "-webkit-") {
			return false
		}
	}
	return true
}
