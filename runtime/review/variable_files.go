package review

import (
	"bytes"
	"cmp"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/openapi"
)

// These read a document loosely, without parsing it. A match too many costs only a closer look by a reviewer.
var (
	// documentKey marks a spec, an overlay or a list of tools.
	documentKey = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:openapi|swagger|overlay)["']?\s*:\s*["']?v?\d|"inputSchema"`)
	})
	fileReference = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\$ref["']?\s*:\s*["']?([^#"'\s][^#"'\r\n,}]*)`)
	})
)

// changedFiles lists the specs and overlays that an attribute can name, and the files that those refer to, if
// they are new or have changed. It passes over the documents that were compared in full.
func changedFiles(choice dsl.VariableFile, old, next *dsl.Policy, compared []string) (changed []string) {
	paths := slices.DeleteFunc(choice.Candidates(), func(path string) bool {
		isData := slices.Contains([]string{".json", ".yaml", ".yml"}, strings.ToLower(filepath.Ext(path)))
		return !isData || slices.Contains(compared, path)
	})
	for _, document := range paths {
		read := func(path string) []byte { // a file that cannot be read allows nothing
			text, _ := next.Files.ReadTextUnder(dsl.Path(path), openapi.MaxSpecBytes, filepath.Dir(document), next.Dir)
			return text
		}
		if !documentKey().Match(read(document)) {
			continue
		}
		reached := map[string]bool{}
		for waiting := []string{document}; len(waiting) > 0; waiting = waiting[1:] {
			path := waiting[0]
			if reached[path] {
				continue
			}
			reached[path] = true
			text := read(path)
			if text != nil && !bytes.Equal(text, oldText(old, next, path)) {
				changed = append(changed, path)
			}
			waiting = append(waiting, referredTo(path, text)...)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(changed)))
}

// referredTo lists the other files that a document's references name.
func referredTo(document string, text []byte) (paths []string) {
	for _, match := range fileReference().FindAllSubmatch(text, -1) {
		written := strings.TrimSpace(string(match[1]))
		unescaped, _ := url.PathUnescape(written) // a fault leaves it empty
		paths = append(paths, filepath.Join(filepath.Dir(document), cmp.Or(unescaped, written)))
	}
	return paths
}

// oldText is what the old version holds in the place of one of the new version's files, or nil.
func oldText(old, next *dsl.Policy, path string) []byte {
	place, err := filepath.Rel(next.Dir, path)
	if err != nil {
		return nil
	}
	text, _ := old.Files.ReadText(dsl.Path(filepath.Join(old.Dir, place)), openapi.MaxSpecBytes)
	return text
}
