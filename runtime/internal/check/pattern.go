package check

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const patternTimeout = 200 * time.Millisecond

// Pattern is a compiled JSON Schema pattern.
type Pattern interface {
	MatchString(text string) bool
	// Fault says why a text does not match, as the rest of a sentence about it. It is empty if the text does.
	Fault(text string) string
	String() string
}

// How each engine spells a character by its number.
const (
	goCodePoint         = `\x{%X}`
	javaScriptCodePoint = `\u{%X}`
)

// CompilePattern compiles a pattern of a spec or a policy, as ECMA-262 reads it. Most run in linear time. One with a
// look-around or a back-reference needs a backtracking engine, and refuses a value that takes it too long.
func CompilePattern(pattern string) (Pattern, error) {
	if compiled, err := regexp.Compile(respell(pattern, goCodePoint).engine.String()); err == nil {
		return linear{compiled, pattern}, nil
	}
	respelled := respell(pattern, javaScriptCodePoint).engine.String()
	compiled, err := regexp2.Compile(respelled, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, errors.New(strings.TrimSuffix(err.Error(), " in `"+respelled+"`"))
	}
	compiled.MatchTimeout = patternTimeout
	return backtracking{compiled, pattern}, nil
}

type linear struct {
	*regexp.Regexp
	written string
}

func (p linear) String() string { return p.written }

func (p linear) Fault(text string) string {
	if p.MatchString(text) {
		return ""
	}
	return "must match the pattern " + p.written
}

type backtracking struct {
	compiled *regexp2.Regexp
	written  string
}

func (p backtracking) String() string { return p.written }

func (p backtracking) MatchString(text string) bool {
	matched, err := p.compiled.MatchString(text)
	return matched && err == nil
}

func (p backtracking) Fault(text string) string {
	switch matched, err := p.compiled.MatchString(text); {
	case err != nil:
		return fmt.Sprintf("takes more than the limit of %s to match against the pattern %s: send less", patternTimeout, p)
	case !matched:
		return "must match the pattern " + p.written
	}
	return ""
}
