package dom

import (
	"iter"
	"slices"
	"strings"

	"github.com/tdewolff/parse/v2/css"
)

// Past one of these limits a rule is not read, and the document says so.
const (
	maxRuleTokens      = 500_000 // This counts the rules whose classes and ids are all in the page.
	maxParentSelectors = 256     // This many selectors of a rule may have rules nested in them.
	maxSelectorTokens  = 512
	maxBlockDepth      = 32
	maxLayers          = 1000
)

// A styleElement is the text of a style element, and whether its media attribute holds.
type styleElement struct {
	source  string
	applies truth
}

// A ruleKey is a class ('.'), an id ('#') or a tag (0).
type ruleKey struct {
	kind byte
	name string
}

// keysOf yields the tags, classes and ids that a selector names outside brackets.
func keysOf(tokens cssTokens) iter.Seq[ruleKey] {
	return func(yield func(ruleKey) bool) {
		for i, t := range tokens {
			var key ruleKey
			switch {
			case t.depth > tokens[0].depth:
			case t.kind == css.HashToken:
				key = ruleKey{'#', unescape(t.text[1:])}
			case t.kind != css.IdentToken && t.kind != css.CustomPropertyNameToken:
			case i == 0 || isCombinator(tokens[i-1]):
				key = ruleKey{0, t.keyword()}
			case tokens[i-1].text == ".":
				key = ruleKey{'.', unescape(t.text)}
			}
			if key.name != "" && !yield(key) {
				return
			}
		}
	}
}

// A styleRule is the selectors of a pair of braces. They are parsed only if its declarations turn out to matter.
type styleRule struct {
	written []cssTokens
	parent  *styleRule
	parsed  []selector
}

func (r *styleRule) selectors() []selector {
	if r == nil {
		return nil
	}
	if r.parsed != nil {
		return r.parsed
	}
	parser := selectorParser{parents: r.parent.selectors()}
	for _, tokens := range r.written {
		refers := func(t cssToken) bool { return t.text == "&" || t.text == "scope" }
		if r.parent != nil && (isCombinator(tokens[0]) || !slices.ContainsFunc(tokens, refers)) {
			tokens = slices.Concat(cssTokens{{text: "&"}, {kind: css.WhitespaceToken, text: " "}}, tokens)
		}
		r.parsed = append(r.parsed, parser.parse(tokens))
	}
	return r.parsed
}

// A layer is a cascade layer. The root holds the rules that are in none.
type layer struct {
	children []*layer
	named    map[string]*layer
	rank     int
}

// number ranks a layer above its children, and later children above earlier ones. It returns the next free rank.
func (l *layer) number(rank int) int {
	for _, child := range l.children {
		rank = child.number(rank)
	}
	l.rank = rank
	return rank + 1
}

// A ruleContext is what the braces around a declaration say of where it applies.
type ruleContext struct {
	rule       *styleRule
	layer      *layer
	doubtful   bool
	containers []cssTokens // These are the conditions of @container, which differ from element to element.
}

// A ruleBody is a run of declarations in one context.
type ruleBody struct {
	ruleContext
	declarationBlock
}

// A sheetReader collects the rules of a page's style elements.
type sheetReader struct {
	doc    *Document
	inPage func(ruleKey) bool
	root   layer
	layers int
	tokens int
	bodies []*ruleBody
}

func (r *sheetReader) read(element styleElement) {
	open := []ruleContext{{layer: &r.root, doubtful: element.applies != yes}}
	var body declarationBlock
	skipped := 0     // This many open blocks are being passed over.
	spoiled := false // A stray mark has become part of the next selector, which a browser then drops.
	for tokens, end := range statements(element.source, func() bool { return skipped > 0 }) {
		if r.tokens > maxRuleTokens {
			r.doc.StylesCut = true
			return
		}
		context := open[len(open)-1]
		isAtRule := len(tokens) > 0 && tokens[0].kind == css.AtKeywordToken
		switch {
		case skipped > 0 && end == css.LeftBraceToken:
			skipped++
			continue
		case skipped > 0:
			if end == css.RightBraceToken {
				skipped--
			}
			continue
		case end == css.LeftBraceToken:
			inner, applies := r.enter(context, tokens, len(open))
			inner.doubtful, spoiled = inner.doubtful || spoiled, false
			if applies {
				open = append(open, inner)
			} else {
				skipped = 1
			}
		case isAtRule:
			r.readAtStatement(context, tokens)
		case context.rule != nil:
			r.tokens += len(tokens)
			body.add(tokens)
		default:
			spoiled = end == css.SemicolonToken || len(open) == 1
		}
		if end != css.SemicolonToken && (!body.normal.isEmpty() || !body.important.isEmpty()) {
			r.bodies = append(r.bodies, &ruleBody{context, body})
			body = declarationBlock{}
		}
		if end == css.RightBraceToken && len(open) > 1 {
			open = open[:len(open)-1]
		}
	}
}

// readAtStatement reads an at-rule that has no braces.
func (r *sheetReader) readAtStatement(context ruleContext, tokens cssTokens) {
	switch tokens[0].keyword() {
	case "@import":
		r.doc.linksSheet = true
	case "@layer":
		for name := range tokens[1:].trimmed().list() {
			r.layerNamed(context.layer, name.String())
		}
	}
}

// enter returns the context inside the braces that follow some tokens, and whether anything there can apply.
func (r *sheetReader) enter(context ruleContext, tokens cssTokens, depth int) (ruleContext, bool) {
	if len(tokens) == 0 {
		return context, false
	}
	if depth > maxBlockDepth || len(tokens) >= maxStatementTokens-1 {
		r.doc.StylesCut = true
		return context, false
	}
	if tokens[0].kind != css.AtKeywordToken {
		context.rule = r.newRule(context.rule, tokens)
		context.doubtful = context.doubtful || context.rule != nil && !hasKnownPseudos(tokens)
		return context, context.rule != nil
	}
	applies, rest := yes, tokens[1:].trimmed()
	switch tokens[0].keyword() {
	case "@media":
		applies = evaluate(rest, testWindow)
	case "@supports":
		applies = evaluate(rest, testSupport)
	case "@layer":
		context.layer = r.layerNamed(context.layer, rest.String())
	case "@container":
		if len(rest) > 0 && rest[0].kind == css.IdentToken && rest[0].keyword() != "not" {
			rest = rest[1:].trimmed() // The nearest container stands in for the one of this name.
		}
		r.tokens += len(rest)
		context.containers = append(slices.Clip(context.containers), slices.Clone(rest))
	case "@scope":
		if len(rest) > 0 {
			roots, limits := rest.arguments()
			context.rule = r.newRule(context.rule, roots)
			applies = min(truthOf(context.rule != nil), max(truthOf(len(limits) == 0), maybe))
		} else {
			applies = maybe
		}
	default:
		applies = no
	}
	context.doubtful = context.doubtful || applies == maybe
	return context, applies != no
}

// newRule returns a rule with those selectors of a list that could match, or nil if none could.
func (r *sheetReader) newRule(parent *styleRule, list cssTokens) *styleRule {
	var written []cssTokens
	for tokens := range list.list() {
		possible := len(tokens) > 0
		for key := range keysOf(tokens) {
			possible = possible && r.inPage(key)
		}
		if !possible {
			continue
		}
		tooDeep := slices.ContainsFunc(tokens, func(t cssToken) bool { return t.depth > maxBracketDepth })
		if tooDeep || len(tokens) > maxSelectorTokens || parent != nil && len(parent.written) > maxParentSelectors {
			r.doc.StylesCut = true
			continue
		}
		r.tokens += len(tokens)
		written = append(written, slices.Clone(tokens))
	}
	if written == nil {
		return nil
	}
	return &styleRule{written: written, parent: parent}
}

// layerNamed returns the layer at a path such as "theme.dark", and makes it if it is new. One with no name is new.
func (r *sheetReader) layerNamed(parent *layer, path string) *layer {
	for name := range strings.SplitSeq(path, ".") {
		child := parent.named[name]
		if child == nil || name == "" {
			if r.layers == maxLayers {
				r.doc.StylesCut = true
				return parent
			}
			r.layers++
			child = &layer{named: map[string]*layer{}}
			parent.children, parent.named[name] = append(parent.children, child), child
		}
		parent = child
	}
	return parent
}
