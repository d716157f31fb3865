package dom

import (
	"cmp"
	"slices"
	"strings"
)

// These limits keep the cost of a page's style sheets linear in its size.
const (
	maxRulesPerName  = 256 // rules filed under one class, id or tag
	maxCompounds     = 8   // parts of one selector
	maxSelectorBytes = 512
	stepsPerNode     = 200 // comparisons with an element, on average over the document
)

// A sheet is the rules of a page's style elements that bear on what is seen. Each is filed
// under a name that its subject must have.
type sheet struct {
	doc     *Document
	byName  map[name]*[]rule // has an entry for every name in the document
	byClass [][]*[]rule      // the entries for each of Document.Classes that hold rules
	count   int
	steps   int
	matched []*rule
	earlier []int32 // by node, the element before it in its parent; made on first use
}

// A name is a class ('.'), an id ('#'), an attribute ('['), a pseudo-class (':') or a tag (0).
type name struct {
	kind byte
	text string
}

type rule struct {
	selector []compound // the subject comes last
	style    style
	rank     int // specificity, then order
}

// A compound is what one element must have.
type compound struct {
	names []name
	joint byte // how it stands to the compound before it: '>', '+', '~', or 0 for a descendant
}

func newSheet(d *Document) *sheet {
	s := &sheet{doc: d, byClass: make([][]*[]rule, len(d.Classes)), steps: stepsPerNode*len(d.Nodes) + 1e6}
	if len(d.sheets) == 0 {
		return s
	}
	s.byName = make(map[name]*[]rule, 2*len(d.Classes))
	for _, classes := range d.Classes {
		for _, class := range classes {
			s.byName[name{'.', class}] = nil
		}
	}
	for _, a := range d.attrs {
		if a.key == "id" {
			s.byName[name{'#', a.value}] = nil
		}
	}
	for _, css := range d.sheets {
		s.read(withoutComments(css))
	}
	for i, classes := range d.Classes {
		for _, class := range classes {
			if rules := s.byName[name{'.', class}]; rules != nil {
				s.byClass[i] = append(s.byClass[i], rules)
			}
		}
	}
	return s
}

func (s *sheet) read(css string) {
	for {
		prelude, rest, ok := strings.Cut(css, "{")
		if !ok {
			return
		}
		prelude = strings.TrimSpace(prelude[max(strings.LastIndexByte(prelude, '}'), strings.LastIndexByte(prelude, ';'))+1:])
		queries, isMedia := strings.CutPrefix(prelude, "@media")
		if isMedia && onDesktop(queries) || strings.HasPrefix(prelude, "@layer") || strings.HasPrefix(prelude, "@supports") {
			css = rest
			continue
		}
		var body string
		if body, css = cutBlock(rest); !strings.HasPrefix(prelude, "@") {
			s.add(prelude, body)
		}
	}
}

// cutBlock splits CSS at the brace that closes the current block. The body ends where a nested block starts.
func cutBlock(css string) (body, rest string) {
	rest = css
	for depth := 1; depth > 0 && rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "}")
		depth += strings.Count(part, "{") - 1
	}
	body, _, _ = strings.Cut(strings.TrimSuffix(css[:len(css)-len(rest)], "}"), "{")
	return body, rest
}

func (s *sheet) add(selectors, declarations string) {
	var declared style
	depth := 0
	for text := range strings.SplitSeq(selectors, ",") {
		nested := depth > 0
		depth += strings.Count(text, "(") - strings.Count(text, ")")
		text = strings.TrimSpace(text)
		key, ok := s.subject(text)
		if nested || !ok {
			continue
		}
		if declared.set == 0 {
			if declared = parseStyle(declarations); declared.set == 0 {
				return
			}
		}
		if selector, specificity := parseSelector(text); selector != nil && s.inDocument(selector) {
			applied := declared
			if strings.Contains(text, ":checked") || strings.Contains(text, ":target") {
				applied.set &^= applied.on // a visitor can flip the toggle: what it shows counts, and what it hides does not
			}
			s.count++
			s.file(key, rule{selector, applied, specificity<<24 | s.count})
		}
	}
}

// subject returns the name to file a selector under, unless no element can match it.
func (s *sheet) subject(selector string) (name, bool) {
	if selector == "" || len(selector) > maxSelectorBytes {
		return name{}, false
	}
	last := selector[strings.LastIndexAny(selector, " >+~\n\t")+1:]
	if before, pseudo, ok := strings.Cut(last, ":"); ok && isKnownPseudo(pseudo) {
		last = before
	}
	plain, _, _ := strings.Cut(last, "[")
	if start := strings.LastIndexAny(plain, ".#"); start >= 0 {
		key := name{plain[start], plain[start+1:]}
		_, inDocument := s.byName[key]
		return key, inDocument
	}
	if plain == "" || plain == "*" {
		return name{kind: '['}, plain != last
	}
	return name{0, strings.ToLower(plain)}, !strings.Contains(plain, ":")
}

// inDocument reports whether the document has every class and id of a selector.
func (s *sheet) inDocument(selector []compound) bool {
	for _, c := range selector {
		for _, n := range c.names {
			if _, ok := s.byName[n]; !ok && (n.kind == '.' || n.kind == '#') {
				return false
			}
		}
	}
	return true
}

func (s *sheet) file(key name, r rule) {
	rules := s.byName[key]
	if rules == nil {
		rules = new([]rule)
		s.byName[key] = rules
	}
	if len(*rules) < maxRulesPerName {
		*rules = append(*rules, r)
	}
}

// styleOf runs the cascade of the sheet's rules for an element.
func (s *sheet) styleOf(node int32, id string) style {
	if s.count == 0 {
		return style{}
	}
	n := &s.doc.Nodes[node]
	s.matched = s.matched[:0]
	for _, rules := range s.byClass[n.Class] {
		s.collect(rules, node)
	}
	if id != "" {
		s.collect(s.byName[name{'#', id}], node)
	}
	s.collect(s.byName[name{0, n.Data}], node)
	if n.firstAttr < n.endAttr {
		s.collect(s.byName[name{kind: '['}], node)
	}
	slices.SortFunc(s.matched, func(a, b *rule) int { return cmp.Compare(a.rank, b.rank) })
	var result style
	for _, r := range s.matched {
		result.apply(r.style)
	}
	return result
}

func (s *sheet) collect(rules *[]rule, node int32) {
	for i := 0; rules != nil && i < len(*rules) && s.steps > 0; i++ {
		if r := &(*rules)[i]; s.matches(r.selector, node) {
			s.matched = append(s.matched, r)
		}
	}
}
