package serve

import (
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime"
)

// lateBody is an empty body that ends once the function has run.
type lateBody func()

func (meanwhile lateBody) Read([]byte) (int, error) {
	meanwhile()
	return 0, io.EOF
}

var _ = DescribeTable("a request whose body arrives after a reload", func(next string, status int) {
	files, token := maps.Clone(testFiles), "old"
	files["tools.hcl"] = &fstest.MapFile{Data: []byte(string(files["tools.hcl"].Data) +
		"\nprofile \"a\" {\ntools = [\"*\"]\ntoken = secret_env(\"A\")\n}\n")}
	d, err := Listen(Options{
		Load: loadFrom(files), Log: slog.New(slog.DiscardHandler),
		Runtime: runtime.Options{Secrets: func(dsl.Secret) (string, error) { return token + "-0123456789abcdef", nil }},
	}, HTTP{Address: "127.0.0.1:0"})
	Expect(err).NotTo(HaveOccurred())
	t := d.transport.(*httpTransport)
	DeferCleanup(t.listener.Close)
	DeferCleanup(d.close)

	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(GinkgoT().Context(), http.MethodPost,
		"http://localhost/v1/tools/api-get", lateBody(func() {
			token = next
			Expect(d.Reload()).To(Succeed())
		}))
	r.Header.Set("Authorization", "Bearer old-0123456789abcdef")
	t.ServeHTTP(w, r)
	Expect(w.Code).To(Equal(status))
},
	Entry("is served if its token stays", "old", http.StatusOK),
	Entry("is refused if its token was withdrawn", "new", http.StatusUnauthorized),
)
