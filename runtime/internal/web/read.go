package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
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

// A binding is a Reader with the state of one catalog.
type binding struct {
	*Reader
	gate   *egress.Gate
	copies *cache[view, page]
	rules  *robotsRules
}

// A view is the arguments that decide a page's text.
type view struct {
	url  allow.URL
	find string
	full bool
}

// A page is a result with the whole of its text. It is Truncated only if its end was not read.
type page = tool.Result

func (b *binding) prepare(t *tool.Tool, raw json.RawMessage) (tool.Call, *tool.Error) {
	arguments, err := b.checker.Parse(raw)
	address, _ := arguments["url"].(string)
	refused := tool.Call{Request: tool.Request{URL: address}}
	if err != nil {
		return refused, err
	}
	var v view
	if v.url, err = b.gate.Check(address); err != nil {
		return refused, err
	}
	v.find, _ = arguments["find"].(string)
	v.full, _ = arguments["full"].(bool)
	v.find = strings.TrimSpace(v.find)
	offset, maxChars := number(arguments, "offset"), number(arguments, "max_chars")
	if maxChars == 0 || maxChars > t.Limits.MaxChars {
		maxChars = t.Limits.MaxChars
	}
	return tool.Call{
		Request: tool.Request{Method: http.MethodGet, URL: v.url.String(), Header: b.types.header},
		Run:     func(ctx context.Context) tool.Result { return b.read(ctx, t, v, offset, maxChars) },
	}, nil
}

func (b *binding) read(ctx context.Context, t *tool.Tool, v view, offset, maxChars int) tool.Result {
	if offset > 0 {
		if whole, ok := b.copies.get(v); ok {
			whole.BytesRead = 0
			return part(whole, offset, maxChars)
		}
	}
	b.copies.remove(v)
	whole := b.fetch(ctx, t, v)
	if whole.Error != nil {
		return whole
	}
	result := part(whole, offset, maxChars)
	if result.NextOffset > 0 && b.shared {
		b.copies.put(v, whole, len(whole.Text)+len(whole.Title)+len(whole.FinalURL)+len(v.url.Path)+len(v.url.Query))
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

// fetch gets a page, following meta refreshes as redirects.
func (b *binding) fetch(ctx context.Context, t *tool.Tool, v view) page {
	request := egress.Request{Method: http.MethodGet, URL: v.url, Header: b.types.header, Limits: t.Limits, Auth: t.Auth}
	if b.robots {
		request.BeforeHop = func(ctx context.Context, u allow.URL) *tool.Error { return b.rules.check(ctx, t, u) }
	}
	response, err := b.gate.Do(ctx, request)
	bytesRead := 0
	for err == nil {
		result, refresh := b.receive(response, v)
		if bytesRead += result.BytesRead; refresh != "" {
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
func (b *binding) receive(response *egress.Response, v view) (result page, refresh string) {
	defer response.Close()
	if result = response.Result(); result.Error != nil {
		return result, ""
	}
	text, result := b.types.readText(response)
	if result.Error != nil {
		return result, ""
	}
	if isHTML(result.ContentType) {
		options := b.extract
		options.XHTML = result.ContentType != "text/html"
		options.Full = v.full || v.find != ""
		options.URL, _ = url.Parse(response.URL.String()) // without one, only relative links are lost
		content := extract.Page(text, options)
		if content.Refresh != "" {
			return result, content.Refresh
		}
		text, result.Title = content.Text, response.Redact(content.Title)
		if result.Truncated = result.Truncated || content.Cut; content.NeedsJavaScript && !result.Truncated {
			result.Error = tool.Errorf(tool.NeedsJavaScript, "the page has no text until its scripts run, and this tool runs none")
			return result, ""
		}
	}
	// Decoding can join the parts of a secret, and a cut could then split it again.
	if result.Text = response.Redact(text); v.find != "" {
		result.Text, result.Note = search(result.Text, v.find)
	}
	return result, ""
}

func search(text, query string) (passages, note string) {
	switch passages, complete := find.Passages(text, query); {
	case passages == "":
		return "", "No passage has those words. Try others, or leave out find."
	case !complete:
		return passages, "No passage has all of those words. These have some."
	default:
		return passages, ""
	}
}
