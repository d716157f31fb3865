package allow

import (
	"math/rand/v2"
	"slices"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

func mustEntry(text string) Entry {
	ginkgo.GinkgoHelper()
	entry, err := ParseEntry(text)
	Expect(err).NotTo(HaveOccurred())
	return entry
}

var _ = ginkgo.Describe("an entry", func() {
	ginkgo.DescribeTable("allows what it names and no near miss",
		func(text string, allowed, refused []string) {
			list := NewList(mustEntry(text))
			for _, raw := range allowed {
				Expect(list.Allows(mustParse(raw))).To(BeTrue(), raw)
			}
			for _, raw := range refused {
				Expect(list.Allows(mustParse(raw))).To(BeFalse(), raw)
			}
		},
		ginkgo.Entry(nil,
			"www.example.com",
			[]string{"http://www.example.com", "https://WWW.example.com.:443/a"},
			[]string{
				"https://example.com", "https://www.example.com:8443", "http://www.example.com:443", "https://a.www.example.com",
				"https://www.example.com.evil.test",
			},
		),
		ginkgo.Entry(nil, "127.0.0.1:9511",
			[]string{"http://127.0.0.1:9511", "https://127.0.0.1:9511/"},
			[]string{"http://localhost:9511", "http://127.0.0.1:9512", "http://127.0.0.1"}),
		ginkgo.Entry(nil, "example.com:80", []string{"http://example.com"}, []string{"https://example.com"}),
		ginkgo.Entry(nil, "*.example.com",
			[]string{"https://a.example.com", "http://a.b.example.com"},
			[]string{"https://example.com", "https://evilexample.com", "https://a.example.com:81"}),
		ginkgo.Entry(nil,
			"https://docs.example.com/guide/",
			[]string{
				"https://docs.example.com/guide", "https://docs.example.com/guide/a%2Fb?x=../..",
				"https://docs.example.com/%67uide/",
			},
			[]string{
				"http://docs.example.com/guide/", "https://docs.example.com/guide-internal",
				"https://docs.example.com/guide/%2e%2e/admin", "https://docs.example.com/guide/..%2Fadmin",
				"https://docs.example.com/guide/..;/admin", "https://docs.example.com/guide/%252e%252e/admin",
				"https://docs.example.com/guide/.%09./admin", "https://docs.example.com/guide/..%20/admin",
				"https://docs.example.com/guide/..%3Fa", "https://docs.example.com/guide/..%00",
				"https://docs.example.com/guide/..%5Cadmin", "https://docs.example.com/guide%2Fa",
				"https://docs.example.com/Guide/",
			},
		),
	)

	ginkgo.DescribeTable("means the same however it is typed",
		func(typed, clean string) {
			Expect(mustEntry(typed).String()).To(Equal(clean))
			Expect(mustEntry(typed)).To(Equal(mustEntry(clean)))
		},
		ginkgo.Entry(nil, " WWW.Example.COM./ ", "www.example.com"),
		ginkgo.Entry(nil, "*.Bücher.example", "*.xn--bcher-kva.example"),
		ginkgo.Entry(nil, "HTTPS://a.example:443/é", "https://a.example/%C3%A9/"),
		ginkgo.Entry(nil, "::1", "[::1]"),
		ginkgo.Entry(nil, "[0:0::1]:8080", "[::1]:8080"),
	)

	ginkgo.DescribeTable("is refused with the reason",
		func(text, reason string) {
			Expect(ParseEntry(text)).Error().To(MatchError(ContainSubstring(reason)))
		},
		ginkgo.Entry(nil, "*", "a wildcard is"),
		ginkgo.Entry(nil, "*.com", "anyone can register"),
		ginkgo.Entry(nil, "*.co.uk", "anyone can register"),
		ginkgo.Entry(nil, "*.github.io", "anyone can register"),
		ginkgo.Entry(nil, "a.*.example.com", "a wildcard is"),
		ginkgo.Entry(nil, "", "no host"),
		ginkgo.Entry(nil, "10.0.0.0/8", "allowed_networks"),
		ginkgo.Entry(nil, "fd00::/8", "allowed_networks"),
		ginkgo.Entry(nil, "ftp://a.example", "only http and https"),
		ginkgo.Entry(nil, "a.example/?q=1", "query"),
		ginkgo.Entry(nil, "me@a.example", "user name"),
		ginkgo.Entry(nil, "169.254.169.254", "never granted"),
		ginkgo.Entry(nil, "0.0.0.0:80", "never granted"),
	)

	ginkgo.It("covers another only if it allows all that the other does, and a list is the union of its entries", func() {
		random, covered := rand.New(rand.NewPCG(3, 3)), 0
		entry := func() Entry {
			return mustEntry(
				pick(random, "", "http://", "https://") + pick(random, "", "*.") + pick(random, "a.example", "b.a.example") +
					pick(random, "", "", ":443", ":8080") + pick(random, "", "", "/g", "/g/a"),
			)
		}
		var urls []URL
		for len(urls) < 1000 {
			if u, err := Parse(randomURL(random)); err == nil {
				urls = append(urls, u)
			}
		}
		for range 600 {
			wide, narrow := entry(), entry()
			list := NewList(wide, narrow)
			Expect(slices.IndexFunc(urls, func(u URL) bool { return list.Allows(u) != (wide.Allows(u) || narrow.Allows(u)) })).
				To(Equal(-1))
			Expect(wide.Covers(wide)).To(BeTrue())
			if wide.Covers(narrow) {
				covered++
				Expect(slices.IndexFunc(urls, func(u URL) bool { return narrow.Allows(u) && !wide.Allows(u) })).
					To(Equal(-1), "%s over %s", wide, narrow)
			}
		}
		Expect(covered).To(BeNumerically(">", 10))
	})
})
