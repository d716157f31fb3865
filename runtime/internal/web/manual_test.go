package web_test

import (
	"context"
	"os"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
)

var _ = It("does what the manual's example shows", func() {
	manual, err := os.ReadFile("../../../docs/web-reader.md")
	Expect(err).NotTo(HaveOccurred())
	fenced := func(language string) string {
		_, rest, _ := strings.Cut(string(manual), "```"+language+"\n")
		block, _, _ := strings.Cut(rest, "\n```")
		return block
	}
	network := fixtures.NewNetwork()
	DeferCleanup(network.Close)
	network.Host("www.example.com").Route("GET /pricing", fixtures.HTML(fenced("html")))
	files := fstest.MapFS{"tools.hcl": {Data: []byte(fenced("hcl"))}}
	options := runtime.Options{Network: network, RootCAs: fixtures.RootCAs()}
	catalog, _, diags := runtime.Load("tools.hcl", dsl.Options{FS: files}, options)
	Expect(diags).To(BeEmpty())

	result := catalog.Call(context.Background(), "web-read_page", []byte(`{"url":"https://www.example.com/pricing"}`))
	Expect(result.Text).To(And(Not(BeEmpty()), Equal(fenced("markdown"))))
})
