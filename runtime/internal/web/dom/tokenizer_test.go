package dom

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	lex "github.com/tdewolff/parse/v2/html"
	"golang.org/x/net/html"
)

func TestDOM(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "DOM")
}

// ownTokens describes the start tags and the text that the tokenizer finds.
func ownTokens(source string) (found []string) {
	for t := newTokenizer(source); t.next(false); {
		if t.kind == lex.StartTagToken {
			found = append(found, html.Token{Type: html.StartTagToken, Data: t.name, Attr: t.attrs}.String())
			t.text = decodeText(t.text)
		}
		if t.kind != lex.CommentToken && t.text != "" {
			found = append(found, t.text)
		}
	}
	return found
}

// standardTokens is ownTokens by x/net/html's tokenizer, which follows the HTML standard.
func standardTokens(source string) (found []string) {
	for z := html.NewTokenizer(strings.NewReader(source)); z.Next() != html.ErrorToken; {
		written := string(z.Raw())
		switch t := z.Token(); t.Type {
		case html.StartTagToken, html.SelfClosingTagToken:
			t.Type = html.StartTagToken
			found = append(found, t.String())
		case html.TextToken:
			found = append(found, decodeText(written))
		}
	}
	return found
}

var fragments = []string{
	"<", ">", "/>", "/", " ", " ", `"`, "'", "a", "B", "-", "--", "!", "?", "\n", "é", "&amp;", "&#65", "<a", "<p ",
	` b="c"`, " b=c", " D='&amp;&copy=1'", "</a>", "<!--", "-->", "<script>", "</script>", "</SCRIPT", "<style",
	"</style>", "<title>", "</title>", "<svg>", "<MATH", "</svg>", "<![CDATA[", "]]>",
}

var _ = It("finds the tags and the text that the HTML standard does", func() {
	random := rand.New(rand.NewPCG(1, 2))
	for range 30_000 {
		source := ""
		for range 1 + random.IntN(8) {
			source += fragments[random.IntN(len(fragments))]
		}
		source = strings.ReplaceAll(source+"><b>", "</>", "</a>") // The two cut a text differently at "</>".
		if got, want := ownTokens(source), standardTokens(source); !slices.Equal(got, want) {
			Expect(got).To(Equal(want), "%q", source)
		}
	}
})

func FuzzTokenizer(f *testing.F) {
	f.Add(`<!-- a --><p class="b &amp; c" d=e/ f>g &lt; h</p><br/><script>i<j</script><title>k</title>`)
	f.Add(strings.Join(fragments, ""))
	f.Fuzz(func(t *testing.T, source string) {
		if count := len(ownTokens(source)); count > len(source) {
			t.Errorf("%d tokens from %d bytes", count, len(source))
		}
	})
}
