package blocks

import (
	"bytes"
	"net/url"
	"strings"
)

const (
	// maxLinkBytes is the longest address that is written. Longer ones are mostly tracking data.
	maxLinkBytes = 1000
	// maxResolvedBytes bounds all of a page's addresses, as a long base is repeated in each.
	maxResolvedBytes = 16 << 20
)

var (
	textEscaper    = strings.NewReplacer("](", `]\(`, "~~", `\~\~`, "```", "\\`\\`\\`")
	linkEscaper    = strings.NewReplacer("[", `\[`, "]", `\]`)
	addressEscaper = strings.NewReplacer("(", "%28", ")", "%29", " ", "%20", "|", "%7C", "<", "%3C", ">", "%3E")
)

// escape rewrites the text from start on, so that it cannot pass for a link, a heading, a
// struck price or the edge of a cell. It escapes no more than that: a model reads the result,
// and would copy the backslashes of snake\_case.
func (w *writer) escape(start int, isCode, inLink bool) {
	written := w.out[start:]
	opensBlock := len(written) > 1 && (start == 0 || w.out[start-1] == '\n') &&
		(written[0] == '>' || written[0] == '#' && (written[1] == ' ' || written[1] == '#'))
	if !isCode && !opensBlock && !bytes.ContainsAny(written, "[]~`|") {
		return
	}
	text := string(written)
	switch {
	case isCode:
		ticks := strings.Repeat("`", longestBackticks(text)+1)
		if len(ticks) > 1 {
			text = " " + text + " "
		}
		text = ticks + text + ticks
	case inLink:
		text = textEscaper.Replace(linkEscaper.Replace(text))
	case opensBlock:
		text = `\` + textEscaper.Replace(text)
	default:
		text = textEscaper.Replace(text)
	}
	if w.inCell {
		text = strings.ReplaceAll(text, "|", `\|`)
	}
	w.out = append(w.out[:start], text...)
}

// target returns the absolute address of a link, or "" if it is not worth writing.
func (w *writer) target(link int32) string {
	if w.Plain || link == 0 || link == w.lastLink && !w.inCell || w.resolved > maxResolvedBytes {
		return ""
	}
	w.lastLink = link
	href := strings.TrimSpace(w.Doc.Attr(link, "href"))
	if href == "" || href[0] == '#' || len(href) > maxLinkBytes {
		return ""
	}
	u, err := url.Parse(Clean(href))
	if err != nil {
		return ""
	}
	if w.Base != nil {
		u = w.Base.ResolveReference(u)
	}
	address := u.String()
	w.resolved += len(address)
	switch u.Scheme {
	case "http", "https", "mailto", "tel":
		if len(address) <= maxLinkBytes {
			return addressEscaper.Replace(address)
		}
	}
	return ""
}
