// Package wire spells values as OpenAPI's styles and media types prescribe. The same value always gives the same bytes.
package wire

import "strings"

// Escaper makes text safe for one place in a request.
type Escaper func(string) string

// The escapers. Each leaves letters, digits and "-._~" as they are.
var (
	// Escape percent-encodes everything else.
	Escape = escaper("", false)
	// EscapeLiteral is for a path or query that a spec wrote, where only what a URL cannot hold is encoded.
	EscapeLiteral = escaper("!$&'()*+,/:;=?@", true)

	// With allowReserved, what would end the value or start another is still encoded.
	escapeReservedQuery = escaper("!$'()*,/:;?@", true)
	escapeReservedPath  = escaper("!$&'()*+,:;=@", true)
	escapeSegments      = escaper("!$&'()*+,/:;=@", false)
	escapeCookie        = escaper("!#$&'()*+/:<=>?@[]^`{|}", true)
)

func verbatim(text string) string { return text }

// escaper returns an Escaper that also keeps the given characters and, if asked, escapes that are already there.
func escaper(kept string, keepEscapes bool) Escaper {
	const hex = "0123456789ABCDEF"
	var safe [256]bool
	for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-._~" + kept {
		safe[c] = true
	}
	return func(text string) string {
		var out []byte
		start := 0
		for i := range len(text) {
			c := text[i]
			if safe[c] || keepEscapes && c == '%' && i+2 < len(text) && strings.Trim(text[i+1:i+3], hex+"abcdef") == "" {
				continue
			}
			out = append(append(out, text[start:i]...), '%', hex[c>>4], hex[c&15])
			start = i + 1
		}
		if out == nil {
			return text
		}
		return string(append(out, text[start:]...))
	}
}
