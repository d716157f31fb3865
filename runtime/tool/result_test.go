package tool_test

import (
	"encoding/json"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/tool"
)

var _ = Describe("a result", func() {
	It("leaves text unescaped and gives the time in UTC", func() {
		result := tool.Result{
			Kind: tool.WebReader, URL: "u", FinalURL: "f", Status: 200, ContentType: "text/html", Title: "Bảng giá",
			Text:      "<a>&\n\xff",
			FetchedAt: time.Date(2027, 1, 2, 16, 31, 47, 5, time.FixedZone("", 7*3600)),
		}
		Expect(result.String()).To(
			Equal(`{"url":"u","final_url":"f","status":200,"content_type":"text/html","fetched_at":"2027-01-02T09:31:47Z",` +
				`"title":"Bảng giá","text":"<a>&\n�","total_chars":0,"truncated":false,"error":null}`))
	})

	It("has null for what never came", func() {
		Expect(tool.Result{Error: tool.Errorf(tool.UnknownTool, "x")}.String()).
			To(MatchJSON(`{"url": null, "final_url": null, "status": null,
			"content_type": null, "fetched_at": null, "body": null, "truncated": false,
			"error": {"code": "UNKNOWN_TOOL", "detail": "x"}}`))
	})

	It("reads back as it was written", func() {
		result := tool.Result{
			URL: "u", Status: 404, Headers: map[string]string{"Link": "a", "Location": "b"}, Body: json.RawMessage(`"AA=="`),
			Encoding:  "base64",
			Truncated: true, Note: "n", Error: tool.Errorf(tool.HTTPStatus, "404"),
		}
		var read tool.Result
		Expect(json.Unmarshal(result.AppendJSON(nil), &read)).To(Succeed())
		Expect(read).To(Equal(result))
	})
})
