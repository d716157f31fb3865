package runtime

import (
	"time"

	"github.com/skrun/skrun/runtime/internal/store"
)

// Store keeps budgets and known values. Several catalogs may share one, so that both hold across reloads
// or replicas.
type Store = store.Store

// Charge is an amount that a call takes from one of a Store's accounts.
type Charge = store.Charge

// Member is the digest by which a Store knows a value.
type Member = store.Member

// MaxMembers is how many members a Store should keep of one set.
const MaxMembers = store.MaxMembers

// NewMemoryStore returns a Store within this process, which goes by a clock such as time.Now.
func NewMemoryStore(now func() time.Time) Store { return store.NewMemory(now) }

// NewDiskStore returns a Store that keeps budgets in a folder, which any number of processes may share, and
// known values in memory. It asks for the folder, and makes it, only when a budget is used.
func NewDiskStore(folder func() (string, error)) Store { return store.NewDisk(folder, time.Now) }
