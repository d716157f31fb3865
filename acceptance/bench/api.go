package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strconv"
	"strings"
	"sync"
)

const (
	apiToken = "made-up-token-0123456789"
	small    = 200
	large    = 50_000
)

const itemParameters = `"parameters": [
	{"name": "id", "in": "path", "required": true, "schema": {"type": "string"}},
	{"name": "size", "in": "query", "schema": {"type": "integer"}}]`

const apiSpec = `{"openapi": "3.0.4", "info": {"title": "Items", "version": "1"}, "paths": {"/items/{id}": {
	"get": {"operationId": "item", "summary": "Get an item.", ` + itemParameters + `,
		"responses": {"200": {"description": "The item."}}},
	"post": {"operationId": "touch", "summary": "Touch an item.", ` + itemParameters + `,
		"responses": {"200": {"description": "The item."}}}}}}`

const toolList = `{"tools": [{"name": "item", "description": "Get an item.", "annotations": {"readOnlyHint": true},
	"inputSchema": {"type": "object", "properties": {"id": {"type": "string"}, "size": {"type": "integer"}}}}]}`

// records is about size bytes of the JSON that APIs send: short keys, URLs, prose, and the odd escape and accent.
func records(size int) string {
	random := rand.New(rand.NewPCG(1, 1))
	words := strings.Fields(
		`the build fails when a cache entry is missing on café résumé \"main\" after\n upgrade to version`)
	var items []string
	for length := 0; length < size-200; length += len(items[len(items)-1]) + 1 {
		title := make([]string, 6+random.IntN(8))
		for i := range title {
			title[i] = words[random.IntN(len(words))]
		}
		items = append(items, fmt.Sprintf(
			`{"id":%d,"url":"https://api.example.com/issues/%[1]d","title":"%s","open":true,"score":%.2f,"owner":null}`,
			random.IntN(1e9), strings.Join(title, " "), random.Float64()))
	}
	return strings.Join(items, ",")
}

// apiHandler answers with the id that was asked for at both ends of the reply, so that a client can
// tell that it has the whole of its own answer.
func apiHandler() http.Handler {
	bodies := map[string]string{strconv.Itoa(small): records(small + 1), strconv.Itoa(large): records(large)}
	send := func(w http.ResponseWriter, r *http.Request, id, size, before, after string) {
		if r.Header.Get("Authorization") != "Bearer "+apiToken {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		parts := []string{before + `{"first":"` + id + `","items":[`, bodies[size], `],"last":"` + id + `"}` + after}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Content-Length", strconv.Itoa(len(parts[0])+len(parts[1])+len(parts[2])))
		for _, part := range parts {
			_, _ = io.WriteString(w, part) // the client notices
		}
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/items/{id}", func(w http.ResponseWriter, r *http.Request) {
		send(w, r, r.PathValue("id"), r.URL.Query().Get("size"), "", "")
	})
	// The same items, as the structured content of an MCP server's tool.
	mux.HandleFunc("/mcp", func(w http.ResponseWriter, r *http.Request) {
		var call struct {
			ID     json.Number
			Method string
			Params struct {
				Arguments struct {
					ID   string
					Size json.Number
				}
			}
		}
		check(json.NewDecoder(r.Body).Decode(&call))
		opening, asked := `{"jsonrpc":"2.0","id":`+call.ID.String()+`,"result":{`, call.Params.Arguments
		if call.Method == "server/discover" {
			_, _ = io.WriteString(w, opening+`"supportedVersions":["2026-07-28"]}}`)
			return
		}
		send(w, r, asked.ID, asked.Size.String(), opening+`"content":[],"structuredContent":`, "}}")
	})
	return mux
}

type bufferPool struct{ sync.Pool }

const bufferSize = 64 << 10

func (p *bufferPool) Get() []byte {
	if buffer, ok := p.Pool.Get().(*[bufferSize]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferSize)
}

func (p *bufferPool) Put(buffer []byte) { p.Pool.Put((*[bufferSize]byte)(buffer)) }

// serveFloor does the least that anything between a client and an API can.
func serveFloor(upstream, address string) error {
	target := must(url.Parse(upstream))
	return http.ListenAndServe(address, &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Set("Authorization", "Bearer "+apiToken)
		},
		Transport:  &http.Transport{MaxIdleConnsPerHost: connections},
		BufferPool: new(bufferPool),
	})
}
