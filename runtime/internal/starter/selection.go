package starter

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/skrun/skrun/runtime/internal/openapi"
	"github.com/skrun/skrun/runtime/tool"
)

// maxSelected is how many operations a first policy offers, so that its author can read them all.
const maxSelected = 8

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	// readingWords say that an operation only looks.
	readingWords = wordSet(`get list search find read show fetch retrieve describe query view lookup count info`)
	// changingWords say that it does something, even as a GET.
	changingWords = wordSet(`abort accept acknowledge activate add apply approve archive assign ban block buy cancel
		change charge clear clone close commit confirm convert copy create deactivate decline delete deploy destroy
		disable disconnect dismiss do drop edit enable erase exec execute expire flush follow generate grant import
		install invalidate invite invoke join kick kill leave lock logoff logout merge migrate modify move mute notify
		pause pay publish purchase purge push put reboot rebuild refresh refund regenerate register reindex reject
		reload remove rename renew reopen replace resend reset restart restore resume retry revoke rollback rotate run
		save send set shutdown signout start stop submit subscribe suspend sync terminate toggle transfer trigger
		truncate unarchive unblock unfollow uninstall unlink unlock unsubscribe update upgrade upload verify wipe
		withdraw write`)
	// sensitivePart finds the words that tell of secrets, of signing in, or of an administrator's view.
	sensitivePart = regexp.MustCompile(`admin|token|secret|passw|credential|oauth|apikey|webhook|` +
		`^(?:auth|authn|authz|authoriz.*|authoris.*|authenticat.*|login|logon|signin|sso|saml|scim|ldap|mfa|fa|otp|totp|` +
		`key|cert|certificate|session|sudo|root|impersonat.*|audit|debug|internal|private|hook|env|environ.*|config.*|` +
		`setting|variable|backup|dump|export|log|billing|vault|ssh|gpg|jwt|jwk|pin|email|permission|policy|policie)s?$`)

	wordPattern = regexp.MustCompile(`\p{Lu}+\p{Ll}*|\pL\p{Ll}*`)
	// acronymEnd splits a run such as "APIKey" before its last capital.
	acronymEnd   = regexp.MustCompile(`(\p{Lu})(\p{Lu}\p{Ll}{2})`)
	pathVariable = regexp.MustCompile(`\{[^}]*\}`)
)

func wordsOf(text string) []string {
	words := wordPattern.FindAllString(acronymEnd.ReplaceAllString(text, "$1 $2"), -1)
	for i := range words {
		words[i] = strings.ToLower(words[i])
	}
	return words
}

// A doubt ranks operations for a first policy. It goes by a spec's words alone, and so errs towards leaving out.
type doubt int

const (
	plainRead doubt = iota
	// unnamedRead is a GET that says neither that it reads nor that it does more.
	unnamedRead
	// The rest are offered only if there is nothing else, and then with a person's approval.
	plainWrite
	doubtfulRead
	sensitive
)

func doubtOf(op openapi.OperationInfo) doubt {
	path := pathVariable.ReplaceAllString(op.Path, "")
	named, summary := wordsOf(op.ID+" "+path), wordsOf(op.Summary)
	changes := func(word string) bool { return changingWords[word] || changingWords[strings.TrimSuffix(word, "s")] }
	tags := wordsOf(strings.Join(op.Tags, " "))
	switch {
	case slices.ContainsFunc(slices.Concat(named, summary, tags), sensitivePart.MatchString):
		return sensitive
	case !tool.IsRead(op.Method):
		return plainWrite
	case slices.ContainsFunc(named, func(word string) bool { return changingWords[word] }),
		len(summary) > 0 && changes(summary[0]):
		return doubtfulRead
	case slices.ContainsFunc(named, func(word string) bool { return readingWords[word] }),
		len(summary) > 0 && readingWords[strings.TrimSuffix(summary[0], "s")]:
		return plainRead
	}
	return unnamedRead
}

// selectOperations picks a few plainly harmless reads, those nearest the root of the API first. If there is
// none it picks one other operation, and harmless is false.
func selectOperations(spec *openapi.Overview) (selected []openapi.OperationInfo, harmless bool) {
	byDoubt, ids := map[doubt][]openapi.OperationInfo{}, map[string]int{}
	for _, op := range spec.Operations {
		ids[op.ID]++
	}
	for _, op := range spec.Operations {
		// An id is a glob in a policy, and selects every operation that has it.
		if ids[op.ID] > 1 || strings.ContainsAny(op.ID, "*?[\\ ") || strings.HasPrefix(op.ID, "tag:") {
			op.ID = op.Method + " " + op.Path
		}
		if !isElsewhere(op, spec) {
			byDoubt[doubtOf(op)] = append(byDoubt[doubtOf(op)], op)
		}
	}
	for level := plainRead; level <= sensitive; level++ {
		ops, most := byDoubt[level], 1
		if level <= unnamedRead {
			most = maxSelected
		}
		slices.SortStableFunc(ops, func(a, b openapi.OperationInfo) int {
			return cmp.Or(strings.Count(a.Path, "/")-strings.Count(b.Path, "/"), len(a.Path)-len(b.Path))
		})
		if len(ops) > 0 {
			return ops[:min(len(ops), most)], level <= unnamedRead
		}
	}
	return nil, false
}
