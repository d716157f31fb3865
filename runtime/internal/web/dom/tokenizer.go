package dom

import (
	"bytes"
	"strings"

	"github.com/tdewolff/parse/v2"
	lex "github.com/tdewolff/parse/v2/html"
	"golang.org/x/net/html"
)

// maxAttrs is how many attributes of an element are read, which bounds the cost of looking one up.
const maxAttrs = 256

// A token is a tag, a text or a comment. An element whose content is not markup is one token.
type token struct {
	kind  lex.TokenType
	name  string           // A tag's name, in lower case.
	text  string           // A text is decoded. A comment, or such an element's content, is as it was written.
	attrs []html.Attribute // They are valid until the next token is read.
	// selfClosing is set for a start tag that ends in "/>".
	selfClosing bool
}

// A tokenizer reads tokens with tdewolff/parse's lexer. The lexer works on a copy of the source, and departs from
// the HTML standard in a few places. There the tokenizer edits the copy so that the lexer reads it as a browser
// would. Every string that it returns is cut from the source itself.
type tokenizer struct {
	token
	source string
	input  *parse.Input
	lexer  lex.Lexer
}

func newTokenizer(source string) *tokenizer {
	t := &tokenizer{source: source, input: newInput(source)}
	t.restartAt(0)
	return t
}

// newInput copies a source for a lexer, with room for the zero byte that the lexer adds.
func newInput(source string) *parse.Input {
	buffer := make([]byte, len(source)+1)
	copy(buffer, source) // The compiler does not clear what a copy straight after make overwrites.
	return parse.NewInputBytes(buffer[:len(source)])
}

// restartAt makes the lexer forget its state and go on from an offset.
func (t *tokenizer) restartAt(offset int) {
	t.input.Move(offset - t.input.Offset())
	t.input.Skip()
	t.lexer = *lex.NewLexer(t.input)
}

// next reads a token, and reports whether there was one. In XML, any element can close itself.
func (t *tokenizer) next(inXML bool) bool {
	start := t.input.Offset()
	t.correct(start, inXML)
	kind, _ := t.lexer.Next()
	written := t.source[start:t.input.Offset()]
	t.token = token{kind: kind, attrs: t.attrs[:0]}
	switch kind {
	case lex.TextToken:
		t.text = decodeText(strings.ReplaceAll(written, "</>", ""))
		if strings.HasPrefix(written, "<![CDATA[") {
			t.text = string(t.lexer.Text())
		}
	case lex.CommentToken:
		t.text = written
	case lex.EndTagToken:
		t.name = tagName(written[len("</"):])
	case lex.StartTagToken:
		if blankSlashes(t.lexer.Text()) {
			t.restartAt(start)
			return t.next(inXML)
		}
		t.name = tagName(written[len("<"):])
		if !t.readAttributes() {
			return false
		}
		t.readContent(inXML)
	}
	return kind != lex.ErrorToken
}

// correct edits the token at an offset of the lexer's copy, if the lexer would misread it.
func (t *tokenizer) correct(offset int, inXML bool) {
	rest := t.source[offset:]
	if len(rest) < len("<svg>") || rest[0] != '<' {
		return
	}
	switch name := rest[1:4]; {
	case strings.HasPrefix(rest, "<!-->"), strings.HasPrefix(rest, "<!--->"), name == "![C" && !inXML:
		t.input.Bytes()[offset+1] = '?' // These are comments that end at the first ">", as "<?" does.
	case strings.EqualFold(name, "svg"), strings.EqualFold(name, "mat"), strings.EqualFold(name, "xml"):
		t.input.Bytes()[offset+1] = 'z' // The lexer would give an svg, math or xml element as one token.
	}
}

// readAttributes reads the rest of a start tag, and reports whether the tag has an end.
func (t *tokenizer) readAttributes() bool {
	for {
		start := t.input.Offset()
		passedOver := t.shortenValue(start)
		kind, _ := t.lexer.Next()
		if kind != lex.AttributeToken {
			t.selfClosing = kind == lex.StartTagVoidToken
			return kind != lex.ErrorToken
		}
		if blankSlashes(t.lexer.AttrKey()) {
			t.input.Move(start - t.input.Offset())
			t.input.Skip()
			continue
		}
		t.input.Move(passedOver)
		t.input.Skip()
		end := t.input.Offset()
		for start < end && endsName[t.source[start]] {
			start++
		}
		key := strings.ToLower(t.source[start : start+len(t.lexer.AttrKey())])
		if len(t.attrs) < maxAttrs && findAttr(t.attrs, key) == nil {
			value := t.source[end-passedOver-len(t.lexer.AttrVal()) : end]
			t.attrs = append(t.attrs, html.Attribute{Key: key, Val: decodeValue(value)})
		}
	}
}

// shortenValue makes the attribute at an offset look empty to the lexer, if it is written as ` name="value"`.
// It returns how many bytes the lexer will then leave unread. Values are much of a page, and need no lexing.
func (t *tokenizer) shortenValue(offset int) int {
	rest := t.source[offset:]
	nameEnd := 1
	for nameEnd < len(rest) && (rest[nameEnd] >= 'a' && rest[nameEnd] <= 'z' || rest[nameEnd] == '-') {
		nameEnd++
	}
	if nameEnd == 1 || rest[0] != ' ' || !strings.HasPrefix(rest[nameEnd:], `="`) {
		return 0
	}
	valueStart := nameEnd + len(`="`)
	length := strings.IndexByte(rest[valueStart:], '"')
	if length < 0 {
		return 0
	}
	t.input.Bytes()[offset+valueStart] = '"'
	return length
}

// readContent reads the content of the current tag's element, if that is not markup.
func (t *tokenizer) readContent(inXML bool) {
	start := t.input.Offset()
	if !isRaw(t.name) || t.selfClosing && inXML {
		t.restartAt(start)
		return
	}
	for {
		t.input.Move(inertLength(t.source[t.input.Offset():], t.name))
		end := t.input.Offset()
		if kind, _ := t.lexer.Next(); kind == lex.TextToken {
			end = t.input.Offset()
		}
		t.restartAt(end)
		if end == len(t.source) || tagName(t.source[end+len("</"):min(end+len(t.name)+3, len(t.source))]) == t.name {
			t.text = t.source[start:end]
			return
		}
		// The lexer stopped at something like `</script"`, which is no end tag. A start tag makes it go on.
		copy(t.input.Bytes()[end:], "<"+t.name+">")
		t.lexer.Next()
		t.lexer.Next()
	}
}

// inertLength returns how much of a raw element's content has neither a comment nor what may be its end tag.
// Scripts are much of a page, and the lexer would step through them a byte at a time.
func inertLength(content, name string) int {
	for at := 0; ; at++ {
		found := strings.IndexByte(content[at:], '<')
		if found < 0 || at+found+len("</") >= len(content) {
			return at
		}
		at += found
		if next := content[at+1]; next == '!' || next == '/' && content[at+2]|0x20 == name[0] {
			return at
		}
	}
}

// tagName returns the name at the start of a tag's text, in lower case.
func tagName(text string) string {
	end := 0
	for end < len(text) && !endsName[text[end]] {
		end++
	}
	return strings.ToLower(text[:end])
}

var endsName = [256]bool{'>': true, '/': true, ' ': true, '\n': true, '\t': true, '\r': true, '\f': true}

// blankSlashes turns the slashes of a name into spaces, as a browser reads them, and reports whether it had any.
func blankSlashes(name []byte) bool {
	found := bytes.IndexByte(name, '/') >= 0
	if found {
		copy(name, bytes.ReplaceAll(name, []byte("/"), []byte(" ")))
	}
	return found
}

// decodeValue returns the value of an attribute, without its quotes.
func decodeValue(value string) string {
	if value != "" && (value[0] == '"' || value[0] == '\'') {
		value = strings.TrimSuffix(value[1:], value[:1])
	}
	if strings.IndexByte(value, '&') < 0 {
		return value
	}
	// In an attribute, a name needs its semicolon: "?a=1&copy=2" has no copyright sign.
	var decoded strings.Builder
	decoded.Grow(len(value))
	for value != "" {
		end := strings.IndexByte(value[1:], '&') + 1
		if end == 0 {
			end = len(value)
		}
		part := value[:end]
		switch name, rest, closed := strings.Cut(part, ";"); {
		case closed && name == "&amp":
			decoded.WriteByte('&')
			part = rest
		case closed && name == "&quot":
			decoded.WriteByte('"')
			part = rest
		case closed && !strings.ContainsAny(name, "= ") || strings.HasPrefix(name, "&#"):
			part = html.UnescapeString(part)
		}
		decoded.WriteString(part)
		value = value[end:]
	}
	return decoded.String()
}

func decodeText(text string) string {
	if strings.IndexByte(text, '\r') >= 0 {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	}
	return html.UnescapeString(text)
}
