package review

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/skrun/skrun/runtime"
	"github.com/skrun/skrun/runtime/tool"
)

// maxLogLine has room for the largest arguments, with every byte escaped.
const maxLogLine = 7 * tool.MaxArgumentBytes

// A Decision is what a policy does with a call.
type Decision string

// The decisions, from the most lenient.
const (
	Allowed Decision = "allowed"
	Asked   Decision = "asked"
	Refused Decision = "refused"
)

func (d Decision) isStricterThan(other Decision) bool {
	order := []Decision{Allowed, Asked, Refused}
	return slices.Index(order, d) > slices.Index(order, other)
}

// A Replayed is a logged call whose verdict differs, or may.
type Replayed struct {
	Line    int      `json:"line"`
	ID      string   `json:"id"`
	Time    string   `json:"time"`
	Tool    string   `json:"tool"`
	Profile string   `json:"profile,omitempty"`
	Caller  string   `json:"caller,omitempty"`
	Was     Decision `json:"was"`
	Now     Decision `json:"now"`
	// Reason and Rule say why the call is now refused or asked about, and at which line of the policy.
	Reason string `json:"reason,omitempty"`
	Rule   string `json:"rule,omitempty"`
	// DependsOn lists what the log lacks. If it is empty, the verdict differs for certain.
	DependsOn []string `json:"depends_on,omitempty"`
}

// ReplayCounts sums up a log. Calls includes those that differ and those that are undecided.
type ReplayCounts struct {
	Calls            int `json:"calls"`
	Differ           int `json:"differ"`
	Undecided        int `json:"undecided"`
	WithoutArguments int `json:"without_arguments"`
	// OtherLines are those that are no audit line, such as the daemon's own messages or a torn one.
	OtherLines int `json:"other_lines"`
}

// Replay takes each call of an audit log as far as a policy alone decides, and reports those whose verdict
// differs or may. It sends nothing, and holds one line at a time.
func Replay(catalog *runtime.Catalog, log io.Reader, report func(Replayed) error) (counts ReplayCounts, _ error) {
	lines := bufio.NewScanner(transform.NewReader(log, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxLogLine)
	number := 0
	for lines.Scan() {
		number++
		var call loggedCall
		switch {
		case len(bytes.TrimSpace(lines.Bytes())) == 0:
		case json.Unmarshal(lines.Bytes(), &call) != nil || call.Tool == "" && call.Policy == "":
			counts.OtherLines++
		case call.Event == "sending":
		case call.Arguments == nil:
			counts.WithoutArguments++
		default:
			replayed := call.replay(catalog)
			replayed.Line = number
			if !counts.add(replayed) {
				continue
			}
			if err := report(replayed); err != nil {
				return counts, err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return counts, fmt.Errorf("line %d is longer than any audit line", number+1)
	}
	return counts, lines.Err()
}

// add counts a call, and reports whether it is worth listing.
func (c *ReplayCounts) add(call Replayed) bool {
	c.Calls++
	switch {
	case call.DependsOn != nil:
		c.Undecided++
	case call.Was != call.Now:
		c.Differ++
	default:
		return false
	}
	return true
}

// Text words the call on one line, and its reason on another.
func (r Replayed) Text() string {
	text := fmt.Sprintf("line %d: %s", r.Line, r.Tool)
	if who := cmp.Or(r.Caller, r.Profile); who != "" {
		text += " by " + who
	}
	text += fmt.Sprintf(" (%s %s) was %s, ", r.Time, r.ID, r.Was)
	if r.DependsOn != nil {
		return oneLine(text+"and now depends on state that the log lacks") + "\n  " +
			oneLine(strings.Join(r.DependsOn, "; ")) + "\n"
	}
	text = oneLine(text+"would be "+string(r.Now)) + "\n"
	if reason := strings.TrimSpace(r.Rule + " " + r.Reason); reason != "" {
		text += "  " + oneLine(reason) + "\n"
	}
	return text
}
