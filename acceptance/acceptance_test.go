// Package acceptance_test drives the built binary as its users do.
package acceptance_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"
)

func TestAcceptance(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Acceptance")
}

// repository is the root of the checkout, which holds the example.
const repository = ".."

// checkout reads the files of the repository.
var checkout = &project{dir: repository}

// binary is the path of the built skrun.
var binary string

var _ = SynchronizedBeforeSuite(func() []byte {
	path, err := gexec.Build("github.com/skrun/skrun/cmd/skrun")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(gexec.CleanupBuildArtifacts)
	return []byte(path)
}, func(path []byte) { binary = string(path) })

// project is a folder that skrun runs in, with an environment that holds only what a spec puts there.
type project struct {
	dir   string
	env   []string
	stdin string
}

// newProject makes a temporary folder that holds the given files.
func newProject(files map[string]string) *project {
	p := &project{dir: GinkgoT().TempDir()}
	for name, content := range files {
		p.write(name, content)
	}
	return p
}

// newExample is a project with a copy of the repository's example policy and spec.
func newExample() *project {
	return newProject(map[string]string{"tools.hcl": checkout.read("tools.hcl"),
		"specs/lights.json": checkout.read("specs/lights.json")})
}

func (p *project) path(name string) string { return filepath.Join(p.dir, name) }

func (p *project) write(name, content string) {
	GinkgoHelper()
	Expect(os.MkdirAll(filepath.Dir(p.path(name)), 0o755)).To(Succeed())
	Expect(os.WriteFile(p.path(name), []byte(content), 0o644)).To(Succeed())
}

func (p *project) read(name string) string {
	GinkgoHelper()
	content, err := os.ReadFile(p.path(name))
	Expect(err).NotTo(HaveOccurred())
	return string(content)
}

// edit replaces text that a file must hold.
func (p *project) edit(name, old, replacement string) {
	GinkgoHelper()
	Expect(p.read(name)).To(ContainSubstring(old))
	p.write(name, strings.Replace(p.read(name), old, replacement, 1))
}

// command prepares skrun without starting it.
func (p *project) command(args ...string) *exec.Cmd {
	command := exec.Command(binary, args...)
	command.Dir, command.Env = p.dir, append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + p.dir}, p.env...)
	if p.stdin != "" {
		command.Stdin = strings.NewReader(p.stdin)
	}
	return command
}

// start runs skrun until it ends or the spec does.
func (p *project) start(args ...string) *gexec.Session {
	GinkgoHelper()
	session, err := gexec.Start(p.command(args...), GinkgoWriter, GinkgoWriter)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { session.Kill().Wait() })
	return session
}

// outcome is how a run of skrun ended.
type outcome struct {
	Status         int
	Stdout, Stderr string
}

// run waits for skrun to end.
func (p *project) run(args ...string) outcome {
	GinkgoHelper()
	session := p.start(args...).Wait()
	return outcome{session.ExitCode(), string(session.Out.Contents()), string(session.Err.Contents())}
}

// exits runs skrun and requires an exit status.
func (p *project) exits(status int, args ...string) outcome {
	GinkgoHelper()
	done := p.run(args...)
	Expect(done.Status).To(Equal(status), "skrun %s\n%s%s", strings.Join(args, " "), done.Stdout, done.Stderr)
	return done
}
