package setting

// Each of these lists the variables that may name the root of a vendor's toolkit, in the order in which they are tried.
var (
	CUDARoots    = []string{"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}
	ROCmRoots    = []string{"ROCM_PATH", "HIP_PATH", "CONDA_PREFIX"}
	NeuwareRoots = []string{"NEUWARE_HOME"}
)
