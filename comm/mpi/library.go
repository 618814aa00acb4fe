package mpi

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/accel/accel/driver"
	"github.com/accel/accel/internal/device/dl"
	"github.com/accel/accel/internal/dist/rankenv"
)

// abi is the few handles and constants that are used, as one family of libraries has them.
type abi struct {
	world, byteType, errorsReturn uintptr
	ignoreStatus                  uintptr
	serialized, multiple          int32
	requestSize                   uintptr
	isOpenMPI                     bool
}

var (
	mpichABI    = abi{world: 0x44000000, byteType: 0x4c00010d, errorsReturn: 0x54000001, ignoreStatus: 1, serialized: 2, multiple: 3, requestSize: 4}
	standardABI = abi{world: 0x101, byteType: 0x247, errorsReturn: 0x143, serialized: 2048, multiple: 4096, requestSize: 8}
)

type library struct {
	abi
	file string

	initialized, initThread, queryThread, finalize dl.Func
	commDup, commSetErrhandler, commRank, commSize dl.Func
	isend, irecv, test, testall, cancel            dl.Func
	errorString                                    dl.Func

	mu      sync.Mutex // held across each call once MPI has started
	halted  error      // why no more may be made
	orphans []request  // MPI may still have their bytes
}

// candidates lists the files that may hold MPI, with those that suit the launcher first.
func candidates(launcher rankenv.Launcher) []string {
	if file := strings.TrimSpace(os.Getenv("ACCEL_MPI_LIBRARY")); file != "" {
		return []string{file}
	}
	openMPI := []string{"libmpi.so.40"}
	mpich := []string{"libmpi.so.12", "libmpich.so.12"}
	others := []string{"libmpi_abi.so.1", "libmpi_abi.so.0", "libmpi.so"}
	switch runtime.GOOS {
	case "darwin":
		openMPI = []string{"libmpi.40.dylib"}
		mpich = []string{"libmpi.12.dylib"}
		others = []string{"libmpi_abi.1.dylib", "libmpi.dylib"}
	case "windows":
		openMPI, mpich, others = nil, []string{"impi.dll", "msmpi.dll"}, nil
	}
	names := slices.Concat(openMPI, others, mpich)
	if launcher == rankenv.MPICH {
		names = slices.Concat(mpich, others, openMPI)
	}
	var installed []string
	for _, name := range names {
		path := filepath.Join(os.Getenv(rankenv.HomeVariable), "lib", name)
		if _, err := os.Stat(path); err == nil && filepath.IsAbs(path) {
			installed = append(installed, path)
		}
	}
	return append(installed, names...)
}

func load(launcher rankenv.Launcher) (*library, error) {
	// UCX would take SIGSEGV and SIGHUP from Go, and hwloc would load every OpenCL driver just to list it.
	for name, value := range map[string]string{"UCX_ERROR_SIGNALS": "", "UCX_DEBUG_SIGNO": "0", "HWLOC_COMPONENTS": "-opencl"} {
		if _, isSet := os.LookupEnv(name); !isSet {
			_ = os.Setenv(name, value) // it fails only for a bad name
		}
	}
	opened, err := dl.OpenGlobal(candidates(launcher)...)
	if err != nil {
		return nil, err
	}
	l := &library{file: opened.Name}
	for name, f := range map[string]*dl.Func{
		"MPI_Initialized": &l.initialized, "MPI_Init_thread": &l.initThread, "MPI_Query_thread": &l.queryThread, "MPI_Finalize": &l.finalize,
		"MPI_Comm_dup": &l.commDup, "MPI_Comm_set_errhandler": &l.commSetErrhandler, "MPI_Comm_rank": &l.commRank, "MPI_Comm_size": &l.commSize,
		"MPI_Isend": &l.isend, "MPI_Irecv": &l.irecv, "MPI_Test": &l.test, "MPI_Testall": &l.testall, "MPI_Cancel": &l.cancel,
		"MPI_Error_string": &l.errorString,
	} {
		*f = opened.Func(name)
		if f.Address == 0 {
			return nil, fmt.Errorf("%s has no %s", l.file, name)
		}
	}
	l.abi, err = identify(opened)
	return l, err
}

func identify(l *dl.Library) (abi, error) {
	// MPICH 5's ordinary library has this too, and answers -1.
	if version := l.Func("MPI_Abi_get_version"); version.Address != 0 {
		var major, minor int32
		version.Call(uintptr(unsafe.Pointer(&major)), uintptr(unsafe.Pointer(&minor)))
		if major == 1 {
			return standardABI, nil
		}
	}
	if world := l.Symbol("ompi_mpi_comm_world"); world != 0 {
		return abi{
			world: world, byteType: l.Symbol("ompi_mpi_byte"), errorsReturn: l.Symbol("ompi_mpi_errors_return"),
			serialized: 2, multiple: 3, requestSize: 8, isOpenMPI: true,
		}, nil
	}
	var text [8192]byte // the largest MPI_MAX_LIBRARY_VERSION_STRING
	var length int32
	if version := l.Func("MPI_Get_library_version"); version.Address != 0 {
		version.Call(uintptr(unsafe.Pointer(&text)), uintptr(unsafe.Pointer(&length)))
	}
	name := string(text[:length])
	for _, relative := range []string{"MPICH", "MVAPICH", "Intel(R) MPI", "Microsoft MPI"} {
		if strings.Contains(name, relative) {
			return mpichABI, nil
		}
	}
	return abi{}, fmt.Errorf("%s has the ABI of neither Open MPI, MPICH nor MPI 5; it calls itself %.60q", l.Name, name)
}

// call is for starting and stopping, and takes no lock.
//
//go:uintptrescapes
func (l *library) call(f dl.Func, args ...uintptr) error { return l.check(f, f.Quick(args...)) }

func (l *library) check(f dl.Func, result uintptr) error {
	code := int32(result)
	if code == 0 {
		return nil
	}
	var text [1024]byte // the largest MPI_MAX_ERROR_STRING
	var length int32
	l.errorString.Call(uintptr(code), uintptr(unsafe.Pointer(&text)), uintptr(unsafe.Pointer(&length)))
	return &driver.Error{Call: f.Name, Code: int(code), Err: fmt.Errorf("%s", text[:length])}
}
