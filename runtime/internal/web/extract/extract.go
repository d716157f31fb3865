// Package extract gives the title and the text of an HTML page. It does no I/O.
package extract

import (
	"cmp"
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

	RepeatLinks bool // write an address at every link to it, not only at the first
	Anchors     bool // fill Result.Anchors
	Links       bool // fill Result.Links
	MainText    bool // fill Result.MainText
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
	// Note says what the text may lack, in whole sentences, or is "".
	Note string
	// Anchors holds, by id, the byte offset in Text of the line on which an element starts.
	// It lacks the ids of what was left out.
	Anchors map[string]int
	// Links is the http and https address of every link that a visitor can see, in menus too.
	Links []string
	// MainText is the main content, where Text is all visible text.
	MainText string
}

// NoteStylesCut is the note for a page whose styles passed a limit.
const NoteStylesCut = "The page has more style rules than this tool follows, " +
	"so the text may have what a visitor does not see, or lack what one does."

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
	format := blocks.Format{Plain: options.Plain, Base: base(doc, options.URL), RepeatLinks: options.RepeatLinks}
	result := Result{Title: title(page), Refresh: refresh(doc.Refresh, format.Base), Cut: doc.Cut}
	if options.Links {
		result.Links = page.Links(format.Base)
	}
	part := selectedPart(doc, selected, options.Full)
	// What was excluded may be the article, so a page that lost text in that way is taken as it is.
	if part == nil && !excludes {
		part = result.checkScripts(page, options.Full)
	}
	var keep []bool
	if part == nil && !options.Full {
		keep = MainContent(page, score.Learned())
		result.Note = cmp.Or(result.Note, noteOnComments(page, keep))
	} else {
		page = cmp.Or(part, page)
		keep = slices.Repeat([]bool{true}, len(page.Blocks))
	}
	if options.Anchors {
		result.Text, result.Anchors = page.WriteWithAnchors(keep, format)
	} else {
		result.Text = page.Write(keep, format)
	}
	if options.MainText {
		result.MainText = page.Write(MainContent(page, score.Learned()), format)
	}
	if doc.StylesCut {
		result.Note = strings.TrimSpace(result.Note + " " + NoteStylesCut)
	}
	return result
}

// selectedPart returns the text of the selected elements, or nil if they have none or all text was asked for.
func selectedPart(doc *dom.Document, selected []int32, full bool) *blocks.Page {
	if len(selected) == 0 || full {
		return nil
	}
	if part := blocks.Read(hideAllBut(doc, selected), dom.Hidden); len(part.Blocks) > 0 {
		return part
	}
	return nil
}

// checkScripts records whether a page is a shell. It returns the article to read in its place, or nil.
func (r *Result) checkScripts(page *blocks.Page, full bool) *blocks.Page {
	if article := embeddedArticle(page); article != nil {
		r.Note = noteArticleBody
		return article
	}
	switch judgeShell(page, full) {
	case isShell:
		r.NeedsJavaScript = true
	case mayBeShell:
		r.Note = noteMayNeedScripts
	}
	return nil
}

// hideAllBut returns a copy of a document in which all is hidden but the selected elements.
func hideAllBut(doc *dom.Document, selected []int32) *dom.Document {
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
