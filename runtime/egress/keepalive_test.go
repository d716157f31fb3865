package egress_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
)

var _ = DescribeTable("a write after a Keep-Alive header",
	func(keepAlive, body string, connections int) {
		c, network := sealed("api.example.com")
		api := network.Host("api.example.com").Fallback(fixtures.Response{
			Headers: map[string]string{"Keep-Alive": keepAlive}, Body: "ok",
		})
		c.request.Method, c.request.Body = http.MethodPost, []byte(body)
		for range 3 {
			Expect(c.fetch(apiOrigin)).To(say("ok"))
		}
		Expect(api.Requests()).To(And(HaveLen(3), HaveEach(HaveField("Body", WithTransform(toText, Equal(body))))))
		Expect(api.Traffic().Count(fixtures.KindConnection)).To(Equal(connections))
	},
	Entry("takes a new connection once the timeout has passed", "max=5, timeout=0", "{}", 3),
	Entry("with no body too", "timeout=0", "", 3),
	Entry("takes the old one until then", "timeout=600", "{}", 1),
)

func toText(body []byte) string { return string(body) }

var _ = It("sends nothing to a proxy of a scheme that it does not speak", func() {
	c, network := sealed("api.example.com")
	network.Host("proxy.example.com")
	GinkgoT().Setenv("HTTPS_PROXY", "socks://proxy.example.com:80")
	GinkgoT().Setenv("NO_PROXY", "none")
	c.Proxy = "env"
	Expect(c.fetch(apiOrigin).Error).To(MatchError(ContainSubstring(`the proxy's scheme is "socks"`)))
	Expect(network.Traffic()).To(BeEmpty())
})
