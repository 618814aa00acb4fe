// Package launch is "accel launch". It works out a job's ranks, and has a launcher start a supervisor for each, which
// is this same program. The job reaches those in one variable, so no launcher or shell reads its arguments.
package launch

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"encoding/gob"
	"fmt"
	"maps"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/accel/accel/internal/device/visible"
	"github.com/accel/accel/internal/dist/rankenv"
)

// Options are the flags of the command. A count of 0 is no limit.
type Options struct {
	Ranks, Nodes, Devices      int
	Backend, Launcher          string
	Hostfile, Include, Exclude string
	MasterAddr                 string
	MasterPort                 int
	Prefix, DryRun             bool
	LogDir                     string
	Grace                      time.Duration // between asking a process to end and killing it
}

// Job is all that a rank's supervisor needs.
type Job struct {
	ID       string
	Nodes    []node
	Masks    []map[string]string // by node; nil for a backend that cannot hide devices
	Narrow   *visible.Backend    // in place of Masks, where each supervisor narrows the masks that it inherits
	Common   map[string]string   // variables of every rank
	Command  []string
	Dir      string
	Launcher rankenv.Launcher // "" if the supervisors are started directly

	Prefix    bool
	LogStem   string // of the ranks' files, or ""
	Grace     time.Duration
	Heartbeat time.Duration // its period, or 0 for a job on this machine alone

	overSlurm  bool   // the machines belong to a Slurm job, which hands out their devices
	allocation []node // all of that job's, if the machines were chosen from them
}

// Rank is one process of a job.
type Rank struct {
	Host      string            `json:"host"`
	Rank      int               `json:"rank"`
	LocalRank int               `json:"local_rank"`
	Env       map[string]string `json:"env"`
}

// NewJob contacts none of the job's hosts. It asks a driver which backend to use, and a driver or Slurm's controller for
// the slots if nothing else gives them.
func NewJob(o Options, command []string, notify func(string)) (*Job, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	o.Backend = cmp.Or(o.Backend, os.Getenv("ACCEL_BACKEND"))
	a, err := o.accelerator()
	if err != nil {
		return nil, err
	}
	j := &Job{ID: rand.Text(), Command: command, Common: forwardedVariables(a), Prefix: o.Prefix, Grace: o.Grace}
	if j.Nodes, j.allocation, err = o.nodes(a, notify); err != nil {
		return nil, err
	}
	j.overSlurm = j.allocation != nil || inSlurmJob() && !j.isLocal()
	if j.Dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	if o.LogDir != "" {
		j.LogStem = o.LogDir + string(os.PathSeparator) + time.Now().Format("20060102150405")
	}

	if strings.TrimSpace(o.Backend) != "" {
		j.Common["ACCEL_BACKEND"] = a.Name()
	}
	address := j.Nodes[0].Host
	if address == "localhost" && len(j.Nodes) == 1 {
		address = "127.0.0.1"
	}
	j.Common["MASTER_ADDR"] = cmp.Or(o.MasterAddr, address)
	j.Common["MASTER_PORT"] = strconv.Itoa(o.MasterPort)
	j.Common["WORLD_SIZE"] = strconv.Itoa(j.size())
	j.Common["CROSS_SIZE"] = strconv.Itoa(len(j.Nodes))

	return j, j.planMasks(maskingOf(a))
}

// planMasks narrows this machine's masks for every machine, unless Slurm gives each its own.
func (j *Job) planMasks(b visible.Backend) error {
	if len(b.Variables) == 0 {
		return nil
	}
	if j.overSlurm {
		j.Narrow = &b
		return nil
	}
	for _, n := range j.Nodes {
		masks, err := narrowedMasks(b, n)
		if err != nil {
			return err
		}
		j.Masks = append(j.Masks, masks)
	}
	return nil
}

func (j *Job) size() (size int) {
	for _, n := range j.Nodes {
		size += len(n.Slots)
	}
	return size
}

// Ranks numbers them in the order of the hosts.
func (j *Job) Ranks() []Rank {
	ranks := make([]Rank, j.size())
	for i := range ranks {
		ranks[i] = j.rank(i)
	}
	return ranks
}

// place returns the index of a rank's node, and its local rank there.
func (j *Job) place(rank int) (at, local int) {
	for local = rank; local >= len(j.Nodes[at].Slots); at++ {
		local -= len(j.Nodes[at].Slots)
	}
	return at, local
}

func (j *Job) rank(rank int) Rank {
	at, local := j.place(rank)
	n, env := j.Nodes[at], maps.Clone(j.Common)
	delete(env, rankenv.DeviceVariable)
	if j.Masks != nil {
		maps.Copy(env, j.Masks[at])
	} else if j.Narrow == nil && n.Slots[local] != local {
		env[rankenv.DeviceVariable] = strconv.Itoa(n.Slots[local])
	}
	for name, number := range map[string]int{"RANK": rank, "LOCAL_RANK": local, "LOCAL_SIZE": len(n.Slots), "CROSS_RANK": at} {
		env[name] = strconv.Itoa(number)
	}
	return Rank{n.Host, rank, local, env}
}

const (
	jobVariable = "LAUNCHED_BY_ACCEL"
	maxEncoded  = 120 << 10 // Linux takes 128 KiB in a variable
)

// encode uses gob, since an argument need not be UTF-8. Both ends are one program.
func (j *Job) encode() (string, error) {
	var data bytes.Buffer
	if err := gob.NewEncoder(&data).Encode(j); err != nil {
		return "", err
	}
	text := base64.RawURLEncoding.EncodeToString(data.Bytes())
	if len(text) > maxEncoded {
		return "", fmt.Errorf("the job's hosts, arguments and variables take %d KiB, and at most %d can be passed on", len(text)>>10, maxEncoded>>10)
	}
	return text, nil
}

func decodeJob() (*Job, error) {
	var j Job
	if err := gob.NewDecoder(base64.NewDecoder(base64.RawURLEncoding, strings.NewReader(os.Getenv(jobVariable)))).Decode(&j); err != nil {
		return nil, fmt.Errorf("the launcher has not passed on %s, or another version of accel wrote it: %w", jobVariable, err)
	}
	return &j, nil
}
