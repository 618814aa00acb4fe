package launch

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/accel/accel"
	"github.com/accel/accel/internal/base/setting"
	"github.com/accel/accel/internal/device/visible"
)

const loaderPath = "LD_LIBRARY_PATH"

var (
	// forwarded are the prefixes of the variables that go to every machine, beside the accelerator's.
	forwarded = []string{"MLFLOW", "PYTHON", "MV2", "UCX"}

	// libraryPaths go too, so that the ranks find the libraries that the launcher would.
	libraryPaths = slices.Concat([]string{loaderPath}, setting.CUDARoots, setting.ROCmRoots, setting.NeuwareRoots)
)

func hasAnyPrefix(text string, prefixes []string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
}

func variables(environment []string) map[string]string {
	all := map[string]string{}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		all[name] = value
	}
	return all
}

func entries(env map[string]string) (list []string) {
	for name, value := range env {
		list = append(list, name+"="+value)
	}
	return list
}

func maskingOf(a *accel.Accelerator) visible.Backend {
	return visible.Backend{Name: a.Name(), Variables: a.Traits().VisibleDevicesEnvs}
}

// forwardedVariables returns those of this process that every rank gets. No mask is among them.
func forwardedVariables(a *accel.Accelerator) map[string]string {
	prefixes := slices.Concat(forwarded, a.Traits().ExportEnvPrefixes)
	all := variables(maskingOf(a).Unmasked(os.Environ()))
	maps.DeleteFunc(all, func(name, _ string) bool {
		return !hasAnyPrefix(name, prefixes) && !slices.Contains(libraryPaths, name)
	})
	return all
}

// narrowedMasks returns the masks that leave a machine's slots, which are positions in this process's own masks.
func narrowedMasks(b visible.Backend, n node) (map[string]string, error) {
	var inherited []string // an outer mask must reach the other machines too
	for _, mask := range b.Masks(os.Environ()) {
		inherited = append(inherited, mask.Variable+"="+mask.Value)
	}
	narrowed, err := b.Narrow(inherited, n.Slots...)
	if err != nil {
		return nil, fmt.Errorf("the slots of %s: %w", n.Host, err)
	}
	return variables(narrowed), nil
}

// localise completes a rank's variables with what only its own machine knows.
func (j *Job) localise(r Rank) error {
	if sent, own := r.Env[loaderPath], os.Getenv(loaderPath); sent != own && own != "" {
		r.Env[loaderPath] = strings.TrimPrefix(sent+string(filepath.ListSeparator)+own, string(filepath.ListSeparator))
	}
	if j.Narrow == nil {
		return nil
	}
	at, _ := j.place(r.Rank)
	masks, err := narrowedMasks(*j.Narrow, j.Nodes[at])
	maps.Copy(r.Env, masks)
	return err
}
