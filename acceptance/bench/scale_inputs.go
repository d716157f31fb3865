package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
)

const shopSpec = `{"openapi": "3.0.4", "info": {"title": "Shop", "version": "1"}, "paths": {
	"/payees": {"get": {"operationId": "payees", "responses": {"200": {"description": "The payees."}},
		"parameters": [{"name": "count", "in": "query", "schema": {"type": "integer"}}]}},
	"/payments": {"post": {"operationId": "pay", "responses": {"200": {"description": "Done."}},
		"requestBody": {"content": {"application/json": {"schema": {"type": "object", "required": ["to", "amount"],
			"properties": {"to": {"type": "string"}, "amount": {"type": "number"}}}}}}}},
	"/orders": {"post": {"operationId": "order", "responses": {"200": {"description": "Done."}},
		"requestBody": {"content": {"application/json": {"schema": {"type": "object", "properties": {
			"rows": {"type": "array", "items": {"type": "object", "required": ["sku"], "properties": {
				"sku": {"type": "string", "maxLength": 40}, "count": {"type": "integer", "minimum": 1},
				"price": {"type": "number"}, "note": {"type": "string"}}}}}}}}}}}}}`

// accepted is in the shop's answer to each write.
const accepted = "accepted-by-the-shop"

// shopHandler serves shopSpec and PDFs, beside the API of the table of calls.
func shopHandler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", apiHandler())
	reply := func(pattern, mediaType string, body func(count int) string) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body) // The client notices a failure, here and below.
			count, _ := strconv.Atoi(r.URL.Query().Get("count"))
			w.Header().Set("Content-Type", mediaType)
			_, _ = io.WriteString(w, body(count))
		})
	}
	accept := func(int) string { return `{"state":"` + accepted + `"}` }
	reply("/payments", "application/json", accept)
	reply("/orders", "application/json", accept)
	reply("/payees", "application/json", func(count int) string {
		return list(count, func(i int) string { return fmt.Sprintf(`{"id":%d,"email":%q}`, i, payee(i)) })
	})
	reply("/manual.pdf", "application/pdf", manual)
	return mux
}

// list writes a JSON or HCL list.
func list(count int, item func(i int) string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = item(i)
	}
	return "[" + strings.Join(items, ",\n") + "]"
}

var vocabulary = strings.Fields(`account balance is sent to the customer after each invoice of a month and kept
	until shipment returns warehouse approves delivery with its label`)

// sentence is the same for the same seed.
func sentence(seed, length int) string {
	random := rand.New(rand.NewPCG(uint64(seed), 2))
	words := make([]string, length)
	for i := range words {
		words[i] = vocabulary[random.IntN(len(vocabulary))]
	}
	return strings.Join(words, " ")
}

// payee is a distinct address for each number, in no order.
func payee(i int) string { return fmt.Sprintf("%x@%s.example", uint32(i)*2654435761, sentence(i, 1)) }

func payment(payeeNumber int) string {
	return fmt.Sprintf(`{"to":%q,"amount":%d.%02d}`, payee(payeeNumber), 1+payeeNumber%90, payeeNumber%100)
}

func order(rows int) string {
	return `{"rows":` + list(rows, func(i int) string {
		return fmt.Sprintf(`{"sku":"S-%d","count":%d,"price":%d.95,"note":%q}`, i*7919, 1+i%12, i%300, sentence(i, 3))
	}) + "}"
}

// manual is a PDF whose pages each have 50 lines of text.
func manual(pages int) string {
	objects := []string{"<</Type/Catalog /Pages 2 0 R>>", "", "<</Type/Font /Subtype/Type1 /BaseFont/Helvetica>>"}
	var kids []string
	for page := range pages {
		content := []byte("BT /F 10 Tf 13 TL 72 730 Td\n")
		for line := range 50 {
			content = fmt.Appendf(content, "(%s) '\n", sentence(page*50+line, 12))
		}
		content = append(content, "ET"...)
		objects = append(objects, fmt.Sprintf("<</Length %d>>\nstream\n%s\nendstream", len(content), content))
		objects = append(objects, fmt.Sprintf("<</Type/Page /Parent 2 0 R /MediaBox [0 0 612 792] "+
			"/Resources <</Font <</F 3 0 R>> >> /Contents %d 0 R>>", len(objects)))
		kids = append(kids, fmt.Sprintf("%d 0 R", len(objects)))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages /Count %d /Kids [%s]>>", pages, strings.Join(kids, " "))
	file := []byte("%PDF-1.7\n")
	table := fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table = fmt.Appendf(table, "%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	const layout = "%s%strailer\n<</Size %d /Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n"
	return fmt.Sprintf(layout, file, table, len(objects)+1, len(file))
}

// serverTools is an MCP server's list of tools. The first is the API's tool "item".
func serverTools(count int) string {
	return `{"tools":` + list(count, func(i int) string {
		name := "item"
		if i > 0 {
			name = fmt.Sprintf("%s_%d", sentence(i, 1), i)
		}
		return fmt.Sprintf(`{"name": %q, "description": %q, "annotations": {"readOnlyHint": %t}, "inputSchema": {
			"type": "object", "required": ["id"], "properties": {"id": {"type": "string", "description": %q},
			"size": {"type": "integer"}, "labels": {"type": "array", "items": {"enum": ["red", "green"]}}}}}`,
			name, sentence(i, 25), i%2 == 0, sentence(-i, 8))
	}) + "}"
}

// overlay has an action for each of a spec's first operations, which removes every fifth and gives the rest a summary.
func overlay(spec []byte, actions int) string {
	var parsed struct {
		Paths map[string]map[string]json.RawMessage
	}
	check(json.Unmarshal(spec, &parsed))
	var targets []string
	for _, path := range slices.Sorted(maps.Keys(parsed.Paths)) {
		for _, method := range []string{"get", "post", "put", "patch", "delete"} {
			if parsed.Paths[path][method] != nil {
				targets = append(targets, fmt.Sprintf("$.paths['%s'].%s", path, method))
			}
		}
	}
	return `{"overlay": "1.0.0", "info": {"title": "Summaries", "version": "1"}, "actions": ` +
		list(actions, func(i int) string {
			if i%5 == 4 {
				return fmt.Sprintf(`{"target": %q, "remove": true}`, targets[i])
			}
			return fmt.Sprintf(`{"target": %q, "update": {"summary": "Mended: %s"}}`, targets[i], sentence(i, 6))
		}) + "}"
}
