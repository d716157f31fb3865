package web

import (
	"fmt"
	"hash/maphash"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/skrun/skrun/runtime/internal/pdf"
	"github.com/skrun/skrun/runtime/internal/web/extract"
	"github.com/skrun/skrun/runtime/internal/web/markdown"
	"github.com/skrun/skrun/runtime/tool"
)

// part returns the characters of a page that one call asks for.
func part(whole page, offset, maxChars int) tool.Result {
	result := whole.Result
	skipped, hasRest := tool.CutChars(whole.Text, offset)
	if !hasRest && offset > 0 {
		addNote(&result, fmt.Sprintf("The offset is past the end: the text has %d characters.", whole.TotalChars))
	}
	var more bool
	result.Text, more = tool.CutChars(whole.Text[len(skipped):], maxChars)
	if more {
		start := len(skipped)
		result.Text = whole.Text[start:markdown.PartEnd(whole.Text, start, start+len(result.Text))]
		result.Truncated, result.NextOffset = true, offset+utf8.RuneCountInString(result.Text)
	}
	return result
}

func addNote(result *tool.Result, sentences string) {
	result.Note = strings.TrimSpace(result.Note + " " + sentences)
}

// A version is what a reader remembers of a text that it has given in parts, after the copy is gone.
type version struct {
	digest uint64
	// changedAt is when a fetch last gave another text than the fetch before it. It is zero if none has.
	changedAt time.Time
}

// versionLifetime is how long a version, and a change of it, is remembered.
const versionLifetime = 24 * time.Hour

var digestSeed = maphash.MakeSeed()

// remember records the version of a page that was just fetched, and returns what to tell a caller who is reading on.
func (s *readerState) remember(key copyKey, whole page) (warning string) {
	digest := maphash.String(digestSeed, whole.Text)
	s.versionsMu.Lock()
	defer s.versionsMu.Unlock()
	latest, known := s.versions.get(key)
	if known && latest.digest != digest {
		latest.changedAt = s.now()
	}
	latest.digest = digest
	s.versions.put(key, latest, key.size())
	if !known {
		return "This part was fetched on its own, and the page may have changed since any earlier part."
	}
	return latest.warning(s.now())
}

// warning returns what to tell a caller who reads on. Several callers may be reading one page, so each is told
// of a change, although some began after it.
func (v version) warning(now time.Time) string {
	if now.Sub(v.changedAt) > versionLifetime {
		return ""
	}
	return fmt.Sprintf("The page was found changed at %s. A part that was fetched before then is of another version: "+
		"to be safe, start again without offset.", v.changedAt.UTC().Format(time.RFC3339))
}

// noPlace is the start of a page that lacks the place which its fragment names.
const noPlace = -1

// noteOnStart says where a text begins, for a URL that has a fragment.
func noteOnStart(start int) string {
	switch start {
	case noPlace:
		return "The text has no place with the name in the URL's fragment, so it starts at the top."
	case 0:
		return ""
	}
	return fmt.Sprintf("The text starts at the URL's fragment, at offset %d. Without one it starts at the top.", start)
}

// fragmentOf returns the decoded fragment of an address, or "" if it has none that could name a place.
func fragmentOf(address string) string {
	_, fragment, _ := strings.Cut(strings.TrimSpace(address), "#")
	if strings.HasPrefix(fragment, "/") || strings.HasPrefix(fragment, "!") { // It is a route for scripts.
		return ""
	}
	if decoded, err := url.PathUnescape(fragment); err == nil {
		return decoded
	}
	return fragment
}

// locate returns the offset in bytes of the line that a fragment names.
func locate(fragment string, content *extract.Result, mediaType string) (offset int, found bool) {
	name, quoted, isQuotation := strings.Cut(fragment, ":~:text=")
	for _, spelling := range []string{name, url.PathEscape(name)} {
		if offset, found = content.Anchors[spelling]; found {
			return offset, true
		}
	}
	switch {
	case isQuotation:
		return locateQuotation(content.Text, quoted)
	case mediaType == pdf.MediaType:
		parameters, _ := url.ParseQuery(name)
		number, _ := strconv.Atoi(parameters.Get("page"))
		return markdown.Anchor(content.Text, "page-"+strconv.Itoa(number))
	}
	offset, found = markdown.Anchor(content.Text, name)
	return offset, found || strings.EqualFold(name, "top")
}

// locateQuotation finds the line with the words of a text fragment, which is written "[prefix-,]start[,end]".
func locateQuotation(text, quoted string) (offset int, found bool) {
	if _, rest, hasPrefix := strings.Cut(quoted, "-,"); hasPrefix {
		quoted = rest
	}
	words := strings.ToLower(quoted[:strings.IndexAny(quoted+",", ",&")])
	for line := range markdown.Lines(text) {
		if strings.Contains(strings.ToLower(markdown.Unmarked(line.Text)), words) {
			return line.Start, true
		}
	}
	return 0, false
}
