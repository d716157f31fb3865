package main

import (
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
)

// callCase is one kind of call through the Go API. The time includes the API's own, in this process.
type callCase struct {
	name         string
	tools, hosts int
	tls          bool
	mediaType    string // of a body, which makes the call a POST
	policy       string // lines for the operation block
	tool         string
	arguments    string
}

func (c callCase) spec() string {
	spec := apiSpec
	if c.mediaType != "" {
		spec = strings.Replace(spec, `"post": {`, `"put": {`, 1) // the item's own operation becomes the POST
		spec = strings.Replace(spec, `"get": {`,
			`"post": {"requestBody": {"content": {"`+c.mediaType+`": {"schema": {"properties": {
			"note": {"type": "string"}, "file": {"type": "string", "format": "binary"},
			"rows": {"type": "array", "items": {"properties": {"sku": {"type": "string"}, "n": {"type": "integer"}}}}}}}}},`, 1)
	}
	var others strings.Builder
	for i := range c.tools {
		fmt.Fprintf(&others, `"/other/%d": {"get": {"summary": "List the widgets of kind w%[1]d."}},`, i)
	}
	return strings.Replace(spec, `"paths": {`, `"paths": {`+others.String(), 1)
}

func (c callCase) compile(b *testing.B) *runtime.Catalog {
	api, roots := httptest.NewUnstartedServer(apiHandler()), x509.NewCertPool()
	if c.tls {
		api.EnableHTTP2 = true
		api.StartTLS()
		roots.AddCert(api.Certificate())
	} else {
		api.Start()
	}
	b.Cleanup(api.Close)
	var hosts strings.Builder
	for i := range c.hosts {
		fmt.Fprintf(&hosts, `"h%d.example.com",`, i)
	}
	source := fmt.Sprintf(`openapi "api" {
		spec          = "spec.json"
		server_url    = %q
		allowed_hosts = [%s %[1]q]
		auth "bearer" { token = secret_env("TOKEN") }
		operation "item" { %[3]s }
	}
	profile "search" {
		tools     = ["*"]
		discovery = "search"
	}`, api.URL, &hosts, c.policy)
	b.Setenv("TOKEN", apiToken)
	policy, diags := dsl.Parse("tools.hcl", []byte(source),
		dsl.Options{FS: fstest.MapFS{"spec.json": {Data: []byte(c.spec())}}})
	catalog, faults := runtime.Compile(policy, runtime.Options{Audit: io.Discard, RootCAs: roots})
	NewWithT(b).Expect(append(diags, faults...).Errs()).To(BeEmpty())
	b.Cleanup(catalog.Close)
	if c.tool != "" {
		catalog, _ = catalog.Profile("search")
	}
	return catalog
}

func BenchmarkCall(b *testing.B) {
	few, many := arguments("a", small), arguments("a", large)
	rows := func(n int) string {
		return `{"id":"a","note":"n","rows":[` + strings.Repeat(`{"sku":"abc","n":2},`, n-1) + `{"sku":"z"}]}`
	}
	file := `{"id":"a","file":"` + base64.StdEncoding.EncodeToString([]byte(records(1<<20))) + `"}`
	for _, c := range []callCase{
		{name: "200B/10 tools and hosts", tools: 9, hosts: 9, arguments: few},
		{name: "200B/10000 tools", tools: 9999, arguments: few},
		{name: "200B/10000 hosts", hosts: 9999, arguments: few},
		{name: "200B/TLS", tls: true, arguments: few},
		{name: "50kB", arguments: many},
		{name: "50kB/cut to 8000", policy: "max_chars = 8000", arguments: many},
		{name: "50kB/filtered", policy: `response_filter = "[.items[] | {id, title}]"`, arguments: many},
		{name: "JSON body/3 rows", mediaType: "application/json", arguments: rows(3)},
		{name: "JSON body/1000 rows", mediaType: "application/json", arguments: rows(1000)},
		{name: "form body/3 rows", mediaType: "application/x-www-form-urlencoded", arguments: rows(3)},
		{name: "form body/1000 rows", mediaType: "application/x-www-form-urlencoded", arguments: rows(1000)},
		{name: "multipart body/3 rows", mediaType: "multipart/form-data", arguments: rows(3)},
		{name: "multipart body/1MB file", mediaType: "multipart/form-data", arguments: file},
		{name: "search/10000 tools", tools: 9999, tool: "search_tools", arguments: `{"query":"list widgets w77"}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			catalog, arguments := c.compile(b), []byte(c.arguments)
			call := func() {
				if result := catalog.Call(b.Context(), cmp.Or(c.tool, "api-item"), arguments); result.Error != nil {
					b.Fatal(result.Error)
				}
			}
			call() // validators, indexes and connections are made on first use
			for b.ReportAllocs(); b.Loop(); {
				call()
			}
		})
	}
}
