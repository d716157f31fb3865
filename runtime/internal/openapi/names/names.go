// Package names makes names that model providers accept.
package names

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"
)

// Clean replaces each character outside [A-Za-z0-9_-] and also with an underscore.
func Clean(name, also string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || strings.ContainsRune(also, r) {
			return r
		}
		return '_'
	}, name)
}

// Hashed ends a clean name in a hash of what it stands for, and cuts it to at most limit characters.
func Hashed(name, identity string, limit int) string {
	sum := sha256.Sum256([]byte(identity))
	suffix := "_" + hex.EncodeToString(sum[:4])
	return name[:min(len(name), max(limit-len(suffix), 0))] + suffix
}

// Fit returns a clean name if it is short enough, and else its hashed form.
func Fit(name, identity string, limit int) string {
	if len(name) <= limit && name != "" {
		return name
	}
	return Hashed(name, identity, limit)
}

// FromRoute names an operation that has no id: GET /a/{id} is get_a_id.
func FromRoute(method, path string) string {
	words := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '{' || r == '}' })
	return Clean(strings.Join(append([]string{strings.ToLower(method)}, words...), "_"), "")
}
