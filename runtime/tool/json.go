package tool

import (
	"github.com/go-json-experiment/json/jsontext"
)

// AppendString appends text as a JSON string. Non-ASCII text is not escaped, and invalid UTF-8 becomes U+FFFD.
func AppendString[Text ~string | ~[]byte](out []byte, text Text) []byte {
	out, _ = jsontext.AppendQuote(out, text) // the only error reports the replacement
	return out
}
