package policytest

import (
	"context"
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"sync"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/tool"
)

// standIns are what replace secrets in the sealed network.
var standIns = tool.StandIns{
	Secret:   func(name string) string { return "test-secret-" + filepath.Base(name) },
	Token:    "test-secret-access-token",
	Callback: "test-secret-callback",
}

// Sealed is a policy compiled for the sealed network. It is safe for concurrent use.
type Sealed struct {
	catalog *runtime.Catalog
	options runtime.Options
	// proxies are the settings that were set aside, by block.
	proxies   map[string]hcl.Range
	contracts map[string]func() (tool.StandIn, error)
	standIns  tool.StandIns
	// fresh is the catalog's Fresh, except in the tests that the probes catch a broken guard.
	fresh func(runtime.Options) *runtime.Catalog
	// call is Catalog.Call, except in the test that the probes catch a client with no gate.
	call func(context.Context, *Lab, string, json.RawMessage) tool.Result
}

// Seal compiles a policy, which it takes over. Of options, the network, the roots, the secrets, the
// approver, the limiter and the store are replaced in each Lab. A proxy is set aside, as the network has none.
func Seal(policy *dsl.Policy, options runtime.Options) (*Sealed, hcl.Diagnostics) {
	s := &Sealed{
		options: options, standIns: standIns,
		proxies: map[string]hcl.Range{}, contracts: map[string]func() (tool.StandIn, error){},
	}
	s.call = func(ctx context.Context, lab *Lab, name string, arguments json.RawMessage) tool.Result {
		return lab.catalog.Call(ctx, name, arguments)
	}
	s.options.RootCAs, s.options.Limiter, s.options.WithoutNative = fixtures.RootCAs(), nil, options.Native == nil
	s.options.Store = nil // so that no test touches a real budget
	s.options.Secrets = standInSecrets(policy)
	if options.Auth != nil {
		s.standIns.Callback = "" // there is no telling what the program attaches
	} else {
		s.options.Auth = func(_ context.Context, request *http.Request, _ *tool.Operation) error {
			request.Header.Set("Authorization", "Bearer "+standIns.Callback)
			return nil
		}
	}
	for _, block := range policy.ToolBlocks() {
		s.setProxyAside(block.Shared())
	}
	s.options.Network = fixtures.NewNetwork() // so that not even this catalog, which only plans, has the real one
	var diags hcl.Diagnostics
	if s.catalog, diags = runtime.Compile(policy, s.options); s.catalog == nil {
		return nil, diags
	}
	s.fresh = s.catalog.Fresh
	for _, block := range s.catalog.Blocks() {
		if open := block.StandIn(); open != nil {
			s.contracts[block.Name] = sync.OnceValues(open)
		}
	}
	return s, diags
}

// setProxyAside leaves a malformed setting for Compile to report.
func (s *Sealed) setProxyAside(block *dsl.Block) {
	if _, err := egress.ParseProxy(block.Proxy); err == nil || block.Proxy == "env" {
		s.proxies[block.Name], block.Proxy = block.At("proxy"), ""
	}
}

func (s *Sealed) blockOf(name string) *runtime.Block {
	t := s.catalog.Tool(name)
	if t == nil {
		return nil
	}
	blocks := s.catalog.Blocks()
	return blocks[slices.IndexFunc(blocks, func(b *runtime.Block) bool { return b.Name == t.Block })]
}
