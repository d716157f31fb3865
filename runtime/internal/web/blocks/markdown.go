package blocks

import (
	"bytes"
	"strings"
)

var (
	textEscaper    = strings.NewReplacer("](", `]\(`, "~~", `\~\~`, "```", "\\`\\`\\`")
	linkEscaper    = strings.NewReplacer("[", `\[`, "]", `\]`)
	formulaEscaper = strings.NewReplacer("](", "] (", "~~", "~ ~", "``", "` `") // TeX ignores these spaces.
)

// escape rewrites the text from start on, so that it cannot pass for a link, a heading, a
// struck price or the edge of a cell. It escapes no more than that: a model reads the result,
// and would copy the backslashes of snake\_case.
func (w *writer) escape(start int, marks mark) {
	isCode := marks&monospace != 0
	written := w.out[start:]
	opensBlock := len(written) > 1 && (start == 0 || w.out[start-1] == '\n') &&
		(written[0] == '>' || written[0] == '#' && (written[1] == ' ' || written[1] == '#'))
	closesLink := start > 0 && w.out[start-1] == ']' && bytes.HasPrefix(written, []byte("("))
	if !isCode && !opensBlock && !closesLink && !bytes.ContainsAny(written, "[]~`|") {
		return
	}
	text := string(written)
	switch {
	case marks&formula != 0:
		text = formulaEscaper.Replace(text)
	case isCode:
		ticks := strings.Repeat("`", longestBackticks(text)+1)
		if len(ticks) > 1 {
			text = " " + text + " "
		}
		text = ticks + text + ticks
		// Two code spans that touch would make a double backtick, so they become one.
		if start > 1 && start == w.codeEnd {
			if len(ticks) == 1 && w.out[start-2] != '`' {
				start, text = start-1, text[1:]
			} else {
				text = " " + text
			}
		}
	case w.inLink:
		text = textEscaper.Replace(linkEscaper.Replace(text))
	case opensBlock || closesLink:
		text = `\` + textEscaper.Replace(text)
	default:
		text = textEscaper.Replace(text)
	}
	if w.inCell {
		text = strings.ReplaceAll(text, "|", `\|`)
	}
	w.out = append(w.out[:start], text...)
	if isCode {
		w.codeEnd = len(w.out)
	}
}
