package acceptance_test

import (
	"encoding/json"
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
)

var _ = Describe("skrun lock", func() {
	It("is current in the repository", func() { checkout.exits(0, "lock", "--check") })

	It("has the digest of each audit line, whatever the profile", func() {
		p := newReviewed()
		var line struct{ Policy string }
		Expect(json.Unmarshal([]byte(p.exits(1, "call", "web-read_page", "{}", "--profile", "lookup").Stderr), &line)).
			To(Succeed())
		Expect(line.Policy).To(HavePrefix("sha256:"))
		Expect(p.read("tools.lock")).To(ContainSubstring(`digest = "` + line.Policy + `"`))
	})

	It("is the same from any folder, and under any spelling of -c", func() {
		secrets := `secret_file("../keys/token")` + "\n}\nheaders = { X-Team = secret_file(\"/run/secrets/team\")"
		p, elsewhere := newReviewed(`secret_env("LIGHTS_TOKEN")`+"\n  }", secrets+" }"), newProject(nil)
		Expect(p.read("tools.lock")).To(And(ContainSubstring(`\"../keys/token\"`), ContainSubstring(`\"/run/secrets/team\"`),
			Not(ContainSubstring(p.dir))))
		for _, spelling := range []string{".", "./tools.hcl", "specs/../tools.hcl", p.dir + "/"} {
			p.exits(0, "lock", "--check", "-c", spelling)
		}
		elsewhere.exits(0, "lock", "--check", "-c", p.path("tools.hcl"))
		(&project{dir: p.path("specs")}).exits(0, "lock", "--check", "-c", "..")
	})

	It("keeps serve --locked from starting, or reloading, on a change that is not locked", func() {
		p := newReviewed()
		daemon := p.start("serve", "--locked", "--watch", "--listen", "127.0.0.1:0")
		Eventually(daemon.Err).Should(gbytes.Say("serving"))

		p.edit("tools.hcl", "maximum = 80", "maximum = 90")
		Eventually(daemon.Err).Should(gbytes.Say("reload failed.*maximum goes from 80 to 90"))
		Expect(p.exits(1, "serve", "--locked", "--stdio").Stderr).To(ContainSubstring("maximum goes from 80 to 90"))
		Expect(string(daemon.Err.Contents())).NotTo(ContainSubstring("reloaded"))

		digest := captured(`(sha256:\w+)`, p.exits(0, "lock").Stdout)[0]
		Eventually(daemon.Err).Should(gbytes.Say("reloaded.*" + digest))
		Expect(os.Remove(p.path("tools.lock"))).To(Succeed())
		Expect(p.exits(2, "serve", "--locked", "--stdio").Stderr).To(ContainSubstring("skrun lock"))
	})

	It("writes nothing with --check, and says why it fails", func() {
		p := newExample()
		p.env = []string{"GITHUB_ACTIONS=true"}
		done := p.exits(1, "lock", "--check", "--json")
		Expect(done.Stdout).To(And(ContainSubstring(`"current":false`), ContainSubstring("does not exist")))
		Expect(done.Stderr).To(HavePrefix("::error file=tools.lock,line=1,"))
		Expect(p.path("tools.lock")).NotTo(BeAnExistingFile())
	})

	It("replaces a damaged lock, but no other file, and keeps the lock of a broken policy", func() {
		p := newReviewed()
		lock, policy := p.read("tools.lock"), p.read("tools.hcl")
		p.edit("tools.lock", "\ndigest", "\n<<<<<<< HEAD\ndigest")
		p.exits(0, "lock")
		p.exits(2, "lock", "--lock-file", "tools.hcl")
		Expect(p.read("tools.hcl")).To(Equal(policy))
		Expect(os.Remove(p.path(lightsSpec))).To(Succeed())
		p.exits(2, "lock")
		Expect(p.read("tools.lock")).To(Equal(lock))
	})
})

var _ = Describe("skrun explain", func() {
	It("maps the policy, for a person, a chart or a program", func() {
		p := newExample()
		Expect(p.exits(0, "explain").Stdout).To(And(
			ContainSubstring("profile lookup"), ContainSubstring("reaches  *.status.example.com"),
			ContainSubstring(`sends    secret_env("LIGHTS_TOKEN") as a bearer token to https://lights.example.com`)))
		Expect(p.exits(0, "explain", "--format", "mermaid").Stdout).To(HavePrefix("flowchart LR\n"))
		Expect(p.exits(0, "explain", "lights-change_light_state", "--json").Stdout).
			To(ContainSubstring(`"constraints":{"maximum":80}`))
		Expect(p.exits(0, "explain", "web-read_page", "https://www.example.com", "--json").Stdout).
			To(ContainSubstring(`"allowed":true`))
		Expect(p.exits(2, "explain", "web-read").Stderr).To(ContainSubstring(`Did you mean "web-read_page"`))
	})
})

var _ = Describe("skrun validate's warnings", func() {
	It("finds none in the example", func() {
		Expect(checkout.exits(0, "validate", "--strict").Stderr).To(BeEmpty())
	})

	It("fail only --strict, and reach a program and a job too", func() {
		p := newExample()
		p.edit("tools.hcl", "approval    = false", "")
		Expect(p.exits(0, "validate").Stderr).To(ContainSubstring("Warning: Writes without approval\n  on tools.hcl line 10"))
		p.env = []string{"GITHUB_ACTIONS=true", "GITHUB_WORKSPACE=" + p.dir}
		done := p.exits(1, "validate", "--strict", "--json", "-c", p.path("tools.hcl"))
		Expect(done.Stderr).To(HavePrefix("::warning file=tools.hcl,line=10,title=Writes without approval::"))
		var report struct {
			Valid       bool
			Diagnostics []struct{ Subjects []string }
		}
		Expect(json.Unmarshal([]byte(done.Stdout), &report)).To(Succeed())
		Expect(report.Valid).To(BeTrue())
		Expect(report.Diagnostics).To(ConsistOf(HaveField("Subjects", []string{"lights-change_light_state"})))

		p.edit("tools.hcl", "timeout ", "timeot ")
		Expect(p.exits(2, "validate", "--json").Stdout).
			To(And(ContainSubstring(`"valid":false`), ContainSubstring(`"severity":"error"`)))
	})
})
