package markdown

import (
	"regexp"
	"strings"
)

// A markupKind says what a piece of markup is.
type markupKind uint8

const (
	comment      markupKind = iota // an HTML comment, or a link definition that is used as one
	rawElement                     // a whole script or style element
	startTag                       // a start tag, which may close itself
	endTag                         // an end tag
	reference                      // a character given by its number, such as &#8203;
	paragraphEnd                   // a blank line
)

// A markup is a piece of a Markdown text that a renderer gives to the browser, and does not show as it is written.
type markup struct {
	kind       markupKind
	start, end int
	name       string // It is a tag's name, as it is written.
	inProse    bool   // Its paragraph starts with text, and not with a tag.
}

var (
	tagPattern       = regexp.MustCompile(`^<(/?)([A-Za-z][\w.-]*)(\s(?:[^<>"']|"[^"]*"|'[^']*')*|/)?>`)
	endTagPattern    = regexp.MustCompile(`</([A-Za-z][\w.-]*)\s*>`)
	referencePattern = regexp.MustCompile(`^&#(?:\d{1,7}|[xX][0-9a-fA-F]{1,6});`)
	labelComment     = regexp.MustCompile(`^\[[^\]]*\]: *(?:#|<>) +["'(]`)
	listItem         = regexp.MustCompile(`^(?:[-*+]|\d{1,9}[.)])\s`)
)

// A scanner finds the markup of a text that is not in code. It takes time linear in the text.
type scanner struct {
	text  string
	at    int
	yield func(markup)

	lastEndTags map[string]int // It holds the offset of the last end tag of each name, in lower case.
	afterBlank  bool
	inProse     bool
	// nests is set under a list item or a tag, where an indented line is not code.
	nests bool
}

// scanMarkup calls yield with each piece of markup, in order.
func scanMarkup(text string, yield func(markup)) {
	s := scanner{text: text, yield: yield, lastEndTags: map[string]int{}, afterBlank: true}
	for at := 0; ; {
		match := endTagPattern.FindStringSubmatchIndex(text[at:])
		if match == nil {
			break
		}
		s.lastEndTags[strings.ToLower(text[at+match[2]:at+match[3]])] = at + match[0]
		at += match[1]
	}
	for s.at < len(text) {
		s.readBlock()
	}
}

// found reports the markup from the scanner's place up to an offset, and moves there.
func (s *scanner) found(kind markupKind, end int, name string) {
	s.yield(markup{kind: kind, start: s.at, end: end, name: name, inProse: s.inProse})
	s.at = end
}

func firstLine(text string) string {
	if end := strings.IndexByte(text, '\n'); end >= 0 {
		return text[:end+1]
	}
	return text
}

// readBlock reads what starts at a line: a blank, code, or a run of text.
func (s *scanner) readBlock() {
	line := firstLine(s.text[s.at:])
	content := strings.TrimSpace(line)
	isIndented := strings.HasPrefix(line, "    ") || line[0] == '\t'
	switch {
	case content == "":
		s.found(paragraphEnd, s.at+len(line), "")
		s.afterBlank = true
		return
	case isIndented && s.afterBlank && !s.nests:
		s.at += len(line)
		return
	case opensListing(line):
		s.at += listingLength(s.text[s.at:])
	case labelComment.MatchString(content):
		s.found(comment, s.at+len(line), "")
	default:
		if s.afterBlank {
			s.inProse = content[0] != '<'
		}
		opensNest := content[0] == '<' && !strings.HasPrefix(content, "<!--") || listItem.MatchString(content)
		s.nests = opensNest || s.nests && (line[0] == ' ' || line[0] == '\t')
		s.readInline(s.blockEnd(s.at + len(line)))
	}
	s.afterBlank = false
}

func opensListing(line string) bool {
	marks, rest := cutFence(line)
	return marks != "" && !strings.Contains(rest, "`")
}

// listingLength returns the length of the fenced code block that starts a text.
func listingLength(text string) int {
	opening := firstLine(text)
	fence, _ := cutFence(opening)
	length := len(opening)
	for line := range strings.Lines(text[length:]) {
		length += len(line)
		if closesListing(line, fence) {
			break
		}
	}
	return length
}

func closesListing(line, fence string) bool {
	marks, rest := cutFence(line)
	return strings.HasPrefix(marks, fence) && strings.TrimSpace(rest) == ""
}

// blockEnd returns the offset of the first line, from an offset on, into which a code span cannot reach.
func (s *scanner) blockEnd(offset int) int {
	for line := range strings.Lines(s.text[offset:]) {
		content := strings.TrimSpace(line)
		if content == "" || strings.ContainsAny(content[:1], "#|") || strings.HasPrefix(content, "<!--") ||
			opensListing(line) || listItem.MatchString(content) || labelComment.MatchString(content) {
			break
		}
		offset += len(line)
	}
	return offset
}

// readInline reads a run of text that ends at an offset. A comment or a script may take it further.
func (s *scanner) readInline(end int) {
	start := s.at
	firstWord := end - len(strings.TrimLeft(s.text[start:end], " \t>-*+.)0123456789"))
	lastCommentEnd := start + strings.LastIndex(s.text[start:end], "-->")
	var lastRuns map[int]int
	for s.at < end {
		switch rest := s.text[s.at:end]; {
		case rest[0] == '\\':
			s.at += min(2, len(rest))
		case rest[0] == '`':
			if lastRuns == nil {
				lastRuns = lastBacktickRuns(s.text[:end], s.at)
			}
			s.skipCodeSpan(lastRuns)
		case rest[0] == '&' && referencePattern.MatchString(rest):
			s.found(reference, s.at+strings.IndexByte(rest, ';')+1, "")
		case strings.HasPrefix(rest, "<!--") && (s.at == firstWord || s.at < lastCommentEnd):
			s.readComment()
		case rest[0] == '<':
			s.readTag(rest)
		default:
			s.at++
		}
	}
	if s.text[s.at-1] != '\n' && s.at < len(s.text) && s.text[s.at] == '\n' {
		s.at++ // The line on which a long comment ends is not a blank one.
	}
}

// nextBacktickRun returns the place of the first run of backticks from an offset on. It is empty if there is none.
func nextBacktickRun(text string, offset int) (start, end int) {
	found := strings.IndexByte(text[offset:], '`')
	if found < 0 {
		return len(text), len(text)
	}
	start = offset + found
	return start, len(text) - len(strings.TrimLeft(text[start:], "`"))
}

// lastBacktickRuns returns the offset of the last run of backticks of each length.
func lastBacktickRuns(text string, offset int) map[int]int {
	last := map[int]int{}
	for start, end := nextBacktickRun(text, offset); start < end; start, end = nextBacktickRun(text, end) {
		last[end-start] = start
	}
	return last
}

// skipCodeSpan moves past a run of backticks, and past the span if a run of the same length closes it.
func (s *scanner) skipCodeSpan(lastRuns map[int]int) {
	start, end := nextBacktickRun(s.text, s.at)
	length := end - start
	for isOpen := lastRuns[length] > start; isOpen; isOpen = end-start != length {
		start, end = nextBacktickRun(s.text, end)
	}
	s.at = end
}

func (s *scanner) readComment() {
	_, after, _ := strings.Cut(s.text[s.at+len("<!"):], "-->")
	s.found(comment, len(s.text)-len(after), "")
}

// readTag reads the tag that starts a text, if one does. A bare name in angle brackets that nothing closes,
// as in "List<Object>" or "git show <object>", is text.
func (s *scanner) readTag(text string) {
	match := tagPattern.FindStringSubmatch(text)
	if match == nil {
		s.at++
		return
	}
	end, name, attributes := s.at+len(match[0]), match[2], match[3]
	lowerName := strings.ToLower(name)
	isClosed := s.lastEndTags[lowerName] >= end
	switch {
	case match[1] == "/":
		s.found(endTag, end, name)
	case isClosed && (lowerName == "script" || lowerName == "style") && !strings.HasSuffix(attributes, "/"):
		s.found(rawElement, s.elementEnd(lowerName, end), name)
	case isClosed || attributes != "":
		s.found(startTag, end, name)
	default:
		s.at = end
	}
}

// elementEnd returns the offset after the first end tag of a name, which must come after the given offset.
func (s *scanner) elementEnd(name string, offset int) int {
	for {
		match := endTagPattern.FindStringSubmatchIndex(s.text[offset:])
		isOwn := strings.EqualFold(s.text[offset+match[2]:offset+match[3]], name)
		offset += match[1]
		if isOwn {
			return offset
		}
	}
}
