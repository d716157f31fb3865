package dom

import (
	"slices"
	"strings"

	"golang.org/x/net/html"
)

const (
	// maxAttrs is how many attributes of an element are read, which bounds the cost of looking one up.
	maxAttrs = 256
	// libraryRun is how many tokens the library reads once it has been started, which is costly.
	libraryRun = 16
)

// A token is a tag, a text or a comment. An element whose content is not markup is one token.
type token struct {
	kind  html.TokenType
	name  string      // of a tag, in lower case
	text  string      // a text, decoded; a comment or such an element's content, as written
	attrs []attribute // valid until the next token
}

// A lexer gives the tokens that x/net/html's tokenizer would. That copies every byte, so the lexer
// slices plainly written tokens out of the source itself, and starts the library at any other.
type lexer struct {
	token
	source string
	offset int

	library *html.Tokenizer
	turns   int // tokens that the library is still to read
}

// next reads a token, and reports whether there was one.
func (l *lexer) next(inXML bool) bool {
	if l.offset >= len(l.source) {
		return false
	}
	l.token = token{attrs: l.attrs[:0]}
	if l.turns == 0 {
		if size := l.plain(l.source[l.offset:], inXML); size > 0 {
			l.offset += size
			return true
		}
		l.token = token{attrs: l.attrs[:0]}
		l.library, l.turns = html.NewTokenizer(strings.NewReader(l.source[l.offset:])), libraryRun
	}
	l.turns--
	return l.fromLibrary(inXML)
}

func (l *lexer) fromLibrary(inXML bool) bool {
	z := l.library
	read := func() (html.TokenType, string) {
		kind, start := z.Next(), l.offset
		l.offset = min(start+len(z.Raw()), len(l.source))
		return kind, l.source[start:l.offset]
	}
	var written string
	switch l.kind, written = read(); l.kind {
	case html.TextToken:
		l.text = string(z.Text())
	case html.CommentToken:
		l.text = written
	case html.StartTagToken, html.SelfClosingTagToken, html.EndTagToken:
		name, more := z.TagName()
		for l.name = string(name); more && l.kind != html.EndTagToken && len(l.attrs) < maxAttrs; {
			var key, value []byte
			key, value, more = z.TagAttr()
			l.attrs = append(l.attrs, attribute{string(key), string(value)})
		}
		if !l.hasContent(inXML) {
			z.NextIsNotRawText()
		} else if kind, content := read(); kind == html.TextToken {
			l.text = content
			read()
		}
	}
	return l.kind != html.ErrorToken
}

// hasContent reports whether the tag starts an element whose content is not markup.
func (l *lexer) hasContent(inXML bool) bool {
	return isRaw(l.name) && (l.kind == html.StartTagToken || l.kind == html.SelfClosingTagToken && !inXML)
}

// plain reads the token at the start of s and returns its size, or 0 if it is not plainly written.
func (l *lexer) plain(s string, inXML bool) int {
	switch {
	case s[0] != '<':
		end := strings.IndexByte(s, '<')
		if end < 0 || end+1 == len(s) || !isLetter(s[end+1]) && s[end+1] != '/' && s[end+1] != '!' {
			return 0
		}
		l.kind, l.text = html.TextToken, decodeText(s[:end])
		return end
	case strings.HasPrefix(s, "<!--"):
		body, rest, _ := strings.Cut(s[4:], "--")
		if !strings.HasPrefix(rest, ">") || strings.HasPrefix(body, ">") || strings.HasPrefix(body, "->") {
			return 0
		}
		l.kind, l.text = html.CommentToken, s[:len(s)-len(rest)+1]
		return len(l.text)
	case strings.HasPrefix(s, "</"):
		name, rest := cutWord(s[2:])
		if name == "" || !strings.HasPrefix(rest, ">") {
			return 0
		}
		l.kind, l.name = html.EndTagToken, name
		return len(s) - len(rest) + 1
	}
	rest, ok := l.plainStartTag(s[1:])
	if ok && l.hasContent(inXML) {
		l.text, rest, ok = cutContent(rest, l.name)
	}
	if !ok {
		return 0
	}
	return len(s) - len(rest)
}

func (l *lexer) plainStartTag(s string) (rest string, ok bool) {
	for l.name, s = cutWord(s); l.name != "" && s != "" && len(l.attrs) < maxAttrs; {
		switch {
		case s[0] == '>':
			l.kind = html.StartTagToken
			return s[1:], true
		case strings.HasPrefix(s, "/>"):
			l.kind = html.SelfClosingTagToken
			return s[2:], true
		case isSpace(s[0]):
			s = s[1:]
			continue
		}
		var a attribute
		if a.key, s = cutWord(s); a.key == "" || s == "" {
			break
		}
		if s[0] == '=' {
			if a.value, s, ok = cutValue(s[1:]); !ok {
				break
			}
		}
		if slices.ContainsFunc(l.attrs, func(b attribute) bool { return a.key == b.key }) {
			break
		}
		l.attrs = append(l.attrs, a)
	}
	return "", false
}

// cutWord cuts the name of a tag or an attribute, in lower case, from the start of s.
func cutWord(s string) (word, rest string) {
	end := 0
	for end < len(s) && (isLetter(s[end]) || end > 0 && (s[end] == '-' || s[end] == '_' || s[end]-'0' <= ':'-'0')) {
		end++
	}
	if end < len(s) && s[end] != '=' && s[end] != '>' && s[end] != '/' && !isSpace(s[end]) {
		return "", s
	}
	return strings.ToLower(s[:end]), s[end:]
}

// cutValue cuts an attribute's value from the start of s, and decodes it.
func cutValue(s string) (value, rest string, ok bool) {
	if s != "" && (s[0] == '"' || s[0] == '\'') {
		value, rest, ok = strings.Cut(s[1:], s[:1])
	} else if end := strings.IndexAny(s, " \n\t\r\f>"); end > 0 {
		value, rest, ok = s[:end], s[end:], true
	}
	if !ok || strings.IndexByte(value, '\r') >= 0 || strings.IndexByte(value, 0) >= 0 {
		return "", "", false
	}
	if strings.IndexByte(value, '&') < 0 {
		return value, rest, true
	}
	// In an attribute, "&copy=1" is not decoded as it is in text. These references always are.
	usual := strings.Count(value, "&amp;") + strings.Count(value, "&quot;") + strings.Count(value, "&#")
	return html.UnescapeString(value), rest, usual == strings.Count(value, "&")
}

// cutContent cuts s at the end tag of an element whose content is not markup.
func cutContent(s, name string) (content, rest string, ok bool) {
	for size := 0; ; size++ {
		next := strings.IndexByte(s[size:], '<')
		if next < 0 || strings.HasPrefix(s[size+next:], "<!--") { // which changes where a script ends
			return "", "", false
		}
		size += next
		if tag := s[size+1:]; len(tag) > len(name) && tag[0] == '/' && strings.EqualFold(tag[1:len(name)+1], name) {
			rest, ok = strings.CutPrefix(tag[len(name)+1:], ">")
			return s[:size], rest, ok
		}
	}
}

func decodeText(text string) string {
	if strings.IndexByte(text, '\r') >= 0 {
		text = strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
	}
	return html.UnescapeString(text)
}

func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' || c == '\f' }
