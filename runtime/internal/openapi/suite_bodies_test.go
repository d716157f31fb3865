package openapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/jsontree"
)

// SKRUN_JSON_SCHEMA_SUITE names a folder with the draft 2020-12 files of the JSON Schema Test Suite.
var _ = DescribeTable("the JSON Schema Test Suite, with each schema as a body",
	func(asProject func(schema string) files) {
		folder := os.Getenv("SKRUN_JSON_SCHEMA_SUITE")
		if folder == "" {
			Skip("SKRUN_JSON_SCHEMA_SUITE is not set")
		}
		paths, _ := filepath.Glob(filepath.Join(folder, "*.json"))
		Expect(paths).NotTo(BeEmpty())
		var refused, sent, changed []string
		total := 0
		for _, path := range paths {
			text, err := os.ReadFile(path)
			Expect(err).NotTo(HaveOccurred())
			for _, group := range jsontree.Read(text).Members {
				l := asProject(string(group.Get("schema").JSON())).start()
				for _, test := range group.Get("tests").Members {
					total++
					name := fmt.Sprintf("%s: %s: %s", filepath.Base(path), group.Get("description"), test.Get("description"))
					data, valid := test.Get("data"), !test.Get("valid").IsFalse()
					arguments := json.RawMessage(jsontree.Value{}.With("payload", data).JSON())
					result := l.Call(context.Background(), "api-run", arguments)
					requests := l.network.Traffic().Requests()
					switch {
					case result.Error != nil && valid:
						refused = append(refused, name+": "+result.Error.Detail)
					case result.Error != nil:
					case !jsontree.Read(requests[len(requests)-1].Body).Equal(data) && valid:
						refused = append(refused, name+": was changed")
					case !jsontree.Read(requests[len(requests)-1].Body).Equal(data):
						changed = append(changed, name)
					case !valid:
						sent = append(sent, name)
					}
				}
			}
		}
		GinkgoWriter.Printf("%d cases; %d invalid ones are mended, and %d sent as they are:\n", total, len(changed),
			len(sent))
		for _, name := range sent {
			GinkgoWriter.Println(name)
		}
		// That case depends on a meta-schema at a URL, which is never fetched.
		Expect(refused).To(ConsistOf(HavePrefix("vocabulary.json")))
	},
	Entry("in a file of its own", func(schema string) files {
		f := project(postJSON("{$ref: body.json}"), "dynamic_payload = false")
		f["body.json"] = schema
		return f
	}),
	Entry("pasted into the spec", func(schema string) files {
		return project(`{"openapi": "3.1.0", "paths": {"/b": {"post": {"operationId": "run", "requestBody":
			{"required": true, "content": {"application/json": {"schema": `+schema+`}}}}}}}`, "dynamic_payload = false")
	}),
)
