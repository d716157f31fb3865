package review_test

import (
	"context"
	"encoding/pem"
	"fmt"
	"maps"
	"net"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/types"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/review"
)

func TestReview(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Review")
}

// files is a policy, tools.hcl, and what it names.
type files map[string]string

const shopSpec = `openapi: 3.1.0
info: {title: Shop, version: "1"}
servers:
  - url: https://{region}.example.com/v1
    variables: {region: {default: eu, enum: [eu, us]}}
components:
  securitySchemes: {token: {type: http, scheme: bearer}}
paths:
  /orders:
    get:
      operationId: list_all_the_orders
      summary: List the orders.
      security: [{token: []}]
      parameters:
        - {name: tenant, in: query, description: Whose orders., schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer, maximum: 100}}
    post:
      operationId: place
      summary: Place an order.
      parameters:
        - {name: tenant, in: query, description: Whose order., schema: {type: string}}
      requestBody:
        content:
          application/json:
            schema:
              type: object
              properties:
                count: {type: integer}
                gift: {type: object, properties: {wrapped: {type: boolean}}}
`

// shop is a policy that imports shopSpec, with more lines in its block.
func shop(lines string) files {
	return files{"shop.yaml": shopSpec,
		"tools.hcl": "openapi \"shop\" {\nspec = \"shop.yaml\"\nserver_url = \"https://eu.example.com/v1\"\n" + lines +
			"\n}\n"}
}

func reader(lines string) files {
	return files{"tools.hcl": "web_reader \"web\" {\n" + lines + "\n}\n"}
}

// edited returns a copy in which a file's text, which must be there, is replaced.
func (f files) edited(name, old, replacement string) files {
	GinkgoHelper()
	Expect(f[name]).To(ContainSubstring(old))
	return f.with(name, strings.Replace(f[name], old, replacement, 1))
}

func (f files) with(name, content string) files {
	changed := maps.Clone(f)
	changed[name] = content
	return changed
}

func (f files) plus(blocks string) files { return f.with("tools.hcl", f["tools.hcl"]+blocks+"\n") }

func (f files) disk() fstest.MapFS {
	disk := fstest.MapFS{}
	for name, content := range f {
		disk[name] = &fstest.MapFile{Data: []byte(content)}
	}
	return disk
}

func (f files) compile() (*runtime.Catalog, error) {
	options := runtime.Options{WithoutNative: true, Network: noNetwork{}}
	catalog, policy, diags := runtime.Load("tools.hcl", dsl.Options{FS: f.disk()}, options)
	return catalog, policy.Err(diags)
}

func (f files) catalog() *runtime.Catalog {
	GinkgoHelper()
	catalog, err := f.compile()
	Expect(err).NotTo(HaveOccurred(), f["tools.hcl"])
	return catalog
}

func (f files) authority() runtime.Authority {
	GinkgoHelper()
	return f.catalog().Authority()
}

// diff also checks that a lock of the old policy explains the change just as that policy does.
func diff(old, next files) review.Changes {
	GinkgoHelper()
	before, after := old.authority(), next.authority()
	changes := review.Diff(before, after)
	same := before.Digest() == after.Digest()
	Expect(same).To(Equal(len(changes) == 0), "only equal digests mean no change")
	locked, err := authority.ParseLock(review.FormatLock(before))
	Expect(err).NotTo(HaveOccurred())
	Expect(lines(review.Diff(locked, after))).To(ConsistOf(lines(changes)))
	return changes
}

func lines(changes review.Changes) (all []string) {
	for _, change := range changes {
		all = append(all, fmt.Sprintf("%s: %s %s: %s", change.Effect, change.Kind, strings.Join(change.Subjects, ", "),
			change.Summary))
	}
	return all
}

// report matches changes of which one has an effect and says some words, and of which none is wider unless that one is.
func report(effect review.Effect, words string) types.GomegaMatcher {
	one := ContainElement(And(HavePrefix(string(effect)+": "), ContainSubstring(words)))
	if effect == review.Wider {
		return WithTransform(lines, one)
	}
	return WithTransform(lines, And(one, Not(ContainElement(HavePrefix("wider: ")))))
}

// certificates returns two different ones, in PEM.
func certificates() (string, string) {
	GinkgoHelper()
	other := httptest.NewTLSServer(nil)
	defer other.Close()
	return string(fixtures.RootPEM()), string(
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: other.Certificate().Raw}))
}

// noNetwork fails the spec that uses it.
type noNetwork struct{}

func (noNetwork) Lookup(_ context.Context, host string) ([]netip.Addr, error) {
	Fail("looked up " + host)
	return nil, nil
}

func (noNetwork) Dial(_ context.Context, address netip.AddrPort) (net.Conn, error) {
	Fail("dialled " + address.String())
	return nil, nil
}
