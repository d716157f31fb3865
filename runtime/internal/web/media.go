package web

import (
	"bytes"
	"encoding/xml"
	"io"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"golang.org/x/net/html"
	"golang.org/x/net/html/charset"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/tool"
)

// defaultContentTypes returns what a reader accepts unless its block sets content_types.
func defaultContentTypes() []string {
	return []string{
		"text/html", "application/xhtml+xml", "text/plain", "text/markdown", "text/x-markdown", "text/csv",
		"application/json", "application/*+json", "application/xml", "application/*+xml", "text/xml",
	}
}

// mediaTypes is the types that a reader accepts.
type mediaTypes struct {
	patterns []string    // in lower case; * stands for any part of a name
	header   http.Header // asks for them
}

var (
	typePattern = regexp.MustCompile(`^[a-z0-9*][a-z0-9*.+_-]*/[a-z0-9*][a-z0-9*.+_-]*$`)
	metaCharset = regexp.MustCompile(`(?i)^<meta\s[^>]*charset\s*=`)
	binaryType  = regexp.MustCompile(`^(audio/|video/|font/|image/[^s]|application/(pdf|zip|gzip|msword)$)`)
)

func compileTypes(block *dsl.WebReader) (mediaTypes, hcl.Diagnostics) {
	if block.ContentTypes == nil {
		return mediaTypes{defaultContentTypes(), http.Header{"Accept": {"text/html, */*;q=0.8"}}}, nil
	}
	var diags hcl.Diagnostics
	var patterns []string
	at := block.At("content_types")
	if len(block.ContentTypes) == 0 {
		diags = diags.Append(dsl.Errorf(at, "Invalid value", "With no content_types nothing could be read. List some, or remove the attribute."))
	}
	for _, written := range block.ContentTypes {
		pattern := strings.ToLower(strings.TrimSpace(written))
		switch {
		case !typePattern.MatchString(pattern):
			diags = diags.Append(dsl.Errorf(at, "Invalid value", "%q is not a media type. Write one such as \"text/html\" or \"text/*\", with no parameters.", written))
		case binaryType.MatchString(pattern):
			diags = diags.Append(dsl.Warningf(at, "Not a text type", "A reader returns only text, so %s still gives UNSUPPORTED_TYPE. Remove it.", pattern))
		}
		patterns = append(patterns, pattern)
	}
	slices.Sort(patterns)
	return mediaTypes{patterns, http.Header{"Accept": {strings.Join(patterns, ", ") + ", */*;q=0.1"}}}, diags
}

func (m mediaTypes) accepts(mediaType string) bool {
	return slices.ContainsFunc(m.patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, mediaType) // compileTypes lets no faulty pattern through
		return matches
	})
}

func isHTML(mediaType string) bool {
	return mediaType == "text/html" || mediaType == "application/xhtml+xml"
}

// sniffedBytes is how much of a body shows whether it is text, whatever type it claims.
const sniffedBytes = 512

// readText returns a response's body as text, and the result so far. A type that is refused is not downloaded.
func (m mediaTypes) readText(response *egress.Response) (string, tool.Result) {
	mediaType := response.MediaType()
	var body []byte
	var more bool
	var err *tool.Error
	if mediaType == "" || m.accepts(mediaType) {
		body, more, err = response.Read()
	}
	result := response.Result()
	if result.Error = err; err != nil {
		return "", result
	}
	sniffed, _, _ := strings.Cut(http.DetectContentType(body), ";")
	if mediaType == "" {
		result.ContentType = sniffed
	}
	text := decode(body, response.Header.Get("Content-Type"), result.ContentType, more)
	switch {
	case !m.accepts(result.ContentType) || binaryType.MatchString(result.ContentType):
		result.Error = &tool.Error{Code: tool.UnsupportedType, Detail: result.ContentType}
	case sniffed == "application/pdf", !strings.HasPrefix(sniffed, "text/") && strings.Contains(text[:min(len(text), sniffedBytes)], "\x00"):
		result.Error = &tool.Error{Code: tool.UnsupportedType, Detail: sniffed}
	default:
		result.Truncated = more
		return text, result
	}
	return "", result
}

// decode turns a body into UTF-8. Where the charset package would guess from the first kilobyte,
// a body that is valid UTF-8 is taken as that. If cut is set, the last character may be a part of one.
func decode(body []byte, contentType, mediaType string, cut bool) string {
	encoding, name, certain := charset.DetermineEncoding(body, contentType)
	whole := body
	for i := len(body) - 1; cut && i >= max(len(body)-utf8.UTFMax, 0) && len(whole) == len(body); i-- {
		if !utf8.FullRune(body[i:]) {
			whole = body[:i]
		}
	}
	guessed := !certain && (name == "windows-1252" || !isHTML(mediaType))
	if (guessed || name == "utf-8") && utf8.Valid(whole) {
		return strings.TrimPrefix(string(whole), "\uFEFF")
	}
	switch {
	case guessed && isHTML(mediaType):
		encoding, _, _ = charset.DetermineEncoding(charsetTag(body), "")
	case guessed && strings.HasSuffix(mediaType, "xml"):
		encoding, _, _ = charset.DetermineEncoding(body, "text/xml; charset="+xmlCharset(body))
	}
	text, _ := encoding.NewDecoder().Bytes(body) // a decoder replaces what it cannot read
	return strings.TrimPrefix(strings.ToValidUTF8(string(text), "\uFFFD"), "\uFEFF")
}

// charsetTag returns the first meta tag that names a charset. A browser honours it wherever it is,
// but the charset package looks only at the first kilobyte.
func charsetTag(body []byte) []byte {
	z := html.NewTokenizer(bytes.NewReader(body))
	for z.Next() != html.ErrorToken {
		if metaCharset.Match(z.Raw()) {
			return z.Raw()
		}
	}
	return nil
}

// xmlCharset returns the encoding that an XML declaration names, or "".
func xmlCharset(body []byte) (label string) {
	d := xml.NewDecoder(bytes.NewReader(body))
	d.CharsetReader = func(named string, input io.Reader) (io.Reader, error) {
		label = named
		return input, nil
	}
	_, _ = d.RawToken() // the declaration comes first, if there is one
	return label
}
