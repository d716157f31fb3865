package web

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/shape"
	"github.com/skrun/skrun/runtime/internal/web/extract"
	"github.com/skrun/skrun/runtime/internal/web/find"
	"github.com/skrun/skrun/runtime/tool"
)

// A page that does not fit one result is kept for a while, so that its parts are of one version
// and cost the site one request.
const (
	copyLifetime = 5 * time.Minute
	maxCopyBytes = 16 << 20
)

// readerState is what one catalog keeps of a reader's calls.
type readerState struct {
	copies *cache[copyKey, page]
	rules  *robotsRules
}

func newReaderState(now func() time.Time) *readerState {
	return &readerState{copies: newCache[copyKey, page](maxCopyBytes, copyLifetime, now), rules: newRobots(now)}
}

// A query is the arguments that decide a page's text.
type query struct {
	url  allow.URL
	find string
	full bool
}

// copyKey keeps each caller's copies apart.
type copyKey struct {
	partition string
	query
}

// A visit is one call of a reader.
type visit struct {
	*reader
	*readerState
	query
	session *egress.Session
	// links holds the page's, if it was fetched and known values are learned from it.
	links []string
}

// A page is a result with the whole of its text. It is Truncated only if its end was not read.
type page = tool.Result

func (r *reader) Prepare(call *extension.Invocation) (extension.Run, *tool.Error) {
	address, _ := call.Arguments["url"].(string)
	words, _ := call.Arguments["find"].(string)
	full, _ := call.Arguments["full"].(bool)
	offset, maxChars := number(call.Arguments, "offset"), number(call.Arguments, "max_chars")
	if maxChars == 0 || maxChars > call.Tool.Limits.MaxChars {
		maxChars = call.Tool.Limits.MaxChars
	}
	call.Request = tool.Request{Method: http.MethodGet, URL: address, Header: r.types.header}
	call.Values = make([]extension.SentValue, len(r.tool.Values)) // the rules take the URL from the pipeline
	return func(ctx context.Context, session *egress.Session) shape.Reply {
		asked := query{url: call.URL, find: strings.TrimSpace(words), full: full}
		state := egress.Kept(session, r, func() *readerState { return newReaderState(call.State.Now) })
		v := &visit{reader: r, readerState: state, query: asked, session: session}
		result := v.read(ctx, offset, maxChars)
		return shape.Reply{Result: result, Links: v.links}
	}, nil
}

func (v *visit) read(ctx context.Context, offset, maxChars int) tool.Result {
	partition, mayKeep := v.session.Partition()
	key := copyKey{partition, v.query}
	if whole, ok := v.copies.get(key); ok && offset > 0 {
		whole.BytesRead = 0
		return part(whole, offset, maxChars)
	}
	v.copies.remove(key)
	whole := v.fetch(ctx)
	if whole.Error != nil {
		return whole
	}
	result := part(whole, offset, maxChars)
	if result.NextOffset > 0 && mayKeep {
		size := len(whole.Text) + len(whole.Title) + len(whole.FinalURL) + len(v.url.Path) + len(v.url.Query)
		v.copies.put(key, whole, size)
	}
	return result
}

// part returns the characters of a page that one call asks for.
func part(whole page, offset, maxChars int) tool.Result {
	result := whole
	skipped, hasRest := tool.CutChars(whole.Text, offset)
	if !hasRest && offset > 0 {
		result.Note = fmt.Sprintf("The offset is past the end: the text has %d characters.", utf8.RuneCountInString(whole.Text))
	}
	var more bool
	if result.Text, more = tool.CutChars(whole.Text[len(skipped):], maxChars); more {
		result.Truncated, result.NextOffset = true, offset+maxChars
	}
	return result
}

// pageCost is about the most memory that reading a page takes: its copies, a node for each tag and for
// the text after it, and the addresses of its links once they are absolute.
func pageCost(body []byte) int64 {
	const perByte, perTag, perLink, maxLinks = 4, 80, 1000, 16_000
	tags, links := bytes.Count(body, []byte("<")), bytes.Count(body, []byte("<a"))+bytes.Count(body, []byte("<A"))
	return perByte*int64(len(body)) + perTag*int64(tags) + perLink*int64(min(links, maxLinks))
}

// fetch gets a page, following meta refreshes as redirects.
func (v *visit) fetch(ctx context.Context) page {
	request := egress.Request{Method: http.MethodGet, URL: v.url, Header: v.types.header, Cost: pageCost}
	if v.block.Robots {
		request.BeforeHop = func(ctx context.Context, u allow.URL) *tool.Error {
			return v.rules.check(ctx, v.session, u)
		}
	}
	response, err := v.session.Do(ctx, request)
	bytesRead := 0
	for err == nil {
		result, refresh := v.receive(ctx, response)
		if bytesRead += result.BytesRead; refresh != "" {
			v.links = nil
			response, err = response.Follow(ctx, refresh)
			continue
		}
		if result.BytesRead = bytesRead; result.Truncated {
			result.Note = strings.TrimSpace("The page is too large, and its end was not read. " + result.Note)
		}
		return result
	}
	return page{Error: err, BytesRead: bytesRead}
}

// receive turns a response into a page, or into the address that its meta refresh names.
func (v *visit) receive(ctx context.Context, response *egress.Response) (result page, refresh string) {
	defer response.Close()
	if result = response.Result(); result.Error != nil {
		return result, ""
	}
	text, result := v.readText(ctx, response)
	if result.Error != nil {
		return result, ""
	}
	if isHTML(result.ContentType) {
		options := v.extract
		options.XHTML = result.ContentType != "text/html"
		options.Full = v.full || v.find != ""
		options.URL, _ = url.Parse(response.URL.String()) // without one, only relative links are lost
		options.Links = v.tool.IsSource
		content := extract.Page(text, options)
		v.links = content.Links
		if content.Refresh != "" {
			return result, content.Refresh
		}
		text, result.Title = content.Text, v.session.Redact(content.Title)
		if result.Truncated = result.Truncated || content.Cut; content.NeedsJavaScript && !result.Truncated {
			result.Error = tool.Errorf(tool.NeedsJavaScript, "the page has no text until its scripts run, and this tool runs none")
			return result, ""
		}
	}
	// Decoding can join the parts of a secret, and a cut could then split it again.
	if result.Text = v.session.Redact(text); v.find != "" {
		passages, note := search(result.Text, v.find)
		result.Text, result.Note = passages, strings.TrimSpace(result.Note+" "+note)
	}
	return result, ""
}

func search(text, words string) (passages, note string) {
	switch passages, complete := find.Passages(text, words); {
	case passages == "":
		return "", "No passage has those words. Try others, or leave out find."
	case !complete:
		return passages, "No passage has all of those words. These have some."
	default:
		return passages, ""
	}
}
