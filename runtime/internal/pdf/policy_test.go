package pdf_test

import (
	"context"
	"fmt"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

const specText = `{"openapi": "3.1.0", "paths": {
  "/": {"get": {"operationId": "get"}, "post": {"operationId": "post"}}}}`

const policyText = `
web_reader "web" {
  allowed_hosts = [%[1]q]
  robots        = false
  %[2]s
}
openapi "api" {
  spec       = "api.json"
  server_url = %[1]q
  %[2]s
}`

const sharedSettings = `
  timeout   = "5m"
  max_bytes = 5000
  auth "bearer" { token = secret_env("TOKEN") }
`

var _ = Describe("pdf = true", func() {
	var (
		server  *fixtures.Server
		catalog *runtime.Catalog
	)
	manual := draft{title: "The manual", pages: []string{
		at(72, 72, "Plug the lamp in."), scan, at(72, 72, "The warranty lasts two years."),
	}}
	const manualText = "## Page 1\n\nPlug the lamp in.\n\n## Page 2\n\n## Page 3\n\nThe warranty lasts two years."

	serve := func(settings, contentType string, body []byte) {
		GinkgoHelper()
		answer := fixtures.Response{Headers: map[string]string{"Content-Type": contentType}, Body: string(body)}
		server = fixtures.NewServer().Fallback(answer)
		DeferCleanup(server.Close)
		loaded, policy, diags := runtime.Load("tools.hcl", dsl.Options{FS: fstest.MapFS{
			"tools.hcl": {Data: fmt.Appendf(nil, policyText, server.URL(""), settings+sharedSettings)},
			"api.json":  {Data: []byte(specText)},
		}}, runtime.Options{Secrets: func(dsl.Secret) (string, error) { return "made-up-token", nil }})
		Expect(policy.Err(diags)).To(Succeed())
		DeferCleanup(loaded.Close)
		catalog = loaded
	}
	readPage := func(more string) tool.Result {
		return catalog.Call(context.Background(), "web-read_page", fmt.Appendf(nil, `{"url":%q%s}`, server.URL("/"), more))
	}
	call := func(name string) tool.Result { return catalog.Call(context.Background(), name, nil) }

	DescribeTable("gives a reader and an import the text",
		func(contentType string) {
			serve("pdf = true", contentType, manual.bytes())
			Expect(readPage("")).To(And(HaveField("Title", "The manual"), HaveField("Text", manualText),
				HaveField("ContentType", "application/pdf"), HaveField("Note", ContainSubstring("scans"))))
			Expect(call("api-get")).To(And(HaveField("Body", MatchJSON(fmt.Sprintf("%q", "# The manual\n\n"+manualText))),
				HaveField("Encoding", ""), HaveField("Note", ContainSubstring("scans"))))
		},
		Entry(nil, "application/pdf"), Entry(nil, "application/octet-stream"), Entry(nil, "text/html"),
	)

	It("is off by default", func() {
		serve("", "application/pdf", manual.bytes())
		Expect(readPage("").Code()).To(Equal(tool.UnsupportedType))
		Expect(call("api-get").Encoding).To(Equal("base64"))
	})

	It("leaves other bytes as they were", func() {
		serve("pdf = true", "application/octet-stream", []byte("\x00\x01"))
		Expect(readPage("").Code()).To(Equal(tool.UnsupportedType))
		Expect(call("api-get").Encoding).To(Equal("base64"))
	})

	It("pages through the text, and cuts an import's", func() {
		serve("pdf = true\nmax_chars = 45", "application/pdf", manual.bytes())
		first := readPage("")
		rest := readPage(fmt.Sprintf(`,"offset":%d`, first.NextOffset))
		Expect(first.Truncated).To(BeTrue())
		Expect(first.Text + rest.Text).To(Equal(manualText))
		Expect(call("api-get")).To(And(HaveField("Truncated", true), HaveField("Body", ContainSubstring("Plug"))))
	})

	It("finds a passage, with its page", func() {
		serve("pdf = true", "application/pdf", manual.bytes())
		found := readPage(`,"find":"warranty"`)
		Expect(found.Text).To(And(ContainSubstring("Page 3"), ContainSubstring("two years"), Not(ContainSubstring("Plug"))))
		Expect(found.Note).To(ContainSubstring("scans"))
	})

	It("refuses a file that max_bytes has cut, but does not fail a write for it", func() {
		serve("pdf = true", "application/pdf", append(manual.bytes(), strings.Repeat(" ", 5000)...))
		tooLarge := ContainSubstring("TOO_LARGE: the PDF is larger than max_bytes (5000)")
		Expect(readPage("").Error).To(MatchError(tooLarge))
		Expect(call("api-get").Error).To(MatchError(tooLarge))
		Expect(call("api-post")).To(And(HaveField("Error", BeNil()), HaveField("Note", tooLarge)))
	})

	It("redacts a secret that only shows once the file is unpacked", func() {
		serve("pdf = true", "application/pdf", draft{
			title: `made-up-\164oken`, pages: []string{at(72, 72, "Your key is made-up-token.")},
		}.bytes())
		for _, result := range []tool.Result{readPage(""), call("api-get")} {
			Expect(result.String()).To(And(ContainSubstring("key is [redacted]"), Not(ContainSubstring("made-up"))))
		}
	})
})
