package mcp

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/tool"
)

type noSecrets struct{}

func (noSecrets) Redact(text string) string      { return text }
func (noSecrets) RedactBytes(text []byte) []byte { return text }

// FuzzReply holds that any answer gives a result that is valid JSON.
func FuzzReply(f *testing.F) {
	f.Add([]byte(`{"id":1,"result":{"content":[{"type":"text","text":"{\"a\":1}"},{"type":"image","data":"R0lGODlh"}]}}`))
	f.Add([]byte(`{"id":1,"result":{"isError":true,"structuredContent":[1e999]}}`))
	f.Add([]byte(`{"id":null,"error":{"code":-1,"message":"\ud800"}}`))
	called := &extension.Tool{Tool: &tool.Tool{Limits: tool.Limits{MaxBytes: 1000, MaxChars: 50}}}
	f.Fuzz(func(t *testing.T, text []byte) {
		m := parseMessage(text)
		if !m.answers(1) {
			return
		}
		reply := replyOf(answer{message: m}, called, noSecrets{})
		reply.Parse(noSecrets{})
		shown := reply.Show(t.Context(), tool.Caller{}, called.Tool, nil, noSecrets{})
		if !json.Valid(shown.AppendJSON(nil)) {
			t.Errorf("the result is not JSON: %s", shown)
		}
	})
}

// FuzzEvents compares the reader of streams with one that splits the whole text.
func FuzzEvents(f *testing.F) {
	f.Add("data: a\r\ndata:b\r\n\r\n: x\n\nid: 1\rdata:\r\rdatabase: c\n\n")
	lineEnd := regexp.MustCompile("\r\n|\r|\n")
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ReplaceAll(text, "\xEF", "") + "\n\n\n"
		var wanted, got []string
		data := ""
		for _, line := range lineEnd.Split(text, -1) {
			if value, isData := strings.CutPrefix(line, "data:"); isData {
				data += value + "\n"
			} else if line == "" && data != "" {
				wanted, data = append(wanted, data), ""
			}
		}
		for stream := newEvents(iotest.HalfReader(bytes.NewBufferString(text))); !stream.ended; {
			if event, _ := io.ReadAll(stream); len(event) > 0 {
				got = append(got, string(event))
			}
		}
		if !slices.Equal(got, wanted) {
			t.Errorf("got %q, wanted %q", got, wanted)
		}
	})
}
