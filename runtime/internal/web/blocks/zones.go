package blocks

import (
	"iter"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

// A Zone is what a part of a page is for, going by the tags, roles and names of the elements around it.
type Zone uint32

// Zones that tags and roles declare.
const (
	Main Zone = 1 << iota
	Article
	Nav
	Aside
	Header
	Footer
	Form
	Dialog
	Figure
	Quote
	List
	Cell
	Fold     // details, a tab panel or an accordion
	Streamed // sent after the rest of the page
	Note     // a warning or another call-out

	// Zones that class names and ids suggest.
	Body
	Menu
	Sidebar
	Bottom
	Comments
	Related
	Social
	Promotion
	Consent
	Byline
	Caption
	Contents
	Offer // a price or a plan
	Health
)

// notForWrappers are the zones that a name on a wrapper of most of the page does not mean, as in "has-sidebar".
const notForWrappers = Menu | Sidebar | Bottom | Comments | Related | Social | Promotion | Consent |
	Byline | Caption | Contents | Note | Form | Dialog

var zoneOfWord = indexByWord(map[Zone]string{
	Body: "article entry post story prose markdown richtext wysiwyg",
	Menu: "nav navbar navigation menu megamenu submenu navheader navfooter docnav navpath breadcrumb breadcrumbs " +
		"pagination pager masthead topbar skip navi hauptnavigation hauptmenu",
	Sidebar:  "sidebar sidenav sphinxsidebar rail",
	Bottom:   "footer copyright colophon fusszeile",
	Comments: "comment comments commentlist disqus respond replies kommentar kommentare commentaires comentarios",
	Related:  "related recommendations trending similar upsell upsells outbrain taboola recirc",
	Social:   "share sharing social sharedaddy follow",
	Promotion: "ad ads advert advertisement sponsor sponsored promo newsletter subscribe subscription signup cta " +
		"werbung anzeige",
	Consent:  "cookie cookies consent gdpr onetrust",
	Dialog:   "modal popup",
	Byline:   "byline author meta date dateline timestamp tags bio",
	Caption:  "caption credit",
	Contents: "toc",
	Note: "admonition callout warning caution danger alert notice note tip hint important " +
		"deprecated jumbotron infobox",
	Offer:  "price prices pricing plan plans tier tiers",
	Health: "status incident incidents uptime maintenance",
})

func (p *Page) zones() []Zone {
	d := p.Doc
	const known = 1 << 31
	text := runningText{Page: p}
	zones, byClass := make([]Zone, len(d.Nodes)), make([]Zone, len(d.Classes))
	for i := int32(dom.Body + 1); int(i) < len(d.Nodes); i++ {
		n := &d.Nodes[i]
		zones[i] = zones[n.Parent]
		if n.Is(dom.Text) || p.Words[i] == 0 {
			continue
		}
		if byClass[n.Class] == 0 {
			byClass[n.Class] = known
			for _, class := range d.ClassesOf(i) {
				byClass[n.Class] |= zoneOfName(class)
			}
		}
		named, declared := byClass[n.Class]&^known, zoneOfRole[d.Attr(i, "role")]|zoneOfTag(n)
		// The id of a section or a heading is made from its title, and says nothing of its purpose.
		if n.Tag != atom.Dt && dom.HeadingLevel(n.Tag) == 0 && !isSection(d, i) {
			named |= zoneOfName(d.Attr(i, "id"))
		}
		zone := named | declared
		if zones[i]&Comments != 0 && slices.ContainsFunc(d.ClassesOf(i), isSignatureClass) {
			zone |= Byline
		}
		if zone&(Sidebar|Aside|Related) != 0 && zone&^(Sidebar|Aside|Related|Note) == 0 {
			zone = text.placeBox(i, zone)
		}
		if zone&Note != 0 {
			zone &^= Aside
		}
		if zone&Offer != 0 { // such as "plan-footer" and "price-menu"
			zone &^= Bottom | Menu | Social
		}
		if 2*p.Words[i] > p.Words[0] {
			isFirstPost := zone&Comments != 0 && text.hasLookalike(i)
			zone = zone&^notForWrappers | declared&Note
			if isFirstPost {
				zone |= Comments
			}
		}
		if declared&Main != 0 {
			zones[i], zone = 0, zone&^notForWrappers
		}
		zones[i] |= zone
		if n.Is(dom.Panel) && isTabPanel(d, i) {
			zones[i] &^= Menu // tabs are often built from a framework's "nav" parts
		}
	}
	return zones
}

var sectionClasses = setOf(`section, chapter, appendix, preface, sect1, sect2, sect3, sect4, refsect1, refsect2,
	refentry, sectionbody, simplesect`)

func isSection(d *dom.Document, node int32) bool {
	isSectionClass := func(class string) bool { return sectionClasses[class] }
	return d.Nodes[node].Tag == atom.Section || slices.ContainsFunc(d.ClassesOf(node), isSectionClass)
}

// runningText finds the boxes that an author set into the text, though they are named like a site's margins.
type runningText struct {
	*Page
	hasLooked          bool
	linked, paragraphs []int32 // by node: its words in links, and the words in its children that are paragraphs
}

// placeBox returns the zone of an element that is marked as side content. Where it is prose among
// paragraphs, as DocBook's and AsciiDoc's sidebars are, it is a note.
func (t *runningText) placeBox(node int32, zone Zone) Zone {
	const fewWords = 20
	if t.linked == nil {
		t.count()
	}
	d, n := t.Doc, &t.Doc.Nodes[node]
	if 3*t.linked[node] > t.Words[node] {
		return zone
	}
	if n.Tag == atom.P { // A paragraph is no margin, whatever its class.
		return zone &^ (Sidebar | Related)
	}
	isAmongText := t.paragraphs[n.Parent] >= fewWords && n.Parent > dom.Body
	isBookBox := n.Tag != atom.Section && d.Nodes[n.Parent].Tag != atom.Section && isSection(d, n.Parent) &&
		len(d.ClassesOf(node)) == 1 && len(d.ClassesOf(n.Parent)) == 1
	if zone&Related == 0 && (isAmongText || isBookBox) {
		return Note
	}
	return zone
}

// hasLookalike reports whether an element after this one has its classes. It looks only once a page.
func (t *runningText) hasLookalike(node int32) bool {
	n, hasLooked := &t.Doc.Nodes[node], t.hasLooked
	t.hasLooked = true
	isAlike := func(other dom.Node) bool { return other.Class == n.Class }
	return !hasLooked && n.Class != 0 && slices.ContainsFunc(t.Doc.Nodes[n.End:], isAlike)
}

func isSignatureClass(class string) bool { return strings.HasSuffix(class, "ignature") }

func (t *runningText) count() {
	const sentenceWords = 10
	nodes := t.Doc.Nodes
	t.linked, t.paragraphs = make([]int32, len(nodes)), make([]int32, len(nodes))
	for i := range t.Blocks {
		b := &t.Blocks[i]
		t.linked[b.Node] += b.LinkWords
		if b.Kind != Paragraph || b.Words-b.LinkWords < sentenceWords {
			continue
		}
		paragraph := b.Node
		if wrapper := nodes[paragraph].Parent; slices.Contains(t.Doc.ClassesOf(wrapper), "paragraph") {
			paragraph = wrapper
		}
		if nodes[b.Node].Tag == atom.P || slices.Contains(t.Doc.ClassesOf(b.Node), "para") {
			t.paragraphs[nodes[paragraph].Parent] += b.Words
		}
	}
	for i := len(nodes) - 1; i > 0; i-- {
		t.linked[nodes[i].Parent] += t.linked[i]
	}
}

func zoneOfName(name string) Zone {
	if strings.ContainsAny(name, ":[(") { // a utility class, whose words are about style
		return 0
	}
	var zone Zone
	for word := range NameWords(name) {
		switch string(word) {
		case "has", "with", "no", "category", "tag", "card": // what follows is not this element's place in the page
			return zone
		}
		zone |= zoneOfWord[string(word)]
	}
	return zone
}

// NameWords yields the words of a class name or an id in lower case: "main", "nav" for
// "mainNav-2". A word is valid until the next.
func NameWords(name string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var word [24]byte
		size := 0
		for i := 0; i <= len(name); i++ {
			var c byte
			if i < len(name) {
				c = name[i]
			}
			isLetter := c|0x20 >= 'a' && c|0x20 <= 'z'
			if size > 0 && (!isLetter || c <= 'Z' && name[i-1] >= 'a') {
				if !yield(word[:size]) {
					return
				}
				size = 0
			}
			if isLetter && size < len(word) {
				word[size] = c | 0x20
				size++
			}
		}
	}
}

var zoneOfRole = map[string]Zone{
	"main": Main, "article": Article, "navigation": Nav, "menu": Nav, "menubar": Nav, "search": Nav,
	"complementary": Aside, "banner": Header, "contentinfo": Footer, "dialog": Dialog, "alertdialog": Dialog,
	"note": Note, "alert": Note, "status": Note, "doc-notice": Note, "doc-tip": Note,
}

var zoneOfTags = map[atom.Atom]Zone{
	atom.Main: Main, atom.Article: Article, atom.Nav: Nav, atom.Aside: Aside, atom.Header: Header,
	atom.Footer: Footer, atom.Form: Form, atom.Dialog: Dialog, atom.Figure: Figure, atom.Figcaption: Caption,
	atom.Blockquote: Quote, atom.Li: List, atom.Dl: List, atom.Td: Cell, atom.Details: Fold,
}

func zoneOfTag(n *dom.Node) Zone {
	zone := zoneOfTags[n.Tag]
	if n.Is(dom.Panel) {
		zone |= Fold
	}
	if n.Is(dom.Streamed) {
		zone |= Streamed
	}
	return zone
}
