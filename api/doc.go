// Package api holds what accel has promised to keep: a listing of each package's exported names, and of the
// command's flags and JSON. Tests, here and in the command, fail on a change that would break a program.
//
// After adding to the API, run:
//
//	go test ./api ./cmd/accel -run Promises -update
package api
