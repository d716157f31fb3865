package allow

import (
	"math/rand/v2"
	"strings"
	"testing"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func mustParse(raw string) URL {
	ginkgo.GinkgoHelper()
	u, err := Parse(raw)
	Expect(err).NotTo(HaveOccurred())
	return u
}

func pick(random *rand.Rand, choices ...string) string { return choices[random.IntN(len(choices))] }

// randomURL mixes plain parts with those on which parsers disagree.
func randomURL(random *rand.Rand) string {
	raw := pick(random, "http://", "https://", "https://", "HTTP://", "http:/", " https://") +
		pick(random, "a.example", "b.a.example", "A.example", "a.example.", "127.0.0.1", "0x7f.1", "127.1", "[::1]",
			"bücher.example", "xn--bcher-kva.example", "xn--a.example", "a_b.example", "-a.example", "ab--c.example", "a.1",
			"a.0x", "u@a.example", "a..example", "1.2.3.04") +
		pick(random, "", "", "", ":80", ":443", ":8080", ":080", ":", ":0", ":+80", ":65536")
	for range random.IntN(6) {
		raw += pick(random, "/", "/", "/g", "/g/", "a", ".", "..", "%2e", "%2E%2e", "%2F", "%", "%zz", `\`, " ", "\t", "é",
			"|", "^", "'", "[", ";", "?", "=", "#", "C:", "C|")
	}
	return raw
}

// checkCanonical holds for any text: the fast path agrees with the standard, and a canonical URL is a fixed point.
func checkCanonical(g Gomega, raw string) {
	if plain, ok := parsePlain(raw); ok {
		standard, err := whatwg.Parse(raw)
		g.Expect(err).NotTo(HaveOccurred(), raw)
		g.Expect(fromStandard(standard)).To(Equal(plain), raw)
	}
	if u, err := Parse(raw); err == nil {
		g.Expect(Parse(u.String())).To(Equal(u), raw)
	}
}

func FuzzParse(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		f.Add(randomURL(random))
	}
	f.Fuzz(func(t *testing.T, raw string) { checkCanonical(NewWithT(t), raw) })
}

var _ = ginkgo.Describe("Parse", func() {
	ginkgo.DescribeTable("canonicalises as a browser would",
		func(raw, want string) { Expect(mustParse(raw).String()).To(Equal(want)) },
		ginkgo.Entry("case and default port", "HTTPS://WWW.Example.COM:443", "https://www.example.com/"),
		ginkgo.Entry("a final dot", "http://example.com./a", "http://example.com/a"),
		ginkgo.Entry("IDN", "https://Bücher.example/é", "https://xn--bcher-kva.example/%C3%A9"),
		ginkgo.Entry("dot segments and their escapes", "http://h.example/a/b/../%2e%2E/c/.", "http://h.example/c/"),
		ginkgo.Entry("spaces and tabs", "  http://h.example/a b\t?q=c d ", "http://h.example/a%20b?q=c%20d"),
		ginkgo.Entry("backslashes", `http://h.example\@other.example/`, "http://h.example/@other.example/"),
		ginkgo.Entry("a fragment", "http://h.example/a#b", "http://h.example/a"),
		ginkgo.Entry("other spellings of an address", "http://0x7f.1:9511", "http://127.0.0.1:9511/"),
		ginkgo.Entry("a mapped address", "http://[::ffff:127.0.0.1]/", "http://127.0.0.1/"),
		ginkgo.Entry("what net/http would encode again", "http://h.example/a%2Fb|100%", "http://h.example/a%2Fb%7C100%25"),
	)

	ginkgo.DescribeTable("refuses, and names the subject",
		func(raw, subject string) {
			Expect(Parse(raw)).Error().To(HaveOccurred())
			Expect(Subject(raw)).To(ContainSubstring(subject))
		},
		ginkgo.Entry("userinfo", "https://a.example@b.example/", "b.example"),
		ginkgo.Entry("a file", "file:///etc/hosts", "not an http or https URL"),
		ginkgo.Entry("ftp", "ftp://a.example/", "a.example"),
		ginkgo.Entry("no scheme", "a.example/pricing", "not an absolute"),
		ginkgo.Entry("an empty label", "http://.a.example/", ".a.example"),
		ginkgo.Entry("a huge URL", "http://a.example/"+strings.Repeat("a", MaxURLLength), "longer than"),
	)

	ginkgo.It("resolves references", func() {
		base := mustParse("https://h.example/a/b?x=1")
		Expect(base.Resolve("../%2e%2e/c?y")).To(Equal(mustParse("https://h.example/c?y")))
		Expect(base.Resolve(`/\other.example`)).To(Equal(mustParse("https://other.example/")))
	})

	ginkgo.It("is idempotent, and its fast path agrees with the standard", func() {
		random, plain := rand.New(rand.NewPCG(2, 2)), 0
		for range 60_000 {
			raw := randomURL(random)
			if _, ok := parsePlain(raw); ok {
				plain++
			}
			checkCanonical(Default, raw)
		}
		Expect(plain).To(BeNumerically(">", 200))
	})
})
