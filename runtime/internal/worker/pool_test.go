package worker

import (
	"context"
	"math/rand/v2"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/tool"
)

var _ = Describe("turns", func() {
	const small, large = 104 << 20, 264 << 20
	var (
		workers *pool
		asked   []*turn
	)

	// ask joins the queue at a path such as "profile/caller/task".
	ask := func(path string, memory int64) *turn {
		t := &turn{kind: testKind, path: strings.Split(path, "/"), memory: memory, granted: make(chan struct{})}
		asked = append(asked, t)
		workers.waiting.add(t, t.path)
		workers.dispatch()
		return t
	}
	isGranted := func(t *turn) bool {
		select {
		case <-t.granted:
			return true
		default:
			return false
		}
	}
	// finishOne ends the oldest running turn, and returns its path.
	finishOne := func() string {
		GinkgoHelper()
		i := slices.IndexFunc(asked, isGranted)
		Expect(i).NotTo(Equal(-1), "jobs wait while none runs")
		t := asked[i]
		asked = slices.Delete(asked, i, i+1)
		workers.release(t)
		return strings.Join(t.path, "/")
	}

	BeforeEach(func() { workers, asked = newPool(defaultMemory, 8), nil })

	DescribeTable("go round",
		func(busy, other string) {
			for range 5 {
				ask(busy, large)
			}
			ask(other, large)
			ask(other, large)
			order := []string{finishOne(), finishOne(), finishOne(), finishOne(), finishOne()}
			Expect(order).To(Equal([]string{busy, busy, other, busy, other}))
		},
		Entry("between profiles", "a/x/1", "b/x/1"),
		Entry("between the callers of a profile", "a/x/1", "a/y/1"),
		Entry("between the tasks of a caller", "a/x/1", "a/x/2"),
	)

	DescribeTable("leave room for another profile however much one asks for",
		func(memory int) {
			for range 20 {
				ask("a/x/1", int64(memory))
			}
			Expect(ask("b/x/1", small).granted).To(BeClosed())
		},
		Entry(nil, small), Entry(nil, large),
	)

	It("do not let small jobs pass a large one for ever", func() {
		ask("a/x/1", small)
		ask("b/x/1", small)
		big, later := ask("c/x/1", large), ask("d/x/1", small)
		Expect(later.granted).NotTo(BeClosed())
		finishOne()
		Expect(big.granted).To(BeClosed())
	})

	It("set memory aside for a worker's start, and give it back afterwards", func() {
		hungry := &Kind{StartMemory: func() int64 { return defaultMemory }}
		first := newTurn(hungry, job("echo"))
		Expect(workers.await(context.Background(), first)).To(BeTrue())
		second := ask("b/x/1", small)
		Expect(second.granted).NotTo(BeClosed())
		workers.started(first)
		Expect(second.granted).To(BeClosed())

		workers.setMemory(defaultMemory - 1)
		_, failure := workers.run(context.Background(), hungry, job("echo"))
		Expect(failure).To(MatchError(ContainSubstring("TOO_LARGE: the job needs 384 MiB to set itself up")))
	})

	It("let a job that is larger than the default bound run alone", func() {
		Expect(ask("a/x/1", 2*defaultMemory).granted).To(BeClosed())
		Expect(ask("b/x/1", small).granted).NotTo(BeClosed())
	})

	It("are given up by a call that ends while it waits", func() {
		ask("a/x/1", defaultMemory)
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		_, failure := workers.run(ctx, testKind, job("echo"))
		Expect(failure).To(And(HaveField("Code", tool.Timeout), MatchError(ContainSubstring("waiting for its turn"))))
		Expect(workers.waiting.groups).To(BeEmpty())
	})

	It("never promise more memory than there is, and all come", func() {
		random := rand.New(rand.NewPCG(1, 2))
		name := func() string { return string(rune('a' + random.IntN(3))) }
		for range 2000 {
			if len(asked) > 0 && random.IntN(2) == 0 {
				finishOne()
			} else {
				ask(name()+"/"+name()+"/"+name(), 1+random.Int64N(large))
			}
			Expect(workers.reserved).To(BeNumerically("<=", defaultMemory))
		}
		for len(asked) > 0 {
			finishOne()
		}
		Expect(workers.reserved).To(BeZero())
		Expect(workers.running).To(BeEmpty())
	})
})
