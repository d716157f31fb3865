package jq_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/jq"
	"github.com/skrun/skrun/runtime/tool"
)

// A generator makes programs and inputs from so few names that the two often meet.
type generator struct{ *rand.Rand }

func (g generator) oneOf(choices ...string) string { return choices[g.IntN(len(choices))] }

func (g generator) several(most int, one func() string) string {
	parts := make([]string, g.IntN(most+1))
	for i := range parts {
		parts[i] = one()
	}
	return strings.Join(parts, ",")
}

func (g generator) input(depth int) string {
	kind := g.IntN(2 + depth*2)
	switch {
	case kind == 0:
		return g.oneOf("null", "true", "false", "0", "-0", "1", "1.0", "1.50", "-2", "1e2", "1E400",
			"9007199254740993", "123456789012345678901234567890")
	case kind == 1:
		return g.oneOf(`""`, `"a"`, `"b"`, `"\u0061"`, `"é😀z"`, `"\ud83d\ude00"`, `"\\"`, `"\\\""`, `"\\u"`,
			`"a\/b\n"`, `"[,{]}:"`, `"\u007f\u0008<"`)
	case kind%2 == 0:
		return "[" + g.several(4, func() string { return g.input(depth - 1) }) + "]"
	}
	member := func() string { return g.oneOf(`"a"`, `"b"`, `"c"`, `"ab"`, `"é"`, `""`) + ":" + g.input(depth-1) }
	return "{" + g.several(5, member) + "}"
}

// oddInput has one of the things that a projection leaves to a worker, or must get right.
func (g generator) oddInput() string {
	odd := g.oneOf(`{"\u0061":1}`, `{"a\"":1}`, `"\ud800"`, "\"\xff\"", "\"\x7f\"", "[1, 2]", `{"a" :1}`, "1 ", " 1")
	return fmt.Sprintf(g.oneOf("%s", "[%s]", `{"a":%s,"b":2}`), odd)
}

func (g generator) path() string {
	path := g.oneOf(".a", ".b", `."é"`, ".[]", ".[0]", ".[1:]", "(.)")
	for range g.IntN(3) {
		path += g.oneOf(".a", ".c", `["b"]`, `[""]`, "[]", "[]", "[1]", "[-1]", "[-3]", "[:2]", "[-2:]", "[2:1]",
			"[1:-1]", "?", "?", "?")
	}
	return path
}

func (g generator) program(depth int) string {
	if depth == 0 {
		if g.IntN(3) > 0 {
			return g.path()
		}
		return g.oneOf(".", ".", "length", "not", "first", "last", "values", "empty", "null", "true", "false", "1",
			"1.5", "1.50", "-2", "0", "-0", "100", `"a"`, `"\u007f\n"`, "[]", "{}", ".[1.5]", ".[1,0]", `"\(.)"`)
	}
	inner := func() string { return g.program(g.IntN(depth)) }
	if g.IntN(6) == 0 {
		field := func() string {
			return g.oneOf("a", "b", `"é"`, `"\""`, "c") + g.oneOf("", ":("+inner()+")")
		}
		return "{" + g.several(3, field) + "}"
	}
	form := g.oneOf("@ | @", "@ | @", "(@) | @", "@, @", "(@) // (@)", "(@)?", "(@)?", "[@]", "[@][0]", "map(@)",
		"select(@)", "(@) and (@)", "(@) or (@)", "(@) "+g.oneOf("==", "!=", "<", "<=", ">", ">=")+" (@)",
		"if @ then @ else @ end", "if @ then @ elif @ then @ end", ".[]? | @")
	for strings.Contains(form, "@") {
		form = strings.Replace(form, "@", inner(), 1)
	}
	return form
}

// outcome keeps of an error only what a caller is told.
func outcome(result []byte, err error) string {
	switch {
	case jq.IsTooLarge(err):
		return "too large"
	case err != nil:
		return "failed"
	}
	return string(result)
}

// compareWithGojq reports whether a projection gave a result, which must then be gojq's.
func compareWithGojq(seed uint64) (compared bool) {
	random := generator{rand.New(rand.NewPCG(seed, 1))}
	text, input := random.program(random.IntN(4)), random.input(random.IntN(4))
	if random.IntN(30) == 0 {
		input = random.oddInput()
	}
	attribute, maxBytes := random.oneOf("response_filter", "response_filter", "select"), 1<<(4+random.IntN(12))
	program, err := jq.Compile(text)
	Expect(err).NotTo(HaveOccurred(), text)
	result, err := program.Project(attribute, []byte(input), maxBytes)
	if errors.Is(err, jq.ErrNeedsWorker) {
		return false
	}
	want := outcome(program.Interpret(attribute, []byte(input), maxBytes))
	Expect(outcome(result, err)).To(Equal(want), "%s = %s on %s", attribute, text, input)
	return err == nil && len(result) > 0
}

func issues(count int) []byte {
	const issue = `{"id":7,"title":"A title","state":"open","user":{"login":"ann","id":3},"labels":[{"name":"bug"}],` +
		`"body":"Some words, and then some more words.\nA second line follows, as it so often does."}`
	return []byte(`{"items":[` + strings.Repeat(issue+",", count-1) + issue + `]}`)
}

var _ = Describe("a projection", func() {
	It("gives what gojq gives", func() {
		const cases = 20_000
		withOutput := 0
		for seed := range uint64(cases) {
			if compareWithGojq(seed) {
				withOutput++
			}
		}
		Expect(withOutput).To(BeNumerically(">", cases/4))
	})

	// With other seeds, the test above meets this fault of gojq's optimiser a few times in a million.
	It("gives what jq gives where a constant follows a condition", func() {
		Expect(filter("select(.[1:] or .[0] | [])", "[false]")).To(Equal("[false]"))
	})

	DescribeTable("needs no worker for a large reply",
		func(text string) {
			program, input := compile(text), issues(2000)
			want, err := program.Interpret("response_filter", input, 1<<20)
			Expect(err).NotTo(HaveOccurred())
			Expect(program.Project("response_filter", input, 1<<20)).To(Equal(want))
		},
		Entry(nil, "."),
		Entry(nil, ".items | map({id, title}) | .[:2]"),
		Entry(nil, `[.items[] | select(.state == "open" and .labels != []) | {id, by: .user.login, body: .body[:9]}]`),
		Entry(nil, `{count: (.items | length), labels: [.items[].labels[]?.name], next: (.next // "none")}`),
	)

	DescribeTable("gives up when its cost outgrows its input",
		func(text string, input []byte) {
			_, err := compile(text).Project("response_filter", input, 1<<30)
			Expect(err).To(MatchError(jq.ErrNeedsWorker))
		},
		Entry("by doubling a value", strings.Repeat("[., .] | ", 60)+"length", issues(1)),
		Entry("by doubling its outputs", strings.Repeat("(., .) | ", 60)+"empty", issues(1)),
		Entry("by doubling its work", strings.Repeat("(., .) | (", 60)+"empty"+strings.Repeat(")", 60), issues(1)),
		Entry("by searching again and again", strings.Repeat("(., .) | ", 12)+".items[-1] | empty", issues(2000)),
		Entry("by comparing a long number", ". > 1", []byte(strings.Repeat("9", 1000))),
		Entry("by nesting", ".", []byte(strings.Repeat("[", 1000)+strings.Repeat("]", 1000))),
	)

	It("allocates nothing for each item that it passes over", func() {
		program, input := compile("[.items[] | {id, title}]"), issues(2000)
		Expect(testing.AllocsPerRun(1, func() { _, _ = program.Project("response_filter", input, 1<<20) })).
			To(BeNumerically("<", 100))
	})

	It("stops when its call has ended", func() {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		_, failure := compile(".").Filter(ctx, tool.Caller{}, issues(1000), 1<<20)
		Expect(failure).To(HaveField("Code", tool.Timeout))
	})
})

func BenchmarkFilter(b *testing.B) {
	input := issues(270)
	for _, c := range []struct{ name, text string }{
		{"projection", "[.items[] | {id, title}]"},
		{"in a worker", "[.items[] | {id, title: (.title | ascii_downcase)}]"},
	} {
		b.Run(c.name, func(b *testing.B) {
			program, _ := jq.Compile(c.text)
			b.SetBytes(int64(len(input)))
			for b.Loop() {
				if _, failure := program.Filter(b.Context(), tool.Caller{}, input, 1<<20); failure != nil {
					b.Fatal(failure)
				}
			}
		})
	}
}
