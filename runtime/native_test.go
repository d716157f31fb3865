package runtime_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"math/big"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/check"
	"github.com/skrun/skrun/runtime/tool"
)

type order struct {
	ID     int64           `json:"id" jsonschema:"The order's number."`
	Amount json.Number     `json:"amount,omitempty"`
	Total  *big.Int        `json:"total,omitempty"`
	From   netip.Addr      `json:"from,omitzero"`
	Due    time.Time       `json:"due,omitzero"`
	Scan   []byte          `json:"scan,omitempty"`
	Extra  json.RawMessage `json:"extra,omitempty"`
	Any    any             `json:"any,omitempty"`
	Quoted int64           `json:"quoted,omitempty,string"`
}

func echo[T any](_ context.Context, _ *http.Client, arguments T) (T, error) { return arguments, nil }

type relayed struct {
	Method string `json:"method,omitempty"`
	URL    string `json:"url"`
}

// relay sends a request without the call's context, as a careless function would.
func relay(_ context.Context, client *http.Client, to relayed) (string, error) {
	request, _ := http.NewRequest(to.Method, to.URL, nil)
	response, err := client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

func replying[T any](run func(*http.Client) (T, error)) runtime.Function {
	return runtime.Func(func(_ context.Context, client *http.Client, _ struct{}) (T, error) { return run(client) })
}

var _ = Describe("a native tool", func() {
	var (
		network *fixtures.Network
		shop    *fixtures.Server
		options runtime.Options
		catalog *runtime.Catalog
	)
	policy := func(block, function string) string {
		return "native \"shop\" {\nallowed_hosts = [\"shop.example.com\"]\n" + block + "\nfunction \"f\" {\n" + function +
			"\n}\n}\n"
	}
	supply := func(f runtime.Function, block, function string) {
		GinkgoHelper()
		options.Native = map[string]runtime.Function{"shop-f": f}
		var err error
		catalog, err = compileText(policy(block, function), options)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(catalog.Close)
	}
	call := func(arguments string) tool.Result {
		return catalog.Call(context.Background(), "shop-f", []byte(arguments))
	}

	BeforeEach(func() {
		network = fixtures.NewNetwork()
		DeferCleanup(network.Close)
		shop = network.Host("shop.example.com").Fallback(fixtures.HTML("in stock"))
		network.Host("admin.example.test").Forbid()
		options = runtime.Options{Network: network, RootCAs: fixtures.RootCAs(),
			Secrets: func(dsl.Secret) (string, error) { return "the-policy-secret", nil }}
	})
	AfterEach(func() { Expect(network.Traffic().Leaks()).To(BeEmpty()) })

	It("takes its schema from the struct, and its description from the policy", func() {
		type arguments struct {
			Size string `json:"size" jsonschema:"The size."`
			Note string `json:"note,omitempty"`
		}
		sizes := func(schema *jsonschema.Schema) { schema.Properties["size"].Enum = []any{"S", "L"} }
		supply(runtime.Func(echo[arguments], sizes), "", `description = "Order a shirt."`)
		Expect(catalog.Tool("shop-f").Description).To(Equal("Order a shirt."))
		Expect(catalog.Tool("shop-f").InputSchema).
			To(MatchJSON(`{"type": "object", "required": ["size"], "additionalProperties": false,
			"properties": {"size": {"type": "string", "description": "The size.", "enum": ["S", "L"]},
				"note": {"type": "string"}}}`))
		Expect(call(`{"size": "M"}`).Error).To(MatchError(ContainSubstring(`size must be one of "S", "L"`)))
	})

	It("keeps every digit, and reads types that decode themselves", func() {
		supply(runtime.Func(echo[order]), "", "")
		const arguments = `{"id":9007199254740993,"amount":1.10,"total":123456789012345678901234567890,"from":"192.0.2.1",` +
			`"due":"2027-01-02T09:31:47Z","scan":"AAE=","extra":[1.50,"<é>"],"any":9007199254740995,"quoted":"5"}`
		Expect(string(call(arguments).Body)).To(Equal(arguments))
		Expect(string(call(`{"id": "7", "amount": null}`).Body)).To(Equal(`{"id":7}`))
	})

	DescribeTable("refuses arguments before the function runs", func(arguments, detail string) {
		ran := false
		supply(runtime.Func(func(context.Context, *http.Client, order) (bool, error) { ran = true; return true, nil }), "",
			"")
		Expect(call(arguments).Error).To(MatchError(And(HavePrefix("INVALID_ARGUMENTS"), ContainSubstring(detail))))
		Expect(ran).To(BeFalse())
	},
		Entry("missing", `{}`, "id is required"),
		Entry("in another case", `{"id": 1, "ID": 2}`, "ID is unknown"),
		Entry("too large for the type", `{"id": 9223372036854775808}`, "id must fit the type int64"),
		Entry("not a time", `{"id": 1, "due": "tomorrow"}`, "tomorrow"),
	)

	It("sends through the gate, with the block's credentials, and audits where it went", func() {
		var log bytes.Buffer
		options.Audit = &log
		supply(runtime.Func(relay), lightsBearer, "")
		result := call(`{"url": "https://shop.example.com/stock?item=1"}`)
		Expect(string(result.Body)).To(Equal(`"in stock"`))
		Expect(result.FinalURL).To(Equal("https://shop.example.com/stock?item=1"))
		Expect(shop.Requests()[0].Header.Get("Authorization")).To(Equal("Bearer the-policy-secret"))
		Expect(log.String()).To(ContainSubstring(`"final_url":"https://shop.example.com/stock","status":200`))
	})

	It("cannot leave the allowlist, directly or by a redirect", func() {
		shop.Route("/out", fixtures.Redirect(302, "https://admin.example.test/"))
		supply(runtime.Func(relay), "max_redirects = 2", "")
		Expect(call(`{"url": "https://admin.example.test/"}`).Code()).To(Equal(tool.DomainNotAllowed))
		Expect(call(`{"url": "https://shop.example.com/out"}`).Code()).To(Equal(tool.RedirectNotAllowed))
	})

	It("cannot write if it is declared read_only", func() {
		supply(runtime.Func(relay), "", "read_only = true")
		Expect(call(`{"method": "DELETE", "url": "https://shop.example.com/"}`).Error).
			To(MatchError(ContainSubstring("read_only")))
		Expect(shop.Traffic()).To(BeEmpty())
		Expect(call(`{"url": "https://shop.example.com/"}`).Error).NotTo(HaveOccurred())
	})

	It("cannot use its client after the call", func() {
		var kept *http.Client
		supply(replying(func(client *http.Client) (bool, error) { kept = client; return true, nil }), "", "")
		call("")
		Expect(relay(context.Background(), kept, relayed{URL: "https://shop.example.com/"})).Error().
			To(MatchError(context.Canceled))
		Expect(shop.Traffic()).To(BeEmpty())
	})

	DescribeTable("redacts an echoed secret before cutting", func(auth string) {
		options.Auth = func(_ context.Context, request *http.Request, _ *tool.Operation) error {
			request.Header.Set("Authorization", "Bearer the-program-secret")
			return nil
		}
		shop.RouteFunc("/", func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(w, r.Header.Get("Authorization")+strings.Repeat(".", 20))
		})
		supply(runtime.Func(relay), "max_chars = 20\n"+auth, "")
		result := call(`{"url": "https://shop.example.com/"}`)
		Expect(result.String()).To(And(ContainSubstring("[redacted]"), Not(ContainSubstring("the-p"))))
		Expect(result.Truncated).To(BeTrue())
	}, Entry("of the policy", lightsBearer), Entry("of Options.Auth", `auth "callback" {}`))

	It("cuts a list and stays valid", func() {
		supply(replying(func(*http.Client) (map[string][]int, error) {
			return map[string][]int{"n": make([]int, 100)},
				nil
		}), "max_chars = 13", "")
		result := call("")
		Expect(result.Body).To(MatchJSON(`{"n": [0, 0, 0]}`))
		Expect(result.Note).To(ContainSubstring("97 of the 100"))
	})

	DescribeTable("with a reply that cannot be cut", func(function string, code tool.Code) {
		supply(replying(func(*http.Client) (order, error) { return order{ID: 1 << 60}, nil }), "max_chars = 10", function)
		Expect(call("")).To(And(HaveField("Code()", code), HaveField("Truncated", code == ""), HaveField("Body", BeEmpty())))
	}, Entry("fails a read", "read_only = true", tool.TooLarge), Entry(
		"does not invite the repeat of a write", "", tool.Code("")))

	DescribeTable("ends at the timeout though the function does not", func(function string, code tool.Code) {
		release := make(chan struct{})
		defer close(release)
		supply(replying(func(*http.Client) (bool, error) { <-release; return true, nil }), `timeout = "10ms"`, function)
		Expect(call("").Code()).To(Equal(code))
	}, Entry("a read", "read_only = true", tool.Timeout), Entry("a write", "", tool.OutcomeUnknown))

	DescribeTable("codes a failure", func(run func(*http.Client) (any, error), want string) {
		DeferCleanup(slog.SetDefault, slog.Default())
		slog.SetDefault(slog.New(slog.DiscardHandler))
		supply(replying(run), "", "")
		Expect(call("").Error).To(MatchError(HavePrefix(want)))
	},
		Entry("an error", func(*http.Client) (any, error) { return nil, errors.New("sold out") },
			"FUNCTION_FAILED: sold out"),
		Entry("a coded error", func(*http.Client) (any, error) { return nil, check.Invalid("no such item") },
			"INVALID_ARGUMENTS: no such item"),
		Entry("a panic", func(*http.Client) (any, error) { panic("private") }, "INTERNAL: the tool failed unexpectedly"),
		Entry("a reply that is not JSON", func(*http.Client) (any, error) { return make(chan int), nil },
			"INTERNAL: the function ran"),
	)

	It("waits for approval of its exact arguments, and counts against the rate limit", func() {
		supply(runtime.Func(relay), `rate_limit = "1/h"`, "approval = true")
		const arguments = `{"url":"https://shop.example.com/"}`
		Expect(call(arguments).Code()).To(Equal(tool.ApprovalRequired))
		Expect(shop.Traffic()).To(BeEmpty())
		catalog = catalog.WithApprover(func(_ context.Context, asked runtime.Approval) (bool, error) {
			return asked.Tool == "shop-f" && string(asked.Request.Body) == arguments, nil
		})
		Expect(call(arguments).Error).NotTo(HaveOccurred())
		Expect(call(arguments).Code()).To(Equal(tool.RateLimited))
		Expect(shop.Requests()).To(HaveLen(1))
	})

	It("has the same digest in a program that lacks the function, where a call says so", func() {
		supply(runtime.Func(echo[order]), "", "")
		digest := catalog.Digest()
		catalog, _ = compileText(policy("", ""), runtime.Options{WithoutNative: true})
		Expect(catalog.Digest()).To(Equal(digest))
		Expect(call(`{"id": 1}`).Code()).To(Equal(tool.FunctionMissing))
	})

	type tree struct{ Children []tree }
	type wrapped struct {
		relayed `json:"to"`
	}
	DescribeTable("is a diagnostic", func(functions map[string]runtime.Function, want string) {
		Expect(compileText(policy("", ""), runtime.Options{Native: functions})).Error().To(MatchError(ContainSubstring(want)))
	},
		Entry("if the program lacks it", nil, "Missing function\n  on tools.hcl line 4:"),
		Entry("if the policy lacks it", map[string]runtime.Function{"shop-f": runtime.Func(relay),
			"shop-g": runtime.Func(relay)}, `Options.Native has "shop-g"`),
		Entry("if it takes no struct", map[string]runtime.Function{"shop-f": runtime.Func(echo[string])}, "must be a struct"),
		Entry("if its schema would mislead", map[string]runtime.Function{"shop-f": runtime.Func(echo[wrapped])},
			"make it a named field"),
		Entry("if its type has no schema", map[string]runtime.Function{"shop-f": runtime.Func(echo[tree])}, "cycle"),
	)
})
