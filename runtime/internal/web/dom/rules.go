package dom

import (
	"cmp"
	"slices"
)

// The budget of a page's styles is baseSteps, and stepsPerNode for each of its nodes, up to maxSteps.
const baseSteps, stepsPerNode, maxSteps = 2_000_000, 100, 12_000_000

// A rule is one selector with the normal or the important declarations of its body.
type rule struct {
	*declarations
	compounds  []compound
	containers []cssTokens
	doubtful   bool
	rank       uint64        // Of two rules, the one with the higher rank wins.
	ancestors  []*keyedRules // The subject must have an ancestor with each of these keys.
}

// These bits of a rank outweigh the layer, the specificity and the position.
const importantRank, inlineRank = 1 << 63, 1 << 62

// keyedRules are the rules whose subject must have a certain key.
type keyedRules struct {
	rules []*rule
	// openUntil is the furthest end of the elements with the key that the cascade has come to.
	openUntil int32
}

// A ruleIndex finds the rules that match an element. It must be asked about elements in document order.
type ruleIndex struct {
	matcher
	// byKey has an entry for each class and id of the page, which is nil until a rule needs it.
	byKey    map[ruleKey]*keyedRules
	byClass  [][]*keyedRules // These are the entries for each of Document.Classes.
	unkeyed  keyedRules
	noSheets bool
}

func newRuleIndex(d *Document) *ruleIndex {
	steps := min(baseSteps+stepsPerNode*len(d.Nodes), maxSteps)
	x := &ruleIndex{matcher: matcher{doc: d, budget: budget(steps)}, noSheets: len(d.sheets) == 0}
	if x.noSheets {
		return x
	}
	x.byKey = make(map[ruleKey]*keyedRules, 2*len(d.Classes))
	for _, classes := range d.Classes {
		for _, class := range classes {
			x.byKey[ruleKey{'.', class}] = nil
		}
	}
	for i := range d.attrs {
		if a := &d.attrs[i]; a.Key == "id" {
			x.byKey[ruleKey{'#', a.Val}] = nil
		}
	}
	reader := sheetReader{doc: d, inPage: x.inPage, root: layer{named: map[string]*layer{}}}
	for _, element := range d.sheets {
		reader.read(element)
	}
	x.addBodies(reader.bodies, reader.root.number(0))
	x.byClass = make([][]*keyedRules, len(d.Classes))
	for i, classes := range d.Classes {
		for _, class := range classes {
			if entry := x.byKey[ruleKey{'.', class}]; entry != nil {
				x.byClass[i] = append(x.byClass[i], entry)
			}
		}
	}
	return x
}

// inPage reports whether an element may have a key. Any tag may be in the page.
func (x *ruleIndex) inPage(key ruleKey) bool {
	_, found := x.byKey[key]
	return found || key.kind == 0
}

func (x *ruleIndex) addBodies(bodies []*ruleBody, layers int) {
	// Most rules only turn off what nothing turns on, as "margin-top: 1em" does. Those are left out.
	matters := noDisplay | invisible | transparent | clipRectangle | flat | fontSize | clearText | lineThrough
	if x.doc.showsAllStyles() {
		matters |= textColour | backgroundColour
	}
	for _, body := range bodies {
		for _, list := range []*declarations{&body.normal, &body.important} {
			matters |= list.style.on
			for _, d := range list.deferred {
				matters |= effectsOf(d.name)
			}
			if list.style.camouflaged {
				matters |= textColour | backgroundColour
			}
		}
		if body.containers != nil {
			matters |= width
		}
	}
	for position, body := range bodies {
		if s := &body.normal.style; (s.set|s.unset)&matters != 0 || body.normal.variables != nil {
			x.add(body, &body.normal, uint64(body.layer.rank)<<48|uint64(position))
		}
		if !body.important.isEmpty() { // Among important declarations, the order of layers is reversed.
			x.add(body, &body.important, importantRank|uint64(layers-body.layer.rank)<<48|uint64(position))
		}
	}
}

func (x *ruleIndex) add(body *ruleBody, list *declarations, rank uint64) {
	for _, s := range body.rule.selectors() {
		r := &rule{
			declarations: list, compounds: s.compounds, containers: body.containers,
			doubtful: body.doubtful || s.doubtful, rank: rank,
		}
		for i, count := range s.specificity {
			r.rank |= uint64(min(count, 255)) << (40 - 8*i)
		}
		for i, c := range s.compounds[:len(s.compounds)-1] {
			if next := s.compounds[i+1].combinator; len(c.keys) == 1 && (next == "" || next == ">") {
				r.ancestors = append(r.ancestors, x.entry(c.keys[0]))
			}
		}
		for _, key := range s.subject().keys {
			x.entry(key).rules = append(x.entry(key).rules, r)
		}
		if len(s.subject().keys) == 0 {
			x.unkeyed.rules = append(x.unkeyed.rules, r)
		}
	}
}

func (x *ruleIndex) entry(key ruleKey) *keyedRules {
	if x.byKey[key] == nil {
		x.byKey[key] = &keyedRules{}
	}
	return x.byKey[key]
}

// appendMatching appends the rules that match an element. Once the budget is spent, none does.
func (x *ruleIndex) appendMatching(found []*rule, node int32, id string) []*rule {
	if x.noSheets || x.budget < 0 {
		return found
	}
	n, given := &x.doc.Nodes[node], len(found)
	for _, entry := range x.byClass[n.Class] {
		found = x.appendKeyed(found, entry, node)
	}
	if id != "" {
		found = x.appendKeyed(found, x.byKey[ruleKey{'#', id}], node)
	}
	found = x.appendKeyed(found, x.byKey[ruleKey{0, n.Data}], node)
	found = x.appendKeyed(found, &x.unkeyed, node)
	if x.budget < 0 {
		return found[:given]
	}
	return found
}

func (x *ruleIndex) appendKeyed(found []*rule, entry *keyedRules, node int32) []*rule {
	if entry == nil || !x.spend(len(entry.rules)/4) {
		return found
	}
	entry.openUntil = max(entry.openUntil, x.doc.Nodes[node].End)
	isClosed := func(ancestor *keyedRules) bool { return ancestor.openUntil <= node }
	for _, r := range entry.rules {
		if !slices.ContainsFunc(r.ancestors, isClosed) && x.match(r.compounds, node) == matched {
			found = append(found, r)
		}
	}
	return found
}

func byRank(a, b *rule) int { return cmp.Compare(a.rank, b.rank) }

// showsAllStyles reports whether the colours of a page can be relied on. They cannot if it links a style sheet,
// or if it is an application with scripts and many styles.
func (d *Document) showsAllStyles() bool {
	const fewBytes = 4 << 10
	size := 0
	for _, element := range d.sheets {
		size += len(element.source)
	}
	return !d.linksSheet && (size <= fewBytes || !d.Scripted)
}
