package direct

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/tool"
)

func TestDirect(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Direct")
}

const call = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"api-get","arguments":{"id":"1"},` +
	`"_meta":{` +
	`"io.modelcontextprotocol/protocolVersion":"2026-07-28",` +
	`"io.modelcontextprotocol/clientCapabilities":{"roots":{"listChanged":true}},` +
	`"io.modelcontextprotocol/clientInfo":{"name":"t","version":"1"}}}}`

var _ = It("escapes any mix of quotes, backslashes and text as a plain replacement does", func() {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{`"`, `\`, "a", "#", "]", "¢", "ܜ", "😀", strings.Repeat("text ", 15)}
	plain := strings.NewReplacer(`"`, `\"`, `\`, `\\`)
	for range 3000 {
		var text strings.Builder
		for kinds, n := 1+random.IntN(len(pieces)), random.IntN(400); n > 0; n-- {
			text.WriteString(pieces[random.IntN(kinds)])
		}
		Expect(string(appendEscaped([]byte("x"), []byte(text.String())))).To(Equal("x" + plain.Replace(text.String())))
	}
})

var _ = It("reads a request that outlives its buffer", func() {
	message := []byte(call)
	request, ok := Parse(message)
	clear(message)
	Expect(ok).To(BeTrue())
	Expect(request).To(And(HaveField("Name", "api-get"), HaveField("Arguments", json.RawMessage(`{"id":"1"}`)),
		HaveField("Stateless", true)))
})

func BenchmarkParse(b *testing.B) {
	b.ReportAllocs()
	for message := []byte(call); b.Loop(); {
		Parse(message)
	}
}

func BenchmarkAppendResult(b *testing.B) {
	random, body := rand.New(rand.NewPCG(1, 2)), []byte{'['}
	for len(body) < 50_000 {
		body = append(tool.AppendString(body, strings.Repeat("a", random.IntN(30))), ',')
	}
	result, replier := tool.Result{Body: append(body, "0]"...)}, NewReplier("skrun", "1")
	request, _ := Parse([]byte(call))
	b.ReportAllocs()
	for out := []byte(nil); b.Loop(); {
		out = replier.AppendResult(out[:0], &request, &result)
	}
}
