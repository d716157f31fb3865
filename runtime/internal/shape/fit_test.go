package shape_test

import (
	"encoding/json"
	"fmt"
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
		items[i] = randomJSON(random, depth-1)
		if kind == 1 {
			items[i] = `"` + string(rune('a'+i)) + `": ` + items[i]
		}
	}
	if kind == 1 {
		return "{" + strings.Join(items, ",\n") + "}"
	}
	return "[" + strings.Join(items, ",") + "]"
}

// isCutFrom reports whether a decoded value is the original but for items missing from the ends of lists,
// and for members if any are withheld.
func isCutFrom(cut, original any, withheld bool) bool {
	switch original := original.(type) {
	case []any:
		items, ok := cut.([]any)
		for i := range items {
			ok = ok && i < len(original) && isCutFrom(items[i], original[i], withheld)
		}
		return ok
	case map[string]any:
		members, ok := cut.(map[string]any)
		for name := range members {
			_, had := original[name]
			ok = ok && had && isCutFrom(members[name], original[name], withheld)
		}
		return ok && (withheld || len(members) == len(original))
	case string:
		text, _ := cut.(string)
		head, mark, shortened := strings.Cut(text, "… [cut: ")
		if shortened && text != original {
			return strings.HasPrefix(original, head) && mark == fmt.Sprint(utf8.RuneCountInString(original),
				" characters in all]")
		}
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
	result, err := shape.Fit(value, maxChars)
	fitted, note := result.Value, result.Note
	if err != nil {
		g.Expect(utf8.RuneCount(value)).To(BeNumerically(">", maxChars))
		return false
	}
	g.Expect(json.Valid(fitted)).To(BeTrue(), text)
	g.Expect(utf8.RuneCount(fitted)).To(BeNumerically("<=", maxChars))
	g.Expect(isCutFrom(decoded(g, fitted), decoded(g, value), strings.Contains(note, "Withheld"))).To(BeTrue(), text)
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
			fitted, err := shape.Fit([]byte(value), maxChars)
			Expect(err).NotTo(HaveOccurred())
			Expect(string(fitted.Value)).To(Equal(want))
			Expect(fitted.Note).To(ContainSubstring(note))
		},
		Entry("and keeps what follows it", `{"tags":[1,2],"data":["aaaa","bbbb","cccc"],"name":"c"}`, 50,
			`{"tags":[1,2],"data":["aaaa","bbbb"],"name":"c"}`, "the last 1 of the 3 items of body/data "),
		Entry("counting characters, not bytes", `["éééé","éééé"]`, 15, `["éééé","éééé"]`, ""),
		Entry("inside a list's only item", `[{"rows":[1111,2222,3333]}]`, 22, `[{"rows":[1111,2222]}]`, "body/0/rows"),
		Entry("down to none if it must", `{"a":["`+strings.Repeat("x", 50)+`"]}`, 20, `{"a":[]}`, "the last 1 of the 1"),
	)

	long := `"` + strings.Repeat(`é\n\u0001x`, 500) + `"`
	DescribeTable("shortens long strings, and marks them with their whole length",
		func(value string, maxChars int, kept string) {
			Expect(checkFit(Default, value, maxChars)).To(BeTrue())
			fitted, _ := shape.Fit([]byte(value), maxChars)
			Expect(string(fitted.Value)).To(And(ContainSubstring("… [cut: 2000 characters in all]"), HaveSuffix(kept)))
			Expect(utf8.RuneCount(fitted.Value)).To(BeNumerically(">", maxChars-60))
		},
		Entry("so that one does not cost the items after it", `[{"diff":`+long+`},{"file":"b.go"}]`, 500, `"b.go"}]`),
		Entry("before the last item is dropped", `[[`+`{"a":`+long+`,"b":`+long+`,"c":`+long+`,"d":`+long+`,"e":1}]]`, 400,
			`"e":1}]]`),
		Entry("where there is no list", `{"text":`+long+`,"n":1}`, 1001, `"n":1}`),
	)

	DescribeTable("withholds what leads past the items that it drops",
		func(before, after, want string) {
			items := `[` + strings.Repeat(`"aaaaaaaa",`, 49) + `"aaaaaaaa"]`
			fitted, err := shape.Fit([]byte(before+items+after), len(before+after)+111)
			Expect(err).NotTo(HaveOccurred())
			Expect(strings.ReplaceAll(string(fitted.Value), `"aaaaaaaa",`, "")).To(Equal(want))
			Expect(fitted.Note).To(And(ContainSubstring("the last 40 of the 50"), ContainSubstring("Withheld")))
		},
		Entry("beside the list", `{"next":"/p2","previous":"/p0","results":`, `,"has_more":true,"offset":0}`,
			`{"previous":"/p0","results":["aaaaaaaa"],"has_more":true,"offset":0}`),
		Entry("in an object", `{"value":`, `,"@odata.nextLink":"u","meta":{"next_cursor":"c","nextPage":null,"total":50}}`,
			`{"value":["aaaaaaaa"],"meta":{"nextPage":null,"total":50}}`),
		Entry("in a list of links", `{"links":[{"rel":"self"},{"rel":"next"}],"items":`, `}`,
			`{"links":[{"rel":"self"}],"items":["aaaaaaaa"]}`),
		Entry("within an item, for a list in it", `{"next":2,"rows":[{"pageInfo":{"endCursor":"c"},"nodes":`, `}]}`,
			`{"next":2,"rows":[{"pageInfo":{},"nodes":["aaaaaaaa"]}]}`),
		Entry("under any name", `{"weiter":"abc","bis":50,"key":["a",1],"meta":{"go":"/p2","totalCount":120},"rows":`,
			`,"kind":"list","more":true,"users":[{"login":"a"}]}`,
			`{"meta":{"totalCount":120},"rows":["aaaaaaaa"],"kind":"list","more":true,"users":[{"login":"a"}]}`),
		Entry("in an envelope that is a list", `[{"page":1,"on":"c"},`, `]`, `[{"page":1},["aaaaaaaa"]]`),
		Entry("but none of a record's own data", `{"id":7,"buyer":{"login":"a"},"nextCursor":"c","lines":`, `}`,
			`{"id":7,"buyer":{"login":"a"},"lines":["aaaaaaaa"]}`),
		Entry("nor of a record beside the list", `{"from":{"id":7},"owner":{"id":1,"a":2,"b":3,"c":4,"d":5},"rows":`, `}`,
			`{"from":{},"owner":{"id":1,"a":2,"b":3,"c":4,"d":5},"rows":["aaaaaaaa"]}`),
		Entry("nor of a large one with a name", `{"name":"n","a":1,"b":2,"c":3,"d":4,"e":5,"next":6,"cells":`, `}`,
			`{"name":"n","a":1,"b":2,"c":3,"d":4,"e":5,"cells":["aaaaaaaa"]}`),
		Entry("in an envelope within a record", `{"id":7,"buyer":"a","lines":{"on":"c","data":`, `}}`,
			`{"id":7,"buyer":"a","lines":{"data":["aaaaaaaa"]}}`),
	)

	It("does not say that an item fits once it has dropped that too", func() {
		fitted, err := shape.Fit([]byte(`[{"a":1111111111,"b":2222222222},{"a":1}]`), 20)
		Expect(err).NotTo(HaveOccurred())
		Expect(string(fitted.Value)).To(Equal("[]"))
		Expect(fitted.Note).NotTo(ContainSubstring("Only"))
	})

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
