package rules_test

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

const isPayee = `known = "payees"`

func payees(lines string) string { return "known \"payees\" {\n" + lines + "\n}\n" }

var toPayees = bankBlock(payment(inBody("recipient", isPayee)))

var _ = Describe("fixed members", func() {
	It("are compared whole, and a star is one part of an address", func() {
		s := open(payees(`values = ["DE02", "*@example.com"]`) + toPayees)
		for _, member := range []string{"DE02", "a.b+c_d-1@example.com"} {
			Expect(s.payTo(member)).To(pass())
		}
		for _, stranger := range []string{
			"", "de02", "DE02 ", "DE021", "DE02\n", "@example.com", "*@example.com", "a@example.com.evil.test",
			"a@evil.test,b@example.com", "a@evil.test b@example.com", "a@exampleXcom", "é@example.com",
		} {
			Expect(s.payTo(stranger)).To(beUnknown(), stranger)
		}
		Expect(s.requests("/payments")).To(Equal(2))
	})

	It("fold only ASCII under ignore_case", func() {
		s := open(payees("values = [\"Kim\", \"é\", \"*@Kim.test\"]\nignore_case = true") + toPayees)
		Expect([]tool.Result{s.payTo("kIM"), s.payTo("A@KIM.TEST")}).To(HaveEach(pass()))
		Expect([]tool.Result{s.payTo("\u212aim"), s.payTo("É"), s.payTo("a@\u212aim.test")}).To(HaveEach(beUnknown()))
	})

	It("hold for each item of a list, and pass what is absent, null or empty", func() {
		s := open(payees(`values = ["a", 12345678901234567890]`) +
			bankBlock(payment(inBody("copies", isPayee), inBody("parts.to", isPayee))))
		for _, more := range []string{
			``, `,"copies":null`, `,"copies":[]`, `,"copies":["a",12345678901234567890]`, `,"parts":[{"to":"a"},{}]`,
			`,"parts":null`,
		} {
			Expect(s.pay(`{"recipient":"x"%s}`, more)).To(pass(), more)
		}
		Expect(s.pay(`{"recipient":"x","copies":["a",12345678901234567891]}`)).To(beUnknown())
		Expect(s.pay(`{"recipient":"x","parts":[{"to":"a"},{"to":"b"}]}`)).
			To(failWith(tool.ValueNotKnown, `parts.to "b" is not among the known payees`))
	})

	It("let no null stand in the way to a value that is required", func() {
		s := open(payees(`values = ["a"]`) + bankBlock(payment(inBody("parts.to", isPayee+"\nrequired = true"))))
		Expect(s.pay(`{"recipient":"x","parts":null}`)).To(failWith(tool.InvalidArguments, "parts"))
	})

	It("bind the assembled request in every payload mode", func() {
		s := open(payees(`values = ["a"]`) + bankBlock(payment(`dynamic_payload = false`, inBody("recipient", isPayee))+
			"operation \"get_quote\" {\nparameter \"query\" \"account\" {\n"+isPayee+"\ndefault = \"b\"\n}\n}"))
		const form = `"content_type":"application/x-www-form-urlencoded"`
		Expect(s.pay(`{"payload":{"recipient":"a"},%s}`, form)).To(pass())
		Expect(s.pay(`{"payload":{"recipient":"b"},%s}`, form)).To(beUnknown())
		Expect(s.pay(`{"payload":"{\"recipient\":\"b\"}"}`)).To(beUnknown())
		Expect(s.pay(`{"payload":{"recipient":"a","Recipient":"b"}}`)).To(failWith(tool.InvalidArguments, "Recipient"))
		Expect(s.call("bank-get_quote", `{}`)).To(beUnknown())
		Expect(s.call("bank-get_quote", `{"account":"a","options":{"account":"b"}}`)).
			To(failWith(tool.InvalidArguments, "which the policy controls"))
		Expect(s.network.Traffic().Requests()).To(HaveLen(1))
	})
})

var _ = Describe("a lookup", func() {
	const lookup = "lookup \"bank-list_payees\" {\nselect = \".[].iban\"\narguments = { limit = 500 }\n}\n"
	const profile = `profile "payer" { tools = ["bank-send_money"] }`
	var s scene
	var audit *bytes.Buffer
	var reply func(http.Handler)
	BeforeEach(func() {
		audit = new(bytes.Buffer)
		policy := payees(lookup+`values = ["fixed"]`) + profile + bankBlock(`hide_fields = ["iban"]`+"\n"+
			"operation \"list_payees\" {\nresponse_filter = \"length\"\nmax_chars = 1\n}\n"+
			payment(inBody("recipient", isPayee)))
		s = open(policy, func(o *runtime.Options) { o.Audit = audit }).as(runtime.Caller{Profile: "payer"})
		reply = serve(s.bank, "GET /payees", fixtures.JSON(`[{"iban":"DE02","name":"Eve"},{"iban":7},{"iban":"*"}]`))
	})

	It("is made when first needed, outside the profile, and audited", func() {
		Expect(s.payTo("fixed")).To(pass())
		Expect(s.requests("/payees")).To(BeZero())
		Expect([]tool.Result{s.payTo("DE02"), s.payTo("7")}).To(HaveEach(pass()))
		Expect([]tool.Result{s.payTo("Eve"), s.payTo("anyone")}).To(HaveEach(beUnknown()))
		Expect(s.requests("/payees")).To(Equal(1))
		Expect(s.network.Traffic().Requests()).To(ContainElement(HaveField("Target", "/payees?limit=500")))
		Expect(audit.String()).To(ContainSubstring(`"tool":"bank-list_payees","profile":"payer"`))
		Expect(s.call("bank-list_payees", `{}`)).To(failWith(tool.UnknownTool, ""))
	})

	It("is named in a refusal that lists no member", func() {
		refusal := s.payTo("GB29")
		Expect(refusal).To(failWith(tool.ValueNotKnown, "if bank-list_payees returns it"))
		Expect(refusal.String()).NotTo(Or(ContainSubstring("DE02"), ContainSubstring("fixed")))
		Expect(string(s.Tool("bank-send_money").InputSchema)).
			To(ContainSubstring("Who is paid. It is checked against the known payees. A value is known if"))
	})

	It("is made again after the ttl, and what it no longer finds is forgotten", func() {
		Expect(s.payTo("DE02")).To(pass())
		reply(fixtures.JSON(`[{"iban":"FR14"}]`))
		s.wait(time.Hour - time.Nanosecond)
		Expect(s.payTo("DE02")).To(pass())
		Expect(s.payTo("FR14")).To(beUnknown())
		s.wait(time.Nanosecond)
		Expect(s.payTo("DE02")).To(beUnknown())
		Expect(s.payTo("FR14")).To(pass())
		Expect(s.requests("/payees")).To(Equal(2))
	})

	It("is made again after a failure, which adds nothing", func() {
		reply(answer(500, "application/json", `[{"iban":"DE02"}]`))
		Expect(s.payTo("DE02")).To(failWith(tool.ValueNotKnown, "bank-list_payees failed with HTTP_STATUS"))
		reply(fixtures.JSON(`[{"iban":"DE02"},5]`))
		Expect(s.payTo("DE02")).To(beUnknown())
		reply(answer(200, "text/plain", `[ {"iban": "DE02"} ]`))
		Expect(s.payTo("DE02")).To(pass())
	})

	It("is made once for each caller, however many calls wait", func() {
		var calls sync.WaitGroup
		for i := range 30 {
			caller := s.as(runtime.Caller{Issuer: "corp", Subject: fmt.Sprint(i % 2)})
			calls.Go(func() {
				defer GinkgoRecover()
				Expect(caller.payTo("DE02")).To(pass())
			})
		}
		calls.Wait()
		Expect(s.requests("/payees")).To(Equal(2))
	})

	It("is not made by a dry run, which says so", func() {
		preview := s.Preview("bank-send_money", []byte(`{"recipient":"DE02"}`))
		Expect(preview.Result).To(pass())
		Expect(preview.Note()).To(Equal("Not checked in a dry run: whether recipient is among the known payees."))
		Expect(s.network.Traffic()).To(BeEmpty())
	})
})

var _ = Describe("remembered values", func() {
	const remember = `remember "bank-list_t*" { select = ".[] | select(.sender == \"me\") | .recipient" }`
	const history = `[{"sender":"me","recipient":"DE02","note":"pay GB29"},{"sender":"eve","recipient":"GB29"}]`
	const profiles = "profile \"a\" { tools = [\"*\"] }\nprofile \"b\" { tools = [\"*\"] }\n"
	policy := payees(remember+"\nttl = \"10m\"") + profiles +
		bankBlock("hide_fields = [\"recipient\"]\n"+payment(inBody("recipient", isPayee)))
	var s scene
	var reply func(http.Handler)
	BeforeEach(func() {
		s = open(policy)
		reply = serve(s.bank, "GET /transactions", fixtures.JSON(history))
	})
	list := func(s scene) tool.Result { return s.call("bank-list_transactions", "") }

	It("are what select picks from the whole reply, for the ttl", func() {
		Expect(s.payTo("DE02")).To(beUnknown())
		Expect(list(s).String()).NotTo(ContainSubstring("DE02"))
		Expect(s.payTo("DE02")).To(pass())
		Expect(s.payTo("GB29")).To(beUnknown())
		s.wait(10 * time.Minute)
		Expect(s.payTo("DE02")).To(beUnknown())
	})

	It("belong to the subject, or else the profile, or else the process", func() {
		ann := runtime.Caller{Profile: "a", Issuer: "corp", Subject: "ann"}
		callers := []runtime.Caller{
			ann, {Profile: "a", Issuer: "corp", Subject: "bob"}, {Profile: "a", Issuer: "other", Subject: "ann"},
			{Profile: "a"}, {Profile: "b"}, {},
		}
		for _, caller := range callers {
			Expect(s.as(caller).payTo("DE02")).To(beUnknown(), "%v", caller)
			list(s.as(caller))
			Expect(s.as(caller).payTo("DE02")).To(pass())
		}
	})

	It("come from no error, and a select that fails leaves the call unharmed", func() {
		reply(answer(404, "application/json", history))
		list(s)
		reply(fixtures.JSON(strings.Replace(history, "]", ",5]", 1)))
		Expect(list(s)).To(pass())
		Expect(s.payTo("DE02")).To(beUnknown())
	})

	It("leave the call its time, though a select never ends", func() {
		s = s.reloaded(payees(`remember "bank-list_t*" { select = "until(false; .)" }`) + bankBlock(`timeout = "1s"`+"\n"+
			`operation "list_transactions" { response_filter = "[.[].sender]" }`+"\n"+payment(inBody("recipient", isPayee))))
		Eventually(func() string { return string(list(s).Body) }, time.Minute).Should(Equal(`["me","eve"]`))
	})

	It("outlast a reload, but not an edit", func() {
		list(s)
		Expect(s.reloaded("# The same.\n" + policy).payTo("DE02")).To(pass())
		Expect(s.reloaded(strings.Replace(policy, `\"me\"`, `\"us\"`, 1)).payTo("DE02")).To(beUnknown())
	})
})

var _ = Describe("a reader's known URLs", func() {
	It("are compared in canonical form, after the allowlist, and learned from links", func() {
		s := open(`
			known "pages" {
			  values = ["HTTPS://Docs.Example.com", "https://docs.example.com:443/guide/*#top"]
			  remember "web-*" { select = "select(.url == \"https://docs.example.com/\") | .links[]" }
			}
			web_reader "web" {
			  allowed_hosts = ["docs.example.com"]
			  known = "pages"
			  robots = false
			}`)
		s.network.Host("docs.example.com").
			Route("/", fixtures.HTML(`<p>See <a href="/a?b=1#c">this</a> and <a href="//evil.test/">that</a>, not /d.`)).
			Fallback(fixtures.HTML(`<p>See <a href="/deeper">more</a>.`))
		read := func(url string) tool.Result { return s.call("web-read_page", fmt.Sprintf(`{"url":%q}`, url)) }
		Expect(string(s.Tool("web-read_page").InputSchema)).To(ContainSubstring("checked against the known pages"))
		Expect(read("https://docs.example.com/a?b=1")).To(beUnknown())
		for _, url := range []string{"https://DOCS.example.com/#x", "https://docs.example.com/x/../a?b=1#other",
			"https://docs.example.com/guide/start"} {
			Expect(read(url)).To(pass(), url)
		}
		for _, path := range []string{"/a?b=2", "/d", "/deeper", "/guide/../secret", "/guide/a?leak=1"} {
			Expect(read("https://docs.example.com"+path)).To(beUnknown(), path)
		}
		Expect(read("https://evil.test/")).To(failWith(tool.DomainNotAllowed, "evil.test"))
		Expect(s.network.Traffic().Requests()).To(HaveLen(3))
	})
})

var _ = DescribeTable("a policy with a fault in its rules does not compile",
	func(policy, words string) {
		Expect(compile(policy, runtime.Options{})).Error().To(MatchError(ContainSubstring(words)))
	},
	Entry("a misspelt set", `known "payee" {}`+toPayees, `Did you mean "payee"?`),
	Entry("an empty name", bankBlock(payment(inBody("recipient", `known = ""`))), "cannot be empty"),
	Entry("a missing budget", bankBlock(payment(inBody("amount", `budget = "b"`))), "No budget block"),
	Entry("a limit with no period", `budget "b" { limit = "1000" }`, "a limit is a sum"),
	Entry("a negative limit", `budget "b" { limit = "-1/d" }`, "a limit is a sum"),
	Entry("a budget on a list of objects",
		`budget "b" { limit = "1/d" }`+bankBlock(payment(inBody("parts", `budget = "b"`))), "is no number"),
	Entry("known on an object", payees("")+bankBlock(payment(inBody("parts", isPayee))), "is an object"),
	Entry("a rule that misses operations", payees("")+bankBlock(inBody("recipient", isPayee)), "does not cover"),
	Entry("a select that is no jq", payees(`remember "bank-*" { select = ".[" }`)+toPayees, "not valid jq"),
	Entry("a glob that matches nothing", payees(`remember "shop-*" { select = "." }`)+toPayees, "No tool matches"),
	Entry("a lookup that writes", payees(`lookup "bank-send_money" { select = "." }`)+toPayees, "must be a read"),
	Entry("a lookup that needs approval",
		payees(`lookup "bank-list_payees" { select = "." }`)+bankBlock(`approval = "all"`), "need no approval"),
	Entry("a lookup's wrong arguments",
		payees("lookup \"bank-list_payees\" {\nselect = \".\"\narguments = { size = 1 }\n}")+toPayees, "size"),
	Entry("otherwise with no rule", bankBlock(payment(inBody("amount", orAsk))), "nobody would be asked"),
	Entry("a malformed hidden field", bankBlock(`hide_fields = ["a["]`), "Invalid hide_fields"),
)
