package jq_test

import (
	"context"
	"encoding/json"
	"strings"
	"sync"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/jq"
	"github.com/skrun/skrun/runtime/tool"
)

func TestJQ(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "jq")
}

func compile(text string) *jq.Program {
	GinkgoHelper()
	program, err := jq.Compile(text)
	Expect(err).NotTo(HaveOccurred())
	return program
}

func filter(text, input string) (string, *tool.Error) {
	GinkgoHelper()
	output, failure := compile(text).Filter(context.Background(), tool.Caller{}, []byte(input), 1000)
	return string(output), failure
}

func numbers(from, to int) string {
	var list []int
	for n := from; n < to; n++ {
		list = append(list, n)
	}
	text, _ := json.Marshal(list)
	return string(text)
}

var _ = Describe("a program", func() {
	It("is refused if it does not compile", func() {
		for _, text := range []string{"", ".[", "nothing", "$x", "input", `import "a" as a; .`} {
			Expect(jq.Compile(text)).Error().To(HaveOccurred(), text)
		}
	})

	DescribeTable("filters",
		func(text, want string) {
			Expect(filter(text, `[{"price":1.50,"id":9007199254740993},{"id":2}]`)).To(Equal(want))
		},
		Entry(nil, "sort_by(.id) | last", `{"id":9007199254740993,"price":1.50}`),
		Entry(nil, ".[].id + 1", `[9007199254740994,3]`),
		Entry(nil, "limit(0; .)", ""),
		Entry("with no environment", "[env, $ENV]", `[{},{}]`),
		Entry("with a name defined anew", "def length: 7; length", "7"),
	)

	DescribeTable("selects texts and numbers, and nothing else",
		func(text string) {
			input := []byte(`["a\"\u00e9",1.50,9007199254740993,-1,null,true,["b"],{"c":"d"}]`)
			Expect(compile(text).Select(context.Background(), tool.Caller{}, input, 1000)).
				To(Equal([]string{`a"é`, "1.50", "9007199254740993", "-1"}))
			Expect(compile(text).Select(context.Background(), tool.Caller{}, []byte("[]"), 1000)).To(BeEmpty())
			_, failure := compile(text).Select(context.Background(), tool.Caller{}, input, 20)
			Expect(failure).To(MatchError(ContainSubstring("select's output is larger")))
		},
		Entry("as a projection", ".[]"),
		Entry("in a worker", ".[] as $item | $item"),
	)

	DescribeTable("is stopped within one step, and then works on a small input",
		func(text, large string, code tool.Code, small, want string) {
			_, failure := filter(text, large)
			Expect(failure).To(HaveField("Code", code))
			Expect(filter(text, small)).To(Equal(want))
		},
		Entry("that makes a huge list", "reduce .[] as $u (null; .[$u.id] = $u.name) | until(length < 9; .)",
			`[{"id":300000000,"name":"a"}]`, tool.TooLarge, `[{"id":1,"name":"a"}]`, `[null,"a"]`),
		Entry("that makes a huge text", ".sep as $s | .items | join($s)",
			`{"sep":"`+strings.Repeat("x", 100_000)+`","items":`+numbers(0, 50_000)+`}`, tool.TooLarge,
			`{"sep":"-","items":["a","b"]}`, `"a-b"`),
		Entry("that recurses deeply", `. as $key | {} | setpath($key | split("."); 1)`,
			`"`+strings.Repeat(".", 1_000_000)+`"`, tool.TooLarge, `"a.b"`, `{"a":{"b":1}}`),
		Entry("that takes quadratic time", ".[0] - .[1] | length",
			"["+numbers(0, 100_000)+","+numbers(100_000, 200_000)+"]", tool.Timeout, "[[1,2],[2]]", "1"),
	)

	It("may make far more garbage than it may hold", func() {
		Expect(filter(`reduce range(100) as $i (0; . + ("x" * 4000000 | utf8bytelength))`, "1")).To(Equal("400000000"))
	})

	It("is unharmed by others that run out of memory beside it", func() {
		var greedy sync.WaitGroup
		defer greedy.Wait()
		for range 3 {
			greedy.Go(func() {
				defer GinkgoRecover()
				_, failure := filter(`. as $s | [repeat($s * 1000000)] | length`, `"some text"`)
				Expect(failure).To(HaveField("Code", tool.TooLarge))
			})
		}
		Expect(filter("reduce range(.) as $n (0; . + 1)", "20000")).To(Equal("20000"))
	})

	DescribeTable("quotes none of its input when it fails",
		func(text string) {
			_, failure := filter(text, `["private"]`)
			Expect(failure).To(HaveField("Code", tool.FilterFailed))
			Expect(failure.Detail).NotTo(ContainSubstring("private"))
		},
		Entry(nil, ".id"), Entry(nil, ".[0] + 1"), Entry(nil, "error"), Entry(nil, "halt_error"),
	)
})
