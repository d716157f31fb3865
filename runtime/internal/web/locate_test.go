package web

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/pdf"
	"github.com/skrun/skrun/runtime/internal/web/extract"
)

var _ = DescribeTable("a PDF's fragment names a page",
	func(fragment, want string) {
		const text = "## Page 1\n\nOne.\n\n## Page 2\n\nTwo.\n\n## Page 21\n\nLast."
		offset, found := locate(fragment, &extract.Result{Text: text}, pdf.MediaType)
		Expect(found).To(Equal(want != ""))
		Expect(text[offset:]).To(HavePrefix(want))
	},
	Entry(nil, "page=2", "## Page 2\n"), Entry(nil, "zoom=50&page=21", "## Page 21"), Entry(nil, "page=3", ""),
)
