package credential

import (
	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/internal/extension"
)

// Bearer is auth "bearer": a fixed token in the Authorization header.
var Bearer = Type{Name: "bearer", Required: []string{"token"}, New: newBearer}

func newBearer(auth *dsl.Auth, _ *dsl.Policy) (extension.Credential, hcl.Diagnostics) {
	return &bearer{apiKey{place: authorization("Bearer"), key: dsl.Value{Secret: auth.Token}}}, nil
}

// bearer is a key with a place of its own.
type bearer struct{ apiKey }

func (b *bearer) Describe(w *authority.Writer) authority.Use {
	return authority.Use{Text: w.Reference(b.key.Secret) + " as a bearer token"}
}
