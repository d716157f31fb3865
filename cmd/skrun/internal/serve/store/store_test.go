package store_test

import (
	"context"
	"strconv"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/store"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

func TestStore(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Store")
}

func onRedis() store.Store { return connect("unix://" + startRedis().socket) }

var _ = DescribeTableSubtree("a store", func(open func() store.Store) {
	ctx := context.Background()
	quota := func(key string, calls int, per time.Duration) runtime.Quota {
		return runtime.Quota{Key: key, Rate: tool.Rate{Calls: calls, Per: per}}
	}

	It("counts a call against all of its quotas or none", func() {
		s, wide, narrow := open(), quota("wide", 2, time.Hour), quota("narrow", 1, time.Hour)
		Expect(s.Take(ctx, []runtime.Quota{wide, narrow})).To(BeZero())
		Expect(s.Take(ctx, []runtime.Quota{wide, narrow})).To(BeNumerically("~", time.Hour, time.Minute))
		Expect(s.Take(ctx, []runtime.Quota{wide})).To(BeZero())
		Expect(s.Take(ctx, []runtime.Quota{wide})).NotTo(BeZero())
	})

	It("says which quota is used up", func() {
		s, quotas := open(), []runtime.Quota{quota("wide", 2, time.Hour), quota("narrow", 1, time.Hour)}
		Expect(s.Take(ctx, quotas)).To(BeZero())
		Expect(s.Take(ctx, quotas)).NotTo(BeZero())
		Expect(quotas).To(HaveExactElements(HaveField("UsedUp", false), HaveField("UsedUp", true)))
	})

	It("has room again after the period", func() {
		s, brief := open(), []runtime.Quota{quota("brief", 1, 50*time.Millisecond)}
		take := func() (time.Duration, error) { return s.Take(ctx, brief) }
		Eventually(take, time.Minute, time.Millisecond).Should(BeNumerically(">", 0))
		Eventually(take, time.Minute).Should(BeZero())
	})

	It("redeems a ticket once, for its own profile, in time", func() {
		s := open()
		Expect(s.Issue(ctx, "a", "late", time.Millisecond)).To(Succeed())
		Expect(s.Issue(ctx, "a", "ticket", time.Hour)).To(Succeed())
		time.Sleep(5 * time.Millisecond)
		Expect(s.Redeem(ctx, "a", "late")).To(BeFalse())
		Expect(s.Redeem(ctx, "b", "ticket")).To(BeFalse())
		Expect(s.Redeem(ctx, "a", "ticket")).To(BeTrue())
		Expect(s.Redeem(ctx, "a", "ticket")).To(BeFalse())
	})

	It("drops the oldest ticket past the limit", func() {
		s := open()
		for i := range store.MaxTickets + 1 {
			Expect(s.Issue(ctx, "a", strconv.Itoa(i), time.Hour)).To(Succeed())
		}
		Expect(s.Redeem(ctx, "a", "0")).To(BeFalse())
		Expect(s.Redeem(ctx, "a", "1")).To(BeTrue())
	})
}, Entry("in memory", store.NewMemory), Entry("in Redis", onRedis))
