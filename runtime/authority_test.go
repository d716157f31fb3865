package runtime

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skrun/skrun/dsl"
)

// BenchmarkDigest measures what the first call of a process pays for its audit line.
func BenchmarkDigest(b *testing.B) {
	const operation = `"/repos/{id}/a%d": {"post": {"description": "%s",
		"parameters": [{"name": "id", "in": "path", "schema": {"type": "string"}}],
		"requestBody": {"content": {"application/json": {"schema": {"properties": {
		"state": {"enum": ["open", "closed"]}, "title": {"description": "%[2]s"}}}}}}}}`
	for _, tools := range []int{1_200, 12_000} {
		b.Run(fmt.Sprint(tools, " tools"), func(b *testing.B) {
			paths := make([]string, tools)
			for i := range paths {
				paths[i] = fmt.Sprintf(operation, i, strings.Repeat("Some words. ", 40))
			}
			catalog, _, diags := Load("tools.hcl", dsl.Options{FS: fstest.MapFS{
				"tools.hcl": {Data: []byte("openapi \"api\" {\nspec = \"api.json\"\nserver_url = \"https://api.example.com\"\n}")},
				"api.json":  {Data: []byte(`{"openapi": "3.1.0", "paths": {` + strings.Join(paths, ",") + "}}")},
			}}, Options{})
			if diags.HasErrors() {
				b.Fatal(diags)
			}
			b.ReportAllocs()
			for b.Loop() {
				catalog.computeDigest()
			}
		})
	}
}
