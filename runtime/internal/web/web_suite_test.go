package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

func TestWeb(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Web reader")
}

func newServer() *fixtures.Server {
	server := fixtures.NewServer()
	DeferCleanup(server.Close)
	return server
}

// load compiles a web_reader block with the given lines.
func load(options runtime.Options, lines ...string) (*runtime.Catalog, hcl.Diagnostics) {
	policy := fmt.Sprintf("web_reader \"web\" {\n%s\n}\n", strings.Join(lines, "\n"))
	files := fstest.MapFS{"tools.hcl": {Data: []byte(policy)}}
	catalog, _, diags := runtime.Load("tools.hcl", dsl.Options{FS: files}, options)
	return catalog, diags
}

func allowing(hosts ...string) string {
	list, _ := json.Marshal(hosts)
	return "allowed_hosts = " + string(list)
}

// A lab is a site and a reader that may reach it.
type lab struct {
	*fixtures.Server
	catalog *runtime.Catalog
}

func newLab(lines ...string) lab {
	GinkgoHelper()
	return labOn(newServer(), runtime.Options{}, lines...)
}

func labOn(site *fixtures.Server, options runtime.Options, lines ...string) lab {
	GinkgoHelper()
	catalog, diags := load(options, append(lines, allowing(site.Addr()))...)
	Expect(diags).To(BeEmpty())
	return lab{site, catalog}
}

// read calls the tool on a path of the site. Each of more is a member of the arguments, in JSON.
func (l lab) read(path string, more ...string) tool.Result {
	arguments := "{" + strings.Join(append(more, fmt.Sprintf(`"url":%q`, l.URL(path))), ",") + "}"
	return l.catalog.Call(context.Background(), "web-read_page", json.RawMessage(arguments))
}

func paths(site *fixtures.Server) []string {
	paths := []string{}
	for _, request := range site.Requests() {
		paths = append(paths, request.Path)
	}
	return paths
}

func typed(contentType, body string) fixtures.Response {
	return fixtures.Response{Headers: map[string]string{"Content-Type": contentType}, Body: body}
}
