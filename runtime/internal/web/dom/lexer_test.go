package dom

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"golang.org/x/net/html"
)

func TestDOM(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "DOM")
}

// bothWays returns the lexer's tokens, and those that the library alone gives.
func bothWays(source string, inSVG bool) (got, want []token) {
	all := func(l lexer) (tokens []token) {
		for l.next(inSVG) {
			t := l.token
			t.attrs = append([]attribute(nil), t.attrs...)
			tokens = append(tokens, t)
		}
		return tokens
	}
	return all(lexer{source: source}), all(lexer{source: source, library: html.NewTokenizer(strings.NewReader(source)), turns: math.MaxInt})
}

func sameTokens(a, b []token) bool {
	return slices.EqualFunc(a, b, func(a, b token) bool {
		return a.kind == b.kind && a.name == b.name && a.text == b.text && slices.Equal(a.attrs, b.attrs)
	})
}

var fragments = []string{
	"<", ">", "</", "/>", "/", " ", " ", "=", `"`, "'", "a", "B", "-", "--", "!", "?", "\r", "\n", "\x00", "é", "&", "&amp;", "&copy", "&#65", ";",
	"<a", "<a", "<p ", ` b="c"`, " b=c", " D='&amp;'", "</a>", "<!--", "-->", "<script>", "</script>", "</SCRIPT", "<style", "</style>",
	"<title>", "</title>", "<noscript>", "<plaintext>",
}

var _ = It("reads any markup as x/net/html's tokenizer does", func() {
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 30_000 {
		source := ""
		for range 1 + random.IntN(10) {
			source += fragments[random.IntN(len(fragments))]
		}
		if got, want := bothWays(source+"><b>", i%2 == 0); !sameTokens(got, want) {
			Expect(got).To(Equal(want), "%q", source)
		}
	}
})

func FuzzLexer(f *testing.F) {
	f.Add(`<!-- a --><p class="b &amp; c" d=e/ f>g &lt; h</p><br/><script>i<j</script><title>k</title>`, false)
	f.Add(strings.Join(fragments, ""), true)
	f.Fuzz(func(t *testing.T, source string, inSVG bool) {
		if got, want := bothWays(source, inSVG); !sameTokens(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
