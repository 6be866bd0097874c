// Package compose runs the images and compose.yaml on a Docker daemon of its own: make test-compose.
package compose
