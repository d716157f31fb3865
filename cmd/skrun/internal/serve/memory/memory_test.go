package memory

import (
	"bytes"
	"context"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/tool"
)

func TestMemory(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Memory")
}

// now is a context that waits for nothing.
var now = func() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}()

var _ = Describe("a pool", func() {
	var p *pool
	var alice, bob *share
	BeforeEach(func() {
		p = &pool{size: 6400, shares: map[string]*share{}}
		alice, bob = p.shareOf("alice"), p.shareOf("bob")
	})
	take := func(s *share, bytes int64) grant {
		GinkgoHelper()
		granted, err := s.acquire(now, bytes)
		Expect(err).NotTo(HaveOccurred())
		return granted
	}
	queue := func(s *share, bytes int64, granted chan<- grant) {
		waiting := func() int {
			p.mu.Lock()
			defer p.mu.Unlock()
			return len(p.waiters)
		}
		before := waiting()
		go func() {
			g, _ := s.acquire(context.Background(), bytes)
			granted <- g
		}()
		Eventually(waiting).Should(Equal(before + 1))
	}

	It("keeps room for another profile, and for a profile's own small calls", func() {
		for range 3 {
			take(alice, 1600)
		}
		Expect(alice.acquire(now, 200)).Error().To(HaveOccurred())
		take(alice, 100)
		take(bob, 1500)
	})

	It("serves profiles in turn, however many wait of one", func() {
		held, granted := take(alice, 9999), make(chan grant)
		for _, s := range []*share{alice, alice, alice, bob, bob} {
			queue(s, 9999, granted)
		}
		for _, next := range []*share{bob, alice, bob, alice, alice} {
			held.release()
			held = <-granted
			Expect(held.share).To(BeIdenticalTo(next))
		}
	})

	It("lets small waiters pass a large one, but no others", func() {
		held, granted := take(alice, 3000), make(chan grant)
		queue(alice, 3000, granted)
		take(alice, 100)
		Expect(alice.acquire(now, 500)).Error().To(HaveOccurred())
		held.release()
		Expect((<-granted).bytes).To(BeEquivalentTo(3000))
	})
})

var _ = Describe("a budget", func() {
	const bound = 32 << 20

	It("passes any mix of calls through whole, within its pools and with no deadlock", func(ctx context.Context) {
		budget := NewBudget(bound)
		var calls sync.WaitGroup
		for seed := range uint64(200) {
			calls.Go(func() {
				defer GinkgoRecover()
				random := rand.New(rand.NewPCG(seed, 1))
				room := budget.Account(string(rune('a' + seed%3))).NewRoom()
				defer room.Release()
				text := bytes.Repeat([]byte{byte(seed)}, random.IntN(1<<(1+random.IntN(20))))
				length := []int64{-1, int64(len(text))}[random.IntN(2)]
				request, err := room.ReadRequest(ctx, nil, iotest.HalfReader(bytes.NewReader(text)), length, 2<<20, func() {})
				Expect(err).NotTo(HaveOccurred())
				Expect(room.WorkOnRequest(ctx, 4*int64(len(text)))).To(Succeed())
				reply, err := room.ReadReply(ctx, bytes.NewReader(request), length, 2<<20,
					func(body []byte) int64 { return 10 * int64(len(body)) })
				Expect(err).NotTo(HaveOccurred())
				Expect(bytes.Equal(reply, text)).To(BeTrue())
				for _, p := range budget.pools {
					p.mu.Lock()
					used := p.used
					p.mu.Unlock()
					Expect(used).To(BeNumerically("<=", p.size))
				}
			})
		}
		calls.Wait()
		Expect(budget.Use()).To(BeZero())
	}, SpecTimeout(time.Minute))

	It("buffers little of a body that there is no room for, and still reads a small one", func() {
		account := NewBudget(bound).Account("")
		read := func(body io.Reader) error {
			_, err := account.NewRoom().ReadRequest(now, nil, body, -1, 8<<20, func() {})
			return err
		}
		Expect(read(strings.NewReader(strings.Repeat("x", 4<<20)))).To(Succeed())
		second := strings.NewReader(strings.Repeat("x", 4<<20))
		room := account.NewRoom()
		Expect(room.ReadRequest(now, nil, second, -1, 8<<20, func() {})).Error().To(HaveField("Code", tool.RateLimited))
		room.Release()
		Expect(second.Size() - int64(second.Len())).To(BeNumerically("<=", 256<<10))
		Expect(read(strings.NewReader(strings.Repeat("x", FreeBytes+1)))).To(Succeed())
	})

	It("stops at the limit, and refuses at once what could never fit", func() {
		room := NewBudget(bound).Account("").NewRoom()
		costless := func([]byte) int64 { return 0 }
		Expect(room.ReadReply(now, strings.NewReader("abcdef"), -1, 4, costless)).To(BeEquivalentTo("abcd"))
		Expect(room.WorkOnRequest(context.Background(), bound)).To(HaveField("Code", tool.TooLarge))
	})

	It("keeps nothing that is granted to a call that has ended", func() {
		budget := NewBudget(bound)
		room := budget.Account("").NewRoom()
		room.Release()
		room.KeepResult(1 << 20)
		Expect(budget.Use()).To(BeZero())
	})
})
