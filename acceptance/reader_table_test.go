package acceptance_test

import (
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
)

var _ = It("the reader's table: A gets six requests, and B nothing", func() {
	lab := harness.Start(newProject(map[string]string{"tools.hcl": `
		web_reader "web" {
		  allowed_hosts = ["127.0.0.1:9511"]
		  timeout       = "3s"
		  max_bytes     = 200000
		  max_redirects = 3
		  robots        = false
		}`}).path("tools.hcl"))
	read := func(url string) harness.Result { return lab.Call("web-read_page", harness.Args{"url": url}) }
	a := lab.Host("127.0.0.1:9511").
		Page("GET /good", "<title>Bảng giá</title><script>hidden()</script><p>Pro: $20</p>").
		Route("GET /slow", fixtures.Response{Delay: 6 * time.Second, Body: "<p>Late</p>"}).
		Redirect("GET /out", "http://127.0.0.1:9512/secret").
		Route("GET /report.pdf",
			fixtures.Response{Headers: map[string]string{"Content-Type": "application/pdf"}, Body: "%PDF-1.7"}).
		Page("GET /large", strings.Repeat("<p>Twenty bytes.</p>", 100_000))
	b := lab.Host("127.0.0.1:9512").Forbid()

	Expect(read("http://127.0.0.1:9511/good")).
		To(And(harness.HaveSucceeded(), HaveField("Title", "Bảng giá"), HaveField("Text", "Pro: $20")))
	Expect(read("http://127.0.0.1:9511/missing")).To(And(harness.FailWith("HTTP_STATUS"), HaveField("Status", 404)))
	start := time.Now()
	Expect(read("http://127.0.0.1:9511/slow")).To(harness.FailWith("TIMEOUT")) // so before the page's 6 s
	Expect(time.Since(start)).To(BeNumerically(">=", 3*time.Second))
	Expect(read("http://127.0.0.1:9511/out")).To(harness.FailWith("REDIRECT_NOT_ALLOWED"))
	Expect(read("http://127.0.0.1:9511/report.pdf")).To(harness.FailWith("UNSUPPORTED_TYPE"))
	Expect(read("http://127.0.0.1:9511/large")).To(And(harness.HaveSucceeded(), HaveField("Truncated", true)))

	allowed := lab.Traffic()
	for _, url := range []string{"http://127.0.0.1:9512/secret", "https://outside.example.test/", "file:///notes.txt",
		"http://localhost:9511/good"} {
		Expect(read(url)).To(harness.FailWith("DOMAIN_NOT_ALLOWED"))
	}
	Expect(lab.Traffic()).To(HaveLen(len(allowed)))
	Expect(a.Traffic().Requests()).To(HaveLen(6))
	Expect(b).To(harness.BeUntouched())
	Expect(lab.Ungated("http://127.0.0.1:9511/out").To(b.Addr())).To(harness.HaveReceived("GET /secret"))
})
