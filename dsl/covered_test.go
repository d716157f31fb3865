package dsl_test

import (
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
)

var _ = DescribeTable("the environments that a review covers",
	func(path string, morePaths []string, want ...string) {
		files := fstest.MapFS{
			"policy/a.hcl": {Data: []byte(`variable "host" { default = "a.example" }`)},
			"policy/b.hcl": {Data: []byte(`environment "prod" { variables = { host = "b.example" } }`)},
		}
		Expect(dsl.Covered(path, dsl.Options{FS: files, MorePaths: morePaths})).To(Equal(want))
	},
	Entry("are only the defaults if none is declared", "policy/a.hcl", nil, ""),
	Entry("are found in any file of a folder", "policy", nil, "", "prod"),
	Entry("are found under a further path", "policy/a.hcl", []string{"policy/b.hcl"}, "", "prod"),
)
