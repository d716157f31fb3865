package tree

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"go.yaml.in/yaml/v3"
)

// Noncharacters stand in, while the parser runs, for text that it would stumble on.
const (
	forTab      = "\ufdd0"
	forQuestion = "\ufdd1"
	forSlash    = "\ufdd2"
)

var (
	restoreQuoted = strings.NewReplacer(forTab, "\t", forQuestion, "?", forSlash, "/")
	restoreOthers = strings.NewReplacer(forTab, "\t", forQuestion, "?", forSlash, `\/`)
)

// parseRespelled reads what YAML 1.2 allows and the parser, which descends from 1.1, refuses.
func parseRespelled(data []byte, document *yaml.Node) bool {
	text := strings.Map(printable, string(data))
	for _, rewrite := range [][2]string{
		{`(?m)^(%YAML 1\.2| *\t[ \t]*|\t[ \t]*#.*)\r?$`, ""},     // the directive, and tabs on a line with no content
		{`([:-] +[|>][-+]? *\r?\n[ \r\n]* )\t`, "${1}" + forTab}, // a tab that starts a block scalar
		{`([^\s\[{,\\])\?`, "${1}" + forQuestion},                // as in {url: /a?b}
	} {
		text = regexp.MustCompile(rewrite[0]).ReplaceAllString(text, rewrite[1])
	}
	text = regexp.MustCompile(`(?i)\\[\\/]|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}`).ReplaceAllStringFunc(text, respellEscape)
	if yaml.Unmarshal([]byte(text), document) != nil {
		return false
	}
	restore(document)
	return true
}

// printable makes a space of a character that the parser bans or takes for a line break.
func printable(r rune) rune {
	if unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r' || strings.ContainsRune("\u2028\u2029\ufffe\uffff"+forTab+forQuestion+forSlash, r) {
		return ' '
	}
	return r
}

// respellEscape takes the escapes that YAML 1.2 has from JSON: a slash, and a surrogate pair.
func respellEscape(escape string) string {
	switch escape {
	case `\\`:
		return escape
	case `\/`:
		return forSlash
	}
	high, _ := strconv.ParseUint(escape[2:6], 16, 16)
	low, _ := strconv.ParseUint(escape[8:], 16, 16)
	return string(utf16.DecodeRune(rune(high), rune(low)))
}

func restore(n *yaml.Node) {
	if n.Style&yaml.DoubleQuotedStyle != 0 {
		n.Value = restoreQuoted.Replace(n.Value)
	} else {
		n.Value = restoreOthers.Replace(n.Value)
	}
	for _, child := range n.Content {
		restore(child)
	}
}
