package check

import (
	"regexp"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const patternTimeout = 200 * time.Millisecond

// Pattern is a compiled JSON Schema pattern.
type Pattern interface {
	MatchString(text string) bool
	String() string
}

// CompilePattern compiles a spec's pattern. Most run in linear time. One with a look-around or a
// back-reference needs a backtracking engine, and refuses a value that takes it too long.
func CompilePattern(pattern string) (Pattern, error) {
	if linear, err := regexp.Compile(pattern); err == nil {
		return linear, nil
	}
	compiled, err := regexp2.Compile(pattern, regexp2.ECMAScript)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = patternTimeout
	return backtracking{compiled}, nil
}

type backtracking struct{ *regexp2.Regexp }

func (p backtracking) MatchString(text string) bool {
	matched, err := p.Regexp.MatchString(text)
	return matched && err == nil
}
