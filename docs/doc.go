// Package docs has the manual, and tests that run its commands and snippets as a user would.
package docs

//go:generate go run ../bench/chart performance.md performance.svg
