package policytest

import (
	"cmp"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"slices"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// callerToken stands in for the token that a user signed in with.
const callerToken = "test-caller-token"

// sampleCaller describes the made-up caller of a probe.
type sampleCaller struct {
	// of is the tool whose needs the caller meets. It is nil outside a probe.
	of *tool.Tool
	// lacksClaim and lacksToken take one of those needs away.
	lacksClaim string
	lacksToken bool
}

// viewOf returns a catalog as a caller has it. Whoever has claims under an issuer has signed in there.
func viewOf(catalog *runtime.Catalog, caller Caller) (*runtime.Catalog, error) {
	view, err := catalog.As(runtime.Caller{Profile: caller.Profile})
	if err != nil {
		return nil, err
	}
	var who runtime.Caller
	if caller.Claims != nil {
		who = view.CallerWith(caller.Claims)
	} else if caller.sample.of != nil {
		who = view.SampleCaller(caller.sample.of)
	}
	if name := caller.sample.lacksClaim; name != "" {
		who.Claims = maps.Clone(who.Claims)
		delete(who.Claims, name)
	}
	if who.Issuer != "" && !caller.sample.lacksToken {
		who.Token = callerToken
	}
	who.Subject = cmp.Or(caller.Subject, who.Subject)
	return view.As(who)
}

// standInSecrets reads each secret as its stand-in. That of a private key can sign.
func standInSecrets(policy *dsl.Policy) func(dsl.Secret) (string, error) {
	var privateKeys []dsl.Secret
	for _, block := range policy.ToolBlocks() {
		for _, auth := range block.Shared().Auth {
			privateKeys = append(privateKeys, auth.PrivateKey)
		}
	}
	return func(secret dsl.Secret) (string, error) {
		if !slices.Contains(privateKeys, secret) {
			return standIns.Secret(secret.Name()), nil
		}
		key, err := x509.MarshalPKCS8PrivateKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
		return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})), err
	}
}

// callers probes that a block's tools send nothing for a caller who lacks what they need.
func (p *prober) callers(block *runtime.Block) {
	p.about(title(block)+", callers", block.Range)
	needing := map[string][]*tool.Tool{}
	var exchanging []*tool.Tool
	for _, t := range block.Tools {
		for _, name := range t.CallerValues {
			needing[name] = append(needing[name], t)
		}
		if p.catalog.ExchangesTokensOf(t) != nil {
			exchanging = append(exchanging, t)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(needing)) {
		p.addLater(fmt.Sprintf("the claim %q is missing", name), func() (probe, error) {
			allowed, err := p.firstCarrier(needing[name], nil)
			attempt := allowed.step
			attempt.caller.sample.lacksClaim = name
			pr := refused(attempt, allowed, tool.AuthFailed)
			pr.detail = dsl.CallerRef(name).String()
			return pr, err
		})
	}
	if exchanging != nil {
		p.tokenExchange(block, exchanging)
	}
}

func (p *prober) tokenExchange(block *runtime.Block, tools []*tool.Tool) {
	p.addLater("the caller has not signed in", func() (probe, error) {
		allowed, err := p.firstCarrier(tools, nil)
		attempt := allowed.step
		attempt.caller.sample.lacksToken = true
		pr := refused(attempt, allowed, tool.AuthFailed)
		if allowed.of != nil && allowed.of.URLArgument != "" { // A reader may ask for robots.txt first.
			pr.leaked = func(traffic fixtures.Traffic, i int) bool { return allowed.sent(traffic[i].Request) }
		}
		return pr, err
	})
	p.addLater("the caller's token goes to token_url alone", func() (probe, error) {
		allowed, err := p.firstCarrier(tools, nil)
		pr := refused(allowed.step, allowed)
		pr.controlHeader = http.Header{"X-Key": {callerToken}}
		pr.leaked = func(traffic fixtures.Traffic, i int) bool {
			request := traffic[i].Request
			return credential{text: callerToken}.in(request) && !isForAny(request, block.Endpoints())
		}
		return pr, err
	})
}
