package dom

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/css"
)

// These limits keep the cost of a page's style sheets linear in its size.
const (
	maxRulesPerKey    = 256
	maxSelectorTokens = 256
	stepsPerNode      = 50 // This many compounds may be tried on an element, on average over the document.
)

// A sheet holds the rules of a page's style elements that bear on what is seen.
type sheet struct {
	matcher
	// rules files each rule under a key that its subject must have. Every class and id of the page has an entry.
	rules map[ruleKey][]rule
	count int
	// openUntil has, for each key, the furthest end of an element with it that the cascade has come to.
	openUntil map[ruleKey]int32
	matched   []*rule
}

// A ruleKey is a class ('.'), an id ('#') or a tag (0). Rules that name none of these have the zero key.
type ruleKey struct {
	kind byte
	name string
}

type rule struct {
	selector []compound
	style    style
	ancestor ruleKey // An ancestor of the subject must have this key, unless it is the zero key.
	rank     int     // It orders rules by specificity, and then by position.
}

func newSheet(d *Document) *sheet {
	s := &sheet{matcher: matcher{doc: d, steps: stepsPerNode*len(d.Nodes) + 1e6}}
	if len(d.sheets) == 0 {
		return s
	}
	s.openUntil = map[ruleKey]int32{}
	s.rules = make(map[ruleKey][]rule, 2*len(d.Classes))
	for _, classes := range d.Classes {
		for _, class := range classes {
			s.rules[ruleKey{'.', class}] = nil
		}
	}
	for _, a := range d.attrs {
		if a.Key == "id" {
			s.rules[ruleKey{'#', a.Val}] = nil
		}
	}
	for _, class := range slices.Concat(d.ClassesOf(0), d.ClassesOf(Body)) {
		if strings.HasSuffix(class, "no-js") { // Scripts take such a class off as soon as they run.
			delete(s.rules, ruleKey{'.', class})
		}
	}
	for _, source := range d.sheets {
		s.read(source)
	}
	return s
}

// read files the rules of one style element.
func (s *sheet) read(source string) {
	var selectors []cssTokens // These are of the open rule.
	var declarations []declaration
	skipped := 0 // This many open blocks are being passed over.
	for tokens, end := range statements(source) {
		switch {
		case skipped > 0 && end == css.RightBraceToken:
			skipped--
		case end == css.LeftBraceToken:
			if skipped > 0 || selectors != nil {
				skipped++
			} else if !groupApplies(tokens) {
				selectors = s.possibleSelectors(tokens)
				if selectors == nil {
					skipped++
				}
			}
		case skipped == 0 && selectors != nil:
			declarations = append(declarations, parseDeclaration(tokens))
			if end != css.SemicolonToken {
				s.add(selectors, styleOf(declarations))
				selectors, declarations = nil, declarations[:0]
			}
		}
	}
}

// groupApplies reports whether the tokens open an at-rule whose rules apply on a desktop.
func groupApplies(tokens cssTokens) bool {
	if len(tokens) == 0 {
		return false
	}
	name := tokens[0].text
	return name == "@layer" || name == "@supports" || name == "@media" && onDesktop(tokens[1:].String())
}

// possibleSelectors returns the selectors of a list whose classes and ids are all in the page.
func (s *sheet) possibleSelectors(list cssTokens) (selectors []cssTokens) {
	for len(list) > 0 && list[0].kind != css.AtKeywordToken {
		var selector cssTokens
		selector, list = list.cut(css.CommaToken)
		if _, possible := s.keyOf(selector); possible && len(selector) <= maxSelectorTokens {
			selectors = append(selectors, slices.Clone(selector))
		}
	}
	return selectors
}

// keyOf returns the key to file a selector under, and whether the page has all of its classes and ids.
func (s *sheet) keyOf(selector cssTokens) (key ruleKey, possible bool) {
	for i, t := range selector {
		switch {
		case t.depth > 0:
			continue
		case isCombinator(t):
			key = ruleKey{}
		case t.kind == css.HashToken:
			key = ruleKey{'#', t.text[1:]}
		case t.kind != css.IdentToken:
			continue
		case i == 0 || isCombinator(selector[i-1]):
			key = ruleKey{0, strings.ToLower(t.text)}
		case selector[i-1].text == ".":
			key = ruleKey{'.', t.text}
		}
		if _, inPage := s.rules[key]; key.kind != 0 && !inPage {
			return key, false
		}
	}
	return key, true
}

func (s *sheet) add(selectors []cssTokens, declared style) {
	if declared.set == 0 {
		return
	}
	for _, tokens := range selectors {
		key, _ := s.keyOf(tokens)
		selector, specificity := parseSelector(tokens)
		if selector == nil || len(s.rules[key]) == maxRulesPerKey {
			continue
		}
		applied := declared
		if containsAny(tokens.String(), ":checked", ":target") {
			applied.set &^= applied.on // A visitor can flip a toggle, so only what it shows counts.
		}
		var ancestor ruleKey
		if len(selector) > 1 && selector[1].combinator != "+" && selector[1].combinator != "~" {
			ancestor, _ = s.keyOf(tokens[:slices.IndexFunc(tokens, isCombinator)])
			s.openUntil[ancestor] = 0
		}
		s.count++
		rank := specificity[0]<<48 | specificity[1]<<40 | specificity[2]<<32 | s.count
		s.rules[key] = append(s.rules[key], rule{selector, applied, ancestor, rank})
	}
}

// styleOf runs the cascade of the sheet's rules for an element.
func (s *sheet) styleOf(node int32, id string) style {
	if s.count == 0 {
		return style{}
	}
	s.matched = s.matched[:0]
	for _, class := range s.doc.ClassesOf(node) {
		s.collect(ruleKey{'.', class}, node)
	}
	if id != "" {
		s.collect(ruleKey{'#', id}, node)
	}
	s.collect(ruleKey{0, s.doc.Nodes[node].Data}, node)
	s.collect(ruleKey{}, node)
	slices.SortFunc(s.matched, func(a, b *rule) int { return cmp.Compare(a.rank, b.rank) })
	var result style
	for _, r := range s.matched {
		result.apply(r.style)
	}
	return result
}

// collect adds the rules under a key that match an element to s.matched.
func (s *sheet) collect(key ruleKey, node int32) {
	if end, watched := s.openUntil[key]; watched {
		s.openUntil[key] = max(end, s.doc.Nodes[node].End)
	}
	rules := s.rules[key]
	for i := 0; i < len(rules) && s.steps > 0; i++ {
		s.steps--
		inAncestor := rules[i].ancestor == ruleKey{} || s.openUntil[rules[i].ancestor] > node
		if inAncestor && s.matches(rules[i].selector, node) {
			s.matched = append(s.matched, &rules[i])
		}
	}
}
