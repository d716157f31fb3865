package extension

import (
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/tool"
)

// Credential is one compiled auth block. The compiler decides which origins it goes to.
type Credential interface {
	egress.Credential
	// Describe names each secret and setting that decides what is sent. Any change to the text is wider.
	Describe(*authority.Writer) authority.Use
	// Endpoints lists where the credential gets its tokens. No tool may reach them, and tests stand in for them.
	Endpoints() []allow.URL
	// OnWire is text that a request holds if it carries the credential, when stand-ins replace the
	// secrets. The probes look for it on other origins.
	OnWire(tool.StandIns) string
}
