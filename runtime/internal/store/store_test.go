package store_test

import (
	"context"
	"crypto/sha256"
	"fmt"
	"math/big"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/gofrs/flock"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.etcd.io/bbolt"

	"github.com/skrun/skrun/runtime/internal/store"
)

func TestStore(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "store")
}

const day = 24 * time.Hour

var (
	ctx   = context.Background()
	start = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
)

func onDisk(folder string, now func() time.Time) store.Store {
	return store.NewDisk(func() (string, error) { return folder, nil }, now)
}

func charge(account string, cents int64, period time.Duration) []store.Charge {
	return []store.Charge{{Account: account, Amount: big.NewRat(cents, 100), Limit: big.NewRat(10, 1), Period: period}}
}

func total(s store.Store, account string, period time.Duration) (string, error) {
	spent, err := s.Spent(ctx, charge(account, 1, period))
	if err != nil {
		return "", err
	}
	return spent[0].FloatString(2), nil
}

var _ = DescribeTable("a budget agrees with a plain list of what was taken",
	func(open func(now func() time.Time) store.Store, steps int) {
		type taken struct {
			id    string
			at    time.Time
			cents int64
		}
		var list []taken
		now, random := start, rand.New(rand.NewPCG(3, 4))
		s := open(func() time.Time { return now })
		for step := range steps {
			now = now.Add(time.Duration(random.IntN(4)) * 2 * time.Hour)
			list = slices.DeleteFunc(list, func(t taken) bool { return now.Sub(t.at) >= day })
			if len(list) > 0 && random.IntN(4) == 0 {
				i := random.IntN(len(list))
				for range 2 { // the second changes nothing
					Expect(s.Refund(ctx, list[i].id, charge("a", list[i].cents, day))).To(Succeed())
				}
				list = slices.Delete(list, i, i+1)
			}
			var sum int64
			for _, t := range list {
				sum += t.cents
			}
			next := taken{fmt.Sprint(step), now, 1 + random.Int64N(400)}
			spent, wasTaken, err := s.Spend(ctx, next.id, charge("a", next.cents, day))
			Expect(err).NotTo(HaveOccurred())
			Expect(spent[0].Cmp(big.NewRat(sum, 100))).To(BeZero(), "step %d", step)
			Expect(wasTaken).To(Equal(sum+next.cents <= 1000))
			if wasTaken {
				list = append(list, next)
			}
		}
	},
	Entry("in memory", store.NewMemory, 2000),
	Entry("on disk", func(now func() time.Time) store.Store { return onDisk(GinkgoT().TempDir(), now) }, 120),
)

var _ = Describe("the budgets' file", func() {
	var folder, file string
	var s store.Store
	BeforeEach(func() {
		folder = GinkgoT().TempDir()
		file = filepath.Join(folder, "budgets.db")
		Expect(os.CopyFS(folder, os.DirFS("testdata/version1"))).To(Succeed())
		s = onDisk(folder, func() time.Time { return start.Add(3 * day) })
	})
	spend := func() error {
		_, _, err := s.Spend(ctx, "id", charge("spending", 100, day))
		return err
	}

	// The copy holds 4.00 from three days before, and 2.50 from an hour before, for all and for one caller.
	It("of version 1 opens whole", func() {
		for _, account := range []string{"spending", "spending profile:desk"} {
			Expect(total(s, account, day)).To(Equal("2.50"))
			Expect(total(s, account, 7*day)).To(Equal("6.50"))
		}
		Expect(s.Refund(ctx, "second", charge("spending", 250, day))).To(Succeed())
		Expect(total(s, "spending", day)).To(Equal("0.00"))
	})

	It("of a later version is refused, and left as it is", func() {
		db, err := bbolt.Open(file, 0o600, nil)
		Expect(err).NotTo(HaveOccurred())
		Expect(db.Update(func(tx *bbolt.Tx) error {
			return tx.Bucket([]byte("meta")).Put([]byte("version"), []byte("2"))
		})).To(Succeed())
		Expect(db.Close()).To(Succeed())
		before, _ := os.ReadFile(file)
		Expect(spend()).To(MatchError(ContainSubstring("upgrade skrun")))
		Expect(os.ReadFile(file)).To(Equal(before))
	})

	DescribeTable("is refused while it is damaged, and used again once it is replaced",
		func(damage func([]byte) []byte) {
			whole, _ := os.ReadFile(file)
			Expect(os.WriteFile(file, damage(slices.Clone(whole)), 0o600)).To(Succeed())
			Expect(spend()).To(MatchError(ContainSubstring("budgets.db")))
			Expect(os.Remove(file)).To(Succeed())
			Expect(os.WriteFile(file, whole, 0o600)).To(Succeed())
			Expect(spend()).To(Succeed())
		},
		Entry("by other content", func([]byte) []byte { return []byte("not a database") }),
		Entry("by being cut short", func(whole []byte) []byte { return whole[:8192] }),
		Entry("by zeros", func(whole []byte) []byte { return append(whole[:8192], make([]byte, len(whole)-8192)...) }),
	)

	It("takes nothing for a call that gave up waiting for it", func() {
		other := flock.New(file + ".lock")
		Expect(other.Lock()).To(Succeed())
		cancelled, cancel := context.WithCancel(ctx)
		cancel()
		Expect(s.Spend(cancelled, "id", charge("spending", 100, day))).Error().To(MatchError(context.Canceled))
		Expect(other.Close()).To(Succeed())
		Expect(total(s, "spending", day)).To(Equal("2.50"))
	})
})

var _ = Describe("known values in memory", func() {
	members := func(from, to int) (all []store.Member) {
		for i := from; i < to; i++ {
			all = append(all, sha256.Sum256(fmt.Append(nil, i)))
		}
		return all
	}

	It("are bounded in each set and in all, and the oldest go", func() {
		s := store.NewMemory(time.Now)
		Expect(s.Remember(ctx, "a", members(0, store.MaxMembers+1), time.Hour)).To(Succeed())
		Expect(s.Recall(ctx, "a", members(0, 2))).To(Equal([]bool{false, true}))
		Expect(s.Remember(ctx, "b", members(0, 50_001), time.Hour)).To(Succeed())
		Expect(s.Recall(ctx, "a", members(1, 3))).To(Equal([]bool{false, true}))
		Expect(s.Recall(ctx, "b", members(0, 1))).To(Equal([]bool{true}))
	})
})
