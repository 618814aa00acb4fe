package hip

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// checkKernels fails unless rocBLAS has kernels for an architecture. If it has none, it aborts the process at its first
// product. So this looks where its tensile_host.cpp does, starting from the path of the library.
func checkKernels(library, architecture string) error {
	processor, features, _ := strings.Cut(architecture, ":")
	root, isChosen := os.LookupEnv("ROCBLAS_TENSILE_LIBPATH")
	if !isChosen {
		root = firstPresent(filepath.Dir(library), "../../Tensile/library", "library", "../rocblas/library", "../Tensile/library", "rocblas/library")
	}
	_, xnack, _ := strings.Cut(features, "xnack")
	folder := firstPresent(root, processor+"-xnack"+xnack, processor, ".")
	for _, name := range []string{"TensileLibrary_lazy_" + processor, "TensileLibrary_" + processor, "TensileLibrary"} {
		if isPresent(folder+"/"+name+".dat") || isPresent(folder+"/"+name+".yaml") {
			return nil
		}
	}
	return fmt.Errorf("rocBLAS has no kernels for %s in %s; install a build of it for this card, or set ROCBLAS_TENSILE_LIBPATH", processor, root)
}

// firstPresent returns the path of the first of the names that is in a folder, or else of the last. It does not clean
// the path, since ".." may follow a symbolic link.
func firstPresent(folder string, names ...string) (path string) {
	for _, name := range names {
		if path = folder + "/" + name; isPresent(path) {
			break
		}
	}
	return path
}

func isPresent(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
