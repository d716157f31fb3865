// Package jsontree is the one tree and decoder for JSON values. It keeps members' order and numbers' digits.
package jsontree

import (
	"bytes"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"
)

// Marshal is json.Marshal without its needless escapes, which a model would have to read.
func Marshal(value any) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	text, _ = Compact(text) // Marshal has checked it
	return text, nil
}

// Compact checks that text is one JSON value and removes its white space, without decoding it:
// numbers keep their digits. Text outside ASCII comes out unescaped. If text is valid, its memory
// is used for the result.
func Compact(text []byte) ([]byte, bool) {
	if line := bytes.TrimRight(text, "\r\n"); isCompact(line) {
		return line, true
	}
	value := jsontext.Value(text)
	err := value.Format(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return value, err == nil
}
