package budget

import (
	"testing"

	"github.com/accel/accel"
	"github.com/accel/accel/backend/sim"
	"github.com/accel/accel/driver"
	"github.com/accel/accel/dtype"
	"github.com/accel/accel/internal/core/graph"
	. "github.com/accel/accel/internal/testing/testenv"
	"github.com/accel/accel/kernel"
	"github.com/accel/accel/tensor"
)

// Workload is an operation, and what the machine code of the first kernel that it launches must have. None may spill,
// divide an integer, or be able to fault.
type Workload struct {
	Name   string
	Kernel string
	Needs  Needs
	queue  func(*tensor.Scope)
}

// Needs are the features of some machine code.
type Needs uint

// The features.
const (
	WideLoads    Needs = 1 << iota // of 128 bits, from global memory
	WideStores                     // likewise
	Shuffles                       // within a subgroup
	Converts                       // 16-bit floats, by an instruction
	MultiplyAdds                   // are at least 70% of the inner loop
)

// Workloads are the main kernels.
var Workloads = []Workload{
	{"add", "Add[f32]", WideLoads | WideStores, func(t *tensor.Scope) { t.Add(t.Empty(dtype.F32, 1<<16), t.Empty(dtype.F32, 1<<16)) }},
	{"add-bias-f16", "Add[f32]", WideLoads | WideStores | Converts, func(t *tensor.Scope) { t.Add(t.Empty(dtype.F16, 100, 768), t.Empty(dtype.F16, 768)) }},
	{"gelu-bf16", "GELU[f32]", WideLoads | WideStores, func(t *tensor.Scope) { t.GELU(t.Empty(dtype.BF16, 1<<16)) }},
	{"product", "LargeTiledMatMul[f32]", WideLoads | WideStores | MultiplyAdds, func(t *tensor.Scope) {
		t.MatMul(t.Empty(dtype.F32, 1536, 64), t.Empty(dtype.F32, 64, 1536))
	}},
	{"product-f16", "LargeTiledMatMul[f16]", Converts | MultiplyAdds, func(t *tensor.Scope) {
		t.MatMul(t.Empty(dtype.F16, 1536, 64), t.Empty(dtype.F16, 1536, 64).T())
	}},
	{"small-product-f16", "TiledMatMul[f16]", Converts, func(t *tensor.Scope) {
		t.MatMul(t.Empty(dtype.F16, 256, 256), t.Empty(dtype.F16, 256, 256).T())
	}},
	{"mat-vec", "MatVec[f32]", WideLoads | Shuffles, func(t *tensor.Scope) { t.MatMul(t.Empty(dtype.F32, 512, 512), t.Empty(dtype.F32, 512, 1)) }},
	{"vec-mat", "VecMat[f32]", WideLoads, func(t *tensor.Scope) { t.MatMul(t.Empty(dtype.F32, 1, 512), t.Empty(dtype.F32, 512, 512)) }},
	{"quantised-mat-vec", "QuantizedProduct", WideLoads | Converts, func(t *tensor.Scope) { t.Linear(t.Empty(dtype.F32, 1, 512), weights(t), nil) }},
	{"quantised-product", "QuantizedTiledMatMul", Converts, func(t *tensor.Scope) { t.Linear(t.Empty(dtype.F32, 128, 512), weights(t), nil) }},
	{"sum", "LongReduce[f32]", WideLoads | Shuffles, func(t *tensor.Scope) { t.Sum(t.Empty(dtype.F32, 1<<18)) }},
	{"arg-max", "LongArgReduce[f32]", Shuffles, func(t *tensor.Scope) { t.ArgMax(t.Empty(dtype.F32, 1<<17), 0) }},
	{"softmax", "LongSoftmax[f32]", WideLoads | WideStores | Shuffles, func(t *tensor.Scope) { t.Softmax(t.Empty(dtype.F32, 64, 4096), -1) }},
	{"short-softmax", "Softmax[f32]", Shuffles, func(t *tensor.Scope) { t.Softmax(t.Empty(dtype.F32, 64, 100), -1) }},
	{"layer-norm", "LongNorm[f32]", WideLoads | WideStores | Shuffles, func(t *tensor.Scope) {
		t.LayerNorm(t.Empty(dtype.F32, 64, 768), t.Empty(dtype.F32, 768), t.Empty(dtype.F32, 768), 1e-5)
	}},
	{"scan", "LongScan[f32]", WideLoads | WideStores, func(t *tensor.Scope) { t.CumSum(t.Empty(dtype.F32, 64, 4096), -1) }},
	{"top-k", "SortTiles[f32]", 0, func(t *tensor.Scope) { t.TopK(t.Empty(dtype.F32, 1<<17), 0, 50) }},
	{"attention", "TiledAttention[f32]", WideLoads | WideStores, func(t *tensor.Scope) { attend(t, dtype.F32, 200) }},
	{"decoding-f16", "DecodingAttention[f16]", Converts, func(t *tensor.Scope) { attend(t, dtype.F16, 1) }},
}

func weights(t *tensor.Scope) *tensor.Quantized {
	return Must(tensor.AsQuantized(t.Empty(dtype.U8, 256, 2*144), tensor.Q4_K))
}

func attend(t *tensor.Scope, element dtype.DType, queries int) {
	cache := t.Empty(element, 1, 2, 500, 128)
	t.Attention(t.Empty(element, 1, 8, queries, 128), cache, cache, tensor.AttentionOptions{Causal: true, Past: 300})
}

// Launch returns the workload's first, as it is planned for a large GPU.
func (w *Workload) Launch(t testing.TB) (*kernel.Kernel, *driver.Call) {
	b := &recording{Backend: sim.New(sim.Config{})}
	OK(t, tensor.Do(Must(accel.NewAccelerator(b).Device(0)).DefaultStream(), w.queue))
	Equal(t, b.kernel.String(), w.Kernel)
	return b.kernel, &b.call
}

// recording is a backend that keeps its first launch, and runs none.
type recording struct {
	driver.Backend
	driver.Device
	kernel *kernel.Kernel
	call   driver.Call
}

func (r *recording) Open(index int) (_ driver.Device, err error) {
	r.Device, err = r.Backend.Open(index)
	return r, err
}

func (r *recording) Limits() driver.Limits {
	return driver.Limits{GroupSize: 1024, SharedMemory: 48 << 10, SubgroupSize: 32, Atomics32: true, Atomics64: true}
}

func (r *recording) NewQueue(priority int) (driver.Queue, error) {
	q, err := r.Device.NewQueue(priority)
	return recordingQueue{q, r}, err
}

type recordingQueue struct {
	driver.Queue
	backend *recording
}

func (q recordingQueue) Launch(p driver.Program, calls []driver.Call, _ uint64) error {
	if q.backend.kernel == nil {
		q.backend.kernel, q.backend.call = p.Kernel(), graph.CloneCalls(calls)[0]
	}
	return nil
}
