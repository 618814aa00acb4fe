package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/accel/accel/internal/testing/standin"
	. "github.com/accel/accel/internal/testing/testenv"
)

// slurmPlacesRanks has another job hold the first two GPUs of node1, so that the nodes' masks differ.
func (s suite) slurmPlacesRanks(t *testing.T) {
	first, _ := startSlurm(t, s.programs)
	first.write(t, "show", "#!/bin/sh\necho $RANK $(hostname) $CUDA_VISIBLE_DEVICES\n")
	first.write(t, "job", "#!/bin/sh\naccel launch \"$@\" -- show\n")
	t.Run("an exclusive job has more GPUs than it asked for", func(t *testing.T) {
		output := first.batch(t, "-N2 --exclusive --gres=gpu:1 job --num-devices=2")
		Equal(t, sortedLines(output), "0 node1 0,1; 1 node1 0,1; 2 node2 0,1; 3 node2 0,1")
	})
	first.submit(t, "--nodelist=node1 --gres=gpu:2 --output=held --wrap 'echo holding; sleep 600'")
	first.awaitText(t, "held", "holding")
	const four = "0 node1 2,3; 1 node1 2,3; 2 node2 0,1; 3 node2 0,1"
	for arguments, want := range map[string]string{
		"-N2 --ntasks-per-node=1 --cpus-per-task=2 --gres=gpu:2 job": four,
		"-N2 --ntasks=2 --gpus-per-task=2 job":                       four,
		"-N2 --gres=gpu:2 job --launcher=openmpi":                    four,
		"-N2 --gres=gpu:2 job --launcher=mpich":                      four,
		"-N2 --gres=gpu:2 job --exclude=node1:0@node2:1":             "0 node1 3; 1 node2 0",
		"-N2 --gpus=6 job":                                           "0 node1 2,3; 1 node1 2,3; 2 node2 0,1,2,3; 3 node2 0,1,2,3; 4 node2 0,1,2,3; 5 node2 0,1,2,3",
		"-N2 --gpus=6 job -n 1":                                      "0 node1 2",
		"-N2 --ntasks-per-node=2 job --backend=cpu":                  "0 node1; 1 node1; 2 node2; 3 node2",
		"--nodelist=node1 --gres=gpu:2 job --launcher=slurm":         "0 node1 2,3; 1 node1 2,3",
	} {
		t.Run(arguments, func(t *testing.T) { Equal(t, sortedLines(first.batch(t, arguments)), want) })
	}
	t.Run("salloc", func(t *testing.T) {
		Equal(t, sortedLines(first.run(t, "salloc -N2 --gres=gpu:2 ./job --backend=cuda")), four)
	})
	t.Run("a plugin for MPICH", func(t *testing.T) {
		first.run(t, "mkdir -p mpich/bin && ln -s $(which mpiexec.hydra) mpich/bin/mpirun")
		output := first.run(t, "PATH=$PWD/mpich/bin:$PATH salloc -N2 accel launch --backend=cpu -- digits"+briefly)
		s.trainedBriefly(t, output, "cpu:0", 2)
	})
	t.Run("srun with no plugin", func(t *testing.T) {
		output, err := first.try(t, "srun -N2 digits --device=cpu")
		Fails(t, err, nil)
		Contains(t, output, "comm.Join", "give it --mpi=pmix")
	})
}

// slurmTrains runs the manual's script. The ranks meet over MPI, and on GPUs their gradients go over NCCL's stand-in.
func (s suite) slurmTrains(t *testing.T) {
	first, _ := startSlurm(t, s.programs)
	s.addGPUs(t, first)
	first.write(t, "train.sh", fromTheManual(t, "#!/bin/bash\n#SBATCH")+"\n")
	s.trainedBriefly(t, first.batch(t, "train.sh"+briefly), "cuda:0", 4)
	if len(Must(os.ReadDir(filepath.Join(first.folder, "pipes")))) == 0 {
		t.Error("NCCL was not used")
	}
	trainsInFull(t, 4, func(t *testing.T, flags string) string { return first.batch(t, "train.sh"+flags) })
}

// mpirunTrains has the gradients themselves cross the link.
func (s suite) mpirunTrains(t *testing.T) {
	first, second := startForMpirun(t, s.programs)
	second.env = append(second.env, "LD_LIBRARY_PATH=/own")
	const launch = "accel launch --backend=cpu --hostfile=hosts"
	for _, launcher := range []string{"openmpi", "mpich"} {
		t.Run(launcher, func(t *testing.T) {
			launch := launch + " --launcher=" + launcher
			output := first.run(t, "LD_LIBRARY_PATH=/sent CUDA_HOME=/cuda "+launch+` -- sh -c 'echo $RANK $(hostname) $CUDA_HOME $LD_LIBRARY_PATH'`)
			Contains(t, sortedLines(output), "0 node1 /cuda /sent", "1 node2 /cuda /sent")
			if launcher == "openmpi" { // Hydra itself replaces a machine's variables
				Contains(t, output, "/own")
			}
			s.trainedBriefly(t, first.run(t, launch+" -- digits"+briefly), "cpu:0", 2)
		})
	}
	t.Run("MPICH shuts down every time", func(t *testing.T) { // its MPI_Finalize has a race over TCP
		for range 8 {
			s.trainedBriefly(t, first.run(t, launch+" --launcher=mpich -- digits"+briefly), "cpu:0", 2)
		}
	})
	trainsInFull(t, 2, func(t *testing.T, flags string) string { return first.run(t, launch+" -- digits"+flags) })
}

// failOnce has the first attempt at a job fail once its ranks have met and trained.
const failOnce = `#!/bin/sh
[ "$TORCHELASTIC_RESTART_COUNT" = 1 ] && exec "$0.real" "$@"
"$0.real" "$@" >/dev/null && exit 3
echo the first attempt has failed by itself
`

// torchrun has a machine with only loopback, since it listens on every interface.
func (s suite) torchrun(t *testing.T) {
	m := startMachine(t, "localhost", newFolder(t, s.programs))
	s.addGPUs(t, m)
	torchrun := fmt.Sprintf("PATH=$PATH:%s/bin %s%s", standin.Package(t, "torch"), noMPI, fromTheManual(t, "torchrun"))
	m.run(t, "mv digits digits.real")
	m.write(t, "digits", failOnce)
	output := m.run(t, "PET_MAX_RESTARTS=1 "+torchrun+briefly)
	s.trainedBriefly(t, output, "cuda:0", 2)
	if strings.Contains(output, "by itself") {
		t.Errorf("the job fails:\n%s", output)
	}

	const rank = noMPI + "WORLD_SIZE=2 MASTER_ADDR=localhost MASTER_PORT=23456 RANK=$r LOCAL_RANK=$r ./digits.real" + briefly
	const both = "r=1; " + rank + " & r=0; " + rank + "; wait"
	t.Run("its variables alone", func(t *testing.T) { s.trainedBriefly(t, m.run(t, both), "cuda:0", 2) })
	t.Run("one card for two ranks", func(t *testing.T) {
		output := m.run(t, "export CUDA_VISIBLE_DEVICES=1; "+both)
		Equal(t, strings.Count(output, "ranks 0 and 1 share a card, and nccl needs one for each, which LOCAL_RANK chooses from those that a rank sees. MPI would serve"), 2, output)
	})
}
