package credential

import (
	"context"
	"net/http"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/tool"
)

// Callback is auth "callback": the embedding program authenticates each request.
var Callback = Type{Name: "callback", New: func(*dsl.Auth, *dsl.Policy) (extension.Credential, hcl.Diagnostics) {
	return callback{}, nil
}}

type callback struct{}

func (callback) Place() egress.Place                  { return egress.Place{} }
func (callback) Placeholder() string                  { return "" }
func (callback) Endpoints() []allow.URL               { return nil }
func (callback) OnWire(standIns tool.StandIns) string { return standIns.Callback }

// Partition lets nothing be cached, since the program may give each call another user's credentials.
func (callback) Partition(tool.Caller) (string, bool) { return "", false }

func (callback) Describe(*authority.Writer) authority.Use {
	return authority.Use{Text: "what the program's callback adds"}
}

func (callback) Attach(ctx context.Context, session *egress.Session, request *http.Request) error {
	return session.CallBack(ctx, request)
}
