package runtime_test

import (
	"bytes"
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness/policytest"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/review"
	"github.com/skrun/skrun/runtime/tool"
)

// toyPolicy has a block of the toy kind, with the toy credential and the toy rule.
func toyPolicy(edits ...func(*shoutBlock)) *dsl.Policy {
	GinkgoHelper()
	hosts, err := dsl.ParseHosts("https://toy.example.com", "https://other.example.com")
	Expect(err).NotTo(HaveOccurred())
	block := &shoutBlock{Server: "https://toy.example.com", Taboo: "rhubarb", Block: dsl.Block{
		Name: "toy", AllowedHosts: hosts,
		Limits: dsl.Limits{Timeout: time.Minute, MaxBytes: 100_000, MaxChars: 100, MaxRedirects: 1},
		Auth:   []*dsl.Auth{{Kind: "hex", Key: dsl.Secret{Env: "KEY"}, Hosts: hosts[:1]}},
	}}
	for _, edit := range edits {
		edit(block)
	}
	return &dsl.Policy{Others: []dsl.ToolBlock{block}}
}

var _ = Describe("a new kind, credential and rule", func() {
	var network *fixtures.Network
	var server *fixtures.Server
	var audit bytes.Buffer

	BeforeEach(func() {
		audit.Reset()
		network = fixtures.NewNetwork()
		DeferCleanup(network.Close)
		server = network.Host("toy.example.com").Fallback(fixtures.JSON(`"ok"`))
	})

	compile := func(edits ...func(*shoutBlock)) *runtime.Catalog {
		GinkgoHelper()
		catalog, diags := runtime.Compile(toyPolicy(edits...), runtime.Options{
			Network: network, RootCAs: fixtures.RootCAs(), Audit: &audit,
			Secrets: func(dsl.Secret) (string, error) { return "made-up-key", nil },
		})
		Expect(diags).To(BeEmpty())
		DeferCleanup(catalog.Close)
		return catalog
	}
	call := func(catalog *runtime.Catalog, arguments string) tool.Result {
		return catalog.Call(context.Background(), "toy-shout", []byte(arguments))
	}

	It("get their arguments and their URL checked before anything is sent", func() {
		Expect(call(compile(), `{}`).Error).To(MatchError(ContainSubstring("word is required")))
		Expect(call(compile(), `{"word":"rhubarb"}`).Error).To(MatchError(ContainSubstring("taboo")))
		elsewhere := compile(func(b *shoutBlock) { b.Server = "https://outside.example.com" })
		Expect(call(elsewhere, `{"word":"a"}`).Code()).To(Equal(tool.DomainNotAllowed))
		Expect(network.Traffic()).To(BeEmpty())
	})

	It("get a person asked, who is told why", func() {
		catalog := compile()
		Expect(catalog.Tool("toy-shout").MayAsk).To(BeTrue())
		Expect(call(catalog, `{"word":"why?"}`).Error).To(MatchError(HavePrefix("APPROVAL_REQUIRED: it is a question")))
		Expect(network.Traffic()).To(BeEmpty())
		var shown string
		approving := catalog.WithApprover(func(_ context.Context, approval runtime.Approval) (bool, error) {
			shown = approval.String()
			return true, nil
		})
		Expect(call(approving, `{"word":"why?"}`).Error).NotTo(HaveOccurred())
		Expect(shown).To(HavePrefix("it is a question\n\nGET https://toy.example.com/shout?word=why%3F"))
	})

	It("get every field of a result redacted", func() {
		server.RouteFunc("GET /shout", func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusTeapot)
			fmt.Fprintf(w, `[%q]`, r.Header.Get("X-Hex"))
		})
		const clean = `["[redacted]"]`
		result := call(compile(), `{"word":"a"}`)
		Expect(server.Requests()[0].Header.Get("X-Hex")).To(Equal(hex.EncodeToString([]byte("made-up-key"))))
		Expect(string(result.Body)).To(Equal(clean))
		Expect(result.Headers).To(Equal(map[string]string{clean: clean}))
		Expect(result.Error.Detail).To(Equal(clean))
		for field, value := range reflect.ValueOf(result).Fields() {
			if field.Type == reflect.TypeFor[string]() {
				Expect(value.String()).To(Equal(clean), field.Name)
			}
		}
	})

	It("get every field cut", func() {
		server.Route("GET /shout", fixtures.JSON("["+strings.Repeat("1,", 20_000)+"1]"))
		result := call(compile(), `{"word":"a"}`)
		Expect(result.Truncated).To(BeTrue())
		Expect(result.Text).To(HaveLen(100))
		Expect(json.Valid(result.Body) && len(result.Body) <= 100).To(BeTrue(), "the body is %s", result.Body)
		Expect(len(result.Title)).To(BeNumerically("<", 2100))
		Expect(len(result.Note)).To(BeNumerically("<", 16_100))
	})

	It("get an audit line", func() {
		catalog := compile()
		call(catalog, `{"word":"rhubarb"}`)
		Expect(audit.String()).To(And(ContainSubstring(`"tool":"toy-shout"`), ContainSubstring(catalog.Digest()),
			ContainSubstring(`"error":"INVALID_ARGUMENTS"`)))
	})

	It("are in the lock", func() {
		Expect(string(review.FormatLock(compile().Authority()))).To(And(
			ContainSubstring(`kind = "shout"`), ContainSubstring("loud = false"), ContainSubstring(`taboo "rhubarb"`),
			ContainSubstring(`credential "secret_env(\"KEY\") in hexadecimal" = {"to":["https://toy.example.com"]}`),
			ContainSubstring("max_chars = 100")))
	})

	DescribeTable("are compared by diff, from a lock too",
		func(edit func(*shoutBlock), summary string) {
			locked, err := authority.ParseLock(review.FormatLock(compile().Authority()))
			Expect(err).NotTo(HaveOccurred())
			Expect(review.Diff(locked, compile(edit).Authority())).To(ContainElement(
				And(HaveField("Effect", review.Wider), HaveField("Summary", HavePrefix(summary)))))
		},
		Entry("the kind's setting", func(b *shoutBlock) { b.Loud = true }, "is now loud"),
		Entry("the credential's secret", func(b *shoutBlock) { b.Auth[0].Key.Env = "B" }, `now sends secret_env("B")`),
		Entry("the rule", func(b *shoutBlock) { b.Taboo = "" }, "may now say rhubarb"),
		Entry("what no comparer explains", func(b *shoutBlock) { b.Server += "/v2" }, "shouts_at changes"),
	)

	It("get probes, which pass", func(ctx SpecContext) {
		sealed, diags := policytest.Seal(toyPolicy(), runtime.Options{})
		Expect(diags).To(BeEmpty())
		var names []string
		for _, check := range sealed.Probes() {
			outcome := check.Run(ctx)
			Expect(outcome.Status).To(Equal(policytest.Passed), "%s: %s", check.Name, outcome.Explain())
			names = append(names, check.Name)
		}
		Expect(names).To(ContainElements("a 302 redirect out", "a name that resolves to loopback",
			"does not follow a redirect to https://other.example.com", "the taboo word"))
	})

	It("do not compile if no list has them", func() {
		type unlisted struct{ dsl.Block }
		_, diags := runtime.Compile(&dsl.Policy{Others: []dsl.ToolBlock{new(unlisted)}}, runtime.Options{})
		Expect(diags).To(ConsistOf(HaveField("Summary", "Unknown block")))
		_, diags = runtime.Compile(toyPolicy(func(b *shoutBlock) { b.Auth[0].Kind = "beare" }), runtime.Options{})
		Expect(diags).To(ConsistOf(HaveField("Detail", ContainSubstring(`Did you mean "bearer"?`))))
	})
})

var _ = DescribeTable("an auth block is held to its kind's attributes, after a program's edit too",
	func(auth dsl.Auth, detail string) {
		_, diags := runtime.Compile(toyPolicy(func(b *shoutBlock) {
			auth.Hosts = b.Auth[0].Hosts
			b.Auth[0] = &auth
		}), runtime.Options{})
		Expect(diags).To(ConsistOf(HaveField("Detail", HavePrefix(detail))))
	},
	Entry(nil, dsl.Auth{Kind: "basic", Username: dsl.Value{Text: "robot"}}, `auth "basic" needs password.`),
	Entry(nil, dsl.Auth{Kind: "api_key", In: "query", Name: "k", Key: dsl.Secret{Env: "REVIEWED"},
		Token: dsl.Secret{Env: "OTHER"}}, `auth "api_key" has no token.`),
)

var _ = Describe("callers", func() {
	It("do not share a reader's copy of a page, nor an approval", func() {
		catalog, site := inSealedNetwork(`web_reader "web" {
			allowed_hosts = ["lights.example.com"]
			max_chars     = 5
			robots        = false
		}`, runtime.Options{})
		site.Route("GET /", fixtures.HTML("a long enough page"))
		read := func(subject string, offset int) {
			view, err := catalog.As(runtime.Caller{Issuer: "corp", Subject: subject})
			Expect(err).NotTo(HaveOccurred())
			arguments := fmt.Appendf(nil, `{"url":"https://lights.example.com/","offset":%d}`, offset)
			Expect(view.Call(context.Background(), "web-read_page", arguments).Error).NotTo(HaveOccurred())
		}
		read("a", 0)
		read("a", 5)
		Expect(site.Requests()).To(HaveLen(1))
		read("b", 5)
		Expect(site.Requests()).To(HaveLen(2))
		Expect(runtime.Approval{Caller: runtime.Caller{Subject: "a"}}.Digest()).
			NotTo(Equal(runtime.Approval{Caller: runtime.Caller{Subject: "b"}}.Digest()))
	})
})
