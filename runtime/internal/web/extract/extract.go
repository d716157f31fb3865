// Package extract gives the title and the text of an HTML page. It does no I/O.
package extract

import (
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/andybalholm/cascadia"

	"github.com/skrun/skrun/runtime/internal/web/blocks"
	"github.com/skrun/skrun/runtime/internal/web/dom"
	"github.com/skrun/skrun/runtime/internal/web/score"
)

// Options say what to take from a page. The zero value gives its main content as Markdown.
type Options struct {
	URL     *url.URL         // where the page came from, for its links
	XHTML   bool             // the page was served as XML
	Plain   bool             // plain text, not Markdown
	Full    bool             // all visible text, not only the main content
	Select  cascadia.Matcher // names the main content, on the pages where it matches any text
	Exclude cascadia.Matcher // what to leave out, even with Full
}

// A Result is what a page holds.
type Result struct {
	Title, Text string
	// Refresh is the address to which the page at once sends its visitor, or "".
	Refresh string
	// NeedsJavaScript is set for a page of scripts that has no text of its own.
	NeedsJavaScript bool
	// Cut is set if the page had too many elements to read them all.
	Cut bool
}

// Page reads HTML that is in UTF-8. Any input gives a result, in time linear in its size.
func Page(source string, options Options) Result {
	parse := dom.Parse
	if options.XHTML {
		parse = dom.ParseXHTML
	}
	doc := parse(source)
	var selected []int32
	excludes := false
	if options.Select != nil || options.Exclude != nil {
		matches := doc.Select(options.Select, options.Exclude)
		for _, node := range matches[1] {
			doc.Nodes[max(node, dom.Body)].Flags |= dom.Hidden
		}
		selected, excludes = matches[0], len(matches[1]) > 0
	}
	page := Visible(doc)
	format := blocks.Format{Plain: options.Plain, Base: base(doc, options.URL)}
	result := Result{
		Title:           title(page),
		Refresh:         refresh(doc.Refresh, format.Base),
		Cut:             doc.Cut,
		NeedsJavaScript: !excludes && isShell(page, options.Full),
	}
	if len(selected) > 0 && !options.Full {
		if part := blocks.Read(only(doc, selected), dom.Hidden); len(part.Blocks) > 0 {
			page, options.Full = part, true
		}
	}
	if options.Full {
		result.Text = page.Write(slices.Repeat([]bool{true}, len(page.Blocks)), format)
	} else {
		result.Text = page.Write(MainContent(page, score.Learned()), format)
	}
	return result
}

// Visible returns the text that a visitor sees. Where that is next to nothing because scripts
// would draw it, it is what a visitor without scripts sees.
func Visible(doc *dom.Document) *blocks.Page {
	const fewWords, sentenceWords, noticeWords = 100, 10, 40
	page := blocks.Read(doc, dom.Hidden|dom.NoScript)
	isSentence := func(b blocks.Block) bool { return b.Words-b.LinkWords >= sentenceWords }
	if page.Words[0] < fewWords && !slices.ContainsFunc(page.Blocks, isSentence) {
		if fallback := blocks.Read(doc, dom.Hidden); fallback.Words[0] > 3*page.Words[0]+noticeWords {
			return fallback
		}
	}
	return page
}

// only returns a copy of a document in which all is hidden but the selected elements.
func only(doc *dom.Document, selected []int32) *dom.Document {
	part := *doc
	part.Nodes = slices.Clone(doc.Nodes)
	end := int32(0)
	for i := range int32(len(part.Nodes)) {
		n := &part.Nodes[i]
		if len(selected) > 0 && selected[0] == i {
			selected = selected[1:]
			if i >= end {
				end = n.End
				n.Flags |= dom.Block
			}
		}
		holdsSelected := len(selected) > 0 && selected[0] < n.End
		if i >= end && !holdsSelected || n.Is(dom.NoScript) {
			n.Flags |= dom.Hidden
		}
	}
	return &part
}

// isShell reports whether a page has scripts, and no text but a note to wait or to turn scripts on.
// Its menus and footer count as text only where they were asked for.
func isShell(page *blocks.Page, full bool) bool {
	const maxShellWords, maxNoticeWords = 60, 25
	if !page.Doc.Scripted || page.Words[0] > maxShellWords {
		return false
	}
	for i := range page.Blocks {
		b := &page.Blocks[i]
		text := strings.ToLower(string(page.AppendText(nil, b, 300)))
		waits := b.Words <= 3 && (strings.HasPrefix(text, "loading") || strings.HasPrefix(text, "please wait"))
		asks := b.Words <= maxNoticeWords && strings.Contains(text, "javascript") &&
			(strings.Contains(text, "enable") || strings.Contains(text, "require"))
		zone := page.Zones[b.Node]
		isEdge := zone&(blocks.Footer|blocks.Bottom) != 0 || zone&blocks.Header != 0 && b.Links > 0
		surrounds := zone&navigation != 0 || zone&blocks.Main == 0 && isEdge
		if !waits && !asks && (full || !surrounds) {
			return false
		}
	}
	return true
}

// title returns the page's title, or else its first top heading.
func title(page *blocks.Page) string {
	const maxBytes = 1000
	text := page.Doc.Title
	for i := 0; strings.TrimSpace(text) == "" && i < len(page.Blocks); i++ {
		if b := &page.Blocks[i]; b.Level == 1 {
			text = string(page.AppendText(nil, b, maxBytes))
		}
	}
	text = blocks.Clean(text)
	return strings.ToValidUTF8(text[:min(len(text), maxBytes)], "")
}

func base(doc *dom.Document, page *url.URL) *url.URL {
	if page != nil && doc.Base != "" {
		if u, err := page.Parse(strings.TrimSpace(doc.Base)); err == nil {
			return u
		}
	}
	return page
}

// noDelay matches the content of a meta refresh of under a second, up to its address.
var noDelay = regexp.MustCompile(`(?i)^\s*(0+|0*\.[\d.]*)[\s;,]+(url\s*=\s*)?`)

// refresh returns the address in a meta refresh that has no delay.
func refresh(content string, base *url.URL) string {
	prefix := noDelay.FindString(content)
	if prefix == "" {
		return ""
	}
	address := content[len(prefix):]
	if address != "" && (address[0] == '"' || address[0] == '\'') {
		address, _, _ = strings.Cut(address[1:], address[:1])
	}
	if address = strings.TrimSpace(address); address == "" || address[0] == '#' {
		return ""
	}
	if base != nil {
		if u, err := base.Parse(address); err == nil {
			return u.String()
		}
	}
	return address
}
