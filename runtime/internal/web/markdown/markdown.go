// Package markdown knows enough of Markdown's structure to find a place in a text and to cut it well.
// Plain text is read as Markdown that has few marks.
package markdown

import (
	"iter"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// A Line is one line of a text, without its line break.
type Line struct {
	Text  string
	Start int // It is the line's offset in bytes.
	// Listing is the offset of the fenced code block that the line is in, its fences included, or -1.
	Listing int
}

// Lines yields the lines of a text.
func Lines(text string) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		start, listing, fence := 0, -1, ""
		for line := range strings.Lines(text) {
			closes := fence != "" && closesListing(line, fence)
			if fence == "" && opensListing(line) {
				listing = start
				fence, _ = cutFence(line)
			}
			if !yield(Line{strings.TrimRight(line, "\r\n"), start, listing}) {
				return
			}
			if closes {
				listing, fence = -1, ""
			}
			start += len(line)
		}
	}
}

// cutFence returns the three or more backticks or tildes that start a line, after any indent, bullet or number.
func cutFence(line string) (fence, rest string) {
	line = strings.TrimLeft(line, " \t>-*.0123456789")
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", line
	}
	rest = strings.TrimLeft(line, line[:1])
	return line[:len(line)-len(rest)], rest
}

// Heading returns the level and the text of a heading. The level of any other line is 0.
func (l Line) Heading() (level int, text string) {
	rest := strings.TrimLeft(l.Text, "#")
	level = len(l.Text) - len(rest)
	if l.Listing >= 0 || level == 0 || level > 6 || !strings.HasPrefix(rest, " ") {
		return 0, ""
	}
	return level, strings.TrimSpace(rest)
}

const linkPattern = `!?\[((?:\\.|[^\[\]\\]|\[[^\[\]]*\])*)\]\(((?:[^()]|\([^()]*\))*)\)`

var (
	link = regexp.MustCompile(linkPattern)
	// unbreakable matches a link, an address, a piece of code, or a number with spaces or a currency sign in it.
	unbreakable = regexp.MustCompile(linkPattern + "|https?://[!-~]+|`[^`\n]+`|" +
		`(?:\p{Sc} ?)?\d+(?:[.,:\p{Zs}]\d+)*(?: ?[%\p{Sc}])?`)
	// notShown matches what looks like a link, and is none to a visitor.
	notShown = regexp.MustCompile("(?s:<!--.*?(?:-->|$))|`[^`\\n]+`")
	// otherLink matches an address in angle brackets, and the definition of a link's label.
	otherLink  = regexp.MustCompile(`<(https?://[^\s<>]+)>|^ {0,3}\[[^\]^]+\]: +(\S+)`)
	explicitID = regexp.MustCompile(`\{ ?#([^\s{}]+) ?\}|<\w+ [^<>]*?\b(?:id|name)="([^"]+)"`)
)

// Unmarked returns what a line reads as: the text of its links, with no emphasis, code marks or escapes.
func Unmarked(line string) string {
	if strings.Contains(line, "](") {
		line = link.ReplaceAllString(line, "$1")
	}
	return strings.Map(func(r rune) rune {
		if r == '*' || r == '`' || r == '\\' || r == '~' {
			return -1
		}
		return r
	}, line)
}

// Links returns the absolute http and https addresses of a text's links, but not of its images.
func Links(text string, base *url.URL) (addresses []string) {
	const maxBytes = 16 << 20
	size := 0
	add := func(target string) {
		target, _, _ = strings.Cut(strings.TrimSpace(target), " ") // A title may follow.
		target = strings.Trim(target, "<>")
		if target == "" || target[0] == '#' || size > maxBytes {
			return
		}
		if u, err := base.Parse(target); err == nil && (u.Scheme == "http" || u.Scheme == "https") {
			address := u.String()
			addresses, size = append(addresses, address), size+len(address)
		}
	}
	var prose strings.Builder
	for line := range Lines(text) {
		if line.Listing < 0 {
			prose.WriteString(line.Text + "\n")
		}
	}
	for line := range strings.Lines(notShown.ReplaceAllString(prose.String(), "")) {
		for _, parts := range link.FindAllStringSubmatch(line, -1) {
			if parts[0][0] != '!' {
				add(parts[2])
			}
		}
		for _, parts := range otherLink.FindAllStringSubmatch(line, -1) {
			add(parts[1] + parts[2])
		}
	}
	return addresses
}

// Title returns the title in a text's front matter, or else its first top heading, or "".
func Title(text string) string {
	const maxBytes = 1000
	inFrontMatter := false
	for line := range Lines(text) {
		level, title := line.Heading()
		value, isTitle := strings.CutPrefix(line.Text, "title:")
		switch {
		case line.Text == "---":
			inFrontMatter = line.Start == 0
		case len(line.Text) > maxBytes:
		case inFrontMatter && isTitle:
			return strings.Trim(value, ` "'`)
		case !inFrontMatter && level == 1:
			return Unmarked(title)
		}
	}
	return ""
}

// Anchor returns the offset of the line that a URL's fragment names: a heading, by the name that documentation
// sites make of its words, or a line that gives itself an id.
func Anchor(text, name string) (offset int, found bool) {
	wanted, seen := slug(name), map[string]int{}
	for line := range Lines(text) {
		if line.Listing < 0 && strings.Contains(line.Text, name) {
			for _, ids := range explicitID.FindAllStringSubmatch(line.Text, -1) {
				if ids[1] == name || ids[2] == name {
					return line.Start, true
				}
			}
		}
		if level, heading := line.Heading(); level > 0 && wanted != "" {
			own := slug(Unmarked(heading))
			if own == wanted || seen[own] > 0 && own+strconv.Itoa(seen[own]) == wanted { // The second has "-1".
				return line.Start, true
			}
			seen[own]++
		}
	}
	return 0, false
}

// slug keeps only the letters and digits of a name, since sites differ in what they make of the rest.
func slug(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
