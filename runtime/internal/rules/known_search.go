package rules

import (
	"context"
	"fmt"
	"slices"

	"github.com/skrun/skrun/runtime/internal/extension"
	"github.com/skrun/skrun/runtime/internal/known"
	"github.com/skrun/skrun/runtime/internal/store"
	"github.com/skrun/skrun/runtime/tool"
)

// A search looks for one call's values among the members that its caller has learned.
type search struct {
	call *extension.Invocation
	set  *known.Set
	form known.Form
	// failedLookups is shared by the searches of one call.
	failedLookups map[*known.Source]*tool.Error
	// faults says what kept the search from being complete.
	faults []string
}

// storedName is the name under which a store keeps what a caller has learned. It holds the policy's
// digest, so that nothing that was learned under one version of a source counts under another.
func storedName(call *extension.Invocation, set *known.Set) string {
	return call.State.Digest() + " " + set.Name + " " + call.Caller.Key()
}

// notLearned returns the values that were neither remembered nor looked up. It makes the lookups that
// are due, one by one, for as long as a value is missing.
func (s *search) notLearned(ctx context.Context, values []string) []string {
	values, due := s.recall(ctx, values)
	for _, lookup := range due {
		if len(values) == 0 {
			break
		}
		found, failure := s.lookUpOnce(ctx, lookup)
		switch {
		case failure != nil:
			s.faults = append(s.faults, fmt.Sprintf("the lookup %s failed with %s", lookup.Label, failure.Code))
		case found == nil:
			values, _ = s.recall(ctx, values)
		default:
			values = slices.DeleteFunc(values, func(value string) bool { return found[s.set.Member(value, s.form)] })
		}
	}
	return values
}

// recall returns the values that the store lacks, and the lookups that were not made within the ttl.
func (s *search) recall(ctx context.Context, values []string) (missing []string, due []*known.Source) {
	members := make([]store.Member, 0, len(values)+len(s.set.Lookups))
	for _, value := range values {
		members = append(members, s.set.Member(value, s.form))
	}
	for _, lookup := range s.set.Lookups {
		members = append(members, lookup.Marker())
	}
	found, err := s.call.State.Store.Recall(ctx, storedName(s.call, s.set), members)
	if err != nil {
		s.faults = append(s.faults, "what was remembered cannot be read just now")
		return values, s.set.Lookups
	}
	for i, isFound := range found {
		switch {
		case isFound:
		case i < len(values):
			missing = append(missing, values[i])
		default:
			due = append(due, s.set.Lookups[i-len(values)])
		}
	}
	return missing, due
}

type lookupOutcome struct {
	// found is nil if the lookup was no longer due, as what it found is in the store.
	found   map[store.Member]bool
	failure *tool.Error
	// abandoned is set if the call that made the lookup was cancelled. Another then makes it again.
	abandoned bool
}

// lookUpOnce shares one lookup among all the calls of a caller that are waiting for it.
func (s *search) lookUpOnce(ctx context.Context, lookup *known.Source) (map[store.Member]bool, *tool.Error) {
	if failure := s.failedLookups[lookup]; failure != nil {
		return nil, failure
	}
	name, marker := storedName(s.call, s.set), lookup.Marker()
	for {
		shared, _, _ := s.call.State.Lookups.Do(name+string(marker[:]), func() (any, error) {
			outcome := lookUp(ctx, s.call, s.set, lookup)
			outcome.abandoned = outcome.failure != nil && ctx.Err() != nil
			return outcome, nil
		})
		if outcome := shared.(lookupOutcome); !outcome.abandoned || ctx.Err() != nil {
			s.failedLookups[lookup] = outcome.failure
			return outcome.found, outcome.failure
		}
	}
}

func lookUp(ctx context.Context, call *extension.Invocation, set *known.Set, lookup *known.Source) lookupOutcome {
	kept, name := call.State.Store, storedName(call, set)
	// The marker is first, so that it is the first to go from a set that is too large.
	members := []store.Member{lookup.Marker()}
	if made, err := kept.Recall(ctx, name, members); err == nil && made[0] {
		return lookupOutcome{}
	}
	outputs, failure := call.Pipeline.LookUp(ctx, lookup)
	if failure != nil {
		return lookupOutcome{failure: failure}
	}
	members = append(members, set.Members(outputs)...)
	_ = kept.Remember(ctx, name, members, set.TTL) // a failure only costs another lookup
	found := make(map[store.Member]bool, len(members))
	for _, member := range members {
		found[member] = true
	}
	return lookupOutcome{found: found}
}
