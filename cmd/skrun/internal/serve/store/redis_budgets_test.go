package store_test

import (
	"context"
	"fmt"
	"log/slog"
	"math/big"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/cmd/skrun/internal/serve/store"
	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
)

func charge(account, amount, limit string, period time.Duration) runtime.Charge {
	c := runtime.Charge{Account: account, Period: period}
	c.Amount, _ = dsl.ParseAmount(amount)
	c.Limit, _ = dsl.ParseAmount(limit)
	return c
}

var _ = Describe("Redis", func() {
	ctx := context.Background()
	var s store.Shared
	BeforeEach(func() { s = onRedis().(store.Shared) })
	spend := func(id string, charges ...runtime.Charge) bool {
		GinkgoHelper()
		_, taken, err := s.Spend(ctx, id, charges)
		Expect(err).NotTo(HaveOccurred())
		return taken
	}
	total := func(account string, period time.Duration) string {
		GinkgoHelper()
		spent, err := s.Spent(ctx, []runtime.Charge{charge(account, "1", "", period)})
		Expect(err).NotTo(HaveOccurred())
		return dsl.FormatAmount(spent[0])
	}

	It("adds and gives back decimals of any allowed length, exactly", func() {
		random, sum := rand.New(rand.NewPCG(5, 6)), new(big.Rat)
		digits := func(most int) (text string) {
			for range 1 + random.IntN(most) {
				text += string("0199999"[random.IntN(7)])
			}
			return text
		}
		for i := range 200 {
			c := charge("a", "9"+digits(dsl.MaxWholeDigits-1)+"."+digits(dsl.MaxFractionDigits), "", time.Hour)
			Expect(spend(fmt.Sprint(i), c)).To(BeTrue())
			if i%3 == 0 {
				Expect(s.Refund(ctx, fmt.Sprint(i), []runtime.Charge{c})).To(Succeed())
			} else {
				sum.Add(sum, c.Amount)
			}
			Expect(total("a", time.Hour)).To(Equal(dsl.FormatAmount(sum)))
		}
	})

	It("takes all of a call's charges or none, and each once however often it is asked", func() {
		wide, narrow := charge("wide", "0.1", "0.3", time.Hour), charge("narrow", "0.1", "0.1", time.Hour)
		Expect([]bool{spend("1", wide, narrow), spend("1", wide, narrow), spend("2", wide, narrow)}).
			To(Equal([]bool{true, true, false}))
		Expect([]bool{spend("3", wide), spend("4", wide), spend("5", wide)}).To(Equal([]bool{true, true, false}))
		for range 2 {
			Expect(s.Refund(ctx, "3", []runtime.Charge{wide})).To(Succeed())
		}
		Expect(total("wide", time.Hour)).To(Equal("0.2"))
	})

	It("has room again after the period, and counts what left it if the period grows", func() {
		for _, id := range []string{"1", "2"} {
			Expect(spend(id, charge("a", "5", "5", 20*time.Millisecond))).To(BeTrue())
			Eventually(func() string { return total("a", 20*time.Millisecond) }, time.Minute).Should(Equal("0"))
		}
		Expect(total("a", time.Hour)).To(Equal("10"))
	})

	It("remembers members by set, for their life", func() {
		members := make([]runtime.Member, 2500)
		for i := range members {
			members[i][0], members[i][1] = byte(i), byte(i>>8)
		}
		Expect(s.Remember(ctx, "a", members[1:], time.Hour)).To(Succeed())
		found, err := s.Recall(ctx, "a", members)
		Expect(err).NotTo(HaveOccurred())
		Expect(found[0]).To(BeFalse())
		Expect(found[1:]).To(And(HaveLen(2499), HaveEach(true)))
		Expect(s.Remember(ctx, "b", members[1:2], 20*time.Millisecond)).To(Succeed())
		Eventually(func() ([]bool, error) { return s.Recall(ctx, "b", members[1:3]) }, time.Minute).
			Should(HaveEach(false))
	})
})

// BenchmarkBudget takes an amount as a call does: from everyone's account and from its caller's.
func BenchmarkBudget(b *testing.B) {
	stores := map[string]func(*testing.B) runtime.Store{
		"disk": func(b *testing.B) runtime.Store {
			folder := b.TempDir()
			return runtime.NewDiskStore(func() (string, error) { return folder, nil })
		},
		"redis": benchmarkRedis,
	}
	charges := []runtime.Charge{charge("all", "1.5", "1000000000", time.Hour), charge("own", "1.5", "", time.Hour)}
	for name, open := range stores {
		s := open(b)
		var ids atomic.Int64
		spend := func(b *testing.B) {
			if _, taken, err := s.Spend(context.Background(), fmt.Sprint(ids.Add(1)), charges); !taken {
				b.Error(err)
			}
		}
		b.Run(name+"/one caller", func(b *testing.B) {
			for b.Loop() {
				spend(b)
			}
		})
		b.Run(name+"/32 callers a core", func(b *testing.B) {
			b.SetParallelism(32)
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					spend(b)
				}
			})
		})
	}
}

func benchmarkRedis(b *testing.B) runtime.Store {
	socket := filepath.Join(b.TempDir(), "s")
	server := exec.Command("redis-server", "--port", "0", "--unixsocket", socket, "--save", "")
	if err := server.Start(); err != nil {
		b.Skip(err)
	}
	b.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	g := NewWithT(b)
	g.Eventually(accepts, time.Minute).WithArguments(socket).Should(Succeed())
	s, err := store.NewRedis("unix://"+socket, "", slog.New(slog.DiscardHandler))
	g.Expect(err).NotTo(HaveOccurred())
	b.Cleanup(func() { _ = s.Close() })
	return s
}
