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
	"slices"
	"strconv"
	"strings"
	"time"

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
	Common   map[string]string   // variables of every rank
	Command  []string
	Dir      string
	Launcher rankenv.Launcher // "" if the supervisors are started directly

	Prefix  bool
	LogStem string // of the ranks' files, or ""
	Grace   time.Duration
}

// Rank is one process of a job.
type Rank struct {
	Host      string            `json:"host"`
	Rank      int               `json:"rank"`
	LocalRank int               `json:"local_rank"`
	Env       map[string]string `json:"env"`
}

// forwarded are the prefixes of the variables that go to every machine, beside the accelerator's.
var forwarded = []string{"MLFLOW", "PYTHON", "MV2", "UCX"}

// NewJob contacts no host. It asks a driver only which backend to use, and for the slots if nothing else gives them.
func NewJob(o Options, command []string, notify func(string)) (*Job, error) {
	if err := o.check(); err != nil {
		return nil, err
	}
	o.Backend = cmp.Or(o.Backend, os.Getenv("ACCEL_BACKEND"))
	a, err := o.accelerator()
	if err != nil {
		return nil, err
	}
	j := &Job{ID: rand.Text(), Command: command, Common: map[string]string{}, Prefix: o.Prefix, Grace: o.Grace}
	if j.Nodes, err = o.nodes(a, notify); err != nil {
		return nil, err
	}
	if j.Dir, err = os.Getwd(); err != nil {
		return nil, err
	}
	if o.LogDir != "" {
		j.LogStem = o.LogDir + string(os.PathSeparator) + time.Now().Format("20060102150405")
	}

	traits := a.Traits()
	for name, value := range variables(os.Environ()) {
		if slices.ContainsFunc(slices.Concat(forwarded, traits.ExportEnvPrefixes), func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			j.Common[name] = value
		}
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

	var inherited []string // an outer mask must reach the other machines too
	for _, mask := range masksOf(a) {
		inherited = append(inherited, mask.Variable+"="+mask.Value)
	}
	for i := 0; i < len(j.Nodes) && len(traits.VisibleDevicesEnvs) > 0; i++ {
		narrowed, err := a.WithVisibleDevices(inherited, j.Nodes[i].Slots...)
		if err != nil {
			return nil, fmt.Errorf("the slots of %s: %w", j.Nodes[i].Host, err)
		}
		j.Masks = append(j.Masks, variables(narrowed))
	}
	return j, nil
}

func variables(environment []string) map[string]string {
	all := map[string]string{}
	for _, entry := range environment {
		name, value, _ := strings.Cut(entry, "=")
		all[name] = value
	}
	return all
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

func (j *Job) rank(rank int) Rank {
	at, local := 0, rank
	for ; local >= len(j.Nodes[at].Slots); at++ {
		local -= len(j.Nodes[at].Slots)
	}
	n, env := j.Nodes[at], maps.Clone(j.Common)
	delete(env, rankenv.DeviceVariable)
	if j.Masks != nil {
		maps.Copy(env, j.Masks[at])
	} else if n.Slots[local] != local {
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
