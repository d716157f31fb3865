package dialect

import (
	"regexp"
)

// unportable finds the regular expression syntax that engines disagree on. One pattern that the
// provider cannot compile fails the whole request.
var unportable = regexp.MustCompile(`\\[pPkczZhQ]|\\[ux]\{|\(\?<|\[\[:`)

func openAISchema(s schema) (_ schema, shortened bool) {
	if unportable.MatchString(s.Get("pattern").Text) {
		s = inDescription(s, "pattern")
	}
	return mapSubschemas(withItems(s), func(inner schema) schema {
		inner, _ = openAISchema(inner)
		return inner
	}), false
}
