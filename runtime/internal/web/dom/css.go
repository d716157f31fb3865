package dom

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tdewolff/parse/v2/css"
)

// maxStatementTokens is how many tokens of one statement are kept. A longer one counts as too long to read.
const maxStatementTokens = 1 << 15

type cssToken struct {
	kind  css.TokenType
	depth int32 // How many brackets are around it. A bracket is outside of itself.
	text  string
}

type cssTokens []cssToken

// statements yields the runs of tokens between braces and semicolons, each with the mark that ends it. A run that
// ends in "{" is a selector or an at-rule. Comments are left out. The tokens are valid until the next run.
//
// It uses the library's lexer and not its parser, which cannot read nested rules or container queries.
// If isIgnored is given, it is asked after each "{". The block of which it says so may come out empty.
func statements(source string, isIgnored func() bool) iter.Seq2[cssTokens, css.TokenType] {
	return func(yield func(cssTokens, css.TokenType) bool) {
		input := newInput(source)
		lexer := css.NewLexer(input)
		tokens := make(cssTokens, 0, 16)
		depth := int32(0)
		for {
			start := input.Offset()
			kind, _ := lexer.Next()
			isEnd := kind == css.LeftBraceToken || kind == css.RightBraceToken || kind == css.SemicolonToken
			if kind == css.ErrorToken || isEnd && depth == 0 {
				if !yield(tokens.trimmed(), kind) || kind == css.ErrorToken {
					return
				}
				if kind == css.LeftBraceToken && isIgnored != nil && isIgnored() {
					input.Move(plainBlockLength(source[input.Offset():]))
					input.Skip()
				}
				tokens = tokens[:0]
				continue
			}
			if kind == css.RightParenthesisToken || kind == css.RightBracketToken {
				depth = max(depth-1, 0)
			}
			if !isComment(kind) && len(tokens) < maxStatementTokens {
				tokens = append(tokens, cssToken{kind, depth, source[start:input.Offset()]})
			}
			if kind == css.LeftParenthesisToken || kind == css.LeftBracketToken || kind == css.FunctionToken {
				depth++
			}
		}
	}
}

func isComment(kind css.TokenType) bool {
	return kind == css.CommentToken || kind == css.CDOToken || kind == css.CDCToken
}

// plainBlockLength returns the offset of a block's closing brace, or 0 if it takes the lexer to find that.
// Most rules are for elements that a page lacks, and need not be cut into tokens.
func plainBlockLength(block string) int {
	depth := 0
	for i := range len(block) {
		switch block[i] {
		case '(':
			depth++
		case ')':
			depth = max(depth-1, 0)
		case '}':
			if depth > 0 {
				return 0
			}
			return i
		case '{', '[', '"', '\'', '\\', '*':
			return 0
		}
	}
	return 0
}

func (tokens cssTokens) String() string {
	if len(tokens) == 1 {
		return tokens[0].text
	}
	var text strings.Builder
	for _, t := range tokens {
		text.WriteString(t.text)
	}
	return text.String()
}

// trimmed returns the tokens without the white space at their ends.
func (tokens cssTokens) trimmed() cssTokens {
	for len(tokens) > 0 && tokens[0].kind == css.WhitespaceToken {
		tokens = tokens[1:]
	}
	for len(tokens) > 0 && tokens[len(tokens)-1].kind == css.WhitespaceToken {
		tokens = tokens[:len(tokens)-1]
	}
	return tokens
}

// cut splits the tokens at the first one of a kind that is in no brackets of theirs.
func (tokens cssTokens) cut(kind css.TokenType) (before, after cssTokens) {
	i := slices.IndexFunc(tokens, func(t cssToken) bool { return t.kind == kind && t.depth == tokens[0].depth })
	if i < 0 {
		return tokens, nil
	}
	return tokens[:i].trimmed(), tokens[i+1:].trimmed()
}

// arguments splits tokens that start with an opening bracket into what it holds and what follows its partner.
func (tokens cssTokens) arguments() (inside, rest cssTokens) {
	end := 1
	for end < len(tokens) && tokens[end].depth > tokens[0].depth {
		end++
	}
	return tokens[1:end].trimmed(), tokens[min(end+1, len(tokens)):]
}

// list yields the items of a list with commas.
func (tokens cssTokens) list() iter.Seq[cssTokens] {
	return func(yield func(cssTokens) bool) {
		for rest := tokens; len(rest) > 0; {
			var item cssTokens
			item, rest = rest.cut(css.CommaToken)
			if !yield(item) {
				return
			}
		}
	}
}

// keyword returns a token's text in the one spelling that is compared: in lower case, with no escapes.
func (t cssToken) keyword() string { return strings.ToLower(unescape(t.text)) }

// unescape replaces the escapes of a CSS name, such as "\:" and "\32 ", by their characters.
func unescape(name string) string {
	if !strings.Contains(name, `\`) {
		return name
	}
	var plain strings.Builder
	for name != "" {
		before, rest, _ := strings.Cut(name, `\`)
		plain.WriteString(before)
		head := rest[:min(len(rest), 6)]
		digits := len(head) - len(strings.TrimLeft(head, "0123456789abcdefABCDEF"))
		if code, err := strconv.ParseInt(rest[:digits], 16, 32); err == nil {
			plain.WriteRune(rune(code))
			name = strings.TrimPrefix(rest[digits:], " ")
		} else {
			plain.WriteString(rest[:min(len(rest), 1)])
			name = rest[min(len(rest), 1):]
		}
	}
	return plain.String()
}
