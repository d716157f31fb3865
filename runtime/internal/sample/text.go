package sample

import (
	"cmp"
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode/utf8"

	"github.com/getkin/kin-openapi/openapi3"
)

var byFormat = map[string]string{
	"date-time": "2030-01-02T03:04:05Z", "date": "2030-01-02", "time": "03:04:05Z", "duration": "PT1S",
	"email": "user@example.test", "hostname": "example.test", "ipv4": "192.0.2.1", "ipv6": "2001:db8::1",
	"uri": "https://example.test/", "url": "https://example.test/", "uuid": "00000000-0000-4000-8000-000000000000",
	"byte": "c2FtcGxl", "binary": "c2FtcGxl", "base64": "c2FtcGxl",
}

// lookAround finds the simple look-arounds, which Go's syntax lacks. Text made without them usually satisfies them.
var lookAround = regexp.MustCompile(`\(\?<?[=!](?:\\.|[^()\\]|\((?:\\.|[^()\\])*\))*\)`)

var unicodeEscape = regexp.MustCompile(`\\u([0-9a-fA-F]{4})`)

func text(s *openapi3.Schema, variant int) string {
	least := int(min(s.MinLength, budget))
	if made, ok := matching(s.Pattern, max(least, 1), variant); ok {
		return made
	}
	if made, ok := byFormat[cmp.Or(s.ContentEncoding, s.Format)]; ok {
		return made
	}
	made := "sample"
	if variant > 0 {
		made = string(rune('a'+variant%26)) + made
	}
	made += strings.Repeat("x", max(0, least-len(made)))
	if s.MaxLength != nil && uint64(len(made)) > *s.MaxLength {
		return made[:*s.MaxLength]
	}
	return made
}

// matching returns text that matches a pattern, of at least the given length if repeats can make it so.
func matching(pattern string, length, variant int) (string, bool) {
	portable := unicodeEscape.ReplaceAllString(lookAround.ReplaceAllString(pattern, ""), `\x{$1}`)
	parsed, err := syntax.Parse(portable, syntax.Perl)
	if pattern == "" || err != nil {
		return "", false
	}
	shortest := speller{variant: variant}
	shortest.spell(parsed)
	padded := speller{variant: variant, extra: length - utf8.RuneCountInString(shortest.String())}
	padded.spell(parsed)
	return padded.String(), true
}

type speller struct {
	strings.Builder
	variant int
	extra   int // characters still to be added by optional repeats
}

func (s *speller) spell(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpLiteral:
		s.WriteString(string(re.Rune))
	case syntax.OpCharClass:
		s.WriteRune(s.pick(re.Rune))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		s.WriteByte('a')
	case syntax.OpCapture, syntax.OpConcat:
		for _, sub := range re.Sub {
			s.spell(sub)
		}
	case syntax.OpAlternate:
		s.spell(re.Sub[s.variant%len(re.Sub)])
	case syntax.OpQuest:
		s.repeat(re.Sub[0], 0, 1)
	case syntax.OpStar:
		s.repeat(re.Sub[0], 0, -1)
	case syntax.OpPlus:
		s.repeat(re.Sub[0], 1, -1)
	case syntax.OpRepeat:
		s.repeat(re.Sub[0], re.Min, re.Max)
	}
}

func (s *speller) repeat(re *syntax.Regexp, least, most int) {
	for range least {
		s.spell(re)
	}
	for count := least; s.extra > 0 && count != most; count++ {
		before, extra := s.Len(), s.extra
		s.extra--
		s.spell(re)
		s.extra = extra - max(1, s.Len()-before)
	}
}

// pick prefers a character that is at home anywhere in a request.
func (s *speller) pick(ranges []rune) rune {
	preferred := "a1A"[s.variant%3:] + "abcdefghijklmnopqrstuvwxyz1234567890ABCDEFGHIJKLMNOPQRSTUVWXYZ_-"
	for _, r := range preferred {
		for i := 0; i < len(ranges); i += 2 {
			if ranges[i] <= r && r <= ranges[i+1] {
				return r
			}
		}
	}
	if len(ranges) == 0 {
		return 'a'
	}
	return ranges[len(ranges)-2]
}
