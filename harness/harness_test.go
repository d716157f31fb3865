package harness_test

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/harness"
	"github.com/skrun/skrun/runtime"
)

func TestHarness(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "harness")
}

const example = "../tools.hcl"

var policy = harness.Load(example)

func read(lab *harness.Lab, url string) harness.Result {
	return lab.Call("web-read_page", harness.Args{"url": url})
}

func writePolicy(text string) string {
	GinkgoHelper()
	path := filepath.Join(GinkgoT().TempDir(), "tools.hcl")
	Expect(os.WriteFile(path, []byte(text), 0o644)).To(Succeed())
	return path
}

func failure(check func()) string {
	GinkgoHelper()
	err := InterceptGomegaFailure(check)
	Expect(err).To(HaveOccurred())
	return err.Error()
}

var _ = Describe("a lab", func() {
	It("gives a zero its control, which counts against no host", func() {
		lab := policy.Start()
		lab.Host("www.example.com").Redirect("/out", "https://admin.example.test/secret")
		admin := lab.Host("admin.example.test").Forbid()

		Expect(read(lab, "https://www.example.com/out")).To(harness.FailWith("REDIRECT_NOT_ALLOWED"))
		Expect(lab.Ungated("https://www.example.com/out")).To(harness.HaveReceived("GET /secret"))
		Expect(admin).To(harness.BeUntouched())
	})

	It("shares nothing with another", func() {
		first, second := policy.Start(), policy.Start(harness.Profile("lookup"))
		first.Host("www.example.com").Page("/", "<title>First</title>")
		Expect(read(first, "https://www.example.com/").Title).To(Equal("First"))
		Expect(second.Traffic()).To(harness.BeUntouched())
		Expect(second.Call("lights-change_light_state", `{"lightId": "1"}`)).To(harness.FailWith("UNKNOWN_TOOL"))
	})

	It("runs a program's own function, once a person approves", func() {
		path := writePolicy("native \"home\" {\n  function \"ring\" { approval = true }\n}")
		ring := runtime.Func(func(context.Context, *http.Client, struct{}) (string, error) { return "rung", nil })
		home := harness.Load(path, harness.Runtime(runtime.Options{Native: map[string]runtime.Function{"home-ring": ring}}))

		Expect(home.Start().Call("home-ring", "{}")).To(harness.FailWith("APPROVAL_REQUIRED"))
		lab := home.Start(harness.Approve())
		Expect(lab.Call("home-ring", "{}").Body).To(MatchJSON(`"rung"`))
		Expect(lab.Catalog().Tools()).To(ConsistOf(HaveField("Name", "home-ring")))
	})

	It("has a clock that a spec moves, which its callers share", func() {
		lab := harness.Start(writePolicy(`web_reader "web" {
			allowed_hosts = ["www.example.com"]
			rate_limit    = "1/s"
			}
			profile "all" { tools = ["*"] }`))
		lab.Host("www.example.com").Page("/", "Hello")
		other := lab.As(harness.Profile("all"))
		Expect(other.Catalog().ProfileName()).To(Equal("all"))

		Expect(read(lab, "https://www.example.com/")).To(harness.HaveSucceeded())
		lab.Advance(999 * time.Millisecond)
		Expect(read(other, "https://www.example.com/")).To(harness.FailWith("RATE_LIMITED"))
		lab.Advance(time.Millisecond)
		Expect(read(other, "https://www.example.com/")).To(harness.HaveSucceeded())
	})

	It("shows what arrived when a matcher fails", func() {
		lab := policy.Start()
		lights := lab.Host("lights.example.com").JSON("POST /v1/Light/{id}", map[string]bool{"on": true})
		result := lab.Call("lights-change_light_state", harness.Args{"lightId": "7", "isOn": true})
		arrived := ContainSubstring("request  POST https://lights.example.com/v1/Light/7 -> 200")

		Expect(failure(func() { Expect(lights).To(harness.BeUntouched()) })).To(And(
			HavePrefix("Expected lights.example.com to be untouched."), arrived, ContainSubstring(`{"isOn":true}`)))
		Expect(failure(func() { Expect(lights).To(harness.HaveReceived("GET /v1/Light")) })).To(arrived)
		emptyBody := harness.HaveReceived("/v1/Light/7", HaveField("Body", MatchJSON("{}")))
		Expect(failure(func() { Expect(lights).To(emptyBody) })).
			To(ContainSubstring("to match JSON"))
		Expect(failure(func() { Expect(result).To(harness.FailWith("TIMEOUT")) })).
			To(And(arrived, ContainSubstring(`"body":{"on":true}`)))
		Expect(failure(func() { Expect(result).NotTo(harness.HaveSucceeded()) })).
			To(HavePrefix("Expected the call not to succeed."))
	})

	It("counts a lookup alone as a touch", func() {
		lab := policy.Start()
		host := lab.Host("www.example.com").ResolvesTo("10.0.0.5")
		Expect(read(lab, "https://www.example.com/")).To(harness.FailWith("ADDRESS_NOT_ALLOWED"))
		Expect(host.Requests()).To(BeEmpty())
		Expect(host).NotTo(harness.BeUntouched())
	})

	It("does not call a host untouched before any call", func() {
		lab := policy.Start()
		admin := lab.Host("admin.example.test")
		Expect(failure(func() { Expect(admin).To(harness.BeUntouched()) })).To(ContainSubstring("no call has been made"))
		Expect(failure(func() { Expect(lab.Traffic()).To(harness.BeUntouched()) })).To(ContainSubstring("no call"))

		lab.Catalog().Call(context.Background(), "web-read_page", []byte(`{"url": "https://admin.example.test/"}`))
		Expect(admin).To(harness.BeUntouched())
		Expect(lab.Traffic()).To(harness.BeUntouched())
		elsewhere := policy.Start().Host("admin.example.test")
		Expect(failure(func() { Expect(elsewhere).To(harness.BeUntouched()) })).To(ContainSubstring("no call"))
	})

	It("takes no refusal of a misspelt name for proof", func() {
		result := policy.Start().Call("web-read_page", harness.Args{"ulr": "https://www.example.com/"})
		Expect(failure(func() { Expect(result).To(harness.FailWith("INVALID_ARGUMENTS")) })).
			To(ContainSubstring(`FailWith("INVALID_ARGUMENTS", "ulr")`))
		Expect(result).To(harness.FailWith("INVALID_ARGUMENTS", "ulr"))
		Expect(result).NotTo(harness.FailWith("INVALID_ARGUMENTS", "ulr", "something else"))
	})

	It("lets no misuse of a matcher pass, even negated", func() {
		result := read(policy.Start(), "file:///a")
		Expect(failure(func() { Expect(result).NotTo(harness.FailWith("NO_SUCH_CODE")) })).
			To(ContainSubstring("no call fails with"))
		Expect(failure(func() { Expect("host").NotTo(harness.BeUntouched()) })).To(ContainSubstring("takes a host"))
		Expect(failure(func() { Expect(fixtures.Traffic{}).NotTo(harness.HaveReceived("GET a")) })).
			To(ContainSubstring("slash"))
	})
})

// These specs must fail, so they are declared only in a second process, which the spec below starts.
var _ = os.Getenv("SKRUN_FAILING_SPECS") != "" && Describe("failing", func() {
	It("by contact with an undeclared host", func() { read(policy.Start(), "https://www.example.com/") })
	It("by contact from before the host was declared", func() {
		lab := policy.Start()
		read(lab, "https://eu.status.example.com/")
		Expect(lab.Host("eu.status.example.com")).To(harness.BeUntouched())
	})
	It("by breaking the spec", func() {
		lab := policy.Start()
		lab.Host("lights.example.com").OpenAPI("lights").Route("/v1/Light/1", http.NotFoundHandler())
		lab.Call("lights-change_light_state", harness.Args{"lightId": "1", "scheduledTime": "soon"})
	})
	It("by contact with a forbidden server", func() {
		response, err := http.Get(harness.StartServer().Forbid().URL("/leak"))
		Expect(err).NotTo(HaveOccurred())
		response.Body.Close()
	})
	It("by an option that comes too late", func() { policy.Start(harness.Vars(map[string]string{})) })
	harness.DescribePolicy("testdata/skipped.hcl")
	harness.DescribePolicy("testdata/skipped.hcl", harness.AllowSkipped())
	harness.DescribePolicy("missing.hcl")
	harness.DescribePolicy(example, harness.Tests("missing.test.hcl"))
})

var _ = It("fails a spec by itself, with no assertion", func() {
	command := exec.Command(os.Args[0], "-test.run=TestHarness", "-ginkgo.focus=failing ", "-ginkgo.no-color")
	command.Env = append(os.Environ(), "SKRUN_FAILING_SPECS=1")
	output, err := command.CombinedOutput()
	Expect(err).To(HaveOccurred())
	for _, part := range []string{
		"0 Passed | 10 Failed", "pass harness.AllowSkipped()", "no probe can run",
		"A forbidden server was contacted",
		"lookup   www.example.com (no fixture)", "Expected eu.status.example.com to be untouched",
		`breaks the spec of openapi "lights"`, "pass Vars and Runtime to Load", "Cannot read the policy", "missing.test.hcl",
	} {
		Expect(string(output)).To(ContainSubstring(part))
	}
})
