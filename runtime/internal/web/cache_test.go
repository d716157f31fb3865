package web

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("a cache", func() {
	has := func(c *cache[string, int], key string) bool {
		_, ok := c.get(key)
		return ok
	}

	It("drops the oldest to stay within its size, and nothing for a value that cannot fit", func() {
		c := newCache[string, int](2*(1000+entryOverhead), time.Hour, time.Now)
		for _, key := range []string{"a", "b", "a", "c"} {
			c.put(key, 1, 1000)
		}
		c.put("d", 1, 1<<20)
		Expect([]bool{has(c, "a"), has(c, "b"), has(c, "c"), has(c, "d")}).To(Equal([]bool{true, false, true, false}))
	})

	It("forgets what has outlived its time", func() {
		c := newCache[string, int](1<<20, time.Millisecond, time.Now)
		c.put("a", 1, 1)
		Eventually(has).WithArguments(c, "a").Should(BeFalse())
		Expect(c.bytes).To(BeZero())
	})
})
