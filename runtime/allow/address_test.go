package allow

import (
	"net/netip"
	"strings"

	"github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = ginkgo.Describe("addresses", func() {
	ginkgo.DescribeTable("are classed by IANA's registries",
		func(class Class, addresses string) {
			for text := range strings.FieldsSeq(addresses) {
				Expect(Classify(netip.MustParseAddr(text))).To(Equal(class), text)
			}
		},
		ginkgo.Entry(nil, Public, "11.0.0.1 100.128.0.0 172.32.0.0 198.20.0.0 2600::1 ::ffff:11.0.0.1 64:ff9b::11.0.0.1"),
		ginkgo.Entry(nil, Loopback, "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1 64:ff9b::127.0.0.1"),
		ginkgo.Entry(nil, Private, "10.0.0.1 172.31.255.255 192.168.0.1 fd00::1 ::ffff:10.0.0.1"),
		ginkgo.Entry(nil, LinkLocal, "169.254.169.254 fe80::1%eth0 ::ffff:169.254.0.1 64:ff9b::169.254.0.1"),
		ginkgo.Entry(nil, NonUnicast, "0.0.0.0 :: 224.0.0.1 ff02::1 255.255.255.255"),
		ginkgo.Entry(nil,
			Reserved,
			`0.1.2.3 100.64.0.1 192.0.0.170 192.0.2.1 192.88.99.1 198.19.0.1 198.51.100.1 203.0.113.1 240.0.0.1
			::10.0.0.1 64:ff9b:1::1 100::1 2001::1 2001:db8::1 2002:a00:1:: 3fff::1 5f00::1 fec0::1`,
		),
	)

	ginkgo.It("are reachable if public or granted, and link-local is never granted", func() {
		reachable := func(address string, networks ...string) bool {
			return Reachable(netip.MustParseAddr(address), prefixes(networks...))
		}
		Expect(reachable("11.0.0.1")).To(BeTrue())
		Expect(reachable("10.0.0.1")).To(BeFalse())
		Expect(reachable("::ffff:10.0.0.1", "10.0.0.0/8")).To(BeTrue())
		Expect(reachable("10.1.0.1", "10.0.0.0/16")).To(BeFalse())
		Expect(reachable("169.254.169.254", "0.0.0.0/0")).To(BeFalse())
	})
})
