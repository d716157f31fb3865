package runtime_test

import (
	"context"
	"io"
	"net/http"
	"net/url"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/shape"
	"github.com/skrun/skrun/runtime/tool"
)

func init() { runtime.AddKind("shout", compileShout) }

// shoutBlock declares a toy kind, whose one tool sends a word to a server. It checks nothing, cuts
// nothing and redacts nothing, and it copies the reply into every field of the result.
type shoutBlock struct {
	dsl.Block
	Server string
	Loud   bool
	// Taboo is read by the toy rule.
	Taboo string
}

var loudKey = authority.NewSetting[bool](authority.BlockSection, "loud",
	authority.Toggle(authority.RiskLimit, "false", "is now quiet", "is now loud"))

// silentKey has a comparer that forgets to report anything.
var silentKey = authority.NewSetting[string](authority.ToolSection, "shouts_at",
	authority.CompareFunc(func(*authority.Comparison) {}))

type shout struct{ *shoutBlock }

func compileShout(_ *dsl.Policy, block *shoutBlock) (extension.Kind, hcl.Diagnostics) {
	return shout{block}, nil
}

func (s shout) Traits() extension.Traits            { return extension.Traits{} }
func (s shout) Describe(w *authority.Writer)        { loudKey.Write(w, s.Loud, s.Range) }
func (s shout) Probes(extension.Trial) []tool.Probe { return nil }

func (s shout) DescribeTool(_ *extension.Tool, w *authority.Writer) {
	silentKey.Write(w, s.Server, s.Range)
}

func (s shout) Tools() []*extension.Tool {
	const schema = `{"type":"object","properties":{"word":{"type":"string"}},"required":["word"]}`
	return []*extension.Tool{{Tool: &tool.Tool{Name: s.Name + "-shout", Reads: true, InputSchema: []byte(schema)}}}
}

func (s shout) Sample(*extension.Tool, extension.Trial) (tool.Sample, error) {
	return tool.Sample{Arguments: []byte(`{"word":"hello"}`)}, nil
}

func (s shout) Prepare(call *extension.Invocation) (extension.Run, *tool.Error) {
	word := url.QueryEscape(call.Arguments["word"].(string))
	call.Request = tool.Request{Method: http.MethodGet, URL: s.Server + "/shout?word=" + word}
	return func(ctx context.Context, session *egress.Session) shape.Reply {
		response, refusal := session.Do(ctx, egress.Request{Method: http.MethodGet, URL: call.URL})
		if refusal != nil {
			return shape.Failed(refusal)
		}
		defer response.Close()
		body, _ := io.ReadAll(response.Stream().Body) //nolint:bodyclose // it is the response's, and not redacted
		result, text := response.Result(), string(body)
		result.Body, result.Headers = body, map[string]string{text: text}
		result.URL, result.FinalURL, result.ContentType = text, text, text
		result.Title, result.Text, result.Note, result.Encoding = text, text, text, text
		if result.Error != nil {
			result.Error.Detail = text
		}
		return shape.Reply{Result: result}
	}, nil
}
