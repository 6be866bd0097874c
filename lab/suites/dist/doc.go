// Package dist uses Casement as someone without this checkout gets it: make test-dist.
package dist
