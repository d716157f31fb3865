package check_test

import (
	"math/rand/v2"
	"regexp"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/check"
)

var _ = Describe("a pattern", func() {
	DescribeTable("means what ECMA-262 says, in both engines",
		func(pattern string, good, bad []string) {
			for _, prefix := range []string{"", "(?!never)"} { // a look-ahead needs the backtracking engine
				compiled, err := check.CompilePattern(prefix + pattern)
				Expect(err).NotTo(HaveOccurred())
				Expect(compiled.String()).To(Equal(prefix + pattern))
				for _, text := range good {
					Expect(compiled.MatchString(text)).To(BeTrue(), "%s on %q", compiled, text)
				}
				for _, text := range bad {
					Expect(compiled.MatchString(text)).To(BeFalse(), "%s on %q", compiled, text)
				}
			}
		},
		Entry(nil, `^[\p{L}\p{Z}\p{N}_.:/=+\-@]*$`, []string{"Name", "é 1", "名前"}, []string{"a!", "p{L}"}),
		Entry(nil, `^\p{Letter}\P{Lu}\p{Script=Greek}\p{gc=Nd}\pL$`, []string{"éaβ٣x"}, []string{"éAβ1x", "éab1x"}),
		Entry(nil, `^\p{ASCII}+\p{Any}$`, []string{"a~é"}, []string{"éa"}),
		Entry(nil, `^\s+$`, []string{" \t\v\u00a0\u2003\u2028\u3000\ufeff"}, []string{"\u0085", "\u200b"}),
		Entry(nil, `^\S[\S][^\s][^\S]$`, []string{"\u0085😀a\u00a0"}, []string{"\u00a0aa ", "a\vb ", "aaaa"}),
		Entry(nil, `^a.b$`, []string{"a😀b", "a\u0085b"}, []string{"a\nb", "a\rb", "a\u2028b", "a-b\n"}),
		Entry(nil, `^\d\w$`, []string{"1_"}, []string{"٣a", "1é"}),
		Entry(nil, `a\b`, []string{"aé", "a"}, []string{"ab"}),
		Entry(nil, `^[\w-.][\s-x][a-\d][-\s]$`, []string{"----", "a 5 "}, []string{"a!a-", "a b-"}),
		Entry(nil, `^\u00e9\u{1F600}\uD83D\uDE00\x41[^\uD800-\uDFFF]$`, []string{"é😀😀A😀"}, []string{"e😀😀Aa"}),
		Entry(nil, `^[^]a[]?[\b]$`, []string{"\na\b"}, []string{"\nab"}),
		Entry(nil, `^[]a]\:\_\é{,2}[a-z-[]$`, []string{"]:_é{,2}["}, []string{"b:_é{,2}a"}),
		Entry(nil, `(?is)^a.$`, []string{"A\n"}, []string{"b\n"}),
	)

	It("names the time limit when it gives up on a value", func() {
		const endless, text = `^(?=a)(a+)+$`, "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa!"
		compiled, _ := check.CompilePattern(endless)
		Expect(compiled.Fault(text)).To(ContainSubstring("limit of 200ms"))
		Expect(check.New([]byte(`{"properties":{"a":{"pattern":"` + endless + `"}}}`)).Check(check.Arguments{"a": text})).
			To(ConsistOf(ContainSubstring("limit of 200ms")))
	})

	It("is refused if it names a property that is not known", func() {
		Expect(check.CompilePattern(`^(?!\p{Nonsense})`)).Error().To(HaveOccurred())
	})

	DescribeTable("is spelled for JavaScript's u flag",
		func(pattern, want string) {
			got, ok := check.PatternForJavaScript(pattern)
			if !ok {
				got = "none"
			}
			Expect(got).To(Equal(want))
		},
		Entry(nil, `^(?!a)(?<n>[\w.-]+?)\s\/\u00e9{1,2}$`, `^(?!a)(?<n>[\w.-]+?)\s\/\u00e9{1,2}$`),
		Entry(nil, `^https\:\/\/[a-z\_\-]+\-$`, `^https:\/\/[a-z_\-]+-$`),
		Entry(nil, `[\w-.][a-\d]`, `[\w\-.][a\-\d]`),
		Entry(nil, `{a}]\pL\p{Greek}\x{41}a{1\,2}`, `\{a\}\]\p{L}\p{Script=Greek}\u{41}a\{1,2\}`),
		Entry(nil, `(?i)a`, "none"),
		Entry(nil, `\Aa\z`, "none"),
		Entry(nil, `[[:alpha:]]`, "none"),
		Entry(nil, `^*a`, "none"),
		Entry(nil, `(?=a)+`, "none"),
		Entry(nil, `(?P<n>a)`, "none"),
	)

	It("matches plain text as Go's own reading does, wherever Go has one", func() {
		pieces := strings.Fields(`a b . \s \S \d \w \- - [ ] [^ ( ) (?: * + ? {2} { } | ^ $ \. \pL \x61 [:alpha:] \Q \E`)
		random := rand.New(rand.NewPCG(1, 2))
		for range 20_000 {
			var pattern, text strings.Builder
			for range 1 + random.IntN(7) {
				pattern.WriteString(pieces[random.IntN(len(pieces))])
			}
			for range random.IntN(4) {
				text.WriteByte("ab 1-.]{"[random.IntN(8)])
			}
			plain, err := regexp.Compile(pattern.String())
			if err != nil || strings.Contains(plain.String(), "[]") || strings.Contains(plain.String(), "[^]") {
				continue
			}
			compiled, err := check.CompilePattern(plain.String())
			Expect(err).NotTo(HaveOccurred(), plain.String())
			Expect(compiled.MatchString(text.String())).To(Equal(plain.MatchString(text.String())), "%s on %q", plain, &text)
		}
	})
})
