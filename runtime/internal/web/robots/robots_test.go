package robots_test

import (
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/runtime/internal/web/robots"
)

func TestRobots(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "robots.txt")
}

func allows(file, target string) bool {
	path, query, _ := strings.Cut(target, "?")
	return robots.Parse(file, "skrun (+https://example.com)").Allow(path, query)
}

const all = "User-agent: *\n"

var _ = DescribeTable("RFC 9309",
	func(file, allowed, refused string) {
		for target := range strings.FieldsSeq(allowed) {
			Expect(allows(file, target)).To(BeTrue(), target)
		}
		for target := range strings.FieldsSeq(refused) {
			Expect(allows(file, target)).To(BeFalse(), target)
		}
	},
	Entry("a prefix, in its own case", all+"Disallow: /a", "/ /A /b/a", "/a /ab /a/b /a?b"),
	Entry("the longest match, in any order", all+"Allow: /a\nDisallow: /a/b\nAllow: /a/b/c", "/a /a/b/c",
		"/a/b /a/b/d"),
	Entry("allow on a tie", all+"Disallow: /a\nAllow: /a\nAllow: /b\nDisallow: /b", "/a /b", ""),
	Entry("wildcards", all+"Disallow: /*.gif$\nDisallow: /a*b*c\nDisallow: /$", "/x.gif?y /x.gifs /acb /x",
		"/x.gif /x.gif.gif /a/b/c/d /"),
	Entry("an anchored part that overlaps the start", all+"Disallow: /ab*b$", "/ab", "/abb"),
	Entry("a query", all+"Disallow: /*?id=\nDisallow: /u?to=https://a.b", "/a /a?b", "/a?id=1 /u?to=https%3A%2F%2Fa.b"),
	Entry("escapes", all+"Disallow: /ツ\nDisallow: /%62az\nDisallow: /x%2fy\nDisallow: /%e2%82%ac", "/x/y",
		"/%E3%83%84 /baz /b%61z /x%2Fy /%E2%82%AC"),
	Entry("escapes in a query, after a wildcard", all+"Disallow: /*to=%2F\nDisallow: /*url=https%3a%2f%2f",
		"/a?to=home /a?url=none", "/a?to=%2Fb /a?x=1&to=%2fb /a?url=https%3A%2F%2Fa.b"),
	Entry("an escaped slash is not a path's slash", all+"Disallow: /*%2F", "/a/b /a/b?x=1", "/a%2Fb /a?x=%2F"),
	Entry("other escaped delimiters", all+"Disallow: /*%3F\nDisallow: /*%23$\nDisallow: /*q=100%25", "/a?b /a?q=1000",
		"/a?b=%3F /a?b=%23 /a?q=100%25"),
	Entry("an escaped rule that allows", all+"Disallow: /*?\nAllow: /*next=%2Fdocs", "/a?next=%2Fdocs", "/a?next=%2F"),
	Entry("letters escaped in a query", all+"Disallow: /*q=ツ\nDisallow: /*r=%5B", "/a?q=b", "/a?q=%E3%83%84 /a?r=["),
	Entry("escaped special characters", all+"Disallow: /a%2A\nDisallow: /b%24", "/ab /b", "/a* /b$c"),
	Entry("an empty rule", all+"Disallow:", "/ /a", ""),
	Entry("a rule outside any group", "Disallow: /\n"+all+"Disallow: /a", "/", "/a"),
	Entry("the crawler's own group, alone", all+"Disallow: /\nUser-agent: SKRUN/1.0\nDisallow: /a", "/b", "/a"),
	Entry("its own group with no rules", all+"Disallow: /\nUser-agent: skrun", "/a", ""),
	Entry("groups are merged",
		"User-agent: skrun\nDisallow: /a\nUser-agent: x\nDisallow: /b\nUser-agent: skrun\nDisallow: /c", "/b", "/a /c"),
	Entry("a name is matched whole", "User-agent: skr\nUser-agent: skrun-news\nDisallow: /", "/", ""),
	Entry("several agents, with other lines between",
		"User-agent: skrun\n\nSitemap: /s\nCrawl-delay: 1\nUser-agent: x\nDisallow: /a", "/", "/a"),
	Entry("an empty rule ends the agents", "User-agent: skrun\nDisallow:\nUser-agent: x\nDisallow: /", "/", ""),
	Entry("comments, spaces, case and bare CR", "USER-AGENT : * # all\r\tdisallow:/a # x\rnonsense\rDisallow: /b",
		"/", "/a /b"),
	Entry("a page of HTML", "<html><p>Disallow: /</p>", "/", ""),
)

// FuzzRobots reads any file, and checks plain patterns against a regular expression.
func FuzzRobots(f *testing.F) {
	f.Add("/a*b$", "/a/b")
	f.Add("/**a*$", "/ba")
	f.Add("/%2a%zz?%2F\nAllow: /\rUser-agent: skrun", "/*%zz?/")
	f.Fuzz(func(t *testing.T, pattern, target string) {
		got := allows(all+"Disallow: "+pattern, target)
		stem, anchored := strings.CutSuffix(pattern, "$")
		if pattern == "" || strings.Trim(stem+target, "abcdefghijklmnopqrstuvwxyz0123456789/.*$") != "" {
			return
		}
		expression := "^" + strings.ReplaceAll(regexp.QuoteMeta(stem), `\*`, ".*")
		if anchored {
			expression += "$"
		}
		if matches := regexp.MustCompile(expression).MatchString(target); got == matches {
			t.Errorf("Disallow: %s gives allowed = %t for %s", pattern, got, target)
		}
	})
}
