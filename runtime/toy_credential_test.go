package runtime_test

import (
	"context"
	"encoding/hex"
	"net/http"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/credential"
	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/tool"
)

func init() {
	runtime.AddCredential(credential.Type{
		Name: "hex", Required: []string{"key"},
		New: func(auth *dsl.Auth, _ *dsl.Policy) (extension.Credential, hcl.Diagnostics) {
			return hexKey{auth.Key}, nil
		},
	})
}

// hexKey is a toy credential. It sends a secret in hexadecimal, a form that the gate does not know,
// and says nothing to the gate about that.
type hexKey struct{ key dsl.Secret }

func (hexKey) Place() egress.Place                  { return egress.Place{In: egress.InHeader, Name: "X-Hex"} }
func (hexKey) Placeholder() string                  { return "<hex>" }
func (hexKey) Partition(tool.Caller) (string, bool) { return "", true }
func (hexKey) Endpoints() []allow.URL               { return nil }

func (h hexKey) Describe(w *authority.Writer) authority.Use {
	return authority.Use{Text: w.Reference(h.key) + " in hexadecimal"}
}

func (h hexKey) OnWire(standIns tool.StandIns) string {
	return hex.EncodeToString([]byte(standIns.Secret(h.key.Name())))
}

func (h hexKey) Attach(_ context.Context, session *egress.Session, request *http.Request) error {
	key, err := session.Secret(dsl.Value{Secret: h.key})
	request.Header.Set("X-Hex", hex.EncodeToString([]byte(key)))
	return err
}
