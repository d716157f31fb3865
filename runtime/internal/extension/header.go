package extension

import (
	"strings"
	"unicode"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// HeaderText is a caller's value as a header, a list joined with commas. It refuses whatever a server would read
// as another value: a control character, space at either end, or a comma within an item.
func HeaderText(value jsontree.Value) (text string, ok bool) {
	var texts []string
	for _, item := range value.Items() {
		splits := value.Kind == jsontree.List && strings.Contains(item.Text, ",")
		if splits || item.Text != strings.TrimSpace(item.Text) || strings.ContainsFunc(item.Text, unicode.IsControl) {
			return "", false
		}
		texts = append(texts, item.Text)
	}
	text = strings.Join(texts, ",")
	return text, text != ""
}
