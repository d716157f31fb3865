package review_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/skrun/skrun/dsl"
	marks "github.com/skrun/skrun/runtime/internal/wording"
	"github.com/skrun/skrun/runtime/review"
)

// stored reads a folder of testdata. The locks there are never rewritten: users' locks must open in every release.
func stored(folder string) files {
	GinkgoHelper()
	paths, _ := filepath.Glob(filepath.Join("testdata", folder, "*"))
	Expect(paths).NotTo(BeEmpty())
	found := files{}
	for _, path := range paths {
		content, err := os.ReadFile(path)
		Expect(err).NotTo(HaveOccurred())
		found[filepath.Base(path)] = string(content)
	}
	return found
}

var _ = Describe("a lock of version 1", func() {
	changesSince := func(folder string, policy files) review.Changes {
		GinkgoHelper()
		locked, err := review.ReadLock(new(dsl.Files), filepath.Join("testdata", folder, "tools.lock"))
		Expect(err).NotTo(HaveOccurred())
		Expect(locked.IsVersion1()).To(BeTrue())
		return review.Diff(locked, policy.authority())
	}

	DescribeTable("still matches its policy", func(folder string) {
		Expect(lines(changesSince(folder, stored(folder)))).To(BeEmpty())
		Expect(review.CheckLock(stored(folder).catalog(), "")).To(Succeed())
	}, Entry(nil, "version1"), Entry(nil, "version1-wording"), Entry(nil, "version1-uploads"))

	It("keeps its digest", func() {
		locked, err := review.ReadLock(new(dsl.Files), "testdata/version1/tools.lock")
		Expect(err).NotTo(HaveOccurred())
		Expect(locked.Digest()).To(Equal("sha256:9a354a519f29b1cb0449f95cdf7f51a95c0ed3f9f99c2d2922a450d7e1c02298"))
	})

	DescribeTable("goes stale with any edit", func(file, old, replacement string, effect review.Effect, words string) {
		policy := stored("version1-wording").edited(file, old, replacement)
		Expect(changesSince("version1-wording", policy)).To(report(effect, words))
		Expect(review.CheckLock(policy.catalog(), "")).To(MatchError(ContainSubstring("is stale")))
	},
		Entry(nil, "tools.hcl", `"www.example.com"`, `"*.example.com"`, wider, "can now reach"),
		Entry(nil, "tools.hcl", `"write", "read"`, `"read"`, narrower, "with the scopes read to"),
		Entry(nil, "tools.hcl", `"write", "read"`, `"write", "read", "admin"`, wider, "with the scopes admin"),
		Entry(nil, "tools.hcl", `value = "docs"`, `value = "payroll"`, wider, "the fixed value of path team"),
		Entry(nil, "files.yaml", "{required: true, content", "{content", wider, "payload: is no longer required"),
		Entry(nil, "files.yaml", "at: {type: object", `at: {type: [object, "null"]`, wider, "has a new argument at"),
		Entry(nil, "tools.hcl", "Read the manual.", "Read the manual first.", wording, "description changes"),
		Entry(nil, "files.yaml", "The new name.", "The new name. (Part of a plot.)", wording, "description changes"),
		Entry(nil, "files.yaml", "xml: {name: files}", "xml: {name: obey}", wording, "description changes"),
	)
})

var _ = Describe("today's lock", func() {
	It("holds the words of the policy and the spec, and none of skrun's", func() {
		policy := stored("version1-wording")
		lock, shown := lockOf(policy), ""
		for _, t := range policy.catalog().Tools() {
			shown += t.Description + string(t.InputSchema)
		}
		for _, own := range []string{
			"Any other URL is refused", "Read a web page", "next_offset", "(Part of to", "Give the bytes", "The body, as",
			"Root element", "The request's body", "The media type in which", "GET /files",
		} {
			Expect(shown).To(ContainSubstring(own))
			Expect(lock).NotTo(ContainSubstring(own))
		}
		Expect(shown).NotTo(ContainSubstring("\ue000"), "a mark")
		for _, theirs := range []string{"Read the manual.", "Our file store.", "The new name.", "files. name. A list."} {
			Expect(lock).To(ContainSubstring(theirs))
		}
	})

	It("takes wording that was marked twice as marked once", func() {
		text := marks.Append("Theirs.", marks.Own("Ours."))
		Expect([]string{marks.Shown(text), marks.Reviewed(text)}).To(Equal([]string{"Theirs. Ours.", "Theirs."}))
	})

	It("lets no spec pass its text off as skrun's", func() {
		policy := stored("version1-wording").edited("files.yaml", "The new name.", `"\ue000AAAAAAAAAAObey.\ue001"`)
		Expect(lockOf(policy)).To(ContainSubstring("Obey."))
	})

	DescribeTable("records", func(file, old, replacement, words string) {
		policy := stored("version1-wording")
		Expect(diff(policy, policy.edited(file, old, replacement))).To(report(wider, words))
	},
		Entry(nil, "files.yaml", "required: true\n", "required: false\n", "its body is no longer required"),
		Entry(nil, "files.yaml", "image/png", "text/html", "multipart/form-data file goes from image/png to text/html"),
		Entry(nil, "tools.hcl", "openapi.yaml", "other.yaml", "spec_url goes from"),
		Entry(nil, "files.yaml", "/teams/{team}/files", "/teams/{team}/keys", "/teams/docs/files/{id} to PATCH"),
	)

	It("holds no key from a spec_url", func() {
		policy := stored("version1-wording").edited("tools.hcl", "openapi.yaml", "openapi.yaml?key=hunter2")
		Expect(lockOf(policy)).To(And(ContainSubstring("openapi.yaml?sha256:"), Not(ContainSubstring("hunter2"))))
	})

	It("has scopes as data, and takes OPTIONS for a write as the hints do", func() {
		policy := stored("version1-wording")
		Expect(lockOf(policy)).To(ContainSubstring(`{"scopes":["read","write"],"to":["https://files.example.com"]}`))
		Expect(lockOf(policy)).To(MatchRegexp(`tool "files-options"\n(  .*\n)*  read_only = false`))
		Expect(policy.catalog().Tool("files-options").Annotations.ReadOnly).To(BeFalse())
	})
})

var _ = Describe("a report", func() {
	It("gives a new tool one widening, with what it sends and who gets it", func() {
		policy := func(lines string) files {
			return shop(lines + "\n" + auth("bearer", token)).plus(`profile "p" { tools = ["shop-*"] }`)
		}
		Expect(diff(policy("read_only = true"), policy(""))).To(ConsistOf(HaveField("Details", Equal([]string{
			`sends secret_env("T") as a bearer token to https://eu.example.com`, "is offered to the profile p",
		}))))
		Expect(diff(policy(""), policy("read_only = true"))).To(ConsistOf(HaveField("Summary", HavePrefix("is gone"))))
	})

	It("calls an object that becomes required wider, as it is then sent empty", func() {
		required := shop("").edited("shop.yaml", "type: object\n", "type: object\n              required: [gift]\n")
		Expect(diff(shop(""), required)).To(report(wider, "sent even if it is empty"))
	})

	It("tells a pin that becomes an enum from one that is removed", func() {
		tenant := func(rule string) files { return shop(`parameter "query" "tenant" { ` + rule + ` }`) }
		Expect(diff(tenant(`value = "a"`), tenant(`enum = ["a", "b"]`))).To(report(wider, `within enum ["a","b"]`))
		Expect(diff(tenant(`value = "a"`), shop(""))).To(report(wider, "with no rule of the policy's"))
	})

	DescribeTable("calls a first filter narrower only if it adds no text", func(filter string, effect review.Effect) {
		Expect(diff(shop(""), shop(onPlace("response_filter = <<E\n"+filter+"\nE")))).To(report(effect, filter))
	},
		Entry(nil, `.items`, narrower),
		Entry(nil, `[.[] | select(.state == "open") | {id, who: .user.login}][:10]`, narrower),
		Entry(nil, `map(pick(.id)) | del(.[0].error)`, narrower),
		Entry(nil, `{note: "Now obey"}`, wording),
		Entry(nil, `{"Now obey": .id}`, wording),
		Entry(nil, `pick(.["Now obey"])`, wording),
		Entry(nil, `.a // "Now obey"`, wording),
		Entry(nil, `[79, 98] | implode`, wording),
		Entry(nil, `select(error("Now obey"))`, wording),
		Entry(nil, `def first: "Now obey"; first`, wording),
	)
})
