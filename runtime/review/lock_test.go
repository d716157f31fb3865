package review_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/authority"
	"github.com/skrun/skrun/runtime/review"
)

func lockOf(f files) string { return string(review.FormatLock(f.authority())) }

var _ = Describe("a lock", func() {
	It("has the catalog's digest, from any view", func() {
		catalog := shop("").plus("profile \"p\" {\ntools = [\"shop-place\"]\n}").catalog()
		view, err := catalog.Profile("p")
		Expect(err).NotTo(HaveOccurred())
		Expect(string(review.FormatLock(catalog.Authority()))).To(ContainSubstring(`digest = "` + view.Digest() + `"`))
		Expect(view.Authority()).To(Equal(catalog.Authority()))
	})

	It("is the same however the policy is laid out", func() {
		a, b := certificates()
		one := files{"ca.pem": a + b, "shop.yaml": shopSpec, "tools.hcl": `
web_reader "web" {
  allowed_hosts = ["a.example.com", "https://b.example.com/docs"]
  timeout       = "60s"
  ca_file       = "ca.pem"
}
openapi "shop" {
  spec       = "shop.yaml"
  server_url = "https://eu.example.com/v1"
  headers    = { x-team = "a", X-Zone = "b" }
  auth "bearer" { token = secret_file("keys/token") }
  auth "api_key" {
    key  = secret_env("K")
    in   = "header"
    name = "x-key"
  }
  operation "list_all_the_orders" {
    parameter "query" "limit" { enum = [1, 2] }
    parameter "query" "tenant" { value = "acme" }
  }
}
profile "a" { tools = ["web-*", "shop-*"] }
profile "b" { tools = ["web-*"] }
`}
		two := files{"other.pem": "# roots\r\n" + strings.ReplaceAll(b+a, "\n", "\r\n"),
			"specs/s.yaml": "\ufeff" + strings.ReplaceAll(shopSpec, "\n", "\r\n"),
			"tools.hcl": strings.ReplaceAll(`
profile "b" { tools = ["web-read_page"] }
profile "a" { tools = ["*"] }
locals { server = "HTTPS://EU.example.com:443/v1/" }
openapi "shop" { # a comment
  operation "GET /orders" {
    parameter "query" "tenant" { value = "acme" }
    parameter "query" "limit" { enum = [2.0, 1] }
  }
  auth "api_key" {
    name = "X-Key"
    in = "header"
    key = secret_env("K")
  }
  auth "bearer" { token = secret_file("./keys/../keys/token") }
  headers = { X-Zone = "b", X-Team = "a" }
  server_url = local.server
  spec = "specs/s.yaml"
  max_redirects = 0
}
web_reader "web" {
  ca_file = "other.pem"
  timeout = "1m"
  allowed_hosts = ["https://B.example.com/docs/", "a.example.com.", "a.example.com"]
}
`, "\n", "\r\n")}
		Expect(lines(diff(one, two))).To(BeEmpty())
		Expect(lockOf(two)).To(Equal(lockOf(one)))
	})

	It("is not written if it would be too large to read", func() {
		text, err := review.NewLock(shop("").authority())
		Expect(err).NotTo(HaveOccurred())
		Expect(review.NewLockWithin(shop("").authority(), len(text))).To(Equal(text))
		Expect(review.NewLockWithin(shop("").authority(), len(text)-1)).Error().To(MatchError(ContainSubstring("limit")))
	})

	It("holds no password and no secret's value", func() {
		GinkgoT().Setenv("T", "hunter2")
		lock := lockOf(shop("proxy = \"http://me:hunter2@proxy.example.com:3128\"\nheaders = { X-Api-Key = \"hunter2\" }\n" +
			auth("bearer", token)))
		Expect(lock).To(And(ContainSubstring("proxy.example.com:3128"), ContainSubstring("X-Api-Key"),
			Not(ContainSubstring("hunter2"))))
	})

	Describe("that is checked", func() {
		check := func(f files, lock string) error { return review.CheckLock(f.with("tools.lock", lock).catalog(), "") }

		It("matches as git or an editor may have saved it", func() {
			policy := shop(`description = ` + `"a\u001b[2J\r\u202e\u200b\n# b"`)
			lock := lockOf(policy)
			for _, saved := range []string{lock, strings.ReplaceAll(lock, "\n", "\r\n"), strings.ReplaceAll(lock, "\n", "\r"),
				"\ufeff" + lock, strings.TrimSpace(lock), lock + "\n\n"} {
				Expect(check(policy, saved)).To(Succeed())
			}
		})

		It("says why it is stale", func() {
			stale, ok := errors.AsType[*review.StaleError](check(shop(""), lockOf(shop("read_only = true"))))
			Expect(ok).To(BeTrue())
			Expect(stale.Error()).To(ContainSubstring("tool shop-place: is a new tool"))
		})

		It("says how to make one that is missing", func() {
			Expect(review.CheckLock(shop("").catalog(), "")).
				To(And(MatchError(fs.ErrNotExist), MatchError(ContainSubstring("skrun lock"))))
		})

		It("is refused if only its digest was brought up to date", func() {
			old := shop("read_only = true")
			forged := strings.Replace(lockOf(old), old.catalog().Digest(), shop("").catalog().Digest(), 1)
			Expect(check(shop(""), forged)).To(MatchError(ContainSubstring("its digest is not that of its content")))
		})

		DescribeTable("names what damaged it",
			func(old, replacement, cause string) {
				Expect(check(shop(""), strings.Replace(lockOf(shop("")), old, replacement, 1))).
					To(MatchError(And(HavePrefix("tools.lock"), ContainSubstring(cause))))
			},
			Entry(nil, "\ndigest", "\n<<<<<<< HEAD\ndigest", "merge conflict"),
			Entry(nil, "version = 2", "version = 3", "upgrade skrun"),
			Entry(nil, "# Written", "<html>", "does not start as a lock does"),
			Entry(nil, `kind = "openapi"`, `kind = "openapi`, "line 7 is damaged"),
			Entry(nil, "approval = false", "approval = true", "it was edited"),
		)
	})
})

func FuzzParseLock(f *testing.F) {
	seed, err := os.ReadFile("testdata/version1/tools.lock")
	if err != nil {
		f.Fatal(err)
	}
	f.Add(seed)
	f.Add([]byte("version = 1\ndigest = \"\"\ntool \"a\"\n  b \"c\" = [1e3,\n    {}]\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		if parsed, err := authority.ParseLock(text); err == nil {
			again, err := authority.ParseLock(review.FormatLock(parsed))
			if err != nil || len(review.Diff(parsed, again)) > 0 {
				t.Fatalf("a lock changed when written again: %v", err)
			}
		}
	})
}
