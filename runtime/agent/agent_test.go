package agent_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/agent"
	"github.com/skrun/skrun/runtime/tool"
	"github.com/skrun/skrun/specs"
)

func TestAgent(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Agent")
}

const policy = `
web_reader "web" {
  allowed_hosts = ["www.example.com"]
  robots        = false
}
openapi "lights" {
  spec       = "lights.json"
  server_url = "https://www.example.com"
}
profile "search" {
  tools     = ["web-*"]
  discovery = "search"
}`

const (
	route = "POST /v1/chat/completions"
	key   = "sk-the-models-key"
	read  = "web-read_page"
)

func page(path string) string { return `{"url": "https://www.example.com` + path + `"}` }

// results decodes the tool messages of the conversation's last request.
func results(chat *fixtures.Chat) (all []tool.Result) {
	GinkgoHelper()
	requests := chat.Requests()
	for _, text := range requests[len(requests)-1].ToolResults() {
		var result tool.Result
		Expect(json.Unmarshal([]byte(text), &result)).To(Succeed())
		all = append(all, result)
	}
	return all
}

var _ = Describe("the loop", func() {
	var (
		network     *fixtures.Network
		site, model *fixtures.Server
		catalog     *runtime.Catalog
		options     agent.Options
	)
	script := func(replies ...fixtures.ChatMessage) *fixtures.Chat {
		chat := fixtures.NewChat(replies...)
		model.Route(route, chat)
		return chat
	}
	ask := func() (agent.Answer, error) {
		a, err := agent.New(catalog, options)
		if err != nil {
			return agent.Answer{}, err
		}
		defer a.Close()
		return a.Ask(context.Background(), "What does Pro cost?")
	}

	BeforeEach(func() {
		network = fixtures.NewNetwork()
		DeferCleanup(network.Close)
		site, model = network.Host("www.example.com").Route("/pricing",
			fixtures.HTML("<p>Pro: $20</p>")), network.Host("model.example.com")
		network.Host("admin.example.test").Forbid()
		parsed, _ := dsl.Parse("tools.hcl", []byte(policy), dsl.Options{FS: specs.FS})
		catalog, _ = runtime.Compile(parsed, runtime.Options{Network: network, RootCAs: fixtures.RootCAs()})
		DeferCleanup(catalog.Close)
		options = agent.Options{BaseURL: "https://model.example.com/v1", Model: "m", Network: network,
			RootCAs: fixtures.RootCAs()}
	})
	AfterEach(func() { Expect(network.Traffic().Leaks()).To(BeEmpty()) })

	It("offers only the chosen tools, returns JSON, and lists what was really read", func() {
		catalog, _ = catalog.Only("web-*")
		site.Route("/old", fixtures.Redirect(301, "/pricing"))
		chat := script(
			fixtures.CallTool(read, page("/old")).AndCall(read, page("/gone")).AndCall(read,
				`{"url": "https://admin.example.test/"}`),
			fixtures.CallTool(read, page("/pricing")).AndCall("lights-get_all_lights", "{}"),
			fixtures.Say("$20, says https://www.example.com/made-up"))
		answer, err := ask()
		Expect(err).NotTo(HaveOccurred())
		Expect(answer).To(And(HaveField("Text", HavePrefix("$20")), HaveField("Steps", 3)))
		Expect(answer.Sources).
			To(HaveExactElements(agent.Source{URL: "https://www.example.com/pricing", FetchedAt: results(chat)[0].FetchedAt}))
		first := chat.Requests()[0]
		Expect(first.ToolNames()).To(Equal([]string{read}))
		Expect(first.Messages[0].Content).To(And(ContainSubstring("final_url"), ContainSubstring("fetched_at")))
		Expect(results(chat)).To(HaveExactElements(HaveField("Text", "Pro: $20"), HaveField("Code()", tool.HTTPStatus),
			HaveField("Code()", tool.DomainNotAllowed), HaveField("Text", "Pro: $20"), HaveField("Code()", tool.UnknownTool)))
	})

	DescribeTable("tells the model how to mend a call", func(name, arguments, advice string) {
		chat := script(fixtures.CallTool(name, arguments), fixtures.CallTool(read, page("/pricing")), fixtures.Say("$20"))
		Expect(ask()).To(HaveField("Sources", HaveLen(1)))
		Expect(results(chat)[0].Error).To(MatchError(ContainSubstring(advice)))
		Expect(site.Requests()).To(HaveLen(1))
	},
		Entry("a wrong type", read, `{"url": true}`, "url must be of type string"),
		Entry("a wrong argument", read, `{"link": "x"}`, "the arguments are: "),
		Entry("a wrong name", "web-readpage", page("/pricing"), `Did you mean "web-read_page"?`),
		Entry("broken JSON", read, `{"url": "https:`, "not valid JSON"),
	)

	It("works through search", func() {
		catalog, _ = catalog.Profile("search")
		chat := script(fixtures.CallTool("search_tools", `{"query": "read a page"}`),
			fixtures.CallTool("call_tool", `{"name": "web-read_page", "arguments": `+page("/pricing")+`}`), fixtures.Say("$20"))
		Expect(ask()).To(HaveField("Sources", HaveLen(1)))
		Expect(chat.Requests()[0].ToolNames()).To(Equal([]string{"search_tools", "describe_tool", "call_tool"}))
		Expect(results(chat)).To(HaveExactElements(HaveField("Body", ContainSubstring(read)), HaveField("Text", "Pro: $20")))
	})

	It("makes parallel reads at once, and answers each under its own id", func() {
		var both sync.WaitGroup
		both.Add(2)
		site.RouteFunc("/meet/{name}", func(w http.ResponseWriter, r *http.Request) {
			both.Done()
			both.Wait()
			_, _ = io.WriteString(w, r.PathValue("name"))
		})
		chat := script(fixtures.CallTool(read, page("/meet/a")).AndCall(read, page("/meet/b")), fixtures.Say("Both."))
		Expect(ask()).To(HaveField("Sources", HaveLen(2)))
		Expect(chat.Requests()[1].Messages[3:]).To(HaveExactElements(
			And(HaveField("ToolCallID", "call-1-1"), HaveField("Content", ContainSubstring(`"text":"a"`))),
			And(HaveField("ToolCallID", "call-1-2"), HaveField("Content", ContainSubstring(`"text":"b"`)))))
	})

	It("makes writes one by one, in the model's order", func() {
		reply, want := fixtures.Say(""), []any{}
		for id := range strings.SplitSeq("abcdefghijkl", "") {
			reply, want = reply.AndCall("lights-change_light_state", `{"id": "`+id+`"}`), append(want,
				HaveField("Path", "/Light/"+id))
		}
		script(reply, fixtures.Say("Done."))
		Expect(ask()).Error().NotTo(HaveOccurred())
		Expect(site.Requests()).To(HaveExactElements(want...))
	})

	It("stops at the step limit, and runs no call whose result the model would never get", func() {
		again := fixtures.CallTool(read, page("/pricing"))
		chat := script(again, again, again)
		options.MaxSteps = 2
		answer, err := ask()
		Expect(err).To(MatchError(agent.ErrStepLimit))
		Expect(answer.Sources).To(HaveLen(1))
		Expect(chat.Requests()).To(HaveLen(2))
		Expect(site.Requests()).To(HaveLen(1))
	})

	It("sends back a provider's own fields, and mends a local server's call", func() {
		model.Route(route, fixtures.JSON(
			`{"choices": [{"message": {"content": null, "reasoning_content": "hm", "tool_calls": [
			{"extra_content": {"signature": "s"}, "function": {"name": "web-read_page", "arguments": `+page("/pricing")+
				`}}]}}]}`))
		options.MaxSteps = 2
		answer, _ := ask()
		Expect(answer.Sources).To(HaveLen(1))
		var second struct{ Messages []json.RawMessage }
		Expect(json.Unmarshal(model.Requests()[1].Body, &second)).To(Succeed())
		Expect(second.Messages[2]).
			To(MatchJSON(`{"role": "assistant", "content": null, "reasoning_content": "hm", "tool_calls": [
			{"id": "call_1_0", "type": "function", "extra_content": {"signature": "s"},
			 "function": {"name": "web-read_page", "arguments": "{\"url\": \"https://www.example.com/pricing\"}"}}]}`))
	})

	It("sends the key to the model alone, and only if there is one", func() {
		script(fixtures.Say("Hello."), fixtures.CallTool(read, page("/pricing")), fixtures.Say("You sent "+key))
		Expect(ask()).To(HaveField("Text", "Hello."))
		options.APIKey = key
		Expect(ask()).To(HaveField("Text", "You sent [redacted]"))
		Expect(model.Requests()[0].Header).NotTo(HaveKey("Authorization"))
		Expect(model.Requests()[1].Header.Get("Authorization")).To(Equal("Bearer " + key))
		Expect(site.Requests()[0].Header).NotTo(HaveKey("Authorization"))
	})

	DescribeTable("sends no key unencrypted", func(base, proxy string) {
		options.BaseURL, options.Proxy, options.APIKey = base, proxy, key
		Expect(ask()).Error().To(MatchError(ContainSubstring("use https")))
		Expect(network.Traffic()).To(BeEmpty())
	}, Entry("to a name", "http://model.example.com/v1", ""), Entry(
		"to loopback by way of a proxy", "http://127.0.0.1:8000/v1", "http://model.example.com"))

	DescribeTable("finds the endpoint", func(base, target string) {
		script(fixtures.Say("Hello."))
		options.BaseURL = "https://model.example.com" + base
		Expect(ask()).To(HaveField("Text", "Hello."))
		Expect(model.Requests()[0].Target).To(Equal(target))
	},
		Entry("after a slash", "/v1/", "/v1/chat/completions"),
		Entry("given whole, with a query", "/v1/chat/completions?api-version=1", "/v1/chat/completions?api-version=1"),
	)

	DescribeTable("fails clearly, after one request and without showing the key",
		func(reply fixtures.Response, want string) {
			model.Route(route, reply)
			options.APIKey = key
			_, err := ask()
			Expect(err).To(MatchError(And(ContainSubstring(want), Not(ContainSubstring(key)))))
			Expect(model.Requests()).To(HaveLen(1))
		},
		Entry("at a redirect out", fixtures.Redirect(307, "https://admin.example.test/?k="+key), "never followed"),
		Entry("at a redirect within", fixtures.Redirect(302, "/v2/chat/completions"), "never followed"),
		Entry("at an error", fixtures.Response{Status: 401, Body: `{"error": {"message": "Wrong key ` + key + `"}}`},
			"status 401: Wrong key [redacted]"),
		Entry("at a web page", fixtures.HTML("<h1>Sign in</h1>"), "not a chat completion: <h1>Sign in"),
		Entry("at a reply that would be huge once decoded", fixtures.JSON(`{"choices": [{"message": {"tool_calls": [`+
			strings.Repeat("{},", 250_000)+`{}]}}]}`), "more than 250000 values"),
		Entry("at no choices", fixtures.JSON(`{"choices": []}`), "not a chat completion"),
		Entry("at an empty answer", fixtures.JSON(`{"choices": [{"message": {"content": null}}]}`), "it is empty"),
	)

	It("gives up on a model that is silent", func() {
		model.Route(route, fixtures.Response{Delay: time.Hour})
		options.Timeout = 50 * time.Millisecond
		_, err := ask()
		Expect(err).To(MatchError(ContainSubstring("timeout is 50ms")))
	})

	It("does not pass off a cut answer as whole", func() {
		model.Route(route, fixtures.JSON(
			`{"choices": [{"finish_reason": "length", "message": {"content": [{"type": "text", "text": "It is $2"}]}}]}`))
		answer, err := ask()
		Expect(answer.Text).To(Equal("It is $2"))
		Expect(err).To(MatchError(agent.ErrIncomplete))
	})

	It("is held by the scripted server to answering every call", func() {
		script(fixtures.Say("Hello."))
		response, err := network.Client().Post("https://model.example.com/v1/chat/completions", "application/json",
			strings.NewReader(`{"model": "m", "messages": [{"role": "assistant", "tool_calls": [{"id": "1"}]}]}`))
		Expect(err).NotTo(HaveOccurred())
		defer response.Body.Close()
		Expect(response).To(And(HaveHTTPStatus(400), HaveHTTPBody(ContainSubstring("has no tool message"))))
	})
})
