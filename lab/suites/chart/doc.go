// Package chart tests the Helm chart: what it renders, and what it does once the real helm has installed it.
package chart
