package review_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/review"
)

func hosts(entries ...string) files {
	list, _ := json.Marshal(entries)
	return reader("allowed_hosts = " + string(list))
}

// passes asks the catalog's own gate, which sends nothing in a dry run.
func passes(catalog *runtime.Catalog, url string) bool {
	_, result := catalog.DryRun("web-read_page", fmt.Appendf(nil, `{"url": %q}`, url))
	return result.Error == nil
}

var _ = Describe("diff of hosts", func() {
	DescribeTable("finds no widening in what is already covered",
		func(old, next []string) { Expect(diff(hosts(old...), hosts(next...)).Widens()).To(BeFalse()) },
		Entry("a host under a wildcard", []string{"*.example.com"}, []string{"*.example.com", "a.b.example.com"}),
		Entry("a deeper wildcard", []string{"*.example.com"}, []string{"*.a.example.com"}),
		Entry("a path of a host", []string{"example.com"}, []string{"https://example.com/docs/"}),
		Entry("both schemes, from two entries", []string{"http://example.com", "https://example.com"},
			[]string{"example.com"}),
		Entry("another spelling", []string{"bücher.example.com"}, []string{"XN--BCHER-KVA.example.com./"}),
	)

	DescribeTable("gives a sample of what is new",
		func(old []string, added, sample string) {
			Expect(diff(hosts(old...), hosts(append(old, added)...))[0]).
				To(And(HaveField("Effect", wider), HaveField("Sample", sample)))
		},
		Entry("a wildcard's own name", []string{"*.example.com"}, "example.com", "https://example.com/"),
		Entry("only http", []string{"https://example.com"}, "example.com", "http://example.com/"),
		Entry("a port", []string{"example.com"}, "example.com:8443", "https://example.com:8443/"),
		Entry("a longer segment", []string{"https://example.com/doc"}, "https://example.com/docs",
			"https://example.com/docs/"),
		Entry("a subdomain that was not listed", []string{"new.example.com"}, "*.example.com", "https://new2.example.com/"),
	)

	It("gives a new block a sample that no old block reaches", func() {
		changes := diff(hosts("https://example.com"),
			hosts("https://example.com").plus("web_reader \"more\" {\nallowed_hosts = [\"example.com\"]\n}"))
		Expect(changes).To(ContainElement(HaveField("Sample", "http://example.com/")))
	})

	It("says that addresses go unchecked for a new host behind a proxy", func() {
		old := reader("proxy = \"env\"\n" + oneHost)
		Expect(diff(old, old.edited("tools.hcl", oneHost, twoHosts))).
			To(report(wider, "us.example.com; behind a proxy, names are checked but not addresses"))
	})

	It("sees that a token URL opens to the tools when its auth block goes", func() {
		changes := diff(reader(oneHost+oauth("https://eu.example.com/token", "i", "S")), reader(oneHost))
		Expect(changes[0]).To(And(HaveField("Effect", wider), HaveField("Sample", "https://eu.example.com/token")))
	})

	DescribeTable("compares networks by their addresses",
		func(old, next string, effect review.Effect) {
			Expect(diff(reader(oneHost+"allowed_networks = "+old), reader(oneHost+"allowed_networks = "+next))).
				To(report(effect, ""))
		},
		Entry(nil, `["10.0.0.0/8"]`, `["10.1.0.0/16"]`, narrower),
		Entry(nil, `["10.0.0.0/9", "10.128.0.0/9"]`, `["10.0.0.0/8"]`, wording),
		Entry(nil, `["10.0.0.0/9", "10.128.0.0/10"]`, `["10.0.0.0/8"]`, wider),
		Entry(nil, `["10.0.0.0/8"]`, `["fd00::/8"]`, wider),
	)

	It("agrees with the gate on generated policies and URLs", func() {
		random := rand.New(rand.NewPCG(7, 7))
		pick := func(from ...string) string { return from[random.IntN(len(from))] }
		names := []string{"example.com", "a.example.com", "new.example.com", "b.a.example.com"}
		entry := func() string {
			return pick("", "", "http://", "https://") + pick("", "*.") + pick(names...) +
				pick("", "", "", ":80", ":443", ":8443") + pick("", "", "/x", "/x/y", "/xy", "/%78/")
		}
		policy := func(entries []string) *runtime.Catalog {
			f := hosts(append(entries, "https://id.example.org")...)
			if random.IntN(4) == 0 {
				f = f.edited("tools.hcl", "\n}",
					"\n"+oauth("https://a.example.com/x", "i", "S", `hosts = ["https://id.example.org"]`)+"\n}")
			}
			return f.catalog()
		}
		var urls []string
		for _, origin := range []string{"http://%s", "https://%s", "http://%s:443", "https://%s:80", "http://%s:8443",
			"https://%s:8443"} {
			for _, name := range append(names, "z.example.com", "z.a.example.com", "z.b.a.example.com", "z.new.example.com") {
				for _, path := range []string{"/", "/x", "/X/", "/x/z", "/x/y/z", "/xy/", "/x/..%2Fz"} {
					urls = append(urls, fmt.Sprintf(origin, name)+path)
				}
			}
		}
		samples, noWider := 0, 0
		for range 500 {
			entries := []string{entry(), entry(), entry(), entry()}
			old, next := policy(slices.Clone(entries)), policy(append(entries[random.IntN(3):], entry()))
			changes := slices.DeleteFunc(review.Diff(old.Authority(), next.Authority()), func(c review.Change) bool {
				return c.Effect != wider || c.Kind != authority.BlockSection
			})
			context := fmt.Sprint(authority.Hosts.Labels(old.Authority()[0]), authority.Hosts.Labels(next.Authority()[0]))
			for _, change := range changes {
				if strings.HasPrefix(change.Summary, "can now reach") || change.Sample != "" {
					samples++
					Expect([]bool{passes(old, change.Sample), passes(next, change.Sample)}).
						To(Equal([]bool{false, true}), "%s: %+v", context, change)
				}
			}
			if len(changes) == 0 {
				noWider++
				Expect(slices.DeleteFunc(slices.Clone(urls),
					func(url string) bool { return !passes(next, url) || passes(old, url) })).To(BeEmpty(), context)
			}
		}
		Expect(samples).To(BeNumerically(">", 100))
		Expect(noWider).To(BeNumerically(">", 40))
	})
})
