package acceptance_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"

	"github.com/creack/pty"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
	"github.com/skrun/skrun/runtime"
)

// onTerminal starts skrun on a pseudo-terminal, after typing something ahead.
func (p *project) onTerminal(
	typedAhead string, args ...string,
) (session *gexec.Session, screen *gbytes.Buffer, keyboard *os.File) {
	GinkgoHelper()
	keyboard, terminal, err := pty.Open()
	if err != nil {
		Skip("there is no pseudo-terminal here: " + err.Error())
	}
	DeferCleanup(keyboard.Close)
	defer terminal.Close()
	screen = gbytes.BufferReader(keyboard)
	Expect(io.WriteString(keyboard, typedAhead)).To(Equal(len(typedAhead)))
	Eventually(screen).Should(gbytes.Say(strings.TrimSpace(typedAhead)))
	// gexec would replace the standard error, so a shell puts the terminal back.
	command := p.command(append([]string{"-c", `exec "$0" "$@" 2>&0`, binary}, args...)...)
	command.Path, command.Stdin = "/bin/sh", terminal
	session, err = gexec.Start(command, GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Kill().Wait() })
	return session, screen, keyboard
}

var _ = Describe("an agent at the command line", func() {
	const change, key = "lights-change_light_state", "sk-the-models-key"
	var (
		p          *project
		api, model *fixtures.Server
		chat       *fixtures.Chat
	)
	script := func(replies ...fixtures.ChatMessage) {
		chat = fixtures.NewChat(replies...)
		model.Route("POST /v1/chat/completions", chat)
	}
	ask := func(args ...string) []string {
		return append([]string{"ask", "Which lights are on?", "--model", "m", "--base-url", model.URL("/v1")}, args...)
	}

	BeforeEach(func() {
		api, model = harness.StartServer().Fallback(fixtures.JSON(`[]`)), harness.StartServer()
		p = newExample()
		p.write("tools.hcl", fmt.Sprintf(`
			openapi "lights" {
				spec       = "specs/lights.json"
				server_url = %q
				approval   = "writes"
			}
			profile "search" {
				tools     = ["*"]
				discovery = "search"
			}`, api.URL("/v1")))
		p.env = []string{"OPENAI_API_KEY=" + key}
	})

	It("prints an answer that is safe for a terminal, then the sources, and reads no key unasked", func() {
		script(fixtures.CallTool("lights-get_all_lights", "{}"), fixtures.Say("None.\x1b[2J\r\u202e"))
		done := p.exits(0, ask("--tools", "lights-get_*")...)
		Expect(done.Stdout).To(HavePrefix(`None.\x1b[2J\r\u202e` + "\n\nSources read:\n  " + api.URL("/v1/Light") + " (20"))
		Expect(done.Stderr).To(ContainSubstring(`"tool":"lights-get_all_lights"`))
		Expect(chat.Requests()[0].ToolNames()).To(Equal([]string{"lights-get_all_lights"}))
		Expect(model.Requests()).To(HaveEach(HaveField("Header", Not(HaveKey("Authorization")))))
	})

	It("sends the key that is named, and never prints it", func() {
		script(fixtures.Say("Your key is " + key))
		Expect(p.exits(0, ask("--api-key-env", "OPENAI_API_KEY")...).Stdout).
			To(Equal("Your key is [redacted]\n\nNo sources were read.\n"))
		Expect(model.Requests()[0].Header.Get("Authorization")).To(Equal("Bearer " + key))
		Expect(p.exits(2, ask("--api-key-env", key)...).Stderr).
			To(And(ContainSubstring("not set"), Not(ContainSubstring(key))))
		Expect(model.Requests()).To(HaveLen(1))
	})

	It("does not follow the model's redirect", func() {
		model.Fallback(fixtures.Redirect(307, api.URL("/v1/chat/completions")))
		Expect(p.exits(1, ask("--api-key-env", "OPENAI_API_KEY")...).Stderr).To(ContainSubstring("never followed"))
		Expect(api).To(harness.BeUntouched())
	})

	It("fails at the step limit, in JSON too", func() {
		script(fixtures.CallTool("lights-get_all_lights", "{}"))
		Expect(p.exits(1, ask("--max-steps", "1", "--json")...).Stdout).To(MatchJSON(
			`{"answer": "", "sources": [], "steps": 1, "error": "the model was still calling tools at the step limit of ` +
				`1; raise it with --max-steps"}`))
	})

	It("takes no approval from a pipe", func() {
		script(fixtures.CallTool(change, `{"id": "1"}`), fixtures.Say("I may not."))
		p.stdin = "y\n"
		p.exits(0, ask()...)
		Expect(chat.Requests()[1].ToolResults()).To(ConsistOf(ContainSubstring("APPROVAL_REQUIRED")))
		Expect(p.exits(1, "call", change, `{"id": "1"}`).Stdout).To(ContainSubstring("APPROVAL_REQUIRED"))
		Expect(api).To(harness.BeUntouched())
	})

	DescribeTable("asks at a terminal before call sends", func(typedAhead, typed string, status, requests int) {
		session, screen, keyboard := p.onTerminal(typedAhead, "call", change, `{"id": "1", "isOn": true}`)
		Eventually(screen).Should(gbytes.Say(`(?s)POST %s.*\{"isOn":true\}.*Send it\? \[y/N\] `, api.URL("/v1/Light/1")))
		Expect(api).To(harness.BeUntouched())
		fmt.Fprint(keyboard, typed)
		Eventually(session).Should(gexec.Exit(status))
		Expect(api.Requests()).To(HaveLen(requests))
	},
		Entry("yes", "", "y\n", 0, 1),
		Entry("just Enter", "", "\n", 1, 0),
		Entry("the end of input", "", "\x04", 1, 0),
		Entry("a yes that was typed before the question", "y\n", "n\n", 1, 0),
	)

	It("asks at a terminal about each of a model's calls, through search too", func() {
		wrapped := `{"name": "` + change + `", "arguments": {"id": "%d"}}`
		script(fixtures.CallTool("call_tool", fmt.Sprintf(wrapped, 1)).AndCall("call_tool", fmt.Sprintf(wrapped, 2)),
			fixtures.Say("One of two."))
		session, screen, keyboard := p.onTerminal("", ask("--profile", "search")...)
		for i, typed := range []string{"n\n", "y\n"} {
			Eventually(screen).Should(gbytes.Say(`(?s)%s wants to send.*/v1/Light/%d.*Send it\? `, change, i+1))
			fmt.Fprint(keyboard, typed)
		}
		Eventually(session).Should(gexec.Exit(0))
		Expect(api.Requests()).To(HaveExactElements(HaveField("Path", "/v1/Light/2")))
	})

	It("lists and calls through search", func() {
		var listed []struct{ Name string }
		Expect(json.Unmarshal([]byte(p.exits(0, "list", "--json", "--profile", "search").Stdout), &listed)).To(Succeed())
		Expect(listed).To(HaveLen(3))
		Expect(p.exits(0, "call", "search_tools", `{"query": "light"}`, "--profile", "search", "--tools", "*get*").Stdout).
			To(And(ContainSubstring("lights-get_all_lights"), Not(ContainSubstring(change))))
	})

	It("lists tools in a provider's form, and warns of what it cannot meet", func() {
		Expect(p.exits(0, "list", "--format", "gemini")).
			To(And(HaveField("Stdout", HavePrefix(`[{"functionDeclarations":[{"name":"lights-`)), HaveField("Stderr", "")))
		Expect(p.exits(2, "list", "--format", "antropic").Stderr).To(ContainSubstring(`Did you mean "anthropic"?`))
		p.edit("tools.hcl", "approval ",
			"max_name_length = 100\noperation \"get_all_lights\" { name = \""+strings.Repeat("n", 70)+"\" }\napproval ")
		Expect(p.exits(0, "list", "--format", "openai").Stderr).To(MatchRegexp(`^Warning: .*n{70}: openai needs`))
	})

	It("reviews and tests a policy whose Go functions it lacks", func() {
		p.write("old.hcl", p.read("tools.hcl"))
		p.write("tools.hcl", p.read("tools.hcl")+"\nnative \"home\" {\n  allowed_hosts = [\"home.example.com\"]\n  "+
			"function \"echo\" { description = \"Echo.\" }\n}\n")
		p.exits(0, "validate")
		p.exits(0, "test")
		Expect(p.exits(0, "list").Stdout).To(ContainSubstring("home-echo"))
		Expect(p.exits(1, "call", "home-echo").Stdout).To(ContainSubstring("FUNCTION_MISSING"))
		Expect(p.exits(3, "diff", "old.hcl", "tools.hcl").Stdout).To(ContainSubstring("home-echo"))
		p.exits(0, "lock")
		catalog, policy, diags := runtime.Load(p.path("tools.hcl"), dsl.Options{},
			runtime.Options{Native: map[string]runtime.Function{
				"home-echo": runtime.Func(func(_ context.Context, _ *http.Client, said struct{ Text string }) (string, error) {
					return said.Text, nil
				}),
			}})
		Expect(policy.Err(diags)).To(Succeed())
		Expect(p.read("tools.lock")).To(ContainSubstring(catalog.Digest()))
	})
})
