package dom

import (
	"strings"

	lex "github.com/tdewolff/parse/v2/html"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// minNodeLimit is how many nodes any page may have. A larger page may have one for every 8 bytes,
// which bounds the memory that a page of bare tags can take.
const minNodeLimit = 1_000_000

// Parse reads a page that is in UTF-8. Any input gives a document.
func Parse(source string) *Document { return parseDocument(source, false) }

// ParseXHTML is Parse for a page in which any element can close itself, as in <script/>.
func ParseXHTML(source string) *Document { return parseDocument(source, true) }

func parseDocument(source string, xhtml bool) *Document {
	maxNodes := max(minNodeLimit, len(source)/8)
	// Most pages have a node for each start tag and for each run of text. Room for them all is made at once,
	// because a growing slice would take several times the memory.
	tags, expectedNodes := countTags(source)
	d := &Document{
		Nodes:   make([]Node, 0, min(expectedNodes, maxNodes)+64),
		attrs:   make([]html.Attribute, 0, min(strings.Count(source, `="`), 2*tags, maxNodes)),
		Classes: [][]string{nil},
		Meta:    map[string]string{},
		omitted: map[gap]int32{{0, Body}: 1}, // The head comes before the body.
	}
	p := parser{builder: newBuilder(d), tokenizer: newTokenizer(source), classes: map[string]int32{"": 0}}
	p.xhtml = xhtml
	for p.next(xhtml || p.inSVG()) {
		if len(d.Nodes) >= maxNodes {
			d.Cut = true
			break
		}
		p.addToken()
	}
	p.closeFrom(0)
	p.stream.splice(d)
	d.markHidden()
	return d
}

// countTags returns about how many tags a page has, and how many start tags and runs of text.
func countTags(source string) (tags, nodes int) {
	for {
		at := strings.IndexByte(source, '<')
		if at < 0 {
			return tags, nodes
		}
		if at == 0 || source[at-1] != '>' {
			nodes++
		}
		source = source[at+1:]
		if !strings.HasPrefix(source, "/") {
			nodes++
		}
		tags++
	}
}

// A parser turns tokens into calls on the builder, and keeps what the head declares.
type parser struct {
	*builder
	*tokenizer
	classes map[string]int32
	stream  stream
	inBody  bool // The body's start tag has been read.
}

func (p *parser) addToken() {
	switch p.kind {
	case lex.TextToken:
		p.addText(p.text)
	case lex.StartTagToken:
		p.startTag(p.element(p.name))
	case lex.EndTagToken:
		e := p.current().element // Most end tags are this one's, which saves looking it up.
		if e.name != p.name {
			e = p.element(p.name)
		}
		p.end(e)
	case lex.CommentToken:
		p.stream.comment(p.text, int32(len(p.doc.Nodes)))
	}
}

func (p *parser) startTag(e *element) {
	if p.inSVG() && e.traits&leavesSVG != 0 {
		p.closeFrom(p.svg.top)
	}
	count := int32(len(p.doc.Nodes))
	p.inBody = p.inBody || e.tag == atom.Body
	switch {
	case isRaw(e.name):
		p.rawElement(e)
	case e.tag == atom.Meta || e.tag == atom.Base:
		p.declare(e)
	case e.tag == atom.Link:
		p.doc.linksSheet = p.doc.linksSheet || strings.Contains(p.attr("rel"), "stylesheet")
	case e.tag != atom.Head:
		p.start(e, p.node(e), p.selfClosing)
		return
	}
	if len(p.doc.Nodes) == int(count) && (p.inBody || count > Body+1) {
		p.doc.omitted[gap{p.current().node, count}]++
	}
}

// node returns the element of the current tag. The shapes of a drawing keep no attributes.
func (p *parser) node(e *element) Node {
	d := p.doc
	node := Node{Data: e.name, Tag: e.tag, firstAttr: int32(len(d.attrs))}
	if !p.inSVG() || e.tag == atom.Svg || e.name == "use" || e.name == "text" || e.name == "g" {
		d.attrs = append(d.attrs, p.attrs...)
		node.attrCount = uint16(len(p.attrs))
		node.Class = p.class(p.attr("class"))
	}
	return node
}

func (p *parser) class(value string) int32 {
	const maxClasses = 128
	index, ok := p.classes[value]
	if !ok {
		index = int32(len(p.doc.Classes))
		p.classes[value] = index
		names := strings.Fields(value)
		p.doc.Classes = append(p.doc.Classes, names[:min(len(names), maxClasses)])
	}
	return index
}

// attr returns an attribute of the current tag.
func (p *parser) attr(key string) string { return attrValue(p.attrs, key) }

// rawElement takes in an element whose content is not markup.
func (p *parser) rawElement(e *element) {
	switch d := p.doc; {
	case p.inert():
	case e.tag == atom.Title && p.inSVG():
		p.imply(e)
		p.addText(decodeText(p.text))
		p.end(e)
	case e.tag == atom.Textarea:
		if findAttr(p.attrs, "readonly") != nil { // It is a snippet to copy, not a field to fill in.
			p.push(p.pre, p.node(p.pre))
			p.addText(decodeText(p.text))
			p.end(p.pre)
		}
	case e.tag == atom.Title && d.Title == "":
		d.Title = decodeText(p.text)
	case e.tag == atom.Style:
		applies := onDesktop(p.attr("media"))
		if language := p.attr("type"); applies != no && (language == "" || strings.EqualFold(language, "text/css")) {
			d.sheets = append(d.sheets, styleElement{p.text, applies})
		}
	case e.tag == atom.Script && strings.Contains(p.attr("type"), "ld+json"):
		d.Schemas = append(d.Schemas, p.text)
	case e.tag == atom.Script && strings.HasPrefix(p.attr("type"), "math/"): // MathJax 2 draws it as a formula.
		p.push(e, p.node(e))
		p.addText(p.text)
		p.end(e)
	case e.tag == atom.Script:
		d.Scripted = true
	}
}

// declare records a meta or base element.
func (p *parser) declare(e *element) {
	d := p.doc
	switch {
	case p.inert():
	case e.tag == atom.Base:
		if d.Base == "" {
			d.Base = p.attr("href")
		}
	case strings.EqualFold(p.attr("http-equiv"), "refresh"):
		if d.Refresh == "" {
			d.Refresh = p.attr("content")
		}
	default:
		d.Meta[strings.ToLower(p.attr("name")+p.attr("property"))] = p.attr("content")
	}
}
