package runtime_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"strings"
	"sync"
	"testing/fstest"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
	"github.com/skrun/skrun/specs"
)

// The examples run in a sealed network. A real program leaves Network and RootCAs unset.
func sealed() (*fixtures.Network, runtime.Options) {
	network := fixtures.NewNetwork()
	network.Host("lights.example.com").Fallback(fixtures.JSON(`[{"id": "1", "on": true}, {"id": "2", "on": false}]`))
	return network, runtime.Options{Network: network, RootCAs: fixtures.RootCAs()}
}

func mustCompile(source string, options runtime.Options) *runtime.Catalog {
	policy, diags := dsl.Parse("tools.hcl", []byte(source), dsl.Options{FS: specs.FS})
	catalog, faults := runtime.Compile(policy, options)
	if err := policy.Err(append(diags, faults...)); err != nil {
		log.Panic(err)
	}
	return catalog
}

func ExampleLoad() {
	ctx, path := context.Background(), "../tools.hcl"
	network, options := sealed()
	defer network.Close()
	network.Host("www.example.com").Route("/pricing", fixtures.HTML("<p>Pro: $20</p>"))

	catalog, policy, diags := runtime.Load(path, dsl.Options{}, options)
	if err := policy.Err(diags); err != nil {
		log.Panic(err)
	}
	defer catalog.Close()

	result := catalog.Call(ctx, "web-read_page", []byte(`{"url": "https://www.example.com/pricing"}`))
	fmt.Println(result.Text, result.Error)
	fmt.Println(catalog.Call(ctx, "web-read_page", []byte(`{"url": "https://admin.example.test/"}`)).Error)
	// Output:
	// Pro: $20 <nil>
	// DOMAIN_NOT_ALLOWED: admin.example.test
}

// Any fs.FS, such as an embed.FS, can hold the policy and the files that it names.
func ExampleLoad_fs() {
	files := fstest.MapFS{"policy/tools.hcl": {Data: []byte(`
		variable "host" {}
		web_reader "docs" { allowed_hosts = [var.host] }`)}}

	load := dsl.Options{FS: files, Vars: map[string]string{"host": "docs.example.com"}}
	catalog, policy, diags := runtime.Load("policy", load, runtime.Options{})
	if err := policy.Err(diags); err != nil {
		log.Panic(err)
	}
	fmt.Println(catalog.Tools()[0].Name)
	// Output: docs-read_page
}

// A policy in memory is parsed, edited and then compiled.
func ExampleCompile() {
	source := []byte(`openapi "lights" {
		spec       = "lights.json"
		server_url = "https://lights.example.com/v1"
	}`)

	policy, diags := dsl.Parse("tools.hcl", source, dsl.Options{FS: specs.FS})
	if err := policy.Err(diags); err != nil {
		log.Panic(err)
	}
	policy.Imports[0].ReadOnly = true

	docs := dsl.NewWebReader("docs")
	hosts, err := dsl.ParseHosts("https://docs.example.com/guide/")
	if err != nil {
		log.Panic(err)
	}
	docs.AllowedHosts = hosts
	policy.Readers = append(policy.Readers, docs)

	catalog, diags := runtime.Compile(policy, runtime.Options{})
	if err := policy.Err(diags); err != nil {
		log.Panic(err)
	}
	for _, t := range catalog.Tools() {
		fmt.Println(t.Name)
	}
	// Output:
	// docs-read_page
	// lights-get_all_lights
}

// One catalog serves any number of goroutines, and its limits hold across them.
func ExampleCatalog_Call_concurrent() {
	network, options := sealed()
	defer network.Close()
	catalog := mustCompile(`openapi "lights" {
		spec       = "lights.json"
		server_url = "https://lights.example.com/v1"
		rate_limit = "5/h"
	}`, options)

	var calls sync.WaitGroup
	for range 20 {
		calls.Go(func() { catalog.Call(context.Background(), "lights-get_all_lights", nil) })
	}
	calls.Wait()
	fmt.Println(len(network.Traffic().Requests()), "requests")
	// Output: 5 requests
}

func ExampleOptions_auth() {
	network, options := sealed()
	defer network.Close()
	tokenFor := func(ctx context.Context, op *tool.Operation) (string, error) {
		fmt.Println(op.API.Title, op.ID, op.Method, op.Path, op.Security)
		return "a-short-lived-token", ctx.Err()
	}

	options.Auth = func(ctx context.Context, request *http.Request, op *tool.Operation) error {
		token, err := tokenFor(ctx, op)
		request.Header.Set("Authorization", "Bearer "+token)
		return err
	}

	mustCompile(`openapi "lights" {
		spec       = "lights.json"
		server_url = "https://lights.example.com/v1"
		auth "callback" {}
	}`, options).Call(context.Background(), "lights-get_all_lights", nil)
	fmt.Println(network.Traffic().Requests()[0].Header.Get("Authorization"))
	// Output:
	// Lights get_all_lights GET /Light [map[token:[]]]
	// Bearer a-short-lived-token
}

func ExampleOptions_readResponse() {
	network, options := sealed()
	defer network.Close()

	options.ReadResponse = func(_ context.Context, op *tool.Operation, response *http.Response) (json.RawMessage, error) {
		if op.ID != "get_all_lights" {
			return nil, nil // declined: skrun reads it
		}
		size, err := io.Copy(io.Discard, response.Body) // or to a file
		return fmt.Appendf(nil, `{"saved_bytes": %d}`, size), err
	}

	catalog := mustCompile(`openapi "lights" {
		spec       = "lights.json"
		server_url = "https://lights.example.com/v1"
	}`, options)
	fmt.Printf("%s\n", catalog.Call(context.Background(), "lights-get_all_lights", nil).Body)
	fmt.Printf("%s\n", catalog.Call(context.Background(), "lights-change_light_state", []byte(`{"id": "1"}`)).Body)
	// Output:
	// {"saved_bytes":51}
	// [{"id":"1","on":true},{"id":"2","on":false}]
}

func ExampleOptions_approve() {
	network, options := sealed()
	defer network.Close()
	askUser := func(_ context.Context, question string) (bool, error) {
		fmt.Println(strings.SplitN(question, "\n", 2)[0])
		return false, nil
	}

	options.Approve = func(ctx context.Context, approval runtime.Approval) (bool, error) {
		return askUser(ctx, approval.Tool+" wants to send "+approval.String())
	}

	result := mustCompile(`openapi "lights" {
		spec       = "lights.json"
		server_url = "https://lights.example.com/v1"
		approval   = "writes"
	}`, options).Call(context.Background(), "lights-change_light_state", []byte(`{"id": "1", "isOn": false}`))
	fmt.Println(result.Code(), len(network.Traffic()))
	// Output:
	// lights-change_light_state wants to send POST https://lights.example.com/v1/Light/1
	// APPROVAL_REQUIRED 0
}

func ExampleFunc() {
	network, options := sealed()
	defer network.Close()

	type countArguments struct {
		State string `json:"state" jsonschema:"Which lights to count."`
	}
	count := func(_ context.Context, client *http.Client, arguments countArguments) (n int, err error) {
		response, err := client.Get("https://lights.example.com/v1/Light")
		if err != nil {
			return 0, err
		}
		defer response.Body.Close()
		var lights []struct{ On bool }
		err = json.NewDecoder(response.Body).Decode(&lights)
		for _, light := range lights {
			if light.On == (arguments.State == "on") {
				n++
			}
		}
		return n, err
	}
	options.Native = map[string]runtime.Function{
		"home-count_lights": runtime.Func(count, func(schema *jsonschema.Schema) {
			schema.Properties["state"].Enum = []any{"on", "off"}
		}),
	}

	catalog := mustCompile(`native "home" {
		allowed_hosts = ["lights.example.com"]

		function "count_lights" {
			description = "Count the lights that are on, or off."
			read_only   = true
		}
	}`, options)
	fmt.Printf("%s\n", catalog.Call(context.Background(), "home-count_lights", []byte(`{"state": "on"}`)).Body)
	fmt.Println(catalog.Call(context.Background(), "home-count_lights", []byte(`{"state": "dim"}`)).Error)
	// Output:
	// 1
	// INVALID_ARGUMENTS: state must be one of "on", "off", not "dim"
}
