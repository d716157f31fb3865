package runtime_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/fixtures"
	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// disk is an audit log that can fill up in mid-line.
type disk struct {
	bytes.Buffer
	room int
}

func (d *disk) Write(line []byte) (int, error) {
	n, _ := d.Buffer.Write(line[:min(len(line), d.room)])
	if d.room -= n; n < len(line) {
		return n, syscall.ENOSPC
	}
	return n, nil
}

type brokenLimiter struct{}

func (brokenLimiter) Take(context.Context, []runtime.Quota) (time.Duration, error) {
	return 0, errors.New("down")
}

var _ = Describe("a call", func() {
	var operatorLog *gbytes.Buffer

	BeforeEach(func() {
		operatorLog = gbytes.NewBuffer()
		DeferCleanup(slog.SetDefault, slog.Default())
		slog.SetDefault(slog.New(slog.NewTextHandler(operatorLog, nil)))
	})

	It("writes one audit line whatever happens, with no query, content or password", func() {
		var log bytes.Buffer
		catalog, _ := inSealedNetwork(`web_reader "web" {
			allowed_hosts = ["lights.example.com"]
			robots        = false
		}`, runtime.Options{Audit: &log})
		catalog.Call(context.Background(), "web-read_page",
			[]byte(`{"url": "https://lights.example.com/a?q=private#private"}`))
		catalog.Call(context.Background(), "web-read_page", []byte(`{"url": "https://me:private@lights.example.com/"}`))
		catalog.Call(context.Background(), "no\nsuch", []byte("private"))

		Expect(log.String()).NotTo(ContainSubstring("private"))
		var lines []map[string]any
		Expect(json.Unmarshal([]byte("["+strings.ReplaceAll(strings.TrimSpace(log.String()), "\n", ",")+"]"), &lines)).
			To(Succeed())
		Expect(lines).To(HaveExactElements(
			And(HaveKeyWithValue("url", "https://lights.example.com/a"), HaveKeyWithValue("status", 200.0),
				HaveKeyWithValue("bytes", 16.0),
				HaveKeyWithValue("error", BeNil()), HaveKeyWithValue("policy", catalog.Digest()), HaveKey("time"),
				HaveKey("duration_ms")),
			HaveKeyWithValue("error", "DOMAIN_NOT_ALLOWED"),
			And(HaveKeyWithValue("error", "UNKNOWN_TOOL"), HaveKeyWithValue("tool", "no\nsuch")),
		))
	})

	It("is refused while the audit log cannot be written", func() {
		log := &disk{room: 10}
		catalog, api := inSealedNetwork(lightsBlock(lightsServer), runtime.Options{Audit: log})
		Expect(listLights(catalog).Error).To(MatchError(And(HavePrefix("AUDIT_FAILED"), ContainSubstring("do not repeat"))))
		Expect(listLights(catalog).Code()).To(Equal(tool.AuditFailed))
		Expect(api.Requests()).To(HaveLen(1))
		Eventually(operatorLog).Should(gbytes.Say("no space left"))

		log.room = 1 << 20
		Expect(listLights(catalog).Error).NotTo(HaveOccurred())
		Expect(strings.Split(log.String(), "\n")[1:3]).To(HaveEach(Satisfy(func(line string) bool {
			return json.Valid([]byte(line))
		})))
	})

	It("turns a panic into an error", func() {
		catalog, api := inSealedNetwork(lightsBlock(lightsServer, lightsBearer),
			runtime.Options{Secrets: func(dsl.Secret) (string, error) { panic("the vault is on fire") }})
		Expect(listLights(catalog).Error).To(MatchError(And(HavePrefix("INTERNAL"), Not(ContainSubstring("vault")))))
		Expect(string(operatorLog.Contents())).To(ContainSubstring("the vault is on fire"))
		Expect(api.Traffic()).To(BeEmpty())
	})

	It("redacts a secret that another block sent, however often a third one rotates", func() {
		rotations := 0
		secrets := func(secret dsl.Secret) (string, error) {
			if secret.Env == "TOKEN" {
				return "made-up-token", nil
			}
			rotations++
			return fmt.Sprintf("rotating-%d", rotations), nil
		}
		catalog, api := inSealedNetwork(lightsBlock(lightsServer, lightsBearer)+`web_reader "web" {
			allowed_hosts = ["lights.example.com"]
			headers       = { X-Key = secret_env("ROTATING") }
		}`, runtime.Options{Secrets: secrets})
		api.Route("GET /log", fixtures.HTML("<p>Last seen: made-up-token"))
		Expect(listLights(catalog).Error).NotTo(HaveOccurred())
		for range 100 {
			Expect(catalog.Call(context.Background(), "web-read_page",
				[]byte(`{"url": "https://lights.example.com/log"}`)).Text).To(ContainSubstring("redacted"))
		}
	})

	It("can be shown without a secret or a request", func() {
		catalog, api := inSealedNetwork(lightsBlock(lightsServer, lightsBearer), runtime.Options{})
		request, result := catalog.DryRun("lights-change_light_state", []byte(`{"id": "a/b", "isOn": true}`))
		Expect(result.Error).NotTo(HaveOccurred())
		Expect(runtime.FormatRequest(request)).To(And(
			HavePrefix("POST https://lights.example.com/v1/Light/a%2Fb\n"), ContainSubstring(
				"Authorization: Bearer <TOKEN>\n"), HaveSuffix("\n\n{\"isOn\":true}\n")))
		Expect(api.Traffic()).To(BeEmpty())
	})

	Describe("that needs approval", func() {
		const arguments = `{"id": "1", "isOn": true}`
		policy := lightsBlock(lightsServer, `approval = "writes"`) +
			"profile \"asks\" {\ntools = [\"*\"]\napproval = \"client\"\n}"

		It("is sent only as it was approved", func() {
			catalog, api := inSealedNetwork(policy, runtime.Options{})
			answer := func(yes bool) *runtime.Catalog {
				return catalog.WithApprover(func(_ context.Context, approval runtime.Approval) (bool, error) {
					Expect(approval.String()).To(ContainSubstring(`{"isOn":true}`))
					clear(approval.Request.Body)
					return yes, nil
				})
			}
			Expect(changeLight(catalog, arguments).Code()).To(Equal(tool.ApprovalRequired))
			Expect(changeLight(answer(false), arguments).Code()).To(Equal(tool.ApprovalRequired))
			Expect(api.Traffic()).To(BeEmpty())
			Expect(changeLight(answer(true), arguments).Error).NotTo(HaveOccurred())
			Expect(api.Requests()).To(HaveExactElements(HaveField("Body", MatchJSON(`{"isOn":true}`))))
		})

		It("is left to a client that asks by itself", func() {
			catalog, _ := inSealedNetwork(policy, runtime.Options{})
			Expect(catalog.Profile("asks")).To(Satisfy(func(view *runtime.Catalog) bool {
				return changeLight(view, arguments).Error == nil
			}))
		})
	})

	It("counts against its block's, tool's and profile's rate limits, and a refused one against none", func() {
		catalog, api := inSealedNetwork(lightsBlock(lightsServer, `rate_limit = "4/h"`,
			`operation "change_light_state" { rate_limit = "1/h" }`)+
			"profile \"p\" {\ntools = [\"*\"]\nrate_limit = \"1/h\"\n}", runtime.Options{})
		view, err := catalog.Profile("p")
		Expect(err).NotTo(HaveOccurred())
		var codes []tool.Code
		for _, result := range []tool.Result{
			changeLight(catalog, `{"id":"1"}`), changeLight(catalog, `{"id":"1"}`), listLights(view), listLights(view),
			listLights(catalog), listLights(catalog), listLights(catalog),
		} {
			codes = append(codes, result.Code())
		}
		Expect(codes).To(Equal([]tool.Code{"", tool.RateLimited, "", tool.RateLimited, "", "", tool.RateLimited}))
		Expect(api.Requests()).To(HaveLen(4))
	})

	It("is refused if its rate limit cannot be checked", func() {
		catalog, api := inSealedNetwork(lightsBlock(lightsServer, `operation "change_light_state" { rate_limit = "1/h" }`),
			runtime.Options{Limiter: brokenLimiter{}})
		Expect(changeLight(catalog, `{"id":"1"}`).Code()).To(Equal(tool.RateLimited))
		Expect(listLights(catalog).Error).NotTo(HaveOccurred())
		Expect(api.Requests()).To(HaveLen(1))
	})

	It("sees only its view, which can only narrow", func() {
		catalog, api := inSealedNetwork(lightsBlock(lightsServer)+
			"profile \"read\" { tools = [\"lights-get_*\"] }\nprofile \"all\" { tools = [\"*\"] }", runtime.Options{})
		view, err := catalog.Profile("read")
		Expect(err).NotTo(HaveOccurred())
		Expect(changeLight(view, `{"id":"1"}`).Code()).To(Equal(tool.UnknownTool))
		Expect(view.Only("lights-change_*")).Error().To(HaveOccurred())
		Expect(view.Profile("all")).Error().To(HaveOccurred())
		narrowed, err := catalog.Only("lights-get_*")
		Expect(err).NotTo(HaveOccurred())
		Expect(narrowed.Profile("all")).To(HaveField("Tools()", HaveLen(1)))
		Expect(api.Traffic()).To(BeEmpty())
	})
})

// A fake clock needs a testing.T of its own.
func TestNoPeriodHoldsMoreCallsThanItsLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, limiter := NewWithT(t), runtime.NewMemoryLimiter()
		quotas := []runtime.Quota{{Key: "k", Rate: tool.Rate{Calls: 2, Per: time.Minute}}}
		for _, step := range []struct{ after, wait time.Duration }{{0, 0}, {40, 0}, {10, 10}, {10, 0}, {0, 40}} {
			time.Sleep(step.after * time.Second)
			g.Expect(limiter.Take(t.Context(), quotas)).To(Equal(step.wait * time.Second))
		}
	})
}
