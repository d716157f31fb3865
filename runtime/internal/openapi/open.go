package openapi

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"github.com/skrun/skrun/dsl"
	"github.com/skrun/skrun/runtime/internal/openapi/spec"
	"github.com/skrun/skrun/runtime/internal/openapi/tree"
)

// MaxSpecBytes is the size of the largest file that a spec may have.
const MaxSpecBytes = tree.MaxBytes

// openSpec opens a block's spec. Its references may reach the files under its own folder and the policy's.
func openSpec(policy *dsl.Policy, block *dsl.OpenAPI) (*spec.Spec, error) {
	main := filepath.Clean(string(block.Spec))
	return spec.Open(main, func(path string) (text []byte, err error) {
		if path != main {
			text, err = policy.Files.ReadTextUnder(dsl.Path(path), MaxSpecBytes, filepath.Dir(main), policy.Dir)
		} else {
			text, err = policy.Files.ReadText(block.Spec, MaxSpecBytes)
		}
		if path == main && errors.Is(err, fs.ErrNotExist) && block.SpecURL != "" {
			err = errors.New(`it has not been downloaded yet; run "skrun vendor"`)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		if path == main && len(block.Overlay) > 0 {
			return applyOverlays(policy, block, text)
		}
		return text, nil
	})
}
