package shape_test

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/shape"
)

func randomJSON(random *rand.Rand, depth int) string {
	kind := random.IntN(3)
	if depth == 0 || kind == 0 {
		scalars := []string{"null", "-1.50e3", "9007199254740993", `"é\n\"]"`, `"\u00e9\\"`, `""`, "true"}
		return scalars[random.IntN(len(scalars))]
	}
	items := make([]string, random.IntN(6))
	for i := range items {
		if items[i] = randomJSON(random, depth-1); kind == 1 {
			items[i] = `"` + string(rune('a'+i)) + `": ` + items[i]
		}
	}
	if kind == 1 {
		return "{" + strings.Join(items, ",\n") + "}"
	}
	return "[" + strings.Join(items, ",") + "]"
}

// isCutFrom reports whether a decoded value is the original but for items missing from the ends of lists.
func isCutFrom(cut, original any) bool {
	switch original := original.(type) {
	case []any:
		items, ok := cut.([]any)
		for i := range items {
			ok = ok && i < len(original) && isCutFrom(items[i], original[i])
		}
		return ok
	case map[string]any:
		members, ok := cut.(map[string]any)
		for name := range original {
			ok = ok && isCutFrom(members[name], original[name])
		}
		return ok && len(members) == len(original)
	}
	return cut == original
}

func decoded(g Gomega, text []byte) (value any) {
	decoder := json.NewDecoder(strings.NewReader(string(text)))
	decoder.UseNumber()
	g.Expect(decoder.Decode(&value)).To(Succeed())
	return value
}

// checkFit holds for any text. It reports whether something was cut.
func checkFit(g Gomega, text string, maxChars int) bool {
	value, ok := jsontree.Compact([]byte(text))
	g.Expect(ok).To(Equal(json.Valid([]byte(text))), text)
	if !ok {
		return false
	}
	g.Expect(utf8.Valid(value) && !strings.ContainsAny(string(value), "\r\n")).To(BeTrue(), text)
	fitted, note, err := shape.Fit(value, maxChars)
	if err != nil {
		g.Expect(utf8.RuneCount(value)).To(BeNumerically(">", maxChars))
		return false
	}
	g.Expect(json.Valid(fitted)).To(BeTrue(), text)
	g.Expect(utf8.RuneCount(fitted)).To(BeNumerically("<=", maxChars))
	g.Expect(isCutFrom(decoded(g, fitted), decoded(g, value))).To(BeTrue(), text)
	cut := len(fitted) < len(value)
	g.Expect(cut).To(Equal(note != ""), note)
	return cut
}

func FuzzFit(f *testing.F) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 30 {
		f.Add(randomJSON(random, 3), uint8(random.IntN(80)))
	}
	f.Fuzz(func(t *testing.T, text string, maxChars uint8) { checkFit(NewWithT(t), text, int(maxChars)) })
}

var _ = Describe("fitting JSON", func() {
	DescribeTable("drops items from the end of the largest list",
		func(value string, maxChars int, want, note string) {
			fitted, said, err := shape.Fit([]byte(value), maxChars)
			Expect(err).NotTo(HaveOccurred())
			Expect(string(fitted)).To(Equal(want))
			Expect(said).To(ContainSubstring(note))
		},
		Entry("and keeps what follows it", `{"tags":[1,2],"data":["aaaa","bbbb","cccc"],"next":"c"}`, 50,
			`{"tags":[1,2],"data":["aaaa","bbbb"],"next":"c"}`, "the last 1 of the 3 items of body/data "),
		Entry("counting characters, not bytes", `["éééé","éééé"]`, 15, `["éééé","éééé"]`, ""),
		Entry("inside a list's only item", `[{"rows":[1111,2222,3333]}]`, 22, `[{"rows":[1111,2222]}]`, "body/0/rows"),
		Entry("down to none if it must", `{"a":["`+strings.Repeat("x", 50)+`"]}`, 20, `{"a":[]}`, "the last 1 of the 1"),
	)

	It("always gives valid JSON that fits and has lost only what it says", func() {
		random, cut := rand.New(rand.NewPCG(2, 2)), 0
		for range 3000 {
			if checkFit(Default, randomJSON(random, 4), random.IntN(200)) {
				cut++
			}
		}
		Expect(cut).To(BeNumerically(">", 300))
	})
})
