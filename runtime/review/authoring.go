package review

import (
	"github.com/skrun/skrun/runtime/internal/openapi"
	"github.com/skrun/skrun/runtime/internal/starter"
)

// StarterOptions says what a first policy is for.
type StarterOptions = starter.Options

// MaxSpecBytes is the size of the largest file that a spec may have.
const MaxSpecBytes = openapi.MaxSpecBytes

// What "skrun init" and "skrun vendor" need.
var (
	NewStarter   = starter.New
	InspectSpec  = openapi.Inspect
	DownloadSpec = openapi.Download
)
