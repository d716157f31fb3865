package rules_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

func TestRules(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "rules")
}

// bankBlock imports the bank's spec, with more lines in its block.
func bankBlock(lines string) string {
	return "\nopenapi \"bank\" {\nspec = \"bank.yaml\"\nserver_url = \"https://bank.example.com\"\n" + lines + "\n}\n"
}

// payment is an operation block for send_money.
func payment(lines ...string) string {
	block := "operation \"send_money\" {\n"
	for _, line := range lines {
		block += line + "\n"
	}
	return block + "}\n"
}

// inBody is a parameter block for a value of the body.
func inBody(name string, lines ...string) string {
	block := fmt.Sprintf("parameter \"body\" %q {\n", name)
	for _, line := range lines {
		block += line + "\n"
	}
	return block + "}"
}

const orAsk = `otherwise = "approval"`

func compile(source string, options runtime.Options) (*runtime.Catalog, error) {
	policy, diags := dsl.Parse("tools.hcl", []byte(source), dsl.Options{FS: os.DirFS("testdata")})
	catalog, faults := runtime.Compile(policy, options)
	return catalog, policy.Err(append(diags, faults...))
}

// A scene is a catalog beside a bank in a sealed network, with a clock that a test moves and a person to ask.
type scene struct {
	*runtime.Catalog
	network *fixtures.Network
	bank    *fixtures.Server
	options runtime.Options
	elapsed *atomic.Int64
	// questions holds what the person was asked, who answers with approves.
	questions *[]runtime.Approval
	approves  *bool
}

func open(source string, adjust ...func(*runtime.Options)) scene {
	GinkgoHelper()
	s := scene{
		network: fixtures.NewNetwork(), elapsed: new(atomic.Int64), questions: new([]runtime.Approval), approves: new(bool),
	}
	DeferCleanup(s.network.Close)
	s.bank = s.network.Host("bank.example.com").Fallback(fixtures.JSON(`{}`))
	start := time.Now()
	now := func() time.Time { return start.Add(time.Duration(s.elapsed.Load())) }
	s.options = runtime.Options{Network: s.network, RootCAs: fixtures.RootCAs(), Now: now}
	s.options.Store = runtime.NewMemoryStore(now)
	s.options.Approve = func(_ context.Context, question runtime.Approval) (bool, error) {
		*s.questions = append(*s.questions, question)
		return *s.approves, nil
	}
	for _, change := range adjust {
		change(&s.options)
	}
	return s.reloaded(source)
}

// reloaded returns the scene with another policy, and the same store.
func (s scene) reloaded(source string) scene {
	GinkgoHelper()
	var err error
	s.Catalog, err = compile(source, s.options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(s.Close)
	return s
}

func (s scene) as(caller runtime.Caller) scene {
	GinkgoHelper()
	var err error
	s.Catalog, err = s.As(caller)
	Expect(err).NotTo(HaveOccurred())
	return s
}

func (s scene) wait(time time.Duration) { s.elapsed.Add(int64(time)) }

func (s scene) call(name, arguments string) tool.Result {
	return s.Call(context.Background(), name, []byte(arguments))
}

func (s scene) pay(format string, args ...any) tool.Result {
	return s.call("bank-send_money", fmt.Sprintf(format, args...))
}

func (s scene) payTo(recipient string) tool.Result { return s.pay(`{"recipient":%q}`, recipient) }

func (s scene) spend(amount string) tool.Result {
	return s.pay(`{"recipient":"a","amount":%s}`, amount)
}

// requests counts those that reached a path.
func (s scene) requests(path string) (count int) {
	for _, request := range s.network.Traffic().Requests() {
		if request.Path == path {
			count++
		}
	}
	return count
}

func answer(status int, mediaType, body string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", mediaType)
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	})
}

// serve gives a route an answer that a test can replace.
func serve(server *fixtures.Server, route string, first http.Handler) (replace func(http.Handler)) {
	var current atomic.Pointer[http.Handler]
	current.Store(&first)
	server.Route(route, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		(*current.Load()).ServeHTTP(w, r)
	}))
	return func(next http.Handler) { current.Store(&next) }
}

func pass() types.GomegaMatcher { return HaveField("Error", BeNil()) }

func failWith(code tool.Code, words string) types.GomegaMatcher {
	return HaveField("Error", And(Not(BeNil()), HaveField("Code", code), HaveField("Detail", ContainSubstring(words))))
}

func beUnknown() types.GomegaMatcher { return failWith(tool.ValueNotKnown, "not among the known") }
