package shape_test

import (
	"math/rand/v2"
	"strconv"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/jsontree"
	"github.com/skrun/skrun/runtime/internal/shape"
)

var _ = Describe("hide_fields", func() {
	var hider *shape.Hider
	BeforeEach(func() {
		var err error
		hider, err = shape.NewHider([]string{"Email", "*_url", "x-*", "a?c*z", "größe"})
		Expect(err).NotTo(HaveOccurred())
	})

	DescribeTable("removes members",
		func(text, want string) { Expect(string(hider.Apply([]byte(text)))).To(Equal(want)) },
		Entry("first, last and alone", `[{"email":1,"a":2},{"a":2,"email":1},{"email":1}]`, `[{"a":2},{"a":2},{}]`),
		Entry("in any case", `{"EMAIL":1,"Html_URL":2,"GRÖßE":3,"emails":4}`, `{"emails":4}`),
		Entry("with escaped names", `{"\u0065mail":1,"a\"":2}`, `{"a\"":2}`),
		Entry("with slashes in their names", `{"https://a/b_url":1,"a/c/z":2,"x-/":3}`, `{}`),
		Entry("that are repeated", `{"email":1,"email":2}`, `{}`),
		Entry("but no value that spells a name", `["email",{"a":"\"email\":1"}]`, `["email",{"a":"\"email\":1"}]`),
		Entry("and leaves a bare string", `"email"`, `"email"`),
	)

	It("agrees with a walk of the tree, on random JSON", func() {
		random := rand.New(rand.NewPCG(1, 2))
		texts := []string{"email", "a_URL", "x-", "id", `\`, `"`, `",}`, `\":`, "{[", "", "é"}
		var build func(depth int) (whole, shown jsontree.Value)
		build = func(depth int) (whole, shown jsontree.Value) {
			switch choice := random.IntN(5); {
			case choice == 0:
				whole = jsontree.Value{Kind: jsontree.Number, Text: strconv.Itoa(random.IntN(100))}
				return whole, whole
			case choice == 1 || depth == 0:
				whole = jsontree.Text(texts[random.IntN(len(texts))])
				return whole, whole
			case choice == 2:
				whole.Kind, shown.Kind = jsontree.List, jsontree.List
			default:
				whole.Kind, shown.Kind = jsontree.Object, jsontree.Object
			}
			for range random.IntN(5) {
				name := random.IntN(len(texts))
				inner, innerShown := build(depth - 1)
				whole.Members = append(whole.Members, jsontree.Member{Key: texts[name], Value: inner})
				if whole.Kind == jsontree.List || name > 2 {
					shown.Members = append(shown.Members, jsontree.Member{Key: texts[name], Value: innerShown})
				}
			}
			return whole, shown
		}
		for range 3000 {
			whole, shown := build(4)
			Expect(string(hider.Apply(whole.JSON()))).To(Equal(string(shown.JSON())), "%s", whole.JSON())
		}
	})

	It("refuses what is no glob", func() {
		Expect(shape.NewHider([]string{"a["})).Error().To(MatchError(ContainSubstring(`"a["`)))
	})
})

var _ = DescribeTable("each form of glob, with no other beside it", func(glob, hidden, kept string) {
	hider, err := shape.NewHider([]string{glob})
	Expect(err).NotTo(HaveOccurred())
	Expect(string(hider.Apply([]byte(`{"` + hidden + `":1,"` + kept + `":2}`)))).To(Equal(`{"` + kept + `":2}`))
},
	Entry("a name", "Email", `emai\u004c`, "mail"),
	Entry("a name outside ASCII", "clé", "CLÉ", "cle"),
	Entry("a suffix", "*_url", "html_URL", ""),
	Entry("a prefix", "x-*", "x-key", "y-key"),
	Entry("a class", "key[0-9]", "key7", "keys"),
)
