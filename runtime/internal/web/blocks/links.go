package blocks

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"

	"github.com/skrun/skrun/runtime/internal/web/dom"
)

const (
	// maxLinkBytes is the longest address that is written. Longer ones are mostly tracking data.
	maxLinkBytes = 1000
	// maxResolvedBytes bounds all of a page's addresses, as a long base is repeated in each.
	maxResolvedBytes = 16 << 20
)

var (
	addressEscaper = strings.NewReplacer("(", "%28", ")", "%29", " ", "%20", "|", "%7C", "<", "%3C", ">", "%3E")
	lineJoiner     = strings.NewReplacer("\n", "", "\r", "", "\t", "")
	percentSign    = regexp.MustCompile(`%([0-9a-fA-F]{2})?`)
)

// A resolver turns a page's links into absolute addresses.
type resolver struct {
	base     *url.URL
	origin   string // the base's scheme and host
	resolved int    // bytes of addresses so far
}

func newResolver(base *url.URL) resolver {
	r := resolver{base: base}
	r.origin = strings.TrimSuffix(r.resolve("/"), "/")
	return r
}

// address returns where a link leads, or "" if it stays on the page or is not worth writing.
func (r *resolver) address(href string) string {
	href = strings.TrimSpace(href)
	if href == "" || href[0] == '#' || len(href) > maxLinkBytes || r.resolved > maxResolvedBytes {
		return ""
	}
	address := r.origin + href
	if r.origin == "" || !isPlainPath(href) {
		address = r.resolve(href)
	}
	r.resolved += len(address)
	if len(address) > maxLinkBytes {
		return ""
	}
	return address
}

// isPlainPath reports whether an address is a path from the root that needs no parsing, as most are.
func isPlainPath(href string) bool {
	isSpecial := func(c rune) bool { return c > '~' || !isAlphanumeric(c) && !strings.ContainsRune("/-_.", c) }
	return href[0] == '/' && !strings.Contains(href, "//") && !strings.Contains(href, "/.") &&
		!strings.ContainsFunc(href, isSpecial)
}

func (r *resolver) resolve(href string) string {
	href = Clean(lineJoiner.Replace(href))
	u, err := url.Parse(href)
	if err != nil { // A browser takes a percent sign that starts no escape as itself.
		u, err = url.Parse(percentSign.ReplaceAllStringFunc(href, escapeBarePercent))
	}
	if err != nil {
		return ""
	}
	if r.base != nil {
		u = r.base.ResolveReference(u)
	}
	if !slices.Contains([]string{"http", "https", "mailto", "tel"}, u.Scheme) {
		return ""
	}
	return addressEscaper.Replace(u.String())
}

func escapeBarePercent(escape string) string {
	if escape == "%" {
		return "%25"
	}
	return escape
}

// target returns the address to write for a link, or "".
func (w *writer) target(link int32) string {
	if w.Plain || link == 0 || link == w.lastLink && !w.inCell {
		return ""
	}
	w.lastLink = link
	address := w.address(w.Doc.Attr(link, "href"))
	if w.written[address] {
		return ""
	}
	if !w.RepeatLinks {
		w.written[address] = true
	}
	return address
}

// Links returns the web address of each link that a visitor can see, once, spelled as in the text.
func (p *Page) Links(base *url.URL) []string {
	var links []string
	r, seen := newResolver(base), map[string]bool{}
	for i := range p.shownElements {
		if tag := p.Doc.Nodes[i].Tag; tag != atom.A && tag != atom.Area {
			continue
		}
		if address := r.address(p.Doc.Attr(i, "href")); strings.HasPrefix(address, "http") && !seen[address] {
			seen[address] = true
			links = append(links, address)
		}
	}
	return links
}

// shownElements yields the elements that were read.
func (p *Page) shownElements(yield func(int32) bool) {
	for i := int32(dom.Body); int(i) < len(p.Doc.Nodes); i++ {
		switch n := &p.Doc.Nodes[i]; {
		case n.Is(p.skip):
			i = n.End - 1
		case !n.Is(dom.Text) && !yield(i):
			return
		}
	}
}

// A place is where a block, or a row of a table, was written.
type place struct {
	block  int
	end    int32 // one past its last node
	offset int
}

// headingEnd returns the node after a heading, or after the box that holds only it and its permalink, as on GitHub.
func (p *Page) headingEnd(heading int32) int32 {
	nodes := p.Doc.Nodes
	parent, next := nodes[heading].Parent, nodes[heading].End
	end := nodes[parent].End
	if parent == heading-1 && next < end && nodes[next].Tag == atom.A && nodes[next].End+1 >= end &&
		strings.HasPrefix(p.Doc.Attr(next, "href"), "#") {
		return nodes[next].End
	}
	return next
}

// A namedLine is a line of a listing that has an id.
type namedLine struct {
	node   int32
	offset int // in the listing's text, of the first text after the node's start
}

// anchors returns, for each id and each anchor's name, the offset of the block or row in which it falls.
// One that falls in text that was left out has no entry.
func (p *Page) anchors(places []place) map[string]int {
	anchors := map[string]int{}
	block := 0
	for i := range p.shownElements {
		for len(places) > 0 && places[0].end <= i {
			places = places[1:]
		}
		if len(places) == 0 {
			break
		}
		for block < len(p.Blocks) && p.Blocks[block].end <= i {
			block++
		}
		// The text may lack a section's heading, and still have the section.
		if next := places[0]; next.block > block+1 && p.Blocks[next.block].Node >= p.Doc.Nodes[i].End {
			continue
		}
		for key, name := range p.Doc.Attrs(i) {
			if key != "id" && (key != "name" || p.Doc.Nodes[i].Tag != atom.A) {
				continue
			}
			// GitHub puts a prefix on its authors' ids, which its script takes off.
			for _, name := range []string{name, strings.TrimPrefix(name, "user-content-")} {
				if _, taken := anchors[name]; !taken && name != "" {
					anchors[name] = places[0].offset
				}
			}
		}
	}
	return anchors
}
