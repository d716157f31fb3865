//go:build unix

package acceptance_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gexec"

	"github.com/skrun/skrun/runtime/tool"
)

// giteaSettings keep Gitea on loopback, and turn off all that would reach out.
const giteaSettings = `RUN_MODE = prod
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[1]d
ROOT_URL = http://127.0.0.1:%[1]d/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
SQLITE_JOURNAL_MODE = MEMORY
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[indexer]
ISSUE_INDEXER_TYPE = db
[log]
LEVEL = Error
`

// gitea is a real Gitea with one user, acme.
type gitea struct{ url, token string }

func startGitea() gitea {
	GinkgoHelper()
	program, err := exec.LookPath("gitea")
	if err != nil {
		Skip("gitea is not on the PATH")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	port := listener.Addr().(*net.TCPAddr).Port
	Expect(listener.Close()).To(Succeed())
	home := GinkgoT().TempDir()
	settings := filepath.Join(home, "app.ini")
	Expect(os.WriteFile(settings, fmt.Appendf(nil, giteaSettings, port), 0o600)).To(Succeed())
	account := unprivileged(home, settings)
	start := func(args string) *gexec.Session {
		command := exec.Command(program, append(strings.Fields(args), "--config", settings, "--work-path", home)...)
		command.Dir, command.Env = home, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}
		command.SysProcAttr = &syscall.SysProcAttr{Credential: account}
		session, err := gexec.Start(command, GinkgoWriter, GinkgoWriter)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(func() { session.Kill().Wait() })
		return session
	}
	Eventually(start("migrate")).Should(gexec.Exit(0))
	Eventually(start("admin user create --username acme --email acme@example.test --random-password " +
		"--must-change-password=false")).Should(gexec.Exit(0))
	made := start("admin user generate-access-token --username acme --scopes all --raw")
	Eventually(made).Should(gexec.Exit(0))
	g := gitea{fmt.Sprint("http://127.0.0.1:", port), strings.TrimSpace(string(made.Out.Contents()))}
	start("web")
	Eventually(func() (string, error) { return g.try("GET", g.url+"/api/v1/version", "") }).ShouldNot(BeEmpty())
	return g
}

// unprivileged gives files to an account that Gitea will run as, since it does not run as root. Nil is this one.
func unprivileged(paths ...string) *syscall.Credential {
	GinkgoHelper()
	if os.Getuid() != 0 {
		return nil
	}
	nobody, err := user.Lookup("nobody")
	Expect(err).NotTo(HaveOccurred())
	uid, _ := strconv.Atoi(nobody.Uid)
	gid, _ := strconv.Atoi(nobody.Gid)
	for _, path := range paths {
		Expect(os.Chown(path, uid, gid)).To(Succeed())
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}
}

// try makes a request of the spec's own, and returns the body of a successful answer.
func (g gitea) try(method, url, body string) (string, error) {
	request, _ := http.NewRequest(method, url, strings.NewReader(body)) // the specs' URLs are valid
	request.Header = http.Header{"Authorization": {"Bearer " + g.token}, "Content-Type": {"application/json"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s %s: %s: %s", method, url, response.Status, answer)
	}
	return string(answer), err
}

func (g gitea) ask(method, path, body string) string {
	GinkgoHelper()
	answer, err := g.try(method, g.url+"/api/v1"+path, body)
	Expect(err).NotTo(HaveOccurred())
	return answer
}

var _ = Describe("a support agent on a real Gitea", Ordered, func() {
	const issues = "/repos/acme/widgets/issues"
	var (
		server    gitea
		client    mcpClient
		questions = make(chan string, 8)
		answers   = make(chan bool, 1)
	)
	write := func(approved bool, name, arguments string) (tool.Result, string) {
		GinkgoHelper()
		answers <- approved
		result := client.call(name, arguments)
		Expect(questions).To(HaveLen(1), "%s", result)
		return result, <-questions
	}

	BeforeAll(func() {
		server = startGitea()
		server.ask("POST", "/user/repos", `{"name":"widgets"}`)
		for n := range 120 {
			server.ask("POST", issues, fmt.Sprintf(`{"title":"Fault %d","body":%q}`, n+1, strings.Repeat("It broke. ", 40)))
		}
		p := newProject(nil)
		p.env = []string{"GITEA_TOKEN=" + server.token}
		p.exits(0, "init", "--spec", server.url+"/swagger.v1.json", "--host", server.url)
		p.exits(0, "validate")

		recipes := fencedBlocks("docs/recipes.md", "hcl")
		recipe := recipes[slices.IndexFunc(recipes, func(text string) bool { return strings.Contains(text, `"gitea"`) })]
		Expect(os.Remove(p.path("tools.test.hcl"))).To(Succeed())
		p.write("tools.hcl", strings.ReplaceAll(recipe, "https://gitea.example.com", server.url))
		for _, command := range []string{"vendor", "validate", "lock", "test"} {
			p.exits(0, command)
		}
		client = p.connect("stdio", sessionEra, approving(func(question string) *mcp.ElicitResult {
			questions <- question
			return accept(<-answers)
		}))
	})

	It("reads all of 120 issues by doing as the results say", func() {
		first := client.call("gitea-list_issues", `{"limit":50}`)
		Expect(first.Truncated).To(BeTrue())
		Expect(first.Headers["Link"]).NotTo(ContainSubstring("next"))
		limit := captured(`ask again for (\d+)`, first.Note)[0]

		var numbers []int
		for page := "1"; page != ""; {
			result := client.call("gitea-list_issues", `{"limit":`+limit+`,"page":`+page+`}`)
			if result.Truncated { // a later page can be a little larger
				limit, page, numbers = captured(`ask again for (\d+)`, result.Note)[0], "1", nil
				continue
			}
			var listed []struct{ Number int }
			Expect(json.Unmarshal(result.Body, &listed)).To(Succeed())
			for _, issue := range listed {
				numbers = append(numbers, issue.Number)
			}
			page = cmp.Or(captured(`page=(\d+)[^>]*>; rel="next"`, result.Headers["Link"])...)
		}
		slices.Sort(numbers)
		Expect(slices.Compact(numbers)).To(HaveLen(120))
	})

	It("comments only once a person has agreed", func() {
		const comment = `{"index":7,"body":"Fixed in 1.2."}`
		result, _ := write(false, "gitea-comment", comment)
		Expect(result.Code()).To(Equal(tool.ApprovalRequired))
		Expect(server.ask("GET", issues+"/7/comments", "")).To(MatchJSON("[]"))

		result, question := write(true, "gitea-comment", comment)
		Expect(result.Status).To(Equal(http.StatusCreated))
		Expect(question).To(And(ContainSubstring("Fixed in 1.2."), Not(ContainSubstring(server.token))))
		Expect(server.ask("GET", issues+"/7/comments", "")).To(ContainSubstring("Fixed in 1.2."))
	})

	It("attaches a text file", func() {
		result, question := write(true, "gitea-attach", `{"index":7,"attachment":{"filename":"log.txt","text":"Đã sửa."}}`)
		Expect(result.Status).To(Equal(http.StatusCreated), "%s", result)
		Expect(question).To(And(ContainSubstring(`"log.txt"`), ContainSubstring("SHA-256")))
		stored := server.ask("GET", issues+"/7/assets", "")
		Expect(stored).To(ContainSubstring(`"name":"log.txt"`))
		Expect(server.try("GET", captured(`"browser_download_url":"(.*?)"`, stored)[0], "")).To(Equal("Đã sửa."))
	})

	It("closes an issue and reopens it, and can change nothing else", func() {
		Expect(client.call("gitea-close_issue", `{"index":7,"title":"x"}`).Code()).To(Equal(tool.InvalidArguments))
		write(true, "gitea-close_issue", `{"index":7}`)
		Expect(server.ask("GET", issues+"/7", "")).To(And(ContainSubstring(`"state":"closed"`), ContainSubstring("Fault 7")))
		write(true, "gitea-reopen_issue", `{"index":7}`)
		Expect(server.ask("GET", issues+"/7", "")).To(ContainSubstring(`"state":"open"`))
	})
})
