package acceptance_test

import (
	"context"
	"net/http"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime/tool"
)

const payOne = `{"id":"1","text":"0.1"}`

// newBank is a project in which a note's text is an amount, and its id must be known.
func newBank(api *fixtures.Server) *project {
	return newNotes(`budget "spending" { limit = "5/d" }`+"\n",
		"known \"notes\" {\nvalues = [\"1\"]\nremember \"bank-get\" { select = \".path | split(\\\"/\\\")[-1]\" }\n}\n",
		notesBlock("bank", api, `operation "put" {`, `parameter "body" "text" { budget = "spending" }`,
			`parameter "path" "id" { known = "notes" }`, "}"))
}

var _ = DescribeTableSubtree("a budget", func(where func(*project) []string) {
	var api *fixtures.Server
	var p *project
	var flags []string
	BeforeEach(func() {
		api = newNotesAPI()
		p = newBank(api)
		flags = where(p)
	})
	call := func(arguments string) tool.Code {
		return parseResult(p.run(append([]string{"call", "bank-put", arguments}, flags...)...).Stdout).Code()
	}

	It("is spent exactly, and no further, by 200 calls at once from two processes", func() {
		daemons := []daemon{p.serve(flags...), p.serve(flags...)}
		var calls sync.WaitGroup
		for i := range 200 {
			calls.Go(func() {
				defer GinkgoRecover()
				code := parseResult(daemons[i%2].post("bank-put", payOne).Body).Code()
				Expect(code).To(BeElementOf(tool.Code(""), tool.BudgetExceeded))
			})
		}
		calls.Wait()
		Expect(api.Requests()).To(HaveLen(50))
		Expect(call(payOne)).To(Equal(tool.BudgetExceeded))
	})

	It("keeps what a killed process had sent, through an edit of the policy", func() {
		d := p.serve(flags...)
		api.RouteFunc("PUT /bank/notes/1", func(http.ResponseWriter, *http.Request) { <-d.Kill().Exited })
		Expect(d.try(context.Background(), http.MethodPost, "/v1/tools/bank-put", `{"id":"1","text":"4.5"}`)).
			Error().To(HaveOccurred())
		Expect(api.Requests()).To(HaveLen(1))
		p.edit("tools.hcl", "5/d", "6/7d")
		Expect(call(`{"id":"1","text":"1.51"}`)).To(Equal(tool.BudgetExceeded))
		Expect(call(`{"id":"1","text":"1.5"}`)).To(BeEmpty())
	})
},
	Entry("in the user's state folder", func(*project) []string { return nil }),
	Entry("under --state-dir", func(p *project) []string { return []string{"--state-dir", p.path("a/b")} }),
	Entry("in Redis", inRedis),
)

func inRedis(p *project) []string {
	if _, err := exec.LookPath("redis-server"); err != nil {
		Skip("redis-server is not installed")
	}
	port := freePort()
	startRedis(port)
	p.env = []string{"SKRUN_REDIS_PASSWORD=redis-password"}
	return []string{"--redis", "redis://127.0.0.1:" + port}
}

var _ = Describe("the state of a policy", func() {
	var api *fixtures.Server
	var p *project
	BeforeEach(func() {
		api = newNotesAPI()
		p = newBank(api)
	})

	It("is touched by no test and no dry run, and by default is that policy's alone", func() {
		p.exits(0, "test")
		Expect(p.exits(0, "call", "bank-put", payOne, "--dry-run").Stderr).To(ContainSubstring(
			`Not checked in a dry run: whether the budget "spending" has room for text.`))
		Expect(p.path(".local")).NotTo(BeADirectory())
		p.write("other/tools.hcl", p.read("tools.hcl"))
		p.write("other/notes.json", notesSpec)
		for _, policy := range []string{"tools.hcl", "other"} {
			p.exits(0, "call", "bank-put", `{"id":"1","text":"5"}`, "-c", policy)
		}
		p.exits(1, "call", "bank-put", payOne, "-c", p.path("other/tools.hcl"))
		Expect(filepath.Glob(p.path(".local/state/skrun/*/budgets.db"))).To(HaveLen(2))
	})

	It("must be kept, or the call is refused", func() {
		for _, flags := range [][]string{{"--state-dir", "notes.json"}, {"--redis", "unix://" + p.path("absent")}} {
			done := p.exits(1, append([]string{"call", "bank-put", payOne}, flags...)...)
			Expect(done.Stdout).To(ContainSubstring("cannot be checked"))
			Expect(done.Stderr).To(ContainSubstring("refused until"))
		}
		Expect(api.Requests()).To(BeEmpty())
	})

	It("holds known values for all replicas, in Redis", func() {
		flags := inRedis(p)
		one, two := p.serve(flags...), p.serve(flags...)
		const payTwo = `{"id":"2","text":"1"}`
		Expect(parseResult(two.post("bank-put", payTwo).Body).Code()).To(Equal(tool.ValueNotKnown))
		one.post("bank-get", note("2"))
		Expect(parseResult(two.post("bank-put", payTwo).Body).Error).NotTo(HaveOccurred())
	})
})

var _ = Describe("a value that goes to a person", func() {
	for _, era := range eras {
		for _, transport := range []string{"stdio", "http"} {
			It("is asked about with its reason first, and a no stands, over "+transport+" in "+era, func() {
				api := newNotesAPI()
				p := newBank(api)
				p.edit("tools.hcl", `{ known = "notes" }`, "{\nknown = \"notes\"\notherwise = \"approval\"\n}")
				questions := make(chan string, 4)
				var client mcpClient
				client = p.connect(transport, era, approving(func(question string) *mcp.ElicitResult {
					defer GinkgoRecover()
					questions <- question
					if len(questions) == 1 {
						return accept(true)
					}
					client.call("bank-get", note("2")) // which makes the value known while the person thinks
					return accept(false)
				}))
				const payTwo = `{"id":"2","text":"1"}`
				Expect(client.call("bank-put", payOne).Error).NotTo(HaveOccurred())
				Expect(client.call("bank-put", payTwo).Error).NotTo(HaveOccurred())
				Expect(client.call("bank-put", payTwo).Code()).To(Equal(tool.ApprovalRequired))
				Expect(api.Requests()).To(HaveExactElements(
					HaveField("Method", "PUT"), HaveField("Method", "PUT"), HaveField("Method", "GET")))
				Expect(questions).To(HaveLen(2))
				Expect(<-questions).To(MatchRegexp(`(?s)id "2" is not among the known notes.*PUT http`))
			})
		}
	}
})
