package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// JSON Schema's patterns are ECMA-262's, with the u flag. Real ones are also written for Java, PCRE and Go. This file
// reads all of those, and spells a pattern twice: for the engines that enforce it, and for a JavaScript client.

// The members of ECMA-262's \s and \S, and what its dot matches. Both engines have other sets by those names.
const (
	spaces    = "\t-\r \u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000\ufeff"
	nonSpaces = "\x00-\x08\x0e-\x1f!-\u009f\u00a1-\u167f\u1681-\u1fff\u200b-\u2027\u202a-\u202e\u2030-\u205e" +
		"\u2060-\u2fff\u3001-\ufefe\uff00-\U0010ffff"
	notLineEnd   = "[^\n\r\u2028\u2029]"
	anyCharacter = "\x00-\U0010ffff"
)

// syntaxCharacters are those that may be escaped under the u flag.
const syntaxCharacters = `^$\.*+?()[]{}|/`

var (
	repeatCount  = regexp.MustCompile(`^\{[0-9]+(,[0-9]*)?\}`)
	groupOpening = regexp.MustCompile(`^\((\?([:=!]|<[=!]|<[A-Za-z_]\w*>))?`)
	dotAllFlag   = regexp.MustCompile(`\(\?[a-zA-Z]*s`)
	posixClass   = regexp.MustCompile(`^\[:\^?[a-z]+:\]`)
	codePoint    = regexp.MustCompile(`^\\(?:[ux]\{([[:xdigit:]]{1,6})\}|u([[:xdigit:]]{4})|x([[:xdigit:]]{2}))`)
	propertyName = regexp.MustCompile(`^\\[pP](?:\{(?:\w+=)?([^}]*)\}|([A-Z]))`)
)

// respeller reads a pattern once, from left to right.
type respeller struct {
	rest string
	// codePointFormat is how the engine spells a character by its number.
	codePointFormat    string
	engine, javaScript strings.Builder
	// foreign is set by syntax that JavaScript lacks, or that it might refuse.
	foreign bool
	dotAll  bool
	// groups holds the openings of the groups that are still open, and named those of all with names.
	groups, named []string
	// repeatable says whether a quantifier may come next.
	repeatable bool
}

func respell(pattern, codePointFormat string) *respeller {
	r := &respeller{rest: pattern, codePointFormat: codePointFormat, dotAll: dotAllFlag.MatchString(pattern)}
	for r.rest != "" {
		r.term()
	}
	return r
}

// PatternForJavaScript returns a pattern that means the same and that JavaScript compiles under its u flag. If there
// may be none, it reports false.
func PatternForJavaScript(pattern string) (string, bool) {
	r := respell(pattern, goCodePoint)
	return r.javaScript.String(), !r.foreign
}

// emit consumes n bytes, and writes their two spellings.
func (r *respeller) emit(n int, engine, javaScript string) {
	r.rest = r.rest[n:]
	r.engine.WriteString(engine)
	r.javaScript.WriteString(javaScript)
}

func (r *respeller) keep(n int) { r.emit(n, r.rest[:n], r.rest[:n]) }

func (r *respeller) keepForeign(n int) {
	r.foreign = true
	r.keep(n)
}

func (r *respeller) keepRune() {
	_, size := utf8.DecodeRuneInString(r.rest)
	r.keep(size)
}

func (r *respeller) term() {
	couldRepeat := r.repeatable
	r.repeatable = true
	switch c := r.rest[0]; {
	case c == '*' || c == '+' || c == '?' || c == '{' && repeatCount.MatchString(r.rest):
		r.keep(max(1, len(repeatCount.FindString(r.rest))))
		if strings.HasPrefix(r.rest, "?") {
			r.keep(1)
		}
		r.foreign = r.foreign || !couldRepeat
		r.repeatable = false
	case c == '\\':
		r.escape(false)
	case c == '[':
		r.class()
	case c == '(' || c == ')':
		r.group()
	case c == '^' || c == '$' || c == '|':
		r.keep(1)
		r.repeatable = false
	case c == '.' && !r.dotAll:
		r.emit(1, notLineEnd, ".")
	case c == '{' || c == '}' || c == ']':
		r.emit(1, `\`+r.rest[:1], `\`+r.rest[:1])
	default:
		r.keepRune()
	}
}

func (r *respeller) group() {
	if r.rest[0] == ')' {
		if last := len(r.groups) - 1; last >= 0 {
			r.repeatable = !strings.ContainsAny(r.groups[last], "=!") // a look-around cannot be repeated
			r.groups = r.groups[:last]
		}
		r.keep(1)
		return
	}
	opening := groupOpening.FindString(r.rest)
	if strings.HasSuffix(opening, ">") {
		r.foreign = r.foreign || slices.Contains(r.named, opening)
		r.named = append(r.named, opening)
	}
	r.groups = append(r.groups, opening)
	r.keep(len(opening))
	r.repeatable = false // so the question mark of (?i) or (?P< is foreign
}

func (r *respeller) class() {
	opening := "["
	if strings.HasPrefix(r.rest, "[^") {
		opening = "[^"
	}
	// In JavaScript, [] matches nothing and [^] anything. Elsewhere that bracket is a member, and another ends the class.
	if after, closed := strings.CutPrefix(r.rest, opening+"]"); closed {
		if next := strings.IndexAny(after, "[]"); next < 0 || after[next] == '[' {
			opposite := map[string]string{"[": "[^", "[^": "["}[opening]
			r.emit(len(opening)+1, opposite+anyCharacter+"]", opening+"]")
			return
		}
	}
	r.keep(len(opening))
	for first, afterSet := true, false; r.rest != ""; first = false {
		isSet := startsWithSet(r.rest)
		switch c := r.rest[0]; {
		case c == ']' && !first:
			r.keep(1)
			r.repeatable = true
			return
		case c == '\\':
			r.escape(true)
		case c == '[' && isSet:
			r.keepForeign(len(posixClass.FindString(r.rest)))
		case c == '[':
			r.emit(1, `\[`, "[")
		case c == ']', c == '-' && !first && !strings.HasPrefix(r.rest, "-]") && (afterSet || startsWithSet(r.rest[1:])):
			r.emit(1, `\`+r.rest[:1], `\`+r.rest[:1])
		case c == '-' && (afterSet || startsWithSet(r.rest[1:])):
			r.emit(1, `\-`, "-")
		default:
			r.keepRune()
		}
		afterSet = isSet
	}
}

// startsWithSet reports whether the rest of a class starts with a set such as \d, which cannot be an end of a range.
func startsWithSet(rest string) bool {
	return len(rest) > 1 && (rest[0] == '\\' && strings.IndexByte("dDsSwWpP", rest[1]) >= 0 ||
		rest[0] == '[' && posixClass.MatchString(rest))
}

func (r *respeller) escape(inClass bool) {
	c, size := utf8.DecodeRuneInString(r.rest[1:])
	written := r.rest[:1+size]
	switch {
	case size == 0:
		r.keepForeign(1)
	case c == 's' || c == 'S':
		members := map[rune]string{'s': spaces, 'S': nonSpaces}[c]
		if !inClass {
			members = "[" + members + "]"
		}
		r.emit(2, members, written)
	case c == 'b' && inClass:
		r.emit(2, "\b", written)
	case (c == 'b' || c == 'B') && !inClass:
		r.keep(2)
		r.repeatable = false
	case c == 'Q':
		quoted, _, closed := strings.Cut(r.rest, `\E`)
		if closed {
			quoted += `\E`
		}
		r.keepForeign(len(quoted))
	case (c == 'u' || c == 'x') && codePoint.MatchString(r.rest):
		r.codePoint()
	case (c == 'p' || c == 'P') && propertyName.MatchString(r.rest):
		r.property()
	case strings.ContainsRune(syntaxCharacters+"dDwWfnrtv", c), c == '-' && inClass:
		r.keep(2)
	case c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c)):
		r.keepForeign(2)
	default: // the backslash is needless
		r.emit(1+size, fmt.Sprintf(r.codePointFormat, c), string(c))
	}
}

// codePoint reads a character that is given by its number, or by those of a surrogate pair.
func (r *respeller) codePoint() {
	read := func(text string) (c rune, size int) {
		match := codePoint.FindStringSubmatch(text)
		if match == nil {
			return 0, 0
		}
		number, _ := strconv.ParseInt(cmp.Or(match[1:]...), 16, 32)
		return rune(number), len(match[0])
	}
	c, size := read(r.rest)
	low, more := read(r.rest[size:])
	if pair := utf16.DecodeRune(c, low); pair != unicode.ReplacementChar {
		c, size = pair, size+more
	}
	r.emit(size, fmt.Sprintf(r.codePointFormat, c), strings.ReplaceAll(r.rest[:size], `\x{`, `\u{`))
}

// property reads \p{…}. The engines know a category by its short name, and Go's knows a script without "Script=".
func (r *respeller) property() {
	match := propertyName.FindStringSubmatch(r.rest)
	name := match[1] + match[2]
	short := cmp.Or(unicode.CategoryAliases[name], name)
	switch {
	case unicode.Scripts[name] != nil:
		name = "Script=" + name
		if r.codePointFormat == javaScriptCodePoint {
			short = name
		}
	case unicode.Categories[short] == nil && name != "Any" && name != "ASCII":
		r.foreign = true
	}
	r.emit(len(match[0]), r.rest[:2]+"{"+short+"}", r.rest[:2]+"{"+name+"}")
}
