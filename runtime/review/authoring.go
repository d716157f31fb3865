package review

import (
	"bytes"
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/allow"
	"github.com/skrun/skrun/runtime/egress"
	"github.com/skrun/skrun/runtime/internal/openapi"
	"github.com/skrun/skrun/runtime/internal/starter"
)

// Starter says what a first policy is for.
type Starter struct {
	// Path is where the policy goes. Its tests go beside it.
	Path string
	// Spec is the path or the URL of an OpenAPI spec, or empty. A download goes into specs/, beside the policy.
	Spec string
	// MCP is the URL of an MCP server, or empty. Its list goes into specs/ too. TokenEnv names the variable that
	// holds its bearer token, if it needs one.
	MCP, TokenEnv string
	// Hosts are allowlist entries. With a spec, the first is where the API is. The rest are a reader's.
	Hosts []string
}

// Write makes a commented policy that only reads, and tests that pass on it. It hands each new file to
// create, which must put it on the disk. The notes say what the author still has to do.
func (s Starter) Write(ctx context.Context, create func(string, []byte) error) (tools int, notes []string, err error) {
	options := starter.Options{Path: s.Path, Hosts: s.Hosts}
	if strings.Contains(s.Spec, "://") {
		err = downloadFirstSpec(ctx, &options, s.Spec, create)
	} else if s.Spec != "" {
		err = options.UseSpec(s.Spec)
	}
	if err == nil && s.MCP != "" {
		options.Server, err = s.downloadFirstList(ctx, create)
	}
	if err != nil {
		return 0, nil, err
	}
	files, err := starter.New(options)
	if err != nil {
		return 0, nil, err
	}
	if err := create(s.Path, files.Policy); err != nil {
		return 0, nil, err
	}
	return files.Tools, files.Notes, create(s.TestsPath(), files.Tests)
}

// TestsPath is where the policy's tests go.
func (s Starter) TestsPath() string {
	return strings.TrimSuffix(s.Path, filepath.Ext(s.Path)) + ".test.hcl"
}

func downloadFirstSpec(ctx context.Context, o *starter.Options, url string, create func(string, []byte) error) error {
	u, err := allow.Parse(url)
	if err != nil {
		return fmt.Errorf("the spec cannot be downloaded: %w", err)
	}
	served, overview, err := downloadSpec(ctx, egress.Only(u), u)
	if err != nil {
		return err
	}
	o.Spec, o.SpecURL, o.Overview = "specs/api.yaml", u.String(), overview
	text, _ := dsl.ReadText(bytes.NewReader(served), openapi.MaxSpecBytes) // the download has read it
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		o.Spec = "specs/api.json"
	}
	return create(filepath.Join(filepath.Dir(o.Path), o.Spec), served)
}

func (s Starter) downloadFirstList(ctx context.Context, create func(string, []byte) error) (*starter.Server, error) {
	u, err := allow.Parse(s.MCP)
	if err != nil {
		return nil, fmt.Errorf("--mcp takes the URL of a server that speaks Streamable HTTP: %w", err)
	}
	block := dsl.NewMCP("server")
	block.ServerURL = u.String()
	if s.TokenEnv != "" {
		block.Auth = []*dsl.Auth{{Kind: "bearer", Token: dsl.Secret{Env: s.TokenEnv}}}
	}
	content, list, err := downloadList(ctx, &dsl.Policy{Files: new(dsl.Files)}, block, u)
	if err != nil {
		return nil, err
	}
	server := &starter.Server{URL: u, Spec: "specs/server.tools.json", Tools: list, TokenEnv: s.TokenEnv}
	return server, create(filepath.Join(filepath.Dir(s.Path), server.Spec), content)
}
