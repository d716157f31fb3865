package dsl

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/agext/levenshtein"
)

// Counted is a number with its noun, in the plural if need be.
func Counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// Listed joins the first few names with commas, and counts the rest.
func Listed(names []string, most int) string {
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}

// Suggest returns a sentence, led by a space, that offers the choice nearest to a mistaken name.
// If none is near it lists them, and if they are too many for that it is empty.
func Suggest(name string, choices []string) string {
	const maxListed, maxCompared = 12, 200
	nearest, best := "", 0.55
	name = strings.ToLower(name[:min(len(name), maxCompared)])
	for _, choice := range choices {
		if score := levenshtein.Match(name, strings.ToLower(choice), nil); score > best {
			nearest, best = choice, score
		}
	}
	switch {
	case nearest != "":
		return fmt.Sprintf(" Did you mean %q?", nearest)
	case len(choices) > 0 && len(choices) <= maxListed:
		return " Choose from: " + strings.Join(choices, ", ") + "."
	}
	return ""
}

// Indent puts two spaces before each line that is not empty.
func Indent(text string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		if line != "\n" {
			out.WriteString("  ")
		}
		out.WriteString(line)
	}
	return out.String()
}

// Printable spells out the characters with which text could drive a terminal or be read out of order.
// Line feeds and tabs stay.
func Printable(text string) string { return spellOut(text, unprintable) }

// Visible is Printable for text that is under review: it also spells out characters that show as nothing.
func Visible(text string) string {
	return spellOut(text, func(r rune) bool { return unprintable(r) || IsInvisible(r) })
}

var lineBreaks = strings.NewReplacer("\n", `\n`, "\t", `\t`)

// OneLine is Visible for text that must not start a line of its own, where it could pass for part of a report.
func OneLine(text string) string { return lineBreaks.Replace(Visible(text)) }

// IsInvisible reports whether a character beyond ASCII could hide text from a reviewer, or move it.
func IsInvisible(r rune) bool {
	return r > '~' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func unprintable(r rune) bool {
	const firstTag, lastTag = 0xE0000, 0xE007F
	if r <= unicode.MaxLatin1 {
		return r != '\n' && r != '\t' && unicode.IsControl(r)
	}
	return unicode.Is(unicode.Bidi_Control, r) || r >= firstTag && r <= lastTag
}

func spellOut(text string, hidden func(rune) bool) string {
	if !strings.ContainsFunc(text, hidden) {
		return strings.ToValidUTF8(text, "\uFFFD")
	}
	var out strings.Builder
	for _, r := range text {
		if hidden(r) {
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
