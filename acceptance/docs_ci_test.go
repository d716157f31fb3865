package acceptance_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"go.yaml.in/yaml/v4"
)

var _ = Describe("the manual's workflow", func() {
	source := func() string { return fencedBlocks("docs/ci.md", "yaml")[0] }

	// scripts lists the steps' shell commands that start with a word.
	scripts := func(word string) (found []string) {
		var workflow struct {
			Jobs map[string]struct{ Steps []struct{ Run string } }
		}
		Expect(yaml.Unmarshal([]byte(source()), &workflow)).To(Succeed())
		for _, step := range workflow.Jobs["review"].Steps {
			if strings.HasPrefix(step.Run, word+" ") {
				found = append(found, step.Run)
			}
		}
		Expect(found).NotTo(BeEmpty())
		return found
	}

	It("passes actionlint", func() {
		path, err := exec.LookPath("actionlint")
		if err != nil {
			Skip("actionlint is not on the PATH")
		}
		lint := exec.Command(path, "-")
		lint.Stdin = strings.NewReader(source())
		report, err := lint.CombinedOutput()
		Expect(err).NotTo(HaveOccurred(), "%s", report)
	})

	It("installs skrun from a copy of this repository", func() {
		p := newProject(map[string]string{"tools/.keep": ""})
		root, err := filepath.Abs(repository)
		Expect(err).NotTo(HaveOccurred())
		Expect(os.Symlink(root, p.path("tools/skrun"))).To(Succeed())

		// With -n, go prints what it would do, which saves linking the binary again.
		install := exec.Command("sh", "-c", scripts("go")[0])
		install.Dir, install.Env = p.dir, append(os.Environ(), "GOFLAGS=-n", "GOBIN="+p.path("bin"))
		Expect(install.CombinedOutput()).To(ContainSubstring(p.path("bin/skrun")))
	})

	It("fails on a widening until that is locked", func() {
		p := newReviewed()
		p.write(".git/refs/remotes/origin/main", "ref: "+strings.TrimPrefix(p.read(".git/HEAD"), "ref: "))
		p.edit("tools.hcl", "maximum = 80", "maximum = 90")
		failures := func() (failed []string) {
			for _, script := range scripts("skrun") {
				shell := exec.Command("sh", "-c", script)
				shell.Dir = p.dir
				shell.Env = []string{"GITHUB_BASE_REF=main", "PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")}
				if shell.Run() != nil {
					failed = append(failed, script)
				}
			}
			return failed
		}
		Expect(failures()).To(ConsistOf("skrun lock --check"))
		Expect(p.read("review.md")).To(ContainSubstring("from 80 to 90"))
		p.exits(0, "lock")
		Expect(failures()).To(BeEmpty())
	})
})
