package main

import "github.com/accel/accel"

// recorder saves a device's memory history to a file, or with no file does nothing.
type recorder struct {
	dev  *accel.Device
	file string
	stop func()
	err  error // of the latest save
}

// recordMemory turns history on, and saves it by itself if the device runs out of memory.
func recordMemory(dev *accel.Device, file string) (*recorder, error) {
	r := &recorder{dev: dev, file: file, stop: func() {}}
	if file == "" {
		return r, nil
	}
	if err := dev.RecordMemoryHistory(accel.HistoryOptions{Mode: accel.HistoryFull, Clear: true}); err != nil {
		return nil, err
	}
	r.stop = dev.OnOutOfMemory(func(*accel.OutOfMemoryError) { r.save() })
	return r, nil
}

func (r *recorder) save() {
	if r.file == "" {
		return
	}
	snapshot, err := r.dev.MemorySnapshot()
	r.err = err
	if err == nil {
		r.err = snapshot.WriteFile(r.file)
	}
}
