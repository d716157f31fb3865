package serve

import (
	"context"
	"net/http"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
)

var _ = It("cancels its calls when it is told to stop after its input has ended", func() {
	network := fixtures.NewNetwork()
	DeferCleanup(network.Close)
	network.Host("api.example.com").RouteFunc("GET /held", func(_ http.ResponseWriter, r *http.Request) {
		<-r.Context().Done()
	})
	out := gbytes.NewBuffer()
	d, err := Stdio(Options{Load: loadFrom(testFiles), DrainTimeout: time.Hour,
		Runtime: runtime.Options{Network: network, RootCAs: fixtures.RootCAs()}},
		strings.NewReader(callOf(true, "api-get", `{"id":"held"}`)), out)
	Expect(err).NotTo(HaveOccurred())
	ctx, stop := context.WithCancel(context.Background())
	context.AfterFunc(d.stopping, stop)
	Expect(d.Run(ctx)).To(Succeed())
	Expect(out).To(gbytes.Say("cancelled"))
})
