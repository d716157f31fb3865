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

// topical are the zones whose words also name a text's subject, as in "cookie-policy" and "social-security".
const topical = Menu | Social | Consent | Dialog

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
		"deprecated deprecation footnote footnotes jumbotron infobox",
	Offer:  "price prices pricing plan plans tier tiers",
	Health: "status incident incidents uptime maintenance",
})

func (p *Page) zones() []Zone {
	d := p.Doc
	const known = 1 << 31 // This marks the entries of byClass that have been worked out.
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
		if n.Tag == 0 { // A custom element is named for its purpose.
			named |= zoneOfName(n.Data) & Comments
		}
		zone := text.correctZone(i, named, declared, zones[i])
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

// correctZone returns what an element's own markup says that it is for, less what its place and size rule out.
func (t *runningText) correctZone(i int32, named, declared, inherited Zone) Zone {
	zone := named | declared
	if inherited&Comments != 0 && slices.ContainsFunc(t.Doc.ClassesOf(i), isSignatureClass) {
		zone |= Byline
	}
	if zone&(Sidebar|Aside|Related) != 0 && zone&^(Sidebar|Aside|Related|Note) == 0 {
		zone = t.placeBox(i, zone)
	}
	if zone&topical != 0 && declared == 0 && inherited&(Main|Article|Body) != 0 && t.isBareProse(i) {
		zone &^= topical
	}
	if zone&Note != 0 {
		zone &^= Aside
	}
	if zone&Offer != 0 { // such as "plan-footer" and "price-menu"
		zone &^= Bottom | Menu | Social
	}
	if 2*t.Words[i] > t.Words[0] {
		isFirstPost := zone&Comments != 0 && t.hasLookalike(i)
		zone = zone&^notForWrappers | declared&Note
		if isFirstPost {
			zone |= Comments
		}
	}
	return zone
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
	if strings.HasPrefix(name, "tsd-") || strings.HasPrefix(name, "doc-") || strings.HasPrefix(name, "deprecation") {
		zone &^= Comments // This is a comment in source code, from which the page was made.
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
