package acceptance_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/text/encoding/unicode"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
)

var _ = Describe("the command line", func() {
	It("runs the demo in an empty folder", func() {
		out := newProject(nil).exits(0, "demo").Stdout
		Expect(out).To(MatchRegexp(`/slow +\d{4} ms +TIMEOUT +1 +0`))
		Expect(out).To(MatchRegexp(`/redirect-to-b +\d+ ms +REDIRECT_NOT_ALLOWED +1 +0`))
		Expect(out).To(ContainSubstring("Server A logged 6 requests. Server B logged 0."))
		Expect(out).To(ContainSubstring("POST https://lights.example.com/v1/Light/1"))
		Expect(out).To(MatchRegexp(`(?s)Nobody was asked.*not among the known payees.\s+The bank got 0 requests.`))
	})

	It("has help, a version and completion that knows the tools", func() {
		p := newExample()
		Expect(p.exits(0, "--help").Stdout).To(ContainSubstring("Exit status"))
		Expect(p.exits(0, "--help").Stdout).To(MatchRegexp(`Get started:\n +demo .*\n +init `))
		Expect(p.exits(0, "--version").Stdout).To(HavePrefix("skrun version "))
		Expect(p.exits(0, "completion", "bash").Stdout).To(ContainSubstring("__start_skrun"))
		Expect(p.exits(0, "__complete", "call", "").Stdout).To(ContainSubstring("lights-get_all_lights\n"))
	})

	DescribeTable("exits 2 on bad usage, with the cause on stderr",
		func(line, cause string) {
			Expect(newExample().exits(2, strings.Fields(line)...)).
				To(And(HaveField("Stdout", ""), HaveField("Stderr", ContainSubstring(cause))))
		},
		Entry(nil, "valdate", "validate"),
		Entry(nil, "list --jsno", "skrun list --help"),
		Entry(nil, "call", "skrun call TOOL"),
		Entry(nil, "list -c missing.hcl", "missing.hcl: no such file"),
		Entry(nil, "list --var stage", "--var stage=VALUE"),
		Entry(nil, "list --profile lokup", `Did you mean "lookup"?`),
		Entry(nil, "list --profile lookup --tools lights-change_*", "no tool matches"),
	)

	It("reports all of a policy's faults at once, without colour in a pipe", func() {
		p := newExample()
		p.edit("tools.hcl", "max_chars ", "max_char ")
		p.edit("tools.hcl", `operation "change_light_state"`, `operation "change_light"`)
		Expect(p.exits(2, "validate").Stderr).To(And(
			MatchRegexp(`on tools.hcl line \d+:\n +\d+ \| +max_char `), ContainSubstring(`Did you mean "max_chars"?`),
			ContainSubstring(`Did you mean "change_light_state"?`), Not(ContainSubstring("\x1b"))))
	})

	It("lists the tools as the model sees them", func() {
		var tools []struct {
			Name, Method, Path string
			InputSchema        struct{ Properties map[string]json.RawMessage }
		}
		Expect(json.Unmarshal([]byte(newExample().exits(0, "list", "--json").Stdout), &tools)).To(Succeed())
		Expect(tools).To(HaveExactElements(HaveField("Name", "web-read_page"), HaveField("Path", "/Light"),
			HaveField("Method", "POST")))
		Expect(tools[2].InputSchema.Properties).
			To(And(HaveKey("lightId"), HaveKey("sessionId"), HaveKey("offTimer.scheduledTime")))
	})

	DescribeTable("fails when its report cannot be written",
		func(args ...string) {
			full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
			if err != nil {
				Skip("this system has no /dev/full")
			}
			defer full.Close()
			command := newExample().command(args...)
			command.Stdout = full
			Expect(command.Run()).To(MatchError("exit status 1"))
		},
		Entry(nil, "list"), Entry(nil, "test"), Entry(nil, "explain"),
		Entry(nil, "call", "lights-get_all_lights", "--dry-run"),
	)

	Describe("call", func() {
		var p *project
		var api *fixtures.Server

		BeforeEach(func() {
			api = harness.StartServer().Route("POST /Light/1", fixtures.JSON(`{"name":"Đèn <1>","seen":"made-up-token"}`))
			p = newExample()
			p.edit("tools.hcl", `"https://lights.example.com/v1"`, fmt.Sprintf("%q", api.URL("")))
		})

		It("prints the result, and a write's two audit lines apart from it", func() {
			p.env, p.stdin = []string{"LIGHTS_TOKEN=made-up-token\n"}, "\uFEFF"+`{"lightId": "1", "brightness": "80"}`
			done := p.exits(0, "call", "lights-change_light_state", "-")
			Expect(done.Stdout).
				To(HaveSuffix(`"body":{"name":"Đèn <1>","seen":"[redacted]"},"truncated":false,"error":null}` + "\n"))
			Expect(done.Stderr).To(MatchRegexp(`^(\{"time":.*"tool":"lights-change_light_state".*\}\n){2}$`))
			Expect(api).To(harness.HaveReceived("POST /Light/1", HaveField("Body", MatchJSON(`{"brightness":80}`))))
			Expect(api.Requests()).To(HaveLen(1))
		})

		It("exits 1 with a result when the secret is missing, and needs none for a dry run", func() {
			Expect(p.exits(1, "call", "lights-get_all_lights").Stdout).
				To(And(ContainSubstring("AUTH_FAILED"), ContainSubstring("LIGHTS_TOKEN")))
			Expect(p.exits(0, "call", "lights-get_all_lights", "--dry-run").Stdout).
				To(HavePrefix("GET " + api.URL("/Light") + "\n"))
			Expect(p.exits(0, "call", "lights-get_all_lights", "--dry-run", "--json").Stdout).
				To(ContainSubstring(`"Authorization":["Bearer <LIGHTS_TOKEN>"]`))
			Expect(p.exits(1, "call", "lights-get_all_lights", `{"a":1}`, "--dry-run").Stdout).
				To(ContainSubstring("INVALID_ARGUMENTS"))
			Expect(api).To(harness.BeUntouched())
		})
	})

	Describe("fmt", func() {
		const untidy, tidy = "web_reader \"w\" {\ntimeout=\"1s\" # why\n}\n", "web_reader \"w\" {\n  timeout = \"1s\" " +
			"# why\n}\n"

		It("checks, then rewrites through a link and keeps the file's mode", func() {
			p := newProject(map[string]string{"real/a": untidy, "b.test.hcl": tidy})
			Expect(os.Chmod(p.path("real/a"), 0o600)).To(Succeed())
			Expect(os.Symlink("real/a", p.path("a.hcl"))).To(Succeed())
			Expect(p.exits(1, "fmt", "--check").Stdout).To(Equal("a.hcl\n"))
			Expect(p.read("a.hcl")).To(Equal(untidy))
			p.exits(0, "fmt")
			Expect(p.read("real/a")).To(Equal(tidy))
			Expect(os.Stat(p.path("real/a"))).To(HaveField("Mode()", os.FileMode(0o600)))
			p.exits(0, "fmt", "--check")
		})

		It("leaves alone what it cannot parse or decode, and keeps CRLF", func() {
			crlf := strings.NewReplacer("\n", "\r\n")
			latin1 := "# caf\xe9\n" + untidy
			p := newProject(map[string]string{"a.hcl": "web_reader {{", "b.hcl": crlf.Replace(untidy), "c.hcl": latin1})
			Expect(p.exits(2, "fmt").Stderr).To(ContainSubstring("a.hcl line 1"))
			Expect(p.read("a.hcl")).To(Equal("web_reader {{"))
			Expect(p.read("b.hcl")).To(Equal(crlf.Replace(tidy)))
			Expect(p.read("c.hcl")).To(HavePrefix("# caf\xe9\n"))
		})
	})

	DescribeTable("gives the same tools however the files were saved",
		func(save func(string) string) {
			clean := newExample()
			policy := strings.Replace(clean.read("tools.hcl"), "specs/lights.json", "my specs/LIGHTS", 1)
			saved := newProject(map[string]string{"a b/TOOLS.HCL": save(policy),
				"a b/my specs/LIGHTS": save(clean.read("specs/lights.json"))})
			Expect(saved.exits(0, "list", "--json", "-c", "a b").Stdout).To(Equal(clean.exits(0, "list", "--json").Stdout))
		},
		Entry("with a byte order mark, CRLF and tabs", func(text string) string {
			return "\uFEFF" + strings.NewReplacer("\n", "\r\n", "  ", "\t").Replace(text)
		}),
		Entry("in UTF-16", func(text string) string {
			text, _ = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return text
		}),
	)
})
