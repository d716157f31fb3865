package acceptance_test

import (
	"fmt"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
)

var _ = Describe("skrun vendor", func() {
	const served = `{"openapi": "3.1.0", "paths": {"/a": {"get": {"operationId": "a"}}}}`
	var server *fixtures.Server

	BeforeEach(func() {
		server = harness.StartServer()
	})

	vendoring := func(file string) *project {
		return newProject(map[string]string{"tools.hcl": fmt.Sprintf(`openapi "api" {
			spec       = %q
			spec_url   = %q
			server_url = %q
			auth "bearer" { token = secret_env("TOKEN") }
		}`, file, server.URL("/spec"), server.URL("/"))})
	}

	It("downloads a spec, with no credentials, and is the only command that does", func() {
		server.Route("GET /spec", fixtures.Redirect(http.StatusFound, "/v2")).Route("GET /v2", fixtures.JSON(served))
		p := vendoring("specs/api.json")
		p.env = []string{"TOKEN=made-up-token"}
		Expect(p.exits(2, "validate").Stderr).To(ContainSubstring("skrun vendor"))
		Expect(server).To(harness.BeUntouched())

		Expect(p.exits(0, "vendor").Stdout).To(And(ContainSubstring("Downloaded"), HaveSuffix(": 1 operation.\n")))
		Expect(p.read("specs/api.json")).To(Equal(served))
		Expect(server.Requests()).To(HaveEach(HaveField("Header", Not(HaveKey("Authorization")))))
		Expect(p.exits(0, "list").Stdout).To(ContainSubstring("api-a"))
		Expect(p.exits(0, "vendor").Stdout).To(ContainSubstring("up to date"))
	})

	It("does not let a server's words be a command in a CI job's log", func() {
		server.Route("GET /spec", fixtures.JSON(`{"openapi": "##[error]made up"}`))
		Expect(vendoring("api.json").exits(1, "vendor").Stderr).To(ContainSubstring(`##\[error]made up`))
	})

	DescribeTable("keeps the old file when it gets",
		func(answer http.Handler, cause string) {
			server.Route("GET /spec", answer)
			p := vendoring("api.json")
			p.write("api.json", "old")
			Expect(p.exits(1, "vendor").Stderr).To(ContainSubstring(cause))
			Expect(p.read("api.json")).To(Equal("old"))
		},
		Entry("a web page", fixtures.HTML("<title>Sign in</title>"), "web page"),
		Entry("an error", fixtures.Response{Status: http.StatusNotFound, Body: served}, "404"),
		Entry("less than the stated length", http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "9999")
			fmt.Fprint(w, served)
		}), "NETWORK"),
	)

	It("does not follow a redirect to a host that the policy does not name", func() {
		other := harness.StartServer().Fallback(fixtures.JSON(served))
		server.Route("GET /spec", fixtures.Redirect(http.StatusFound, other.URL("/spec")))
		Expect(vendoring("api.json").exits(1, "vendor").Stderr).To(ContainSubstring("redirects to " + other.URL("/spec")))
		Expect(other).To(harness.BeUntouched())
	})

	It("writes nothing outside the project", func() {
		Expect(vendoring("../api.json").exits(2, "vendor").Stderr).To(ContainSubstring("only under the policy's folder"))
		Expect(server).To(harness.BeUntouched())
	})
})
