package rules_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/shape"
)

// list is a JSON list of n items, each of which is a format filled in with its position.
func list(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return "[" + strings.Join(items, ",") + "]"
}

// reply50kB has as many hidden members as others.
var reply50kB = list(250, `{"id":%d,"title":"A title of a usual length","user":{"login":"ann","Email":"ann@a.test",`+
	`"avatar_url":"https://a.test/avatars/1234567"},"labels":[],"html_url":"https://a.test/issues/1234567890"}`)

func BenchmarkHide(b *testing.B) {
	hider, _ := shape.NewHider([]string{"email", "*_url"})
	text := make([]byte, len(reply50kB))
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		copy(text, reply50kB)
		hider.Apply(text)
	}
}

// BenchmarkCall makes one call, with a reply of 50 kB, under no rule and under each of some.
func BenchmarkCall(b *testing.B) {
	lookup := payees(`lookup "bank-list_payees" { select = ".[]" }`)
	const roomy, hides = "max_chars = 100000\n", `hide_fields = ["email", "*_url"]` + "\n"
	checked := bankBlock(roomy + payment(inBody("recipient", isPayee)))
	for _, bench := range []struct {
		name, policy string
		members      int
	}{
		{"no rule", bankBlock(roomy), 0},
		{"among 10", lookup + checked, 10},
		{"among 100,000", lookup + checked, 100_000},
		{"among 100,000, with hide_fields", lookup + bankBlock(roomy+hides+payment(inBody("recipient", isPayee))), 100_000},
	} {
		b.Run(bench.name, func(b *testing.B) {
			network := fixtures.NewNetwork()
			defer network.Close()
			network.Host("bank.example.com").Fallback(fixtures.JSON(reply50kB)).
				Route("/payees", fixtures.JSON(list(bench.members, `"DE%d"`)))
			catalog, err := compile(bench.policy, runtime.Options{Network: network, RootCAs: fixtures.RootCAs()})
			if err != nil {
				b.Fatal(err)
			}
			defer catalog.Close()
			pay := func() {
				result := catalog.Call(context.Background(), "bank-send_money", []byte(`{"recipient":"DE7"}`))
				if result.Error != nil {
					b.Fatal(result.Error)
				}
			}
			pay()
			b.ReportAllocs()
			for b.Loop() {
				pay()
			}
		})
	}
}
