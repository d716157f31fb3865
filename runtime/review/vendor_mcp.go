package review

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hashicorp/hcl/v2"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/internal/mcp"
)

func vendoredLists(policy *dsl.Policy, options VendorOptions) (files []VendoredFile, diags hcl.Diagnostics) {
	var tokenOrigin string
	for _, block := range policy.Servers {
		if !options.covers(block.Name) {
			continue
		}
		u, err := allow.Parse(block.ServerURL)
		if err != nil {
			diags = append(diags, dsl.Errorf(block.At("server_url"), "Invalid value", "Invalid server_url: %v.", err))
			continue
		}
		asking, sendsToken, fault := withoutCaller(block, options.TokenEnv)
		if sendsToken && tokenOrigin != "" && tokenOrigin != u.Origin() {
			diags = append(diags, dsl.Errorf(block.At("server_url"), "One token for two servers",
				"The token in %s would go to both %s and %s. Name one block at a time: skrun vendor %s --token-env NAME.",
				options.TokenEnv, tokenOrigin, u.Origin(), block.Name))
		}
		if sendsToken {
			tokenOrigin = u.Origin()
		}
		fetch := func(ctx context.Context) ([]byte, string, error) {
			if fault != nil {
				return nil, "", fault
			}
			content, list, err := downloadList(ctx, policy, asking, u)
			return content, dsl.Counted(len(list), "tool"), err
		}
		files = append(files, VendoredFile{
			Path: string(block.Spec), Fetch: fetch, Drift: listDrift, origin: block.ServerURL, block: &block.Block,
		})
	}
	return files, diags
}

// withoutCaller returns a block that can ask for the list with nobody signed in. Headers that name the caller are
// left out, and the token in a variable stands in for a credential that needs one, or for those headers alone.
func withoutCaller(block *dsl.MCP, tokenEnv string) (asking *dsl.MCP, sendsToken bool, _ error) {
	asking = new(*block)
	asking.Headers = maps.Clone(block.Headers)
	maps.DeleteFunc(asking.Headers, func(_ string, value dsl.Value) bool { return value.Caller != "" })
	needsCaller := func(auth *dsl.Auth) bool { return auth.Kind == "token_exchange" || auth.Kind == "callback" }
	asking.Auth = slices.DeleteFunc(slices.Clone(block.Auth), needsCaller)
	token := &dsl.Auth{Source: dsl.Source{Range: block.Range}, Kind: "bearer", Token: dsl.Secret{Env: tokenEnv}}
	if i := slices.IndexFunc(block.Auth, needsCaller); i >= 0 {
		if tokenEnv == "" {
			return nil, false, errors.New("its credential needs a caller; give a token for the server with --token-env NAME")
		}
		token.Hosts, token.AllowHTTP = block.Auth[i].Hosts, block.Auth[i].AllowHTTP
	} else if tokenEnv == "" || len(block.Auth) > 0 || len(asking.Headers) == len(block.Headers) {
		return asking, false, nil
	}
	asking.Auth = append(asking.Auth, token)
	return asking, true, nil
}

func downloadList(ctx context.Context, policy *dsl.Policy, block *dsl.MCP, u allow.URL) ([]byte, mcp.List, error) {
	content, err := runtime.DownloadToolList(ctx, policy, block, runtime.Options{})
	if err != nil {
		return nil, nil, &DownloadError{u, err}
	}
	list, err := mcp.ParseList(content)
	return content, list, err
}

func listDrift(old, next []byte) []string {
	text, _ := dsl.ReadText(bytes.NewReader(old), mcp.MaxListBytes) // After a fault, ParseList fails too.
	was, err := mcp.ParseList(text)
	if err != nil {
		return []string{"the file cannot be read: " + err.Error()}
	}
	is, _ := mcp.ParseList(next) // Fetch has parsed it already.
	return was.Changes(is)
}
